"""The grid fitter: put notes on the ticks of a format that stores beats, within a tolerance.

Every note keeps the row that it has on its author's tempo map. That map is rounded as the target
will write it, and only if a note then misses its time is the tempo corrected (see
`insert_tempo_corrections`).
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from math import ceil, floor, inf
from operator import sub
from typing import NamedTuple

from chartkit import limits
from chartkit.model import Chart, Kind, Meter, Pause, TempoChange, TempoMap, Warp
from chartkit.model.compare import largest_gap
from chartkit.model.notes import by_lane, picked
from chartkit.model.tempo import ROWS_PER_BEAT, ROWS_PER_MEASURE, nearest, row_length
from chartkit.timing import Grid, float32
from chartkit.timing.corrections import Points, insert_tempo_corrections, without_repeats

# The share of the tolerance that is used. The rest absorbs the rounding of a corrected tempo.
_MARGIN = 0.99
# How many of a song's first files a chart with timing of its own is tried in.
_FILES_TRIED = 3


class NoteTicks(NamedTuple):
    """The ticks of one chart's notes, in the order of its notes. Only holds and rolls are long."""

    starts: list[int]
    ends: list[int]


class Fit(NamedTuple):
    """A map to write as it is, whose every change is on a tick, and the charts placed on it."""

    tempo: TempoMap
    charts: tuple[NoteTicks, ...]
    ticks_per_row: int
    added: int  # Tempo changes beyond the author's.
    worst_ms: float

    def tick_of_row(self, row: float) -> int:
        return nearest(row * self.ticks_per_row)

    def tick_at(self, time_ms: float) -> int:
        """The nearest tick, for things that need no promise: labels, lyrics, effects."""
        return max(self.tick_of_row(self.tempo.row_at(time_ms)), 0)


def fit(charts: Sequence[Chart], grid: Grid, tolerance_ms: float) -> Fit:
    """Fit `charts` to one map, which is the first chart's with as few changes as will do."""
    done = _exact_fit(charts, grid, tolerance_ms)
    if not grid.float32 or done.worst_ms > tolerance_ms:
        return done
    last_ms = max(chart.end_ms for chart in charts)
    if done.worst_ms + float32.drift_bound_ms(done.tempo, last_ms) <= tolerance_ms:
        return done
    tried = []
    for candidate in _float32_candidates(charts, done, grid, tolerance_ms):
        rows, times = _rows_and_times(charts, candidate)
        worst_ms = float32.worst_error_ms(candidate.tempo, rows, times)
        tried.append(candidate._replace(worst_ms=worst_ms))
        if worst_ms <= tolerance_ms:
            break
    return min(tried, key=lambda each: each.worst_ms)


def _float32_candidates(
    charts: Sequence[Chart], exact: Fit, grid: Grid, tolerance_ms: float
) -> Iterator[Fit]:
    """Fits that may hold both exactly and in 32-bit floats, those that change least first."""
    yield exact
    step_ms = float32.resolution_ms(exact.tempo, max(chart.end_ms for chart in charts))
    # The roundings of many stops cannot be aligned away, so at last those become slow tempos.
    has_pauses = exact.tempo.stops or exact.tempo.delays
    for each_grid in (grid, grid._replace(stops=False)) if has_pauses else (grid,):
        for margin_ms in (steps * step_ms for steps in (1, 2, 4, 8)):
            if margin_ms < tolerance_ms:
                closer = _exact_fit(charts, each_grid, tolerance_ms - margin_ms)
                yield closer
                yield closer._replace(tempo=float32.aligned(closer.tempo, grid.bpm))


def _rows_and_times(charts: Sequence[Chart], done: Fit) -> tuple[list[int], list[float]]:
    """Every note's start and end, on a grid that has one tick a row."""
    rows: list[int] = []
    times: list[float] = []
    for table, placed in zip((chart.table for chart in charts), done.charts, strict=True):
        rows += table.edges(placed.starts, placed.ends)
        times += table.edge_times
    return rows, times


def _exact_fit(charts: Sequence[Chart], grid: Grid, tolerance_ms: float) -> Fit:
    tempo = charts[0].tempo
    # With stops to hand, a warp is written as a very fast tempo and the rows stay as they are.
    if (tempo.delays and not grid.delays) or not grid.stops:
        tempo = _no_slower_than(tempo.flattened(), grid.min_bpm)
    result = _fit(charts, tempo, grid, tolerance_ms * _MARGIN)
    # No tempo can reach a note inside a pause, or make room for one at the edge of a warp.
    failed = result.worst_ms > tolerance_ms or _pushed_into_warp(charts, result)
    if failed and tempo.flattened() is not tempo:
        flat = _fit(charts, tempo.flattened(), grid, tolerance_ms * _MARGIN)
        return flat._replace(added=flat.added + len(tempo.stops) + len(tempo.delays))
    return result


