"""Write a chart as a new .mc file."""

from __future__ import annotations

from functools import cache
from itertools import pairwise

from chartkit.documents.json_values import Json, encoded, text_of
from chartkit.documents.text import safe_name
from chartkit.formats.base import WriteOptions
from chartkit.formats.malody.read import SLOWEST_BPM
from chartkit.formats.malody.syntax import TICKS_PER_ROW, beat_of, beat_of_row, row_of, sound_entry
from chartkit.formats.sets import Patch, chart_stem
from chartkit.model import Chart, Kind, Note, Song, TempoChange, TempoMap
from chartkit.model.tempo import DEFAULT_BPM, ROWS_PER_BEAT
from chartkit.timing import Grid
from chartkit.timing.fit import Fit
from chartkit.timing.fractions import fit_from_silence, scroll_factors, song_file

_GRID = Grid(lambda bpm: round(bpm, 9), round, TICKS_PER_ROW, min_bpm=SLOWEST_BPM)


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


def time_entries(tempo: TempoMap) -> list[Json]:
    return [{"beat": beat_of_row(change.row), "bpm": change.bpm} for change in tempo.bpm_changes]


def sign_entries(tempo: TempoMap) -> list[Json]:
    return [
        {"beat": beat_of_row(change.row), "sign": change.meter.rows / ROWS_PER_BEAT}
        for before, change in pairwise((TempoChange(0, DEFAULT_BPM), *tempo.changes))
        if change.meter != before.meter
    ]


def scroll_entries(chart: Chart, tempo: TempoMap) -> list[Json]:
    factors = scroll_factors(chart, tempo, TICKS_PER_ROW)
    return [{"beat": beat_of(tick), "scroll": min(max(by, -1e9), 1e9)} for tick, by in factors]


def fitted(song: Song, chart: Chart, tolerance_ms: float) -> Fit:
    return fit_from_silence(chart, _GRID, tolerance_ms, has_song=bool(song_file(song, chart)))


def meta(song: Song, chart: Chart) -> Json:
    title, artist = song.full_title, song.artist or "Unknown artist"
    preview = {} if song.preview_ms is None else {"preview": round(song.preview_ms)}
    return {
        "$ver": 0,
        "creator": chart.creator or song.creator,
        "background": song.background,
        "version": chart.name,
        **({} if chart.level is None else {"chartkit_level": chart.level}),
        **preview,
        "id": 0,
        "mode": 0,
        "song": {
            "title": song.title_roman or title,
            "artist": song.artist_roman or artist,
            "id": 0,
            **({"titleorg": title} if song.title_roman else {}),
            **({"artistorg": artist} if song.artist_roman else {}),
        },
        "mode_ext": {"column": chart.keys, "bar_begin": 0},
    }


def note_entry(note: Note, beat: list[int], end_beat: list[int]) -> Json:
    entry: Json = {"beat": beat}
    if note.kind is Kind.HOLD:
        entry["endbeat"] = end_beat
    entry["column"] = note.lane
    if (detail := note.detail) and detail.sample:
        entry["sound"], entry["vol"] = detail.sample, detail.volume
    return entry


def song_entry(audio: str, start_ms: float) -> Json:
    return {"beat": [0, 0, 1], "sound": audio, "vol": 100, "offset": round(-start_ms), "type": 1}
