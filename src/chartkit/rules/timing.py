"""Rules about the tempo, and working one out from the times of notes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import floor, log2
from statistics import fmean, linear_regression

from chartkit.formats.base import Repair
from chartkit.formats.registry import format_named
from chartkit.model import Fault, Notice, Retiming, Song, TempoMap
from chartkit.model.tempo import ROWS_PER_BEAT, beat_length
from chartkit.model.transform import retime_chart
from chartkit.rules.context import RED_LINES, TIMED, Fix, Hit, LintContext
from chartkit.rules.registry import Severity, rule

# No song has this many beats, so a warp this long is one that never closed.
_ENDLESS_ROWS = 1_000_000 * ROWS_PER_BEAT

# Half and double a tempo give the same grid, so the answer is always from this up to twice this.
_LOWEST_BPM = 100
# Both ends of a gap may have been cut to a whole millisecond.
_SLACK_MS = 2.5
# Closer than this, two notes are a flam and not a rhythm.
_SHORTEST_GAP_MS = 25
_STEPS = 4


@rule("T001", Severity.ERROR)
def no_tempo(context: LintContext) -> Iterator[Hit]:
    """The file has no usable BPM anywhere.

    Why it matters: osu! and Quaver refuse the file, Funkin divides by zero, and games that store
    beats play the notes at a fallback tempo that is not the song's.

    Fix: writes the tempo that you give with --bpm. Without --bpm, chartkit has to guess, so the fix
    is unsafe. Where notes are stored as times, as in osu!, it works the tempo out from them, and no
    note moves. Where they are stored as beats, as in StepMania, it takes the file's #DISPLAYBPM, or
    else the tempo that the game falls back on. Otherwise, type the BPM into the file that is named.
    """
    asked = context.bpm is not None
    read_only = context.song.format and format_named(context.song.format).read_only
    for hit in context.reported(Fault.NO_TEMPO):
        if isinstance(hit.at, Notice) and hit.at.path != context.song.path:
            yield hit  # The tempo belongs in a file that other charts share.
        elif read_only:
            yield hit
        elif hit.fix and isinstance(hit.fix.change, Repair):
            action = f"set the tempo to {context.bpm:g} BPM" if asked else hit.fix.action
            yield hit._replace(fix=hit.fix._replace(action=action, asked=asked))
        elif bpm := context.bpm or _likely_bpm(context):
            action = f"set the tempo to {bpm:g} BPM"
            hint = "" if asked else ", or give the right one with --bpm"
            change = partial(_with_bpm, bpm, context.family)
            yield hit._replace(fix=Fix(action + hint, False, change, asked))
        else:
            yield hit


def _times(song: Song) -> list[float]:
    return sorted({note.time_ms for chart in song.charts for note in chart.notes})


def _likely_bpm(context: LintContext) -> float | None:
    if context.family in TIMED:
        return infer_bpm(_times(context.song))
    return next((chart.tempo.changes[0].bpm for chart in context.song.charts), None)


def _with_bpm(bpm: float, family: str, song: Song) -> Song:
    """A song that was read at some fallback tempo, at its true one."""
    charts = []
    for chart in song.charts:
        old = chart.tempo
        if family in RED_LINES:
            times = _times(song)
            # The red line goes before every note and green line.
            firsts = [*times[:1], *(speed.time_ms for speed in chart.scroll.speeds[1:2])]
            start_ms = infer_start_ms(times, bpm, min(firsts, default=0))
            chart = replace(chart, tempo=TempoMap.constant(bpm, start_ms))
        elif family in TIMED:
            changes = tuple(change._replace(bpm=bpm) for change in old.changes)
            chart = replace(chart, tempo=replace(old, changes=changes))
        else:  # The notes stay on their beats, and beat 0 stays where it is.
            rate = bpm / old.changes[0].bpm
            chart = retime_chart(chart, Retiming(rate, old.start_ms - old.start_ms / rate))
        charts.append(chart)
    return seeded(replace(song, charts=tuple(charts)))


def seeded(song: Song) -> Song:
    """`song`, marked so that its writer states the opening tempo at the very start."""
    charts = (replace(chart, tempo=replace(chart.tempo, seeded=True)) for chart in song.charts)
    return replace(song, charts=tuple(charts))


@rule("T002", Severity.ERROR)
def late_tempo(context: LintContext) -> Iterator[Hit]:
    """There is a tempo, but not from the start: no BPM at beat 0, or a green line before any red.

    Why it matters: StepMania skips that first BPM and plays the opening at the second, so the whole
    chart is out of sync. In osu!, a green line changes the speed that a red line has set, so it
    cannot come first. Programs disagree about how fast such a MIDI file starts.

    Fix: writes the opening tempo at the very start, and moves no note. That is safe, unless the
    file has a BPM that cannot be read, which may be the opening one. Correct that first.
    """
    is_safe = all(hit.fix and hit.fix.safe for hit in context.reported(Fault.BAD_BPM))
    for hit in context.reported(Fault.LATE_SEED):
        late = [chart.tempo for chart in context.song.charts if not chart.tempo.seeded]
        if late and not hit.fix:
            action = f"write the opening tempo, {late[0].changes[0].bpm:g} BPM, at the very start"
            hit = hit._replace(fix=Fix(action, is_safe, seeded))
        yield hit


@rule("T003", Severity.ERROR)
def bad_bpm(context: LintContext) -> Iterator[Hit]:
    """A BPM is zero, negative or not a number. A negative BPM that makes an .sm warp is fine.

    Why it matters: some games drop the entry and go on at the tempo before it. Psych divides by it,
    and its beat stops.

    Fix: in StepMania, osu! and Psych, removes the tempo change, so that the tempo before it goes
    on. That is safe for a plain zero, and unsafe for anything that may be a mistyped tempo. If a
    change was meant, type the right BPM.
    """
    return context.reported(Fault.BAD_BPM)


@rule("T004", Severity.WARNING)
def tied_timing(context: LintContext) -> Iterator[Hit]:
    """Two timing points of one kind are at the same time.

    Why it matters: only one counts, and games and their versions disagree on which.

    Fix: in StepMania, osu! and Quaver, removes the one that has no effect. That is safe only when
    the two are the same. Otherwise, delete one of the two.
    """
    return context.reported(Fault.TIED_TIMING)


@rule("T005", Severity.ERROR, ["stepmania"])
def endless_warp(context: LintContext) -> Iterator[Hit]:
    """A negative BPM is never followed by a positive one.

    Why it matters: the game skips from there to the end, and no later note can be hit.

    Fix: none. Remove the minus sign, or add the BPM at which the song goes on.
    """
    for chart in context.charts:
        warp = next((warp for warp in chart.tempo.warps if warp.rows > _ENDLESS_ROWS), None)
        lost = [note for note in chart.notes if note.row >= warp.row] if warp else []
        if warp and lost:
            message = f"a warp from beat {warp.row / ROWS_PER_BEAT:g} skips the rest of the chart"
            yield Hit(message, chart, lost[0])


def infer_bpm(times: Sequence[float]) -> float | None:
    """The BPM whose steps best fit distinct `times` in order. None if they show no rhythm."""
    gaps = [b - a for a, b in pairwise(times) if b - a >= _SHORTEST_GAP_MS]
    if not gaps:
        return None
    commonest = Counter(round(gap) for gap in gaps).most_common(1)[0][0]
    usual_ms = fmean(gap for gap in gaps if abs(gap - commonest) <= _SLACK_MS)
    # The commonest gap is a plain, a dotted or a triplet note.
    guesses = [_refined(times, _folded(60_000 / usual_ms * by)) for by in (1, 3, 1 / 3, 5)]
    counts = [len(_on_grid(times, bpm)) for bpm in guesses]
    bpm, count = next(p for p in zip(guesses, counts, strict=True) if p[1] >= 0.9 * max(counts))
    # People type round tempos.
    rounded = (round(bpm, places) for places in range(3))
    return next((each for each in rounded if len(_on_grid(times, each)) >= count), round(bpm, 3))


def infer_start_ms(times: Sequence[float], bpm: float, by_ms: float) -> float:
    """The last beat up to `by_ms`. Of the four steps of a beat, it is the one with most notes."""
    beat_ms = beat_length(bpm)
    hits = _on_grid(times, bpm) or [by_ms]
    steps = [round((time_ms - hits[0]) * _STEPS / beat_ms) % _STEPS for time_ms in hits]
    anchor_ms = hits[steps.index(Counter(steps).most_common(1)[0][0])]
    start_ms = anchor_ms + floor((by_ms + _SLACK_MS - anchor_ms) / beat_ms) * beat_ms
    return floor(min(start_ms, by_ms))


def _folded(bpm: float) -> float:
    # The margin keeps a tempo that is 100 on paper from turning into 199.9.
    return bpm / 2.0 ** floor(log2(bpm / _LOWEST_BPM) + 0.004)


def _refined(times: Sequence[float], bpm: float) -> float:
    """Fit a line to ever more of the song, so that each fit is good enough to count the next."""
    step_ms, start_ms, count = 15_000 / bpm, times[0], 4
    while count < 2 * len(times):
        counted = ((round((t - start_ms) / step_ms), t) for t in times[:count])
        near = [(n, t) for n, t in counted if abs(start_ms + n * step_ms - t) < step_ms / 8]
        if near and near[-1][0] - near[0][0] >= 4 * _STEPS:
            step_ms, start_ms = linear_regression(*zip(*near, strict=True))
        count *= 2
    return 15_000 / step_ms


def _on_grid(times: Sequence[float], bpm: float) -> list[float]:
    """The largest set of `times` that are whole steps apart, counted from one of the first few."""
    step_ms = 15_000 / bpm
    sets = (
        [t for t in times if (t - anchor + _SLACK_MS) % step_ms <= 2 * _SLACK_MS]
        for anchor in times[:4]
    )
    return max(sets, key=len, default=[])