def group_by_tempo(charts: Iterable[Chart]) -> list[list[Chart]]:
    """The charts that have the same tempo map, in the order that they come."""
    groups: dict[TempoMap, list[Chart]] = {}
    for chart in charts:
        groups.setdefault(chart.tempo, []).append(chart)
    return list(groups.values())


class _FittedCharts(NamedTuple):
    charts: list[Chart]
    fit: Fit


def fit_into_files(
    groups: Iterable[list[Chart]], fit_charts: Callable[[list[Chart]], Fit], tolerance_ms: float
) -> list[tuple[list[Chart], Fit]]:
    """The charts of each file and their fit, for a format that has one tempo map a file.

    Groups that are timed differently share a file if that adds no more tempo changes than writing
    them apart. To keep the work in step with the number of charts, a group is tried in only a few
    files, and only against the group that opened each.
    """

    def joined(parts: Sequence[_FittedCharts]) -> _FittedCharts | None:
        charts = [chart for part in parts for chart in part.charts]
        joint = fit_charts(charts)
        added_apart = sum(part.fit.added for part in parts)
        is_as_good = joint.worst_ms <= tolerance_ms and joint.added <= added_apart
        return _FittedCharts(charts, joint) if is_as_good else None

    def finished(parts: Sequence[_FittedCharts]) -> list[_FittedCharts]:
        """Groups that each suit the first may still not suit one another, and are then halved."""
        if whole := parts[0] if len(parts) == 1 else joined(parts):
            return [whole]
        half = (len(parts) + 1) // 2
        return finished(parts[:half]) + finished(parts[half:])

    files: list[list[_FittedCharts]] = []
    latest_at_bpm: dict[int, int] = {}
    for group in groups:
        alone = _FittedCharts(group, fit_charts(group))
        bpm = round(group[0].tempo.main_bpm(group[0].end_ms))
        tried = sorted({*range(_FILES_TRIED), latest_at_bpm.get(bpm, 0)})
        suited = (at for at in tried if at < len(files) and joined([files[at][0], alone]))
        latest_at_bpm[bpm] = chosen = next(suited, len(files))
        if chosen == len(files):
            files.append([])
        files[chosen].append(alone)
    return [file for parts in files for file in finished(parts)]


def _no_slower_than(tempo: TempoMap, min_bpm: float) -> TempoMap:
    """A flat map with more rows where it is too slow to write. Whole beats are added."""
    if all(change.bpm >= min_bpm for change in tempo.changes):
        return tempo
    changes, extra = [], 0.0
    for change, after in zip(tempo.changes, (*tempo.changes[1:], tempo.changes[-1]), strict=True):
        more = 0  # Rows added for each row that it has.
        if change.bpm < min_bpm:
            more = ROWS_PER_BEAT * ceil(min_bpm / change.bpm / ROWS_PER_BEAT)
        changes.append(change._replace(row=change.row + extra, bpm=change.bpm * (1 + more)))
        extra += (after.row - change.row) * more
    return replace(tempo, changes=tuple(changes))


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
    times, rows, lanes = _points(charts, tempo)
    ticks = rows if per_row == 1 else [row * per_row for row in rows]
    lead, points, written, worst = _as_written(Points(times, ticks, lanes), tempo, grid)
    if worst > tolerance and (finer := _finer_ticks(times, rows, tempo, per_row, tolerance)):
        ticks = ticks.copy()
        for at, tick in finer.items():
            ticks[at] = tick
        lead, points, written, worst = _as_written(Points(times, ticks, lanes), tempo, grid)

    ticks = points.ticks
    limits.check(max(ticks, default=0) / per_row / ROWS_PER_MEASURE, limits.MEASURES, "measures")
    crowded = min(ticks, default=0) < 0 or any(
        len(set(own)) < len(own) for own in by_lane(lanes, ticks).values()
    )
    if worst > tolerance or crowded:
        marks = {nearest((s.row + lead) * per_row): s.hit_ms for s in tempo.segments}
        written, worst = insert_tempo_corrections(written, points, marks, grid, tolerance, crowded)
    added = max(len(written.bpm_changes) - len(charts[0].tempo.bpm_changes), 0)
    return Fit(written, _placed(charts, ticks), per_row, added, worst)


def _as_written(points: Points, tempo: TempoMap, grid: Grid) -> tuple[int, Points, TempoMap, float]:
    """The rows of lead-in, the points after it, the map as it is written, and its worst error."""
    per_row = grid.ticks_per_row
    lead = _lead_rows(tempo, grid, min(points.ticks, default=0) / per_row)
    if lead:
        points = points._replace(ticks=[tick + lead * per_row for tick in points.ticks])
    written = _rounded(tempo, grid, lead)
    rows = points.ticks if per_row == 1 else [tick / per_row for tick in points.ticks]
    return lead, points, written, largest_gap(written.times_at(rows), points.times)


