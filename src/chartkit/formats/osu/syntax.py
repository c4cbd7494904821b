"""The lines of an .osu file, by section."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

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


def _lines_with(char: str, text: str) -> Iterator[tuple[int, int]]:
    """Where each line that holds `char` starts and ends. The other lines cost almost nothing."""
    end = 0
    while (found := text.find(char, end)) >= 0:
        end = text.find("\n", found)
        end = len(text) if end < 0 else end
        yield text.rfind("\n", 0, found) + 1, end


class Span(NamedTuple):
    """The lines of a section, less its header. A section may stand in a file more than once."""

    section: str
    first_line: int
    text: str


class OsuDocument:
    """A file's sections. Line numbers count from 1, so line `n` is `lines[n - 1]`."""

    def __init__(self, text: str) -> None:
        self._text = text
        found = re.match(r"\s*osu file format v(\d{1,9})", text)
        self.version = int(found[1]) if found else _LATEST_STABLE
        self.shift_ms = _OLD_SHIFT_MS if self.version < 5 else 0
        self.spans: list[Span] = []
        section, line, start = "General", 1, 0
        for header_start, header_end in _lines_with("[", text):
            if match := _HEADER.fullmatch(text, header_start, header_end):
                self.spans.append(Span(section, line, text[start:header_start]))
                line += text.count("\n", start, header_start) + 1
                section, start = _SECTION_NAMES.get(match[1].lower(), "General"), header_end + 1
        self.spans.append(Span(section, line, text[start:]))

    @cached_property
    def lines(self) -> list[str]:
        return self._text.split("\n")

    def entries(self, section: str) -> Iterator[tuple[int, str]]:
        """The numbered lines of a section, less blanks and comments."""
        for span in self.spans:
            if span.section != section:
                continue
            for line_number, line in enumerate(span.text.split("\n"), span.first_line):
                if "//" in line and (section != "Metadata" or line.lstrip().startswith("//")):
                    line = line.partition("//")[0]
                if line := line.rstrip():
                    yield line_number, line

    def block(self, section: str) -> tuple[Sequence[int], str]:
        """The entries of a long section as one text, and the number of each of its lines."""
        spans = [span for span in self.spans if span.section == section]
        if len(spans) == 1 and "/" not in (text := spans[0].text.rstrip()) and "\n\n" not in text:
            first = spans[0].first_line
            return range(first, first + text.count("\n") + bool(text)), text
        lines = dict(self.entries(section))
        return list(lines), "\n".join(lines.values())

    @cached_property
    def events(self) -> list[tuple[int, list[str]]]:
        """The line number and the fields of each entry of [Events]."""
        return [(line_number, line.split(",")) for line_number, line in self.entries("Events")]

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
