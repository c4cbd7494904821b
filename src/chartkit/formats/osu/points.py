"""Write the [TimingPoints] section."""

from __future__ import annotations

from bisect import bisect_right
from itertools import pairwise
from math import ceil, inf

from chartkit.formats._redlines import (
    Red,
    greens_from_track,
    normal_bpm,
    reds_from_tempo,
    spread_leaps,
)
from chartkit.formats.osu.timing import FASTEST, SLOWEST
from chartkit.formats.text import decimal
from chartkit.model import Chart, Speed
from chartkit.model.beats import beat_length
from chartkit.model.notes import by_time

# Too fast to be taken for the music's tempo, and the fastest that lazer honours.
_LEAP_BPM = 10_000.0


def timing_lines(chart: Chart) -> list[str]:
    """Red and green lines for a chart's tempo and scroll track."""
    speeds = spread_leaps(chart.scroll)
    reds = _started_early(reds_from_tempo(chart.tempo), speeds, chart)
    reds = _with_leaps(reds, speeds, chart.end_ms)
    lines = [
        (red.time_ms, f"{decimal(beat_length(red.bpm), 12)},{red.beats},1,0,100,1,0")
        for red in reds
    ]
    for time_ms, multiplier in greens_from_track(chart.scroll, reds, chart.end_ms):
        length = -100 / min(max(multiplier, SLOWEST), FASTEST)
        lines.append((time_ms, f"{decimal(length, 10)},4,1,0,100,0,0"))
    return [f"{decimal(time_ms, 3)},{rest}" for time_ms, rest in sorted(lines, key=by_time)]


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
        leap = Red(from_ms, max(main_bpm * point.speed / FASTEST, _LEAP_BPM))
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
