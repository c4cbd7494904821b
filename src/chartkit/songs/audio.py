"""Decode, mix, resample and encode audio, a block at a time.

Importing this loads numpy and FFmpeg, so it is done on demand.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from io import SEEK_END
from itertools import chain, groupby, islice
from typing import BinaryIO

import av
import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from chartkit import limits
from chartkit.errors import ChartkitError, ConvertError, ReadError
from chartkit.model import Chart, Song, Sound
from chartkit.model.song import MediaFolder
from chartkit.songs.audiofile import decoded_frames, length_ms
from chartkit.songs.folder import AUDIO_SUFFIXES, is_keysounded
from chartkit.songs.staging import Content, spooled

Samples = NDArray[np.float32]  # One row a frame, one column a channel.

DEFAULT_RATE = 44_100
_RATES = (8_000, 192_000)
# libsndfile crashes when given much more than this to encode as Vorbis at once.
_BLOCK_FRAMES = 65_536
# Lossy encoding overshoots, so a mix is kept a little under full scale.
_PEAK = 0.9
# A keysound of more bytes than this is likely a backing track, and is not held in memory.
_HELD_SAMPLE_BYTES = 2 * limits.MB
# A file of fewer of its codec's frames is kept decoded, as opening it again would cost more.
_SHORT_FILE_FRAMES = 200
# Container, codec and libsndfile's compression level. Vorbis at 0.35 is about 192 kbit/s.
_ENCODINGS = {
    ".ogg": ("OGG", "VORBIS", 0.35),
    ".wav": ("WAV", "PCM_16", None),
    ".flac": ("FLAC", "PCM_16", None),
    ".mp3": ("MP3", "MPEG_LAYER_III", None),
}
WRITABLE_SUFFIXES = tuple(_ENCODINGS)


@dataclass(frozen=True)
class Audio:
    """Mono or stereo sound. Each call of `blocks` goes through it from the start.

    Blocks are of any length, and must not be changed.
    """

    rate: int
    channels: int
    blocks: Callable[[], Iterable[Samples]]

    def length_ms(self) -> float:
        return sum(map(len, _within_limit(self.blocks()))) * 1000 / self.rate

    def samples(self) -> Samples:
        """All of it in memory."""
        blocks = list(_within_limit(self.blocks()))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


def from_samples(samples: Samples, rate: int) -> Audio:
    return Audio(rate, samples.shape[1], lambda: (samples,))


def _within_limit(blocks: Iterable[Samples]) -> Iterator[Samples]:
    count = 0
    for block in blocks:
        count += block.size
        limits.check(count, limits.AUDIO_SAMPLES, "audio samples")
        yield block


def decode(folder: MediaFolder, path: str, damage: set[str] | None = None) -> Audio:
    """A file of `folder`. As its blocks are read, any damage to it is described in `damage`."""

    def frames() -> Iterator[av.AudioFrame | float]:
        with folder.open(path) as file:
            yield from decoded_frames(file, path, set() if damage is None else damage)

    rest = frames()
    first = list(islice(rest, _SHORT_FILE_FRAMES))
    whole = first if len(first) < _SHORT_FILE_FRAMES else None
    # Joined MP3s can differ in rate and channels, so a poor start does not decide them.
    rate = channels = 0
    for frame in chain(first, rest):
        if not isinstance(frame, float):
            rate = max(rate, frame.sample_rate)
            channels = max(channels, min(frame.layout.nb_channels, 2))
            if not path.lower().endswith(".mp3") or (rate >= DEFAULT_RATE and channels == 2):
                break
    if not 1_000 <= rate <= 768_000:
        raise ReadError("this audio is damaged", path)
    rate = rate if _RATES[0] <= rate <= _RATES[1] else DEFAULT_RATE

    def blocks() -> Iterator[Samples]:
        try:
            yield from _as_blocks(whole or frames(), rate, channels)
        except av.FFmpegError:
            raise ReadError("this audio's channels cannot be mixed to stereo", path) from None

    return Audio(rate, channels, blocks)


def _as_blocks(
    frames: Iterable[av.AudioFrame | float], rate: int, channels: int
) -> Iterator[Samples]:
    """Frames of any kind, and seconds of silence, at one rate and with one number of channels."""

    def kind(frame: av.AudioFrame | float) -> object:
        return isinstance(frame, float) or (frame.sample_rate, frame.layout.name, frame.format.name)

    for _, alike in groupby(frames, kind):
        layout = "mono" if channels == 1 else "stereo"
        converter = av.AudioResampler("flt", layout, rate, _BLOCK_FRAMES)
        for frame in chain(alike, [None]):  # None asks for what the converter holds back.
            if isinstance(frame, float):
                count = round(frame * rate)
                limits.check(count * channels, limits.AUDIO_SAMPLES, "audio samples")
                for start in range(0, count, _BLOCK_FRAMES):
                    yield np.zeros((min(_BLOCK_FRAMES, count - start), channels), np.float32)
                continue
            for converted in converter.resample(frame):
                block = np.asarray(converted.to_ndarray(), np.float32).reshape(-1, channels)
                is_finite = np.isfinite(block).all()
                yield block if is_finite else np.nan_to_num(block, posinf=1, neginf=-1)


def resample(audio: Audio, rate: int, speed: float = 1.0) -> Audio:
    """`audio` at another sample rate, played `speed` times as fast. Its pitch follows its speed."""

    def blocks() -> Iterator[Samples]:
        stream = soxr.ResampleStream(audio.rate * speed, rate, audio.channels)
        yield from map(stream.resample_chunk, _in_short_blocks(audio))
        yield stream.resample_chunk(np.zeros((0, audio.channels), np.float32), last=True)

    return audio if audio.rate * speed == rate else Audio(rate, audio.channels, blocks)


def _in_short_blocks(audio: Audio) -> Iterator[Samples]:
    for block in audio.blocks():
        for start in range(0, len(block), _BLOCK_FRAMES):
            yield block[start : start + _BLOCK_FRAMES]


class _Voice:
    """One part of a mix while it plays."""

    def __init__(self, start: int, audio: Audio, gain: float) -> None:
        self.end = start  # The frame of the mix that it has been added up to.
        self._blocks, self._gain = iter(audio.blocks()), gain
        self._rest: Samples | None = next(self._blocks, None)

    def add_to(self, total: Samples, first: int) -> bool:
        """Add to the block of the mix that starts at frame `first`. False once it has ended."""
        while self._rest is not None and self.end < first + len(total):
            at = self.end - first
            part, self._rest = self._rest[: len(total) - at], self._rest[len(total) - at :]
            heard = part[max(-at, 0) :]  # A part can start before the mix does.
            total[max(at, 0) :][: len(heard)] += heard if self._gain == 1 else heard * self._gain
            self.end += len(part)
            if not len(self._rest):
                self._rest = next(self._blocks, None)
        return self._rest is not None


def mix(parts: Sequence[tuple[float, Audio, float]]) -> Audio:
    """Add up `(start_ms, audio, gain)`, turned down as a whole if the sum would clip."""
    rate = max(audio.rate for _, audio, _ in parts)
    channels = max(audio.channels for _, audio, _ in parts)
    placed = [(round(ms * rate / 1000), resample(audio, rate), gain) for ms, audio, gain in parts]
    placed.sort(key=lambda part: part[0])
    limits.check(placed[-1][0] * channels, limits.AUDIO_SAMPLES, "audio samples")

    def sums() -> Iterator[Samples]:
        waiting, playing, first = deque(placed), list[_Voice](), 0
        while waiting or playing:
            while waiting and waiting[0][0] < first + _BLOCK_FRAMES:
                playing.append(_Voice(*waiting.popleft()))
            total = np.zeros((_BLOCK_FRAMES, channels), np.float32)
            voices, playing = playing, [voice for voice in playing if voice.add_to(total, first)]
            if not waiting and not playing:
                total = total[: max(1, *(voice.end - first for voice in voices))]
            yield total
            first += _BLOCK_FRAMES

    @cache
    def gain() -> float:
        """Finding the peak takes a pass of its own, which costs far less than encoding."""
        peak = max(float(np.abs(block).max()) for block in _within_limit(sums()))
        return _PEAK / peak if len(parts) > 1 and peak > _PEAK else 1.0

    def blocks() -> Iterator[Samples]:
        scale = np.float32(gain())
        return (block * scale for block in sums())

    return Audio(rate, channels, blocks)


def encode(audio: Audio, suffix: str = ".ogg", comment: str = "") -> Content:
    """A file of `audio`, which has been read back to check that all of it is there."""
    return spooled(partial(_write, audio, suffix, comment))


def _write(audio: Audio, suffix: str, comment: str, output: BinaryIO) -> None:
    container, codec, level = _ENCODINGS[suffix]
    if suffix == ".mp3" and audio.rate not in (44_100, 48_000):
        audio = resample(audio, DEFAULT_RATE)
    frames = 0
    with soundfile.SoundFile(
        output, "w", audio.rate, audio.channels, codec, format=container, compression_level=level
    ) as file:
        if comment:
            file.comment = comment
        for block in _within_limit(_in_short_blocks(audio)):
            try:
                file.write(np.clip(block, -1, 1))
            except AssertionError:  # This is how soundfile reports a short write.
                raise OSError("the disk is full") from None
            frames += len(block)
    given_ms = frames * 1000 / audio.rate
    try:
        written_ms = length_ms(output, suffix)
    except ReadError:
        written_ms = 0
    if abs(written_ms - given_ms) > 1:
        raise ConvertError(
            f"the audio failed its check: {given_ms / 1000:.3f} s were decoded, "
            f"but {written_ms / 1000:.3f} s were written"
        )


def mix_tracks(folder: MediaFolder, tracks: Sequence[str], damage: set[str] | None = None) -> Audio:
    """Files that start together, as one."""
    return together(decode_tracks(folder, tracks, damage))


def together(parts: Sequence[Audio]) -> Audio:
    return parts[0] if len(parts) == 1 else mix([(0.0, part, 1.0) for part in parts])


def decode_tracks(
    folder: MediaFolder, tracks: Sequence[str], damage: set[str] | None
) -> list[Audio]:
    """Each of the files. One that is not audio is left out, unless all are so."""
    parts, errors = [], []
    for track in tracks:
        try:
            parts.append(decode(folder, track, damage))
        except ReadError as error:
            errors.append(error)
    if not parts:
        raise errors[0]
    if damage is not None:
        damage.update(f"{error.path} was left out of the mix: {error.message}" for error in errors)
    return parts


def render_samples(
    folder: MediaFolder, chart: Chart, damage: set[str] | None = None
) -> tuple[Audio | None, list[str]]:
    """What a perfect play of a keysounded chart sounds like, and the samples that it lacks."""
    keysounds = (
        Sound(n.time_ms, n.detail.sample, n.detail.volume) for n in chart.notes if n.detail
    )
    sounds = [sound for sound in (*chart.sounds, *keysounds) if sound.sample]
    decoded: dict[str, Audio] = {}
    held: list[str] = []
    missing, count = [], 0
    for name, uses in Counter(sound.sample for sound in sounds).items():
        try:
            path = folder.find(name, AUDIO_SUFFIXES)
            if path is None:
                raise ReadError("there is no such file", name)
            audio = decode(folder, path, damage)
            with folder.open(path) as file:
                if uses > 1 or file.seek(0, SEEK_END) <= _HELD_SAMPLE_BYTES:
                    samples = audio.samples()
                    audio, count = from_samples(samples, audio.rate), count + samples.size
                    held.append(name)
            decoded[name] = audio
        except ChartkitError:
            missing.append(name)
        limits.check(count, limits.AUDIO_SAMPLES, "audio samples")
    rate = max((audio.rate for audio in decoded.values()), default=0)
    for name in held:  # Resampled once here, and not each time that it sounds.
        samples = resample(decoded[name], rate).samples()
        count += samples.size - decoded[name].samples().size
        limits.check(count, limits.AUDIO_SAMPLES, "audio samples")
        decoded[name] = from_samples(samples, rate)
    parts = [(ms, decoded[name], volume / 100) for ms, name, volume in sounds if name in decoded]
    last_s = max((ms for ms, _, _ in parts), default=0) / 1000
    most_s = limits.FREE_MIX_S + limits.MIX_S_A_SOUND * len(parts)
    limits.check(last_s, most_s, "seconds of music from so few keysounds", chart.path)
    return (mix(parts) if parts else None), missing


def song_audio(
    song: Song, chart: Chart | None = None, damage: set[str] | None = None
) -> Audio | None:
    """All that is heard while `chart` is played; None if the song's audio is not there."""
    if song.folder is None:
        return None
    names = (chart.audio if chart and chart.audio else song.audio, *song.stems)
    tracks = list(filter(None, (song.folder.find(name, AUDIO_SUFFIXES) for name in names)))
    if tracks:
        return mix_tracks(song.folder, tracks, damage)
    return render_samples(song.folder, chart, damage)[0] if chart and is_keysounded(song) else None
