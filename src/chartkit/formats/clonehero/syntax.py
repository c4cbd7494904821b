"""The lines of .chart and song.ini files, and those files as they were read."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from chartkit.formats.syllables import GUARD
from chartkit.model import Attachment, Loss, Note, Song, TempoMap
from chartkit.timing.ticks import TickClock

if TYPE_CHECKING:
    from chartkit.formats.midifile.tracks import MidiFile, MidiNote, MidiTiming

# Each difficulty by its tier, and what each instrument adds to it to name a section.
DIFFICULTIES = {1: "Easy", 2: "Medium", 3: "Hard", 4: "Expert"}
INSTRUMENTS = {
    "guitar": "Single",
    "guitar-coop": "DoubleGuitar",
    "bass": "DoubleBass",
    "rhythm": "DoubleRhythm",
    "keys": "Keyboard",
}
FRETS = 5
OPEN_LANE = 5
NOTE_TYPES = (0, 1, 2, 3, 4, 7)  # By lane.
FORCED, TAPPED = 5, 6  # Flags on the notes of their tick, which are written like notes.
STAR_POWER = 2
# A track event that the games pass over. It keeps a key count that the notes do not show.
KEYS_EVENT = re.compile(r"chartkit_keys_([1-6])")

_HEADING = re.compile(r"\s*\[([^\]]*)\]\s*+\{?\s*")
_ENTRY = re.compile(r"\s*(\d{1,12})\s*=\s*([A-Za-z]+)(.*)")
_MARKUP = r"/?(?:[bius]|br|sub|sup|color|size|[cm]space|voffset|smallcaps|lowercase|uppercase)"
_TAG = re.compile(rf"(?i)<({_MARKUP}(?:=[^<>]*)?>)")


class Entry(NamedTuple):
    """A line `tick = KIND value`. One that is not of that form has no kind."""

    number: int
    tick: int
    kind: str
    value: str


class Section(NamedTuple):
    """A heading and the lines up to the next. `first` is the heading's line number."""

    name: str
    lines: Sequence[str]
    first: int = 1

    @classmethod
    def of(cls, name: str, body: Iterable[str]) -> Section:
        return cls(name, [f"[{name}]", "{", *body, "}"])

    @property
    def last(self) -> int:
        return self.first + len(self.lines) - 1

    @property
    def key(self) -> str:
        return self.name.lower()

    def entries(self) -> list[Entry]:
        found = []
        tick = 0
        for number, text in enumerate(self.lines[1:], self.first + 1):
            if parts := _ENTRY.match(text):
                tick = int(parts[1])
                found.append(Entry(number, tick, parts[2].upper(), parts[3].strip()))
            elif text.strip(" \t{}\0\x1a"):
                found.append(Entry(number, tick, "", text))
        return found


def split_sections(text: str) -> list[Section]:
    """What comes before the first heading is a section with no name."""
    lines = text.split("\n")
    found = ((at, _HEADING.fullmatch(line)) for at, line in enumerate(lines) if "[" in line)
    starts = [(0, ""), *((at, heading[1].strip()) for at, heading in found if heading)]
    ends = [*(at for at, _ in starts[1:]), len(lines)]
    return [
        Section(name, lines[at:end], at + 1) for (at, name), end in zip(starts, ends, strict=True)
    ]


def join_sections(sections: Iterable[Section]) -> str:
    return "\n".join(line for section in sections for line in section.lines)


def entry(tick: int, value: str) -> tuple[int, str]:
    return tick, f"  {tick} = {value}"


def in_order(entries: Iterable[tuple[int, str]]) -> list[str]:
    return [text for _, text in sorted(entries, key=itemgetter(0))]


def integers(value: str) -> list[int]:
    """The numbers that make up a value; none if any part is not one."""
    try:
        return list(map(int, value.split())) if len(value) < 32 else []
    except ValueError:
        return []


def number(value: str) -> float | None:
    """Editors in some countries write a decimal comma."""
    try:
        found = float(value.replace(",", "."))
    except ValueError:
        return None
    return found if isfinite(found) else None


def unquoted(value: str) -> str:
    return value[1:].removesuffix('"') if value.startswith('"') else value


def without_markup(text: str) -> str:
    return _TAG.sub("", text).replace(GUARD, "")


def guarded(text: str) -> str:
    """Text that the game does not take for formatting."""
    return _TAG.sub(rf"<{GUARD}\1", text)


def settings(lines: Iterable[str]) -> dict[str, str]:
    """`key = value` lines, by their keys in lower case."""
    pairs = (line.partition("=") for line in lines)
    return {key.strip().lower(): value.strip() for key, equals, value in pairs if equals}


class Ini(NamedTuple):
    name: str
    data: bytes
    sections: Sequence[Section]


class Midi(NamedTuple):
    """The notes.mid that a document was made from."""

    smf: MidiFile
    timing: MidiTiming
    # For each section's name: its track, its lanes' pitches and the note behind each line.
    tracks: Mapping[str, tuple[int, Sequence[int], Mapping[int, MidiNote]]]


class ChartDocument(NamedTuple):
    """A .chart file, or a notes.mid in the same terms."""

    sections: Sequence[Section]
    clock: TickClock
    tempo: TempoMap
    other_parts: Sequence[str]  # Instruments that have notes and are not five-fret.
    midi: Midi | None = None

    def parts_loss(self) -> Loss:
        names = ", ".join(self.other_parts)
        return Loss(
            "instruments", len(self.other_parts), f"other instruments were left out: {names}"
        )


@dataclass(frozen=True)
class HeroSong(Attachment):
    family = "clonehero"

    document: ChartDocument
    ini: Ini | None
    media: Sequence[str]
    original: Song

    def files(self) -> list[str]:
        return list(self.media)

    def losses(self) -> list[Loss]:
        return [self.document.parts_loss()]


@dataclass(frozen=True)
class HeroChart(Attachment):
    family = "clonehero"

    section: Section | None
    flags: int = 0
    phrases: int = 0
    keys: Mapping[int, MidiNote] | None = None  # From notes.mid, by origin.

    def losses(self) -> list[Loss]:
        return [
            Loss("note-flags", self.flags, "forced and tap notes became plain ones"),
            Loss("star-power", self.phrases, "star power phrases and solos were left out"),
        ]

    def locate(self, note: Note) -> int | str | None:
        if self.keys is None:
            return super().locate(note)
        return self.keys[note.origin].position if note.origin in self.keys else None

    def as_written(self, note: Note, keys: int) -> str:
        if self.keys is not None:
            return self.keys[note.origin].playing if note.origin in self.keys else ""
        if self.section is None or note.origin < self.section.first:
            return ""
        at = note.origin - self.section.first
        return "".join(self.section.lines[at : at + 1]).strip()
