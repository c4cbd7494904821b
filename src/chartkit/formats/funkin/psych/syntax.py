"""A chart of sections as it is stored: its dialects, its lane numbers, and the file as read."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from chartkit.documents.json_values import Json, OriginalJson, dict_of, list_of, number, text_of
from chartkit.formats.funkin import EXTRA_KEYS, KEYS
from chartkit.formats.funkin.common import FunkinFile
from chartkit.model import Loss, Note, Side

KEY_FIELDS = ("keyCount", "keys", "keyAmount", "boyfriendKeyAmount", "dadKeyAmount")
# What `mania` means in the Shaggy mod and its first release. In Psych's forks it is keys - 1.
SHAGGY_KEYS = {0: (4,), 1: (6,), 2: (7, 9), 3: (9,)}

# No format owns this family, so a fork's chart is adapted and written anew, even for Psych.
FORK_FAMILY = "psych-fork"


class HighLanes(Enum):
    """What an engine makes of the lanes past those of the two sides."""

    FOLD = auto()  # They are out of range, and play as the upper lanes.
    WRAP = auto()  # They are out of range, and start again from lane 0.
    TYPES = auto()  # They start again from lane 0, and each round is another type of note.
    STRUMLINES = auto()  # They belong to further characters, whom the game plays.


class Lanes(NamedTuple):
    keys: int
    absolute: bool
    player_keys: int | None = None  # If the player's count is not the opponent's.
    high: HighLanes = HighLanes.FOLD
    strumlines: float = 2
    must_hit: bool = False  # What a section with no `mustHitSection` means.

    def keys_of(self, side: Side) -> int:
        return self.player_keys if self.player_keys and side is Side.PLAYER else self.keys

    @property
    def total(self) -> int:
        """The lanes of both sides."""
        return self.keys + (self.player_keys or self.keys)

    def is_on_player(self, section: Json) -> bool:
        flag = section.get("mustHitSection")
        return self.must_hit if flag is None else bool(flag)

    def first_side(self, section: Json) -> Side:
        """Whose notes are in the lower lanes of a section."""
        return Side.PLAYER if self.absolute or self.is_on_player(section) else Side.OPPONENT

    def decode(self, lane: int, section: Json) -> tuple[Side, int]:
        """The side and direction of any lane from 0 up."""
        if self.high is not HighLanes.FOLD:
            lane %= self.total
        first = self.first_side(section)
        if lane < self.keys_of(first):
            return first, lane
        other = Side.OPPONENT if first is Side.PLAYER else Side.PLAYER
        return other, (lane - self.keys_of(first)) % self.keys_of(other)

    def base(self, side: Side, section: Json) -> int:
        """The lane of a side's first direction."""
        first = self.first_side(section)
        return 0 if side is first else self.keys_of(first)

    def renumber(self, lane: int, side: Side, direction: int, section: Json) -> int:
        """The new lane of a note that was in `lane`. A type that its lane gave it is kept."""
        rounds = lane // self.total if self.high is HighLanes.TYPES else 0
        return rounds * self.total + self.base(side, section) + direction


def key_count(value: object) -> int | None:
    """The value of a field as a number of keys, if it is one."""
    count = number(value)
    return int(count) if count and count in EXTRA_KEYS else None


def key_counts(body: Json, sections: Iterable[Json]) -> list[int]:
    """The keys a side that a chart may have, the likeliest first."""
    for field in KEY_FIELDS:
        if count := key_count(body.get(field)):
            return [count]
    mania = number(body.get("mania"))
    if mania is None or mania + 1 not in EXTRA_KEYS:
        return [KEYS]
    entries = (list_of(e) for section in sections for e in list_of(section.get("sectionNotes")))
    highest = max((number(entry[1]) or 0 for entry in entries if len(entry) > 1), default=0)
    counts = [int(mania) + 1, *SHAGGY_KEYS.get(int(mania), ())]
    return [count for count in counts if highest < 2 * count] or [max(counts)]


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

    events_file: OriginalJson | None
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
        sections = map(dict_of, list_of(body_of(self.stored_json.parse()).get("notes")))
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
