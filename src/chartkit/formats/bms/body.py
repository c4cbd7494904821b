"""The tables and data lines that play a chart."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from chartkit.formats._beats import fit_from_silence, scroll_factors, share_at
from chartkit.formats._keyframes import keyframes_from_zooms
from chartkit.formats.bms.lanes import LONG, MINE, Layout, channel_of, mark_line
from chartkit.formats.bms.measures import (
    BASE_62_IDS,
    IDS,
    TICKS_PER_ROW,
    Cell,
    Table,
    bar_ticks,
    data_lines,
    single_line,
)
from chartkit.formats.bms.timeline import (
    BACKGROUND,
    BPM,
    HEX_BPM,
    SCROLL,
    SPEED,
    STOP,
    TABLE_OF_CHANNEL,
)
from chartkit.formats.text import decimal, one_line
from chartkit.model import Chart, Kind
from chartkit.model.beats import row_length
from chartkit.model.fit import Fit, Grid

_GRID = Grid(lambda bpm: round(bpm, 6), lambda ms: ms, TICKS_PER_ROW, stops=True)
# The share of the tolerance that goes to placing the song.
_SONG_SHARE = 0.05
MINE_DAMAGE = "0A"
_LARGEST_FACTOR = 1e12


class Carried(NamedTuple):
    """What a chart that came from BMS brings along."""

    ids: Sequence[str] = BASE_62_IDS
    samples: Mapping[str, str] = {}  # The #WAV table.
    reserved: Collection[str] = ()  # Ids with a meaning of their own.
    note_ids: Mapping[int, str] = {}  # By origin. One file under two ids can overlap itself.
    tail_ids: Mapping[int, str] = {}  # The end of a long note can have a sound of its own.
    sound_ids: Sequence[str] = ()
    song_id: str = ""
    others: Sequence[tuple[float, str, str]] = ()  # (time_ms, channel, id), such as pictures.


class Body(NamedTuple):
    lines: list[str]
    tempo_changes_added: int


def body(chart: Chart, layout: Layout, audio: str, tolerance_ms: float, carried: Carried) -> Body:
    song_ms = tolerance_ms * _SONG_SHARE
    done = _fitted(chart, bool(audio), tolerance_ms - song_ms, song_ms)
    tempo = done.tempo

    samples = Table("WAV", carried.ids, carried.samples, carried.reserved)
    song_id = None
    if audio or tempo.start_ms:
        song_id = carried.song_id or samples.add(one_line(audio))
    cells = [
        *_notes(chart, done, layout, samples, carried),
        *_sounds(chart, done, samples, carried),
    ]
    cells += ((done.tick_at(time_ms), channel, key) for time_ms, channel, key in carried.others)
    last_tick = max([done.tick_at(0), *(cell[0] for cell in cells)])
    tables = {channel: Table(name, carried.ids, {}) for channel, name in TABLE_OF_CHANNEL.items()}
    cells += _timing(chart, done, tables, last_tick)
    edges = bar_ticks(tempo, last_tick)

    lines = [f"#BPM {decimal(tempo.changes[0].bpm)}", "#LNTYPE 1"]
    if any(key != key.upper() for table in (samples, *tables.values()) for key in table.values):
        lines.append("#BASE 62")
    lines += [mark_line(layout, song_id), ""]
    lines += [line for table in (samples, *tables.values()) for line in table.lines()] + [""]
    if song_id:
        measure = max(bisect_right(edges, tempo.row_at(0) * TICKS_PER_ROW) - 1, 0)
        first, end = (tick / TICKS_PER_ROW for tick in edges[measure : measure + 2])
        share = share_at(tempo, 0, first, end - first, song_ms)
        lines.append(single_line(measure, share, BACKGROUND, song_id))
    return Body([*lines, *data_lines(cells, edges), ""], done.added)


def _fitted(chart: Chart, has_song: bool, tolerance_ms: float, song_ms: float) -> Fit:
    """Stops stay stops, unless the field moves during one or the audio starts inside one."""
    middles = (chart.tempo.time_at(row) + length_ms / 2 for row, length_ms in chart.tempo.stops)
    if not any(map(chart.scroll.speed_at, middles)):
        done = fit_from_silence(chart, _GRID, tolerance_ms, has_song=has_song)
        if abs(done.tempo.time_at(done.tempo.row_at(0))) <= song_ms:
            return done
    return fit_from_silence(chart, _GRID._replace(stops=False), tolerance_ms, has_song=has_song)


def sample_id(samples: Table, sample: str, stored: str | None) -> str:
    """The id that plays `sample`: the one that it had, if that still does."""
    sample = one_line(sample) if sample else ""
    return stored if stored and samples.values.get(stored, "") == sample else samples.id_of(sample)


def _notes(
    chart: Chart, done: Fit, layout: Layout, samples: Table, carried: Carried
) -> Iterator[Cell]:
    long = [channel_of(lane, LONG) for lane in layout.lanes]
    for note, start, end in zip(chart.notes, *done.charts[0], strict=True):
        _, lane, kind, _, _, _, detail, origin = note
        stored = carried.note_ids.get(origin)
        if kind is Kind.MINE:
            yield start, channel_of(layout.lanes[lane], MINE), stored or MINE_DAMAGE
            continue
        key = sample_id(samples, detail.sample if detail else "", stored)
        if kind is Kind.HOLD:
            yield start, long[lane], key
            yield end, long[lane], carried.tail_ids.get(origin, key)
        else:
            yield start, layout.lanes[lane], key


def _sounds(chart: Chart, done: Fit, samples: Table, carried: Carried) -> Iterator[Cell]:
    for index, (sound, tick) in enumerate(zip(chart.sounds, done.charts[1].starts, strict=True)):
        stored = carried.sound_ids[index] if carried.sound_ids else None
        yield tick, BACKGROUND, sample_id(samples, sound.sample, stored)


def _timing(chart: Chart, done: Fit, tables: Mapping[str, Table], last_tick: int) -> Iterator[Cell]:
    tempo, tick = done.tempo, done.tick_of_row
    values: list[tuple[int, str, float]] = [
        (tick(change.row), BPM, change.bpm) for change in tempo.bpm_changes[1:]
    ]
    for row, length_ms in tempo.stops:
        rows = length_ms / row_length(tempo.segment_at_row(row).change.bpm)
        values.append((tick(row), STOP, rows))
    factors = scroll_factors(chart, tempo, TICKS_PER_ROW)
    values += _fewer([(at, SCROLL, factor) for at, factor in factors])
    spacing: list[tuple[int, str, float]] = []
    for time_ms, factor in keyframes_from_zooms(chart.scroll.zooms):
        earliest = spacing[-1][0] + 1 if spacing else 0
        spacing.append((max(done.tick_at(time_ms), earliest), SPEED, factor))
    for at, channel, value in values + _fewer(spacing):
        if at > last_tick:
            continue
        if channel == BPM and value == int(value) and value <= 0xFF:
            yield at, HEX_BPM, f"{int(value):02X}"
        else:
            yield at, channel, tables[channel].id_of(decimal(value, 9))


def _fewer(points: list[tuple[int, str, float]]) -> list[tuple[int, str, float]]:
    """`points` rounded until their factors fit in a table that every player reads."""
    for figures in (9, 4, 3, 2, 1):
        points = [
            (tick, channel, float(f"{min(max(by, -_LARGEST_FACTOR), _LARGEST_FACTOR):.{figures}g}"))
            for tick, channel, by in points
        ]
        if len({point[2] for point in points}) <= len(IDS):
            break
    return points
