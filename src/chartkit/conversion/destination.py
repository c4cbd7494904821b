"""Where output goes, and in which format."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from chartkit.documents.source import intended_name
from chartkit.documents.text import Names, safe_name
from chartkit.errors import ChartkitError
from chartkit.formats import registry
from chartkit.formats.base import Format, Scan
from chartkit.songs.discover import SongLocation
from chartkit.songs.folder import AUDIO_FILE, archive_suffixes, chart_suffixes, suffix_of
from chartkit.songs.saving import rivals_of
from chartkit.songs.sources import same_file

# Charts that cannot share a song go to further folders, named like this.
_PART = "{} (part {})"
_PART_ENDING = re.compile(r"(?i) \(part (\d+)\)$")
# The pack of songs that came in no folder.
_UNNAMED_PACK = "Ports"

_Folders = tuple[str, ...]


class Destination(NamedTuple):
    """One song's place. Nothing is written outside `root`."""

    root: str
    folder: str = ""  # The song's folder below the root, in the game's layout. "" for loose files.
    file_name: str = ""  # The name for a loose chart file, or for the archive.
    archive: bool = False
    pack: str = ""  # The name of the pack or mod that the song is part of. No other has it.
    song_id: str = ""  # Set where `folder` is a mod of several songs: this one's id in it.
    own_mod: bool = False  # That mod is a copy of the one that the song came from.

    @property
    def loose(self) -> bool:
        return not self.folder and not self.archive

    def warnings(self, target: Format) -> list[str]:
        """What to say of a file name that the user chose, and that the game may pass over."""
        if not (self.loose and target.one_file_a_folder):
            return []
        rivals = rivals_of(os.path.join(self.root, self.file_name))
        cause = (
            "the game loads only one of them from a song's folder, so give each a folder of its own"
        )
        return [f"{rivals[0]} is beside {self.file_name}; {cause}"] if rivals else []

    def place_of(self, number: int) -> str:
        """The path below the root of the song's `number`th folder or archive."""
        stem, suffix = posixpath.splitext(self.file_name)
        if self.archive:
            return (stem if number == 1 else _PART.format(stem, number)) + suffix
        return self.folder if number == 1 else _PART.format(self.folder or stem, number)


def is_file(dest: str) -> bool:
    return suffix_of(dest) in chart_suffixes() | archive_suffixes() and not os.path.isdir(dest)


def choose_target(dest: str | None, to: str | None) -> Format:
    target = registry.format_named(to) if to else None
    if target is None and dest and is_file(dest):
        target = registry.target_for_suffix(suffix_of(dest))
    names = registry.choices(registry.target_formats())
    if target and target.read_only:
        raise ChartkitError(
            f"chartkit reads {target.name} but does not write it; choose from {names}"
        )
    if target is None:
        raise ChartkitError(
            f"say which format to write with --to ({names}), or give DEST an ending such as .sm"
        )
    return target


def file_destination(dest: str) -> Destination:
    root, name = os.path.split(dest)
    return Destination(root, file_name=name, archive=suffix_of(name) in archive_suffixes())


def default_folder(source: str, target: Format) -> str:
    """Beside a folder or an archive: `pack` becomes `pack-sm`."""
    path = os.path.normpath(source)
    if os.path.basename(path) in (os.curdir, os.pardir):
        path = os.path.abspath(path)
    if re.search(r"[*?]", path) and not os.path.lexists(path):
        return target.name
    return f"{path if os.path.isdir(path) else os.path.splitext(path)[0]}-{target.name}"


def _folder_name(name: str) -> str:
    return _PART_ENDING.sub(r" part \1", safe_name(name, length=80))


def _pack_names(songs: Sequence[SongLocation]) -> dict[_Folders, str]:
    """The name of the pack that each folder with songs in it belongs to.

    A folder that lies in a pack and holds just one song, or one mapset of several, is part of it.
    """
    song_folders: dict[_Folders, set[object]] = defaultdict(set)
    for found in songs:
        song_folders[found.mirror[:-1]].add((found.place, posixpath.dirname(found.paths[0])))
    names, packs = Names(), dict[_Folders, str]()
    for folder, inside in sorted(song_folders.items()):
        above = (folder[:depth] for depth in reversed(range(len(folder))))
        outer = next(filter(packs.__contains__, above), None)
        if outer is not None and len(inside) == 1:
            packs[folder] = packs[outer]
        else:
            name = folder[-1] if folder else _UNNAMED_PACK
            packs[folder] = names.take(_folder_name(name))
    return packs


