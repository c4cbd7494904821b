"""The whole picture: heading, density plot, columns, legend and findings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

from chartkit.model import LONG_KINDS, Chart, Kind, Side, Song
from chartkit.model.difficulty import density, density_curve
from chartkit.model.notes import by_time
from chartkit.play import palette
from chartkit.preview import svg
from chartkit.preview.columns import (
    MARGIN,
    SEVERITY_COLOURS,
    Columns,
    body_style,
    lay_out,
    note_shape,
    ring,
)
from chartkit.preview.png import to_png
from chartkit.preview.svg import element, number
from chartkit.rules import Finding, Severity, check_song
from chartkit.words import clock

_FONTS = "'Segoe UI', 'Helvetica Neue', 'Noto Sans', 'DejaVu Sans', sans-serif"
_PLOT_TOP, _PLOT_HEIGHT, _COLUMNS_TOP, _ROW = 98, 52, 182, 20
_LABEL_WIDTH, _LYRICS_WIDTH = 72, 128
_TICK_SECONDS = (5, 10, 30, 60, 120, 300, 600, 1800, 3600, 4 * 3600)


class Preview(NamedTuple):
    svg: str
    width: int
    height: int
    findings: list[Finding]
    opponent: Chart | None = None  # The chart that is drawn left of the player's.

    def png(self) -> bytes:
        return to_png(self.svg, self.width, self.height)


def draw_preview(
    song: Song, chart: Chart, *, lint: bool = True, both_sides: bool = True
) -> Preview:
    """With `both_sides`, a Funkin player's chart has its opponent's on the left, as in the game."""
    opponent = other_side(song, chart) if both_sides and chart.side is Side.PLAYER else None
    if opponent and not opponent.notes:
        opponent = None
    findings = _findings(song, chart, opponent) if lint else []
    shown, rings = _side_by_side(opponent, chart, findings) if opponent else (chart, findings)
    marked = [each.time_ms for each in findings if each.time_ms is not None]
    sung = [line.time_ms for line in song.lyrics.lines]
    layout = lay_out(shown, marked + sung, _LYRICS_WIDTH if sung else _LABEL_WIDTH)
    has_tempo = bool(song.charts)  # The notes made for lyrics are on no beat.
    columns = Columns(layout)
    columns.findings(rings)
    if has_tempo:
        columns.grid(chart)
        columns.timing(chart)
    columns.notes(shown, snapped=has_tempo)
    if opponent:
        columns.divider(opponent.keys)
    columns.lyrics(song.lyrics)

    width, foot = layout.width, _COLUMNS_TOP + layout.height
    listed = list(_list_findings(findings, foot + 2 * _ROW, width))
    height = ceil(foot + _ROW * (len(listed) + 1) + MARGIN)
    parts = (
        svg.tip(f"{song.title} {chart.label}"),
        element("rect", width=width, height=height, rx=10, fill=palette.BACKGROUND),
        *_heading(song, chart, opponent, width),
        *_density_plot(chart, findings, width),
        element("g", columns.markup(), transform=f"translate(0 {_COLUMNS_TOP})"),
        *(_legend(shown, foot + 10) if has_tempo else ()),
        *listed,
    )
    page = element(
        "svg",
        "\n".join(parts),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        font_family=_FONTS,
        font_size=10,
    )
    return Preview(page + "\n", width, height, findings, opponent)


def other_side(song: Song, chart: Chart) -> Chart | None:
    """The opponent's chart of a Funkin player's, or the player's of an opponent's."""
    alike = (each for each in song.charts if (each.path, each.name) == (chart.path, chart.name))
    return next((each for each in alike if each.side not in (None, chart.side)), None)


def _side_by_side(
    opponent: Chart, player: Chart, findings: Sequence[Finding]
) -> tuple[Chart, list[Finding]]:
    """One chart with an empty lane between the two sides, and the findings in its lanes."""
    first = opponent.keys + 1
    notes = (*opponent.notes, *(note._replace(lane=first + note.lane) for note in player.notes))
    rings = [
        each._replace(lane=first + each.lane)
        if each.lane is not None and each.chart != opponent.label
        else each
        for each in findings
    ]
    return replace(player, keys=first + player.keys, notes=tuple(sorted(notes, key=by_time))), rings


def _findings(song: Song, chart: Chart, opponent: Chart | None) -> list[Finding]:
    """Those of the charts and their file, errors first. A finding knows its chart only by label."""
    drawn = {each.label: each for each in (chart, opponent) if each}
    distinct = tuple(each for each in song.charts if drawn.get(each.label, each) is each)
    others = {each.path for each in song.charts} - {chart.path}
    found = (
        finding
        for finding in check_song(replace(song, charts=distinct))
        if finding.chart in drawn or not (finding.chart or finding.path in others)
    )
    return sorted(found, key=lambda finding: finding.severity is not Severity.ERROR)


def _heading(song: Song, chart: Chart, opponent: Chart | None, width: int) -> Iterator[str]:
    mean, peak = density(chart)
    tempo = [(f"{chart.tempo.main_bpm(chart.end_ms):.5g}", "BPM")]
    facts = [
        (f"{chart.keys}K", "lanes"),
        *([(f"{opponent.judged:,}", "opponent (left)")] if opponent else ()),
        (f"{chart.judged:,}", "player (right)" if opponent else "notes"),
        (clock(chart.end_ms, places=0), "length"),
        *(tempo if song.charts else ()),
        (f"{mean:.1f} / {peak}", "mean / peak a second"),
    ]
    x: float = width - MARGIN
    for value, name in reversed(facts):
        yield svg.text(value, x, 48, palette.TEXT, font_size=18, text_anchor="end")
        yield svg.text(name, x, 66, palette.FAINT, text_anchor="end")
        x -= max(svg.width_of(value, 18), svg.width_of(name, 10)) + 24

    creator = chart.creator or song.creator
    credits = " · ".join(filter(None, (song.artist, chart.label, creator and f"by {creator}")))
    for line in svg.wrap(song.full_title, 26, x - MARGIN):
        yield svg.text(line, MARGIN, 48, palette.TEXT, font_size=24, font_weight="bold")
    for line in svg.wrap(credits, 13, x - MARGIN):
        yield svg.text(line, MARGIN, 69, palette.FAINT, font_size=13)


def _density_plot(chart: Chart, findings: Sequence[Finding], width: int) -> Iterator[str]:
    """Notes a second from the start of the audio to the last note, with a mark for each finding."""
    span, end_ms, base = width - 2 * MARGIN, max(chart.end_ms, 1), _PLOT_TOP + _PLOT_HEIGHT
    curve = density_curve(chart, max(min(round(end_ms / 1000), span // 5), 1))
    top, step = max(curve) or 1, span / len(curve)
    bars = "".join(
        f"M{number(MARGIN + (index + 0.5) * step)} {base}v-{number(value / top * _PLOT_HEIGHT)}"
        for index, value in enumerate(curve)
    )
    yield svg.text("notes a second", MARGIN, _PLOT_TOP - 5, palette.BAR)
    yield element("path", d=bars, stroke=palette.ACCENT, stroke_width=step * 0.8, opacity=0.6)
    yield element("path", d=f"M{MARGIN} {base}h{span}", stroke=palette.BAR)
    seconds = next((s for s in _TICK_SECONDS if s * 1000 / end_ms * span >= 80), _TICK_SECONDS[-1])
    for time_ms in range(0, int(end_ms * (1 - 30 / span)), seconds * 1000):
        x = MARGIN + time_ms / end_ms * span
        yield element("path", d=f"M{number(x)} {base}v14", stroke=palette.BAR)
        yield svg.text(clock(time_ms, places=0), x + 4, base + 14, palette.FAINT)
    marks = {
        MARGIN + round(each.time_ms / end_ms * span): each.severity
        for each in reversed(findings)
        if each.time_ms is not None and 0 <= each.time_ms <= end_ms
    }
    for at, severity in marks.items():
        yield element("path", d=f"M{at} {base - 5}l4 7h-8z", fill=SEVERITY_COLOURS[severity])


def _legend(chart: Chart, y: float) -> Iterator[str]:
    """The snaps and the kinds of note that this chart has."""
    snaps = {palette.snap_of(note.row) for note in chart.notes}
    kinds = {note.kind for note in chart.notes} - {Kind.TAP}
    entries = [(Kind.TAP, palette.SNAPS[snap], f"1/{snap}") for snap in sorted(snaps)]
    entries += ((kind, palette.FAINT, kind.value) for kind in Kind if kind in kinds)
    x: float = MARGIN
    for kind, colour, name in entries:
        style, path = note_shape(kind, x, y - 4 * (kind in LONG_KINDS), 14, colour)
        if kind in LONG_KINDS:
            yield f'<path {body_style(kind, 14, colour)} d="M{x + 7:g} {number(y - 4)}v12"/>'
        yield element("g", f'<path {style} d="{path}"/>', fill="none")
        yield svg.text(name, x + 19, y + 3.5, palette.FAINT)
        x += ceil(svg.width_of(name, 10)) + 34


def _list_findings(findings: Sequence[Finding], y: float, width: int) -> Iterator[str]:
    """A line for each rule that fired, which covers the findings that have no place in time."""
    counts = Counter(finding.code for finding in findings)
    firsts = {finding.code: finding for finding in reversed(findings)}
    for row, (code, count) in enumerate(counts.items()):
        first, at = firsts[code], y + row * _ROW
        colour = SEVERITY_COLOURS[first.severity]
        more = f" (and {count - 1:,} more)" if count > 1 else ""
        words = svg.wrap(f"{first.name}: {first.message}{more}", 11, width - 2 * MARGIN - 62)[0]
        yield (
            ring(MARGIN + 2, at - 4, 10, colour)
            + svg.text(code, MARGIN + 22, at, colour, font_size=11)
            + svg.text(words, MARGIN + 58, at, palette.FAINT, font_size=11)
        )
