"""Read an .osu file."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from chartkit import limits
from chartkit.documents.source import Source
from chartkit.documents.text import comma_notices, may_be_thousands, with_point
from chartkit.formats.osu import syntax
from chartkit.formats.osu.objects import ObjectReader
from chartkit.formats.osu.syntax import OsuDocument
from chartkit.formats.osu.timing import read_timing
from chartkit.formats.sets import SetFile
from chartkit.model import Chart, Fault, Loss, Note, NoteColumns, NoteTable, Notice, Song, Sound
from chartkit.model.difficulty import split_level
from chartkit.timing.redlines import tempo_from_reds, track_from_lines

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".flv", ".mpg", ".wmv", ".m4v", ".mkv", ".webm")
# The field of each kind of event that names a file.
_FILE_FIELD = {"0": 2, "1": 2, "Video": 2, "4": 3, "Sprite": 3, "6": 3, "Animation": 3}

MANIA = 3
_MODES = {0: "standard", 1: "taiko", 2: "catch"}
_HIT_SOUND_FILE = re.compile(r"(?i)(normal|soft|drum)-(hit|slider)\w+\.(wav|ogg|mp3)")


def event_files(document: OsuDocument) -> list[str]:
    named = ((fields, _FILE_FIELD.get(fields[0], len(fields))) for _, fields in document.events)
    return [syntax.unquote(fields[at]) for fields, at in named if at < len(fields)]


@dataclass(frozen=True, eq=False, repr=False)
class OsuFile(SetFile):
    """One .osu file, as it was read."""

    family = "osu"

    document: OsuDocument
    neighbours: tuple[str, ...]  # The set's storyboard, its pictures and the custom hit sounds.

    def as_written(self, note: Note, keys: int) -> str:
        return "".join(self.document.lines[note.origin - 1 : note.origin]).strip()

    def files(self) -> list[str]:
        return [*event_files(self.document), *self.neighbours]

    def losses(self) -> list[Loss]:
        kinds = [fields[0] for _, fields in self.document.events]
        drawn = sum(kind in ("4", "Sprite", "6", "Animation") for kind in kinds)
        drawn += sum(name.lower().endswith(".osb") for name in self.neighbours)
        videos = sum(name.lower().endswith(VIDEO_SUFFIXES) for name in self.files())
        return [
            Loss("storyboard", drawn, "storyboard sprites or files were left out"),
            Loss("video", videos, "background videos were left out"),
        ]


def read(source: Source) -> Song:
    document = OsuDocument(source.text)
    if len(document.spans) == 1:
        raise source.error("this is not an osu! beatmap: it has no section such as [HitObjects]", 1)
    objects = sum(span.text.count("\n") for span in document.spans if span.section == "HitObjects")
    limits.check(objects, limits.NOTES, "notes", source.label)
    notices: list[Notice] = []

    def setting(key: str, default: float, low: float, high: float) -> float:
        line_number, text = document.keyed.get(key.lower(), (0, ""))
        if high < 1000 or not may_be_thousands(text):
            notices.extend(comma_notices(key, text, line_number))
            text = with_point(text)
        try:
            return min(max(syntax.number(text), low), high) if text else default
        except ValueError:
            cause = "has a comma that can be read in two ways" if "," in text else "is not a number"
            message = f"{key} {cause}: {text[:40]}"
            notices.append(Notice(Fault.SKIPPED, message, line_number))
            return default

    mode = int(setting("Mode", 0, 0, 99))
    keys = round(setting("CircleSize", 5, 1, 18)) if mode == MANIA else 0
    timing = read_timing(document, notices)
    reader = ObjectReader(document, keys, timing, setting("SliderMultiplier", 1.4, 0.4, 3.6))
    timed = NoteColumns.in_order(reader.read(notices))
    tempo = tempo_from_reds(timing.reds, timed.starts)
    notes = NoteTable.from_times(tempo, timed)
    end_ms = max(notes.ends, default=0.0)

    background, sounds = _events(document, notices)
    neighbours = source.matching(_HIT_SOUND_FILE)
    # The set's storyboard is named like its charts, less the difficulty.
    if storyboard := source.neighbour(source.stem.rpartition(" [")[0] + ".osb"):
        shared = OsuDocument(storyboard.text)
        sounds += _events(shared, [])[1]
        neighbours += (storyboard.name, *event_files(shared))

    mode_name = _MODES.get(mode, f"mode {mode}")
    unplayable_reason = (
        f"it is an osu! {mode_name} map, whose objects are not in lanes; only mania converts"
    )
    level, tags = split_level(document.value("Tags").split())
    chart = Chart(
        keys=keys,
        notes=notes,
        tempo=tempo if timing.seeded else replace(tempo, seeded=False),
        name=document.value("Version"),
        level=level,
        style="" if keys else mode_name,
        creator=document.value("Creator"),
        scratch=document.value("SpecialStyle") == "1" and keys > 1,
        overall_difficulty=setting("OverallDifficulty", 5, 0, 10),
        hp_drain=setting("HPDrainRate", 5, 0, 10),
        scroll=track_from_lines(timing.reds, timing.greens, end_ms),
        sounds=tuple(sorted(sounds)),
        unplayable_reason="" if keys else unplayable_reason,
    )
    title, artist = document.value("TitleUnicode"), document.value("ArtistUnicode")
    roman_title, roman_artist = document.value("Title"), document.value("Artist")
    audio = syntax.unquote(document.value("AudioFilename"))
    preview_ms = setting("PreviewTime", -1, -1, 2**31)
    song = Song(
        title=title or roman_title,
        artist=artist or roman_artist,
        title_roman=roman_title if title and title != roman_title else "",
        artist_roman=roman_artist if artist and artist != roman_artist else "",
        creator=chart.creator,
        album=document.value("Source"),
        tags=tags,
        preview_ms=preview_ms + document.shift_ms if preview_ms >= 0 else None,
        audio="" if audio.lower() == "virtual" else audio,
        background=background,
        charts=(chart,),
        notices=tuple(notices),
    )
    return OsuFile(song, source.text, document, neighbours).attached()


def _events(document: OsuDocument, notices: list[Notice]) -> tuple[str, list[Sound]]:
    """The background, and the samples that play by themselves."""
    background = sprite = ""
    sounds = []
    for line_number, (kind, *fields) in document.events:
        try:
            if kind.strip() in ("0", "1", "Background", "Video"):
                name = syntax.unquote(fields[1])
                background = background if name.lower().endswith(VIDEO_SUFFIXES) else name
            elif kind in ("4", "Sprite"):
                sprite = sprite or syntax.unquote(fields[2])
            elif kind.strip() in syntax.SAMPLE_EVENTS:
                volume = int(syntax.number(fields[3])) if len(fields) > 3 else 100
                sounds.append(Sound(syntax.number(fields[0]), syntax.unquote(fields[2]), volume))
        except (ValueError, IndexError):
            line = ",".join((kind, *fields))
            notices.append(Notice(Fault.SKIPPED, f"not an event: {line[:60]}", line_number))
    return background or sprite, sounds
