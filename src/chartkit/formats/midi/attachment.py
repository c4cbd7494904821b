"""A MIDI file as it was read, kept so that writing it back changes only what changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from chartkit.formats._smf import Smf
from chartkit.formats._smfedit import Voice
from chartkit.formats._smftempo import Timing
from chartkit.model import Attachment, Loss, Note, Song


@dataclass(frozen=True)
class MidiSong(Attachment):
    family = "midi"

    data: bytes | None  # None where options decided how it was read, so that a copy would differ.
    smf: Smf
    timing: Timing
    lyric_events: Sequence[tuple[int, int]]  # Track and place in it.
    left_out: Sequence[Loss]
    original: Song

    def losses(self) -> list[Loss]:
        return list(self.left_out)


@dataclass(frozen=True)
class MidiChart(Attachment):
    family = "midi"

    voice: Voice

    def locate(self, note: Note) -> str | None:
        key = self.voice.keys.get(note.origin)
        return key.position if key else None

    def as_written(self, note: Note, keys: int) -> str:
        key = self.voice.keys.get(note.origin)
        return key.playing if key else ""
