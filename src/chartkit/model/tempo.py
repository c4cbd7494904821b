"""The tempo map: rows, beats and measures, and the one place where they and times convert."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import ceil, floor, inf, nextafter
from typing import NamedTuple, TypeVar

ROWS_PER_BEAT = 48
ROWS_PER_STEP = 12
ROWS_PER_MEASURE = 192
DEFAULT_BPM = 120.0
# Charts use a tempo this fast to skip rows, not to count beats.
INSTANT_BPM = 100_000.0

# `Piecewise` takes values this many at a time, and most such blocks lie within one piece.
_BLOCK = 64

_Row = TypeVar("_Row", bound=float)


def row_length(bpm: float) -> float:
    """Milliseconds in one row at `bpm`. It is its own inverse: a row length gives the BPM."""
    return 60_000 / ROWS_PER_BEAT / bpm


def beat_length(bpm: float) -> float:
    """Milliseconds in one beat at `bpm`. This too is its own inverse."""
    return 60_000 / bpm


def nearest(value: float) -> int:
    """Round with halves going up, as the games do; Python's `round` sends them to even."""
    return floor(value + 0.5)


MAX_METER_POWER = 7  # A meter's unit is stored as a power of two.


class Meter(NamedTuple):
    """A time signature. A beat is always a quarter note, so 6/8 lasts three beats."""

    beats: int = 4
    unit: int = 4

    @property
    def rows(self) -> float:
        return ROWS_PER_MEASURE * self.beats / self.unit

    def __str__(self) -> str:
        return f"{self.beats}/{self.unit}"


class TempoChange(NamedTuple):
    """A tempo and meter from `row` on. A new meter starts a new section.

    `restart_ms` pins the row to that audio time, cutting short the beat before it, and starts a
    new section. That is what an osu! red line does.
    """

    row: float
    bpm: float
    meter: Meter = Meter()
    restart_ms: float | None = None


class Pause(NamedTuple):
    """A stop (after the notes of its row) or a delay (before them)."""

    row: float
    length_ms: float


class Warp(NamedTuple):
    """Rows that are skipped in no time."""

    row: float
    rows: float


def merged_changes(
    bpms: Mapping[_Row, float], meters: Mapping[_Row, Meter], first_bpm: float
) -> tuple[TempoChange, ...]:
    """BPMs and meters by row as one list, less those that change nothing.

    Until they are given, the tempo is `first_bpm` and the meter 4/4.
    """
    changes = [TempoChange(0, first_bpm)]
    for row in sorted({*bpms, *meters}):
        last = changes[-1]
        bpm, meter = bpms.get(row, last.bpm), meters.get(row, last.meter)
        if (bpm, meter) != (last.bpm, last.meter):
            changes.append(TempoChange(row, bpm, meter))
    return tuple(changes)


def longest_tempo(points: Sequence[tuple[float, float]], end_ms: float) -> float:
    """Of `(time_ms, bpm)` in order, the BPM that lasts longest from time 0 to `end_ms`.

    This is the tempo at which osu! and Quaver scroll at normal speed.
    """
    if len(points) == 1:
        return points[0][1]
    totals: defaultdict[float, float] = defaultdict(float)
    bpms: dict[float, float] = {}
    starts = [0.0, *(time_ms for time_ms, _ in points[1:])]
    for (_, bpm), start, end in zip(points, starts, [*starts[1:], end_ms], strict=True):
        beat_ms = round(beat_length(bpm), 3)
        bpms.setdefault(beat_ms, bpm)
        totals[beat_ms] += max(min(end, end_ms) - start, 0)
    return bpms[max(totals, key=totals.__getitem__)]


