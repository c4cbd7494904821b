"""The text after a line's stamps: its singer, its words and its translations."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from chartkit.formats._lyrics import GUARD, line_of_words
from chartkit.formats.lrc.syntax import INNER_STAMP, SINGER
from chartkit.model import LyricLine, Word

# Divides a line from its translation, and is a line break in StepMania. Both are shown stacked.
_PIPE = re.compile(rf"\|(?!{GUARD})")


def parse_sung(
    text: str, starts: Sequence[float], time_of: Callable[[str], float]
) -> Iterator[LyricLine]:
    """The lines that `text` makes at each of `starts`."""
    singer = ""
    if marker := SINGER.match(text):
        singer, text = marker[1], text[marker.end() :]
    for part in _PIPE.split(text):
        first, *rest = INNER_STAMP.split(part)
        times = [time_of(spelling) for spelling in rest[1::3]]
        texts = [each.replace(GUARD, "") for each in (first, *rest[2::3])]
        # Word stamps fit only one repeat of a line. In the others they move along with it.
        fitted = max((t for t in starts if times and t <= times[0]), default=min(starts))
        square_end = bool(rest) and rest[-3] == "[" and not texts[-1].strip()
        for start in starts:
            moved = [start, *(time_ms + start - fitted for time_ms in times)]
            if line := line_of_words(start, _words(moved, texts)):
                timed = len(times) > square_end
                yield line._replace(
                    words=line.words if timed else (),
                    end_ms=moved[-1] if square_end else None,
                    singer=singer,
                )


def _words(times: list[float], texts: list[str]) -> list[Word]:
    """A stamp starts the text after it or, if there is none, ends the word before."""
    words: list[Word] = []
    for time_ms, text in zip(times, texts, strict=True):
        if text.strip():
            words.append(Word(time_ms, text))
        elif words:
            start, before, end_ms = words[-1]
            words[-1] = Word(start, before + text, time_ms if end_ms is None else end_ms)
    return words
