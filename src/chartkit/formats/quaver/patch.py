"""Edit a .qua file: write a changed chart back, and repair tied points and fractional times."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from math import isfinite
from typing import Any

from chartkit.documents.changes import Changes, changed_values
from chartkit.documents.edits import Edit
from chartkit.formats.base import Repair, WriteOptions
from chartkit.formats.quaver import write
from chartkit.formats.quaver.read import NORMALISED, QuaFile, groups_of, sample_names
from chartkit.formats.quaver.syntax import Entry, Text, changed, key_edits
from chartkit.formats.sets import Patch
from chartkit.model import Chart, Fault, Kind, Notice, Retiming, Song
from chartkit.model.tempo import nearest
from chartkit.timing.redlines import greens_from_track, reds_from_tempo

_SCROLL_LISTS = ("SliderVelocities", "ScrollVelocities", "ScrollSpeedFactors")
_GROUP_SCROLL = {**dict.fromkeys(_SCROLL_LISTS), "InitialScrollVelocity": 1}


def patch(changes: Changes, file: QuaFile, options: WriteOptions) -> Patch:
    song, chart, original, root = changes.song, changes.chart, changes.original, file.document.root
    updates = changes.fields(write.header)
    if "QuaVersion" in updates and not updates["QuaVersion"]:
        del updates["QuaVersion"]

    if song.retiming != Retiming():
        updates |= _retimed(root, song.retiming)
        if groups := groups_of(root):
            moved = {n: _regrouped(g, _retimed(g, song.retiming)) for n, g in groups.items()}
            updates["TimingGroups"] = moved
    if song.retiming.rate != 1:  # It is another map, and must not claim the original's online id.
        updates["MapId"] = -1
    updates |= _timing_updates(chart, changes.retimed, root)
    if chart.events != original.events:
        updates["Bookmarks"] = write.bookmarks(chart)

    known = sample_names(root)
    names = _renamed(changes, known)
    numbers = write.sample_numbers(chart, names)
    samples = [
        entry if name == old else changed(entry, {"Path": Text(name)})
        for entry, name, old in zip(root.entries("CustomAudioSamples"), names, known, strict=True)
    ]
    samples += write.sample_list(numbers, len(known))
    if samples != root.entries("CustomAudioSamples"):
        updates["CustomAudioSamples"] = samples
    old_numbers = write.sample_numbers(original, known)
    if (effects := write.sound_effects(chart, numbers)) != write.sound_effects(
        original, old_numbers
    ):
        updates["SoundEffects"] = effects
    if (chart.notes, chart.keys, chart.scratch) != (
        original.notes,
        original.keys,
        original.scratch,
    ):
        updates["HitObjects"] = _objects(changes, root, numbers, old_numbers)
    return Patch(key_edits(file.document, updates))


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
        updates["TimingPoints"] = write.timing_points(chart.tempo)
    if chart.scroll != was.scroll:
        updates |= write.scroll_fields(chart.scroll)
        if groups := groups_of(root):
            updates["TimingGroups"] = {n: _regrouped(g, _GROUP_SCROLL) for n, g in groups.items()}
    elif updates and not root.flag(NORMALISED):
        greens = greens_from_track(chart.scroll, reds_from_tempo(chart.tempo), chart.end_ms)
        if greens or root.get("SliderVelocities"):
            updates["SliderVelocities"] = write.multipliers(greens)
    return updates


def _renamed(changes: Changes, known: list[str]) -> list[str]:
    """The file's samples under the names that the chart now plays them by."""
    chart, original = changes.chart, changes.original
    details = ((old.detail, note.detail) for old, note in changes.notes if old)
    renames = {old.sample: new.sample for old, new in details if old and new}
    if len(chart.sounds) == len(original.sounds):
        renames |= {a.sample: b.sample for a, b in zip(original.sounds, chart.sounds, strict=True)}
    return [name and (renames.get(name) or name) for name in known]


def _objects(
    changes: Changes, root: Entry, numbers: Mapping[str, int], old_numbers: Mapping[str, int]
) -> list[Mapping[str, Any]]:
    chart, by = changes.chart, changes.retiming
    stored = root.entries("HitObjects")
    entries: list[Mapping[str, Any]] = [*stored]
    for old, note in changes.notes.kept():
        entry, fields = stored[old.origin - 1], write.hit_object(note, chart, numbers)
        updates = changed_values(write.hit_object(old, changes.original, old_numbers), fields)
        if old.kind is Kind.MINE and (until_ms := entry.bounded("EndTime")) > 0:
            if note.kind is not Kind.MINE:
                updates["EndTime"] = fields.get("EndTime")
            elif by != Retiming():
                updates["EndTime"] = max(round(by.time(until_ms)), fields["StartTime"] + 1)
        if updates or note.as_played != old.as_played:
            # The stored times may be ones that the game refuses, so both are written anew.
            times = {key: fields[key] for key in ("StartTime", "EndTime") if key in fields}
            entries[old.origin - 1] = changed(entry, times | updates)
    return changes.notes.arrange(entries, lambda note: write.hit_object(note, chart, numbers))


_POINT_LISTS = ("TimingPoints", "SliderVelocities")


def _ties(song: Song, key: str) -> Iterator[tuple[Entry, Entry]]:
    """Each point of a list that has no effect, with the next one at its time."""
    latest: dict[float, Entry] = {}
    for point in QuaFile.of(song).document.root.entries(key):
        time_ms = point.bounded("StartTime")
        if time_ms in latest:
            yield latest[time_ms], point
        latest[time_ms] = point


def _untie(song: Song, notices: Sequence[Notice]) -> list[Edit]:
    document, updates = QuaFile.of(song).document, {}
    lines = {notice.position for notice in notices}
    for key in _POINT_LISTS:
        if idle := {id(old) for old, point in _ties(song, key) if point.line in lines}:
            updates[key] = [point for point in document.root.entries(key) if id(point) not in idle]
    return key_edits(document, updates)


def _whole_times(entry: Entry) -> dict[str, Any]:
    times = {key: entry.bounded(key) for key in ("StartTime", "EndTime")}
    return {key: nearest(time_ms) for key, time_ms in times.items() if time_ms % 1}


def _round(song: Song, notices: Sequence[Notice]) -> list[Edit]:
    document = QuaFile.of(song).document
    entries = document.root.entries("HitObjects")
    rounded = [changed(each, whole) if (whole := _whole_times(each)) else each for each in entries]
    return key_edits(document, {"HitObjects": rounded})


_UNTIE = Repair("remove the point that has no effect", True, _untie)
_ROUND = Repair("round it to a whole millisecond", True, _round)


def repairs(song: Song, bpm: float | None) -> Iterator[tuple[Notice, Repair]]:
    is_refused = any(notice.fault is Fault.REFUSED for notice in song.notices)
    entries = QuaFile.of(song).document.root.entries("HitObjects") if is_refused else ()
    fractional = {entry.line for entry in entries if _whole_times(entry)}
    differing = {new.line for key in _POINT_LISTS for old, new in _ties(song, key) if old != new}
    for notice in song.notices:
        if notice.fault is Fault.TIED_TIMING:
            yield notice, _UNTIE._replace(safe=notice.position not in differing)
        elif notice.fault is Fault.REFUSED and notice.position in fractional:
            yield notice, _ROUND
