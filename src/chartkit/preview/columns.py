"""Cut a chart into columns, and draw each one's grid, notes and labels."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, floor, inf, isclose, sqrt

from chartkit.model import LONG_KINDS, Chart, Kind, Lyrics, TempoMap
from chartkit.model.tempo import ROWS_PER_BEAT
from chartkit.play import palette
from chartkit.play.conductor import beats
from chartkit.preview import svg
from chartkit.preview.svg import element, number
from chartkit.rules import Finding, Severity
from chartkit.words import clock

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

STOP, LYRIC = "#b678ff", "#d9dcee"
SEVERITY_COLOURS = {Severity.ERROR: palette.BAD, Severity.WARNING: palette.WARNING}
_LABEL_SIZE, _LABEL_HEIGHT, _LABEL_DRIFT, _LYRIC_LINES = 10, 12, 3, 3
_LINE_GAP = 5
_MOST_RINGS = 5000
# Layers, bottom first.
_GRID, _TIMING, _BODIES, _HEADS = range(4)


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


def note_shape(kind: Kind, x: float, y: float, width: int, colour: str) -> tuple[str, str]:
    """A note's style and its path. All the notes of a style share one path, to keep files small."""
    at = f"M{x + 1:g} {number(y)}"
    if kind is Kind.MINE:
        cross = f"m{width / 2 - 4:g}-3l6 6m0-6l-6 6"
        return f'stroke="{palette.TEXT}" stroke-width="1.4"', at + cross
    if kind is Kind.LIFT:
        return f'fill="{colour}"', f"{at}m0 3h{width - 2}l-{width / 2 - 1:g}-7z"
    if kind is Kind.FAKE:
        return f'stroke="{colour}" opacity=".6"', f"{at}m.5-1.5h{width - 3}v3h-{width - 3}z"
    style = f'stroke="{colour}" stroke-width="4" stroke-linecap="round"'
    return style, f"M{x + 3:g} {number(y)}h{width - 6}"


def body_style(kind: Kind, width: int, colour: str) -> str:
    dashes = ' stroke-dasharray="3 2"' if kind is Kind.ROLL else ""
    return f'stroke="{colour}" stroke-width="{width - 6}" opacity=".5"{dashes}'


