"""Codename's events, to and from cues."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from chartkit.formats._funkin import not_an_event
from chartkit.formats._funkin_cues import (
    ANIMATION,
    LYRIC,
    SHORT_NAMES,
    SPEED,
    character,
    cue,
    foreign_value,
    speed_cue,
    two_values,
    zoom_of,
)
from chartkit.formats._funkin_stage import BUMP, animations
from chartkit.formats._funkin_tempo import step_length_at
from chartkit.formats._json import HUGE, Json, dict_of, list_of, number, text_of, tidy
from chartkit.formats.codename.timing import BPM, TEMPO_EVENTS, Entry
from chartkit.model import CAMERA, Event, Notice, TempoMap

BUILT_IN = (
    BUMP, "Alt Animation Toggle", "Camera Flash", "Camera Modulo Change", "Camera Position",
    "Camera Zoom", "HScript Call",
)  # fmt: skip
_MOVE, _SPEED = "Camera Movement", "Scroll Speed Change"
_CUE_NAMES = {_MOVE: CAMERA, _SPEED: SPEED}
_NUMBERED: dict[float | None, str] = {
    -1: "HScript Call", 1: _MOVE, 2: BPM, 3: "Alt Animation Toggle",
}  # fmt: skip
# Psych's two cameras, and how far it bumps each if the event does not say.
_BUMPS = (("camGame", 0.015), ("camHUD", 0.03))


def name_of(entry: Json) -> str:
    """Old charts number their events."""
    return _NUMBERED.get(number(entry.get("type"))) or text_of(entry.get("name"))


def cue_name(entry: Json) -> str:
    return _CUE_NAMES.get(name_of(entry), name_of(entry))


def read_entries(root: Json, notices: list[Notice], path: str = "") -> Iterator[Entry]:
    for index, entry in enumerate(list_of(root.get("events"))):
        position = f"events[{index}]"
        if (time_ms := number(dict_of(entry).get("time"))) is not None:
            yield Entry(time_ms, name_of(entry), list_of(entry.get("params")), position, path)
        else:
            notices.append(not_an_event(entry, position, path))


def cues_of(
    entries: Iterable[Entry], people: Sequence[str], tempo: TempoMap, speed: float
) -> Iterator[Event]:
    """`entries` are in time order, and `people` says who is on each strumline."""
    on_line: dict[float | None, str] = dict(enumerate(people))
    factor = 1.0
    for entry in entries:
        time_ms, name, params, *_ = entry
        who = on_line.get(number(entry.param(0)))
        if name == _MOVE:
            yield cue(time_ms, CAMERA, who)
        elif name == ANIMATION and who:
            yield cue(time_ms, name, entry.param(1), SHORT_NAMES[who])
        elif name == BUMP:
            amount = number(entry.param(0)) or 0
            yield cue(time_ms, name, *((0, amount) if entry.param(1) == "camHUD" else (amount, 0)))
        elif name == _SPEED:
            value, steps = number(entry.param(1)) or 0, number(entry.param(2)) or 0
            factor = min(abs(value * factor if entry.param(5) is True else value / speed), HUGE)
            ramp_ms = steps * step_length_at(tempo, time_ms) if entry.param(0) else 0
            yield speed_cue(time_ms, factor, ramp_ms)
        elif name not in TEMPO_EVENTS:
            fits = name == LYRIC or (len(params) <= 2 and all(isinstance(p, str) for p in params))
            yield cue(time_ms, name, *(params[:2] if fits else [params]))


def entries_of(event: Event, people: Sequence[str], tempo: TempoMap, speed: float) -> list[Json]:
    name, values = event.name, two_values(event)
    lists: list[list[object]]
    if name == CAMERA:
        who = character(values[0])
        name, lists = _MOVE, [[people.index(who)]] if who in people and who else []
    elif played := animations(event):
        name = ANIMATION
        lists = [[people.index(who), anim, True] for who, anim in played if who in people]
    elif name == BUMP:
        amounts = (
            (usual if (given := number(value)) is None else given, camera)
            for value, (camera, usual) in zip(values, _BUMPS, strict=True)
        )
        lists = [[amount, camera] for amount, camera in amounts if amount]
    elif name == SPEED:
        _, factor, ramp_ms = zoom_of(event)
        steps = tidy(ramp_ms / step_length_at(tempo, event.time_ms))
        name = _SPEED
        lists = [[ramp_ms > 0, tidy(factor * speed), steps or 4, "linear", "In", False]]
    else:
        own = None if name == LYRIC else foreign_value(event)
        lists = [own if isinstance(own, list) else list(values)]
        # A script's event of such a name would set off Codename's own.
        if name in TEMPO_EVENTS or name in _CUE_NAMES:
            name += " (script)"
    return [{"time": tidy(event.time_ms), "name": name, "params": params} for params in lists]
