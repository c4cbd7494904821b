"""Timing as osu! and Quaver store it: red lines that restart the beat, and green lines for speed.

Notes there move at `green multiplier * BPM / main BPM`, and each red line resets the multiplier.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from math import floor, inf, isclose
from typing import NamedTuple

from chartkit.model import Meter, ScrollTrack, Speed, TempoChange, TempoMap
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.notes import by_time
from chartkit.model.tempo import DEFAULT_BPM, ROWS_PER_BEAT, beat_length, longest_tempo, row_length

# A red line outside these tempos, or shorter than this, is there to move the field.
_MUSICAL_BPM = (10.0, 2000.0)
_MUSICAL_SPAN_MS = 40.0
# A longer bar is there to hide the bar lines.
_MUSICAL_BEATS = 32
_LEAP_MS = 1.0


class RedLine(NamedTuple):
    time_ms: float
    bpm: float
    beats: int = 4


class GreenLine(NamedTuple):
    time_ms: float
    multiplier: float


def tempo_from_reds(reds: Sequence[RedLine], note_times: Sequence[float]) -> TempoMap:
    """The beat grid of red lines in time order, given the sorted times of the notes.

    Lines that are only scroll effects are left out. Each of the others starts on a whole beat.
    """
    musical = _musical(reds, note_times) or [RedLine(reds[0].time_ms, DEFAULT_BPM)]
    changes = [TempoChange(0, musical[0].bpm, _meter(musical[0]))]
    for before, red in pairwise(musical):
        beat_ms = beat_length(before.bpm)
        whole = floor((red.time_ms - before.time_ms) / beat_ms)
        last_beat_ms = before.time_ms + whole * beat_ms
        # A sliver of a beat with no note in it lengthens the beat before, and counts as none.
        sliver = red.time_ms - last_beat_ms <= TOLERANCE_MS or (
            red.time_ms - last_beat_ms < beat_ms / 4
            and not _between(note_times, last_beat_ms, red.time_ms)
        )
        row = changes[-1].row + (whole if sliver and whole else whole + 1) * ROWS_PER_BEAT
        changes.append(TempoChange(row, red.bpm, _meter(red), red.time_ms))
    return TempoMap(tuple(changes), musical[0].time_ms)


def _meter(red: RedLine) -> Meter:
    return Meter(red.beats) if 0 < red.beats <= _MUSICAL_BEATS else Meter()


def _between(times: Sequence[float], from_ms: float, to_ms: float) -> Sequence[float]:
    """The notes of a span. Editors cut times short, so one just before an edge is on it."""
    return times[
        bisect_left(times, from_ms - TOLERANCE_MS) : bisect_left(times, to_ms - TOLERANCE_MS)
    ]


def _musical(reds: Sequence[RedLine], note_times: Sequence[float]) -> list[RedLine]:
    kept: list[RedLine] = []
    in_effect = False
    for red, end_ms in zip(reds, [*(red.time_ms for red in reds[1:]), inf], strict=True):
        span_ms = end_ms - red.time_ms
        if not _MUSICAL_BPM[0] <= red.bpm <= _MUSICAL_BPM[1] or span_ms < _MUSICAL_SPAN_MS:
            in_effect = True
            continue
        if in_effect and kept:
            # A line that ends an effect falls wherever the effect needed, so the notes decide.
            notes = _between(note_times, red.time_ms, end_ms)
            if notes and _snapped(notes, kept[-1]) > _snapped(notes, red):
                continue
            if not notes and span_ms < 4 * beat_length(red.bpm):
                continue
        kept.append(red)
        in_effect = False
    return kept


def _snapped(times: Sequence[float], red: RedLine) -> int:
    """How many of `times` are on the 12ths of a beat that `red` counts."""
    tick_ms = 4 * row_length(red.bpm)
    offsets = ((time_ms - red.time_ms + TOLERANCE_MS) % tick_ms for time_ms in times)
    return sum(offset <= 2 * TOLERANCE_MS for offset in offsets)


def normal_bpm(reds: Sequence[RedLine], end_ms: float) -> float:
    """The tempo at which notes move at normal speed."""
    return longest_tempo([(red.time_ms, red.bpm) for red in reds], end_ms)


def track_from_lines(
    reds: Sequence[RedLine], greens: Sequence[GreenLine], end_ms: float
) -> ScrollTrack:
    """The scroll track of lines in time order. A green line beats a red one at the same time."""
    main_bpm = normal_bpm(reds, end_ms)
    lines: list[RedLine | GreenLine] = [*reds, *greens]
    lines.sort(key=by_time)
    ratio = reds[0].bpm / main_bpm
    speeds = [Speed(lines[0].time_ms - 1, ratio)]
    for line in lines:
        if isinstance(line, RedLine):
            ratio = line.bpm / main_bpm
            speeds.append(Speed(line.time_ms, ratio))
        else:
            speeds.append(Speed(line.time_ms, ratio * line.multiplier))
    return ScrollTrack.of(speeds)


def reds_from_tempo(tempo: TempoMap) -> list[RedLine]:
    """Red lines that draw the beats of `tempo`.

    After a pause between beats, the line goes back inside the pause to where the beat would have
    begun. Where there is no room, and for a change between beats, it takes two: one where it
    happens, and one on the next beat to bring back the snap colours.
    """
    paused_from = {
        s.leave_ms: s.hit_ms if s.leave_ms > s.hit_ms else s.arrive_ms for s in tempo.segments
    }
    segments = tempo.flattened().segments
    reds: list[RedLine] = []
    for segment, end_ms in zip(segments, [*(s.arrive_ms for s in segments[1:]), inf], strict=True):
        row, bpm, meter, restart_ms = segment.change
        red = RedLine(segment.leave_ms, bpm, max(round(meter.rows / ROWS_PER_BEAT), 1))
        if reds and restart_ms is None and red[1:] == reds[-1][1:]:
            continue
        last_beat_ms = red.time_ms - row % ROWS_PER_BEAT * segment.row_ms
        next_beat_ms = red.time_ms + -row % ROWS_PER_BEAT * segment.row_ms
        if last_beat_ms > paused_from.get(red.time_ms, inf) + TOLERANCE_MS:
            reds.append(red._replace(time_ms=last_beat_ms))
        elif red.time_ms + TOLERANCE_MS < next_beat_ms < end_ms - TOLERANCE_MS:
            reds += (red, red._replace(time_ms=next_beat_ms))
        else:
            reds.append(red)
    rounded = (red._replace(time_ms=round(red.time_ms, 3)) for red in reds)
    return list({red.time_ms: red for red in rounded}.values())


def spread_leaps(track: ScrollTrack) -> list[Speed]:
    """The speeds of `track`, with each leap made over the millisecond before it."""
    speeds: list[Speed] = []
    for point in track.speeds:
        if point.jump and speeds:
            length = min(_LEAP_MS, (point.time_ms - speeds[-1].time_ms) / 2)
            speeds.append(Speed(point.time_ms - length, speeds[-1].speed + point.jump / length))
        speeds.append(point._replace(jump=0.0))
    return speeds


def greens_from_track(
    track: ScrollTrack, reds: Sequence[RedLine], end_ms: float
) -> list[GreenLine]:
    """The green lines that, under `reds`, move the field as `track` does. They are not clamped."""
    main_bpm = normal_bpm(reds, end_ms)
    speeds = {round(point.time_ms, 3): point.speed for point in spread_leaps(track)}
    tempos = {red.time_ms: red.bpm for red in reds}
    speed, bpm, in_force = next(iter(speeds.values()), 1.0), reds[0].bpm, 1.0
    greens: list[GreenLine] = []
    for time_ms in sorted({*speeds, *tempos}):
        speed = speeds.get(time_ms, speed)
        if time_ms in tempos:
            bpm, in_force = tempos[time_ms], 1.0
        multiplier = speed * main_bpm / bpm
        if time_ms >= reds[0].time_ms and not isclose(multiplier, in_force, rel_tol=1e-5):
            greens.append(GreenLine(time_ms, multiplier))
            in_force = multiplier
    return greens
