"""Know the files that a run reads, so that its output never destroys one."""

import os
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from chartkit.model import Song
from chartkit.songs.discover import matching_paths
from chartkit.songs.folder import AUDIO_SUFFIXES, IMAGE_SUFFIXES
from chartkit.songs.trees import real_path


def _identity(path: str | Path) -> object:
    """What is equal for all names of one file, whether links or spellings in another case."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    # Some network drives give every file the number 0.
    if not status.st_ino:
        return real_path(path)
    return status.st_dev, status.st_ino


def same_file(first: str, second: str) -> bool:
    identity = _identity(first)
    return identity is not None and identity == _identity(second)


class Run(NamedTuple):
    """The SOURCE of a conversion, which may be a pattern, and the folder that it writes to."""

    source: str
    output_folder: str
    started: int  # Tells runs apart, so that none sees what a pattern matched in an earlier one.


@lru_cache(maxsize=1)
def _inputs(run: Run) -> set[object]:
    return set(map(_identity, matching_paths(run.source)))


class Sources:
    """What one song was read from, and the run that it is part of. The disk is asked lazily."""

    def __init__(self, song: Song, run: Run | None = None) -> None:
        self.song, self.run = song, run

    def of_song(self, path: str) -> bool:
        """Whether the file at `path` is one of the song's charts, lyrics, media or archives."""
        return _identity(path) in self._own

    def of_run(self, path: str) -> bool:
        """Whether the file at `path` lies in the run's source, outside any output folder there."""
        if self.run is None:
            return False
        real, output = Path(os.path.realpath(path)), _identity(self.run.output_folder)
        for identity in filter(None, map(_identity, (real, *real.parents))):
            if identity in _inputs(self.run):
                return True
            if identity == output:
                break
        return False

    @cached_property
    def _own(self) -> set[object]:
        song = self.song
        paths = {song.path, song.lyrics.path, *song.files, *(chart.path for chart in song.charts)}
        names = {song.audio, *song.stems, song.background, song.banner, *song.other_backgrounds}
        for chart in song.charts:
            names |= {chart.audio, *chart.samples}
        for name in names:
            if song.folder and (found := song.folder.find(name, AUDIO_SUFFIXES + IMAGE_SUFFIXES)):
                paths.add(os.path.join(os.path.dirname(song.path), found))
        return set(map(_identity_on_disk, filter(None, paths))) - {None}


def _identity_on_disk(label: str) -> object:
    """The identity of a file or, if it lies in an archive, that of the archive."""
    path = Path(label)
    return next(filter(None, map(_identity, (path, *path.parents))), None)
