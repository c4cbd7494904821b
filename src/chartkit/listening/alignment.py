"""How a chart lies on its music: its offset, its drift, and the stretches that go astray."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from math import log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from chartkit import limits
from chartkit.listening.attacks import COARSE_MS, FINE_MS, Attacks
from chartkit.listening.curves import SURE, Curve, certainty, moving_average, peak_indices, summit
from chartkit.listening.rhythm import Match, Rhythm

MIN_NOTES = 8
MIN_DRIFT_MS = 10  # Less than this leaves every note within 5 ms of one offset.
MIN_ASTRAY_MS = 15

_GROUP_NOTES = 8  # Notes are scored in groups of this many,
_MAX_GROUPS = 600  # or more in a very long chart.
_REFINE_MS = 32  # How far the exact offset may lie from the rough one.
_MAX_DETOUR_MS = 500
_MAX_PULSE_RANGE_MS = 2000  # In a wider range, an even pulse is sure to fit twice.
_PADDING_MS = 2 * _MAX_PULSE_RANGE_MS + 2
_LIKENESS_MS = 600_000  # Comparing more than this would only take memory.
_MAX_STRETCHES = 12
# What a change of offset, or a drift, must gain to be believed: in standard deviations of attack
# strength summed over the notes, and in log odds of the rhythm.
_CHANGE_COST = 25.0
_RHYTHM_CHANGE_COST = 18.0

# What it takes to be sure. The first three lie above what other songs' charts reach, even when
# they are retimed onto the song's own beats; benchmarks/listening.py tries that.
_MIN_SCORE = 6.5  # Of the rhythm's match, in standard errors.
_MIN_LEAD = 2.1  # The match as a multiple of what wrong shifts get.
_MIN_LIKENESS = 0.8  # For a chart with no rhythm of its own.
_MIN_LOOP_LIKENESS = 0.72  # For one whose rhythm matches too.
_MIN_MARGIN = 0.2  # The share by which the best peak must beat the next.
_MAX_SPREAD_MS = 6.0


class Doubt(Enum):
    """Why a measurement is not sure."""

    FEW_NOTES = "too few notes fall within the audio"
    NO_MATCH = "the notes do not follow the sounds in this audio"
    TWO_OFFSETS = "two offsets fit about equally well"
    SOFT_ATTACKS = "the sounds in this audio are too soft or too uneven to measure against"
    OUT_OF_RANGE = "the notes fit best outside the range searched"


class Stretch(NamedTuple):
    """Notes from `start_ms` to `end_ms` that need an offset of their own."""

    start_ms: float
    end_ms: float
    offset_ms: float


@dataclass(frozen=True)
class Alignment:
    """What to add to a chart's note times to put them on the music.

    The first note needs `offset_ms`, and the last needs `drift_ms` more than that.
    """

    offset_ms: float = 0.0
    drift_ms: float = 0.0
    tempo_factor: float = 1.0  # Multiplying every BPM by this cures the drift.
    stretches: tuple[Stretch, ...] = ()
    confidence: float = 0.0
    doubt: Doubt | None = None


class _Line(NamedTuple):
    """An offset that changes at a steady rate from the first note on."""

    offset_ms: float
    slope: float = 0.0


class _Notes:
    """Distinct note times in consecutive groups, and the attacks around them."""

    def __init__(self, attacks: Attacks, times_ms: Curve, counts: Curve) -> None:
        self.attacks = attacks
        self.times = times_ms
        self.weights = counts / counts.mean()  # Chords are written on the loudest hits.
        self.elapsed = times_ms - times_ms[0]
        self.span_ms = max(float(self.elapsed[-1]), 1.0)
        size = max(min(_GROUP_NOTES, len(times_ms) // 16), len(times_ms) // _MAX_GROUPS, 1)
        self.groups = [slice(at, at + size) for at in range(0, len(times_ms), size)]
        # Attack strength at each ms, in standard deviations, with silence on each side.
        sharp = attacks.sharp / (attacks.sharp.std() + np.float32(1e-9))
        self._each_ms = np.zeros(len(sharp) * FINE_MS + 2 * _PADDING_MS, np.float32)
        self._each_ms[_PADDING_MS:-_PADDING_MS:2] = sharp
        self._each_ms[1:-1:2] = (self._each_ms[:-2:2] + self._each_ms[2::2]) / 2

    def moved(self, line: _Line) -> Curve:
        times: Curve = self.times + line.offset_ms + line.slope * self.elapsed
        return times

    def per_note(self, per_group: Curve) -> Curve:
        return np.repeat(per_group, self.groups[0].stop)[: len(self.times)]

    def profiles(self, times_ms: Curve, reach_ms: int, ceiling: float = np.inf) -> Curve:
        """Attack strength summed over each group (a row), at each shift in ms (a column)."""
        windows = sliding_window_view(self._each_ms, 2 * reach_ms + 1)
        starts = (np.round(times_ms) + _PADDING_MS - reach_ms).clip(0, len(windows) - 1).astype(int)
        return np.array([np.minimum(windows[starts[g]], ceiling).sum(axis=0) for g in self.groups])

    def refined(self, line: _Line, *, sloping: bool) -> _Line:
        """The line near this one that puts the notes on the strongest attacks."""
        if sloping:
            profiles = moving_average(self.profiles(self.moved(line), 2 * _REFINE_MS), 3)
            places = np.array([self.elapsed[group].mean() for group in self.groups]) / self.span_ms
            rows = np.arange(len(places))[:, None]
            columns = np.arange(_REFINE_MS, 3 * _REFINE_MS + 1)
            drifts = np.arange(-2 * _REFINE_MS, 2 * _REFINE_MS + 1)
            tilts = np.round(np.outer(drifts, places - 0.5)).astype(int)
            heights = [profiles[rows, columns + tilt[:, None]].sum(axis=0).max() for tilt in tilts]
            drift = summit(moving_average(np.array(heights), 5)) - 2 * _REFINE_MS
            line = _Line(line.offset_ms - drift / 2, line.slope + drift / self.span_ms)
        times = self.moved(line)
        total = moving_average(self.profiles(times, _REFINE_MS).sum(axis=0), 3)
        rounding_ms = float((np.round(times) - times).mean())
        return _Line(line.offset_ms + rounding_ms + summit(total) - _REFINE_MS, line.slope)

    def spread_ms(self, times_ms: Curve) -> float:
        """How far the best offset moves as parts of the song are drawn at random (a bootstrap)."""
        reach = _REFINE_MS + 8  # Past the range of refining, but short of the next 16th.
        profiles = moving_average(self.profiles(times_ms, reach), 3)
        parts = np.array([part.sum(axis=0) for part in np.array_split(profiles, 16)])
        draws = np.random.default_rng(0).exponential(size=(200, len(parts)))
        return float(np.quantile(np.abs((draws @ parts).argmax(axis=1) - reach), 0.8))

    def likeness(self, times_ms: Curve) -> float:
        """The correlation of the notes with the attacks, from the first note on."""
        times_ms = times_ms[times_ms < times_ms.min() + _LIKENESS_MS]
        steps = np.round((times_ms - times_ms.min()) / FINE_MS).astype(int) + 8
        train = moving_average(np.bincount(steps, minlength=steps.max() + 9).astype(np.float32), 7)
        heard = moving_average(
            self.attacks.at(times_ms.min() + (np.arange(len(train)) - 8) * FINE_MS), 7
        )
        train, heard = train - train.mean(), heard - heard.mean()
        return float((train * heard).sum() / np.sqrt((train**2).sum() * (heard**2).sum() + 1e-12))


class _Fit(NamedTuple):
    line: _Line
    detours: Curve  # For each note, how far from the line it lies. Mostly zero.
    score: float


def align(
    attacks: Attacks, note_times_ms: ArrayLike, range_ms: float = limits.SYNC_RANGE_MS
) -> Alignment:
    """Measure note times against a song's attacks, searching `range_ms` either way.

    Give a time once for each note of a chord, and once for each chart that has it.
    """
    times, counts = np.unique(np.round(np.asarray(note_times_ms, float), 1), return_counts=True)
    heard = (times > -range_ms) & (times < attacks.length_ms * 1.1 + range_ms)
    if heard.sum() < MIN_NOTES or attacks.is_silent:
        return Alignment(doubt=Doubt.FEW_NOTES)
    notes = _Notes(attacks, times[heard], counts[heard])
    rhythm = Rhythm(attacks, range_ms)
    slopes = [0.0, *(scale - 1 for scale in rhythm.likely_scales(notes.times, notes.weights, 2))]
    found = _by_rhythm(notes, rhythm, slopes, range_ms)
    if found.doubt in (Doubt.NO_MATCH, Doubt.TWO_OFFSETS) and range_ms <= _MAX_PULSE_RANGE_MS:
        by_pulse = _by_pulse(notes, slopes, range_ms)
        if by_pulse.doubt is not Doubt.NO_MATCH:
            return by_pulse
    return found


def _by_rhythm(notes: _Notes, rhythm: Rhythm, slopes: list[float], range_ms: float) -> Alignment:
    """Place the chart by its rhythm, then time it on the attacks themselves."""
    matches = {slope: rhythm.match(notes.moved(_Line(0, slope)), notes.weights) for slope in slopes}
    best = max(match.score for match in matches.values())
    rough = [
        _Line(_best_peak(notes, notes.moved(_Line(0, slope)), match)[0], slope)
        for slope, match in matches.items()
        if match.score >= best - abs(best) / 3
    ]
    fit = _best_fit(notes, rough, range_ms)
    offset_ms, slope = fit.line
    times = notes.moved(_Line(0, slope))
    match = matches.get(slope) or rhythm.match(times, notes.weights)
    if match.far_score > max(1.25 * match.score, 1.25 * _MIN_LEAD * match.chance, _MIN_SCORE):
        return Alignment(match.far_shift_ms, doubt=Doubt.OUT_OF_RANGE)
    # A wider search gives chance more tries.
    widening = sqrt(1 + max(log(range_ms / 250), 0) / 6)
    peak_ms, score = match.peak_at(offset_ms)
    lasting = rhythm.lasting_score(times, notes.weights, peak_ms)
    # In a loop, most of the score comes from its start and end. But there the notes copy the sound.
    copying = min(score / _MIN_SCORE, notes.likeness(times + offset_ms) / _MIN_LOOP_LIKENESS)
    strength = max(lasting / _MIN_SCORE, copying)
    evidence = certainty(min(strength, score / match.chance / _MIN_LEAD), widening)
    if evidence < SURE:
        return _alignment(notes, fit, {Doubt.NO_MATCH: evidence})
    fit = fit._replace(detours=_detours_by_rhythm(notes, rhythm, fit, range_ms))
    if fit.detours.any():
        # A stretch that is astray makes a second peak, which is no reason for doubt.
        times = times + fit.detours
        match = rhythm.match(times, notes.weights)
    shift_ms, margin = _best_peak(notes, times, match)
    same_peak = abs(shift_ms - offset_ms) <= _REFINE_MS
    checks = {
        Doubt.NO_MATCH: evidence,
        Doubt.TWO_OFFSETS: certainty(margin, _MIN_MARGIN) * same_peak,
        Doubt.SOFT_ATTACKS: 1 - certainty(notes.spread_ms(times + offset_ms), _MAX_SPREAD_MS),
    }
    return _alignment(notes, fit, checks)


def _best_peak(notes: _Notes, times_ms: Curve, match: Match) -> tuple[float, float]:
    """The best of a match's peaks by both rhythm and attack strength, and its lead on the next."""
    around = np.arange(-_REFINE_MS, _REFINE_MS + 1, FINE_MS)
    strengths = np.array(
        [
            notes.attacks.at(times_ms[:, None] + at + around).sum(axis=0).max()
            for at in match.shifts_ms
        ]
    )
    merits = match.scores / max(match.score, 1e-9) + strengths / (strengths.max() + 1e-9)
    second, first = np.sort(np.append(merits, 0))[-2:]
    return float(match.shifts_ms[merits.argmax()]), float(first - second)


