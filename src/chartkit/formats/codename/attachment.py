"""A Codename chart as it was read, kept so that writing it back changes only what was changed."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

from chartkit.formats._funkin import FunkinFile
from chartkit.formats._json import Kept, fields_text, list_of
from chartkit.formats.codename.strumlines import lines_of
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

    @cached_property
    def _entries(self) -> list[tuple[int, object]]:
        lines = enumerate(lines_of(self.kept.parse()))
        return [(at, entry) for at, line in lines for entry in list_of(line.get("notes"))]

    def as_written(self, note: Note, keys: int) -> str:
        """The strumline counts, since one side can have several, each with its own singer."""
        entries = self._entries[note.origin - 1 : note.origin]
        return "".join(f"{line} {fields_text(entry, 'time')}" for line, entry in entries)

    def losses(self) -> list[Loss]:
        message = "notes of extra strumlines, which the game plays by itself, were left out"
        return [*super().losses(), Loss("extra-strumlines", self.extra_notes, message)]
