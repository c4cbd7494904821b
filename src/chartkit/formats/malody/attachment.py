"""An .mc file as it was read, kept so that writing it back changes only what was changed."""

from __future__ import annotations

from dataclasses import dataclass

from chartkit.formats._json import Json, fields_text, list_of
from chartkit.formats._sets import SetFile
from chartkit.model import Loss, Note

READ_EFFECTS = {"beat", "scroll", "sign"}


@dataclass(frozen=True)
class MalodyFile(SetFile):
    family = "malody"

    root: Json
    # Places in the `note` list, counted from 1 like a note's origin.
    song_origin: int | None
    sound_origins: tuple[int, ...]  # In the order of the chart's sounds.

    def locate(self, note: Note) -> str | None:
        return f"note[{note.origin - 1}]" if note.origin else None

    def as_written(self, note: Note, keys: int) -> str:
        entries = list_of(self.root.get("note"))[note.origin - 1 : note.origin]
        return "".join(fields_text(entry, "beat") for entry in entries)

    def files(self) -> list[str]:
        # A set takes its background from its first file, and the others may have their own.
        named = (self.original.background, *map(self.root["meta"].get, ("cover", "video")))
        return [name for name in named if name and isinstance(name, str)]

    def losses(self) -> list[Loss]:
        effects = (each for each in self.root.get("effect") or () if isinstance(each, dict))
        count = sum(any(each[key] for key in each.keys() - READ_EFFECTS) for each in effects)
        videos = 1 if self.root["meta"].get("video") else 0
        return [
            Loss("effects", count, "Malody effects other than scroll speed were left out"),
            Loss("video", videos, "background videos were left out"),
        ]
