"""Rules about lyrics."""

from __future__ import annotations

from collections.abc import Iterator

from chartkit.model import Fault, LyricLine, Word
from chartkit.rules.context import Fix, Hit, LintContext
from chartkit.rules.registry import Severity, rule


@rule("L001", Severity.ERROR)
def bad_stamp(context: LintContext) -> Iterator[Hit]:
    """A lyric's time stamp is mistyped, counts 60 seconds or more, or ends before it starts.

    Why it matters: music players leave the line out, or show the stamp as text.

    Fix: turns extra seconds into minutes, so [00:75.00] becomes [01:15.00] (safe). It also corrects
    a stamp that only has the wrong brackets or punctuation, which is unsafe, since a hidden line
    then appears. Otherwise, write it like [01:02.50].
    """
    return context.reported(Fault.BAD_STAMP)


@rule("L002", Severity.WARNING, ["lrc"], validates=True)
def words_out_of_order(context: LintContext) -> Iterator[Hit]:
    """A word of a line is timed before the word in front of it.

    Why it matters: the highlight jumps backwards, or skips words.

    Fix: keeps the words in their order, and sorts their times (unsafe).
    """
    for line in context.song.lyrics.lines:
        times = [t for word in line.words for t in (word.time_ms, word.end_ms) if t is not None]
        if times != sorted(times):
            fix = Fix("sort the times of the words", False, _retimed(line, sorted(times)))
            yield Hit(f"the words of {line.text[:40]!r} are not in time order", None, line, fix)


def _retimed(line: LyricLine, times: list[float]) -> LyricLine:
    given = iter(times)
    words = (
        Word(next(given), word.text, None if word.end_ms is None else next(given))
        for word in line.words
    )
    return line._replace(words=tuple(words))
