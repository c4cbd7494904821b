"""Line up two versions of a text, in time that grows only with their length.

`difflib` takes minutes over note data, where a few lines are repeated thousands of times.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_CONTEXT = 3


class Change(NamedTuple):
    """`old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def changes(old: Sequence[str], new: Sequence[str], anchor: int = 3) -> Iterator[Change]:
    """After a change, the two are back in step once `anchor` items in a row agree."""
    i = j = 0
    while True:
        while i < len(old) and j < len(new) and old[i] == new[j]:
            i, j = i + 1, j + 1
        if i == len(old) and j == len(new):
            return
        end, new_end = _back_in_step(old, new, i, j, anchor)
        while end > i and new_end > j and old[end - 1] == new[new_end - 1]:
            end, new_end = end - 1, new_end - 1
        yield Change(i, end, j, new_end)
        i, j = end, new_end


def _back_in_step(
    old: Sequence[str], new: Sequence[str], i: int, j: int, anchor: int
) -> tuple[int, int]:
    """The nearest places from `i` and `j` at which both texts go on alike."""
    if len(old) - i == len(new) - j and old[i + 1 : i + 2] == new[j + 1 : j + 2]:
        return i + 1, j + 1  # Among repeated lines, any other answer would lose the step.
    ours: dict[tuple[str, ...], int] = {}
    theirs: dict[tuple[str, ...], int] = {}
    for step in range(max(len(old) - i, len(new) - j)):
        a, b = tuple(old[i + step : i + step + anchor]), tuple(new[j + step : j + step + anchor])
        ours.setdefault(a, i + step)
        theirs.setdefault(b, j + step)
        for run in (a, b):
            if run and run in ours and run in theirs:
                return ours[run], theirs[run]
    return len(old), len(new)


def unified_diff(old: Sequence[str], new: Sequence[str], name: str) -> Iterator[str]:
    hunks: list[list[Change]] = []
    for change in changes(old, new):
        if not hunks or change.start - hunks[-1][-1].end > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    yield from (f"--- {name}", f"+++ {name}")
    for hunk in hunks:
        at, until = max(hunk[0].start - _CONTEXT, 0), min(hunk[-1].end + _CONTEXT, len(old))
        new_at, new_until = at + hunk[0].new_start - hunk[0].start, until - hunk[-1].end
        new_until += hunk[-1].new_end
        yield f"@@ -{at + 1},{until - at} +{new_at + 1},{new_until - new_at} @@"
        for start, end, new_start, new_end in hunk:
            yield from (f" {line}" for line in old[at:start])
            yield from (f"-{line}" for line in old[start:end])
            yield from (f"+{line}" for line in new[new_start:new_end])
            at = end
        yield from (f" {line}" for line in old[at:until])
