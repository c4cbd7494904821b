"""Work out one steady tempo from the times of notes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import floor, log2
from statistics import fmean, linear_regression

# Half and double a tempo give the same grid, so the answer is always from this up to twice this.
_LOWEST_BPM = 100
# Both ends of a gap may have been cut to a whole millisecond.
_SLACK_MS = 2.5
# Closer than this, two notes are a flam and not a rhythm.
_SHORTEST_GAP_MS = 25
_STEPS = 4


def infer_bpm(times: Sequence[float]) -> float | None:
    """The BPM whose steps best fit distinct `times` in order. None if they show no rhythm."""
    gaps = [b - a for a, b in pairwise(times) if b - a >= _SHORTEST_GAP_MS]
    if not gaps:
        return None
    commonest = Counter(round(gap) for gap in gaps).most_common(1)[0][0]
    usual_ms = fmean(gap for gap in gaps if abs(gap - commonest) <= _SLACK_MS)
    # The commonest gap is a plain, a dotted or a triplet note.
    guesses = [_refined(times, _folded(60_000 / usual_ms * by)) for by in (1, 3, 1 / 3, 5)]
    counts = [len(_on_grid(times, bpm)) for bpm in guesses]
    bpm, count = next(p for p in zip(guesses, counts, strict=True) if p[1] >= 0.9 * max(counts))
    # People type round tempos.
    rounded = (round(bpm, places) for places in range(3))
    return next((each for each in rounded if len(_on_grid(times, each)) >= count), round(bpm, 3))


def infer_start_ms(times: Sequence[float], bpm: float, by_ms: float) -> float:
    """The last beat up to `by_ms`. Of the four steps of a beat, it is the one with most notes."""
    beat_ms = 60_000 / bpm
    hits = _on_grid(times, bpm) or [by_ms]
    steps = [round((time_ms - hits[0]) * _STEPS / beat_ms) % _STEPS for time_ms in hits]
    anchor_ms = hits[steps.index(Counter(steps).most_common(1)[0][0])]
    start_ms = anchor_ms + floor((by_ms + _SLACK_MS - anchor_ms) / beat_ms) * beat_ms
    return floor(min(start_ms, by_ms))


def _folded(bpm: float) -> float:
    # The margin keeps a tempo that is 100 on paper from turning into 199.9.
    return bpm / 2.0 ** floor(log2(bpm / _LOWEST_BPM) + 0.004)


def _refined(times: Sequence[float], bpm: float) -> float:
    """Fit a line to ever more of the song, so that each fit is good enough to count the next."""
    step_ms, start_ms, count = 15_000 / bpm, times[0], 4
    while count < 2 * len(times):
        counted = ((round((t - start_ms) / step_ms), t) for t in times[:count])
        near = [(n, t) for n, t in counted if abs(start_ms + n * step_ms - t) < step_ms / 8]
        if near and near[-1][0] - near[0][0] >= 4 * _STEPS:
            step_ms, start_ms = linear_regression(*zip(*near, strict=True))
        count *= 2
    return 15_000 / step_ms


def _on_grid(times: Sequence[float], bpm: float) -> list[float]:
    """The largest set of `times` that are whole steps apart, counted from one of the first few."""
    step_ms = 15_000 / bpm
    sets = (
        [t for t in times if (t - anchor + _SLACK_MS) % step_ms <= 2 * _SLACK_MS]
        for anchor in times[:4]
    )
    return max(sets, key=len, default=[])
