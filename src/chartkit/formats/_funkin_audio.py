"""Funkin's audio: an instrumental and any number of voice tracks, found by their names."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from chartkit.documents.source import Source
from chartkit.formats._funkin_record import in_charts, mod_reach
from chartkit.formats.text import stem_of
from chartkit.model import Song

SPLIT_VOICES = ("Voices-Player", "Voices-Opponent")
_SUFFIXES = (".ogg", ".mp3", ".wav", ".flac")
_TRACK = re.compile("(?i)(inst|voices).*")


class AudioFolder(NamedTuple):
    """The tracks of one folder, by lower-case name. Paths are relative to the chart."""

    path: str
    tracks: dict[str, str]

    def track(self, name: str) -> str:
        """Where the track of this name is, or would be."""
        return self.tracks.get(name.lower()) or posixpath.join(self.path, f"{name}.ogg")

    def present(self, *names: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.track(n) for n in names if n.lower() in self.tracks))


def audio_folder(source: Source, paths: Sequence[str], instrumental: str = "Inst") -> AudioFolder:
    """The first of `paths` that has the instrumental, else the chart's own folder if that has."""
    for path in (*paths, ""):
        folder = source.tree.find(source.folder, path, is_folder=True)
        listed = () if folder is None else source.tree.matching(folder, _TRACK)
        names = [posixpath.splitext(name) for name in listed]
        tracks = {
            stem.lower(): posixpath.join(path, stem + suffix)
            for wanted in reversed(_SUFFIXES)
            for stem, suffix in names
            if suffix.lower() == wanted
        }
        if instrumental.lower() in tracks:
            return AudioFolder(path, tracks)
    return AudioFolder(paths[0] if paths else "", {})


def mod_audio_paths(source: Source, names: Iterable[str]) -> list[str]:
    """Where a mod keeps the audio of a song called one of `names`."""
    if in_charts(source.folder.split("/")):
        return ["../song"]
    reach = mod_reach(source.folder.split("/"))
    return [f"{'../' * up}songs/{name}" for name in names if name for up in range(reach, 1, -1)]


def voices(song: Song) -> list[str]:
    return [stem for stem in song.stems if stem_of(stem).lower().startswith(("voice", "vocal"))]


def instrumental(song: Song) -> list[str]:
    """The tracks to mix into Inst. The game mutes Voices on a miss, so only singing goes there."""
    sung = voices(song)
    return [song.audio, *(stem for stem in song.stems if stem not in sung)]
