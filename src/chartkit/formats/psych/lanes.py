"""Which side and direction a lane number means, and how many keys a side has."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from chartkit.formats._funkin_record import EXTRA_KEYS, KEYS
from chartkit.formats._json import Json, list_of, number
from chartkit.model import Side

_KEY_FIELDS = ("keyCount", "keys", "keyAmount", "boyfriendKeyAmount", "dadKeyAmount")
# What `mania` means in the Shaggy mod and its first release. In Psych's forks it is keys - 1.
_SHAGGY_KEYS = {0: (4,), 1: (6,), 2: (7, 9), 3: (9,)}


class Lanes(NamedTuple):
    keys: int
    absolute: bool

    def first_side(self, section: Json) -> Side:
        """Whose notes are in the lower lanes of a section."""
        return Side.PLAYER if self.absolute or section.get("mustHitSection") else Side.OPPONENT

    def decode(self, lane: int, section: Json) -> tuple[Side, int]:
        """The side and direction. Lanes past the upper ones play as those."""
        is_players = (self.first_side(section) is Side.PLAYER) == (lane < self.keys)
        return Side.PLAYER if is_players else Side.OPPONENT, lane % self.keys

    def base(self, side: Side, section: Json) -> int:
        """The lane of a side's first direction."""
        return 0 if side is self.first_side(section) else self.keys


def key_counts(body: Json, sections: Iterable[Json]) -> list[int]:
    """The keys a side that a chart may have, the likeliest first."""
    for field in _KEY_FIELDS:
        if (count := number(body.get(field))) in EXTRA_KEYS and count:
            return [int(count)]
    mania = number(body.get("mania"))
    if mania is None or mania + 1 not in EXTRA_KEYS:
        return [KEYS]
    entries = (list_of(e) for section in sections for e in list_of(section.get("sectionNotes")))
    highest = max((number(entry[1]) or 0 for entry in entries if len(entry) > 1), default=0)
    counts = [int(mania) + 1, *_SHAGGY_KEYS.get(int(mania), ())]
    return [count for count in counts if highest < 2 * count] or [max(counts)]
