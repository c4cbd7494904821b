"""Difficulty names across games, and how hard a chart is by its note density."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from chartkit.model.notes import JUDGED_KINDS
from chartkit.model.song import Chart

# Five tiers, easiest first, each with the words that games and charters use for it.
_TIERS = (
    ("beginner", "novice"),
    ("easy", "basic", "light", "ez"),
    ("medium", "normal", "standard", "nm"),
    ("hard", "heavy", "hyper", "hd"),
    ("challenge", "expert", "insane", "oni", "extra", "erect", "mx"),
)
_TIER_OF_WORD = {word: tier for tier, words in enumerate(_TIERS) for word in words}
# Mean notes a second at which each tier after the first begins.
_TIER_DENSITIES = (1.5, 3.0, 5.0, 8.0)


class Density(NamedTuple):
    """Notes a second: over the whole chart, and in its busiest second."""

    mean: float
    peak: int


def tier_of_name(name: str) -> int | None:
    """0 (beginner) to 4 (challenge) if a word of `name` says so."""
    words = re.findall(r"[a-z]+", name.lower())
    return next((_TIER_OF_WORD[word] for word in reversed(words) if word in _TIER_OF_WORD), None)


def tier_of(chart: Chart) -> int:
    named = tier_of_name(chart.name)
    return bisect_left(_TIER_DENSITIES, mean_density(chart)) if named is None else named


def mean_density(chart: Chart) -> float:
    span_ms = chart.end_ms - chart.notes[0].time_ms if chart.notes else 0
    return chart.judged * 1000 / max(span_ms, 1000)


def _judged_times(chart: Chart) -> list[float]:
    return [note.time_ms for note in chart.notes if note.kind in JUDGED_KINDS]


def density(chart: Chart) -> Density:
    times = _judged_times(chart)
    peak = first = 0
    for index, time_ms in enumerate(times):
        while time_ms - times[first] >= 1000 - 1e-6:
            first += 1
        peak = max(peak, index - first + 1)
    return Density(mean_density(chart), peak)


def density_curve(chart: Chart, bins: int) -> list[float]:
    """Notes a second in each of `bins` equal parts, from time 0 to the last note."""
    times = _judged_times(chart)
    width_ms = max(chart.end_ms, 1) / bins
    edges = [0, *(bisect_left(times, width_ms * index) for index in range(1, bins)), len(times)]
    return [(end - start) * 1000 / width_ms for start, end in pairwise(edges)]


def assign_slots(charts: Sequence[Chart], tiers: Sequence[int]) -> list[int | None]:
    """Give each chart one of a game's slots, named by their `tiers`; None where they run out.

    Charts that name a tier come first. The others take the free slot nearest their density.
    """
    slots: list[int | None] = [None] * len(charts)
    free = set(tiers)
    for index, chart in enumerate(charts):
        if (named := tier_of_name(chart.name)) in free:
            slots[index] = named
            free.discard(named)
    rest = sorted(
        (i for i, slot in enumerate(slots) if slot is None), key=lambda i: charts[i].judged
    )
    for left, index in zip(range(len(rest), 0, -1), rest, strict=True):
        if free:
            # Leave the higher slots for the harder charts still to come.
            choices = sorted(free)[: max(len(free) - left + 1, 1)]
            wanted = tier_of(charts[index])
            slot = min((abs(tier - wanted), tier) for tier in choices)[1]
            slots[index] = slot
            free.remove(slot)
    return slots
