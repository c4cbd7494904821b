"""Name the differences between two charts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from chartkit.differences.report import ChartDiff, Difference, Example
from chartkit.differences.shift import Shift, best_shift
from chartkit.model import JUDGED_KINDS, Chart, Kind, Note, Retiming
from chartkit.model.beats import ROWS_PER_STEP, row_length
from chartkit.model.clocktime import clock
from chartkit.model.compare import Comparison, Pair, scroll_differences
from chartkit.model.retime import retime_chart
from chartkit.words import counted

# A conversion bridges and bends the tempo for a moment, so only a longer stretch is a difference.
_STRETCH_MS = 2000
_BPM_SHARE = 0.002
_GRID_MS = 5
_MUSICAL_BPM = (30, 1000)


def diff_charts(first: Chart, second: Chart, tolerance_ms: float) -> ChartDiff:
    shift, theirs, result = best_shift(first.notes, second.notes, tolerance_ms)
    differences = [
        *_setup(first, second),
        *_shifted(shift, first),
        *_notes(result, first.notes, theirs),
    ]
    if first.notes:
        undo = Retiming(shift.rate, -shift.offset_ms / shift.rate)
        aligned = retime_chart(replace(second, notes=()), undo)  # Only its timing is needed.
        differences += _timing(first, aligned, tolerance_ms)
    return ChartDiff(
        first.label, second.label, tuple(differences), first.judged, result.worst_ms, *shift
    )


def _setup(first: Chart, second: Chart) -> Iterator[Difference]:
    if first.keys != second.keys:
        yield Difference("keys", f"the first has {first.keys} keys and the second {second.keys}")
    if first.side and second.side and first.side != second.side:
        yield Difference("side", f"the {first.side}'s notes are the {second.side}'s in the second")


def late(shift_ms: float) -> str:
    return f"{abs(shift_ms):,.1f} ms {'earlier' if shift_ms < 0 else 'later'}"


def _shifted(shift: Shift, first: Chart) -> Iterator[Difference]:
    if shift.rate != 1:
        ends = (
            f"{late(time_ms * (shift.rate - 1) + shift.offset_ms)} at {clock(time_ms)}"
            for time_ms in (first.notes[0].time_ms, first.end_ms)
        )
        speed = f"the second runs at {1 / shift.rate:.6g} times the speed"
        yield Difference("drift", f"drift: {speed}, and is {' and '.join(ends)}")
    elif shift.offset_ms:
        yield Difference("offset", f"constant offset: the second is {late(shift.offset_ms)}")


def group(kind: str, noun: str, what: str, places: Iterable[Example]) -> Iterator[Difference]:
    if listed := tuple(places):
        yield Difference(kind, f"{counted(len(listed), noun)} {what}", listed)


def _unpaired(notes: Sequence[Note], among: Sequence[Note], what: str) -> Iterator[Difference]:
    """`notes` are those `among` one chart's that the other lacks. Some may be mere doubles."""
    judged = [note for note in notes if note.kind in JUDGED_KINDS]
    unpaired = set(map(id, judged))
    shared = [n for n in among if judged and n[2] in JUDGED_KINDS and id(n) not in unpaired]
    places = {(round(note.time_ms), note.lane) for note in shared}
    for kind, noun, doubles in (
        (what, "note", False),
        (f"duplicates-{what}", "duplicate note", True),
    ):
        alike = (n for n in judged if doubles == ((round(n.time_ms), n.lane) in places))
        yield from group(kind, noun, what, (Example(n.time_ms, n.lane, n.kind) for n in alike))
    for kind in (Kind.MINE, Kind.FAKE):
        idle = (Example(note.time_ms, note.lane) for note in notes if note.kind is kind)
        yield from group(f"{kind}s-{what}", kind, what, idle)


def _notes(
    result: Comparison, first: Sequence[Note], second: Sequence[Note]
) -> Iterator[Difference]:
    yield from _unpaired(result.removed, first, "removed")
    yield from _unpaired(result.added, second, "added")
    moved = (Example(a.time_ms, a.lane, late(b.time_ms - a.time_ms)) for a, b in result.moved)
    yield from group("moved", "note", "moved", moved)
    lengths = (
        Example(a.time_ms, a.lane, f"{a.end_ms - a[0]:,.1f} ms to {b.end_ms - b[0]:,.1f} ms")
        for a, b in result.resized
    )
    yield from group("resized", "hold", "changed in length", lengths)
    retyped: defaultdict[tuple[Kind, Kind], list[Pair]] = defaultdict(list)
    for a, b in result.retyped:
        retyped[a.kind, b.kind].append((a, b))
    for (was, now), pairs in retyped.items():
        became = f"became a {now}" if len(pairs) == 1 else f"became {now}s"
        yield from group("retyped", was, became, (Example(a.time_ms, a.lane) for a, _ in pairs))


def _timing(first: Chart, second: Chart, tolerance_ms: float) -> Iterator[Difference]:
    span = first.notes[0].time_ms, first.end_ms
    tempos, grids = [], []
    for start_ms, end_ms in _steady(first, second, *span):
        middle_ms = (start_ms + end_ms) / 2
        ours, theirs = first.tempo.bpm_at(middle_ms), second.tempo.bpm_at(middle_ms)
        if not all(_MUSICAL_BPM[0] <= bpm <= _MUSICAL_BPM[1] for bpm in (ours, theirs)):
            continue
        if abs(ours - theirs) > _BPM_SHARE * ours:
            tempos.append(Example(start_ms, None, f"{ours:.6g} BPM against {theirs:.6g}"))
            continue
        rows = first.tempo.row_at(middle_ms) - second.tempo.row_at(middle_ms)
        off_ms = ((rows + ROWS_PER_STEP / 2) % ROWS_PER_STEP - ROWS_PER_STEP / 2) * row_length(ours)
        if abs(off_ms) > max(_GRID_MS, tolerance_ms):
            grids.append(Example(start_ms, None, f"the second's are {late(off_ms)}"))
    yield from group("tempo", "passage", "at another tempo", tempos)
    yield from group("grid", "passage", "with the beats in other places", grids)
    if count := scroll_differences(first.scroll, second.scroll, *span):
        message = (
            f"the scroll speed differs in {counted(count, 'place')}; the timing is not affected"
        )
        yield Difference("scroll", message, played=False)


def _steady(first: Chart, second: Chart, from_ms: float, to_ms: float) -> list[tuple[float, float]]:
    """The long stretches in which both charts count beats at one tempo."""
    segments = (segment for chart in (first, second) for segment in chart.tempo.segments)
    changes = {t for s in segments for t in (s.arrive_ms, s.leave_ms) if from_ms < t < to_ms}
    least_ms = min(_STRETCH_MS, to_ms - from_ms)
    return [
        (start, end)
        for start, end in pairwise(sorted({from_ms, to_ms, *changes}))
        if end - start >= least_ms
        and all(c.tempo.row_at(start + 1) < c.tempo.row_at(end - 1) for c in (first, second))
    ]
