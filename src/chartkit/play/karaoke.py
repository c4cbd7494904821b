"""Which lyrics are on screen at a time, and how much of them has been sung."""

from __future__ import annotations

from bisect import bisect_right
from itertools import groupby
from math import inf
from typing import NamedTuple

from chartkit.model import LyricLine, Lyrics
from chartkit.model.notes import by_time

# A word with no end of its own is lit across in this time at most.
_LONGEST_WORD_MS = 600.0
# The last line, if it has no end, stays for this long after its last word.
_LAST_LINE_MS = 4000.0


class Sung(NamedTuple):
    """A line, with its first `lit` characters sung, and what is shown under it."""

    text: str = ""
    lit: float = 0.0
    translation: str = ""
    upcoming: str = ""


class Karaoke:
    def __init__(self, lyrics: Lyrics) -> None:
        self._verses = [list(lines) for _, lines in groupby(lyrics.lines, by_time)]
        self._starts = [verse[0].time_ms for verse in self._verses]
        self.end_ms = self._end_ms(len(self._verses) - 1) if lyrics else -inf

    def _end_ms(self, index: int) -> float:
        line = self._verses[index][0]
        if line.end_ms is not None:
            return line.end_ms
        if index + 1 < len(self._starts):
            return self._starts[index + 1]
        return (line.words[-1] if line.words else line).time_ms + _LAST_LINE_MS

    def at(self, time_ms: float) -> Sung:
        """Between lines, the next one is shown unlit."""
        index = bisect_right(self._starts, time_ms) - 1
        if index < 0 or time_ms >= self._end_ms(index):
            index += 1
        if index == len(self._verses):
            return Sung()
        line, *others = self._verses[index]
        upcoming = self._verses[index + 1][0].text if index + 1 < len(self._verses) else ""
        lit = _lit(line, time_ms, self._end_ms(index))
        return Sung(line.text, lit, " / ".join(other.text for other in others), upcoming)


def _lit(line: LyricLine, time_ms: float, end_ms: float) -> float:
    if not line.words:
        return len(line.text) if time_ms >= line.time_ms else 0
    lit = 0.0
    following = [*(word.time_ms for word in line.words[1:]), end_ms]
    for (start_ms, text, own_end_ms), next_ms in zip(line.words, following, strict=True):
        if time_ms < start_ms:
            break
        until_ms = min(next_ms, start_ms + _LONGEST_WORD_MS) if own_end_ms is None else own_end_ms
        share = (time_ms - start_ms) / (until_ms - start_ms) if time_ms < until_ms else 1
        lit += len(text) * share
    return lit
