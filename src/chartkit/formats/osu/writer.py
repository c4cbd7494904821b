"""Write .osu files, one a chart."""

from __future__ import annotations

from collections.abc import Callable
from math import floor

from chartkit.formats._sets import chart_stem
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.osu import LAZER_SPLIT_KEYS
from chartkit.formats.osu.attachment import OsuFile
from chartkit.formats.osu.header import background_lines, sample_lines, setting_line, settings
from chartkit.formats.osu.objects import object_lines
from chartkit.formats.osu.points import timing_lines
from chartkit.formats.osu.rewrite import rewrite
from chartkit.formats.text import Names, safe_name, utf8
from chartkit.model import Chart, Song
from chartkit.model.beats import nearest


def write(song: Song, options: WriteOptions) -> list[Written]:
    # The editor cuts times short, and its checkers call a rounded note unsnapped.
    whole_ms = _cut_short if options.tolerance_ms >= 1 else nearest
    names = Names()
    written = Written({}, {})
    for chart in song.charts:
        if isinstance(chart.attachment, OsuFile):
            lines = rewrite(song, chart, chart.attachment, whole_ms)
        else:
            lines = _lines(song, chart, whole_ms)
        path = options.path(names.take(_stem(song, chart), ".osu"), only=len(song.charts) == 1)
        written.files[path] = utf8("\r\n".join(lines))
        written.charts[path] = [chart]
        if chart.keys in LAZER_SPLIT_KEYS:  # Only a beatmap's own key count is left so.
            written.warnings.append(f"lazer merges two of the {chart.keys} lanes of {chart.label}")
    return [written]


def _cut_short(time_ms: float) -> int:
    return floor(time_ms + 1e-4)


def _stem(song: Song, chart: Chart) -> str:
    """`Artist - Title (Creator) [Version]`, within the game's 130 characters."""
    meta = settings(song, chart)["Metadata"]
    name = safe_name(f"{meta['Artist']} - {meta['Title']} ({meta['Creator']})", length=78)
    return chart_stem(name, meta["Version"])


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
