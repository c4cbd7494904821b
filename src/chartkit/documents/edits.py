"""Edits to a text. Every file that chartkit writes back is its original with a list of these."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple, TypeVar

_T = TypeVar("_T")

LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
NO_LINE_BREAK = "\\ No newline at end of file"
_CONTEXT_LINES = 3


class Edit(NamedTuple):
    """Replaces the characters from `start` up to `end` with `text`. Edits never overlap."""

    start: int
    end: int
    text: str


def _in_order(edits: Iterable[Edit]) -> list[Edit]:
    """Insertions at one place keep the order that they were given in."""
    return sorted(edits, key=itemgetter(0, 1))


def apply_edits(text: str, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    """`text` with the edits made, or only its part from `start` up to `end`."""
    pieces: list[str] = []
    for edit in _in_order(edits):
        if edit.start < start:
            raise ValueError(f"two edits overlap at character {edit.start}")
        pieces += text[start : edit.start], edit.text
        start = edit.end
    return "".join(pieces) + text[start:end]


def _overlapping(spans: Iterable[tuple[int, int, _T]]) -> Iterator[tuple[int, int, list[_T]]]:
    """Join `(first, last, item)` ranges that have a place in common. They come in order."""
    first = last = 0
    items: list[_T] = []
    for start, end, item in spans:
        if items and start > last:
            yield first, last, items
            items = []
        first, last = (first, max(last, end)) if items else (start, end)
        items.append(item)
    if items:
        yield first, last, items


def combine_edits(earlier: Iterable[Edit], text: str, later: Iterable[Edit]) -> list[Edit]:
    """One list of edits to the original, from the `earlier` that made `text` and `later` ones."""
    # Each span is a place in `text`, with how much it grew from the original or how it changes
    # next.
    spans: list[tuple[int, int, int | Edit]] = [(edit.start, edit.end, edit) for edit in later]
    grown = 0
    for start, end, new in _in_order(earlier):
        spans.append((start + grown, start + grown + len(new), len(new) - (end - start)))
        grown += len(new) - (end - start)
    combined, grown = [], 0
    for start, end, items in _overlapping(sorted(spans, key=itemgetter(0, 1))):
        new = apply_edits(text, (item for item in items if isinstance(item, Edit)), start, end)
        original_start = start - grown
        grown += sum(item for item in items if isinstance(item, int))
        combined.append(Edit(original_start, end - grown, new))
    return combined


class LineEditor:
    """Collects changes by line number, counted from 1 in the text as it was read."""

    def __init__(self, lines: Sequence[str]) -> None:
        """`lines` is the text split at its line breaks."""
        self.lines = lines
        self._replaced: dict[int, Sequence[str]] = {}
        self._added: dict[int, list[str]] = {}

    def replace(self, number: int, *lines: str) -> None:
        self._replaced[number] = lines

    def remove(self, numbers: Iterable[int]) -> None:
        self._replaced.update(dict.fromkeys(numbers, ()))

    def insert_after(self, number: int, lines: Iterable[str]) -> None:
        """Line 0 stands for the top of the file."""
        self._added.setdefault(number, []).extend(lines)

    def rewrite(self, numbers: Iterable[int], lines: Iterable[tuple[int, str]], after: int) -> None:
        """Put `lines` in place of the lines of these `numbers`, which follow line `after`.

        Each comes with the number of the line that it was, or 0. It stays there if the order
        allows.
        """
        self.remove(numbers)
        for number, line in lines:
            if number > after:
                self.replace(after := number, line)
            else:
                self.insert_after(after, [line])

    def edits(self) -> list[Edit]:
        old = self.lines
        changed = {n for n, lines in self._replaced.items() if [*lines] != old[n - 1 : n]}
        changed.update(max(number, 1) for number, lines in self._added.items() if lines)
        starts = [0, *accumulate(len(line) + 1 for line in old)] if changed else []
        edits = []
        for first, _, numbers in _overlapping((n, n + 1, n) for n in sorted(changed)):
            new = [*self._added.get(0, ())] if first == 1 else []
            for number in numbers:
                new += *self._replaced.get(number, [old[number - 1]]), *self._added.get(number, ())
            start, end = starts[first - 1], starts[numbers[-1]] - 1
            if not new:  # One of the line breaks around them goes too.
                start, end = (
                    (start, end + 1) if numbers[-1] < len(old) else (max(start - 1, 0), end)
                )
            edits.append(Edit(start, end, "\n".join(new)))
        return edits


class LineChange(NamedTuple):
    """The lines from index `start` up to `end` become `lines`."""

    start: int
    end: int
    lines: list[str]


def line_changes(
    text: str, edits: Iterable[Edit], line: re.Pattern[str] = LINE
) -> Iterator[LineChange]:
    """The whole lines that the edits change. `line` matches one, with its line break."""
    old = line.findall(text) or [""]
    starts = [0, *accumulate(map(len, old))]

    def index_of(place: int) -> int:
        return bisect_right(starts, place, hi=len(old)) - 1

    spans = ((index_of(edit.start), index_of(edit.end), edit) for edit in _in_order(edits))
    for start, last, together in _overlapping(spans):
        end = last + 1
        new = line.findall(apply_edits(text, together, starts[start], starts[end]))
        if len(new) == end - start:
            differing = ((at, each) for at, each in enumerate(new, start) if each != old[at])
            yield from (LineChange(at, at + 1, [each]) for at, each in differing)
            continue
        while new and end > start and new[-1] == old[end - 1]:
            end, _ = end - 1, new.pop()
        same = 0
        while same < min(len(new), end - start) and new[same] == old[start + same]:
            same += 1
        yield LineChange(start + same, end, new[same:])


def unified_diff(old: Sequence[str], changes: Iterable[LineChange], name: str) -> Iterator[str]:
    """The changes to the `old` lines as `diff -u` would show them, a line at a time."""
    in_context = (
        (max(change.start - _CONTEXT_LINES, 0), min(change.end + _CONTEXT_LINES, len(old)), change)
        for change in changes
    )
    name += "\t" if " " in name else ""  # Without it, `patch` ends the name at the space.
    yield from (f"--- {name}", f"+++ {name}")
    grown = 0
    for at, until, hunk in _overlapping(in_context):
        growth = sum(len(lines) - (end - start) for start, end, lines in hunk)
        yield f"@@ -{at + 1},{until - at} +{at + grown + 1},{until - at + growth} @@"
        grown += growth
        for start, end, lines in (*hunk, LineChange(until, until, [])):
            for mark, marked in ((" ", old[at:start]), ("-", old[start:end]), ("+", lines)):
                for each in marked:
                    yield mark + each.removesuffix("\n")
                    if not each.endswith("\n"):
                        yield NO_LINE_BREAK
            at = end
