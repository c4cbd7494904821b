"""Make the media files of a conversion: copy them, or mix and encode them on every core."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import takewhile
from threading import Event
from typing import BinaryIO, NamedTuple

from chartkit import limits
from chartkit.errors import ChartkitError, ConvertError, ReadError, WriteError
from chartkit.model import Chart, Loss
from chartkit.model.song import MediaFolder
from chartkit.songs.audiofile import audio_length_ms
from chartkit.songs.folder import AUDIO_SUFFIXES, suffix_of
from chartkit.songs.staging import Content
from chartkit.songs.workers import cores

# An Ogg file's comments follow its first page, which is 58 bytes long.
_COMMENT_BYTES = 1024
# Each song of a pack has a process of its own too, and each of these threads holds some audio.
_MOST_THREADS = 8


class Speed(NamedTuple):
    rate: float = 1.0
    keep_pitch: bool = False


@dataclass(frozen=True)
class Copy:
    """A file of the source that comes along as it is."""

    folder: MediaFolder = field(compare=False)
    path: str

    def read(self) -> bytes:
        return self.folder.read(self.path)

    def is_in(self, existing: BinaryIO) -> bool:
        data = self.read()
        return existing.read(len(data) + 1) == data


@dataclass(frozen=True)
class Mixdown:
    """An Ogg Vorbis file of `tracks` played together, or of the samples of `chart`."""

    folder: MediaFolder = field(compare=False)
    tracks: tuple[str, ...]
    speed: Speed
    chart: Chart | None = field(default=None, compare=False)

    def make(self, losses: list[Loss], dry_run: bool, cancelled: Event) -> Content:
        from chartkit.songs import audio, stretch

        damage: set[str] = set()
        if self.chart:
            rendered, missing = audio.render_samples(self.folder, self.chart, damage)
            losses.append(
                Loss(
                    "audio",
                    len(missing),
                    "some keysound files are missing, so the music lacks their sounds",
                )
            )
            if rendered is None:
                raise ReadError("none of the keysound files could be read")
            parts = [rendered]
        else:
            parts = audio.decode_tracks(self.folder, self.tracks, damage)
        mixed, rate = audio.together(parts), self.speed.rate
        # Audio that is too long is refused now, and not after two hours of it are encoded.
        for track in self.tracks:
            seconds = (audio_length_ms(self.folder, track) or 0) / 1000 / min(rate, 1)
            count = seconds * mixed.rate * mixed.channels
            limits.check(count, limits.AUDIO_SAMPLES, "audio samples", track)
        sound = replace(
            mixed, blocks=lambda: takewhile(lambda _: not cancelled.is_set(), mixed.blocks())
        )
        if self.speed.keep_pitch:
            sound = stretch.stretch(sound, rate)
        else:
            sound = audio.resample(sound, sound.rate, rate)
        made: Content = b""
        if dry_run:
            for part in parts:
                part.length_ms()  # Some damage shows only when a frame is decoded.
        else:
            made = audio.encode(sound, ".ogg", self._comment)
        losses += (Loss("audio", 1, f"the audio file {text}") for text in sorted(damage))
        return made

    def is_in(self, existing: BinaryIO) -> bool:
        return self._comment.encode() in existing.read(_COMMENT_BYTES)

    @cached_property
    def _comment(self) -> str:
        """Names what the file is made from, as no two encodings of it have the same bytes."""
        import hashlib

        digest = hashlib.sha256(repr((*self.speed, self.chart)).encode())
        for track in self.tracks:
            with self.folder.open(track) as file:
                while part := file.read(limits.MB):
                    digest.update(part)
        return f"chartkit {digest.hexdigest()[:32]}"


MediaFile = Copy | Mixdown


class Made(NamedTuple):
    content: Content | None  # None if the file was left out.
    losses: list[Loss]


def make_all(files: Sequence[tuple[str, MediaFile]], dry_run: bool, jobs: int | None) -> list[Made]:
    """Make each `(name, file)`. FFmpeg and libsndfile let other threads run while they work."""
    cancelled = Event()
    make = partial(_make, dry_run=dry_run, cancelled=cancelled)
    mixdowns = sum(isinstance(file, Mixdown) for _, file in files)
    if mixdowns < 2 or (threads := min(jobs or cores(), _MOST_THREADS)) < 2:
        return list(map(make, files))
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(make, files))
    finally:  # After an error or Ctrl-C, nobody waits for the other files to be finished.
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def _make(named: tuple[str, MediaFile], dry_run: bool, cancelled: Event) -> Made:
    (name, file), losses = named, list[Loss]()
    try:
        content = file.read() if isinstance(file, Copy) else file.make(losses, dry_run, cancelled)
    except (ConvertError, WriteError):
        raise
    except ChartkitError as error:
        kind = "audio" if suffix_of(name) in AUDIO_SUFFIXES else "art"
        return Made(None, [*losses, Loss(kind, 1, f"a file was left out: {error}")])
    return Made(content, losses)