class Piecewise:
    """`y + (x - from_x) * slope` for the last piece that starts by `x`. The first has no start."""

    def __init__(self, from_x: float, y: float, slope: float) -> None:
        self._starts: list[float] = []
        self._pieces = [(float(from_x), float(y), float(slope))]

    def add(self, start: float, y: float, slope: float = 0.0, from_x: float | None = None) -> None:
        """Add a piece, in place of any that start as late or later."""
        while self._starts and self._starts[-1] >= start:
            self._starts.pop()
            self._pieces.pop()
        piece = (float(start if from_x is None else from_x), float(y), float(slope))
        if piece != self._pieces[-1]:
            self._starts.append(float(start))
            self._pieces.append(piece)

    def __call__(self, x: float) -> float:
        from_x, y, slope = self._pieces[bisect_right(self._starts, x)]
        return y + (x - from_x) * slope

    def many(self, xs: Sequence[float]) -> list[float]:
        """The same for many at once. It is quickest where neighbours are close in value."""
        starts, pieces = self._starts, self._pieces
        ys: list[float] = []
        size = _BLOCK if starts else len(xs) + 1
        for first in range(0, len(xs), size):
            block = xs[first : first + size]
            at = bisect_right(starts, min(block)) if starts else 0
            if at == len(starts) or max(block) < starts[at]:
                from_x, y, slope = pieces[at]
                ys += [y + (x - from_x) * slope for x in block]
            else:
                ys += [
                    y + (x - from_x) * slope
                    for x in map(float, block)
                    for from_x, y, slope in [pieces[bisect_right(starts, x)]]
                ]
        return ys

    def floors(self, xs: Sequence[float]) -> list[int]:
        return list(map(floor, self.many(xs)))


class Segment(NamedTuple):
    """A run of rows of equal length, and what happens on its first row."""

    row: float
    arrive_ms: float
    hit_ms: float  # After the delay: when the row's notes are played.
    leave_ms: float  # After the stop.
    row_ms: float  # 0 inside a warp.
    change: TempoChange

    @property
    def restarts(self) -> bool:
        """Whether the beat starts again on the first row."""
        return self.change.row == self.row and self.change.restart_ms is not None


def segments_of(
    changes: Sequence[TempoChange],
    start_ms: float,
    stops: Sequence[Pause],
    delays: Sequence[Pause],
    warps: Sequence[Warp],
) -> tuple[Segment, ...]:
    """On one row the order is: warp end, tempo change, delay, the notes, stop, warp start."""
    by_row = {change.row: change for change in changes}
    stop_ms, delay_ms = dict(stops), dict(delays)
    warp_ends = {warp.row: warp.row + warp.rows for warp in warps}
    segments: list[Segment] = []
    change, time_ms, warped_until = changes[0], start_ms, -inf
    for row in sorted({*by_row, *stop_ms, *delay_ms, *warp_ends, *warp_ends.values()}):
        if segments:
            time_ms += (row - segments[-1].row) * segments[-1].row_ms
        if row in by_row:
            change = by_row[row]
            time_ms = time_ms if change.restart_ms is None else change.restart_ms
        warped_until = max(warped_until, warp_ends.get(row, -inf))
        hit_ms = time_ms + delay_ms.get(row, 0.0)
        leave_ms = hit_ms + stop_ms.get(row, 0.0)
        row_ms = 0.0 if row < warped_until else row_length(change.bpm)
        segments.append(Segment(row, time_ms, hit_ms, leave_ms, row_ms, change))
        time_ms = leave_ms
    return tuple(segments)


def times_of_rows(segments: Sequence[Segment]) -> Piecewise:
    """When a note on any row is played."""
    line = Piecewise(0, segments[0].arrive_ms, row_length(segments[0].change.bpm))
    for (row, _, hit_ms, leave_ms, row_ms, change), before in zip(
        segments, (None, *segments), strict=False
    ):
        if before and change.restart_ms is not None and change.row == row and before.row_ms:
            # The rows of a beat that was cut short are all at the restart.
            reached = before.row + (change.restart_ms - before.leave_ms) / before.row_ms
            line.add(max(reached, nextafter(before.row, inf)), change.restart_ms)
        if hit_ms != leave_ms:
            line.add(row, hit_ms)
        line.add(row if hit_ms == leave_ms else nextafter(row, inf), leave_ms, row_ms, row)
    return line


def rows_of_times(segments: Sequence[Segment], rounding: bool) -> Piecewise:
    """With `rounding`, the floor of the result is the whole row that is nearest in time."""
    half = 0.5 if rounding else 0.0
    line = Piecewise(segments[0].arrive_ms, half, 1 / row_length(segments[0].change.bpm))
    for segment, before in zip(segments, (None, *segments), strict=False):
        row, arrive_ms, _, leave_ms, row_ms, _ = segment
        if before and before.row_ms:
            line.add(_reached_ms(before, segment, rounding), row + half)
        if leave_ms > arrive_ms or not row_ms:
            line.add(arrive_ms, row + half)
        if row_ms:
            line.add(leave_ms, row + half, 1 / row_ms)
    return line


