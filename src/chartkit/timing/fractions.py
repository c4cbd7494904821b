"""What Malody and BMS share: positions that are any fraction of a beat, bars of any length, and a
song that is a sound started at one of those positions.
"""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache

from chartkit.model import Chart, Kind, Meter, Pause, Song, TempoChange, TempoMap, notes_from_times
from chartkit.model.tempo import ROWS_PER_MEASURE, nearest
from chartkit.timing import Grid
from chartkit.timing.fit import Fit, fit
from chartkit.timing.scroll import factors_from_track


@lru_cache(maxsize=256)
def meter_of_rows(rows: float) -> Meter:
    """The meter of a bar that lasts `rows`, counted in quarter notes where it can be."""
    whole_notes = Fraction(max(round(rows), 1), ROWS_PER_MEASURE)
    unit = whole_notes.denominator
    while unit % 4:
        unit *= 2
    return Meter(int(whole_notes * unit), unit)


def share_at(
    tempo: TempoMap, time_ms: float, first: float, rows: float, within_ms: float
) -> Fraction:
    """How far `time_ms` is through the `rows` that follow row `first`, as a simple fraction."""
    exact = Fraction((tempo.row_at(time_ms) - first) / rows)
    for largest in (192, 2_000, 20_000, 200_000):
        share = exact.limit_denominator(largest)
        if abs(tempo.time_at(round(first + float(share) * rows, 7)) - time_ms) <= within_ms:
            break
    return share


def song_file(song: Song, chart: Chart) -> str:
    """The file to start as the song. There is none where keysounds are the music."""
    return chart.audio or song.audio or ("" if chart.samples else "audio.ogg")


def fit_from_silence(chart: Chart, grid: Grid, tolerance_ms: float, *, has_song: bool) -> Fit:
    """Fit `chart` so that tick 0 comes no later than its song, or than any of its sounds.

    Where keysounds are the music nothing marks the start of the audio, so tick 0 is that start.
    Sounds are held in sync like notes, and are placed as a second chart.
    """
    first_ms = min([0.0, *(each[0].time_ms for each in (chart.notes, chart.sounds) if each)])
    round_start_ms = grid.round_start_ms
    if round_start_ms is None or not (has_song or first_ms < 0):
        grid = grid._replace(round_start_ms=None)
    else:
        grid = grid._replace(
            round_start_ms=lambda start_ms: min(round_start_ms(start_ms), 0.0),
            latest_start_ms=first_ms,
        )
    # A lane each lets sounds share a tick.
    heard = ((t, lane, Kind.TAP, t, None, 0) for lane, (t, _, _) in enumerate(chart.sounds))
    sounds = Chart(len(chart.sounds), notes_from_times(chart.tempo, heard), chart.tempo)
    return fit([chart, sounds], grid, tolerance_ms)


def scroll_factors(chart: Chart, tempo: TempoMap, ticks_per_row: int) -> list[tuple[int, float]]:
    """The `(tick, factor)` pairs that draw the chart's scroll track on a fitted `tempo`."""
    by_tick = TempoMap(
        tuple(
            TempoChange(nearest(change.row * ticks_per_row), change.bpm * ticks_per_row)
            for change in tempo.changes
        ),
        tempo.start_ms,
        tuple(Pause(nearest(row * ticks_per_row), length_ms) for row, length_ms in tempo.stops),
    )
    return factors_from_track(chart.scroll, by_tick, chart.end_ms, chart.notes)
