"""Which side and direction a lane number means, and how many keys a side has."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from chartkit.formats._funkin_record import EXTRA_KEYS, KEYS
from chartkit.formats._json import Json, list_of, number
from chartkit.model import Side

KEY_FIELDS = ("keyCount", "keys", "keyAmount", "boyfriendKeyAmount", "dadKeyAmount")
# What `mania` means in the Shaggy mod and its first release. In Psych's forks it is keys - 1.
SHAGGY_KEYS = {0: (4,), 1: (6,), 2: (7, 9), 3: (9,)}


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
