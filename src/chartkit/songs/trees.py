"""Read-only views of a folder and of a ZIP archive, which nothing can reach out of."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from typing import IO, TYPE_CHECKING, NamedTuple

from chartkit import limits
from chartkit.documents.encodings import COMMON_ENCODINGS, decode, detect_encoding
from chartkit.documents.source import ListedTree, MemoryTree, Tree, folded
from chartkit.errors import ReadError

if TYPE_CHECKING:
    from zipfile import ZipInfo

_UTF8_NAME = 0x800
# A name with no UTF-8 flag is in the code page of the system that made the archive.
_NAME_ENCODINGS = (*COMMON_ENCODINGS, "cp950", "cp850", "cp866", "utf-8")
_LINK_MODE, _MODE_MASK = 0o120000, 0o170000


def real_path(path: str | os.PathLike[str]) -> str:
    """`path` with its links followed and, on Windows, in one letter case, for comparing."""
    return os.path.normcase(os.path.realpath(path))


def is_inside(path: str, folder: str) -> bool:
    """Whether `path`, with its links followed, is `folder` or lies below it."""
    return _is_below(real_path(path), real_path(folder))


def _is_below(real: str, root: str) -> bool:
    return real == root or real.startswith(root.rstrip(os.sep) + os.sep)


@contextmanager
def reading(label: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReadError(f"cannot be read: {error.strerror or error}", label) from None


class DiskTree(Tree):
    """A folder. `given` are files that the user named, which may be links to anywhere."""

    def __init__(self, root: str, given: tuple[str, ...] = ()) -> None:
        self._root, self._given = root, given
        self._listed = lru_cache(maxsize=16)(self._list)
        # Following links asks the disk about every folder on the way, so the answers are kept.
        self.real_path = lru_cache(maxsize=16)(lambda path: real_path(self.label(path)))

    def label(self, path: str) -> str:
        return os.path.join(self._root, *path.split("/")) if path else self._root or os.curdir

    def entries(self, folder: str) -> Mapping[str, bool]:
        return self._listed(folder)

    def _list(self, folder: str) -> dict[str, bool]:
        with reading(self.label(folder)), os.scandir(self.label(folder)) as found:
            # Pipes and devices are neither, and reading one could wait for ever.
            return {e.name: e.is_dir() for e in found if e.is_dir() or e.is_file()}

    def is_link(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        return self.real_path(path) != os.path.join(self.real_path(folder), os.path.normcase(name))

    def checked(self, path: str) -> str:
        """The path on disk, unless a link takes it out of the tree."""
        label = self.label(path)
        if path not in self._given and not _is_below(real_path(label), self.real_path("")):
            raise ReadError("this is a link to outside the source, so it was not read", label)
        return label

    def read(self, path: str, limit: int) -> bytes:
        label = self.checked(path)
        with reading(label), open(label, "rb") as file:
            limits.check(os.fstat(file.fileno()).st_size, limit, "bytes", label)
            return file.read()

    @contextmanager
    def stream(self, path: str) -> Iterator[IO[bytes]]:
        label = self.checked(path)
        with reading(label), open(label, "rb") as file:
            yield file


class ZipTree(ListedTree):
    """An archive, read in place. Entries that point out of it, and links, are left out."""

    def __init__(self, parent: Tree, path: str) -> None:
        import zipfile

        self._label = parent.label(path)
        with self._unpacking(self._label):
            on_disk = isinstance(parent, DiskTree) and parent.checked(path)
            self._zip = zipfile.ZipFile(on_disk or BytesIO(parent.read(path, limits.MEDIA_BYTES)))
        entries = [info for info in self._zip.infolist() if not info.is_dir()]
        limits.check(len(entries), limits.ARCHIVE_ENTRIES, "entries", self._label)
        unpacked = sum(info.file_size for info in entries)
        limits.check(unpacked, limits.UNPACKED_BYTES, "bytes unpacked", self._label)

        unflagged = {
            id(info): info.filename.encode("cp437", "replace")  # `zipfile` took it for this.
            for info in entries
            if not info.flag_bits & _UTF8_NAME and not info.filename.isascii()
        }
        encoding = _encoding_of_names(unflagged.values(), path) if unflagged else None
        ignored = 0
        self._files: dict[str, ZipInfo] = {}
        self._name_bytes: dict[str, bytes] = {}
        for info in entries:
            name = info.filename
            if raw := unflagged.get(id(info)):
                name = decode(raw, encoding)
                self._name_bytes.update(zip(name.split("/"), raw.split(b"/"), strict=False))
            parts = [part for part in name.replace("\\", "/").split("/") if part != "."]
            is_link = info.external_attr >> 16 & _MODE_MASK == _LINK_MODE
            if is_link or not parts or not parts[0] or ".." in parts or parts[0][1:] == ":":
                ignored += 1
            elif parts[-1]:
                limits.check(len(parts), limits.FOLDER_DEPTH, "folders deep", self._label)
                self._files["/".join(filter(None, parts))] = info
        super().__init__(self._files)
        warning = f"{self._label}: ignored {ignored} entries that point outside it"
        self.warnings = (warning,) if ignored else ()

    def folded_names(self, folder: str) -> dict[str, str]:
        """A name is too short to show its encoding, so a chart may ask for any reading of it."""
        readings = {
            folded(decode(self._name_bytes[name], encoding)): name
            for name in self.entries(folder)
            if name in self._name_bytes
            for encoding in _NAME_ENCODINGS
        }
        return readings | super().folded_names(folder)

    @contextmanager
    def _unpacking(self, label: str) -> Iterator[None]:
        import zipfile
        import zlib

        try:
            with reading(label):
                yield
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
            raise ReadError(f"the archive cannot be unpacked: {error}", label) from None

    def label(self, path: str) -> str:
        return os.path.join(self._label, *path.split("/")) if path else self._label

    def read(self, path: str, limit: int) -> bytes:
        info, label = self._files[path], self.label(path)
        limits.check(info.file_size, limit, "bytes", label)
        if limit == limits.CHART_BYTES and info.file_size > limits.PACKED_BYTES:
            ratio = info.file_size / max(info.compress_size, 1)
            limits.check(ratio, limits.PACKED_RATIO, "times its packed size", label)
        with self.stream(path) as file:
            return file.read(info.file_size)

    @contextmanager
    def stream(self, path: str) -> Iterator[IO[bytes]]:
        import zipfile

        info, label = self._files[path], self.label(path)
        # The other methods unpack without bound, whatever size the entry declares.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ReadError(
                "this is packed by a method that games cannot read; unzip it first", label
            )
        if info.flag_bits & 1:
            raise ReadError("this needs a password; unzip it first", label)
        with self._unpacking(label), self._zip.open(info) as file:
            yield file


def _encoding_of_names(names: Iterable[bytes], archive: str) -> str:
    # osu! reads them as Japanese, whoever made the archive, so that is what they mostly are.
    is_osu = archive.lower().endswith(".osz")
    return detect_encoding(b"\n".join(names), ("cp932", "gb18030") if is_osu else COMMON_ENCODINGS)


class InMemory(NamedTuple):
    """A chart file or an archive that a program has handed over as bytes."""

    name: str
    data: bytes

    @property
    def is_archive(self) -> bool:
        return self.data.startswith(b"PK\3\4")

    def open(self) -> Tree:
        tree = MemoryTree({self.name: self.data})
        return ZipTree(tree, self.name) if self.is_archive else tree


class TreeLocation(NamedTuple):
    """Where a tree is, in a form that can be sent to another process."""

    root: str
    given: tuple[str, ...] = ()
    archives: tuple[str, ...] = ()  # The path of each archive within the one before.
    visit: int = 0  # Tells runs apart, so that none sees the folder listings of an earlier one.
    # Stands for the first of `archives`, since it too has no neighbours on the disk.
    memory: InMemory | None = None

    def open(self) -> Tree:
        # A forked worker must not share its parent's position in an open archive.
        return _open(self, os.getpid())


class TreeFolder(NamedTuple):
    """A folder in a tree, such as that of a mod or a pack."""

    place: TreeLocation
    folder: str

    def in_tree(self, path: str) -> str:
        return posixpath.join(self.folder, path).rstrip("/")

    def label(self, path: str = "") -> str:
        return self.place.open().label(self.in_tree(path))

    def holds(self, place: TreeLocation, path: str) -> bool:
        return place == self.place and (not self.folder or path.startswith(f"{self.folder}/"))


@lru_cache(maxsize=limits.ARCHIVE_DEPTH + 2)
def _open(place: TreeLocation, pid: int) -> Tree:
    if not place.archives:
        return DiskTree(place.root, place.given)
    if place.memory and len(place.archives) == 1:
        return place.memory.open()
    parent = _open(place._replace(archives=place.archives[:-1]), pid)
    label = parent.label(place.archives[-1])
    limits.check(len(place.archives), limits.ARCHIVE_DEPTH, "archives within archives", label)
    return ZipTree(parent, place.archives[-1])


def close_trees() -> None:
    """Let go of open archives, which Windows would otherwise keep locked."""
    _open.cache_clear()
