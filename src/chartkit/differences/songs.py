"""Compare two songs: put them on one clock, pair their charts, and compare each pair."""

from __future__ import annotations

import os
from collections.abc import Sequence, Set
from contextlib import suppress
from typing import NamedTuple

from chartkit.differences.charts import (
    ChartDiff,
    Diff,
    Difference,
    diff_charts,
    diff_lyrics,
    in_order,
    runs,
)
from chartkit.documents.source import ReadOptions
from chartkit.errors import ChartkitError
from chartkit.formats import registry
from chartkit.formats.clocks import Mp3Header
from chartkit.model import Chart, Side, Song
from chartkit.model.choose import pick, without_sides
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.difficulty import tier_of_name
from chartkit.model.song import OPPONENT_MARK, checked_edits
from chartkit.songs import clocks
from chartkit.songs.clocks import AudioKind, AudioStart, PackIni
from chartkit.songs.load import load_found, only_song
from chartkit.songs.trees import close_trees
from chartkit.words import name_list

SongOrPath = Song | str | os.PathLike[str]

# The opening of a chart says enough about which it is.
_SAMPLE = 5000
_BIN_MS = 32
# Below this, two charts have neither notes nor a name in common.
_LEAST_SCORE = 0.3


def diff(
    first: SongOrPath,
    second: SongOrPath,
    *,
    charts: Sequence[str] = (),
    side: str | None = None,
    tolerance_ms: float = TOLERANCE_MS,
    encoding: str | None = None,
    keys: int | None = None,
    tracks: Sequence[str] = (),
    sync: str = "game",
) -> Diff:
    """How `second` plays differently from `first`. Each is a song, or the path of one.

    `charts` picks by name in either song. `side` is "player", "opponent" or "both", which joins
    Funkin's two into one chart. With `sync="off"`, the files' times are compared, and not what is
    heard in each game.
    """
    if not 0 <= tolerance_ms <= 1000:
        raise ChartkitError("--tolerance must be from 0 to 1000 ms")
    if side not in (None, "both", *Side):
        raise ChartkitError("--side must be player, opponent or both")
    if sync not in ("game", "off"):
        raise ChartkitError("--sync must be game or off")
    options = ReadOptions(encoding, keys, name_list(tracks))
    warnings: tuple[str, ...] = ()
    try:
        songs = [_loaded(each, options) for each in (first, second)]
        if sync == "game":
            songs, warnings = on_one_clock(*songs)
    finally:
        close_trees()
    ours, theirs = _chosen(songs, name_list(charts), side)
    are_sung = all(song.lyrics for song in songs)
    for song in songs:
        if not are_sung and (not song.charts or (side and not ours and not theirs)):
            raise ChartkitError("there are no notes here to compare", song.path)
    # A file that can only hold one difficulty is not expected to have the rest of its song.
    partial = [_is_part(song, given) for song, given in zip(songs, (first, second), strict=True)]
    if len({song.format and registry.format_named(song.format).family for song in songs}) == 1:
        partial = [partial[0] and not partial[1], partial[1] and not partial[0]]
    excused = [bool(charts) or partial[1 - at] or not songs[1 - at].charts for at in (0, 1)]
    compared = []
    for a, b in pair_charts(ours, theirs, forced=any(excused)):
        if a and b:
            compared.append(diff_charts(a, b, tolerance_ms))
        elif not charts:
            compared.append(_alone(a, b, counts=not excused[a is None]))
    lyrics: tuple[Difference, ...] = ()
    if are_sung:
        lyrics = tuple(diff_lyrics(songs[0].lyrics, songs[1].lyrics, tolerance_ms))
    return Diff(_name(first), _name(second), tuple(compared), lyrics, warnings)


def _name(given: SongOrPath) -> str:
    return given.path if isinstance(given, Song) else os.fspath(given)


def _loaded(given: SongOrPath, options: ReadOptions) -> Song:
    if isinstance(given, Song):
        return checked_edits(given)
    return load_found(only_song(given, None, options))


