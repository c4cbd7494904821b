"""Compare two charts by what is played. `convert`, `diff` and the fixer all judge by this."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise, repeat
from math import inf
from operator import attrgetter, sub
from typing import NamedTuple

from chartkit.model.notes import LONG_KINDS, Note, NoteTable, by_lane, by_time, picked
from chartkit.model.scroll import ScrollTrack

TOLERANCE_MS = 2.0

# Floats that are equal on paper differ by far less than this.
_NOISE_MS = 1e-6
# A run of one scroll speed is probed twice if it is long. Of short runs, one now and then is.
_LONG_RUN_MS, _SHORT_RUN_MS, _PROBE_GAP_MS = 30, 4, 200
# The field may be out by this share of the way that it moves, plus this much time at its speed.
_SCROLL_SHARE, _SCROLL_SLACK_MS = 0.03, 4
# A run this brief and this fast is a leap, which no eye follows. All leaps that gain this much
# travel clear the screen, and so look alike.
_LEAP_RUN_MS, _LEAP_SPEED, _OFF_SCREEN_MS = 50, 100, 5_000

_lane, _lane_and_kind = attrgetter("lane"), attrgetter("lane", "kind")

Pair = tuple[Note, Note]


class Comparison(NamedTuple):
    """How a second set of notes differs from a first. Pairs are `(first, second)`."""

    worst_ms: float = 0.0  # The largest shift of a start or a hold's end, among paired notes.
    removed: tuple[Note, ...] = ()
    added: tuple[Note, ...] = ()
    moved: tuple[Pair, ...] = ()
    resized: tuple[Pair, ...] = ()
    retyped: tuple[Pair, ...] = ()

    @property
    def same(self) -> bool:
        return not (self.removed or self.added or self.moved or self.resized or self.retyped)


def compare_notes(
    first: Sequence[Note],
    second: Sequence[Note],
    tolerance_ms: float = TOLERANCE_MS,
    reach_ms: float = 50.0,
) -> Comparison:
    """Pair notes lane by lane. One that has no partner within `reach_ms` was added or removed."""
    allowed = tolerance_ms + _NOISE_MS
    worst = _worst_in_order(NoteTable.of(first), NoteTable.of(second))
    if worst <= allowed:
        return Comparison(worst)

    ours, theirs = sorted(first, key=_lane), sorted(second, key=_lane)
    # A warp can put a fake on top of a tap, so notes of one kind have the first claim.
    close, removed, added = _pair(ours, theirs, allowed, _lane_and_kind)
    changed, removed, added = _pair(removed, added, allowed)
    close += changed
    far, removed, added = _pair(removed, added, max(reach_ms, allowed))
    held = [(a, b) for a, b in close + far if a.kind in LONG_KINDS and b.kind in LONG_KINDS]
    shifts = [abs(a.time_ms - b.time_ms) for a, b in close + far]
    shifts += [abs(a.end_ms - b.end_ms) for a, b in held]
    return Comparison(
        worst_ms=max(shifts, default=0.0),
        removed=tuple(sorted(removed, key=by_time)),
        added=tuple(sorted(added, key=by_time)),
        moved=_in_time(far),
        resized=_in_time(pair for pair in held if _is_resized(*pair, allowed)),
        retyped=_in_time((a, b) for a, b in close + far if a.kind != b.kind),
    )


def largest_gap(first: Iterable[float], second: Iterable[float]) -> float:
    """The most by which two values in the same place differ."""
    return max(map(abs, map(sub, first, second)), default=0.0)


def _worst_in_order(first: NoteTable, second: NoteTable) -> float:
    """The largest shift, if the notes pair up in order."""
    times = partner_edges(first, second, second.times, second.ends)
    return inf if times is None else largest_gap(first.edge_times, times)


def partner_edges(
    first: NoteTable, second: NoteTable, starts: Sequence[float], ends: Sequence[float]
) -> Sequence[float] | None:
    """What two columns of `second` have for each of `first`'s edges, if the notes pair up."""
    partners = _partners_in_order(first, second)
    if partners is None:
        return None
    return (*picked(starts, partners), *picked(ends, picked(partners, first.held)))


def _partners_in_order(first: NoteTable, second: NoteTable) -> Sequence[int] | None:
    """The index in `second` of each note of `first`, pairing those of a lane and a kind in turn.

    None if some lane does not have as many notes of each kind in both.
    """
    # Mostly the kinds are in the same order in each lane, and the lanes alone pair the notes.
    partners = _in_turn(first.lanes, second.lanes)
    if partners is None or list(picked(second.kinds, partners)) == list(first.kinds):
        return partners
    return _in_turn(*(list(zip(each.lanes, each.kinds, strict=True)) for each in (first, second)))


