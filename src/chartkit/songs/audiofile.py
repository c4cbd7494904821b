"""Read audio files with FFmpeg, and an MP3's header without it. Nothing here loads numpy."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import SEEK_END
from math import inf
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from chartkit import limits
from chartkit.errors import ChartkitError, ReadError
from chartkit.formats.clocks import Mp3Header, Mp3Tag
from chartkit.model.song import MediaFolder
from chartkit.songs.folder import AUDIO_SUFFIXES

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream
    from av.container import InputContainer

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
# In samples. A VBRI tag with more than LAME's field could hold is damaged, and is not trusted.
_LONGEST_DELAY = 4095
# The sizes of a Xing tag's optional fields: frames, bytes, seek table and quality.
_XING_FIELDS = (4, 4, 100, 4)

# Playlists and scripts are left out, since they make FFmpeg open other files and addresses.
_CONTAINERS = "ogg,mp3,wav,w64,flac,aiff,aac,mov,matroska,asf"
_OPTIONS = {
    "format_whitelist": _CONTAINERS,
    "protocol_whitelist": "none",
    "max_probe_packets": "1",  # More makes a WAV ten times as slow to open.
}
# Nearly all songs start in one of these ways, which spares a plain copy the loading of FFmpeg.
_SIGNATURES = {
    ".ogg": rb"OggS.{24}\x01vorbis",
    ".opus": rb"OggS.{24}OpusHead",
    ".flac": rb"fLaC",
    ".wav": rb"RIFF....WAVEfmt ....(\x01\x00|\x03\x00|\xfe\xff)",
    ".mp3": rb"\xff[\xfa\xfb\xf2\xf3\xe2\xe3]",
}
_HEAD_BYTES = 64
_OGG_PAGE_BYTES = 65_307  # The largest that a page can be.
_STAMP_ERROR_SAMPLES = 2048  # The time stamps of undamaged Vorbis are out by up to this much.
_PADDING_SAMPLES = 3 * 1152  # The most that an encoder adds at the two ends together.
_MISSING_END_S = 0.25  # Many good files end a frame or two early.
_NOT_AUDIO = "this is not audio that can be decoded"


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
                return header and header._replace(position=position + sync.start())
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


def _header(data: bytes, frame: _Frame) -> Mp3Header | None:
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
        delay = number(_VBRI_AT + 6, 2)
        return header._replace(tag=Mp3Tag.VBRI, delay=delay) if delay <= _LONGEST_DELAY else None
    return header


def audio_type(folder: MediaFolder, path: str) -> str | None:
    """The suffix that fits a file's content, "" for other audio, or None if it is not audio."""
    with folder.open(path) as file:
        head = file.read(_HEAD_BYTES)
        for suffix, signature in _SIGNATURES.items():
            if re.match(signature, head, re.DOTALL):
                return suffix
        if read_mp3_header(file):
            return ".mp3"
        with suppress(ReadError), open_audio(file, path) as container:
            codec = container.streams.audio[0].codec_context.codec.canonical_name
            if container.format.name == "wav" and codec.startswith(("pcm_s", "pcm_u", "pcm_f")):
                return ".wav"
            return ".mp3" if container.format.name == codec == "mp3" else ""
    return None


@contextmanager
def open_audio(file: BinaryIO, path: str, *, with_tags: bool = False) -> Iterator[InputContainer]:
    """A file that has an audio stream, opened by its content. FFmpeg's errors become ours."""
    import av

    try:
        # Tags and junk before an MP3's first frame would change where FFmpeg starts its sound.
        mp3 = read_mp3_header(file)
        options = _OPTIONS | {
            "skip_initial_bytes": str(mp3.position if mp3 and not with_tags else 0)
        }
        file.seek(0)
        with av.open(file, "r", "mp3" if mp3 else None, container_options=options) as container:
            streams = container.streams.audio
            if (
                not streams
                or not streams[0].codec_context
                or not streams[0].codec_context.sample_rate
            ):
                raise ReadError(_NOT_AUDIO, path)
            yield container
    except (av.FFmpegError, OSError):
        raise ReadError(_NOT_AUDIO, path) from None


