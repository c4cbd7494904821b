"""Which of a song's charts are converted, and on which side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from chartkit.conversion.options import Options
from chartkit.errors import ConvertError
from chartkit.formats.base import Feature, Format
from chartkit.model import Chart, Kind, Loss, Side, Song
from chartkit.model.select import pick
from chartkit.model.sides import choose_side, with_sides, without_sides
from chartkit.model.starter import starter_chart


def choose_charts(song: Song, target: Format, options: Options) -> tuple[Song, list[Loss]]:
    """`song` with the charts that were asked for and that `target` can hold. The rest are named."""
    if not target.keys:
        if not song.lyrics:
            message = "the song has no lyrics to write; attach some with --lyrics"
            raise ConvertError(message, song.path)
        notes = sum(chart.judged for chart in song.charts)
        loss = Loss("notes", notes, "notes were left out: a lyrics file holds none")
        return replace(song, charts=(), notices=() if song.charts else song.notices), [loss]
    if not song.charts and song.lyrics:
        if target.owns(song.attachment) or Feature.UNPLAYABLE in target.keeps:
            return song, []
        song = replace(song, charts=(starter_chart(song.lyrics, options.bpm),))

    charts = picked = choose_side(pick(song, options.charts), options.side)
    if not charts:
        cause = f"has no notes on the {options.side}'s side" if song.charts else "has no charts"
        raise ConvertError(f"the song {cause}", song.path)
    if Feature.SIDES in target.keeps and Feature.UNSIDED not in target.keeps:
        charts = with_sides(charts, options.side)
    elif Feature.SIDES not in target.keeps or options.side == "both":
        charts = without_sides(charts, options.side)

    causes = [(chart, _refusal(chart, target, options)) for chart in charts]
    # The opponent's half of a difficulty is nothing to play without the player's.
    players = {(c.path, c.name): cause for c, cause in causes if c.side is Side.PLAYER}
    kept = tuple(
        chart
        for chart, cause in causes
        if not cause and not (chart.side is Side.OPPONENT and players.get((chart.path, chart.name)))
    )
    refused = [f"{chart.label}: {cause}" for chart, cause in causes if cause]
    if not kept:
        raise ConvertError(f"cannot be written as {target.name}. {'; '.join(refused)}", song.path)
    losses = [Loss("charts", 1, f"skipped the chart {cause}") for cause in refused]
    if target.sides_share_keys:
        kept = _with_shared_keys(kept, losses)
    others = {chart.label for chart in song.charts} - {chart.label for chart in (*picked, *kept)}
    others |= {chart.label for chart, cause in causes if cause}
    notices = tuple(notice for notice in song.notices if notice.chart not in others)
    return replace(song, charts=kept, notices=notices), losses


def _with_shared_keys(charts: Sequence[Chart], losses: list[Loss]) -> tuple[Chart, ...]:
    """Give the side with fewer keys as many as the other side of its file has."""
    counts = {(c.path, c.name, c.side): c.keys for c in charts}
    widened = []
    for chart in charts:
        other = Side.OPPONENT if chart.side is Side.PLAYER else Side.PLAYER
        keys = counts.get((chart.path, chart.name, other), 0)
        if keys > chart.keys:
            message = f"side of {chart.keys} keys got {keys}, since both sides need the same count"
            losses.append(Loss("keys", 1, message))
            chart = replace(chart, keys=keys)
        widened.append(chart)
    return tuple(widened)


def _refusal(chart: Chart, target: Format, options: Options) -> str:
    """Why `target` cannot hold a chart, if it cannot."""
    for_forks = chart.keys not in target.keys and chart.keys in target.extra_keys
    if for_forks and not options.extra_keys and not chart.refusal:
        split = ", or --side both to split it in two" if chart.keys == 8 else ""
        return f"stock engines would play its {chart.keys} keys wrongly (use --extra-keys{split})"
    if target.owns(chart.attachment) or Feature.UNPLAYABLE in target.keeps:
        return ""
    if target.needs_notes and all(note.kind is Kind.FAKE for note in chart.notes):
        return f"it has no notes, and {target.title} refuses such a chart"
    if chart.refusal or for_forks or chart.keys in target.keys:
        return chart.refusal
    return f"{target.title} has no mode with {chart.keys} keys"
