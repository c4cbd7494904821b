"""Receive dropped files into the private folder."""

from __future__ import annotations

import re
import shutil
from collections.abc import AsyncIterable, Sequence
from pathlib import Path, PurePosixPath

from pathvalidate import sanitize_filename

from chartkit import limits
from chartkit.documents.text import Names, safe_name, without_difficulty
from chartkit.errors import ChartkitError, LimitError
from chartkit.songs.folder import AUDIO_SUFFIXES, IMAGE_SUFFIXES, archive_suffixes, chart_suffixes


def relative_path(name: str) -> PurePosixPath:
    """The browser's name for a file, less whatever could lead out of a folder.

    A name that this computer allows is otherwise kept as it is, since a chart may refer to it.
    """
    parts = re.split(r"[/\\]", re.sub(r"^[A-Za-z]:(?=[/\\])", "", name))
    limits.check(len(parts), limits.FOLDER_DEPTH, "folders deep")
    valid = (str(sanitize_filename(part, platform="auto")) for part in parts)
    return PurePosixPath(*([part for part in valid if part.strip(". ")] or ["file"]))


class Drop:
    """The files of one drop. They wait in `folder`, and join the songs only when all are there."""

    def __init__(self, folder: Path, files: Sequence[tuple[str, int]], used_bytes: int) -> None:
        self.folder = folder
        self._sizes = [size for _, size in files]
        size = sum(self._sizes)
        limits.check(len(files), limits.ARCHIVE_ENTRIES, "files")
        limits.check((used_bytes + size) / limits.MB, limits.UNPACKED_BYTES / limits.MB, "MB")
        if size > shutil.disk_usage(folder.parent).free:
            raise LimitError(f"the disk has no room for a copy of {size / limits.MB:,.0f} MB")
        self._paths = [relative_path(name) for name, _ in files]
        self._missing = set(range(len(files)))

    async def receive(self, number: int, chunks: AsyncIterable[bytes]) -> None:
        """Write the file that was announced as the `number`th, a chunk at a time."""
        if number not in self._missing:
            raise ChartkitError("this file was not announced, or has been sent already")
        path, left = self.folder / self._paths[number], self._sizes[number]
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                async for chunk in chunks:
                    left -= len(chunk)
                    if left < 0:
                        break
                    file.write(chunk)
        except FileExistsError:
            cause = "two files have this name; add them one at a time"
            raise ChartkitError(cause, path.name) from None
        except OSError as error:
            raise ChartkitError(f"cannot be copied: {error.strerror}", path.name) from None
        if left:
            raise ChartkitError("the file changed while it was being copied", path.name)
        self._missing.discard(number)

    def move_into(self, songs: Path, last_song: Path | None) -> Path | None:
        """Add the files to `songs`, replacing nothing. Returns the folder that loose ones went to.

        A chart and its audio that come one after the other meet in `last_song`, the last folder.
        """
        if self._missing:
            raise ChartkitError("some of the files did not arrive; add them again")
        entries = sorted(self.folder.iterdir())
        loose = [e for e in entries if e.is_file() and e.suffix.lower() not in archive_suffixes()]
        home = None if loose else songs
        earlier = [*last_song.iterdir()] if last_song and last_song.is_dir() else []
        if loose and earlier and (_only_media(entries) or _only_media(earlier)):
            home = last_song
        if not home or any((home / e.name).exists() for e in entries):
            home = songs / _folder_name(loose or entries, songs)
            home.mkdir()
        for entry in entries:
            entry.rename(home / entry.name)
        return home if loose else None


def _only_media(entries: Sequence[Path]) -> bool:
    return all(entry.suffix.lower() in (*AUDIO_SUFFIXES, *IMAGE_SUFFIXES) for entry in entries)


def _folder_name(entries: Sequence[Path], parent: Path) -> str:
    """A name that is free in `parent`, after the first chart among `entries`."""
    names = Names()
    for taken in parent.iterdir():
        names.take(taken.name)
    first = min(entries, key=lambda entry: entry.suffix.lower() not in chart_suffixes())
    return names.take(safe_name(without_difficulty(first.stem), length=80))
