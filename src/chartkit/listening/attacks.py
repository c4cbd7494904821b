"""Attack strength (onset detection): how sharply the sound rises at each moment of a song."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from chartkit.listening.curves import Curve, moving_average, values_at

FINE_MS = 2  # The step of `Attacks.sharp`.
COARSE_MS = 8  # The step of the other curves.
SILENT_LEVEL = 1e-4  # 80 dB below full scale.

# Audio is analysed a chunk at a time, with enough on each side for every average to be whole.
_CHUNK_MS = 16_000
_MARGIN_MS = 1_000
_LOWEST_RATE = 22_000
# Short frames tell when an attack is. Long ones also hear a change of pitch at the same loudness.
_SHORT_FRAME_MS = 5.8
_LONG_FRAME_MS = 23.2
_WIDE_BANDS_HZ = (0, 200, 500, 1000, 2000, 4000, 7000, 11_000)
_NARROW_BANDS_HZ = tuple(np.geomspace(40, 11_000, 64))
_MIDRANGE = slice(1, 4)  # Of the wide bands.
_BASS = slice(0, 3)  # Of the narrow bands.
_FRAMES_AT_ONCE = 512  # Few enough to stay in the processor's cache.


@dataclass(frozen=True, eq=False)
class Attacks:
    """All that is kept of a song's audio, at about 20 MB an hour."""

    sharp: Curve  # The rise in energy, exact in time.
    tonal: Curve  # The rise in narrow bands, which hears soft notes too.
    # Four signs of a beat as against an off-beat: a midrange attack, a sound louder than any just
    # before it, the same in the bass, and a lasting change of the spectrum.
    accents: Curve
    level: Curve  # Loudness, as an amplitude where full scale is about 1.
    length_ms: float

    @property
    def is_silent(self) -> bool:
        return not self.level.max(initial=0) > SILENT_LEVEL

    @property
    def begins_ms(self) -> int:
        """When the music is first heard."""
        return int(np.argmax(self.level > self.level.max() / 50)) * COARSE_MS

    @cached_property
    def salience(self) -> Curve:
        """Both kinds of attack as one coarse curve, compressed so that no few hits rule it."""
        curves = (_coarsened(self.sharp), self.tonal)
        salience: Curve = np.sqrt(sum(curve / (curve.std() + 1e-9) for curve in curves))
        return salience

    def at(self, times_ms: Curve) -> Curve:
        """The strength of attack at each time."""
        return values_at(self.sharp, times_ms / FINE_MS)


def find_attacks(blocks: Iterable[Curve], sample_rate: int) -> Attacks:
    """Analyse a stream of float samples. A block is mono, or has a column for each channel."""
    parts: list[tuple[Curve, ...]] = []
    samples = 0
    for chunk, own_samples in _chunks(blocks, sample_rate):
        parts.append(_analyse(chunk, sample_rate))
        samples += own_samples
    sharp, tonal, accents, level = (
        np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)
    )
    return Attacks(sharp, tonal, accents, level, samples * 1000 / sample_rate)


def _chunks(blocks: Iterable[Curve], sample_rate: int) -> Iterator[tuple[Curve, int]]:
    """Mono chunks with a margin on each side, and the number of samples between the margins."""
    margin, step = sample_rate * _MARGIN_MS // 1000, sample_rate * _CHUNK_MS // 1000
    silence = np.zeros(margin, np.float32)
    waiting, count = [silence], margin
    for block in blocks:
        for start in range(0, len(block), step):
            piece = block[start : start + step].astype(np.float32, copy=False)
            waiting.append(piece if piece.ndim == 1 else reduce(np.add, piece.T) / piece.shape[1])
            count += len(piece)
            if count >= step + 2 * margin:
                joined = np.concatenate(waiting)
                yield joined[: step + 2 * margin], step
                waiting, count = [joined[step:]], count - step
    yield np.concatenate([*waiting, silence]), count - margin


