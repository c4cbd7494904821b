"""Cut a chart into columns, and set them out on the page."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor, inf, sqrt

from chartkit.model import Chart, TempoMap

MARGIN = 28
BAR_GUTTER = 24
_HEADING, _GAP = 22, 22
_SHORTEST_COLUMN, _COLUMN_HEIGHT = 360, 720
_PAGE_WIDTHS = (900, 1700)
# A short chart is cut into this many columns, so that its picture is wider than it is tall.
_FEWEST_COLUMNS = 4
# Pixels a millisecond, chosen so that most notes in a lane are at least `_NOTE_GAP` apart.
_SCALES, _NOTE_GAP, _BEAT_HEIGHT = (0.03, 0.2), 7.0, 32.0
# Past this, time is squeezed: viewers refuse pictures of over 32,767 pixels a side.
_MOST_PIXELS = 18_000**2
_ROUNDING = 1e-3


@dataclass(frozen=True)
class Layout:
    """Time runs down each column, from the start of its span to just before its end."""

    spans: list[tuple[float, float]]
    scale: float
    lane_width: int
    lanes_width: int
    label_width: int

    @property
    def column_width(self) -> int:
        return BAR_GUTTER + self.lanes_width + self.label_width

    @property
    def band_height(self) -> float:
        return max(end - start for start, end in self.spans) * self.scale + _HEADING + _GAP

    @property
    def across(self) -> int:
        """Columns side by side: a screen's width of them, or more to keep a marathon squarish."""
        count = len(self.spans)
        square = sqrt(count * _COLUMN_HEIGHT / self.column_width / 2)
        most = max(_PAGE_WIDTHS[1] // self.column_width, int(square), 1)
        return ceil(count / ceil(count / most))

    @property
    def width(self) -> int:
        return max(self.across * self.column_width + 2 * MARGIN, _PAGE_WIDTHS[0])

    @property
    def height(self) -> float:
        return ceil(len(self.spans) / self.across) * self.band_height

    def corners(self) -> list[tuple[float, float]]:
        """The top left of each column's lanes."""
        across, band_height = self.across, self.band_height
        return [
            (MARGIN + BAR_GUTTER + column * self.column_width, _HEADING + band * band_height)
            for band, column in (divmod(index, across) for index in range(len(self.spans)))
        ]


def lay_out(chart: Chart, other_times: Iterable[float], label_width: int) -> Layout:
    """Columns for the notes and `other_times`. Long stretches with none of these are left out."""
    notes = chart.notes
    times = sorted({*(n.time_ms for n in notes), *(n.end_ms for n in notes), *other_times}) or [0]
    lane_width = 16 if chart.keys <= 5 else 12 if chart.keys <= 10 else 8
    scale = _scale(chart)
    height = (times[-1] - times[0]) * scale / _FEWEST_COLUMNS
    height = min(max(height, _SHORTEST_COLUMN), _COLUMN_HEIGHT)
    while True:
        spans = _spans(chart.tempo, times, height / scale)
        layout = Layout(spans, scale, lane_width, lane_width * chart.keys, label_width)
        if len(spans) * layout.column_width * _COLUMN_HEIGHT <= _MOST_PIXELS or len(spans) == 1:
            return layout
        scale *= 0.8


def _scale(chart: Chart) -> float:
    latest: dict[int, float] = {}
    gaps = []
    for note in chart.notes:
        gaps.append(note.time_ms - latest.get(note.lane, -inf))
        latest[note.lane] = note.time_ms
    tight_ms = max(sorted(gaps)[len(gaps) // 20], 1) if gaps else inf
    by_beat = _BEAT_HEIGHT * min(chart.tempo.main_bpm(chart.end_ms), 240) / 60_000
    return min(max(_NOTE_GAP / tight_ms, by_beat, _SCALES[0]), _SCALES[1])


def _spans(tempo: TempoMap, times: list[float], longest_ms: float) -> list[tuple[float, float]]:
    """Each starts and ends on a bar line, where there is one near enough."""

    def bar_before(time_ms: float, limit_ms: float) -> float:
        bar_ms = tempo.time_of_section(floor(tempo.section_at(time_ms) + _ROUNDING))
        return bar_ms if limit_ms <= bar_ms <= time_ms + 1 else time_ms

    spans: list[tuple[float, float]] = []
    end_ms = -inf
    while (index := bisect_left(times, end_ms - 1)) < len(times):
        first_ms = times[index]
        is_far = first_ms - end_ms >= longest_ms
        start_ms = bar_before(first_ms, first_ms - longest_ms / 3) if is_far else end_ms
        end_ms = bar_before(start_ms + longest_ms, start_ms + longest_ms / 2)
        spans.append((start_ms, end_ms))
    closing_ms = tempo.time_of_section(floor(tempo.section_at(times[-1] + 2)) + 1)
    spans[-1] = (spans[-1][0], min(max(closing_ms, times[-1] + 2), end_ms))
    return spans