def _is_part(song: Song, given: SongOrPath) -> bool:
    if not song.format or not os.path.isfile(song.path) or song.path != _name(given):
        return False
    return registry.format_named(song.format).one_chart_a_file and any(c.notes for c in song.charts)


def _chosen(songs: list[Song], names: Sequence[str], side: str | None) -> list[list[Chart]]:
    """Each song's charts to compare. A name need only be known in one: the notes find the other."""
    picked: list[Sequence[Chart] | None] = [None, None]
    for at, song in enumerate(songs):
        with suppress(ChartkitError):
            picked[at] = pick(song, names)
    if picked == [None, None]:
        pick(songs[0], names)
    chosen = []
    for song, charts in zip(songs, picked, strict=True):
        kept = list(song.charts if charts is None else charts)
        if side == "both":
            kept = without_sides(kept, side)
        elif side and any(chart.side or chart.name.endswith(OPPONENT_MARK) for chart in kept):
            kept = [chart for chart in kept if _is_opponents(chart) == (side == Side.OPPONENT)]
        chosen.append([chart for chart in kept if chart.notes])
    return chosen


def _is_opponents(chart: Chart) -> bool:
    return chart.side is Side.OPPONENT or chart.name.endswith(OPPONENT_MARK)


def _alone(first: Chart | None, second: Chart | None, *, counts: bool) -> ChartDiff:
    chart, which = (first, "first") if first else (second, "second")
    assert chart is not None
    message = f"only the {which} has this chart" + ("" if counts else "; it was not compared")
    difference = Difference("chart-removed" if first else "chart-added", message, played=counts)
    ours, theirs = (chart.label, None) if first else (None, chart.label)
    return ChartDiff(ours, theirs, (difference,), chart.judged)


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


def on_one_clock(first: Song, second: Song) -> tuple[list[Song], tuple[str, ...]]:
    """Both songs on the first's clock, and what is in doubt about that."""
    ours, theirs = _audio_starts(first), _audio_starts(second)
    ours, theirs = _completed(ours, theirs), _completed(theirs, ours)
    packs = clocks.pack_of(first), clocks.pack_of(second)
    gaps = [_gaps(first, ours, packs[0]), _gaps(second, theirs, packs[1])]
    games = [clocks.game_of(first), clocks.game_of(second)]
    lyrics = [clocks.lyrics_gap(g, s[""]).ms for g, s in zip(games, (ours, theirs), strict=True)]
    base_ms = gaps[0][clocks.audio_names(first)[0]]
    songs = [
        clocks.shifted(song, {name: ms - base_ms for name, ms in gap.items()}, sung - lyrics[0])
        for song, gap, sung in zip((first, second), gaps, lyrics, strict=True)
    ]
    if ours[""] == theirs[""]:
        doubts = [clocks.audio_doubt(ours[""], *games)]
    else:
        doubts = [clocks.audio_doubt(ours[""], games[0]), clocks.audio_doubt(theirs[""], games[1])]
    doubts += clocks.pack_doubts(*packs)
    return songs, tuple(dict.fromkeys(filter(None, doubts)))


def _audio_starts(song: Song) -> dict[str, AudioStart]:
    return {name: clocks.audio_start(song, name) for name in {"", *clocks.audio_names(song)}}


def _completed(
    starts: dict[str, AudioStart], others: dict[str, AudioStart]
) -> dict[str, AudioStart]:
    """A chart that has been copied without its MP3 is taken to be for the other song's."""
    completed = starts.copy()
    for name, start in starts.items():
        other = others.get(name, others[""])
        if start is AudioKind.MISSING_MP3 and isinstance(other, Mp3Header):
            completed[name] = other
    return completed


def _gaps(song: Song, starts: dict[str, AudioStart], pack: PackIni | None) -> dict[str, float]:
    game = clocks.game_of(song)
    return {name: clocks.clock_gap(game, start, pack).ms for name, start in starts.items()}
