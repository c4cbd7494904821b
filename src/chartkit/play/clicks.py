"""Metronome clicks, alone or mixed into a song. Importing this loads numpy."""

from __future__ import annotations

from math import inf

import numpy as np

from chartkit import limits
from chartkit.model import JUDGED_KINDS, Chart
from chartkit.play.conductor import beats
from chartkit.songs.audio import DEFAULT_RATE, Audio, from_samples, mix

Click = tuple[float, bool]  # Its time, and whether it is accented.

_LENGTH_MS, _DECAY_MS = 40.0, 7.0
_PITCH_HZ, _GAIN = {False: 1320.0, True: 1980.0}, {False: 0.4, True: 0.55}
_MUSIC_GAIN = 0.5
# Beats any closer are a buzz. Notes any closer are one chord.
_BEAT_GAP_MS, _NOTE_GAP_MS = 40.0, 2.0


def beat_clicks(chart: Chart, music: Audio | None = None) -> list[Click]:
    """A click a beat, accented on the bar, until both the notes and the music have ended."""
    end_ms = max(chart.end_ms, music.length_ms() - _LENGTH_MS if music else 0)
    limits.check(end_ms / 1000 * DEFAULT_RATE, limits.AUDIO_SAMPLES, "audio samples", chart.path)
    return [(ms, bar is not None) for ms, bar in beats(chart.tempo, 0, end_ms, _BEAT_GAP_MS)]


def note_clicks(chart: Chart) -> list[Click]:
    """A click for each note or chord that is played."""
    clicks, last_ms = [], -inf
    for note in chart.notes:
        if note.kind in JUDGED_KINDS and note.time_ms >= max(last_ms + _NOTE_GAP_MS, -_NOTE_GAP_MS):
            last_ms = note.time_ms
            clicks.append((last_ms, False))
    return clicks


def with_clicks(music: Audio | None, clicks: list[Click]) -> Audio:
    """Each click starts on the very sample of its time. The music is turned down under them."""
    music = music or from_samples(np.zeros((1, 1), np.float32), DEFAULT_RATE)
    sounds = {accented: _click(_PITCH_HZ[accented], music.rate) for accented in (False, True)}
    parts = ((time_ms, sounds[accented], _GAIN[accented]) for time_ms, accented in clicks)
    return mix([(0.0, music, _MUSIC_GAIN), *parts])


def _click(pitch_hz: float, rate: int) -> Audio:
    seconds = np.arange(round(_LENGTH_MS * rate / 1000)) / rate
    wave = np.cos(2 * np.pi * pitch_hz * seconds) * np.exp(-seconds * 1000 / _DECAY_MS)
    return from_samples(wave.astype(np.float32)[:, None], rate)
