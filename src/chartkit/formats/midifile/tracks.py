"""Standard MIDI files: their tracks, notes, text and tempo, in and out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from chartkit.documents.encodings import decode, detect_encoding, encoding_notices
from chartkit.documents.source import Source
from chartkit.documents.text import utf8
from chartkit.formats.midifile.events import (
    TEXT_TYPES,
    USUAL_CLICK,
    Chunks,
    Message,
    Track,
    channel_message,
    file_bytes,
    meta_message,
    parse,
)
from chartkit.model import Fault, Meter, Notice, TempoMap
from chartkit.timing import Grid
from chartkit.timing.ticks import TICKS_PER_ROW, TickClock, Timeline

_MINUTE_US = 60_000_000
# How far tidy BPMs may take the beat grid from the file's own by the end of the song.
_TIDY_DRIFT_MS = 0.5


MIDI_GRID = Grid(
    round_bpm=lambda bpm: _MINUTE_US / round(_MINUTE_US / bpm),
    round_start_ms=None,
    ticks_per_row=TICKS_PER_ROW,
    min_bpm=_MINUTE_US / 0xFFFFFF,
    max_bpm=_MINUTE_US,
)


class MidiNote(NamedTuple):
    """A note as MIDI has it. `events` are the places in its track of its on, then its offs."""

    tick: int
    end: int
    pitch: int
    channel: int
    velocity: int
    track: int
    events: tuple[int, ...]

    @property
    def position(self) -> str:
        return f"track {self.track + 1}, tick {self.tick}"

    @property
    def playing(self) -> str:
        """All that tells this note from another that starts with it."""
        return str((self.end, self.pitch, self.channel, self.velocity, self.track))


class MidiText(NamedTuple):
    tick: int
    kind: str  # One of `TEXT_TYPES`.
    text: str
    event: int


def _raw_text(message: Message) -> bytes:
    return message.payload.replace(b"\0", b"")


@dataclass(frozen=True)
class MidiFile:
    type: int
    division: int  # Ticks a beat or, if negative, SMPTE frames and ticks a frame.
    tracks: Sequence[Track]
    other_chunks: bytes = b""
    encoding: str = "utf-8"

    @cached_property
    def texts(self) -> list[list[MidiText]]:
        return [
            [
                MidiText(tick, message.type, decode(_raw_text(message), self.encoding), at)
                for at, (tick, message) in enumerate(track)
                if message.type in TEXT_TYPES
            ]
            for track in self.tracks
        ]

    @cached_property
    def names(self) -> list[str]:
        named = ((t.text.strip() for t in texts if t.kind == "track_name") for texts in self.texts)
        return [next(names, "") for names in named]

    @cached_property
    def keys(self) -> list[list[MidiNote]]:
        return [_paired(track, number) for number, track in enumerate(self.tracks)]

    def sysex(self, track: int) -> Iterable[tuple[int, bytes]]:
        """Each SysEx event whole, from its F0 and length on."""
        for tick, message in self.tracks[track]:
            if message.status == 0xF0:
                yield tick, b"\xf0" + message.data


def load(source: Source) -> tuple[MidiFile, list[Notice]]:
    chunks, notices = parse(source)
    text = b"".join(_raw_text(m) for each in chunks.tracks for _, m in each if m.type in TEXT_TYPES)
    encoding = source.options.encoding or detect_encoding(text, source.options.legacy_encodings)
    notices += encoding_notices(text, encoding, decode(text, encoding), source.label)
    return MidiFile(*chunks, encoding), notices


def _paired(track: Track, number: int) -> list[MidiNote]:
    """Notes in order. An on ends the open note of its pitch; one never ended has no length."""
    # Each is a `MidiNote` that can still change: [1] is its end, and [6] the places of its events.
    notes: list[list[Any]] = []
    latest: dict[tuple[int, int], list[Any]] = {}
    owed: dict[tuple[int, int], int] = {}  # Offs still to come, which overlapping notes add up.
    for at, (tick, (kind, status, data, _)) in enumerate(track):
        if kind == "note_on" or kind == "note_off":
            voice, velocity = (data[0], status & 0x0F), data[1]
            waiting = owed.get(voice, 0)
            if kind == "note_on" and velocity:
                if waiting and len(latest[voice][6]) == 1:
                    latest[voice][1] = tick
                latest[voice] = [tick, tick, *voice, velocity, number, (at,)]
                notes.append(latest[voice])
                owed[voice] = waiting + 1
            elif waiting:
                note = latest[voice]
                note[1], note[6] = tick, (note[6][0], *note[6][1:][-1:], at)
                owed[voice] = waiting - 1
    return list(map(MidiNote._make, notes))


def note_message(pitch: int, velocity: int = 0, channel: int = 0) -> Message:
    """A note's on or, with no velocity, its off."""
    return channel_message((0x90 if velocity else 0x80) | channel, bytes([pitch, velocity]))


