"""The rule about notes that are off the beat grid."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from math import floor, inf

from chartkit.model import Chart, Fault, Note, TempoChange, TempoMap
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.notes import by_time
from chartkit.model.tempo import ROWS_PER_BEAT
from chartkit.rules.context import FUNKIN, RED_LINES, Fix, Hit, LintContext, NoteEdit
from chartkit.rules.registry import Severity, rule

_UNSNAPPED_MS = 2
# Ticks a beat. With their divisors, these are all that the editors offer.
_RED_LINE_SNAPS = (16, 12, 9, 7, 5)
_FUNKIN_SNAPS = (48, 20)
# Green lines alone keep the speed within these.
_GREEN_SPEEDS = (0.005, 20)


@rule("N007", Severity.WARNING, [*RED_LINES, *FUNKIN], least=_UNSNAPPED_MS, safe=TOLERANCE_MS)
def unsnapped_note(context: LintContext) -> Iterator[Hit]:
    """A note, or in osu! and Quaver the end of a hold, is {least} ms or more off every snap.

    Why it matters: it is off the music by as much, and osu! will not rank the map. Many in a row
    mean that the tempo or the offset is wrong, and then the notes are best left where they are.

    Fix: moves it to the nearest snap. That is safe up to {safe} ms, and unsafe beyond. Where
    another note is in the way, move it by hand.
    """
    if any(notice.fault is Fault.NO_TEMPO for notice in context.song.notices):
        return
    is_funkin = context.family in FUNKIN
    for chart in context.charts:
        times = set(map(by_time, chart.notes))
        times.update(() if is_funkin else (note.end_ms for note in chart.notes))
        shifts = _shifts(chart.tempo, times, is_funkin)
        if shifts and not is_funkin and (unsure := _gimmicks(chart)):
            shifts = {t: by for t, by in shifts.items() if chart.tempo.change_at(t) not in unsure}
        for lane in context.lanes(chart) if shifts else ():
            for at, note in enumerate(lane):
                start = shifts.get(note.time_ms, 0)
                end = start if is_funkin else shifts.get(note.end_ms, 0)
                if start or end:
                    yield _unsnapped(chart, lane, at, start, end)


def _gimmicks(chart: Chart) -> set[TempoChange]:
    """The tempos during or just after which red lines are used to stop or throw the field.

    The tempo map leaves such lines out, so its beats there may not be the editor's.
    """
    changes = chart.tempo.changes
    low, high = _GREEN_SPEEDS
    times = (time_ms for time_ms, speed, _ in chart.scroll.speeds if not low <= speed <= high)
    during = set(map(chart.tempo.change_at, times))
    return during | {after for before, after in pairwise(changes) if before in during}


def _shifts(tempo: TempoMap, times: set[float], is_funkin: bool) -> dict[float, float]:
    """How far each of `times` that is off the grid has to move to be on it."""
    snaps = _FUNKIN_SNAPS if is_funkin else _RED_LINE_SNAPS
    ordered = sorted(times)
    on_rows = tempo.times_at(rows := tempo.nearest_rows(ordered))
    shifts = {}
    for time_ms, row, row_ms in zip(ordered, rows, on_rows, strict=True):
        if abs(row_ms - time_ms) < 1 and (is_funkin or not (row % 3 and row % 4)):
            continue
        # Beats are counted from the tempo change in force, as the editors count them.
        exact = tempo.row_at(time_ms)
        base = tempo.change_at(time_ms).row
        sizes = (ROWS_PER_BEAT / snap for snap in snaps)
        ticks = [tempo.time_at(base + round((exact - base) / size) * size) for size in sizes]
        ticks += [row_ms] * (is_funkin or not row % ROWS_PER_BEAT)
        # The editors of osu! and Quaver cut times short.
        gaps = [(tick if is_funkin else floor(tick + 1e-4)) - time_ms for tick in ticks]
        if min(map(abs, gaps)) >= _UNSNAPPED_MS + 1e-3 * is_funkin:
            shifts[time_ms] = min(gaps, key=abs)
    return shifts


def _unsnapped(chart: Chart, lane: list[Note], at: int, start: float, end: float) -> Hit:
    note, shift = lane[at], start or end
    what = "the note" if start else "the hold's end"
    message = f"{what} is {abs(shift):.3g} ms {'before' if shift > 0 else 'after'} the nearest snap"
    time_ms, end_ms = note.time_ms + start, note.end_ms + end
    # A neighbour may be moving too, so each takes less than half of the room between them.
    before = note.time_ms - lane[at - 1].end_ms if at else inf
    after = lane[at + 1].time_ms - note.end_ms if at + 1 < len(lane) else inf
    is_clear = before > TOLERANCE_MS - 2 * min(start, 0) and after > TOLERANCE_MS + 2 * max(end, 0)
    is_whole = note.end_ms == note.time_ms or min(end_ms - time_ms, note.end_ms - note.time_ms) >= 1
    if not (is_clear and is_whole):
        return Hit(message, chart, note)
    safe = max(abs(start), abs(end)) <= TOLERANCE_MS
    edit = NoteEdit(partial(note.moved, chart.tempo, time_ms, end_ms))
    return Hit(message, chart, note, Fix("move it to the snap", safe, edit))
