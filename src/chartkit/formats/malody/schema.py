"""The outline of an .mc file. The entries of its lists are checked one by one as they are read."""

from __future__ import annotations

from typing import Any

from pydantic import ConfigDict, Field

from chartkit.formats._schema import Lenient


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
    background: str = ""
    preview: float = 0


class Outline(_Part):
    meta: Meta
    time: list[Any] = Field(default_factory=list)
    effect: list[Any] = Field(default_factory=list)
    note: list[Any] = Field(default_factory=list)
