"""Choose a song's charts: by what a user types, by Funkin side, or made from lyrics alone."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil

from chartkit.errors import ChartkitError
from chartkit.model.difficulty import mean_density, tier_of_name
from chartkit.model.lyrics import Lyrics
from chartkit.model.notes import Kind, Note, by_time, notes_from_times
from chartkit.model.song import OPPONENT_MARK, Chart, Side, Song
from chartkit.model.tempo import DEFAULT_BPM, TempoMap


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
            not chart.unplayable_reason and chart.judged > 0,
            chart.side is not Side.OPPONENT,
            (chart.level or 0) if rated else 0,
            mean_density(chart),
        ),
    )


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


_KEYS = 4


def starter_chart(lyrics: Lyrics, bpm: float | None = None, grid: TempoMap | None = None) -> Chart:
    """A tap on each timed word, or on each line that has none, walking across the lanes.

    Given the `grid` of the music, each tap is on the nearest 16th.
    """
    times: set[float] = set()
    for index, line in enumerate(lyrics.lines):
        if not index or line.time_ms != lyrics.lines[index - 1].time_ms:  # Not a translation.
            words = [word.time_ms for word in line.words if word.text.strip()]
            times.update(words or [line.time_ms])
    if grid:
        first_step = ceil(grid.step_at(0))
        times = {grid.time_of_step(max(round(grid.step_at(t)), first_step)) for t in times}
    tempo = grid or TempoMap.constant(bpm or DEFAULT_BPM)
    taps = ((t, at % _KEYS, Kind.TAP, t, None, 0) for at, t in enumerate(sorted(times)))
    return Chart(_KEYS, notes_from_times(tempo, taps), tempo, name="Normal")
