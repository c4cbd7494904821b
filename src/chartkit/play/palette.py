"""The colours that the window and the preview share."""

from __future__ import annotations

from chartkit.model.tempo import ROWS_PER_MEASURE

BACKGROUND, PANEL, RULE, BAR = "#11131c", "#1a1d2b", "#2a2f45", "#596080"
TEXT, FAINT = "#eef0fa", "#9299b8"
ACCENT, GOOD, WARNING, BAD = "#5fd4f5", "#7ee08a", "#ffc857", "#ff5d73"

# By how many notes of the snap fill a measure, in the colours that StepMania players know.
SNAPS = {
    4: "#ff5566",
    8: "#4d9bff",
    12: "#b678ff",
    16: "#ffd84d",
    24: "#ff8ad4",
    32: "#ff9d42",
    48: "#4de1e6",
    64: "#6fe07a",
    192: "#aab0c5",
}
_BY_ROW = [
    next(snap for snap in SNAPS if row * snap % ROWS_PER_MEASURE == 0)
    for row in range(ROWS_PER_MEASURE)
]


def note_colour(row: int, *, has_tempo: bool) -> str:
    """The colour of its snap, unless the chart is on no beat."""
    return SNAPS[snap_of(row)] if has_tempo else ACCENT


def snap_of(row: int) -> int:
    """The coarsest of `SNAPS` that `row` is on."""
    return _BY_ROW[row % ROWS_PER_MEASURE]
