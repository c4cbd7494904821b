"""The lines of an .osu file, by section."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from chartkit.documents.text import number_pairs

LARGEST = 2**31 - 1
# An event's kind is given by number or by name.
SAMPLE_EVENTS = ("5", "Sample")
_LATEST_STABLE = 14
_TIMING_FIELDS = 8
FIRST_LAZER_VERSION = 128
# Before v5 the editor stored every time this much early.
_OLD_SHIFT_MS = 24
_HEADER = re.compile(r"[ \t]*\[([A-Za-z]+)\][ \t]*(?://.*)?")
_SECTIONS = (
    "General", "Editor", "Metadata", "Difficulty", "Events", "TimingPoints", "Colours",
    "HitObjects", "Variables", "Fonts", "CatchTheBeat", "Mania",
)  # fmt: skip
_SECTION_NAMES = {name.lower(): name for name in _SECTIONS}

CIRCLE, SLIDER, SPINNER, HOLD = 1, 2, 8, 128
FIELD_WIDTH = 512
SLOWEST, FASTEST = 0.01, 10.0


def number(text: str, largest: float = LARGEST) -> float:
    """A number that the game accepts. Anything else is a ValueError."""
    value = float(text)
    if not abs(value) <= largest:
        raise ValueError(text)
    return value


def unquote(text: str) -> str:
    return text.strip().strip('"').replace("\\\\", "/").replace("\\", "/")


def timing_readings(line: str) -> list[str]:
    """Each way to read a timing line that has too many fields as one with decimal commas.

    Only its time and its beat length can have fractions, and six whole numbers follow them.
    """
    if line.count(",") < _TIMING_FIELDS:
        return []
    numbers, *rest = line.rstrip(", ").rsplit(",", _TIMING_FIELDS - 2)
    if numbers.count(",") < 2 or rest[-2].strip() not in ("0", "1"):
        return []
    return [",".join([pair, *rest]) for pair in number_pairs(numbers)]


def _lines_with(char: str, text: str) -> Iterator[int]:
    """The numbers of the lines that hold `char`. The lines between them cost almost nothing."""
    line, start = 1, 0
    while start >= 0 and (found := text.find(char, start)) >= 0:
        line += text.count("\n", start, found)
        yield line
        start = text.find("\n", found)


class OsuDocument:
    """A file's lines. Line numbers count from 1, so line `n` is `lines[n - 1]`."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        found = re.match(r"\s*osu file format v(\d{1,9})", text)
        self.version = int(found[1]) if found else _LATEST_STABLE
        self.shift_ms = _OLD_SHIFT_MS if self.version < 5 else 0
        # (section, first line number, last line number), with the header lines left out.
        self.spans: list[tuple[str, int, int]] = []
        name, header = "General", 0
        for line in _lines_with("[", text):
            if match := _HEADER.fullmatch(self.lines[line - 1]):
                self.spans.append((name, header + 1, line - 1))
                name, header = _SECTION_NAMES.get(match[1].lower(), "General"), line
        self.spans.append((name, header + 1, len(self.lines)))

    def raw(self, section: str) -> Iterator[tuple[int, str]]:
        spans = ((first, last) for name, first, last in self.spans if name == section)
        return chain.from_iterable(enumerate(self.lines[a - 1 : b], a) for a, b in spans)

    def entries(self, section: str) -> Iterator[tuple[int, str]]:
        """The numbered lines of a section, less blanks and comments."""
        for line_number, line in self.raw(section):
            if "//" in line and (section != "Metadata" or line.lstrip().startswith("//")):
                line = line.partition("//")[0]
            if line := line.rstrip():
                yield line_number, line

    def timing_lines(self) -> Iterator[tuple[int, str]]:
        """The entries of [TimingPoints], with points for decimal commas that have one reading."""
        for line_number, line in self.entries("TimingPoints"):
            readings = timing_readings(line)
            yield line_number, readings[0] if len(readings) == 1 else line

    @cached_property
    def keyed(self) -> dict[str, tuple[int, str]]:
        """The line number and value of each `Key: value`. The last of a key wins."""
        return {
            key.strip().lower(): (line_number, value.strip())
            for section in ("General", "Editor", "Metadata", "Difficulty")
            for line_number, line in self.entries(section)
            for key, colon, value in [line.partition(":")]
            if colon
        }

    def value(self, key: str) -> str:
        return self.keyed.get(key.lower(), (0, ""))[1]
