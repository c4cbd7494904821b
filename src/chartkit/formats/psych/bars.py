"""Cut a tempo map into sections, which hold whole steps at one tempo.

Sections are the map's bars. Where the map leaves the steps (a late start, a stop, a change between
steps), one short section at a made-up tempo bridges the gap. Its length keeps the game's beat on
the music's, since the game counts beats from step 0 and never starts again.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from math import ceil, floor, inf, log
from typing import NamedTuple

from chartkit import limits
from chartkit.formats._funkin_tempo import SLACK_MS, Stretch, step_length, stretches
from chartkit.model import TempoMap
from chartkit.model.beats import ROWS_PER_STEP, nearest
from chartkit.model.compare import TOLERANCE_MS

_BEAT = 4
# Psych 1.0 builds a sustain of its section's steps, so those of a bridge must not be tiny.
_WORST_RATIO = log(16)
_GOOD_RATIO = log(2)


class Bar(NamedTuple):
    steps: int
    bpm: float


def plan_bars(tempo: TempoMap, from_ms: float, to_ms: float, times: Sequence[float]) -> list[Bar]:
    """Sections from `from_ms` until past `to_ms`. `times` are those of the notes, sorted."""
    planner = _Planner(tempo, from_ms, times)
    for stretch in stretches(tempo, from_ms):
        planner.follow(stretch, to_ms)
        if planner.now_ms > to_ms + SLACK_MS:
            break
    return planner.bars


class _Planner:
    def __init__(self, tempo: TempoMap, from_ms: float, times: Sequence[float]) -> None:
        self._tempo, self._times = tempo, times
        self.bars: list[Bar] = []
        self.now_ms = from_ms
        self._steps = 0

    def follow(self, stretch: Stretch, to_ms: float) -> None:
        """Add the whole steps of `stretch`, after a bridge to them if one is needed."""
        slack_ms = min(SLACK_MS, step_length(stretch.bpm) / 4)
        step = ceil(stretch.row_at(max(stretch.start_ms, self.now_ms) - slack_ms) / ROWS_PER_STEP)
        last = stretch.row_at(stretch.end_ms + slack_ms) / ROWS_PER_STEP
        if step + 1 > last:
            return
        gap_ms = stretch.time_at(step * ROWS_PER_STEP) - self.now_ms
        if abs(gap_ms) > slack_ms or (step - self._steps) % _BEAT:
            if not self.bars:
                step = self._lead_in(stretch, step, last)
            while not self._bridge(stretch, step):
                step += 1
        while step + 1 <= last and (self.now_ms <= to_ms + SLACK_MS or not self.bars):
            end = floor(min(self._next_bar(step), last))
            self._add(end - step, stretch.bpm)
            step = end

    def _add(self, steps: int, bpm: float) -> None:
        self.bars.append(Bar(steps, bpm))
        self._steps += steps
        self.now_ms += steps * step_length(bpm)
        limits.check(len(self.bars), limits.MEASURES, "sections")

    def _next_bar(self, step: int) -> int:
        bar = floor(self._tempo.section_of_row((step + 0.5) * ROWS_PER_STEP)) + 1
        row = self._tempo.row_of_section(bar)
        return max(nearest(row / ROWS_PER_STEP), step + 1)

    def _lead_in(self, stretch: Stretch, step: int, last: float) -> int:
        """Open at the true tempo, by which older engines measure every sustain of the song.

        Returns the step at which to join the author's grid: the first bar line or note.
        """
        first_note = stretch.row_at(self._times[0] + TOLERANCE_MS) if self._times else inf
        joined = min(self._next_bar(step + 1), first_note / ROWS_PER_STEP, last)
        step = max(floor(joined), step + 1)
        span_ms = stretch.time_at(step * ROWS_PER_STEP) - self.now_ms
        self._add(max(floor(span_ms / step_length(stretch.bpm)), 1), stretch.bpm)
        return step

    def _bridge(self, stretch: Stretch, step: int) -> bool:
        """Reach `step`, if that can be done at a sane tempo.

        The bridge takes over as many silent steps of the section before it as it needs.
        """
        end_ms = stretch.time_at(step * ROWS_PER_STEP)
        before = self.bars[-1]
        step_ms = step_length(before.bpm)
        at = bisect_left(self._times, end_ms - TOLERANCE_MS)
        silent = (self.now_ms - self._times[at - 1] + TOLERANCE_MS) / step_ms if at else inf
        spare = max(floor(min(silent, before.steps - (len(self.bars) == 1), _BEAT)), 0)
        # Between two tempos, a bridge is measured against the faster.
        usual_ms = min(step_ms, step_length(stretch.bpm))
        choices = []
        for taken in range(spare + 1):
            span_ms = end_ms - self.now_ms + taken * step_ms
            owed = (step - self._steps + taken - 1) % _BEAT + 1
            beats = max(nearest((span_ms / step_length(stretch.bpm) - owed) / _BEAT), 0)
            steps = owed + beats * _BEAT
            if span_ms > 0:
                ratio = max(log(usual_ms * steps / span_ms), _GOOD_RATIO)
                choices.append((ratio, taken, steps, span_ms))
        ratio, taken, steps, span_ms = min(choices, default=(inf, 0, 0, 0.0))
        if ratio > _WORST_RATIO:
            return False
        self.bars.pop()
        self._steps -= before.steps
        self.now_ms -= before.steps * step_ms
        if taken < before.steps:
            self._add(before.steps - taken, before.bpm)
        on_tempo = abs(span_ms - steps * step_length(stretch.bpm)) <= SLACK_MS
        self._add(steps, stretch.bpm if on_tempo else round(step_length(span_ms / steps), 6))
        return True
