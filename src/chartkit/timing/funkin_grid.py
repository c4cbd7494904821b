"""Tempo for games whose beat runs on from time 0, with no stops, warps or restarts.

Their notes are stored as times, so only the grid is fitted here: it drives the editor's snap and
the characters' dancing.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, floor, inf, isclose, remainder
from typing import NamedTuple

from chartkit import limits
from chartkit.model import Meter, Retiming, TempoMap
from chartkit.model.tempo import DEFAULT_BPM, INSTANT_BPM, ROWS_PER_BEAT, ROWS_PER_STEP, row_length
from chartkit.model.transform import retime_tempo

# How far the grid may be from the author's before a made-up tempo brings it back. Red lines of
# osu! are cut to whole milliseconds, which alone puts them this far out.
SLACK_MS = 1.0
# V-Slice hides a sustain once no more than this is left of it (`Strumline.updateNotes`).
VSLICE_LONGEST_TAP_MS = 10.0


class TempoSpan(NamedTuple):
    """A span of steady tempo, which is at `row` of the author's map at `start_ms`."""

    start_ms: float
    end_ms: float
    row: float
    bpm: float
    meter: Meter

    def row_at(self, time_ms: float) -> float:
        return self.row + (time_ms - self.start_ms) / row_length(self.bpm)

    def time_at(self, row: float) -> float:
        return self.start_ms + (row - self.row) * row_length(self.bpm)


def step_length(bpm: float) -> float:
    """Milliseconds in a step. It is its own inverse."""
    return ROWS_PER_STEP * 60_000 / ROWS_PER_BEAT / bpm


def step_length_at(tempo: TempoMap, time_ms: float) -> float:
    return step_length(tempo.bpm_at(time_ms))


def codename_longest_tap_ms(opening_bpm: float) -> float:
    """Codename builds no sustain up to this length (`StrumLine.generate`)."""
    return max(0.75 * step_length(opening_bpm), 10.0)


