"""Lyrics in formats that time each word or syllable."""

from __future__ import annotations

from collections.abc import Sequence

from chartkit.model import LyricLine, Word


def line_of_words(time_ms: float, words: Sequence[Word]) -> LyricLine | None:
    """The line that `words` join up to, with no space at its ends; None if there are none."""
    if not words:
        return None
    trimmed = list(words)
    trimmed[0] = trimmed[0]._replace(text=trimmed[0].text.lstrip())
    trimmed[-1] = trimmed[-1]._replace(text=trimmed[-1].text.rstrip())
    return LyricLine(time_ms, "".join(word.text for word in trimmed), tuple(trimmed))
