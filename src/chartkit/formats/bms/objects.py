"""From the objects of each lane to notes: pairing the ends of long notes, in all three styles."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from chartkit.formats.bms.lanes import HIDDEN, LONG, MINE, PLAIN, Layout, channel_of, lane_of
from chartkit.formats.bms.syntax import Script
from chartkit.formats.bms.timeline import Placed, Timeline
from chartkit.model import Fault, Kind, Notice


class Found(NamedTuple):
    """A note, and the objects that spell it."""

    lane: int
    kind: Kind
    head: Placed
    tail: Placed | None = None


def used_lanes(timeline: Timeline) -> set[str]:
    lanes = (lane_of(channel) for channel, objects in timeline.channels.items() if objects)
    return {lane for lane in lanes if lane}


class NoteReader:
    def __init__(self, script: Script, timeline: Timeline, notices: list[Notice]) -> None:
        self._timeline, self._notices = timeline, notices
        self._end_ids = {script.fold(each) for each in script.value("LNOBJ").split()[:1]}
        self._runs = script.value("LNTYPE") == "2"
        self.notes: list[Found] = []
        self.demoted: list[Placed] = []  # Notes that players turn into background sounds.

    def read(self, layout: Layout) -> None:
        for index, lane in enumerate(layout.lanes):
            first, plain = len(self.notes), self._objects(lane, PLAIN)
            pairs = list(self._long(self._objects(lane, LONG), plain))
            self.notes += (Found(index, Kind.HOLD, *pair) for pair in pairs)
            self._plain(index, self._outside(plain, pairs))
            if mines := self._objects(lane, MINE):
                self._mines(index, mines, self.notes[first:])
        for channel, objects in self._timeline.channels.items():
            if lane_of(channel) not in (None, *layout.lanes) and channel[0] not in HIDDEN:
                for placed in objects:
                    self._report(Fault.LANE_RANGE, f"channel {channel} is not a lane", placed)

    def _report(self, fault: Fault, message: str, placed: Placed) -> None:
        self._notices.append(Notice(fault, message, placed.source.line))

    def _objects(self, lane: str, family: str) -> list[Placed]:
        """One channel's objects. Of those at one position, the last counts."""
        kept: list[Placed] = []
        for placed in self._timeline.channels.get(channel_of(lane, family), ()):
            if not (placed.id.isalnum() and placed.id.isascii()):
                self._report(Fault.UNKNOWN_CELL, f"{placed.id!r} is not an object", placed)
                continue
            if kept and kept[-1].row == placed.row:
                self._report(Fault.SKIPPED, "a later line replaces this note", kept.pop())
            kept.append(placed)
        return kept

    def _long(
        self, objects: Sequence[Placed], plain: Sequence[Placed]
    ) -> Iterator[tuple[Placed, Placed]]:
        """The heads and tails of a lane's long notes. `plain` is its other channel."""
        return self._runs_of(objects) if self._runs else self._pairs_of(objects, plain)

    def _pairs_of(
        self, objects: Sequence[Placed], plain: Sequence[Placed]
    ) -> Iterator[tuple[Placed, Placed]]:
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

    def _runs_of(self, objects: Sequence[Placed]) -> Iterator[tuple[Placed, Placed]]:
        head = None
        for placed, following in zip(objects, [*objects[1:], None], strict=False):
            head, end_row = head or placed, self._timeline.slot_end(placed)
            if following is None or following.row > end_row:
                yield head, placed._replace(row=end_row)
                head = None

    def _outside(self, objects: list[Placed], pairs: list[tuple[Placed, Placed]]) -> list[Placed]:
        """The plain objects that no long note covers."""
        if not pairs:
            return objects
        starts, kept = [head.row for head, _ in pairs], []
        for placed in objects:
            after = bisect_right(starts, placed.row)
            if not after or placed.row > pairs[after - 1][1].row:
                kept.append(placed)
            elif placed.row > starts[after - 1] and placed is not pairs[after - 1][1]:
                message = "a note inside a long note is only played as a sound"
                self._report(Fault.SKIPPED_NOTE, message, placed)
                self.demoted.append(placed)
            # Charts double a long note's start with a plain note, for players that have none.
        return kept

    def _mines(self, lane: int, mines: Sequence[Placed], notes: Sequence[Found]) -> None:
        """beatoraja drops a mine that is on a note of its lane, or inside a long note."""
        spans = sorted((note.head.row, (note.tail or note.head).row) for note in notes)
        for mine in mines:
            after = bisect_right(spans, mine.row, key=itemgetter(0))
            if after and mine.row <= spans[after - 1][1]:
                message = "the game drops a mine that is on a note or inside a long note"
                self._report(Fault.SKIPPED_NOTE, message, mine)
            else:
                self.notes.append(Found(lane, Kind.MINE, mine))

    def _plain(self, lane: int, objects: Sequence[Placed]) -> None:
        notes, tap = self.notes, Kind.TAP
        open_note = False
        for placed in objects:
            if placed.id not in self._end_ids:
                notes.append(Found(lane, tap, placed))
                open_note = True
            elif open_note:
                notes[-1] = Found(lane, Kind.HOLD, notes[-1].head, placed)
                open_note = False
            else:
                self._report(Fault.ORPHAN_TAIL, "an #LNOBJ end follows no note", placed)
