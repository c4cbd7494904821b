"""How a game's chart times relate to the sound: where it starts an MP3, and its timing customs."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

# An MP3 decoder's filters hold the sound back by this many samples, on top of the encoder's delay.
_DECODER_DELAY = 529
_ENCODERS_KNOWN_TO_FFMPEG = (b"LAME", b"Lavf", b"Lavc")


class Mp3Tag(Enum):
    """What the first frame of an MP3 holds in place of sound."""

    NONE = b""
    INFO = b"Info"
    XING = b"Xing"
    VBRI = b"VBRI"


class Mp3Header(NamedTuple):
    """What decides where a decoder starts an MP3."""

    tag: Mp3Tag = Mp3Tag.NONE
    delay: int = 0  # The encoder's delay in samples, from the LAME extension or the VBRI tag.
    encoder: bytes = b""  # The first four letters of its name.
    has_crc: bool = False
    has_length: bool = True  # False for a tag whose counts were never filled in.
    sample_rate: int = 44_100
    frame_samples: int = 1152
    position: int = 0  # Of the first frame in the file.


# The samples that a decoder skips, counted from the first frame of sound. The number is negative
# where it plays the tag's frame as silence.
Mp3Decoder = Callable[[Mp3Header], int]


def osu_decoder(mp3: Mp3Header) -> int:
    """BASS, set to skip nothing in a file that declares no delay."""
    return quaver_decoder(mp3) if mp3.delay else 0


def quaver_decoder(mp3: Mp3Header) -> int:
    """BASS with its default settings."""
    return mp3.delay + (-mp3.frame_samples if mp3.tag is Mp3Tag.VBRI else _DECODER_DELAY)


def stepmania_decoder(mp3: Mp3Header) -> int:
    """StepMania ignores the delay, and knows only a Xing frame without a CRC for a tag."""
    is_silent_frame = mp3.tag is not Mp3Tag.NONE and (mp3.tag is not Mp3Tag.XING or mp3.has_crc)
    return -mp3.frame_samples if is_silent_frame else 0


def our_decoder(mp3: Mp3Header) -> int:
    """FFmpeg, which is given the file from its first frame on and so sees no iTunSMPB comment."""
    skipped = mp3.delay + _DECODER_DELAY if mp3.encoder in _ENCODERS_KNOWN_TO_FFMPEG else 0
    return skipped if mp3.has_length else skipped - mp3.frame_samples


MP3_DECODERS = (osu_decoder, quaver_decoder, stepmania_decoder, our_decoder)


class GameClock(NamedTuple):
    """A game's clock."""

    mp3_decoder: Mp3Decoder | None = None  # None if it is unknown.
    lead_ms: float = 0.0  # How far ahead of the sound its charts are timed, by custom.
    reads_pack_ini: bool = False  # A Pack.ini above the song's folder can add to the lead.


# For a format that belongs to no game. Its times are those of the sound as chartkit decodes it.
ON_THE_SOUND = GameClock(our_decoder)
