"""Read the red and green lines of an .osu file."""

from math import inf
from typing import NamedTuple

from chartkit.documents.text import comma_notice
from chartkit.formats.osu import syntax
from chartkit.formats.osu.syntax import OsuDocument
from chartkit.model import Fault, Notice
from chartkit.model.tempo import beat_length
from chartkit.timing.redlines import GreenLine, RedLine

# What the game does with a file that has no red line.
_FALLBACK = RedLine(0.0, 60.0)
# Far past anything that can be seen, and still safe to add up.
_SHORTEST_BEAT_MS, _LONGEST_BEAT_MS = 1e-9, 1e18


class TimingPoints(NamedTuple):
    """Lines in time order with ties resolved, and `(time_ms, volume)` for every line."""

    reds: list[RedLine]
    greens: list[GreenLine]
    volumes: list[tuple[float, int]]
    seeded: bool


def read_timing(document: OsuDocument, notices: list[Notice]) -> TimingPoints:
    reds: dict[float, RedLine] = {}
    greens: dict[float, GreenLine] = {}
    volumes: dict[float, int] = {}
    green_lines: dict[float, int] = {}
    last_red_ms = None
    for line_number, line in document.entries("TimingPoints"):
        if readings := syntax.timing_readings(line):
            read_as = readings[0] if len(readings) == 1 else ""
            notices.append(comma_notice("the timing point", read_as, line_number))
            line = read_as or line
        fields = list(map(str.strip, line.split(",")))
        try:
            time_ms = syntax.number(fields[0]) + document.shift_ms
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
            multiplier = (
                min(max(-100 / beat_ms, syntax.SLOWEST), syntax.FASTEST) if beat_ms < 0 else 1.0
            )
            greens[time_ms] = GreenLine(time_ms, multiplier)
            green_lines[time_ms] = line_number
        elif time_ms != last_red_ms:  # Of neighbours that tie, the first red line counts.
            beat_ms = min(max(beat_ms, _SHORTEST_BEAT_MS), _LONGEST_BEAT_MS)
            reds[time_ms] = RedLine(time_ms, beat_length(beat_ms), beats)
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
    return TimingPoints(ordered, sorted(greens.values()), sorted(volumes.items()), seeded)
