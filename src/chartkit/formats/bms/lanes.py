"""Which channels are which lanes. Each lane goes by its plain note channel, from left to right."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from chartkit.formats.bms.syntax import MARK, REST, Script

# The first character of a lane's channel in each family of notes, for sides 1 and 2.
PLAIN, HIDDEN, LONG, MINE = "12", "34", "56", "DE"
POPN_SUFFIX = ".pms"

_SCRATCH = "6"
# The keys of one side by their count. 4, 6 and 8 are what players with #4K, #6K and #8K expect.
_SIDES = ("", "3", "24", "234", "1245", "12345", "123589", "1234589", "61234589")
_POPN = ("11", "12", "13", "14", "15", "22", "23", "24", "25")
_POPN_ON_ONE_SIDE = ("11", "12", "13", "14", "15", "18", "19", "16", "17")
_LANES = {side + key for side in PLAIN for key in "123456789"}
DECLARED_KEYS = (4, 6, 8)


class Layout(NamedTuple):
    lanes: tuple[str, ...]
    scratch: bool = False


def lane_of(channel: str) -> str | None:
    """The lane of a channel of any family; None for one that holds no notes."""
    for family in (PLAIN, HIDDEN, LONG, MINE):
        if channel[0] in family and channel[1] in "123456789":
            return PLAIN[family.index(channel[0])] + channel[1]
    return None


def channel_of(lane: str, family: str) -> str:
    return family[PLAIN.index(lane[0])] + lane[1]


def _sides(left: str, right: str = "") -> tuple[str, ...]:
    return (*("1" + key for key in left), *("2" + key for key in right))


def _turntable(keys: int, *, double: bool) -> Layout:
    side = _SIDES[keys]
    return Layout(_sides(_SCRATCH + side, side + _SCRATCH if double else ""), scratch=True)


def layout_for(keys: int, scratch: bool, *, popn: bool) -> Layout:
    """Where to put the lanes of a chart from another game."""
    if popn and keys <= len(_POPN):
        return Layout(_POPN[(len(_POPN) - keys) // 2 :][:keys], scratch)
    if keys == 16 or (scratch and keys == 12):
        return _turntable(keys // 2 - 1, double=True)._replace(scratch=scratch)
    if scratch and 1 < keys < len(_SIDES):
        return _turntable(keys - 1, double=False)
    if keys < len(_SIDES):
        return Layout(_sides(_SIDES[keys]), scratch)
    return Layout(_sides(_SIDES[(keys + 1) // 2], _SIDES[keys // 2]), scratch)


def mark_line(layout: Layout, song_id: str | None) -> str:
    return (
        f"{MARK} lanes={','.join(layout.lanes)} scratch={layout.scratch:d} song={song_id or REST}"
    )


def marked(script: Script) -> dict[str, str]:
    return {name: value for name, _, value in (w.partition("=") for w in script.mark.text.split())}


def detect(script: Script, used: Collection[str], suffix: str) -> Layout:
    """The layout that a file declares if its notes keep to it, or else the one beatoraja takes."""
    mark = marked(script)
    declared = [
        layout_for(n, False, popn=False) for n in DECLARED_KEYS if f"{n}K" in script.headers
    ]
    lanes = tuple(dict.fromkeys(mark.get("lanes", "").split(",")))
    if _LANES.issuperset(lanes):
        declared.insert(0, Layout(lanes, mark.get("scratch") == "1"))
    for layout in declared:
        if set(layout.lanes).issuperset(used):
            return layout
    second_side = any(lane[0] == "2" for lane in used)
    if suffix == POPN_SUFFIX:
        one_side = not second_side and not set(_POPN).issuperset(used)
        return Layout(_POPN_ON_ONE_SIDE if one_side else _POPN)
    return _turntable(7 if any(lane[1] in "89" for lane in used) else 5, double=second_side)
