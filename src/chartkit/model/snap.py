"""Move notes to the nearest ordinary snap of their own tempo map."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import floor, inf

from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.notes import LONG_KINDS, Note, by_time
from chartkit.model.song import Chart, Song
from chartkit.model.tempo import TempoMap
from chartkit.model.transform import SAME_TIME_MS

# Rows between snaps: 32nds and 24ths, which include every coarser one; then 64ths and 48ths.
_ORDINARY, _FINE, _EVERY_ROW = (6, 8), (3, 4), (1,)
# With this share of its notes on snaps, a chart was made in an editor and its fine snaps are meant.
_EDITED_SHARE = 0.9
# Only a stop or a crawling tempo puts the nearest snap further away than this.
_FURTHEST_MOVE_MS = 100.0
# A smaller move is rounding.
_MOVED_MS = 0.005


def snap_song(song: Song) -> tuple[Song, list[float]]:
    """`song` snapped, and for each note that moved, how far its start or its end did."""
    snapped = [_snap_chart(chart) for chart in song.charts]
    moves_ms = [ms for _, moves in snapped for ms in moves]
    return replace(song, charts=tuple(chart for chart, _ in snapped)), moves_ms


def _snap_chart(chart: Chart) -> tuple[Chart, list[float]]:
    """Notes keep their order in their lane, and holds stay holds.

    Where the nearest snap would not allow that, a finer one is used, or the note stays as it is.
    """
    tempo = chart.tempo
    on_fine = {
        time_ms
        for note in chart.notes
        for time_ms in (note.time_ms, note.end_ms)
        if abs(_nearest_snap(tempo, time_ms, _FINE) - time_ms) <= TOLERANCE_MS
    }
    is_edited = sum(n.time_ms in on_fine for n in chart.notes) >= _EDITED_SHARE * len(chart.notes)

    def choices(time_ms: float) -> Iterator[float]:
        for steps in (_ORDINARY, _FINE, _EVERY_ROW)[is_edited and time_ms in on_fine :]:
            snap_ms = _nearest_snap(tempo, time_ms, steps)
            if abs(snap_ms - time_ms) <= _FURTHEST_MOVE_MS:
                yield snap_ms

    lanes: dict[int, list[Note]] = {}
    for note in chart.notes:
        lanes.setdefault(note.lane, []).append(note)
    new_times: dict[tuple[int, float], float] = {}
    for lane, notes in lanes.items():
        times = sorted({time_ms for note in notes for time_ms in (note.time_ms, note.end_ms)})
        after_ms = -inf
        for time_ms, next_ms in zip(times, [*times[1:], inf], strict=True):
            free = (ms for ms in choices(time_ms) if after_ms < ms < next_ms - SAME_TIME_MS)
            new_times[lane, time_ms] = snap_ms = next(free, time_ms)
            after_ms = snap_ms + SAME_TIME_MS

    snapped, moves_ms = [], []
    for note in chart.notes:
        time_ms = new_times[note.lane, note.time_ms]
        end_ms = new_times[note.lane, note.end_ms] if note.kind in LONG_KINDS else time_ms
        if (move_ms := max(abs(time_ms - note.time_ms), abs(end_ms - note.end_ms))) > _MOVED_MS:
            note = note.moved(tempo, time_ms, end_ms)
            moves_ms.append(move_ms)
        snapped.append(note)
    return replace(chart, notes=tuple(sorted(snapped, key=by_time))), moves_ms


def _nearest_snap(tempo: TempoMap, time_ms: float, steps: Sequence[int]) -> float:
    row = tempo.row_at(time_ms)
    rows = [(floor(row / step) + later) * step for step in steps for later in (0, 1)]
    return min(map(tempo.time_at, rows), key=lambda snap_ms: abs(snap_ms - time_ms))
