"""Estimate a player's offset from taps to a steady beat."""

from __future__ import annotations

from cmath import phase, rect
from collections.abc import Sequence
from math import tau
from statistics import fmean, median
from typing import NamedTuple

from chartkit.errors import ChartkitError
from chartkit.model.beats import beat_length

BPM = 100.0
BEAT_MS = beat_length(BPM)
TAPS = 24
_WARM_UP, _FEWEST = 4, 8
_WIDEST_SPREAD_MS = 50.0
# A normal scatter's standard deviation, over its median distance from the middle.
_MEDIAN_TO_DEVIATION = 1.4826
# Equipment only ever adds delay, so a tap is taken for early only within this share of a beat.
_EARLY_SHARE = 0.25


class Estimate(NamedTuple):
    """How late the taps were, how widely they scattered, and how many were used."""

    offset_ms: float
    spread_ms: float
    taps: int


def estimate_offset(taps_ms: Sequence[float], beat_ms: float = BEAT_MS) -> Estimate:
    """For beats at 0, `beat_ms` and so on. The first few taps and any wild ones are left out."""
    taps_ms = taps_ms[_WARM_UP:]
    if len(taps_ms) < _FEWEST:
        raise ChartkitError(f"at least {_WARM_UP + _FEWEST} taps are needed; nothing was saved")
    # Taps half a beat late fall either side of "nearest beat", so find their middle on a circle.
    middle_ms = phase(sum(rect(1, tau * tap / beat_ms) for tap in taps_ms)) / tau * beat_ms
    errors = [_wrapped(tap, middle_ms - beat_ms / 2, beat_ms) for tap in taps_ms]
    centre_ms = median(errors)
    spread_ms = _MEDIAN_TO_DEVIATION * median(abs(error - centre_ms) for error in errors)
    kept = [error for error in errors if abs(error - centre_ms) <= max(3 * spread_ms, 5)]
    if spread_ms > _WIDEST_SPREAD_MS or len(kept) < _FEWEST:
        raise ChartkitError("the taps were too uneven to trust; nothing was saved")
    return Estimate(_wrapped(fmean(kept), -_EARLY_SHARE * beat_ms, beat_ms), spread_ms, len(kept))


def _wrapped(time_ms: float, least_ms: float, beat_ms: float) -> float:
    return (time_ms - least_ms) % beat_ms + least_ms
