"""What a rule is given, the Funkin engines that it may check for, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from chartkit.errors import ChartkitError
from chartkit.formats import registry
from chartkit.formats.base import Repair
from chartkit.model import Chart, Fault, Kind, LyricLine, Note, Notice, Song

FUNKIN = ("psych", "vslice", "codename")
RED_LINES = ("osu", "quaver")
# Families whose notes keep their times when the tempo changes. The others store beats.
TIMED = (*FUNKIN, *RED_LINES, "native")
ROWLESS = (*FUNKIN, *RED_LINES)  # chartkit JSON stores rows as well.


class Count(Enum):
    """How an engine counts the step-long pieces that it builds a sustain of."""

    FLOOR = auto()  # Whole steps of the song's first tempo, rounded down with no tolerance.
    ROUND = auto()  # Steps of the section's tempo, rounded to the nearest.


class Engine(NamedTuple):
    name: str
    title: str
    pieces: Count
    loads_v1: bool = False  # Charts with no `song` wrapper and the label of Psych 1.0.
    loads_all: bool = False
    cuts_padding: bool = True
    needs_seed: bool = False  # Its step is zero until the first section with `changeBPM`.


ENGINES = (
    Engine("base-0.2", "the base game up to 0.2", Count.FLOOR),
    Engine("kade", "Kade Engine", Count.FLOOR),
    Engine("psych-0.6", "Psych 0.6 and earlier", Count.FLOOR),
    Engine("psych-0.7", "Psych 0.7", Count.FLOOR),
    Engine("psych-1.0", "Psych 1.0", Count.ROUND, True, loads_all=True, cuts_padding=False),
    Engine("js-1.31", "JS Engine before 1.40", Count.FLOOR),
    Engine("js-1.48", "JS Engine 1.40 to 1.48", Count.ROUND),
    Engine("js-zero-step", "JS Engine with the zero-step bug", Count.ROUND, True, needs_seed=True),
    Engine("phoenix", "Phoenix Engine", Count.ROUND, loads_v1=True, cuts_padding=False),
)


def engines_named(name: str | None) -> list[Engine]:
    """The engines that `name` stands for, such as "psych-0.7.3" or "js". None: all of them."""
    key = _key(name or "")
    found = [e for e in ENGINES if _key(e.name).startswith(key) or key.startswith(_key(e.name))]
    if not found:
        known = ", ".join(engine.name for engine in ENGINES)
        raise ChartkitError(f"there is no engine called {name!r}; choose from {known}")
    return found


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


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


class FileHit(NamedTuple):
    """One place where a rule about a mod or a pack fires. `path` starts at that folder."""

    message: str
    path: str = ""
    position: int | str | None = None


@dataclass(frozen=True)
class LintContext:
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
        return [chart for chart in self.song.charts if chart.notes and not chart.unplayable_reason]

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
                if note.kind is not Kind.FAKE:
                    lanes[note.lane].append(note)
            self._lanes[id(chart)] = lanes
        return self._lanes[id(chart)]

    def reported(self, *faults: Fault) -> Iterator[Hit]:
        """A hit for each of the reader's notices of these faults, with the format's repair."""
        unplayed = {chart.label for chart in self.song.charts if chart.unplayable_reason}
        for notice in self.song.notices:
            if notice.fault in faults and notice.chart not in unplayed:
                repair = self._repairs.get(notice) if notice.path == self.song.path else None
                yield Hit(notice.message, None, notice, repair and Fix(*repair[:2], repair))
