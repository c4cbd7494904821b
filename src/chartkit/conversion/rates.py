"""Several rates of a song: as its difficulties where the game allows that, or else as songs."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from chartkit.conversion.destination import Destination
from chartkit.formats.base import Feature, Format
from chartkit.model import Song
from chartkit.model.song import OPPONENT_MARK


def rate_mark(rate: float) -> str:
    """What ends the name of a song, a chart or an audio file at `rate`."""
    return f" {rate:g}x" if rate != 1 else ""


def with_rate_in_title(song: Song, rate: float) -> Song:
    title, roman = (text and text + rate_mark(rate) for text in (song.title, song.title_roman))
    return replace(song, title=title, title_roman=roman)


def as_difficulties(songs: Sequence[Song], rates: Sequence[float]) -> Song:
    """The first of `songs` with the charts of them all, each named for its rate.

    The songs are one song at each of `rates`, and their media has its final names.
    """
    first, charts = songs[0], []
    for song, rate in zip(songs, rates, strict=True):
        for chart in song.charts:
            name = chart.name.removesuffix(OPPONENT_MARK)
            name = f"{name}{rate_mark(rate)}{chart.name[len(name) :]}".lstrip()
            if song is not first:
                chart = replace(chart, audio=chart.audio or song.audio, retiming=song.retiming)
            charts.append(replace(chart, name=name))
    return replace(first, charts=tuple(charts))


def holds_several_rates(target: Format) -> bool:
    """Each chart needs music of its own, and stems are shared by the whole song."""
    return Feature.CHART_AUDIO in target.keeps and Feature.STEMS not in target.keeps


def with_room_for_rates(where: Destination, target: Format) -> Destination:
    """A folder in place of a loose file, if the game would take loose rates for one song."""
    is_one_song = target.one_file_a_folder or target.codec.audio_plan
    if where.loose and is_one_song and not holds_several_rates(target):
        return where._replace(folder=posixpath.splitext(where.file_name)[0], file_name="")
    return where


def destination_at(where: Destination, rate: float) -> Destination:
    """The place of one rate's song, where each rate is a song of its own."""
    mark = f" ({rate:g}x)" if rate != 1 else ""
    if where.folder:
        return where._replace(folder=where.folder + mark)
    stem, suffix = posixpath.splitext(where.file_name)
    return where._replace(file_name=stem + mark + suffix)
