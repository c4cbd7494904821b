"""The one step that makes charts fit what their target can hold, and lists what that costs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import PurePath

from chartkit import limits
from chartkit.conversion.options import Options
from chartkit.conversion.sync import Sync
from chartkit.formats.base import Feature, Format
from chartkit.formats.text import Names
from chartkit.model import (
    CAMERA,
    LABEL,
    Chart,
    Detail,
    Event,
    Fault,
    Kind,
    Loss,
    Meter,
    Retiming,
    ScrollTrack,
    Song,
)
from chartkit.model.retime import retime
from chartkit.model.settle import settle

_MESSAGES = {
    "rolls": "rolls became holds",
    "lifts": "lifts became taps",
    "mines": "mines were left out",
    "fakes": "fake notes, which are never judged, were left out",
    "early-notes": "notes before the start of the audio were left out",
    "early-holds": "holds that end before the audio starts became taps",
    "key-count": "charts gained an empty last lane, since the game cannot play their key count",
    "keysounds": "keysounds and sound samples were left out",
    "hitsounds": "notes lost their whistle, finish or clap",
    "note-types": "special notes became plain ones",
    "labels": "section labels were left out",
    "events": "events were left out",
    "zoom": "changes of the whole field's speed were left out",
    "meters": "time signatures became 4/4",
    "unreadable-notes": "broken notes, which the game drops too, were left out",
}
# For each kind of note that a target may lack, what it becomes. Mines never become taps.
_KINDS = {
    Kind.ROLL: (Feature.ROLLS, Kind.HOLD),
    Kind.LIFT: (Feature.LIFTS, Kind.TAP),
    Kind.MINE: (Feature.MINES, None),
    Kind.FAKE: (Feature.FAKES, None),
}
_DETAILS = {
    "sample": (Feature.KEYSOUNDS, "keysounds"),
    "hit_sound": (Feature.HIT_SOUNDS, "hitsounds"),
    "type": (Feature.NOTE_TYPES, "note-types"),
}
DROPPED_NOTES = (Fault.SKIPPED_NOTE, Fault.UNKNOWN_CELL, Fault.UNCLOSED_HOLD, Fault.LANE_RANGE)
# A note this little before the audio is rounding, and is played at its start.
_EARLY_MS = -1.0


def adapt(
    song: Song, target: Format, options: Options, sync: Sync | None = None
) -> tuple[Song, list[Loss]]:
    """The chosen charts as `target` will hold them. The output is checked against these.

    Without `sync`, the games' clocks are not allowed for.
    """
    song = sync.apply(song) if sync else retime(song, Retiming(options.rate, options.shift_ms))
    lost: Counter[str] = Counter()
    losses: list[Loss] = []
    charts = []
    for chart in song.charts:
        if options.scroll == "constant":
            chart = replace(chart, scroll=ScrollTrack())
        chart = _without_early_notes(chart, target, lost)
        # A format can hold whatever was read from it.
        if not target.owns(chart.attachment):
            chart = _with_known_notes(chart, target.keeps, lost)
            if chart.keys in target.padded_keys:
                chart = replace(chart, keys=chart.keys + 1)
                lost["key-count"] += 1
            if Feature.STACKS not in target.keeps:
                chart, settled = settle(chart, cut_overlaps=Feature.OVERLAPS not in target.keeps)
                losses += settled
        charts.append(chart)
    charts = _with_known_tracks(_named_apart(charts, target), target.keeps, lost)

    for attachment in song.attachments:
        if not target.owns(attachment):
            losses += attachment.losses()
    title = song.title
    if not target.owns(song.attachment):
        lost["unreadable-notes"] = sum(notice.fault in DROPPED_NOTES for notice in song.notices)
        title = title or PurePath(song.path).stem
    rated = f" {options.rate:g}x" if options.rate != 1 else ""
    title, roman = (text and text + rated for text in (title, song.title_roman))
    counted = [Loss(kind, lost[kind], message) for kind, message in _MESSAGES.items()]
    return replace(song, charts=tuple(charts), title=title, title_roman=roman), counted + losses


def _without_early_notes(chart: Chart, target: Format, lost: Counter[str]) -> Chart:
    notes = chart.notes
    if Feature.EARLY_NOTES not in target.keeps and notes and notes[0].time_ms < _EARLY_MS:
        notes = tuple(note for note in notes if note.time_ms >= _EARLY_MS)
        lost["early-notes"] += len(chart.notes) - len(notes)
    if notes and notes[0].time_ms < target.holds_end_after_ms:
        early = {note for note in notes if note.time_ms < note.end_ms < target.holds_end_after_ms}
        notes = tuple(note.as_kind(Kind.TAP) if note in early else note for note in notes)
        lost["early-holds"] += len(early)
    return chart if notes is chart.notes else replace(chart, notes=notes)


def _with_known_notes(chart: Chart, keeps: Feature, lost: Counter[str]) -> Chart:
    for kind, count in Counter(map(itemgetter(2), chart.notes)).items():
        feature, becomes = _KINDS.get(kind, (Feature.NONE, kind))
        if feature not in keeps:
            lost[f"{kind}s"] += count
            notes = (
                note.as_kind(becomes) if becomes and note.kind is kind else note
                for note in chart.notes
                if becomes or note.kind is not kind
            )
            chart = replace(chart, notes=tuple(notes))

    # A writer ignores the details that it cannot hold, so they only need counting.
    details: Counter[Detail] = Counter(filter(None, map(itemgetter(6), chart.notes)))
    for field, (feature, name) in _DETAILS.items():
        if feature not in keeps:
            lost[name] += sum(count for detail, count in details.items() if getattr(detail, field))
    if chart.sounds and Feature.KEYSOUNDS not in keeps:
        lost["keysounds"] += len(chart.sounds)
        chart = replace(chart, sounds=())
    return chart


def _with_known_tracks(charts: Sequence[Chart], keeps: Feature, lost: Counter[str]) -> list[Chart]:
    """Charts of a song often share their events and timing, and these count once."""

    def is_kept(event: Event) -> bool:
        feature = Feature.LABELS if event.name == LABEL else Feature.EVENTS
        return feature in keeps and abs(event.time_ms) <= limits.SONG_MS

    for event in {event for chart in charts for event in chart.events}:
        # Where the camera looks is part of Funkin's stage, like its characters, not of the chart.
        if event.name != CAMERA and not is_kept(event):
            lost["labels" if event.name == LABEL else "events"] += 1
    if Feature.ZOOM not in keeps:
        lost["zoom"] = len({zoom for chart in charts for zoom in chart.scroll.zooms})
    if Feature.METERS not in keeps:
        meters = {(c.row, c.meter) for chart in charts for c in chart.tempo.changes}
        lost["meters"] = sum(meter != Meter() for _, meter in meters)

    adapted = []
    for chart in charts:
        events = tuple(filter(is_kept, chart.events))
        if len(events) < len(chart.events):
            chart = replace(chart, events=events)
        if chart.scroll.zooms and Feature.ZOOM not in keeps:
            chart = replace(chart, scroll=ScrollTrack(chart.scroll.speeds))
        adapted.append(chart)
    return adapted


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
