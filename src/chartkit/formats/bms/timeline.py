"""Where the objects of the data lines fall, and the tempo and scrolling that they set."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

from chartkit import limits
from chartkit.formats._beats import meter_of_rows
from chartkit.formats._keyframes import zooms_from_keyframes
from chartkit.formats.bms.syntax import DataLine, Script, number
from chartkit.model import Fault, Notice, Pause, ScrollTrack, TempoMap
from chartkit.model.beats import ROWS_PER_MEASURE, merged_changes, row_length
from chartkit.model.beatscroll import track_from_factors

MEASURES = 1000
BACKGROUND, LENGTH, HEX_BPM, BPM, STOP, SCROLL, SPEED = "01", "02", "03", "08", "09", "SC", "SP"
TABLE_OF_CHANNEL = {BPM: "BPM", STOP: "STOP", SCROLL: "SCROLL", SPEED: "SPEED"}

# What Angolmois plays a file with no #BPM at. beatoraja refuses one.
_FALLBACK_BPM = 130.0
_SLOWEST_BPM = 1e-9
_OBJECT = re.compile(r"(?:00)*+(..)")
# Rows are rounded so that one position is one number, however its line divides the measure.
_PLACES = 7


class Placed(NamedTuple):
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
        self.channels: defaultdict[str, list[Placed]] = defaultdict(list)
        count = 0
        for line in script.data:
            if line.channel != LENGTH:
                count += len(line.data) // 2 - line.data.count("00")
                limits.check(count, 2 * limits.NOTES, "objects")
                self.channels[line.channel] += self._objects(line)
        for objects in self.channels.values():
            objects.sort(key=itemgetter(0))

    def _set_length(self, line: DataLine) -> None:
        rows = round((number(line.data) or 0) * ROWS_PER_MEASURE, _PLACES)
        if rows > 0:
            self.lengths[line.measure] = rows
        else:
            message = f"a measure's length must be a number above 0, not {line.data[:20]!r}"
            self._notices.append(Notice(Fault.SKIPPED, message, line.line))

    def _objects(self, line: DataLine) -> list[Placed]:
        data, count = self._script.fold(line.data), len(line.data) // 2
        start, length = self.starts[line.measure], self.lengths[line.measure]
        objects = []
        at = 0
        while found := _OBJECT.match(data, at):
            at = found.end()
            slot = at // 2 - 1
            objects.append(
                Placed(round(start + slot / count * length, _PLACES), found[1], line, slot)
            )
        return objects

    def slot_end(self, placed: Placed) -> float:
        """The row of the slot after an object's."""
        _, measure, _, data = placed.source
        share = (placed.slot + 1) / (len(data) // 2)
        return round(self.starts[measure] + share * self.lengths[measure], _PLACES)

    def _values(self, channel: str) -> Iterator[tuple[Placed, float]]:
        """The number that each object of a timing channel stands for."""
        name = TABLE_OF_CHANNEL.get(channel, "")
        for placed in self.channels.get(channel, ()):
            value: float | None
            if name:
                entry = self._script.tables[name].get(placed.id)
                value = number(entry.text) if entry else None
            else:
                value = int(placed.id, 16) if re.fullmatch("(?i)[0-9A-F]{2}", placed.id) else None
            if value is not None:
                yield placed, value
            else:
                fault = f"#{name}{placed.id} gives no number" if name else f"{placed.id} is not hex"
                message = f"{fault}, so the object is ignored"
                self._notices.append(Notice(Fault.SKIPPED, message, placed.source.line))

    def _bpms(self) -> dict[float, float]:
        """By row. Where both channels give one, the later line counts."""
        header = self._script.headers.get("BPM")
        given = [(header.line, 0.0, number(header.text) or 0.0)] if header else []
        changes = (*self._values(HEX_BPM), *self._values(BPM))
        given += sorted((placed.source.line, placed.row, bpm) for placed, bpm in changes)
        bpms = {}
        for line, row, bpm in given:
            if bpm >= _SLOWEST_BPM:
                bpms[row] = float(bpm)
            else:
                message = "a BPM that is not a number above 0 is ignored"
                self._notices.append(Notice(Fault.BAD_BPM, message, line))
        if 0 not in bpms:
            message = f"there is no #BPM to start with; {_FALLBACK_BPM:g} was taken"
            self._notices.append(Notice(Fault.LATE_SEED if bpms else Fault.NO_TEMPO, message))
        return bpms

    def tempo(self) -> TempoMap:
        """The tempo map, with measure 0 at time 0."""
        bpms, stops = self._bpms(), {placed.row: abs(n) for placed, n in self._values(STOP)}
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
        factors = [(placed.row, factor) for placed, factor in self._values(SCROLL)]
        spacing = [(tempo.time_at(placed.row), factor) for placed, factor in self._values(SPEED)]
        if spacing:  # The first spacing holds from the start.
            spacing.insert(0, (tempo.start_ms, spacing[0][1]))
        return track_from_factors(tempo, end_ms, factors, zooms_from_keyframes(spacing))
