"""Lyrics in formats that time each word or syllable."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from chartkit.documents.text import unbroken
from chartkit.model import Loss, LyricLine, Word

# In formats with no escapes, a word joiner, which no game shows, breaks up text that looks like
# markup. Readers remove it.
GUARD = "\u2060"


def line_of_words(time_ms: float, words: Sequence[Word]) -> LyricLine | None:
    """The line that `words` join up to, with no space at its ends; None if there are none."""
    if not words:
        return None
    trimmed = list(words)
    trimmed[0] = trimmed[0]._replace(text=trimmed[0].text.lstrip())
    trimmed[-1] = trimmed[-1]._replace(text=trimmed[-1].text.rstrip())
    return LyricLine(time_ms, "".join(word.text for word in trimmed), tuple(trimmed))


def line_of_syllables(syllables: Sequence[Word], end_ms: float | None = None) -> LyricLine | None:
    """A line that starts with its first syllable. A blank one only adds its space."""
    words: list[Word] = []
    for syllable in syllables:
        if syllable.text.strip():
            words.append(syllable)
        elif words and not words[-1].text.endswith(" "):
            words[-1] = words[-1]._replace(text=words[-1].text + syllable.text)
    line = line_of_words(words[0].time_ms, words) if words else None
    return line and line._replace(words=line.words if len(words) > 1 else (), end_ms=end_ms)


class Phrase(NamedTuple):
    """A line on ticks, which never run backwards."""

    syllables: list[tuple[int, str]]
    end: int | None


def phrase_of(line: LyricLine, tick_at: Callable[[float], int]) -> Phrase:
    words = line.words or (Word(line.time_ms, line.text),)
    ticks = list(accumulate((tick_at(word.time_ms) for word in words), max))
    texts = (unbroken(word.text) for word in words)
    end_ms = words[-1].end_ms if line.end_ms is None else line.end_ms
    end = None if end_ms is None else max(tick_at(end_ms), ticks[-1])
    return Phrase(list(zip(ticks, texts, strict=True)), end)


def phrase_losses(lines: Sequence[LyricLine], first_ms: float) -> list[Loss]:
    """What a `Phrase` cannot hold, in a file whose ticks start at `first_ms`."""
    pauses = sum(
        word.end_ms not in (None, after.time_ms)
        for line in lines
        for word, after in pairwise(line.words)
    )
    late = sum(line.words[0].time_ms - line.time_ms > 1 for line in lines if line.words)
    return [
        early_loss(lines, first_ms),
        singer_loss(line.singer for line in lines),
        Loss("lyric-lines", late, "lines of lyrics now appear with their first word"),
        Loss("lyric-words", pauses, "words of the lyrics now last until the next one"),
    ]


def early_loss(lines: Sequence[LyricLine], first_ms: float = 0) -> Loss:
    count = sum(line.time_ms < first_ms - 0.5 for line in lines)
    return Loss(
        "early-lyrics", count, "lines of lyrics that came before the audio now appear at its start"
    )


def singer_loss(singers: Iterable[str]) -> Loss:
    return Loss("singers", sum(map(bool, singers)), "lines of lyrics lost the name of their singer")
