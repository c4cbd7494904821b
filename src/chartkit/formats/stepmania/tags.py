"""The values of a simfile's tags, escaped, as the model gives them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

from chartkit.formats.stepmania.msd import escape
from chartkit.formats.stepmania.steps import EDIT, SLOTS, steps_type
from chartkit.formats.text import Names, decimal
from chartkit.model import LABEL, Chart, Meter, Song, TempoMap
from chartkit.model.beats import ROWS_PER_BEAT, nearest
from chartkit.model.beatscroll import factors_from_track, with_drawable_leaps
from chartkit.model.difficulty import assign_slots, mean_density
from chartkit.model.song import OPPONENT_MARK

# A rough fit of ITG meters to notes a second, for charts that come with no rating.
_METER_PER_NOTE = 1.5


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


def rhythm_tags(tempo: TempoMap) -> dict[str, str]:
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
        rivals = [
            c for c in charts if steps_type(c) == style and not c.name.endswith(OPPONENT_MARK)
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
