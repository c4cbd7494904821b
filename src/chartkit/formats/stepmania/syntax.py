"""A simfile's `#NAME:field:field;` tags, as MsdFile.cpp reads them, and its steps types."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import NamedTuple

from chartkit.documents.edits import Edit
from chartkit.documents.text import one_line
from chartkit.formats.stepmania import DEFAULT_STYLES
from chartkit.model import Chart

# A comment, an escape, or one of "#:;". Starting with a set of characters makes the search quick.
_SPECIAL = re.compile(r"[#:;\\/](?:(?<=/)/[^\n]*|(?<=\\).?|(?<!/))", re.DOTALL)
_NUMBER = re.compile(r"\s*([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)")
COMMENT = r"//[^\n]*"
# A stand-in by this name keeps a chart's place among the song's tags. Real names are upper case.
CHART_PLACE = "chart"

_TYPES_BY_WIDTH = {
    3: "dance-threepanel",
    4: "dance-single maniax-single techno-single4 kickbox-human kickbox-quadarm",
    5: "pump-single ez2-single pnm-five para-single techno-single5",
    6: "dance-solo pump-halfdouble bm-single5 bm-versus5 kickbox-insect lights-cabinet",
    7: "kb7-single ez2-real",
    8: "dance-double bm-single7 maniax-double ds3ddx-single dance-couple dance-routine bm-versus7 "
    "techno-single8 techno-double4 kickbox-arachnid",
    9: "pnm-nine",
    10: "pump-double ez2-double pump-couple pump-routine techno-double5",
    12: "bm-double5",
    16: "bm-double7 techno-double8",
}
WIDTHS = {name: width for width, names in _TYPES_BY_WIDTH.items() for name in names.split()}
TYPE_ALIASES = {"para": "para-single", "ez2-single-hard": "ez2-single"}
SCRATCH_TYPES = {6: "bm-single5", 8: "bm-single7"}
LIGHTS = "lights-cabinet"

EDIT = "Edit"
SLOTS = ("Beginner", "Easy", "Medium", "Hard", "Challenge")
_HIGHEST_METERS = (1, 3, 6)  # Of the first slots, for a chart that names none.
_SLOT_NAMES = {slot.lower(): slot for slot in (*SLOTS, EDIT)}
_SM_ALIASES = {
    alias: slot
    for slot, aliases in {
        "Easy": "basic light",
        "Medium": "another trick standard difficult",
        "Hard": "ssr maniac heavy",
        "Challenge": "smaniac expert oni",
    }.items()
    for alias in aliases.split()
}


class Tag(NamedTuple):
    """One tag. `lead + raw` of every tag, in order, give the file up to its last tag."""

    name: str
    fields: tuple[str, ...]
    line: int
    lead: str = ""  # Comments, line breaks and junk since the tag before.
    raw: str = ""
    start: int = 0  # Where `raw` is in the file.

    @property
    def end(self) -> int:
        return self.start + len(self.raw)

    def replaced(self, raw: str) -> Edit:
        return Edit(self.start, self.end, raw)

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
            Tag(name.strip().upper(), tuple(rest), line, text[closed:start], text[start:end], start)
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


def span_of(tags: Sequence[Tag]) -> tuple[int, int]:
    """Where some tags are in their file, with the text that leads up to the first."""
    return (tags[0].start - len(tags[0].lead), tags[-1].end) if tags else (0, 0)


def tag_edits(tags: Sequence[Tag], updates: Mapping[str, str | None], new_at: int) -> list[Edit]:
    """The edits that give tags other escaped values, or for None remove them."""
    waiting, edits = dict(updates), []
    for tag in (tag for tag in tags if tag.name in updates):
        if (value := waiting.pop(tag.name, None)) is not None:
            edits.append(tag.replaced(f"#{tag.name}:{value};"))
        else:  # A comment before the tag stays.
            edits.append(tag.replaced("") if tag.lead.strip() else Edit(*span_of([tag]), ""))
    new = "".join(f"\n#{name}:{value};" for name, value in waiting.items() if value is not None)
    return [*edits, Edit(new_at, new_at, new)] if new else edits


def slot_of(difficulty: str, description: str, meter: int, ssc: bool) -> str:
    """The slot that the game gives a chart, before it resolves clashes."""
    difficulty, description = difficulty.lower(), description.lower()
    slot = _SLOT_NAMES.get(difficulty) or (None if ssc else _SM_ALIASES.get(difficulty))
    if slot == "Hard" and not ssc and description in ("smaniac", "challenge"):
        return "Challenge"
    by_meter = SLOTS[bisect_left(_HIGHEST_METERS, meter)]
    return slot or _SLOT_NAMES.get(description) or by_meter


def names_a_slot(difficulty: str, ssc: bool) -> bool:
    return difficulty.lower() in _SLOT_NAMES or (not ssc and difficulty.lower() in _SM_ALIASES)


def steps_type(chart: Chart) -> str:
    if WIDTHS.get(chart.style) == chart.keys or chart.keys not in DEFAULT_STYLES:
        return chart.style
    return (SCRATCH_TYPES if chart.scratch else {}).get(chart.keys) or DEFAULT_STYLES[chart.keys]
