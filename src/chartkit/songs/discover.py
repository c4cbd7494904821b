"""Find the songs in a file, a folder, an archive or a tree of them, and the files of each."""

from __future__ import annotations

import glob
import os
import posixpath
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from pathlib import Path
from typing import NamedTuple

from chartkit import limits
from chartkit.documents.source import ReadOptions, Source, Tree, folded, intended_name
from chartkit.documents.text import without_difficulty
from chartkit.errors import ChartkitError, ReadError
from chartkit.formats import registry
from chartkit.formats.base import Format
from chartkit.songs.folder import AUDIO_FILE, archive_suffixes, chart_suffixes, suffix_of
from chartkit.songs.trees import DiskTree, InMemory, TreeLocation, ZipTree, real_path

LYRICS_FORMAT = "lrc"
_LYRICS_FILE = re.compile(r"(?is).+\.e?lrc(\.txt)?")
_MENTION = re.compile(r'(?i)([^\n:;"/\\]{1,200})\.(?:(e?lrc)|ogg|mp3|wav|flac|opus)\b')
_UNOPENED_ARCHIVES = (".rar", ".7z", ".lzh", ".tar", ".gz", ".tgz", ".xz")
_UNREAD_CHARTS = {
    ".bmson": "bmson",
    ".dtx": "DTXMania",
    ".ksf": "Kick It Up",
    ".ksh": "K-Shoot MANIA",
    ".ojn": "O2Jam",
    ".sma": "StepMania AMX",
    ".sng": "packed Clone Hero",
    ".tja": "Taikojiro",
    ".ucs": "Pump It Up UCS",
}

_LAYOUT_FOLDERS = ("data", "songs", "charts", "mods", "assets", "preload", "shared")
_LAYOUT_DEPTH = 5
# What macOS adds to archives, version control, and our own unfinished output.
_PASSED_OVER = ("._", "__MACOSX", ".git", ".chartkit-")


class SongFiles:
    """The paths of one song's files."""

    def __init__(self, format: Format, key: str) -> None:
        self.format, self.key = format, key
        self.paths: list[str] = []
        self.hidden: list[str] = []
        self.lyrics = ""
        self.lyric_stems: list[str] = []

    @property
    def stem(self) -> str:
        return _stem(self.paths[0])


def _stem(path: str) -> str:
    return posixpath.splitext(intended_name(posixpath.basename(path)))[0]


def why_unread(suffix: str) -> str:
    """Why a song or an archive with this suffix cannot be read. Empty for any other file."""
    if suffix in _UNOPENED_ARCHIVES:
        return "only ZIP archives can be opened; unpack this and give its folder"
    if suffix in _UNREAD_CHARTS:
        return f"chartkit does not read {_UNREAD_CHARTS[suffix]} charts ({suffix})"
    return ""


def group_song_files(
    sources: Iterable[Source], forced: Format | None, exact: bool
) -> tuple[list[SongFiles], list[ChartkitError]]:
    """The songs that `sources` make up. `exact`: the file was named, so it must be a chart."""
    groups: dict[tuple[str, str], SongFiles] = {}
    errors = []
    source = None
    for source in sources:
        try:
            record = _named_format(source, forced) if exact else _format_of(source, forced)
            if record:
                key = record.song_key(source.with_encodings(record.legacy_encodings))
                identity = record.family, key if record.one_chart_a_file else source.name
                group = groups.setdefault(identity, SongFiles(record, key))
                group.paths.append(source.path)
                group.lyric_stems += _lyric_stems(source)
        except ChartkitError as error:
            errors.append(error)
    songs = _without_hidden(list(groups.values()))
    return _with_lyrics(songs, source.tree, source.folder, exact) if source else [], errors


def _named_format(source: Source, forced: Format | None) -> Format:
    if (cause := why_unread(source.suffix)) and (source.suffix in _UNOPENED_ARCHIVES or not forced):
        raise source.error(cause)
    return forced or registry.detect(source)


def _format_of(source: Source, forced: Format | None) -> Format | None:
    if source.suffix not in (forced.suffixes if forced else chart_suffixes()):
        return None
    meant = intended_name(source.name)
    if meant != source.name and source.tree.find(source.folder, meant):
        return None  # It is a copy of the chart beside it.
    if any(record.companion(source) for record in registry.formats_with_suffix(source.suffix)):
        return None
    record = registry.recognise(source)
    return None if forced and record and record.family != forced.family else record


