"""The ways in which chartkit and other tools make a pitch stand for a lane."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from chartkit.formats._smf import Key, Smf
from chartkit.formats._ticks import Clock
from chartkit.formats.midi import MAX_KEYS
from chartkit.formats.text import decimal, one_line
from chartkit.model import CAMERA, Chart, Event, Kind, Side

FIRST_PITCH = 60
_SOFT_BELOW = 64
_OWN_NAME = re.compile(
    r"(?is)(.*)\[(\d{1,2})K( scratch)?(?: (player|opponent))?"
    r"(?: level (-?\d{1,9}(?:\.\d{1,9})?))?\]"
)
_DANCE_LEVELS = {48: "Beginner", 60: "Easy", 72: "Medium", 84: "Hard", 96: "Challenge"}
_DANCE_KINDS = {1: Kind.MINE, 2: Kind.LIFT, 3: Kind.ROLL}
_SNIFF_SIDES = {48: Side.PLAYER, 60: Side.OPPONENT}
_SNIFF_CAMERA = {53: Side.PLAYER, 54: Side.OPPONENT}
_SNIFF_BPM, _SNIFF_ALT = 56, 57


class Struck(NamedTuple):
    """A MIDI note as it is played. `end` is the tick at which a hold ends."""

    key: Key
    lane: int
    kind: Kind
    end: int


class Part(NamedTuple):
    chart: Chart  # With no notes or tempo yet.
    struck: Sequence[Struck]
    first_pitch: int = FIRST_PITCH
    tail_ms: float = 0.0


@dataclass(frozen=True)
class Reading:
    parts: list[Part]
    guess: str = ""  # What was assumed, unless the file says how it is to be read.
    events: list[Event] = field(default_factory=list)
    markers: int = 0  # Notes that are understood, though not played.


def own_name(chart: Chart) -> str:
    """The name of a chart's track, such as `Hard [4K opponent]`."""
    rated = chart.level is not None and abs(chart.level) < 1e9
    words = (
        f"{chart.keys}K",
        "scratch" if chart.scratch else "",
        chart.side or "",
        f"level {decimal(chart.level or 0)}" if rated else "",
    )
    return f"{one_line(chart.name)} [{' '.join(filter(None, words))}]".lstrip()


def _part(chart: Chart, keys: Iterable[Key], first: int, is_hold: Callable[[Key], bool]) -> Part:
    pitches, tap, hold = range(first, first + chart.keys), Kind.TAP, Kind.HOLD
    struck = [
        Struck(
            key, key.pitch - first, hold if key.end > key.tick and is_hold(key) else tap, key.end
        )
        for key in keys
        if key.pitch in pitches
    ]
    return Part(chart, struck, first)


def own(smf: Smf, clock: Clock) -> Reading | None:
    """chartkit's tracks. A note is a hold if it is longer than a step, or soft."""
    step, parts = clock.ticks_per_beat / 4, []

    def is_hold(key: Key) -> bool:
        return key.end - key.tick > step or key.velocity < _SOFT_BELOW

    for number, (name, keys) in enumerate(zip(smf.names, smf.keys, strict=True)):
        found = _OWN_NAME.fullmatch(name)
        if found and 1 <= int(found[2]) <= MAX_KEYS and (keys or number):
            chart = Chart(
                int(found[2]),
                name=found[1].strip(),
                scratch=bool(found[3]),
                side=Side(found[4].lower()) if found[4] else None,
                level=float(found[5]) if found[5] else None,
            )
            parts.append(_part(chart, keys, FIRST_PITCH, is_hold))
    return Reading(parts) if parts else None


def _named(smf: Smf, name: str) -> list[Key]:
    tracks = (keys for each, keys in zip(smf.names, smf.keys, strict=True) if each.lower() == name)
    return sorted(key for keys in tracks for key in keys)


