"""Make a chart's sections, or bring those that it has in line with its tempo and camera."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from chartkit import limits
from chartkit.formats._funkin import Duet, usable_bpm
from chartkit.formats._funkin_cues import GIRLFRIEND, OPPONENT, PLAYER, two_values
from chartkit.formats._funkin_stage import busier_sides
from chartkit.formats._funkin_tempo import SLACK_MS, same_grid, spelled_bpm, step_length
from chartkit.formats._json import Json, tidy
from chartkit.formats.psych.bars import Bar, plan_bars
from chartkit.formats.psych.events import focus_of
from chartkit.formats.psych.timing import STEPS, Timing, read_timing, sections_of
from chartkit.model import CAMERA, TempoMap
from chartkit.model.beats import ROWS_PER_STEP
from chartkit.model.notes import by_time


def _section(bar: Bar, *, is_change: bool) -> Json:
    return {
        "sectionNotes": [],
        **_length(bar.steps),
        "mustHitSection": True,
        "gfSection": False,
        "altAnim": False,
        "changeBPM": is_change,
        "bpm": spelled_bpm(bar.bpm),
    }


def is_unreadable(section: object) -> bool:
    """Whether something that is no section, or no list of notes, stands where one should be."""
    if not isinstance(section, dict):
        return bool(section)
    notes = section.get("sectionNotes")
    return bool(notes) and not isinstance(notes, list)


def _length(steps: int) -> Json:
    return {"sectionBeats": tidy(steps / 4), "lengthInSteps": steps}


def cut_sections(body: Json, duet: Duet, offset_ms: float) -> Timing:
    """Give `body` empty sections for the tempo of `duet`, seeded on the first."""
    times = sorted(note.time_ms for chart in duet.charts for note in chart.notes)
    events = duet.lead.events
    end_ms = max([c.end_ms for c in duet.charts] + [e.time_ms for e in events if e.name == CAMERA])
    bars = plan_bars(duet.lead.tempo, -offset_ms, end_ms, times)
    body["notes"] = [
        _section(bar, is_change=not index or bar.bpm != bars[index - 1].bpm)
        for index, bar in enumerate(bars)
    ]
    body["bpm"] = body["notes"][0]["bpm"]
    return read_timing(body, offset_ms, [])


def copy_flags(old: Sequence[Json], old_edges_ms: Sequence[float], body: Json, new: Timing) -> None:
    """Give each new section the camera and unknown fields of the old one at its middle."""
    own = {"sectionNotes", "sectionBeats", "lengthInSteps", "changeBPM", "bpm"}
    caches = {"startTime", "endTime"}  # Kade's editor works these out again.
    for section, (start_ms, end_ms) in zip(body["notes"], pairwise(new.edges_ms), strict=True):
        source = old[bisect_right(old_edges_ms, (start_ms + end_ms) / 2, 1, len(old)) - 1]
        section["mustHitSection"] = False
        section.update({key: value for key, value in source.items() if key not in own | caches})


def stamp_tempo(body: Json, before: Timing, tempo: TempoMap, offset_ms: float) -> Timing | None:
    """Put the BPMs of `tempo` on the sections that `body` has. None if they cannot hold it."""
    running = None
    for section, row in zip(sections_of(body), before.rows, strict=False):
        bpm = spelled_bpm(tempo.segment_at_row(row).change.bpm)
        if section.get("changeBPM") or (running and bpm != running):
            section.update(changeBPM=True, bpm=bpm)
        running = bpm
    body["bpm"] = spelled_bpm(tempo.changes[0].bpm)
    timing = read_timing(body, offset_ms, [])
    return timing if same_grid(timing.tempo, tempo) else None


def seed(body: Json, bpm: float) -> None:
    """Flag section 0, without which some engines drop sustains. Its own `bpm` is often stale."""
    for first in sections_of(body)[:1]:
        if not (first.get("changeBPM") and usable_bpm(first.get("bpm"))):
            first.update(changeBPM=True, bpm=spelled_bpm(bpm))


def complete(body: Json, timing: Timing) -> None:
    """Give every section the fields that some engine needs, with values that it can use."""
    body["notes"] = sections_of(body)
    for index, section in enumerate(body["notes"]):
        if steps := (timing.rows[index + 1] - timing.rows[index]) // ROWS_PER_STEP:
            section.update(_length(steps))
        else:
            section.update(sectionBeats=0.1, lengthInSteps=0)  # A length of 0 would be read as 4.
        if section.get("changeBPM") and not usable_bpm(section.get("bpm")):
            section["bpm"] = spelled_bpm(timing.bpm(index))
    if not usable_bpm(body.get("bpm")):
        body["bpm"] = spelled_bpm(timing.bpm(0))


def extend(body: Json, timing: Timing, time_ms: float) -> None:
    """Add sections until one holds `time_ms`."""
    bpm, end_ms = timing.bpm(-1), timing.edges_ms[-1]
    sections = body["notes"]
    if sections and time_ms <= end_ms + SLACK_MS:
        return
    count = int(max(time_ms + SLACK_MS - end_ms, 0) / (STEPS * step_length(bpm))) + 1
    limits.check(count, limits.MEASURES, "sections")
    on_player = not sections or focus_of(sections_of(body)[-1]) == PLAYER
    for _ in range(count):
        sections.append(_section(Bar(STEPS, bpm), is_change=False) | {"mustHitSection": on_player})


def aim_camera(body: Json, timing: Timing, duet: Duet) -> int:
    """Point each section as the events say at its middle, or else at the side with more notes.

    Returns how many turns of the camera were too quick for sections to show.
    """
    turns = [event for event in duet.lead.events if event.name == CAMERA]
    middles = ((start_ms + end_ms) / 2 for start_ms, end_ms in pairwise(timing.edges_ms))
    latest = (bisect_right(turns, time_ms, key=by_time) for time_ms in middles)
    aimed = (two_values(turns[at - 1])[0] if at else OPPONENT for at in latest)
    focuses = aimed if turns else busier_sides(duet, timing.edges_ms)
    sections = sections_of(body)
    for section, focus in zip(sections, focuses, strict=True):
        section.update(mustHitSection=focus == PLAYER, gfSection=focus == GIRLFRIEND)
    wanted = sum(a.values != b.values for a, b in pairwise(turns))
    return max(wanted - sum(a != b for a, b in pairwise(map(focus_of, sections))), 0)
