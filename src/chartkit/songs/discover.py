"""Find the songs in a file, a folder, an archive or a tree of them."""

from __future__ import annotations

import glob
import os
import posixpath
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from chartkit import limits
from chartkit.errors import ChartkitError, ReadError
from chartkit.formats import registry
from chartkit.formats.base import Format
from chartkit.formats.source import ReadOptions, Source, Tree
from chartkit.songs.trees import DiskTree, Place, ZipTree, is_inside

LYRICS_FORMAT = "lrc"
_LYRICS_FILE = re.compile(r"(?is).+\.e?lrc")
_LAYOUT_FOLDERS = ("data", "songs", "charts")
_MENTIONED = re.compile(r'(?i)([^\n:;"/\\]{1,200})\.(?:e?lrc|ogg|mp3|wav|flac|opus)\b')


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
    warnings: tuple[str, ...] = ()
    error: ChartkitError | None = None

    def sources(self, paths: Sequence[str] | None = None) -> list[Source]:
        tree = self.place.open()
        return [
            Source(tree, path, self.options) for path in (self.paths if paths is None else paths)
        ]


@cache
def archive_suffixes() -> frozenset[str]:
    return frozenset({".zip", ".olz", *(f.archive for f in registry.all_formats().values())} - {""})


@cache
def chart_suffixes() -> frozenset[str]:
    return frozenset(s for record in registry.all_formats().values() for s in record.suffixes)


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def find_songs(
    path: str | os.PathLike[str],
    format: str | None = None,
    options: ReadOptions | None = None,
    exclude: str = "",
) -> Iterator[Found]:
    """Each song at `path`, which may be a pattern such as `*.osu`. Never yields nothing.

    `format` overrides detection for a file, and picks that format's files in a folder.
    `exclude` is a folder to leave out.
    """
    given = os.fspath(path)
    forced = registry.format_named(format) if format else None
    search = _Search(forced, options or ReadOptions(), exclude, time.monotonic_ns())
    search.options.check()
    if os.path.lexists(given) or not re.search(r"[*?]", given):
        matches = [given]
    else:  # Windows shells leave patterns to the program. Brackets are common in chart names.
        matches = sorted(glob.glob(given.replace("[", "[[]"), recursive=True))

    nothing = True
    files: dict[str, list[str]] = {}
    for match in matches:
        if os.path.isfile(match) and suffix_of(match) not in archive_suffixes():
            files.setdefault(os.path.dirname(match), []).append(os.path.basename(match))
            continue
        for found in search.container(match, keep_name=len(matches) > 1):
            nothing = False
            yield found
    for folder, names in files.items():
        for found in search.files(folder, names, exact=matches == [given]):
            nothing = False
            yield found
    if nothing:
        cause = "there are no charts in here" if matches else "no file matches this pattern"
        yield _failed(ReadError(cause, given))


def _failed(error: ChartkitError) -> Found:
    return Found(Place(""), (), (error.path,), error=error)


