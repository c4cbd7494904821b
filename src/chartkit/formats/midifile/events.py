"""The bytes of a Standard MIDI file as timed messages, and back.

Only notes, text, tempo and meter are understood. Any other event is carried as the bytes that it
was, so a file that a strict reader would refuse still loads and is written back whole.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from chartkit import limits
from chartkit.documents.source import Source
from chartkit.formats.midifile import header_at
from chartkit.model import Fault, Notice
from chartkit.model.tempo import MAX_METER_POWER

TEXT_TYPES = {"text": 0x01, "track_name": 0x03, "lyrics": 0x05, "marker": 0x06}
_META_TYPES = TEXT_TYPES | {"end_of_track": 0x2F, "set_tempo": 0x51, "time_signature": 0x58}
_META_NAMES = {number: name for name, number in _META_TYPES.items()}
_NOTE_NAMES = {0x80: "note_off", 0x90: "note_on"}
USUAL_CLICK = b"\x18\x08"  # The last two bytes of a meter, which some programs leave out.

_CHUNK = re.compile(rb"([ -~]{4})(.{4})", re.DOTALL)
_SYSTEM_LENGTHS = {0xF1: 1, 0xF2: 2, 0xF3: 1}
_EVENTS = limits.NOTES // 2
_LONGEST_WAIT = 2**28 - 1  # Ticks that fit the four bytes of a delta time.


class Message(NamedTuple):
    """One event, without its time."""

    type: str  # Such as "note_on" or "set_tempo". It is empty for an event that is only carried.
    status: int
    data: bytes  # All that follows the status byte.
    payload: bytes = b""  # What a meta event holds.

    @property
    def tempo(self) -> int:
        """The microseconds of a beat, for "set_tempo"."""
        return int.from_bytes(self.payload)


Track = list[tuple[int, Message]]  # By absolute tick.


def meta_message(type: str, payload: bytes) -> Message:
    data = bytes([_META_TYPES[type]]) + _number_bytes(len(payload)) + payload
    return Message(type, 0xFF, data, payload)


@lru_cache(maxsize=4096)
def channel_message(status: int, data: bytes) -> Message:
    """A note, a controller or the like. A value that is too high counts as the highest."""
    return Message(_NOTE_NAMES.get(status & 0xF0, ""), status, bytes(min(b, 0x7F) for b in data))


class Chunks(NamedTuple):
    type: int
    division: int  # Ticks a beat or, if negative, SMPTE frames and ticks a frame.
    tracks: Sequence[Track]
    others: bytes  # The chunks that are not tracks.


def parse(source: Source) -> tuple[Chunks, list[Notice]]:
    data, at = source.data, header_at(source)
    if at < 0:
        raise source.error("this is not a MIDI file: it does not start with MThd")
    if len(data) < at + 14:
        raise source.error("the file is cut short inside its header")
    length, kind, count, division = struct.unpack_from(">IHHh", data, at + 4)
    if kind > 2 or not (division & 0xFF if division < 0 else division):
        raise source.error(f"the header is broken: type {kind}, {division & 0xFFFF} ticks a beat")
    at += 8 + max(length, 6)
    tracks: list[Track] = []
    others: list[bytes] = []
    walker = _Walker(source)
    while chunk := _CHUNK.match(data, at):
        start = chunk.end()
        at = start + int.from_bytes(chunk[2])
        if chunk[1] == b"MTrk":
            if at != len(data) and not _is_chunk(data, at):  # Some programs miscount the length.
                following = data.find(b"MTrk", start)
                end = following if following >= 0 else len(data)
                events = walker.track(start, end, len(tracks) + 1, at)
                at = end
            else:
                events = walker.track(start, at, len(tracks) + 1, at)
            tracks.append(events)
            limits.check(len(tracks), 0x7FFF, "tracks", source.label)
        elif at <= len(data):
            others.append(data[chunk.start() : at])
    if len(tracks) < count and not data.endswith(b"\xff\x2f\0"):
        raise source.error(f"the file is cut short: it has {len(tracks)} of its {count} tracks")
    if not tracks:
        raise source.error("the file has no tracks")
    if len(tracks) < count:
        message = f"the file has only {len(tracks)} of the {count} tracks that its header lists"
        walker.notices.append(Notice(Fault.SKIPPED, message))
    return Chunks(kind, division, tracks, b"".join(others)), walker.notices


def _is_chunk(data: bytes, at: int) -> bool:
    chunk = _CHUNK.match(data, at)
    return bool(
        chunk and (chunk[1] == b"MTrk" or chunk.end() + int.from_bytes(chunk[2]) <= len(data))
    )


class _Walker:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.notices: list[Notice] = []
        self.events = 0

    def track(self, start: int, end: int, number: int, stated_end: int) -> Track:
        """The events of a track up to its closing one, or else to `stated_end`."""
        data = self.source.data[start:end]
        track: Track = []
        at = tick = running = size = 0  # `size` is the count of data bytes under `running`.
        stop, is_closed = min(end, stated_end) - start, False
        try:
            while (
                not is_closed and at < len(data) and (at != stop or data[at : at + 4].strip(b"\0"))
            ):
                self.events += 1
                if self.events > _EVENTS:
                    limits.check(self.events, _EVENTS, "MIDI events", self.source.label)
                wait, at = (data[at], at + 1) if data[at] < 0x80 else _number(data, at)
                tick += wait
                status = data[at]
                if status >= 0xF0:
                    message, at = self._special(data, at, f"track {number}, byte {start + at}")
                    is_closed = message.type == "end_of_track"
                else:
                    if status >= 0x80:
                        running, size, at = status, 1 if 0xC0 <= status < 0xE0 else 2, at + 1
                    elif not running:
                        raise ValueError("an event has no status byte")
                    message, at = channel_message(running, data[at : at + size]), at + size
                track.append((tick, message))
            if not is_closed and (at > len(data) or stated_end > len(self.source.data)):
                raise IndexError
        except (IndexError, ValueError) as error:
            cause = str(error) if isinstance(error, ValueError) else "it is cut short"
            where = f"byte {min(start + at, end)}"
            raise self.source.error(f"track {number} is broken: {cause}", where) from None
        return track

    def _special(self, data: bytes, at: int, where: str) -> tuple[Message, int]:
        """A meta, SysEx or system event, and where it ends."""
        status = data[at]
        type = _META_NAMES.get(data[at + 1], "") if status == 0xFF else ""
        if type == "end_of_track":
            return meta_message(type, b""), len(data)
        if status in (0xF0, 0xF7, 0xFF):
            length, first = _number(data, at + 1 + (status == 0xFF))
        else:
            length, first = _SYSTEM_LENGTHS.get(status, 0), at + 1
        end = first + length
        payload = data[first:end]
        if type in TEXT_TYPES:
            return meta_message(type, payload), end
        if type == "set_tempo" and length >= 3:
            return meta_message(type, payload[:3]), end
        is_meter = type == "time_signature" and length >= 2
        if is_meter and payload[0] and payload[1] <= MAX_METER_POWER:
            return meta_message(type, (payload + USUAL_CLICK[length - 2 :])[:4]), end
        if type:
            what = "tempo" if type == "set_tempo" else "time signature"
            self.notices.append(Notice(Fault.SKIPPED, f"a broken {what} is ignored", where))
        return Message("", status, data[at + 1 : end]), end


def _number(data: bytes, at: int) -> tuple[int, int]:
    """A number of seven bits a byte, and where it ends."""
    value = 0
    for index in range(at, at + 4):
        value = value << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return value, index + 1
    raise ValueError("a number is longer than four bytes")


@lru_cache(maxsize=1024)
def _number_bytes(value: int) -> bytes:
    higher = [value >> shift & 0x7F | 0x80 for shift in (21, 14, 7) if value >> shift]
    return bytes([*higher, value & 0x7F])


def file_bytes(chunks: Chunks) -> bytes:
    """A whole file. Events of one tick keep the order that they have in their track."""
    header = struct.pack(">4sIHHh", b"MThd", 6, chunks.type, len(chunks.tracks), chunks.division)
    tracks = (b"MTrk" + len(data).to_bytes(4) + data for data in map(_track_bytes, chunks.tracks))
    return b"".join([header, *tracks, chunks.others])


def _track_bytes(track: Track) -> bytes:
    events = [event for event in track if event[1].type != "end_of_track"]
    events.sort(key=itemgetter(0))
    events.append((max(map(itemgetter(0), track), default=0), meta_message("end_of_track", b"")))
    out = bytearray()
    last = running = 0
    for tick, (_, status, data, _) in events:
        if tick - last > _LONGEST_WAIT:
            limits.check(tick - last, _LONGEST_WAIT, "ticks between two MIDI events")
        out += _number_bytes(tick - last)
        if status != running or status >= 0xF0:
            out.append(status)
        out += data
        last, running = tick, status
    return bytes(out)
