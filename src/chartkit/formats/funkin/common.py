"""What the Funkin formats share: two sides, a cast, audio tracks, and names on disk."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from chartkit.documents.json_values import OriginalJson, number, text_of, tidy
from chartkit.documents.source import Source
from chartkit.documents.text import stem_of, with_point
from chartkit.formats.funkin import in_charts, mod_reach, safe_slug
from chartkit.formats.funkin.events import EventTracks
from chartkit.model import (
    Attachment,
    Chart,
    Detail,
    Event,
    Fault,
    Kind,
    Loss,
    Lyrics,
    Note,
    NoteTable,
    Notice,
    Side,
    Song,
    TempoMap,
)
from chartkit.model.difficulty import easiest_first
from chartkit.model.notes import TimedNote

HURT_NOTE = "Hurt Note"
# Psych and Codename have no field for a chart's rating, and pass over this one.
LEVEL_KEY = "chartkitLevel"
# The editors start at 1, where the notes of a chart from another game crowd the screen.
_DEFAULT_SPEED = 2.0
FALLBACK_BPM = 100.0
_SLOWEST_BPM, _FASTEST_BPM = 0.001, 10_000_000

SPLIT_VOICES = ("Voices-Player", "Voices-Opponent")
_SUFFIXES = (".ogg", ".mp3", ".wav", ".flac")
_TRACK = re.compile("(?i)(inst|voices).*")


# As one of a file's `own_settings`. `Cast` always has a girlfriend.
NO_GIRLFRIEND = "having no girlfriend on stage (gf was added)"


class Cast(NamedTuple):
    """Who is on stage and how fast the notes move, by the ids of the file's own engine."""

    player: str = "bf"
    opponent: str = "dad"
    girlfriend: str = "gf"
    stage: str = "stage"
    speed: float = _DEFAULT_SPEED
    game_over: str = ""  # The character that dies in the player's place.

    @classmethod
    def of(cls, *names: object, speed: float) -> Cast:
        """The four names as a file gives them, with the default for each that it lacks."""
        player, opponent, girlfriend, stage = (
            name if name and isinstance(name, str) else str(default)
            for name, default in zip(names, cls(), strict=False)
        )
        return cls(player, opponent, girlfriend, stage, speed)


@dataclass(frozen=True)
class FunkinFile(Attachment):
    """The part of an attachment that all three formats have."""

    cast: Cast
    title: str  # As it was read.
    song_id: str  # What the game calls the song on disk.
    cues: tuple[Event, ...]  # As they were read, to tell which have been edited since.
    long_mines: int
    stored_json: OriginalJson
    original: tuple[Chart, ...]  # The sides as they were read.
    _: KW_ONLY
    opponent_tracks: tuple[str, ...] = ()  # What the opponent's voice tracks may be called.
    own_settings: tuple[str, ...] = ()  # Those for the song's look that no other engine has.
    menu_look: tuple[str, str] | None = None  # The icon and colour that its mod gives it.

    @property
    def tempo(self) -> TempoMap:
        return self.original[0].tempo

    def charts(self) -> tuple[Chart, ...]:
        """What a reader returns: the sides, each with this on it."""
        return tuple(replace(chart, attachment=self) for chart in self.original)

    def losses(self) -> list[Loss]:
        return [Loss("long-mines", self.long_mines, "long hurt notes lost their length")]


class DifficultySides(NamedTuple):
    """One difficulty: the player's chart, the opponent's, or both in that order."""

    charts: tuple[Chart, ...]

    @property
    def lead(self) -> Chart:
        """The chart whose name, tempo and events stand for both."""
        return self.charts[0]

    @property
    def cast(self) -> Cast:
        attachment = self.lead.attachment
        return attachment.cast if isinstance(attachment, FunkinFile) else Cast()

    @property
    def first_ms(self) -> float:
        return min((chart.start_ms for chart in self.charts if chart.notes), default=0)

    def cues(self, lyrics: Lyrics) -> tuple[Event, ...]:
        return EventTracks(self.lead.events, self.lead.scroll, lyrics).cues()

    def notes(self, side: Side) -> Sequence[Note]:
        return next((chart.notes for chart in self.charts if chart.side is side), ())


