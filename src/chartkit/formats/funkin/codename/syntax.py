"""Codename's strumlines, a chart as it was read, and where a song's files go."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from chartkit.documents import json_values
from chartkit.documents.json_values import Json, OriginalJson, fields_text, text_of
from chartkit.documents.source import Source
from chartkit.documents.text import stem_of
from chartkit.formats.base import AudioPlan, WriteOptions
from chartkit.formats.funkin import EXTRA_KEYS, KEYS, common, safe_slug
from chartkit.formats.funkin.codename import Home
from chartkit.formats.funkin.common import Cast, FunkinFile
from chartkit.formats.funkin.events import GIRLFRIEND, OPPONENT, PLAYER, character
from chartkit.model import Fault, Loss, Note, Notice, Side, Song
from chartkit.model.notes import TimedNote

_TYPES = {OPPONENT: 0, PLAYER: 1, GIRLFRIEND: 2}
_POSITIONS = {OPPONENT: "dad", PLAYER: "boyfriend", GIRLFRIEND: "girlfriend"}
_SIDES: dict[float, Side] = {0: Side.OPPONENT, 1: Side.PLAYER}
# Kinds of note, by Psych's names and then by Codename's.
TYPE_NAMES = {"Alt Animation": "Alt Anim Note", "No Animation": "No Anim Note"}
_PSYCH_NAMES = {own: psych for psych, own in TYPE_NAMES.items()} | {
    "Default Note": "",
    "normal": "",
}


def lines_of(root: Json) -> list[Json]:
    return [json_values.dict_of(line) for line in json_values.list_of(root.get("strumLines"))]


def side_of(line: Json) -> Side | None:
    return _SIDES.get(json_values.number(line.get("type")) or 0)


def who_is(line: Json) -> str:
    """Which of the three characters a strumline shows, by where it stands."""
    side = side_of(line)
    return character(line.get("position")) or (side.value if side else GIRLFRIEND)


def cast_names(lines: Sequence[Json]) -> list[object]:
    """The first character of the player, the opponent and the girlfriend."""
    found = {who_is(line): json_values.list_of(line.get("characters")) for line in reversed(lines)}
    return [next(iter(found.get(who, ())), None) for who in (PLAYER, OPPONENT, GIRLFRIEND)]


def own_settings(lines: Sequence[Json]) -> tuple[str, ...]:
    """What a port changes in the cast: it shows just one character in each of three places."""
    shown = [
        (who_is(line), text_of(name))
        for line in lines
        for name in json_values.list_of(line.get("characters"))
    ]
    firsts = dict(reversed(shown))
    extras = tuple(f"the extra character {name}" for who, name in shown if name != firsts[who])
    return extras if GIRLFRIEND in firsts else (*extras, common.NO_GIRLFRIEND)


def new_line(who: str, cast: Cast, keys: int) -> Json:
    name = {PLAYER: cast.player, OPPONENT: cast.opponent, GIRLFRIEND: cast.girlfriend}[who]
    return {
        "type": _TYPES[who],
        "position": _POSITIONS[who],
        "characters": [name],
        "visible": who != GIRLFRIEND,
        "keyCount": keys,
        "notes": [],
    }


def new_lines(cast: Cast, keys: int) -> list[Json]:
    return [new_line(who, cast, keys) for who in _TYPES]


class NoteTypes:
    """A chart's list of type names. A note gives a number in it, counted from 1."""

    def __init__(self, root: Json) -> None:
        self.listed = json_values.list_of(root.get("noteTypes"))
        names = (_PSYCH_NAMES.get(text, text) for text in map(json_values.text_of, self.listed))
        self._names: dict[float | None, str] = dict(enumerate(names, 1))
        self._numbers = {name: at for at, name in self._names.items()} | {"": 0}

    def name(self, stored: object) -> str:
        return self._names.get(json_values.number(stored), "") if stored else ""

    def number(self, name: str) -> float | None:
        if name not in self._numbers:
            self.listed.append(TYPE_NAMES.get(name, name))
            self._numbers[name] = len(self.listed)
        return self._numbers[name]


