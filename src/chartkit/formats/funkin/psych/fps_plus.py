"""FPS Plus's `fpsplus_1` charts, which have a flat list of notes and no sections."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from chartkit.documents import json_values
from chartkit.documents.json_values import Json, OriginalJson
from chartkit.documents.source import Source
from chartkit.formats.funkin import KEYS, common
from chartkit.formats.funkin.common import Cast, DifficultySides, FunkinFile
from chartkit.formats.funkin.events import tracks_of
from chartkit.formats.funkin.psych import layout
from chartkit.formats.funkin.psych.events import read_events
from chartkit.formats.funkin.psych.forks import FPS_PLUS, in_psych_shape, stored_events
from chartkit.formats.funkin.psych.note_types import NoteType, doubt_notices, scripted
from chartkit.formats.funkin.psych.syntax import FORK_FAMILY
from chartkit.formats.funkin.writing import NOISE_MS, EntryChanges, sustain_to_write
from chartkit.model import Chart, Event, Fault, Note, Notice, Side, Song, Speed, TempoMap
from chartkit.model.notes import TimedNote
from chartkit.model.tempo import merged_changes, row_length
from chartkit.timing.funkin_grid import same_grid, step_length_at, stored_bpm


@dataclass(frozen=True)
class FpsPlusFile(FunkinFile):
    """A note's `origin` is its number in `notes`, counted from 1."""

    family = FORK_FAMILY

    def dialect_name(self) -> str:
        return FPS_PLUS.name

    @cached_property
    def _entries(self) -> list[object]:
        return json_values.list_of(self.stored_json.parse().get("notes"))

    def as_written(self, note: Note, keys: int) -> str:
        if not 0 < note.origin <= len(self._entries):
            return ""
        fields = json_values.dict_of(self._entries[note.origin - 1])
        return json_values.text_of({key: fields[key] for key in sorted(fields) if key != "time"})

    def locate(self, note: Note) -> str | None:
        return f"notes[{note.origin - 1}]" if note.origin else None


def is_fps_plus(root: Json) -> bool:
    return json_values.dict_of(root.get("meta")).get("format") == layout.FPS_PLUS_LABEL


def read(source: Source, root: Json) -> Song:
    header = root["meta"]
    if not isinstance(root.get("notes"), list):
        raise source.error("an FPS Plus chart needs a list of notes here", "notes")
    notices: list[Notice] = []
    tempo = _tempo(json_values.list_of(header.get("bpm")), notices)
    timed = _notes(root["notes"], tempo, notices)
    speed = common.usable_speed(header.get("scroll"))
    tracks = tracks_of(_events(source, speed, notices))
    name = json_values.text_of(header.get("song"))
    difficulty = layout.difficulty_of(source, name) or source.stem
    about = layout.read_about(source, FPS_PLUS.meta_files, difficulty)
    roles = map(header.get, ("player", "opponent", "speaker", "stage"))
    blank = Chart(
        keys=KEYS,
        tempo=tempo,
        name=difficulty,
        level=about.level,
        scroll=tracks.scroll,
        events=tracks.events,
    )
    file = FpsPlusFile(
        cast=Cast.of(*roles, speed=speed),
        title=about.title or name,
        song_id=name,
        cues=tracks.cues(),
        long_mines=0,
        stored_json=OriginalJson.of(source),
        original=common.sided_charts(blank, timed),
    )
    audio, stems = layout.find_audio(source, name, has_voices=True)
    return Song(
        title=file.title,
        artist=about.artist,
        charts=file.charts(),
        lyrics=tracks.lyrics,
        audio=audio,
        stems=stems,
        format="psych",
        notices=tuple(notices),
        attachment=file,
    )


