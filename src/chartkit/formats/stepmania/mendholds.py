"""Mend unclosed heads and orphan tails in note data, by changing single cells."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from chartkit.formats._lines import line_of
from chartkit.formats.base import Damage, Repair
from chartkit.formats.stepmania.attachment import SimChart
from chartkit.formats.stepmania.notedata import CELL, HEADS, KINDS, TAIL
from chartkit.model import Fault, Notice, Song

_FAULTS = (Fault.UNCLOSED_HOLD, Fault.ORPHAN_TAIL)

# Note data can share a line with the end of its header, or with the next measure.
_ROW = re.compile(r"[^\s,;:&][^,;:&]*+(?!:)")


class _Broken(NamedTuple):
    """A head or tail that the game drops. A head and a tail with a note between are `partners`."""

    notice: Notice
    lane: int
    partners: bool


def _broken(song: Song) -> list[_Broken]:
    """Notices do not give the lane, so this pairs them with the note data's own, in one order."""
    notices = iter([notice for notice in song.notices if notice.fault in _FAULTS])
    faulty = {notice.chart for notice in song.notices if notice.fault in _FAULTS}
    broken: list[_Broken] = []
    for chart in song.charts:
        file = chart.attachment
        for part in file.parts if isinstance(file, SimChart) and chart.label in faulty else ():
            faults = [each for each in part.read(chart.keys, ())[2] if each[0] in _FAULTS]
            by_lane = sorted(faults, key=lambda each: (each[2], each[1]))
            partners = {
                each
                for head, tail in pairwise(by_lane)
                if (head[0], tail[0]) == _FAULTS and head[2] == tail[2]
                for each in (head, tail)
            }
            broken += (_Broken(next(notices), each[2], each in partners) for each in faults)
    return broken


class _Sheet:
    """A file's lines, with a cell found by its line number and lane."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")

    def cells(self, number: int, lane: int) -> Iterator[tuple[int, str]]:
        """The place in its line and the character of that lane's cell in each row of the line."""
        for row in _ROW.finditer(self.lines[number - 1].partition("//")[0]):
            for cell in list(CELL.finditer(row[0]))[lane : lane + 1]:
                at = cell.start() + (len(cell[1]) > 1)  # A pump fork's cell opens with a brace.
                yield row.start() + at, row[0][at]

    def put(self, number: int, at: int, char: str) -> None:
        line = self.lines[number - 1]
        self.lines[number - 1] = line[:at] + char + line[at + 1 :]

    def swap(self, broken: _Broken, old: str, new: str) -> None:
        number = line_of(broken.notice)
        for at, char in self.cells(number, broken.lane):
            if char in old:
                self.put(number, at, new)
                return

    def close(self, head: _Broken) -> None:
        """Put a tail in the last empty cell before the next note, or else make a tap."""
        free = None
        for number in range(line_of(head.notice) + 1, len(self.lines) + 1):
            for at, char in self.cells(number, head.lane):
                if char in KINDS:
                    return self.put(*free, TAIL) if free else self.swap(head, HEADS, "1")
                free = (number, at) if char == "0" else free
        return None


def _mend(damage: Damage) -> str:
    sheet, wanted = _Sheet(damage.source.text), set(damage.notices)
    broken = _broken(damage.song)
    for each in (each for each in broken if each.notice in wanted):
        if each.notice.fault is Fault.ORPHAN_TAIL:
            sheet.swap(each, TAIL, "0")
        elif each.partners:
            sheet.close(each)
        else:
            sheet.swap(each, HEADS, "1")
    return "\n".join(sheet.lines)


_REPAIRS = {
    (Fault.ORPHAN_TAIL, False): Repair("remove the tail", True, _mend),
    (Fault.ORPHAN_TAIL, True): Repair("end its hold before the note in between", False, _mend),
    (Fault.UNCLOSED_HOLD, False): Repair("make it a tap", False, _mend),
    (Fault.UNCLOSED_HOLD, True): Repair("end its hold before the note in between", False, _mend),
}


def offer_for_holds(song: Song) -> Iterator[tuple[Notice, Repair]]:
    # An unknown cell may be the head of some fork's hold, which these tails may end.
    forked = {notice.chart for notice in song.notices if notice.fault is Fault.UNKNOWN_CELL}
    for notice, _, partners in _broken(song):
        if notice.chart not in forked:
            yield notice, _REPAIRS[notice.fault, partners]
