"""The [TimingPoints] section."""

from __future__ import annotations

from itertools import pairwise
from math import inf
from typing import NamedTuple

from chartkit.formats._redlines import (
    Green,
    Red,
    greens_from_track,
    reds_from_tempo,
    spread_leaps,
)
from chartkit.formats._text import decimal
from chartkit.formats.osu.syntax import Document, number
from chartkit.model import Chart, Fault, Notice
from chartkit.model.tempo import longest_tempo

# What the game does with a file that has no red line.
_FALLBACK = Red(0.0, 60.0)
_SLOWEST, _FASTEST = 0.01, 10.0
# Far past anything that can be seen, and still safe to add up.
_BEAT_MS = (1e-9, 1e18)


class Timing(NamedTuple):
    """Lines in time order with ties settled, and `(time_ms, volume)` for every line."""

    reds: list[Red]
    greens: list[Green]
    volumes: list[tuple[float, int]]
    seeded: bool


def read_timing(document: Document, notices: list[Notice]) -> Timing:
    reds: dict[float, Red] = {}
    greens: dict[float, Green] = {}
    volumes: dict[float, int] = {}
    green_lines: dict[float, int] = {}
    last_red_ms = None
    for line_number, line in document.entries("TimingPoints"):
        fields = [field.strip() for field in line.split(",")]
        try:
            time_ms = number(fields[0]) + document.shift_ms
            beats = int(fields[2]) if len(fields) > 2 and fields[2][:1] not in "0" else 4
            volume = int(fields[5]) if len(fields) > 5 else 100
            length_text = fields[1]
            if beats < 0:
                raise ValueError(line)
        except (ValueError, IndexError):
            notices.append(Notice(Fault.SKIPPED, f"not a timing point: {line[:60]}", line_number))
            continue
        try:
            beat_ms = float(length_text)
        except ValueError:
            beat_ms = float("nan")
        is_red = len(fields) < 7 or fields[6].startswith("1")
        if is_red and not 0 < beat_ms < inf:
            taken = "is read as a green line" if beat_ms < 0 else "is ignored"
            message = f"a red line with a beat length of {length_text[:20] or 'nothing'} {taken}"
            notices.append(Notice(Fault.BAD_BPM, message, line_number, time_ms))
            if not beat_ms < 0:
                continue
            is_red = False
        volumes[time_ms] = volume
        if time_ms in (reds if is_red else greens):
            message = f"two {'red' if is_red else 'green'} lines share a time"
            notices.append(Notice(Fault.TIED_TIMING, message, line_number, time_ms))
        if not is_red:
            multiplier = min(max(-100 / beat_ms, _SLOWEST), _FASTEST) if beat_ms < 0 else 1.0
            greens[time_ms] = Green(time_ms, multiplier)
            green_lines[time_ms] = line_number
        elif time_ms != last_red_ms:  # Of neighbours that tie, the first red line counts.
            reds[time_ms] = Red(
                time_ms, 60_000 / min(max(beat_ms, _BEAT_MS[0]), _BEAT_MS[1]), beats
            )
        if is_red or time_ms != last_red_ms:
            last_red_ms = time_ms if is_red else None

    seeded = bool(reds) and min(greens, default=inf) >= min(reds)
    if not reds:
        header = next(
            (first - 1 for name, first, _ in document.spans if name == "TimingPoints"), None
        )
        notices.append(Notice(Fault.NO_TEMPO, "there is no red line, so no tempo", header))
    elif not seeded:
        message = "a green line comes before the first red line"
        notices.append(Notice(Fault.LATE_SEED, message, green_lines[min(greens)], min(greens)))
    ordered = sorted(reds.values()) or [_FALLBACK]
    return Timing(ordered, sorted(greens.values()), sorted(volumes.items()), seeded)


def timing_lines(chart: Chart) -> list[str]:
    """Red and green lines for a chart's tempo and scroll track."""
    reds = _with_leaps(reds_from_tempo(chart.tempo), chart)
    lines = [
        (red.time_ms, f"{decimal(60_000 / red.bpm, 12)},{red.beats},1,0,100,1,0") for red in reds
    ]
    for time_ms, multiplier in greens_from_track(chart.scroll, reds, chart.end_ms):
        length = -100 / min(max(multiplier, _SLOWEST), _FASTEST)
        lines.append((time_ms, f"{decimal(length, 10)},4,1,0,100,0,0"))
    return [f"{decimal(time_ms, 3)},{rest}" for time_ms, rest in sorted(lines, key=lambda x: x[0])]


def _with_leaps(reds: list[Red], chart: Chart) -> list[Red]:
    """Add a fast red line where a green one is too slow, if the beat restarts right after anyway.

    The first line is also repeated whole bars earlier if the field changes speed before it.
    """
    speeds = spread_leaps(chart.scroll)
    if len(speeds) > 1 and (early_ms := reds[0].time_ms - speeds[1].time_ms) > 0.001:
        bar_ms = reds[0].beats * 60_000 / reds[0].bpm
        start_ms = round(reds[0].time_ms + -early_ms // bar_ms * bar_ms, 3)
        reds = [reds[0]._replace(time_ms=start_ms), *reds[1:]]
    main_bpm = longest_tempo([red[:2] for red in reds], chart.end_ms)
    by_time = {red.time_ms: red for red in reds}
    for point, following in pairwise(speeds):
        time_ms = round(point.time_ms, 3)
        brief = following.time_ms - point.time_ms < 2 and time_ms > reds[0].time_ms
        if brief and point.speed > _FASTEST and round(following.time_ms, 3) in by_time:
            by_time.setdefault(time_ms, Red(time_ms, main_bpm * point.speed / _FASTEST))
    return sorted(by_time.values())
