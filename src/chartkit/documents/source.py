"""What a reader is given: one file, and a read-only view of its neighbours."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO
from typing import IO, NamedTuple

from chartkit import limits
from chartkit.documents.encodings import COMMON_ENCODINGS, decode, detect_encoding, encoding_notices
from chartkit.errors import ChartkitError, ReadError
from chartkit.model import Notice

_HEAD_BYTES = 4096
_MOST_KEYS = 18
# Notepad adds .txt to the name that is typed, and Windows then hides it.
_SAVED_BY_NOTEPAD = re.compile(r"(?is)(.+\.[a-z]{2,5})\.txt")


def folded(name: str) -> str:
    """What is the same in every spelling of a file name: any letter case, and any normal form.

    macOS stores an accent apart from its letter, and its archives keep it so.
    """
    return unicodedata.normalize("NFC", name).casefold()


def intended_name(name: str) -> str:
    """`a.osu` for `a.osu.txt`. Other names stay as they are."""
    match = _SAVED_BY_NOTEPAD.fullmatch(name)
    return match[1] if match else name


class Tree(ABC):
    """Files by `/`-separated path from a root that nothing can reach out of. "" is the root."""

    @abstractmethod
    def entries(self, folder: str) -> Mapping[str, bool]:
        """The names in `folder`, each with whether it is a folder itself."""

    @abstractmethod
    def read(self, path: str, limit: int) -> bytes:
        """A file's bytes. One larger than `limit` is refused before it is read."""

    @contextmanager
    def stream(self, path: str) -> Iterator[IO[bytes]]:
        """A file to read from its start, without holding all of it."""
        yield BytesIO(self.read(path, limits.MEDIA_BYTES))

    def is_link(self, path: str) -> bool:
        return False

    def label(self, path: str) -> str:
        """How a message names `path`."""
        return path

    def folded_names(self, folder: str) -> dict[str, str]:
        """The names in `folder`, each under the folded forms by which a chart may ask for it."""
        return {folded(name): name for name in sorted(self.entries(folder))}

    @cached_property
    def _folded(self) -> dict[str, dict[str, str]]:
        return {}

    @cached_property
    def _stems(self) -> dict[str, set[str]]:
        return {}

    @cached_property
    def _matches(self) -> dict[tuple[str, re.Pattern[str]], tuple[str, ...]]:
        return {}

    def matching(self, folder: str, pattern: re.Pattern[str]) -> tuple[str, ...]:
        """The files in `folder` whose whole name matches. A large folder is searched only once."""
        if (folder, pattern) not in self._matches:
            names = (name for name, is_folder in self.entries(folder).items() if not is_folder)
            self._matches[folder, pattern] = tuple(sorted(filter(pattern.fullmatch, names)))
        return self._matches[folder, pattern]

    def find(self, folder: str, relative: str, *, is_folder: bool = False) -> str | None:
        """The path of an entry as a game on Windows finds it: in any case, by `/` or `\\`."""
        wanted = posixpath.normpath(posixpath.join(folder, relative.replace("\\", "/")))
        found, was_folder = "", True
        for part in [] if wanted == "." else wanted.split("/"):
            name = self.name_in(found, part) if was_folder else None
            if name is None:  # So are "..", a drive and the empty start of an absolute path.
                return None
            found, was_folder = posixpath.join(found, name), self.entries(found)[name]
        return found if was_folder == is_folder else None

    def name_in(self, folder: str, name: str) -> str | None:
        """How `folder` itself spells `name`, if it has such an entry."""
        if name in self.entries(folder):
            return name
        return self._folded_in(folder).get(folded(name))

    def has_stem(self, folder: str, stem: str) -> bool:
        """Whether `folder` has an entry of this name, with any suffix."""
        if folder not in self._stems:
            self._stems[folder] = {name.rpartition(".")[0] for name in self._folded_in(folder)}
        return folded(stem) in self._stems[folder]

    def _folded_in(self, folder: str) -> dict[str, str]:
        if folder not in self._folded:
            self._folded[folder] = self.folded_names(folder)
        return self._folded[folder]


class ListedTree(Tree):
    """A tree whose files are all known at the start, as in an archive."""

    def __init__(self, paths: Mapping[str, object]) -> None:
        self._folders: dict[str, dict[str, bool]] = {}
        for path in paths:
            is_folder = False
            while path:
                path, name = posixpath.split(path)
                self._folders.setdefault(path, {})[name] = is_folder
                is_folder = True

    def entries(self, folder: str) -> Mapping[str, bool]:
        return self._folders.get(folder, {})


