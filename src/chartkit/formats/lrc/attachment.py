"""An .lrc file's lines as they were read, kept so that writing it back changes only the edits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from chartkit.model import Attachment, Loss, Song


class Row(NamedTuple):
    """One line of the file, which is `tags + body`."""

    tags: str
    body: str
    offset_ms: float = 0.0
    origin: int = 0  # Of the lyric lines that it belongs to; 0 if it holds no sung text.
    ends: tuple[float, ...] = ()  # The times of stamps with no text, which end the line before.


@dataclass(frozen=True)
class LrcFile(Attachment):
    family = "lrc"

    rows: tuple[Row, ...]
    digits: int  # In the longest fraction of a second.
    midico: bool
    colours: int
    untimed: int
    original: Song

    @property
    def lines(self) -> list[str]:
        return [row.tags + row.body for row in self.rows]

    def losses(self) -> list[Loss]:
        return [
            Loss("lyric-colours", self.colours, "colour changes in the lyrics were left out"),
            Loss("untimed-lyrics", self.untimed, "lines of text with no time were left out"),
        ]
