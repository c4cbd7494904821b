"""The part of V-Slice's metadata that chartkit uses, and the tempo map in it."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from chartkit.documents import json_values
from chartkit.documents.json_schema import Lenient
from chartkit.documents.json_values import Json, OriginalJson
from chartkit.documents.source import Source
from chartkit.documents.text import comma_notices
from chartkit.formats.funkin import KEYS, PICO_SPEAKER, common
from chartkit.formats.funkin.common import Cast, difficulty_name
from chartkit.formats.funkin.events import tracks_of
from chartkit.formats.funkin.vslice import Name
from chartkit.formats.funkin.vslice.events import cue_of
from chartkit.formats.funkin.vslice.layout import VSliceFile, find_audio, type_name, voice_names
from chartkit.model import Chart, Fault, Meter, Notice, Side, Song, TempoMap
from chartkit.model.difficulty import tier_of_name
from chartkit.model.notes import TimedNote
from chartkit.model.song import HELPER_CHART

_Number = Annotated[float, Field(gt=-json_values.HUGE, lt=json_values.HUGE)]
_Count = Annotated[int, Field(le=1_000_000)]


class _Part(Lenient):
    model_config = ConfigDict(alias_generator=to_camel)


class TimeChange(_Part):
    t: _Number = 0
    bpm: Any = None  # A bad one is a fault of the chart, which still loads.
    n: _Count = 4
    d: _Count = 4


class Characters(_Part):
    player: str = ""
    opponent: str = ""
    girlfriend: str = ""
    instrumental: str = ""
    player_vocals: list[str] | None = None
    opponent_vocals: list[str] | None = None

    def singers(self) -> list[list[str]]:
        """The player's, and the opponent's."""
        sides = ((self.player_vocals, self.player), (self.opponent_vocals, self.opponent))
        return [[own] if names is None else names for names, own in sides]


class PlayData(_Part):
    difficulties: list[str] = Field(default_factory=list)
    characters: Characters = Characters()
    stage: str = ""
    note_style: str = "funkin"
    ratings: dict[str, _Number | None] = Field(default_factory=dict)

    def own_settings(self) -> tuple[str, ...]:
        style = () if self.note_style == "funkin" else ("noteStyle",)
        return style if self.characters.girlfriend else (*style, common.NO_GIRLFRIEND)


class Offsets(_Part):
    instrumental: _Number = 0
    vocals: dict[str, _Number | None] = Field(default_factory=dict)


class Metadata(_Part):
    song_name: str = ""
    artist: str = ""
    charter: str = ""
    offsets: Offsets = Offsets()
    time_changes: list[TimeChange] = Field(default_factory=list)
    play_data: PlayData = PlayData()

    def tempo(self, notices: list[Notice], path: str) -> TempoMap:
        points = []
        offset_ms = self.offsets.instrumental
        for index, change in sorted(enumerate(self.time_changes), key=lambda pair: pair[1].t):
            time_ms = max(change.t, 0) - offset_ms
            meter = Meter(change.n, change.d) if min(change.n, change.d) > 0 else Meter()
            notices += comma_notices("the BPM", change.bpm, f"timeChanges[{index}].bpm", path)
            if bpm := common.usable_bpm(change.bpm):
                points.append((time_ms, bpm, meter))
            else:
                notices.append(
                    common.bad_bpm(change.bpm, f"timeChanges[{index}].bpm", time_ms, path)
                )
        if not points:
            notices.append(common.no_tempo("timeChanges" if path else None, path))
            return replace(TempoMap.constant(common.FALLBACK_BPM, 0.0 - offset_ms), seeded=False)
        return TempoMap.from_times(points)


def read(source: Source) -> Song:
    root = json_values.parse(source)
    if not isinstance(root.get("notes"), dict):
        raise source.error("a V-Slice chart needs an object of difficulties here", "notes")
    name = Name.of_chart(source.stem)
    notices: list[Notice] = []
    beside = source.neighbour(name.file("metadata"))
    if not beside:
        message = f"{name.file('metadata')}, which holds the title and the BPM, is missing"
        notices.append(Notice(Fault.REFUSED, message))
    meta = (
        json_values.validate(Metadata, json_values.parse(beside), beside) if beside else Metadata()
    )
    play, offset_ms = meta.play_data, meta.offsets.instrumental
    people = play.characters
    tempo = meta.tempo(notices, beside.label if beside else "")
    events = _timed_events(root, offset_ms, notices)
    title = meta.song_name or name.song
    if name.variation.casefold() not in title.casefold():
        title += f" ({difficulty_name(name.variation)})"  # Elsewhere it is a song of its own.
    instrumental = f"Inst-{people.instrumental}" if people.instrumental else "Inst"
    stored_json, stored_meta = OriginalJson.of(source), OriginalJson.of(beside) if beside else None

    players, opponents = people.singers()
    opponent_tracks = tuple(track for each in opponents for track in voice_names(each, name))
    lists = root["notes"]
    places = {difficulty: at for at, difficulty in enumerate(play.difficulties)}
    filled = sorted(filter(lists.get, lists), key=lambda each: places.get(each, len(places)))
    speeds = json_values.dict_of(root.get("scrollSpeed"))
    charts: list[Chart] = []
    for difficulty in filled or list(lists)[:1] or ["normal"]:
        speed = common.usable_speed(speeds.get(difficulty, speeds.get("default")))
        tracks = tracks_of(cue_of(entry, time_ms, tempo, speed) for time_ms, entry in events)
        entries = lists.pop(difficulty, None) or []
        timed, long_mines = _read_notes(entries, difficulty, offset_ms, notices)
        stage = play.stage or "mainStage"
        is_unlisted = bool(places) and difficulty not in places and tier_of_name(difficulty) is None
        is_helper = difficulty == PICO_SPEAKER or is_unlisted
        blank = Chart(
            keys=KEYS,
            tempo=tempo,
            name=difficulty if is_helper else difficulty_name(difficulty),
            unplayable_reason=HELPER_CHART if is_helper else "",
            level=play.ratings.get(difficulty) or None,
            creator=meta.charter,
            scroll=tracks.scroll,
            events=tracks.events,
        )
        file = VSliceFile(
            cast=Cast.of(people.player, people.opponent, people.girlfriend, stage, speed=speed),
            title=title,
            song_id=name.song,
            cues=tracks.cues(),
            long_mines=long_mines,
            stored_json=stored_json,
            metadata=stored_meta,
            variation=name.variation,
            difficulty=difficulty,
            instrumental=instrumental,
            offset_ms=offset_ms,
            original=common.sided_charts(blank, timed),
            opponent_tracks=opponent_tracks,
            own_settings=play.own_settings() if beside else (),
            voice_offsets=0 if charts else sum(map(bool, meta.offsets.vocals.values())),
        )
        charts += file.charts()
    audio, stems = find_audio(source, name, instrumental, players + opponents)
    return Song(
        title=title,
        artist=meta.artist,
        creator=meta.charter,
        charts=tuple(charts),
        lyrics=tracks.lyrics,
        audio=audio,
        stems=stems,
        notices=tuple(notices),
        attachment=charts[0].attachment,
    )


def _timed_events(root: Json, offset_ms: float, notices: list[Notice]) -> list[tuple[float, Json]]:
    events = []
    for index, entry in enumerate(json_values.list_of(root.get("events"))):
        if (time_ms := json_values.number(json_values.dict_of(entry).get("t"))) is not None:
            events.append((time_ms - offset_ms, entry))
        else:
            notices.append(common.not_an_event(entry, f"events[{index}]"))
    return events


def _read_notes(
    entries: object, difficulty: str, offset_ms: float, notices: list[Notice]
) -> tuple[dict[Side, list[TimedNote]], int]:
    """The notes of each side, and how many hurt notes have a tail."""
    timed: dict[Side, list[TimedNote]] = {side: [] for side in Side}
    strumlines = list(timed.values())
    long_mines = 0
    if not isinstance(entries, list):
        notices.append(Notice(Fault.SKIPPED_NOTE, "not a list of notes", f"notes.{difficulty}"))
    for index, entry in enumerate(json_values.list_of(entries)):
        fields = json_values.dict_of(entry)
        time_ms, lane = json_values.number(fields.get("t")), json_values.number(fields.get("d"))
        if time_ms is not None and lane is not None and 0 <= lane < 2 * KEYS:
            strumline, direction = divmod(int(lane), KEYS)
            length, name = json_values.number(fields.get("l")) or 0, type_name(fields.get("k"))
            long_mines += name == common.HURT_NOTE and length > 0
            note = common.timed_note(time_ms - offset_ms, direction, length, name, index + 1)
            strumlines[strumline].append(note)
            continue
        path = f"notes.{difficulty}[{index}]"
        if time_ms is None or lane is None:
            notices.append(common.not_a_note(entry, path))
        else:
            message = f"lane {lane:g} is on neither side; the lanes are 0 to {2 * KEYS - 1}"
            notices.append(Notice(Fault.LANE_RANGE, message, path, time_ms - offset_ms))
    return timed, long_mines
