"""The two ways to make a media file: copy it, or decode, mix and encode it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import BinaryIO

from chartkit import limits
from chartkit.errors import ReadError
from chartkit.model import Chart, Loss
from chartkit.model.song import MediaFolder
from chartkit.songs.length import audio_length_ms
from chartkit.songs.spool import Content

# An Ogg file's comments follow its first page, which is 58 bytes long.
_COMMENT_BYTES = 1024


@dataclass(frozen=True)
class Copy:
    folder: MediaFolder = field(compare=False)
    path: str

    def make(self, losses: list[Loss], dry_run: bool) -> bytes:
        return self.folder.read(self.path)

    def is_in(self, existing: BinaryIO) -> bool:
        data = self.folder.read(self.path)
        return existing.read(len(data) + 1) == data


@dataclass(frozen=True)
class Mixdown:
    """An Ogg Vorbis file of `tracks` played together, or of the samples of `chart`."""

    folder: MediaFolder = field(compare=False)
    tracks: tuple[str, ...]
    rate: float
    chart: Chart | None = field(default=None, compare=False)

    def make(self, losses: list[Loss], dry_run: bool) -> Content:
        from chartkit.songs import audio

        damage: set[str] = set()
        if self.chart:
            sound, missing = audio.render_samples(self.folder, self.chart, damage)
            losses.append(Loss("audio", len(missing), "keysound files are missing from the mix"))
        else:
            sound = audio.mix_tracks(self.folder, self.tracks, damage)
        if sound is None:
            raise ReadError("none of the keysound files could be read")
        # Audio that is too long is refused now, and not after two hours of it are encoded.
        for track in self.tracks:
            seconds = (audio_length_ms(self.folder, track) or 0) / 1000 / min(self.rate, 1)
            count = seconds * sound.rate * sound.channels
            limits.check(count, limits.AUDIO_SAMPLES, "audio samples", track)
        made: Content = b""
        if dry_run:
            sound.length_ms()  # Only decoding finds damage.
        else:
            made = audio.encode(audio.resample(sound, sound.rate, self.rate), ".ogg", self._comment)
        losses += (Loss("audio", 1, f"audio file {text}") for text in sorted(damage))
        return made

    def is_in(self, existing: BinaryIO) -> bool:
        return self._comment.encode() in existing.read(_COMMENT_BYTES)

    @cached_property
    def _comment(self) -> str:
        """Names what the file is made from, as no two encodings of it have the same bytes."""
        import hashlib

        digest = hashlib.sha256(repr((self.rate, self.chart)).encode())
        for track in self.tracks:
            with self.folder.open(track) as file:
                while part := file.read(limits.MB):
                    digest.update(part)
        return f"chartkit {digest.hexdigest()[:32]}"


MediaFile = Copy | Mixdown
