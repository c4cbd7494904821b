"""Find the offset or drift that turns one chart's times into another's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from chartkit.model import JUDGED_KINDS, Note
from chartkit.model.compare import Comparison, compare_notes
from chartkit.model.notes import from_columns

# Notes in a row whose lanes are, nearly always, enough to tell one place in a song from another.
_RUN = 10


class Shift(NamedTuple):
    """The second chart's time is the first's, times `rate`, plus `offset_ms`."""

    offset_ms: float = 0.0
    rate: float = 1.0

    def undo(self, notes: Sequence[Note]) -> Sequence[Note]:
        if self == Shift() or not notes:
            return notes
        times, lanes, kinds, ends, *rest = zip(*notes, strict=True)
        starts, stops = ([(t - self.offset_ms) / self.rate for t in each] for each in (times, ends))
        return from_columns(starts, lanes, kinds, stops, *rest)


def in_order(notes: Sequence[Note]) -> list[Note]:
    """The notes to play, with each chord from left to right, whatever order its file had."""
    judged = [note for note in notes if note[2] in JUDGED_KINDS]
    return sorted(judged, key=lambda note: (note[4], note[1]))


def runs(notes: Sequence[Note]) -> list[tuple[int, ...]]:
    """The lanes of each few notes in a row. They stay the same however the times are moved."""
    lanes = [note[1] for note in notes]
    return list(zip(*(lanes[skip:] for skip in range(_RUN)), strict=False))


def best_shift(
    first: Sequence[Note], second: Sequence[Note], tolerance_ms: float
) -> tuple[Shift, Sequence[Note], Comparison]:
    """The simplest shift that explains most differences, `second` without it, and what is left."""
    best, aligned, result = Shift(), second, compare_notes(first, second, tolerance_ms)
    if not _misses(result):
        return best, aligned, result
    for shift in dict.fromkeys(_candidates(in_order(first), in_order(second))):
        undone = shift.undo(second)
        after = compare_notes(first, undone, tolerance_ms)
        # Half the notes of any two charts in one tempo can be made to meet by chance.
        if 2 * _misses(after) < _misses(result) and 3 * _misses(after) < len(first) + len(second):
            best, aligned, result = shift, undone, after
    return best, aligned, result


def _misses(result: Comparison) -> int:
    unpaired = (*result.added, *result.removed)
    return 2 * len(result.moved) + sum(note.kind in JUDGED_KINDS for note in unpaired)


def _candidates(first: list[Note], second: list[Note]) -> Iterator[Shift]:
    if min(len(first), len(second)) < 2:
        return
    anchors = _anchors(first, second)
    yield Shift(median(b - a for a, b in anchors))
    yield from (Shift(second[at].time_ms - first[at].time_ms) for at in (0, -1))
    # The median of slopes between far-apart anchors is not thrown by a few false ones.
    halves = zip(anchors, anchors[len(anchors) // 2 :], strict=False)
    slopes = [(d - b) / (c - a) for (a, b), (c, d) in halves if c > a and d > b]
    if slopes and len(anchors) > 2:
        rate = median(slopes)
        yield Shift(median(b - a * rate for a, b in anchors), rate)


def _anchors(first: list[Note], second: list[Note]) -> list[tuple[float, float]]:
    """Times in each chart that are likely to be of the same note."""
    anchors = [(first[at].time_ms, second[at].time_ms) for at in (0, -1)]
    counts = [Counter(note.lane for note in notes) for notes in (first, second)]
    for lane in (lane for lane, count in counts[0].items() if counts[1][lane] == count):
        ours, theirs = ([n[0] for n in notes if n[1] == lane] for notes in (first, second))
        anchors += zip(ours, theirs, strict=True)
    if counts[0] != counts[1]:
        here, there = _unique_runs(first), _unique_runs(second)
        anchors += ((here[run], there[run]) for run in here.keys() & there.keys())
    return sorted(set(anchors))


def _unique_runs(notes: list[Note]) -> dict[tuple[int, ...], float]:
    found = runs(notes)
    counts = Counter(found)
    return {run: note.time_ms for run, note in zip(found, notes, strict=False) if counts[run] == 1}
