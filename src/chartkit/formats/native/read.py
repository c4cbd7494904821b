"""Read a chartkit export."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from chartkit.documents.json_values import OriginalJson, parse, validate
from chartkit.documents.source import Source
from chartkit.formats.native import MARKER, VERSION, schema
from chartkit.model import (
    LONG_KINDS,
    Attachment,
    Chart,
    Detail,
    Event,
    Kind,
    LyricLine,
    Lyrics,
    Meter,
    Note,
    NoteTable,
    Pause,
    ScrollTrack,
    Side,
    Song,
    Sound,
    Speed,
    TempoChange,
    TempoMap,
    Warp,
    Word,
    Zoom,
)
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.notes import TimedNote, by_time

# Fields that have the same name and value in the file as in the model.
SONG_FIELDS = (
    "title", "subtitle", "artist", "title_roman", "artist_roman", "creator", "album", "genre",
    "preview_ms", "audio", "background", "banner", "lyrics_file",
)  # fmt: skip
CHART_FIELDS = (
    "name", "keys", "level", "style", "creator", "scratch", "overall_difficulty", "audio",
)  # fmt: skip

_KINDS = {kind.value: kind for kind in Kind}
_NO_DETAIL = (None, None, None, None)


@dataclass(frozen=True)
class Extras(Attachment):
    """The fields that a user has added to the song, or to the chart at `position`."""

    family = "native"

    fields: Mapping[str, Any]
    position: str = ""

    def locate(self, note: Note) -> str | None:
        return f"{self.position}.notes[{note.origin - 1}]" if note.origin else None


@dataclass(frozen=True, kw_only=True)
class Export(Extras):
    """The song's extras, with the file and the song as they were read."""

    json: OriginalJson
    original: Song


def read(source: Source) -> Song:
    root = parse(source)
    if root.get("format") != MARKER:
        raise source.error(f'this is not a chartkit export: it lacks "format": "{MARKER}"', 1)
    version = root.get("version")
    if isinstance(version, int | float) and version > VERSION:
        message = f"this export is version {version}, and this chartkit reads up to {VERSION}"
        raise source.error(f"{message}; update chartkit", "version")
    song = validate(schema.Song, root, source)
    lines = (_line(line, source, f"lyrics[{at}]") for at, line in enumerate(song.lyrics))
    original = Song(
        **{name: getattr(song, name) for name in SONG_FIELDS},
        tags=tuple(song.tags),
        stems=tuple(song.stems),
        lyrics=Lyrics(tuple(sorted(lines, key=by_time))),
        charts=tuple(_chart(chart, source, f"charts[{i}]") for i, chart in enumerate(song.charts)),
    )
    file = Export(song.model_extra or {}, json=OriginalJson.of(source), original=original)
    return replace(original, attachment=file)


def _line(line: schema.LyricLine, source: Source, position: str) -> LyricLine:
    words = tuple(Word(word.time_ms, word.text, word.end_ms) for word in line.words)
    if words and "".join(word.text for word in words) != line.text:
        raise source.error("a line's words must join up to its text", position)
    return LyricLine(line.time_ms, line.text, words, line.end_ms, line.singer)


def _chart(chart: schema.Chart, source: Source, position: str) -> Chart:
    if not (chart.keys or chart.refusal):
        raise source.error("a chart needs at least one key", f"{position}.keys")
    tempo = _tempo(chart.tempo, source, f"{position}.tempo")
    speeds = (Speed(each.time_ms, each.speed, each.jump) for each in chart.scroll.speeds)
    zooms = (Zoom(each.time_ms, each.factor, each.ramp_ms) for each in chart.scroll.zooms)
    events = (Event(each.time_ms, each.name, tuple(each.values)) for each in chart.events)
    sounds = (Sound(each.time_ms, each.sample, each.volume) for each in chart.sounds)
    notes = NoteTable.from_times(tempo, _timed(chart, source, position))
    return Chart(
        **{name: getattr(chart, name) for name in CHART_FIELDS},
        unplayable_reason=chart.refusal,
        side=Side(chart.side) if chart.side else None,
        tempo=tempo,
        scroll=ScrollTrack(tuple(sorted(speeds, key=by_time)), tuple(sorted(zooms, key=by_time))),
        events=tuple(sorted(events, key=by_time)),
        sounds=tuple(sorted(sounds, key=by_time)),
        notes=_on_stored_rows(notes, chart.notes, tempo),
        attachment=Extras(chart.model_extra or {}, position),
    )


def _tempo(stored: schema.Tempo, source: Source, position: str) -> TempoMap:
    tempo = TempoMap(
        tuple(
            TempoChange(c.row, c.bpm, Meter(c.beats, c.unit), c.restart_ms) for c in stored.changes
        ),
        stored.start_ms,
        tuple(sorted((Pause(each.row, each.length_ms) for each in stored.stops), key=by_time)),
        tuple(sorted((Pause(each.row, each.length_ms) for each in stored.delays), key=by_time)),
        tuple(sorted((Warp(each.row, each.rows) for each in stored.warps), key=by_time)),
        stored.seeded,
    )
    for before, segment in pairwise(tempo.segments):
        if segment.arrive_ms < before.leave_ms:
            message = f"the restart_ms at row {segment.row:g} goes back in time"
            raise source.error(message, f"{position}.changes")
    return tempo


def _timed(chart: schema.Chart, source: Source, position: str) -> list[TimedNote]:
    timed: list[TimedNote] = []
    lanes = max(chart.keys, 1)
    for origin, note in enumerate(chart.notes, 1):
        time_ms, end_ms, kind, fault = note.time_ms, note.end_ms, _KINDS[note.kind], ""
        if note.lane >= lanes:
            fault = f"there is no lane {note.lane} in a chart of {chart.keys} keys"
        elif kind not in LONG_KINDS:
            fault = "" if end_ms in (None, time_ms) else f"a {kind} has no end_ms"
        elif end_ms is None or end_ms < time_ms:
            fault = f"a {kind} needs an end_ms that is not before its time_ms"
        if fault:
            raise source.error(fault, f"{position}.notes[{origin - 1}]")
        detail = None
        if (note.sample, note.volume, note.hit_sound, note.type) != _NO_DETAIL:
            volume = 100 if note.volume is None else note.volume
            detail = Detail(note.sample or "", volume, note.hit_sound or 0, note.type or "")
        timed.append(
            (time_ms, note.lane, kind, time_ms if end_ms is None else end_ms, detail, origin)
        )
    return timed


def _on_stored_rows(
    notes: Sequence[Note], stored: Sequence[schema.Note], tempo: TempoMap
) -> tuple[Note, ...]:
    """A warp gives many rows one time, so a stored row counts wherever it suits the note's time."""

    def chosen(row: int | None, nearest: int, time_ms: float) -> int:
        if row is None:
            return nearest
        suits = abs(row - nearest) <= 1 or abs(tempo.time_at(row) - time_ms) <= TOLERANCE_MS
        return row if suits else nearest

    result = []
    for note in notes:
        entry = stored[note.origin - 1]
        if entry.row != note.row or entry.end_row not in (None, note.end_row):
            row = chosen(entry.row, note.row, note.time_ms)
            long = note.kind in LONG_KINDS
            end_row = max(chosen(entry.end_row, note.end_row, note.end_ms), row) if long else row
            note = note._replace(row=row, end_row=end_row)
        result.append(note)
    return tuple(result)
