"""Load, save and convert. The command line is built on these."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import PureWindowsPath
from typing import IO, Any

from chartkit import limits
from chartkit.conversion.destination import (
    Destination,
    OutputLayout,
    choose_target,
    default_folder,
    file_destination,
    is_file,
)
from chartkit.conversion.options import Options
from chartkit.conversion.pack import convert_all
from chartkit.conversion.report import Result
from chartkit.conversion.song import SaveOptions, Task, convert_song
from chartkit.documents.source import ReadOptions
from chartkit.documents.text import safe_name
from chartkit.errors import ChartkitError, ReadError
from chartkit.model import Song
from chartkit.model.song import checked_edits, with_note_tuples
from chartkit.songs.bare_audio import audio_location, find_audio_files, load_audio
from chartkit.songs.discover import SongLocation, find_songs, join_variations
from chartkit.songs.load import load_found, load_lyrics, only_song
from chartkit.songs.sources import Run
from chartkit.songs.staging import clear_abandoned
from chartkit.songs.trees import InMemory, close_trees
from chartkit.words import name_list

StrPath = str | os.PathLike[str]
Loadable = StrPath | bytes | bytearray | memoryview | IO[bytes] | IO[str]


def load(
    path: Loadable,
    format: str | None = None,
    *,
    name: str = "",
    encoding: str | None = None,
    keys: int | None = None,
    tracks: Sequence[str] = (),
) -> Song:
    """Read the one song in a chart file, a song folder or an archive.

    `path` may also be the bytes of a chart or an archive, or an open file. `name` is then its file
    name, from which some formats take the title, the difficulty or the lanes.
    """
    source, encoding = _source(path, name, encoding)
    try:
        found = only_song(source, format, ReadOptions(encoding, keys, name_list(tracks)))
        return with_note_tuples(load_found(found))
    finally:
        close_trees()


def _source(
    given: Loadable, name: str, encoding: str | None
) -> tuple[StrPath | InMemory, str | None]:
    """What to read, and in which encoding. An open file is read from where it stands."""
    if isinstance(given, str | os.PathLike):
        return given, encoding
    own_name = getattr(given, "name", None)  # Some open files are named by a number.
    name = name or (own_name if isinstance(own_name, str) else "")
    name = PureWindowsPath(name).name or "chart"
    if isinstance(given, bytes | bytearray | memoryview):
        return InMemory(name, bytes(given)), encoding
    try:
        content = given.read(limits.MEDIA_BYTES + 1)
    except UnicodeError:
        raise ReadError('this cannot be read as text; open it with mode "rb"', name) from None
    if isinstance(content, str):
        return InMemory(name, content.encode("utf-8", "replace")), "utf-8"
    return InMemory(name, content), encoding


def load_all(
    path: Loadable,
    format: str | None = None,
    *,
    name: str = "",
    encoding: str | None = None,
    keys: int | None = None,
    tracks: Sequence[str] = (),
) -> Iterator[Song | ChartkitError]:
    """Each song of a pack, one at a time. A song that cannot be read is yielded as its error."""
    source, encoding = _source(path, name, encoding)
    try:
        for found in find_songs(source, format, ReadOptions(encoding, keys, name_list(tracks))):
            try:
                yield with_note_tuples(load_found(found))
            except ChartkitError as error:
                yield error
    finally:
        close_trees()


def save(
    song: Song,
    dest: StrPath,
    to: str | None = None,
    options: Options | None = None,
    *,
    force: bool = False,
    dry_run: bool = False,
) -> Result:
    """Write a song to a chart file, an archive or a folder, once it has been read back.

    With `force`, a file that the song was loaded from is replaced, and kept as NAME.bak.
    """
    song, path = checked_edits(song), os.fspath(dest)
    destination = (
        file_destination(path) if is_file(path) else Destination(path, safe_name(song.title))
    )
    target = choose_target(path, to)
    if not dry_run:
        clear_abandoned(destination.root)
    try:
        return convert_song(
            song, target, destination, options or Options(), SaveOptions(force, dry_run)
        )
    finally:
        close_trees()


def convert_each(
    source: StrPath,
    dest: StrPath | None = None,
    to: str | None = None,
    options: Options | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    keys: int | None = None,
    tracks: Sequence[str] = (),
    lyrics: StrPath | None = None,
    audio: StrPath | None = None,
    force: bool = False,
    dry_run: bool = False,
    skip_existing: bool = False,
    archives: bool = False,
    jobs: int | None = 1,
    on_total: Callable[[int], None] | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Generator[Result, None, None]:
    """Convert every song in `source`, yielding each result as it is ready.

    An audio file as the source becomes a timed chart. `audio` names the music of any other.
    A song that fails has the status "error" and does not stop the rest. `jobs=None` uses every
    core; on Windows and macOS, that needs the usual `if __name__ == "__main__"` guard.
    `on_total` is told the number of songs. The results of a Funkin mod come together, once it is
    saved; until then, `on_progress` is told how many songs' worth of the work is done.
    """
    source, dest = os.fspath(source), None if dest is None else os.fspath(dest)
    target, options = choose_target(dest, to), options or Options()
    reading = ReadOptions(encoding, keys, name_list(tracks))
    words = load_lyrics(lyrics, reading) if lyrics else None
    root = dest or default_folder(source, target)
    to_archive = file_destination(dest).archive if dest and is_file(dest) else archives
    with_variations = to_archive and target.variations
    music = load_audio(audio_location(os.fspath(audio))) if audio else None
    is_one_song = words or music or options.title or (dest and is_file(dest))
    songs: Iterator[SongLocation]
    if bare := [] if format else find_audio_files(source):
        if is_one_song and len(bare) > 1:
            raise ChartkitError("this pattern matches several songs; give one", source)
        # A game that finds audio by a fixed name needs a folder, and not a chart beside the file.
        songs = (found._replace(named=not target.codec.audio_plan) for found in bare)
    elif is_one_song:
        songs = iter([only_song(source, format, reading, with_variations)])
    else:
        songs = find_songs(source, format, reading, exclude=root, passed_over=True)
        songs = join_variations(songs) if with_variations else songs
    mirror = OutputLayout(root, not dest, target, archives, options.rate)
    run = Run(source, root, time.monotonic_ns())
    saving = SaveOptions(force, dry_run, skip_existing, run, jobs)
    task = Task(target.name, options, saving, words, music)
    return convert_all(task, songs, mirror, jobs, on_total, on_progress)


def convert(
    source: StrPath,
    dest: StrPath | None = None,
    to: str | None = None,
    options: Options | None = None,
    **more: Any,
) -> list[Result]:
    """`convert_each`, run to its end."""
    return list(convert_each(source, dest, to, options, **more))
