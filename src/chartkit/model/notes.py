"""Notes, and the other timed things that a chart holds."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from enum import StrEnum
from functools import cached_property
from itertools import compress, count, repeat
from operator import itemgetter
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
_Lane = TypeVar("_Lane")


def picked(values: Sequence[_T] | Mapping[Any, _T], keys: Sequence[Any]) -> Sequence[_T]:
    """What a column has at some indexes, or a table for some keys. It is quicker than a loop."""
    return itemgetter(*keys)(values) if len(keys) > 1 else [values[key] for key in keys]


def by_lane(lanes: Sequence[_Lane], values: Iterable[_T]) -> dict[_Lane, list[_T]]:
    """The values of each lane, in the order that they come."""
    found: dict[_Lane, list[_T]] = {lane: [] for lane in set(lanes)}
    for lane, value in zip(lanes, values, strict=True):
        found[lane].append(value)
    return found


class NoteColumns(NamedTuple):
    """A reader's notes as one column for each field, with times or with rows."""

    starts: Sequence[Any] = ()
    lanes: Sequence[int] = ()
    kinds: Sequence[Kind] = ()
    ends: Sequence[Any] = ()
    details: Sequence[Detail | None] = ()
    origins: Sequence[int] = ()

    @classmethod
    def in_order(cls, notes: NoteColumns | Iterable[TimedNote | RowNote]) -> NoteColumns:
        """Notes in the order of their starts, from columns or from a tuple for each note."""
        if not isinstance(notes, NoteColumns):
            notes = cls(*zip(*notes, strict=True))
        starts = list(notes.starts)
        if starts == sorted(starts):
            return notes
        order = sorted(range(len(starts)), key=starts.__getitem__)
        return cls(*(picked(cast("Sequence[Any]", column), order) for column in notes))

    def one_by_one(self) -> list[RowNote]:
        return list(zip(*self, strict=True))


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
    def from_times(cls, tempo: TempoMap, timed: NoteColumns | Iterable[TimedNote]) -> NoteTable:
        """Notes in time order, for a format that stores times."""
        table = cls._of_columns(timed)
        table.rows, table.end_rows = table._converted(tempo.nearest_rows, table.times, table.ends)
        return table

    @classmethod
    def from_rows(cls, tempo: TempoMap, placed: NoteColumns | Iterable[PlacedNote]) -> NoteTable:
        """Notes in time order, for a format that stores whole rows."""
        table = cls._of_columns(placed)
        table.times, table.ends = table._converted(tempo.times_at, table.rows, table.end_rows)
        return table

    @classmethod
    def from_positions(cls, tempo: TempoMap, placed: Iterable[PlacedNote]) -> NoteTable:
        """Notes in time order, at the exact times of positions that may lie between rows."""
        table = cls.from_rows(tempo, placed)
        table.rows, table.end_rows = table._converted(
            lambda rows: list(map(nearest, rows)), table.rows, table.end_rows
        )
        return table

    @classmethod
    def _of_columns(cls, notes: NoteColumns | Iterable[TimedNote]) -> NoteTable:
        """A table whose times and rows are both as given, until the caller converts one."""
        starts, lanes, kinds, ends, details, origins = NoteColumns.in_order(notes)
        return cls(starts, lanes, kinds, ends, starts, ends, details, origins)

    def _converted(
        self,
        convert: Callable[[Sequence[float]], list[_T]],
        starts: Sequence[float],
        ends: Sequence[float],
    ) -> tuple[list[_T], list[_T]]:
        new_starts = convert(starts)
        return new_starts, self.ends_from(new_starts, convert(picked(ends, self.held)))

    def ends_from(self, starts: list[_T], held_ends: Iterable[_T]) -> list[_T]:
        """A column of ends, in which every note but the `held` ends where it starts."""
        ends = starts.copy()
        for index, end in zip(self.held, held_ends, strict=True):
            ends[index] = end
        return ends

    def retimed(self, new_times: Callable[[Sequence[float]], list[float]]) -> NoteTable:
        """The same notes on the same rows, at other times."""
        table = copy(self)  # What has been worked out from the other columns still holds.
        vars(table).pop("notes", None)
        table.times, table.ends = self._converted(new_times, self.times, self.ends)
        return table

    @cached_property
    def kinds_used(self) -> frozenset[Kind]:
        return frozenset(self.kinds)

    @cached_property
    def held(self) -> list[int]:
        """The indexes of the holds and rolls. No other note has a length."""
        if self.kinds_used.isdisjoint(LONG_KINDS):
            return []
        return list(compress(count(), map(LONG_KINDS.__contains__, self.kinds)))

    def edges(self, starts: Iterable[_T], ends: Sequence[_T]) -> list[_T]:
        """The start of every note, and then the end of every hold, from two columns."""
        return [*starts, *picked(ends, self.held)]

    @property
    def edge_times(self) -> list[float]:
        return self.edges(self.times, self.ends)

    @cached_property
    def detail_counts(self) -> Counter[Detail]:
        """How many notes have each detail."""
        return Counter(filter(None, self.details))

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
