"""Rules about the tempo."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from chartkit.formats.base import Repair
from chartkit.formats.registry import format_named
from chartkit.model import Fault, Notice, Retiming, Song, TempoMap
from chartkit.model.beats import ROWS_PER_BEAT
from chartkit.model.retime import retime_chart
from chartkit.rules.infer import infer_bpm, infer_start_ms
from chartkit.rules.registry import Severity, rule
from chartkit.rules.subject import RED_LINES, TIMED, Fix, Hit, Subject

# No song has this many beats, so a warp this long is one that never closed.
_ENDLESS_ROWS = 1_000_000 * ROWS_PER_BEAT


@rule("T001", Severity.ERROR)
def no_tempo(subject: Subject) -> Iterator[Hit]:
    """The file has no usable BPM anywhere.

    Why it matters: osu! and Quaver refuse the file, Funkin divides by zero, and games that store
    beats play the notes at a fallback tempo that is not the song's.

    Fix: --bpm with --fix writes the tempo that you give. Without it, the fix is unsafe: where notes
    are stored as times, the tempo is inferred from them, and none moves; where they are stored as
    beats, it is the file's #DISPLAYBPM or else the fallback. Otherwise, type the BPM
    into the file that is named.
    """
    asked = subject.bpm is not None
    read_only = subject.song.format and format_named(subject.song.format).read_only
    for hit in subject.reported(Fault.NO_TEMPO):
        if isinstance(hit.at, Notice) and hit.at.path != subject.song.path:
            yield hit  # The tempo belongs in a file that other charts share.
        elif read_only:
            yield hit
        elif hit.fix and isinstance(hit.fix.change, Repair):
            action = f"set the tempo to {subject.bpm:g} BPM" if asked else hit.fix.action
            yield hit._replace(fix=hit.fix._replace(action=action, asked=asked))
        elif bpm := subject.bpm or _likely_bpm(subject):
            action = f"set the tempo to {bpm:g} BPM"
            hint = "" if asked else ", or give the right one with --bpm"
            change = partial(_with_bpm, bpm, subject.family)
            yield hit._replace(fix=Fix(action + hint, False, change, asked))
        else:
            yield hit


def _times(song: Song) -> list[float]:
    return sorted({note.time_ms for chart in song.charts for note in chart.notes})


def _likely_bpm(subject: Subject) -> float | None:
    if subject.family in TIMED:
        return infer_bpm(_times(subject.song))
    return next((chart.tempo.changes[0].bpm for chart in subject.song.charts), None)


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
def late_tempo(subject: Subject) -> Iterator[Hit]:
    """There is a tempo, but not from the start: no BPM at beat 0, or a green line before any red.

    Why it matters: StepMania skips that first BPM and plays the opening at the second, so the whole
    chart is out of sync. osu! has no tempo for the green line to scale, and programs disagree about
    a MIDI file's opening.

    Fix: states the opening tempo at the start, and moves no note. That is safe, unless the file has
    a BPM that cannot be read, which may be the opening one. Correct that first.
    """
    is_safe = all(hit.fix and hit.fix.safe for hit in subject.reported(Fault.BAD_BPM))
    for hit in subject.reported(Fault.LATE_SEED):
        late = [chart.tempo for chart in subject.song.charts if not chart.tempo.seeded]
        if late and not hit.fix:
            action = f"state the opening tempo, {late[0].changes[0].bpm:g} BPM, at the start"
            hit = hit._replace(fix=Fix(action, is_safe, seeded))
        yield hit


@rule("T003", Severity.ERROR)
def bad_bpm(subject: Subject) -> Iterator[Hit]:
    """A BPM is zero, negative or not a number. The warps of an .sm's negative BPMs are not faults.

    Why it matters: some games drop the entry and go on at the tempo before it. Psych divides by it,
    and its beat stops.

    Fix: in StepMania, osu! and Psych, writes down what chartkit reads, which is that the tempo does
    not change there. That is safe for a plain zero, and unsafe for anything that may be a mistyped
    tempo. If a change was meant, type the right BPM.
    """
    return subject.reported(Fault.BAD_BPM)


@rule("T004", Severity.WARNING)
def tied_timing(subject: Subject) -> Iterator[Hit]:
    """Two timing points of one kind are at the same time.

    Why it matters: only one counts, and games and their versions disagree on which.

    Fix: in StepMania, osu! and Quaver, removes the one that has no effect. That is safe only when
    the two are the same. Otherwise, delete one of the two.
    """
    return subject.reported(Fault.TIED_TIMING)


@rule("T005", Severity.ERROR, ["stepmania"])
def endless_warp(subject: Subject) -> Iterator[Hit]:
    """A negative BPM is never followed by a positive one.

    Why it matters: the game skips from there to the end, and no later note can be hit.

    Fix: none. Remove the minus sign, or add the BPM at which the song goes on.
    """
    for chart in subject.charts:
        warp = next((warp for warp in chart.tempo.warps if warp.rows > _ENDLESS_ROWS), None)
        lost = [note for note in chart.notes if note.row >= warp.row] if warp else []
        if warp and lost:
            message = f"a warp from beat {warp.row / ROWS_PER_BEAT:g} skips the rest of the chart"
            yield Hit(message, chart, lost[0])
