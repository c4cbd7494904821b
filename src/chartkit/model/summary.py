"""The facts about a song that `chartkit info` shows, as plain data."""

from __future__ import annotations

from collections import Counter
from math import floor
from operator import attrgetter
from typing import Any

from chartkit.model import Chart, Kind, Song, TempoMap
from chartkit.model.difficulty import density, density_curve
from chartkit.model.tempo import ROWS_PER_BEAT, nearest

_CURVE_BINS = 24
_FIELDS = (
    "path", "format", "title", "subtitle", "artist", "title_roman", "artist_roman", "creator",
    "album", "genre", "tags", "preview_ms", "audio", "stems", "background", "banner",
)  # fmt: skip


def summarise(song: Song) -> dict[str, Any]:
    timings = {tempo: timing_points(tempo) for tempo in {chart.tempo for chart in song.charts}}
    lines = song.lyrics.lines
    return {
        **{name: getattr(song, name) for name in _FIELDS},
        "dialect": ", ".join(dict.fromkeys(filter(None, map(_dialect, song.charts)))) or None,
        "charts": [_chart(chart, timings[chart.tempo]) for chart in song.charts],
        "lyrics": [{"time_ms": round(line.time_ms, 3), "text": line.text} for line in lines],
    }


def _dialect(chart: Chart) -> str | None:
    return chart.attachment.dialect_name() if chart.attachment else None


def _chart(chart: Chart, timing: list[dict[str, Any]]) -> dict[str, Any]:
    kinds = Counter(map(attrgetter("kind"), chart.notes))
    mean, peak = density(chart)
    return {
        "label": chart.label,
        "name": chart.name,
        "style": chart.style,
        "dialect": _dialect(chart),
        "side": chart.side,
        "level": chart.level,
        "creator": chart.creator,
        "keys": chart.keys,
        "notes": chart.judged,
        **{f"{kind}s": kinds[kind] for kind in Kind},
        "first_ms": round(chart.notes[0].time_ms, 3) if chart.notes else None,
        "length_ms": round(chart.end_ms, 3),
        "bpm": round(chart.tempo.main_bpm(chart.end_ms), 6),
        "mean_nps": round(mean, 2),
        "peak_nps": peak,
        "density": [round(value, 2) for value in density_curve(chart, _CURVE_BINS)],
        "scroll_changes": max(len(chart.scroll.speeds) - 1, 0) + len(chart.scroll.zooms),
        "events": len(chart.events),
        "not_playable": chart.unplayable_reason or None,
        "timing_points": timing,
    }


def timing_points(tempo: TempoMap) -> list[dict[str, Any]]:
    """A point for each row on which the tempo or meter is set, or a pause or a warp begins."""
    stops, delays, warps = dict(tempo.stops), dict(tempo.delays), dict(tempo.warps)
    return [
        {
            "time_ms": round(arrive_ms, 3),
            "beat": round(row / ROWS_PER_BEAT, 4),
            "row": nearest(row),
            "bpm": round(change.bpm, 6),
            "meter": str(change.meter),
            "stop_ms": round(stops.get(row, 0), 3),
            "delay_ms": round(delays.get(row, 0), 3),
            "warp_beats": round(warps.get(row, 0) / ROWS_PER_BEAT, 4),
        }
        for row, arrive_ms, _, _, _, change in tempo.segments
        if row == change.row or row in stops or row in delays or row in warps
    ]


def instant(tempo: TempoMap, time_ms: float) -> dict[str, Any]:
    """Where an audio time falls. Beat and step are fractional; the others count from 0."""
    return {
        "time_ms": time_ms,
        "beat": round(tempo.beat_at(time_ms), 6),
        "step": round(tempo.step_at(time_ms), 6),
        "row": nearest(tempo.row_at(time_ms)),
        "section": floor(tempo.section_at(time_ms) + 1e-9),
        "measure": floor(tempo.measure_at(time_ms) + 1e-9),
        "bpm": round(tempo.bpm_at(time_ms), 6),
    }
