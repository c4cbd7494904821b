"""Write the [TimingPoints] section."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from itertools import pairwise
from math import ceil, floor, inf

from chartkit.formats._redlines import (
    Red,
    greens_from_track,
    normal_bpm,
    reds_from_tempo,
    spread_leaps,
)
from chartkit.formats.osu.syntax import LARGEST
from chartkit.formats.osu.timing import FASTEST, SLOWEST
from chartkit.formats.text import decimal
from chartkit.model import Chart, ScrollTrack, Speed
from chartkit.model.beats import beat_length
from chartkit.model.notes import by_time

# lazer clamps a beat to between 60,000 and 6 ms. Leaps take the fastest, which no music has.
_SLOWEST_BPM, _LEAP_BPM = 1.0, 10_000.0
# A leap is drawn out by at most this much on either side. By then it has long cleared the screen.
_SPREAD_MS = 20.0
# From this speed up, a note whose time is cut short into a leap is drawn visibly out of place.
_LEAP_SPEED = 100.0


def timing_lines(chart: Chart) -> list[str]:
    """Red and green lines for a chart's tempo and scroll track."""
    reds = [
        red._replace(bpm=min(max(red.bpm, _SLOWEST_BPM), _LEAP_BPM))
        for red in reds_from_tempo(chart.tempo)
    ]
    top_speed = FASTEST * _LEAP_BPM / normal_bpm(reds, chart.end_ms)
    speeds = _with_playable_leaps(spread_leaps(chart.scroll), top_speed, chart)
    reds = _started_early(reds, speeds, chart)
    reds = _with_leaps(reds, speeds, chart.end_ms)
    lines = [
        (red.time_ms, f"{decimal(beat_length(red.bpm), 12)},{red.beats},1,0,100,1,0")
        for red in reds
    ]
    for time_ms, multiplier in greens_from_track(ScrollTrack(tuple(speeds)), reds, chart.end_ms):
        length = -100 / min(max(multiplier, SLOWEST), FASTEST)
        lines.append((time_ms, f"{decimal(length, 10)},4,1,0,100,0,0"))
    return [f"{decimal(time_ms, 3)},{rest}" for time_ms, rest in sorted(lines, key=by_time)]


def _with_playable_leaps(speeds: list[Speed], top_speed: float, chart: Chart) -> list[Speed]:
    """`speeds`, with each leap that is too fast drawn out so that it covers the same distance.

    It starts earlier, or else ends later. It never takes in a note, which would then fly past
    unseen, nor more than half of the speed beside it.
    """
    leaps = [
        at for at in range(1, len(speeds) - 1) if speeds[at].speed > min(top_speed, _LEAP_SPEED)
    ]
    if not leaps:
        return speeds
    times = [-LARGEST, *sorted(t for n in chart.notes for t in (n.time_ms, n.end_ms)), inf]
    speeds = list(speeds)
    for at in leaps:
        before, leap, after = speeds[at - 1 : at + 2]
        speed = min(leap.speed, top_speed)
        length_ms = (after.time_ms - leap.time_ms) * leap.speed / speed
        before_ms = before.time_ms if at > 1 else -inf  # The first speed extends backwards.
        until_ms = speeds[at + 2].time_ms if at + 2 < len(speeds) else inf
        last_note_ms = times[max(bisect_right(times, leap.time_ms + 1e-6) - 1, 0)]
        next_note_ms = min(times[bisect_left(times, after.time_ms - 1e-6)], LARGEST)
        earliest_ms = max(last_note_ms, (before_ms + leap.time_ms) / 2, leap.time_ms - _SPREAD_MS)
        # The next note is written at a whole millisecond, and the leap must be over by then.
        latest_ms = min(
            floor(next_note_ms + 1e-4), (after.time_ms + until_ms) / 2, after.time_ms + _SPREAD_MS
        )
        if latest_ms <= earliest_ms:
            latest_ms = after.time_ms
        start_ms = max(min(after.time_ms, latest_ms) - length_ms, earliest_ms)
        speeds[at] = Speed(start_ms, speed)
        speeds[at + 1] = after._replace(time_ms=min(start_ms + length_ms, latest_ms))
    speeds[0] = speeds[0]._replace(time_ms=min(speeds[0].time_ms, speeds[1].time_ms - 1))
    return speeds


def _started_early(reds: list[Red], speeds: list[Speed], chart: Chart) -> list[Red]:
    """No green line may come first, so the first red one moves back whole bars if it has to."""
    needed = [point.time_ms for point in speeds[1:2]]
    if len(reds) > 1 and chart.notes:
        needed.append(chart.notes[0].time_ms)
    if (early_ms := reds[0].time_ms - min(needed, default=inf)) > 0.001:
        bar_ms = reds[0].beats * 60_000 / reds[0].bpm
        start_ms = round(reds[0].time_ms - ceil(early_ms / bar_ms) * bar_ms, 3)
        return [reds[0]._replace(time_ms=start_ms), *reds[1:]]
    return reds


def _with_leaps(reds: list[Red], speeds: list[Speed], end_ms: float) -> list[Red]:
    """Add a fast red line wherever a green one is too slow, as SV mappers do.

    The music's tempo returns right after it, and again on its next beat to bring back the snap.
    """
    main_bpm = normal_bpm(reds, end_ms)
    starts = [red.time_ms for red in reds]
    lines = dict(zip(starts, reds, strict=True))
    leaps: list[tuple[float, float]] = []
    for point, following in pairwise(speeds):
        from_ms, to_ms = round(point.time_ms, 3), round(following.time_ms, 3)
        after = bisect_right(starts, from_ms)
        if (
            not after
            or from_ms == to_ms
            or point.speed * main_bpm <= reds[after - 1].bpm * FASTEST * 1.0001
        ):
            continue
        leap = Red(from_ms, _LEAP_BPM)
        last = bisect_right(starts, to_ms)
        for time_ms in (from_ms, *starts[after:last]):
            lines[time_ms] = leap._replace(time_ms=time_ms)
        lines[to_ms] = reds[last - 1]._replace(time_ms=to_ms)
        leaps.append((from_ms, to_ms))
    for (_, to_ms), (next_ms, _) in pairwise([*leaps, (inf, inf)]):
        after = bisect_right(starts, to_ms)
        red = reds[after - 1]
        beat_ms = beat_length(red.bpm)
        resumes_ms = round(red.time_ms + ceil((to_ms - red.time_ms) / beat_ms - 1e-4) * beat_ms, 3)
        if to_ms + 0.1 < resumes_ms < min([next_ms, *starts[after : after + 1]]):
            lines[resumes_ms] = red._replace(time_ms=resumes_ms)
    return sorted(lines.values())
