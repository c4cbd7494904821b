"""Where the objects of the data lines fall: the notes, tempo and scrolling that they make."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

from chartkit import limits
from chartkit.formats.bms import syntax
from chartkit.formats.bms.syntax import DataLine, Layout, Script
from chartkit.model import Fault, Kind, Notice, Pause, ScrollTrack, TempoMap
from chartkit.model.tempo import ROWS_PER_MEASURE, merged_changes, row_length
from chartkit.timing.fractions import meter_of_rows
from chartkit.timing.scroll import track_from_factors, zooms_from_keyframes

MEASURES = 1000
BACKGROUND, LENGTH, HEX_BPM, BPM, STOP, SCROLL, SPEED = "01", "02", "03", "08", "09", "SC", "SP"
TABLE_OF_CHANNEL = {BPM: "BPM", STOP: "STOP", SCROLL: "SCROLL", SPEED: "SPEED"}

# What Angolmois plays a file with no #BPM at. beatoraja refuses one.
_FALLBACK_BPM = 130.0
_SLOWEST_BPM = 1e-9
_OBJECT = re.compile(r"(?:00)*+(..)")
# Rows are rounded so that one position is one number, however its line divides the measure.
_PLACES = 7


class BmsObject(NamedTuple):
    """An object other than a rest: the `slot`th of its line."""

    row: float
    id: str
    source: DataLine
    slot: int


class Timeline:
    """The measures of a script, and its objects by channel in the order of their rows."""

    def __init__(self, script: Script, notices: list[Notice]) -> None:
        self._script, self._notices = script, notices
        self.lengths = [float(ROWS_PER_MEASURE)] * MEASURES
        for line in script.data:
            if line.channel == LENGTH:
                self._set_length(line)
        self.starts = [round(row, _PLACES) for row in accumulate(self.lengths, initial=0.0)]
        self.channels: defaultdict[str, list[BmsObject]] = defaultdict(list)
        count = 0
        for line in script.data:
            if line.channel != LENGTH:
                count += len(line.data) // 2 - line.data.count("00")
                limits.check(count, 2 * limits.NOTES, "objects")
                self.channels[line.channel] += self._objects(line)
        for objects in self.channels.values():
            objects.sort(key=itemgetter(0))

    def _set_length(self, line: DataLine) -> None:
        rows = round((syntax.number(line.data) or 0) * ROWS_PER_MEASURE, _PLACES)
        if rows > 0:
            self.lengths[line.measure] = rows
        else:
            message = f"a measure's length must be a number above 0, not {line.data[:20]!r}"
            self._notices.append(Notice(Fault.SKIPPED, message, line.line))

    def _objects(self, line: DataLine) -> list[BmsObject]:
        data, count = self._script.fold(line.data), len(line.data) // 2
        start, length = self.starts[line.measure], self.lengths[line.measure]
        objects = []
        at = 0
        while found := _OBJECT.match(data, at):
            at = found.end()
            slot = at // 2 - 1
            objects.append(
                BmsObject(round(start + slot / count * length, _PLACES), found[1], line, slot)
            )
        return objects

    def slot_end(self, obj: BmsObject) -> float:
        """The row of the slot after an object's."""
        _, measure, _, data = obj.source
        share = (obj.slot + 1) / (len(data) // 2)
        return round(self.starts[measure] + share * self.lengths[measure], _PLACES)

    def _values(self, channel: str) -> Iterator[tuple[BmsObject, float]]:
        """The number that each object of a timing channel stands for."""
        name = TABLE_OF_CHANNEL.get(channel, "")
        for obj in self.channels.get(channel, ()):
            value: float | None
            if name:
                entry = self._script.tables[name].get(obj.id)
                value = syntax.number(entry.text) if entry else None
            else:
                value = int(obj.id, 16) if re.fullmatch("(?i)[0-9A-F]{2}", obj.id) else None
            if value is not None:
                yield obj, value
            else:
                fault = f"#{name}{obj.id} gives no number" if name else f"{obj.id} is not hex"
                message = f"{fault}, so the object is ignored"
                self._notices.append(Notice(Fault.SKIPPED, message, obj.source.line))

    def _bpms(self) -> dict[float, float]:
        """By row. Where both channels give one, the later line counts."""
        header = self._script.headers.get("BPM")
        given = [(header.line, 0.0, syntax.number(header.text) or 0.0)] if header else []
        changes = (*self._values(HEX_BPM), *self._values(BPM))
        given += sorted((obj.source.line, obj.row, bpm) for obj, bpm in changes)
        bpms = {}
        for line, row, bpm in given:
            if bpm >= _SLOWEST_BPM:
                bpms[row] = float(bpm)
            else:
                message = "a BPM that is not a number above 0 is ignored"
                self._notices.append(Notice(Fault.BAD_BPM, message, line))
        if 0 not in bpms:
            message = f"there is no #BPM to start with, so {_FALLBACK_BPM:g} was assumed"
            self._notices.append(Notice(Fault.LATE_SEED if bpms else Fault.NO_TEMPO, message))
        return bpms

    def tempo(self) -> TempoMap:
        """The tempo map, with measure 0 at time 0."""
        bpms, stops = self._bpms(), {obj.row: abs(n) for obj, n in self._values(STOP)}
        last = max((line.measure for line in self._script.data), default=0)
        meters = dict(zip(self.starts[: last + 1], map(meter_of_rows, self.lengths), strict=False))
        tempo = TempoMap(merged_changes(bpms, meters, _FALLBACK_BPM), seeded=0 in bpms)
        # A stop is counted in rows, at the tempo that starts where it is.
        pauses = (
            Pause(row, rows * row_length(tempo.segment_at_row(row).change.bpm))
            for row, rows in sorted(stops.items())
            if rows
        )
        return replace(tempo, stops=tuple(pauses))

    def scroll(self, tempo: TempoMap, end_ms: float) -> ScrollTrack:
        factors = [(obj.row, factor) for obj, factor in self._values(SCROLL)]
        spacing = [(tempo.time_at(obj.row), factor) for obj, factor in self._values(SPEED)]
        if spacing:  # The first spacing holds from the start.
            spacing.insert(0, (tempo.start_ms, spacing[0][1]))
        return track_from_factors(tempo, end_ms, factors, zooms_from_keyframes(spacing))


class BmsNote(NamedTuple):
    """A note, and the objects that it is made of."""

    lane: int
    kind: Kind
    head: BmsObject
    tail: BmsObject | None = None


def used_lanes(timeline: Timeline) -> set[str]:
    lanes = (syntax.lane_of(channel) for channel, objects in timeline.channels.items() if objects)
    return {lane for lane in lanes if lane}


class NoteReader:
    def __init__(self, script: Script, timeline: Timeline, notices: list[Notice]) -> None:
        self._timeline, self._notices = timeline, notices
        self._end_ids = {script.fold(each) for each in script.value("LNOBJ").split()[:1]}
        self._runs = script.value("LNTYPE") == "2"
        self.notes: list[BmsNote] = []
        self.demoted: list[BmsObject] = []  # Notes that players turn into background sounds.

    def read(self, layout: Layout) -> None:
        for index, lane in enumerate(layout.lanes):
            first, plain = len(self.notes), self._objects(lane, syntax.PLAIN)
            pairs = list(self._long(self._objects(lane, syntax.LONG), plain))
            self.notes += (BmsNote(index, Kind.HOLD, *pair) for pair in pairs)
            self._plain(index, self._outside(plain, pairs))
            if mines := self._objects(lane, syntax.MINE):
                self._mines(index, mines, self.notes[first:])
        for channel, objects in self._timeline.channels.items():
            if (
                syntax.lane_of(channel) not in (None, *layout.lanes)
                and channel[0] not in syntax.HIDDEN
            ):
                for obj in objects:
                    self._report(Fault.LANE_RANGE, f"channel {channel} is not a lane", obj)

    def _report(self, fault: Fault, message: str, obj: BmsObject) -> None:
        self._notices.append(Notice(fault, message, obj.source.line))

    def _objects(self, lane: str, family: str) -> list[BmsObject]:
        """One channel's objects. Of those at one position, the last counts."""
        kept: list[BmsObject] = []
        for obj in self._timeline.channels.get(syntax.channel_of(lane, family), ()):
            if not (obj.id.isalnum() and obj.id.isascii()):
                self._report(Fault.UNKNOWN_CELL, f"{obj.id!r} is not an object", obj)
                continue
            if kept and kept[-1].row == obj.row:
                self._report(Fault.SKIPPED, "a later line replaces this note", kept.pop())
            kept.append(obj)
        return kept

    def _long(
        self, objects: Sequence[BmsObject], plain: Sequence[BmsObject]
    ) -> Iterator[tuple[BmsObject, BmsObject]]:
        """The heads and tails of a lane's long notes. `plain` is its other channel."""
        return self._runs_of(objects) if self._runs else self._pairs_of(objects, plain)

    def _pairs_of(
        self, objects: Sequence[BmsObject], plain: Sequence[BmsObject]
    ) -> Iterator[tuple[BmsObject, BmsObject]]:
        """Objects start and end long notes in turn. In beatoraja, an #LNOBJ ends one as well."""
        waiting = list(reversed(objects))
        while waiting:
            head = waiting.pop()
            after = bisect_right(plain, head.row, key=itemgetter(0))
            end = plain[after] if after < len(plain) and plain[after].id in self._end_ids else None
            if end and not (waiting and waiting[-1].row <= end.row):
                yield head, end
            elif waiting:
                yield head, waiting.pop()
            else:
                self._report(Fault.UNCLOSED_HOLD, "a long note never ends", head)

    def _runs_of(self, objects: Sequence[BmsObject]) -> Iterator[tuple[BmsObject, BmsObject]]:
        head = None
        for obj, following in zip(objects, [*objects[1:], None], strict=False):
            head, end_row = head or obj, self._timeline.slot_end(obj)
            if following is None or following.row > end_row:
                yield head, obj._replace(row=end_row)
                head = None

    def _outside(
        self, objects: list[BmsObject], pairs: list[tuple[BmsObject, BmsObject]]
    ) -> list[BmsObject]:
        """The plain objects that no long note covers."""
        if not pairs:
            return objects
        starts, kept = [head.row for head, _ in pairs], []
        for obj in objects:
            after = bisect_right(starts, obj.row)
            if not after or obj.row > pairs[after - 1][1].row:
                kept.append(obj)
            elif obj.row > starts[after - 1] and obj is not pairs[after - 1][1]:
                message = "a note inside a long note is only played as a sound"
                self._report(Fault.SKIPPED_NOTE, message, obj)
                self.demoted.append(obj)
            # Charts double a long note's start with a plain note, for players that have none.
        return kept

    def _mines(self, lane: int, mines: Sequence[BmsObject], notes: Sequence[BmsNote]) -> None:
        """beatoraja drops a mine that is on a note of its lane, or inside a long note."""
        spans = sorted((note.head.row, (note.tail or note.head).row) for note in notes)
        for mine in mines:
            after = bisect_right(spans, mine.row, key=itemgetter(0))
            if after and mine.row <= spans[after - 1][1]:
                message = "the game drops a mine that is on a note or inside a long note"
                self._report(Fault.SKIPPED_NOTE, message, mine)
            else:
                self.notes.append(BmsNote(lane, Kind.MINE, mine))

    def _plain(self, lane: int, objects: Sequence[BmsObject]) -> None:
        notes, tap = self.notes, Kind.TAP
        open_note = False
        for obj in objects:
            if obj.id not in self._end_ids:
                notes.append(BmsNote(lane, tap, obj))
                open_note = True
            elif open_note:
                notes[-1] = BmsNote(lane, Kind.HOLD, notes[-1].head, obj)
                open_note = False
            else:
                self._report(
                    Fault.ORPHAN_TAIL,
                    "this ends a long note (#LNOBJ), but no note comes before it",
                    obj,
                )
