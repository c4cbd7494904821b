"""A tempo map laid out as runs of equal rows, and the functions between rows and times on them."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, inf, nextafter
from typing import NamedTuple

from chartkit.model.beats import Pause, TempoChange, Warp, row_length
from chartkit.model.piecewise import Piecewise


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