def _tempo(points: list[object], notices: list[Notice]) -> TempoMap:
    """The beat runs on from time 0 through each change."""
    stated: dict[float, float] = {}
    for index, point in enumerate(map(json_values.dict_of, points)):
        time_ms = max(json_values.number(point.get("time")) or 0, 0)
        if bpm := common.usable_bpm(point.get("bpm")):
            stated[time_ms] = bpm
        else:
            notices.append(common.bad_bpm(point.get("bpm"), f"meta.bpm[{index}].bpm", time_ms))
    if not stated:
        notices.append(common.no_tempo("meta.bpm"))
    first = stated[min(stated)] if stated else common.FALLBACK_BPM
    bpms, row, last_ms = {0.0: first}, 0.0, 0.0
    for time_ms, bpm in sorted(stated.items()):
        row = round(row + (time_ms - last_ms) / row_length(bpms[row]), 6)
        bpms[row], last_ms = bpm, time_ms
    return TempoMap(merged_changes(bpms, {}, first))


def _notes(
    entries: list[object], tempo: TempoMap, notices: list[Notice]
) -> dict[Side, list[TimedNote]]:
    """Each side's notes, and the origins of the entries that are no notes."""
    timed: dict[Side, list[TimedNote]] = {side: [] for side in Side}
    doubts: Counter[NoteType] = Counter()
    for index, entry in enumerate(entries):
        fields = json_values.dict_of(entry)
        time_ms, direction = (
            json_values.number(fields.get("time")),
            json_values.number(fields.get("direction")),
        )
        if time_ms is None or direction is None or direction < 0:
            notices.append(common.not_a_note(entry, f"notes[{index}]", time_ms))
            continue
        lane = int(direction) % KEYS
        if direction >= KEYS:
            message = f"direction {direction:g} is past the last of {KEYS}, and was read as {lane}"
            notices.append(Notice(Fault.FOLDED_LANE, message, f"notes[{index}]", time_ms))
        found = scripted(json_values.text_of(fields.get("tag")))
        if found.doubt:
            doubts[found] += 1
        length = _length_ms(fields, tempo, time_ms)
        side = Side.PLAYER if fields.get("player") else Side.OPPONENT
        timed[side].append(common.timed_note(time_ms, lane, length, found.name, index + 1))
    notices += doubt_notices(doubts, "notes")
    return timed


def _length_ms(entry: Json, tempo: TempoMap, time_ms: float) -> float:
    """`length` counts steps at the tempo of the note's head."""
    steps = json_values.number(entry.get("length"))
    return steps * step_length_at(tempo, time_ms + NOISE_MS) if steps else 0


def _events(source: Source, speed: float, notices: list[Notice]) -> list[Event]:
    file = layout.events_file(source)
    if file is None:
        return []
    entries = map(in_psych_shape, stored_events(json_values.parse(file)))
    events = (FPS_PLUS.event(e, speed) for e in read_events(entries, 0, notices, "", file.label))
    return [event for event in events if not isinstance(event, Speed)]


def edit_chart(root: Json, pair: DifficultySides, file: FpsPlusFile) -> None:
    """Make in the chart's own tree the changes of a fix, which moves, resizes or removes notes."""
    tempo, changes = pair.lead.tempo, EntryChanges(pair, file)
    if not same_grid(file.tempo, tempo):
        root["meta"]["bpm"] = [
            {"time": json_values.tidy(tempo.time_at(change.row)), "bpm": stored_bpm(change.bpm)}
            for change in tempo.changes
        ]
    for origin, note in changes.notes.items():
        entry = root["notes"][origin - 1]
        if abs(note.time_ms - float(entry["time"])) > NOISE_MS:
            entry["time"] = json_values.tidy(note.time_ms)
        stored = _length_ms(entry, tempo, note.time_ms)
        if (length := sustain_to_write(note, stored)) != stored:
            # The game holds a note for a whole number of steps.
            entry["length"] = int(length / step_length_at(tempo, note.time_ms + NOISE_MS) + 0.5)
    root["notes"] = [each for at, each in enumerate(root["notes"], 1) if at not in changes.removed]
