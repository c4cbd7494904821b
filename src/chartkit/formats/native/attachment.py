"""What an export holds beyond the model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from chartkit.formats._json import Kept
from chartkit.model import Attachment, Note, Song

# Fields that have the same name and value in the file as in the model.
SONG_FIELDS = (
    "title", "subtitle", "artist", "title_roman", "artist_roman", "creator", "album", "genre",
    "preview_ms", "audio", "background", "banner", "lyrics_file",
)  # fmt: skip
CHART_FIELDS = (
    "name", "keys", "level", "style", "creator", "scratch", "overall_difficulty", "audio",
    "refusal",
)  # fmt: skip


@dataclass(frozen=True)
class Extras(Attachment):
    """The fields that a user has added to the song, or to the chart at `position`."""

    family = "native"

    fields: Mapping[str, Any]
    position: str = ""

    def locate(self, note: Note) -> str | None:
        return f"{self.position}.notes[{note.origin - 1}]" if note.origin else None


@dataclass(frozen=True, kw_only=True)
class Export(Extras):
    """The song's extras, with the file and the song as they were read."""

    json: Kept
    original: Song
