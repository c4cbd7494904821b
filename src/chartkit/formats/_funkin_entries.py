"""Writing notes and events back over the entries that they were read from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from chartkit.documents.changes import NoteChanges
from chartkit.formats._funkin import Duet, FunkinFile
from chartkit.formats._json import Json, dict_of, number, tidy
from chartkit.model import LONG_KINDS, Kind, Note, Retiming, Side

NOISE_MS = 1e-6


class EntryChanges:
    """What has become of the entries of a file's notes, by origin, over both sides.

    An entry that is neither in `notes` nor `removed` was no note, and stays as it is.
    """

    def __init__(self, duet: Duet, file: FunkinFile | None) -> None:
        original = (note for chart in (file.original if file else ()) for note in chart.notes)
        player, opponent = map(duet.notes, Side)
        changes = NoteChanges(original, player + opponent)
        self.removed = {note.origin for note in changes.removed}
        self.notes: dict[int, Note] = {}
        self.added: dict[Side, list[Note]] = {side: [] for side in Side}
        self._opponents: set[int] = set()
        for at, (old, note) in enumerate(changes):
            if old is None:
                self.added[Side.PLAYER if at < len(player) else Side.OPPONENT].append(note)
                continue
            self.notes[note.origin] = note
            if at >= len(player):
                self._opponents.add(note.origin)

    def side_of(self, note: Note) -> Side:
        return Side.OPPONENT if note.origin in self._opponents else Side.PLAYER


def file_move(retiming: Retiming, old_offset_ms: float, new_offset_ms: float) -> Retiming:
    """From a time in the old file to the same moment in the new one."""
    return Retiming(retiming.rate, round(retiming.time(-old_offset_ms) + new_offset_ms, 6))


def kept_length(note: Note, stored: float) -> float:
    """The sustain to write back for a note: the `stored` one, unless the note now has another."""
    length = note.end_ms - note.time_ms
    if note.kind in LONG_KINDS:  # The model has no negative lengths, and a stored 0 is a tap.
        is_same = stored and abs(max(stored, 0) - length) <= NOISE_MS
        return stored if is_same else max(tidy(length), NOISE_MS)
    return stored if note.kind is Kind.MINE else 0


def update_times(
    entry: Json, keys: tuple[str, str], note: Note, offset_ms: float, rate: float
) -> None:
    """Set the time and the length of a note that is a JSON object, where they have changed."""
    time_key, length_key = keys
    start, stored = note.time_ms + offset_ms, number(entry.get(length_key)) or 0
    if (old := number(entry.get(time_key))) is None or abs(start - old) > NOISE_MS:
        entry[time_key] = tidy(start)
    if (length := kept_length(note, stored / rate)) != stored:
        entry[length_key] = length


def move_object(entry: object, time_key: str, move: Retiming) -> None:
    """Change the time of a JSON object, if it has one."""
    fields = dict_of(entry)
    if move != Retiming() and (time_ms := number(fields.get(time_key))) is not None:
        fields[time_key] = tidy(move.time(time_ms))


def kept_objects(
    entries: Iterable[object],
    time_key: str,
    move: Retiming,
    is_replaced: Callable[[Json], bool],
) -> list[object]:
    """A file's own events at their new times, less those that are written anew."""
    kept = [entry for entry in entries if not is_replaced(dict_of(entry))]
    for entry in kept:
        move_object(entry, time_key, move)
    return kept


def with_added(kept: list[Any], added: Sequence[Json], time_key: str) -> list[Any]:
    """A file's own entries with new ones in time order. With none new, their order stands."""
    if not added:
        return kept
    return sorted([*kept, *added], key=lambda entry: number(dict_of(entry).get(time_key)) or 0)
