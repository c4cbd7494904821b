"""Write .osu files, one a chart."""

from __future__ import annotations

from collections.abc import Callable
from math import floor

from chartkit.formats._sets import Patch, chart_stem
from chartkit.formats.base import WriteOptions
from chartkit.formats.osu.header import background_lines, sample_lines, setting_line, settings
from chartkit.formats.osu.objects import object_lines
from chartkit.formats.osu.points import timing_lines
from chartkit.formats.text import safe_name, utf8
from chartkit.model import Chart, Song
from chartkit.model.beats import nearest


def write_chart(song: Song, chart: Chart, options: WriteOptions) -> Patch:
    return Patch.new_file("\n".join(_lines(song, chart, time_rounding(options))))


def encode(text: str, chart: Chart) -> bytes:
    return utf8(text.replace("\n", "\r\n"))


def time_rounding(options: WriteOptions) -> Callable[[float], int]:
    """The editor cuts times short, and its checkers call a rounded note unsnapped."""
    return _cut_short if options.tolerance_ms >= 1 else nearest


def _cut_short(time_ms: float) -> int:
    return floor(time_ms + 1e-4)


def file_name(song: Song, chart: Chart) -> str:
    """`Artist - Title (Creator) [Version]`, within the game's 130 characters."""
    meta = settings(song, chart)["Metadata"]
    name = safe_name(f"{meta['Artist']} - {meta['Title']} ({meta['Creator']})", length=78)
    return chart_stem(name, meta["Version"]) + ".osu"


def _lines(song: Song, chart: Chart, whole_ms: Callable[[float], int]) -> list[str]:
    sections = {
        section: [setting_line(section, key, value) for key, value in values.items()]
        for section, values in settings(song, chart).items()
    }
    sections["Events"] = background_lines(song) + sample_lines(chart)
    sections["TimingPoints"] = timing_lines(chart)
    sections["HitObjects"] = object_lines(list(chart.notes), chart.keys, whole_ms)
    lines = ["osu file format v14", ""]
    for section, entries in sections.items():
        lines += [f"[{section}]", *entries, ""]
    return lines
