"""A V-Slice chart as it was read, kept so that writing it back changes only what was changed."""

from __future__ import annotations

from dataclasses import dataclass

from chartkit.formats._funkin import FunkinFile
from chartkit.formats._json import Kept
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

    def losses(self) -> list[Loss]:
        message = "voice tracks lost their own offset from the instrumental"
        return [*super().losses(), Loss("voice-offsets", self.voice_offsets, message)]


def type_name(kind: object) -> str:
    """Psych's name for a note's `k`."""
    return _PSYCH_KINDS.get(kind, kind) if isinstance(kind, str) else ""
