"""The grid fitter: put notes on the ticks of a format that stores beats, within a tolerance.

Every note keeps the row that it has on its author's tempo map. That map is rounded as the target
will write it, which leaves each note some error. While one shift of the whole grid covers those
errors, nothing is added. Where it stops doing so, a short stretch of bent tempo moves the grid to
the shift that lasts longest from there, and the author's tempo resumes. A red line that cuts a beat
short is the same case with a larger shift.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, floor, inf
from operator import sub
from typing import NamedTuple

from chartkit import limits
from chartkit.model.notes import LONG_KINDS, Kind, Note
from chartkit.model.song import Chart
from chartkit.model.tempo import (
    ROWS_PER_BEAT,
    ROWS_PER_MEASURE,
    Meter,
    Pause,
    TempoChange,
    TempoMap,
    Warp,
    nearest,
    row_length,
)

# The share of the tolerance that is used. The rest absorbs the rounding of a bent tempo.
_MARGIN = 0.99
_LEAST_GAP_MS = 0.01


class Grid(NamedTuple):
    """What a target can write. The functions round a value to what will be read back."""

    round_bpm: Callable[[float], float]
    # None where tick 0 is always the start of the audio.
    round_start_ms: Callable[[float], float] | None
    ticks_per_row: int = 1
    min_bpm: float = 0.001
    max_bpm: float = 9_999_999.0
    stops: bool = False
    delays: bool = False
    warps: bool = False

    def bpm(self, wanted: float) -> float:
        return self.round_bpm(min(max(wanted, self.min_bpm), self.max_bpm))


class Placed(NamedTuple):
    """The ticks of one chart's notes, in the order of its notes. Only holds and rolls are long."""

    starts: list[int]
    ends: list[int]


@dataclass(frozen=True)
class Fit:
    """A map to write as it is, whose every change is on a tick, and the charts placed on it."""

    tempo: TempoMap
    charts: tuple[Placed, ...]
    ticks_per_row: int
    added: int  # Tempo changes beyond the author's.
    worst_ms: float

    def tick_of_row(self, row: float) -> int:
        return nearest(row * self.ticks_per_row)

    def tick_at(self, time_ms: float) -> int:
        """The nearest tick, for things that need no promise: labels, lyrics, effects."""
        return max(self.tick_of_row(self.tempo.row_at(time_ms)), 0)


class _Points(NamedTuple):
    """Every note start, then every hold end, of all charts. Lanes are numbered across charts."""

    times: list[float]
    ticks: list[int]
    lanes: list[int]


def fit(charts: Sequence[Chart], grid: Grid, tolerance_ms: float) -> Fit:
    """Fit `charts` to one map, which is the first chart's with as few changes as will do."""
    tempo = charts[0].tempo
    # With stops to hand, a warp is written as a very fast tempo and the rows stay as they are.
    if (tempo.delays and not grid.delays) or not grid.stops:
        tempo = tempo.flattened()
    result = _fit(charts, tempo, grid, tolerance_ms * _MARGIN)
    # No tempo can reach a note inside a pause, or make room for one at the edge of a warp.
    failed = result.worst_ms > tolerance_ms or _pushed_into_warp(charts, result)
    if failed and tempo.flattened() is not tempo:
        flat = _fit(charts, tempo.flattened(), grid, tolerance_ms * _MARGIN)
        return replace(flat, added=flat.added + len(tempo.stops) + len(tempo.delays))
    return result


def _pushed_into_warp(charts: Sequence[Chart], done: Fit) -> bool:
    return bool(done.tempo.warps) and any(
        note.kind is not Kind.FAKE
        and done.tempo.is_skipped(tick / done.ticks_per_row)
        and not chart.tempo.is_skipped(note.row)
        for chart, placed in zip(charts, done.charts, strict=True)
        for note, tick in zip(chart.notes, placed.starts, strict=True)
    )


def _fit(charts: Sequence[Chart], tempo: TempoMap, grid: Grid, tolerance: float) -> Fit:
    per_row = grid.ticks_per_row
    times, ticks, lanes = _points(charts, tempo, per_row, tolerance)
    lead = _lead_rows(tempo, grid, min(ticks, default=0) / per_row)
    if lead:
        ticks = [tick + lead * per_row for tick in ticks]
    limits.check(max(ticks, default=0) / per_row / ROWS_PER_MEASURE, limits.MEASURES, "measures")
    points = _Points(times, ticks, lanes)

    written = _rounded(tempo, grid, lead)
    worst = _worst(written, points, per_row)
    shares_a_tick = len(set(zip(ticks, lanes, strict=True))) < len(ticks)
    if worst > tolerance or shares_a_tick or min(ticks, default=0) < 0:
        marks = {nearest((s.row + lead) * per_row): s.hit_ms for s in tempo.segments}
        written = _bent(written, _windows(points, marks, grid, tolerance), grid)
        worst = _worst(written, points, per_row)
    added = max(_tempo_count(written) - _tempo_count(charts[0].tempo), 0)
    return Fit(written, _placed(charts, ticks), per_row, added, worst)


