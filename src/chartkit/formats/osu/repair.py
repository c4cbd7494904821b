"""Mend the timing lines of an .osu file, leaving all others as they are."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from math import ceil, floor, inf
from typing import NamedTuple

from chartkit.formats._lines import line_of, with_lines
from chartkit.formats.base import Damage, Repair
from chartkit.formats.commas import WRITE_POINTS
from chartkit.formats.osu.attachment import OsuFile
from chartkit.formats.osu.syntax import Document, number, timing_readings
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


def _document(song: Song) -> Document:
    assert isinstance(song.attachment, OsuFile)
    return song.attachment.document


def _points(song: Song) -> Iterator[_Point]:
    """The timing lines that the reader could read."""
    skipped = {line_of(n) for n in song.notices if n.fault is Fault.SKIPPED}
    for line, text in _document(song).timing_lines():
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
    points = {point.line: point for point in _points(damage.song)}
    in_force = None
    for line, text in _document(damage.song).timing_lines():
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


def _ties(song: Song) -> dict[int, tuple[int, bool]]:
    """For each line that ties with an earlier one: the line with no effect, and if they match."""
    lines = _document(song).lines
    counting: dict[tuple[float, bool], int] = {}
    latest: dict[tuple[float, bool], str] = {}
    ties = {}
    red_ms = None  # The time of the red line in this run of lines that share one.
    for line, time_ms, _, is_red, _ in _points(song):
        key, text = (time_ms, is_red), lines[line - 1].strip()
        is_copy, latest[key] = latest.get(key) == text, text
        if is_red and time_ms == red_ms:
            ties[line] = line, is_copy
            continue
        if key in counting:
            ties[line] = counting[key], is_copy and lines[counting[key] - 1].strip() == text
        counting[key] = line
        red_ms = time_ms if is_red or time_ms == red_ms else None
    return ties


def _untie(damage: Damage) -> str:
    ties = _ties(damage.song)
    idle = (ties[line_of(notice)][0] for notice in damage.notices)
    return with_lines(damage.source.text, dict.fromkeys(idle))


def _write_points(damage: Damage) -> str:
    document = _document(damage.song)
    timing, changes = dict(document.timing_lines()), {}
    for at in map(line_of, damage.notices):
        line = document.lines[at - 1]
        read_as = timing.get(at) or line.replace(",", ".", 1)
        changes[at] = read_as + line[len(read_as) :]
    return with_lines(damage.source.text, changes)


def _seed(damage: Damage) -> str:
    """Repeat the first red line whole bars earlier. It stays too, as it resets the speed."""
    points = list(_points(damage.song))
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
_UNTIE = Repair("remove the line that has no effect", True, _untie)
_SEED = Repair("repeat the first red line, whole bars earlier", True, _seed)
_WRITE_POINTS = Repair(WRITE_POINTS, False, _write_points)


def _is_plain_bad_red(line: str) -> bool:
    """Whether a red line has no comment, and its beat length is a number, though no tempo."""
    with suppress(ValueError):
        return number(line.split(",")[1], inf) <= 0 and "//" not in line
    return False


def offer(song: Song) -> Iterator[tuple[Notice, Repair]]:
    document, faults = _document(song), {notice.fault for notice in song.notices}
    ties = _ties(song) if Fault.TIED_TIMING in faults else {}
    ambiguous = {at for at, line in document.timing_lines() if timing_readings(line)}
    for notice in song.notices:
        at = line_of(notice)
        if notice.fault is Fault.DECIMAL_COMMA and at not in ambiguous:
            yield notice, _WRITE_POINTS
        elif ambiguous:  # The timing was not read as it was meant, so no repair can build on it.
            continue
        elif notice.fault is Fault.LATE_SEED:
            yield notice, _SEED
        elif notice.fault is Fault.TIED_TIMING and at in ties:
            yield notice, _UNTIE._replace(safe=ties[at][1])
        # A bad red line that is the only one is the author's one clue to the tempo.
        elif notice.fault is Fault.BAD_BPM and Fault.NO_TEMPO not in faults:
            is_safe = (
                _is_plain_bad_red(document.lines[at - 1]) and Fault.DECIMAL_COMMA not in faults
            )
            yield notice, _BAD_RED._replace(safe=is_safe)