def _reached_ms(before: Segment, segment: Segment, rounding: bool) -> float:
    """From when a time counts as `segment`'s first row. Rows wait there if a restart comes late."""
    due_ms = min(before.leave_ms + (segment.row - before.row) * before.row_ms, segment.arrive_ms)
    if not rounding or segment.row % 1:
        return due_ms
    last_row = ceil(before.row + (due_ms - before.leave_ms) / before.row_ms - 1e-6) - 1
    halfway_ms = (before.leave_ms + (last_row - before.row) * before.row_ms + due_ms) / 2
    if segment.restarts:
        # Editors cut times short, so a note just before a restart is on it.
        halfway_ms = min(halfway_ms, segment.arrive_ms - 1.0)
    return max(halfway_ms, before.leave_ms)


@dataclass(frozen=True)
class TempoMap:
    """BPM changes, stops, delays and warps, with row 0 at audio time `start_ms`.

    The map is always seeded: its first tempo is moved to row 0 and extends backwards. `seeded`
    only records whether the file said so itself.
    """

    changes: tuple[TempoChange, ...] = ()
    start_ms: float = 0.0
    stops: tuple[Pause, ...] = ()
    delays: tuple[Pause, ...] = ()
    warps: tuple[Warp, ...] = ()
    seeded: bool = True

    def __post_init__(self) -> None:
        by_row = {max(change.row, 0): change for change in sorted(self.changes, key=_row)}
        first, *rest = by_row.values() or [TempoChange(0, DEFAULT_BPM)]
        changes = (first._replace(row=0, restart_ms=None), *rest)
        if not all(0 < change.bpm < inf and change.meter.rows > 0 for change in changes):
            raise ValueError("every BPM and meter in a tempo map must be positive and finite")
        object.__setattr__(self, "changes", changes)

    @classmethod
    def constant(cls, bpm: float, start_ms: float = 0.0) -> TempoMap:
        return cls((TempoChange(0, bpm),), start_ms)

    @classmethod
    def from_times(cls, points: Iterable[tuple[float, float, Meter]]) -> TempoMap:
        """Build from `(time_ms, bpm, meter)` in time order, with beats running on through each."""
        changes: list[TempoChange] = []
        start_ms = last_ms = row = 0.0
        for time_ms, bpm, meter in points:
            if changes:
                row += (time_ms - last_ms) / row_length(changes[-1].bpm)
            else:
                start_ms = time_ms
            last_ms = time_ms
            changes.append(TempoChange(round(row, 6), bpm, meter))
        return cls(tuple(changes), start_ms)

    @property
    def bpm_changes(self) -> tuple[TempoChange, ...]:
        """The first change, and each that sets another BPM."""
        return (self.changes[0], *(b for a, b in pairwise(self.changes) if a.bpm != b.bpm))

    def is_timed_as(self, other: TempoMap) -> bool:
        """Whether the two maps are equal in all but `seeded`."""
        return replace(self, seeded=other.seeded) == other

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        return segments_of(self.changes, self.start_ms, self.stops, self.delays, self.warps)

    @cached_property
    def _rows(self) -> list[float]:
        return [segment.row for segment in self.segments]

    @cached_property
    def _arrivals(self) -> list[float]:
        return [segment.arrive_ms for segment in self.segments]

    @cached_property
    def _times_of_rows(self) -> Piecewise:
        return times_of_rows(self.segments)

    @cached_property
    def _exact_rows(self) -> Piecewise:
        return rows_of_times(self.segments, rounding=False)

    @cached_property
    def _whole_rows(self) -> Piecewise:
        return rows_of_times(self.segments, rounding=True)

    def segment_at_row(self, row: float) -> Segment:
        return self.segments[max(bisect_right(self._rows, row) - 1, 0)]

    def change_at(self, time_ms: float) -> TempoChange:
        """The tempo and meter in force at an audio time."""
        return self.segments[max(bisect_right(self._arrivals, time_ms) - 1, 0)].change

    def bpm_at(self, time_ms: float) -> float:
        return self.change_at(time_ms).bpm

    def time_at(self, row: float) -> float:
        """The audio time at which a note on `row` is played."""
        return self._times_of_rows(row)

    def times_at(self, rows: Sequence[float]) -> list[float]:
        return self._times_of_rows.many(rows)

    def row_at(self, time_ms: float) -> float:
        """The fractional row at an audio time. At the instant of a warp, that is its far end."""
        return self._exact_rows(time_ms)

    def nearest_row(self, time_ms: float) -> int:
        """The playable row closest in time, which may be the one that restarts the beat."""
        return self.nearest_rows((time_ms,))[0]

    def nearest_rows(self, times_ms: Sequence[float]) -> list[int]:
        rows = self._whole_rows.floors(times_ms)
        if self.warps:  # The far end of a warp has the same time as the rows that it skips.
            ends = {
                r: nearest(self.row_at(self.time_at(r))) for r in set(rows) if self.is_skipped(r)
            }
            return [ends.get(row, row) for row in rows]
        return rows

    def step_at(self, time_ms: float) -> float:
        return self.row_at(time_ms) / ROWS_PER_STEP

    def beat_at(self, time_ms: float) -> float:
        return self.row_at(time_ms) / ROWS_PER_BEAT

    def measure_at(self, time_ms: float) -> float:
        """Measures are always four beats. For bars that follow the meter, see `section_at`."""
        return self.row_at(time_ms) / ROWS_PER_MEASURE

    def section_at(self, time_ms: float) -> float:
        """Sections are the bars of the meter: what a game draws bar lines or turns cameras on."""
        return self.section_of_row(self.row_at(time_ms))

    def time_of_step(self, step: float) -> float:
        return self.time_at(step * ROWS_PER_STEP)

    def time_of_beat(self, beat: float) -> float:
        return self.time_at(beat * ROWS_PER_BEAT)

    def time_of_measure(self, measure: float) -> float:
        return self.time_at(measure * ROWS_PER_MEASURE)

    def time_of_section(self, section: float) -> float:
        return self.time_at(self.row_of_section(section))

    @cached_property
    def _bars(self) -> list[tuple[float, int, float]]:
        """`(first row, section number, rows in a section)` for each run of equal sections."""
        meter = self.changes[0].meter
        bars = [(0.0, 0, meter.rows)]
        for change in self.changes[1:]:
            if change.meter != meter or change.restart_ms is not None:
                row, number, length = bars[-1]
                meter = change.meter
                count = max(ceil((change.row - row) / length - 1e-6), 1)
                bars.append((change.row, number + count, meter.rows))
        return bars

    def section_of_row(self, row: float) -> float:
        first, number, length = self._bars[max(bisect_right(self._bars, row, key=_row) - 1, 0)]
        return number + (row - first) / length

    def row_of_section(self, section: float) -> float:
        after = bisect_right(self._bars, section, key=lambda bar: bar[1])
        first, number, length = self._bars[max(after - 1, 0)]
        return first + (section - number) * length

    def is_skipped(self, row: float) -> bool:
        """Whether a warp passes over `row` with no pause on it, so that it cannot be played."""
        segment = self.segment_at_row(row)
        paused = row == segment.row and segment.leave_ms > segment.arrive_ms
        return row >= 0 and not segment.row_ms and not paused

    def main_bpm(self, end_ms: float) -> float:
        """The tempo that lasts longest up to `end_ms`."""
        return longest_tempo([(s.arrive_ms, s.change.bpm) for s in self.segments], end_ms)

    def flattened(self) -> TempoMap:
        """The same beats at the same times, with restarts in place of stops, delays and warps.

        Whole beats are added or dropped at each, so a row keeps its place within its beat.
        """
        moving = [s for s in self.segments if s.row_ms > row_length(INSTANT_BPM)]
        if len(moving) == len(self.segments) and not (self.stops or self.delays):
            return self
        if not moving:
            return TempoMap.constant(DEFAULT_BPM, self.start_ms)
        last = moving[0]
        row = last.row % ROWS_PER_BEAT
        start_ms = last.leave_ms - row * last.row_ms
        changes = [last.change]
        for segment in moving[1:]:
            ran = self._rows[bisect_right(self._rows, last.row)] - last.row
            unbroken = last.row + ran == segment.row and segment.leave_ms == segment.arrive_ms
            if unbroken and not segment.restarts:
                row += ran
                changes.append(segment.change._replace(row=row, restart_ms=None))
            else:
                # A pause of up to a step stretches the beat it is in, and adds none.
                elapsed = (segment.leave_ms - last.leave_ms) / last.row_ms
                least = row + max(ran, elapsed - ROWS_PER_STEP)
                row = segment.row + ceil((least - segment.row) / ROWS_PER_BEAT) * ROWS_PER_BEAT
                changes.append(segment.change._replace(row=row, restart_ms=segment.leave_ms))
            last = segment
        changes[0] = changes[0]._replace(row=0)
        return TempoMap(tuple(changes), start_ms, seeded=self.seeded)


def _row(item: tuple[float, *tuple[object, ...]]) -> float:
    return item[0]
