"""Write a chart that came from a Psych file, keeping its own fields, sections and events."""

from __future__ import annotations

from math import inf
from typing import Any

from chartkit.formats._funkin import Duet
from chartkit.formats._funkin_cues import SPEED, Edits
from chartkit.formats._funkin_entries import EntryChanges, file_move
from chartkit.formats._funkin_tempo import same_grid
from chartkit.formats._json import Json, dict_of, dump, list_of, tidy
from chartkit.formats.psych import sections
from chartkit.formats.psych.attachment import Dialect, PsychFile, body_of
from chartkit.formats.psych.events import (
    as_event,
    event_entries,
    event_notes,
    is_event_note,
    kept_events,
    move_entry,
)
from chartkit.formats.psych.filing import Filer, Form
from chartkit.formats.psych.lanes import Lanes
from chartkit.formats.psych.timing import KADE_SPEED, KADE_TEMPO, Timing, read_timing, sections_of
from chartkit.model import CAMERA, Retiming, Song


class Rewrite:
    """One difficulty that came from a Psych file, in the wanted dialect with all its own fields."""

    def __init__(self, song: Song, duet: Duet, file: PsychFile, form: Form) -> None:
        self._duet, self._file, self._form, self._retiming = duet, file, form, song.retiming
        self._offset_ms = tidy(-duet.lead.tempo.start_ms) if form.absolute else 0
        self._move = file_move(song.retiming, file.offset_ms, self._offset_ms)
        # Kade's speed changes are not entries of `events`, so Psych needs them written out.
        self._is_kade = file.dialect is Dialect.KADE
        before = [c for c in file.cues if c.name != SPEED] if self._is_kade else file.cues
        self._edits = Edits(before, duet.cues(song.lyrics), song.retiming)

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
        return kept_events(entries, self._edits, self._move)

    def chart(self, *, takes_shared_events: bool) -> tuple[Json, Timing]:
        """The file's new tree. It can take in the events of events.json."""
        root = self._file.kept.parse()
        body = body_of(root)
        stored = [list_of(section.get("sectionNotes")) for section in sections_of(body)]
        timing, is_recut = self._sections(body)
        events = kept_events(list_of(body.get("events")), self._edits, self._move)
        events += self._notes(body, timing, stored, is_recut=is_recut)
        if takes_shared_events and self._file.events_file:
            events += self._shared_events(body_of(self._file.events_file.parse()))
        body["events"] = events + event_entries(self._edits.added, self._offset_ms)
        if "offset" in body or self._offset_ms:
            body["offset"] = self._offset_ms
        return root, timing

    def _sections(self, body: Json) -> tuple[Timing, bool]:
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
        self, body: Json, timing: Timing, stored: list[list[Any]], *, is_recut: bool
    ) -> list[Any]:
        """File the notes in their old order. Returns the events that leave the sections."""
        lanes, move = Lanes(self._duet.lead.keys, self._form.absolute), self._move
        filer = Filer(body, timing, lanes, self._offset_ms, self._form.reach_ms)
        changes = EntryChanges(self._duet, self._file)
        events = []
        for index, entries in enumerate(stored):
            from_ms, to_ms = (inf, -inf) if is_recut else timing.span(index)
            for origin, entry in enumerate(entries, self._file.first_origins[index]):
                if note := changes.notes.get(origin):
                    home = index if from_ms <= note.time_ms <= to_ms else None
                    filer.update(entry, note, changes.side_of(note), home, move)
                elif is_event_note(entry):
                    events.append(as_event(entry))
                elif origin not in changes.removed:
                    move_entry(entry, move)
                    filer.put(min(index, len(body["notes"]) - 1), entry)
        for side, notes in changes.added.items():
            filer.add(notes, side)
        return kept_events(events, self._edits, move)
