"""What a rule is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from chartkit.formats import registry
from chartkit.formats.base import Repair
from chartkit.model import Chart, Fault, Kind, LyricLine, Note, Notice, Song

FUNKIN = ("psych", "vslice", "codename")
RED_LINES = ("osu", "quaver")
# Families whose notes keep their times when the tempo changes. The others store beats.
TIMED = (*FUNKIN, *RED_LINES, "native")
ROWLESS = (*FUNKIN, *RED_LINES)  # chartkit JSON stores rows as well.


class NoteEdit(NamedTuple):
    """Makes the note to put in place of the one that was hit, or None to remove it.

    It runs only when the fix is applied, since a huge chart can have millions of hits.
    """

    make: Callable[[], Note | None]


class Fix(NamedTuple):
    """`change` is to the note that was hit, to its lyric line, to the song or to the text."""

    action: str
    safe: bool
    change: NoteEdit | LyricLine | Callable[[Song], Song] | Repair
    asked: bool = False  # It is not safe, but the user has given the value for it.


class Hit(NamedTuple):
    """One place where a rule fires."""

    message: str
    chart: Chart | None = None
    at: Note | Notice | LyricLine | None = None
    fix: Fix | None = None


@dataclass(frozen=True)
class Subject:
    """The song of one file, and what the user and the folder say about it."""

    song: Song
    engine: str | None = None
    bpm: float | None = None
    preferred: Song | None = None  # From the file beside it that the game loads in its place.
    lengths_ms: dict[str, float | None] = field(default_factory=dict)  # Of audio already measured.

    @cached_property
    def family(self) -> str:
        return registry.format_named(self.song.format).family if self.song.format else ""

    @cached_property
    def charts(self) -> list[Chart]:
        """The charts whose notes are in lanes to play."""
        return [chart for chart in self.song.charts if chart.notes and not chart.refusal]

    @cached_property
    def _repairs(self) -> Mapping[Notice, Repair]:
        song = self.song
        is_one_file = song.format and all(chart.path == song.path for chart in song.charts)
        repairs = registry.format_named(song.format).codec.repairs if is_one_file else None
        return dict(repairs(song, self.bpm)) if repairs and song.notices else {}

    @cached_property
    def _lanes(self) -> dict[int, list[list[Note]]]:
        return {}

    def lanes(self, chart: Chart) -> list[list[Note]]:
        """A chart's notes lane by lane, less the fakes, which are only scenery."""
        if id(chart) not in self._lanes:
            lanes: list[list[Note]] = [[] for _ in range(chart.keys)]
            for note in chart.notes:
                if note[2] is not Kind.FAKE:
                    lanes[note[1]].append(note)
            self._lanes[id(chart)] = lanes
        return self._lanes[id(chart)]

    def reported(self, *faults: Fault) -> Iterator[Hit]:
        """A hit for each of the reader's notices of these faults, with the format's repair."""
        unplayed = {chart.label for chart in self.song.charts if chart.refusal}
        for notice in self.song.notices:
            if notice.fault in faults and notice.chart not in unplayed:
                repair = self._repairs.get(notice) if notice.path == self.song.path else None
                yield Hit(notice.message, None, notice, repair and Fix(*repair[:2], repair))
