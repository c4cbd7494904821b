"""The record by which a format describes itself, and what its writer takes and returns."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from enum import Enum, Flag, auto
from functools import cache
from math import inf
from typing import NamedTuple

from chartkit import limits
from chartkit.documents.edits import Edit
from chartkit.documents.encodings import COMMON_ENCODINGS, with_title_as_read
from chartkit.documents.source import Source
from chartkit.errors import ConvertError
from chartkit.formats.clocks import GameClock
from chartkit.model import CAMERA, Attachment, Chart, Fault, Loss, Notice, Song
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.notes import in_bulk
from chartkit.model.tempo import ROWS_PER_MEASURE


class Feature(Flag):
    """What a format can hold, beyond taps, holds and tempo changes."""

    NONE = 0
    ROLLS = auto()
    LIFTS = auto()
    MINES = auto()
    FAKES = auto()
    OVERLAPS = auto()  # A note inside a hold of its lane.
    STACKS = auto()  # Notes on top of each other, and holds with no length.
    UNPLAYABLE = auto()  # Charts whose notes are not lanes to play.
    HELPER_CHARTS = auto()  # Of those, Funkin's, such as picospeaker.json.
    EARLY_NOTES = auto()  # Notes before the audio starts.
    KEYSOUNDS = auto()  # On notes, and samples that play by themselves.
    HIT_SOUNDS = auto()
    NOTE_TYPES = auto()
    SIDES = auto()
    UNSIDED = auto()  # With SIDES: charts that have no side, beside those that have one.
    STYLES = auto()  # Charts of one name can be told apart by key count or instrument.
    METERS = auto()
    SCROLL = auto()
    ZOOM = auto()
    EVENTS = auto()
    LABELS = auto()
    LYRICS = auto()  # In the chart file. Other formats get an .lrc beside it.
    BACKGROUND = auto()
    BANNER = auto()
    CHART_AUDIO = auto()  # Charts of one song can have different music.
    STEMS = auto()  # The chart file can name several tracks that play together.
    OVERALL_DIFFICULTY = auto()
    HP_DRAIN = auto()


class Scan(Enum):
    """Where, below its songs folder, a game looks for songs."""

    ANY_DEPTH = auto()
    SONGS = auto()  # <song>/, with no packs.
    PACKS = auto()  # <pack>/<song>/
    MODS = auto()  # <mod>/, which all the songs of a pack share.


class GameLayout(NamedTuple):
    """How a game lays out a collection of songs."""

    scan: Scan = Scan.ANY_DEPTH
    songs_folder: str = ""  # The name of the folder that the game scans, if it is fixed.
    install: str = ""  # Tells the user where to put song folders, so that the game finds them.
    install_archive: str = ""  # The same for the game's archives.


class WriteOptions(NamedTuple):
    """How to write. `format` is the record's name, for a writer that serves several."""

    format: str
    tolerance_ms: float = TOLERANCE_MS
    loose: bool = False  # Only the chart files, side by side, and not the game's folder layout.
    file_name: str = ""  # With `loose`: the name that the user gave for the chart file.
    archive: bool = False  # The layout of the game's archive.
    song_id: str = ""  # The song's folder in a mod, if it is not the writer's to choose.
    own_mod: bool = False  # The song stays in its own mod, where other files know it by its names.
    variation_of: str = ""  # The chart file of the song whose archive this variation goes into.
    length_ms: float = 0.0  # Of the music, if that is known and the record has `states_length`.

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.file_name)[1].lower()

    def path(self, in_game: str, *, only: bool = False) -> str:
        """Where to put a file that the game keeps at `in_game`. `only`: the one chart file."""
        if only and self.file_name:
            return self.file_name
        return posixpath.basename(in_game) if self.loose else in_game


class MenuEntry(NamedTuple):
    """What the menus of a mod need to list a song."""

    id: str  # Its folder.
    name: str  # What a week must call it.
    difficulties: tuple[str, ...]


class Written(NamedTuple):
    """The files of one song folder, by relative path.

    `charts` says which of the charts given to the writer each file holds, in the order that the
    reader returns them. The read-back check is made against it.
    """

    files: dict[str, bytes]
    charts: dict[str, Sequence[Chart]]
    losses: Sequence[Loss] = ()  # Those that the record cannot foresee.
    tempo_changes_added: int = 0
    warnings: Sequence[str] = ()  # What is written, but may not play so.
    menu_entry: MenuEntry | None = None


def check_measure_count(charts: Sequence[Chart]) -> None:
    """For a writer that spells out every measure, to call before it makes any."""
    measures = 0.0
    for chart in charts:
        turns = (event.time_ms for event in chart.events if event.name == CAMERA)
        start_ms = min(0, chart.start_ms)
        end_ms, tempo = max([chart.end_ms, *turns]), chart.tempo
        measures += max(
            tempo.section_at(end_ms) - tempo.section_at(start_ms),
            (tempo.row_at(end_ms) - tempo.row_at(start_ms)) / ROWS_PER_MEASURE,
        )
    limits.check_measures(measures, sum(len(chart.notes) for chart in charts))


class Repair(NamedTuple):
    """A fix for a fault that is only in a file's text, and leaves no trace in the model.

    `edits` is given the song and all its notices that are to have this repair.
    """

    action: str
    safe: bool
    edits: Callable[[Song, Sequence[Notice]], list[Edit]]


# The notices of a song that can be repaired, given the user's tempo for a file that has none.
Repairs = Callable[[Song, float | None], Iterable[tuple[Notice, Repair]]]
FileEdits = tuple[Source, list[Edit] | bytes]
# Audio files to make: each one's path without its suffix, and the tracks mixed into it.
AudioPlan = Sequence[tuple[str, Sequence[str]]]


