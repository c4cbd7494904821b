"""Difficulty names across games, how hard a chart is, and which of a game's slots it takes."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from chartkit.model.notes import JUDGED_KINDS
from chartkit.model.song import Chart

# Five tiers, easiest first, each with the words that games and charters use for it.
_TIERS = (
    ("beginner", "novice"),
    ("easy", "basic", "light", "ez"),
    ("medium", "normal", "standard", "nm"),
    ("hard", "heavy", "hyper", "hd"),
    ("challenge", "expert", "insane", "oni", "extra", "erect", "nightmare", "mx"),
)
_TIER_OF_WORD = {word: tier for tier, words in enumerate(_TIERS) for word in words}
# Mean notes a second at which each tier after the first begins.
_TIER_DENSITIES = (1.5, 3.0, 5.0, 8.0)
_LEVEL_TAG = re.compile(r"chartkit_level_([0-9]{1,6}(?:\.[0-9]+)?)")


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
    span_ms = chart.end_ms - chart.start_ms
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


def is_slot_name(name: str) -> bool:
    """Whether a chart is plainly called Easy, Hard or the like."""
    return name.strip().lower() in _TIER_OF_WORD


def easiest_first(charts: Sequence[Chart]) -> list[int]:
    """The places of `charts` in order of how hard they are.

    That goes by the author's ratings if every chart has one, and then by the number of notes.
    Charts that are plainly called Easy, Hard and the like keep that order among themselves.
    """
    is_rated = all(chart.level is not None for chart in charts)
    order = sorted(
        range(len(charts)),
        key=lambda at: ((charts[at].level or 0) if is_rated else 0, charts[at].judged),
    )
    named = [at for at in order if is_slot_name(charts[at].name)]
    by_name = iter(sorted(named, key=lambda at: tier_of(charts[at])))
    return [next(by_name) if at in named else at for at in order]


def assign_slots(charts: Sequence[Chart], tiers: Sequence[int]) -> list[int | None]:
    """Give each chart one of a game's slots, named by their rising `tiers`, or None.

    A harder chart always gets a higher slot, and no slot stays free while a chart has none. Within
    that, charts get the tier that their name says, or else the one nearest their density.
    """
    # For each count of slots so far, the best (charts seated, fit) and the seating that gives it.
    best: list[tuple[tuple[int, int], dict[int, int]]] = [((0, 0), {})] * (len(tiers) + 1)
    for rank, at in enumerate(easiest_first(charts)):
        chart, before = charts[at], best.copy()
        wanted, named = tier_of(chart), tier_of_name(chart.name)
        # Those left over are the hardest, but never one that is called after a slot.
        claim = 200 * (is_slot_name(chart.name) and named in tiers) - 5 * rank
        for count, tier in enumerate(tiers, 1):
            (seated, fit), seating = before[count - 1]
            fit += claim + 100 * (named == tier) - abs(tier - wanted)
            with_chart = (seated + 1, fit), seating | {at: tier}
            best[count] = max(before[count], best[count - 1], with_chart, key=itemgetter(0))
    return [best[-1][1].get(at) for at in range(len(charts))]


def level_tags(chart: Chart) -> list[str]:
    """A word that keeps the author's rating among the tags of a game that has no field for one."""
    tags = [] if chart.level is None else [f"chartkit_level_{chart.level:g}"]
    return list(filter(_LEVEL_TAG.fullmatch, tags))


def split_level(tags: Iterable[str]) -> tuple[float | None, tuple[str, ...]]:
    """The rating that `level_tags` put among `tags`, and the other tags."""
    level, others = None, []
    for tag in tags:
        if found := _LEVEL_TAG.fullmatch(tag):
            level = float(found[1])
        else:
            others.append(tag)
    return level, tuple(others)
