"""Formats that count ticks under one tempo map for the whole file: MIDI and Clone Hero."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import sub

from chartkit import limits
from chartkit.model import LABEL, Chart, Loss, Meter, Song, TempoMap
from chartkit.model.tempo import (
    DEFAULT_BPM,
    MAX_METER_POWER,
    ROWS_PER_BEAT,
    merged_changes,
    nearest,
    row_length,
)
from chartkit.model.transform import retime_tempo
from chartkit.timing import Grid
from chartkit.timing.fit import Fit, NoteTicks, fit, fit_into_files, group_by_tempo, with_lead_in

TICKS_PER_ROW = 10  # 480 a beat, as most editors have it.


@dataclass(frozen=True)
class TickClock:
    """Ticks to audio times and back."""

    tempo: TempoMap
    ticks_per_beat: int

    @classmethod
    def of(
        cls,
        bpms: Mapping[int, float],
        meters: Mapping[int, Meter],
        ticks_per_beat: int,
        start_ms: float = 0.0,
    ) -> TickClock:
        """From a file's changes by tick. Before the first ones it is 120 BPM in 4/4."""
        changes = merged_changes(
            {tick * ROWS_PER_BEAT / ticks_per_beat: bpm for tick, bpm in bpms.items()},
            {tick * ROWS_PER_BEAT / ticks_per_beat: meter for tick, meter in meters.items()},
            DEFAULT_BPM,
        )
        return cls(TempoMap(changes, start_ms, seeded=0 in bpms), ticks_per_beat)

    def times(self, ticks: Sequence[int]) -> list[float]:
        per_beat = self.ticks_per_beat
        return self.tempo.times_at([tick * ROWS_PER_BEAT / per_beat for tick in ticks])

    def time(self, tick: int) -> float:
        return self.tempo.time_at(tick * ROWS_PER_BEAT / self.ticks_per_beat)

    def tick_of_row(self, row: float) -> int:
        return nearest(row * self.ticks_per_beat / ROWS_PER_BEAT)

    def tick_at(self, time_ms: float) -> int:
        return max(self.tick_of_row(self.tempo.row_at(time_ms)), 0)

    def check_reach(self, last_tick: int, path: str) -> None:
        """Refuse a file whose labels, words or tempo changes go on for longer than any song."""
        last_ms = max(abs(self.time(last_tick)), self.tempo.segments[-1].arrive_ms)
        limits.check_length(last_ms, path)


@dataclass(frozen=True)
class Timeline:
    """Charts on the ticks of one file."""

    clock: TickClock
    charts: Sequence[Chart]
    placed: Sequence[NoteTicks]
    added: int = 0  # Tempo changes beyond the author's.
    # For a file that is written back: where each of its ticks went.
    move: Callable[[int], int] = lambda tick: tick

    @cached_property
    def worst_ms(self) -> float:
        ticks = [tick for each in self.placed for tick in (*each.starts, *each.ends)]
        times: list[float] = []
        for chart in self.charts:
            times += [note.time_ms for note in chart.notes] + [note.end_ms for note in chart.notes]
        return max(map(abs, map(sub, self.clock.times(ticks), times)), default=0.0)

    def sync(self) -> Iterator[tuple[int, float | None, tuple[int, int] | None]]:
        """`(tick, BPM, (beats, power of two of the unit))`, with None for what stays the same."""
        last_bpm, last_meter = None, None
        for row, bpm, given, _ in self.clock.tempo.changes:
            meter = as_power_of_two(given) or (4, 2)
            tick = self.clock.tick_of_row(row)
            yield tick, bpm if bpm != last_bpm else None, meter if meter != last_meter else None
            last_bpm, last_meter = bpm, meter

    def meter_loss(self) -> Loss:
        odd = {c.meter for c in self.clock.tempo.changes if not as_power_of_two(c.meter)}
        return Loss("meters", len(odd), "time signatures that the format cannot hold became 4/4")

    def labels(self) -> list[tuple[int, str]]:
        events = dict.fromkeys(e for c in self.charts for e in c.events if e.name == LABEL)
        return [(self.clock.tick_at(event.time_ms), " ".join(event.values)) for event in events]


