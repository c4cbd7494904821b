"""Tempo detection: a song's BPM and first beat, from its attacks alone."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from chartkit.listening.attacks import COARSE_MS, FINE_MS, Attacks
from chartkit.listening.curves import (
    SURE,
    Curve,
    certainty,
    fft_size,
    moving_average,
    peak_indices,
    summit,
    values_at,
)
from chartkit.model.tempo import beat_length

MIN_LENGTH_MS = 3000
LOWEST_BPM = 105  # Candidates are sought in the octave above this, where most charts are.

_EXCERPT_MS = 360_000  # Of longer audio, this much is searched for candidates.
_PART_MS = 8000
_BINS = 256  # Places within a beat.
_CANDIDATES = 6
_HARMONICS = 16
_MIN_PULSE = 1.8
_MIN_AGREEMENT = 0.35  # A part that is less like the rest than this is not on their grid.


class Candidate(NamedTuple):
    bpm: float
    fit: float  # Beside the chosen tempo, whose fit is 1.


@dataclass(frozen=True)
class Tempo:
    bpm: float
    first_beat_ms: float  # The first beat on which the music has begun.
    rival_beat_ms: float | None  # Another place for it, such as the off-beat, if nearly as likely.
    confidence: float  # That the music has this pulse, and keeps to it.
    # The spans, in ms, whose own pulse is not on this grid. The tempo is steady if there are none.
    unsteady: tuple[tuple[float, float], ...]
    alternatives: tuple[Candidate, ...]

    @property
    def is_sure(self) -> bool:
        return self.confidence >= SURE


class _Folded:
    """Each few seconds of the attacks, folded onto one beat and kept as harmonics of the beat.

    A slightly different BPM only turns each part's phases, so it is tried without folding again.
    """

    def __init__(self, attacks: Attacks, bpm: float) -> None:
        self.bpm = bpm
        steps = int(min(_PART_MS, attacks.length_ms / 8) // FINE_MS)
        starts = range(0, len(attacks.sharp), steps)
        self.edges_ms = np.minimum(np.arange(len(starts) + 1) * steps * FINE_MS, attacks.length_ms)
        self._minutes = (self.edges_ms[:-1] + self.edges_ms[1:]) / 120_000
        folds = []
        for start in starts:
            part = attacks.sharp[start : start + steps]
            places = np.arange(start, start + len(part)) * (FINE_MS * bpm / 60_000 * _BINS) + 0.5
            folds.append(np.bincount(places.astype(np.intp) % _BINS, part - part.mean(), _BINS))
        # Harmonics up to about 100 Hz, which tell times a few ms apart.
        self._numbers = np.arange(1, np.clip(int(6000 / bpm), 4, _BINS // 2))
        self.parts = np.fft.rfft(folds)[:, self._numbers]

    def harmonics(self, bpm: float) -> Curve:
        turns = np.outer(self._minutes * (bpm - self.bpm), self._numbers)
        total: Curve = (self.parts * np.exp(-2j * np.pi * turns)).sum(axis=0)
        return total

    def strength(self, bpm: float) -> float:
        return float(np.linalg.norm(self.harmonics(bpm)))

    def best_bpm(self, within: float) -> float:
        bpms = self.bpm + np.linspace(-within, within, 41)
        at = summit(np.array([self.strength(bpm) for bpm in bpms]))
        return float(np.interp(at, np.arange(len(bpms)), bpms))

    def shape(self) -> Curve:
        """The mean attack strength at each place in the beat."""
        return np.fft.irfft(np.append(0, self.harmonics(self.bpm)), _BINS)


def find_tempo(attacks: Attacks, known_bpm: float | None = None) -> Tempo | None:
    """The tempo of a song. None if the audio is silent or too short, or has no pulse.

    With `known_bpm`, only the first beat is sought, however faint the pulse.
    """
    if attacks.is_silent or attacks.length_ms < MIN_LENGTH_MS:
        return None
    best, *others = [Candidate(known_bpm, 1.0)] if known_bpm else _candidates(attacks)
    bpm = known_bpm or _exact_bpm(attacks, best.bpm)
    folded = _Folded(attacks, bpm)
    phase_ms, rival_ms = _beat_phase(attacks, folded)
    if not known_bpm:
        bpm, phase_ms = _charters_octave(attacks, bpm, phase_ms)

    agreement = _agreement(folded)
    pulsing = np.array(
        [_own_pulse(attacks, *span) > _MIN_PULSE for span in pairwise(folded.edges_ms)]
    )
    astray = pulsing & (agreement < _MIN_AGREEMENT)
    unsteady = _spans(folded.edges_ms, astray) if astray.sum() > 1 else ()
    # The best third speaks for the song, which may well have a long, beatless opening.
    on_grid = certainty(np.quantile(agreement, 2 / 3), 1.5 * _MIN_AGREEMENT)
    if on_grid < SURE and pulsing.mean() < 1 / 3 and not known_bpm:
        return None
    rivals = [Candidate(round(other.bpm, 2), other.fit / best.fit) for other in others[:3]]
    lead = certainty(1 - max((rival.fit for rival in rivals), default=0), 0.1)
    octaves = [Candidate(other, 1.0) for other in (bpm / 2, bpm * 2) if 60 <= other <= 320]
    return Tempo(
        bpm=bpm,
        first_beat_ms=_first_beat_ms(attacks, bpm, phase_ms),
        rival_beat_ms=None
        if rival_ms is None or bpm > folded.bpm
        else _first_beat_ms(attacks, bpm, rival_ms),
        confidence=min(on_grid, lead, SURE * (1 - float(astray.mean())) if unsteady else 1),
        unsteady=unsteady,
        alternatives=(*octaves, *(rival for rival in rivals if rival.fit >= 0.1)),
    )


def _comb(magnitudes: Curve, bpms: Curve) -> Curve:
    """The spectrum of a coarse curve, summed over the harmonics of each BPM."""
    bins = bpms / 60_000 * COARSE_MS * 2 * (len(magnitudes) - 1)
    sums: Curve = values_at(magnitudes, np.outer(np.arange(1, _HARMONICS + 1), bins)).sum(axis=0)
    return sums


def _candidates(attacks: Attacks) -> list[Candidate]:
    """Likely tempos within one octave, best first."""
    spare = max(len(attacks.salience) - _EXCERPT_MS // COARSE_MS, 0)
    curve = attacks.salience[spare // 2 :][: _EXCERPT_MS // COARSE_MS] ** 2
    curve = curve - moving_average(curve, 1000 // COARSE_MS)
    magnitudes = np.abs(np.fft.rfft(curve, fft_size(4 * len(curve))))
    bpms = np.arange(LOWEST_BPM, 2 * LOWEST_BPM, 60_000 / (len(curve) * COARSE_MS) / 64)
    lines = magnitudes - moving_average(magnitudes, len(magnitudes) // 64 | 1)
    combs = _comb(lines, bpms) + _comb(lines, bpms / 2)
    chosen: list[int] = []
    for index in peak_indices(combs)[:200]:
        if all(0.004 < np.log2(bpms[index] / bpms[other]) % 1 < 0.996 for other in chosen):
            chosen.append(index)
    chosen = chosen[:_CANDIDATES]
    # A tempo of 3/2 or 4/3 the true one shares many of its harmonics, but music repeats after 2,
    # 4, 8 and 16 true beats.
    echoes = np.fft.irfft(magnitudes**2)[: len(curve)]
    lags = np.outer(60_000 / COARSE_MS / bpms[chosen], (1, 2, 4, 8, 16, 32))
    repeats = values_at(echoes, lags).mean(axis=1).clip(0) / (echoes[0] + 1e-12)
    fits = combs[chosen].clip(0) * repeats + 1e-12
    return sorted(map(Candidate, bpms[chosen].tolist(), fits.tolist()), key=lambda one: -one.fit)


def _exact_bpm(attacks: Attacks, rough: float) -> float:
    """The BPM near `rough` that best lines up the attacks, or a round one that does as well."""
    bpm = rough
    for span_ms in sorted({min(_EXCERPT_MS, attacks.length_ms), attacks.length_ms}):
        folded = _Folded(attacks, bpm)
        bpm = folded.best_bpm(bpm * 40 / span_ms)  # Up to 40 ms of drift over that span.
    for step in (1, 0.5, 0.1, 0.01):
        rounded = round(round(bpm / step) * step, 2)
        if folded.strength(rounded) >= (1 - 0.02 * step) * folded.strength(bpm):
            return float(rounded)
    return round(bpm, 3)


def _first_beat_ms(attacks: Attacks, bpm: float, phase_ms: float) -> float:
    """A beat may come a little before its sound is heard, even before the file begins."""
    beat_ms = beat_length(bpm)
    return float(phase_ms + np.ceil((attacks.begins_ms - 20 - phase_ms) / beat_ms) * beat_ms)


def _votes(attacks: Attacks, choices: list[Curve]) -> Curve:
    """How strongly each choice of times is accented. Each kind of accent has an equal say."""
    votes = np.zeros(len(choices))
    for accent in attacks.accents:
        means = np.array([values_at(accent, times / COARSE_MS).mean() for times in choices])
        votes += np.log(means + 0.2 * means.max() + 1e-12)
    return votes


def _beat_phase(attacks: Attacks, folded: _Folded) -> tuple[float, float | None]:
    """The most accented of the places in the beat that have attacks, and any close runner-up."""
    shape, beat_ms = folded.shape(), beat_length(folded.bpm)
    low = np.quantile(shape, 0.25)
    around = np.arange(-8, 9)
    phases, heights = [], []
    for index in peak_indices(np.tile(shape, 3)[_BINS - 1 : 2 * _BINS + 1]) - 1:
        near = shape.take(index + around, mode="wrap")
        if (
            0 <= index < _BINS
            and near.argmax() == 8
            and shape[index] - low >= (shape.max() - low) / 4
        ):
            phases.append((index + summit(near) - 8) / _BINS * beat_ms)
            heights.append(shape[index] - low)
    if not phases:
        return 0.0, None
    grids = [np.arange(phase, attacks.length_ms, beat_ms) for phase in phases]
    votes = _votes(attacks, grids) + np.log(np.array(heights) + 1e-12)
    best, *others = np.argsort(-votes)
    close = others and votes[best] - votes[others[0]] < 0.5
    return phases[best], phases[others[0]] if close else None


def _charters_octave(attacks: Attacks, bpm: float, phase_ms: float) -> tuple[float, float]:
    """Double a tempo whose 32nds are played, and halve one that leaves every other beat empty."""
    beat_ms = beat_length(bpm)
    pairs = np.arange(phase_ms, attacks.length_ms, 2 * beat_ms)
    places = np.arange(32) * beat_ms / 16
    heard = np.max(
        [attacks.at(pairs[:, None] + places + ms).mean(axis=0) for ms in (-2, 0, 2)], axis=0
    )
    heard = (heard - np.median(heard[1::2])).clip(0)
    beats, eighths, thirty_seconds = heard[::16], heard[8::16].mean(), heard[2::4].mean()
    if bpm <= 160 and (thirty_seconds > 0.15 * beats.mean()):
        return bpm * 2, phase_ms
    weak = 0.5 if bpm >= 150 else 0.05  # Charters seldom write under 75 BPM.
    if eighths < 0.05 * beats.max() and beats.min() < weak * beats.max():
        return bpm / 2, phase_ms + beat_ms * int(beats.argmax())
    return bpm, phase_ms


def _agreement(folded: _Folded) -> Curve:
    """For each part of the song, the correlation of its folded attacks with those of the rest."""
    parts = folded.parts
    rest = parts.sum(axis=0) - parts
    sizes = np.linalg.norm(parts, axis=1) * np.linalg.norm(rest, axis=1)
    agreement: Curve = (parts * rest.conj()).real.sum(axis=1) / (sizes + 1e-12)
    return agreement


def _own_pulse(attacks: Attacks, start_ms: float, end_ms: float) -> float:
    """How far a part's best tempo stands out of its spectrum. Noise gets about 1.4."""
    curve = attacks.salience[int(start_ms // COARSE_MS) : int(end_ms // COARSE_MS) + 1] ** 2
    magnitudes = np.abs(np.fft.rfft(curve - curve.mean(), 4096))
    lines = magnitudes / (moving_average(magnitudes, 129) + 1e-9)
    return float(_comb(lines, np.arange(LOWEST_BPM, 2 * LOWEST_BPM, 0.2)).max() / _HARMONICS)


def _spans(edges_ms: Curve, chosen: Curve) -> tuple[tuple[float, float], ...]:
    """The start and end of each run of chosen parts."""
    turns = edges_ms[np.flatnonzero(np.diff(chosen, prepend=False, append=False))].tolist()
    return tuple(zip(turns[::2], turns[1::2], strict=True))
