"""Decide which chart of one song is which chart of another."""

from __future__ import annotations

from collections.abc import Sequence, Set
from typing import NamedTuple

from chartkit.differences.shift import in_order, runs
from chartkit.model import Chart, Side
from chartkit.model.difficulty import tier_of_name
from chartkit.model.song import OPPONENT_MARK

# The opening of a chart says enough about which it is.
_SAMPLE = 5000
_BIN_MS = 32
# Below this, two charts have neither notes nor a name in common.
_LEAST_SCORE = 0.3


class _Print(NamedTuple):
    """What a chart is known by. Converting changes its name, but not its notes."""

    chart: Chart
    runs: set[tuple[int, ...]]
    places: set[tuple[int, int]]
    is_opponent: bool
    name: str

    @classmethod
    def of(cls, chart: Chart) -> _Print:
        notes = in_order(chart.notes[:_SAMPLE])
        places = {(round(note.time_ms / _BIN_MS), note.lane) for note in notes}
        is_opponent = chart.side is Side.OPPONENT or OPPONENT_MARK.strip() in chart.name.lower()
        name = chart.name.casefold().removesuffix(OPPONENT_MARK)
        return cls(chart, set(runs(notes)), places, is_opponent, name)


def _share(ours: Set[object], theirs: Set[object]) -> float:
    return len(ours & theirs) / (len(ours | theirs) or 1)


def _score(a: _Print, b: _Print) -> float:
    tier = tier_of_name(a.name)
    named = 0.35 if a.name == b.name else 0.3 * (tier is not None and tier == tier_of_name(b.name))
    alike = (a.chart.keys, a.is_opponent) == (b.chart.keys, b.is_opponent)
    counts = sorted((a.chart.judged, b.chart.judged))
    ties = 0.02 * (a.chart.style == b.chart.style) + 0.1 * (counts[0] == counts[1])
    return _share(a.runs, b.runs) + _share(a.places, b.places) + named * alike + ties


def pair_charts(
    first: Sequence[Chart], second: Sequence[Chart], *, forced: bool = False
) -> list[tuple[Chart | None, Chart | None]]:
    """Pairs in the first song's order, then the second's leftovers. `forced`: however unlike."""
    if len(first) == len(second) == 1:
        return [(first[0], second[0])]
    ours, theirs = ([_Print.of(chart) for chart in charts] for charts in (first, second))
    scores = sorted(
        (-_score(a, b), a.is_opponent != b.is_opponent, i, j)
        for i, a in enumerate(ours)
        for j, b in enumerate(theirs)
    )
    partners: dict[int, int] = {}
    taken: set[int] = set()
    for score, _, i, j in scores:
        if i not in partners and j not in taken and (forced or -score >= _LEAST_SCORE):
            partners[i] = j
            taken.add(j)
    return [
        *((chart, second[partners[i]] if i in partners else None) for i, chart in enumerate(first)),
        *((None, chart) for j, chart in enumerate(second) if j not in taken),
    ]
