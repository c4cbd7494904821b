"""Hit objects and the sounds that they and the chart play."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from chartkit.errors import ConvertError
from chartkit.formats.quaver.emit import Text, in_range
from chartkit.formats.quaver.syntax import Entry
from chartkit.model import Chart, Detail, Fault, Kind, Note, Notice, Sound
from chartkit.model.beats import nearest
from chartkit.model.clocktime import clock
from chartkit.model.notes import TimedNote

_HIT_SOUNDS = {"Normal": 0, "Whistle": 2, "Finish": 4, "Clap": 8}
_MINE = ("mine", "1")


def sample_names(root: Entry) -> list[str]:
    return [sample.text("Path") for sample in root.entries("CustomAudioSamples")]


def read_sound(entry: Entry, samples: Sequence[str], notices: list[Notice]) -> Sound | None:
    """A sound effect or a keysound; None if it names no sample."""
    index, volume = int(entry.bounded("Sample")), int(entry.bounded("Volume"))
    if not 1 <= index <= len(samples):
        message = f"there is no sample {index} in CustomAudioSamples"
        notices.append(Notice(Fault.REFUSED, message, entry.line))
        return None
    sound = Sound(entry.bounded("StartTime"), samples[index - 1], min(max(volume, 0), 100) or 100)
    return sound if sound.sample else None


@lru_cache(maxsize=64)
def _hit_sound(text: str) -> int:
    words = (word.strip().title() for word in text.split(","))
    bits = {int(w) if w.isdecimal() and len(w) < 9 else _HIT_SOUNDS.get(w, 0) for w in words}
    return sum(flag for flag in _HIT_SOUNDS.values() if any(flag & each for each in bits))


def read_objects(root: Entry, keys: int, scratch: bool, notices: list[Notice]) -> list[TimedNote]:
    """The notes, each with its place in HitObjects, counted from 1, as its origin."""
    samples = sample_names(root)
    lanes = {number: number % keys if scratch else number - 1 for number in range(1, keys + 1)}
    notes: list[TimedNote] = []
    for origin, entry in enumerate(root.entries("HitObjects"), 1):
        time_ms = end_ms = entry.bounded("StartTime")
        number, kind, detail = entry.bounded("Lane"), Kind.TAP, None
        if number not in lanes:
            message = f"there is no lane {number:g} in a chart of {keys}"
            notices.append(Notice(Fault.LANE_RANGE, message, entry.line, time_ms))
            continue
        if "Type" in entry and entry.text("Type").lower() in _MINE:
            kind = Kind.MINE
        elif "EndTime" in entry and (until_ms := entry.bounded("EndTime")) > 0:
            kind, end_ms = Kind.HOLD, max(until_ms, time_ms)
            if until_ms <= time_ms:
                message = "Quaver refuses a hold that does not end after it starts"
                notices.append(Notice(Fault.REFUSED, message, entry.line, time_ms))
        if time_ms % 1 or end_ms % 1:
            message = "Quaver refuses a note time that is not a whole number"
            notices.append(Notice(Fault.REFUSED, message, entry.line, time_ms))
        if "HitSound" in entry or entry.get("KeySounds"):
            detail = _detail(entry, samples, notices)
        notes.append((time_ms, lanes[int(number)], kind, end_ms, detail, origin))
    return notes


def _detail(entry: Entry, samples: Sequence[str], notices: list[Notice]) -> Detail | None:
    sounds = [read_sound(each, samples, notices) for each in entry.entries("KeySounds")]
    hit_sound = _hit_sound(entry.text("HitSound"))
    if sound := next(filter(None, sounds), None):
        return Detail(sound.sample, sound.volume, hit_sound)
    return Detail(hit_sound=hit_sound) if hit_sound else None


def sample_numbers(chart: Chart, known: Sequence[str] = ()) -> dict[str, int]:
    """The number of each sample that the chart plays. New ones come after those `known`."""
    numbers = {name: number for number, name in reversed(list(enumerate(known, 1)))}
    new = sorted(chart.samples - numbers.keys())
    return numbers | {name: number for number, name in enumerate(new, len(known) + 1)}


def sample_list(numbers: Mapping[str, int], known: int = 0) -> list[dict[str, Any]]:
    return [{"Path": Text(name)} for name, number in numbers.items() if number > known]


def _played(sample: str, volume: int, numbers: Mapping[str, int]) -> dict[str, Any]:
    # To the game a volume of 0 means 100.
    return {"Sample": numbers[sample], "Volume": min(max(volume, 1), 100)}


def sound_effects(chart: Chart, numbers: Mapping[str, int]) -> list[dict[str, Any]]:
    return [
        {"StartTime": round(in_range(time_ms), 3), **_played(sample, volume, numbers)}
        for time_ms, sample, volume in chart.sounds
        if sample
    ]


def hit_object(note: Note, chart: Chart, numbers: Mapping[str, int]) -> dict[str, Any]:
    time_ms, lane, kind, end_ms, _, _, detail, _ = note
    start = nearest(time_ms)
    entry: dict[str, Any] = {
        "StartTime": start,
        "Lane": (lane or chart.keys) if chart.scratch and chart.keys > 1 else lane + 1,
    }
    if kind is Kind.HOLD:
        entry["EndTime"] = max(nearest(end_ms), start + 1)
        if entry["EndTime"] <= 0:
            cause = f"Quaver cannot end the hold at {clock(time_ms)} before the audio starts"
            raise ConvertError(f"in {chart.label}, {cause}")
    if detail and detail.hit_sound:
        names = (name for name, bit in _HIT_SOUNDS.items() if bit & detail.hit_sound)
        entry["HitSound"] = ", ".join(names) or "Normal"
    if kind is Kind.MINE:
        entry["Type"] = "Mine"
    if detail and detail.sample:
        entry["KeySounds"] = [_played(detail.sample, detail.volume, numbers)]
    return entry
