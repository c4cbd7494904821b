"""Rows, beats and tempos, and the entries that a tempo map is made of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import floor
from typing import NamedTuple, TypeVar

ROWS_PER_BEAT = 48
ROWS_PER_STEP = 12
ROWS_PER_MEASURE = 192
DEFAULT_BPM = 120.0
# Charts use a tempo this fast to skip rows, not to count beats.
INSTANT_BPM = 100_000.0

_Row = TypeVar("_Row", bound=float)


def row_length(bpm: float) -> float:
    """Milliseconds in one row at `bpm`. It is its own inverse: a row length gives the BPM."""
    return 60_000 / ROWS_PER_BEAT / bpm


def beat_length(bpm: float) -> float:
    """Milliseconds in one beat at `bpm`. This too is its own inverse."""
    return 60_000 / bpm


def nearest(value: float) -> int:
    """Round with halves going up, as the games do; Python's `round` sends them to even."""
    return floor(value + 0.5)


class Meter(NamedTuple):
    """A time signature. A beat is always a quarter note, so 6/8 lasts three beats."""

    beats: int = 4
    unit: int = 4

    @property
    def rows(self) -> float:
        return ROWS_PER_MEASURE * self.beats / self.unit

    def __str__(self) -> str:
        return f"{self.beats}/{self.unit}"


class TempoChange(NamedTuple):
    """A tempo and meter from `row` on. A new meter starts a new section.

    `restart_ms` pins the row to that audio time, cutting short the beat before it, and starts a
    new section. That is what an osu! red line does.
    """

    row: float
    bpm: float
    meter: Meter = Meter()
    restart_ms: float | None = None


class Pause(NamedTuple):
    """A stop (after the notes of its row) or a delay (before them)."""

    row: float
    length_ms: float


class Warp(NamedTuple):
    """Rows that are skipped in no time."""

    row: float
    rows: float


def merged_changes(
    bpms: Mapping[_Row, float], meters: Mapping[_Row, Meter], first_bpm: float
) -> tuple[TempoChange, ...]:
    """BPMs and meters by row as one list, less those that change nothing.

    Until they are given, the tempo is `first_bpm` and the meter 4/4.
    """
    changes = [TempoChange(0, first_bpm)]
    for row in sorted({*bpms, *meters}):
        last = changes[-1]
        bpm, meter = bpms.get(row, last.bpm), meters.get(row, last.meter)
        if (bpm, meter) != (last.bpm, last.meter):
            changes.append(TempoChange(row, bpm, meter))
    return tuple(changes)


def longest_tempo(points: Sequence[tuple[float, float]], end_ms: float) -> float:
    """Of `(time_ms, bpm)` in order, the BPM that lasts longest from time 0 to `end_ms`.

    This is the tempo at which osu! and Quaver scroll at normal speed.
    """
    totals: defaultdict[float, float] = defaultdict(float)
    spelled: dict[float, float] = {}
    starts = [0.0, *(time_ms for time_ms, _ in points[1:])]
    for (_, bpm), start, end in zip(points, starts, [*starts[1:], end_ms], strict=True):
        beat_ms = round(beat_length(bpm), 3)
        spelled.setdefault(beat_ms, bpm)
        totals[beat_ms] += max(min(end, end_ms) - start, 0)
    return spelled[max(totals, key=totals.__getitem__)]
