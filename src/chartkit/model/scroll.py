"""The scroll track: how fast notes move on screen, apart from tempo."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import isclose
from typing import NamedTuple


class Speed(NamedTuple):
    """From `time_ms` on, notes move at `speed` (1 is normal, 0 a freeze), after leaping `jump`."""

    time_ms: float
    speed: float
    jump: float = 0.0


class Zoom(NamedTuple):
    """The whole field stretches to `factor`, moving evenly from the last factor over `ramp_ms`."""

    time_ms: float
    factor: float
    ramp_ms: float = 0.0


@dataclass(frozen=True)
class ScrollTrack:
    """Speeds and zooms in time order. The first speed extends backwards; the zoom starts at 1.

    Distances are in milliseconds at normal speed. An empty track scrolls evenly.
    """

    speeds: tuple[Speed, ...] = ()
    zooms: tuple[Zoom, ...] = ()

    @classmethod
    def of(cls, speeds: Iterable[Speed], zooms: Iterable[Zoom] = ()) -> ScrollTrack:
        """A track from points in time order, less those that change nothing. Of ties, the last."""
        merged: dict[float, Speed] = {}
        for point in speeds:
            tied = merged.get(point.time_ms)
            merged[point.time_ms] = point._replace(jump=point.jump + tied.jump) if tied else point
        kept: list[Speed] = []
        for point in merged.values():
            if not kept or point.jump or not isclose(point.speed, kept[-1].speed, rel_tol=1e-6):
                kept.append(point)
        if len(kept) == 1 and isclose(kept[0].speed, 1, rel_tol=1e-6) and not kept[0].jump:
            kept = []
        changes = (b for a, b in pairwise((Zoom(0, 1), *zooms)) if a.factor != b.factor)
        return cls(tuple(kept), tuple(changes))

    @cached_property
    def _times(self) -> list[float]:
        return [point.time_ms for point in self.speeds]

    @cached_property
    def _positions(self) -> list[float]:
        positions = [self.speeds[0].time_ms]
        for before, point in pairwise(self.speeds):
            moved = (point.time_ms - before.time_ms) * before.speed
            positions.append(positions[-1] + moved + point.jump)
        return positions

    def speed_at(self, time_ms: float) -> float:
        if not self.speeds:
            return 1.0
        return self.speeds[max(bisect_right(self._times, time_ms) - 1, 0)].speed

    def position_at(self, time_ms: float) -> float:
        """How far the field has scrolled. Only differences between positions mean anything."""
        if not self.speeds:
            return time_ms
        after = bisect_right(self._times, time_ms)
        index = max(after - 1, 0)
        start_ms, speed, jump = self.speeds[index]
        return self._positions[index] + (time_ms - start_ms) * speed - (0 if after else jump)

    def zoom_at(self, time_ms: float) -> float:
        after = bisect_right(self.zooms, time_ms, key=lambda zoom: zoom.time_ms)
        if not after:
            return 1.0
        start_ms, factor, ramp_ms = self.zooms[after - 1]
        if time_ms >= start_ms + ramp_ms:
            return factor
        before = self.zooms[after - 2].factor if after > 1 else 1.0
        return before + (factor - before) * (time_ms - start_ms) / ramp_ms

    def distance(self, time_ms: float, now_ms: float) -> float:
        """How far from the receptors a note at `time_ms` is drawn at `now_ms`."""
        return (self.position_at(time_ms) - self.position_at(now_ms)) * self.zoom_at(now_ms)
