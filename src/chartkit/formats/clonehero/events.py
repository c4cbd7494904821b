"""The [Events] section: the names of a song's sections, and its lyrics."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from chartkit.documents.text import one_line
from chartkit.formats.clonehero.syntax import Entry, entry, guarded, unquoted, without_markup
from chartkit.formats.syllables import Phrase, line_of_syllables, phrase_losses, phrase_of
from chartkit.model import LABEL, Event, Loss, LyricLine, Word
from chartkit.timing.ticks import TickClock, Timeline

_SECTION = re.compile(r"(?:section[ _]|prc_)(.*)")
# The order within one tick, whatever the file's.
_LYRIC_EVENTS = {"phrase_end": 0, "phrase_start": 1, "lyric": 2}
_PAUSE_MS = 1500  # Ends a line of syllables that are in no phrase.
_LAST_LINE_BEATS = 4

# The game hides these marks or gives them a meaning, so text has their full-width forms instead.
_MARKS = "+#^*%$/=_"
_WIDE = "".join(chr(ord(mark) + 0xFEE0) for mark in _MARKS)
_SHOWN = str.maketrans("=_§" + _WIDE, "-  " + _MARKS)
_WRITTEN = str.maketrans(_MARKS + "-", _WIDE + "=")
_HIDDEN = re.compile(r"[+#^*%$/]")


def _text(event: Entry) -> str:
    return unquoted(event.value).strip() if event.kind == "E" else ""


def is_lyric(event: Entry) -> bool:
    return _text(event).partition(" ")[0] in _LYRIC_EVENTS


def read_labels(entries: Iterable[Entry], clock: TickClock) -> tuple[Event, ...]:
    found = ((each.tick, _SECTION.fullmatch(_text(each))) for each in entries)
    named = sorted(((tick, name[1]) for tick, name in found if name), key=lambda pair: pair[0])
    return tuple(Event(clock.time(t), LABEL, (without_markup(name).strip(),)) for t, name in named)


def _shown(syllable: str) -> str:
    """With a space after it, unless a final - or = joins it to the next."""
    text = _HIDDEN.sub("", without_markup(syllable)).strip()
    joins = text.endswith(("-", "=")) or not text
    text = text.removesuffix("-").translate(_SHOWN)
    return text if joins else text.rstrip() + " "


def _written(syllable: str, ends_word: bool) -> str:
    text = guarded(syllable.strip()).translate(_WRITTEN)
    if text.endswith("="):
        return text + "_" if ends_word else text
    return text if ends_word else text + "-"


def read_lyrics(entries: Iterable[Entry], clock: TickClock) -> tuple[LyricLine, ...]:
    events = [(each.tick, *_text(each).partition(" ")) for each in entries if is_lyric(each)]
    events.sort(key=lambda event: (event[0], _LYRIC_EVENTS[event[1]]))
    lines = []
    words: list[Word] = []
    in_phrase = False
    for tick, name, _, syllable in events:
        time_ms = clock.time(tick)
        paused = words and not in_phrase and time_ms - words[-1].time_ms >= _PAUSE_MS
        if name != "lyric" or paused:
            lines.append(line_of_syllables(words, time_ms if name == "phrase_end" else None))
            words, in_phrase = [], name == "phrase_start"
        if name == "lyric":
            words.append(Word(time_ms, _shown(syllable)))
    return tuple(filter(None, [*lines, line_of_syllables(words)]))


def label_entries(line: Timeline) -> Iterator[tuple[int, str]]:
    for tick, text in line.labels():
        yield entry(tick, f'E "section {guarded(one_line(text)) or "-"}"')


def lyric_entries(
    lines: Sequence[LyricLine], clock: TickClock
) -> tuple[list[tuple[int, str]], list[Loss]]:
    """The game shows one line at a time, so one that overlaps the last is added to its end."""
    phrases: list[Phrase] = []
    for line in lines:
        phrase = phrase_of(line, clock.tick_at)
        if phrases and phrase.syllables[0][0] <= (last := phrases[-1].syllables[-1])[0]:
            added = "".join(text for _, text in phrase.syllables)
            phrases[-1].syllables[-1] = last[0], f"{last[1]} {added}"
        else:
            phrases.append(phrase)

    entries = []
    for (syllables, end), following in zip(phrases, [*phrases[1:], None], strict=False):
        entries.append(entry(syllables[0][0], 'E "phrase_start"'))
        for (tick, text), (_, after) in zip(syllables, [*syllables[1:], (0, " ")], strict=True):
            ends_word = text[-1:].isspace() or after[:1].isspace()
            entries.append(entry(tick, f'E "lyric {_written(text, ends_word)}"'))
        last_tick = syllables[-1][0]
        if not following and (end is None or end == last_tick):
            end = last_tick + _LAST_LINE_BEATS * clock.ticks_per_beat
        if end and end > last_tick and (not following or end <= following.syllables[0][0]):
            entries.append(entry(end, 'E "phrase_end"'))
    message = (
        "translations or overlapping lines of lyrics were joined to the line before, since "
        "the game shows one line at a time"
    )
    joined = Loss("lyric-lines", len(lines) - len(phrases), message)
    return entries, [joined, *phrase_losses(lines, clock.time(0))]
