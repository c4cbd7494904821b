"""A first chart for a song that has only lyrics."""

from __future__ import annotations

from chartkit.model.beats import DEFAULT_BPM
from chartkit.model.lyrics import Lyrics
from chartkit.model.notes import Kind, notes_from_times
from chartkit.model.song import Chart
from chartkit.model.tempo import TempoMap

_KEYS = 4


def starter_chart(lyrics: Lyrics, bpm: float | None = None) -> Chart:
    """A tap on each timed word, or on each line that has none, walking across the lanes."""
    times: set[float] = set()
    for index, line in enumerate(lyrics.lines):
        if not index or line.time_ms != lyrics.lines[index - 1].time_ms:  # Not a translation.
            words = [word.time_ms for word in line.words if word.text.strip()]
            times.update(words or [line.time_ms])
    tempo = TempoMap.constant(bpm or DEFAULT_BPM)
    taps = ((t, at % _KEYS, Kind.TAP, t, None, 0) for at, t in enumerate(sorted(times)))
    return Chart(_KEYS, notes_from_times(tempo, taps), tempo, name="Normal")
