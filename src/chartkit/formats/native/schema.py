"""Version 1 of the export. Files are stored by users, so no field may change its meaning.

`python -m chartkit.formats.native.schema` prints docs/chartkit.schema.json.
"""

from __future__ import annotations

import json
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from chartkit.formats.native import MOST_KEYS

# Past anything that a game stores, and still safe to multiply and add up.
_MOST = 1e60
_MOST_MS = 1e24

Number = Annotated[float, Field(ge=-_MOST, le=_MOST)]
Time = Annotated[float, Field(ge=-_MOST_MS, le=_MOST_MS)]
Length = Annotated[float, Field(ge=0, le=_MOST_MS)]
Row = Annotated[float, Field(ge=0, le=_MOST, description="48 a beat, counted from start_ms.")]
WholeRow = Annotated[int, Field(ge=-(2**62), le=2**62)]
Whole = Annotated[int, Field(ge=-(2**31), le=2**31)]
Count = Annotated[int, Field(ge=1, le=2**53)]


class _Part(BaseModel):
    # A mistyped field name in a note or a tempo would otherwise change the chart in silence.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Note(_Part):
    time_ms: Time
    """When to hit it, in milliseconds from the start of the audio."""
    lane: Annotated[int, Field(ge=0, lt=MOST_KEYS)]
    """From 0 at the left."""
    kind: Literal["tap", "hold", "roll", "lift", "mine", "fake"] = "tap"
    end_ms: Time | None = None
    """When a hold or a roll ends. Other notes have none."""
    row: WholeRow | None = None
    """The nearest row, for snap colours. It is worked out if it is missing or does not fit."""
    end_row: WholeRow | None = None
    sample: str | None = None
    """A keysound's file."""
    volume: Whole | None = None
    """Of the keysound, in percent; 100 if missing."""
    hit_sound: Whole | None = None
    """Bits: 2 whistle, 4 finish, 8 clap."""
    type: str | None = None
    """A game's name for a special note, such as "Alt Animation"."""


class TempoChange(_Part):
    row: Row
    bpm: Annotated[float, Field(ge=1e-18, le=_MOST)]
    beats: Count = 4
    """The top of the time signature."""
    unit: Count = 4
    """The bottom of the time signature. A beat is a quarter note whatever this is."""
    restart_ms: Time | None = None
    """Pins the row to this audio time and starts a new bar, as an osu! red line does."""
    time_ms: Time | None = None
    """When the change is reached. It follows from the rest, and is ignored on reading."""


class Pause(_Part):
    row: Row
    length_ms: Length


class Warp(_Part):
    row: Row
    rows: Row


class Tempo(_Part):
    """The beat grid. Note times do not depend on it."""

    start_ms: Time = 0
    """The audio time of row 0."""
    changes: Annotated[list[TempoChange], Field(min_length=1)]
    """The first holds from row 0, and extends backwards."""
    stops: list[Pause] = []
    """Pauses after the notes of their row."""
    delays: list[Pause] = []
    """Pauses before the notes of their row."""
    warps: list[Warp] = []
    """Rows that are skipped in no time."""
    seeded: bool = True
    """False if the source gave no tempo from its start."""


class Speed(_Part):
    time_ms: Time
    speed: Number
    """1 is normal and 0 a freeze. It already includes any effect of the tempo."""
    jump: Number = 0
    """A leap at this time, in milliseconds at normal speed."""


class Zoom(_Part):
    time_ms: Time
    factor: Number
    """Stretches the whole field. It starts at 1."""
    ramp_ms: Length = 0
    """How long the change takes."""


class Scroll(_Part):
    """How fast notes move on screen. The first speed extends backwards; none means constant."""

    speeds: list[Speed] = []
    zooms: list[Zoom] = []


class Event(_Part):
    time_ms: Time
    name: str
    """Such as "Label" or "Focus Camera". Funkin events go by Psych Engine's names."""
    values: list[str] = []


class Sound(_Part):
    """A sample that plays by itself."""

    time_ms: Time
    sample: str
    volume: Whole = 100


class Chart(_Part):
    """One difficulty for one player. Fields of your own are kept."""

    model_config = ConfigDict(extra="allow")

    name: str = ""
    keys: Annotated[int, Field(ge=0, le=MOST_KEYS)]
    """How many lanes there are. 0 only with a refusal, and then every note is in lane 0."""
    level: Number | None = None
    side: Literal["player", "opponent"] | None = None
    style: str = ""
    """The game's mode or instrument, such as "dance-double"."""
    creator: str = ""
    scratch: bool = False
    """Lane 0 is a turntable."""
    overall_difficulty: Number | None = None
    """osu!'s OD, which sets its judging windows."""
    audio: str = ""
    """Set only where the chart has music other than its song's."""
    refusal: str = ""
    """Why the notes are not lanes to play, if they are not."""
    tempo: Tempo
    scroll: Scroll = Scroll()
    events: list[Event] = []
    sounds: list[Sound] = []
    notes: list[Note]


class Word(_Part):
    time_ms: Time
    text: str
    end_ms: Time | None = None


class LyricLine(_Part):
    """Lines that share a time are the original and then its translations."""

    time_ms: Time
    text: Annotated[str, Field(min_length=1)]
    words: list[Word] = []
    """If there are any, they join up to the text."""
    end_ms: Time | None = None
    """If missing, the line lasts until the next later one."""
    singer: str = ""


class Song(_Part):
    """A song as chartkit exports it. Lists are in time order, and paths start from this file's
    folder. Fields of your own are kept."""

    model_config = ConfigDict(extra="allow", title="chartkit song")

    format: Literal["chartkit"]
    version: Literal[1]
    title: str = ""
    subtitle: str = ""
    artist: str = ""
    title_roman: str = ""
    """The title in Latin letters, where it is in another script."""
    artist_roman: str = ""
    creator: str = ""
    album: str = ""
    genre: str = ""
    tags: list[str] = []
    preview_ms: Time | None = None
    audio: str = ""
    """Empty where keysounds make all the music."""
    stems: list[str] = []
    """Tracks that play along with the audio, such as Funkin's voices."""
    background: str = ""
    banner: str = ""
    lyrics_file: str = ""
    lyrics: list[LyricLine] = []
    charts: list[Chart] = []


def schema_text() -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | Song.model_json_schema(), indent=2) + "\n"


if __name__ == "__main__":
    print(schema_text(), end="")
