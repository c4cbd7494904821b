"""Mend a .qua file's tied points, and the note times that Quaver refuses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from chartkit.formats.base import Damage, Repair
from chartkit.formats.quaver.attachment import QuaFile
from chartkit.formats.quaver.emit import changed, render_over
from chartkit.formats.quaver.syntax import Document, Entry
from chartkit.model import Fault, Notice, Song
from chartkit.model.beats import nearest


def _document(song: Song) -> Document:
    assert isinstance(song.attachment, QuaFile)
    return song.attachment.document


_POINT_LISTS = ("TimingPoints", "SliderVelocities")


def _ties(song: Song, key: str) -> Iterator[tuple[Entry, Entry]]:
    """Each point of a list that has no effect, with the next one at its time."""
    latest: dict[float, Entry] = {}
    for point in _document(song).root.entries(key):
        time_ms = point.bounded("StartTime")
        if time_ms in latest:
            yield latest[time_ms], point
        latest[time_ms] = point


def _untie(damage: Damage) -> str:
    document, updates = _document(damage.song), {}
    lines = {notice.position for notice in damage.notices}
    for key in _POINT_LISTS:
        if idle := {id(old) for old, point in _ties(damage.song, key) if point.line in lines}:
            updates[key] = [point for point in document.root.entries(key) if id(point) not in idle]
    return render_over(document, updates)


def _whole_times(entry: Entry) -> dict[str, Any]:
    times = {key: entry.bounded(key) for key in ("StartTime", "EndTime")}
    return {key: nearest(time_ms) for key, time_ms in times.items() if time_ms % 1}


def _round(damage: Damage) -> str:
    document = _document(damage.song)
    entries = document.root.entries("HitObjects")
    rounded = [changed(each, whole) if (whole := _whole_times(each)) else each for each in entries]
    return render_over(document, {"HitObjects": rounded})


_UNTIE = Repair("remove the point that has no effect", True, _untie)
_ROUND = Repair("round it to a whole millisecond", True, _round)


def offer(song: Song) -> Iterator[tuple[Notice, Repair]]:
    is_refused = any(notice.fault is Fault.REFUSED for notice in song.notices)
    entries = _document(song).root.entries("HitObjects") if is_refused else ()
    fractional = {entry.line for entry in entries if _whole_times(entry)}
    differing = {new.line for key in _POINT_LISTS for old, new in _ties(song, key) if old != new}
    for notice in song.notices:
        if notice.fault is Fault.TIED_TIMING:
            yield notice, _UNTIE._replace(safe=notice.position not in differing)
        elif notice.fault is Fault.REFUSED and notice.position in fractional:
            yield notice, _ROUND
