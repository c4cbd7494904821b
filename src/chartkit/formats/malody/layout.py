"""The parts of an .mc file, as the model gives them."""

from __future__ import annotations

from chartkit.formats._beats import fit_from_silence, song_file
from chartkit.formats._json import Json
from chartkit.formats.malody.entries import TICKS_PER_ROW
from chartkit.formats.malody.timing import SLOWEST_BPM
from chartkit.model import Chart, Kind, Note, Song
from chartkit.model.fit import Fit, Grid

_GRID = Grid(lambda bpm: round(bpm, 9), round, TICKS_PER_ROW, min_bpm=SLOWEST_BPM)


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