class Columns:
    """Labels are placed in the order that they are drawn, and left out where there is no room."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._corners = layout.corners()
        # A note that a file's whole milliseconds put just before a bar line belongs after it.
        self._starts = [start_ms - 1 for start_ms, _ in layout.spans]
        self._paths: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._under: list[str] = []
        self._over: list[str] = []
        self._labels: defaultdict[tuple[float, float], list[float]] = defaultdict(list)
        for (start_ms, end_ms), (x, y) in zip(layout.spans, self._corners, strict=True):
            height = (end_ms - start_ms) * layout.scale
            box = {"x": x, "y": y, "width": layout.lanes_width, "height": height}
            self._under.append(element("rect", "", **box, fill=palette.PANEL))
            self._over.append(svg.text(clock(start_ms, places=1), x, y - 9, palette.FAINT))

    def markup(self) -> str:
        paths = (
            f'<path {style} d="{"".join(parts)}"/>'
            for (_, style), parts in sorted(self._paths.items(), key=lambda item: item[0][0])
        )
        return "\n".join((*self._under, element("g", "\n".join(paths), fill="none"), *self._over))

    def _index(self, time_ms: float) -> int:
        return max(bisect_right(self._starts, time_ms) - 1, 0)

    def _point(self, time_ms: float, index: int) -> tuple[float, float]:
        x, y = self._corners[index]
        return x, y + (time_ms - self._layout.spans[index][0]) * self._layout.scale

    def _is_shown(self, time_ms: float) -> bool:
        return self._starts[0] <= time_ms < self._layout.spans[self._index(time_ms)][1]

    def _pieces(self, start_ms: float, end_ms: float) -> Iterator[tuple[float, float, float]]:
        """`(x, y, height)` in each column that a stretch of time runs through."""
        for index in range(self._index(start_ms), self._index(end_ms) + 1):
            first_ms, last_ms = self._layout.spans[index]
            first_ms, last_ms = max(first_ms, start_ms), min(last_ms, end_ms)
            if last_ms > first_ms:
                yield *self._point(first_ms, index), (last_ms - first_ms) * self._layout.scale

    def _rule(self, time_ms: float, layer: int, colour: str) -> tuple[float, float]:
        x, y = self._point(time_ms, self._index(time_ms))
        self._paths[layer, f'stroke="{colour}"'].append(
            f"M{x:g} {number(y)}h{self._layout.lanes_width + 3 * (layer == _TIMING)}"
        )
        return x, y

    def _label(self, time_ms: float, words: str, colour: str, most: int = 1) -> None:
        layout, index = self._layout, self._index(time_ms)
        x, y = self._point(time_ms, index)
        taken = self._labels[self._corners[index]]
        lines = svg.wrap(words, _LABEL_SIZE, layout.label_width - 8, most)
        for drift in range(_LABEL_DRIFT if most > 1 else 2):
            top = y + drift * _LABEL_HEIGHT
            bottom = top + (len(lines) - 1) * _LABEL_HEIGHT
            if not any(top - _LABEL_HEIGHT + 1 < at < bottom + _LABEL_HEIGHT - 1 for at in taken):
                for row, line in enumerate(lines):
                    taken.append(top + row * _LABEL_HEIGHT)
                    self._over.append(
                        svg.text(line, x + layout.lanes_width + 6, taken[-1] + 3.5, colour)
                    )
                return

    def grid(self, chart: Chart) -> None:
        gap_ms = _LINE_GAP / self._layout.scale
        for start_ms, end_ms in self._layout.spans:
            numbered_y = None
            for time_ms, bar in beats(chart.tempo, start_ms, end_ms - 1.5, gap_ms):
                x, y = self._rule(time_ms, _GRID, palette.RULE if bar is None else palette.BAR)
                if bar is not None and (numbered_y is None or y - numbered_y >= _LABEL_HEIGHT):
                    numbered_y = y
                    self._over.append(
                        svg.text(
                            str(bar), x - 4, y + 3, palette.BAR, text_anchor="end", font_size=8
                        )
                    )

    def timing(self, chart: Chart) -> None:
        tempo, first_ms = chart.tempo, self._layout.spans[0][0]
        marks = [(first_ms, f"{tempo.bpm_at(first_ms):.5g} BPM", palette.GOOD)]
        before = tempo.change_at(first_ms)
        for _, arrive_ms, hit_ms, leave_ms, _, change in tempo.segments:
            if arrive_ms > first_ms:
                if not isclose(change.bpm, before.bpm, rel_tol=1e-6):
                    marks.append((arrive_ms, f"{change.bpm:.5g} BPM", palette.GOOD))
                if change.meter != before.meter:
                    marks.append((arrive_ms, str(change.meter), palette.GOOD))
                before = change
            if leave_ms > arrive_ms:
                pause = "stop" if leave_ms > hit_ms else "delay"
                marks.append((arrive_ms, f"{pause} {leave_ms - arrive_ms:.0f}", STOP))
                self._paths[_GRID, f'fill="{STOP}" opacity=".22"'] += (
                    f"M{x:g} {number(y)}v{number(height)}h{self._layout.lanes_width}V{number(y)}z"
                    for x, y, height in self._pieces(arrive_ms, leave_ms)
                )
        marks += (
            (tempo.time_at(row), f"warp {rows / ROWS_PER_BEAT:.3g}", palette.ACCENT)
            for row, rows in tempo.warps
        )
        for time_ms, words, colour in marks:
            if self._is_shown(time_ms):
                self._rule(time_ms, _TIMING, colour)
                self._label(time_ms, words, colour)

    def notes(self, chart: Chart, snapped: bool) -> None:
        width = self._layout.lane_width
        held_until: dict[int, float] = {}  # Holds that overlap share one body.
        for time_ms, lane, kind, end_ms, row, _, _, _ in chart.notes:
            colour = palette.note_colour(row, has_tempo=snapped)
            x, y = self._point(time_ms, self._index(time_ms))
            style, path = note_shape(kind, x + lane * width, y, width, colour)
            self._paths[_HEADS, style].append(path)
            if kind in LONG_KINDS:
                from_ms = max(time_ms, held_until.get(lane, time_ms))
                held_until[lane] = max(from_ms, end_ms)
                self._paths[_BODIES, body_style(kind, width, colour)] += (
                    f"M{x + (lane + 0.5) * width:g} {number(y)}v{number(height)}"
                    for x, y, height in self._pieces(from_ms, end_ms)
                )

    def divider(self, lane: int) -> None:
        """Blank out an empty lane, which parts the two sides of a Funkin chart."""
        layout = self._layout
        style = f'stroke="{palette.BACKGROUND}" stroke-width="{layout.lane_width}"'
        self._paths[_BODIES, style] += (
            f"M{x + (lane + 0.5) * layout.lane_width:g} {number(y - 1)}v{number(height + 2)}"
            for x, y, height in self._pieces(layout.spans[0][0], layout.spans[-1][1])
        )

    def lyrics(self, lyrics: Lyrics) -> None:
        for line in lyrics.lines:
            self._label(line.time_ms, line.text, LYRIC, _LYRIC_LINES)

    def findings(self, findings: Sequence[Finding]) -> None:
        """A ring round the note, or round the whole row if the finding has no lane."""
        layout = self._layout
        timed = [(f.time_ms, f) for f in findings if f.time_ms is not None]
        for time_ms, finding in timed[:_MOST_RINGS]:
            if not self._is_shown(time_ms):
                continue
            x, y = self._point(time_ms, self._index(time_ms))
            width, colour = layout.lanes_width, SEVERITY_COLOURS[finding.severity]
            if finding.lane is not None:
                x, width = x + finding.lane * layout.lane_width, layout.lane_width
            tip = svg.tip(f"{finding.code} {finding.name}: {finding.message}")
            self._over.append(ring(x, y, width, colour, tip))
            self._label(time_ms, finding.code, colour)


def ring(x: float, y: float, width: float, colour: str, tip: str = "") -> str:
    box = {"x": x - 2, "y": y - 6, "width": width + 4, "height": 12, "rx": 6}
    return element("rect", tip, **box, fill=colour, fill_opacity=0.2, stroke=colour)
