"""Read a .bms, .bme, .bml or .pms file."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import NamedTuple

from chartkit.documents.source import Source
from chartkit.errors import LimitError
from chartkit.formats.bms.syntax import Layout, Script, detect, marked, number
from chartkit.formats.bms.timeline import (
    BACKGROUND,
    BmsNote,
    BmsObject,
    NoteReader,
    Timeline,
    used_lanes,
)
from chartkit.formats.sets import SetFile
from chartkit.model import Chart, Detail, Kind, Loss, Note, Notice, Song, Sound, TempoMap
from chartkit.model.difficulty import tier_of_name
from chartkit.model.notes import NoteTable

_PICTURE_CHANNELS = ("04", "07", "0A")
_FILE_HEADERS = ("STAGEFILE", "BANNER", "BACKBMP", "PREVIEW")

_DIFFICULTIES = {"1": "Beginner", "2": "Normal", "3": "Hyper", "4": "Another", "5": "Insane"}
# A chart's name ends its subtitle or its title. Only square brackets always hold one.
_SQUARE = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])+)\]$")
_OTHER = re.compile(r"\(([^()]+)\)$|(?<!\S)-([^-]+)-$|<([^<>]+)>$")
_CHART_WORD = re.compile(r"(?i)another|\d ?(keys?|k|buttons?)\b|\b[sd]p[bnhai]?\b")
_CREATOR = re.compile(r"(?i)\b(?:obj|notes?|chart)(?: by\b| ?[:.\uff1a]) *(.+)")
_LONGEST_NAME = 200


def file_name(text: str) -> str:
    return text.replace("\\", "/")


@dataclass(frozen=True)
class BmsFile(SetFile):
    family = "bms"

    script: Script
    timeline: Timeline
    layout: Layout
    suffix: str
    encoding: str
    found: list[BmsNote]  # A note's origin is its place here, counted from 1.
    sounds: list[BmsObject]  # In the order of the chart's sounds.
    song: BmsObject | None

    def source_of(self, note: Note) -> BmsNote | None:
        return self.found[note.origin - 1] if 0 < note.origin <= len(self.found) else None

    def locate(self, note: Note) -> int | None:
        found = self.source_of(note)
        return found.head.source.line if found else None

    def files(self) -> list[str]:
        """Pictures, and the samples that no note or sound of the model plays."""
        tables = self.script.tables
        played = {found.head.id for found in self.found}.union(each.id for each in self.sounds)
        played.update([self.song.id] if self.song else [])
        names = [value.text for key, value in tables["WAV"].items() if key not in played]
        names += (value.text for value in tables["BMP"].values())
        return [
            file_name(name) for name in (*names, *map(self.script.value, _FILE_HEADERS)) if name
        ]

    def losses(self) -> list[Loss]:
        channels, pictures = self.timeline.channels, self.script.tables["BMP"]
        shown = {each.id for channel in _PICTURE_CHANNELS for each in channels.get(channel, ())}
        message = "pictures or videos of the background animation were left out"
        return [Loss("video", len(shown & pictures.keys()), message), self.random_loss()]

    def random_loss(self) -> Loss:
        message = "the chart has #RANDOM choices, and all but the first of each were left out"
        return Loss("random", len(self.script.skipped_lines), message)


def read(source: Source) -> Song:
    notices: list[Notice] = []
    script = Script(source.text, notices)
    if not (script.data or script.entries or script.headers.keys() & {"TITLE", "BPM"}):
        raise source.error("this is not a BMS chart: it has no line such as #BPM or #00111:01", 1)
    try:
        timeline = Timeline(script, notices)
    except LimitError as error:
        raise LimitError(error.message, source.label) from None
    layout = detect(script, used_lanes(timeline), source.suffix)
    lanes = NoteReader(script, timeline, notices)
    lanes.read(layout)

    samples = {key: file_name(name) for key, (_, name) in script.tables["WAV"].items() if name}
    background = timeline.channels.get(BACKGROUND, [])
    music = _music(script, background, lanes.notes, samples)
    tempo = timeline.tempo()
    if music:
        tempo = replace(tempo, start_ms=0.0 - tempo.time_at(music.row))
    played = [p for p in (*background, *lanes.demoted) if p is not music and p.id in samples]
    played.sort(key=itemgetter(0))
    times = tempo.times_at([obj.row for obj in played])
    notes = _notes(lanes.notes, tempo, samples)

    title, subtitle, name = read_titles(script)
    chart = Chart(
        keys=len(layout.lanes),
        notes=notes,
        tempo=tempo,
        name=name,
        level=number(script.value("PLAYLEVEL")),
        creator=read_creator(script),
        scratch=layout.scratch,
        scroll=timeline.scroll(tempo, max((note.end_ms for note in notes), default=0.0)),
        sounds=tuple(map(Sound, times, (samples[obj.id] for obj in played))),
    )
    song = Song(
        title=title,
        subtitle=subtitle,
        artist=script.value("ARTIST"),
        creator=chart.creator,
        genre=script.value("GENRE"),
        audio=samples.get(music.id, "") if music else "",
        background=file_name(script.value("STAGEFILE") or script.value("BACKBMP")),
        banner=file_name(script.value("BANNER")),
        charts=(chart,),
        notices=tuple(notices),
    )
    file = BmsFile(
        song,
        source.text,
        script,
        timeline,
        layout,
        source.suffix,
        source.encoding,
        lanes.notes,
        played,
        music,
    )
    return file.attached()


def _music(
    script: Script,
    background: Sequence[BmsObject],
    notes: Sequence[BmsNote],
    samples: Mapping[str, str],
) -> BmsObject | None:
    """The object that starts the song file: the marked one, or else the chart's only sound."""
    if song_id := marked(script).get("song"):
        return next((obj for obj in background if obj.id == song_id), None)
    heard = [obj for obj in background if obj.id in samples]
    keysounded = any(head.id in samples and kind is not Kind.MINE for _, kind, head, _ in notes)
    return heard[0] if len(heard) == 1 and not keysounded else None


def _notes(found: Sequence[BmsNote], tempo: TempoMap, samples: Mapping[str, str]) -> NoteTable:
    details, mine = {key: Detail(name) for key, name in samples.items()}, Kind.MINE
    # A mine's object is its damage, not a sound.
    obj = (
        (
            head.row,
            lane,
            kind,
            (tail or head).row,
            None if kind is mine else details.get(head.id),
            at,
        )
        for at, (lane, kind, head, tail) in enumerate(found, 1)
    )
    return NoteTable.from_positions(tempo, obj)


class Titles(NamedTuple):
    title: str
    subtitle: str
    name: str


def _split(text: str) -> tuple[str, str]:
    """A title without the chart's name, and that name."""
    start = max(len(text) - _LONGEST_NAME, 0)
    if found := _SQUARE.search(text, start):
        return text[: found.start()].strip(), found[1].strip()
    if found := _OTHER.search(text, start):
        name = next(filter(None, found.groups())).strip()
        if tier_of_name(name) is not None or _CHART_WORD.search(name):
            return text[: found.start()].strip(), name
    return text, ""


def read_titles(script: Script) -> Titles:
    title = script.value("TITLE")
    subtitle, name = _split(script.value("SUBTITLE"))
    if not name and all(parts := _split(title)):
        title, name = parts
    return Titles(title, subtitle, name or _DIFFICULTIES.get(script.value("DIFFICULTY"), ""))


def read_creator(script: Script) -> str:
    found = _CREATOR.search(script.value("SUBARTIST")) or _CREATOR.search(script.value("ARTIST"))
    return found[1] if found else ""
