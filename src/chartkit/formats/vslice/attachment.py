"""A V-Slice chart as it was read, kept so that writing it back changes only what was changed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from chartkit.formats._funkin import FunkinFile
from chartkit.formats._json import Kept, fields_text, list_of
from chartkit.model import Loss, Note

# The base game's stages, by Psych's names and then by V-Slice's.
STAGES = {
    "stage": "mainStage",
    "spooky": "spookyMansion",
    "philly": "phillyTrain",
    "limo": "limoRide",
    "mall": "mallXmas",
    "tank": "tankmanBattlefield",
}
# The same for kinds of note.
KINDS = {"No Animation": "noanim"}
_PSYCH_KINDS = {own: psych for psych, own in KINDS.items()} | {"normal": ""}


@dataclass(frozen=True)
class VSliceFile(FunkinFile):
    """One difficulty of a file. A note's `origin` is its place in that list, counted from 1."""

    family = "vslice"

    metadata: Kept | None
    variation: str
    difficulty: str
    instrumental: str  # The name of its audio, without the suffix.
    offset_ms: float
    voice_offsets: int  # Counted on the first difficulty only.

    def locate(self, note: Note) -> str | None:
        return f"notes.{self.difficulty}[{note.origin - 1}]" if note.origin else None

    @cached_property
    def _entries(self) -> list[object]:
        return list_of(self.kept.parse()["notes"].get(self.difficulty))

    def as_written(self, note: Note, keys: int) -> str:
        entries = self._entries[note.origin - 1 : note.origin]
        return "".join(fields_text(entry, "t") for entry in entries)

    def losses(self) -> list[Loss]:
        message = "voice tracks lost their own offset from the instrumental"
        return [*super().losses(), Loss("voice-offsets", self.voice_offsets, message)]


def type_name(kind: object) -> str:
    """Psych's name for a note's `k`."""
    return _PSYCH_KINDS.get(kind, kind) if isinstance(kind, str) else ""
