"""The two ways to make a media file: copy it, or decode, mix and encode it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import BinaryIO

from chartkit import limits
from chartkit.errors import ReadError
from chartkit.model import Chart, Loss
from chartkit.model.song import MediaFolder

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

    def make(self, losses: list[Loss], dry_run: bool) -> bytes:
        from chartkit.songs import audio

        if self.chart:
            sound, missing = audio.render_samples(self.folder, self.chart)
            losses.append(Loss("audio", len(missing), "keysound files are missing from the mix"))
        else:
            sound = audio.mix_tracks(self.folder, self.tracks)
        if sound is None:
            raise ReadError("none of the keysound files could be read")
        if dry_run:
            return b""
        return audio.encode(audio.resample(sound, sound.rate, self.rate), ".ogg", self._comment)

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
