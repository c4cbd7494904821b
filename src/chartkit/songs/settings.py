"""The user's settings for `play`. Importing this loads pydantic."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from chartkit.documents.encodings import decode
from chartkit.errors import ReadError
from chartkit.songs.saving import save_file
from chartkit.songs.trees import reading

LONGEST_OFFSET_MS = 2000
SPEEDS = (0.25, 10.0)

_Offset = Annotated[float, Field(ge=-LONGEST_OFFSET_MS, le=LONGEST_OFFSET_MS)]


class Settings(BaseModel):
    """A field never changes its name or meaning, and a new one has a default, so every release
    opens every file. Fields that a later release added are kept as they are.
    """

    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False)

    version: Annotated[int, Field(ge=1)] = 1
    audio_offset_ms: _Offset = 0.0
    video_offset_ms: _Offset = 0.0
    speed: Annotated[float, Field(ge=SPEEDS[0], le=SPEEDS[1])] = 2.0
    upscroll: bool = False
    lane_keys: dict[str, str] = {}  # Such as {"4": "Z X , ."}.


def settings_path() -> Path:
    return platformdirs.user_config_path("chartkit", appauthor=False) / "settings.json"


def load_settings() -> Settings:
    """The saved settings, or the defaults if there are none."""
    path = settings_path()
    with reading(str(path)):
        if not path.exists():
            return Settings()
        data = path.read_bytes()
    try:
        return Settings.model_validate_json(decode(data))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
        message = f"the settings are damaged ({cause}); correct this file, or delete it"
        raise ReadError(message, str(path)) from None


def save_settings(settings: Settings) -> None:
    save_file(settings_path(), settings.model_dump_json(indent=2).encode() + b"\n", force=True)
