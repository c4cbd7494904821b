"""Find the songs in a file, a folder, an archive or a tree of them."""

from __future__ import annotations

import glob
import os
import posixpath
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from chartkit import limits
from chartkit.documents.source import ReadOptions, Source, intended_name
from chartkit.errors import ChartkitError, ReadError
from chartkit.formats import registry
from chartkit.formats.base import Format
from chartkit.formats.text import without_difficulty
from chartkit.songs.gather import Group, gather, why_unread
from chartkit.songs.suffixes import archive_suffixes, suffix_of
from chartkit.songs.trees import DiskTree, Place, ZipTree

_LAYOUT_FOLDERS = ("data", "songs", "charts", "mods", "assets", "preload", "shared")
_LAYOUT_DEPTH = 5
# What macOS adds to archives, version control, and our own unfinished output.
_PASSED_OVER = ("._", "__MACOSX", ".git", ".chartkit-")


@dataclass(frozen=True)
class Found:
    """The files of one song, not yet read. With `error`, something that could not be looked at."""

    place: Place
    paths: tuple[str, ...]
    labels: tuple[str, ...]
    format: str = ""
    options: ReadOptions = ReadOptions()  # noqa: RUF009  A NamedTuple is immutable.
    lyrics: str = ""  # The path of the .lrc that belongs to it.
    hidden: tuple[str, ...] = ()  # Charts beside it that the game passes over in its favour.
    mirror: tuple[str, ...] = ()  # Its folder's path in a copy of the source tree.
    named: bool = False  # The user gave its files by name, and not a folder or an archive.
    key: str = ""  # Its format's `song_key`.
    warnings: tuple[str, ...] = ()
    error: ChartkitError | None = None
    passed_over: bool = False  # `error` says why it is left out, which is no failure of the run.

    def sources(self, paths: Sequence[str] | None = None) -> list[Source]:
        tree = self.place.open()
        legacy = registry.format_named(self.format).legacy_encodings
        options = self.options._replace(legacy_encodings=legacy)
        return [Source(tree, path, options) for path in (self.paths if paths is None else paths)]


def find_songs(
    path: str | os.PathLike[str],
    format: str | None = None,
    options: ReadOptions | None = None,
    exclude: str = "",
    *,
    passed_over: bool = False,
) -> Iterator[Found]:
    """Each song at `path`, which may be a pattern such as `*.osu`. Never yields nothing.

    `format` overrides detection for a file, and picks that format's files in a folder.
    `exclude` is a folder to leave out. With `passed_over`, the songs and archives that chartkit
    cannot read come last. Where there is nothing else, they always come, as errors.
    """
    given = os.fspath(path)
    forced = registry.format_named(format) if format else None
    search = _Search(
        forced, options or ReadOptions(), exclude and _real(exclude), time.monotonic_ns()
    )
    search.options.check()
    matches = matching_paths(given)

    nothing = True
    unread: list[Found] = []
    for found in search.everything(matches, exact=matches == [given]):
        if found.passed_over:
            unread.append(found)
        else:
            nothing = False
            yield found
    if nothing or passed_over:
        yield from (replace(found, passed_over=not nothing) for found in unread)
    if nothing and not unread:
        cause = "there are no charts in here" if matches else "no file matches this pattern"
        yield _failed(ReadError(cause, given))


def matching_paths(given: str) -> list[str]:
    """The paths that `given` stands for. Windows shells leave patterns to the program."""
    if os.path.lexists(given) or not re.search(r"[*?]", given):
        return [given]
    # Brackets are common in chart names.
    return sorted(glob.glob(given.replace("[", "[[]"), recursive=True))


