"""Compare two songs, chart by chart."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

from chartkit.differences.charts import diff_charts
from chartkit.differences.clocks import on_one_clock
from chartkit.differences.lyrics import diff_lyrics
from chartkit.differences.pairing import pair_charts
from chartkit.differences.report import ChartDiff, Diff, Difference
from chartkit.documents.source import ReadOptions
from chartkit.errors import ChartkitError
from chartkit.formats import registry
from chartkit.model import Chart, Side, Song
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.select import pick
from chartkit.model.sides import without_sides
from chartkit.model.song import OPPONENT_MARK, checked_edits
from chartkit.songs.load import load_found, only_song
from chartkit.songs.trees import close_trees
from chartkit.words import name_list

SongOrPath = Song | str | os.PathLike[str]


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
