"""The beats and bar lines of a tempo map, to be clicked or drawn."""

from __future__ import annotations

from collections.abc import Iterator
from math import ceil, floor, inf
from typing import NamedTuple

from chartkit.model.beats import ROWS_PER_BEAT
from chartkit.model.tempo import TempoMap

_ROUNDING = 1e-4


class Beat(NamedTuple):
    """`bar` is the number of the section that starts on this beat, if one does."""

    time_ms: float
    bar: int | None


def beats(tempo: TempoMap, start_ms: float, end_ms: float, gap_ms: float) -> Iterator[Beat]:
    """The beats from `start_ms` to `end_ms`, counted from each bar line.

    They are at least `gap_ms` apart, which bounds the work at any tempo. Of two that are closer,
    a bar line wins.
    """
    from_ms, least_row = start_ms, -inf
    while from_ms <= end_ms:
        row = max(tempo.row_at(from_ms), least_row)
        bar = floor(tempo.section_of_row(row + _ROUNDING))
        first, following = tempo.row_of_section(bar), tempo.row_of_section(bar + 1)
        count = ceil((row - first - _ROUNDING) / ROWS_PER_BEAT)
        row = first + count * ROWS_PER_BEAT
        beat = Beat(tempo.time_at(row), None if count else bar)
        if count and (bar_ms := tempo.time_at(following)) - beat.time_ms < gap_ms:
            row, beat = following, Beat(bar_ms, bar + 1)
        # A beat that a stop holds the song on may have been played before `from_ms`.
        if from_ms - _ROUNDING <= beat.time_ms <= end_ms + _ROUNDING:
            yield beat
        from_ms, least_row = max(beat.time_ms, from_ms) + gap_ms, row + 3 * _ROUNDING
