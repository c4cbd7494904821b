"""An .osu file as it was read, kept so that writing it back changes only what was changed."""

from __future__ import annotations

from dataclasses import dataclass

from chartkit.formats._sets import SetFile
from chartkit.formats.osu.syntax import Document, unquote
from chartkit.model import Loss, Note

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".flv", ".mpg", ".wmv", ".m4v", ".mkv", ".webm")
# The field of each kind of event that names a file.
_FILE_FIELD = {"0": 2, "1": 2, "Video": 2, "4": 3, "Sprite": 3, "6": 3, "Animation": 3}


def event_files(document: Document) -> list[str]:
    events = (line.split(",") for _, line in document.entries("Events"))
    named = ((fields, _FILE_FIELD.get(fields[0], len(fields))) for fields in events)
    return [unquote(fields[at]) for fields, at in named if at < len(fields)]


@dataclass(frozen=True)
class OsuFile(SetFile):
    family = "osu"

    document: Document
    neighbours: tuple[str, ...]  # The set's storyboard, its pictures and the custom hit sounds.

    def as_written(self, note: Note, keys: int) -> str:
        return "".join(self.document.lines[note.origin - 1 : note.origin]).strip()

    def files(self) -> list[str]:
        return [*event_files(self.document), *self.neighbours]

    def losses(self) -> list[Loss]:
        kinds = [line.partition(",")[0] for _, line in self.document.entries("Events")]
        drawn = sum(kind in ("4", "Sprite", "6", "Animation") for kind in kinds)
        drawn += sum(name.lower().endswith(".osb") for name in self.neighbours)
        videos = sum(name.lower().endswith(VIDEO_SUFFIXES) for name in self.files())
        return [
            Loss("storyboard", drawn, "storyboard sprites or files were left out"),
            Loss("video", videos, "background videos were left out"),
        ]
