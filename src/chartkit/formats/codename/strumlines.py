"""Strumlines: whose they are, and the notes that they hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from chartkit.formats._funkin import HURT_NOTE, Cast, not_a_note, timed_note
from chartkit.formats._funkin_cues import GIRLFRIEND, OPPONENT, PLAYER, character
from chartkit.formats._funkin_record import EXTRA_KEYS, KEYS
from chartkit.formats._json import Json, dict_of, list_of, number, text_of
from chartkit.model import Fault, Notice, Side
from chartkit.model.notes import TimedNote

_TYPES = {OPPONENT: 0, PLAYER: 1, GIRLFRIEND: 2}
_POSITIONS = {OPPONENT: "dad", PLAYER: "boyfriend", GIRLFRIEND: "girlfriend"}
_SIDES: dict[float, Side] = {0: Side.OPPONENT, 1: Side.PLAYER}
# Kinds of note, by Psych's names and then by Codename's.
_NAMES = {"Alt Animation": "Alt Anim Note", "No Animation": "No Anim Note"}
_PSYCH_NAMES = {own: psych for psych, own in _NAMES.items()} | {"Default Note": "", "normal": ""}


def lines_of(root: Json) -> list[Json]:
    return [dict_of(line) for line in list_of(root.get("strumLines"))]


def side_of(line: Json) -> Side | None:
    return _SIDES.get(number(line.get("type")) or 0)


def who_is(line: Json) -> str:
    """Which of the three characters a strumline shows, by where it stands."""
    side = side_of(line)
    return character(line.get("position")) or (side.value if side else GIRLFRIEND)


def cast_names(lines: Sequence[Json]) -> list[object]:
    """The first character of the player, the opponent and the girlfriend."""
    found = {who_is(line): list_of(line.get("characters")) for line in reversed(lines)}
    return [next(iter(found.get(who, ())), None) for who in (PLAYER, OPPONENT, GIRLFRIEND)]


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
        self.listed = list_of(root.get("noteTypes"))
        names = (_PSYCH_NAMES.get(text, text) for text in map(text_of, self.listed))
        self._names: dict[float | None, str] = dict(enumerate(names, 1))
        self._numbers = {name: at for at, name in self._names.items()} | {"": 0}

    def name(self, stored: object) -> str:
        return self._names.get(number(stored), "") if stored else ""

    def number(self, name: str) -> float | None:
        if name not in self._numbers:
            self.listed.append(_NAMES.get(name, name))
            self._numbers[name] = len(self.listed)
        return self._numbers[name]


class NoteReader:
    """Gathers the notes of each side, from however many strumlines it has."""

    def __init__(self, root: Json, notices: list[Notice]) -> None:
        self._types, self._notices = NoteTypes(root), notices
        self.timed: dict[Side, list[TimedNote]] = {side: [] for side in Side}
        self.keys = dict.fromkeys(Side, 0)
        self.first_origins: list[int] = []
        self.extra_notes = self.long_mines = 0
        origin = 1
        for index, line in enumerate(lines_of(root)):
            self.first_origins.append(origin)
            entries = list_of(line.pop("notes", None))
            if (side := side_of(line)) and entries:
                self._read(entries, side, line, f"strumLines[{index}]")
            else:
                self.extra_notes += len(entries)
            origin += len(entries)

    def _read(self, entries: list[Any], side: Side, line: Json, path: str) -> None:
        notes, first, used = self.timed[side], self.first_origins[-1], 0
        for index, entry in enumerate(entries):
            fields = dict_of(entry)
            time_ms, lane = number(fields.get("time")), number(fields.get("id"))
            if time_ms is not None and lane is not None and 0 <= lane < EXTRA_KEYS[-1]:
                length, name = number(fields.get("sLen")) or 0, self._types.name(fields.get("type"))
                self.long_mines += name == HURT_NOTE and length > 0
                notes.append(timed_note(time_ms, int(lane), length, name, first + index))
                used = max(used, int(lane) + 1)
                continue
            position = f"{path}.notes[{index}]"
            if time_ms is None or lane is None:
                self._notices.append(not_a_note(entry, position, time_ms))
            else:
                message = f"the strumline has no column {lane:g}"
                self._notices.append(Notice(Fault.LANE_RANGE, message, position, time_ms))
        stated = key_count(line)
        if used > stated:  # Scripts add keys in the middle of a song.
            message = f"the strumline has {stated} keys but notes for {used}; {used} were taken"
            self._notices.append(Notice(Fault.GUESSED, message, path))
        self.keys[side] = max(self.keys[side], stated, used)


def key_count(line: Json) -> int:
    count = number(line.get("keyCount"))
    return int(count) if count and count in EXTRA_KEYS else KEYS
