"""From the objects of each lane to notes: pairing the ends of long notes, in all three styles."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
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
            pairs = list(self._long(self._objects(lane, LONG)))
            self.notes += (Found(index, Kind.HOLD, *pair) for pair in pairs)
            self._plain(index, self._outside(self._objects(lane, PLAIN), pairs))
            self.notes += (Found(index, Kind.MINE, mine) for mine in self._objects(lane, MINE))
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

    def _long(self, objects: Sequence[Placed]) -> Iterator[tuple[Placed, Placed]]:
        if not self._runs:
            yield from zip(objects[::2], objects[1::2], strict=False)
            if len(objects) % 2:
                self._report(Fault.UNCLOSED_HOLD, "a long note never ends", objects[-1])
            return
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
            elif placed.row > starts[after - 1]:
                message = "a note inside a long note is only played as a sound"
                self._report(Fault.SKIPPED_NOTE, message, placed)
                self.demoted.append(placed)
            # Charts double a long note's start with a plain note, for players that have none.
        return kept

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
