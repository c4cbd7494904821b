"""Read an .osu file."""

from __future__ import annotations

import re
from dataclasses import replace
from operator import itemgetter

from chartkit import limits
from chartkit.documents.source import Source
from chartkit.formats._redlines import tempo_from_reds, track_from_lines
from chartkit.formats.commas import comma_notices, may_be_thousands, with_point
from chartkit.formats.osu.attachment import VIDEO_SUFFIXES, OsuFile, event_files
from chartkit.formats.osu.objects import read_objects
from chartkit.formats.osu.syntax import SAMPLE_EVENTS, Document, number, unquote
from chartkit.formats.osu.timing import read_timing
from chartkit.model import Chart, Fault, Notice, Song, Sound, notes_from_times

MANIA = 3
_MODES = {0: "standard", 1: "taiko", 2: "catch"}
_HIT_SOUND_FILE = re.compile(r"(?i)(normal|soft|drum)-(hit|slider)\w+\.(wav|ogg|mp3)")


def read(source: Source) -> Song:
    document = Document(source.text)
    if len(document.spans) == 1:
        raise source.error("this is not an osu! beatmap: it has no section such as [HitObjects]", 1)
    objects = sum(last - first for name, first, last in document.spans if name == "HitObjects")
    limits.check(objects, limits.NOTES, "notes", source.label)
    notices: list[Notice] = []

    def setting(key: str, default: float, low: float, high: float) -> float:
        line_number, text = document.keyed.get(key.lower(), (0, ""))
        if high < 1000 or not may_be_thousands(text):
            notices.extend(comma_notices(key, text, line_number))
            text = with_point(text)
        try:
            return min(max(number(text), low), high) if text else default
        except ValueError:
            cause = "has a comma that can be read in two ways" if "," in text else "is not a number"
            message = f"{key} {cause}: {text[:40]}"
            notices.append(Notice(Fault.SKIPPED, message, line_number))
            return default

    mode = int(setting("Mode", 0, 0, 99))
    keys = round(setting("CircleSize", 5, 1, 18)) if mode == MANIA else 0
    timing = read_timing(document, notices)
    timed = read_objects(
        document, keys, timing, setting("SliderMultiplier", 1.4, 0.4, 3.6), notices
    )
    tempo = tempo_from_reds(timing.reds, sorted(map(itemgetter(0), timed)))
    notes = notes_from_times(tempo, timed)
    end_ms = max(map(itemgetter(3), timed), default=0.0)

    background, sounds = _events(document, notices)
    neighbours = source.matching(_HIT_SOUND_FILE)
    # The set's storyboard is named like its charts, less the difficulty.
    if storyboard := source.neighbour(source.stem.rpartition(" [")[0] + ".osb"):
        shared = Document(storyboard.text)
        sounds += _events(shared, [])[1]
        neighbours += (storyboard.name, *event_files(shared))

    mode_name = _MODES.get(mode, f"mode {mode}")
    refusal = f"it is an osu! {mode_name} map, whose objects are not in lanes; only mania converts"
    chart = Chart(
        keys=keys,
        notes=notes,
        tempo=tempo if timing.seeded else replace(tempo, seeded=False),
        name=document.value("Version"),
        style="" if keys else mode_name,
        creator=document.value("Creator"),
        scratch=document.value("SpecialStyle") == "1" and keys > 1,
        overall_difficulty=setting("OverallDifficulty", 5, 0, 10),
        scroll=track_from_lines(timing.reds, timing.greens, end_ms),
        sounds=tuple(sorted(sounds)),
        refusal="" if keys else refusal,
    )
    title, artist = document.value("TitleUnicode"), document.value("ArtistUnicode")
    roman_title, roman_artist = document.value("Title"), document.value("Artist")
    audio = unquote(document.value("AudioFilename"))
    preview_ms = setting("PreviewTime", -1, -1, 2**31)
    song = Song(
        title=title or roman_title,
        artist=artist or roman_artist,
        title_roman=roman_title if title and title != roman_title else "",
        artist_roman=roman_artist if artist and artist != roman_artist else "",
        creator=chart.creator,
        album=document.value("Source"),
        tags=tuple(document.value("Tags").split()),
        preview_ms=preview_ms + document.shift_ms if preview_ms >= 0 else None,
        audio="" if audio.lower() == "virtual" else audio,
        background=background,
        charts=(chart,),
        notices=tuple(notices),
    )
    return OsuFile(song, source.text, document, neighbours).attached()


def _events(document: Document, notices: list[Notice]) -> tuple[str, list[Sound]]:
    """The background, and the samples that play by themselves."""
    background = sprite = ""
    sounds = []
    for line_number, line in document.entries("Events"):
        kind, *fields = line.split(",")
        try:
            if kind.strip() in ("0", "1", "Background", "Video"):
                name = unquote(fields[1])
                background = background if name.lower().endswith(VIDEO_SUFFIXES) else name
            elif kind in ("4", "Sprite"):
                sprite = sprite or unquote(fields[2])
            elif kind.strip() in SAMPLE_EVENTS:
                volume = int(number(fields[3])) if len(fields) > 3 else 100
                sounds.append(Sound(number(fields[0]), unquote(fields[2]), volume))
        except (ValueError, IndexError):
            notices.append(Notice(Fault.SKIPPED, f"not an event: {line[:60]}", line_number))
    return background or sprite, sounds
