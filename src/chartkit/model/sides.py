"""Funkin's two sides, to and from formats that have only charts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from chartkit.model.difficulty import tier_of_name
from chartkit.model.notes import Note, by_time
from chartkit.model.song import OPPONENT_MARK, Chart, Side


def _shifted(notes: Iterable[Note], lanes: int) -> list[Note]:
    return [note._replace(lane=note.lane + lanes) for note in notes]


def choose_side(charts: Sequence[Chart], side: str | None) -> list[Chart]:
    """Drop the charts of the side that was not asked for."""
    return [chart for chart in charts if side in (None, "both") or chart.side in (None, side)]


def without_sides(charts: Sequence[Chart], side: str | None) -> list[Chart]:
    """Mark each opponent's chart in its name or, for "both", set it left of the player's."""
    if side != "both":
        mark = OPPONENT_MARK if side is None else ""
        return [
            replace(c, side=None, name=c.name + (mark if c.side is Side.OPPONENT else ""))
            if c.side
            else c
            for c in charts
        ]
    pairs: dict[object, list[Chart]] = {}
    for chart in charts:
        pairs.setdefault((chart.path, chart.name) if chart.side else id(chart), []).append(chart)
    return [_joined(pair) if pair[0].side else pair[0] for pair in pairs.values()]


def _joined(pair: list[Chart]) -> Chart:
    keys = max(chart.keys for chart in pair)
    notes = [n for c in pair for n in _shifted(c.notes, keys if c.side is Side.PLAYER else 0)]
    return replace(pair[0], keys=2 * keys, side=None, notes=tuple(sorted(notes, key=by_time)))


def with_sides(charts: Sequence[Chart], side: str | None) -> list[Chart]:
    """Give every chart a side. For "both", the left half of its lanes is the opponent's."""
    sided: list[Chart] = []
    for chart in charts:
        if chart.side:
            sided.append(chart)
        elif side == "both" and chart.keys % 2 == 0 and chart.keys >= 8:
            half = chart.keys // 2
            right = _shifted((note for note in chart.notes if note.lane >= half), -half)
            left = [note for note in chart.notes if note.lane < half]
            sided += (
                replace(chart, keys=half, side=whose, notes=tuple(notes))
                for whose, notes in ((Side.PLAYER, right), (Side.OPPONENT, left))
            )
        elif chart.name.endswith(OPPONENT_MARK):
            if side != "player":
                sided.append(replace(chart, side=Side.OPPONENT, name=_partner(chart, charts)))
        else:
            sided.append(replace(chart, side=Side.OPPONENT if side == "opponent" else Side.PLAYER))
    return sided


def _partner(opponent: Chart, charts: Sequence[Chart]) -> str:
    """The name of the player's chart, which a game's slots may have made Medium from Normal."""
    name = opponent.name.removesuffix(OPPONENT_MARK)
    players = [
        c.name for c in charts if c.keys == opponent.keys and not c.name.endswith(OPPONENT_MARK)
    ]
    if name in players:
        return name
    tier = tier_of_name(name)
    alike = [other for other in players if tier is not None and tier_of_name(other) == tier]
    if alike:
        return alike[0]
    return players[0] if len(players) == 1 else name
