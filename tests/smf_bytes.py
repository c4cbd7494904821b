"""Build MIDI files from `(tick, event bytes)`, without chartkit or mido."""

import struct


def number(value):
    groups = [value & 0x7F]
    while value := value >> 7:
        groups.insert(0, value & 0x7F | 0x80)
    return bytes(groups)


def meta(tick, kind, payload):
    return tick, bytes([0xFF, kind]) + number(len(payload)) + payload


def track_name(name):
    return meta(0, 3, name.encode())


def tempo(tick, microseconds):
    return meta(tick, 0x51, microseconds.to_bytes(3))


def notes(*keys):
    """Of `(tick, pitch, length)`; a velocity and then a channel may follow."""
    events = []
    for tick, pitch, length, *rest in keys:
        velocity, channel = (*rest, *(100, 0)[len(rest) :])
        events.append((tick, bytes([0x90 + channel, pitch, velocity])))
        events.append((tick + length, bytes([0x80 + channel, pitch, 0])))
    return events


def track(events):
    body, last = b"", 0
    for tick, event in sorted(events, key=lambda pair: pair[0]):
        body, last = body + number(tick - last) + event, tick
    return b"MTrk" + (len(body) + 4).to_bytes(4) + body + b"\0\xff\x2f\0"


def smf(*tracks, division=96, kind=1):
    header = struct.pack(">4sIHHH", b"MThd", 6, kind, len(tracks), division)
    return header + b"".join(map(track, tracks))
