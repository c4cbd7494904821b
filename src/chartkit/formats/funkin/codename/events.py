"""Codename's events, including those that change the tempo."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import ceil, log
from typing import NamedTuple

from chartkit import limits
from chartkit.documents.json_values import HUGE, Json, dict_of, list_of, number, text_of, tidy
from chartkit.documents.text import comma_notices
from chartkit.formats.funkin.common import FALLBACK_BPM, bad_bpm, no_tempo, not_an_event, usable_bpm
from chartkit.formats.funkin.events import (
    ANIMATION,
    LYRIC,
    SHORT_NAMES,
    SPEED,
    character,
    cue,
    foreign_value,
    speed_cue,
    two_values,
    zoom_of,
)
from chartkit.formats.funkin.writing import BUMP, animations
from chartkit.model import CAMERA, Event, Fault, Meter, Notice, TempoChange, TempoMap
from chartkit.model.tempo import ROWS_PER_BEAT, ROWS_PER_MEASURE, ROWS_PER_STEP, nearest, row_length
from chartkit.timing import funkin_grid
from chartkit.timing.funkin_grid import Point

BPM, RAMP, SIGNATURE = "BPM Change", "Continuous BPM Change", "Time Signature Change"
TEMPO_EVENTS = (BPM, RAMP, SIGNATURE)
_MOST_STEPS = 10_000

BUILT_IN = (
    BUMP, "Alt Animation Toggle", "Camera Flash", "Camera Modulo Change", "Camera Position",
    "Camera Zoom", "HScript Call",
)  # fmt: skip
_MOVE, _SPEED = "Camera Movement", "Scroll Speed Change"
_CUE_NAMES = {_MOVE: CAMERA, _SPEED: SPEED}
_NUMBERED: dict[float | None, str] = {
    -1: "HScript Call", 1: _MOVE, 2: BPM, 3: "Alt Animation Toggle",
}  # fmt: skip
# Psych's two cameras, and how far it bumps each if the event does not say.
_BUMPS = (("camGame", 0.015), ("camHUD", 0.03))


class Entry(NamedTuple):
    """An event, and where it stands."""

    time_ms: float
    name: str
    params: list[object]
    position: str = ""
    path: str = ""

    def param(self, index: int) -> object:
        return self.params[index] if index < len(self.params) else None


def meter_of(beats: object, steps: object) -> Meter:
    """A bar of `beats` beats of `steps` steps each."""
    count, size = number(beats) or 4, int(number(steps) or 4)
    if not (count > 0 and size > 0 and 1 <= count * size <= _MOST_STEPS):
        return Meter()
    if count == int(count) and 16 % size == 0:
        return Meter(int(count), 16 // size)
    return funkin_grid.meter_of_steps(nearest(count * size))


def signature(meter: Meter) -> list[float]:
    """Beats in a bar and steps in a beat."""
    if 16 % meter.unit == 0:
        return [meter.beats, 16 // meter.unit]
    return [tidy(meter.rows / ROWS_PER_BEAT), 4]


def read_tempo(meta: Json, events: Iterable[Entry], notices: list[Notice], path: str) -> TempoMap:
    """`events` are in time order. `path` names the meta file."""
    bpm = usable_bpm(meta.get("bpm"))
    notices += comma_notices("the BPM", meta.get("bpm"), "bpm", path)
    meter = meter_of(meta.get("beatsPerMeasure"), meta.get("stepsPerBeat"))
    changes = [TempoChange(0, bpm or FALLBACK_BPM, meter)]
    seeded = bpm is not None
    if not seeded:
        notices.append(no_tempo("bpm" if path else None, path))
    now_ms = bar_row = 0.0  # Of the last change, and of the last signature.
    timing = (event for event in events if event.name in TEMPO_EVENTS)
    for event in sorted(timing, key=lambda event: (event.time_ms, event.name == RAMP)):
        last, time_ms = changes[-1], max(event.time_ms, 0)
        if time_ms < now_ms - 1e-3:
            message = "the game ignores a change of tempo in the middle of a continuous one"
            notices.append(Notice(Fault.SKIPPED, message, event.position, time_ms, path=event.path))
            continue
        notices += comma_notices("the event", event.param(0), event.position, event.path)
        row = round(last.row + max(time_ms - now_ms, 0) / row_length(last.bpm), 6)
        restart_ms = last.restart_ms if row == last.row else None
        if event.name == SIGNATURE:
            beat_rows = ROWS_PER_MEASURE / last.meter.unit
            beat = bar_row = bar_row + ceil((row - bar_row) / beat_rows - 2e-5) * beat_rows
            restart_ms = time_ms if beat - row > 1e-3 else restart_ms
            meter = meter_of(event.param(0), event.param(1))
            changes.append(TempoChange(beat, last.bpm, meter, restart_ms))
        elif not (bpm := usable_bpm(event.param(0))):
            notices.append(bad_bpm(event.param(0), event.position, time_ms, event.path))
            continue
        elif bpm == last.bpm:
            continue
        else:
            steps = min(number(event.param(1)) or 0, _MOST_STEPS) if event.name == RAMP else 0
            for length, step_bpm in _ramp(last.bpm, bpm, steps):
                changes.append(TempoChange(row, step_bpm, last.meter, restart_ms))
                row, restart_ms = row + length * ROWS_PER_STEP, None
                time_ms += length * funkin_grid.step_length(step_bpm)
            changes.append(TempoChange(row, bpm, last.meter, restart_ms))
            most = limits.RAMP_STEPS if steps else limits.MEASURES
            limits.check(len(changes), most, "tempo changes", event.path)
        now_ms = time_ms
    return TempoMap(tuple(changes), seeded=seeded)


def _ramp(from_bpm: float, to_bpm: float, steps: float) -> Iterator[tuple[float, float]]:
    """The length and BPM of each step of a ramp, such that every step is exactly on time.

    The BPM rises evenly by the step, so a stretch takes as long as at the logarithmic mean.
    """
    edges = [*range(ceil(steps)), steps] if steps > 0 else []
    for start, end in pairwise(edges):
        low, high = (from_bpm + (to_bpm - from_bpm) * edge / steps for edge in (start, end))
        spread = log(high / low)
        yield end - start, (high - low) / spread if abs(spread) > 1e-9 else low


def tempo_events(points: Sequence[Point], bpm: float) -> list[Json]:
    """The events for `points`, in a song whose meta file has `bpm` and the first one's meter."""
    events = []
    for before, (time_ms, new_bpm, meter) in pairwise((points[0]._replace(bpm=bpm), *points)):
        if new_bpm != before.bpm:
            events.append(
                {"time": tidy(time_ms), "name": BPM, "params": [funkin_grid.stored_bpm(new_bpm)]}
            )
        if meter != before.meter:
            events.append({"time": tidy(time_ms), "name": SIGNATURE, "params": signature(meter)})
    return events