def decoded_frames(file: BinaryIO, path: str, damage: set[str]) -> Iterator[AudioFrame | float]:
    """All that can be decoded. A number stands for so many seconds that are lost to damage.

    The damage is described in `damage`. Junk before or after the audio is none.
    """
    import av

    with open_audio(file, path) as container:
        stream, is_mp3 = container.streams.audio[0], container.format.name == "mp3"
        heard_s = unread_s = 0.0  # What has been given out, and what has failed to decode since.
        due_s: float | None = None  # The time stamp that the next frame should have.
        gaps_at: list[float] = []
        is_cut_short = False
        try:
            for packet in container.demux(stream):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    unread_s += _seconds(stream, packet.duration)
                    continue
                for frame in frames:
                    if is_mp3:  # Where the rate changes, FFmpeg labels a frame with the old one.
                        frame.sample_rate = stream.codec_context.sample_rate
                    length_s = frame.samples / frame.sample_rate
                    late_s = 0.0 if due_s is None or frame.time is None else frame.time - due_s
                    if is_mp3:  # Junk looks like many frames, but hides only the one that follows.
                        gap_s = length_s if unread_s and heard_s else 0.0
                    else:
                        is_late = late_s * frame.sample_rate > _STAMP_ERROR_SAMPLES
                        gap_s = late_s if is_late else unread_s
                    if gap_s:
                        gaps_at.append(heard_s)
                        yield gap_s
                    if frame.time is not None:
                        due_s = frame.time + length_s
                    elif due_s is not None:
                        due_s += gap_s + length_s
                    heard_s, unread_s = heard_s + gap_s + length_s, 0.0
                    yield frame
        except av.FFmpegError:
            is_cut_short = True
        if not heard_s:
            raise ReadError(_NOT_AUDIO, path)
        if gaps_at:
            damage.add(f"{path} is damaged at {gaps_at[0]:.1f} s, and may be out of sync after it")
        missing_s = max(0.0 if is_mp3 else unread_s, _missing_s(container, file, heard_s))
        if is_cut_short or missing_s > _MISSING_END_S:
            damage.add(f"{path} is cut short or damaged: its sound ends at {heard_s:.1f} s")


def _missing_s(container: InputContainer, file: BinaryIO, heard_s: float) -> float:
    """How much longer the file says that it is. FFmpeg does not report a file that ends early."""
    stream, size = container.streams.audio[0], file.seek(0, SEEK_END)
    stated_s, byte_rate = (
        _seconds(stream, stream.duration),
        (stream.codec_context.bit_rate or 0) / 8,
    )
    match container.format.name:
        case "ogg":  # It states no length, but its last page states its own size.
            file.seek(max(0, size - _OGG_PAGE_BYTES))
            page = b"OggS\0" + file.read().rpartition(b"OggS\0")[2]
            parts = page[26] if len(page) > 26 else 0
            return inf if len(page) < 27 + parts + sum(page[27 : 27 + parts]) else 0.0
        case "wav":  # One that was written to a pipe states the greatest size that it can.
            file.seek(4)
            stated = int.from_bytes(file.read(4), "little")
            return (stated - size) / byte_rate if byte_rate and stated < limits.MEDIA_BYTES else 0.0
        case "aac":  # It states no length.
            return 0.0
        case "mp3":  # A length that the frames have room for may be a guess from the size.
            if stated_s * byte_rate <= size - skip_id3(file) + _MISSING_END_S * byte_rate:
                return 0.0
    return stated_s - heard_s


def length_ms(file: BinaryIO, path: str) -> float:
    """How long the audio plays. It is decoded only if its header and its packets disagree."""
    import av

    with open_audio(file, path) as container, suppress(av.FFmpegError):
        stream = container.streams.audio[0]
        stated_s = _seconds(stream, stream.duration)
        counted_s = _seconds(stream, sum(p.duration or 0 for p in container.demux(stream)))
        # Without a LAME header, whose delay is the start time, these state only a guess.
        if container.format.name in ("mp3", "aac") and not stream.start_time:
            return 1000 * counted_s
        if (
            stated_s
            and abs(stated_s - counted_s) * stream.codec_context.sample_rate <= _PADDING_SAMPLES
        ):
            return 1000 * stated_s
    return 1000 * sum(
        frame if isinstance(frame, float) else frame.samples / frame.sample_rate
        for frame in decoded_frames(file, path, set())
    )


def _seconds(stream: AudioStream, duration: int | None) -> float:
    return float((duration or 0) * (stream.time_base or 0))


def audio_length_ms(folder: MediaFolder, name: str) -> float | None:
    """None if the file is not there, or is not audio that can be decoded."""
    path = folder.find(name, AUDIO_SUFFIXES)
    if path is None:
        return None
    try:
        with folder.open(path) as file:
            return length_ms(file, path)
    except ChartkitError:
        return None
