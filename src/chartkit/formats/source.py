"""What a reader is given: one file, and a read-only view of its neighbours."""

from __future__ import annotations

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from chartkit import limits
from chartkit.errors import ChartkitError, ReadError

# Naming ASCII lets most charts skip the slow guessing among the others.
ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "gb18030", "cp949",
    "cp1252",
)  # fmt: skip
_HEAD_BYTES = 4096
_MOST_KEYS = 18


def detect_encoding(data: bytes, among: Sequence[str] = ENCODINGS) -> str:
    import chardet  # Slow to import, and not needed by every command.

    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=among)
    return found["encoding"] or "utf-8"


def decode(data: bytes, encoding: str | None = None) -> str:
    """Bytes as text. As in the games, a bad byte never stops a load."""
    return data.decode(encoding or detect_encoding(data), "replace").removeprefix("\ufeff")


class Tree(ABC):
    """Files by `/`-separated path from a root that nothing can reach out of. "" is the root."""

    @abstractmethod
    def entries(self, folder: str) -> Mapping[str, bool]:
        """The names in `folder`, each with whether it is a folder itself."""

    @abstractmethod
    def read(self, path: str, limit: int) -> bytes:
        """A file's bytes. One larger than `limit` is refused before it is read."""

    def label(self, path: str) -> str:
        """How a message names `path`."""
        return path

    @cached_property
    def _folded(self) -> dict[str, dict[str, str]]:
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
            entries = self.entries(found) if was_folder else {}
            if part not in entries and entries:
                if found not in self._folded:
                    self._folded[found] = {name.casefold(): name for name in sorted(entries)}
                part = self._folded[found].get(part.casefold(), "")
            if part not in entries:  # So are "..", a drive and the empty start of an absolute path.
                return None
            found, was_folder = posixpath.join(found, part), entries[part]
        return found if was_folder == is_folder else None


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

    def check(self) -> None:
        if self.keys is not None and not 1 <= self.keys <= _MOST_KEYS:
            raise ChartkitError(f"--keys must be from 1 to {_MOST_KEYS}")
        try:
            b" ".decode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError):
            hint = "try utf-8, cp932, gb18030, cp949 or cp1252"
            raise ChartkitError(f"there is no encoding called {self.encoding!r}; {hint}") from None


class Source:
    """One file of a tree."""

    def __init__(self, tree: Tree, path: str, options: ReadOptions | None = None) -> None:
        self.tree = tree
        self.path = path
        self.options = options or ReadOptions()
        self.folder, self.name = posixpath.split(path)
        self.stem, suffix = posixpath.splitext(self.name)
        self.suffix = suffix.lower()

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
        return self.options.encoding or detect_encoding(self.data)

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

    def neighbour(self, relative: str) -> Source | None:
        """Another file, by its path from this one's folder."""
        found = self.tree.find(self.folder, relative)
        return None if found is None else Source(self.tree, found, self.options)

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
