"""Songs and charts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import BinaryIO, ClassVar, NamedTuple, Protocol, Self

from chartkit.errors import ChartkitError
from chartkit.model.lyrics import Lyrics
from chartkit.model.notes import JUDGED_KINDS, Event, Note, NoteTable, Sound, by_time, in_bulk
from chartkit.model.notices import Loss, Notice
from chartkit.model.scroll import ScrollTrack
from chartkit.model.tempo import TempoMap


class Side(StrEnum):
    PLAYER = "player"
    OPPONENT = "opponent"


# What is written and played for a chart that states no overall difficulty.
DEFAULT_OD = 8.0
# Ends the name of an opponent's chart in a format that has no sides.
OPPONENT_MARK = " (opponent)"
# The `unplayable_reason` of a Funkin chart such as picospeaker.json.
HELPER_CHART = "it is a helper chart for a character or a script, and not a difficulty to play"


class Attachment:
    """What only one family of formats understands, kept so that it can be written back."""

    family: ClassVar[str]

    @classmethod
    def of(cls, owner: Song | Chart) -> Self:
        """The attachment of a song or a chart that is known to have been read from this format."""
        assert isinstance(owner.attachment, cls)
        return owner.attachment

    def losses(self) -> list[Loss]:
        """What is lost by writing to a format of another family."""
        return []

    def dialect_name(self) -> str | None:
        """Which engine's way of writing the format this is, where there are several."""
        return None

    def files(self) -> list[str]:
        """Files that only the attachment refers to, which come along within the family."""
        return []

    def locate(self, note: Note) -> int | str | None:
        """The line number or JSON path of a note."""
        return note.origin or None

    def as_written(self, note: Note, keys: int) -> str:
        """What the file says about a note of a chart of `keys` lanes, fields of forks included.

        Two notes at one time and place are the same only if this is the same too. It may leave
        out whatever the note itself holds.
        """
        return ""


class MediaFolder(Protocol):
    """Where a song's media can be found, on disk or in an archive."""

    def find(self, name: str, suffixes: Sequence[str]) -> str | None:
        """The real relative path of `name`, or of the same name with one of `suffixes`."""

    def read(self, relative: str) -> bytes:
        """The bytes of a file that `find` gave."""

    def open(self, relative: str) -> BinaryIO:
        """The same file, to be read a part at a time."""


class Retiming(NamedTuple):
    """How a song's times have moved since it was read: divided by `rate`, then shifted."""

    rate: float = 1.0
    shift_ms: float = 0.0

    def time(self, time_ms: float) -> float:
        return time_ms / self.rate + self.shift_ms

    def times(self, times_ms: Sequence[float]) -> list[float]:
        rate, shift_ms = self
        return [time_ms / rate + shift_ms for time_ms in times_ms]


@dataclass(frozen=True)
class Chart:
    """One difficulty for one player. Notes, events and sounds are in time order."""

    keys: int
    notes: Sequence[Note] = ()  # A tuple or, within chartkit, a `NoteTable`.
    tempo: TempoMap = field(default_factory=TempoMap)
    name: str = ""  # The difficulty, such as "Hard".
    level: float | None = None  # The author's rating.
    side: Side | None = None  # Only Funkin charts have sides.
    style: str = ""  # The game's mode or instrument, such as "dance-double".
    creator: str = ""
    scratch: bool = False  # Lane 0 is a turntable.
    overall_difficulty: float | None = None  # osu!'s OD, which sets its judging windows.
    scroll: ScrollTrack = field(default_factory=ScrollTrack)
    events: tuple[Event, ...] = ()
    sounds: tuple[Sound, ...] = ()
    audio: str = ""  # Set only where the chart has music other than its song's.
    unplayable_reason: str = ""  # Why the notes are not lanes to play, if they are not.
    path: str = field(default="", compare=False)
    attachment: Attachment | None = field(default=None, compare=False, repr=False)
    hp_drain: float | None = field(default=None, compare=False)  # osu!'s HP. No other game has it.
    # Set only where the chart is at another rate than its song.
    retiming: Retiming | None = field(default=None, compare=False, repr=False)

    @property
    def label(self) -> str:
        """How reports name this chart."""
        side = OPPONENT_MARK if self.side is Side.OPPONENT else ""
        return (f"{self.style} {self.name}".strip() or "chart") + side

    @property
    def is_helper(self) -> bool:
        return self.unplayable_reason == HELPER_CHART

    @cached_property
    def table(self) -> NoteTable:
        return NoteTable.of(self.notes)

    @property
    def start_ms(self) -> float:
        """When the first note starts."""
        return self.table.times[0] if self.notes else 0.0

    @cached_property
    def end_ms(self) -> float:
        """When the last note ends."""
        return max(self.table.ends, default=0.0)

    @cached_property
    def samples(self) -> frozenset[str]:
        """The files of all keysounds and sounds."""
        keysounds = {detail.sample for detail in self.table.detail_counts}
        return frozenset((keysounds | {sound.sample for sound in self.sounds}) - {""})

    @cached_property
    def judged(self) -> int:
        """How many notes there are to play: mines and fakes are left out."""
        unjudged = self.table.kinds_used - JUDGED_KINDS
        return len(self.notes) - sum(map(self.table.kinds.count, unjudged))


