"""The outline of an .mc file, and the positions, numbers and sounds in the entries of its lists."""

from __future__ import annotations

from collections.abc import Mapping
from math import gcd
from typing import Any

from pydantic import ConfigDict, Field

from chartkit.documents.json_schema import Lenient
from chartkit.documents.json_values import HUGE, Json
from chartkit.model import Sound
from chartkit.model.tempo import ROWS_PER_BEAT

Entry = Mapping[str, Any]

# What reading a malformed entry raises.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
# The editor's finest division is 288 a beat.
TICKS_PER_ROW = 6
TICKS_PER_BEAT = TICKS_PER_ROW * ROWS_PER_BEAT


def number(value: Any) -> float:
    result = float(value)
    if not -HUGE <= result <= HUGE:
        raise ValueError(value)
    return result


def row_of(beat: Any) -> float:
    """The row of `[a, b, c]`, which is a + b/c beats."""
    whole, part, parts = beat
    row: float = (whole + part / parts) * ROWS_PER_BEAT
    if not -HUGE <= row <= HUGE:
        raise ValueError(beat)
    near = round(row)
    return near if abs(row - near) < 1e-9 else row


def beat_of(tick: int, per_beat: int = TICKS_PER_BEAT) -> list[int]:
    whole, part = divmod(tick, per_beat)
    common = gcd(part, per_beat)
    return [whole, part // common, per_beat // common]


def beat_of_row(row: float) -> list[int]:
    return beat_of(round(row * TICKS_PER_ROW))


def sample_of(entry: Entry) -> str:
    name = entry.get("sound")
    return name if isinstance(name, str) else ""


def volume_of(entry: Entry) -> int:
    volume = entry.get("vol")
    return 100 if volume is None else min(max(round(number(volume)), 0), 100)


def offset_of(entry: Entry) -> float:
    """How many milliseconds after its beat a sound starts."""
    return number(entry.get("offset") or 0)


def sound_entry(sound: Sound, beat: list[int]) -> Json:
    return {"beat": beat, "sound": sound.sample, "vol": sound.volume}


class _Part(Lenient):
    model_config = ConfigDict(allow_inf_nan=False)


class Original(_Part):
    title: str = ""
    artist: str = ""


class SongInfo(Original):
    titleorg: str = ""
    artistorg: str = ""
    org: Original = Original()
    file: str = ""


class ModeOptions(_Part):
    column: int = Field(default=0, ge=0, le=64)


class Meta(_Part):
    mode: int = 0
    mode_ext: ModeOptions = ModeOptions()
    song: SongInfo = SongInfo()
    creator: str = ""
    version: str = ""
    chartkit_level: Any = None  # The game has no field for a rating, and passes over this one.
    background: str = ""
    preview: float = 0


class Outline(_Part):
    meta: Meta
    time: list[Any] = Field(default_factory=list)
    effect: list[Any] = Field(default_factory=list)
    note: list[Any] = Field(default_factory=list)