def meter_of_steps(steps: int) -> Meter:
    """3/4 for a bar of 12 steps, 7/8 for 14 and 13/16 for 13."""
    unit_steps = next(size for size in (4, 2, 1) if steps % size == 0)
    return Meter(steps // unit_steps, 16 // unit_steps)


def tempo_spans(tempo: TempoMap, from_ms: float) -> list[TempoSpan]:
    """The spans in which `tempo` runs from `from_ms` on. The first starts there."""
    found: list[TempoSpan] = []
    ends = [*(segment.arrive_ms for segment in tempo.segments[1:]), inf]
    for segment, end_ms in zip(tempo.segments, ends, strict=True):
        if segment.leave_ms > limits.SONG_MS:
            break
        is_over = end_ms <= max(from_ms + 1e-3, segment.leave_ms)  # `from_ms` has been rounded.
        if is_over or segment.row_ms <= row_length(INSTANT_BPM):
            continue
        new = TempoSpan(segment.leave_ms, end_ms, segment.row, *segment.change[1:3])
        if not found:
            found.append(new._replace(start_ms=from_ms, row=new.row_at(from_ms)))
        elif new[3:] == found[-1][3:] and abs(found[-1].time_at(new.row) - new.start_ms) < 1e-3:
            found[-1] = found[-1]._replace(end_ms=end_ms)
        else:
            found.append(new)
    found = found or [TempoSpan(from_ms, inf, 0, DEFAULT_BPM, Meter())]
    return [*found[:-1], found[-1]._replace(end_ms=inf)]


def first_beat_ms(tempo: TempoMap, first_ms: float, rows: float = ROWS_PER_BEAT) -> float:
    """Where a format with an offset puts its time 0: on a line of a grid `rows` apart.

    That is the line nearest the start of the audio, unless `first_ms` comes before it.
    """
    stretch = tempo_spans(tempo, 0)[0]
    line = min(ceil(stretch.row / rows - 0.5), floor(stretch.row_at(first_ms + 1e-6) / rows))
    return round(stretch.time_at(line * rows), 6)


def added_changes(tempo: TempoMap, written: Sequence[float]) -> int:
    """How many more changes of tempo the `written` BPMs have than the author's map."""

    def count(bpms: Sequence[float]) -> int:
        return sum(not isclose(before, bpm) for before, bpm in pairwise(bpms))

    return max(count(written) - count([change.bpm for change in tempo.changes]), 0)


def same_grid(first: TempoMap, second: TempoMap) -> bool:
    return len(first.segments) == len(second.segments) and all(
        (a.row, a.change.meter) == (b.row, b.change.meter)
        and isclose(a.leave_ms, b.leave_ms, abs_tol=1e-3)
        and isclose(a.row_ms, b.row_ms)
        for a, b in zip(first.segments, second.segments, strict=True)
    )


def is_only_retimed(before: TempoMap, now: TempoMap, retiming: Retiming) -> bool:
    """Whether a file's own tempo still stands: it was neither edited nor given its first BPM."""
    return before.seeded == now.seeded and same_grid(retime_tempo(before, retiming), now)


def stored_bpm(bpm: float) -> float:
    """Rounded by too little to move the grid in a day of music."""
    return int(bpm) if bpm == int(bpm) else float(f"{bpm:.12g}")


class Point(NamedTuple):
    time_ms: float
    bpm: float
    meter: Meter


def running_points(tempo: TempoMap, from_ms: float, first_note_ms: float) -> list[Point]:
    """Tempo changes, at any time, whose beats count from `from_ms` and fall on those of `tempo`.

    Where the author's beat jumps, a made-up tempo just before makes up the difference.
    """
    first, *rest = tempo_spans(tempo, from_ms)
    points = [Point(from_ms, first.bpm, first.meter)]
    row = 0.0  # At the last point.
    before = first._replace(end_ms=from_ms)
    for stretch in (_joined(first, first_note_ms), *rest):
        last = points[-1]
        row_ms = row_length(last.bpm)
        reached = row + (stretch.start_ms - last.time_ms) / row_ms
        behind = remainder(stretch.row - reached, ROWS_PER_BEAT)
        off_ms = abs(behind) * max(row_ms, row_length(stretch.bpm))  # A slower tempo widens it.
        if off_ms > SLACK_MS and stretch.start_ms > last.time_ms:
            # A pause is the place for it. Otherwise it takes the last step or so.
            bend_ms = before.end_ms
            if stretch.start_ms - bend_ms < row_ms and before.end_ms > from_ms:
                steps = floor(before.row_at(stretch.start_ms) / ROWS_PER_STEP - 0.25)
                bend_ms = max(before.time_at(steps * ROWS_PER_STEP), last.time_ms)
            rows = (stretch.start_ms - bend_ms) / row_ms + behind
            if rows < 1:
                rows, behind = rows + ROWS_PER_BEAT, behind + ROWS_PER_BEAT
            bpm = round(row_length((stretch.start_ms - bend_ms) / rows), 6)
            if bend_ms == last.time_ms:
                points.pop()
            points.append(Point(bend_ms, bpm, last.meter))
            reached += behind
        if (stretch.bpm, stretch.meter) != points[-1][1:] or points[-1] is not last:
            points.append(Point(stretch.start_ms, stretch.bpm, stretch.meter))
            row = reached
        before = stretch
    return points


def points_without_offset(tempo: TempoMap, from_ms: float, first_note_ms: float) -> list[Point]:
    """As `running_points`, but they open at the true tempo and keep the author's bar lines.

    The time up to the first bar line counts as one bar, most of it at a made-up tempo. If a note
    comes before that line, the same is done with the first beat.
    """
    first = tempo_spans(tempo, from_ms)[0]
    for rows, latest_ms in ((first.meter.rows, first_note_ms), (ROWS_PER_BEAT, inf)):
        line_ms = first.time_at(ceil(first.row / rows + 0.5) * rows)
        extra_ms = line_ms - from_ms - rows * row_length(first.bpm)
        if abs(extra_ms) <= SLACK_MS:
            break
        if not rows % ROWS_PER_BEAT and line_ms <= min(latest_ms + SLACK_MS, first.end_ms):
            bend_ms = from_ms + rows / 4 * row_length(first.bpm)
            made_up = round(row_length((line_ms - bend_ms) / (rows * 3 / 4)), 6)
            opening = Point(from_ms, first.bpm, first.meter), Point(bend_ms, made_up, first.meter)
            return [*opening, *running_points(tempo, line_ms, first_note_ms)]
    return running_points(tempo, from_ms, first_note_ms)


def _joined(first: TempoSpan, first_note_ms: float) -> TempoSpan:
    """The first stretch from where a late start can have caught up with it: a beat before notes."""
    earliest = floor(first.row / ROWS_PER_BEAT + 0.02) + 1
    latest = floor(first.row_at(first_note_ms + 2 * SLACK_MS) / ROWS_PER_BEAT)
    next_measure = ceil(earliest / 4) * 4
    row = max(min(latest, next_measure), earliest) * ROWS_PER_BEAT
    start_ms = min(first.time_at(row), (first.start_ms + first.end_ms) / 2)
    return first._replace(start_ms=start_ms, row=first.row_at(start_ms))
