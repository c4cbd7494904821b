"""Match the rhythm of a chart with that of a song, to find roughly where the chart belongs.

Summing attack strength at the notes cannot do this. Most of that sum comes from the beat grid,
which fits nearly as well a 16th away, and fits any other song of the same tempo. So both rhythms
are whitened first: their spectra are flattened, which takes out whatever repeats and leaves the
gaps, chords, fills and section starts that only this song has.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from chartkit.listening.attacks import COARSE_MS, Attacks
from chartkit.listening.curves import (
    Curve,
    distinct_peaks,
    fft_size,
    moving_average,
    peak_indices,
    values_at,
)

_CHANCE_MS = 20_000  # Shifts up to this far away show how well a wrong shift can match.
_PEAK_MS = 40  # Shifts closer than this belong to one peak.
_BLUR_HZ = 14  # Detail finer than this is smoothed away, so that loose playing still matches.
_FLATTEN_HZ = 0.06  # The width over which a spectrum is averaged to flatten it.
_MAX_TEMPO_ERROR = 0.1


class Match(NamedTuple):
    """The best shifts in the range searched, best first. Scores are in standard errors."""

    shifts_ms: Curve
    scores: Curve
    chance: float  # The usual height of the peaks outside the range.
    far_shift_ms: float  # The best shift outside the range,
    far_score: float  # and its score.

    @property
    def score(self) -> float:
        return float(self.scores[0])

    def peak_at(self, shift_ms: float) -> tuple[float, float]:
        """The shift and the score of the peak near a shift. The score is 0 if none is there."""
        near = np.flatnonzero(np.abs(self.shifts_ms - shift_ms) <= _PEAK_MS)
        return (
            (float(self.shifts_ms[near[0]]), float(self.scores[near[0]]))
            if len(near)
            else (shift_ms, 0.0)
        )


class Rhythm:
    """A song's whitened rhythm, ready to be matched with note times."""

    def __init__(self, attacks: Attacks, range_ms: float) -> None:
        salience = attacks.salience
        self._range = int(range_ms // COARSE_MS) + 1
        self._reach = self._range + _CHANCE_MS // COARSE_MS
        self._length = len(salience)
        self._size = fft_size(self._length + 2 * self._reach)
        self._hz = np.fft.rfftfreq(self._size, COARSE_MS / 1000).astype(np.float32)
        spectrum = np.fft.rfft(salience - salience.mean(), self._size)
        self._magnitudes = np.abs(spectrum)
        self._curve = self._whiten(spectrum)
        self._whitened, self._squared = np.fft.rfft(self._curve), np.fft.rfft(self._curve**2)

    def match(self, times_ms: Curve, weights: Curve) -> Match:
        curve = self._whiten(self._note_spectrum(times_ms, weights))
        notes, squared = np.fft.rfft(curve), np.fft.rfft(curve**2)
        shifts = np.arange(-self._reach, self._reach + 1)
        sums = np.fft.irfft(self._whitened * notes.conj())[shifts]
        # Each shift has its own standard error, which is larger where the two grids coincide.
        variances = np.fft.irfft(self._squared * squared.conj())[shifts]
        scores = sums / np.sqrt(np.maximum(variances, 0.05 * variances.max()) + 1e-12)

        inside = np.abs(shifts) <= self._range
        near, near_ms = scores[inside], shifts[inside] * COARSE_MS
        peaks = distinct_peaks(near, _PEAK_MS / COARSE_MS, 4)
        far, far_ms = scores[~inside], shifts[~inside] * COARSE_MS
        half_second_peaks = np.maximum.reduceat(far, np.arange(0, len(far), 500 // COARSE_MS))
        overlapping = half_second_peaks[np.abs(half_second_peaks) > 0.5]
        return Match(
            near_ms[peaks],
            near[peaks],
            float(np.sqrt(np.mean(overlapping**2))) if len(overlapping) else 1.0,
            float(far_ms[far.argmax()]),
            float(far.max()),
        )

    def lasting_score(self, times_ms: Curve, weights: Curve, shift_ms: float) -> float:
        """The score of a shift without the chart's best eighth.

        Unrelated songs often agree in one passage, such as a break before the last chorus.
        """
        notes = self._whiten(self._note_spectrum(times_ms, weights))
        steps = np.arange(int(times_ms[0] // COARSE_MS), int(times_ms[-1] // COARSE_MS) + 1)
        song = self._curve.take(steps + round(shift_ms / COARSE_MS), mode="wrap")
        parts = sorted(np.array_split(notes.take(steps, mode="wrap") * song, 8), key=np.sum)
        rest = np.concatenate(parts[:-1])
        return float(rest.sum() / np.sqrt((rest**2).sum() + 1e-12))

    def evidence(self, times_ms: Curve, weights: Curve, starts_ms: Curve, reach: int) -> Curve:
        """Log odds for each part of a chart (a row), at each of `reach` coarse steps either way."""
        notes = self._whiten(self._note_spectrum(times_ms, weights))
        edges = (np.append(starts_ms, times_ms[-1] + 100) // COARSE_MS).astype(int) - 4
        sums, variances = np.zeros((2, len(starts_ms), 2 * reach + 1))
        for row, (start, end) in enumerate(pairwise(edges)):
            if end > start:
                part = notes.take(np.arange(start, end), mode="wrap")
                song = self._curve.take(np.arange(start - reach, end + reach), mode="wrap")
                sums[row] = np.correlate(song, part)
                variances[row] = np.correlate(song**2, part**2)
        best = sums.sum(axis=0).argmax()
        odds: Curve = sums * sums[:, best].sum() / (variances[:, best].sum() + 1e-12)
        return odds

    def likely_scales(self, times_ms: Curve, weights: Curve, count: int) -> list[float]:
        """Factors for the note times that would put the chart's pulses on those of the song."""
        pulses = np.abs(self._note_spectrum(times_ms, weights)) * (self._hz > 1) * (self._hz < 30)
        lines = peak_indices(pulses)[:24]
        step = 0.25 * self._size / self._length / max(lines.max(), 1) / 2
        scales = np.arange(1 - _MAX_TEMPO_ERROR, 1 + _MAX_TEMPO_ERROR, step)
        fit = np.zeros(len(scales))
        for line in lines:
            fit += pulses[line] * values_at(self._magnitudes, line / scales)
        return [float(scale) for scale in scales[peak_indices(fit)[:count]]]

    def _note_spectrum(self, times_ms: Curve, weights: Curve) -> Curve:
        steps = times_ms / COARSE_MS
        heard = (steps > -self._reach) & (steps < self._length + self._reach)
        steps, weights = steps[heard], weights[heard]
        below = np.floor(steps).astype(np.intp)
        train = np.bincount(below % self._size, weights * (below + 1 - steps), self._size)
        train += np.bincount((below + 1) % self._size, weights * (steps - below), self._size)
        return np.fft.rfft(train.astype(np.float32))

    def _whiten(self, spectrum: Curve) -> Curve:
        """The curve of a spectrum, once that is flattened."""
        width = max(round(_FLATTEN_HZ / float(self._hz[1])), 3) | 1
        power = moving_average(np.abs(spectrum) ** 2, width)
        gain = np.exp(-((self._hz / _BLUR_HZ / 2) ** 2)) / np.sqrt(
            power + 1e-6 * power.mean() + 1e-12
        )
        curve = np.fft.irfft(spectrum * gain)
        # Limit the tallest spikes, or one crash on one chord would pass for a match.
        squares = curve**2
        typical = np.sqrt((squares**2).sum() / (3 * squares.sum() + 1e-30))
        limited: Curve = np.tanh(curve / (typical + 1e-30)).astype(np.float32)
        return limited
