"""A Psych chart as it was read, kept so that writing it back changes only what was changed."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from chartkit.formats._funkin import FunkinFile
from chartkit.formats._json import Json, Kept, dict_of, list_of, number, text_of
from chartkit.formats.psych.lanes import Lanes
from chartkit.model import Loss, Note

# No format owns this family, so a fork's chart is adapted and written anew, even for Psych.
FORK_FAMILY = "psych-fork"


class Dialect(StrEnum):
    LEGACY = "legacy"  # The base game up to 0.2, and Psych before it had `events`.
    KADE = "kade"
    PSYCH = "psych"  # Psych 0.5 to 0.7.
    V1 = "psych_v1"  # Lanes are absolute. In all the others they follow the camera.


_DIALECT_NAMES = {
    Dialect.LEGACY: "Legacy",
    Dialect.KADE: "Kade Engine",
    Dialect.PSYCH: "Psych Engine 0.x",
    Dialect.V1: "Psych Engine 1.0",
}


def body_of(root: Json) -> Json:
    """The chart itself, with or without the `song` wrapper."""
    inner = root.get("song")
    return inner if isinstance(inner, dict) else root


def dialect_of(body: Json) -> Dialect:
    if str(body.get("format")).startswith("psych_v1"):
        return Dialect.V1
    # A Kade chart that Psych has saved still has its `eventObjects`, but they are stale.
    if isinstance(body.get("events"), list):
        return Dialect.PSYCH
    return Dialect.KADE if isinstance(body.get("eventObjects"), list) else Dialect.LEGACY


@dataclass(frozen=True)
class PsychFile(FunkinFile):
    """A note's `origin` is its number among the entries of all sections, counted from 1."""

    family = "psych"

    events_file: Kept | None
    dialect: Dialect
    lanes: Lanes
    wrapped: bool
    offset_ms: float
    start_bpm: float  # The song's `bpm`, by which older engines measure every sustain.
    first_origins: tuple[int, ...]  # Of each section.
    section_bpms: tuple[float, ...]
    first_flagged: int  # The first section with `changeBPM`; past the last if there is none.
    sustains: dict[int, float]  # By origin, exactly as stored: a note's end has fewer digits.

    def dialect_name(self) -> str:
        return _DIALECT_NAMES[self.dialect]

    def section_of(self, note: Note) -> int:
        """The section in which a note is stored, whatever its time."""
        return bisect_right(self.first_origins, note.origin) - 1

    @cached_property
    def _entries(self) -> list[object]:
        sections = map(dict_of, list_of(body_of(self.kept.parse()).get("notes")))
        return [entry for section in sections for entry in list_of(section.get("sectionNotes"))]

    def as_written(self, note: Note, keys: int) -> str:
        if not 0 < note.origin <= len(self._entries):
            return ""
        _, lane, length, *more = *list_of(self._entries[note.origin - 1]), None, None, None
        # A lane's number depends on its section's camera. Past both sides, it is a fork's own.
        past_both_sides = int(number(lane) or 0) // self.lanes.total
        length_ms = number(length)
        length = length if length_ms is None else round(length_ms, 3)
        return text_of([past_both_sides, length, *more])

    def locate(self, note: Note) -> str | None:
        if not note.origin:
            return None
        section = self.section_of(note)
        index = note.origin - self.first_origins[section]
        return f"{'song.' if self.wrapped else ''}notes[{section}].sectionNotes[{index}]"


@dataclass(frozen=True)
class ForkFile(PsychFile):
    """A chart of one of the forks in `forks.py`. Only a fix writes it back in its own dialect."""

    family = FORK_FAMILY

    fork_name: str
    unread: tuple[Loss, ...]  # What the file has and the model does not.
    own_fields: tuple[str, ...]  # The song's settings that mean nothing to Psych.
    edges_ms: tuple[float, ...]  # Of the sections.
    alt_sections: tuple[bool, ...]  # Whether each section has `altAnim`.

    def dialect_name(self) -> str:
        return self.fork_name

    def losses(self) -> list[Loss]:
        return [*super().losses(), *self.unread]
