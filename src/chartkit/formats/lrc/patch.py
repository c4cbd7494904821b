"""Edit an .lrc file: write changed lyrics back, and repair its stamps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from unicodedata import normalize

from chartkit.documents.edits import Edit, LineEditor, apply_edits
from chartkit.formats.base import Repair, WriteOptions, Written
from chartkit.formats.lrc import syntax
from chartkit.formats.lrc.read import LrcFile
from chartkit.formats.lrc.syntax import INNER_STAMP, LINE_STAMP, format_stamp, guarded
from chartkit.formats.lrc.write import end_rows, fraction_digits, lines_by_time, lrc_file, lyric_row
from chartkit.model import Fault, LyricLine, Notice, Song


def write_back(song: Song, options: WriteOptions) -> Written | None:
    file = song.attachment
    if not isinstance(file, LrcFile) or file.original.lyrics.path != song.lyrics.path:
        return None
    edits, changed = _edits(song, file)
    return lrc_file(song, apply_edits("\n".join(file.lines), edits), changed, options)


def patch(song: Song) -> list[Edit]:
    return _edits(song, LrcFile.of(song))[0]


def _by_origin(lines: Sequence[LyricLine]) -> dict[int, list[LyricLine]]:
    found: dict[int, list[LyricLine]] = {}
    for line in lines:
        found.setdefault(line.origin, []).append(line)
    return found


def _edits(song: Song, file: LrcFile) -> tuple[list[Edit], list[LyricLine]]:
    """The edits, and the lines of lyrics that they write anew."""
    before, now = _by_origin(file.original.lyrics.lines), _by_origin(song.lyrics.lines)
    digits = min(max(file.digits, fraction_digits(song.lyrics.lines)), 3)
    retimed = song.retiming.time
    ends = {retimed(end_ms) for row in file.rows for end_ms in row.ends}
    gaps = {group[0].time_ms: end_ms for group, end_ms in lines_by_time(song.lyrics.lines)}
    changed: list[LyricLine] = []

    def rows_of(lines: list[LyricLine], offset_ms: float) -> Iterator[str]:
        for line in lines:
            changed.append(line)
            if file.midico and line.words and re.fullmatch(r"v\d", line.singer):
                yield from _midico_rows(line, digits, offset_ms)
            else:
                yield lyric_row(line, digits, offset_ms)
            if (end_ms := gaps[line.time_ms]) is not None and end_ms not in ends:
                ends.add(end_ms)
                yield from end_rows(end_ms, digits, offset_ms)

    editor = LineEditor(file.lines)
    for field, keys in syntax.FIELDS.items():
        if getattr(song, field) and not getattr(file.original, field):
            editor.insert_after(0, [syntax.tag(keys[0], getattr(song, field))])
    for number, row in enumerate(file.rows, 1):
        body = [row.body]
        if row.origin and now.get(row.origin) != before[row.origin]:
            body = list(rows_of(now.get(number, []), row.offset_ms))
        elif any(retimed(end_ms) != end_ms for end_ms in row.ends):
            body = [text for t in row.ends for text in end_rows(retimed(t), digits, row.offset_ms)]
        if row.tags or body:
            editor.replace(number, _retagged(row.tags, song, file.original) + "\n".join(body))
        else:
            editor.remove([number])
    new = [line for line in song.lyrics.lines if line.origin not in before]
    last = len(editor.lines) - (editor.lines[-1] == "")
    editor.insert_after(last, rows_of(new, file.rows[-1].offset_ms))
    return editor.edits(), changed


def _midico_rows(line: LyricLine, digits: int, offset_ms: float) -> list[str]:
    return [
        f"[{format_stamp(word.time_ms + offset_ms, digits)}]{line.singer[1:]}:"
        + ("" if index else "/")
        + guarded(word.text)
        for index, word in enumerate(line.words)
    ]


def _retagged(tags: str, song: Song, original: Song) -> str:
    def current(found: re.Match[str]) -> str:
        for field, keys in syntax.FIELDS.items():
            value = getattr(song, field)
            if found[1].lower() in keys and getattr(original, field) not in (value, ""):
                return syntax.tag(found[1], value)
        return found[0]

    return syntax.TAG.sub(current, tags)


# Minutes and seconds, the last of a stamp's fields. With a third and no dot, it is ambiguous.
_MINUTES = re.compile(r"(\d+):(\d+)(?=[.,]| *[>\]])")
_STAMP_COMMA = re.compile(r"(\d:\d+),(?=\d+ *[-\]>])")
# A line's stamp with other brackets, a bracket missing, or full-width marks.
_NEARLY = re.compile(
    r"\s*[\[(<{\u3010\uff3b]? *(\d{1,3}) *[:;\uff1a] *(\d\d?)(?: *[.,\uff0e\u3002] *(\d{1,3}))?"
    r"(?![\d:.\uff1a])(?: *[\])>}\u3011\uff3d])?"
)


def _seconds_carried(line: str) -> str:
    def carry(found: re.Match[str]) -> str:
        more, seconds = divmod(int(found[2]), 60)
        return f"{int(found[1]) + more:0{len(found[1])}}:{seconds:02}" if more else found[0]

    def correct(stamp: re.Match[str]) -> str:
        is_plain = stamp[2].count(":") == 1 or "." in stamp[2]
        return _MINUTES.sub(carry, stamp[0]) if is_plain else stamp[0]

    return INNER_STAMP.sub(correct, line)


def _with_points(line: str) -> str:
    return _STAMP_COMMA.sub(r"\1.", line)


def _corrected(line: str) -> str:
    found = None if LINE_STAMP.match(line) else _NEARLY.match(line)
    if not found:
        return line
    stamp = f"[{int(found[1]):02}:{int(found[2]):02}.{found[3] or '00'}]"
    return normalize("NFKC", stamp) + line[found.end() :]


def _each_line(correct: Callable[[str], str], song: Song, notices: Sequence[Notice]) -> list[Edit]:
    editor = LineEditor(LrcFile.of(song).lines)
    for notice in notices:
        editor.replace(notice.line, correct(editor.lines[notice.line - 1]))
    return editor.edits()


_CARRY = Repair("turn the extra seconds into minutes", True, partial(_each_line, _seconds_carried))
_POINTS = Repair("write a decimal point", False, partial(_each_line, _with_points))
_CORRECT = Repair("correct the stamp", False, partial(_each_line, _corrected))


def repairs(song: Song, bpm: float | None) -> Iterator[tuple[Notice, Repair]]:
    for notice in song.notices:
        if notice.fault is Fault.DECIMAL_COMMA:
            yield notice, _POINTS
        elif notice.fault is Fault.BAD_STAMP:
            tags, body, *_ = LrcFile.of(song).rows[notice.line - 1]
            for repair, correct in ((_CORRECT, _corrected), (_CARRY, _seconds_carried)):
                if correct(tags + body) != tags + body:
                    yield notice, repair
                    break
