"""Read a song that has been found: join its difficulties, and attach its lyrics and media."""

from __future__ import annotations

import os
from dataclasses import replace

from chartkit.documents.source import ReadOptions, Source
from chartkit.errors import ChartkitError, ReadError
from chartkit.formats import registry
from chartkit.model import Chart, Fault, Notice, Song
from chartkit.songs.discover import LYRICS_FORMAT, SongLocation, find_songs, join_variations
from chartkit.songs.folder import SongFolder, same_audio, with_media
from chartkit.songs.trees import InMemory


def read_source(found: SongLocation, source: Source) -> Song:
    """One file of a song, with its media in reach."""
    song = registry.format_named(found.format).read(source)
    return with_media(song, source, SongFolder(found.place, source.folder))


def _is_helper(file: Song) -> bool:
    """A helper chart has no say in its song's details or music."""
    return bool(file.charts) and all(chart.is_helper for chart in file.charts)


def load_found(found: SongLocation) -> Song:
    if found.error:
        raise found.error
    sources = found.sources()
    sources.reverse()
    # Each source is let go as soon as it is read, and its text with it.
    files = [read_source(found, sources.pop()) for _ in found.paths]
    files.sort(key=_is_helper)
    song = next((each for each in files if each.background), files[0])
    charts: list[Chart] = []
    for each in files:
        own = "" if same_audio(each, song) or _is_helper(each) else each.audio
        charts += (replace(c, audio=c.audio or own) for c in each.charts) if own else each.charts
    notices = [notice for each in files for notice in each.notices]
    pictures = {each.background.casefold(): each.background for each in files if each.background}
    pictures.pop(song.background.casefold(), None)
    lyrics = next((each.lyrics for each in files if each.lyrics), song.lyrics)
    if found.lyrics and not lyrics:
        try:
            (beside,) = found._replace(format=LYRICS_FORMAT).sources([found.lyrics])
            sung = registry.read(beside, LYRICS_FORMAT)
            lyrics = replace(sung.lyrics, data=beside.data)
            notices += (notice for notice in sung.notices if notice.fault is Fault.ENCODING)
        except ChartkitError as error:
            message = f"the lyrics were left out: {error.message}"
            notices.append(Notice(Fault.SKIPPED, message, error.position, path=error.path))
    others = found.sources([*found.hidden, *filter(None, [found.lyrics])])
    read = (*(path for each in files for path in each.files), *(each.label for each in others))
    variations = tuple(map(load_found, found.variations))
    read += tuple(path for each in variations for path in each.files)
    notices += (notice for each in variations for notice in each.notices)
    return replace(
        song,
        charts=tuple(charts),
        lyrics=lyrics,
        notices=tuple(notices),
        files=read,
        other_backgrounds=tuple(pictures.values()),
        variations=variations,
    )


def only_song(
    path: str | os.PathLike[str] | InMemory,
    format: str | None = None,
    options: ReadOptions | None = None,
    with_variations: bool = False,
) -> SongLocation:
    """The one song at `path`. Several there are an error that names some."""
    songs = find_songs(path, format, options)
    songs = join_variations(songs) if with_variations else songs
    first = next(songs)
    if second := next(songs, None):
        if error := first.error or second.error:
            raise error
        names = f"{first.labels[0]} and {second.labels[0]}"
        label = path.name if isinstance(path, InMemory) else os.fspath(path)
        raise ReadError(f"there are several songs in here, such as {names}; give one", label)
    return first


def load_lyrics(path: str | os.PathLike[str], options: ReadOptions) -> Song:
    """An .lrc file, or any song that has lyrics, with only what `with_lyrics` takes from it."""
    song = load_found(only_song(path, None, ReadOptions(options.encoding)))
    if not song.lyrics:
        raise ReadError("there are no timed lyrics in here", os.fspath(path))
    notices = tuple(notice for notice in song.notices if notice.fault is Fault.ENCODING)
    return Song(lyrics=song.lyrics, notices=notices, files=song.files)


def with_lyrics(song: Song, sung: Song) -> Song:
    """`song` with the lyrics that `load_lyrics` gave."""
    notices, files = song.notices + sung.notices, song.files + sung.files
    return replace(song, lyrics=sung.lyrics, notices=notices, files=files)
