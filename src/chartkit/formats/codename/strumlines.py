"""Strumlines: whose they are, and their notes, read and written."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from chartkit.formats._funkin import EXTRA_KEYS, HURT_NOTE, KEYS, Cast, Duet, timed_note, type_of
from chartkit.formats._funkin_cues import GIRLFRIEND, OPPONENT, PLAYER, character
from chartkit.formats._funkin_entries import (
    Claims,
    in_time_order,
    kept_length,
    move_object,
    update_times,
)
from chartkit.formats._json import dict_of, list_of, number, text_of, tidy
from chartkit.formats.codename.attachment import CodenameFile, Json
from chartkit.model import Fault, Note, Notice, Retiming, Side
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
        self.not_notes: set[int] = set()
        self.extra_notes = self.long_mines = 0
        origin = 1
        for index, line in enumerate(lines_of(root)):
            self.first_origins.append(origin)
            entries = list_of(line.pop("notes", None))
            if (side := side_of(line)) and entries:
                self._read(entries, side, line, f"strumLines[{index}]")
            else:
                self.extra_notes += len(entries)
                self.not_notes.update(range(origin, origin + len(entries)))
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
            self.not_notes.add(first + index)
            fault, message = Fault.SKIPPED_NOTE, f"not a note: {text_of(entry)[:60]}"
            if time_ms is not None and lane is not None:
                fault, message = Fault.LANE_RANGE, f"the strumline has no column {lane:g}"
            self._notices.append(Notice(fault, message, f"{path}.notes[{index}]", time_ms))
        stated = key_count(line)
        if used > stated:  # Scripts add keys in the middle of a song.
            message = f"the strumline has {stated} keys but notes for {used}; {used} were taken"
            self._notices.append(Notice(Fault.GUESSED, message, path))
        self.keys[side] = max(self.keys[side], stated, used)


def key_count(line: Json) -> int:
    count = number(line.get("keyCount"))
    return int(count) if count and count in EXTRA_KEYS else KEYS


def write_notes(root: Json, duet: Duet, file: CodenameFile | None, move: Retiming) -> None:
    """Put the notes of `duet` in the strumlines, over the entries that they came from."""
    types, lines = NoteTypes(root), lines_of(root)
    stored = [list_of(line.get("notes")) for line in lines]
    claims = Claims(duet, sum(map(len, stored)), file.not_notes if file else ())
    origin = 0
    for line, entries in zip(lines, stored, strict=True):
        kept, side = [], side_of(line)
        for entry in entries:
            origin += 1
            note = claims.notes[origin]
            if note and claims.sides[origin] is not side:
                claims.new[claims.sides[origin]].append(note)
            elif note:
                update_times(entry, ("time", "sLen"), note, 0, move.rate)
                if number(entry["id"]) != note.lane:
                    entry["id"] = note.lane
                if types.name(entry.get("type")) != type_of(note):
                    entry["type"] = types.number(type_of(note))
                kept.append(entry)
            elif file and origin in file.not_notes:
                move_object(entry, "time", move)
                kept.append(entry)
        if entries:
            line["notes"] = kept
    for chart in duet.charts:
        side = chart.side or Side.PLAYER
        own = [line for line in lines if side_of(line) is side]
        if claims.new[side]:
            if not own:
                own.append(new_line(side.value, duet.cast, chart.keys))
                root["strumLines"].append(own[0])
            added = _entries(claims.new[side], types)
            kept = list_of(own[0].get("notes"))
            own[0]["notes"] = in_time_order([*kept, *added], "time") if file else added
        filled = [line for line in own if line.get("notes")]
        used = max((note[1] + 1 for note in chart.notes), default=0)
        if filled and max(used, *map(key_count, filled)) != chart.keys:
            for line in filled:
                line["keyCount"] = chart.keys
    if types.listed:
        root["noteTypes"] = types.listed


def _entries(notes: Iterable[Note], types: NoteTypes) -> list[Json]:
    return [
        {
            "time": tidy(note.time_ms),
            "id": note.lane,
            "sLen": kept_length(note, 0),
            "type": types.number(type_of(note)),
        }
        for note in notes
    ]