@dataclass(frozen=True)
class Song:
    """Metadata, media, lyrics and charts. Media paths are relative to the folder of `path`."""

    title: str = ""
    artist: str = ""
    charts: tuple[Chart, ...] = ()
    lyrics: Lyrics = field(default_factory=Lyrics)
    subtitle: str = ""
    title_roman: str = ""  # The title in Latin letters, where `title` is in another script.
    artist_roman: str = ""
    creator: str = ""
    album: str = ""  # Or the game or film that the song is from.
    genre: str = ""
    tags: tuple[str, ...] = ()
    preview_ms: float | None = None
    audio: str = ""  # Empty where keysounds make all the music.
    stems: tuple[str, ...] = ()  # Tracks that play along with `audio`, such as Funkin's voices.
    background: str = ""
    banner: str = ""
    lyrics_file: str = ""
    format: str = field(default="", compare=False)
    path: str = field(default="", compare=False)
    files: tuple[str, ...] = field(default=(), compare=False, repr=False)  # Read to make it.
    other_backgrounds: tuple[str, ...] = field(default=(), compare=False)  # Of other difficulties.
    # V-Slice's variations of the song, where they are to go into its archive.
    variations: tuple[Song, ...] = field(default=(), compare=False, repr=False)
    folder: MediaFolder | None = field(default=None, compare=False, repr=False)
    notices: tuple[Notice, ...] = field(default=(), compare=False, repr=False)
    retiming: Retiming = field(default=Retiming(), compare=False)
    attachment: Attachment | None = field(default=None, compare=False, repr=False)

    @property
    def attachments(self) -> list[Attachment]:
        """Those of the song and its charts, each once: they often share one."""
        every = (self.attachment, *(chart.attachment for chart in self.charts))
        return list({id(each): each for each in every if each}.values())

    def at_rate_of(self, chart: Chart) -> Song:
        """The song as the file of `chart` describes it, for a chart with a rate of its own."""
        if chart.retiming is None:
            return self
        preview_ms = self.preview_ms and self.preview_ms * self.retiming.rate / chart.retiming.rate
        return replace(self, preview_ms=preview_ms, retiming=chart.retiming)

    @property
    def full_title(self) -> str:
        """The title with the subtitle, for a place that has room for only one and needs one."""
        return f"{self.title} {self.subtitle}".strip() or "Untitled"


@in_bulk()
def with_note_tuples(song: Song) -> Song:
    """A song for a program's hands, where each chart's notes are a plain tuple."""
    charts = tuple(replace(chart, notes=tuple(chart.notes)) for chart in song.charts)
    return replace(song, charts=charts, variations=tuple(map(with_note_tuples, song.variations)))


def checked_edits(song: Song) -> Song:
    """A song from a program's hands, with its notes in time order. A lane it lacks is an error."""
    charts = []
    for chart in song.charts:
        for note in chart.notes:
            if not 0 <= note.lane < max(chart.keys, 1):
                raise ChartkitError(
                    f"in {chart.label}, the note at {note.time_ms:g} ms has lane={note.lane}, "
                    f"but the lanes are 0 to {chart.keys - 1}",
                    song.path,
                )
        notes = tuple(sorted(chart.notes, key=by_time))
        charts.append(chart if notes == chart.notes else replace(chart, notes=notes))
    return replace(song, charts=tuple(charts))
