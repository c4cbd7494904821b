"""The length of a song's audio."""

from __future__ import annotations

from chartkit.errors import ChartkitError
from chartkit.model.song import MediaFolder
from chartkit.songs.audiofile import length_ms
from chartkit.songs.suffixes import AUDIO_SUFFIXES


def audio_length_ms(folder: MediaFolder, name: str) -> float | None:
    """None if the file is not there, or is not audio that can be decoded."""
    path = folder.find(name, AUDIO_SUFFIXES)
    if path is None:
        return None
    try:
        with folder.open(path) as file:
            return length_ms(file, path)
    except ChartkitError:
        return None
