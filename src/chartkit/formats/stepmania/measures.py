"""Write a chart's note data, keeping a simfile's own text for every measure that is unchanged."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import compress, count
from operator import itemgetter, ne

from chartkit.formats.stepmania.attachment import SimChart
from chartkit.formats.stepmania.layout import Laid, stored_timing
from chartkit.formats.stepmania.notedata import (
    CHARS,
    HEADS,
    SECOND_PLAYER,
    SOUND,
    TAIL,
    co_op_char,
    is_second_players,
    render,
)
from chartkit.model import Chart, Kind
from chartkit.model.fit import Placed


def note_data(laid: Laid, ssc: bool, keysounds: Mapping[str, int]) -> tuple[str, bool]:
    """The note data, and whether it is just what the chart's own file has."""
    chart, file = laid.chart, laid.chart.attachment
    if not isinstance(file, SimChart) or file.original.keys != chart.keys:
        return ",".join(_measures(chart, laid.placed, None, keysounds)), False

    was = file.original
    was_placed = Placed([note.row for note in was.notes], [note.end_row for note in was.notes])
    # Notes that only the timing made fakes have to be spelled as fakes once that timing is gone.
    same_ranges = laid.timing.get("FAKES") == stored_timing(file).get("FAKES")
    fakes_hold = same_ranges and (ssc or laid.keeps_rhythm)
    players = ("", SECOND_PLAYER) if len(file.parts) > 1 else (None,)
    parts = []
    for player, stored in zip(players, file.parts, strict=True):
        measures = _measures(chart, laid.placed, player, keysounds)
        before = _measures(was, was_placed, player, keysounds)
        if fakes_hold or not any(CHARS[Kind.FAKE] in text for text in before):
            measures = _reusing(stored.measures, before, measures)
        parts.append(measures)
    return "&".join(map(",".join, parts)), parts == [part.measures for part in file.parts]


def _reusing(stored: list[str], before: list[str], after: list[str]) -> list[str]:
    """`after`, with the `stored` text of each measure that was the same `before`."""
    if before == after:
        return stored
    for index, (text, old) in enumerate(zip(stored, before[: len(after)], strict=False)):
        # A head or tail that the game ignores could pair up with a changed note elsewhere.
        if old == after[index] and all(
            text.count(cell) == old.count(cell) for cell in HEADS + TAIL
        ):
            after[index] = text
    return after


def _measures(
    chart: Chart, placed: Placed, player: str | None, keysounds: Mapping[str, int]
) -> list[str]:
    """The measures of one player's notes, or with no `player` of all the notes."""
    notes, (rows, end_rows) = chart.notes, placed
    if player is not None:
        own = [is_second_players(note) == bool(player) for note in notes]
        notes = tuple(compress(notes, own))
        rows, end_rows = list(compress(rows, own)), list(compress(end_rows, own))
    lanes = list(map(itemgetter(1), notes))
    cells = list(map(CHARS.__getitem__, map(itemgetter(2), notes)))
    if isinstance(chart.attachment, SimChart):  # Other charts get notes that StepMania can play.
        for index in compress(count(), map(itemgetter(6), notes)):
            cells[index] = co_op_char(notes[index]) or cells[index]
    for index, note in enumerate(notes if keysounds else ()):
        if note.detail and note.detail.sample:
            cells[index] += f"[{keysounds[note.detail.sample]}]"
    held = list(map(ne, rows, end_rows))
    rows = [*rows, *compress(end_rows, held)]
    lanes += list(compress(lanes, held))
    cells += [TAIL] * (len(rows) - len(cells))

    taken = set(zip(rows, lanes, strict=True)) if chart.sounds else set()
    for time_ms, sample, _ in chart.sounds if keysounds and not player else ():
        row = max(chart.tempo.nearest_row(time_ms), 0)
        lane = next((lane for lane in range(chart.keys) if (row, lane) not in taken), None)
        if lane is not None:
            taken.add((row, lane))
            rows.append(row)
            lanes.append(lane)
            cells.append(f"{SOUND}[{keysounds[sample]}]")
    return render(rows, lanes, cells, chart.keys)
