"""Fit charts to the ways in which games store time: rows, ticks, fractions and red lines."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple


class Grid(NamedTuple):
    """What a target can write. The functions round a value to what will be read back."""

    round_bpm: Callable[[float], float]
    # None where tick 0 is always the start of the audio.
    round_start_ms: Callable[[float], float] | None
    ticks_per_row: int = 1
    min_bpm: float = 0.001
    max_bpm: float = 9_999_999.0
    stops: bool = False
    delays: bool = False
    warps: bool = False
    float32: bool = False  # The game sums time in 32-bit floats. See `model.float32`.
    latest_start_ms: float = inf  # Tick 0 must come by this audio time.

    def bpm(self, wanted: float) -> float:
        return self.round_bpm(min(max(wanted, self.min_bpm), self.max_bpm))
