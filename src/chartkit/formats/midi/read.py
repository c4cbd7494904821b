"""Read a MIDI file: as the chart that it is, or else by making one of its music."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chartkit.documents.source import Source
from chartkit.formats.midi import AUDIO, conventions
from chartkit.formats.midi.conventions import Instrument, LaneMapping, MidiPart
from chartkit.formats.midi.lyrics import MidiLyrics, header_lines, read_lyrics
from chartkit.formats.midifile.editor import ChartTrack
from chartkit.formats.midifile.tracks import MidiFile, MidiTiming, load, read_timing
from chartkit.model import (
    LABEL,
    LONG_KINDS,
    Attachment,
    Chart,
    Event,
    Fault,
    Loss,
    Lyrics,
    Note,
    NoteTable,
    Notice,
    Song,
)
from chartkit.model.notes import by_time
from chartkit.timing.ticks import TickClock

# MIDI has no place for these, so they go in text events of the first track: "artist: Name".
FIELDS = ("title", "artist", "album", "genre", "creator", "audio")
FIELD_TEXT = re.compile(rf"(?:@I)?({'|'.join(FIELDS)}): (.*)")
_DEFAULT_KEYS = 4


def read(source: Source) -> Song:
    smf, notices = load(source)
    options = source.options
    timed = read_timing(smf, source, _sequence(smf, source))
    lyrics_read = read_lyrics(smf, timed.clock, source.suffix == ".kar")
    reading, losses = _reading(smf, timed.clock, source, lyrics_read)
    if not reading.parts and not lyrics_read.lines:
        raise source.error("the file has no notes and no lyrics")

    texts = (text for texts in smf.texts for text in texts if text.kind == "marker")
    labels = (Event(timed.clock.time(t.tick), LABEL, (t.text.strip(),)) for t in texts)
    events = tuple(sorted([*labels, *reading.events], key=by_time))
    notices += timed.notices
    if reading.guess:
        notices.append(Notice(Fault.GUESSED, reading.guess))
    notices += (
        Notice(
            Fault.GUESSED,
            "a note never ends; it is a tap",
            key.position,
            timed.clock.time(key.tick),
        )
        for part in reading.parts
        for key, _, _, _ in part.lane_notes
        if len(key.events) == 1 and key.end == key.tick
    )
    song = replace(
        _described(smf, source),
        charts=tuple(_chart(part, timed, events) for part in reading.parts),
        lyrics=Lyrics(lyrics_read.lines),
        notices=tuple(notices),
    )
    losses.append(
        Loss("lyrics", lyrics_read.unread, "syllables that other voices sing were left out")
    )
    data = None if options.tracks or options.keys or options.encoding else source.data
    return replace(song, attachment=MidiSong(data, smf, timed, lyrics_read.events, losses, song))


def _chosen(choices: Sequence[Instrument], source: Source, lyrics_read: MidiLyrics) -> list[int]:
    names = [name for name, _ in choices]
    return conventions.picked(names, source) or [conventions.likeliest_tune(choices, lyrics_read)]


def _sequence(smf: MidiFile, source: Source) -> int | None:
    """The one track to read of a type 2 file, whose tracks are separate pieces."""
    if smf.type != 2 or not (choices := conventions.instruments(smf)):
        return None
    first, *others = {choices[at].keys[0].track for at in _chosen(choices, source, MidiLyrics())}
    if others:
        raise source.error("the tracks of a type 2 file are separate pieces; choose only one")
    return first


def _reading(
    smf: MidiFile, clock: TickClock, source: Source, lyrics_read: MidiLyrics
) -> tuple[LaneMapping, list[Loss]]:
    options = source.options
    reading = None if smf.type == 2 else conventions.own(smf, clock)
    if reading and options.tracks:
        wanted = conventions.picked(
            [conventions.own_name(part.chart) for part in reading.parts], source
        )
        return LaneMapping([reading.parts[at] for at in wanted]), []
    if not (reading or options.tracks or options.keys or smf.type == 2):
        reading = conventions.of_other_tools(smf, clock)
    if not reading:
        return _music(smf, clock, source, MidiLyrics() if smf.type == 2 else lyrics_read)
    played = sum(len(part.lane_notes) for part in reading.parts) + reading.markers
    message = "MIDI notes whose pitch belongs to no lane were left out"
    return reading, [Loss("other-notes", sum(map(len, smf.keys)) - played, message)]


def _music(
    smf: MidiFile, clock: TickClock, source: Source, lyrics_read: MidiLyrics
) -> tuple[LaneMapping, list[Loss]]:
    choices = conventions.instruments(smf)
    if not choices:
        return LaneMapping([]), []
    chosen = [choices[at] for at in _chosen(choices, source, lyrics_read)]
    lanes = source.options.keys or _DEFAULT_KEYS
    keys = [key for each in chosen for key in each.keys]
    lane_notes, losses = conventions.spread_over_lanes(keys, lanes, clock.ticks_per_beat)
    name, guess = " + ".join(each.name for each in chosen), ""
    if not source.options.tracks:
        tracks = conventions.listing([each.name for each in choices])
        guess = (
            f"this is music, not a chart, so the track {name} was spread over {lanes} lanes "
            "(--keys sets how many)"
        )
        guess += f"; --track chooses from {tracks}" if len(choices) > 1 else ""
        others = sum(len(each.keys) for each in choices) - len(keys)
        message = f"notes of tracks other than {name} were left out; --track chooses from {tracks}"
        losses.append(Loss("other-tracks", others, message))
    return LaneMapping([MidiPart(Chart(lanes, name=name), lane_notes)], guess), losses


def _chart(part: MidiPart, timed: MidiTiming, events: tuple[Event, ...]) -> Chart:
    lane_notes = part.lane_notes
    starts = timed.clock.times([each.key.tick for each in lane_notes])
    ends = timed.clock.times([each.end for each in lane_notes])
    notes = NoteTable.from_times(
        timed.tempo,
        (
            (start, lane, kind, end - part.tail_ms if kind in LONG_KINDS else start, None, origin)
            for origin, ((_, lane, kind, _), start, end) in enumerate(
                zip(lane_notes, starts, ends, strict=True), 1
            )
        ),
    )
    keys = {origin: each.key for origin, each in enumerate(lane_notes, 1)}
    pitches = range(part.first_pitch, part.first_pitch + part.chart.keys)
    voice = ChartTrack(keys, keys[1].track if keys else 0, pitches, part.tail_ms)
    return replace(
        part.chart, notes=notes, tempo=timed.tempo, events=events, attachment=MidiChart(voice)
    )


def _described(smf: MidiFile, source: Source) -> Song:
    texts = (text.text for text in smf.texts[0] if text.kind == "text")
    fields = {found[1]: found[2] for found in map(FIELD_TEXT.fullmatch, texts) if found}
    title, artist, *_ = *header_lines(smf, "T"), "", ""
    # The first track's name is the song's, unless that track is one instrument among others.
    title = title or ("" if smf.keys[0] and smf.type == 1 else smf.names[0])
    beside = filter(None, (source.neighbour(source.stem + suffix) for suffix in AUDIO))
    return Song(
        fields.get("title", title),
        fields.get("artist", artist),
        album=fields.get("album", ""),
        genre=fields.get("genre", ""),
        creator=fields.get("creator", ""),
        audio=fields.get("audio") or next((each.name for each in beside), ""),
    )


@dataclass(frozen=True)
class MidiSong(Attachment):
    family = "midi"

    data: bytes | None  # None where options decided how it was read, so that a copy would differ.
    smf: MidiFile
    timing: MidiTiming
    lyric_events: Sequence[tuple[int, int]]  # Track and place in it.
    left_out: Sequence[Loss]
    original: Song

    def losses(self) -> list[Loss]:
        return list(self.left_out)


@dataclass(frozen=True)
class MidiChart(Attachment):
    family = "midi"

    voice: ChartTrack

    def locate(self, note: Note) -> str | None:
        key = self.voice.keys.get(note.origin)
        return key.position if key else None

    def as_written(self, note: Note, keys: int) -> str:
        key = self.voice.keys.get(note.origin)
        return key.playing if key else ""
