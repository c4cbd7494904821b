"""Cut a tempo map into sections, or bring a chart's own in line with its tempo and camera.

Sections are the map's bars. Where the map leaves the steps (a late start, a stop, a change between
steps), one short section at a made-up tempo bridges the gap. Its length keeps the game's beat on
the music's, since the game counts beats from step 0 and never starts again.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from math import ceil, floor, inf, log
from typing import NamedTuple

from chartkit import limits
from chartkit.documents.json_values import Json, list_of, tidy
from chartkit.formats.funkin.common import DifficultySides, usable_bpm
from chartkit.formats.funkin.events import GIRLFRIEND, OPPONENT, PLAYER, two_values
from chartkit.formats.funkin.psych.events import focus_of
from chartkit.formats.funkin.psych.timing import STEPS, SectionTiming, read_timing, sections_of
from chartkit.formats.funkin.writing import busier_sides
from chartkit.model import CAMERA, TempoMap
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.notes import by_time
from chartkit.model.tempo import ROWS_PER_STEP, nearest
from chartkit.timing import funkin_grid
from chartkit.timing.funkin_grid import TempoSpan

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
    for stretch in funkin_grid.tempo_spans(tempo, from_ms):
        planner.follow(stretch, to_ms)
        if planner.now_ms > to_ms + funkin_grid.SLACK_MS:
            break
    return planner.bars


class _Planner:
    def __init__(self, tempo: TempoMap, from_ms: float, times: Sequence[float]) -> None:
        self._tempo, self._times = tempo, times
        self.bars: list[Bar] = []
        self.now_ms = from_ms
        self._steps = 0

    def follow(self, stretch: TempoSpan, to_ms: float) -> None:
        """Add the whole steps of `stretch`, after a bridge to them if one is needed."""
        slack_ms = min(funkin_grid.SLACK_MS, funkin_grid.step_length(stretch.bpm) / 4)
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
        while step + 1 <= last and (self.now_ms <= to_ms + funkin_grid.SLACK_MS or not self.bars):
            end = floor(min(self._next_bar(step), last))
            self._add(end - step, stretch.bpm)
            step = end

    def _add(self, steps: int, bpm: float) -> None:
        self.bars.append(Bar(steps, bpm))
        self._steps += steps
        self.now_ms += steps * funkin_grid.step_length(bpm)
        limits.check(len(self.bars), limits.MEASURES, "sections")

    def _next_bar(self, step: int) -> int:
        bar = floor(self._tempo.section_of_row((step + 0.5) * ROWS_PER_STEP)) + 1
        row = self._tempo.row_of_section(bar)
        return max(nearest(row / ROWS_PER_STEP), step + 1)

    def _lead_in(self, stretch: TempoSpan, step: int, last: float) -> int:
        """Open at the true tempo, by which older engines measure every sustain of the song.

        Returns the step at which to join the author's grid: the first bar line or note.
        """
        first_note = stretch.row_at(self._times[0] + TOLERANCE_MS) if self._times else inf
        joined = min(self._next_bar(step + 1), first_note / ROWS_PER_STEP, last)
        step = max(floor(joined), step + 1)
        span_ms = stretch.time_at(step * ROWS_PER_STEP) - self.now_ms
        self._add(max(floor(span_ms / funkin_grid.step_length(stretch.bpm)), 1), stretch.bpm)
        return step

    def _bridge(self, stretch: TempoSpan, step: int) -> bool:
        """Reach `step`, if that can be done at a sane tempo.

        The bridge takes over as many silent steps of the section before it as it needs.
        """
        end_ms = stretch.time_at(step * ROWS_PER_STEP)
        before = self.bars[-1]
        step_ms = funkin_grid.step_length(before.bpm)
        at = bisect_left(self._times, end_ms - TOLERANCE_MS)
        silent = (self.now_ms - self._times[at - 1] + TOLERANCE_MS) / step_ms if at else inf
        spare = max(floor(min(silent, before.steps - (len(self.bars) == 1), _BEAT)), 0)
        # Between two tempos, a bridge is measured against the faster.
        usual_ms = min(step_ms, funkin_grid.step_length(stretch.bpm))
        choices = []
        for taken in range(spare + 1):
            span_ms = end_ms - self.now_ms + taken * step_ms
            owed = (step - self._steps + taken - 1) % _BEAT + 1
            beats = max(nearest((span_ms / funkin_grid.step_length(stretch.bpm) - owed) / _BEAT), 0)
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
        on_tempo = (
            abs(span_ms - steps * funkin_grid.step_length(stretch.bpm)) <= funkin_grid.SLACK_MS
        )
        self._add(
            steps, stretch.bpm if on_tempo else round(funkin_grid.step_length(span_ms / steps), 6)
        )
        return True


def _section(bar: Bar, *, is_change: bool) -> Json:
    return {
        "sectionNotes": [],
        **_length(bar.steps),
        "mustHitSection": True,
        "gfSection": False,
        "altAnim": False,
        "changeBPM": is_change,
        "bpm": funkin_grid.stored_bpm(bar.bpm),
    }


def is_unreadable(section: object) -> bool:
    """Whether something that is no section, or no list of notes, stands where one should be."""
    if not isinstance(section, dict):
        return bool(section)
    notes = section.get("sectionNotes")
    return bool(notes) and not isinstance(notes, list)


def _length(steps: int) -> Json:
    return {"sectionBeats": tidy(steps / 4), "lengthInSteps": steps}


def cut_sections(body: Json, pair: DifficultySides, offset_ms: float) -> SectionTiming:
    """Give `body` empty sections for the tempo of `pair`, seeded on the first."""
    times = sorted(note.time_ms for chart in pair.charts for note in chart.notes)
    events = pair.lead.events
    end_ms = max([c.end_ms for c in pair.charts] + [e.time_ms for e in events if e.name == CAMERA])
    bars = plan_bars(pair.lead.tempo, -offset_ms, end_ms, times)
    body["notes"] = [
        _section(bar, is_change=not index or bar.bpm != bars[index - 1].bpm)
        for index, bar in enumerate(bars)
    ]
    body["bpm"] = body["notes"][0]["bpm"]
    return read_timing(body, offset_ms, [])


def copy_flags(
    old: Sequence[Json], old_edges_ms: Sequence[float], body: Json, new: SectionTiming
) -> None:
    """Give each new section the camera and unknown fields of the old one at its middle."""
    own = {"sectionNotes", "sectionBeats", "lengthInSteps", "changeBPM", "bpm"}
    caches = {"startTime", "endTime"}  # Kade's editor works these out again.
    for section, (start_ms, end_ms) in zip(body["notes"], pairwise(new.edges_ms), strict=True):
        source = old[bisect_right(old_edges_ms, (start_ms + end_ms) / 2, 1, len(old)) - 1]
        section["mustHitSection"] = False
        section.update({key: value for key, value in source.items() if key not in own | caches})


def stamp_tempo(
    body: Json, before: SectionTiming, tempo: TempoMap, offset_ms: float
) -> SectionTiming | None:
    """Put the BPMs of `tempo` on the sections that `body` has. None if they cannot hold it."""
    running = None
    for section, row in zip(sections_of(body), before.rows, strict=False):
        bpm = funkin_grid.stored_bpm(tempo.segment_at_row(row).change.bpm)
        if section.get("changeBPM") or (running and bpm != running):
            section.update(changeBPM=True, bpm=bpm)
        running = bpm
    body["bpm"] = funkin_grid.stored_bpm(tempo.changes[0].bpm)
    timing = read_timing(body, offset_ms, [])
    return timing if funkin_grid.same_grid(timing.tempo, tempo) else None


def seed(body: Json, bpm: float) -> None:
    """Flag section 0, without which some engines drop sustains. Its own `bpm` is often stale."""
    for first in sections_of(body)[:1]:
        if not (first.get("changeBPM") and usable_bpm(first.get("bpm"))):
            first.update(changeBPM=True, bpm=funkin_grid.stored_bpm(bpm))


def complete(body: Json, timing: SectionTiming) -> None:
    """Give every section the fields that some engine needs, with values that it can use."""
    body["notes"] = sections_of(body)
    for index, section in enumerate(body["notes"]):
        if steps := (timing.rows[index + 1] - timing.rows[index]) // ROWS_PER_STEP:
            section.update(_length(steps))
        else:
            section.update(sectionBeats=0.1, lengthInSteps=0)  # A length of 0 would be read as 4.
        if section.get("changeBPM") and not usable_bpm(section.get("bpm")):
            section["bpm"] = funkin_grid.stored_bpm(timing.bpm(index))
    if not usable_bpm(body.get("bpm")):
        body["bpm"] = funkin_grid.stored_bpm(timing.bpm(0))


def extend(body: Json, timing: SectionTiming, time_ms: float) -> None:
    """Add sections until one holds `time_ms`."""
    bpm, end_ms = timing.bpm(-1), timing.edges_ms[-1]
    sections = body["notes"]
    if sections and time_ms <= end_ms + funkin_grid.SLACK_MS:
        return
    count = (
        int(
            max(time_ms + funkin_grid.SLACK_MS - end_ms, 0) / (STEPS * funkin_grid.step_length(bpm))
        )
        + 1
    )
    notes = sum(len(list_of(section.get("sectionNotes"))) for section in sections_of(body))
    limits.check_measures(count, notes)
    on_player = not sections or focus_of(sections_of(body)[-1]) == PLAYER
    for _ in range(count):
        sections.append(_section(Bar(STEPS, bpm), is_change=False) | {"mustHitSection": on_player})


def aim_camera(body: Json, timing: SectionTiming, pair: DifficultySides) -> int:
    """Point each section as the events say at its middle, or else at the side with more notes.

    Returns how many turns of the camera were too quick for sections to show.
    """
    turns = [event for event in pair.lead.events if event.name == CAMERA]
    middles = ((start_ms + end_ms) / 2 for start_ms, end_ms in pairwise(timing.edges_ms))
    latest = (bisect_right(turns, time_ms, key=by_time) for time_ms in middles)
    aimed = (two_values(turns[at - 1])[0] if at else OPPONENT for at in latest)
    focuses = aimed if turns else busier_sides(pair, timing.edges_ms)
    sections = sections_of(body)
    for section, focus in zip(sections, focuses, strict=True):
        section.update(mustHitSection=focus == PLAYER, gfSection=focus == GIRLFRIEND)
    wanted = sum(a.values != b.values for a, b in pairwise(turns))
    return max(wanted - sum(a != b for a, b in pairwise(map(focus_of, sections))), 0)
