"""Mend the timing lines of an .osu file, leaving all others as they are."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from math import ceil, floor, inf
from typing import NamedTuple

from chartkit.formats._lines import line_of, with_lines
from chartkit.formats.base import Damage, Repair
from chartkit.formats.osu.syntax import Document, number
from chartkit.formats.text import decimal
from chartkit.model import Fault, Notice, Song

_UNINHERITED = 6
# The fields after the beat length, for a line of an old version that stops short.
_DEFAULTS = ("4", "0", "0", "100", "1", "0")
_LONGEST_BAR_MS = 60_000


class _Point(NamedTuple):
    line: int
    time_ms: float
    beat_ms: float
    is_red: bool
    fields: list[str]


def _points(damage: Damage) -> Iterator[_Point]:
    """The timing lines that the reader could read."""
    skipped = {line_of(n) for n in damage.song.notices if n.fault is Fault.SKIPPED}
    for line, text in Document(damage.source.text).entries("TimingPoints"):
        if line not in skipped:
            fields, beat_ms = text.split(","), 0.0
            with suppress(ValueError):
                beat_ms = float(fields[1])
            is_red = len(fields) <= _UNINHERITED or fields[_UNINHERITED].strip().startswith("1")
            if not is_red or beat_ms < 0 or 0 < beat_ms < inf:
                yield _Point(line, number(fields[0]), beat_ms, is_red and beat_ms > 0, fields)


def _all_fields(fields: list[str]) -> list[str]:
    return [*fields, *_DEFAULTS[len(fields) - 2 :]]


def _sounds(fields: list[str]) -> list[str]:
    """The sample set, its index, the volume and kiai."""
    return [field.strip() for field in (*fields[3:_UNINHERITED], fields[7])]


def _settle_bad_reds(damage: Damage) -> str:
    changes: dict[int, str | None] = dict.fromkeys(map(line_of, damage.notices))
    points = {point.line: point for point in _points(damage)}
    in_force = None
    for line, text in Document(damage.source.text).entries("TimingPoints"):
        fields = _all_fields(text.split(","))
        if line in changes and line in points:
            changes[line] = ",".join([*fields[:_UNINHERITED], "0", *fields[_UNINHERITED + 1 :]])
        elif (
            line in changes
            and in_force
            and _sounds(fields) != _sounds(_all_fields(in_force.fields))
        ):
            speed = "-100" if in_force.is_red else in_force.fields[1]
            changes[line] = ",".join([fields[0], speed, *fields[2:_UNINHERITED], "0", fields[7]])
        in_force = points.get(line, in_force)
    return with_lines(damage.source.text, changes)


def _untie(damage: Damage) -> str:
    counting: dict[tuple[float, bool], int] = {}
    idle: list[int] = []
    red_ms = None  # The time of the red line in this run of lines that share one.
    for line, time_ms, _, is_red, _ in _points(damage):
        if is_red and time_ms == red_ms:
            idle.append(line)
            continue
        if (time_ms, is_red) in counting:
            idle.append(counting[time_ms, is_red])
        counting[time_ms, is_red] = line
        red_ms = time_ms if is_red or time_ms == red_ms else None
    return with_lines(damage.source.text, dict.fromkeys(idle))


def _seed(damage: Damage) -> str:
    """Repeat the first red line whole bars earlier. It stays too, as it resets the speed."""
    points = list(_points(damage))
    red = min((point for point in points if point.is_red), key=lambda point: point.time_ms)
    first_ms = min(point.time_ms for point in points)
    bar_ms = red.beat_ms * damage.song.charts[0].tempo.changes[0].meter.beats
    if 1 <= bar_ms <= _LONGEST_BAR_MS:
        first_ms = red.time_ms - ceil((red.time_ms - first_ms) / bar_ms) * bar_ms
    seed = ",".join([decimal(floor(first_ms * 1000) / 1000, 3), *red.fields[1:]])
    top = points[0].line
    text = damage.source.text
    return with_lines(text, {top: seed + "\n" + text.split("\n")[top - 1]})


_BAD_RED = Repair(
    "make it a green line if it sets a speed or sounds, or else remove it", True, _settle_bad_reds
)
_REPAIRS = {
    Fault.BAD_BPM: _BAD_RED,
    Fault.TIED_TIMING: Repair("remove the line that has no effect", True, _untie),
    Fault.LATE_SEED: Repair("repeat the first red line, whole bars earlier", True, _seed),
}


def offer(song: Song) -> Iterator[tuple[Notice, Repair]]:
    # A bad red line that is the only one is the author's one clue to the tempo.
    has_tempo = all(notice.fault is not Fault.NO_TEMPO for notice in song.notices)
    for notice in song.notices:
        if (repair := _REPAIRS.get(notice.fault)) and (has_tempo or repair is not _BAD_RED):
            yield notice, repair
