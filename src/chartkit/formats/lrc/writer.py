"""Write lyrics as .lrc: afresh, over the file that they came from, or plainly for StepMania."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf
from operator import attrgetter

from chartkit.formats._lyrics import early_loss, singer_loss
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.lrc import syntax
from chartkit.formats.lrc.attachment import LrcFile
from chartkit.formats.lrc.syntax import guarded, spell
from chartkit.formats.text import safe_name, stem_of, utf8
from chartkit.model import Loss, LyricLine, Lyrics, Song, Word


def write(song: Song, options: WriteOptions) -> list[Written]:
    kept, lines = song.attachment, song.lyrics.lines
    if isinstance(kept, LrcFile) and kept.original.lyrics.path == song.lyrics.path:
        text, written = _rewrite(song, kept)
    else:
        text, written = _fresh(song), list(lines)
    unnamed = (line.singer for line in written if not _has_marker(line.singer))
    losses = [early_loss(written), singer_loss(unnamed)]
    stem = song.title or stem_of(song.path)
    path = options.path(safe_name(stem, "lyrics") + ".lrc", only=True)
    return [Written({path: utf8(text)}, {path: ()}, losses)]


def plain(lyrics: Lyrics) -> tuple[bytes, list[Loss]]:
    """The dialect that StepMania shows: one stamp a line, and no tags, words or singers."""
    lines = lyrics.lines
    digits = _digits([line._replace(words=()) for line in lines])
    rows = []
    for group, end_ms in _groups(lines):
        text = " | ".join(guarded(line.text) for line in group)
        rows += [f"[{spell(group[0].time_ms, digits)}]{text}", *_end_rows(end_ms, digits)]
    losses = [
        early_loss(lines),
        Loss(
            "lyric-words",
            sum(len(line.words) > 1 for line in lines),
            "lines of lyrics lost the times of their words, which StepMania cannot show",
        ),
        singer_loss(line.singer for line in lines),
    ]
    return utf8("\n".join([*rows, ""])), losses


def _has_marker(singer: str) -> bool:
    return singer == syntax.BACKING or bool(syntax.SINGER.fullmatch(singer + ":"))


def _digits(lines: Sequence[LyricLine]) -> int:
    """Hundredths, which every player reads, unless they would move something."""
    parts: list[LyricLine | Word] = [*lines, *(word for line in lines for word in line.words)]
    times = (time_ms for part in parts for time_ms in (part.time_ms, part.end_ms or 0))
    return 2 if all(abs(time_ms - round(time_ms, -1)) <= 0.5 for time_ms in times) else 3


def _groups(lines: Sequence[LyricLine]) -> Iterator[tuple[list[LyricLine], float | None]]:
    """The lines of each time, and their end if they leave a gap before the next."""
    groups = [list(group) for _, group in groupby(lines, attrgetter("time_ms"))]
    for group, next_ms in zip(groups, [*(g[0].time_ms for g in groups[1:]), inf], strict=False):
        end_ms = max((line.end_ms for line in group if line.end_ms is not None), default=inf)
        yield group, end_ms if group[0].time_ms < end_ms < next_ms else None


def _end_rows(end_ms: float | None, digits: int, offset_ms: float = 0) -> list[str]:
    return [] if end_ms is None else [f"[{spell(end_ms + offset_ms, digits)}]"]


def _row(line: LyricLine, digits: int, offset_ms: float = 0) -> str:
    start = spell(line.time_ms + offset_ms, digits)
    pieces = [] if line.words else [guarded(line.text)]
    for word, following in zip(line.words, (*line.words[1:], None), strict=False):
        pieces.append(f"<{spell(word.time_ms + offset_ms, digits)}>{guarded(word.text)}")
        if word.end_ms is not None and (not following or word.end_ms != following.time_ms):
            pieces.append(f"<{spell(word.end_ms + offset_ms, digits)}>")
    text = "".join(pieces)
    if line.singer == syntax.BACKING:
        return f"[bg:{text}]" if line.words else f"[bg:<{start}>{text}]"
    return f"[{start}]{line.singer + ':' if _has_marker(line.singer) else ''}{text}"


def _midico_rows(line: LyricLine, digits: int, offset_ms: float) -> list[str]:
    return [
        f"[{spell(word.time_ms + offset_ms, digits)}]{line.singer[1:]}:"
        + ("" if index else "/")
        + guarded(word.text)
        for index, word in enumerate(line.words)
    ]


def _fresh(song: Song) -> str:
    values = {keys[0]: getattr(song, field) for field, keys in syntax.FIELDS.items()}
    rows = [syntax.tag(key, value) for key, value in values.items() if value]
    digits = _digits(song.lyrics.lines)
    for group, end_ms in _groups(song.lyrics.lines):
        rows += [*(_row(line, digits) for line in group), *_end_rows(end_ms, digits)]
    return "\n".join([*rows, ""])


def _by_origin(lines: Sequence[LyricLine]) -> dict[int, list[LyricLine]]:
    found: dict[int, list[LyricLine]] = {}
    for line in lines:
        found.setdefault(line.origin, []).append(line)
    return found


def _rewrite(song: Song, kept: LrcFile) -> tuple[str, list[LyricLine]]:
    """The file with only its changed lines spelled anew, and those lines."""
    before, now = _by_origin(kept.original.lyrics.lines), _by_origin(song.lyrics.lines)
    digits = min(max(kept.digits, _digits(song.lyrics.lines)), 3)
    retimed = song.retiming.time
    ends = {retimed(end_ms) for row in kept.rows for end_ms in row.ends}
    gaps = {group[0].time_ms: end_ms for group, end_ms in _groups(song.lyrics.lines)}
    changed: list[LyricLine] = []

    def spelled(lines: list[LyricLine], offset_ms: float) -> Iterator[str]:
        for line in lines:
            changed.append(line)
            if kept.midico and line.words and re.fullmatch(r"v\d", line.singer):
                yield from _midico_rows(line, digits, offset_ms)
            else:
                yield _row(line, digits, offset_ms)
            if (end_ms := gaps[line.time_ms]) is not None and end_ms not in ends:
                ends.add(end_ms)
                yield from _end_rows(end_ms, digits, offset_ms)

    rows = []
    for number, row in enumerate(kept.rows, 1):
        body = [row.body]
        if row.origin and now.get(row.origin) != before[row.origin]:
            body = list(spelled(now.get(number, []), row.offset_ms))
        elif any(retimed(end_ms) != end_ms for end_ms in row.ends):
            body = [text for t in row.ends for text in _end_rows(retimed(t), digits, row.offset_ms)]
        if row.tags or body:
            rows.append(_retagged(row.tags, song, kept.original) + "\n".join(body))
    new = [line for line in song.lyrics.lines if line.origin not in before]
    last = len(rows) - (rows[-1:] == [""])
    rows[last:last] = spelled(new, kept.rows[-1].offset_ms)
    rows[:0] = (
        syntax.tag(keys[0], getattr(song, field))
        for field, keys in syntax.FIELDS.items()
        if getattr(song, field) and not getattr(kept.original, field)
    )
    return "\n".join(rows), changed


def _retagged(tags: str, song: Song, original: Song) -> str:
    def current(found: re.Match[str]) -> str:
        for field, keys in syntax.FIELDS.items():
            value = getattr(song, field)
            if found[1].lower() in keys and getattr(original, field) not in (value, ""):
                return syntax.tag(found[1], value)
        return found[0]

    return syntax.TAG.sub(current, tags)
