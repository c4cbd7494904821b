"""Write .mc files, one a chart."""

from __future__ import annotations

from functools import cache

from chartkit.formats._beats import song_file
from chartkit.formats._json import encoded, text_of
from chartkit.formats._sets import Patch, chart_stem
from chartkit.formats.base import WriteOptions
from chartkit.formats.malody.entries import beat_of, row_of, sound_entry
from chartkit.formats.malody.layout import fitted, meta, note_entry, song_entry
from chartkit.formats.malody.timing import scroll_entries, sign_entries, time_entries
from chartkit.formats.text import safe_name
from chartkit.model import Chart, Song


def file_name(song: Song, chart: Chart) -> str:
    return chart_stem(safe_name(song.title_roman or song.title, length=60), chart.name) + ".mc"


def encode(text: str, chart: Chart) -> bytes:
    return encoded(text)


def write_chart(song: Song, chart: Chart, options: WriteOptions) -> Patch:
    done = fitted(song, chart, options.tolerance_ms)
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
    return Patch.new_file(text_of(root), added=done.added)