def _finer_ticks(
    times: list[float], rows: list[int], tempo: TempoMap, per_row: int, tolerance: float
) -> dict[int, int]:
    """By index, a nearer tick for each point that its own row does not hold, if there is one."""
    errors = map(abs, map(sub, tempo.times_at(rows), times))
    missed = [at for at, error in enumerate(errors) if error > tolerance]
    if per_row == 1:
        ticks = tempo.nearest_rows(picked(times, missed))
    else:
        ticks = [nearest(tempo.row_at(times[at]) * per_row) for at in missed]
    return {at: tick for at, tick in zip(missed, ticks, strict=True) if tick != rows[at] * per_row}


def _points(charts: Sequence[Chart], tempo: TempoMap) -> Points:
    times: list[float] = []
    rows: list[int] = []
    lanes: list[int] = []
    first_lane = 0
    for chart in charts:
        table = chart.table
        times += (own := table.edge_times)
        if chart.tempo == tempo:
            rows += table.edges(table.rows, table.end_rows)
        else:
            rows += tempo.nearest_rows(own)
        own_lanes = table.edges(table.lanes, table.lanes)
        lanes += [lane + first_lane for lane in own_lanes] if first_lane else own_lanes
        first_lane += chart.keys
    return Points(times, rows, lanes)


def _placed(charts: Sequence[Chart], ticks: list[int]) -> tuple[NoteTicks, ...]:
    placed, end = [], 0
    for table in (chart.table for chart in charts):
        start, first_tail, end = end, end + len(table), end + len(table) + len(table.held)
        starts = ticks[start:first_tail]
        placed.append(NoteTicks(starts, table.ends_from(starts, ticks[first_tail:end])))
    return tuple(placed)


def _lead_rows(tempo: TempoMap, grid: Grid, first_row: float) -> int:
    """Rows to put before the author's row 0, so that tick 0 is where the target needs it."""
    if grid.round_start_ms is None:
        # The slack keeps a beat that starts a hair before the audio from counting as a lead-in.
        return -floor(tempo.row_at(1.0) / ROWS_PER_BEAT) * ROWS_PER_BEAT
    first = tempo.changes[0]
    late_ms = max(tempo.start_ms - grid.latest_start_ms, 0)
    bars = ceil(late_ms / (first.meter.rows * row_length(first.bpm)) - 1e-9)
    lead = ceil(bars * first.meter.rows)
    return lead + max(ceil(-(first_row + lead) / ROWS_PER_MEASURE), 0) * ROWS_PER_MEASURE


def with_lead_in(changes: Sequence[TempoChange], rows: float, bpm: float) -> list[TempoChange]:
    """`changes` moved `rows` later, with the rows before them played at `bpm`."""
    moved = [change._replace(row=change.row + rows) for change in changes]
    if rows <= 0:
        return moved
    meter = changes[0].meter
    pickup = rows % meter.rows
    if not pickup or pickup % ROWS_PER_BEAT:
        return [TempoChange(0, bpm, meter), *moved]
    # A shorter first bar keeps the bar lines where the author had them.
    short_bar = Meter(int(pickup // ROWS_PER_BEAT))
    return [TempoChange(0, bpm, short_bar), TempoChange(pickup, bpm, meter), *moved]


def _rounded(tempo: TempoMap, grid: Grid, lead: int) -> TempoMap:
    """The author's map as the target would write it: on ticks, rounded, and with no restarts."""

    def on_tick(row: float) -> float:
        return max(nearest(row * grid.ticks_per_row), 0) / grid.ticks_per_row

    def pauses(given: Sequence[Pause]) -> tuple[Pause, ...]:
        return tuple(Pause(on_tick(r + lead), round(ms, 3)) for r, ms in given if r + lead >= 0)

    authors = [
        TempoChange(s.row, s.change.bpm if s.row_ms or grid.warps else inf, s.change.meter)
        for s in tempo.segments
    ]
    changes = [
        TempoChange(on_tick(row), grid.bpm(bpm), meter)
        for row, bpm, meter, _ in with_lead_in(authors, lead, tempo.changes[0].bpm)
    ]
    start_ms = tempo.segment_at_row(0).arrive_ms if not lead else tempo.time_at(-lead)
    return TempoMap(
        without_repeats(changes),
        grid.round_start_ms(start_ms) if grid.round_start_ms else 0.0,
        pauses(tempo.stops),
        pauses(tempo.delays),
        tuple(Warp(on_tick(row + lead), rows) for row, rows in tempo.warps) if grid.warps else (),
    )
