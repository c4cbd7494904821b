"""A simfile's tags as they were read, kept so that writing it back changes only what changed."""

from __future__ import annotations

import re
from dataclasses import dataclass

from chartkit.formats.stepmania.msd import Tag
from chartkit.formats.stepmania.notedata import Part, is_second_players
from chartkit.model import Attachment, Chart, Loss, Note, Song

_FILE_TAGS = ("CDTITLE", "JACKET", "CDIMAGE", "DISCIMAGE", "PREVIEW", "PREVIEWVID")
_SCENERY_TAGS = ("BGCHANGES", "BGCHANGES2", "ANIMATIONS", "FGCHANGES")


def _attacks(tags: tuple[Tag, ...]) -> Loss:
    fields = (field for tag in tags if tag.name == "ATTACKS" for field in tag.fields)
    count = sum("MODS=" in field.upper() for field in fields)
    return Loss("attacks", count, "timed modifiers (#ATTACKS) were left out")


@dataclass(frozen=True)
class SimSong(Attachment):
    family = "stepmania"

    tags: tuple[Tag, ...]
    text: str  # With a point for each decimal comma, as the tags have.
    ssc: bool
    keysounds: tuple[str, ...]
    original: Song

    def _scenery(self) -> list[str]:
        lists = (tag.value for tag in self.tags if tag.name in _SCENERY_TAGS)
        names = (
            name.strip() for text in lists for name in re.findall(r"(?:^|,)[^=,]*=([^=,]+)", text)
        )
        return [name for name in names if not name.startswith("-")]

    def files(self) -> list[str]:
        named = [tag.value for tag in self.tags if tag.name in _FILE_TAGS and tag.value]
        return [*named, *self._scenery()]

    def losses(self) -> list[Loss]:
        scenery = Loss("storyboard", len(self._scenery()), "background changes were left out")
        return [scenery, _attacks(self.tags)]


@dataclass(frozen=True)
class SimChart(Attachment):
    family = "stepmania"

    tags: tuple[Tag, ...]  # The last is #NOTES. In .sm it is the only one.
    text: str  # Of the whole file.
    timing_tags: tuple[Tag, ...]  # The song's, unless the chart has its own.
    split: bool
    ssc: bool
    fields: dict[str, str]  # Steps type, description and so on, by their .ssc names.
    parts: tuple[Part, ...]
    original: Chart

    def losses(self) -> list[Loss]:
        return [_attacks(self.tags)]

    def locate(self, note: Note) -> int:
        return self.parts[-1 if is_second_players(note) else 0].line_of(note.row)
