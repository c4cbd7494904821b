"""V-Slice's events, to and from cues."""

from __future__ import annotations

from chartkit.documents.json_values import Json, dict_of, number, text_of, tidy
from chartkit.formats.funkin import events
from chartkit.formats.funkin.writing import animations
from chartkit.model import CAMERA, Event, TempoMap
from chartkit.timing.funkin_grid import step_length_at

BUILT_IN = (
    "FocusCamera",
    "PlayAnimation",
    "ScrollSpeed",
    "SetCameraBop",
    "SetHealthIcon",
    "ZoomCamera",
)
_FOCUSES = (events.PLAYER, events.OPPONENT, events.GIRLFRIEND)


def cue_of(entry: Json, time_ms: float, tempo: TempoMap, speed: float) -> Event:
    """`speed` is the difficulty's own, against which an absolute speed is measured."""
    name, value = text_of(entry.get("e")), entry.get("v")
    fields = dict_of(value)
    if name == "FocusCamera":
        target = number(fields.get("char") if isinstance(value, dict) else value) or 0
        if target in range(len(_FOCUSES)):
            return events.cue(time_ms, CAMERA, _FOCUSES[int(target)])
    elif name == "PlayAnimation" and (who := events.character(fields.get("target", "bf"))):
        return events.cue(
            time_ms, events.ANIMATION, fields.get("anim", "idle"), events.SHORT_NAMES[who]
        )
    elif name == "ScrollSpeed" and fields.get("strumline") != "opponent":
        factor, steps = number(fields.get("scroll")), number(fields.get("duration", 4)) or 0
        factor = (1 if factor is None else factor) / (speed if fields.get("absolute") else 1)
        ramp_ms = 0 if fields.get("ease") == "INSTANT" else steps * step_length_at(tempo, time_ms)
        return events.speed_cue(time_ms, factor, ramp_ms)
    elif fields and fields.keys() <= {"value1", "value2"}:
        return events.cue(time_ms, name, fields.get("value1"), fields.get("value2"))
    return events.cue(time_ms, name, value)


def entries_of(event: Event, tempo: TempoMap, offset_ms: float) -> list[Json]:
    first, second = events.two_values(event)
    values: list[object]
    if event.name == CAMERA:
        name, values = (
            "FocusCamera",
            [{"char": _FOCUSES.index(events.character(first) or events.PLAYER)}],
        )
    elif played := animations(event):
        name = "PlayAnimation"
        values = [
            {"target": events.SHORT_NAMES[who], "anim": anim, "force": True} for who, anim in played
        ]
    elif event.name == events.SPEED:
        _, factor, ramp_ms = events.zoom_of(event)
        fields = {
            "scroll": factor,
            "duration": tidy(ramp_ms / step_length_at(tempo, event.time_ms)),
            "ease": "linear" if ramp_ms else "INSTANT",
            "strumline": "both",
            "absolute": False,
        }
        name, values = "ScrollSpeed", [fields]
    else:
        own = events.foreign_value(event) if event.name in BUILT_IN else None
        name, values = event.name, [{"value1": first, "value2": second} if own is None else own]
    return [{"t": tidy(event.time_ms + offset_ms), "e": name, "v": value} for value in values]
