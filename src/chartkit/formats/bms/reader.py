"""Read a .bms, .bme, .bml or .pms file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import itemgetter

from chartkit.documents.source import Source
from chartkit.errors import LimitError
from chartkit.formats.bms.attachment import BmsFile, file_name
from chartkit.formats.bms.header import read_creator, read_titles
from chartkit.formats.bms.lanes import detect, marked
from chartkit.formats.bms.objects import Found, NoteReader, used_lanes
from chartkit.formats.bms.syntax import Script, number
from chartkit.formats.bms.timeline import BACKGROUND, Placed, Timeline
from chartkit.model import Chart, Detail, Kind, Note, Notice, Song, Sound, TempoMap
from chartkit.model.notes import notes_from_positions


def read(source: Source) -> Song:
    notices: list[Notice] = []
    script = Script(source.text, notices)
    if not (script.data or script.entries or script.headers.keys() & {"TITLE", "BPM"}):
        raise source.error("this is not a BMS chart: it has no line such as #BPM or #00111:01", 1)
    try:
        timeline = Timeline(script, notices)
    except LimitError as error:
        raise LimitError(error.message, source.label) from None
    layout = detect(script, used_lanes(timeline), source.suffix)
    lanes = NoteReader(script, timeline, notices)
    lanes.read(layout)

    samples = {key: file_name(name) for key, (_, name) in script.tables["WAV"].items() if name}
    background = timeline.channels.get(BACKGROUND, [])
    music = _music(script, background, lanes.notes, samples)
    tempo = timeline.tempo()
    if music:
        tempo = replace(tempo, start_ms=0.0 - tempo.time_at(music.row))
    played = [p for p in (*background, *lanes.demoted) if p is not music and p.id in samples]
    played.sort(key=itemgetter(0))
    times = tempo.times_at([placed.row for placed in played])
    notes = _notes(lanes.notes, tempo, samples)

    title, subtitle, name = read_titles(script)
    chart = Chart(
        keys=len(layout.lanes),
        notes=notes,
        tempo=tempo,
        name=name,
        level=number(script.value("PLAYLEVEL")),
        creator=read_creator(script),
        scratch=layout.scratch,
        scroll=timeline.scroll(tempo, max((note.end_ms for note in notes), default=0.0)),
        sounds=tuple(map(Sound, times, (samples[placed.id] for placed in played))),
    )
    song = Song(
        title=title,
        subtitle=subtitle,
        artist=script.value("ARTIST"),
        creator=chart.creator,
        genre=script.value("GENRE"),
        audio=samples.get(music.id, "") if music else "",
        background=file_name(script.value("STAGEFILE") or script.value("BACKBMP")),
        banner=file_name(script.value("BANNER")),
        charts=(chart,),
        notices=tuple(notices),
    )
    file = BmsFile(
        song,
        source.text,
        script,
        timeline,
        layout,
        source.suffix,
        source.encoding,
        lanes.notes,
        played,
        music,
    )
    return file.attached()


def _music(
    script: Script, background: Sequence[Placed], notes: Sequence[Found], samples: Mapping[str, str]
) -> Placed | None:
    """The object that starts the song file: the marked one, or else the chart's only sound."""
    if song_id := marked(script).get("song"):
        return next((placed for placed in background if placed.id == song_id), None)
    heard = [placed for placed in background if placed.id in samples]
    keysounded = any(head.id in samples and kind is not Kind.MINE for _, kind, head, _ in notes)
    return heard[0] if len(heard) == 1 and not keysounded else None


def _notes(found: Sequence[Found], tempo: TempoMap, samples: Mapping[str, str]) -> tuple[Note, ...]:
    details, mine = {key: Detail(name) for key, name in samples.items()}, Kind.MINE
    # A mine's object is its damage, not a sound.
    placed = (
        (head[0], lane, kind, (tail or head)[0], None if kind is mine else details.get(head[1]), at)
        for at, (lane, kind, head, tail) in enumerate(found, 1)
    )
    return notes_from_positions(tempo, placed)