def _without_hidden(songs: list[SongFiles]) -> list[SongFiles]:
    """Drop each file that its game would pass over for another of the same song."""
    by_stem = {(song.format.name, song.stem.casefold()): song for song in songs}
    by_key = {(song.format.name, song.key): song for song in songs}
    preferred = {
        (song.format.name, song.stem.casefold()): song
        for song in songs
        if suffix_of(song.paths[0]) == song.format.preferred_suffix
    }
    kept = []
    for song in songs:
        rival, stem, winner = song.format.hidden_by, song.stem.casefold(), None
        while rival:  # A rival may itself give way to another format.
            winner = by_stem.get((rival, stem)) or by_key.get((rival, song.key)) or winner
            rival = registry.format_named(rival).hidden_by
        winner = winner or preferred.get((song.format.name, stem))
        if winner and winner is not song:
            winner.hidden += song.paths
        else:
            kept.append(song)
    return kept


def _lyric_stems(source: Source) -> list[str]:
    """What this chart's .lrc may be called: what the chart says, its own name, or its audio's."""
    if not source.matching(_LYRICS_FILE):
        return []
    mentions = [(stem.strip(), lyrics) for stem, lyrics in _MENTION.findall(source.head)]
    # "Artist - Title (Creator) [Hard]" also goes by "Artist - Title".
    cuts = [source.stem[: match.start()] for match in re.finditer(r" [(\[]", source.stem)]
    named = (stem for stem, lyrics in mentions if lyrics)
    return [*named, source.stem, *reversed(cuts), *(stem for stem, _ in mentions)]


def _with_lyrics(songs: list[SongFiles], tree: Tree, folder: str, exact: bool) -> list[SongFiles]:
    """Give each chart its .lrc. Only those that belong to no chart stay songs of their own."""
    files = {folded(_stem(name)): name for name in reversed(tree.matching(folder, _LYRICS_FILE))}
    charts = [song for song in songs if song.format.name != LYRICS_FORMAT] if files else []
    # Some charts name their audio too far down to be seen here; a folder's only audio is theirs.
    audio = tree.matching(folder, AUDIO_FILE) if len(charts) == 1 else ()
    for song in charts:
        stems = [*song.lyric_stems, *map(_stem, audio if len(audio) == 1 else ())]
        if song.format.guesses_media and len(charts) == len(files) == 1 and not exact:
            stems += files
        if name := next(filter(None, (files.get(folded(stem)) for stem in stems)), None):
            song.lyrics = posixpath.join(folder, name)
    taken = {song.lyrics for song in songs}
    return [song for song in songs if song.paths[0] not in taken]


class SongLocation(NamedTuple):
    """The files of one song, not yet read. With `error`, something that could not be looked at."""

    place: TreeLocation
    paths: tuple[str, ...]
    labels: tuple[str, ...]
    format: str = ""
    options: ReadOptions = ReadOptions()
    lyrics: str = ""  # The path of the .lrc that belongs to it.
    hidden: tuple[str, ...] = ()  # Charts beside it that the game passes over in its favour.
    mirror: tuple[str, ...] = ()  # The names of the folders from the source down to the song.
    named: bool = False  # The user gave its files by name, and not a folder or an archive.
    key: str = ""  # Its format's `song_key`.
    variations: tuple[SongLocation, ...] = ()  # See `join_variations`.
    warnings: tuple[str, ...] = ()
    error: ChartkitError | None = None
    passed_over: bool = False  # `error` says why it is left out, which is no failure of the run.

    def sources(self, paths: Sequence[str] | None = None) -> list[Source]:
        tree = self.place.open()
        legacy = registry.format_named(self.format).legacy_encodings
        options = self.options._replace(legacy_encodings=legacy)
        return [Source(tree, path, options) for path in (self.paths if paths is None else paths)]


