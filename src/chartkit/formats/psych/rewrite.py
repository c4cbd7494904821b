"""Write a chart back over the file that it came from, keeping all that was not changed."""

from __future__ import annotations

from copy import copy
from math import inf
from typing import Any

from chartkit.formats._funkin import Duet
from chartkit.formats._funkin_cues import SPEED, Edits
from chartkit.formats._funkin_entries import Claims, file_move
from chartkit.formats._funkin_tempo import same_grid
from chartkit.formats._json import Json, dict_of, dump, list_of, number, tidy
from chartkit.formats.psych import sections
from chartkit.formats.psych.attachment import Dialect, ForkFile, PsychFile, body_of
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
from chartkit.model import CAMERA, Note, Retiming, Song
from chartkit.model.beats import ROWS_PER_BEAT


class Rewrite:
    """One difficulty on its way back into its own file."""

    def __init__(self, song: Song, duet: Duet, file: PsychFile, form: Form) -> None:
        self._duet, self._file, self._form, self._retiming = duet, file, form, song.retiming
        lead = duet.lead
        if form.in_place:
            self._offset_ms = file.offset_ms
        else:
            self._offset_ms = tidy(-lead.tempo.start_ms) if form.absolute else 0
        self._move = file_move(song.retiming, file.offset_ms, self._offset_ms)
        # Kade's speed changes are not entries of `events`, so Psych needs them written out.
        self._leaves_kade = file.dialect is Dialect.KADE and not form.in_place
        before = [c for c in file.cues if c.name != SPEED] if self._leaves_kade else file.cues
        self._edits = Edits(before, duet.cues(song.lyrics), song.retiming)

    def events_file(self) -> bytes | None:
        """The song's events.json, at the times that this chart needs."""
        kept = self._file.events_file
        if not kept:
            return None
        root = kept.parse()
        body = body_of(root)
        if self._edits or self._move != Retiming():
            body["events"] = self._shared_events(body)
            for section in sections_of(body):
                entries = list_of(section.get("sectionNotes"))
                section["sectionNotes"] = [each for each in entries if not is_event_note(each)]
        if body is root and not (self._form.in_place or self._form.absolute):
            return dump({"song": {key: body[key] for key in body if key != "format"}}, "\t")
        return kept.updated(root)

    def _shared_events(self, body: Json) -> list[Any]:
        entries = [*list_of(body.get("events")), *event_notes(body)]
        return kept_events(entries, self._edits, self._move)

    def chart(self, *, takes_shared_events: bool) -> tuple[Json, Timing]:
        """The file's new tree. It can take in the events of events.json."""
        root = self._file.kept.parse()
        body = body_of(root)
        stored = [list_of(section.get("sectionNotes")) for section in sections_of(body)]
        listed = enumerate(list_of(body.get("notes")))
        unreadable = {at: copy(each) for at, each in listed if sections.is_unreadable(each)}
        listless = [each for each in sections_of(body) if "sectionNotes" not in each]
        timing, is_recut = self._sections(body)
        events = kept_events(list_of(body.get("events")), self._edits, self._move)
        events += self._notes(body, timing, stored, is_recut=is_recut)
        for at, section in unreadable.items() if self._form.in_place and not is_recut else ():
            if isinstance(section, dict):
                section = body["notes"][at] | {"sectionNotes": section["sectionNotes"]}
            body["notes"][at] = section
        for section in listless if isinstance(self._file, ForkFile) else ():  # As Maru saves them.
            if section.get("sectionNotes") == []:
                del section["sectionNotes"]
        if takes_shared_events and self._file.events_file:
            events += self._shared_events(body_of(self._file.events_file.parse()))
        events += event_entries(self._edits.added, self._offset_ms)
        if events or list_of(body.get("events")) or not self._form.in_place:
            body["events"] = events
        if ("offset" in body or self._offset_ms) and not self._form.in_place:
            body["offset"] = self._offset_ms
        return root, timing

    def _sections(self, body: Json) -> tuple[Timing, bool]:
        """Leave `body` with empty sections. Also says whether they had to be cut anew."""
        tempo, offset_ms, in_place = self._duet.lead.tempo, self._offset_ms, self._form.in_place
        old, before = sections_of(body), read_timing(body, self._file.offset_ms, [])
        is_same = same_grid(before.tempo, tempo) and offset_ms == self._file.offset_ms
        if self._file.dialect is Dialect.KADE:
            is_same = is_same and in_place
            self._kade_events(body, is_same=is_same)
        body["notes"] = old
        timing = before if is_same else sections.stamp_tempo(body, before, tempo, offset_ms)
        is_recut = timing is None
        if timing is None:
            timing = sections.cut_sections(body, self._duet, offset_ms)
            if old:
                edges_ms = [self._retiming.time(edge) for edge in before.edges_ms]
                sections.copy_flags(old, edges_ms, body, timing)
        starts = [chart.notes[-1].time_ms for chart in self._duet.charts if chart.notes]
        if not in_place:
            sections.complete(body, timing)
        if not in_place or (starts and not body["notes"]):
            sections.extend(body, timing, max(starts, default=0))
            timing = read_timing(body, offset_ms, [])
        if tempo.seeded or not in_place:
            sections.seed(body, timing.bpm(0))
        if self._edits.replaces(CAMERA):
            sections.aim_camera(body, timing, self._duet)
        for section in body["notes"]:
            section["sectionNotes"] = []
        return timing, is_recut

    def _kade_events(self, body: Json, *, is_same: bool) -> None:
        """Psych has its own way to say what these do; in Kade they follow an edited tempo."""
        gone: tuple[str, ...] = () if is_same else (KADE_TEMPO,)
        if self._leaves_kade:
            gone = (KADE_TEMPO, KADE_SPEED)
        events = [each for each in body["eventObjects"] if dict_of(each).get("type") not in gone]
        if self._leaves_kade:
            body["events"] = []
        elif not is_same:
            events += (
                {"name": "BPM", "position": row / ROWS_PER_BEAT, "value": bpm, "type": KADE_TEMPO}
                for row, bpm, _, _ in self._duet.lead.tempo.changes
            )
        body["eventObjects"] = events

    def _notes(
        self, body: Json, timing: Timing, stored: list[list[Any]], *, is_recut: bool
    ) -> list[Any]:
        """File the notes in their old order. Returns the events that leave the sections."""
        in_place, move = self._form.in_place, self._move
        is_fork = isinstance(self._file, ForkFile)
        lanes = self._file.lanes if is_fork else Lanes(self._duet.lead.keys, self._form.absolute)
        reach_ms = self._form.reach_ms
        filer = Filer(body, timing, lanes, self._offset_ms, reach_ms, keeps_types=is_fork)
        claims = Claims(self._duet, sum(map(len, stored)), self._file.not_notes)
        events = []
        origin = 0
        for index, entries in enumerate(stored):
            from_ms, to_ms = (inf, -inf) if is_recut else timing.span(index)
            for entry in entries:
                origin += 1
                if note := claims.notes[origin]:
                    stays = from_ms <= note.time_ms <= to_ms or (
                        in_place and not is_recut and self._is_unmoved(entry, note)
                    )
                    filer.update(entry, note, claims.sides[origin], index if stays else None, move)
                elif origin not in self._file.not_notes:
                    continue
                elif is_event_note(entry) and (not in_place or self._edits):
                    events.append(as_event(entry))
                else:
                    move_entry(entry, move)
                    filer.put(min(index, len(body["notes"]) - 1), entry)
        for side, notes in claims.new.items():
            filer.add(notes, side)
        return kept_events(events, self._edits, move)

    def _is_unmoved(self, entry: list[Any], note: Note) -> bool:
        return note.time_ms == (number(entry[0]) or 0) - self._file.offset_ms
