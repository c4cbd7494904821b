"""Put notes into sections, and convert a Psych chart while keeping its own fields and events."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, floor, inf
from typing import Any, NamedTuple

from chartkit.documents.json_values import Json, dict_of, dump, list_of, number, tidy
from chartkit.formats.funkin.common import DifficultySides, type_of, usable_bpm
from chartkit.formats.funkin.events import SPEED, EventChanges
from chartkit.formats.funkin.psych import sections
from chartkit.formats.funkin.psych.events import (
    as_event,
    event_entries,
    event_notes,
    is_event_note,
    move_entry,
    remaining_entries,
)
from chartkit.formats.funkin.psych.note_types import NUMBERED_TYPES, type_name
from chartkit.formats.funkin.psych.syntax import Dialect, Lanes, PsychFile, body_of
from chartkit.formats.funkin.psych.timing import (
    EDGE_MS,
    KADE_SPEED,
    KADE_TEMPO,
    SectionTiming,
    read_timing,
    sections_of,
)
from chartkit.formats.funkin.writing import NOISE_MS, EntryChanges, file_retiming, sustain_to_write
from chartkit.model import CAMERA, Kind, Note, Retiming, Side, Song
from chartkit.timing.funkin_grid import same_grid

_TAP, _MINE = Kind.TAP, Kind.MINE  # Looking up a member is slow enough to matter here.


class WriteStyle(NamedTuple):
    """How a chart is to be written."""

    absolute: bool
    reach_ms: float  # How far a note's ends may be moved to suit the engines.


def engine_step(bpm: float) -> float:
    """A step's length. Engines work it out in two ways, which may differ in the last digit."""
    return max(15_000 / bpm, 60 / bpm * 1000 / 4)


def round_sustain_up(length: float, steps_ms: Sequence[float], reach_ms: float) -> float:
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


class SectionWriter:
    """Adds notes to the sections of one chart. `reach_ms` is how far it may move a note's ends."""

    def __init__(
        self, body: Json, timing: SectionTiming, lanes: Lanes, offset_ms: float, reach_ms: float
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
        length = sustain_to_write(note, (stored or 0) / move.rate)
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
        return round_sustain_up(
            length, (*steps_ms, half_ms) if length < half_ms else steps_ms, self._reach_ms
        )


class ConvertedChart:
    """One difficulty that came from a Psych file, in the wanted dialect with all its own fields."""

    def __init__(
        self, song: Song, pair: DifficultySides, file: PsychFile, form: WriteStyle
    ) -> None:
        self._duet, self._file, self._form, self._retiming = pair, file, form, song.retiming
        self._offset_ms = tidy(-pair.lead.tempo.start_ms) if form.absolute else 0
        self._move = file_retiming(song.retiming, file.offset_ms, self._offset_ms)
        # Kade's speed changes are not entries of `events`, so Psych needs them written out.
        self._is_kade = file.dialect is Dialect.KADE
        before = [c for c in file.cues if c.name != SPEED] if self._is_kade else file.cues
        self._edits = EventChanges(before, pair.cues(song.lyrics), song.retiming)

    def events_file(self) -> bytes | None:
        """The song's events.json, at the times that this chart needs."""
        if not self._file.events_file:
            return None
        editor = self._file.events_file.editor()
        body = body_of(editor.root)
        if self._edits or self._move != Retiming():
            body["events"] = self._shared_events(body)
            for section in sections_of(body):
                entries = list_of(section.get("sectionNotes"))
                section["sectionNotes"] = [each for each in entries if not is_event_note(each)]
        if body is editor.root and not self._form.absolute:
            return dump({"song": {key: body[key] for key in body if key != "format"}}, "\t")
        return editor.result()

    def _shared_events(self, body: Json) -> list[Any]:
        entries = [*list_of(body.get("events")), *event_notes(body)]
        return remaining_entries(entries, self._edits, self._move)

    def chart(self, *, takes_shared_events: bool) -> tuple[Json, SectionTiming]:
        """The file's new tree. It can take in the events of events.json."""
        root = self._file.stored_json.parse()
        body = body_of(root)
        stored = [list_of(section.get("sectionNotes")) for section in sections_of(body)]
        timing, is_recut = self._sections(body)
        events = remaining_entries(list_of(body.get("events")), self._edits, self._move)
        events += self._notes(body, timing, stored, is_recut=is_recut)
        if takes_shared_events and self._file.events_file:
            events += self._shared_events(body_of(self._file.events_file.parse()))
        body["events"] = events + event_entries(self._edits.added, self._offset_ms)
        if "offset" in body or self._offset_ms:
            body["offset"] = self._offset_ms
        return root, timing

    def _sections(self, body: Json) -> tuple[SectionTiming, bool]:
        """Leave `body` with empty sections. Also says whether they had to be cut anew."""
        tempo, offset_ms = self._duet.lead.tempo, self._offset_ms
        old, before = sections_of(body), read_timing(body, self._file.offset_ms, [])
        is_same = same_grid(before.tempo, tempo) and offset_ms == self._file.offset_ms
        if self._is_kade:  # Psych has its own way to say what these events do.
            gone, is_same = (KADE_TEMPO, KADE_SPEED), False
            own = [each for each in body["eventObjects"] if dict_of(each).get("type") not in gone]
            body.update(events=[], eventObjects=own)
        body["notes"] = old
        timing = before if is_same else sections.stamp_tempo(body, before, tempo, offset_ms)
        is_recut = timing is None
        if timing is None:
            timing = sections.cut_sections(body, self._duet, offset_ms)
            if old:
                edges_ms = [self._retiming.time(edge) for edge in before.edges_ms]
                sections.copy_flags(old, edges_ms, body, timing)

        sections.complete(body, timing)
        starts = [chart.notes[-1].time_ms for chart in self._duet.charts if chart.notes]
        sections.extend(body, timing, max(starts, default=0))
        timing = read_timing(body, offset_ms, [])
        sections.seed(body, timing.bpm(0))
        if self._edits.replaces(CAMERA):
            sections.aim_camera(body, timing, self._duet)
        for section in body["notes"]:
            section["sectionNotes"] = []
        return timing, is_recut

    def _notes(
        self, body: Json, timing: SectionTiming, stored: list[list[Any]], *, is_recut: bool
    ) -> list[Any]:
        """File the notes in their old order. Returns the events that leave the sections."""
        lanes, move = Lanes(self._duet.lead.keys, self._form.absolute), self._move
        writer = SectionWriter(body, timing, lanes, self._offset_ms, self._form.reach_ms)
        changes = EntryChanges(self._duet, self._file)
        events = []
        for index, entries in enumerate(stored):
            from_ms, to_ms = (inf, -inf) if is_recut else timing.span(index)
            for origin, entry in enumerate(entries, self._file.first_origins[index]):
                if note := changes.notes.get(origin):
                    home = index if from_ms <= note.time_ms <= to_ms else None
                    writer.update(entry, note, changes.side_of(note), home, move)
                elif is_event_note(entry):
                    events.append(as_event(entry))
                elif origin not in changes.removed:
                    move_entry(entry, move)
                    writer.put(min(index, len(body["notes"]) - 1), entry)
        for side, notes in changes.added.items():
            writer.add(notes, side)
        return remaining_entries(events, self._edits, move)