def pair_sides(charts: Iterable[Chart]) -> list[DifficultySides]:
    """Pair charts by name and side. Those from different Funkin files stay apart."""
    pairs: list[dict[bool, Chart]] = []
    latest: dict[object, dict[bool, Chart]] = {}
    for chart in charts:
        file = id(chart.attachment) if isinstance(chart.attachment, FunkinFile) else None
        key, is_opponent = (chart.name, file), chart.side is Side.OPPONENT
        if key not in latest or is_opponent in latest[key]:
            latest[key] = {}
            pairs.append(latest[key])
        latest[key][is_opponent] = chart
    return [DifficultySides(tuple(pair[side] for side in sorted(pair))) for pair in pairs]


def sided_charts(
    blank: Chart, timed: dict[Side, list[TimedNote]], player_keys: int | None = None
) -> tuple[Chart, ...]:
    """`blank` filled in for each side that has notes, the player's first. This uses up `timed`."""
    sides = [side for side in Side if timed[side]] or [Side.PLAYER]
    keys = {Side.PLAYER: player_keys or blank.keys, Side.OPPONENT: blank.keys}
    return tuple(
        replace(
            blank,
            keys=keys[side],
            side=side,
            notes=NoteTable.from_times(blank.tempo, timed.pop(side)),
        )
        for side in sides
    )


@lru_cache(maxsize=1024)
def detail_of(type_name: str) -> Detail | None:
    """One object for all the notes of a type. Forks call a plain note "normal"."""
    return Detail(type=type_name) if type_name and type_name != "normal" else None


def timed_note(time_ms: float, lane: int, length: float, type_name: str, origin: int) -> TimedNote:
    """A note as all three formats give it. `type_name` is Psych's."""
    if type_name == HURT_NOTE:
        return time_ms, lane, Kind.MINE, time_ms, None, origin
    detail = detail_of(type_name)
    if length > 0:
        return time_ms, lane, Kind.HOLD, time_ms + length, detail, origin
    return time_ms, lane, Kind.HOLD if length else Kind.TAP, time_ms, detail, origin


def type_of(note: Note) -> str:
    """Psych's name for a note's type; empty for a plain note."""
    if note.kind is Kind.MINE:
        return HURT_NOTE
    return note.detail.type if note.detail else ""


def usable_bpm(value: object) -> float | None:
    value = with_point(value) if isinstance(value, str) else value
    bpm = None if value is True else number(value)
    return bpm if bpm and _SLOWEST_BPM <= bpm <= _FASTEST_BPM else None


def bad_bpm(value: object, position: str, time_ms: float, path: str = "") -> Notice:
    message = f"the BPM must be a number above 0, but is {text_of(value)[:20] or 'missing'}"
    return Notice(Fault.BAD_BPM, message, position, time_ms, path=path)


def no_tempo(position: str | None, path: str = "") -> Notice:
    message = f"the song has no usable BPM; {FALLBACK_BPM:g} was assumed"
    return Notice(Fault.NO_TEMPO, message, position, path=path)


def not_a_note(entry: object, position: str, time_ms: float | None = None) -> Notice:
    return Notice(Fault.SKIPPED_NOTE, f"not a note: {text_of(entry)[:60]}", position, time_ms)


def not_an_event(entry: object, position: str, path: str = "") -> Notice:
    return Notice(Fault.SKIPPED, f"not an event: {text_of(entry)[:60]}", position, path=path)


def usable_speed(value: object) -> float:
    """A chart's scroll speed, which the games take as 1 if there is none."""
    speed = number(value) or 0
    return speed if speed >= 0.001 else 1.0


def song_id(song: Song, family: type[FunkinFile]) -> str:
    """The name that a song's folders go by: the one it had in this format, or else its title."""
    file = song.attachment
    if isinstance(file, family) and file.title == song.title and file.song_id:
        return file.song_id
    return song.title_roman or song.title  # The menus have only Latin letters.


