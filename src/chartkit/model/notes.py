"""Notes, and the other timed things that a chart holds."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from functools import cached_property
from itertools import compress, count, repeat
from operator import itemgetter, ne
from typing import Any, Final, NamedTuple, TypeVar, cast, overload

from chartkit.errors import ChartkitError
from chartkit.model.tempo import TempoMap, nearest


class Kind(StrEnum):
    TAP = "tap"
    HOLD = "hold"
    ROLL = "roll"
    LIFT = "lift"
    MINE = "mine"
    FAKE = "fake"


LONG_KINDS = frozenset({Kind.HOLD, Kind.ROLL})
JUDGED_KINDS = frozenset({Kind.TAP, Kind.HOLD, Kind.ROLL, Kind.LIFT})


class Detail(NamedTuple):
    """What only some notes have."""

    sample: str = ""  # A keysound's file, relative to the chart.
    volume: int = 100
    hit_sound: int = 0  # Bits: 2 whistle, 4 finish, 8 clap.
    type: str = ""  # A game's name for a special note, such as "Alt Animation".


class Note(NamedTuple):
    """One note, at its exact audio time and on its nearest row.

    A note with no length has `end_ms == time_ms`. `origin` is the reader's own mark of where the
    note stood in its file (a line number, for most); it is 0 for a note made in code.
    """

    time_ms: float
    lane: int
    kind: Kind
    end_ms: float
    row: int
    end_row: int
    detail: Detail | None = None
    origin: int = 0

    @classmethod
    def tap(cls, tempo: TempoMap, time_ms: float, lane: int) -> Note:
        """A tap, on the nearest row of `tempo`. `as_kind` makes a mine, a lift or a fake of it."""
        row = tempo.nearest_row(time_ms)
        return cls(time_ms, lane, Kind.TAP, time_ms, row, row)

    @classmethod
    def hold(cls, tempo: TempoMap, time_ms: float, lane: int, end_ms: float) -> Note:
        """A hold, on the nearest rows of `tempo`. `as_kind` makes a roll of it."""
        if not end_ms > time_ms:
            raise ChartkitError(f"a hold at {time_ms:g} ms cannot end at {end_ms:g} ms")
        row, end_row = tempo.nearest_rows((time_ms, end_ms))
        return cls(time_ms, lane, Kind.HOLD, end_ms, row, end_row)

    @property
    def as_played(self) -> tuple[float, int, Kind, float]:
        """All that a player can tell of a note: its time, lane, kind and end."""
        return self[:4]

    @property
    def place(self) -> tuple[float, int]:
        """Its time and lane, which no other note of a sound chart has."""
        return self[:2]

    def moved(self, tempo: TempoMap, time_ms: float, end_ms: float) -> Note:
        """This note at other times, with the rows to match."""
        row, end_row = tempo.nearest_rows((time_ms, end_ms))
        return self._replace(time_ms=time_ms, end_ms=end_ms, row=row, end_row=end_row)

    def as_kind(self, kind: Kind) -> Note:
        """This note as another kind, with no length unless that kind has one."""
        if kind in LONG_KINDS:
            return self._replace(kind=kind)
        return self._replace(kind=kind, end_ms=self.time_ms, end_row=self.row)


class Sound(NamedTuple):
    """A sample that plays by itself. In a keysounded chart these are part of the music."""

    time_ms: float
    sample: str
    volume: int = 100


class Event(NamedTuple):
    """Something that happens at a time and is not played. Funkin events go by Psych's names."""

    time_ms: float
    name: str
    values: tuple[str, ...] = ()


# Events that several games share. A label's value is its text; the camera's is "player",
# "opponent" or "girlfriend".
LABEL = "Label"
CAMERA = "Focus Camera"

# (time_ms, lane, kind, end_ms, detail, origin), and the same with rows in place of times: whole
# ones, or any fraction of one.
TimedNote = tuple[float, int, Kind, float, Detail | None, int]
RowNote = tuple[int, int, Kind, int, Detail | None, int]
PlacedNote = tuple[float, int, Kind, float, Detail | None, int]

# Where each field is in those. Readers use plain tuples, which are several times quicker to make.
START: Final = 0
LANE: Final = 1
KIND: Final = 2
END: Final = 3
DETAIL: Final = 4
ORIGIN: Final = 5

by_time = itemgetter(0)
_T = TypeVar("_T")


