"""The conductor: where a song position falls in the music, and callbacks as it moves on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from math import ceil, floor, inf
from typing import NamedTuple

from chartkit.model import TempoMap
from chartkit.model.tempo import ROWS_PER_BEAT, ROWS_PER_MEASURE, ROWS_PER_STEP, nearest, row_length

Callback = Callable[[int], object]

# A position that rounding has left this many rows short of a boundary is on it.
_ROUNDING = 1e-6

_BEAT_ROUNDING = 1e-4


@dataclass
class _Unit:
    """Steps, beats, sections or measures, and the first boundary that is still to be announced."""

    of_row: Callable[[float], float]
    to_row: Callable[[int], float]
    callbacks: list[Callback] = field(default_factory=list)
    upcoming: int = 0

    @classmethod
    def even(cls, rows: int) -> _Unit:
        return cls(lambda row: row / rows, lambda number: number * rows)

    def at(self, row: float) -> int:
        return floor(self.of_row(row + _ROUNDING))


class Conductor:
    """Follows one tempo map. Give `update` the song clock's time once a frame.

    `offset_ms` makes everything that many real milliseconds later. `rate` leaves positions and the
    map as they are, and changes how long they take to hear.
    """

    def __init__(
        self, tempo: TempoMap, *, rate: float = 1.0, offset_ms: float = 0.0, start_ms: float = 0.0
    ) -> None:
        self.tempo, self.rate, self.offset_ms = tempo, rate, offset_ms
        self.paused = False
        self._steps = _Unit.even(ROWS_PER_STEP)
        self._beats = _Unit.even(ROWS_PER_BEAT)
        self._sections = _Unit(tempo.section_of_row, tempo.row_of_section)
        self._measures = _Unit.even(ROWS_PER_MEASURE)
        self._units = (self._steps, self._beats, self._sections, self._measures)
        self.seek(start_ms)

    def on_step(self, callback: Callback) -> Callback:
        """Call `callback` with the number of each step that is reached. Works as a decorator."""
        self._steps.callbacks.append(callback)
        return callback

    def on_beat(self, callback: Callback) -> Callback:
        self._beats.callbacks.append(callback)
        return callback

    def on_section(self, callback: Callback) -> Callback:
        self._sections.callbacks.append(callback)
        return callback

    def on_measure(self, callback: Callback) -> Callback:
        self._measures.callbacks.append(callback)
        return callback

    def update(self, song_ms: float) -> None:
        """Move to `song_ms` and announce every boundary passed, in order, each only once."""
        if self.paused:
            return
        self._move(song_ms)
        heard = [unit for unit in self._units if unit.callbacks]
        # Looked up afresh each time round, since a callback may seek or pause.
        while not self.paused and (due := [u for u in heard if u.upcoming <= u.at(self._row)]):
            unit = min(due, key=lambda each: each.to_row(each.upcoming))
            number = unit.upcoming
            unit.upcoming += 1
            for callback in unit.callbacks:
                callback(number)
        for unit in self._units:
            if not unit.callbacks:
                unit.upcoming = max(unit.upcoming, unit.at(self._row) + 1)

    def seek(self, song_ms: float) -> None:
        """Jump, announcing nothing on the way. A boundary right at `song_ms` is still to come."""
        self._move(song_ms)
        # All through a stop the position is on a boundary, which was reached when the stop began.
        is_past = self.tempo.time_at(self._row) < self.position_ms - _ROUNDING
        for unit in self._units:
            unit.upcoming = (
                unit.at(self._row) + 1 if is_past else ceil(unit.of_row(self._row - _ROUNDING))
            )

    def pause(self) -> None:
        """Ignore updates until `resume`."""
        self.paused = True

    def resume(self) -> None:
        self.paused = False

    def _move(self, song_ms: float) -> None:
        self.position_ms = song_ms - self.offset_ms * self.rate
        self._row = self.tempo.row_at(self.position_ms)

    @property
    def bpm(self) -> float:
        return self.tempo.bpm_at(self.position_ms)

    @property
    def heard_bpm(self) -> float:
        """The tempo at this playback rate."""
        return self.bpm * self.rate

    @property
    def beat_ms(self) -> float:
        """The length of a beat in song time. Funkin calls it the crochet."""
        return row_length(self.bpm) * ROWS_PER_BEAT

    @property
    def step_ms(self) -> float:
        return row_length(self.bpm) * ROWS_PER_STEP

    @property
    def row(self) -> int:
        """The nearest row."""
        return nearest(self._row)

    @property
    def step(self) -> int:
        return self._steps.at(self._row)

    @property
    def beat(self) -> int:
        return self._beats.at(self._row)

    @property
    def section(self) -> int:
        """Sections follow the meter, and may be of any length."""
        return self._sections.at(self._row)

    @property
    def measure(self) -> int:
        """Measures are always four beats."""
        return self._measures.at(self._row)

    @property
    def exact_step(self) -> float:
        return self._steps.of_row(self._row)

    @property
    def exact_beat(self) -> float:
        return self._beats.of_row(self._row)


class Beat(NamedTuple):
    """`bar` is the number of the section that starts on this beat, if one does."""

    time_ms: float
    bar: int | None


def beats(tempo: TempoMap, start_ms: float, end_ms: float, gap_ms: float) -> Iterator[Beat]:
    """The beats from `start_ms` to `end_ms`, counted from each bar line.

    They are at least `gap_ms` apart, which bounds the work at any tempo. Of two that are closer,
    a bar line wins.
    """
    from_ms, least_row = start_ms, -inf
    while from_ms <= end_ms:
        row = max(tempo.row_at(from_ms), least_row)
        bar = floor(tempo.section_of_row(row + _BEAT_ROUNDING))
        first, following = tempo.row_of_section(bar), tempo.row_of_section(bar + 1)
        count = ceil((row - first - _BEAT_ROUNDING) / ROWS_PER_BEAT)
        row = first + count * ROWS_PER_BEAT
        beat = Beat(tempo.time_at(row), None if count else bar)
        if count and (bar_ms := tempo.time_at(following)) - beat.time_ms < gap_ms:
            row, beat = following, Beat(bar_ms, bar + 1)
        # A beat that a stop holds the song on may have been played before `from_ms`.
        if from_ms - _BEAT_ROUNDING <= beat.time_ms <= end_ms + _BEAT_ROUNDING:
            yield beat
        from_ms, least_row = max(beat.time_ms, from_ms) + gap_ms, row + 3 * _BEAT_ROUNDING