class MemoryTree(ListedTree):
    def __init__(self, files: Mapping[str, bytes]) -> None:
        super().__init__(files)
        self._files = files

    def read(self, path: str, limit: int) -> bytes:
        limits.check(len(self._files[path]), limit, "bytes", path)
        return self._files[path]


class ReadOptions(NamedTuple):
    """What a file cannot say for itself."""

    encoding: str | None = None
    keys: int | None = None  # Lanes for plain MIDI music, or keys a side of a Funkin fork.
    tracks: tuple[str, ...] = ()  # MIDI tracks, by number or name.
    legacy_encodings: tuple[str, ...] = COMMON_ENCODINGS  # What to choose from with no `encoding`.

    def check(self) -> None:
        if self.keys is not None and not 1 <= self.keys <= _MOST_KEYS:
            raise ChartkitError(f"--keys must be from 1 to {_MOST_KEYS}")
        try:
            b" ".decode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            hint = "try utf-8, cp932, gb18030, big5, cp949, cp1250, cp1251 or cp1252"
            raise ChartkitError(f"there is no encoding called {self.encoding!r}; {hint}") from None


class Source:
    """One file of a tree."""

    def __init__(self, tree: Tree, path: str, options: ReadOptions | None = None) -> None:
        self.tree = tree
        self.path = path
        self.options = options or ReadOptions()
        self.folder, self.name = posixpath.split(path)
        self.stem, suffix = posixpath.splitext(intended_name(self.name))
        self.suffix = suffix.lower()
        self.opened: list[Source] = []  # The neighbours that a reader has asked for.

    @classmethod
    def of(cls, name: str, data: bytes, options: ReadOptions | None = None) -> Source:
        """A file that exists only in memory."""
        return cls(MemoryTree({name: data}), name, options)

    @property
    def label(self) -> str:
        return self.tree.label(self.path)

    @cached_property
    def data(self) -> bytes:
        return self.tree.read(self.path, limits.CHART_BYTES)

    @cached_property
    def encoding(self) -> str:
        return self.options.encoding or detect_encoding(self.data, self.options.legacy_encodings)

    @cached_property
    def text(self) -> str:
        """The whole file, with every line ending in `\\n`."""
        text = decode(self.data, self.encoding)
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    @cached_property
    def head(self) -> str:
        """The first few thousand characters, which is cheap and enough to tell most formats."""
        if "text" in self.__dict__:
            return self.text[:_HEAD_BYTES]
        return decode(self.data[:_HEAD_BYTES], self.options.encoding).replace("\r", "\n")

    @cached_property
    def opens_object(self) -> bool:
        """Whether the file starts as a JSON chart does, which is known without reading it all.

        A comment before the chart is looked past, so that the error can name it.
        """
        return bool(re.match(r"(?s)(?:\s|//[^\n]*|/\*.*?\*/)*+\{", self.head))

    def neighbour(self, relative: str) -> Source | None:
        """Another file, by its path from this one's folder."""
        found = self.tree.find(self.folder, relative)
        if found is None:
            return None
        self.opened.append(Source(self.tree, found, self.options))
        return self.opened[-1]

    def with_encodings(self, legacy: tuple[str, ...]) -> Source:
        """This file, to be read in Unicode or in one of these legacy encodings."""
        if legacy == self.options.legacy_encodings:
            return self
        return Source(self.tree, self.path, self.options._replace(legacy_encodings=legacy))

    def encoding_notices(self) -> list[Notice]:
        """What the user should know about the text that was read from here and from neighbours."""
        was_read = "text" in self.__dict__
        own = encoding_notices(self.data, self.encoding, self.text, self.label) if was_read else []
        return own + [notice for other in self.opened for notice in other.encoding_notices()]

    def names_in(self, relative: str = "") -> list[str]:
        """The names of the files in a folder, by its path from this one's."""
        found = self.tree.find(self.folder, relative, is_folder=True)
        entries = {} if found is None else self.tree.entries(found)
        return sorted(name for name, is_folder in entries.items() if not is_folder)

    def matching(self, pattern: re.Pattern[str]) -> tuple[str, ...]:
        """The names of the files beside this one that match."""
        return self.tree.matching(self.folder, pattern)

    def error(self, message: str, position: int | str | None = None) -> ReadError:
        return ReadError(message, self.label, position)