def text_message(kind: str, text: str) -> Message:
    return meta_message(kind, utf8(text))


def save(smf: MidiFile) -> bytes:
    return file_bytes(Chunks(smf.type, smf.division, smf.tracks, smf.other_chunks))


class MidiTiming(NamedTuple):
    clock: TickClock  # Exact.
    tempo: TempoMap  # For charts: with the BPMs that their author typed.
    notices: list[Notice]


def read_timing(
    smf: MidiFile, source: Source, only: int | None = None, start_ms: float = 0.0
) -> MidiTiming:
    """The tempo map from all tracks, or from `only` the one that sets the tempo."""
    bpms: dict[int, float] = {}
    meters: dict[int, Meter] = {}
    notices = []
    for number, track in enumerate(smf.tracks):
        for tick, message in track if only in (None, number) else ():
            if message.type == "time_signature":
                meters[tick] = Meter(message.payload[0], 2 ** message.payload[1])
            elif message.type == "set_tempo" and message.tempo:
                bpms[tick] = _MINUTE_US / message.tempo
            elif message.type == "set_tempo":
                where = f"track {number + 1}, tick {tick}"
                notices.append(Notice(Fault.BAD_BPM, "a tempo of zero is ignored", where))
    if smf.division < 0:
        clock, tempo = _by_frames(smf.division, bpms, meters, start_ms)
    else:
        clock = TickClock.of(bpms, meters, smf.division, start_ms)
        tempo = _tidied(clock, max((track[-1][0] for track in smf.tracks if track), default=0))
        if not tempo.seeded:
            cause = "no tempo is set at tick 0, so players start at 120 BPM"
            notices.append(Notice(Fault.LATE_SEED, cause, "tick 0", 0.0))
    texts = (each[-1].tick for each in smf.texts if each)
    clock.check_reach(max([0, *texts, *bpms, *meters]), source.label)
    return MidiTiming(clock, tempo, notices)


def _by_frames(
    division: int, bpms: dict[int, float], meters: dict[int, Meter], start_ms: float
) -> tuple[TickClock, TempoMap]:
    """SMPTE ticks count time, so tempo events only say where the beats are."""
    frames, per_frame = -(division >> 8), division & 0xFF
    rate = 1.0
    if frames == 29:  # This stands for 29.97.
        frames, rate = 30, 1000 / 1001
    clock = TickClock(TempoMap.constant(60 * rate, start_ms), frames * per_frame)
    marked = TickClock.of(bpms, meters, clock.ticks_per_beat).tempo.changes
    points = ((clock.tempo.time_at(row), _tidy(bpm), meter) for row, bpm, meter, _ in marked)
    return clock, TempoMap.from_times(points)


def _tidy(bpm: float) -> float:
    """The shortest decimal that is stored as the same whole microseconds: 175 for 175.000073."""
    stored = round(_MINUTE_US / bpm)
    rounded = (round(bpm, places) for places in count())
    return next(value for value in rounded if round(_MINUTE_US / value) == stored)


def _tidied(clock: TickClock, last_tick: int) -> TempoMap:
    exact = clock.tempo
    tidy = replace(exact, changes=tuple(c._replace(bpm=_tidy(c.bpm)) for c in exact.changes))
    drift_ms = replace(clock, tempo=tidy).time(last_tick) - clock.time(last_tick)
    return tidy if abs(drift_ms) <= _TIDY_DRIFT_MS else exact


def sync_events(line: Timeline) -> Track:
    events: Track = []
    for tick, bpm, meter in line.sync():
        if meter:
            events.append((tick, meta_message("time_signature", bytes(meter) + USUAL_CLICK)))
        if bpm:
            events.append((tick, meta_message("set_tempo", round(_MINUTE_US / bpm).to_bytes(3))))
    return events
