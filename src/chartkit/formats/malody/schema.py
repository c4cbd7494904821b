"""The outline of an .mc file. The entries of its lists are checked one by one as they are read."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, model_validator


class _Part(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: object) -> object:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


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
    background: str = ""
    preview: float = 0


class Outline(_Part):
    meta: Meta
    time: list[Any] = []
    effect: list[Any] = []
    note: list[Any] = []
