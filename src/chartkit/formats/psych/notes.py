"""Read the note tuples of a chart's sections."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from chartkit.formats._funkin import HURT_NOTE, detail_of, not_a_note, timed_note
from chartkit.formats._json import HUGE, Json, list_of, number, text_of
from chartkit.formats.psych.events import as_event, is_event_note
from chartkit.formats.psych.forks import Fork
from chartkit.formats.psych.lanes import HighLanes, Lanes
from chartkit.formats.psych.note_types import NoteType, TypeReader
from chartkit.formats.psych.timing import Timing
from chartkit.model import Detail, Fault, Kind, Loss, Notice, Side
from chartkit.model.notes import TimedNote, by_time

# A chart with a million misfiled notes needs no million notices to say so.
_MOST_MISFILED = 10_000


class NoteReader:
    """Sorts the entries of sections into each side's notes, events, and what is neither."""

    def __init__(
        self,
        lanes: Lanes,
        types: TypeReader,
        fork: Fork | None,
        timing: Timing,
        offset_ms: float,
        notices: list[Notice],
        prefix: str,
    ) -> None:
        self._types, self._fork = types, fork
        self._lanes, self._timing, self._offset_ms = lanes, timing, offset_ms
        self._notices, self._prefix = notices, prefix
        self._misfiled_left = 0 if fork and fork.files_anywhere else _MOST_MISFILED
        self._details: dict[object, Detail | None] = {}  # Of the fourth elements met so far.
        self.timed: dict[Side, list[TimedNote]] = {side: [] for side in Side}
        # For each `mustHitSection`, where the notes of each lane go and in which direction.
        self._places = {
            flag: {
                lanes.base(side, {"mustHitSection": flag}) + direction: (notes.append, direction)
                for side, notes in self.timed.items()
                for direction in range(lanes.keys_of(side))
            }
            for flag in (False, True)
        }
        self.events: list[list[Any]] = []
        self.first_origins: list[int] = []
        self.not_notes: set[int] = set()
        self.sustains: dict[int, float] = {}
        self.long_mines = 0
        self.highest_folded = 0  # The highest lane that is out of range.
        self.doubts: Counter[NoteType] = Counter()
        self._on_strumlines = self._repeats = 0
        # Notes by whether the camera is on the player, and by their side.
        self.in_view: Counter[tuple[bool, Side]] = Counter()

    def read(self, sections: Sequence[Json]) -> None:
        """This empties the sections, so that a huge chart is never in memory twice."""
        origin = 1
        for index, section in enumerate(sections):
            self.first_origins.append(origin)
            entries = section.pop("sectionNotes", None)
            if entries is None and self._fork and self._fork.omits_empty_lists:
                continue
            if not isinstance(entries, list):
                message = "the section has no sectionNotes list, and the game crashes on it"
                self._notices.append(
                    Notice(Fault.REFUSED, message, f"{self._prefix}notes[{index}]", origin=(index,))
                )
            elif entries:
                before = {side: len(notes) for side, notes in self.timed.items()}
                self._read_section(index, section, entries)
                origin += len(entries)
                for side, count in before.items():
                    on_player = bool(section.get("mustHitSection"))
                    self.in_view[on_player, side] += len(self.timed[side]) - count
        if self._fork and self._fork.repeat_ms:
            self._drop_repeats(self._fork.repeat_ms)

    def losses(self) -> list[Loss]:
        """The notes that a fork's file has, but that are neither side's to play."""
        return [
            Loss(
                "strumlines",
                self._on_strumlines,
                "notes on further strumlines, which the game plays by itself, were left out",
            ),
            Loss(
                "repeated-notes",
                self._repeats,
                "notes on top of another, which the game drops too, were left out",
            ),
        ]

    def _drop_repeats(self, within_ms: float) -> None:
        for side, notes in self.timed.items():
            latest: dict[int, float] = {}
            for time_ms, lane, _, _, _, origin in sorted(notes, key=by_time):
                if time_ms - latest.get(lane, -HUGE) < within_ms:
                    self.not_notes.add(origin)
                    self._repeats += 1
                else:
                    latest[lane] = time_ms
            self.timed[side] = [note for note in notes if note[5] not in self.not_notes]

    def _read_section(self, index: int, section: Json, entries: list[Any]) -> None:
        if self._fork:  # Only Psych's own notes are plain enough for the quick way below.
            for origin, entry in enumerate(entries, self.first_origins[index]):
                self._read_unusual(index, section, entry, origin)
            return
        offset_ms, tap, hold = self._offset_ms, Kind.TAP, Kind.HOLD
        details, sustains = self._details, self.sustains
        places = self._places[self._lanes.is_on_player(section)]
        from_ms, to_ms = self._timing.span(index)
        from_ms, to_ms = max(from_ms, -HUGE), min(to_ms, HUGE)
        for origin, entry in enumerate(entries, self.first_origins[index]):
            try:
                time_ms, length = entry[0] - offset_ms, entry[2]
                add, direction = places[entry[1]]
                is_plain = from_ms <= time_ms <= to_ms and 0 <= length < HUGE
                detail = details[entry[3]] if len(entry) > 3 else None
            except (TypeError, LookupError, OverflowError):
                is_plain = False
            if not is_plain:
                self._read_unusual(index, section, entry, origin)
            elif length:
                sustains[origin] = length
                add((time_ms, direction, hold, time_ms + length, detail, origin))
            else:
                add((time_ms, direction, tap, time_ms, detail, origin))

    def _read_unusual(self, index: int, section: Json, entry: Any, origin: int) -> None:
        place = origin - self.first_origins[index]

        def position() -> str:
            return f"{self._prefix}notes[{index}].sectionNotes[{place}]"

        def report(fault: Fault, message: str) -> None:
            self._notices.append(Notice(fault, message, position(), time_ms, origin=(index, place)))

        time, stored_lane, sustain, stored_type, fifth, *_ = list_of(entry) + [None] * 5
        time_ms, lane, length = number(time), number(stored_lane), number(sustain)
        time_ms = None if time_ms is None else time_ms - self._offset_ms
        if time_ms is None or lane is None or lane < 0:
            self.not_notes.add(origin)
            if time_ms is not None and is_event_note(entry):
                self.events.append(as_event(entry))
            else:
                self._notices.append(not_a_note(entry, position(), time_ms))
            return
        lanes = self._lanes
        rounds = int(lane) // lanes.total
        if rounds and lanes.high is HighLanes.STRUMLINES:
            self.not_notes.add(origin)
            if lane // lanes.keys < lanes.strumlines:
                self._on_strumlines += 1
            else:
                report(Fault.LANE_RANGE, f"lane {lane:g} is past the last strumline")
            return
        side, direction = lanes.decode(int(lane), section)
        found = self._types(stored_type, fifth, rounds if lanes.high is HighLanes.TYPES else 0)
        name = found.name
        if found.doubt:
            self.doubts[found] += 1
        elif name != HURT_NOTE and not isinstance(stored_type, list | dict):
            self._details[stored_type] = detail_of(name)
        if length is None and sustain is not None:
            report(Fault.GUESSED, f"the length {text_of(sustain)[:20]!r} is no number; it is a tap")
            name = ""  # This is an event left on a lane, and the fourth element is its value.
        if rounds and lanes.high is not HighLanes.TYPES:
            self.highest_folded = max(self.highest_folded, int(lane))
            report(
                Fault.FOLDED_LANE,
                f"lane {lane:g} is past the last of {lanes.total}, and plays as lane "
                f"{lanes.base(side, section) + direction} (use --keys if the chart is for more "
                "keys)",
            )
        from_ms, to_ms = self._timing.span(index)
        if not from_ms <= time_ms <= to_ms and self._misfiled_left:
            self._misfiled_left -= 1
            is_past = time_ms > self._timing.edges_ms[-1]
            home = "after the last" if is_past else f"in section {self._timing.section_at(time_ms)}"
            report(Fault.WRONG_SECTION, f"the note is stored in section {index} but falls {home}")
        if length:
            self.sustains[origin] = length
        self.long_mines += name == HURT_NOTE and (length or 0) > 0 and found.kind is not Kind.MINE
        note = timed_note(time_ms, direction, length or 0, name, origin)
        if found.kind is Kind.ROLL and note[2] is Kind.HOLD:
            note = (*note[:2], Kind.ROLL, *note[3:])
        self.timed[side].append(note)
