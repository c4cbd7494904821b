"""Read .lrc into a song that has lyrics and no charts."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

from chartkit import limits
from chartkit.documents.source import Source
from chartkit.documents.text import comma_notice
from chartkit.formats.lrc import syntax
from chartkit.formats.lrc.syntax import INNER_STAMP, SINGER
from chartkit.formats.syllables import GUARD, line_of_words
from chartkit.model import Attachment, Fault, Loss, LyricLine, Lyrics, Notice, Song, Word

_OFFSET = re.compile(r"([+-]?) *(\d{1,9}(?:\.\d+)?) *(?:ms)?")
_THREE_FIELDS = re.compile(r"[<\[] *-?(\d{1,9}):\d+:(\d{1,9}) *[>\]]")
_MIDICO_TAG = re.compile(r"(?i)\[re: *MidiCo *\]")
_MIDICO_WORD = re.compile(r"(\d):(/?)(.*)")
_BROKEN_STAMP = re.compile(r"\s*\[ *-?\d|\s*[(<{【［]?\d+[:：]\d")  # noqa: RUF001
_BROKEN_WORD_STAMP = re.compile(r"<\d{1,9}:[^<> ]{0,20}>")

# Divides a line from its translation, and is a line break in StepMania. Both are shown stacked.
_PIPE = re.compile(rf"\|(?!{GUARD})")


def read(source: Source) -> Song:
    reader = _Reader(source)
    for text in source.text.split("\n"):
        reader.add(text)
    return reader.song()


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.rows: list[Row] = []
        self.lines: list[LyricLine] = []
        self.notices: list[Notice] = []
        self.tags: dict[str, str] = {}
        self.offset_ms = 0.0  # Governs the lines after its tag.
        self.digits = self.colours = self.untimed = 0
        self.midico = bool(_MIDICO_TAG.search(source.text))
        self.open_words: list[Word] = []  # MidiCo's line so far, which is the last of `lines`.
        self.hours = self._guess_hours()

    @property
    def number(self) -> int:
        return len(self.rows) + 1

    def _notice(self, fault: Fault, message: str, time_ms: float | None = None) -> None:
        self.notices.append(Notice(fault, message, self.number, time_ms))

    def _guess_hours(self) -> bool:
        text = self.source.text
        found = list(_THREE_FIELDS.finditer(text))
        hours = all(each[1] == "0" and int(each[2]) < 60 for each in found)
        if found:
            meaning = "hours, minutes and seconds" if hours else "minutes, seconds and a fraction"
            message = f"stamps such as {found[0][0]} were read as {meaning}"
            line = text.count("\n", 0, found[0].start()) + 1
            self.notices.append(Notice(Fault.GUESSED, message, line))
        return hours

    def _time(self, stamp_text: str) -> float:
        stamp = syntax.parse_stamp(stamp_text, self.hours)
        time_ms = stamp.time_ms - self.offset_ms
        where = f"{self.source.label}:{self.number}"
        limits.check_length(time_ms, where)
        self.digits = max(self.digits, stamp.digits)
        if "," in stamp_text:
            self.notices.append(
                comma_notice("the stamp", stamp_text.replace(",", "."), self.number)
            )
        if stamp.overflows:
            message = (
                f"the time stamp {stamp_text} has more than 59 seconds, which some music "
                "players refuse"
            )
            self._notice(Fault.BAD_STAMP, message, time_ms)
        return time_ms

    def add(self, text: str) -> None:
        at = 0
        while (found := syntax.TAG.match(text, at)) and found[1].lower() != syntax.BACKING:
            self._tag(found[1].lower(), found[2].replace(GUARD, "").strip())
            at = found.end()
        row = Row(text[:at], text[at:], self.offset_ms)
        spans: list[tuple[float, float | None]] = []
        while stamp := syntax.LINE_STAMP.match(text, at):
            spans.append((self._time(stamp[1]), self._time(stamp[2]) if stamp[2] else None))
            at = stamp.end()
        if spans:
            origin = self._sung(text[at:], spans)
            row = row._replace(origin=origin, ends=() if origin else tuple(t for t, _ in spans))
        elif found:
            row = row._replace(origin=self._backing(found[2]))
        elif syntax.COLOUR.match(row.body):
            self.colours += 1
        elif row.body.strip(" \t\0\x1a\u3000\ufeff") and not row.body.lstrip().startswith("//"):
            self._untimed(row.body)
        self.rows.append(row)

    def _tag(self, key: str, value: str) -> None:
        if key != "offset":
            self.tags[key] = self.tags.get(key) or value
        elif number := _OFFSET.fullmatch(value):
            self.offset_ms = float(number[1] + number[2])
        elif value:
            self._notice(Fault.SKIPPED, "the offset is not a number of milliseconds; it is ignored")

    def _untimed(self, text: str) -> None:
        self.untimed += 1
        if _BROKEN_STAMP.match(text):
            self._notice(Fault.BAD_STAMP, "the stamp is not like [01:02.50]; the line is not shown")
        else:
            self._notice(Fault.SKIPPED, "the line has no time stamp, so it is not shown")

    def _sung(self, text: str, spans: list[tuple[float, float | None]]) -> int:
        """Add the lines of a stamped text, and return their origin; 0 if it is empty."""
        if self.midico and (word := _MIDICO_WORD.match(text)) and word[3].strip():
            return self._midico_word(spans[0][0], f"v{word[1]}", bool(word[2]), word[3])
        self._close_midico_line()
        limits.check(len(spans) * len(text), limits.NOTES, "repeated letters", self.source.label)
        if broken := _BROKEN_WORD_STAMP.search(syntax.INNER_STAMP.sub("", text)):
            self._notice(Fault.BAD_STAMP, f"{broken[0]} is not a stamp, so it is shown as text")
        ends, count = dict(spans), len(self.lines)
        for line in parse_sung(text, [start for start, _ in spans], self._time):
            end_ms = ends[line.time_ms] if line.end_ms is None else line.end_ms
            if end_ms is not None and end_ms < line.time_ms:
                self._notice(Fault.BAD_STAMP, "the line ends before it starts", line.time_ms)
                end_ms = None
            self.lines.append(line._replace(end_ms=end_ms, origin=self.number))
        return self.number if len(self.lines) > count else 0

    def _backing(self, text: str) -> int:
        """Backing vocals start with their first word, or else with the line above."""
        first = syntax.INNER_STAMP.match(text.lstrip())
        if not first and not self.lines:
            self._untimed(text)
            return 0
        start, count = self._time(first[2]) if first else self.lines[-1].time_ms, len(self.lines)
        origin = self._sung(text, [(start, None)])
        self.lines[count:] = [line._replace(singer=syntax.BACKING) for line in self.lines[count:]]
        return origin

    def _midico_word(self, time_ms: float, singer: str, opens: bool, text: str) -> int:
        if opens or not self.open_words or singer != self.lines[-1].singer:
            self._close_midico_line()
            self.lines.append(LyricLine(time_ms, "", singer=singer, origin=self.number))
        self.open_words.append(Word(time_ms, text.replace(GUARD, "")))
        return self.lines[-1].origin

    def _close_midico_line(self) -> None:
        if line := line_of_words(0, self.open_words):
            self.lines[-1] = self.lines[-1]._replace(text=line.text, words=line.words)
            self.open_words = []

    def song(self) -> Song:
        self._close_midico_line()
        if not self.lines:
            broken = next((n.position for n in self.notices if n.fault is Fault.BAD_STAMP), None)
            raise self.source.error(
                "there are no timed lyrics: no line is like [01:02.50]text", broken
            )
        # Up to three lines at zero can be one line and its translations.
        if len(self.lines) > 3 and not any(
            line.time_ms + self.offset_ms or line.words for line in self.lines
        ):
            raise self.source.error("the lyrics are not timed: every stamp is zero")
        lines = _ended(self.lines, [end for row in self.rows for end in row.ends])
        title, artist, album, creator = (
            next(filter(None, map(self.tags.get, keys)), "") for keys in syntax.FIELDS.values()
        )
        song = Song(
            title,
            artist,
            album=album,
            creator=creator,
            lyrics=Lyrics(lines, self.source.label),
            notices=tuple(dict.fromkeys(self.notices)),
        )
        file = LrcFile(tuple(self.rows), self.digits, self.midico, self.colours, self.untimed, song)
        return replace(song, attachment=file)


def _ended(lines: list[LyricLine], ends: list[float]) -> tuple[LyricLine, ...]:
    """`lines` in time order, each ended by a stamp with no text that comes before the next."""
    starts = sorted({line.time_ms for line in lines})
    end_of: dict[float, float] = {}
    for end_ms in sorted(ends):
        index = bisect_right(starts, end_ms)
        if index and starts[index - 1] < end_ms:
            end_of.setdefault(starts[index - 1], end_ms)
    return tuple(
        line._replace(end_ms=end_of.get(line.time_ms)) if line.end_ms is None else line
        for line in sorted(lines, key=attrgetter("time_ms"))
    )


class Row(NamedTuple):
    """One line of the file, which is `tags + body`."""

    tags: str
    body: str
    offset_ms: float = 0.0
    origin: int = 0  # Of the lyric lines that it belongs to; 0 if it holds no sung text.
    ends: tuple[float, ...] = ()  # The times of stamps with no text, which end the line before.


@dataclass(frozen=True)
class LrcFile(Attachment):
    family = "lrc"

    rows: tuple[Row, ...]
    digits: int  # In the longest fraction of a second.
    midico: bool
    colours: int
    untimed: int
    original: Song

    @property
    def lines(self) -> list[str]:
        return [row.tags + row.body for row in self.rows]

    def losses(self) -> list[Loss]:
        return [
            Loss("lyric-colours", self.colours, "colour changes in the lyrics were left out"),
            Loss("untimed-lyrics", self.untimed, "lines of text with no time were left out"),
        ]


def parse_sung(
    text: str, starts: Sequence[float], time_of: Callable[[str], float]
) -> Iterator[LyricLine]:
    """The lines that `text` makes at each of `starts`."""
    singer = ""
    if marker := SINGER.match(text):
        singer, text = marker[1], text[marker.end() :]
    for part in _PIPE.split(text):
        first, *rest = INNER_STAMP.split(part)
        times = [time_of(stamp_text) for stamp_text in rest[1::3]]
        texts = [each.replace(GUARD, "") for each in (first, *rest[2::3])]
        # Word stamps fit only one repeat of a line. In the others they move along with it.
        fitted = max((t for t in starts if times and t <= times[0]), default=min(starts))
        square_end = bool(rest) and rest[-3] == "[" and not texts[-1].strip()
        for start in starts:
            moved = [start, *(time_ms + start - fitted for time_ms in times)]
            if line := line_of_words(start, _words(moved, texts)):
                timed = len(times) > square_end
                yield line._replace(
                    words=line.words if timed else (),
                    end_ms=moved[-1] if square_end else None,
                    singer=singer,
                )


def _words(times: list[float], texts: list[str]) -> list[Word]:
    """A stamp starts the text after it or, if there is none, ends the word before."""
    words: list[Word] = []
    for time_ms, text in zip(times, texts, strict=True):
        if text.strip():
            words.append(Word(time_ms, text))
        elif words:
            start, before, end_ms = words[-1]
            words[-1] = Word(start, before + text, time_ms if end_ms is None else end_ms)
    return words
