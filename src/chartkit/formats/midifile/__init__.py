"""Standard MIDI files as bytes: tell them apart, and repair what mido would misread or refuse.

mido 1.3 forgets the delta of a meta event that it does not know, which makes the rest of the track
early. It also fails on a bad key signature, a short meta event, an unknown chunk, a SysEx byte over
127 and running status after SysEx. So each event that it need not understand is wrapped whole in a
sequencer-specific meta event, which it carries untouched.
"""

from __future__ import annotations

import re
import struct
from typing import NamedTuple

from chartkit import limits
from chartkit.documents.source import Source
from chartkit.model import Fault, Notice
from chartkit.model.tempo import MAX_METER_POWER

# The tracks of a five-fret chart, and the instrument of each.
FRET_TRACKS = {
    "PART GUITAR": "guitar",
    "T1 GEMS": "guitar",
    "PART GUITAR COOP": "guitar-coop",
    "PART BASS": "bass",
    "PART RHYTHM": "rhythm",
    "PART KEYS": "keys",
}
_FRET_NAMES = b"|".join(re.escape(bytes([len(name)]) + name.encode()) for name in FRET_TRACKS)
_CHUNK = re.compile(rb"([ -~]{4})(.{4})", re.DOTALL)
_TEXTS = (0x01, 0x03, 0x05, 0x06)  # Text, track name, lyric and marker.
_END, _TEMPO, _METER = 0x2F, 0x51, 0x58
WRAPPER = 0x7F  # The sequencer-specific kind of meta event.
_USUAL_CLICK = b"\x18\x08"  # The last two bytes of a meter, which some programs leave out.
_SYSTEM_LENGTHS = {0xF1: 1, 0xF2: 2, 0xF3: 1}
_EVENTS = limits.NOTES // 2  # mido takes a few hundred bytes for each.


def header_at(source: Source) -> int:
    """Where the header is, or -1. RIFF and MacBinary files put their own before it."""
    return 0 if source.data.startswith(b"MThd") else source.data.find(b"MThd\0\0\0\6", 0, 256)


def has_frets(source: Source) -> bool:
    return header_at(source) >= 0 and bool(re.search(b"\xff\x03(?:%b)" % _FRET_NAMES, source.data))


class SanitizedMidi(NamedTuple):
    data: bytes
    other_chunks: bytes
    notices: list[Notice]


def sanitize_for_mido(source: Source) -> SanitizedMidi:
    data, at = source.data, header_at(source)
    if at < 0:
        raise source.error("this is not a MIDI file: it does not start with MThd")
    if len(data) < at + 14:
        raise source.error("the file is cut short inside its header")
    length, kind, count, division = struct.unpack_from(">IHHH", data, at + 4)
    if kind > 2 or not (division & 0xFF if division & 0x8000 else division):
        raise source.error(f"the header is broken: type {kind}, {division} ticks a beat")
    at += 8 + max(length, 6)
    tracks: list[bytes] = []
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
            tracks.append(b"MTrk" + len(events).to_bytes(4) + events)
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
    header = struct.pack(">4sIHHH", b"MThd", 6, kind, len(tracks), division)
    return SanitizedMidi(b"".join([header, *tracks]), b"".join(others), walker.notices)


def _is_chunk(data: bytes, at: int) -> bool:
    chunk = _CHUNK.match(data, at)
    return bool(
        chunk and (chunk[1] == b"MTrk" or chunk.end() + int.from_bytes(chunk[2]) <= len(data))
    )


def _meta(kind: int, payload: bytes) -> bytes:
    length = [len(payload) >> shift & 0x7F | 0x80 for shift in (21, 14, 7)]
    return bytes([0xFF, kind, *length, len(payload) & 0x7F]) + payload


class _Walker:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.notices: list[Notice] = []
        self.events = 0

    def track(self, start: int, end: int, number: int, stated_end: int) -> bytes:
        """The events of a track up to its closing one, or else to `stated_end`, repaired."""
        data = self.source.data[start:end]
        out = bytearray()
        at = copied = size = 0  # `size` is the count of data bytes under the running status.
        stop, is_closed = min(end, stated_end) - start, False
        try:
            while (
                not is_closed and at < len(data) and (at != stop or data[at : at + 4].strip(b"\0"))
            ):
                self.events += 1
                if self.events > _EVENTS:
                    limits.check(self.events, _EVENTS, "MIDI events", self.source.label)
                at = at + 1 if data[at] < 0x80 else _number(data, at)[1]
                status = data[at]
                if status < 0x80:
                    if not size:
                        raise ValueError("an event has no status byte")
                    at += size
                elif status < 0xF0:
                    size = 1 if 0xC0 <= status < 0xE0 else 2
                    at += 1 + size
                else:
                    is_closed = status == 0xFF and data[at + 1] == _END
                    out += data[copied:at]
                    event, at = self._special(data, at, f"track {number}, byte {start + at}")
                    out += event
                    copied = at
            if not is_closed and (at > len(data) or stated_end > len(self.source.data)):
                raise IndexError
        except (IndexError, ValueError) as error:
            cause = str(error) if isinstance(error, ValueError) else "it is cut short"
            where = f"byte {min(start + at, end)}"
            raise self.source.error(f"track {number} is broken: {cause}", where) from None
        return bytes(out + data[copied:at])

    def _special(self, data: bytes, at: int, where: str) -> tuple[bytes, int]:
        """A meta, SysEx or system event as mido should see it, and where it ends."""
        status = data[at]
        kind = data[at + 1] if status == 0xFF else None
        if kind == _END:
            return _meta(_END, b""), len(data)
        if status in (0xF0, 0xF7, 0xFF):
            length, first = _number(data, at + 1 + (status == 0xFF))
        else:
            length, first = _SYSTEM_LENGTHS.get(status, 0), at + 1
        end = first + length
        payload = data[first:end]
        if kind is not None and kind in _TEXTS:
            return _meta(kind, payload), end
        if kind == _TEMPO and length >= 3:
            return _meta(_TEMPO, payload[:3]), end
        if kind == _METER and length >= 2 and payload[0] and payload[1] <= MAX_METER_POWER:
            return _meta(_METER, (payload + _USUAL_CLICK[length - 2 :])[:4]), end
        if kind in (_TEMPO, _METER):
            what = "tempo" if kind == _TEMPO else "time signature"
            self.notices.append(Notice(Fault.SKIPPED, f"a broken {what} is ignored", where))
        return _meta(WRAPPER, data[at:end]), end


def _number(data: bytes, at: int) -> tuple[int, int]:
    """A number of seven bits a byte, and where it ends."""
    value = 0
    for index in range(at, at + 4):
        value = value << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return value, index + 1
    raise ValueError("a number is longer than four bytes")
