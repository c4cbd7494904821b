"""Numbers, text and file names as writers spell them."""

from __future__ import annotations

import posixpath
import re
from functools import cache, lru_cache

from pathvalidate import FileNameSanitizer

# Leaves room for a suffix and the folders above within Windows' 260 characters.
_NAME_BYTES = 100
_LINE_BREAKS = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]+")


def decimal(value: float, places: int = 6) -> str:
    """`value` with no exponent and no trailing zeros."""
    text = f"{value:.{places}f}".rstrip("0").removesuffix(".")
    return "0" if text == "-0" else text


def unbroken(text: str) -> str:
    """`text` with spaces for its line breaks. Those at its ends stay, since they divide words."""
    return _LINE_BREAKS.sub(" ", text)


def one_line(text: str) -> str:
    """`text` for a format whose values end at a line break."""
    return unbroken(text).strip()


def last_part(path: str) -> str:
    """The last part of a path, which may be a Windows one."""
    return re.split(r"[\\/]", path)[-1]


def stem_of(path: str) -> str:
    """The same without its suffix."""
    return posixpath.splitext(last_part(path))[0]


def without_difficulty(stem: str) -> str:
    """`Artist - Title` for `Artist - Title [Hard]`."""
    return stem.rpartition(" [")[0] or stem


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "replace")


@lru_cache(maxsize=256)
def safe_name(text: str, fallback: str = "song", length: int = _NAME_BYTES) -> str:
    """`text` as one file or folder name that Windows, macOS and Linux all accept."""
    printable = utf8(one_line(text)).decode()
    return str(_sanitizer(length).sanitize(printable)).strip(" .") or fallback


@cache
def _sanitizer(length: int) -> FileNameSanitizer:
    return FileNameSanitizer(max_len=length, fs_encoding="utf-8", platform="universal")


class Names:
    """Hands out names that differ even on a disk that ignores letter case."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def take(self, stem: str, suffix: str = "", numbered: str = "{} ({})") -> str:
        key = (stem + suffix).casefold()
        name = stem + suffix
        while name.casefold() in self._counts:
            self._counts[key] += 1
            name = numbered.format(stem, self._counts[key]) + suffix
        self._counts[name.casefold()] = 1
        return name