def _long(notes: Sequence[Note]) -> list[int]:
    return [index for index, note in enumerate(notes) if note[2] in LONG_KINDS]


def _points(charts: Sequence[Chart], tempo: TempoMap, per_row: int, tolerance: float) -> _Points:
    times: list[float] = []
    ticks: list[int] = []
    lanes: list[int] = []
    first_lane = 0
    for chart in charts:
        notes = chart.notes
        long = [notes[index] for index in _long(notes)]
        own = [note[0] for note in notes] + [note[3] for note in long]
        rows = [note[4] for note in notes] + [note[5] for note in long]
        if chart.tempo != tempo:
            rows = tempo.nearest_rows(own)
        errors = list(map(abs, map(sub, tempo.times_at(rows), own)))
        if per_row > 1:
            rows = [row * per_row for row in rows]
        if max(errors, default=0) > tolerance:
            for index in (index for index, error in enumerate(errors) if error > tolerance):
                exact = tempo.row_at(own[index]) if per_row > 1 else tempo.nearest_row(own[index])
                rows[index] = nearest(exact * per_row)
        times += own
        ticks += rows
        lanes += [note[1] + first_lane for note in (*notes, *long)]
        first_lane += chart.keys
    return _Points(times, ticks, lanes)


def _placed(charts: Sequence[Chart], ticks: list[int]) -> tuple[Placed, ...]:
    placed, at = [], 0
    for chart in charts:
        starts = ticks[at : at + len(chart.notes)]
        at += len(starts)
        ends = starts.copy()
        for index in _long(chart.notes):
            ends[index] = ticks[at]
            at += 1
        placed.append(Placed(starts, ends))
    return tuple(placed)


def _lead_rows(tempo: TempoMap, grid: Grid, first_row: float) -> int:
    """Rows to put before the author's row 0, so that tick 0 is where the target needs it."""
    if grid.round_start_ms is None:
        # The slack keeps a beat that starts a hair before the audio from counting as a lead-in.
        return -floor(tempo.row_at(1.0) / ROWS_PER_BEAT) * ROWS_PER_BEAT
    return max(ceil(-first_row / ROWS_PER_MEASURE), 0) * ROWS_PER_MEASURE


