"""Song folders of made-up drums, with charts that are out by a known amount."""

import shutil
from functools import cache

import soundfile
from support import make_chart, make_song
from synthetic_music import drum_song

import chartkit
from chartkit import TempoMap
from chartkit.formats import registry

RATE, BPM, FIRST_MS = 22_050, 150, 800
GAMES = [name for name, record in registry.target_formats().items() if record.keys and record.audio]


@cache
def music(seed=0):
    return drum_song(BPM, FIRST_MS, bars=12, seed=seed, rate=RATE)


def chart_of(times, late_ms=0, **fields):
    notes = [(time + late_ms, at % 4) for at, time in enumerate(times)]
    return make_chart(notes, TempoMap.constant(BPM, FIRST_MS + late_ms), **fields)


def song_folder(folder, late_ms=0, to="sm", seed=0, charts=None):
    """A song whose notes come `late_ms` after the music in its game."""
    source = folder.parent / f".{folder.name}-source"
    source.mkdir(parents=True)
    soundfile.write(source / "song.wav", music(seed)[0], RATE)
    song = make_song(*(charts or [chart_of(music()[1], late_ms)]), audio="song.wav")
    chartkit.save(song, source / "song.json", "json")
    (result,) = chartkit.convert(source / "song.json", folder, to)
    assert result.status == "ok", result.error
    shutil.rmtree(source)
    return folder