def find_songs(
    path: str | os.PathLike[str] | InMemory,
    format: str | None = None,
    options: ReadOptions | None = None,
    exclude: str = "",
    *,
    passed_over: bool = False,
) -> Iterator[SongLocation]:
    """Each song at `path`, which may be a pattern such as `*.osu`. Never yields nothing.

    `format` overrides detection for a file, and picks that format's files in a folder.
    `exclude` is a folder to leave out. With `passed_over`, the songs and archives that chartkit
    cannot read come last. Where there is nothing else, they always come, as errors.
    """
    forced = registry.format_named(format) if format else None
    search = _Search(
        forced, options or ReadOptions(), exclude and real_path(exclude), time.monotonic_ns()
    )
    search.options.check()
    if isinstance(path, InMemory):
        given, matches, songs = path.name, [path.name], search.in_memory(path)
    else:
        given = os.fspath(path)
        matches = matching_paths(given)
        songs = search.everything(matches, exact=matches == [given])

    nothing = True
    unread: list[SongLocation] = []
    for found in songs:
        if found.passed_over:
            unread.append(found)
        else:
            nothing = False
            yield found
    if nothing or passed_over:
        yield from (found._replace(passed_over=not nothing) for found in unread)
    if nothing and not unread:
        cause = "there are no charts in here" if matches else "no file matches this pattern"
        yield _failed(ReadError(cause, given))


def join_variations(songs: Iterable[SongLocation]) -> Iterator[SongLocation]:
    """`songs`, with each V-Slice song's variations made part of it, as an archive needs them."""

    def folder_of(found: SongLocation) -> object:
        if found.error or not registry.format_named(found.format).variations:
            return object()
        return found.place, posixpath.dirname(found.paths[0])

    for _, beside in groupby(songs, folder_of):
        by_key: dict[str, list[SongLocation]] = {}
        for found in beside:
            by_key.setdefault(found.key, []).append(found)
        for key, group in by_key.items():
            first, *others = sorted(group, key=lambda found: sum(map(len, found.paths)))
            # A variation's file is named like the default's, with an ending added.
            if others and all(
                _stem(o.paths[0]).startswith(f"{_stem(first.paths[0])}-") for o in others
            ):
                labels = (*first.labels, *(label for other in others for label in other.labels))
                mirror = (*first.mirror[:-1], key)
                yield first._replace(variations=tuple(others), labels=labels, mirror=mirror)
            else:
                yield from group


def matching_paths(given: str) -> list[str]:
    """The paths that `given` stands for. Windows shells leave patterns to the program."""
    if os.path.lexists(given) or not re.search(r"[*?]", given):
        return [given]
    # Brackets are common in chart names.
    return sorted(glob.glob(given.replace("[", "[[]"), recursive=True))


def _failed(error: ChartkitError) -> SongLocation:
    return SongLocation(TreeLocation(""), (), (error.path,), error=error)


def _passed_over(cause: str, label: str) -> SongLocation:
    return _failed(ReadError(cause, label))._replace(passed_over=True)


