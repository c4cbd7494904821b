"""Rules about where notes are."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from math import floor, inf

from chartkit.formats.psych.attachment import PsychFile
from chartkit.model import JUDGED_KINDS, Chart, Fault, Note, TempoChange, TempoMap
from chartkit.model.clocktime import clock
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.notes import by_time
from chartkit.model.settle import SAME_TIME_MS
from chartkit.model.tempo import ROWS_PER_BEAT
from chartkit.rules.registry import Severity, rule
from chartkit.rules.subject import FUNKIN, RED_LINES, TIMED, Fix, Hit, NoteEdit, Subject
from chartkit.songs.length import audio_length_ms

_SAME_BEAT_MS = 1e-6
_UNSNAPPED_MS = 2
# Ticks a beat. With their divisors, these are all that the editors offer.
_RED_LINE_SNAPS = (16, 12, 9, 7, 5)
_FUNKIN_SNAPS = (48, 20)
# Decoders differ by about this much over the silence at the ends of an MP3.
_AUDIO_SLACK_MS = 100
_CROWDED_MS = 10
# Green lines alone keep the speed within these.
_GREEN_SPEEDS = (0.005, 20)

_REMOVE_TWIN = Fix("remove this note", True, NoteEdit(lambda: None))
_REMOVE_OTHER = Fix("remove this note and keep the other", False, NoteEdit(lambda: None))


@rule("N001", Severity.ERROR)
def duplicate_note(subject: Subject) -> Iterator[Hit]:
    """Two notes start in the same lane at the same time.

    Why it matters: one is drawn on top of the other, so the player sees one note and misses the
    second.

    Fix: removes one. That is safe when the two are the same. When they differ, as with a tap on a
    hold's head, it is unsafe, and keeps the longer.
    """
    by_rows = subject.family not in TIMED  # At an extreme tempo, many rows share a millisecond.
    apart_ms = _SAME_BEAT_MS if by_rows else SAME_TIME_MS
    for chart in subject.charts:
        for lane in filter(None, subject.lanes(chart)):
            kept = lane[0]
            for note in islice(lane, 1, None):
                if note[0] - kept[0] >= apart_ms or (by_rows and note.row != kept.row):
                    kept = note
                    continue
                message = f"lane {note.lane + 1} already has a note"
                if (note.kind, note.detail) == (kept.kind, kept.detail) and (
                    abs(note.end_ms - kept.end_ms) < SAME_TIME_MS
                ):
                    yield Hit(message, chart, note, _REMOVE_TWIN)
                    continue
                kept, note = sorted((kept, note), key=_worth, reverse=True)
                yield Hit(f"{message}, and the two differ", chart, note, _REMOVE_OTHER)


def _worth(note: Note) -> tuple[bool, float]:
    return note.kind in JUDGED_KINDS, note.end_ms - note.time_ms


@rule("N002", Severity.ERROR)
def lane_out_of_range(subject: Subject) -> Iterator[Hit]:
    """A note is in a lane that the chart does not have.

    Why it matters: the game drops the note, or plays it in some other lane.

    Fix: none, since only the author knows the lane. Move the note, or correct the chart's key
    count.
    """
    return subject.reported(Fault.LANE_RANGE, Fault.FOLDED_LANE)


@rule("N003", Severity.ERROR)
def unreadable_note(subject: Subject) -> Iterator[Hit]:
    """Something stands where a note should be, but is not one.

    Why it matters: the game leaves it out without a word.

    Fix: none. Correct it or delete it.
    """
    return subject.reported(Fault.SKIPPED_NOTE, Fault.UNKNOWN_CELL)


@rule("N004", Severity.WARNING, ["psych"])
def wrong_section(subject: Subject) -> Iterator[Hit]:
    """A note is stored in a section other than the one that its time falls in.

    Why it matters: it plays in time, but the Psych 1.0 editor moves it into its section on opening
    the chart, and older editors do not show it.

    Fix: files it in the right section, on the same side, adding sections at the end if need be
    (safe). If the lanes contradict the format label, settle that first.
    """
    return subject.reported(Fault.WRONG_SECTION)


@rule("N005", Severity.WARNING, limit=TOLERANCE_MS)
def note_before_audio(subject: Subject) -> Iterator[Hit]:
    """A note comes before the audio starts.

    Why it matters: it has no music to go by, and JS Engine skips any note before zero.

    Fix: in Psych, moves a note that is up to {limit} ms early to zero (safe). Otherwise, add
    silence to the start of the audio and move the chart with `convert --shift`.
    """
    for chart in subject.charts:
        file = chart.attachment
        zero_ms = -file.offset_ms if isinstance(file, PsychFile) else -inf
        for note in chart.notes[: bisect_left(chart.notes, max(zero_ms, 0), key=by_time)]:
            if 0 < zero_ms - note.time_ms <= TOLERANCE_MS:
                moved = partial(note.moved, chart.tempo, zero_ms, max(note.end_ms, zero_ms))
                fix = Fix("move it to zero", True, NoteEdit(moved))
                yield Hit(
                    f"the note is {zero_ms - note.time_ms:.3g} ms before zero", chart, note, fix
                )
            elif note.time_ms < -TOLERANCE_MS and note.kind in JUDGED_KINDS:
                yield Hit(f"the note is {-note.time_ms:,.0f} ms before the audio", chart, note)


@rule("N006", Severity.WARNING, slack=_AUDIO_SLACK_MS)
def note_after_audio(subject: Subject) -> Iterator[Hit]:
    """A note starts more than {slack} ms after the audio has ended.

    Why it matters: Funkin ends the song with its audio, so the note is never played. In other games
    it is played in silence. Many such notes mean the wrong audio or the wrong tempo.

    Fix: none. Check the audio and the tempo, or delete the note.
    """
    song, known = subject.song, subject.lengths_ms
    for chart in subject.charts if song.folder else ():
        name = chart.audio or song.audio
        if name not in known and song.folder:
            known[name] = audio_length_ms(song.folder, name)
        if length_ms := known[name]:
            first = bisect_right(chart.notes, length_ms + _AUDIO_SLACK_MS, key=by_time)
            message = f"the note comes after the audio, which ends at {clock(length_ms)}"
            late = (note for note in chart.notes[first:] if note.kind in JUDGED_KINDS)
            # Such a note brings its own music, as all do in a keysounded chart.
            yield from (Hit(message, chart, n) for n in late if not (n.detail and n.detail.sample))


@rule("N007", Severity.WARNING, [*RED_LINES, *FUNKIN], least=_UNSNAPPED_MS, safe=TOLERANCE_MS)
def unsnapped_note(subject: Subject) -> Iterator[Hit]:
    """A note, or in osu! and Quaver the end of a hold, is {least} ms or more off every snap.

    Why it matters: it is off the music by as much, and osu! will not rank the map. Many in a row
    mean that the tempo or the offset is wrong, and then the notes are best left where they are.

    Fix: moves it to the nearest snap. That is safe up to {safe} ms, and unsafe beyond. Where
    another note is in the way, move it by hand.
    """
    if any(notice.fault is Fault.NO_TEMPO for notice in subject.song.notices):
        return
    is_funkin = subject.family in FUNKIN
    for chart in subject.charts:
        times = set(map(by_time, chart.notes))
        times.update(() if is_funkin else (note[3] for note in chart.notes))
        shifts = _shifts(chart.tempo, times, is_funkin)
        if shifts and not is_funkin and (unsure := _gimmicks(chart)):
            shifts = {t: by for t, by in shifts.items() if chart.tempo.change_at(t) not in unsure}
        for lane in subject.lanes(chart) if shifts else ():
            for at, note in enumerate(lane):
                start = shifts.get(note[0], 0)
                end = start if is_funkin else shifts.get(note[3], 0)
                if start or end:
                    yield _unsnapped(chart, lane, at, start, end)


def _gimmicks(chart: Chart) -> set[TempoChange]:
    """The tempos during or just after which red lines are used to stop or throw the field.

    The tempo map leaves such lines out, so its beats there may not be the editor's.
    """
    changes = chart.tempo.changes
    low, high = _GREEN_SPEEDS
    times = (time_ms for time_ms, speed, _ in chart.scroll.speeds if not low <= speed <= high)
    during = set(map(chart.tempo.change_at, times))
    return during | {after for before, after in pairwise(changes) if before in during}


def _shifts(tempo: TempoMap, times: set[float], is_funkin: bool) -> dict[float, float]:
    """How far each of `times` that is off the grid has to move to be on it."""
    snaps = _FUNKIN_SNAPS if is_funkin else _RED_LINE_SNAPS
    ordered = sorted(times)
    on_rows = tempo.times_at(rows := tempo.nearest_rows(ordered))
    shifts = {}
    for time_ms, row, row_ms in zip(ordered, rows, on_rows, strict=True):
        if abs(row_ms - time_ms) < 1 and (is_funkin or not (row % 3 and row % 4)):
            continue
        # Beats are counted from the tempo change in force, as the editors count them.
        exact = tempo.row_at(time_ms)
        base = tempo.change_at(time_ms).row
        sizes = (ROWS_PER_BEAT / snap for snap in snaps)
        ticks = [tempo.time_at(base + round((exact - base) / size) * size) for size in sizes]
        ticks += [row_ms] * (is_funkin or not row % ROWS_PER_BEAT)
        # The editors of osu! and Quaver cut times short.
        gaps = [(tick if is_funkin else floor(tick + 1e-4)) - time_ms for tick in ticks]
        if min(map(abs, gaps)) >= _UNSNAPPED_MS + 1e-3 * is_funkin:
            shifts[time_ms] = min(gaps, key=abs)
    return shifts


def _unsnapped(chart: Chart, lane: list[Note], at: int, start: float, end: float) -> Hit:
    note, shift = lane[at], start or end
    what = "the note" if start else "the hold's end"
    message = f"{what} is {abs(shift):.3g} ms {'before' if shift > 0 else 'after'} the nearest snap"
    time_ms, end_ms = note.time_ms + start, note.end_ms + end
    # A neighbour may be moving too, so each takes less than half of the room between them.
    before = note.time_ms - lane[at - 1].end_ms if at else inf
    after = lane[at + 1].time_ms - note.end_ms if at + 1 < len(lane) else inf
    is_clear = before > TOLERANCE_MS - 2 * min(start, 0) and after > TOLERANCE_MS + 2 * max(end, 0)
    is_whole = note.end_ms == note.time_ms or min(end_ms - time_ms, note[3] - note[0]) >= 1
    if not (is_clear and is_whole):
        return Hit(message, chart, note)
    safe = max(abs(start), abs(end)) <= TOLERANCE_MS
    edit = NoteEdit(partial(note.moved, chart.tempo, time_ms, end_ms))
    return Hit(message, chart, note, Fix("move it to the snap", safe, edit))


@rule("N008", Severity.WARNING, default=False, gap=_CROWDED_MS)
def crowded_note(subject: Subject) -> Iterator[Hit]:
    """A note starts less than {gap} ms after the one before it in its lane.

    Why it matters: no finger can hit both, though some charts do it for the look.

    Fix: none. Move or delete one of the two.
    """
    for chart in subject.charts:
        for lane in subject.lanes(chart):
            judged = [note for note in lane if note.kind in JUDGED_KINDS]
            for before, note in pairwise(judged):
                if SAME_TIME_MS <= (gap := note.time_ms - before.time_ms) < _CROWDED_MS:
                    message = f"lane {note.lane + 1} has another note {gap:.3g} ms earlier"
                    yield Hit(message, chart, note)


@rule("N009", Severity.WARNING, default=False)
def empty_lane(subject: Subject) -> Iterator[Hit]:
    """A lane has no notes.

    Why it matters: the key count may be wrong, and osu! and Quaver will not rank the chart.

    Fix: none. Use the lane, or correct the key count.
    """
    for chart in subject.charts:
        for number, lane in enumerate(subject.lanes(chart), 1):
            if not lane:
                yield Hit(f"lane {number} of {chart.keys} is never used", chart)
