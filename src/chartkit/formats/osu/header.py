"""The keyed sections and the events of an .osu file, as the model gives them."""

from __future__ import annotations

from chartkit.formats.osu.objects import media_name
from chartkit.formats.text import decimal, one_line
from chartkit.model import Chart, Song

_DEFAULT_OD = 8


def settings(song: Song, chart: Chart) -> dict[str, dict[str, str]]:
    """Values by section and key, in the order that the game writes them."""
    title = one_line(f"{song.title} {song.subtitle}") or "Untitled"
    artist = one_line(song.artist) or "Unknown artist"
    od = _DEFAULT_OD if chart.overall_difficulty is None else chart.overall_difficulty
    return {
        "General": {
            "AudioFilename": one_line(chart.audio or song.audio)
            or ("virtual" if chart.samples else "audio.mp3"),
            "AudioLeadIn": "0",
            "PreviewTime": "-1" if song.preview_ms is None else str(round(song.preview_ms)),
            "Countdown": "0",
            "SampleSet": "Normal",
            "Mode": "3",
            "SpecialStyle": str(int(chart.scratch)),
        },
        "Metadata": {
            "Title": one_line(song.title_roman) or title,
            "TitleUnicode": title,
            "Artist": one_line(song.artist_roman) or artist,
            "ArtistUnicode": artist,
            "Creator": one_line(chart.creator or song.creator) or "Unknown",
            "Version": one_line(chart.name) or "Normal",
            "Source": one_line(song.album),
            "Tags": one_line(" ".join(song.tags)),
        },
        "Difficulty": {
            "HPDrainRate": "7",
            "CircleSize": str(chart.keys),
            "OverallDifficulty": decimal(od),
            "ApproachRate": "5",
            "SliderMultiplier": "1.4",
            "SliderTickRate": "1",
        },
    }


def setting_line(section: str, key: str, value: str) -> str:
    return f"{key}: {value}" if section == "General" else f"{key}:{value}"


def background_lines(song: Song) -> list[str]:
    return [f'0,0,"{media_name(song.background)}",0,0'] if song.background else []


def sample_lines(chart: Chart) -> list[str]:
    return [
        f'Sample,{round(t)},0,"{media_name(name)}",{volume}' for t, name, volume in chart.sounds
    ]
