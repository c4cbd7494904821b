"""Time as StepMania, ITGmania and Etterna count it: summed in 32-bit floats.

The games add up the seconds between timing events (`TimingData::GetElapsedTimeInternal`) and round
at every step. One rounding is at most 0.06 ms in half an hour, but those of a thousand tempo
changes add up to milliseconds.
"""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, pairwise
from math import frexp, isclose, ldexp
from operator import sub
from typing import NamedTuple

from chartkit.model import TempoMap
from chartkit.model.compare import largest_gap
from chartkit.model.tempo import ROWS_PER_BEAT, Segment

_SIGNIFICANT_BITS = 24
# The games drop a tempo change of no more than this many beats a second.
_SAME_BPS = 1e-6
# Aligning a tempo change may alter the BPM before it by this share.
_MOST_RETUNED = 0.01
# A sum that misses a float by this share of the gap between floats is still rounded to it.
_ROUNDED_AWAY = 0.25


def _all_rounded(values: list[float]) -> array[float]:
    return array("f", values)


def _rounded(value: float) -> float:
    return array("f", (value,))[0]


def _gap(value: float) -> float:
    """How far apart the 32-bit floats near `value` are."""
    return ldexp(1, frexp(value)[1] - _SIGNIFICANT_BITS)


def _beats_per_second(bpm: float) -> float:
    return _rounded(_rounded(bpm) / 60)


def resolution_ms(tempo: TempoMap, last_ms: float) -> float:
    """The widest gap between two times that the games can tell apart, up to `last_ms`."""
    return 1000 * _gap((abs(last_ms) + abs(tempo.start_ms)) / 1000)


def drift_bound_ms(tempo: TempoMap, last_ms: float) -> float:
    """At most how far the games' times are from the exact ones. It costs nothing for each note."""
    # Each sum is out by half a gap. The four roundings of each term come to four gaps in all.
    sums = len(tempo.segments) + len(tempo.stops) + len(tempo.delays) + 2
    bound_ms = (sums / 2 + 4) * resolution_ms(tempo, last_ms)
    for before, change in pairwise(tempo.bpm_changes):
        if (step := abs(change.bpm - before.bpm)) < 120 * _SAME_BPS + change.bpm * 2**-21:
            bound_ms += abs(last_ms - tempo.start_ms) * step / change.bpm
    return bound_ms


class _TimingEvent(NamedTuple):
    """A row on which the games add to their sum, with times in seconds."""

    row: float
    hit: float
    leave: float
    bps: float  # Infinite inside a warp, where rows take no time.


def _event_segments(tempo: TempoMap) -> Iterator[tuple[Segment, float]]:
    """The segments that start on a timing event, and the beats a second from each on.

    A change of meter is not such an event, and nor is a change of tempo that the games drop.
    """
    bps, before = 0.0, None
    for segment in tempo.segments:
        given = _beats_per_second(segment.change.bpm)
        is_new = before is None or abs(given - bps) > _SAME_BPS
        bps = given if is_new else bps
        starts_or_ends_warp = before is not None and bool(before.row_ms) != bool(segment.row_ms)
        if is_new or starts_or_ends_warp or segment.leave_ms > segment.arrive_ms:
            yield segment, bps if segment.row_ms else float("inf")
        before = segment


def _next_event(last: _TimingEvent, segment: Segment, bps: float) -> _TimingEvent:
    beats = _rounded((segment.row - last.row) / ROWS_PER_BEAT)
    arrive = _rounded(last.leave + _rounded(beats / last.bps))
    hit = _rounded(arrive + _rounded((segment.hit_ms - segment.arrive_ms) / 1000))
    leave = _rounded(hit + _rounded((segment.leave_ms - segment.hit_ms) / 1000))
    return _TimingEvent(segment.row, hit, leave, bps)


def _events(tempo: TempoMap, start: float) -> list[_TimingEvent]:
    events, last = [], _TimingEvent(0, start, start, 1.0)
    for segment, bps in _event_segments(tempo):
        events.append(last := _next_event(last, segment, bps))
    return events


