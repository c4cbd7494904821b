"""Rules about holds, in every game."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from chartkit.model import JUDGED_KINDS, LONG_KINDS, Chart, Fault, Kind, Note
from chartkit.model.tempo import ROWS_PER_BEAT
from chartkit.model.transform import SAME_TIME_MS, cut_before
from chartkit.rules.context import RED_LINES, ROWLESS, Fix, Hit, LintContext, NoteEdit
from chartkit.rules.registry import Severity, rule

EMPTY_MS = 0.5
# Rounding to whole milliseconds can make a hold that only touches a note overlap it this much.
OVERLAP_MS = 1.0
_TOUCHING_MS = 2
_SHORT_MS = 30
# A hold that is cut short ends on a 32nd note.
_CUT_ROWS = ROWS_PER_BEAT // 8
_NOISE_MS = 1e-3


@rule("H001", Severity.ERROR, least=EMPTY_MS)
def empty_hold(context: LintContext) -> Iterator[Hit]:
    """A hold's length is negative, zero or under {least} ms.

    Why it matters: Quaver refuses the chart, osu! wants a release at the instant of the press, and
    Funkin plays a tap.

    Fix: makes it a tap (safe).
    """
    by_rows = context.family not in ROWLESS  # A warp can take all the time out of a sound hold.
    for chart in context.charts:
        for note in chart.notes:
            is_empty = note.kind in LONG_KINDS and note.end_ms - note.time_ms < EMPTY_MS
            if is_empty and not (
                by_rows and (note.end_row > note.row or note.end_ms > note.time_ms)
            ):
                fix = Fix("make it a tap", True, NoteEdit(partial(note.as_kind, Kind.TAP)))
                message = f"the hold in lane {note.lane + 1} does not end after it starts"
                yield Hit(message, chart, note, fix)


def _close_calls(context: LintContext, gap_ms: float) -> Iterator[tuple[Chart, Note, Note]]:
    """Each hold, with the next note of its lane if that starts at most `gap_ms` after its end."""
    for chart in context.charts:
        for lane in context.lanes(chart):
            holds: list[Note] = []  # More than one only where they are stacked.
            for note in lane:
                if (
                    holds
                    and note.kind in JUDGED_KINDS
                    and note.time_ms - holds[0].time_ms >= SAME_TIME_MS
                ):
                    for hold in holds:
                        if note.time_ms - hold.end_ms <= gap_ms:
                            yield chart, hold, note
                    holds = []
                if note.end_ms > note.time_ms:
                    holds.append(note)


def _cut(chart: Chart, hold: Note, following: Note) -> Fix:
    def cut() -> Note:
        row = (following.row - 2) // _CUT_ROWS * _CUT_ROWS + 1
        return cut_before(hold, following._replace(row=row), chart.tempo)

    return Fix("end the hold before the next note", False, NoteEdit(cut))


def _overlaps(context: LintContext, *, inside: bool) -> Iterator[tuple[Chart, Note, Note]]:
    for chart, hold, note in _close_calls(context, -OVERLAP_MS - _NOISE_MS):
        if inside == (note.end_ms <= hold.end_ms):
            yield chart, hold, note


@rule("H002", Severity.ERROR, most=OVERLAP_MS)
def overlapping_holds(context: LintContext) -> Iterator[Hit]:
    """A hold runs more than {most} ms into the next hold of its lane.

    Why it matters: the player has to let go of the first to press the second, and so loses one.

    Fix: ends the first on the last 32nd note before the second (unsafe).
    """
    for chart, hold, note in _overlaps(context, inside=False):
        length = f"{hold.end_ms - note.time_ms:,.0f} ms"
        message = f"the hold in lane {hold.lane + 1} runs {length} into the next"
        yield Hit(message, chart, hold, _cut(chart, hold, note))


@rule("H003", Severity.ERROR, most=OVERLAP_MS)
def note_inside_hold(context: LintContext) -> Iterator[Hit]:
    """A hold runs more than {most} ms past the next note of its lane.

    Why it matters: the key is already down, so the player misses the note or drops the hold.

    Fix: keeps both, and ends the hold on the last 32nd note before the other (unsafe).
    """
    for chart, hold, note in _overlaps(context, inside=True):
        length = f"{hold.end_ms - note.time_ms:,.0f} ms"
        message = f"the hold in lane {hold.lane + 1} overlaps a note, {length} before its end"
        yield Hit(message, chart, hold, _cut(chart, hold, note))


@rule("H004", Severity.WARNING, RED_LINES, gap=_TOUCHING_MS)
def touching_hold(context: LintContext) -> Iterator[Hit]:
    """A hold ends within {gap} ms of the next note of its lane.

    Why it matters: osu! and Quaver judge the release, so it has to come at the very instant of the
    next press.

    Fix: ends the hold on the last 32nd note before the other (unsafe).
    """
    for chart, hold, note in _close_calls(context, _TOUCHING_MS):
        if note.time_ms - hold.end_ms > -OVERLAP_MS - _NOISE_MS:
            message = f"the hold in lane {hold.lane + 1} ends where the next note starts"
            yield Hit(message, chart, hold, _cut(chart, hold, note))


@rule("H005", Severity.ERROR)
def unclosed_hold(context: LintContext) -> Iterator[Hit]:
    """A hold's head has no tail before the next note of its lane, or before the chart ends.

    Why it matters: StepMania deletes the note, head and all.

    Fix: in StepMania, if another note lies between the head and its tail, ends the hold on the line
    before that note. If there is no room for that, or no tail at all, it makes the head a tap. Both
    are unsafe, since they bring back a note that the game was leaving out. Otherwise, add the tail.
    """
    return context.reported(Fault.UNCLOSED_HOLD)


@rule("H006", Severity.ERROR)
def orphan_tail(context: LintContext) -> Iterator[Hit]:
    """A hold's tail has no head.

    Why it matters: the game ignores it, so the hold that it was meant to end is not there.

    Fix: in StepMania, removes it (safe), unless it belongs to an unclosed head. If a hold was
    meant, add its head.
    """
    return context.reported(Fault.ORPHAN_TAIL)


@rule("H007", Severity.WARNING, RED_LINES, default=False, least=_SHORT_MS)
def short_hold(context: LintContext) -> Iterator[Hit]:
    """A hold lasts less than {least} ms.

    Why it matters: it looks like a tap, but is judged on its release too.

    Fix: makes it a tap (unsafe).
    """
    for chart in context.charts:
        for note in chart.notes:
            if EMPTY_MS <= (length := note.end_ms - note.time_ms) < _SHORT_MS:
                fix = Fix("make it a tap", False, NoteEdit(partial(note.as_kind, Kind.TAP)))
                yield Hit(f"the hold lasts only {length:.3g} ms", chart, note, fix)
