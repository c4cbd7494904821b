"""Choose charts by what a user types."""

from __future__ import annotations

from collections.abc import Sequence

from chartkit.errors import ChartkitError
from chartkit.model.difficulty import mean_density
from chartkit.model.song import Chart, Side, Song


def pick(song: Song, wanted: Sequence[str]) -> tuple[Chart, ...]:
    """The charts that any of `wanted` names, in the song's order. With none wanted, all of them.

    A chart goes by its label, name, style, key count ("4k") or number, or by part of its label.
    """
    if not wanted:
        return song.charts
    chosen: set[int] = set()
    for text in wanted:
        key = " ".join(text.casefold().split())
        numbered = list(enumerate(song.charts))
        found = (
            [at for at, chart in numbered if key in _names(chart)]
            or [at for at, _ in numbered if key == str(at + 1)]
            or [at for at, chart in numbered if key in chart.label.casefold() and not key.isdigit()]
        )
        if not found:
            known = ", ".join(f"{at + 1} {chart.label}" for at, chart in numbered) or "none"
            raise ChartkitError(f"no chart is called {text!r}; the charts are: {known}", song.path)
        chosen.update(found)
    return tuple(song.charts[at] for at in sorted(chosen))


def _names(chart: Chart) -> set[str]:
    names = (chart.label, chart.name, chart.style, f"{chart.keys}k", chart.side or "")
    return {" ".join(name.casefold().split()) for name in names if name}


def hardest(charts: Sequence[Chart]) -> Chart:
    """By the author's rating where every chart has one, then by density. A player's side first."""
    rated = all(chart.level is not None for chart in charts)
    return max(
        charts,
        key=lambda chart: (
            not chart.refusal and chart.judged > 0,
            chart.side is not Side.OPPONENT,
            (chart.level or 0) if rated else 0,
            mean_density(chart),
        ),
    )
