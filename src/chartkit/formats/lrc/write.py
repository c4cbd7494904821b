"""Write lyrics as .lrc, in full or in the plain dialect that StepMania shows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import inf
from operator import attrgetter

from chartkit.documents.text import safe_name, stem_of, utf8
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.lrc import syntax
from chartkit.formats.lrc.syntax import format_stamp, guarded
from chartkit.formats.syllables import early_loss, singer_loss
from chartkit.model import Loss, LyricLine, Lyrics, Song, Word


def write(song: Song, options: WriteOptions) -> list[Written]:
    return [lrc_file(song, _fresh(song), song.lyrics.lines, options)]


def lrc_file(song: Song, text: str, lines: Sequence[LyricLine], options: WriteOptions) -> Written:
    """`lines` are those that were written anew, and so may have lost something."""
    unnamed = (line.singer for line in lines if not _has_marker(line.singer))
    path = options.path(safe_name(song.title or stem_of(song.path), "lyrics") + ".lrc", only=True)
    return Written({path: utf8(text)}, {path: ()}, [early_loss(lines), singer_loss(unnamed)])


def plain(lyrics: Lyrics) -> tuple[bytes, list[Loss]]:
    """The dialect that StepMania shows: one stamp a line, and no tags, words or singers."""
    lines = lyrics.lines
    digits = fraction_digits([line._replace(words=()) for line in lines])
    rows = []
    for group, end_ms in lines_by_time(lines):
        text = " | ".join(guarded(line.text) for line in group)
        rows += [f"[{format_stamp(group[0].time_ms, digits)}]{text}", *end_rows(end_ms, digits)]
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


def fraction_digits(lines: Sequence[LyricLine]) -> int:
    """Hundredths, which every player reads, unless they would move something."""
    parts: list[LyricLine | Word] = [*lines, *(word for line in lines for word in line.words)]
    times = (time_ms for part in parts for time_ms in (part.time_ms, part.end_ms or 0))
    return 2 if all(abs(time_ms - round(time_ms, -1)) <= 0.5 for time_ms in times) else 3


def lines_by_time(lines: Sequence[LyricLine]) -> Iterator[tuple[list[LyricLine], float | None]]:
    """The lines of each time, and their end if they leave a gap before the next."""
    groups = [list(group) for _, group in groupby(lines, attrgetter("time_ms"))]
    for group, next_ms in zip(groups, [*(g[0].time_ms for g in groups[1:]), inf], strict=False):
        end_ms = max((line.end_ms for line in group if line.end_ms is not None), default=inf)
        yield group, end_ms if group[0].time_ms < end_ms < next_ms else None


def end_rows(end_ms: float | None, digits: int, offset_ms: float = 0) -> list[str]:
    return [] if end_ms is None else [f"[{format_stamp(end_ms + offset_ms, digits)}]"]


def lyric_row(line: LyricLine, digits: int, offset_ms: float = 0) -> str:
    start = format_stamp(line.time_ms + offset_ms, digits)
    pieces = [] if line.words else [guarded(line.text)]
    for word, following in zip(line.words, (*line.words[1:], None), strict=False):
        pieces.append(f"<{format_stamp(word.time_ms + offset_ms, digits)}>{guarded(word.text)}")
        if word.end_ms is not None and (not following or word.end_ms != following.time_ms):
            pieces.append(f"<{format_stamp(word.end_ms + offset_ms, digits)}>")
    text = "".join(pieces)
    if line.singer == syntax.BACKING:
        return f"[bg:{text}]" if line.words else f"[bg:<{start}>{text}]"
    return f"[{start}]{line.singer + ':' if _has_marker(line.singer) else ''}{text}"


def _fresh(song: Song) -> str:
    values = {keys[0]: getattr(song, field) for field, keys in syntax.FIELDS.items()}
    rows = [syntax.tag(key, value) for key, value in values.items() if value]
    digits = fraction_digits(song.lyrics.lines)
    for group, end_ms in lines_by_time(song.lyrics.lines):
        rows += [*(lyric_row(line, digits) for line in group), *end_rows(end_ms, digits)]
    return "\n".join([*rows, ""])
