"""Name the differences between two charts or two sets of lyrics, and find an offset or drift."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from chartkit.model import JUDGED_KINDS, Chart, Kind, LyricLine, Lyrics, Note, Retiming
from chartkit.model.compare import Comparison, Pair, compare_notes, scroll_differences
from chartkit.model.notes import NoteTable
from chartkit.model.tempo import ROWS_PER_STEP, row_length
from chartkit.model.transform import retime_chart
from chartkit.words import clock, counted

# Notes in a row whose lanes are, nearly always, enough to tell one place in a song from another.
_RUN = 10

# A conversion corrects the tempo for a moment, so only a longer stretch is a difference.
_STRETCH_MS = 2000
_BPM_SHARE = 0.002
_GRID_MS = 5
_MUSICAL_BPM = (30, 1000)

# Most .lrc files count in hundredths of a second.
_STAMP_MS = 10


class Example(NamedTuple):
    """One place. `time_ms` is in the first chart, unless only the second has the note."""

    time_ms: float
    lane: int | None = None  # From 0.
    detail: str = ""


class Difference(NamedTuple):
    """All the differences of one kind. One that is not `played` changes only the look."""

    kind: str
    message: str
    places: tuple[Example, ...] = ()
    played: bool = True

    def as_json(self) -> dict[str, Any]:
        places = [{**each._asdict(), "time_ms": round(each.time_ms, 3)} for each in self.places]
        return {**self._asdict(), "count": len(places) or 1, "places": places}


@dataclass(frozen=True)
class ChartDiff:
    """A pair of charts by their labels. One is None for a chart with no partner.

    A time in the first, times `rate`, plus `offset_ms`, is that time in the second. The other
    differences, and `worst_ms`, are what is left after that.
    """

    first: str | None
    second: str | None
    differences: tuple[Difference, ...] = ()
    notes: int = 0
    worst_ms: float = 0.0
    offset_ms: float = 0.0
    rate: float = 1.0

    @property
    def same(self) -> bool:
        return not any(difference.played for difference in self.differences)

    def as_json(self) -> dict[str, Any]:
        return {
            "first": self.first,
            "second": self.second,
            "same": self.same,
            "notes": self.notes,
            "max_error_ms": round(self.worst_ms, 3),
            "offset_ms": round(self.offset_ms, 3),
            "rate": round(self.rate, 8),
            "differences": [difference.as_json() for difference in self.differences],
        }


@dataclass(frozen=True)
class Diff:
    first: str
    second: str
    charts: tuple[ChartDiff, ...]
    lyrics: tuple[Difference, ...] = ()
    warnings: tuple[str, ...] = ()  # What is not known about how the two are heard.

    @property
    def same(self) -> bool:
        """Whether the two play alike."""
        return all(chart.same for chart in self.charts) and not any(d.played for d in self.lyrics)

    def as_json(self) -> dict[str, Any]:
        return {
            "first": self.first,
            "second": self.second,
            "same": self.same,
            "charts": [chart.as_json() for chart in self.charts],
            "lyrics": [difference.as_json() for difference in self.lyrics],
            "warnings": list(self.warnings),
        }


class Shift(NamedTuple):
    """The second chart's time is the first's, times `rate`, plus `offset_ms`."""

    offset_ms: float = 0.0
    rate: float = 1.0

    def undo(self, notes: Sequence[Note]) -> Sequence[Note]:
        if self == Shift() or not notes:
            return notes
        return NoteTable.of(notes).retimed(
            lambda times: [(time_ms - self.offset_ms) / self.rate for time_ms in times]
        )


def in_order(notes: Sequence[Note]) -> list[Note]:
    """The notes to play, with each chord from left to right, whatever order its file had."""
    judged = [note for note in notes if note.kind in JUDGED_KINDS]
    return sorted(judged, key=lambda note: (note.row, note.lane))


def runs(notes: Sequence[Note]) -> list[tuple[int, ...]]:
    """The lanes of each few notes in a row. They stay the same however the times are moved."""
    lanes = [note.lane for note in notes]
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
        ours, theirs = ([n.time_ms for n in notes if n.lane == lane] for notes in (first, second))
        anchors += zip(ours, theirs, strict=True)
    if counts[0] != counts[1]:
        here, there = _unique_runs(first), _unique_runs(second)
        anchors += ((here[run], there[run]) for run in here.keys() & there.keys())
    return sorted(set(anchors))


def _unique_runs(notes: list[Note]) -> dict[tuple[int, ...], float]:
    found = runs(notes)
    counts = Counter(found)
    return {run: note.time_ms for run, note in zip(found, notes, strict=False) if counts[run] == 1}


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
    shared = [n for n in among if judged and n.kind in JUDGED_KINDS and id(n) not in unpaired]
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
        Example(
            a.time_ms, a.lane, f"{a.end_ms - a.time_ms:,.1f} ms to {b.end_ms - b.time_ms:,.1f} ms"
        )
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


def diff_lyrics(first: Lyrics, second: Lyrics, tolerance_ms: float) -> Iterator[Difference]:
    """Lines pair up by their words, in order."""
    allowed = max(tolerance_ms, _STAMP_MS / 2)
    waiting: defaultdict[str, deque[LyricLine]] = defaultdict(deque)
    for line in second.lines:
        waiting[_words(line)].append(line)
    removed, moved, reworded = [], [], []
    for line in first.lines:
        if not waiting[_words(line)]:
            removed.append(Example(line.time_ms, None, line.text))
            continue
        other = waiting[_words(line)].popleft()
        shift_ms = other.time_ms - line.time_ms
        if abs(shift_ms) > allowed:
            moved.append((line, shift_ms))
        words = zip(line.words, other.words, strict=False)
        if any(abs(b.time_ms - a.time_ms - shift_ms) > 2 * allowed for a, b in words):
            reworded.append(Example(line.time_ms, None, line.text))
    added = sorted(
        Example(each[0], None, each.text) for lines in waiting.values() for each in lines
    )
    yield from group("lyrics-removed", "lyric line", "removed", removed)
    yield from group("lyrics-added", "lyric line", "added", added)
    shifts = [shift_ms for _, shift_ms in moved]
    if (
        1 < len(moved) == len(first.lines) - len(removed)
        and max(shifts) - min(shifts) <= 2 * allowed
    ):
        message = f"constant offset: the second's lyrics are {late(shifts[0])}"
        yield Difference("lyrics-offset", message)
    else:
        places = (Example(line.time_ms, None, late(shift_ms)) for line, shift_ms in moved)
        yield from group("lyrics-moved", "lyric line", "moved", places)
    yield from group("lyrics-words", "lyric line", "with words at other times", reworded)


def _words(line: LyricLine) -> str:
    return "".join(line.text.split())