def _real(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def _failed(error: ChartkitError) -> Found:
    return Found(Place(""), (), (error.path,), error=error)


def _passed_over(cause: str, label: str) -> Found:
    return replace(_failed(ReadError(cause, label)), passed_over=True)


@dataclass(frozen=True)
class _Search:
    forced: Format | None
    options: ReadOptions
    exclude: str
    visit: int

    def everything(self, matches: list[str], exact: bool) -> Iterator[Found]:
        files: dict[str, list[str]] = {}
        for match in matches:
            if os.path.isfile(match) and suffix_of(match) not in archive_suffixes():
                files.setdefault(os.path.dirname(match), []).append(os.path.basename(match))
            else:
                yield from self.container(match, keep_name=len(matches) > 1)
        for folder, names in files.items():
            yield from self.files(folder, names, exact)

    def files(self, folder: str, names: list[str], exact: bool) -> Iterator[Found]:
        place = Place(folder, tuple(names), visit=self.visit)
        for found in self._survey(place, "", names, (), exact):
            yield replace(found, named=True)

    def container(self, path: str, keep_name: bool) -> Iterator[Found]:
        folder, name = os.path.split(path)
        if os.path.isdir(path):
            own = (Path(os.path.abspath(path)).name,)
            yield from self._walk(Place(path, visit=self.visit), "", own, int(not keep_name))
        elif os.path.isfile(path):
            place = Place(folder, (name,), (name,), self.visit)
            yield from self._archive(place, (os.path.splitext(name)[0],), int(not keep_name), path)
        else:
            cause = (
                "this is not a file" if os.path.exists(path) else "there is no such file or folder"
            )
            yield _failed(ReadError(cause, path))

    def _archive(
        self, place: Place, trail: tuple[str, ...], top: int, label: str
    ) -> Iterator[Found]:
        is_empty = True
        for found in self._walk(place, "", trail, top):
            is_empty = False
            yield found
        if is_empty and not self.forced:
            yield _passed_over("there are no charts in here", label)

    def _walk(self, place: Place, folder: str, trail: tuple[str, ...], top: int) -> Iterator[Found]:
        """`trail` names the folders down to this one. A copy of the tree drops the `top` few."""
        try:
            tree = place.open()
            limits.check(len(trail), limits.FOLDER_DEPTH, "folders deep", tree.label(folder))
            entries = sorted(tree.entries(folder).items())
        except ChartkitError as error:
            yield _failed(error)
            return
        entries = [entry for entry in entries if not entry[0].startswith(_PASSED_OVER)]
        warnings = tree.warnings if isinstance(tree, ZipTree) else ()
        names = [name for name, is_folder in entries if not is_folder]
        for found in self._survey(place, folder, names, trail, exact=False):
            mirror = found.mirror[top:] or found.mirror
            yield replace(found, mirror=mirror, warnings=(*warnings, *found.warnings))

        for name, is_folder in entries:
            path = posixpath.join(folder, name)
            if not is_folder:
                if suffix_of(name) in archive_suffixes():
                    inner = place._replace(archives=(*place.archives, path))
                    yield from self._archive(
                        inner, (*trail, os.path.splitext(name)[0]), top, tree.label(path)
                    )
            elif not isinstance(tree, DiskTree):
                # An archive often holds one folder that only repeats its name, or is a number.
                wraps = not folder and len(entries) == 1 and (name.isdigit() or name == trail[-1])
                yield from self._walk(place, path, trail if wraps else (*trail, name), top)
            elif tree.is_link(path):
                try:  # What a link inside the tree leads to is found where it really is.
                    tree.checked(path)
                except ChartkitError as error:
                    yield _failed(error)
            elif not self.exclude or _real(tree.label(path)) != self.exclude:
                yield from self._walk(place, path, (*trail, name), top)

    def _survey(
        self, place: Place, folder: str, names: Sequence[str], trail: tuple[str, ...], exact: bool
    ) -> Iterator[Found]:
        tree = place.open()
        sources = (Source(tree, posixpath.join(folder, name), self.options) for name in names)
        songs, errors = gather(sources, self.forced, exact)
        yield from map(_failed, errors)
        for name in () if exact else names:
            if cause := why_unread(suffix_of(name)):
                yield _passed_over(cause, tree.label(posixpath.join(folder, name)))
        for song in songs:
            up = song.format.reach(_folder_names(place, folder))
            found = Found(
                place,
                tuple(song.paths),
                tuple(map(tree.label, song.paths)),
                song.format.name,
                self.options,
                song.lyrics,
                tuple(song.hidden),
                _mirror(song, trail, up, alone=len(songs) == 1),
                key=song.key,
                warnings=tuple(
                    f"{tree.label(path)}: the game ignores this until .txt is taken off its name"
                    for path in song.paths
                    if intended_name(path) != path
                ),
            )
            yield _reaching(found, up - len(Path(folder).parts))


def _mirror(song: Group, trail: tuple[str, ...], up: int, alone: bool) -> tuple[str, ...]:
    """A song alone in its folder takes that folder's place. Others get one each, inside it.

    The folders of a game's fixed layout, such as a mod's `data`, are not part of the song's path.
    """
    fixed = max(len(trail) - max(up, _LAYOUT_DEPTH if up else 0), 1)
    kept = (*trail[:fixed], *(n for n in trail[fixed:] if n.lower() not in _LAYOUT_FOLDERS))
    if alone and kept:
        return kept
    # What a song's file names have in common is its own name, less the difficulties.
    columns = zip(*map(posixpath.basename, song.paths), strict=False)
    shared = "".join(chars[0] for chars in takewhile(lambda chars: len(set(chars)) == 1, columns))
    name = song.stem if len(song.paths) == 1 or len(shared) < 3 else shared
    return (*kept, without_difficulty(name).rstrip(" -_(."))


def _folder_names(place: Place, folder: str) -> tuple[str, ...]:
    above = () if place.archives else Path(os.path.abspath(place.root)).parts[1:]
    return (*above, *filter(None, folder.split("/")))


def _reaching(found: Found, levels: int) -> Found:
    """Widen a folder on disk to where the game's fixed layout keeps the rest of the song."""
    place = found.place
    if levels <= 0 or place.archives:
        return found
    below = "/".join(Path(os.path.abspath(place.root)).parts[-levels:])
    root = os.path.normpath(os.path.join(place.root, *[os.pardir] * levels))

    def moved(paths: Sequence[str]) -> tuple[str, ...]:
        return tuple(path and f"{below}/{path}" for path in paths)

    place = Place("" if root == os.curdir else root, moved(place.given), visit=place.visit)
    lyrics = moved([found.lyrics])[0]
    return replace(
        found, place=place, paths=moved(found.paths), lyrics=lyrics, hidden=moved(found.hidden)
    )
