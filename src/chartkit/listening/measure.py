"""Decode a song's audio, and measure its charts or its tempo against it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from chartkit import limits
from chartkit.errors import ReadError
from chartkit.listening.alignment import Alignment, Doubt, align
from chartkit.listening.attacks import Attacks, find_attacks
from chartkit.listening.curves import Curve
from chartkit.listening.tempo import MIN_LENGTH_MS, Tempo
from chartkit.model import Chart, Kind, Song
from chartkit.songs.audio import Samples, song_audio
from chartkit.songs.clocks import audio_names, song_gap
from chartkit.songs.folder import AUDIO_SUFFIXES, is_keysounded
from chartkit.words import clock, early_or_late

# Lifts and mines are not written on attacks.
_STRUCK = (Kind.TAP, Kind.HOLD, Kind.ROLL)
_SAME_TIME_MS = 2.0


class Measurement(NamedTuple):
    """Some charts that are timed alike, against their music."""

    charts: tuple[Chart, ...]
    alignment: Alignment
    doubt: str  # Why the alignment cannot be trusted. Empty if it can.
    attacks: Attacks | None
    times_ms: Curve  # Of the notes, on the audio as chartkit decodes it.
    gap_ms: float  # What the game's clock added to the written times to get those.

    @property
    def middle_ms(self) -> float:
        """The one shift that leaves no note further out than it must be."""
        return self.alignment.offset_ms + self.alignment.drift_ms / 2


def hear(song: Song, chart: Chart | None = None, damage: set[str] | None = None) -> Attacks:
    """The attacks of all that plays with `chart`, voices included."""
    name = (chart and chart.audio) or song.audio
    audio = song_audio(song, chart, damage)
    if audio is None:
        cause = f"its audio, {name}, was not found" if name else "no audio was found for it"
        raise ReadError(f"there is nothing to listen to: {cause}", song.path)

    def blocks() -> Iterator[Samples]:
        count = 0
        for block in audio.blocks():
            count += block.size
            limits.check(count, limits.AUDIO_SAMPLES, "audio samples", song.path)
            yield block

    return find_attacks(blocks(), audio.rate)


def why_unusable(attacks: Attacks) -> str:
    """Why nothing can be measured in some audio, if that is so."""
    if attacks.length_ms < MIN_LENGTH_MS:
        return (
            f"the audio is too short: it lasts {attacks.length_ms / 1000:.1f} s, "
            f"and listening needs {MIN_LENGTH_MS / 1000:g} s"
        )
    return "the audio is silent" if attacks.is_silent else ""


def why_unsure(attacks: Attacks, tempo: Tempo | None) -> str:
    """Why the tempo found in some audio cannot be relied on. Empty if it can."""
    if tempo is None:
        return why_unusable(attacks) or "no beat can be heard in the audio"
    if tempo.unsteady:
        spans = ", ".join(f"{clock(a, 0)} to {clock(b, 0)}" for a, b in tempo.unsteady[:4])
        more = " and elsewhere" if tempo.unsteady[4:] else ""
        return f"the tempo is not steady: the music leaves this beat from {spans}{more}"
    return "" if tempo.is_sure else "the beat is too faint, or another tempo fits about as well"


def measure(
    song: Song, range_ms: float = limits.SYNC_RANGE_MS, damage: set[str] | None = None
) -> Iterator[Measurement]:
    """One measurement for most songs, and more where charts differ in their audio or timing."""
    for name in audio_names(song):
        charts = [chart for chart in song.charts if chart.audio == name]
        music = song.folder and song.folder.find(name or song.audio, AUDIO_SUFFIXES)
        if not music and is_keysounded(song):
            doubt = (
                "its music is made of keysounds, so there is no separate track to measure against"
            )
            yield Measurement(tuple(charts), Alignment(), doubt, None, np.zeros(0), 0.0)
            continue
        attacks, gap_ms = hear(song, charts[0], damage), song_gap(song, charts[0]).ms
        for alike in _timed_alike(charts):
            times = _note_times(alike) + gap_ms
            found = align(attacks, times, range_ms)
            doubt = why_unusable(attacks) or _described(found)
            yield Measurement(tuple(alike), found, doubt, attacks, times, gap_ms)


def _described(found: Alignment) -> str:
    if found.doubt is Doubt.OUT_OF_RANGE:
        hint = f"about {early_or_late(round(found.offset_ms, -1))}"
        return f"{found.doubt.value}, as if {hint}; `chartkit sync --range` searches further"
    return found.doubt.value if found.doubt else ""


def _note_times(charts: Sequence[Chart]) -> Curve:
    return np.array([n.time_ms for chart in charts for n in chart.notes if n.kind in _STRUCK])


def _timed_alike(charts: Sequence[Chart]) -> list[list[Chart]]:
    """Group the charts that have one offset, since together they say far more than apart."""
    by_timing: dict[object, list[Chart]] = {}
    for chart in charts:
        by_timing.setdefault((chart.path, chart.tempo), []).append(chart)
    groups: list[list[Chart]] = []
    for some in sorted(by_timing.values(), key=lambda some: -sum(c.judged for c in some)):
        if group := next((group for group in groups if _agree(group, some)), None):
            group += some
        else:
            groups.append(some)
    return groups


def _agree(group: Sequence[Chart], others: Sequence[Chart]) -> bool:
    """Whether most notes of `others` are at times that `group` has, or lie alike on its grid."""
    known, times = np.unique(_note_times(group)), np.unique(_note_times(others))
    before, after = np.searchsorted(known, (times - _SAME_TIME_MS, times + _SAME_TIME_MS))
    if 2 * np.count_nonzero(after - before) >= len(times):
        return True
    tempo = group[0].tempo

    def off_grid_ms(times_ms: Curve) -> float:
        some = times_ms[:: len(times_ms) // 100 + 1].tolist()
        return float(np.median([t - tempo.time_of_step(round(tempo.step_at(t))) for t in some]))

    is_same_grid = len(known) > 0 and tempo == others[0].tempo
    return is_same_grid and abs(off_grid_ms(known) - off_grid_ms(times)) <= _SAME_TIME_MS
