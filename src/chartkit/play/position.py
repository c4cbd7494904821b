"""Where notes are drawn. A position depends on the time alone, never on the frame before."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from chartkit.model import Chart, Note

# At speed 1, in screens a real millisecond: Funkin's 0.45 pixels on its 720.
_PACE = 0.45 / 720
# A note that was not hit is drawn for this long, and this far past the receptors.
_LINGER_MS, _BEHIND = 600.0, -0.25
# A frozen field can hold a whole chart. Only this many of a lane's next notes are looked at.
_MOST_IN_LANE = 150


class Placed(NamedTuple):
    """A note, and how far its head and its tail are from the receptors."""

    note: Note
    head: float
    tail: float


class Highway:
    """The lanes of a chart. Distances are in screens: 0 at the receptors and 1 at the far edge.

    Notes cross the screen in the same real time at any playback `rate`.
    """

    def __init__(self, chart: Chart, *, speed: float = 1.0, rate: float = 1.0) -> None:
        self._scroll = chart.scroll
        self._rate = rate
        self._pace = _PACE * speed / rate
        # Each note with the positions of its head and tail on the scroll track.
        self._lanes: list[list[tuple[Note, float, float]]] = [[] for _ in range(chart.keys)]
        position_at = chart.scroll.position_at
        for note in chart.notes:
            self._lanes[note.lane].append(
                (note, position_at(note.time_ms), position_at(note.end_ms))
            )
        self._ends = [list(accumulate((n[0].end_ms for n in lane), max)) for lane in self._lanes]
        # The least position of any note from each on, since a track can scroll backwards.
        self._least = [
            list(accumulate((min(each[1:]) for each in reversed(lane)), min))[::-1]
            for lane in self._lanes
        ]

    @property
    def lead_in_ms(self) -> float:
        """The song time in which a note crosses the screen at normal scroll speed."""
        return 1 / self._pace

    def distance(self, time_ms: float, now_ms: float) -> float:
        """Where something at `time_ms` is drawn at `now_ms`. Negative once it has gone by."""
        return self._scroll.distance(time_ms, now_ms) * self._pace

    def visible(self, now_ms: float) -> Iterator[Placed]:
        """The notes on screen, lane by lane and earliest first."""
        here = self._scroll.position_at(now_ms)
        scale = self._scroll.zoom_at(now_ms) * self._pace
        for notes, ends, least in zip(self._lanes, self._ends, self._least, strict=True):
            coming = bisect_left(ends, now_ms)
            first = max(bisect_left(ends, now_ms - _LINGER_MS * self._rate), coming - _MOST_IN_LANE)
            last = bisect_right(least, here + 1 / scale + 1) if scale > 0 else len(notes)
            for note, head, tail in notes[first : min(last, coming + _MOST_IN_LANE)]:
                head, tail = (head - here) * scale, (tail - here) * scale
                if (head <= 1 or tail <= 1) and (head >= _BEHIND or tail >= _BEHIND):
                    yield Placed(note, head, tail)
