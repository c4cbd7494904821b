"""Timed lyrics. Their times are audio times and are never snapped to a grid."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Word(NamedTuple):
    """A word or syllable with its own time. `text` keeps its spaces."""

    time_ms: float
    text: str
    end_ms: float | None = None


class LyricLine(NamedTuple):
    """One line. Lines that share a time are the original and then its translations.

    `text` is the whole line, and the `words`, if it has any, join up to it. Without `end_ms`, the
    line lasts until the next later one. `origin` is its line number in the file, or 0.
    """

    time_ms: float
    text: str
    words: tuple[Word, ...] = ()
    end_ms: float | None = None
    singer: str = ""
    origin: int = 0


@dataclass(frozen=True)
class Lyrics:
    """Lines in time order, none of them empty, and the file they came from, if they had one."""

    lines: tuple[LyricLine, ...] = ()
    path: str = ""
    # The bytes of the .lrc that was found beside the chart, which may be copied as it is.
    data: bytes = field(default=b"", compare=False, repr=False)

    def __bool__(self) -> bool:
        return bool(self.lines)