class NoteTable(Sequence[Note]):
    """Notes stored as one column for each field. It is equal to a tuple of the same notes.

    Most steps of a conversion need only a field or two of every note, so the `Note` objects are
    made only when something asks for one.
    """

    def __init__(
        self,
        times: Sequence[float],
        lanes: Sequence[int],
        kinds: Sequence[Kind],
        ends: Sequence[float],
        rows: Sequence[int],
        end_rows: Sequence[int],
        details: Sequence[Detail | None],
        origins: Sequence[int],
    ) -> None:
        self.times, self.lanes, self.kinds, self.ends = times, lanes, kinds, ends
        self.rows, self.end_rows, self.details, self.origins = rows, end_rows, details, origins

    @classmethod
    def of(cls, notes: Sequence[Note]) -> NoteTable:
        if isinstance(notes, NoteTable):
            return notes
        table = cls(*(tuple(zip(*notes, strict=True)) or ((),) * len(Note._fields)))
        table.notes = tuple(notes)
        return table

    @classmethod
    def from_times(cls, tempo: TempoMap, timed: Iterable[TimedNote]) -> NoteTable:
        """Notes in time order, for a format that stores times."""
        times, lanes, kinds, ends, details, origins = _columns(timed)
        rows, end_rows = _converted(tempo.nearest_rows, times, ends)
        return cls(times, lanes, kinds, ends, rows, end_rows, details, origins)

    @classmethod
    def from_rows(cls, tempo: TempoMap, placed: Iterable[RowNote]) -> NoteTable:
        """Notes in time order, for a format that stores whole rows."""
        rows, lanes, kinds, end_rows, details, origins = _columns(placed)
        times, ends = _converted(tempo.times_at, rows, end_rows)
        return cls(times, lanes, kinds, ends, rows, end_rows, details, origins)

    @classmethod
    def from_positions(cls, tempo: TempoMap, placed: Iterable[PlacedNote]) -> NoteTable:
        """Notes in time order, at the exact times of positions that may lie between rows."""
        starts, lanes, kinds, stops, details, origins = _columns(placed)
        times, ends = _converted(tempo.times_at, starts, stops)
        rows, end_rows = _converted(lambda some: list(map(nearest, some)), starts, stops)
        return cls(times, lanes, kinds, ends, rows, end_rows, details, origins)

    def at_times(self, times: Sequence[float], ends: Sequence[float]) -> NoteTable:
        """The same notes on the same rows, at other times."""
        unmoved = self.rows, self.end_rows, self.details, self.origins
        return NoteTable(times, self.lanes, self.kinds, ends, *unmoved)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        played = self.times, self.lanes, self.kinds, self.ends
        fields = zip(*played, self.rows, self.end_rows, self.details, self.origins, strict=True)
        # This is several times faster than calling `Note`.
        return cast("tuple[Note, ...]", tuple(map(tuple.__new__, repeat(Note), fields)))

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[Note]:
        return iter(self.notes)

    def __reversed__(self) -> Iterator[Note]:
        return reversed(self.notes)

    @overload
    def __getitem__(self, index: int) -> Note: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Note, ...]: ...
    def __getitem__(self, index: int | slice) -> Note | tuple[Note, ...]:
        return self.notes[index]

    def __eq__(self, other: object) -> bool:
        return self.notes == (other.notes if isinstance(other, NoteTable) else other)

    def __hash__(self) -> int:
        return hash(self.notes)

    def __repr__(self) -> str:
        return repr(self.notes)


def notes_from_times(tempo: TempoMap, timed: Iterable[TimedNote]) -> tuple[Note, ...]:
    """A tuple of notes in time order, from `(time_ms, lane, kind, end_ms, detail, origin)`."""
    return NoteTable.from_times(tempo, timed).notes


def notes_from_rows(tempo: TempoMap, placed: Iterable[RowNote]) -> tuple[Note, ...]:
    """A tuple of notes in time order, from `(row, lane, kind, end_row, detail, origin)`."""
    return NoteTable.from_rows(tempo, placed).notes


def _columns(notes: Iterable[TimedNote | RowNote]) -> tuple[Sequence[Any], ...]:
    """Each of the six fields of all the notes, in the order of their starts."""
    return tuple(zip(*sorted(notes, key=by_time), strict=True)) or ((),) * 6


def _converted(
    convert: Callable[[Sequence[float]], list[_T]], starts: Sequence[float], ends: Sequence[float]
) -> tuple[list[_T], list[_T]]:
    """Starts and ends in the other unit. Most notes end where they start."""
    held = list(compress(count(), map(ne, starts, ends)))
    new_starts = convert(starts)
    new_ends = new_starts.copy()
    for index, end in zip(held, convert([ends[index] for index in held]), strict=True):
        new_ends[index] = end
    return new_starts, new_ends


@contextmanager
def in_bulk() -> Iterator[None]:
    """Put off garbage collection. This also serves as a decorator.

    A chart is a great many small tuples that all live until the song is done. Looking for cycles
    among them takes a third of the time and finds none.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
