"""Put each chart on a tempo map, and decide which charts can share a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from chartkit.formats.stepmania.attachment import SimChart
from chartkit.formats.stepmania.msd import value_of
from chartkit.formats.stepmania.tags import rhythm_tags, timing_tags
from chartkit.formats.stepmania.timing import LISTS, SSC_LISTS, list_tags
from chartkit.formats.stepmania.unwind import WARP_BPM
from chartkit.model import Chart, TempoMap
from chartkit.model.fit import Fit, Grid, Placed, fit, fit_into_files, group_by_tempo

SSC_GRID = Grid(
    round_bpm=lambda bpm: round(bpm, 6),
    round_start_ms=lambda ms: round(ms, 3),
    min_bpm=1e-6,
    max_bpm=1e38,
    stops=True,
    delays=True,
    warps=True,
)
# Above this BPM, .sm makes a warp. A real warp is written just at it, which every reader agrees on.
SM_GRID = SSC_GRID._replace(warps=False, max_bpm=WARP_BPM)


@dataclass(frozen=True)
class Laid:
    """A chart on its rows, with the values of its timing tags."""

    chart: Chart
    placed: Placed
    timing: dict[str, str]
    keeps_rhythm: bool  # The file's own BPMs, stops and warps still stand.


def lay_out(
    charts: Sequence[Chart], ssc: bool, tolerance_ms: float
) -> list[tuple[list[Laid], int]]:
    """The charts of each file to write, and how many tempo changes they gained."""
    fullest_first = sorted(group_by_tempo(charts), key=lambda g: -sum(len(c.notes) for c in g))
    fit_charts = partial(_fit, ssc=ssc, tolerance_ms=tolerance_ms)
    if ssc:  # Each chart can have timing of its own.
        groups = [(group, fit_charts(group)) for group in fullest_first]
    else:
        groups = fit_into_files(fullest_first, fit_charts, tolerance_ms)

    order = {id(chart): index for index, chart in enumerate(charts)}
    files = [
        (
            [_laid(c, placed, done, ssc) for c, placed in zip(group, done.charts, strict=True)],
            done.added,
        )
        for group, done in groups
    ]
    if ssc:
        files = [([laid for file, _ in files for laid in file], sum(added for _, added in files))]
    return [(sorted(file, key=lambda laid: order[id(laid.chart)]), added) for file, added in files]


def _own(chart: Chart, ssc: bool) -> SimChart | None:
    """The chart's attachment, if it came from the dialect being written."""
    file = chart.attachment
    return file if isinstance(file, SimChart) and file.ssc == ssc else None


def _fit(charts: Sequence[Chart], ssc: bool, tolerance_ms: float) -> Fit:
    # A simfile's own timing is not refitted for 32-bit floats: the game rounded the source alike.
    float32 = not all(_has_own_tempo(c) and c.tempo == charts[0].tempo for c in charts)
    if ssc:
        return fit(charts, SSC_GRID._replace(float32=float32), tolerance_ms)
    if all(_own(chart, ssc) for chart in charts):
        # An .sm's own negative BPMs can stay, as long as nothing about them has to change.
        done = fit(charts, SSC_GRID, tolerance_ms)
        if all(_keeps_rhythm(chart, done.tempo, ssc) for chart in charts):
            return done
    return fit(charts, SM_GRID._replace(float32=float32), tolerance_ms)


def _has_own_tempo(chart: Chart) -> bool:
    """Whether the chart is timed as its simfile was, apart from the offset."""
    file = chart.attachment
    return isinstance(file, SimChart) and chart.tempo.is_timed_as(
        replace(file.original.tempo, start_ms=chart.tempo.start_ms)
    )


def _as_read(file: SimChart) -> TempoMap:
    return fit([replace(file.original, notes=())], SSC_GRID, 1.0).tempo


def _keeps_rhythm(chart: Chart, tempo: TempoMap, ssc: bool) -> bool:
    file = _own(chart, ssc)
    return (
        file is not None
        and rhythm_tags(tempo) == rhythm_tags(_as_read(file))
        and chart.tempo.seeded == file.original.tempo.seeded
    )


def stored_timing(file: SimChart) -> dict[str, str]:
    """A chart's timing tags as its file spelled them."""
    lists = {
        name: ",".join(filter(None, (tag.raw.partition(":")[2].removesuffix(";") for tag in tags)))
        for name in LISTS
        if (tags := list_tags(file.timing_tags, name, file.ssc))
    }
    offset = value_of(file.timing_tags, "OFFSET")
    return {"OFFSET": offset, **lists} if offset else lists


def _laid(chart: Chart, placed: Placed, done: Fit, ssc: bool) -> Laid:
    timing = timing_tags(chart, done.tempo, ssc)
    file = chart.attachment
    keeps_rhythm = _keeps_rhythm(chart, done.tempo, ssc)
    if isinstance(file, SimChart):
        stored = stored_timing(file)
        if file.ssc == ssc:
            before = timing_tags(file.original, _as_read(file), ssc)
            rhythm = () if keeps_rhythm else rhythm_tags(done.tempo)
            timing = {n: value for n, value in timing.items() if value != before[n] or n in rhythm}
            moved = [(a.row, a.end_row) for a in chart.notes] != list(zip(*placed, strict=True))
            stored = {
                name: value for name, value in stored.items() if not (moved and name == "FAKES")
            }
        timing = {**stored, **timing}
    timing = {n: v for n, v in timing.items() if ssc or n not in SSC_LISTS}
    return Laid(chart, placed, timing, keeps_rhythm)
