"""An audio file with no chart: as a song of its own, or as the music of another."""

from __future__ import annotations

import os
import time

from chartkit.errors import ReadError
from chartkit.model import Song
from chartkit.songs.audiofile import open_audio
from chartkit.songs.discover import SongLocation
from chartkit.songs.folder import AUDIO_SUFFIXES, SongFolder, suffix_of
from chartkit.songs.trees import TreeLocation


def is_audio_file(path: str) -> bool:
    return suffix_of(path) in AUDIO_SUFFIXES and os.path.isfile(path)


def audio_location(path: str) -> SongLocation:
    """The location of an audio file. Unlike that of a chart, it has no format."""
    if not is_audio_file(path):
        kinds = ", ".join(AUDIO_SUFFIXES)
        cause = f"audio must be one of {kinds}" if os.path.exists(path) else "there is no such file"
        raise ReadError(cause, path)
    folder, name = os.path.split(path)
    place = TreeLocation(folder, (name,), visit=time.monotonic_ns())
    return SongLocation(place, (name,), (path,), mirror=(os.path.splitext(name)[0],), named=True)


def is_bare_audio(found: SongLocation) -> bool:
    return not (found.format or found.error)


def load_audio(found: SongLocation) -> Song:
    """A song with no charts, named by the audio's tags or else by its file."""
    (name,), (label,), folder = found.paths, found.labels, SongFolder(found.place, "")
    with folder.open(name) as file, open_audio(file, label, with_tags=True) as container:
        # Ogg keeps its tags on the stream, and MP3 on the file.
        stated = {**container.streams.audio[0].metadata, **container.metadata}
    tags = {key.lower(): " ".join(text.split()) for key, text in stated.items()}
    return Song(
        title=tags.get("title") or found.mirror[0],
        artist=tags.get("artist") or tags.get("album_artist", ""),
        album=tags.get("album", ""),
        genre=tags.get("genre", ""),
        audio=name,
        path=label,
        files=(label,),
        folder=folder,
    )
