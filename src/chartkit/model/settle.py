"""Settle notes that no player could hit as written: stacks, and holds that run into a note."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from math import inf

from chartkit.model.notes import JUDGED_KINDS, LONG_KINDS, Kind, Note
from chartkit.model.notices import Loss
from chartkit.model.song import Chart
from chartkit.model.tempo import TempoMap

# Formats that store whole milliseconds cannot keep notes apart that are closer than this.
SAME_TIME_MS = 0.999

_MESSAGES = {
    "stacked-notes": "notes on top of another in their lane were merged with it",
    "empty-holds": "holds with no length became taps",
    "shortened-holds": "holds that ran into the next note were cut short",
    "covered-notes": "mines or fakes on top of a note or inside a hold were dropped",
}


def settle(chart: Chart, *, cut_overlaps: bool = True) -> tuple[Chart, list[Loss]]:
    """Merge stacked notes, make taps of empty holds and, if asked, cut holds that overlap."""
    if not _is_crowded(chart):
        return chart, []
    counts: Counter[str] = Counter()
    kept: list[Note | None] = []
    latest: dict[int, tuple[int, Note]] = {}
    for note in chart.notes:
        if note.kind in LONG_KINDS and note.end_ms - note.time_ms < SAME_TIME_MS:
            note = note.as_kind(Kind.TAP)
            counts["empty-holds"] += 1
        if note.lane in latest:
            index, before = latest[note.lane]
            if note.time_ms - before.time_ms < SAME_TIME_MS:
                are_judged = before.kind in JUDGED_KINDS and note.kind in JUDGED_KINDS
                counts["stacked-notes" if are_judged else "covered-notes"] += 1
                if weight(note) <= weight(before):
                    continue
                kept[index] = None
            elif (
                cut_overlaps
                and before.kind in LONG_KINDS
                and note.time_ms - before.end_ms < SAME_TIME_MS
            ):
                if note.kind not in JUDGED_KINDS:
                    counts["covered-notes"] += 1
                    continue
                kept[index] = cut_before(before, note, chart.tempo)
                counts["shortened-holds"] += 1
        latest[note.lane] = len(kept), note
        kept.append(note)
    losses = [Loss(kind, count, _MESSAGES[kind]) for kind, count in counts.items()]
    return replace(chart, notes=tuple(filter(None, kept))), losses


def weight(note: Note) -> tuple[bool, float]:
    """Of a stack, a note that is played outlasts a mine or a fake, and then the longest stays."""
    return note.kind in JUDGED_KINDS, note.end_ms - note.time_ms


def cut_before(hold: Note, following: Note, tempo: TempoMap) -> Note:
    """`hold` ending a row before `following`, or a tap if that leaves nothing of it."""
    end_ms = min(tempo.time_at(following.row - 1), following.time_ms - 1)
    if end_ms - hold.time_ms < SAME_TIME_MS or following.row - 1 <= hold.row:
        return hold.as_kind(Kind.TAP)
    return hold._replace(end_ms=end_ms, end_row=min(tempo.nearest_row(end_ms), following.row - 1))


def _is_crowded(chart: Chart) -> bool:
    """A quick pass that most charts come through with nothing to settle."""
    free_from = [-inf] * max(chart.keys, 1)
    for time_ms, lane, kind, end_ms, _, _, _, _ in chart.notes:
        if time_ms < free_from[lane] or (kind in LONG_KINDS and end_ms - time_ms < SAME_TIME_MS):
            return True
        free_from[lane] = end_ms + SAME_TIME_MS
    return False
