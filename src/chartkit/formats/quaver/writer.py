"""Write .qua files, one a chart."""

from __future__ import annotations

from chartkit.formats._sets import Patch, chart_stem
from chartkit.formats.base import WriteOptions
from chartkit.formats.quaver.emit import render
from chartkit.formats.quaver.header import bookmarks, header
from chartkit.formats.quaver.objects import hit_object, sample_list, sample_numbers, sound_effects
from chartkit.formats.quaver.timing import scroll_fields, timing_points
from chartkit.formats.text import safe_name, utf8
from chartkit.model import Chart, Song


def file_name(song: Song, chart: Chart) -> str:
    name = f"{song.artist_roman or song.artist} - {song.title_roman or song.title}".strip(" -")
    return chart_stem(safe_name(name, length=78), chart.name) + ".qua"


def encode(text: str, chart: Chart) -> bytes:
    return utf8(text)


def write_chart(song: Song, chart: Chart, options: WriteOptions) -> Patch:
    numbers = sample_numbers(chart)
    scroll = scroll_fields(chart.scroll)
    lists = {key: scroll.pop(key) for key in ("SliderVelocities", "ScrollSpeedFactors")}
    text = render(
        {
            **header(song, chart),
            **scroll,
            "EditorLayers": [],
            "Bookmarks": bookmarks(chart) or None,
            "CustomAudioSamples": sample_list(numbers),
            "SoundEffects": sound_effects(chart, numbers),
            "TimingPoints": timing_points(chart.tempo),
            **lists,
            "HitObjects": [hit_object(note, chart, numbers) for note in chart.notes],
        }
    )
    return Patch.new_file(text)
