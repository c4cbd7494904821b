"""The tempo map: the only place where time, rows, steps, beats, sections and measures convert."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import ceil, inf

from chartkit.model.beats import (
    DEFAULT_BPM,
    INSTANT_BPM,
    ROWS_PER_BEAT,
    ROWS_PER_MEASURE,
    ROWS_PER_STEP,
    Meter,
    Pause,
    TempoChange,
    Warp,
    longest_tempo,
    nearest,
    row_length,
)
from chartkit.model.piecewise import Piecewise
from chartkit.model.segments import Segment, rows_of_times, segments_of, times_of_rows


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
