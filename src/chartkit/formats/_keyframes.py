"""Zooms as Quaver and BMS store them: factors at points in time, joined by straight lines."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from math import inf

from chartkit.model import Zoom

Keyframe = tuple[float, float]

# The games' checkers flag points that share a time, so a sudden change takes this long.
_SUDDEN_MS = 1.0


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
