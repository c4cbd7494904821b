"""Psych's events: in the `events` list, as notes in lane -1, and as the sections' camera."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from chartkit.documents.json_values import HUGE, Json, list_of, number, text_of, tidy
from chartkit.formats.funkin import events
from chartkit.formats.funkin.common import not_an_event
from chartkit.formats.funkin.events import EventChanges
from chartkit.formats.funkin.psych.timing import KADE_SPEED, kade_events, sections_of
from chartkit.formats.funkin.writing import BUMP
from chartkit.model import CAMERA, Event, Notice, Retiming, TempoMap

# Those that work on any stage.
BUILT_IN = (
    BUMP, "Alt Idle Animation", "Camera Follow Pos", "Change Character", "Play Sound",
    "Screen Shake", "Set GF Speed", "Set Property",
)  # fmt: skip


def is_event_note(entry: object) -> bool:
    return isinstance(entry, list) and len(entry) > 2 and (number(entry[1]) or 0) < 0


def event_notes(body: Json) -> list[list[Any]]:
    """The notes in lane -1, as entries of `events`."""
    entries = (e for section in sections_of(body) for e in list_of(section.get("sectionNotes")))
    return [as_event(entry) for entry in entries if is_event_note(entry)]


def as_event(entry: list[Any]) -> list[Any]:
    """A note in lane -1 as an entry of `events`: its time, then a name and two values."""
    name, first, second, *_ = (*entry[2:], "", "")
    return [entry[0], [[text_of(name), text_of(first), text_of(second)]]]


def read_events(
    entries: Iterable[object], offset_ms: float, notices: list[Notice], prefix: str, path: str = ""
) -> Iterator[Event]:
    for index, entry in enumerate(entries):
        time, actions, *_ = (*list_of(entry), None, None)
        time_ms = number(time)
        if time_ms is None or not isinstance(actions, list):
            notices.append(not_an_event(entry, f"{prefix}events[{index}]", path))
            continue
        for name, *values in filter(None, map(list_of, actions)):
            yield events.cue(time_ms - offset_ms, text_of(name), *values[:2])


def focus_of(section: Json, must_hit: bool = False) -> str:
    """Who the camera is on. `must_hit` stands for a `mustHitSection` that is absent."""
    if section.get("gfSection"):
        return events.GIRLFRIEND
    return events.PLAYER if section.get("mustHitSection", must_hit) else events.OPPONENT


def kade_speeds(body: Json, tempo: TempoMap) -> Iterator[Event]:
    """Each of Kade's speed changes multiplies the speed that the last one left."""
    factor = 1.0
    for _, row, value in sorted(kade_events(body, KADE_SPEED), key=lambda event: event[1]):
        factor = min(factor * abs(number(value) or 1), HUGE)
        yield events.speed_cue(tempo.time_at(row), factor, 0)


def event_entries(cues: Iterable[Event], offset_ms: float) -> list[list[Any]]:
    """Entries of `events` for cues in time order. The camera is left to the sections."""
    stored = (event for event in cues if event.name != CAMERA)
    return [
        [time_ms, [[event.name, *events.two_values(event)] for event in together]]
        for time_ms, together in groupby(stored, lambda event: tidy(event.time_ms + offset_ms))
    ]


def move_entry(entry: object, move: Retiming) -> None:
    """Change the time of a note or an event in its file, if it has one."""
    values = list_of(entry)
    if values and move != Retiming() and (time_ms := number(values[0])) is not None:
        values[0] = tidy(move.time(time_ms))


def remaining_entries(entries: Iterable[Any], edits: EventChanges, move: Retiming) -> list[Any]:
    """A file's own entries of `events` at their new times, less those that were edited."""
    kept = []
    for entry in entries:
        move_entry(entry, move)
        actions = list_of(entry[1]) if len(list_of(entry)) > 1 else []
        if actions:
            entry[1] = [a for a in actions if not (list_of(a) and edits.replaces(text_of(a[0])))]
        if not actions or entry[1]:
            kept.append(entry)
    return kept
