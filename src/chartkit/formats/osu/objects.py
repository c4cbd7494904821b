"""The [HitObjects] section."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from functools import lru_cache
from math import floor

from chartkit.formats.osu.syntax import FIRST_LAZER_VERSION, LARGEST, Document, number, unquote
from chartkit.formats.osu.timing import Timing
from chartkit.model import Detail, Fault, Kind, Note, Notice
from chartkit.model.notes import TimedNote

CIRCLE, SLIDER, SPINNER, HOLD = 1, 2, 8, 128
NO_SAMPLE = "0:0:0:0:"
_WIDTH = 512
_LARGEST_X = 131_072
_SHORTEST_SPINNER_MS = 100
_ADDITIONS = 2 | 4 | 8


def column(x: float, keys: int) -> int:
    if keys == 14 and x == 256:  # The one whole x that the game's 32-bit division rounds down.
        return 6
    return min(max(floor(x * keys / _WIDTH), 0), max(keys - 1, 0))


def centre(lane: int, keys: int) -> int:
    return floor((lane + 0.5) * _WIDTH / keys)


class _Lanes(dict[str, int]):
    """The lane of each spelling of x. A chart uses only a few."""

    def __init__(self, keys: int, whole: bool) -> None:
        self._keys, self._whole = keys, whole

    def __missing__(self, text: str) -> int:
        x = number(text, _LARGEST_X)
        self[text] = lane = column(int(x) if self._whole else x, self._keys)
        return lane


def read_objects(
    document: Document, keys: int, timing: Timing, slider_multiplier: float, notices: list[Notice]
) -> list[TimedNote]:
    """Every object as a note. With no `keys`, as in the other modes, all are in lane 0."""
    lanes = _Lanes(keys, whole=document.version < FIRST_LAZER_VERSION)
    shift_ms, tap, hold = document.shift_ms, Kind.TAP, Kind.HOLD

    def read_rest(rest: str, time_ms: float) -> tuple[Kind, float, Detail | None]:
        """What follows an object's time: its kind, its end and its sounds."""
        type_bits, hit_sound, *fields = rest.partition("//")[0].split(",")
        bits, sample = int(type_bits), fields[0] if fields else ""
        if bits & CIRCLE:
            kind, end_ms = tap, time_ms
        elif bits & SLIDER:
            kind, end_ms = hold, time_ms + _slider_ms(fields, time_ms, timing, slider_multiplier)
            sample = "".join(fields[5:6])
        elif bits & SPINNER:
            end_ms, sample = number(sample) + shift_ms, "".join(fields[1:2])
            long = end_ms - time_ms >= _SHORTEST_SPINNER_MS
            kind, end_ms = (hold, end_ms) if long else (tap, time_ms)
        elif bits & HOLD:
            end, _, sample = sample.partition(":")
            kind, end_ms = hold, float(end) + shift_ms if end.strip() else time_ms
        else:
            raise ValueError(bits)
        if not end_ms <= LARGEST:
            raise ValueError(end_ms)
        detail = _detail(hit_sound, sample)
        if detail and detail.sample and not detail.volume:
            detail = detail._replace(volume=_volume_at(timing, end_ms))
        elif bits & CIRCLE:
            circles[rest] = detail
        return kind, end_ms if end_ms > time_ms else time_ms, detail

    # Most objects are circles that end in one of a few ways, and each way is read only once.
    circles: dict[str, Detail | None] = {}
    notes: list[TimedNote] = []
    for line_number, line in document.raw("HitObjects"):
        try:
            x, _, time, rest = line.split(",", 3)
            time_ms = float(time) + shift_ms
            if not -LARGEST <= time_ms <= LARGEST:
                raise ValueError(time)
            if rest in circles:
                notes.append((time_ms, lanes[x], tap, time_ms, circles[rest], line_number))
            else:
                kind, end_ms, detail = read_rest(rest, time_ms)
                notes.append((time_ms, lanes[x], kind, end_ms, detail, line_number))
        except (ValueError, IndexError):
            if line := line.partition("//")[0].strip():
                message = f"not a hit object: {line[:60]}"
                notices.append(Notice(Fault.SKIPPED_NOTE, message, line_number))
    return notes


@lru_cache(maxsize=4096)
def _detail(hit_sound: str, sample: str) -> Detail | None:
    parts = sample.split(":")
    additions = int(hit_sound) & _ADDITIONS
    if len(parts) > 4 and (name := unquote(parts[4])):
        return Detail(name, min(max(int(parts[3]), 0), 100), additions)
    return Detail(hit_sound=additions) if additions else None


def _volume_at(timing: Timing, time_ms: float) -> int:
    """A volume of 0 on a note means that of the line in force 5 ms after its end."""
    after = bisect_right(timing.volumes, time_ms + 5, key=lambda pair: pair[0])
    return min(max(timing.volumes[max(after - 1, 0)][1], 0), 100) if timing.volumes else 100


def _slider_ms(fields: list[str], time_ms: float, timing: Timing, multiplier: float) -> float:
    red = timing.reds[max(bisect_right(timing.reds, time_ms, key=lambda r: r.time_ms) - 1, 0)]
    after = bisect_right(timing.greens, time_ms, key=lambda green: green.time_ms)
    green = timing.greens[after - 1] if after else None
    in_force = green and (green.time_ms >= red.time_ms or red.time_ms > time_ms)
    velocity = max(green.multiplier, 0.1) if green and in_force else 1.0
    length = max(number(fields[2], _LARGEST_X), 0) if len(fields) > 2 else 0.0
    return max(number(fields[1]), 1) * length / (100 * multiplier * velocity) * 60_000 / red.bpm


def object_lines(notes: list[Note], keys: int, whole_ms: Callable[[float], int]) -> list[str]:
    places = [f"{centre(lane, keys)},192" for lane in range(keys)]
    lines = []
    for time_ms, lane, kind, end_ms, _, _, detail, _ in notes:
        hit_sound, sample = (detail.hit_sound, sample_field(detail)) if detail else (0, NO_SAMPLE)
        if kind is Kind.HOLD:
            ending = f"{HOLD},{hit_sound},{whole_ms(end_ms)}:{sample}"
        else:
            ending = f"{CIRCLE},{hit_sound},{sample}"
        lines.append(f"{places[lane]},{whole_ms(time_ms)},{ending}")
    return lines


def sample_field(detail: Detail) -> str:
    return f"0:0:0:{detail.volume}:{media_name(detail.sample)}" if detail.sample else NO_SAMPLE


def media_name(name: str) -> str:
    """`name` without the characters that would end its field or its line."""
    return "".join("_" if char in ',:"' or char < " " else char for char in name)
