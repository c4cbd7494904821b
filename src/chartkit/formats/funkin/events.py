"""Cues: all that Funkin stores as events, by Psych's names and values.

The model keeps them in three places: the chart's events, its zooms and the song's lyrics.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import isclose
from typing import NamedTuple

from chartkit.documents.json_values import dict_of, list_of, number, text_of, tidy, value_of
from chartkit.documents.text import decimal
from chartkit.model import CAMERA, Event, LyricLine, Lyrics, Retiming, ScrollTrack, Word, Zoom
from chartkit.model.notes import by_time

SPEED = "Change Scroll Speed"  # A multiple of the chart's speed, and seconds to get there.
LYRIC = "Lyrics"  # The line, and JSON for whatever else it has. An empty line ends the last.
ANIMATION = "Play Animation"  # The animation, and who plays it.

PLAYER, OPPONENT, GIRLFRIEND = "player", "opponent", "girlfriend"
SHORT_NAMES = {PLAYER: "bf", OPPONENT: "dad", GIRLFRIEND: "gf"}
_CHARACTERS = {"boyfriend": PLAYER} | {
    name: who for who, short in SHORT_NAMES.items() for name in (who, short)
}


class EventTracks(NamedTuple):
    events: tuple[Event, ...]
    scroll: ScrollTrack
    lyrics: Lyrics

    def cues(self) -> tuple[Event, ...]:
        speeds = (speed_cue(*zoom) for zoom in self.scroll.zooms)
        lines = (cue(line.time_ms, LYRIC, line.text, _extras(line)) for line in self.lyrics.lines)
        return tuple(sorted((*self.events, *speeds, *lines), key=by_time))


def cue(time_ms: float, name: str, *values: object) -> Event:
    """An event with its values as text, less the empty ones at the end."""
    texts = [text_of(value) for value in values]
    while texts and not texts[-1]:
        texts.pop()
    return Event(time_ms, name, tuple(texts))


def foreign_value(event: Event) -> object:
    """What another engine's event held, which `cue` has put in the first value as JSON."""
    return value_of(event.values[0]) if len(event.values) == 1 else None


def speed_cue(time_ms: float, factor: float, ramp_ms: float) -> Event:
    return Event(time_ms, SPEED, (decimal(factor), decimal(ramp_ms / 1000)))


def two_values(event: Event) -> tuple[str, str]:
    first, second, *_ = (*event.values, "", "")
    return first, second


def character(name: object) -> str | None:
    """Which of the three a name such as "bf" means."""
    return _CHARACTERS.get(text_of(name).strip().lower())


def zoom_of(event: Event) -> Zoom:
    factor, seconds = map(number, two_values(event))
    return Zoom(event.time_ms, 1.0 if factor is None else factor, max(seconds or 0, 0) * 1000)


def tracks_of(cues: Iterable[Event]) -> EventTracks:
    events: list[Event] = []
    zooms: list[Zoom] = []
    lines: list[LyricLine] = []
    showing: list[int] = []  # The latest line and its translations.
    for event in sorted(cues, key=by_time):
        text, extras = two_values(event)
        if event.name == SPEED:
            zooms.append(zoom_of(event))
        elif event.name == LYRIC and text.strip():
            if showing and lines[-1].time_ms < event.time_ms:
                showing = []
            showing.append(len(lines))
            lines.append(_line(event.time_ms, text, extras))
        elif event.name == LYRIC:
            if showing and lines[-1].time_ms < event.time_ms:
                for index in showing:
                    end_ms = lines[index].end_ms or event.time_ms
                    lines[index] = lines[index]._replace(end_ms=end_ms)
                showing = []
        elif event.name == CAMERA:
            if who := character(text):
                events.append(Event(event.time_ms, CAMERA, (who,)))
        elif event.name:
            events.append(event)
    return EventTracks(tuple(events), ScrollTrack.of((), zooms), Lyrics(tuple(lines)))


def _extras(line: LyricLine) -> dict[str, object] | None:
    """Times count from the line's own, so that an editor can move the event."""

    extras: dict[str, object] = {}
    if line.end_ms is not None:
        extras["length"] = tidy(line.end_ms - line.time_ms)
    if line.singer:
        extras["singer"] = line.singer
    if line.words:
        extras["words"] = [
            [text, *(tidy(at - line.time_ms) for at in (start_ms, end_ms) if at is not None)]
            for start_ms, text, end_ms in line.words
        ]
    return extras or None


def _line(time_ms: float, text: str, written: str) -> LyricLine:
    def at(value: object) -> float | None:
        after = number(value)
        return None if after is None else time_ms + after

    extras = dict_of(value_of(written))  # Mods keep a colour or a size here instead.
    words = []
    for entry in list_of(extras.get("words")):
        word, start, end, *_ = (*list_of(entry), None, None, None)
        if (start_ms := at(start)) is not None:
            words.append(Word(start_ms, text_of(word), at(end)))
    if "".join(word.text for word in words).split() != text.split():
        words = []  # The line has been retyped in an editor.
    singer = text_of(extras.get("singer"))
    return LyricLine(time_ms, text, tuple(words), at(extras.get("length")), singer)


class EventChanges:
    """Which kinds of cue differ from those that a file was read with.

    A file's own entries say more than cues do, so they are kept unless their kind was edited.
    """

    def __init__(self, before: Sequence[Event], now: Sequence[Event], retiming: Retiming) -> None:
        old, new = _by_name(before), _by_name(now)
        self._names = {
            name
            for name in old.keys() | new.keys()
            if not _same(old.get(name, []), new.get(name, []), retiming)
        }
        self.added = [event for event in now if event.name in self._names]

    def __bool__(self) -> bool:
        return bool(self._names)

    def replaces(self, name: str) -> bool:
        return name in self._names


def _by_name(cues: Iterable[Event]) -> dict[str, list[Event]]:
    named: dict[str, list[Event]] = {}
    for event in cues:
        named.setdefault(event.name, []).append(event)
    return named


def _same(before: Sequence[Event], now: Sequence[Event], retiming: Retiming) -> bool:
    return len(before) == len(now) and all(
        old.values == new.values and isclose(retiming.time(old.time_ms), new.time_ms, abs_tol=1e-6)
        for old, new in zip(before, now, strict=True)
    )