def _detours_by_rhythm(notes: _Notes, rhythm: Rhythm, fit: _Fit, range_ms: float) -> Curve:
    """Those detours that make the rhythm match better.

    Attack strength misses a stretch that is a whole 16th out, and may put one a 16th from its
    place, so the rhythm proposes detours too.
    """
    times, reach = notes.moved(fit.line), int(min(range_ms, _MAX_DETOUR_MS) // COARSE_MS)
    starts = times[[group.start for group in notes.groups]]
    odds = rhythm.evidence(times, notes.weights, starts, reach)
    near = np.abs(np.arange(-reach, reach + 1)) * COARSE_MS <= _REFINE_MS
    on_line = odds[:, near][:, odds[:, near].sum(axis=0).argmax()]
    odds[:, near] = -np.inf
    odds[:, reach] = on_line
    by_rhythm = notes.per_note(_best_path(odds, _RHYTHM_CHANGE_COST)[0]) * COARSE_MS
    proposals = [(run, fit.detours[run.start]) for run in _runs(fit.detours)]
    for run in _runs(by_rhythm):
        around = by_rhythm[run.start] + np.arange(-_REFINE_MS, _REFINE_MS + 1)
        strengths = notes.attacks.at(times[run, None] + around).sum(axis=0)
        if strengths.max() > notes.attacks.at(times[run]).sum():
            proposals.append((run, around[strengths.argmax()]))

    def score(detours: Curve) -> float:
        return rhythm.match(times + detours, notes.weights).peak_at(0)[1]

    detours = np.zeros(len(times))
    best = score(detours) if proposals else 0
    for run, detour in sorted(proposals, key=lambda each: -len(times[each[0]]))[:_MAX_STRETCHES]:
        tried = detours.copy()
        tried[run] = detour
        if abs(detour) >= MIN_ASTRAY_MS and (new := score(tried)) > best:
            best, detours = new, tried
    return detours


def _runs(detours: Curve) -> list[slice]:
    """Each run of notes that lie off the line by one amount."""
    edges = [0, *np.flatnonzero(np.diff(detours)) + 1, len(detours)]
    return [slice(first, end) for first, end in pairwise(edges) if detours[first]]


def _by_pulse(notes: _Notes, slopes: list[float], range_ms: float) -> Alignment:
    """Place a chart that is too short or too even to have a rhythm of its own.

    This is sure only where the notes are a near copy of the attacks, as with a click track.
    """
    reach = int(range_ms)
    totals = {
        slope: moving_average(notes.profiles(notes.moved(_Line(0, slope)), reach).sum(axis=0), 9)
        for slope in slopes
    }
    rough = [_Line(float(total.argmax() - reach), slope) for slope, total in totals.items()]
    fit = _best_fit(notes, rough, range_ms)
    times = notes.moved(fit.line) + fit.detours
    total = moving_average(notes.profiles(times - fit.line.offset_ms, reach).sum(axis=0), 9)
    top, *others = peak_indices(total)
    rival = max((total[at] for at in others if abs(at - top) > _REFINE_MS), default=0)
    checks = {
        Doubt.NO_MATCH: 1 - certainty(1 - notes.likeness(times), 1 - _MIN_LIKENESS),
        Doubt.TWO_OFFSETS: certainty(1 - rival / (total[top] + 1e-9), _MIN_MARGIN),
    }
    return _alignment(notes, fit, checks)


def _alignment(notes: _Notes, fit: _Fit, checks: dict[Doubt, float]) -> Alignment:
    """The result of a fit, as sure as the weakest check. Its doubt is the first check failed."""
    line = fit.line
    needed = notes.moved(line) + fit.detours - notes.times
    stretches = [
        Stretch(float(notes.times[run][0]), float(notes.times[run][-1]), float(needed[run].mean()))
        for run in _runs(fit.detours)
    ]
    return Alignment(
        offset_ms=line.offset_ms,
        drift_ms=line.slope * notes.span_ms,
        tempo_factor=1 / (1 + line.slope),
        stretches=tuple(stretches),
        confidence=min(checks.values()),
        doubt=next((doubt for doubt, passed in checks.items() if passed < SURE), None),
    )


def _best_fit(notes: _Notes, rough: list[_Line], range_ms: float) -> _Fit:
    """The simplest account of the chart: one offset, unless a drift fits clearly better."""
    lines = []
    for line in rough:
        sloping = notes.refined(line, sloping=True)
        drift = sloping.slope * notes.span_ms
        if abs(drift) >= MIN_DRIFT_MS:
            lines.append(sloping)
        if not line.slope or abs(drift) < MIN_DRIFT_MS:
            middle = line.offset_ms + line.slope * notes.span_ms / 2
            lines.append(notes.refined(_Line(middle), sloping=False))
    return max((_fit(notes, line, range_ms) for line in lines), key=lambda fit: fit.score)


def _fit(notes: _Notes, line: _Line, range_ms: float) -> _Fit:
    """Follow the notes along `line`, and leave it only where they fit far better elsewhere."""
    reach = int(min(range_ms, _MAX_DETOUR_MS))
    # With a ceiling, notes on soft attacks gain nothing by moving to louder ones.
    scores = moving_average(notes.profiles(notes.moved(line), reach, ceiling=3), 3)
    shifts = np.arange(-reach, reach + 1)
    on_line = scores[:, reach].copy()
    nearby = scores[:, np.abs(shifts) <= 4].max(axis=1)
    # A detour pays only where it more than doubles what the notes have on the line.
    # Of places that are as good, which lie a beat or a 16th apart, the nearest is taken.
    scores = scores * (1 - np.abs(shifts) / (4 * _MAX_DETOUR_MS)) - nearby[:, None]
    scores[:, np.abs(shifts) < MIN_ASTRAY_MS] = -np.inf
    scores[:, reach] = on_line
    path, score = _best_path(scores, _CHANGE_COST)
    return _Fit(line, notes.per_note(path), score - _CHANGE_COST * bool(line.slope))


def _best_path(scores: Curve, change_cost: float) -> tuple[Curve, float]:
    """The column for each row that gives the highest total, and that total (Viterbi's algorithm).

    Columns are counted from the middle one, where the path starts and ends. Each change costs.
    """
    columns = np.arange(scores.shape[1])
    middle = len(columns) // 2
    away = change_cost * (columns != middle)
    totals, came_from = -away, []
    for row in scores:
        changed = totals.max() - change_cost
        came_from.append(np.where(totals >= changed, columns, totals.argmax()))
        totals = np.maximum(totals, changed) + row
    path = [int((totals - away).argmax())]
    for previous in reversed(came_from[1:]):
        path.append(previous[path[-1]])
    return np.array(path[::-1]) - middle, float((totals - away).max())
