"""Tell what an audio file holds, and open it with FFmpeg. Nothing here loads numpy."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

from chartkit.errors import ReadError
from chartkit.model.song import MediaFolder

if TYPE_CHECKING:
    from av.container import InputContainer

# Playlists and scripts are left out, since they make FFmpeg open other files and addresses.
_CONTAINERS = "ogg,mp3,wav,w64,flac,aiff,aac,mov,matroska,asf"
_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
# Nearly all songs start in one of these ways, which spares a plain copy the loading of FFmpeg.
_SIGNATURES = {
    ".ogg": rb"OggS.{24}\x01vorbis",
    ".opus": rb"OggS.{24}OpusHead",
    ".flac": rb"fLaC",
    ".wav": rb"RIFF....WAVEfmt ....(\x01\x00|\x03\x00|\xfe\xff)",
    ".mp3": rb"\xff[\xfa\xfb\xf2\xf3\xe2\xe3]",
}
_HEAD_BYTES = 64


def audio_type(folder: MediaFolder, path: str) -> str | None:
    """The suffix that fits a file's content, "" for other audio, or None if it is not audio."""
    with folder.open(path) as file:
        head = file.read(_HEAD_BYTES)
        for suffix, signature in _SIGNATURES.items():
            if re.match(signature, head, re.DOTALL):
                return suffix
        if re.match(_SIGNATURES[".mp3"], _after_id3(file)):
            return ".mp3"
    try:
        with open_audio(folder, path) as container:
            codec = container.streams.audio[0].codec_context.codec.canonical_name
            if container.format.name == "wav" and codec.startswith(("pcm_s", "pcm_u", "pcm_f")):
                return ".wav"
            return ".mp3" if container.format.name == codec == "mp3" else ""
    except ReadError:
        return None


def _after_id3(file: BinaryIO) -> bytes:
    """The first bytes after an ID3v2 tag, whose size is stored in four bytes of seven bits."""
    file.seek(0)
    tag = file.read(10)
    if len(tag) < 10 or not tag.startswith(b"ID3"):
        return b""
    file.seek(10 + (tag[6] << 21 | tag[7] << 14 | tag[8] << 7 | tag[9]))
    return file.read(2)


@contextmanager
def open_audio(folder: MediaFolder, path: str) -> Iterator[InputContainer]:
    """A file that has an audio stream, opened by its content. FFmpeg's errors become ours."""
    import av

    with folder.open(path) as file:
        try:
            with av.open(file, "r", container_options=_OPTIONS) as container:
                streams = container.streams.audio
                if not streams or not streams[0].codec_context or not streams[0].sample_rate:
                    raise ReadError("there is no audio in this file", path)
                yield container
        except (av.FFmpegError, OSError):
            raise ReadError("this is not audio that can be decoded", path) from None
