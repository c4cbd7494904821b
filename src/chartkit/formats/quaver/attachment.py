"""A .qua file as it was read, kept so that writing it back changes only what was changed."""

from __future__ import annotations

from dataclasses import dataclass

from chartkit.formats._json import fields_text
from chartkit.formats._sets import SetFile
from chartkit.formats.quaver.objects import sample_names
from chartkit.formats.quaver.syntax import Document, Entry
from chartkit.formats.quaver.timing import GLOBAL_GROUP, groups_of
from chartkit.model import Kind, Loss, Note


@dataclass(frozen=True)
class QuaFile(SetFile):
    family = "quaver"

    document: Document

    def entry_of(self, note: Note) -> Entry | None:
        objects = self.document.root.get("HitObjects") or []
        return objects[note.origin - 1] if 0 < note.origin <= len(objects) else None

    def locate(self, note: Note) -> int | None:
        entry = self.entry_of(note)
        return entry.line if entry else None

    def as_written(self, note: Note, keys: int) -> str:
        return fields_text(self.entry_of(note), "StartTime")

    def files(self) -> list[str]:
        # A set takes its pictures from its first file, and the others may have their own.
        named = [self.original.background, self.original.banner, *sample_names(self.document.root)]
        return [name for name in named if name]

    def losses(self) -> list[Loss]:
        groups = set(groups_of(self.document.root)) - {GLOBAL_GROUP}
        grouped = layered = long_mines = 0
        for note in self.original.charts[0].notes:
            if entry := self.entry_of(note):
                group = entry.get("TimingGroup")
                grouped += isinstance(group, str) and group in groups
                layered += max(len(entry.get("KeySounds") or ()) - 1, 0)
                long_mines += note.kind is Kind.MINE and entry.get("EndTime") not in (None, "0")
        return [
            Loss("scroll-groups", grouped, "notes with a scroll speed of their own lost it"),
            Loss("keysounds", layered, "keysounds beyond the first of a note were left out"),
            Loss("long-mines", long_mines, "long mines lost their length"),
        ]
