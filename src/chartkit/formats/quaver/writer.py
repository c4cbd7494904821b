"""Write .qua files, one a chart."""

from __future__ import annotations

from chartkit.formats._sets import chart_stem
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.quaver.attachment import QuaFile
from chartkit.formats.quaver.emit import render
from chartkit.formats.quaver.header import bookmarks, header
from chartkit.formats.quaver.objects import hit_object, sample_list, sample_numbers, sound_effects
from chartkit.formats.quaver.rewrite import rewrite
from chartkit.formats.quaver.timing import scroll_fields, timing_points
from chartkit.formats.text import Names, safe_name, utf8
from chartkit.model import Chart, Song


def write(song: Song, options: WriteOptions) -> list[Written]:
    names = Names()
    written = Written({}, {})
    stem = safe_name(
        f"{song.artist_roman or song.artist} - {song.title_roman or song.title}".strip(" -"),
        length=78,
    )
    for chart in song.charts:
        file = chart.attachment
        text = rewrite(song, chart, file) if isinstance(file, QuaFile) else _text(song, chart)
        name = names.take(chart_stem(stem, chart.name), ".qua")
        path = options.path(name, only=len(song.charts) == 1)
        written.files[path] = utf8(text)
        written.charts[path] = [chart]
    return [written]


def _text(song: Song, chart: Chart) -> str:
    numbers = sample_numbers(chart)
    scroll = scroll_fields(chart.scroll)
    lists = {key: scroll.pop(key) for key in ("SliderVelocities", "ScrollSpeedFactors")}
    return render(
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
