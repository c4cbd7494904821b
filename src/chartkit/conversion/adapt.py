"""Choose the charts, make them fit what their target can hold, and list what that costs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from chartkit import limits
from chartkit.conversion.options import Options
from chartkit.conversion.sync import Sync
from chartkit.documents.text import Names
from chartkit.errors import ConvertError
from chartkit.formats.base import Feature, Format
from chartkit.model import (
    CAMERA,
    LABEL,
    Chart,
    Event,
    Fault,
    Kind,
    Loss,
    Meter,
    Retiming,
    ScrollTrack,
    Side,
    Song,
)
from chartkit.model.choose import choose_side, pick, starter_chart, with_sides, without_sides
from chartkit.model.transform import resolve_overlaps, retime

_MESSAGES = {
    "rolls": "rolls became ordinary holds",
    "lifts": "lifts became ordinary taps",
    "mines": "mines were left out",
    "fakes": "fake notes, which are shown but never hit, were left out",
    "early-notes": "notes before the start of the audio were left out",
    "early-holds": "holds that end before the audio starts became taps",
    "key-count": "an empty last lane was added, since the game cannot play this number of keys",
    "keysounds": "keysounds and sound samples were left out",
    "hitsounds": "whistle, finish and clap hit sounds were left out",
    "note-types": "special note types became plain notes",
    "labels": "section labels were left out",
    "events": "events, such as those that start an animation or a script, were left out",
    "zoom": "speed changes that stretch all the notes on screen at once were left out",
    "meters": "time signatures became 4/4",
    "unreadable-notes": "broken notes were left out, as they are in the chart's own game",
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


def choose_charts(song: Song, target: Format, options: Options) -> tuple[Song, list[Loss]]:
    """`song` with the charts that were asked for and that `target` can hold. The rest are named."""
    if not target.keys:
        if not song.lyrics:
            message = "the song has no lyrics to write; attach some with --lyrics"
            raise ConvertError(message, song.path)
        notes = sum(chart.judged for chart in song.charts)
        loss = Loss(
            "notes", notes, "the notes were left out, since a lyrics file cannot hold notes"
        )
        return replace(song, charts=(), notices=() if song.charts else song.notices), [loss]
    if not song.charts and song.lyrics:
        if target.owns(song.attachment) or Feature.UNPLAYABLE in target.keeps:
            return song, []
        song = replace(song, charts=(starter_chart(song.lyrics, options.bpm),))

    charts = picked = choose_side(pick(song, options.charts), options.side)
    if not charts:
        cause = f"has no notes on the {options.side}'s side" if song.charts else "has no charts"
        raise ConvertError(f"the song {cause}", song.path)
    if all(chart.is_helper for chart in charts) and not target.owns(song.attachment):
        charts = [replace(chart, unplayable_reason="") for chart in charts]  # It was asked for.
    if Feature.SIDES in target.keeps and Feature.UNSIDED not in target.keeps:
        charts = with_sides(charts, options.side)
    elif Feature.SIDES not in target.keeps or options.side == "both":
        charts = without_sides(charts, options.side)

    causes = [(chart, _why_unwritable(chart, target, options)) for chart in charts]
    # The opponent's half of a difficulty is nothing to play without the player's.
    players = {(c.path, c.name): cause for c, cause in causes if c.side is Side.PLAYER}
    kept = tuple(
        chart
        for chart, cause in causes
        if not cause and not (chart.side is Side.OPPONENT and players.get((chart.path, chart.name)))
    )
    refused = [f"{chart.label}: {cause}" for chart, cause in causes if cause]
    if not kept:
        raise ConvertError(
            f"this song cannot be written as {target.name}. {'; '.join(refused)}", song.path
        )
    losses = [Loss("charts", 1, f"skipped the chart {cause}") for cause in refused]
    if target.sides_share_keys:
        kept = _with_shared_keys(kept, losses)
    others = {chart.label for chart in song.charts} - {chart.label for chart in (*picked, *kept)}
    others |= {chart.label for chart, cause in causes if cause}
    notices = tuple(notice for notice in song.notices if notice.chart not in others)
    return replace(song, charts=kept, notices=notices), losses


def with_details(song: Song, target: Format, options: Options) -> tuple[Song, list[str]]:
    """`song` with the names and settings that the user gave, and a warning of any not used."""
    if options.title is not None:
        # Other games may add the subtitle to the title, which is then not the one asked for.
        subtitle = song.subtitle if target.owns(song.attachment) else ""
        song = replace(song, title=options.title.strip(), title_roman="", subtitle=subtitle)
    if options.artist is not None:
        song = replace(song, artist=options.artist.strip(), artist_roman="")
    fields: dict[str, Any] = {}
    if options.creator is not None:
        fields["creator"] = options.creator.strip()
        song = replace(song, creator=fields["creator"])
    warnings = []
    for option, value, field, feature in (
        ("--od", options.od, "overall_difficulty", Feature.OVERALL_DIFFICULTY),
        ("--hp", options.hp, "hp_drain", Feature.HP_DRAIN),
    ):
        if value is not None and feature in target.keeps:
            fields[field] = float(value)
        elif value is not None:
            warnings.append(f"{option} was not used, as {target.title} has no such setting")
    if fields:
        song = replace(song, charts=tuple(replace(chart, **fields) for chart in song.charts))
    return song, warnings


def _with_shared_keys(charts: Sequence[Chart], losses: list[Loss]) -> tuple[Chart, ...]:
    """Give the side with fewer keys as many as the other side of its file has."""
    counts = {(c.path, c.name, c.side): c.keys for c in charts}
    widened = []
    for chart in charts:
        other = Side.OPPONENT if chart.side is Side.PLAYER else Side.PLAYER
        keys = counts.get((chart.path, chart.name, other), 0)
        if keys > chart.keys:
            message = (
                f"a side with {chart.keys} keys now has {keys}, since both sides must have "
                "the same number"
            )
            losses.append(Loss("keys", 1, message))
            chart = replace(chart, keys=keys)
        widened.append(chart)
    return tuple(widened)


def _why_unwritable(chart: Chart, target: Format, options: Options) -> str:
    """Why `target` cannot hold a chart, if it cannot."""
    for_forks = chart.keys not in target.keys and chart.keys in target.extra_keys
    if for_forks and not options.extra_keys and not chart.unplayable_reason:
        split = (
            ", or --side both to split it between the player and the opponent"
            if chart.keys == 8
            else ""
        )
        return (
            f"it has {chart.keys} keys, and the unmodified engines play only 4 (use "
            f"--extra-keys for an engine that plays more{split})"
        )
    if target.owns(chart.attachment) or Feature.UNPLAYABLE in target.keeps:
        return ""
    if chart.is_helper and Feature.HELPER_CHARTS in target.keeps and chart.keys in target.keys:
        return ""
    if target.needs_notes and all(note.kind is Kind.FAKE for note in chart.notes):
        return f"it has no notes, and {target.title} refuses such a chart"
    if chart.unplayable_reason or for_forks or chart.keys in target.keys:
        return chart.unplayable_reason
    return f"{target.title} has no mode with {chart.keys} keys"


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
                chart, overlap_losses = resolve_overlaps(
                    chart, cut_overlaps=Feature.OVERLAPS not in target.keeps
                )
                losses += overlap_losses
        charts.append(chart)
    charts = _with_known_tracks(_named_apart(charts, target), target.keeps, lost)

    for attachment in song.attachments:
        if not target.owns(attachment):
            losses += attachment.losses()
    title = song.title
    if not target.owns(song.attachment):
        lost["unreadable-notes"] = sum(notice.fault in DROPPED_NOTES for notice in song.notices)
        title = title or PurePath(song.path).stem
    counted = [Loss(kind, lost[kind], message) for kind, message in _MESSAGES.items()]
    return replace(song, charts=tuple(charts), title=title), counted + losses


def _without_early_notes(chart: Chart, target: Format, lost: Counter[str]) -> Chart:
    notes = chart.notes
    if Feature.EARLY_NOTES not in target.keeps and chart.start_ms < _EARLY_MS:
        notes = tuple(note for note in notes if note.time_ms >= _EARLY_MS)
        lost["early-notes"] += len(chart.notes) - len(notes)
    if chart.start_ms < target.holds_end_after_ms:
        early = {note for note in notes if note.time_ms < note.end_ms < target.holds_end_after_ms}
        notes = tuple(note.as_kind(Kind.TAP) if note in early else note for note in notes)
        lost["early-holds"] += len(early)
    return chart if notes is chart.notes else replace(chart, notes=notes)


def _with_known_notes(chart: Chart, keeps: Feature, lost: Counter[str]) -> Chart:
    kinds = chart.table.kinds_used
    for kind, (feature, becomes) in _KINDS.items():
        if kind in kinds and feature not in keeps:
            lost[f"{kind}s"] += chart.table.kinds.count(kind)
            notes = (
                note.as_kind(becomes) if becomes and note.kind is kind else note
                for note in chart.notes
                if becomes or note.kind is not kind
            )
            chart = replace(chart, notes=tuple(notes))

    # A writer ignores the details that it cannot hold, so they only need counting.
    details = chart.table.detail_counts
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
