"""Read one Codename difficulty, with its song's meta and events files."""

from __future__ import annotations

from dataclasses import replace

from chartkit.documents.json_values import OriginalJson, dict_of, number, parse, text_of
from chartkit.documents.source import Source
from chartkit.formats.funkin import KEYS, common
from chartkit.formats.funkin.codename import Home, syntax
from chartkit.formats.funkin.codename.events import cues_of, read_entries, read_tempo
from chartkit.formats.funkin.codename.syntax import CodenameFile, NoteReader
from chartkit.formats.funkin.common import Cast
from chartkit.formats.funkin.events import tracks_of
from chartkit.model import Chart, Notice, Side, Song
from chartkit.model.notes import by_time


def read(source: Source) -> Song:
    root = parse(source)
    if not isinstance(root.get("strumLines"), list):
        raise source.error("a Codename chart needs a list of strumlines here", "strumLines")
    home, lines = Home.of(source), syntax.lines_of(root)
    meta_file, events_file = home.meta(source), home.events(source)
    meta = parse(meta_file) if meta_file else {}
    meta |= {key: value for key, value in dict_of(root.get("meta")).items() if value is not None}

    notices: list[Notice] = []
    entries = list(read_entries(root, notices))
    if events_file:
        entries += read_entries(parse(events_file), notices, events_file.label)
    entries.sort(key=by_time)
    tempo = read_tempo(meta, entries, notices, meta_file.label if meta_file else "")
    speed = common.usable_speed(root.get("scrollSpeed"))
    tracks = tracks_of(cues_of(entries, list(map(syntax.who_is, lines)), tempo, speed))
    found = NoteReader(root, notices)

    title = text_of(meta.get("displayName") or meta.get("name")) or home.song
    blank = Chart(
        keys=KEYS,
        tempo=tempo,
        name=common.difficulty_name(source.stem.lower()),
        level=number(root.get(common.LEVEL_KEY)),
        creator=text_of(meta.get("charter")),
        scroll=tracks.scroll,
        events=tracks.events,
    )
    charts = (
        replace(chart, keys=found.keys[chart.side or Side.PLAYER] or KEYS)
        for chart in common.sided_charts(blank, found.timed)
    )
    file = CodenameFile(
        cast=Cast.of(*syntax.cast_names(lines), root.get("stage"), speed=speed),
        title=title,
        song_id="-".join(filter(None, home[1:])) if home.path else "",
        cues=tracks.cues(),
        long_mines=found.long_mines,
        stored_json=OriginalJson.of(source),
        meta=OriginalJson.of(meta_file) if meta_file else None,
        events_file=OriginalJson.of(events_file) if events_file else None,
        difficulty=source.stem,
        start_bpm=common.usable_bpm(meta.get("bpm")) or common.FALLBACK_BPM,
        original=tuple(charts),
        first_origins=tuple(found.first_origins),
        extra_notes=found.extra_notes,
        opponent_tracks=tuple(
            f"Voices{line['vocalsSuffix']}"
            for line in lines
            if line.get("vocalsSuffix") and syntax.side_of(line) is Side.OPPONENT
        ),
        own_settings=syntax.own_settings(lines),
    )
    endings = [] if meta.get("needsVoices") is False else [text_of(meta.get("vocalsSuffix"))]
    endings += filter(None, (text_of(line.get("vocalsSuffix")) for line in lines))
    audio, stems = syntax.find_audio(source, home, text_of(meta.get("instSuffix")), endings)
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
