"""Write notes into sections."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, floor
from typing import Any, NamedTuple

from chartkit.formats._funkin import type_of, usable_bpm
from chartkit.formats._funkin_entries import NOISE_MS, kept_length
from chartkit.formats._json import Json, number, tidy
from chartkit.formats.psych.lanes import Lanes
from chartkit.formats.psych.note_types import NUMBERED_TYPES, type_name
from chartkit.formats.psych.timing import EDGE_MS, Timing
from chartkit.model import Kind, Note, Retiming, Side

_TAP, _MINE = Kind.TAP, Kind.MINE  # Looking up a member is slow enough to matter here.


class Form(NamedTuple):
    """How a chart is to be written."""

    absolute: bool
    reach_ms: float  # How far a note's ends may be moved to suit the engines.


def engine_step(bpm: float) -> float:
    """A step's length. Engines work it out in two ways, which may differ in the last digit."""
    return max(15_000 / bpm, 60 / bpm * 1000 / 4)


def lifted(length: float, steps_ms: Sequence[float], reach_ms: float) -> float:
    """`length`, just past any whole number of steps that it is within `reach_ms` short of.

    Older engines round a sustain down to whole steps, with no tolerance at all.
    """
    result = length
    for step_ms in steps_ms:
        whole = floor((length + reach_ms) / step_ms)
        if length / step_ms < whole:
            above = ceil(whole * step_ms * 1000 + 0.5) / 1000
            result = max(result, above if above - length <= reach_ms else length)
    return result


class Filer:
    """Adds notes to the sections of one chart. `reach_ms` is how far it may move a note's ends."""

    def __init__(
        self, body: Json, timing: Timing, lanes: Lanes, offset_ms: float, reach_ms: float
    ) -> None:
        self._sections: list[Json] = body["notes"]
        self._timing, self._lanes = timing, lanes
        self._offset_ms, self._reach_ms = offset_ms, reach_ms
        start_step = engine_step(usable_bpm(body.get("bpm")) or timing.bpm(0))
        self._steps = [(start_step, engine_step(timing.bpm(at))) for at in range(len(timing.rows))]

    def put(self, index: int, entry: object) -> None:
        self._sections[index]["sectionNotes"].append(entry)

    def add(self, notes: Sequence[Note], side: Side) -> None:
        """File notes that are in time order and have no entry yet."""
        edges, offset_ms = self._timing.edges_ms, self._offset_ms
        until_ms, index, base = float("-inf"), 0, 0
        entries: list[Any] = []
        for note in notes:
            time_ms, lane, kind, end_ms, _, _, detail, _ = note
            if time_ms >= until_ms:
                index = self._timing.section_at(time_ms)
                section, until_ms = self._sections[index], edges[index + 1] - EDGE_MS
                entries, base = section["sectionNotes"], self._lanes.base(side, section)
            start = tidy(time_ms + offset_ms)
            if start < 0:
                start = self._from_zero(start)
            if kind is _TAP and not detail:
                entries.append([start, base + lane, 0])
                continue
            length = tidy(end_ms + offset_ms - start) if end_ms > time_ms else 0
            length = length and self._sustain(length, index)
            name = type_of(note)
            entries.append([start, base + lane, length, *([name] if name else ())])

    def update(
        self, entry: list[Any], note: Note, side: Side, home: int | None, move: Retiming
    ) -> None:
        """File a note by its old entry, changing only what differs. `home` is its section."""
        time_ms, lane, kind, _, _, _, detail, _ = note
        index = self._timing.section_at(time_ms) if home is None else home
        section = self._sections[index]
        start = time_ms + self._offset_ms
        if start != entry[0] and (
            abs(start - float(entry[0])) > NOISE_MS or float(entry[0]) < 0 <= start
        ):
            entry[0] = tidy(start)
        if start < 0 and self._from_zero(start) == 0:
            entry[0] = 0
        wanted = self._lanes.base(side, section) + lane
        if entry[1] != wanted:
            stored = int(float(entry[1]))
            if self._lanes.decode(stored, section) != (side, lane):
                entry[1] = self._lanes.renumber(stored, side, lane, section)
        if kind is not _TAP or len(entry) < 3 or entry[2] != 0:
            self._update_length(entry, note, index, move)
        old = entry[3] if len(entry) > 3 else None
        if kind is _MINE or (old != detail.type if detail else old):
            self._update_type(entry, type_of(note), old)
        section["sectionNotes"].append(entry)

    def _update_length(self, entry: list[Any], note: Note, index: int, move: Retiming) -> None:
        stored = number(entry[2]) if len(entry) > 2 else None
        if stored is None and note.kind is _TAP and not self._reach_ms:
            return
        entry += [None] * (3 - len(entry))
        if stored is None and entry[2] is not None:  # An event left on a lane.
            del entry[3:]
        length = kept_length(note, (stored or 0) / move.rate)
        if length > 0 and note.kind is not _MINE:
            length = self._sustain(length, index)
        if length != stored:
            entry[2] = length

    def _update_type(self, entry: list[Any], name: str, old: object) -> None:
        # Psych 1.0 turns numbers into names only when it converts an older chart.
        needs_name = self._lanes.absolute and self._reach_ms and name in NUMBERED_TYPES[1:]
        is_stray = len(entry) > 2 and number(entry[2]) is None and not name
        if needs_name or (name != type_name(old) and (name or old != "normal") and not is_stray):
            entry[3:4] = [name]

    def _from_zero(self, start: float) -> float:
        """JS Engine skips a note that rounding has put just before the start."""
        return 0 if -start <= self._reach_ms else start

    def _sustain(self, length: float, index: int) -> float:
        steps_ms = self._steps[index]
        half_ms = steps_ms[1] / 2  # Psych 1.0 plays anything shorter as a tap.
        return lifted(
            length, (*steps_ms, half_ms) if length < half_ms else steps_ms, self._reach_ms
        )
