"""Steps types and difficulty slots."""

from __future__ import annotations

from bisect import bisect_left

from chartkit.formats.stepmania import DEFAULT_STYLES
from chartkit.model import Chart

_TYPES_BY_WIDTH = {
    3: "dance-threepanel",
    4: "dance-single maniax-single techno-single4 kickbox-human kickbox-quadarm",
    5: "pump-single ez2-single pnm-five para-single techno-single5",
    6: "dance-solo pump-halfdouble bm-single5 bm-versus5 kickbox-insect lights-cabinet",
    7: "kb7-single ez2-real",
    8: "dance-double bm-single7 maniax-double ds3ddx-single dance-couple dance-routine bm-versus7 "
    "techno-single8 techno-double4 kickbox-arachnid",
    9: "pnm-nine",
    10: "pump-double ez2-double pump-couple pump-routine techno-double5",
    12: "bm-double5",
    16: "bm-double7 techno-double8",
}
WIDTHS = {name: width for width, names in _TYPES_BY_WIDTH.items() for name in names.split()}
TYPE_ALIASES = {"para": "para-single", "ez2-single-hard": "ez2-single"}
SCRATCH_TYPES = {6: "bm-single5", 8: "bm-single7"}
LIGHTS = "lights-cabinet"

EDIT = "Edit"
SLOTS = ("Beginner", "Easy", "Medium", "Hard", "Challenge")
_HIGHEST_METERS = (1, 3, 6)  # Of the first slots, for a chart that names none.
_SLOT_NAMES = {slot.lower(): slot for slot in (*SLOTS, EDIT)}
_SM_ALIASES = {
    alias: slot
    for slot, aliases in {
        "Easy": "basic light",
        "Medium": "another trick standard difficult",
        "Hard": "ssr maniac heavy",
        "Challenge": "smaniac expert oni",
    }.items()
    for alias in aliases.split()
}


def slot_of(difficulty: str, description: str, meter: int, ssc: bool) -> str:
    """The slot that the game gives a chart, before it settles clashes."""
    difficulty, description = difficulty.lower(), description.lower()
    slot = _SLOT_NAMES.get(difficulty) or (None if ssc else _SM_ALIASES.get(difficulty))
    if slot == "Hard" and not ssc and description in ("smaniac", "challenge"):
        return "Challenge"
    by_meter = SLOTS[bisect_left(_HIGHEST_METERS, meter)]
    return slot or _SLOT_NAMES.get(description) or by_meter


def names_a_slot(difficulty: str, ssc: bool) -> bool:
    return difficulty.lower() in _SLOT_NAMES or (not ssc and difficulty.lower() in _SM_ALIASES)


def steps_type(chart: Chart) -> str:
    if WIDTHS.get(chart.style) == chart.keys or chart.keys not in DEFAULT_STYLES:
        return chart.style
    return (SCRATCH_TYPES if chart.scratch else {}).get(chart.keys) or DEFAULT_STYLES[chart.keys]
