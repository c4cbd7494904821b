"""Fit charts to a simfile's rows, and work out the values of their tags."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from chartkit.documents.text import Names, decimal
from chartkit.formats.stepmania.read import SimChart
from chartkit.formats.stepmania.syntax import EDIT, SLOTS, escape, steps_type, value_of
from chartkit.formats.stepmania.timing import LISTS, SSC_LISTS, WARP_BPM, list_tags
from chartkit.model import LABEL, Chart, Meter, Song, TempoMap
from chartkit.model.difficulty import assign_slots, mean_density
from chartkit.model.song import OPPONENT_MARK
from chartkit.model.tempo import ROWS_PER_BEAT, nearest
from chartkit.timing import Grid
from chartkit.timing.fit import Fit, NoteTicks, fit, fit_into_files, group_by_tempo
from chartkit.timing.scroll import factors_from_track, with_drawable_leaps

# A rough fit of ITG meters to notes a second, for charts that come with no rating.
_METER_PER_NOTE = 1.5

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


def song_tags(song: Song, ssc: bool) -> dict[str, str]:
    values = {
        "TITLE": song.title,
        "SUBTITLE": song.subtitle,
        "ARTIST": song.artist,
        "TITLETRANSLIT": song.title_roman,
        "ARTISTTRANSLIT": song.artist_roman,
        "GENRE": song.genre,
        **({"ORIGIN": song.album} if ssc else {}),
        "CREDIT": song.creator,
        "BANNER": song.banner,
        "BACKGROUND": song.background,
        "LYRICSPATH": song.lyrics_file,
        "MUSIC": song.audio,
    }
    tags = {name: escape(value) for name, value in values.items()}
    if song.preview_ms is not None:
        tags["SAMPLESTART"] = decimal(song.preview_ms / 1000)
    return tags


def _list(entries: Iterable[tuple[float, object]]) -> str:
    return ",\n".join(f"{row / ROWS_PER_BEAT:.6f}={value}" for row, value in entries)


@lru_cache(maxsize=4)  # The charts of a song mostly share one tempo map.
def rhythm_tags(tempo: TempoMap) -> Mapping[str, str]:
    """The lists that decide when a row is played."""
    return {
        "BPMS": _list((change.row, f"{change.bpm:.6f}") for change in tempo.bpm_changes),
        "STOPS": _list((row, f"{ms / 1000:.6f}") for row, ms in tempo.stops),
        "DELAYS": _list((row, f"{ms / 1000:.6f}") for row, ms in tempo.delays),
        "WARPS": _list((row, f"{rows / ROWS_PER_BEAT:.6f}") for row, rows in tempo.warps),
    }


def timing_tags(chart: Chart, tempo: TempoMap, ssc: bool) -> dict[str, str]:
    """Every timing tag, for a chart that has been fitted to `tempo`."""
    first = tempo.changes[0]
    meters = [first, *(b for a, b in pairwise(tempo.changes) if a.meter != b.meter)]
    plain = len(meters) == 1 and first.meter == Meter()
    tags = {
        "OFFSET": f"{0 - tempo.start_ms / 1000:.6f}",
        **rhythm_tags(tempo),
        "TIMESIGNATURES": "" if plain else _list((c.row, "{}={}".format(*c.meter)) for c in meters),
    }
    if not ssc:
        return tags

    def row_of(time_ms: float) -> int:
        return max(nearest(tempo.row_at(time_ms)), 0)

    factors = with_drawable_leaps(
        factors_from_track(chart.scroll, tempo, chart.end_ms, chart.notes)
    )
    zooms = {row_of(t): f"{decimal(to)}={decimal(ms / 1000)}=1" for t, to, ms in chart.scroll.zooms}
    labels = {
        row_of(event.time_ms): escape(" ".join(event.values).replace(",", ";").replace("=", "-"))
        for event in chart.events
        if event.name == LABEL
    }
    return {
        **tags,
        "SCROLLS": _list((row, decimal(factor)) for row, factor in factors),
        "SPEEDS": _list({0: "1=0=0", **zooms}.items() if zooms else ()),
        "LABELS": _list(labels.items()),
    }


def display_bpm(chart: Chart) -> str:
    """The author's tempo, to show in place of a range that the fitter's stretches would widen."""
    return decimal(chart.tempo.main_bpm(chart.end_ms), 3)


def meter(chart: Chart) -> str:
    level = chart.level or mean_density(chart) * _METER_PER_NOTE
    return str(max(round(level), 1))


def chart_tags(charts: Sequence[Chart]) -> list[dict[str, str]]:
    """Each chart's own tags. One chart of a steps type takes each slot, and the rest are edits."""
    slots: dict[int, int | None] = {}
    for style in {steps_type(chart) for chart in charts}:
        # The slots go to the player's charts at the song's own rate.
        rivals = [
            c
            for c in charts
            if steps_type(c) == style and not c.name.endswith(OPPONENT_MARK) and not c.retiming
        ]
        slots.update(zip(map(id, rivals), assign_slots(rivals, range(len(SLOTS))), strict=True))
    edit_names = Names()
    tags = []
    for chart in charts:
        slot = slots.get(id(chart))
        name = chart.name[:60]
        if slot is None:  # The game knows an edit by its description.
            name = edit_names.take(name or EDIT, "\n" + steps_type(chart)).partition("\n")[0]
        tags.append(
            {
                "CHARTNAME": escape(chart.name),
                "STEPSTYPE": escape(steps_type(chart)),
                "DESCRIPTION": escape(name),
                "DIFFICULTY": EDIT if slot is None else SLOTS[slot],
                "METER": meter(chart),
                "RADARVALUES": "",
                "CREDIT": escape(chart.creator),
                **({"MUSIC": escape(chart.audio)} if chart.audio else {}),
            }
        )
    return tags


