"""Standard MIDI files, which both MIDI and Clone Hero use. This tells them apart."""

import re

from chartkit.documents.source import Source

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


def header_at(source: Source) -> int:
    """Where the header is, or -1. RIFF and MacBinary files put their own before it."""
    return 0 if source.data.startswith(b"MThd") else source.data.find(b"MThd\0\0\0\6", 0, 256)


def has_frets(source: Source) -> bool:
    return header_at(source) >= 0 and bool(re.search(b"\xff\x03(?:%b)" % _FRET_NAMES, source.data))
