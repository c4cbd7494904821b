"""Write a chart as a new .qua file."""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from chartkit.documents.text import safe_name, utf8
from chartkit.errors import ConvertError
from chartkit.formats.base import WriteOptions
from chartkit.formats.quaver.read import HIT_SOUNDS, NO_AUDIO, NORMALISED
from chartkit.formats.quaver.syntax import Text, changed, in_range, render
from chartkit.formats.sets import Patch, chart_stem
from chartkit.model import Chart, Kind, Note, ScrollTrack, Song, Speed, TempoMap
from chartkit.model.difficulty import level_tags
from chartkit.model.tempo import nearest
from chartkit.timing.redlines import reds_from_tempo, spread_leaps
from chartkit.timing.scroll import keyframes_from_zooms
from chartkit.words import clock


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


def sample_numbers(chart: Chart, known: Sequence[str] = ()) -> dict[str, int]:
    """The number of each sample that the chart plays. New ones come after those `known`."""
    numbers = {name: number for number, name in reversed(list(enumerate(known, 1)))}
    new = sorted(chart.samples - numbers.keys())
    return numbers | {name: number for number, name in enumerate(new, len(known) + 1)}


def sample_list(numbers: Mapping[str, int], known: int = 0) -> list[dict[str, Any]]:
    return [{"Path": Text(name)} for name, number in numbers.items() if number > known]


def _played(sample: str, volume: int, numbers: Mapping[str, int]) -> dict[str, Any]:
    # To the game a volume of 0 means 100.
    return {"Sample": numbers[sample], "Volume": min(max(volume, 1), 100)}


def sound_effects(chart: Chart, numbers: Mapping[str, int]) -> list[dict[str, Any]]:
    return [
        {"StartTime": round(in_range(time_ms), 3), **_played(sample, volume, numbers)}
        for time_ms, sample, volume in chart.sounds
        if sample
    ]


def hit_object(note: Note, chart: Chart, numbers: Mapping[str, int]) -> dict[str, Any]:
    time_ms, lane, kind, end_ms, _, _, detail, _ = note
    start = nearest(time_ms)
    entry: dict[str, Any] = {
        "StartTime": start,
        "Lane": (lane or chart.keys) if chart.scratch and chart.keys > 1 else lane + 1,
    }
    if kind is Kind.HOLD:
        entry["EndTime"] = max(nearest(end_ms), start + 1)
        if entry["EndTime"] <= 0:
            cause = f"Quaver cannot end the hold at {clock(time_ms)} before the audio starts"
            raise ConvertError(f"in {chart.label}, {cause}")
    if detail and detail.hit_sound:
        names = (name for name, bit in HIT_SOUNDS.items() if bit & detail.hit_sound)
        entry["HitSound"] = ", ".join(names) or "Normal"
    if kind is Kind.MINE:
        entry["Type"] = "Mine"
    if detail and detail.sample:
        entry["KeySounds"] = [_played(detail.sample, detail.volume, numbers)]
    return entry


_LEAP_SPEED = 10


def timing_points(tempo: TempoMap) -> list[dict[str, Any]]:
    names: dict[int, object] = {3: "Triple", 4: None}
    return [
        changed(
            {"StartTime": in_range(time_ms), "Bpm": round(bpm, 9)},
            {"Signature": names.get(n, in_range(n))},
        )
        for time_ms, bpm, n in reds_from_tempo(tempo)
    ]


def multipliers(points: Sequence[tuple[float, float]]) -> list[dict[str, Any]]:
    return [
        {"StartTime": in_range(time_ms), "Multiplier": float(f"{by:.9g}")} for time_ms, by in points
    ]


def scroll_fields(track: ScrollTrack) -> dict[str, Any]:
    """The keys that draw `track` whatever the timing points are."""
    first, *rest = spread_leaps(track) or [Speed(0.0, 1.0)]
    return {
        NORMALISED: True,
        "InitialScrollVelocity": float(f"{first.speed:.9g}"),
        "SliderVelocities": multipliers(_in_32_bits(rest)),
        "ScrollSpeedFactors": multipliers(keyframes_from_zooms(track.zooms)) or None,
    }


def _in_32_bits(speeds: Sequence[Speed]) -> list[tuple[float, float]]:
    """Points at times that the game can tell apart, with leaps still covering their distance."""
    times = array("f", [in_range(point.time_ms) for point in speeds])
    for index in range(1, len(times)):
        if times[index] <= times[index - 1]:
            times[index] = times[index - 1] + max(abs(times[index - 1]), 1) * 2**-23
    points = [(time_ms, point.speed) for time_ms, point in zip(times, speeds, strict=True)]
    for index, (point, following) in enumerate(pairwise(speeds)):
        if abs(point.speed) > _LEAP_SPEED:
            stretch = (following.time_ms - point.time_ms) / (times[index + 1] - times[index])
            points[index] = times[index], point.speed * stretch
    return points


def header(song: Song, chart: Chart) -> dict[str, Any]:
    """Values in the order that the game writes them. None is left out."""
    scratch = chart.scratch and chart.keys > 1
    # The game has one title and wants it in Latin letters. In the tags the other can be searched.
    scripts = ((song.title, song.title_roman), (song.artist, song.artist_roman))
    originals = [original for original, roman in scripts if roman]
    values = {
        "QuaVersion": 1 if Kind.MINE in chart.table.kinds else None,
        "AudioFile": chart.audio or song.audio or (NO_AUDIO if chart.samples else "audio.mp3"),
        "SongPreviewTime": None if song.preview_ms is None else round(in_range(song.preview_ms)),
        "BackgroundFile": song.background,
        "BannerFile": song.banner or None,
        "MapId": -1,
        "MapSetId": -1,
        "Mode": f"Keys{chart.keys - scratch}",
        "Title": f"{song.title_roman or song.title} {song.subtitle}".strip() or "Untitled",
        "Artist": song.artist_roman or song.artist or "Unknown artist",
        "Source": song.album,
        "Tags": ", ".join([*song.tags, *originals, *level_tags(chart)]),
        "Creator": chart.creator or song.creator or "Unknown",
        "DifficultyName": chart.name or "Normal",
        "Genre": song.genre or None,
        "HasScratchKey": scratch or None,
    }
    return {key: Text(value) if isinstance(value, str) else value for key, value in values.items()}


def bookmarks(chart: Chart) -> list[dict[str, Any]]:
    return [
        {"StartTime": round(in_range(event.time_ms)), "Note": Text(" ".join(event.values))}
        for event in chart.events
    ]
