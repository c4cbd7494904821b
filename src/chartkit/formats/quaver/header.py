"""The keys of a .qua file that describe the song, as the model gives them."""

from __future__ import annotations

from typing import Any

from chartkit.formats.quaver.emit import Text, in_range
from chartkit.formats.quaver.reader import NO_AUDIO
from chartkit.model import Chart, Kind, Song


def header(song: Song, chart: Chart) -> dict[str, Any]:
    """Values in the order that the game writes them. None is left out."""
    scratch = chart.scratch and chart.keys > 1
    # The game has one title and wants it in Latin letters. In the tags the other can be searched.
    scripts = ((song.title, song.title_roman), (song.artist, song.artist_roman))
    originals = [original for original, roman in scripts if roman]
    values = {
        "QuaVersion": 1 if any(note.kind is Kind.MINE for note in chart.notes) else None,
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
        "Tags": ", ".join([*song.tags, *originals]),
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
