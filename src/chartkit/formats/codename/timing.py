"""Codename's tempo: the meta file's BPM and bar, and the events that change them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import ceil, log
from typing import NamedTuple

from chartkit import limits
from chartkit.formats._funkin import FALLBACK_BPM, bad_bpm, no_tempo, usable_bpm
from chartkit.formats._funkin_tempo import Point, meter_of_steps, spelled_bpm, step_length
from chartkit.formats._json import Json, number, tidy
from chartkit.formats.commas import comma_notices
from chartkit.model import Fault, Meter, Notice, TempoChange, TempoMap
from chartkit.model.beats import ROWS_PER_BEAT, ROWS_PER_MEASURE, ROWS_PER_STEP, nearest, row_length

BPM, RAMP, SIGNATURE = "BPM Change", "Continuous BPM Change", "Time Signature Change"
TEMPO_EVENTS = (BPM, RAMP, SIGNATURE)
_MOST_STEPS = 10_000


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
    return meter_of_steps(nearest(count * size))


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
                time_ms += length * step_length(step_bpm)
            changes.append(TempoChange(row, bpm, last.meter, restart_ms))
            limits.check(len(changes), limits.MEASURES, "tempo changes", event.path)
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
            events.append({"time": tidy(time_ms), "name": BPM, "params": [spelled_bpm(new_bpm)]})
        if meter != before.meter:
            events.append({"time": tidy(time_ms), "name": SIGNATURE, "params": signature(meter)})
    return events
