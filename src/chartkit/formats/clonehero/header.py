"""A song's details, which are in [Song] and in song.ini. The ini wins."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence

from chartkit.documents.source import Source
from chartkit.documents.text import decimal, one_line, utf8
from chartkit.formats.clonehero import AUDIO, STEMS, syntax
from chartkit.formats.clonehero.syntax import Ini, Section, guarded
from chartkit.model import Chart, Song
from chartkit.model.difficulty import mean_density
from chartkit.model.song import OPPONENT_MARK

# The key of each of a song's fields. The ini has it in lower case.
_KEYS = {
    "title": "Name",
    "artist": "Artist",
    "album": "Album",
    "genre": "Genre",
    "creator": "Charter",
}
_STEM = re.compile(rf"(?i)({'|'.join(STEMS)})({'|'.join(map(re.escape, AUDIO))})")
_BACKGROUND = re.compile(r"(?i)background\.(png|jpe?g)")
_OTHER_MEDIA = re.compile(r"(?i)(album|video|crowd|preview|highway)\.\w+")

# Mean notes a second at which each of the intensities 1 to 6 begins.
_INTENSITY_DENSITIES = (1.5, 2.5, 3.5, 5.0, 6.5, 8.0)

CUTOFF = "sustain_cutoff_threshold"

Settings = Mapping[str, str]


def read_ini(source: Source) -> Ini | None:
    found = source.neighbour(source.stem + ".ini") or source.neighbour("song.ini")
    return Ini(found.name, found.data, syntax.split_sections(found.text)) if found else None


def holds_settings(section: Section) -> bool:
    """An ini that was made by hand may lack its heading."""
    return section.key in ("song", "")


def song_settings(sections: Sequence[Section]) -> dict[str, str]:
    return syntax.settings(line for each in filter(holds_settings, sections) for line in each.lines)


def setting(values: Settings, key: str) -> float:
    """A number; 0 where it is missing or is none."""
    return syntax.number(syntax.unquoted(values.get(key, ""))) or 0.0


def start_ms(chart: Settings, ini: Settings) -> float:
    """The audio time of tick 0. A file with both values states one shift twice."""
    return setting(ini, "delay") or setting(chart, "offset") * 1000


def sustain_cutoff(ini: Settings, default: int) -> float:
    """The most ticks that the game plays as no sustain."""
    given = syntax.number(ini.get(CUTOFF, ""))
    return default if given is None or given < 0 else given


def described(chart: Settings, ini: Settings, source: Source) -> Song:
    chart = {key: syntax.unquoted(value) for key, value in chart.items()}
    ini = {"charter": ini.get("frets", ""), **{key: value for key, value in ini.items() if value}}
    title, artist, album, genre, creator = (
        syntax.without_markup(ini.get(key.lower()) or chart.get(key.lower(), "")).strip()
        for key in _KEYS.values()
    )
    previews = (setting(ini, "preview_start_time"), setting(chart, "previewstart") * 1000)
    audio, *stems = _tracks(chart, source)
    return Song(
        title,
        artist,
        album=album,
        genre=genre,
        creator=creator,
        preview_ms=next((time_ms for time_ms in previews if 0 < time_ms < 1e9), None),
        audio=audio,
        stems=tuple(stems),
        background=ini.get("background") or next(iter(source.matching(_BACKGROUND)), ""),
    )


def _tracks(chart: Settings, source: Source) -> list[str]:
    """The game finds audio by name. An editor's file names its own, which is the fallback."""

    def rank(name: str) -> tuple[int, int]:
        stem, suffix = posixpath.splitext(name.lower())
        return STEMS.index(stem), AUDIO.index(suffix)

    found: dict[int, str] = {}
    for name in sorted(source.matching(_STEM), key=rank):
        found.setdefault(rank(name)[0], name)
    music = chart.get("musicstream", "")
    streams = (
        name for key, name in chart.items() if key.endswith("stream") and key != "crowdstream"
    )
    named = [name for name in dict.fromkeys([music, *streams]) if name and source.neighbour(name)]
    return list(found.values()) or named or [music or "song.ogg"]


def other_media(source: Source) -> Sequence[str]:
    return source.matching(_OTHER_MEDIA)


def chart_settings(song: Song) -> dict[str, str]:
    values = {key: getattr(song, field) for field, key in _KEYS.items()}
    written = {key: f'"{guarded(one_line(text))}"' for key, text in values.items() if text}
    if song.preview_ms is not None:
        written["PreviewStart"] = decimal(song.preview_ms / 1000, 3)
    return {**written, "MusicStream": f'"{one_line(song.audio) or "song.ogg"}"'}


def ini_settings(song: Song) -> dict[str, str]:
    values = {key.lower(): guarded(one_line(getattr(song, field))) for field, key in _KEYS.items()}
    if song.preview_ms is not None:
        values["preview_start_time"] = str(round(song.preview_ms))
    values["background"] = one_line(song.background)
    return {key: value for key, value in values.items() if value}


def instrument_of(chart: Chart) -> str:
    if chart.style in syntax.INSTRUMENTS:
        return chart.style
    return "rhythm" if chart.name.endswith(OPPONENT_MARK) else "guitar"


def fresh_ini(song: Song, length_ms: float = 0) -> bytes:
    """With the length, and an intensity for each instrument, which the game's song list shows."""
    values = {"name": "Untitled", **ini_settings(song)}
    charts = [chart for chart in song.charts if chart.notes]
    if length_ms := length_ms or max((chart.end_ms for chart in charts), default=0):
        values["song_length"] = str(max(round(length_ms), 0))
    for chart in sorted(
        charts, key=mean_density
    ):  # An instrument's busiest chart has the last word.
        key = "diff_" + instrument_of(chart).replace("-", "_")
        values[key] = str(bisect_left(_INTENSITY_DENSITIES, mean_density(chart)))
    return utf8("".join(["[song]\n", *(f"{key} = {value}\n" for key, value in values.items())]))
