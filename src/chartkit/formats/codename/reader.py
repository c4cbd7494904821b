"""Read one Codename difficulty, with its song's meta and events files."""

from __future__ import annotations

from dataclasses import replace

from chartkit.documents.source import Source
from chartkit.formats._funkin import (
    FALLBACK_BPM,
    Cast,
    difficulty_name,
    sided_charts,
    usable_bpm,
    usable_speed,
)
from chartkit.formats._funkin_cues import tracks_of
from chartkit.formats._funkin_record import KEYS
from chartkit.formats._json import Kept, dict_of, parse, text_of
from chartkit.formats.codename import Home
from chartkit.formats.codename.attachment import CodenameFile
from chartkit.formats.codename.events import cues_of, read_entries
from chartkit.formats.codename.layout import find_audio
from chartkit.formats.codename.strumlines import NoteReader, cast_names, lines_of, who_is
from chartkit.formats.codename.timing import read_tempo
from chartkit.model import Chart, Notice, Side, Song
from chartkit.model.notes import by_time


def read(source: Source) -> Song:
    root = parse(source)
    if not isinstance(root.get("strumLines"), list):
        raise source.error("a Codename chart needs a list of strumlines here", "strumLines")
    home, lines = Home.of(source), lines_of(root)
    meta_file, events_file = home.meta(source), home.events(source)
    meta = parse(meta_file) if meta_file else {}
    meta |= {key: value for key, value in dict_of(root.get("meta")).items() if value is not None}

    notices: list[Notice] = []
    entries = list(read_entries(root, notices))
    if events_file:
        entries += read_entries(parse(events_file), notices, events_file.label)
    entries.sort(key=by_time)
    tempo = read_tempo(meta, entries, notices, meta_file.label if meta_file else "")
    speed = usable_speed(root.get("scrollSpeed"))
    tracks = tracks_of(cues_of(entries, list(map(who_is, lines)), tempo, speed))
    found = NoteReader(root, notices)

    title = text_of(meta.get("displayName") or meta.get("name")) or home.song
    blank = Chart(
        keys=KEYS,
        tempo=tempo,
        name=difficulty_name(source.stem.lower()),
        creator=text_of(meta.get("charter")),
        scroll=tracks.scroll,
        events=tracks.events,
    )
    charts = (
        replace(chart, keys=found.keys[chart.side or Side.PLAYER] or KEYS)
        for chart in sided_charts(blank, found.timed)
    )
    file = CodenameFile(
        cast=Cast.of(*cast_names(lines), root.get("stage"), speed=speed),
        title=title,
        song_id="-".join(filter(None, home[1:])) if home.path else "",
        cues=tracks.cues(),
        long_mines=found.long_mines,
        kept=Kept.of(source),
        meta=Kept.of(meta_file) if meta_file else None,
        events_file=Kept.of(events_file) if events_file else None,
        difficulty=source.stem,
        start_bpm=usable_bpm(meta.get("bpm")) or FALLBACK_BPM,
        original=tuple(charts),
        first_origins=tuple(found.first_origins),
        extra_notes=found.extra_notes,
    )
    endings = [] if meta.get("needsVoices") is False else [text_of(meta.get("vocalsSuffix"))]
    endings += filter(None, (text_of(line.get("vocalsSuffix")) for line in lines))
    audio, stems = find_audio(source, home, text_of(meta.get("instSuffix")), endings)
    return Song(
        title=title,
        artist=text_of(meta.get("artist")),
        creator=blank.creator,
        charts=file.charts(),
        lyrics=tracks.lyrics,
        audio=audio,
        stems=stems,
        notices=tuple(notices),
        attachment=file,
    )
