"""A chart's files as they were read, kept so that writing them back changes only what changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from chartkit.formats._ticks import Clock
from chartkit.formats.clonehero.syntax import Section
from chartkit.model import Attachment, Loss, Note, Song, TempoMap

if TYPE_CHECKING:  # These import mido, which a .chart does not need.
    from chartkit.formats._smf import Key, Smf
    from chartkit.formats._smftempo import Timing


class Ini(NamedTuple):
    name: str
    data: bytes
    sections: Sequence[Section]


class Midi(NamedTuple):
    """The notes.mid that a document was made from."""

    smf: Smf
    timing: Timing
    # For each section's name: its track, its lanes' pitches and the note behind each line.
    tracks: Mapping[str, tuple[int, Sequence[int], Mapping[int, Key]]]


class Document(NamedTuple):
    """A .chart file, or a notes.mid in the same terms."""

    sections: Sequence[Section]
    clock: Clock
    tempo: TempoMap
    other_parts: Sequence[str]  # Instruments that have notes and are not five-fret.
    midi: Midi | None = None

    def parts_loss(self) -> Loss:
        names = ", ".join(self.other_parts)
        return Loss("instruments", len(self.other_parts), f"other parts were left out: {names}")


@dataclass(frozen=True)
class HeroSong(Attachment):
    family = "clonehero"

    document: Document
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
    keys: Mapping[int, Key] | None = None  # From notes.mid, by origin.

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
