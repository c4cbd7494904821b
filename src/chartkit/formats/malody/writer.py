"""Write .mc files, one a chart."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from chartkit.formats._beats import song_file
from chartkit.formats._json import dump
from chartkit.formats._sets import chart_stem
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.malody.attachment import MalodyFile
from chartkit.formats.malody.entries import beat_of, row_of, sound_entry
from chartkit.formats.malody.layout import fitted, meta, note_entry, song_entry
from chartkit.formats.malody.rewrite import rewrite
from chartkit.formats.malody.timing import scroll_entries, sign_entries, time_entries
from chartkit.formats.text import Names, safe_name
from chartkit.model import Chart, Song


def write(song: Song, options: WriteOptions) -> list[Written]:
    names, added = Names(), 0
    files: dict[str, bytes] = {}
    charts: dict[str, Sequence[Chart]] = {}
    title = safe_name(song.title_roman or song.title, length=60)
    for chart in song.charts:
        name = names.take(chart_stem(title, chart.name), ".mc")
        path = options.path(name, only=len(song.charts) == 1)
        if isinstance(chart.attachment, MalodyFile):
            files[path], gained = rewrite(song, chart, chart.attachment, options.tolerance_ms)
        else:
            files[path], gained = _fresh(song, chart, options.tolerance_ms)
        charts[path] = [chart]
        added += gained
    return [Written(files, charts, tempo_changes_added=added)]


def _fresh(song: Song, chart: Chart, tolerance_ms: float) -> tuple[bytes, int]:
    done = fitted(song, chart, tolerance_ms)
    tempo, beat = done.tempo, cache(beat_of)
    starts, ends = done.charts[0]
    entries = list(map(note_entry, chart.notes, map(beat, starts), map(beat, ends)))
    entries += map(sound_entry, chart.sounds, map(beat, done.charts[1].starts))
    if (audio := song_file(song, chart)) or tempo.start_ms:
        entries.append(song_entry(audio, tempo.start_ms))
    effects = sign_entries(tempo) + scroll_entries(chart, tempo)
    root = {
        "meta": meta(song, chart),
        "time": time_entries(tempo),
        "effect": sorted(effects, key=lambda effect: row_of(effect["beat"])),
        "note": entries,
    }
    return dump(root), done.added
