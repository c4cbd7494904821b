"""A function made of straight pieces, which is what every look-up in a tempo map comes down to."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import compress, count, islice
from math import floor
from operator import gt


class Piecewise:
    """`y + (x - from_x) * slope` for the last piece that starts by `x`. The first has no start."""

    def __init__(self, from_x: float, y: float, slope: float) -> None:
        self._starts: list[float] = []
        self._pieces = [(float(from_x), float(y), float(slope))]

    def add(self, start: float, y: float, slope: float = 0.0, from_x: float | None = None) -> None:
        """Add a piece, in place of any that start as late or later."""
        while self._starts and self._starts[-1] >= start:
            self._starts.pop()
            self._pieces.pop()
        piece = (float(start if from_x is None else from_x), float(y), float(slope))
        if piece != self._pieces[-1]:
            self._starts.append(float(start))
            self._pieces.append(piece)

    def __call__(self, x: float) -> float:
        from_x, y, slope = self._pieces[bisect_right(self._starts, x)]
        return y + (x - from_x) * slope

    def many(self, xs: Sequence[float]) -> list[float]:
        """The same for many at once. It is quickest for those that come first and in order."""
        xs = list(map(float, xs))  # Arithmetic that mixes ints with floats is twice as slow.
        descents = compress(count(1), map(gt, xs, islice(xs, 1, None))) if self._starts else ()
        in_order = next(iter(descents), len(xs)) if len(xs) > 4 * len(self._starts) else 0
        ys: list[float] = []
        if in_order:
            ends = [*(bisect_left(xs, start, 0, in_order) for start in self._starts), in_order]
            for end, (from_x, y, slope) in zip(ends, self._pieces, strict=True):
                ys += [y + (x - from_x) * slope for x in xs[len(ys) : end]]
        return ys + list(map(self, xs[in_order:]))

    def floors(self, xs: Sequence[float]) -> list[int]:
        return list(map(floor, self.many(xs)))
