"""Lyrics in MIDI: lyric events, or the text events of a karaoke file, one syllable each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from chartkit.documents.text import unbroken
from chartkit.formats.midifile.events import Track
from chartkit.formats.midifile.tracks import MidiFile, MidiText, text_message
from chartkit.formats.syllables import Phrase, line_of_syllables, phrase_of
from chartkit.model import LyricLine, Word
from chartkit.timing.ticks import TickClock

# chartkit's own tracks. Their text has no marks, and a late line break is the end of its line.
_OWN_TRACK = re.compile(r"Lyrics \[line \d+\]")
_BREAK = re.compile(r"[\r\n]+|^\s*[/\\]+|[/\\]$")
# In files that mark no lines, one ends at a pause, or at a word once it is long.
_PAUSE_MS = 2000
_LINE_LETTERS = 40
_MOST_LAYERS = 16  # Any further line waits for the last layer to finish.


class MidiLyrics(NamedTuple):
    lines: tuple[LyricLine, ...] = ()
    events: Sequence[tuple[int, int]] = ()  # Track and place in it.
    track: int | None = None  # Where the lines are from, and the ticks of their syllables.
    ticks: frozenset[int] = frozenset()
    unread: int = 0  # Syllables of other voices, where they differ.


def header_lines(smf: MidiFile, letter: str) -> list[str]:
    """The karaoke headers of one kind, such as "T" for the title and then the artist."""
    texts = (t.text for texts in smf.texts for t in texts if t.kind == "text")
    return [text[2:].strip() for text in texts if text.startswith("@" + letter)]


def read_lyrics(smf: MidiFile, clock: TickClock, is_kar: bool) -> MidiLyrics:
    voices = {at: [t for t in texts if t.kind == "lyrics"] for at, texts in enumerate(smf.texts)}
    own = [at for at, name in enumerate(smf.names) if _OWN_TRACK.fullmatch(name)]
    if own:
        lines = [line for at in own for line in _own_lines(voices[at], clock)]
        events = [(at, text.event) for at in own for text in voices[at]]
        return MidiLyrics(tuple(sorted(lines, key=attrgetter("time_ms"))), events)

    is_kar = is_kar or any(header_lines(smf, letter) for letter in "KLT")
    choices = [(at, texts) for at, texts in voices.items() if texts]
    for at, texts in enumerate(smf.texts):
        words = [t for t in texts if t.kind == "text" and not t.text.startswith("@")]
        # Text that is all at one tick is a comment.
        if words and words[0].tick < words[-1].tick and (is_kar or smf.names[at] == "Words"):
            choices.insert(0, (at, words))
    if not choices:
        return MidiLyrics()
    track, main = max(choices, key=lambda choice: len(choice[1]))
    ticks = frozenset(text.tick for text in main)
    unread = sum(t.tick not in ticks for _, texts in choices for t in texts if t.text.strip())
    events = [(at, text.event) for at, texts in choices for text in texts]
    return MidiLyrics(tuple(filter(None, _marked_lines(main, clock))), events, track, ticks, unread)


def _own_lines(texts: Sequence[MidiText], clock: TickClock) -> Iterator[LyricLine]:
    words: list[Word] = []
    for tick, _, text, _ in (*texts, MidiText(0, "lyrics", "\r", 0)):
        time_ms = clock.time(tick)
        if text != "\r":
            words.append(Word(time_ms, unbroken(text)))
        elif words:
            if line := line_of_syllables(words, time_ms if time_ms > words[-1].time_ms else None):
                yield line
            words = []


def _marked_lines(texts: Sequence[MidiText], clock: TickClock) -> Iterator[LyricLine | None]:
    has_marks = any(_BREAK.search(text.text) for text in texts[1:-1])
    words: list[Word] = []
    letters = 0
    for tick, _, text, _ in texts:
        time_ms = clock.time(tick)
        pieces = _BREAK.split(text)
        if words and not has_marks:
            at_word = text[:1].isspace() or words[-1].text[-1:].isspace()
            is_long = letters >= (_LINE_LETTERS if at_word else 2 * _LINE_LETTERS)
            if is_long or time_ms - words[-1].time_ms >= _PAUSE_MS * (1 if at_word else 2):
                pieces.insert(0, "")
        for index, piece in enumerate(pieces):
            if index:
                yield line_of_syllables(words)
                words, letters = [], 0
            if piece:
                words.append(Word(time_ms, unbroken(piece)))
                letters += len(piece)
    yield line_of_syllables(words)


def lyric_tracks(lines: Sequence[LyricLine], clock: TickClock) -> list[Track]:
    """One track, and more for lines that are shown along with another, such as translations."""
    layers: list[list[Phrase]] = []
    for line in lines:
        phrase = phrase_of(line, clock.tick_at)
        start = phrase.syllables[0][0]
        free = (each for each in layers if each[-1].syllables[-1][0] < start)
        if layer := next(free, layers[-1] if len(layers) == _MOST_LAYERS else None):
            layer[-1] = layer[-1]._replace(end=layer[-1].end and min(layer[-1].end, start))
            layer.append(phrase)
        else:
            layers.append([phrase])
    tracks = []
    for number, layer in enumerate(layers, 1):
        track = [(0, text_message("track_name", f"Lyrics [line {number}]"))]
        for syllables, end in layer:
            marked = [*syllables, (end or syllables[-1][0], "\r")]
            for tick, text in marked:
                track.append((max(tick, track[-1][0]), text_message("lyrics", text)))
        tracks.append(track)
    return tracks
