"""What kind of file a name stands for."""

from __future__ import annotations

import os
import re
from functools import cache

from chartkit.formats import registry

AUDIO_SUFFIXES = (".ogg", ".mp3", ".wav", ".flac", ".opus", ".oga", ".aiff", ".m4a", ".aac")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp")
# What `metronome` saves beside a song is never taken for its music.
AUDIO_FILE = re.compile(
    r"(?is).+(?<!\.metronome)(" + "|".join(map(re.escape, AUDIO_SUFFIXES)) + ")"
)


@cache
def archive_suffixes() -> frozenset[str]:
    return frozenset(
        {".zip", ".olz", ".smzip", *(f.archive for f in registry.all_formats().values())} - {""}
    )


@cache
def chart_suffixes() -> frozenset[str]:
    return frozenset(s for record in registry.all_formats().values() for s in record.suffixes)


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()
