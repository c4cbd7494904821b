"""MSD, the `#NAME:field:field;` syntax of simfiles, read as the game's MsdFile.cpp reads it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import NamedTuple

from chartkit.formats.text import one_line

# A comment, an escape, or one of "#:;". Starting with a set of characters makes the search quick.
_SPECIAL = re.compile(r"[#:;\\/](?:(?<=/)/[^\n]*|(?<=\\).?|(?<!/))", re.DOTALL)
_NUMBER = re.compile(r"\s*([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)")
COMMENT = r"//[^\n]*"
# A stand-in by this name keeps a chart's place among the song's tags. Real names are upper case.
CHART_PLACE = "chart"


class Tag(NamedTuple):
    """One tag. `lead + raw` of every tag, in order, spell the file up to its last tag."""

    name: str
    fields: tuple[str, ...]
    line: int
    lead: str = ""  # Comments, line breaks and junk since the tag before.
    raw: str = ""

    @property
    def value(self) -> str:
        return self.fields[0].strip() if self.fields else ""


def parse(text: str) -> tuple[list[Tag], str]:
    """The tags of a file, and the text after the last. Nothing is a syntax error."""
    tags: list[Tag] = []
    fields: list[str] = []
    pieces: list[str] = []
    start: int | None = None
    at = closed = counted = 0
    line = 1
    blank = True  # Nothing but spaces so far in this field or on this line.

    def close(end: int) -> None:
        nonlocal closed, counted, line, start
        assert start is not None
        line += text.count("\n", counted, start)
        name, *rest = [*fields, "".join(pieces)]
        tags.append(
            Tag(name.strip().upper(), tuple(rest), line, text[closed:start], text[start:end])
        )
        closed, counted, start = end, start, None

    for match in _SPECIAL.finditer(text):
        token, plain, at = match[0], text[at : match.start()], match.end()
        if start is not None:
            pieces.append(plain)
            _, broke, last_line = plain.rpartition("\n")
            blank = (blank or bool(broke)) and not last_line.strip(" \t")
        if token == "#" and (start is None or blank):
            if start is not None:  # The game forgives a missing semicolon.
                close(match.start() - (len(plain) - len(plain.rstrip())))
            start, fields, pieces, blank = match.start(), [], [], True
        elif start is None or token.startswith("//"):
            continue
        elif token == ":":
            fields.append("".join(pieces))
            pieces, blank = [], True
        elif token == ";":
            close(at)
        else:
            pieces.append(token.removeprefix("\\"))
            blank = False
    if start is not None:
        pieces.append(text[at:])
        close(len(text))
    return tags, text[closed:]


def number(text: str) -> float:
    """The longest number that `text` starts with, or 0."""
    found = _NUMBER.match(text)
    value = float(found[1]) if found else 0.0
    return value if isfinite(value) and abs(value) < 1e38 else 0.0


def escape(text: str) -> str:
    return re.sub(r"[\\:;]|/(?=/)|(?<=/)/|^#", r"\\\g<0>", one_line(text))


def value_of(tags: Sequence[Tag], name: str) -> str:
    """The value of the last tag called `name`."""
    return next((tag.value for tag in reversed(tags) if tag.name == name), "")


def render(
    tags: Sequence[Tag], updates: Mapping[str, str | None], charts: Sequence[str] = ()
) -> str:
    """`tags` as they were written, but for `updates`: escaped values, or None to remove a tag.

    The text of `charts` fills the places that are kept for charts, and any more go at the end.
    """
    waiting = dict(updates)
    unplaced = iter(charts)
    parts = []
    first_chart = None
    for tag in tags:
        if tag.name in updates:
            if (value := waiting.pop(tag.name, None)) is not None:
                parts.append(f"{tag.lead}#{tag.name}:{value};")
            elif tag.lead.strip():
                parts.append(tag.lead)
            continue
        if tag.name in (CHART_PLACE, "NOTEDATA") and charts and first_chart is None:
            first_chart = len(parts)
        parts.append(next(unplaced, "") if tag.name == CHART_PLACE else tag.lead + tag.raw)
    new = (f"\n#{name}:{value};" for name, value in waiting.items() if value is not None)
    parts.insert(len(parts) if first_chart is None else first_chart, "".join(new))
    return "".join([*parts, *unplaced])
