"""Standard MIDI files through mido: their tracks, notes and text, in and out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from io import BytesIO
from itertools import accumulate
from operator import itemgetter
from typing import Any, NamedTuple

import mido

from chartkit.documents.encodings import decode, detect_encoding, encoding_notices
from chartkit.documents.source import Source
from chartkit.formats._smfbytes import WRAPPER, mend
from chartkit.formats.text import utf8
from chartkit.model import Notice

_TEXT_FIELDS = {"text": "text", "lyrics": "text", "marker": "text", "track_name": "name"}


Message = Any  # mido has no type annotations.
Track = list[tuple[int, Message]]  # By absolute tick.


class Key(NamedTuple):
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


class Text(NamedTuple):
    tick: int
    kind: str  # mido's name for the type of event.
    text: str
    event: int


def _raw_text(message: Message) -> bytes:
    # mido decodes as Latin-1, which gives back any bytes.
    text: str = getattr(message, _TEXT_FIELDS[message.type])
    return text.encode("latin1").replace(b"\0", b"")


@dataclass(frozen=True)
class Smf:
    type: int
    division: int  # Ticks a beat or, if negative, SMPTE frames and ticks a frame.
    tracks: Sequence[Track]
    other_chunks: bytes = b""
    encoding: str = "utf-8"

    @cached_property
    def texts(self) -> list[list[Text]]:
        return [
            [
                Text(tick, message.type, decode(_raw_text(message), self.encoding), at)
                for at, (tick, message) in enumerate(track)
                if message.type in _TEXT_FIELDS
            ]
            for track in self.tracks
        ]

    @cached_property
    def names(self) -> list[str]:
        named = ((t.text.strip() for t in texts if t.kind == "track_name") for texts in self.texts)
        return [next(names, "") for names in named]

    @cached_property
    def keys(self) -> list[list[Key]]:
        return [_paired(track, number) for number, track in enumerate(self.tracks)]

    def sysex(self, track: int) -> Iterable[tuple[int, bytes]]:
        """Each SysEx event whole, from its F0 and length on."""
        for tick, message in self.tracks[track]:
            if message.type == "sequencer_specific" and message.data[0] == 0xF0:
                yield tick, bytes(message.data)


def load(source: Source) -> tuple[Smf, list[Notice]]:
    data, other_chunks, notices = mend(source)
    try:
        file = mido.MidiFile(file=BytesIO(data), clip=True)
    except (OSError, EOFError, ValueError) as error:
        raise source.error(f"the MIDI file is broken: {error}") from None
    tracks = [
        list(zip(accumulate(m.time for m in each), each, strict=True)) for each in file.tracks
    ]
    text = b"".join(_raw_text(m) for each in file.tracks for m in each if m.type in _TEXT_FIELDS)
    encoding = source.options.encoding or detect_encoding(text, source.options.legacy_encodings)
    notices += encoding_notices(text, encoding, decode(text, encoding), source.label)
    return Smf(file.type, file.ticks_per_beat, tracks, other_chunks, encoding), notices


def _paired(track: Track, number: int) -> list[Key]:
    """Notes in order. An on ends the open note of its pitch; one never ended has no length."""
    # Each is a `Key` that can still change: [1] is its end, and [6] the places of its events.
    notes: list[list[Any]] = []
    latest: dict[tuple[int, int], list[Any]] = {}
    owed: dict[tuple[int, int], int] = {}  # Offs still to come, which overlapping notes add up.
    for at, (tick, message) in enumerate(track):
        kind = message.type
        if kind == "note_on" or kind == "note_off":
            voice = message.note, message.channel
            waiting = owed.get(voice, 0)
            if kind == "note_on" and message.velocity:
                if waiting and len(latest[voice][6]) == 1:
                    latest[voice][1] = tick
                latest[voice] = [tick, tick, *voice, message.velocity, number, (at,)]
                notes.append(latest[voice])
                owed[voice] = waiting + 1
            elif waiting:
                note = latest[voice]
                note[1], note[6] = tick, (note[6][0], *note[6][1:][-1:], at)
                owed[voice] = waiting - 1
    return list(map(Key._make, notes))


@cache
def note_message(pitch: int, velocity: int = 0, channel: int = 0) -> Message:
    """A note's on or, with no velocity, its off."""
    kind = "note_on" if velocity else "note_off"
    return mido.Message(kind, note=pitch, velocity=velocity, channel=channel)


def text_message(kind: str, text: str) -> Message:
    return mido.MetaMessage(kind, **{_TEXT_FIELDS[kind]: utf8(text).decode("latin1")})


class _Unwrapped(mido.UnknownMetaMessage):  # type: ignore[misc]
    """An event that `mend` wrapped, which mido writes as the bytes that it was."""

    def bytes(self) -> Sequence[int]:
        return list(self.data)


def save(smf: Smf) -> bytes:
    """The file's bytes. Events of one tick keep the order that they have in their track."""
    file = mido.MidiFile(type=smf.type, ticks_per_beat=smf.division)
    timed: dict[tuple[int, int], Message] = {}  # Copying is slow, and charts repeat themselves.
    for track in smf.tracks:
        messages, last = [], 0
        ends = [tick for tick, message in track if message.type == "end_of_track"]
        for tick, message in sorted(track, key=itemgetter(0)):
            key = id(message), tick - last
            if key not in timed:
                if message.type == "end_of_track":
                    continue
                if message.type == "sequencer_specific":
                    timed[key] = _Unwrapped(WRAPPER, message.data, tick - last)
                elif message.time == tick - last:
                    timed[key] = message
                else:
                    timed[key] = message.copy(time=tick - last)
            messages.append(timed[key])
            last = tick
        messages.append(mido.MetaMessage("end_of_track", time=max([last, *ends]) - last))
        file.tracks.append(messages)
    out = BytesIO()
    file.save(file=out)
    return out.getvalue() + smf.other_chunks