class NoteReader:
    """Collects the notes of each side, from however many strumlines it has."""

    def __init__(self, root: Json, notices: list[Notice]) -> None:
        self._types, self._notices = NoteTypes(root), notices
        self.timed: dict[Side, list[TimedNote]] = {side: [] for side in Side}
        self.keys = dict.fromkeys(Side, 0)
        self.first_origins: list[int] = []
        self.extra_notes = self.long_mines = 0
        origin = 1
        for index, line in enumerate(lines_of(root)):
            self.first_origins.append(origin)
            entries = json_values.list_of(line.pop("notes", None))
            if (side := side_of(line)) and entries:
                self._read(entries, side, line, f"strumLines[{index}]")
            else:
                self.extra_notes += len(entries)
            origin += len(entries)

    def _read(self, entries: list[Any], side: Side, line: Json, path: str) -> None:
        notes, first, used = self.timed[side], self.first_origins[-1], 0
        for index, entry in enumerate(entries):
            fields = json_values.dict_of(entry)
            time_ms, lane = (
                json_values.number(fields.get("time")),
                json_values.number(fields.get("id")),
            )
            if time_ms is not None and lane is not None and 0 <= lane < EXTRA_KEYS[-1]:
                length, name = (
                    json_values.number(fields.get("sLen")) or 0,
                    self._types.name(fields.get("type")),
                )
                self.long_mines += name == common.HURT_NOTE and length > 0
                notes.append(common.timed_note(time_ms, int(lane), length, name, first + index))
                used = max(used, int(lane) + 1)
                continue
            position = f"{path}.notes[{index}]"
            if time_ms is None or lane is None:
                self._notices.append(common.not_a_note(entry, position, time_ms))
            else:
                message = f"the strumline has no column {lane:g}"
                self._notices.append(Notice(Fault.LANE_RANGE, message, position, time_ms))
        stated = key_count(line)
        if used > stated:  # Scripts add keys in the middle of a song.
            message = f"the strumline has {stated} keys but notes for {used}; {used} were taken"
            self._notices.append(Notice(Fault.GUESSED, message, path))
        self.keys[side] = max(self.keys[side], stated, used)


def key_count(line: Json) -> int:
    count = json_values.number(line.get("keyCount"))
    return int(count) if count and count in EXTRA_KEYS else KEYS


@dataclass(frozen=True)
class CodenameFile(FunkinFile):
    """A note's `origin` is its number among the entries of all strumlines, counted from 1."""

    family = "codename"

    meta: OriginalJson | None
    events_file: OriginalJson | None
    difficulty: str
    start_bpm: float  # The meta's, which an event at time 0 can override.
    first_origins: tuple[int, ...]  # Of each strumline.
    extra_notes: int

    def locate(self, note: Note) -> str | None:
        if not note.origin:
            return None
        line = bisect_right(self.first_origins, note.origin) - 1
        return f"strumLines[{line}].notes[{note.origin - self.first_origins[line]}]"

    @cached_property
    def _entries(self) -> list[tuple[int, object]]:
        lines = enumerate(lines_of(self.stored_json.parse()))
        return [
            (at, entry) for at, line in lines for entry in json_values.list_of(line.get("notes"))
        ]

    def as_written(self, note: Note, keys: int) -> str:
        """The strumline counts, since one side can have several, each with its own singer."""
        entries = self._entries[note.origin - 1 : note.origin]
        return "".join(f"{line} {fields_text(entry, 'time')}" for line, entry in entries)

    def losses(self) -> list[Loss]:
        message = "notes of extra strumlines, which the game plays by itself, were left out"
        return [*super().losses(), Loss("extra-strumlines", self.extra_notes, message)]


def find_audio(
    source: Source, home: Home, ending: str, voice_endings: Sequence[str]
) -> tuple[str, tuple[str, ...]]:
    """The instrumental and the voices. A difficulty may have its own of each."""
    paths = [f"{home.path}song"] if home.path or source.names_in("song") else []
    own = f"-{source.stem}"
    folder = common.audio_folder(source, paths, f"Inst{ending}{own}")
    if folder.tracks:
        ending += own
    else:
        folder = common.audio_folder(source, paths, f"Inst{ending}")
    found = (folder.present(f"Voices{each}{own}", f"Voices{each}")[:1] for each in voice_endings)
    return folder.track(f"Inst{ending}"), tuple(dict.fromkeys(s for one in found for s in one))


def folder_name(song: Song, options: WriteOptions) -> str:
    return options.song_id or safe_slug(common.song_id(song, CodenameFile))


def audio_plan(song: Song, options: WriteOptions) -> AudioPlan:
    if isinstance(song.attachment, CodenameFile):
        name = stem_of(song.audio)
        main = name if name.lower().startswith("inst") else "Inst"
        tracks = {main: common.instrumental(song)} | {
            stem_of(stem): [stem] for stem in common.voices(song)
        }
    else:
        tracks = {"Inst": common.instrumental(song)} | common.voice_plan(song)
    folder = f"songs/{folder_name(song, options)}/song"
    return [(options.path(f"{folder}/{name}"), stems) for name, stems in tracks.items() if stems]