def credit_fields(song: Song, creator: str = "") -> dict[str, str]:
    """Who made the song and who charted it, by the keys that all three formats use."""
    fields = {"artist": song.artist, "charter": creator or song.creator}
    return {key: text for key, text in fields.items() if text}


def level_field(chart: Chart) -> dict[str, float]:
    return {} if chart.level is None else {LEVEL_KEY: tidy(chart.level)}


def menu_order(pairs: Sequence[DifficultySides]) -> list[int]:
    """The places of the difficulties in `pairs`, easiest first. Helper charts are left out."""
    offered = [at for at, pair in enumerate(pairs) if not pair.lead.is_helper]
    return [offered[at] for at in easiest_first([pairs[at].lead for at in offered])]


def difficulty_slug(pair: DifficultySides) -> str:
    return safe_slug(pair.lead.name, "normal")


def difficulty_name(written: str) -> str:
    """`Very Hard` for `very-hard`."""
    words = re.split(r"[-\s]", written)
    return " ".join(word[:1].upper() + word[1:] for word in words).strip() or "Normal"


class AudioFolder(NamedTuple):
    """The tracks of one folder, by lower-case name. Paths are relative to the chart."""

    path: str
    tracks: dict[str, str]

    def track(self, name: str) -> str:
        """Where the track of this name is, or would be."""
        return self.tracks.get(name.lower()) or posixpath.join(self.path, f"{name}.ogg")

    def present(self, *names: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.track(n) for n in names if n.lower() in self.tracks))


def audio_folder(source: Source, paths: Sequence[str], instrumental: str = "Inst") -> AudioFolder:
    """The first of `paths` that has the instrumental, else the chart's own folder if that has."""
    for path in (*paths, ""):
        folder = source.tree.find(source.folder, path, is_folder=True)
        listed = () if folder is None else source.tree.matching(folder, _TRACK)
        names = [posixpath.splitext(name) for name in listed]
        tracks = {
            stem.lower(): posixpath.join(path, stem + suffix)
            for wanted in reversed(_SUFFIXES)
            for stem, suffix in names
            if suffix.lower() == wanted
        }
        if instrumental.lower() in tracks:
            return AudioFolder(path, tracks)
    return AudioFolder(paths[0] if paths else "", {})


def mod_audio_paths(source: Source, names: Iterable[str]) -> list[str]:
    """Where a mod keeps the audio of a song called one of `names`."""
    if in_charts(source.folder.split("/")):
        return ["../song"]
    reach = mod_reach(source.folder.split("/"))
    return [f"{'../' * up}songs/{name}" for name in names if name for up in range(reach, 1, -1)]


def voices(song: Song) -> list[str]:
    return [stem for stem in song.stems if stem_of(stem).lower().startswith(("voice", "vocal"))]


def split_voices(song: Song) -> tuple[list[str], list[str]]:
    """The player's voice tracks and the opponent's. Unless they are told apart, all come first."""
    sung, file = voices(song), song.attachment
    if isinstance(file, FunkinFile):
        for names in (file.opponent_tracks, (SPLIT_VOICES[1], f"Voices-{file.cast.opponent}")):
            wanted = {name.lower() for name in names}
            opponent = [stem for stem in sung if stem_of(stem).lower() in wanted]
            if 0 < len(opponent) < len(sung):
                return [stem for stem in sung if stem not in opponent], opponent
    return sung, []


def voice_plan(song: Song) -> dict[str, list[str]]:
    """The voice tracks by the names that Psych 1.0 gives them."""
    player, opponent = split_voices(song)
    return (
        dict(zip(SPLIT_VOICES, (player, opponent), strict=True)) if opponent else {"Voices": player}
    )


def instrumental(song: Song) -> list[str]:
    """The tracks to mix into Inst. The game mutes Voices on a miss, so only singing goes there."""
    sung = voices(song)
    return [song.audio, *(stem for stem in song.stems if stem not in sung)]
