"""How LRC writes stamps, tags and singers, and how text is kept from being taken for them."""

from __future__ import annotations

import re
from typing import NamedTuple

from chartkit.documents.text import unbroken
from chartkit.formats.syllables import GUARD

_TIME = r"-?\d{1,9}(?:(?::\d{1,9}){1,2}(?:[.,]\d{1,12})?|\.\d{1,12})"
LINE_STAMP = re.compile(rf"\s*\[ *({_TIME}) *(?:- *({_TIME}) *)?\]")
INNER_STAMP = re.compile(rf"([<\[]) *({_TIME}) *[>\]]")
# A value may hold brackets. If they do not pair up, it runs to the last one on the line.
TAG = re.compile(r"\s*\[ *([^\W\d][\w-]*) *:((?:[^\[\]]|\[[^\[\]]*\])*+(?=\]\s*(?:\[|$))|.*)\]")
SINGER = re.compile(r"\s*([MFD]|v\d{1,2}):")
COLOUR = re.compile(r"(?i)\s*\[COLOU?R\]")
BACKING = "bg"  # The tag of backing vocals, and their singer in the model.

# The field of a song that each tag fills. The first key of a field is the one written.
FIELDS = {"title": ("ti", "title"), "artist": ("ar", "artist"), "album": ("al", "album"),
          "creator": ("by",)}  # fmt: skip

_MARKUP = re.compile(r"[<\[](?= *(?:-?\d+[:.]\d|[\w-]+ *:))|\||^\s*(?:[MFD]|v?\d+)(?=:)")


class Stamp(NamedTuple):
    time_ms: float
    digits: int  # In its fraction.
    overflows: bool  # It counts 60 seconds or more.


def parse_stamp(stamp_text: str, hours: bool) -> Stamp:
    """`hours`: three fields with no fraction are h:m:s, not m:s:fraction."""
    whole, _, fraction = stamp_text.lstrip("-").replace(",", ".").partition(".")
    fields = whole.split(":")
    if len(fields) == 3 and not fraction and not hours:
        fraction = fields.pop()
    seconds = 0
    for field in fields:
        seconds = seconds * 60 + int(field)
    time_ms = seconds * 1000 + int(fraction or 0) * 1000 / 10 ** len(fraction)
    overflows = len(fields) > 1 and int(fields[-1]) > 59
    return Stamp(-time_ms if stamp_text.startswith("-") else time_ms, len(fraction), overflows)


def format_stamp(time_ms: float, digits: int) -> str:
    """`mm:ss.xx`. Few players read a negative stamp, so those become zero."""
    total = max(round(time_ms * 10**digits / 1000), 0)
    seconds, fraction = divmod(total, 10**digits)
    return f"{seconds // 60:02}:{seconds % 60:02}.{fraction:0{digits}}"


def guarded(text: str) -> str:
    """Sung text that no reader takes for a stamp, a tag, a singer or a line break."""
    return _MARKUP.sub(rf"\g<0>{GUARD}", unbroken(text))


def tag(key: str, value: str) -> str:
    value = unbroken(value).strip()
    found = TAG.match(f"[{key}:{value}]")
    if not found or found[2] != value:
        value = value.replace("]", "]" + GUARD)
    return f"[{key}:{value}]"