class FittedChart(NamedTuple):
    """A chart on its rows, with the values of its timing tags."""

    chart: Chart
    placed: NoteTicks
    timing: dict[str, str]
    keeps_rhythm: bool  # The file's own BPMs, stops and warps still stand.


def fit_simfiles(
    charts: Sequence[Chart], ssc: bool, tolerance_ms: float
) -> list[tuple[list[FittedChart], int]]:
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
            [
                _fitted_chart(c, placed, done, ssc)
                for c, placed in zip(group, done.charts, strict=True)
            ],
            done.added,
        )
        for group, done in groups
    ]
    if ssc:
        files = [
            ([fitted for file, _ in files for fitted in file], sum(added for _, added in files))
        ]
    return [
        (sorted(file, key=lambda fitted: order[id(fitted.chart)]), added) for file, added in files
    ]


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


@lru_cache(maxsize=4)
def _as_written(tempo: TempoMap) -> TempoMap:
    return fit([Chart(1, tempo=tempo)], SSC_GRID, 1.0).tempo


def _keeps_rhythm(chart: Chart, tempo: TempoMap, ssc: bool) -> bool:
    file = _own(chart, ssc)
    return (
        file is not None
        and rhythm_tags(tempo) == rhythm_tags(_as_written(file.original.tempo))
        and chart.tempo.seeded == file.original.tempo.seeded
    )


def stored_timing(file: SimChart) -> dict[str, str]:
    """A chart's timing tags as they stand in its file."""
    lists = {
        name: ",".join(filter(None, (tag.raw.partition(":")[2].removesuffix(";") for tag in tags)))
        for name in LISTS
        if (tags := list_tags(file.timing_tags, name, file.ssc))
    }
    offset = value_of(file.timing_tags, "OFFSET")
    return {"OFFSET": offset, **lists} if offset else lists


def _fitted_chart(chart: Chart, placed: NoteTicks, done: Fit, ssc: bool) -> FittedChart:
    timing = timing_tags(chart, done.tempo, ssc)
    file = chart.attachment
    keeps_rhythm = _keeps_rhythm(chart, done.tempo, ssc)
    if isinstance(file, SimChart):
        stored = stored_timing(file)
        if file.ssc == ssc:
            before = timing_tags(file.original, _as_written(file.original.tempo), ssc)
            rhythm = () if keeps_rhythm else rhythm_tags(done.tempo)
            timing = {n: value for n, value in timing.items() if value != before[n] or n in rhythm}
            moved = [(a.row, a.end_row) for a in chart.notes] != list(zip(*placed, strict=True))
            stored = {
                name: value for name, value in stored.items() if not (moved and name == "FAKES")
            }
        timing = {**stored, **timing}
    timing = {n: v for n, v in timing.items() if ssc or n not in SSC_LISTS}
    return FittedChart(chart, placed, timing, keeps_rhythm)
