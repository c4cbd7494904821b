"""Rules about where notes are."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from math import inf

from chartkit.formats.funkin.psych.rewrite import engine_step
from chartkit.formats.funkin.psych.syntax import PsychFile
from chartkit.model import JUDGED_KINDS, Chart, Fault, Note, Notice
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.notes import by_time
from chartkit.model.transform import SAME_TIME_MS, stack_priority
from chartkit.rules.context import ROWLESS, Fix, Hit, LintContext, NoteEdit
from chartkit.rules.registry import Severity, rule
from chartkit.rules.sustains import section_bpm, stored_length
from chartkit.songs.audiofile import audio_length_ms
from chartkit.words import clock

_SAME_BEAT_MS = 1e-6
_MOST_NEW_SECTIONS = 500
# Decoders differ by about this much over the silence at the ends of an MP3.
_AUDIO_SLACK_MS = 100
_CROWDED_MS = 10

_REMOVE_TWIN = Fix("remove this note", True, NoteEdit(lambda: None))
_REMOVE_OTHER = Fix("remove this note and keep the other", False, NoteEdit(lambda: None))


@rule("N001", Severity.ERROR)
def duplicate_note(context: LintContext) -> Iterator[Hit]:
    """Two notes start in the same lane at the same time.

    Why it matters: one is drawn on top of the other, so the player sees one note and misses the
    second.

    Fix: removes one. That is safe only when the two are exact copies. If they differ in any way,
    such as a tap on the start of a hold, or notes with different hit sounds, the fix is unsafe. It
    then keeps the longer note, or else the one that has more settings.
    """
    for chart in context.charts:
        for lane in filter(None, context.lanes(chart)):
            for stack in _stacks(lane, by_rows=context.family not in ROWLESS):
                yield from _duplicates(chart, stack)


def _stacks(lane: list[Note], *, by_rows: bool) -> Iterator[list[Note]]:
    """The groups of notes that start together. At an extreme tempo, rows share a millisecond."""
    apart_ms = _SAME_BEAT_MS if by_rows else SAME_TIME_MS
    first, stack = lane[0], []
    for note in islice(lane, 1, None):
        if note.time_ms - first.time_ms < apart_ms and not (by_rows and note.row != first.row):
            stack.append(note)
            continue
        if stack:
            yield [first, *stack]
            stack = []
        first = note
    if stack:
        yield [first, *stack]


def _duplicates(chart: Chart, stack: list[Note]) -> Iterator[Hit]:
    """A hit for each note of a stack but the one to keep."""
    message = f"lane {stack[0].lane + 1} already has a note"
    distinct: dict[tuple[object, ...], tuple[Note, str]] = {}
    for note in stack:
        written = chart.attachment.as_written(note, chart.keys) if chart.attachment else ""
        # Times are rounded only to hide the noise of an editor's arithmetic.
        key = (round(note.time_ms, 3), round(note.end_ms, 3), note.kind, note.detail, written)
        if key in distinct:
            yield Hit(message, chart, note, _REMOVE_TWIN)
        else:
            distinct[key] = note, written
    kept, _ = max(distinct.values(), key=lambda each: (stack_priority(each[0]), len(each[1])))
    for note, _ in distinct.values():
        if note is not kept:
            yield Hit(f"{message}, and the two differ", chart, note, _REMOVE_OTHER)


@rule("N002", Severity.ERROR)
def lane_out_of_range(context: LintContext) -> Iterator[Hit]:
    """A note is in a lane that the chart does not have.

    Why it matters: the game drops the note, or plays it in some other lane.

    Fix: none, since only the author knows the lane. Move the note, or correct the chart's key
    count.
    """
    return context.reported(Fault.LANE_RANGE, Fault.FOLDED_LANE)


@rule("N003", Severity.ERROR)
def unreadable_note(context: LintContext) -> Iterator[Hit]:
    """Text that should be a note cannot be read as one.

    Why it matters: the game leaves it out without any message.

    Fix: none. Correct it or delete it.
    """
    return context.reported(Fault.SKIPPED_NOTE, Fault.UNKNOWN_CELL)


@rule("N004", Severity.WARNING, ["psych"])
def wrong_section(context: LintContext) -> Iterator[Hit]:
    """A note is stored in a section other than the one that its time falls in.

    Why it matters: it plays in time, but the Psych 1.0 editor moves it into its section on opening
    the chart, and older editors do not show it.

    Fix: moves it to the right section, on the same side, and adds sections at the end if they are
    needed. That is safe, with two exceptions: when that section's slower tempo would turn its hold
    into a tap, and when the note is so far past the end that its time was probably mistyped. If the
    chart's lanes do not match its format label (F005), fix that first.
    """
    hits = list(context.reported(Fault.WRONG_SECTION))
    fragile = set(_drawn_only_where_stored(context)) if hits else set()
    chart = context.song.charts[0]
    sections = len(chart.attachment.first_origins) if isinstance(chart.attachment, PsychFile) else 0
    for hit in hits:
        if hit.fix and isinstance(hit.at, Notice):
            is_far = chart.tempo.section_at(hit.at.time_ms or 0) > sections + _MOST_NEW_SECTIONS
            if is_far or hit.at.position in fragile:
                hit = hit._replace(fix=hit.fix._replace(safe=False))
        yield hit


def _drawn_only_where_stored(context: LintContext) -> Iterator[str | None]:
    """Psych 1.0 needs half a step of the tempo of the section that holds a sustain."""
    for chart in context.charts:
        if isinstance(file := chart.attachment, PsychFile):
            for note in (note for note in chart.notes if note.end_ms > note.time_ms):
                bpms = section_bpm(chart, file, note), chart.tempo.bpm_at(note.time_ms)
                if engine_step(bpms[0]) <= 2 * stored_length(file, note) < engine_step(bpms[1]):
                    yield file.locate(note)


@rule("N005", Severity.WARNING, limit=TOLERANCE_MS)
def note_before_audio(context: LintContext) -> Iterator[Hit]:
    """A note comes before the audio starts.

    Why it matters: the player has no music to time it by, and JS Engine skips any note before zero.

    Fix: in Psych, moves a note that is up to {limit} ms early to zero (safe, unless another is
    there). Otherwise, add silence to the audio and move the chart with `convert --shift`.
    """
    for chart in context.charts:
        file = chart.attachment
        zero_ms = -file.offset_ms if isinstance(file, PsychFile) else -inf
        until = bisect_left(chart.notes, max(zero_ms, 0) + SAME_TIME_MS, key=by_time)
        early = chart.notes[:until]
        near = Counter(
            note.lane for note in early if abs(note.time_ms - zero_ms) <= 2 * TOLERANCE_MS
        )
        for note in early:
            if 0 < zero_ms - note.time_ms <= TOLERANCE_MS:
                moved = partial(note.moved, chart.tempo, zero_ms, max(note.end_ms, zero_ms))
                # It is not safe if it may land on another note, or leave nothing of a hold.
                survives = note.end_ms == note.time_ms or note.end_ms - zero_ms >= SAME_TIME_MS
                fix = Fix("move it to zero", survives and near[note.lane] == 1, NoteEdit(moved))
                yield Hit(
                    f"the note is {zero_ms - note.time_ms:.3g} ms before zero", chart, note, fix
                )
            elif note.time_ms < -TOLERANCE_MS and note.kind in JUDGED_KINDS:
                yield Hit(f"the note is {-note.time_ms:,.0f} ms before the audio", chart, note)


@rule("N006", Severity.WARNING, slack=_AUDIO_SLACK_MS)
def note_after_audio(context: LintContext) -> Iterator[Hit]:
    """A note starts more than {slack} ms after the audio has ended.

    Why it matters: Funkin ends the song with its audio, so the note is never played. In other games
    it is played in silence. Many such notes mean the wrong audio or the wrong tempo.

    Fix: none. Check the audio and the tempo, or delete the note.
    """
    song, known = context.song, context.lengths_ms
    for chart in context.charts if song.folder else ():
        name = chart.audio or song.audio
        if name not in known and song.folder:
            known[name] = audio_length_ms(song.folder, name)
        if length_ms := known[name]:
            first = bisect_right(chart.notes, length_ms + _AUDIO_SLACK_MS, key=by_time)
            message = f"the note comes after the audio, which ends at {clock(length_ms)}"
            late = (note for note in chart.notes[first:] if note.kind in JUDGED_KINDS)
            # Such a note brings its own music, as all do in a keysounded chart.
            yield from (Hit(message, chart, n) for n in late if not (n.detail and n.detail.sample))


@rule("N008", Severity.WARNING, default=False, gap=_CROWDED_MS)
def crowded_note(context: LintContext) -> Iterator[Hit]:
    """A note starts less than {gap} ms after the one before it in its lane.

    Why it matters: no finger can hit both, though some charts do it for the look.

    Fix: none. Move or delete one of the two.
    """
    for chart in context.charts:
        for lane in context.lanes(chart):
            judged = [note for note in lane if note.kind in JUDGED_KINDS]
            for before, note in pairwise(judged):
                if SAME_TIME_MS <= (gap := note.time_ms - before.time_ms) < _CROWDED_MS:
                    message = f"lane {note.lane + 1} has another note {gap:.3g} ms earlier"
                    yield Hit(message, chart, note)


@rule("N009", Severity.WARNING, default=False)
def empty_lane(context: LintContext) -> Iterator[Hit]:
    """A lane has no notes.

    Why it matters: the key count may be wrong, and osu! and Quaver will not rank the chart.

    Fix: none. Use the lane, or correct the key count.
    """
    for chart in context.charts:
        for number, lane in enumerate(context.lanes(chart), 1):
            if not lane:
                yield Hit(f"lane {number} of {chart.keys} is never used", chart)
