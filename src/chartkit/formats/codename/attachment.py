"""A Codename chart as it was read, kept so that writing it back changes only what was changed."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass

from chartkit.formats._funkin import FunkinFile
from chartkit.formats._json import Kept
from chartkit.model import Loss, Note


@dataclass(frozen=True)
class CodenameFile(FunkinFile):
    """A note's `origin` is its number among the entries of all strumlines, counted from 1."""

    family = "codename"

    meta: Kept | None
    events_file: Kept | None
    difficulty: str
    start_bpm: float  # The meta's, which an event at time 0 can override.
    first_origins: tuple[int, ...]  # Of each strumline.
    extra_notes: int

    def locate(self, note: Note) -> str | None:
        if not note.origin:
            return None
        line = bisect_right(self.first_origins, note.origin) - 1
        return f"strumLines[{line}].notes[{note.origin - self.first_origins[line]}]"

    def losses(self) -> list[Loss]:
        message = "notes of extra strumlines, which the game plays by itself, were left out"
        return [*super().losses(), Loss("extra-strumlines", self.extra_notes, message)]
