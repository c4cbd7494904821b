"""Numbers, text and file names as chart files hold them, decimal commas included."""

from __future__ import annotations

import posixpath
import re
from functools import cache, lru_cache

from pathvalidate import FileNameSanitizer

from chartkit.model import Fault, Notice

# Leaves room for a suffix and the folders above within Windows' 260 characters.
_NAME_BYTES = 100
_LINE_BREAKS = r"[\x00-\x1f\x7f\x85\u2028\u2029]+"

WRITE_POINTS = "write a decimal point, so that the game reads it this way too"

# A whole part with a leading zero or with eight digits can only be the fraction of another number.
_WHOLE = r"[+-]?(?:0|[1-9][0-9]{0,6})"
_WITH_COMMA = re.compile(rf"\s*{_WHOLE},[0-9]+\s*")
_NUMBER = re.compile(rf"\s*(?:{_WHOLE}(?:,[0-9]+)?|[+-]?[0-9]*\.[0-9]*)\s*")
_THOUSANDS = re.compile(r"\s*[+-]?[1-9][0-9]{0,2},[0-9]{3}\s*")


def decimal(value: float, places: int = 6) -> str:
    """`value` with no exponent and no trailing zeros."""
    text = f"{value:.{places}f}".rstrip("0").removesuffix(".")
    return "0" if text == "-0" else text


def unbroken(text: str) -> str:
    """`text` with spaces for its line breaks. Those at its ends stay, since they divide words."""
    return text if text.isprintable() else re.sub(_LINE_BREAKS, " ", text)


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


def with_point(text: str) -> str:
    """`text` with a decimal point, if it is one number with a decimal comma."""
    return text.replace(",", ".") if _WITH_COMMA.fullmatch(text) else text


def may_be_thousands(text: str) -> bool:
    """Whether the comma could also mark thousands, as in 1,500."""
    return bool(_THOUSANDS.fullmatch(text))


def number_pairs(text: str) -> list[str]:
    """Each way to read `text` as two numbers with a comma between them, written with points."""
    parts = text.split(",", 4)
    halves = ((",".join(parts[:at]), ",".join(parts[at:])) for at in (1, 2))
    return [",".join(map(with_point, pair)) for pair in halves if all(map(_NUMBER.fullmatch, pair))]


def comma_notice(what: str, read_as: str, position: int | str | None, path: str = "") -> Notice:
    """`read_as` is the text with decimal points, or empty if it has more than one reading."""
    read_as = " ".join(read_as.split())
    if read_as:
        shown = read_as if len(read_as) <= 60 else f"{read_as[:57]}..."
        message = f"{what} has a decimal comma, which is misread in play; it was read as {shown}"
    else:
        message = f"{what} seems to have a decimal comma, but can be read in more than one way"
    return Notice(Fault.DECIMAL_COMMA, message, position, path=path)


def comma_notices(
    what: str, value: object, position: int | str | None, path: str = ""
) -> list[Notice]:
    """A notice if `value` is the text of one number with a decimal comma, and otherwise none."""
    if isinstance(value, str) and (read_as := with_point(value)) != value:
        return [comma_notice(what, read_as, position, path)]
    return []
