"""Timing points, scroll velocities and speed factors."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from itertools import pairwise
from math import inf, isinf
from typing import Any

from chartkit.formats._keyframes import keyframes_from_zooms, zooms_from_keyframes
from chartkit.formats._redlines import Green, Red, reds_from_tempo, spread_leaps, track_from_lines
from chartkit.formats.quaver.emit import changed, in_range
from chartkit.formats.quaver.syntax import Entry
from chartkit.model import Fault, Notice, ScrollTrack, Speed, TempoMap
from chartkit.model.beats import DEFAULT_BPM, longest_tempo
from chartkit.model.notes import by_time

NORMALISED = "BPMDoesNotAffectScrollVelocity"
GLOBAL_GROUP = "$Global"
_SIGNATURES = {"Quadruple": 4, "Triple": 3}
_INFINITE_BPM_SPEED = 128
# Far past anything that can be seen, and still safe to multiply and add up.
_LEAST, _MOST = 1e-12, 1e18
_LEAP_SPEED = 10


def _clamped(value: float) -> float:
    return min(max(value, -_MOST), _MOST)


def _tied(what: str, point: Entry, time_ms: float) -> Notice:
    return Notice(Fault.TIED_TIMING, f"two {what} share a time", point.line, time_ms)


def read_reds(root: Entry, notices: list[Notice]) -> list[Red]:
    """The timing points in time order. Of ties, the last counts. A BPM may be infinite."""
    reds: dict[float, Red] = {}
    for point in root.entries("TimingPoints"):
        time_ms, bpm = point.bounded("StartTime"), point.number("Bpm")
        beats = _SIGNATURES.get(point.text("Signature")) or int(point.bounded("Signature")) or 4
        if bpm <= 0:
            message = f"a timing point with a BPM of {bpm:g} counts no beats"
            notices.append(Notice(Fault.BAD_BPM, message, point.line, time_ms))
        if time_ms in reds:
            notices.append(_tied("timing points", point, time_ms))
        if bpm != inf:
            bpm = _LEAST if abs(bpm) < _LEAST else _clamped(bpm)
        reds[time_ms] = Red(time_ms, bpm, beats)
    if not any(red.bpm > _LEAST for red in reds.values()):
        notices.append(Notice(Fault.NO_TEMPO, "there is no timing point with a BPM, so no tempo"))
    return sorted(reds.values()) or [Red(0.0, DEFAULT_BPM)]


def _points(group: Entry, key: str, notices: list[Notice]) -> list[tuple[float, float]]:
    points: dict[float, float] = {}
    for point in group.entries(key):
        time_ms = point.bounded("StartTime")
        if time_ms in points:
            notices.append(_tied("scroll velocities", point, time_ms))
        points[time_ms] = _clamped(point.number("Multiplier"))
    return sorted(points.items())


def groups_of(root: Entry) -> dict[str, Entry]:
    groups = root.get("TimingGroups") or {}
    if not isinstance(groups, dict) or not all(type(g) is Entry for g in groups.values()):
        raise root.error("TimingGroups", "a mapping of scroll groups")
    return groups


def read_scroll(
    root: Entry, reds: Sequence[Red], end_ms: float, notices: list[Notice]
) -> ScrollTrack:
    """How the notes of the default scroll group move."""
    points = _points(root, "SliderVelocities", notices)
    if root.flag(NORMALISED):
        initial = _clamped(root.number("InitialScrollVelocity"))
    else:
        initial, points = _normalised(reds, points, end_ms)
    groups = groups_of(root)
    shared = [groups[GLOBAL_GROUP]] if GLOBAL_GROUP in groups else []
    for group in shared:
        points = sorted(points + _points(group, "ScrollVelocities", []), key=by_time)
    # Tied factors make a sudden change, so all of them count.
    factors = [
        (point.bounded("StartTime"), _clamped(point.number("Multiplier")))
        for group in (root, *shared)
        for point in group.entries("ScrollSpeedFactors")
    ]
    first = Speed(points[0][0] - 1 if points else 0.0, initial)
    return ScrollTrack.of(
        [first, *(Speed(*point) for point in points)],
        zooms_from_keyframes(sorted(factors, key=by_time)),
    )


def _normalised(
    reds: Sequence[Red], points: Sequence[tuple[float, float]], end_ms: float
) -> tuple[float, list[tuple[float, float]]]:
    """The first speed and its changes, where they follow the BPM as in osu!."""
    main_bpm = longest_tempo([(red.time_ms, min(red.bpm, _MOST)) for red in reds], end_ms)
    finite = [r._replace(bpm=main_bpm * _INFINITE_BPM_SPEED) if isinf(r.bpm) else r for r in reds]
    track = track_from_lines(finite, [Green(*point) for point in points], end_ms)
    # Unlike in osu!, the speed that the earliest line sets extends backwards.
    first_ms = min(line[0] for line in (*reds[:1], *points[:1]))
    changes = [(time_ms, speed) for time_ms, speed, _ in track.speeds if time_ms > first_ms]
    return track.speed_at(first_ms), changes


def timing_points(tempo: TempoMap) -> list[dict[str, Any]]:
    names: dict[int, object] = {3: "Triple", 4: None}
    return [
        changed(
            {"StartTime": in_range(time_ms), "Bpm": round(bpm, 9)},
            {"Signature": names.get(n, in_range(n))},
        )
        for time_ms, bpm, n in reds_from_tempo(tempo)
    ]


def multipliers(points: Sequence[tuple[float, float]]) -> list[dict[str, Any]]:
    return [
        {"StartTime": in_range(time_ms), "Multiplier": float(f"{by:.9g}")} for time_ms, by in points
    ]


def scroll_fields(track: ScrollTrack) -> dict[str, Any]:
    """The keys that draw `track` whatever the timing points are."""
    first, *rest = spread_leaps(track) or [Speed(0.0, 1.0)]
    return {
        NORMALISED: True,
        "InitialScrollVelocity": float(f"{first.speed:.9g}"),
        "SliderVelocities": multipliers(_in_32_bits(rest)),
        "ScrollSpeedFactors": multipliers(keyframes_from_zooms(track.zooms)) or None,
    }


def _in_32_bits(speeds: Sequence[Speed]) -> list[tuple[float, float]]:
    """Points at times that the game can tell apart, with leaps still covering their distance."""
    times = array("f", [in_range(point.time_ms) for point in speeds])
    for index in range(1, len(times)):
        if times[index] <= times[index - 1]:
            times[index] = times[index - 1] + max(abs(times[index - 1]), 1) * 2**-23
    points = [(time_ms, point.speed) for time_ms, point in zip(times, speeds, strict=True)]
    for index, (point, following) in enumerate(pairwise(speeds)):
        if abs(point.speed) > _LEAP_SPEED:
            stretch = (following.time_ms - point.time_ms) / (times[index + 1] - times[index])
            points[index] = times[index], point.speed * stretch
    return points
