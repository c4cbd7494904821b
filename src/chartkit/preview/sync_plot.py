"""Draw a song's attacks against its notes, so that a person can judge what listening found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from chartkit.play.palette import ACCENT, BACKGROUND, FAINT, GOOD, PANEL, TEXT, WARNING
from chartkit.preview.svg import element, text, wrap
from chartkit.words import clock

if TYPE_CHECKING:
    from chartkit.listening.report import AttackMap, SyncResult

_WIDTH, _PANEL_HEIGHT = 1000, 430
_LEFT, _TOP, _MAP_WIDTH, _MAP_HEIGHT = 90, 66, 780, 300
_SUM_WIDTH = 100
_SHADES = 8


class SyncPlot(NamedTuple):
    svg: str
    width: int
    height: int


def draw_sync(results: Sequence[SyncResult]) -> SyncPlot:
    """One panel for each result of `chartkit.sync(..., plot=True)`, as a single SVG."""
    height = _PANEL_HEIGHT * max(len(results), 1)
    panels = (
        element("g", "".join(_panel(result)), transform=f"translate(0 {at * _PANEL_HEIGHT})")
        for at, result in enumerate(results)
    )
    svg = element(
        "svg",
        element("rect", width=_WIDTH, height=height, fill=BACKGROUND) + "".join(panels),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {_WIDTH} {height}",
        width=_WIDTH,
        height=height,
        font_family="system-ui, sans-serif",
        font_size=12,
    )
    return SyncPlot(svg, _WIDTH, height)


def _panel(result: SyncResult) -> Iterator[str]:
    title = result.title or result.source
    title += f" ({', '.join(result.charts)})" if result.charts else ""
    for words, y, size, colour in (
        (title, 28, 17, TEXT),
        (result.summary, 50, 13, GOOD if result.status == "ok" else WARNING),
    ):
        yield text("".join(wrap(words, size, _WIDTH - _LEFT)), _LEFT, y, colour, font_size=size)
    if found := result.attack_map:
        yield element("rect", x=_LEFT, y=_TOP, width=_MAP_WIDTH, height=_MAP_HEIGHT, fill=PANEL)
        yield _cells(found)
        yield from _axes(found, "notes" if result.format else "beats")
        yield from _measured(result, found)


def _cells(found: AttackMap) -> str:
    """One path for each shade, of a stroke for each run of cells in a column."""
    rows, columns = found.cells.shape
    strokes: dict[int, list[str]] = {}
    for x, column in enumerate(found.cells.T.tolist()):
        y = 0
        for shade, run in groupby(int(value**1.5 * _SHADES + 0.4) for value in column[::-1]):
            length = len(list(run))
            strokes.setdefault(shade, []).append(f"M{x}.5 {y}v{length}")
            y += length
    paths = (
        element("path", d="".join(each), stroke_opacity=f"{shade / _SHADES:.2f}")
        for shade, each in strokes.items()
        if shade
    )
    place = f"translate({_LEFT} {_TOP}) scale({_MAP_WIDTH / columns:.4f} {_MAP_HEIGHT / rows:.4f})"
    return element(
        "g", "".join(paths), stroke=ACCENT, transform=place, shape_rendering="crispEdges"
    )


def _x(found: AttackMap, time_ms: float) -> float:
    share = (time_ms - found.start_ms) / (found.end_ms - found.start_ms)
    return _LEFT + _MAP_WIDTH * min(max(share, 0), 1)


def _y(found: AttackMap, shift_ms: float) -> float:
    return _TOP + _MAP_HEIGHT * (1 - min(max(shift_ms / found.reach_ms, -1), 1)) / 2


def _axes(found: AttackMap, marks: str) -> Iterator[str]:
    right, bottom, middle = _LEFT + _MAP_WIDTH, _TOP + _MAP_HEIGHT, _y(found, 0)
    yield element(
        "line",
        x1=_LEFT,
        x2=right + _SUM_WIDTH + 10,
        y1=middle,
        y2=middle,
        stroke=TEXT,
        stroke_width=0.7,
    )
    for share in (-1, -0.5, 0, 0.5, 1):
        label = f"{share * found.reach_ms:+,.0f} ms" if share else f"the {marks}"
        y = _y(found, share * found.reach_ms) + 4
        yield text(label, _LEFT - 8, y, FAINT if share else TEXT, text_anchor="end")
    for step in range(7):
        time_ms = found.start_ms + (found.end_ms - found.start_ms) * step / 6
        yield text(clock(time_ms, 0), _x(found, time_ms), bottom + 17, FAINT, text_anchor="middle")
    totals = found.cells.astype(float).sum(axis=1)
    widths = (totals - totals.min()) / (totals.max() - totals.min() + 1e-9) * _SUM_WIDTH
    points = (
        f"{right + 10 + width:.1f},{bottom - (row + 0.5) / len(widths) * _MAP_HEIGHT:.1f}"
        for row, width in enumerate(widths)
    )
    yield element("polyline", points=" ".join(points), fill="none", stroke=ACCENT)
    yield text("whole song", right + 35, bottom + 17, FAINT)
    key = (
        "Blue is where sounds start. In sync, a band lies on the white line; above it "
        f"the {marks} are early, and below it late. Nearby beats make more bands."
    )
    yield text(key, _LEFT, bottom + 40, FAINT)


def _measured(result: SyncResult, found: AttackMap) -> Iterator[str]:
    """Dashed lines where the attacks were found to lie."""
    if result.offset_ms is None:
        return
    last_ms = result.offset_ms + (result.drift_ms or 0)
    lines = [(found.start_ms, result.offset_ms, found.end_ms, last_ms)]
    lines += (
        (start + result.clock_ms, offset, end + result.clock_ms, offset)
        for start, end, offset in result.stretches
    )
    for start_ms, first_ms, end_ms, last_ms in lines:
        yield element(
            "line",
            x1=_x(found, start_ms),
            y1=_y(found, first_ms),
            x2=_x(found, end_ms),
            y2=_y(found, last_ms),
            stroke=WARNING,
            stroke_width=1.5,
            stroke_dasharray="5 9",
        )
