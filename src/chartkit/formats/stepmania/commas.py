"""Decimal commas in a simfile's tags, where a comma also separates the entries of a list."""

from __future__ import annotations

import re

from chartkit.formats.commas import comma_notice, number_pairs, with_point
from chartkit.formats.stepmania.msd import COMMENT, Tag, parse
from chartkit.formats.stepmania.timing import LISTS
from chartkit.model import Notice

# The tags of .dwi are among these.
_NUMBER_TAGS = (
    "OFFSET", "SAMPLESTART", "SAMPLELENGTH", "DISPLAYBPM", "VERSION", "LASTSECONDHINT",
    "BPM", "GAP",
)  # fmt: skip
_LIST_TAGS = LISTS | dict.fromkeys(("FREEZES", "FREEZE", "CHANGEBPM", "BPMCHANGE"), LISTS["STOPS"])


def with_points(tag: Tag, notices: list[Notice]) -> Tag:
    """The tag with points for its decimal commas, unless they can be read in more than one way."""
    if tag.name not in _NUMBER_TAGS and (tag.name not in _LIST_TAGS or tag.name == "LABELS"):
        return tag
    # Comments become spaces, so that every other character keeps its place.
    bare = re.sub(COMMENT, lambda comment: " " * len(comment[0]), tag.raw)
    start = bare.find(":") + 1
    value = bare[start:].rstrip(",; \t\n")
    if tag.name in _NUMBER_TAGS:
        reading: str | None = ":".join(map(with_point, value.split(":")))
    else:
        reading = _read_list(value, *_LIST_TAGS[tag.name])
    if reading == value:
        return tag
    notices.append(comma_notice(f"#{tag.name}", reading or "", tag.line))
    if reading is None:
        return tag
    letters = list(tag.raw)
    letters[start : start + len(reading)] = (
        "." if new == "." else old for old, new in zip(letters[start:], reading, strict=False)
    )
    raw = "".join(letters)
    return tag._replace(fields=parse(raw)[0][0].fields, raw=raw)


def _read_list(text: str, least: int, most: int) -> str | None:
    """A list with decimal points, or None if it is ambiguous.

    An entry has from `least` to `most` numbers, with = between them.
    """
    if all(entry.count("=") >= least - 1 for entry in text.split(",") if entry.strip()):
        return text
    chunks = text.split("=")
    signs = len(chunks) - 1
    signs_an_entry = next((n for n in (most - 1, least - 1) if signs % n == 0), None)
    if signs_an_entry is None:
        return text
    read = []
    for at, chunk in enumerate(chunks):
        ends_an_entry = 0 < at < signs and at % signs_an_entry == 0
        readings = number_pairs(chunk) if ends_an_entry else [with_point(chunk)]
        if len(readings) > 1:
            return None
        read.append(readings[0] if readings else chunk)
    return "=".join(read)