def name_of(entry: Json) -> str:
    """Old charts number their events."""
    return _NUMBERED.get(number(entry.get("type"))) or text_of(entry.get("name"))


def cue_name(entry: Json) -> str:
    return _CUE_NAMES.get(name_of(entry), name_of(entry))


def read_entries(root: Json, notices: list[Notice], path: str = "") -> Iterator[Entry]:
    for index, entry in enumerate(list_of(root.get("events"))):
        position = f"events[{index}]"
        if (time_ms := number(dict_of(entry).get("time"))) is not None:
            yield Entry(time_ms, name_of(entry), list_of(entry.get("params")), position, path)
        else:
            notices.append(not_an_event(entry, position, path))


def cues_of(
    entries: Iterable[Entry], people: Sequence[str], tempo: TempoMap, speed: float
) -> Iterator[Event]:
    """`entries` are in time order, and `people` says who is on each strumline."""
    on_line: dict[float | None, str] = dict(enumerate(people))
    factor = 1.0
    for entry in entries:
        time_ms, name, params, *_ = entry
        who = on_line.get(number(entry.param(0)))
        if name == _MOVE:
            yield cue(time_ms, CAMERA, who)
        elif name == ANIMATION and who:
            yield cue(time_ms, name, entry.param(1), SHORT_NAMES[who])
        elif name == BUMP:
            amount = number(entry.param(0)) or 0
            yield cue(time_ms, name, *((0, amount) if entry.param(1) == "camHUD" else (amount, 0)))
        elif name == _SPEED:
            value, steps = number(entry.param(1)) or 0, number(entry.param(2)) or 0
            factor = min(abs(value * factor if entry.param(5) is True else value / speed), HUGE)
            ramp_ms = steps * funkin_grid.step_length_at(tempo, time_ms) if entry.param(0) else 0
            yield speed_cue(time_ms, factor, ramp_ms)
        elif name not in TEMPO_EVENTS:
            fits = name == LYRIC or (len(params) <= 2 and all(isinstance(p, str) for p in params))
            yield cue(time_ms, name, *(params[:2] if fits else [params]))


def entries_of(event: Event, people: Sequence[str], tempo: TempoMap, speed: float) -> list[Json]:
    name, values = event.name, two_values(event)
    lists: list[list[object]]
    if name == CAMERA:
        who = character(values[0])
        name, lists = _MOVE, [[people.index(who)]] if who in people and who else []
    elif played := animations(event):
        name = ANIMATION
        lists = [[people.index(who), anim, True] for who, anim in played if who in people]
    elif name == BUMP:
        amounts = (
            (usual if (given := number(value)) is None else given, camera)
            for value, (camera, usual) in zip(values, _BUMPS, strict=True)
        )
        lists = [[amount, camera] for amount, camera in amounts if amount]
    elif name == SPEED:
        _, factor, ramp_ms = zoom_of(event)
        steps = tidy(ramp_ms / funkin_grid.step_length_at(tempo, event.time_ms))
        name = _SPEED
        lists = [[ramp_ms > 0, tidy(factor * speed), steps or 4, "linear", "In", False]]
    else:
        own = None if name == LYRIC else foreign_value(event)
        lists = [own if isinstance(own, list) else list(values)]
        # A script's event of such a name would set off Codename's own.
        if name in TEMPO_EVENTS or name in _CUE_NAMES:
            name += " (script)"
    return [{"time": tidy(event.time_ms), "name": name, "params": params} for params in lists]
