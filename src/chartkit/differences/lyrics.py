"""Name the differences between two sets of lyrics."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator

from chartkit.differences.charts import group, late
from chartkit.differences.report import Difference, Example
from chartkit.model import LyricLine, Lyrics

# Most .lrc files count in hundredths of a second.
_STAMP_MS = 10


def diff_lyrics(first: Lyrics, second: Lyrics, tolerance_ms: float) -> Iterator[Difference]:
    """Lines pair up by their words, in order."""
    allowed = max(tolerance_ms, _STAMP_MS / 2)
    waiting: defaultdict[str, deque[LyricLine]] = defaultdict(deque)
    for line in second.lines:
        waiting[_words(line)].append(line)
    removed, moved, reworded = [], [], []
    for line in first.lines:
        if not waiting[_words(line)]:
            removed.append(Example(line.time_ms, None, line.text))
            continue
        other = waiting[_words(line)].popleft()
        shift_ms = other.time_ms - line.time_ms
        if abs(shift_ms) > allowed:
            moved.append((line, shift_ms))
        words = zip(line.words, other.words, strict=False)
        if any(abs(b.time_ms - a.time_ms - shift_ms) > 2 * allowed for a, b in words):
            reworded.append(Example(line.time_ms, None, line.text))
    added = sorted(
        Example(each[0], None, each.text) for lines in waiting.values() for each in lines
    )
    yield from group("lyrics-removed", "lyric line", "removed", removed)
    yield from group("lyrics-added", "lyric line", "added", added)
    shifts = [shift_ms for _, shift_ms in moved]
    if (
        1 < len(moved) == len(first.lines) - len(removed)
        and max(shifts) - min(shifts) <= 2 * allowed
    ):
        message = f"constant offset: the second's lyrics are {late(shifts[0])}"
        yield Difference("lyrics-offset", message)
    else:
        places = (Example(line.time_ms, None, late(shift_ms)) for line, shift_ms in moved)
        yield from group("lyrics-moved", "lyric line", "moved", places)
    yield from group("lyrics-words", "lyric line", "with words at other times", reworded)


def _words(line: LyricLine) -> str:
    return "".join(line.text.split())
