"""The tempo map that a chart's sections, or Kade's tempo events, describe."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chartkit.documents.json_values import Json, dict_of, list_of, number, text_of
from chartkit.documents.text import comma_notices
from chartkit.formats.funkin.common import FALLBACK_BPM, bad_bpm, no_tempo, usable_bpm
from chartkit.formats.funkin.psych.forks import fork_of
from chartkit.formats.funkin.psych.syntax import Dialect, dialect_of
from chartkit.model import Fault, Meter, Notice, TempoMap
from chartkit.model.tempo import ROWS_PER_BEAT, ROWS_PER_STEP, merged_changes, nearest
from chartkit.timing.funkin_grid import meter_of_steps

KADE_TEMPO, KADE_SPEED = "BPM Change", "Scroll Speed Change"
STEPS = 16
# Rounding puts many a note this far outside its section.
_FILING_SLACK_MS = 1.0
# A note this near the start of a section is filed in it.
EDGE_MS = 1e-3
_MOST_STEPS = 1_000_000


class SectionTiming(NamedTuple):
    """`rows` and `edges_ms` hold where each section starts, and then where the last one ends."""

    tempo: TempoMap
    rows: list[int]
    edges_ms: list[float]

    def section_at(self, time_ms: float) -> int:
        """The section that a note at this audio time belongs in."""
        return bisect_right(self.edges_ms, time_ms + EDGE_MS, 1, max(len(self.rows) - 1, 1)) - 1

    def span(self, index: int) -> tuple[float, float]:
        """The audio times at which a note is rightly filed in a section."""
        start_ms = self.edges_ms[index] - _FILING_SLACK_MS if index else float("-inf")
        return start_ms, self.edges_ms[index + 1] + _FILING_SLACK_MS

    def bpm(self, index: int) -> float:
        return self.tempo.segment_at_row(self.rows[index]).change.bpm


def sections_of(body: Json) -> list[Json]:
    return [dict_of(section) for section in list_of(body.get("notes"))]


def kade_events(body: Json, kind: str) -> Iterator[tuple[int, float, object]]:
    """The index, row and value of each of Kade's events of one kind."""
    events = body["eventObjects"] if dialect_of(body) is Dialect.KADE else []
    for index, event in enumerate(map(dict_of, events)):
        beat = number(event.get("position"))
        if event.get("type") == kind and beat is not None:
            yield index, max(beat, 0) * ROWS_PER_BEAT, event.get("value")


def read_timing(
    body: Json, offset_ms: float, notices: list[Notice], prefix: str = ""
) -> SectionTiming:
    sections = sections_of(body)
    rows = [0]
    for steps in _lengths(body, sections, notices, prefix):
        rows.append(rows[-1] + steps * ROWS_PER_STEP)

    # Each BPM's row, its value, its JSON path, and the index in that path.
    stated: list[tuple[float, object, str, tuple[int, ...]]] = [(0.0, body.get("bpm"), "bpm", ())]
    stated += (
        (row, value, f"eventObjects[{index}].value", (index,))
        for index, row, value in kade_events(body, KADE_TEMPO)
    )
    stated += (
        (rows[index], section.get("bpm"), f"notes[{index}].bpm", (index,))
        for index, section in enumerate(sections)
        if section.get("changeBPM")
    )
    bpms = {row: bpm for row, value, _, _ in stated if (bpm := usable_bpm(value))}
    meters: dict[float, Meter] = {
        rows[index]: meter_of_steps((rows[index + 1] - rows[index]) // ROWS_PER_STEP)
        for index in range(len(sections))
        if rows[index + 1] > rows[index]
    }
    changes = merged_changes(bpms, meters, bpms[min(bpms)] if bpms else FALLBACK_BPM)
    first = sections[0] if sections else {}
    seeded = bool(first.get("changeBPM") and usable_bpm(first.get("bpm")))
    tempo = TempoMap(changes, 0.0 - offset_ms, seeded=seeded)

    if not bpms:
        notices.append(no_tempo(f"{prefix}bpm"))
    for row, value, path, origin in stated:
        notices += comma_notices("the BPM", value, prefix + path)
        if not usable_bpm(value) and (bpms or path != "bpm"):
            notices.append(
                bad_bpm(value, prefix + path, tempo.time_at(row))._replace(origin=origin)
            )
    return SectionTiming(tempo, rows, tempo.times_at(rows))


def _lengths(body: Json, sections: Sequence[Json], notices: list[Notice], prefix: str) -> list[int]:
    """The steps in each section."""
    if (fork := fork_of(body)) and fork.section_steps:
        stated = fork.section_steps(body, sections)
        return [nearest(steps) if steps and 0 < steps <= _MOST_STEPS else STEPS for steps in stated]
    if dialect_of(body) is Dialect.KADE:
        return [STEPS] * len(sections)
    # A file that has `sectionBeats` anywhere is from an engine that ignores `lengthInSteps`.
    has_beats = any("sectionBeats" in section for section in sections)
    field, unit = ("sectionBeats", 4) if has_beats else ("lengthInSteps", 1)
    lengths: list[int] = []
    has_warned = False
    for index, section in enumerate(sections):
        value, path = section.get(field), f"{prefix}notes[{index}].{field}"
        steps = STEPS if value is None else (number(value) or 0) * unit
        if not 0 < steps <= _MOST_STEPS:
            message = (
                f"a section cannot have the length {text_of(value)[:20]}, so 4 beats were assumed"
            )
            notices.append(Notice(Fault.GUESSED, message, path))
            steps = STEPS
        elif steps != STEPS and not has_beats and not has_warned:
            message = f"the section is taken to be {steps:g} steps; Psych 0.6 and later make it 16"
            notices.append(Notice(Fault.GUESSED, message, path))
            has_warned = True
        lengths.append(nearest(steps))
    return lengths