def _rounded(tempo: TempoMap, grid: Grid, lead: int) -> TempoMap:
    """The author's map as the target would write it: on ticks, rounded, and with no restarts."""

    def on_tick(row: float) -> float:
        return max(nearest((row + lead) * grid.ticks_per_row), 0) / grid.ticks_per_row

    def pauses(given: Sequence[Pause]) -> tuple[Pause, ...]:
        return tuple(Pause(on_tick(row), round(ms, 3)) for row, ms in given if row + lead >= 0)

    changes = [
        TempoChange(
            on_tick(s.row),
            grid.bpm(s.change.bpm if s.row_ms or grid.warps else inf),
            s.change.meter,
        )
        for s in tempo.segments
    ]
    first = tempo.changes[0]
    if lead > 0:
        # A shorter first bar keeps the bar lines where the author had them.
        pickup = lead % first.meter.rows
        whole = pickup and pickup % ROWS_PER_BEAT == 0
        meter = Meter(int(pickup // ROWS_PER_BEAT)) if whole else first.meter
        bpm = grid.bpm(first.bpm)
        opening = [
            TempoChange(0, bpm, meter),
            TempoChange(pickup if whole else 0, bpm, first.meter),
        ]
        changes = opening + changes
    start_ms = tempo.segment_at_row(0).arrive_ms if not lead else tempo.time_at(-lead)
    return TempoMap(
        _without_repeats(changes),
        grid.round_start_ms(start_ms) if grid.round_start_ms else 0.0,
        pauses(tempo.stops),
        pauses(tempo.delays),
        tuple(Warp(on_tick(row), rows) for row, rows in tempo.warps) if grid.warps else (),
    )


def _without_repeats(changes: Sequence[TempoChange]) -> tuple[TempoChange, ...]:
    latest = sorted({change.row: change for change in changes}.values())
    return (latest[0], *(b for a, b in pairwise(latest) if a[1:] != b[1:]))


def _tempo_count(tempo: TempoMap) -> int:
    return sum(a.bpm != b.bpm for a, b in pairwise(tempo.changes))


def _worst(tempo: TempoMap, points: _Points, per_row: int) -> float:
    rows = points.ticks if per_row == 1 else [tick / per_row for tick in points.ticks]
    return max(map(abs, map(sub, tempo.times_at(rows), points.times)), default=0.0)


class _Window(NamedTuple):
    """The audio times between which a tick must fall."""

    tick: int
    earliest: float
    latest: float


def _windows(
    points: _Points, marks: dict[int, float], grid: Grid, tolerance: float
) -> list[_Window]:
    """One window a tick. Points that cannot share a tick are moved apart, in `points` too.

    `marks` are the author's tempo changes. They are held in sync like notes, which puts the
    stretch that bridges a restarted beat just before it.
    """
    times, ticks, lanes = points
    windows = [] if grid.round_start_ms else [_Window(0, -tolerance / 2, tolerance / 2)]
    taken: set[int] = set()
    order = sorted(zip(times, ticks, range(len(times)), strict=True))
    for time_ms, tick, index in order:
        last = windows[-1] if windows else _Window(-1, -inf, -inf)
        earliest = max(time_ms - tolerance, last.earliest)
        if (
            tick <= last.tick
            and lanes[index] not in taken
            and earliest < last.latest - tolerance / 4
        ):
            windows[-1] = _Window(last.tick, earliest, last.latest)
        else:
            windows.append(
                _Window(max(tick, last.tick + 1), time_ms - tolerance, time_ms + tolerance)
            )
            taken = set()
        taken.add(lanes[index])
        ticks[index] = windows[-1].tick

    merged: list[_Window] = []
    waiting = sorted(((tick, ms) for tick, ms in marks.items() if tick > 0), reverse=True)
    for window in windows:
        while waiting and waiting[-1][0] <= window.tick:
            tick, time_ms = waiting.pop()
            before = merged[-1] if merged else _Window(0, -inf, -inf)
            if before.tick < tick < window.tick and before.latest <= time_ms <= window.earliest:
                merged.append(_Window(tick, time_ms - tolerance, time_ms + tolerance))
        merged.append(window)
    return merged


def _bent(tempo: TempoMap, windows: list[_Window], grid: Grid) -> TempoMap:
    """`tempo` with the fewest shifts of the grid that bring every tick inside its window."""
    per_row = grid.ticks_per_row
    rows = [window.tick / per_row for window in windows]
    times = tempo.times_at(rows)
    lows = [window.earliest - time_ms for window, time_ms in zip(windows, times, strict=True)]
    highs = [window.latest - time_ms for window, time_ms in zip(windows, times, strict=True)]

    def lasting_shift(first: int, least: float) -> tuple[float, int]:
        """The shift that serves the most windows from `first` on, and the first it fails."""
        low, high, end = min(max(lows[first], least), highs[first]), highs[first], first + 1
        while end < len(rows) and lows[end] <= high and highs[end] >= low:
            low, high = max(low, lows[end]), min(high, highs[end])
            end += 1
        return (low + high) / 2, end

    start_ms = tempo.start_ms
    if grid.round_start_ms and not all(
        low <= 0 <= high for low, high in zip(lows, highs, strict=True)
    ):
        # The author's offset stands unless moving it saves every bend, or the first note needs it.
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
    return replace(tempo, changes=_without_repeats(list(changes.values())), start_ms=start_ms)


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

    As few whole beats are bent as keep the tempo within double or half, and none before `first`.
    """
    needed_ms, span_ms = 2 * abs(by_ms), 0.0
    bent = []
    for start, end, row_ms in _pieces(tempo, first, last):
        if row_ms and span_ms < needed_ms:
            beats = ceil((needed_ms - span_ms) / (row_ms * ROWS_PER_BEAT))
            from_row = max(start, end - beats * ROWS_PER_BEAT)
            bent.append((from_row, end, row_ms))
            span_ms += (end - from_row) * row_ms
    gained = 0.0
    for start, end, row_ms in bent:
        bpm = grid.bpm(row_length(row_ms * max(1 + by_ms / span_ms, 1e-9)))
        changes.setdefault(end, tempo.segment_at_row(end).change._replace(row=end))
        changes[start] = TempoChange(start, bpm, tempo.segment_at_row(start).change.meter)
        gained += (end - start) * (row_length(bpm) - row_ms)
    return gained