class Codec(NamedTuple):
    """A format's code. It is loaded on first use, since a run needs only one or two formats."""

    read: Callable[[Source], Song]
    # One result for each song folder: more than one where the charts cannot share a song.
    write: Callable[[Song, WriteOptions], list[Written]] | None = None
    # Tried before `write`: the files that a song came from, edited. None if they cannot hold it.
    write_back: Callable[[Song, WriteOptions], Written | None] | None = None
    # For a fix: the edits that make the one file that a song was read from hold the song as it is
    # now, in the file's own dialect. A file that is not text is given whole.
    patch: Callable[[Song], list[Edit] | bytes] | None = None
    repairs: Repairs | None = None
    # Where the game looks for audio by name, and not by what the chart says.
    audio_plan: Callable[[Song, WriteOptions], AudioPlan] | None = None
    # In place of `patch` for a song that has only been shifted, given its file: the edits to that
    # file, or to those beside it that hold its offset.
    shift: Callable[[Song, Source], list[FileEdits]] | None = None
    # The same for a file of events that the song's other charts play too.
    shift_shared_events: Callable[[Song, Source], list[FileEdits]] | None = None


@cache
def _loaded(load_codec: Callable[[], Codec]) -> Codec:
    return load_codec()


class Format(NamedTuple):
    """What the rest of chartkit needs to know about a format and its game."""

    name: str
    title: str
    family: str  # Formats of one family share their code, and read each other's attachments.
    load_codec: Callable[[], Codec]
    suffixes: tuple[str, ...]
    sniff: Callable[[Source], bool]  # Whether a file is a chart of this format. Never raises.
    keeps: Feature
    keys: Collection[int]  # Empty for a format that holds no notes.
    read_only: bool = False  # Its codec has no `write`.
    extra_keys: Collection[int] = ()  # Key counts that only forks of the game can play.
    padded_keys: Collection[int] = ()  # Key counts that play right only with an empty lane added.
    float32_time: bool = False  # The game sums time in 32-bit floats, and is checked in them too.
    sides_share_keys: bool = False  # One key count serves the player and the opponent.
    needs_notes: bool = False  # The game refuses a chart with none.
    holds_end_after_ms: float = -inf  # A hold that ends sooner can only be written as a tap.
    audio: tuple[str, ...] = (".ogg", ".mp3")  # What the game plays. Empty: no audio comes along.
    # Of those, what the game starts at an unknown sample. Songs from other games get Ogg instead.
    audio_of_unknown_start: tuple[str, ...] = ()
    clock: GameClock = GameClock()
    layout: GameLayout = GameLayout()
    states_length: bool = False  # Its files tell the game's menu how long the music is.
    ascii_media_names: bool = False  # Some of the game's players find no other media.
    archive: str = ""
    archive_folder: str = ""  # Where in its archive a song's files all go.
    encoding: str | None = "utf-8"  # Of the files written; None if that depends on their text.
    legacy_encodings: tuple[str, ...] = COMMON_ENCODINGS  # Its files are also found in these.
    # Failing the named files, the game picks audio, art and lyrics from the song's folder.
    guesses_media: bool = False
    # The game shows an .lrc beside the chart, but only of plain lines.
    plain_lyrics: bool = False
    # In one folder, files of a family that give the same key are the same song.
    song_key: Callable[[Source], str] = lambda source: source.name
    one_chart_a_file: bool = False  # If so, the files of one key make up a song.
    variations: bool = False  # Songs of one key share an archive when written in this format.
    hidden_by: str = ""  # The format that the game prefers when a song has both.
    one_file_a_folder: bool = False  # The game loads only one such file from a song's folder.
    preferred_suffix: str = ""  # Of two files that differ only in suffix, the game loads this.
    # Given the names of the folders down to a chart, how many levels up its song's files go.
    reach: Callable[[Sequence[str]], int] = lambda folders: 0
    # For a file that belongs to a chart but is none, such as events.json: what it is.
    companion: Callable[[Source], str] = lambda source: ""

    @property
    def codec(self) -> Codec:
        return _loaded(self.load_codec)

    def owns(self, attachment: Attachment | None) -> bool:
        return attachment is not None and attachment.family == self.family

    @in_bulk()
    def read(self, source: Source) -> Song:
        source = source.with_encodings(self.legacy_encodings)
        song = self.codec.read(source)
        label = source.label
        limits.check(len(song.charts), limits.CHARTS, "charts", label)
        limits.check(sum(len(chart.notes) for chart in song.charts), limits.NOTES, "notes", label)
        charts = tuple(replace(chart, path=chart.path or label) for chart in song.charts)
        times = [t for c in charts if c.notes for t in (c.start_ms, c.end_ms)]
        times += (line.time_ms for line in song.lyrics.lines)
        limits.check_length(max(map(abs, times), default=0), label)
        notices = (
            with_title_as_read(notice, song.title, self.legacy_encodings)
            if notice.fault is Fault.ENCODING
            else notice
            for notice in (*song.notices, *source.encoding_notices())
        )
        return replace(
            song,
            format=song.format or self.name,
            path=label,
            charts=charts,
            notices=tuple(notice._replace(path=notice.path or label) for notice in notices),
            files=(label, *(neighbour.label for neighbour in source.opened)),
        )

    def write(self, song: Song, options: WriteOptions) -> list[Written]:
        write, write_back = self.codec.write, self.codec.write_back
        if write is None:
            raise ConvertError(f"chartkit reads {self.name} files, but does not write them")
        written = write_back(song, options) if write_back else None
        return [written] if written else write(song, options)
