"""A BMS file as it was read, kept so that writing it back changes only what was changed."""

from __future__ import annotations

from dataclasses import dataclass

from chartkit.formats._sets import SetFile
from chartkit.formats.bms.lanes import Layout
from chartkit.formats.bms.objects import Found
from chartkit.formats.bms.syntax import Script
from chartkit.formats.bms.timeline import Placed, Timeline
from chartkit.model import Loss, Note

_PICTURE_CHANNELS = ("04", "07", "0A")
_FILE_HEADERS = ("STAGEFILE", "BANNER", "BACKBMP", "PREVIEW")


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
    found: list[Found]  # A note's origin is its place here, counted from 1.
    sounds: list[Placed]  # In the order of the chart's sounds.
    song: Placed | None

    def found_of(self, note: Note) -> Found | None:
        return self.found[note.origin - 1] if 0 < note.origin <= len(self.found) else None

    def locate(self, note: Note) -> int | None:
        found = self.found_of(note)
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
        message = "lines of other #RANDOM choices were left out"
        return Loss("random", len(self.script.skipped_lines), message)
