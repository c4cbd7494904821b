"""Small operations on sampled curves, which the rest of the analysis shares."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Curve = NDArray[Any]

SURE = 0.5  # The confidence from which a result can be acted on.


def moving_average(values: Curve, width: int) -> Curve:
    """The mean of `width` values around each one, along the last axis."""
    edges = [(0, 0)] * (values.ndim - 1) + [(width // 2 + 1, (width - 1) // 2)]
    sums = np.cumsum(np.pad(values, edges, mode="edge"), axis=-1, dtype=np.float64)
    averages: Curve = ((sums[..., width:] - sums[..., :-width]) / width).astype(values.dtype)
    return averages


def values_at(curve: Curve, positions: Curve) -> Curve:
    """The curve at fractional indices, joined by straight lines. Beyond its ends it is zero."""
    below = np.floor(positions).astype(np.intp)
    low, high = curve.take(below, mode="clip"), curve.take(below + 1, mode="clip")
    inside = (below >= 0) & (below < len(curve))
    values: Curve = (low + (high - low) * (positions - below)) * inside
    return values


def peak_indices(curve: Curve) -> Curve:
    """The indices of the local maxima, highest first. An end counts if the curve rises to it."""
    padded = np.pad(curve, 1, constant_values=-np.inf)
    found = np.flatnonzero((curve > padded[:-2]) & (curve >= padded[2:]))
    return found[np.argsort(-curve[found], kind="stable")]


def distinct_peaks(curve: Curve, apart: float, count: int) -> list[int]:
    """The indices of the `count` highest peaks that are more than `apart` from any higher one."""
    chosen: list[int] = []
    for index in peak_indices(curve):
        if all(abs(index - other) > apart for other in chosen):
            chosen.append(int(index))
            if len(chosen) == count:
                break
    return chosen


def summit(curve: Curve) -> float:
    """The fractional index of the highest point, from a parabola through its neighbours."""
    top = int(curve.argmax())
    if not 0 < top < len(curve) - 1:
        return top
    before, at, after = curve[top - 1 : top + 2]
    return float(top + (before - after) / (2 * (before - 2 * at + after)))


def fft_size(least: float) -> int:
    """The first power of two that is no smaller than `least`."""
    return 1 << max(int(least) - 1, 1).bit_length()


def certainty(value: float, threshold: float) -> float:
    """A measure on a scale from 0 to 1, on which `threshold` is `SURE`."""
    odds = (max(float(value), 0.0) / threshold) ** 4
    return odds / (1 + odds)
