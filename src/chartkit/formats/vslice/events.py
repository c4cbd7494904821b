"""V-Slice's events, to and from cues."""

from __future__ import annotations

from chartkit.formats._funkin_cues import (
    ANIMATION,
    GIRLFRIEND,
    OPPONENT,
    PLAYER,
    SHORT_NAMES,
    SPEED,
    character,
    cue,
    foreign_value,
    speed_cue,
    two_values,
    zoom_of,
)
from chartkit.formats._funkin_stage import animations
from chartkit.formats._funkin_tempo import step_length_at
from chartkit.formats._json import Json, dict_of, number, text_of, tidy
from chartkit.model import CAMERA, Event, TempoMap

BUILT_IN = (
    "FocusCamera",
    "PlayAnimation",
    "ScrollSpeed",
    "SetCameraBop",
    "SetHealthIcon",
    "ZoomCamera",
)
_FOCUSES = (PLAYER, OPPONENT, GIRLFRIEND)


def cue_of(entry: Json, time_ms: float, tempo: TempoMap, speed: float) -> Event:
    """`speed` is the difficulty's own, against which an absolute speed is measured."""
    name, value = text_of(entry.get("e")), entry.get("v")
    fields = dict_of(value)
    if name == "FocusCamera":
        target = number(fields.get("char") if isinstance(value, dict) else value) or 0
        if target in range(len(_FOCUSES)):
            return cue(time_ms, CAMERA, _FOCUSES[int(target)])
    elif name == "PlayAnimation" and (who := character(fields.get("target", "bf"))):
        return cue(time_ms, ANIMATION, fields.get("anim", "idle"), SHORT_NAMES[who])
    elif name == "ScrollSpeed" and fields.get("strumline") != "opponent":
        factor, steps = number(fields.get("scroll")), number(fields.get("duration", 4)) or 0
        factor = (1 if factor is None else factor) / (speed if fields.get("absolute") else 1)
        ramp_ms = 0 if fields.get("ease") == "INSTANT" else steps * step_length_at(tempo, time_ms)
        return speed_cue(time_ms, factor, ramp_ms)
    elif fields and fields.keys() <= {"value1", "value2"}:
        return cue(time_ms, name, fields.get("value1"), fields.get("value2"))
    return cue(time_ms, name, value)


def entries_of(event: Event, tempo: TempoMap, offset_ms: float) -> list[Json]:
    first, second = two_values(event)
    values: list[object]
    if event.name == CAMERA:
        name, values = "FocusCamera", [{"char": _FOCUSES.index(character(first) or PLAYER)}]
    elif played := animations(event):
        name = "PlayAnimation"
        values = [{"target": SHORT_NAMES[who], "anim": anim, "force": True} for who, anim in played]
    elif event.name == SPEED:
        _, factor, ramp_ms = zoom_of(event)
        fields = {
            "scroll": factor,
            "duration": tidy(ramp_ms / step_length_at(tempo, event.time_ms)),
            "ease": "linear" if ramp_ms else "INSTANT",
            "strumline": "both",
            "absolute": False,
        }
        name, values = "ScrollSpeed", [fields]
    else:
        own = foreign_value(event) if event.name in BUILT_IN else None
        name, values = event.name, [{"value1": first, "value2": second} if own is None else own]
    return [{"t": tidy(event.time_ms + offset_ms), "e": name, "v": value} for value in values]