def install_help(target: Format, archives: bool = False) -> str:
    """Where the user must put the output so that the game finds it. Empty if there is no game."""
    layout = target.layout
    if archives and layout.install and not layout.install_archive:
        return f"Unpack each archive into a folder of its own. {layout.install}"
    return layout.install_archive if archives else layout.install


class OutputLayout:
    """Gives each song of a source a place where its game finds it, the same on every run."""

    def __init__(
        self, root: str, beside: bool, target: Format, archives: bool, rate: float = 1
    ) -> None:
        self.root, self.beside, self._target, self._archives = root, beside, target, archives
        self._copy_mark = target.name if rate == 1 else f"{rate:g}x"
        self._simfiles: dict[str, str] = {}  # The one that this run puts in each folder.
        self._names = Names()

    def places(self, songs: Sequence[SongLocation]) -> list[Destination]:
        """A place for each song. It takes all of a source's songs to tell what its packs are."""
        readable = [found for found in songs if not found.error]
        packs = _pack_names(readable)
        scan = self._target.layout.scan
        has_pack_folders = scan is Scan.PACKS and self._is_songs_folder(len(set(packs.values())))
        wrappers = len(os.path.commonprefix(list(packs)))  # noqa: RUF071  They are tuples.

        def place(found: SongLocation) -> Destination:
            if found.error:
                return Destination(self.root)
            folders = found.mirror[:-1]
            is_lone_song = len(readable) == 1 and not folders
            pack = _folder_name(found.mirror[-1]) if is_lone_song else packs[folders]
            if scan is Scan.ANY_DEPTH:
                above = folders[wrappers:]
            else:
                above = (packs[folders],) if has_pack_folders else ()
            return self._place(found, above)._replace(pack=pack)

        return [place(found) for found in songs]

    def _is_songs_folder(self, pack_count: int) -> bool:
        """Whether the root holds packs or is one. Inside a game, its place decides that."""
        parent, name = os.path.split(os.path.abspath(self.root))
        songs_folder = self._target.layout.songs_folder.casefold()
        if name.casefold() == songs_folder:
            return True
        return pack_count > 1 and os.path.basename(parent).casefold() != songs_folder

    def _place(self, found: SongLocation, above: _Folders) -> Destination:
        if not self.beside and is_file(self.root):
            return file_destination(self.root)
        suffix = (self._target.archive or ".zip") if self._archives else ""
        if self.beside and found.named:
            return self._beside_file(found, suffix or self._target.suffixes[0])
        return self._taken((*above, found.mirror[-1]), suffix)

    def _beside_file(self, found: SongLocation, suffix: str) -> Destination:
        """A file of the source's name, unless that is the source or would spoil its song folder."""
        target, stem = self._target, os.path.splitext(intended_name(found.labels[0]))[0]
        is_source = any(same_file(stem + suffix, label) for label in found.labels)
        if target.one_file_a_folder and not self._archives:
            needs_folder = is_source or self._is_second_simfile(found, stem + suffix)
        else:  # A game that finds files by fixed names cannot have two versions in one folder.
            needs_folder = is_source and target.codec.audio_plan is not None
        if needs_folder:
            folder, name = os.path.split(self._names.take(f"{stem}-{self._copy_mark}"))
            return Destination(folder, name)
        stem += f" ({self._copy_mark})" if is_source else ""
        return file_destination(self._names.take(stem, suffix))

    def _is_second_simfile(self, found: SongLocation, path: str) -> bool:
        """Whether `path` would add a second simfile to a song folder, which is one with audio."""
        if os.path.lexists(path) or not found.sources()[0].matching(AUDIO_FILE):
            return False
        first = self._simfiles.setdefault(os.path.dirname(path), path)
        return first != path or bool(rivals_of(path))

    def _taken(self, folders: _Folders, suffix: str) -> Destination:
        path = self._names.take("/".join(map(_folder_name, folders)), suffix)
        return (
            Destination(self.root, file_name=path, archive=True)
            if suffix
            else Destination(self.root, path)
        )
