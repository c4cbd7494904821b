"""Rules about sustains that a Funkin engine drops or shortens."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache, partial
from math import ceil, floor, inf

from chartkit.formats.funkin.codename.syntax import CodenameFile
from chartkit.formats.funkin.psych.rewrite import engine_step
from chartkit.formats.funkin.psych.syntax import Dialect, ForkFile, PsychFile
from chartkit.formats.funkin.vslice.layout import VSliceFile
from chartkit.model import CAMERA, Chart, Fault, Kind, Note, Side
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.notes import by_time
from chartkit.model.transform import SAME_TIME_MS
from chartkit.rules.context import Count, Engine, Fix, Hit, LintContext, NoteEdit, engines_named
from chartkit.rules.holds import EMPTY_MS, OVERLAP_MS
from chartkit.rules.registry import Severity, rule
from chartkit.rules.timing import seeded
from chartkit.timing.funkin_grid import VSLICE_LONGEST_TAP_MS, codename_longest_tap_ms

_NOISE_MS = 1e-6


def _charts(context: LintContext) -> Iterator[tuple[Chart, PsychFile, list[Engine]]]:
    """Each chart, with the engine that was named or else all that load it with its sides right."""
    if any(notice.fault is Fault.NO_TEMPO for notice in context.song.notices):
        return
    for chart in context.charts:
        if isinstance(file := chart.attachment, PsychFile):
            named = engines_named(context.engine)
            yield chart, file, named if context.engine else _loading(named, chart, file)


def _loading(engines: list[Engine], chart: Chart, file: PsychFile) -> list[Engine]:
    if isinstance(file, ForkFile):  # It is made for its own engine, and for none of these.
        return []
    is_v1 = file.dialect is Dialect.V1
    # Absolute and relative lanes are the same thing while the camera stays on the player.
    turns = any(e.name == CAMERA and e.values != (Side.PLAYER,) for e in chart.events)
    if file.wrapped and not (is_v1 and turns):
        return engines
    return [e for e in engines if e.loads_all or (e.loads_v1 and is_v1 and not file.wrapped)]


@rule("S001", Severity.WARNING, ["psych"])
def missing_bpm_seed(context: LintContext) -> Iterator[Hit]:
    """Holds (sustains) come before the first section that has `changeBPM` turned on.

    Why it matters: Funkin builds a hold from pieces that are one step (a 16th note) long. Some
    builds of JS Engine do not know how long a step is until a section sets the BPM, so they play
    all earlier holds as taps. In a chart with one tempo, that is every hold. Setting the BPM in the
    first section is called seeding it.

    Fix: turns on `changeBPM` in the first section and gives it the song's BPM, replacing any old
    BPM left there. Nothing moves on any engine (safe). If you later change the song's BPM, change
    that section's too.
    """
    lost: dict[int, list[tuple[Chart, list[Note]]]] = {}
    for chart, file, engines in _charts(context):
        if any(engine.needs_seed for engine in engines) and file.first_flagged:
            seeded_from = (*file.first_origins, inf)[file.first_flagged]
            holds = [n for n in chart.notes if n.end_ms > n.time_ms and n.origin < seeded_from]
            if holds:
                lost.setdefault(id(file), []).append((chart, holds))
    for sides in lost.values():
        chart, holds = min(sides, key=lambda side: side[1][0].time_ms)
        count = sum(len(notes) for _, notes in sides)
        what = "1 sustain is" if count == 1 else f"{count:,} sustains are"
        message = f"{what} stored before any changeBPM section, and lost on some JS Engine builds"
        action = (
            "turn on changeBPM in the first section, with the song's "
            f"{chart.tempo.changes[0].bpm:g} BPM"
        )
        yield Hit(message, chart, holds[0], Fix(action, True, seeded))


@rule("S002", Severity.WARNING, ["psych", "vslice", "codename"], safe=TOLERANCE_MS)
def vanishing_sustain(context: LintContext) -> Iterator[Hit]:
    """A hold (sustain) is too short for a Funkin engine to draw any of it.

    Why it matters: it plays as a tap. Psych up to 0.7, Kade and the base game need a whole step (a
    16th note) at the song's first tempo, and even a length that an editor saved as one step can
    fall short in its last digit. Psych 1.0 and later JS Engine builds need half a step of the
    section's tempo. Codename needs over three quarters of a step of the first tempo, and V-Slice
    over 10 ms.

    Fix: makes it just longer than the engines need. That is safe up to {safe} ms and unsafe beyond,
    and never runs into the next note. Where there is no room, move that note or make this one a
    tap.
    """
    yield from _sustain_hits(context, vanishing=True)
    for chart, engine, longest_tap_ms in _charts_with_one_limit(context):
        for lane in context.lanes(chart):
            for at, note in enumerate(lane):
                length = round(note.end_ms - note.time_ms, 6)
                if note.kind is Kind.HOLD and EMPTY_MS <= length <= longest_tap_ms:
                    message = (
                        f"the {length:.6g} ms sustain plays as a tap: "
                        f"{engine} needs over {longest_tap_ms:.6g} ms"
                    )
                    fix = _lengthen(lane, at, length, [_past(longest_tap_ms)])
                    yield Hit(message, chart, note, fix)


def _charts_with_one_limit(context: LintContext) -> Iterator[tuple[Chart, str, float]]:
    """Each V-Slice or Codename chart, its engine, and the longest sustain that it does not draw."""
    for chart in context.charts:
        if isinstance(chart.attachment, VSliceFile):
            yield chart, "V-Slice", VSLICE_LONGEST_TAP_MS
        elif isinstance(chart.attachment, CodenameFile) and chart.tempo.seeded:
            yield chart, "Codename", codename_longest_tap_ms(chart.attachment.start_bpm)


@rule("S003", Severity.WARNING, ["psych"], safe=TOLERANCE_MS)
def shortened_sustain(context: LintContext) -> Iterator[Hit]:
    """A hold (sustain) is at most {safe} ms short of a whole number of steps (16th notes).

    Why it matters: Psych up to 0.7, Kade and the base game round down, so it loses its last step.

    Fix: lengthens it to just past the whole step (safe). Where the next note leaves no room, move
    that note.
    """
    return _sustain_hits(context, vanishing=False)


def stored_length(file: PsychFile, note: Note) -> float:
    """A sustain with every digit that its file gives, unless it has been added or resized since."""
    length = note.end_ms - note.time_ms
    stored = file.sustains.get(note.origin, length)
    return stored if abs(stored - length) < _NOISE_MS else length


def section_bpm(chart: Chart, file: PsychFile, note: Note) -> float:
    """The tempo of the section that stores a note, or for a new note the tempo at its time."""
    if note.origin in file.sustains:
        return file.section_bpms[file.section_of(note)]
    return chart.tempo.bpm_at(note.time_ms)


def _sustain_hits(context: LintContext, *, vanishing: bool) -> Iterator[Hit]:
    for chart, file, engines in _charts(context):
        counts = {engine.pieces for engine in engines}
        whole_ms = engine_step(file.start_bpm) if Count.FLOOR in counts else 0.0
        for lane in context.lanes(chart):
            for at, note in enumerate(lane):
                if note.kind is not Kind.HOLD or (length := stored_length(file, note)) < EMPTY_MS:
                    continue
                half_ms = (
                    engine_step(section_bpm(chart, file, note)) / 2 if Count.ROUND in counts else 0
                )
                if vanishing != (length < whole_ms or length < half_ms):
                    continue
                for message, cures in _judge(length, whole_ms, half_ms):
                    yield Hit(message, chart, note, _lengthen(lane, at, length, cures))


@lru_cache(maxsize=4096)  # A chart uses few lengths.
def _judge(length: float, whole_ms: float, half_ms: float) -> list[tuple[str, list[float]]]:
    """What becomes of a sustain, each with the lengths that would help, the best first.

    `whole_ms` and `half_ms` are the least that engines which floor and which round will draw.
    """
    subject = f"the {length:.6g} ms sustain"

    def too_short(need: float, engines: str) -> tuple[str, list[float]]:
        short = f"{need - length:.3g} ms" if need - length >= 1e-3 else "a hair"
        message = f"{subject} is {short} too short for {engines} to draw, so it plays as a tap"
        return message, [_with_small_lifts(_past(need), whole_ms, half_ms)]

    needs = ((whole_ms, "Psych 0.7 and older"), (half_ms, "Psych 1.0"))
    verdicts = [too_short(need, engines) for need, engines in sorted(needs) if length < need]
    if len(verdicts) > 1:
        (_, [least]), (_, [most]) = verdicts
        # Where a safe lift helps only some engines, it clears one finding and leaves another.
        if not least - length <= TOLERANCE_MS < most - length:
            return [(too_short(max(whole_ms, half_ms), "every engine")[0], [most, least])]
    if verdicts or (cure := _with_small_lifts(length, whole_ms, half_ms)) == length:
        return verdicts
    return [(f"{subject} loses its last step on Psych 0.7 and older", [cure])]


def _past(length: float) -> float:
    """The next thousandth of a millisecond that is clearly above `length`."""
    return ceil(length * 1000 + 0.5) / 1000


def _with_small_lifts(length: float, whole_ms: float, half_ms: float) -> float:
    """`length` with any further small lift that it needs, so that small lifts never add up."""
    if length < half_ms <= length + TOLERANCE_MS:
        length = _past(half_ms)
    # With steps this short, every length is near a whole number of them.
    if whole_ms > 2 * TOLERANCE_MS:
        cure = _past((floor(length / whole_ms) + 1) * whole_ms)
        if cure - length <= TOLERANCE_MS:
            return _with_small_lifts(cure, whole_ms, half_ms)
    return length


def _lengthen(lane: list[Note], at: int, length: float, cures: list[float]) -> Fix | None:
    """A safe lift if one helps any engine, and otherwise the most that there is room for."""
    note = lane[at]
    after = at + 1
    if (
        after < len(lane) and lane[after].time_ms - note.time_ms < SAME_TIME_MS
    ):  # It is one of a stack.
        after = bisect_left(lane, note.time_ms + SAME_TIME_MS, at, key=by_time)
    next_ms = lane[after].time_ms if after < len(lane) else inf
    for safe in (True, False):
        # Sustains often end on the next note, and a safe lift only makes up for rounding.
        room_ms = next_ms - note.time_ms + (OVERLAP_MS if safe else -SAME_TIME_MS)
        for cure in cures:
            if safe == (cure - length <= TOLERANCE_MS) and cure <= room_ms:
                edit = NoteEdit(partial(note._replace, end_ms=note.time_ms + cure))
                return Fix(f"lengthen it to {cure:.3f} ms", safe, edit)
    return None
