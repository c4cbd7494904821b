"""Insert small tempo corrections until every note on a tempo map is in time.

On a rounded map each note has some error. While one shift of the whole grid covers those errors,
nothing is added. Where it stops doing so, a short stretch of corrected tempo moves the grid to the
shift that lasts longest from there, and the author's tempo resumes. A red line that cuts a beat
short is the same case with a larger shift.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil, inf
from operator import le, sub
from typing import NamedTuple

from chartkit.model import TempoChange, TempoMap
from chartkit.model.notes import picked
from chartkit.model.tempo import ROWS_PER_BEAT, row_length
from chartkit.timing import Grid

_LEAST_GAP_MS = 0.01
# Notes further apart than this many tolerances cannot share a tick.
_WIDEST_TICK = 1.75


class Points(NamedTuple):
    """Every note start, then every hold end, of all charts. Lanes are numbered across charts."""

    times: list[float]
    ticks: list[int]
    lanes: list[int]


def without_repeats(changes: Sequence[TempoChange]) -> tuple[TempoChange, ...]:
    latest = sorted({change.row: change for change in changes}.values())
    return (latest[0], *(b for a, b in pairwise(latest) if a[1:] != b[1:]))


def insert_tempo_corrections(
    tempo: TempoMap,
    points: Points,
    marks: dict[int, float],
    grid: Grid,
    tolerance: float,
    crowded: bool,
) -> tuple[TempoMap, float]:
    """`tempo` with the fewest shifts of the grid that bring every point within the tolerance.

    Points that cannot share a tick, as in a `crowded` lane, are moved apart in `points`. `marks`
    are the times of the author's tempo changes, by tick. They are held in sync like notes, which
    puts the stretch that bridges a restarted beat just before it. The worst error of any point
    is returned too.
    """
    order = sorted(range(len(points.times)), key=points.times.__getitem__)
    ticks, firsts, lasts = _spans(points, order)
    in_order = all(map(le, lasts, firsts[1:]))
    # No tempo can move tick 0, and some targets cannot start just anywhere.
    zero_ms = grid.round_start_ms(lasts[0]) if grid.round_start_ms else 0.0
    starts_free = ticks[0] > 0 or lasts[0] - zero_ms <= tolerance
    if (
        crowded
        or not in_order
        or not starts_free
        or max(map(sub, lasts, firsts)) > _WIDEST_TICK * tolerance
    ):
        _separate(points, tolerance, zero_ms + tolerance)
        ticks, firsts, lasts = _spans(points, order)

    rows = [tick / grid.ticks_per_row for tick in ticks]
    on_grid = tempo.times_at(rows)
    lows = [last - tolerance - time_ms for last, time_ms in zip(lasts, on_grid, strict=True)]
    highs = [first + tolerance - time_ms for first, time_ms in zip(firsts, on_grid, strict=True)]
    pinned = rows.copy()
    for tick, time_ms in marks.items():
        at = bisect_left(ticks, tick)
        free = tick > 0 and at < len(ticks) and ticks[at] != tick
        if (
            free
            and (lasts[at - 1] if at else -inf) + tolerance <= time_ms <= firsts[at] - tolerance
        ):
            pinned.append(row := tick / grid.ticks_per_row)
            written_ms = tempo.time_at(row)
            lows.append(time_ms - tolerance - written_ms)
            highs.append(time_ms + tolerance - written_ms)
    order = sorted(range(len(pinned)), key=pinned.__getitem__)
    corrected = _shifted(
        tempo, picked(pinned, order), picked(lows, order), picked(highs, order), grid
    )
    played = corrected.times_at(rows)
    return corrected, max(*map(sub, lasts, played), *map(sub, played, firsts))


def _spans(points: Points, order: list[int]) -> tuple[list[int], Sequence[float], Sequence[float]]:
    """Each tick in use, in order, with the time of its earliest point and of its latest."""
    ticks, times = picked(points.ticks, order), picked(points.times, order)
    lasts = dict(zip(ticks, times, strict=True))
    firsts = dict(zip(reversed(ticks), reversed(times), strict=True))
    used = sorted(lasts)
    return used, picked(firsts, used), picked(lasts, used)


def _separate(points: Points, tolerance: float, zero_until_ms: float) -> None:
    """Push a point to the next tick where its lane is taken, or its time is too far off."""
    times, ticks, lanes = points
    current, until_ms = (0, zero_until_ms) if zero_until_ms < min(times) else (-1, -inf)
    taken: set[int] = set()
    for time_ms, tick, index in sorted(zip(times, ticks, range(len(times)), strict=True)):
        if tick > current or lanes[index] in taken or time_ms > until_ms:
            current, until_ms = max(tick, current + 1), time_ms + _WIDEST_TICK * tolerance
            until_ms = until_ms if current else min(until_ms, zero_until_ms)
            taken = set()
        taken.add(lanes[index])
        ticks[index] = current


def _shifted(
    tempo: TempoMap,
    rows: Sequence[float],
    lows: Sequence[float],
    highs: Sequence[float],
    grid: Grid,
) -> TempoMap:
    """Correct `tempo` so that each of `rows` is shifted by between its low and its high."""

    def lasting_shift(first: int, least: float) -> tuple[float, int]:
        """The shift that serves the most rows from `first` on, and the first that it fails."""
        low, high = min(max(lows[first], least), highs[first]), highs[first]
        for end in range(first + 1, len(rows)):
            if lows[end] > high or highs[end] < low:
                return (low + high) / 2, end
            if lows[end] > low:
                low = lows[end]
            if highs[end] < high:
                high = highs[end]
        return (low + high) / 2, len(rows)

    start_ms = tempo.start_ms
    if grid.round_start_ms and not max(lows) <= 0 <= min(highs):
        # The author's offset stands unless moving it saves every correction, or the first note
        # needs it.
        wanted, end = lasting_shift(0, -inf)
        if end == len(rows) or not lows[0] <= 0 <= highs[0]:
            start_ms = grid.round_start_ms(start_ms + wanted)

    shift = start_ms - tempo.start_ms
    changes = {change.row: change for change in tempo.changes}
    for index, row in enumerate(rows):
        if lows[index] <= shift <= highs[index] or not row:
            continue
        before = rows[index - 1] if index else 0.0
        room = _moving_ms(tempo, before, row)
        fastest = (row - before) * row_length(grid.max_bpm)
        wanted, _ = lasting_shift(index, shift - room + max(fastest, _LEAST_GAP_MS))
        shift += _stretch(tempo, changes, before, row, wanted - shift, grid)
    return replace(tempo, changes=without_repeats(list(changes.values())), start_ms=start_ms)


def _pieces(tempo: TempoMap, first: float, last: float) -> list[tuple[float, float, float]]:
    """`(from row, to row, row length)` for each even run between two rows, the last run first."""
    pieces = []
    while last > first:
        segment = tempo.segment_at_row(last - 1e-6)
        pieces.append((max(segment.row, first), last, segment.row_ms))
        last = pieces[-1][0]
    return pieces


def _moving_ms(tempo: TempoMap, first: float, last: float) -> float:
    return sum((end - start) * row_ms for start, end, row_ms in _pieces(tempo, first, last))


def _stretch(
    tempo: TempoMap,
    changes: dict[float, TempoChange],
    first: float,
    last: float,
    by_ms: float,
    grid: Grid,
) -> float:
    """Make the rows before `last` take `by_ms` longer, and return what rounding left of that.

    As few whole beats are changed as keep the tempo within double or half, and none before `first`.
    """
    needed_ms, span_ms = 2 * abs(by_ms), 0.0
    corrected = []
    for start, end, row_ms in _pieces(tempo, first, last):
        if row_ms and span_ms < needed_ms:
            beats = ceil((needed_ms - span_ms) / (row_ms * ROWS_PER_BEAT))
            from_row = max(start, end - beats * ROWS_PER_BEAT)
            corrected.append((from_row, end, row_ms))
            span_ms += (end - from_row) * row_ms
    gained = 0.0
    for start, end, row_ms in corrected:
        bpm = grid.bpm(row_length(row_ms * max(1 + by_ms / span_ms, 1e-9)))
        changes.setdefault(end, tempo.segment_at_row(end).change._replace(row=end))
        changes[start] = TempoChange(start, bpm, tempo.segment_at_row(start).change.meter)
        gained += (end - start) * (row_length(bpm) - row_ms)
    return gained
