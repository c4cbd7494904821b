"""The headers that describe the song and the chart, in both directions."""

from __future__ import annotations

import re
from typing import NamedTuple

from chartkit.formats.bms.syntax import Script
from chartkit.formats.text import decimal, one_line
from chartkit.model import Chart, Song
from chartkit.model.difficulty import mean_density, tier_of, tier_of_name

_DIFFICULTIES = {"1": "Beginner", "2": "Normal", "3": "Hyper", "4": "Another", "5": "Insane"}
# A chart's name ends its subtitle or its title. Only square brackets always hold one.
_SQUARE = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])+)\]$")
_OTHER = re.compile(r"\(([^()]+)\)$|(?<!\S)-([^-]+)-$|<([^<>]+)>$")
_CHART_WORD = re.compile(r"(?i)another|\d ?(keys?|k|buttons?)\b|\b[sd]p[bnhai]?\b")
_CREATOR = re.compile(r"(?i)\b(?:obj|notes?|chart)(?: by\b| ?[:.\uff1a]) *(.+)")
_LONGEST_NAME = 200


class Titles(NamedTuple):
    title: str
    subtitle: str
    name: str


def _split(text: str) -> tuple[str, str]:
    """A title without the chart's name, and that name."""
    start = max(len(text) - _LONGEST_NAME, 0)
    if found := _SQUARE.search(text, start):
        return text[: found.start()].strip(), found[1].strip()
    if found := _OTHER.search(text, start):
        name = next(filter(None, found.groups())).strip()
        if tier_of_name(name) is not None or _CHART_WORD.search(name):
            return text[: found.start()].strip(), name
    return text, ""


def read_titles(script: Script) -> Titles:
    title = script.value("TITLE")
    subtitle, name = _split(script.value("SUBTITLE"))
    if not name and all(parts := _split(title)):
        title, name = parts
    return Titles(title, subtitle, name or _DIFFICULTIES.get(script.value("DIFFICULTY"), ""))


def read_creator(script: Script) -> str:
    found = _CREATOR.search(script.value("SUBARTIST")) or _CREATOR.search(script.value("ARTIST"))
    return found[1] if found else ""


def headers(song: Song, chart: Chart) -> dict[str, str]:
    """What the model says of each header. One that is empty is left out."""
    creator = chart.creator or song.creator
    values = {
        "GENRE": song.genre,
        "TITLE": song.title,
        "SUBTITLE": f"{song.subtitle} [{chart.name}]" if chart.name else song.subtitle,
        "ARTIST": song.artist,
        "SUBARTIST": creator and f"obj: {creator}",
        "PLAYLEVEL": "" if chart.level is None else decimal(chart.level),
        "STAGEFILE": song.background,
        "BANNER": song.banner,
    }
    return {name: one_line(value) for name, value in values.items()}


def gauge_headers(chart: Chart) -> dict[str, str]:
    """What a player needs and other games do not say."""
    level = mean_density(chart) if chart.level is None else chart.level
    return {
        "PLAYLEVEL": str(max(round(level), 1)),
        "DIFFICULTY": str(tier_of(chart) + 1),
        "RANK": "2",
        # The gauge that a perfect play gains, about as beatoraja sets it for a chart with none.
        "TOTAL": str(round(max(260, 7.605 * chart.judged / (0.01 * chart.judged + 6.5)))),
    }
