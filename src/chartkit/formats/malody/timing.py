"""The `time` and `effect` lists."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from chartkit.formats._beats import meter_of_rows, scroll_factors
from chartkit.formats._json import Json
from chartkit.formats.commas import comma_notices, with_point
from chartkit.formats.malody.entries import (
    MALFORMED,
    TICKS_PER_ROW,
    beat_of,
    beat_of_row,
    number,
    row_of,
)
from chartkit.model import Chart, Fault, Notice, TempoChange, TempoMap
from chartkit.model.beats import DEFAULT_BPM, ROWS_PER_BEAT, merged_changes

SLOWEST_BPM = 1e-6


def read_effects(effects: Sequence[Any], key: str, notices: list[Notice]) -> dict[float, float]:
    """The values of one kind of effect, by row."""
    values = {}
    for index, effect in enumerate(effects):
        try:
            if isinstance(effect, dict) and effect.get(key) is not None:
                values[max(row_of(effect["beat"]), 0)] = number(effect[key])
        except MALFORMED:
            message = f"an effect needs a beat, and a number as its {key}"
            notices.append(Notice(Fault.SKIPPED, message, f"effect[{index}]"))
    return values


def bpm_of(entry: Any) -> float:
    bpm = entry["bpm"]
    return number(with_point(bpm) if isinstance(bpm, str) else bpm)


def _read_bpms(times: Sequence[Any], notices: list[Notice]) -> dict[float, float]:
    bpms: dict[float, float] = {}
    for index, entry in enumerate(times):
        position = f"time[{index}]"
        try:
            row, bpm = max(row_of(entry["beat"]), 0), bpm_of(entry)
        except MALFORMED:
            notices.append(Notice(Fault.SKIPPED, "a tempo needs a beat and a BPM", position))
            continue
        notices += comma_notices("the BPM", entry["bpm"], position)
        if entry.get("delay"):
            message = "what delay does is not known, so it was not applied: check the sync"
            notices.append(Notice(Fault.GUESSED, message, position))
        if bpm < SLOWEST_BPM:
            notices.append(Notice(Fault.BAD_BPM, f"a BPM of {bpm:g} is ignored", position))
            continue
        if row in bpms:
            notices.append(Notice(Fault.TIED_TIMING, "two tempos share a beat", position))
        bpms[row] = bpm
    if not bpms:
        notices.append(Notice(Fault.NO_TEMPO, "there is no BPM, so no tempo", "time"))
    elif 0 not in bpms:
        notices.append(Notice(Fault.LATE_SEED, "the first BPM comes after beat 0", "time"))
    return bpms


def read_tempo(times: Sequence[Any], effects: Sequence[Any], notices: list[Notice]) -> TempoMap:
    """The tempo map, with beat 0 at time 0."""
    bpms, signs = _read_bpms(times, notices), read_effects(effects, "sign", notices)
    meters = {row: meter_of_rows(n * ROWS_PER_BEAT) for row, n in signs.items() if n > 0}
    changes = merged_changes(bpms, meters, bpms[min(bpms)] if bpms else DEFAULT_BPM)
    return TempoMap(changes, seeded=0 in bpms)


def time_entries(tempo: TempoMap) -> list[Json]:
    return [{"beat": beat_of_row(change.row), "bpm": change.bpm} for change in tempo.bpm_changes]


def sign_entries(tempo: TempoMap) -> list[Json]:
    return [
        {"beat": beat_of_row(change.row), "sign": change.meter.rows / ROWS_PER_BEAT}
        for before, change in pairwise((TempoChange(0, DEFAULT_BPM), *tempo.changes))
        if change.meter != before.meter
    ]


def scroll_entries(chart: Chart, tempo: TempoMap) -> list[Json]:
    factors = scroll_factors(chart, tempo, TICKS_PER_ROW)
    return [{"beat": beat_of(tick), "scroll": min(max(by, -1e9), 1e9)} for tick, by in factors]
