"""An audio file with no chart: as a song of its own, or as the music of another."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO

from chartkit.errors import ReadError
from chartkit.model import Song
from chartkit.model.song import MediaFolder
from chartkit.songs.audiofile import open_audio
from chartkit.songs.discover import SongLocation, matching_paths
from chartkit.songs.folder import AUDIO_SUFFIXES, SongFolder, suffix_of
from chartkit.songs.trees import TreeLocation


def _is_audio_file(path: str) -> bool:
    return suffix_of(path) in AUDIO_SUFFIXES and os.path.isfile(path)


def find_audio_files(given: str) -> list[SongLocation]:
    """The files that a path or a pattern stands for, if all of them are audio."""
    matches = matching_paths(given)
    return list(map(audio_location, matches)) if all(map(_is_audio_file, matches)) else []


def audio_location(path: str) -> SongLocation:
    """Its format is chartkit JSON, whose times are likewise those of the sound itself."""
    if not _is_audio_file(path):
        kinds = ", ".join(AUDIO_SUFFIXES)
        cause = f"audio must be one of {kinds}" if os.path.exists(path) else "there is no such file"
        raise ReadError(cause, path)
    folder, name = os.path.split(path)
    place, stem = (
        TreeLocation(folder, (name,), visit=time.monotonic_ns()),
        os.path.splitext(name)[0],
    )
    return SongLocation(place, (name,), (path,), "json", mirror=(stem,), named=True)


def is_bare_audio(found: SongLocation) -> bool:
    return not found.error and suffix_of(found.paths[0]) in AUDIO_SUFFIXES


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


class _FolderWithAudio(SongFolder):
    """A song's folder, with one audio file from elsewhere in it."""

    def __init__(self, own: SongFolder, name: str, elsewhere: MediaFolder) -> None:
        super().__init__(own.place, own.path)
        self.name, self.elsewhere = name, elsewhere

    def find(self, name: str, suffixes: Sequence[str]) -> str | None:
        is_given = name == self.name and suffix_of(name) in suffixes
        return name if is_given else super().find(name, suffixes)

    def read(self, relative: str) -> bytes:
        return self.elsewhere.read(relative) if relative == self.name else super().read(relative)

    def open(self, relative: str) -> BinaryIO:
        return self.elsewhere.open(relative) if relative == self.name else super().open(relative)


def with_audio(song: Song, audio: Song) -> Song:
    """`song` with the music that `load_audio` gave, and with its tags where it has none."""
    assert isinstance(song.folder, SongFolder)
    assert audio.folder is not None
    return replace(
        song,
        title=song.title or audio.title,
        artist=song.artist or audio.artist,
        charts=tuple(replace(chart, audio="") for chart in song.charts),
        audio=audio.audio,
        stems=(),
        files=song.files + audio.files,
        folder=_FolderWithAudio(song.folder, audio.audio, audio.folder),
    )


def has_given_audio(song: Song) -> bool:
    """Whether the user named the song's audio, as the source itself or with --audio."""
    return isinstance(song.folder, _FolderWithAudio) or suffix_of(song.path) in AUDIO_SUFFIXES
