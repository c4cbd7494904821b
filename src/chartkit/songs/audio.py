"""Decode, mix, resample and encode audio. Importing this loads numpy, so it is done on demand."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from chartkit import limits
from chartkit.errors import ChartkitError, ReadError
from chartkit.model import Chart, Song, Sound
from chartkit.model.song import MediaFolder
from chartkit.songs.folder import is_keysounded
from chartkit.songs.suffixes import AUDIO_SUFFIXES

Samples = NDArray[np.float32]

DEFAULT_RATE = 44_100
_RATES = (8_000, 192_000)
# libsndfile crashes when given a whole song to encode as Vorbis at once.
_BLOCK_FRAMES = 65_536
# Lossy encoding overshoots, so a mix is kept a little under full scale.
_PEAK = 0.9
_ENCODINGS = {
    ".ogg": ("OGG", "VORBIS"),
    ".wav": ("WAV", "PCM_16"),
    ".flac": ("FLAC", "PCM_16"),
    ".mp3": ("MP3", "MPEG_LAYER_III"),
}
WRITABLE_SUFFIXES = tuple(_ENCODINGS)


class Audio(NamedTuple):
    samples: Samples  # One row a frame, one column a channel; mono or stereo.
    rate: int


def decode(data: bytes, name: str) -> Audio:
    try:
        with soundfile.SoundFile(BytesIO(data)) as file:
            limits.check(file.frames * file.channels, limits.AUDIO_SAMPLES, "audio samples", name)
            samples, rate = file.read(dtype="float32", always_2d=True), file.samplerate
    except (soundfile.SoundFileError, ValueError):
        raise ReadError(
            "this is not audio that can be decoded (Ogg, MP3, WAV, FLAC)", name
        ) from None
    if not len(samples) or not 1_000 <= rate <= 768_000:
        raise ReadError("this audio is empty or damaged", name)
    if samples.shape[1] > 2:
        samples = samples.mean(axis=1, keepdims=True)
    audio = Audio(np.nan_to_num(samples, copy=False, posinf=1, neginf=-1), rate)
    return audio if _RATES[0] <= rate <= _RATES[1] else resample(audio, DEFAULT_RATE)


def resample(audio: Audio, rate: int, speed: float = 1.0) -> Audio:
    """`audio` at another sample rate, played `speed` times as fast. Its pitch follows its speed."""
    if audio.rate * speed == rate:
        return audio
    frames = len(audio.samples) * rate / (audio.rate * speed)
    limits.check(frames * audio.samples.shape[1], limits.AUDIO_SAMPLES, "audio samples")
    return Audio(soxr.resample(audio.samples, audio.rate * speed, rate), rate)


def mix(parts: Sequence[tuple[float, Audio, float]]) -> Audio:
    """Add up `(start_ms, audio, gain)`, turned down as a whole if the sum would clip."""
    rate = max(audio.rate for _, audio, _ in parts)
    distinct = {id(audio): audio for _, audio, _ in parts}
    matched = {key: resample(audio, rate).samples for key, audio in distinct.items()}
    placed = [(round(ms * rate / 1000), matched[id(audio)], gain) for ms, audio, gain in parts]
    channels = max(samples.shape[1] for samples in matched.values())
    frames = max(1, *(start + len(samples) for start, samples, _ in placed))
    limits.check(frames * channels, limits.AUDIO_SAMPLES, "audio samples")
    total = np.zeros((frames, channels), np.float32)
    for start, samples, gain in placed:
        heard = samples[max(-start, 0) :]
        total[max(start, 0) : max(start, 0) + len(heard)] += heard if gain == 1 else heard * gain
    peak = max(float(total.max()), -float(total.min()))
    if len(parts) > 1 and peak > _PEAK:
        total *= _PEAK / peak
    return Audio(total, rate)


def encode(audio: Audio, suffix: str = ".ogg", comment: str = "") -> bytes:
    container, codec = _ENCODINGS[suffix]
    if suffix == ".mp3" and audio.rate not in (44_100, 48_000):
        audio = resample(audio, DEFAULT_RATE)
    output = BytesIO()
    channels = audio.samples.shape[1]
    with soundfile.SoundFile(output, "w", audio.rate, channels, codec, format=container) as file:
        if comment:
            file.comment = comment
        for start in range(0, len(audio.samples), _BLOCK_FRAMES):
            file.write(np.clip(audio.samples[start : start + _BLOCK_FRAMES], -1, 1))
    return output.getvalue()


def mix_tracks(folder: MediaFolder, tracks: Iterable[str]) -> Audio:
    """Files that start together, as one."""
    parts = [(0.0, decode(folder.read(track), track), 1.0) for track in tracks]
    return parts[0][1] if len(parts) == 1 else mix(parts)


def render_samples(folder: MediaFolder, chart: Chart) -> tuple[Audio | None, list[str]]:
    """What a perfect play of a keysounded chart sounds like, and the samples that it lacks."""
    keysounds = (
        Sound(n.time_ms, n.detail.sample, n.detail.volume) for n in chart.notes if n.detail
    )
    sounds = [sound for sound in (*chart.sounds, *keysounds) if sound.sample]
    decoded: dict[str, Audio] = {}
    missing = []
    held = 0
    for name in dict.fromkeys(sound.sample for sound in sounds):
        try:
            path = folder.find(name, AUDIO_SUFFIXES)
            if path is None:
                raise ReadError("there is no such file", name)
            decoded[name] = decode(folder.read(path), name)
        except ChartkitError:
            missing.append(name)
            continue
        held += decoded[name].samples.size
        limits.check(held, limits.AUDIO_SAMPLES, "audio samples")
    parts = [(ms, decoded[name], volume / 100) for ms, name, volume in sounds if name in decoded]
    return (mix(parts) if parts else None), missing


def song_audio(song: Song, chart: Chart | None = None) -> Audio | None:
    """All that is heard while `chart` is played; None if the song's audio is not there."""
    if song.folder is None:
        return None
    names = (chart.audio if chart and chart.audio else song.audio, *song.stems)
    tracks = list(filter(None, (song.folder.find(name, AUDIO_SUFFIXES) for name in names)))
    if tracks:
        return mix_tracks(song.folder, tracks)
    return render_samples(song.folder, chart)[0] if chart and is_keysounded(song) else None
