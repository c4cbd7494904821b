"""The one step that makes a song fit what its target can hold, and lists what that costs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import PurePath

from chartkit.conversion.options import Options
from chartkit.conversion.sides import choose_side, with_sides, without_sides
from chartkit.errors import ConvertError
from chartkit.formats._text import Names
from chartkit.formats.base import Feature, Format
from chartkit.model import (
    CAMERA,
    LABEL,
    Chart,
    Detail,
    Fault,
    Kind,
    Loss,
    Meter,
    Note,
    Retiming,
    ScrollTrack,
    Song,
)
from chartkit.model.retime import retime
from chartkit.model.select import pick
from chartkit.model.settle import settle
from chartkit.model.starter import starter_chart

# For each kind of note that a target may lack: what it becomes (None: dropped), and the loss.
_KINDS = {
    Kind.ROLL: (Feature.ROLLS, Kind.HOLD, "rolls", "rolls became holds"),
    Kind.LIFT: (Feature.LIFTS, Kind.TAP, "lifts", "lifts became taps"),
    Kind.MINE: (Feature.MINES, None, "mines", "mines were left out"),
    Kind.FAKE: (Feature.FAKES, None, "fakes", "fake notes, which are never judged, were left out"),
}
_DETAILS = {
    "sample": (Feature.KEYSOUNDS, "keysounds", "keysounds and sound samples were left out"),
    "hit_sound": (Feature.HIT_SOUNDS, "hitsounds", "notes lost their whistle, finish or clap"),
    "type": (Feature.NOTE_TYPES, "note-types", "special notes became plain ones"),
}
DROPPED_NOTES = (Fault.SKIPPED_NOTE, Fault.UNKNOWN_CELL, Fault.UNCLOSED_HOLD, Fault.LANE_RANGE)
# A note this little before the audio is rounding, and is played at its start.
_EARLY_MS = -1.0


def choose_charts(song: Song, target: Format, options: Options) -> tuple[Song, list[Loss]]:
    """`song` with the charts that were asked for and that `target` can hold, on their sides."""
    if not target.keys:
        if not song.lyrics:
            raise ConvertError(
                "the song has no lyrics to write; attach some with --lyrics", song.path
            )
        notes = sum(chart.judged for chart in song.charts)
        return replace(song, charts=()), [
            Loss("notes", notes, "notes were left out: lyrics hold none")
        ]
    if not song.charts:
        if target.owns(song.attachment) or Feature.UNPLAYABLE in target.keeps:
            return song, []
        if song.lyrics:
            song = replace(song, charts=(starter_chart(song.lyrics, options.bpm),))
    charts = choose_side(pick(song, options.charts), options.side)
    if not charts:
        cause = f"has no notes on the {options.side}'s side" if song.charts else "has no charts"
        raise ConvertError(f"the song {cause}", song.path)
    if Feature.UNPLAYABLE not in target.keeps:
        sided = Feature.SIDES in target.keeps
        charts = (with_sides if sided else without_sides)(charts, options.side)
    elif options.side == "both":  # It holds charts with and without sides, as they are.
        charts = without_sides(charts, options.side)
    charts, losses = _playable(charts, target, options, song.path)
    return replace(song, charts=tuple(charts)), losses


def adapt(song: Song, target: Format, options: Options) -> tuple[Song, list[Loss]]:
    """The chosen charts as `target` will hold them. The output is checked against these."""
    song = retime(song, Retiming(options.rate, options.shift_ms))
    losses: list[Loss] = []
    charts = list(song.charts)
    if options.scroll == "constant":
        charts = [replace(chart, scroll=ScrollTrack()) for chart in charts]
    for index, chart in enumerate(charts):
        if not target.owns(chart.attachment):
            charts[index] = _adapt_notes(chart, target, losses)
    losses += _track_losses(charts, target.keeps)
    charts = [_adapt_tracks(chart, target.keeps) for chart in _named_apart(charts, target)]

    attachments = {id(a): a for a in (song.attachment, *(c.attachment for c in charts))}.values()
    losses += (
        loss for each in attachments if each and not target.owns(each) for loss in each.losses()
    )
    if not target.owns(song.attachment):
        count = sum(notice.fault in DROPPED_NOTES for notice in song.notices)
        losses.append(
            Loss("unreadable-notes", count, "broken notes, which the game drops too, were left out")
        )
        song = replace(song, title=song.title or PurePath(song.path).stem)
    if options.rate != 1:
        rated = f" {options.rate:g}x"
        song = replace(
            song,
            title=song.title + rated,
            title_roman=song.title_roman and song.title_roman + rated,
        )
    return replace(song, charts=tuple(charts)), losses


def _playable(
    charts: Sequence[Chart], target: Format, options: Options, path: str
) -> tuple[list[Chart], list[Loss]]:
    """The charts that the target can hold, and a loss that names each of the others."""
    kept, skipped = [], []
    for chart in charts:
        cause = "" if target.owns(chart.attachment) else _refusal(chart, target, options)
        if cause:
            skipped.append(f"{chart.label} was skipped: {cause}")
        else:
            kept.append(chart)
    if not kept:
        raise ConvertError(f"no chart can be written as {target.name}. " + "; ".join(skipped), path)
    return kept, [Loss("charts", 1, f"chart {message}") for message in skipped]


def _refusal(chart: Chart, target: Format, options: Options) -> str:
    if chart.refusal and Feature.UNPLAYABLE not in target.keeps:
        return chart.refusal
    if chart.keys in target.keys or (options.extra_keys and chart.keys in target.extra_keys):
        return ""
    if chart.keys in target.extra_keys:
        split = ", or --side both to split it in two" if chart.keys == 8 else ""
        return f"stock engines would play its {chart.keys} keys wrongly (use --extra-keys{split})"
    return f"{target.title} has no mode with {chart.keys} keys"


def _adapt_notes(chart: Chart, target: Format, losses: list[Loss]) -> Chart:
    keeps = target.keeps
    notes: Sequence[Note] = chart.notes
    present = set(map(itemgetter(2), notes))
    for kind, (feature, becomes, name, message) in _KINDS.items():
        if kind in present and feature not in keeps:
            losses.append(Loss(name, sum(note.kind is kind for note in notes), message))
            notes = [
                note.as_kind(becomes) if becomes and note.kind is kind else note
                for note in notes
                if becomes or note.kind is not kind
            ]
    if Feature.EARLY_NOTES not in keeps and notes and notes[0].time_ms < _EARLY_MS:
        count, notes = len(notes), [note for note in notes if note.time_ms >= _EARLY_MS]
        message = "notes before the start of the audio were left out"
        losses.append(Loss("early-notes", count - len(notes), message))
    if notes and notes[0].time_ms < target.holds_end_after_ms:
        early = {n for n in notes if n.time_ms < n.end_ms < target.holds_end_after_ms}
        notes = [note.as_kind(Kind.TAP) if note in early else note for note in notes]
        message = "holds that end before the audio starts became taps"
        losses.append(Loss("early-holds", len(early), message))

    # A writer ignores the details that it cannot hold, so they only need counting.
    details: Counter[Detail] = Counter(filter(None, map(itemgetter(6), notes)))
    for field, (feature, name, message) in _DETAILS.items():
        if feature not in keeps:
            count = sum(times for detail, times in details.items() if getattr(detail, field))
            losses.append(
                Loss(name, count + (len(chart.sounds) if field == "sample" else 0), message)
            )
    if notes is not chart.notes or (chart.sounds and Feature.KEYSOUNDS not in keeps):
        chart = replace(
            chart, notes=tuple(notes), sounds=chart.sounds if Feature.KEYSOUNDS in keeps else ()
        )
    if Feature.STACKS in keeps:
        return chart
    chart, settled = settle(chart, cut_overlaps=Feature.OVERLAPS not in keeps)
    losses += settled
    return chart


def _keeps_event(name: str, keeps: Feature) -> bool:
    return (Feature.LABELS if name == LABEL else Feature.EVENTS) in keeps


def _track_losses(charts: Sequence[Chart], keeps: Feature) -> list[Loss]:
    """Charts of a song often share their events and timing, and these count once."""
    names = [
        name
        for _, name, _ in {e for c in charts for e in c.events}
        if not _keeps_event(name, keeps)
    ]
    labels = names.count(LABEL)
    zooms = {zoom for chart in charts for zoom in chart.scroll.zooms}
    meters = {
        (c.row, c.meter) for chart in charts for c in chart.tempo.changes if c.meter != Meter()
    }
    return [
        Loss("labels", labels, "section labels were left out"),
        # Where the camera looks is part of Funkin's stage, like its characters, not of the chart.
        Loss("events", len(names) - labels - names.count(CAMERA), "events were left out"),
        Loss(
            "zoom",
            0 if Feature.ZOOM in keeps else len(zooms),
            "changes of the whole field's speed were left out",
        ),
        Loss("meters", 0 if Feature.METERS in keeps else len(meters), "time signatures became 4/4"),
    ]


def _adapt_tracks(chart: Chart, keeps: Feature) -> Chart:
    events = tuple(event for event in chart.events if _keeps_event(event.name, keeps))
    if len(events) < len(chart.events):
        chart = replace(chart, events=events)
    if chart.scroll.zooms and Feature.ZOOM not in keeps:
        chart = replace(chart, scroll=ScrollTrack(chart.scroll.speeds))
    return chart


def _named_apart(charts: list[Chart], target: Format) -> list[Chart]:
    """Where a name is all that tells charts apart, give each its own."""
    if Feature.STYLES in target.keeps:
        return charts
    styles: dict[str, set[tuple[str, int]]] = {}
    for chart in charts:
        styles.setdefault(chart.name.casefold(), set()).add((chart.style, chart.keys))
    names = {side: Names() for side in {chart.side for chart in charts}}
    named = []
    for chart in charts:
        name = chart.name
        if not target.owns(chart.attachment):
            if len(styles[name.casefold()]) > 1:
                name = f"{chart.style or f'{chart.keys}K'} {name}"
            name = names[chart.side].take(name or "Normal")
        named.append(chart if name == chart.name else replace(chart, name=name))
    return named