@dataclass(frozen=True)
class _Search:
    forced: Format | None
    options: ReadOptions
    exclude: str
    visit: int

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
            yield from self._walk(place, "", (os.path.splitext(name)[0],), int(not keep_name))
        else:
            cause = (
                "this is not a file" if os.path.exists(path) else "there is no such file or folder"
            )
            yield _failed(ReadError(cause, path))

    def _walk(self, place: Place, folder: str, trail: tuple[str, ...], top: int) -> Iterator[Found]:
        """`trail` names the folders down to this one. A copy of the tree drops the `top` few."""
        try:
            tree = place.open()
            limits.check(len(trail), limits.FOLDER_DEPTH, "folders deep", tree.label(folder))
            listed = sorted(tree.entries(folder).items())
        except ChartkitError as error:
            yield _failed(error)
            return
        # Names like these are what macOS adds to archives, and our own unfinished output.
        listed = [
            (n, is_dir)
            for n, is_dir in listed
            if not n.startswith(("._", ".chartkit-", ".git", "__MACOSX"))
        ]
        names = [name for name, is_folder in listed if not is_folder]
        for found in self._survey(place, folder, names, trail, exact=False):
            ignored = tree.ignored if isinstance(tree, ZipTree) else []
            warning = f"{tree.label('')}: ignored {len(ignored)} entries that point outside it"
            warnings = (*found.warnings, warning) if ignored else found.warnings
            yield replace(found, mirror=found.mirror[top:] or found.mirror, warnings=warnings)
        for name, is_folder in listed:
            path = posixpath.join(folder, name)
            if is_folder and isinstance(tree, DiskTree) and tree.is_link(path):
                if not is_inside(tree.label(path), tree.label("")):
                    yield _failed(
                        ReadError(
                            "this is a link to outside the source, so it was not read",
                            tree.label(path),
                        )
                    )
            elif is_folder and not self._is_excluded(tree, path):
                # An archive often holds one folder that only repeats its name, or is a number.
                wrapper = bool(place.archives) and not folder and len(listed) == 1
                same = wrapper and (name.isdigit() or name == trail[-1])
                yield from self._walk(place, path, trail if same else (*trail, name), top)
            elif not is_folder and suffix_of(name) in archive_suffixes():
                inner = place._replace(archives=(*place.archives, path))
                yield from self._walk(inner, "", (*trail, os.path.splitext(name)[0]), top)

    def _is_excluded(self, tree: Tree, path: str) -> bool:
        on_disk = bool(self.exclude) and isinstance(tree, DiskTree)
        return on_disk and os.path.abspath(tree.label(path)) == os.path.abspath(self.exclude)

    def _survey(
        self, place: Place, folder: str, names: Sequence[str], trail: tuple[str, ...], exact: bool
    ) -> Iterator[Found]:
        """The songs that `names` make up. `exact`: the file was named, so it must be a chart."""
        tree = place.open()
        songs: dict[tuple[str, str], _Song] = {}
        for name in names:
            source = Source(tree, posixpath.join(folder, name), self.options)
            if not exact and source.suffix not in chart_suffixes():
                continue
            try:
                record = self._format_of(source, exact)
                if record is None:
                    continue
                key = record.song_key(source)
                song = _Song(record, key, [source.path], _lyric_stems(source))
                song = songs.setdefault(
                    (record.family, key if record.one_chart_a_file else name), song
                )
                if song.paths[0] != source.path:
                    song.paths.append(source.path)
                    song.lyric_stems += _lyric_stems(source)
            except ChartkitError as error:
                yield _failed(error)

        kept = _with_lyrics(_without_hidden(list(songs.values())), tree, folder)
        for song in kept:
            up = song.format.reach(_folder_names(place, folder))
            found = Found(
                place,
                tuple(song.paths),
                tuple(map(tree.label, song.paths)),
                song.format.name,
                self.options,
                song.lyrics,
                tuple(song.hidden),
                _mirror(song, trail, up, alone=len(kept) == 1),
            )
            yield _reaching(found, up - len(Path(folder).parts))

    def _format_of(self, source: Source, exact: bool) -> Format | None:
        if exact:
            return self.forced or registry.detect(source)
        if self.forced and source.suffix not in self.forced.suffixes:
            return None
        if any(record.companion(source) for record in registry.formats_with_suffix(source.suffix)):
            return None
        record = registry.recognise(source)
        return None if self.forced and record and record.family != self.forced.family else record


@dataclass
class _Song:
    format: Format
    key: str
    paths: list[str]
    lyric_stems: list[str]
    lyrics: str = ""
    hidden: tuple[str, ...] = ()

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.paths[0])[0].casefold()


def _without_hidden(songs: list[_Song]) -> list[_Song]:
    """Drop each file that its game would pass over for another of the same song."""
    by_mark = {
        (s.format.name, mark): s for s in songs for mark in (("key", s.key), ("stem", s.stem))
    }
    kept = []
    for song in songs:
        marks = ((song.format.hidden_by, mark) for mark in (("stem", song.stem), ("key", song.key)))
        if winner := next(filter(None, map(by_mark.get, marks)), None):
            winner.hidden += tuple(song.paths)
        else:
            kept.append(song)
    return kept


def _lyric_stems(source: Source) -> list[str]:
    """What an .lrc of this chart may be called: as the chart says, as it is, or as its audio is."""
    if not source.matching(_LYRICS_FILE):
        return []
    mentions = sorted(
        _MENTIONED.finditer(source.head), key=lambda m: not m[0].lower().endswith("lrc")
    )
    named = [match[1].strip() for match in mentions]
    cuts = [source.stem[: match.start()] for match in re.finditer(r" [(\[]", source.stem)]
    first = named[:1] if mentions and mentions[0][0].lower().endswith("lrc") else []
    return [stem.casefold() for stem in (*first, source.stem, *reversed(cuts), *named)]


def _with_lyrics(songs: list[_Song], tree: Tree, folder: str) -> list[_Song]:
    """Give each chart its .lrc. Only those that belong to no chart stay songs of their own."""
    files = {os.path.splitext(n)[0].casefold(): n for n in tree.matching(folder, _LYRICS_FILE)}
    for song in songs:
        if song.format.name != LYRICS_FORMAT:
            name = next(filter(None, map(files.get, song.lyric_stems)), "")
            song.lyrics = name and posixpath.join(folder, name)
    taken = {song.lyrics for song in songs}
    return [song for song in songs if song.paths[0] not in taken]


def _mirror(song: _Song, trail: tuple[str, ...], up: int, alone: bool) -> tuple[str, ...]:
    """A song alone in its folder takes that folder's place. Others get one each, inside it.

    The folders of a game's fixed layout, such as a mod's `data`, are not part of the song's path.
    """
    kept = [
        name
        for at, name in enumerate(trail)
        if not at or at < len(trail) - up or name.lower() not in _LAYOUT_FOLDERS
    ]
    if alone and kept:
        return tuple(kept)
    stem = posixpath.splitext(posixpath.basename(song.paths[0]))[0]
    return (*kept, stem.rpartition(" [")[0] or stem)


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