class _Search(NamedTuple):
    forced: Format | None
    options: ReadOptions
    exclude: str
    visit: int

    def everything(self, matches: list[str], exact: bool) -> Iterator[SongLocation]:
        files: dict[str, list[str]] = {}
        for match in matches:
            if os.path.isfile(match) and suffix_of(match) not in archive_suffixes():
                files.setdefault(os.path.dirname(match), []).append(os.path.basename(match))
            else:
                yield from self.container(match)
        for folder, names in files.items():
            yield from self.files(folder, names, exact)

    def files(self, folder: str, names: list[str], exact: bool) -> Iterator[SongLocation]:
        place = TreeLocation(folder, tuple(names), visit=self.visit)
        for found in self._survey(place, "", names, (), exact):
            yield found._replace(named=True)

    def in_memory(self, file: InMemory) -> Iterator[SongLocation]:
        place = TreeLocation("", (), (file.name,), self.visit, file)
        if file.is_archive:
            return self._archive(place, (os.path.splitext(file.name)[0],), file.name)
        return self._survey(place, "", [file.name], (), exact=True)

    def container(self, path: str) -> Iterator[SongLocation]:
        folder, name = os.path.split(path)
        if os.path.isdir(path):
            own = (Path(os.path.abspath(path)).name,)
            yield from self._walk(TreeLocation(path, visit=self.visit), "", own)
        elif os.path.isfile(path):
            place = TreeLocation(folder, (name,), (name,), self.visit)
            yield from self._archive(place, (os.path.splitext(name)[0],), path)
        else:
            cause = (
                "this is not a file" if os.path.exists(path) else "there is no such file or folder"
            )
            yield _failed(ReadError(cause, path))

    def _archive(
        self, place: TreeLocation, trail: tuple[str, ...], label: str
    ) -> Iterator[SongLocation]:
        is_empty = True
        for found in self._walk(place, "", trail):
            is_empty = False
            yield found
        if is_empty and not self.forced:
            yield _passed_over("there are no charts in here", label)

    def _walk(
        self, place: TreeLocation, folder: str, trail: tuple[str, ...]
    ) -> Iterator[SongLocation]:
        """`trail` names the folders down to this one."""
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
            yield found._replace(warnings=(*warnings, *found.warnings))

        for name, is_folder in entries:
            path = posixpath.join(folder, name)
            if not is_folder:
                if suffix_of(name) in archive_suffixes():
                    inner = place._replace(archives=(*place.archives, path))
                    yield from self._archive(
                        inner, (*trail, os.path.splitext(name)[0]), tree.label(path)
                    )
            elif not isinstance(tree, DiskTree):
                # An archive often holds one folder that only repeats its name, or is a number.
                wraps = not folder and len(entries) == 1 and (name.isdigit() or name == trail[-1])
                yield from self._walk(place, path, trail if wraps else (*trail, name))
            elif tree.is_link(path):
                try:  # What a link inside the tree leads to is found where it really is.
                    tree.checked(path)
                except ChartkitError as error:
                    yield _failed(error)
            elif tree.real_path(path) != self.exclude:
                yield from self._walk(place, path, (*trail, name))

    def _survey(
        self,
        place: TreeLocation,
        folder: str,
        names: Sequence[str],
        trail: tuple[str, ...],
        exact: bool,
    ) -> Iterator[SongLocation]:
        tree = place.open()
        sources = (Source(tree, posixpath.join(folder, name), self.options) for name in names)
        songs, errors = group_song_files(sources, self.forced, exact)
        yield from map(_failed, errors)
        for name in () if exact else names:
            if cause := why_unread(suffix_of(name)):
                yield _passed_over(cause, tree.label(posixpath.join(folder, name)))
        for song in songs:
            up = song.format.reach(_folder_names(place, folder))
            found = SongLocation(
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


def _mirror(song: SongFiles, trail: tuple[str, ...], up: int, alone: bool) -> tuple[str, ...]:
    """A song alone in its folder takes that folder's place. Others get one each, inside it.

    The folders of a game's fixed layout, such as a mod's `data`, are not part of the song's path.
    """
    fixed = max(len(trail) - max(up, _LAYOUT_DEPTH if up else 0), 1)
    kept = (*trail[:fixed], *(n for n in trail[fixed:] if n.lower() not in _LAYOUT_FOLDERS))
    if up == 2 and len(kept) > 2 and trail[-2].lower() == "charts":  # A Codename song's variant.
        kept = (*kept[:-2], "-".join(kept[-2:]))
    if alone and kept:
        return kept
    if up and len(kept) > 1:  # A song's variations are songs of the mod, like any other.
        kept = kept[:-1]
    # What a song's file names have in common is its own name, less the difficulties.
    columns = zip(*map(posixpath.basename, song.paths), strict=False)
    shared = "".join(chars[0] for chars in takewhile(lambda chars: len(set(chars)) == 1, columns))
    name = song.stem if len(song.paths) == 1 or len(shared) < 3 else shared
    if song.format.variations:
        name = name.replace(f"{song.key}-chart", song.key, 1)
    return (*kept, without_difficulty(name).rstrip(" -_(."))


def _folder_names(place: TreeLocation, folder: str) -> tuple[str, ...]:
    above = () if place.archives else Path(os.path.abspath(place.root)).parts[1:]
    return (*above, *filter(None, folder.split("/")))


def _reaching(found: SongLocation, levels: int) -> SongLocation:
    """Widen a folder on disk to where the game's fixed layout keeps the rest of the song."""
    place = found.place
    if levels <= 0 or place.archives:
        return found
    below = "/".join(Path(os.path.abspath(place.root)).parts[-levels:])
    root = os.path.normpath(os.path.join(place.root, *[os.pardir] * levels))

    def moved(paths: Sequence[str]) -> tuple[str, ...]:
        return tuple(path and f"{below}/{path}" for path in paths)

    place = TreeLocation("" if root == os.curdir else root, moved(place.given), visit=place.visit)
    lyrics = moved([found.lyrics])[0]
    return found._replace(
        place=place, paths=moved(found.paths), lyrics=lyrics, hidden=moved(found.hidden)
    )
