"""Read the header of an MP3, without decoding it or reading the rest of the file."""

from __future__ import annotations

import re
from typing import BinaryIO, NamedTuple

from chartkit.formats.clocks import Mp3Header, Mp3Tag

# These containers have their own timing, and their data may look like MP3 frames by chance.
OTHER_CONTAINER = re.compile(rb"(?s)OggS|fLaC|RIFF|FORM|....ftyp|\x1aE\xdf\xa3|0&\xb2u")
# The start of a Layer III frame of MPEG 1, 2 or 2.5.
_FRAME_SYNC = re.compile(rb"\xff[\xfa\xfb\xf2\xf3\xe2\xe3]")
_KBITS_MPEG_1 = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_KBITS_MPEG_2 = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_SAMPLE_RATES = (44_100, 48_000, 32_000, 0)
# Junk can look like one frame, but hardly like this many in a row.
_FRAMES_IN_A_ROW = 3
_LONGEST_FRAME = 1441
_BLOCK_BYTES = 16_384
_MOST_JUNK_BYTES = 1 << 20
_MOST_ID3_TAGS = 16
_VBRI_AT = 36
# The sizes of a Xing tag's optional fields: frames, bytes, seek table and quality.
_XING_FIELDS = (4, 4, 100, 4)


class _Frame(NamedTuple):
    size: int
    sample_rate: int
    samples: int
    xing_at: int


def read_mp3_header(file: BinaryIO) -> Mp3Header | None:
    """The header of the first frame, past any tags and junk. None if the file is not an MP3."""
    start = skip_id3(file)
    for position in range(start, start + _MOST_JUNK_BYTES, _BLOCK_BYTES):
        file.seek(position)
        data = file.read(_BLOCK_BYTES + _FRAMES_IN_A_ROW * _LONGEST_FRAME)
        if not data or (position == start and OTHER_CONTAINER.match(data)):
            break
        for sync in _FRAME_SYNC.finditer(data, 0, _BLOCK_BYTES + 1):
            if frame := _first_of_a_run(data, sync.start()):
                header = _header(data[sync.start() :][: frame.size], frame)
                return header._replace(position=position + sync.start())
    return None


def skip_id3(file: BinaryIO) -> int:
    """Move to the end of the ID3v2 tags that open `file`, and return that position."""
    position = 0
    for _ in range(_MOST_ID3_TAGS):
        file.seek(position)
        tag = file.read(10)
        if len(tag) < 10 or not tag.startswith(b"ID3"):
            break
        # The size is stored in four bytes of seven bits.
        position += 10 + (tag[6] << 21 | tag[7] << 14 | tag[8] << 7 | tag[9])
    return file.seek(position)


def _frame_at(data: bytes, at: int) -> _Frame | None:
    if len(data) < at + 4 or not _FRAME_SYNC.match(data, at):
        return None
    version, is_mono = data[at + 1] >> 3 & 3, data[at + 3] >> 6 == 3
    is_mpeg_1 = version == 3
    kbits = (_KBITS_MPEG_1 if is_mpeg_1 else _KBITS_MPEG_2)[data[at + 2] >> 4]
    rate = _SAMPLE_RATES[data[at + 2] >> 2 & 3] // {3: 1, 2: 2, 0: 4}[version]
    if not kbits or not rate:
        return None
    samples, padding = 1152 if is_mpeg_1 else 576, data[at + 2] >> 1 & 1
    side_info = (17 if is_mono else 32) if is_mpeg_1 else (9 if is_mono else 17)
    return _Frame(samples * kbits * 125 // rate + padding, rate, samples, 4 + side_info)


def _first_of_a_run(data: bytes, at: int) -> _Frame | None:
    first = frame = _frame_at(data, at)
    for _ in range(_FRAMES_IN_A_ROW - 1):
        if frame:
            at += frame.size
            frame = _frame_at(data, at)
    return first if frame else None


def _header(data: bytes, frame: _Frame) -> Mp3Header:
    def number(at: int, size: int) -> int:
        return int.from_bytes(data[at : at + size])

    header = Mp3Header(
        has_crc=not data[1] & 1, sample_rate=frame.sample_rate, frame_samples=frame.samples
    )
    name = data[frame.xing_at : frame.xing_at + 4]
    if name in (Mp3Tag.INFO.value, Mp3Tag.XING.value):
        flags, fields_at = number(frame.xing_at + 4, 4), frame.xing_at + 8
        sizes = [size * (flags >> bit & 1) for bit, size in enumerate(_XING_FIELDS)]
        lame_at = fields_at + sum(sizes)
        return header._replace(
            tag=Mp3Tag(name),
            delay=number(lame_at + 21, 2) >> 4,
            encoder=data[lame_at : lame_at + 4],
            has_length=bool(number(fields_at, sizes[0] + sizes[1])),
        )
    if data.startswith(Mp3Tag.VBRI.value, _VBRI_AT):
        return header._replace(tag=Mp3Tag.VBRI, delay=number(_VBRI_AT + 6, 2))
    return header