def as_power_of_two(meter: Meter) -> tuple[int, int] | None:
    """The same length of bar over a unit that is a power of two, if there is one."""
    for power in range(min(meter.unit.bit_length() - 1, MAX_METER_POWER), MAX_METER_POWER + 1):
        beats, rest = divmod(meter.beats * 2**power, meter.unit)
        if not rest and beats <= 255:
            return beats, power
    return None


def _timeline(charts: Sequence[Chart], done: Fit) -> Timeline:
    clock = TickClock(done.tempo, done.ticks_per_row * ROWS_PER_BEAT)
    return Timeline(clock, charts, done.charts, done.added)


def timelines(charts: Sequence[Chart], grid: Grid, tolerance_ms: float) -> list[Timeline]:
    """One for each file. Charts with different music never share one."""
    by_audio: dict[str, list[Chart]] = {}
    for chart in charts:
        by_audio.setdefault(chart.audio, []).append(chart)
    fit_charts = partial(fit, grid=grid, tolerance_ms=tolerance_ms)
    return [
        _timeline(*file)
        for same_music in by_audio.values()
        for file in fit_into_files(group_by_tempo(same_music), fit_charts, tolerance_ms)
    ]


def has_only_charts_of(original: Song, song: Song) -> bool:
    """Whether every chart of `song` came from `original`, edited or not."""
    known = {id(chart.attachment) for chart in original.charts}
    return all(id(chart.attachment) in known for chart in song.charts)


def timeline_for_rewrite(
    song: Song, read: TickClock, as_read: TempoMap, grid: Grid, tolerance_ms: float
) -> Timeline:
    """For a song going back to its file, whose clock was `read` and gave its charts `as_read`.

    Everything keeps its tick where that stays in sync. Otherwise the charts are fitted anew, and
    the rest of the file follows them in time.
    """
    by = song.retiming
    expected = retime_tempo(as_read, by)
    if all(chart.tempo.is_timed_as(expected) for chart in song.charts):
        kept = _on_own_ticks(song, read, grid)
        if kept and kept.worst_ms <= tolerance_ms:
            return kept
    line = _timeline(song.charts, fit(song.charts, grid, tolerance_ms))
    # Flags and phrases belong to the notes on their tick, and must stay with them.
    with_notes = {
        note.time_ms: tick
        for chart, placed in zip(song.charts, line.placed, strict=True)
        for note, tick in zip(chart.notes, placed.starts, strict=True)
    }

    def move(tick: int) -> int:
        time_ms = by.time(read.time(tick))
        return with_notes[time_ms] if time_ms in with_notes else line.clock.tick_at(time_ms)

    return replace(line, move=move)


def _on_own_ticks(song: Song, read: TickClock, grid: Grid) -> Timeline | None:
    by = song.retiming
    tempo = retime_tempo(read.tempo, by)
    changes = [change._replace(bpm=grid.bpm(change.bpm)) for change in tempo.changes]
    start_ms, lead = tempo.start_ms, 0
    if grid.round_start_ms:
        start_ms = grid.round_start_ms(start_ms)
    elif start_ms < 0:
        return None
    elif start_ms:
        # Whole bars of another tempo fill the time before the music.
        first = changes[0]
        bars = max(round(start_ms / row_length(first.bpm) / first.meter.rows), 1)
        lead = read.tick_of_row(bars * first.meter.rows) or 1
        rows = lead * ROWS_PER_BEAT / read.ticks_per_beat
        changes = with_lead_in(changes, rows, grid.bpm(row_length(start_ms / rows)))
        start_ms = 0.0

    def ticks(times: list[float]) -> list[int]:
        found = {t: read.tick_at((t - by.shift_ms) * by.rate) + lead for t in set(times)}
        return [found[time_ms] for time_ms in times]

    placed = [
        NoteTicks(
            ticks([note.time_ms for note in chart.notes]),
            ticks([note.end_ms for note in chart.notes]),
        )
        for chart in song.charts
    ]
    clock = TickClock(TempoMap(tuple(changes), start_ms, seeded=tempo.seeded), read.ticks_per_beat)
    return Timeline(clock, song.charts, placed, int(lead > 0), lambda tick: tick + lead)
