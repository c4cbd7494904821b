"""The tempo and meter events of a Standard MIDI file, in and out."""

from __future__ import annotations

from dataclasses import replace
from itertools import count
from typing import NamedTuple

import mido

from chartkit.documents.source import Source
from chartkit.formats._smf import Smf, Track
from chartkit.formats._ticks import TICKS_PER_ROW, Clock, Timeline
from chartkit.model import Fault, Meter, Notice, TempoMap
from chartkit.model.fit import Grid

_MINUTE_US = 60_000_000
# How far tidy BPMs may take the beat grid from the file's own by the end of the song.
_TIDY_DRIFT_MS = 0.5


GRID = Grid(
    round_bpm=lambda bpm: _MINUTE_US / round(_MINUTE_US / bpm),
    round_start_ms=None,
    ticks_per_row=TICKS_PER_ROW,
    min_bpm=_MINUTE_US / 0xFFFFFF,
    max_bpm=_MINUTE_US,
)


class Timing(NamedTuple):
    clock: Clock  # Exact.
    tempo: TempoMap  # For charts: with the BPMs that their author typed.
    notices: list[Notice]


def timing(smf: Smf, source: Source, only: int | None = None, start_ms: float = 0.0) -> Timing:
    """The tempo map from all tracks, or from `only` the one that sets the tempo."""
    bpms: dict[int, float] = {}
    meters: dict[int, Meter] = {}
    notices = []
    for number, track in enumerate(smf.tracks):
        for tick, message in track if only in (None, number) else ():
            if message.type == "time_signature":
                meters[tick] = Meter(message.numerator, message.denominator)
            elif message.type == "set_tempo" and message.tempo:
                bpms[tick] = _MINUTE_US / message.tempo
            elif message.type == "set_tempo":
                where = f"track {number + 1}, tick {tick}"
                notices.append(Notice(Fault.BAD_BPM, "a tempo of zero is ignored", where))
    if smf.division < 0:
        clock, tempo = _by_frames(smf.division, bpms, meters, start_ms)
    else:
        clock = Clock.of(bpms, meters, smf.division, start_ms)
        tempo = _tidied(clock, max((track[-1][0] for track in smf.tracks if track), default=0))
        if not tempo.seeded:
            cause = "no tempo is set at tick 0, so players start at 120 BPM"
            notices.append(Notice(Fault.LATE_SEED, cause, "tick 0", 0.0))
    texts = (each[-1].tick for each in smf.texts if each)
    clock.check_reach(max([0, *texts, *bpms, *meters]), source.label)
    return Timing(clock, tempo, notices)


def _by_frames(
    division: int, bpms: dict[int, float], meters: dict[int, Meter], start_ms: float
) -> tuple[Clock, TempoMap]:
    """SMPTE ticks count time, so tempo events only say where the beats are."""
    frames, per_frame = -(division >> 8), division & 0xFF
    rate = 1.0
    if frames == 29:  # This stands for 29.97.
        frames, rate = 30, 1000 / 1001
    clock = Clock(TempoMap.constant(60 * rate, start_ms), frames * per_frame)
    marked = Clock.of(bpms, meters, clock.ticks_per_beat).tempo.changes
    points = ((clock.tempo.time_at(row), _tidy(bpm), meter) for row, bpm, meter, _ in marked)
    return clock, TempoMap.from_times(points)


def _tidy(bpm: float) -> float:
    """The shortest decimal that is stored as the same whole microseconds: 175 for 175.000073."""
    stored = round(_MINUTE_US / bpm)
    rounded = (round(bpm, places) for places in count())
    return next(value for value in rounded if round(_MINUTE_US / value) == stored)


def _tidied(clock: Clock, last_tick: int) -> TempoMap:
    exact = clock.tempo
    tidy = replace(exact, changes=tuple(c._replace(bpm=_tidy(c.bpm)) for c in exact.changes))
    drift_ms = replace(clock, tempo=tidy).time(last_tick) - clock.time(last_tick)
    return tidy if abs(drift_ms) <= _TIDY_DRIFT_MS else exact


def sync_events(line: Timeline) -> Track:
    events: Track = []
    for tick, bpm, meter in line.sync():
        if meter:
            fields = {"numerator": meter[0], "denominator": 2 ** meter[1]}
            events.append((tick, mido.MetaMessage("time_signature", **fields)))
        if bpm:
            events.append((tick, mido.MetaMessage("set_tempo", tempo=round(_MINUTE_US / bpm))))
    return events