def _analyse(chunk: Curve, sample_rate: int) -> tuple[Curve, ...]:
    """The curves of `Attacks` for one chunk, without its margins."""
    if not np.abs(chunk).max() < 1e3:  # Float audio can hold anything, even NaN.
        chunk = np.nan_to_num(chunk).clip(-1e3, 1e3)
    steps = max(-(-len(chunk) * 1000 // (sample_rate * COARSE_MS)), 2 * _MARGIN_MS // COARSE_MS + 1)
    span_ms = steps * COARSE_MS
    # Adding up neighbouring samples halves the work. High sounds fold down, and are still heard.
    factor = max(sample_rate // _LOWEST_RATE, 1)
    whole = chunk[: len(chunk) // factor * factor]
    chunk, rate = reduce(np.add, whole.reshape(-1, factor).T) / factor, sample_rate / factor
    fine_times, coarse_times = np.arange(0, span_ms, FINE_MS), np.arange(0, span_ms, COARSE_MS)
    wide = _band_energies(chunk, rate, fine_times, _SHORT_FRAME_MS, _WIDE_BANDS_HZ)
    # A long frame hears an attack coming, so these are taken late to peak on it.
    narrow = _band_energies(chunk, rate, coarse_times + 5, _LONG_FRAME_MS, _NARROW_BANDS_HZ)

    # Comparing with the loudest of the last 16 ms keeps the cycles of a bass note from counting.
    sharp = _rise((wide + _delayed(wide, -1)) / 2, _loudest(wide, range(1, 9)), 500 // FINE_MS)
    tonal = _rise(narrow, _loudest(narrow, (2, 3)), 1000 // COARSE_MS).sum(axis=0)

    loudness = narrow**0.3
    brief, lasting = moving_average(loudness, 14), moving_average(loudness, 40)
    new = np.maximum(_delayed(brief, -7) - _loudest(brief, range(7, 43, 7)), 0)
    change = np.abs(_delayed(lasting, -20) - _delayed(lasting, 20)).sum(axis=0) ** 2
    midrange = _coarsened(sharp[_MIDRANGE].sum(axis=0))
    accents = np.stack([midrange, new.sum(axis=0), new[_BASS].sum(axis=0), change])
    level = np.sqrt(_coarsened(wide.sum(axis=0)).clip(0))

    fine, coarse = _MARGIN_MS // FINE_MS, _MARGIN_MS // COARSE_MS
    return (
        sharp.sum(axis=0)[fine:-fine],
        *(curve[..., coarse:-coarse] for curve in (tonal, accents, level)),
    )


def _band_energies(
    chunk: Curve, sample_rate: float, times_ms: Curve, frame_ms: float, edges_hz: Sequence[float]
) -> Curve:
    """The energy in each band (a row) of a frame centred on each time (a column)."""
    size = max(round(frame_ms * sample_rate / 16_000), 1) * 16
    window = np.hanning(size + 2)[1:-1].astype(np.float32) * 4
    edges = np.round(np.array(edges_hz) * size / sample_rate).astype(int)
    edges = np.unique(edges.clip(max=size // 2))
    frames = sliding_window_view(chunk, size)
    starts = np.round(times_ms * (sample_rate / 1000)).astype(int) - size // 2
    starts = starts.clip(0, len(frames) - 1)
    energies = np.empty((len(edges) - 1, len(starts)), np.float32)
    for first in range(0, len(starts), _FRAMES_AT_ONCE):
        some = slice(first, first + _FRAMES_AT_ONCE)
        spectra = np.fft.rfft(frames[starts[some]] * window, norm="forward")
        power = np.abs(spectra[:, : edges[-1]]) ** 2
        energies[:, some] = np.add.reduceat(power, edges[:-1], axis=1).T
    return energies


def _rise(after: Curve, before: Curve, average_steps: int) -> Curve:
    """The rise in log energy. What is faint beside the band's recent average counts for little."""
    floor = 0.3 * moving_average(after, average_steps) + 1e-11
    # After silence, the very edge of a sound would be a great rise, and attacks would come early.
    floor += 0.1 * _delayed(after, -1)
    rise: Curve = np.log(np.maximum((after + floor) / (before + floor), 1))
    return rise


def _delayed(values: Curve, steps: int) -> Curve:
    return np.roll(values, steps, axis=-1)


def _loudest(values: Curve, steps_back: Iterable[int]) -> Curve:
    return reduce(np.maximum, (_delayed(values, steps) for steps in steps_back))


def _coarsened(fine: Curve) -> Curve:
    """A fine curve at the coarse step, with the same time for its first value."""
    means: Curve = np.convolve(fine, np.array([1, 2, 2, 2, 1], np.float32) / 8)
    return means[2 : 2 + len(fine) : COARSE_MS // FINE_MS].copy()
