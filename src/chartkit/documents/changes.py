"""What has been changed in a chart since it was read. Every format's `patch` starts from this."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from chartkit.model import Chart, Note, Retiming, Song
from chartkit.model.transform import retime_chart

_T = TypeVar("_T")


def changed_values(before: Mapping[str, _T], after: Mapping[str, _T]) -> dict[str, _T | None]:
    """The new value of each key that differs, or None for one that is gone."""
    return {key: after.get(key) for key in {**before, **after} if before.get(key) != after.get(key)}


class NoteChanges:
    """Notes matched, by their `origin`, with the notes that were read from a file.

    Iterating gives `(old, note)` for each note, where `old` is None for one that was added. Of
    several copies of a note, the first is the one that was read and the others were added.
    """

    def __init__(self, original: Iterable[Note], notes: Sequence[Note]) -> None:
        unmatched = {note.origin: note for note in original}
        self._notes, self._old = notes, [unmatched.pop(note.origin, None) for note in notes]
        self.removed = list(unmatched.values())

    def __iter__(self) -> Iterator[tuple[Note | None, Note]]:
        return zip(self._old, self._notes, strict=True)

    def kept(self) -> Iterator[tuple[Note, Note]]:
        """`(old, note)` for each note that is still there, changed or not."""
        return ((old, note) for old, note in self if old)

    def added(self) -> dict[int, list[Note]]:
        """The new notes, by the origin of the old note before them, or 0 if there is none."""
        added: dict[int, list[Note]] = {}
        origin = 0
        for old, note in self:
            if old:
                origin = old.origin
            else:
                added.setdefault(origin, []).append(note)
        return added

    def arrange(self, entries: Iterable[_T], new_entry: Callable[[Note], _T]) -> list[_T]:
        """A file's list, whose origins count from 1, with the notes removed and added."""
        removed, added = {note.origin for note in self.removed}, self.added()
        arranged = list(map(new_entry, added.get(0, ())))
        for origin, entry in enumerate(entries, 1):
            if origin not in removed:
                arranged += entry, *map(new_entry, added.get(origin, ()))
        return arranged


class Changes:
    """A song and one of its charts, beside what they were when they were read."""

    def __init__(self, song: Song, chart: Chart, original_song: Song, original: Chart) -> None:
        self.song, self.chart = song, chart
        self.original_song, self.original = original_song, original

    @property
    def retiming(self) -> Retiming:
        return self.song.retiming

    @cached_property
    def retimed(self) -> Chart:
        """What the chart would be if it had only been rated or shifted."""
        return retime_chart(self.original, self.retiming)

    @cached_property
    def notes(self) -> NoteChanges:
        return NoteChanges(self.original.notes, self.chart.notes)

    def fields(self, describe: Callable[[Song, Chart], Mapping[str, _T]]) -> dict[str, _T | None]:
        """The header fields that changed, given how the format makes them of a song and a chart."""
        before = describe(self.original_song, self.retimed)
        return changed_values(before, describe(self.song, self.chart))
