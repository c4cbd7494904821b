"""Write a chart back over the .qua file that it came from, touching only what changed."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from math import isfinite
from typing import Any

from chartkit.formats._redlines import greens_from_track, reds_from_tempo
from chartkit.formats.quaver.attachment import QuaFile
from chartkit.formats.quaver.emit import Text, changed, render_over
from chartkit.formats.quaver.header import bookmarks, header
from chartkit.formats.quaver.objects import (
    hit_object,
    sample_list,
    sample_names,
    sample_numbers,
    sound_effects,
)
from chartkit.formats.quaver.syntax import Entry
from chartkit.formats.quaver.timing import (
    NORMALISED,
    groups_of,
    multipliers,
    scroll_fields,
    timing_points,
)
from chartkit.formats.text import changed_values
from chartkit.model import Chart, Kind, Retiming, Song
from chartkit.model.retime import retime_chart

_SCROLL_LISTS = ("SliderVelocities", "ScrollVelocities", "ScrollSpeedFactors")
_GROUP_SCROLL = {**dict.fromkeys(_SCROLL_LISTS), "InitialScrollVelocity": 1}


def rewrite(song: Song, chart: Chart, file: QuaFile) -> str:
    root, original = file.document.root, file.original.charts[0]
    was = retime_chart(original, song.retiming)
    updates = changed_values(header(file.baseline(song), was), header(song, chart))
    if "QuaVersion" in updates and not updates["QuaVersion"]:
        del updates["QuaVersion"]

    if song.retiming != Retiming():
        updates |= _retimed(root, song.retiming)
        if groups := groups_of(root):
            moved = {n: _regrouped(g, _retimed(g, song.retiming)) for n, g in groups.items()}
            updates["TimingGroups"] = moved
    updates |= _timing_updates(chart, was, root)
    if chart.events != original.events:
        updates["Bookmarks"] = bookmarks(chart)

    known = sample_names(root)
    names = _renamed(chart, original, known)
    numbers = sample_numbers(chart, names)
    samples = [
        entry if name == old else changed(entry, {"Path": Text(name)})
        for entry, name, old in zip(root.entries("CustomAudioSamples"), names, known, strict=True)
    ]
    samples += sample_list(numbers, len(known))
    if samples != root.entries("CustomAudioSamples"):
        updates["CustomAudioSamples"] = samples
    old_numbers = sample_numbers(original, known)
    if (effects := sound_effects(chart, numbers)) != sound_effects(original, old_numbers):
        updates["SoundEffects"] = effects
    if (chart.notes, chart.keys, chart.scratch) != (original.notes, original.keys, was.scratch):
        updates["HitObjects"] = _objects(chart, file, numbers, old_numbers, song.retiming)
    return render_over(file.document, updates)


def _retimed(group: Entry, by: Retiming) -> dict[str, Any]:
    """The lists of timed points, which hold more than the model does."""

    def moved(point: Entry) -> dict[str, Any]:
        updates = {"StartTime": by.time(point.bounded("StartTime"))}
        if by.rate != 1 and "Bpm" in point and isfinite(bpm := point.number("Bpm") * by.rate):
            updates["Bpm"] = bpm
        return changed(point, updates)

    keys = (key for key in ("TimingPoints", *_SCROLL_LISTS) if group.get(key))
    return {key: list(map(moved, group.entries(key))) for key in keys}


def _regrouped(group: Entry, updates: Mapping[str, Any]) -> Entry:
    """A changed scroll group that still has its tag, without which the game cannot read it."""
    made = copy(group)
    made.clear()
    made.update(changed(group, updates))
    return made


def _timing_updates(chart: Chart, was: Chart, root: Entry) -> dict[str, Any]:
    updates: dict[str, Any] = {}
    if chart.tempo != was.tempo:
        updates["TimingPoints"] = timing_points(chart.tempo)
    if chart.scroll != was.scroll:
        updates |= scroll_fields(chart.scroll)
        if groups := groups_of(root):
            updates["TimingGroups"] = {n: _regrouped(g, _GROUP_SCROLL) for n, g in groups.items()}
    elif updates and not root.flag(NORMALISED):
        greens = greens_from_track(chart.scroll, reds_from_tempo(chart.tempo), chart.end_ms)
        if greens or root.get("SliderVelocities"):
            updates["SliderVelocities"] = multipliers(greens)
    return updates


def _renamed(chart: Chart, original: Chart, known: list[str]) -> list[str]:
    """The file's samples under the names that the chart now plays them by."""
    old = {note.origin: note.detail.sample for note in original.notes if note.detail}
    renames = {old.get(note.origin): note.detail.sample for note in chart.notes if note.detail}
    if len(chart.sounds) == len(original.sounds):
        renames |= {a.sample: b.sample for a, b in zip(original.sounds, chart.sounds, strict=True)}
    return [name and (renames.get(name) or name) for name in known]


def _objects(
    chart: Chart,
    file: QuaFile,
    numbers: Mapping[str, int],
    old_numbers: Mapping[str, int],
    by: Retiming,
) -> list[Mapping[str, Any]]:
    """The entries in the file's own order, each new one after the note before it."""
    original = file.original.charts[0]
    unclaimed = {note.origin: note for note in original.notes}
    entries = file.document.root.entries("HitObjects")
    slots: list[list[Mapping[str, Any]]] = [[]]
    slots += ([entry] for entry in entries)
    at = 0
    for note in chart.notes:
        fields = hit_object(note, chart, numbers)
        old = unclaimed.pop(note.origin, None)
        if old is None:
            slots[at].append(fields)
            continue
        at, entry = note.origin, entries[note.origin - 1]
        before = hit_object(old, original, old_numbers)
        updates = changed_values(before, fields)
        if old.kind is Kind.MINE and (until_ms := entry.bounded("EndTime")) > 0:
            if note.kind is not Kind.MINE:
                updates["EndTime"] = fields.get("EndTime")
            elif by != Retiming():
                updates["EndTime"] = max(round(by.time(until_ms)), fields["StartTime"] + 1)
        if updates or note[:4] != old[:4]:
            # The stored times may be ones that the game refuses, so both are written anew.
            times = {key: fields[key] for key in ("StartTime", "EndTime") if key in fields}
            slots[at] = [changed(entry, times | updates)]
    for origin in unclaimed:
        slots[origin] = []
    return [entry for slot in slots for entry in slot]
