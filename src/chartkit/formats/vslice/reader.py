"""Read a V-Slice chart, with the metadata beside it."""

from __future__ import annotations

from chartkit.documents.source import Source
from chartkit.formats._funkin import (
    HURT_NOTE,
    Cast,
    difficulty_name,
    not_a_note,
    not_an_event,
    sided_charts,
    timed_note,
    usable_speed,
)
from chartkit.formats._funkin_cues import tracks_of
from chartkit.formats._funkin_record import KEYS
from chartkit.formats._json import Json, Kept, dict_of, list_of, number, parse, validate
from chartkit.formats.vslice import Name
from chartkit.formats.vslice.attachment import STAGES, VSliceFile, type_name
from chartkit.formats.vslice.events import cue_of
from chartkit.formats.vslice.layout import find_audio
from chartkit.formats.vslice.metadata import Metadata
from chartkit.model import Chart, Fault, Notice, Side, Song
from chartkit.model.notes import TimedNote

_PSYCH_STAGES = {own: psych for psych, own in STAGES.items()}


def read(source: Source) -> Song:
    root = parse(source)
    if not isinstance(root.get("notes"), dict):
        raise source.error("a V-Slice chart needs an object of difficulties here", "notes")
    name = Name.of_chart(source.stem)
    notices: list[Notice] = []
    beside = source.neighbour(name.file("metadata"))
    if not beside:
        message = f"{name.file('metadata')}, which holds the title and the BPM, is missing"
        notices.append(Notice(Fault.REFUSED, message))
    meta = validate(Metadata, parse(beside), beside) if beside else Metadata()
    play, offset_ms = meta.play_data, meta.offsets.instrumental
    people = play.characters
    tempo = meta.tempo(notices, beside.label if beside else "")
    events = _timed_events(root, offset_ms, notices)
    title = meta.song_name or name.song
    if name.variation.casefold() not in title.casefold():
        title += f" ({difficulty_name(name.variation)})"  # Elsewhere it is a song of its own.
    instrumental = f"Inst-{people.instrumental}" if people.instrumental else "Inst"
    kept, kept_meta = Kept.of(source), Kept.of(beside) if beside else None

    lists = root["notes"]
    places = {difficulty: at for at, difficulty in enumerate(play.difficulties)}
    filled = sorted(filter(lists.get, lists), key=lambda each: places.get(each, len(places)))
    speeds = dict_of(root.get("scrollSpeed"))
    charts: list[Chart] = []
    for difficulty in filled or list(lists)[:1] or ["normal"]:
        speed = usable_speed(speeds.get(difficulty, speeds.get("default")))
        tracks = tracks_of(cue_of(entry, time_ms, tempo, speed) for time_ms, entry in events)
        entries = lists.pop(difficulty, None) or []
        timed, long_mines = _read_notes(entries, difficulty, offset_ms, notices)
        stage = _PSYCH_STAGES.get(play.stage, play.stage)
        blank = Chart(
            keys=KEYS,
            tempo=tempo,
            name=difficulty_name(difficulty),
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
            kept=kept,
            metadata=kept_meta,
            variation=name.variation,
            difficulty=difficulty,
            instrumental=instrumental,
            offset_ms=offset_ms,
            original=sided_charts(blank, timed),
            voice_offsets=0 if charts else sum(map(bool, meta.offsets.vocals.values())),
        )
        charts += file.charts()
    audio, stems = find_audio(source, name, instrumental, people.singers())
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
    for index, entry in enumerate(list_of(root.get("events"))):
        if (time_ms := number(dict_of(entry).get("t"))) is not None:
            events.append((time_ms - offset_ms, entry))
        else:
            notices.append(not_an_event(entry, f"events[{index}]"))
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
    for index, entry in enumerate(list_of(entries)):
        fields = dict_of(entry)
        time_ms, lane = number(fields.get("t")), number(fields.get("d"))
        if time_ms is not None and lane is not None and 0 <= lane < 2 * KEYS:
            strumline, direction = divmod(int(lane), KEYS)
            length, name = number(fields.get("l")) or 0, type_name(fields.get("k"))
            long_mines += name == HURT_NOTE and length > 0
            note = timed_note(time_ms - offset_ms, direction, length, name, index + 1)
            strumlines[strumline].append(note)
            continue
        path = f"notes.{difficulty}[{index}]"
        if time_ms is None or lane is None:
            notices.append(not_a_note(entry, path))
        else:
            message = f"lane {lane:g} is on neither side; the lanes are 0 to {2 * KEYS - 1}"
            notices.append(Notice(Fault.LANE_RANGE, message, path, time_ms - offset_ms))
    return timed, long_mines