def _in_turn(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> Sequence[int] | None:
    if list(ours) == list(theirs):
        return range(len(ours))
    indexes = by_lane(theirs, range(len(theirs)))
    waiting = {lane: iter(indexes.get(lane, ())) for lane in set(ours)}
    partners = list(map(next, picked(waiting, ours)))  # This ends where a lane runs out of notes.
    return partners if len(partners) == len(ours) == len(theirs) else None


def _is_resized(a: Note, b: Note, allowed: float) -> bool:
    start, end = b.time_ms - a.time_ms, b.end_ms - a.end_ms
    return abs(end if abs(start) <= allowed else end - start) > allowed


def _in_time(pairs: Iterable[Pair]) -> tuple[Pair, ...]:
    return tuple(sorted(pairs, key=lambda pair: pair[0].time_ms))


def _pair(
    first: Sequence[Note],
    second: Sequence[Note],
    within_ms: float,
    key: Callable[[Note], object] = _lane,
) -> tuple[list[Pair], list[Note], list[Note]]:
    """Pairs that start within `within_ms` in one lane, and what is left of each side."""
    lanes: defaultdict[object, tuple[list[Note], list[Note]]] = defaultdict(lambda: ([], []))
    for side, notes in enumerate((first, second)):
        for note in sorted(notes, key=lambda note: (note.time_ms, note.end_ms, note.kind)):
            lanes[key(note)][side].append(note)
    pairs: list[Pair] = []
    removed: list[Note] = []
    added: list[Note] = []
    for ours, theirs in lanes.values():
        i = j = 0
        while i < len(ours) and j < len(theirs):
            gap = theirs[j].time_ms - ours[i].time_ms
            if gap > within_ms or _has_better(ours, i, theirs[j], within_ms):
                removed.append(ours[i])
                i += 1
            elif gap < -within_ms or _has_better(theirs, j, ours[i], within_ms):
                added.append(theirs[j])
                j += 1
            else:
                pairs.append((ours[i], theirs[j]))
                i, j = i + 1, j + 1
        removed += ours[i:]
        added += theirs[j:]
    return pairs, removed, added


def _has_better(notes: Sequence[Note], at: int, other: Note, within_ms: float) -> bool:
    """Whether, of holds stacked on one another, the next is a better match for `other`."""
    if other.end_ms - notes[at].end_ms <= within_ms or at + 1 == len(notes):
        return False
    rival = notes[at + 1]
    return rival.time_ms - notes[at].time_ms < 1 and (
        max(abs(rival.time_ms - other.time_ms), rival.end_ms - other.end_ms) <= within_ms
    )


def scroll_differences(
    first: ScrollTrack, second: ScrollTrack, from_ms: float, to_ms: float
) -> int:
    """In how many stretches the two tracks move the field by visibly different distances.

    An overall factor does not count, since players set their own speed. Positions are taken well
    inside each run of one speed, where a change that is a few milliseconds off cannot matter.
    """
    changes = {p.time_ms for track in (first, second) for p in track.speeds}
    edges = sorted({from_ms, to_ms, *(t for t in changes if from_ms < t < to_ms)})
    has_leaps = any(abs(p.speed) >= _LEAP_SPEED for track in (first, second) for p in track.speeds)

    def is_leap(time_ms: float) -> bool:
        return max(abs(first.speed_at(time_ms)), abs(second.speed_at(time_ms))) >= _LEAP_SPEED

    probes: list[float] = []
    for start, end in pairwise(edges):
        if has_leaps and end - start <= _LEAP_RUN_MS and is_leap((start + end) / 2):
            continue
        if end - start >= _LONG_RUN_MS:
            probes += (start + (end - start) / 3, end - (end - start) / 3)
        elif end - start >= _SHORT_RUN_MS and (not probes or start - probes[-1] > _PROBE_GAP_MS):
            probes.append((start + end) / 2)
    ours, theirs = (list(map(track.position_at, probes)) for track in (first, second))
    speeds = [abs(first.speed_at(probe)) for probe in probes]
    lengths, moved, other_moved = (map(sub, each[1:], each) for each in (probes, ours, theirs))
    top_speeds = map(max, speeds, speeds[1:], repeat(1))
    spans = list(zip(lengths, moved, other_moved, top_speeds, strict=True))
    steady = (
        a / b
        for length, a, b, speed in sorted(spans, reverse=True)
        if 0 < a < length * speed + _OFF_SCREEN_MS and b > 0
    )
    scale = next(steady, 1.0)
    return sum(
        abs(a - b * scale) > _SCROLL_SHARE * max(abs(a), length) + _SCROLL_SLACK_MS * speed
        and not (a * b > 0 and min(abs(a), abs(b * scale)) > length * speed + _OFF_SCREEN_MS)
        for length, a, b, speed in spans
    )