def _phase_shift(smf: Smf, clock: Clock) -> Reading | None:
    keys, parts = _named(smf, "part dance"), []
    for first, name in _DANCE_LEVELS.items():
        chart = Chart(4, name=name, style="dance-single")
        part = _part(chart, keys, first, lambda k: k.end - k.tick >= clock.ticks_per_beat // 3)
        struck = [s._replace(kind=_DANCE_KINDS.get(s.key.channel, s.kind)) for s in part.struck]
        if struck:
            parts.append(part._replace(struck=struck))
    return Reading(parts) if parts else None


def _funkin_generator(smf: Smf, clock: Clock) -> Reading | None:
    """Tracks `bf`, `en` and `cam`. A hold is played 100 ms shorter than it is written."""
    tail_ms = 100.0

    def is_hold(key: Key) -> bool:
        length_ms = clock.time(key.end) - clock.time(key.tick) - tail_ms
        return length_ms >= 350 or (length_ms > 0 and key.velocity < 50)

    parts = []
    for name, side in (("bf", Side.PLAYER), ("en", Side.OPPONENT)):
        keys = _named(smf, name)
        part = _part(Chart(4, name="Normal", side=side), keys, FIRST_PITCH, is_hold)
        if len(part.struck) * 2 < len(keys):  # Sung melodies go by these names too.
            return None
        if keys:
            parts.append(part._replace(tail_ms=tail_ms))
    cameras = [
        _camera(clock, key, Side.PLAYER if key.pitch > FIRST_PITCH else Side.OPPONENT)
        for key in _named(smf, "cam")
    ]
    return Reading(parts, events=cameras, markers=len(cameras)) if parts else None


def _camera(clock: Clock, key: Key, side: Side) -> Event:
    return Event(clock.time(key.tick), CAMERA, (side.value,))


def _sniff(smf: Smf, clock: Clock) -> Reading | None:
    keys = sorted(key for track in smf.keys for key in track)
    pitches = {key.pitch for key in keys}
    arrows = pitches - {*_SNIFF_CAMERA, _SNIFF_BPM, _SNIFF_ALT}
    is_chart = all(pitch - pitch % 12 in _SNIFF_SIDES and pitch % 12 < 4 for pitch in arrows)
    # A tune can keep to these pitches too, but hardly to three semitones in a row.
    if not is_chart or len({pitch % 12 for pitch in arrows}) < 3 or min(pitches) >= FIRST_PITCH:
        return None
    half = clock.ticks_per_beat / 2
    parts = (
        _part(
            Chart(4, name="Normal", side=side),
            keys,
            first,
            lambda key: key.end - key.tick >= half or key.velocity < _SOFT_BELOW,
        )
        for first, side in _SNIFF_SIDES.items()
    )
    cameras = [_camera(clock, k, _SNIFF_CAMERA[k.pitch]) for k in keys if k.pitch in _SNIFF_CAMERA]
    return Reading(
        [part for part in parts if part.struck],
        "pitches 48-51 were read as the player's arrows and 60-63 as the opponent's, as in SNIFF",
        cameras,
        len(cameras) + sum(key.pitch == _SNIFF_BPM for key in keys),
    )


def _semitones(smf: Smf, clock: Clock) -> Reading | None:
    """Every semitone up from a C is a lane, as moonchart writes from 72."""
    pitches = {key.pitch for track in smf.keys for key in track}
    first, lanes = min(pitches, default=0), len(pitches)
    if first % 12 or not 4 <= lanes <= 10 or max(pitches) != first + lanes - 1:
        return None
    step = clock.ticks_per_beat / 4
    parts = [
        _part(Chart(lanes, name=name or "Normal"), keys, first, lambda k: k.end - k.tick > step)
        for name, keys in zip(smf.names, smf.keys, strict=True)
        if keys
    ]
    return Reading(parts, f"pitches {first}-{max(pitches)} were read as {lanes} lanes")


def of_other_tools(smf: Smf, clock: Clock) -> Reading | None:
    readings = (read(smf, clock) for read in (_phase_shift, _funkin_generator, _sniff, _semitones))
    return next(filter(None, readings), None)
