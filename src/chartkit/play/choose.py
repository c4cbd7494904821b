"""The one chart of a song that is to be played, heard or drawn."""

from __future__ import annotations

from dataclasses import replace

from chartkit.errors import ChartkitError
from chartkit.model import Chart, Song
from chartkit.model.select import hardest, pick
from chartkit.model.starter import starter_chart


def choose_chart(song: Song, wanted: str | None = None) -> Chart:
    """The hardest chart that `wanted` names. Lyrics alone get a note for each word."""
    if not song.charts and song.lyrics:
        song = replace(song, charts=(replace(starter_chart(song.lyrics), name="Lyrics"),))
    if not song.charts:
        raise ChartkitError("the song has no charts and no lyrics", song.path)
    chart = hardest(pick(song, [wanted] if wanted else []))
    if chart.refusal:
        raise ChartkitError(f"{chart.label} has no lanes: {chart.refusal}", chart.path or song.path)
    return chart