def _summed_seconds(
    tempo: TempoMap, rows: Sequence[float], starts: Sequence[float]
) -> Iterator[array[float]]:
    """When `rows` are played, for each of `starts`."""
    sums = [_events(tempo, start) for start in starts]
    event_rows, _, _, event_bps = zip(*sums[0], strict=True)
    latest = list(map(partial(bisect_right, event_rows[1:]), rows))
    beats = _all_rounded(
        [(row - event_rows[at]) / ROWS_PER_BEAT for row, at in zip(rows, latest, strict=True)]
    )
    since = _all_rounded([b / event_bps[at] for b, at in zip(beats, latest, strict=True)])
    for events in sums:
        _, hits, leaves, _ = zip(*events, strict=True)
        terms = zip(latest, beats, since, strict=True)
        yield _all_rounded([leaves[at] + seconds if b else hits[at] for at, b, seconds in terms])


def worst_error_ms(tempo: TempoMap, rows: Sequence[float], times_ms: Sequence[float]) -> float:
    """The furthest that one of `rows` is from its time, exactly or in any of the games.

    StepMania 5 and Etterna start their sum from the offset, and ITGmania adds the offset last.
    """
    if not rows:
        return 0.0
    exact_ms: list[float] = list(map(abs, map(sub, tempo.times_at(rows), times_ms)))
    worst_exact_ms = max(exact_ms)
    # A row that no rounding could make the worst needs no check, and a chord needs only one.
    last_ms = max(max(times_ms), -min(times_ms)) + worst_exact_ms
    least_ms = worst_exact_ms - drift_bound_ms(tempo, last_ms)
    suspects = compress(zip(rows, times_ms, strict=True), map(least_ms.__le__, exact_ms))
    used, wanted_ms = zip(*set(suspects), strict=True)
    start = _rounded(tempo.start_ms / 1000)
    offset_first, from_zero = _summed_seconds(tempo, used, (start, 0.0))
    offset_last = _all_rounded([seconds + start for seconds in from_zero])
    in_games_ms = (
        largest_gap([seconds * 1000 for seconds in played], wanted_ms)
        for played in (offset_first, offset_last)
    )
    return max(worst_exact_ms, *in_games_ms)


def aligned(tempo: TempoMap, round_bpm: Callable[[float], float]) -> TempoMap:
    """`tempo` with each tempo change moved to the nearest time that a 32-bit float holds.

    The games' sum then has nothing to round, so it agrees with exact arithmetic. No change is
    added: the BPM before each one is altered in its last digits. Where that would alter it too
    much, the two sums part a little, and the changes that follow bring them back together.
    """
    start = _rounded(tempo.start_ms / 1000)
    last, before = _TimingEvent(0, start, start, 1.0), None
    exact = tempo.start_ms / 1000  # When `last` is left, by exact arithmetic on the new BPMs.
    retuned: dict[float, float] = {}
    tempo_rows = {change.row for change in tempo.bpm_changes}
    for segment, bps in _event_segments(tempo):
        if before and before.row_ms:
            beats, bpm = (segment.row - before.row) / ROWS_PER_BEAT, before.change.bpm
            due = _rounded(segment.arrive_ms / 1000)
            slack = _ROUNDED_AWAY * _gap(due)
            seconds = due - last.leave - min(max(exact - last.leave, -slack), slack)
            if seconds > 0 and {before.row, segment.row} <= tempo_rows:
                wanted = round_bpm(beats / seconds * 60)
                if isclose(wanted, bpm, rel_tol=_MOST_RETUNED):
                    retuned[before.row] = bpm = wanted
                    last = last._replace(bps=_beats_per_second(bpm))
            exact += beats * 60 / bpm
        exact += (segment.leave_ms - segment.arrive_ms) / 1000
        last, before = _next_event(last, segment, bps), segment
    changes, bpm = [], 0.0
    for change in tempo.changes:
        bpm = retuned.get(change.row, change.bpm) if change.row in tempo_rows else bpm
        changes.append(change._replace(bpm=bpm))
    return replace(tempo, changes=tuple(changes))
