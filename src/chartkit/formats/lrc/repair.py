"""Respell the bad stamps of an .lrc file."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from unicodedata import normalize

from chartkit.formats._lines import line_of, with_lines
from chartkit.formats.base import Damage, Repair
from chartkit.formats.lrc.attachment import LrcFile
from chartkit.formats.lrc.syntax import INNER_STAMP, LINE_STAMP
from chartkit.model import Fault, Notice, Song

# Minutes and seconds, the last of a stamp's fields. With a third and no dot, it is ambiguous.
_MINUTES = re.compile(r"(\d+):(\d+)(?=[.,]| *[>\]])")
_STAMP_COMMA = re.compile(r"(\d:\d+),(?=\d+ *[-\]>])")
# A line's stamp with other brackets, a bracket missing, or full-width marks.
_NEARLY = re.compile(
    r"\s*[\[(<{\u3010\uff3b]? *(\d{1,3}) *[:;\uff1a] *(\d\d?)(?: *[.,\uff0e\u3002] *(\d{1,3}))?"
    r"(?![\d:.\uff1a])(?: *[\])>}\u3011\uff3d])?"
)


def _carried(line: str) -> str:
    def carry(found: re.Match[str]) -> str:
        more, seconds = divmod(int(found[2]), 60)
        return f"{int(found[1]) + more:0{len(found[1])}}:{seconds:02}" if more else found[0]

    def respell(stamp: re.Match[str]) -> str:
        is_plain = stamp[2].count(":") == 1 or "." in stamp[2]
        return _MINUTES.sub(carry, stamp[0]) if is_plain else stamp[0]

    return INNER_STAMP.sub(respell, line)


def _with_points(line: str) -> str:
    return _STAMP_COMMA.sub(r"\1.", line)


def _respelled(line: str) -> str:
    found = None if LINE_STAMP.match(line) else _NEARLY.match(line)
    if not found:
        return line
    stamp = f"[{int(found[1]):02}:{int(found[2]):02}.{found[3] or '00'}]"
    return normalize("NFKC", stamp) + line[found.end() :]


def _each_line(respell: Callable[[str], str], damage: Damage) -> str:
    lines = damage.source.text.split("\n")
    numbers = map(line_of, damage.notices)
    return with_lines(damage.source.text, {at: respell(lines[at - 1]) for at in numbers})


_CARRY = Repair("carry the seconds into the minutes", True, partial(_each_line, _carried))
_POINTS = Repair("write a decimal point", False, partial(_each_line, _with_points))
_RESPELL = Repair("respell the stamp", False, partial(_each_line, _respelled))


def offer(song: Song) -> Iterator[tuple[Notice, Repair]]:
    for notice in song.notices:
        if notice.fault is Fault.DECIMAL_COMMA:
            yield notice, _POINTS
        elif notice.fault is Fault.BAD_STAMP and isinstance(song.attachment, LrcFile):
            tags, body, *_ = song.attachment.rows[line_of(notice) - 1]
            for repair, respell in ((_RESPELL, _respelled), (_CARRY, _carried)):
                if respell(tags + body) != tags + body:
                    yield notice, repair
                    break
