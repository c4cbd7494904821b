"""Spell the tempo and the notes of a chart."""

from __future__ import annotations

from collections.abc import Iterator

from chartkit.formats._ticks import TICKS_PER_ROW, Timeline
from chartkit.formats.clonehero.syntax import FRETS, NOTE_TYPES, OPEN_LANE, entry
from chartkit.model import Chart
from chartkit.model.fit import Grid

# With an Offset, for a chart that needs one. The largest BPM keeps `B` within 32 bits.
GRID = Grid(
    round_bpm=lambda bpm: round(bpm * 1000) / 1000,
    round_start_ms=lambda ms: round(ms, 3),
    ticks_per_row=TICKS_PER_ROW,
    max_bpm=2_000_000,
)


def sync_entries(line: Timeline) -> Iterator[tuple[int, str]]:
    for tick, bpm, meter in line.sync():
        if meter:
            yield entry(tick, f"TS {meter[0]}" + (f" {meter[1]}" if meter[1] != 2 else ""))
        if bpm:
            yield entry(tick, f"B {round(bpm * 1000)}")


def note_entry(lane: int, start: int, end: int) -> tuple[int, str]:
    return entry(start, f"N {NOTE_TYPES[lane]} {end - start}")


def keys_entries(chart: Chart) -> list[tuple[int, str]]:
    """The event that states a key count, where a reader could not tell it from the notes."""
    shown = FRETS + any(note.lane == OPEN_LANE for note in chart.notes)
    return [] if shown == chart.keys else [entry(0, f"E chartkit_keys_{chart.keys}")]
