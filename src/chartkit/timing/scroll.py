"""Between the scroll track and games that draw notes by beat, such as StepMania.

There, a row takes a fixed height times a scroll factor, so speed follows the tempo, a pause is a
freeze and a warp is a leap. Normal speed is a factor of 1 at the tempo that lasts longest.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from math import ceil, floor, inf, isclose

from chartkit.model import Note, ScrollTrack, Speed, TempoMap, Zoom
from chartkit.model.tempo import ROWS_PER_BEAT, nearest, row_length

# Editors cut times to whole milliseconds, so a speed change this near a row was meant for it.
_SNAP_MS = 1.0
# From this speed up, the field moves so far in a row that the rows beside it need factors too.
_LEAP_SPEED = 5
# How many milliseconds of travel a row may be drawn out of place, to keep its author's speed.
_SLACK_MS = 4.0
# Enough to be on one side of a leap.
_EDGE_MS = 1e-6
# StepMania sums drawn beats in a 32-bit float. Up to here it places a note within 1/1000 of a beat.
_MOST_DRAWN_BEATS = 32_768
# A leap of this many beats clears the screen, and so looks like any longer one.
_SCREEN_BEATS = 64

Keyframe = tuple[float, float]

# The games' checkers flag points that share a time, so a sudden change takes this long.
_SUDDEN_MS = 1.0


def track_from_factors(
    tempo: TempoMap,
    end_ms: float,
    factors: Iterable[tuple[float, float]] = (),
    zooms: Iterable[Zoom] = (),
) -> ScrollTrack:
    """The track that `(row, factor)` pairs draw, for a chart that ends at `end_ms`."""
    height = row_length(tempo.main_bpm(end_ms))
    by_row = {max(row, 0): factor for row, factor in sorted(factors, key=lambda pair: pair[0])}
    rows = sorted({*by_row, *(segment.row for segment in tempo.segments)})
    factor = by_row.get(0, 1.0)
    speeds = [Speed(tempo.start_ms - 1, factor * height / row_length(tempo.changes[0].bpm))]
    for row, next_row in pairwise([*rows, rows[-1]]):
        factor = by_row.get(row, factor)
        segment = tempo.segment_at_row(row)
        time_ms = segment.leave_ms if row == segment.row else tempo.time_at(row)
        if row == segment.row and time_ms > segment.arrive_ms:
            speeds.append(Speed(segment.arrive_ms, 0.0))
        speed = factor * height / row_length(segment.change.bpm)
        jump = 0.0 if segment.row_ms else (next_row - row) * factor * height
        speeds.append(Speed(time_ms, speed, jump))
    return ScrollTrack.of(speeds, zooms)


def factors_from_track(
    track: ScrollTrack, tempo: TempoMap, end_ms: float, notes: Iterable[Note] = ()
) -> list[tuple[int, float]]:
    """The `(row, factor)` pairs that draw `track` on `tempo`; none if a factor of 1 does it.

    Speed changes between two rows are averaged, so every row is still drawn in its place. The row
    of one of `notes` is drawn where that note was, which matters where the field leaps beside it.
    """
    height = row_length(tempo.main_bpm(end_ms))
    rows = _marked_rows(track, tempo)
    times = [t for note in notes for t in (note.end_ms, note.time_ms)] if track.speeds else []
    anchors = dict(zip(tempo.nearest_rows(times), times, strict=True))
    for row, *_ in (*tempo.stops, *tempo.delays, *tempo.warps):
        anchors.pop(nearest(row), None)
    leaps = {point.time_ms: point.jump for point in track.speeds if point.jump}

    pairs = [(0, 1.0)]
    ahead = 0.0  # How much further the rows so far are drawn than the track has them.
    for row, next_row in pairwise([*rows, rows[-1] + ROWS_PER_BEAT]):
        segment = tempo.segment_at_row(row)
        from_ms = segment.leave_ms if row == segment.row else tempo.time_at(row)
        if segment.row_ms:
            length_ms = (next_row - row) * segment.row_ms
            # Stop just short of a warp, whose leap is drawn by its own rows.
            edge = _EDGE_MS if tempo.segment_at_row(next_row).row_ms else -_EDGE_MS
            moved = track.position_at(anchors.get(next_row, from_ms + length_ms) + edge)
            moved -= track.position_at(anchors.get(row, from_ms) + _EDGE_MS) + ahead
            # The speed as the author gave it reads better than an average, where it is as good.
            speed = track.speed_at(from_ms + length_ms / 2)
            ahead = speed * length_ms - moved
            if abs(ahead) > _SLACK_MS * min(max(abs(speed), 1), _LEAP_SPEED):
                speed, ahead = moved / length_ms, 0.0
            factor = speed * segment.row_ms / height
        elif row and tempo.is_skipped(row - 1):
            factor = pairs[-1][1]
        else:
            skipped = tempo.row_at(from_ms) - row
            factor = leaps.get(from_ms, 0.0) / (skipped * height) if skipped > 0 else 1.0
        if not isclose(factor, pairs[-1][1], rel_tol=1e-5, abs_tol=1e-6):
            pairs.append((row, round(factor, 6)))
    return [] if len(pairs) == 1 else list(dict(pairs).items())


def with_drawable_leaps(factors: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """`factors`, with the longest leaps shortened if they carry the field past what can be drawn.

    Far enough out, StepMania's 32-bit floats draw neighbouring notes at one place.
    """
    drawn = [(end - row) / ROWS_PER_BEAT * factor for (row, factor), (end, _) in pairwise(factors)]
    if max(map(abs, accumulate(drawn)), default=0) <= _MOST_DRAWN_BEATS:
        return factors
    leaps = [at for at in range(len(drawn)) if abs(factors[at][1]) >= _LEAP_SPEED]
    leaps.sort(key=lambda at: abs(drawn[at]))
    # Half of the range is shared out, and what short leaps do not use goes to the longer ones.
    spare_beats, shortened = _MOST_DRAWN_BEATS / 2, list(factors)
    for done, at in enumerate(leaps):
        (row, factor), beats = factors[at], abs(drawn[at])
        allowed = min(beats, max(spare_beats / (len(leaps) - done), _SCREEN_BEATS))
        shortened[at] = row, round(factor * allowed / beats, 6)
        spare_beats -= allowed
    return shortened


def _marked_rows(track: ScrollTrack, tempo: TempoMap) -> list[int]:
    """The rows on which the factor may have to change."""
    marks = {nearest(segment.row) for segment in tempo.segments}
    for before, point in pairwise(track.speeds):
        row = tempo.row_at(point.time_ms)
        off_ms = abs(tempo.time_at(nearest(row)) - point.time_ms)
        if point.jump and not tempo.is_skipped(nearest(row) - 1):
            marks.update((ceil(row - 1e-6) - 1, ceil(row - 1e-6)))
        elif max(abs(before.speed), abs(point.speed)) >= _LEAP_SPEED:
            marks.update(range(nearest(row) - 1, nearest(row) + 2))
        elif off_ms <= _SNAP_MS:
            marks.add(nearest(row))
        else:
            marks.update((floor(row), ceil(row)))
    return sorted(mark for mark in marks if mark >= 0)


def zooms_from_keyframes(keyframes: Sequence[Keyframe]) -> list[Zoom]:
    """The zooms of `(time_ms, factor)` pairs in time order. The factor is 1 before the first."""
    ramps = (Zoom(start, factor, end - start) for (start, _), (end, factor) in pairwise(keyframes))
    return [Zoom(*keyframes[0]), *ramps] if keyframes else []


def keyframes_from_zooms(zooms: Sequence[Zoom]) -> list[Keyframe]:
    """Keyframes at rising times, of which the first has a factor of 1."""
    keyframes: list[Keyframe] = []
    last_ms, before = -inf, 1.0
    for zoom, following in pairwise([*zooms, Zoom(inf, 1.0)]):
        end_ms = min(zoom.time_ms + zoom.ramp_ms, following.time_ms)
        start_ms = min(zoom.time_ms, end_ms - _SUDDEN_MS)
        if start_ms > last_ms:
            keyframes.append((start_ms, before))
        last_ms, before = max(end_ms, last_ms + _SUDDEN_MS), zoom.factor
        keyframes.append((last_ms, before))
    return keyframes
