"""Read a song that has been found: gather its difficulties, and attach its lyrics and media."""

from __future__ import annotations

import os
from dataclasses import replace

from chartkit.errors import ChartkitError, ReadError
from chartkit.formats import registry
from chartkit.formats.source import ReadOptions, Source
from chartkit.model import Chart, Fault, Lyrics, Notice, Song
from chartkit.songs.discover import Found, find_songs
from chartkit.songs.folder import SongFolder, same_audio, with_media
from chartkit.songs.gather import LYRICS_FORMAT


def read_source(found: Found, source: Source) -> Song:
    """One file of a song, with its media in reach."""
    song = registry.format_named(found.format).read(source)
    return with_media(song, source, SongFolder(found.place, source.folder))


def load_found(found: Found) -> Song:
    if found.error:
        raise found.error
    sources = found.sources()
    sources.reverse()
    # Each source is let go as soon as it is read, and its text with it.
    files = [read_source(found, sources.pop()) for _ in found.paths]
    song = next((each for each in files if each.background), files[0])
    charts: list[Chart] = []
    for each in files:
        own = "" if same_audio(each, song) else each.audio
        charts += (replace(c, audio=c.audio or own) for c in each.charts) if own else each.charts
    notices = [notice for each in files for notice in each.notices]
    pictures = {each.background.casefold(): each.background for each in files if each.background}
    pictures.pop(song.background.casefold(), None)
    song = replace(song, other_backgrounds=tuple(pictures.values()))
    lyrics = next((each.lyrics for each in files if each.lyrics), song.lyrics)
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
