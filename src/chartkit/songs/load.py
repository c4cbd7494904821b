"""Read a song that has been found: gather its difficulties, and attach its lyrics and media."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chartkit import limits
from chartkit.errors import ChartkitError, ReadError
from chartkit.formats import registry
from chartkit.formats.source import ReadOptions, Source
from chartkit.model import Fault, Lyrics, Notice, Song
from chartkit.songs.discover import Found, find_songs
from chartkit.songs.gather import LYRICS_FORMAT
from chartkit.songs.suffixes import AUDIO_FILE, AUDIO_SUFFIXES
from chartkit.songs.trees import Place


@dataclass(frozen=True)
class SongFolder:
    """The folder of a song's charts. Only files of the kind asked for are ever found in it."""

    place: Place
    path: str

    def find(self, name: str, suffixes: Sequence[str]) -> str | None:
        tree = self.place.open()
        stem, suffix = posixpath.splitext(name)
        wanted = [name] if suffix.lower() in suffixes else [name + other for other in suffixes]
        for each in (*wanted, *(stem + other for other in suffixes)) if name else ():
            try:
                found = tree.find(self.path, each)
            except ChartkitError:  # A folder on the way cannot be listed.
                return None
            if found is not None:
                return posixpath.relpath("/" + found, "/" + self.path)
        return None

    def read(self, relative: str) -> bytes:
        path = posixpath.normpath(posixpath.join(self.path, relative))
        return self.place.open().read(path, limits.MEDIA_BYTES)


def read_source(found: Found, source: Source) -> Song:
    """One file of a song, with its media in reach."""
    song = registry.format_named(found.format).read(source)
    folder = SongFolder(found.place, source.folder)
    return replace(song, folder=folder, audio=_audio(song, source, folder))


def _audio(song: Song, source: Source, folder: SongFolder) -> str:
    """The audio that the game would play, where the chart names none or a wrong one."""
    if not source.matching(AUDIO_FILE) or folder.find(song.audio, AUDIO_SUFFIXES):
        return song.audio
    if not song.audio and is_keysounded(song):
        return ""
    record = registry.format_named(song.format)
    beside = folder.find(source.stem + AUDIO_SUFFIXES[0], AUDIO_SUFFIXES)
    if beside and (not song.audio or record.any_audio):
        return beside
    if record.any_audio:
        rivals = source.matching(re.compile(f"(?is).+{re.escape(source.suffix)}"))
        if len(rivals) <= 1:
            samples = {name.casefold() for chart in song.charts for name in chart.samples}
            names = (name for name in source.matching(AUDIO_FILE) if name.casefold() not in samples)
            return next(names, song.audio)
    return song.audio


def is_keysounded(song: Song) -> bool:
    """Whether samples make up the music: most notes have one, or many play by themselves."""
    return any(
        chart.samples
        and 2 * (len(chart.sounds) + sum(bool(n.detail and n.detail.sample) for n in chart.notes))
        > len(chart.notes)
        for chart in song.charts
    )


def load_found(found: Found) -> Song:
    if found.error:
        raise found.error
    sources = found.sources()
    sources.reverse()
    # Each source is let go as soon as it is read, and its text with it.
    song, *others = (read_source(found, sources.pop()) for _ in found.paths)
    charts, notices = list(song.charts), list(song.notices)
    for other in others:
        audio = "" if other.audio == song.audio else other.audio
        charts += (replace(chart, audio=chart.audio or audio) for chart in other.charts)
        notices += other.notices
    lyrics = next((each.lyrics for each in (song, *others) if each.lyrics), song.lyrics)
    if found.lyrics and not lyrics:
        try:
            (beside,) = found.sources([found.lyrics])
            lyrics = replace(registry.read(beside, LYRICS_FORMAT).lyrics, data=beside.data)
        except ChartkitError as error:
            message = f"the lyrics were left out: {error.message}"
            notices.append(Notice(Fault.SKIPPED, message, error.position, path=error.path))
    return replace(song, charts=tuple(charts), lyrics=lyrics, notices=tuple(notices))


def only_song(
    path: str | os.PathLike[str], format: str | None = None, options: ReadOptions | None = None
) -> Found:
    """The one song at `path`. Several there are an error that names some."""
    songs = find_songs(path, format, options)
    first = next(songs)
    if second := next(songs, None):
        if error := first.error or second.error:
            raise error
        names = f"{first.labels[0]} and {second.labels[0]}"
        raise ReadError(
            f"there are several songs in here, such as {names}; give one", os.fspath(path)
        )
    return first


def load_lyrics(path: str | os.PathLike[str], options: ReadOptions) -> Lyrics:
    """The lyrics of an .lrc file, or of any song that has some."""
    song = load_found(only_song(path, None, ReadOptions(options.encoding)))
    if not song.lyrics:
        raise ReadError("there are no timed lyrics in here", os.fspath(path))
    return song.lyrics
