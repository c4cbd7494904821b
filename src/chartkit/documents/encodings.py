"""Turn bytes into text, and tell the user when the result may be wrong."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Sequence

from chartkit.model import Fault, Notice

# Any file may be in one of these. Naming ASCII lets most charts skip the slow guessing.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# What Notepad calls ANSI in the places where most charts are made. A format's record may give
# its own list. Each encoding that is added to a list makes short titles harder to read rightly.
COMMON_ENCODINGS = ("cp932", "gb18030", "cp949", "cp1252")

_TITLES = {
    "cp932": "Japanese Shift-JIS",
    "gb18030": "Simplified Chinese GBK",
    "cp949": "Korean EUC-KR",
    "cp950": "Traditional Chinese Big5",
    "big5hkscs": "Traditional Chinese Big5",
    "cp1250": "Central European Windows-1250",
    "cp1251": "Cyrillic Windows-1251",
    "cp1252": "Western Windows-1252",
}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_EXCERPT = 30


def detect_encoding(data: bytes, legacy: Sequence[str] = COMMON_ENCODINGS) -> str:
    """The encoding of `data`: a form of Unicode, or one of the `legacy` encodings."""
    # `chardet.detect` is this call followed by a guess at the language. For that guess it unpacks
    # 23 MB of models, even for plain ASCII, which takes longer than all the rest of a conversion.
    from chardet import EncodingEra
    from chardet.pipeline.orchestrator import _run_pipeline_core

    best, *_ = _run_pipeline_core(
        data,
        EncodingEra.ALL,
        max_bytes=len(data),
        include_encodings=frozenset((*_UNICODE, *legacy)),
        no_match_encoding="utf-8",
    )
    return best.encoding or "utf-8"


def decode(data: bytes, encoding: str | None = None) -> str:
    """Bytes as text. As in the games, a bad byte never stops a load."""
    return data.decode(encoding or detect_encoding(data), "replace").removeprefix("\ufeff")


def encoding_notices(data: bytes, encoding: str, text: str, path: str) -> list[Notice]:
    """A notice if `data` was read as `text` in a legacy encoding, or had bytes that fit no letter.

    It quotes the first place where a wrong encoding would show.
    """
    name = codecs.lookup(encoding).name
    is_legacy = name != "ascii" and not name.startswith("utf")
    is_damaged = "\ufffd" in text and text.count("\ufffd") > data.decode(name, "ignore").count(
        "\ufffd"
    )
    if text.isascii() or not (is_legacy or is_damaged):
        return []
    first = text.index("\ufffd") if is_damaged else next(_NOT_ASCII.finditer(text)).start()
    before = text[max(first - _EXCERPT, 0) : first].rpartition("\n")[2]
    excerpt = (before + text[first : first + _EXCERPT].partition("\n")[0]).strip()
    message = f"read as {_TITLES[name]} ({name})" if name in _TITLES else f"read as {name}"
    if is_damaged:
        message += ", with bytes that are not valid in it"
    return [Notice(Fault.ENCODING, f'{message}, giving "{excerpt}"', path=path)]


def with_title_as_read(notice: Notice, title: str, legacy: Sequence[str]) -> Notice:
    """An encoding notice completed with the song's title, by which the user can judge it."""
    shown = f'; the title reads "{title}"' if title else ""
    remedy = f"If that is wrong, give --encoding, such as {', '.join(legacy)} or utf-8"
    return notice._replace(message=f"{notice.message}{shown}. {remedy}")


def encoding_warnings(notices: Iterable[Notice]) -> list[str]:
    """A line for a report about each file whose text may have been read wrongly."""
    lines = (f"{n.path}: {n.message}" for n in notices if n.fault is Fault.ENCODING)
    return list(dict.fromkeys(lines))
