"""The forks' events: their shapes, and those that change the scroll speed or aim the camera."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from chartkit.formats._funkin_cues import OPPONENT, PLAYER, SPEED, speed_cue, two_values
from chartkit.formats._json import HUGE, Json, dict_of, list_of, number, text_of
from chartkit.model import CAMERA, Event, ScrollTrack, Speed
from chartkit.model.notes import by_time

# It takes an event and the chart's scroll speed, and gives the event as Psych would have it.
Translate = Callable[[Event, float], Event | Speed]

_CAMERA_TAGS = {"camFocusBf": PLAYER, "camFocusDad": OPPONENT}


def is_named_first(entry: object) -> bool:
    """Whether an event has Leather's shape: `[name, time, value1, value2]`."""
    name, time, *_ = (*list_of(entry), None, None)
    return isinstance(name, str) and number(time) is not None


def stored_events(body: Json) -> list[object]:
    """The entries of a file's `events`. Old FPS Plus wraps them once more."""
    events = body.get("events")
    return list_of(events.get("events") if isinstance(events, dict) else events)


def section_events(sections: Iterable[Json]) -> Iterator[object]:
    """Andromeda and Maru keep events in their sections."""
    for section in sections:
        yield from list_of(section.get("events"))
        yield from list_of(section.get("sectionEvents"))


def in_psych_shape(entry: object) -> object:
    """Any fork's event as `[time, [[name, value1, value2], ...]]`. Anything else is unchanged."""
    if isinstance(entry, dict):
        if "eventData" in entry:  # Troll, from l.2.0 on.
            return [entry.get("strumTime"), list(map(_troll_action, list_of(entry["eventData"])))]
        if "tag" in entry:  # FPS Plus.
            return [entry.get("time"), [_tag_action(entry["tag"])]]
        # Yoshi's has `parameters`. Andromeda's has `args`, and can be a list of several.
        actions = [
            _action(each.get("name"), list_of(each.get("parameters") or each.get("args")))
            for each in map(dict_of, list_of(entry.get("events")) or [entry])
        ]
        return [entry["time"], actions] if "time" in entry else entry
    first, second, third, fourth, *_ = (*list_of(entry), None, None, None, None)
    if is_named_first(entry):
        return [second, [[first, third, fourth]]]
    if isinstance(second, str):  # Maru: [time, name, values].
        return [first, [_action(second, list_of(third))]]
    if number(second) is not None and isinstance(fourth, str):  # Old FPS Plus.
        return [second, [_tag_action(fourth)]]
    return entry


def _action(name: object, values: Sequence[object]) -> list[object]:
    """Psych's events have two values, so more than that are kept as one list."""
    return [name, *values] if len(values) <= 2 else [name, values]


def _tag_action(tag: object) -> list[object]:
    name, *values = text_of(tag).split(";")
    return _action(name, values)


def _troll_action(data: object) -> list[object]:
    fields = dict(dict_of(data))
    name = fields.pop("eventId", None)
    if fields.keys() <= {"value1", "value2"}:
        return [name, fields.get("value1"), fields.get("value2")]
    return [name, fields]


def leather_event(event: Event, speed: float) -> Event | Speed:
    """Leather's speed event gives the new speed itself, where Psych's gives a multiple."""
    if event.name.lower() != SPEED.lower():
        return event
    wanted, seconds = map(number, two_values(event))
    return speed_cue(event.time_ms, 1 if wanted is None else wanted / speed, (seconds or 0) * 1000)


def velocity_event(event: Event, speed: float) -> Event | Speed:
    """The scroll velocities of Nightmare Vision and Troll."""
    value = number(two_values(event)[0])
    if event.name == "Mult SV":
        return Speed(event.time_ms, 1 if value is None else value)
    if event.name == "Constant SV":
        return Speed(event.time_ms, max(-HUGE, min(speed / value, HUGE)) if value else 1)
    return event


def andromeda_event(event: Event, speed: float) -> Event | Speed:
    mode, value = two_values(event)
    if event.name != "Scroll Velocity" or (factor := number(value)) is None:
        return event
    return Speed(event.time_ms, factor / speed if mode == "constant" else factor)


def slider_velocities(root: Json) -> Iterator[Speed]:
    """Andromeda's list beside the wrapper. The game overwrites the copy inside it."""
    for point in map(dict_of, list_of(root.get("sliderVelocities"))):
        time_ms, factor = number(point.get("startTime")), number(point.get("multiplier"))
        if time_ms is not None and factor is not None:
            yield Speed(time_ms, factor)


def fps_plus_event(event: Event, speed: float) -> Event:
    who = _CAMERA_TAGS.get(event.name)
    return Event(event.time_ms, CAMERA, (who,)) if who else event


def with_speeds(scroll: ScrollTrack, speeds: Iterable[Speed]) -> ScrollTrack:
    """`scroll` with a fork's velocities. Before the first of them, notes move at normal speed."""
    points = sorted(speeds, key=by_time)
    if not points:
        return scroll
    return ScrollTrack.of([Speed(min(points[0].time_ms, 0), 1), *points], scroll.zooms)
