"""The part of V-Slice's metadata that chartkit uses, and the tempo map in it."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from chartkit.formats._funkin import FALLBACK_BPM, bad_bpm, no_tempo, usable_bpm
from chartkit.formats._json import HUGE
from chartkit.formats._schema import Lenient
from chartkit.formats.commas import comma_notices
from chartkit.model import Meter, Notice, TempoMap

_Number = Annotated[float, Field(gt=-HUGE, lt=HUGE)]
_Count = Annotated[int, Field(le=1_000_000)]


class _Part(Lenient):
    model_config = ConfigDict(alias_generator=to_camel)


class TimeChange(_Part):
    t: _Number = 0
    bpm: Any = None  # A bad one is a fault of the chart, which still loads.
    n: _Count = 4
    d: _Count = 4


class Characters(_Part):
    player: str = ""
    opponent: str = ""
    girlfriend: str = ""
    instrumental: str = ""
    player_vocals: list[str] | None = None
    opponent_vocals: list[str] | None = None

    def singers(self) -> list[str]:
        sides = ((self.player_vocals, self.player), (self.opponent_vocals, self.opponent))
        return [name for names, own in sides for name in ([own] if names is None else names)]


class PlayData(_Part):
    difficulties: list[str] = Field(default_factory=list)
    characters: Characters = Characters()
    stage: str = ""
    ratings: dict[str, _Number | None] = Field(default_factory=dict)


class Offsets(_Part):
    instrumental: _Number = 0
    vocals: dict[str, _Number | None] = Field(default_factory=dict)


class Metadata(_Part):
    song_name: str = ""
    artist: str = ""
    charter: str = ""
    offsets: Offsets = Offsets()
    time_changes: list[TimeChange] = Field(default_factory=list)
    play_data: PlayData = PlayData()

    def tempo(self, notices: list[Notice], path: str) -> TempoMap:
        points = []
        offset_ms = self.offsets.instrumental
        for index, change in sorted(enumerate(self.time_changes), key=lambda pair: pair[1].t):
            time_ms = max(change.t, 0) - offset_ms
            meter = Meter(change.n, change.d) if min(change.n, change.d) > 0 else Meter()
            notices += comma_notices("the BPM", change.bpm, f"timeChanges[{index}].bpm", path)
            if bpm := usable_bpm(change.bpm):
                points.append((time_ms, bpm, meter))
            else:
                notices.append(bad_bpm(change.bpm, f"timeChanges[{index}].bpm", time_ms, path))
        if not points:
            notices.append(no_tempo("timeChanges" if path else None, path))
            return replace(TempoMap.constant(FALLBACK_BPM, 0.0 - offset_ms), seeded=False)
        return TempoMap.from_times(points)
