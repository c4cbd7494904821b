"""The length of a song's audio, from its header."""

from __future__ import annotations

from io import BytesIO

from chartkit.errors import ChartkitError
from chartkit.model.song import MediaFolder
from chartkit.songs.suffixes import AUDIO_SUFFIXES


def audio_length_ms(folder: MediaFolder, name: str) -> float | None:
    """None if the file is not there, or is not audio that can be decoded."""
    path = folder.find(name, AUDIO_SUFFIXES)
    if path is None:
        return None
    import soundfile  # It loads numpy, which a run that finds no audio does without.

    try:
        with soundfile.SoundFile(BytesIO(folder.read(path))) as file:
            return float(file.frames * 1000 / file.samplerate)
    except (soundfile.SoundFileError, ChartkitError):
        return None
