"""Change the lines of a BMS file where they stand."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter

from chartkit.formats._beats import share_at
from chartkit.formats.bms.attachment import BmsFile, file_name
from chartkit.formats.bms.body import MINE_DAMAGE, Carried, sample_id
from chartkit.formats.bms.lanes import LONG, MINE, channel_of, detect, lane_of, mark_line
from chartkit.formats.bms.measures import Table, single_line
from chartkit.formats.bms.objects import Found
from chartkit.formats.bms.syntax import REST, DataLine
from chartkit.formats.bms.timeline import MEASURES, Placed
from chartkit.formats.text import decimal
from chartkit.model import Chart, Kind, Note


class Edits:
    """Changes to a script by line number, made all at once so that the numbers hold."""

    def __init__(self, file: BmsFile) -> None:
        self.script = script = file.script
        self.replaced: dict[int, str | None] = {}
        self.before: defaultdict[int, list[str]] = defaultdict(list)
        self._slots: dict[DataLine, list[str]] = {}
        firsts = [line.line for line in script.data[:1]] + [e[2].line for e in script.entries[:1]]
        # New headers go after the old ones, and outside any random block.
        self.top = min([*firsts, *script.control_lines[:1], len(script.lines)])

    def header(self, name: str, value: str) -> None:
        if name in self.script.headers:
            self.replaced[self.script.headers[name].line] = f"#{name} {value}"
        elif value:
            self.before[self.top].append(f"#{name} {value}")

    def drop(self, lines: Iterable[int]) -> None:
        self.replaced |= dict.fromkeys(lines)

    def erase(self, placed: Placed) -> None:
        line = placed.source
        if line not in self._slots:
            self._slots[line] = [line.data[at : at + 2] for at in range(0, len(line.data), 2)]
        self._slots[line][placed.slot] = REST

    def result(self) -> list[str]:
        for (at, measure, channel, _), slots in self._slots.items():
            self.replaced[at] = f"#{measure:03}{channel}:{''.join(slots)}"
        lines: list[str] = []
        for at, old in enumerate(self.script.lines, 1):
            line = self.replaced.get(at, old)
            lines += self.before.get(at, ())
            lines += [] if line is None else [line]
        return lines


def patch(
    edits: Edits, chart: Chart, file: BmsFile, carried: Carried, suffix: str, tolerance_ms: float
) -> bool:
    """Make the changes to a chart whose timing stands. False, with none made, if they don't fit."""
    script, original = file.script, file.original.charts[0]
    samples = Table("WAV", carried.ids, carried.samples, carried.reserved)
    gone = {note.origin: note for note in original.notes}
    added: list[tuple[int, str]] = []
    for note in chart.notes:
        old, stored = gone.get(note.origin), carried.note_ids.get(note.origin)
        if note.kind is Kind.MINE:
            key = stored or MINE_DAMAGE
        else:
            key = sample_id(samples, note.detail.sample if note.detail else "", stored)
        if old and old[:4] == note[:4] and key == stored:
            del gone[note.origin]
        elif lines := _lines(note, key, file, tolerance_ms):
            added += ((file.locate(note) or edits.top, line) for line in lines)
        else:
            return False
    if (gone or added) and script.value("LNTYPE") == "2":
        return False

    erased = _spelling(filter(None, map(file.found_of, gone.values())), file)
    if erased is None:
        return False
    for placed in erased:
        edits.erase(placed)
    for at, line in added:
        edits.before[at].append(line)
    for key, name in samples.values.items():
        entry = script.tables["WAV"].get(key)
        if entry and name != file_name(entry.text):
            edits.replaced[entry.line] = f"#WAV{key} {name}"
        elif name and not entry:
            edits.before[edits.top].append(f"#WAV{key} {name}")
    if chart.tempo.seeded and not original.tempo.seeded:
        edits.header("BPM", decimal(chart.tempo.changes[0].bpm))

    # With fewer notes, or under another suffix, the file could pass for another key count.
    channels = [name for name, objects in file.timeline.channels.items() if set(objects) - erased]
    used = {lane for lane in map(lane_of, channels + [line[4:6] for _, line in added]) if lane}
    if detect(script, used, suffix) != file.layout:
        edits.drop([script.mark.line])
        edits.before[edits.top].append(mark_line(file.layout, file.song.id if file.song else None))
    return True


def _spelling(notes: Iterable[Found], file: BmsFile) -> set[Placed] | None:
    """The objects of `notes`, with those that they replaced, which would otherwise come back.

    None if a long note covers plain ones: they have become sounds, and have to move channel.
    """
    objects: set[Placed] = set()
    for lane, _, head, tail in notes:
        plain = file.layout.lanes[lane]
        if tail and head.source.channel != plain and _between(file, plain, head.row, tail.row):
            return None
        for end in filter(None, (head, tail)):
            objects.update(_between(file, end.source.channel, end.row, end.row))
    return objects


def _between(file: BmsFile, channel: str, first: float, last: float) -> list[Placed]:
    objects, row = file.timeline.channels.get(channel, []), itemgetter(0)
    return objects[bisect_left(objects, first, key=row) : bisect_right(objects, last, key=row)]


def _lines(note: Note, key: str, file: BmsFile, tolerance_ms: float) -> list[str]:
    """The lines that add a note; none if it has no place in the file's measures."""
    lane, found = file.layout.lanes[note.lane], file.found_of(note)
    objects = [(note.time_ms, channel_of(lane, MINE) if note.kind is Kind.MINE else lane, key)]
    if note.kind is Kind.HOLD:
        if found and found.tail and found.tail.source.channel[0] not in LONG:
            objects.append((note.end_ms, lane, found.tail.id))
        else:
            objects = [(t, channel_of(lane, LONG), key) for t in (note.time_ms, note.end_ms)]
    tempo, timeline, lines = file.original.charts[0].tempo, file.timeline, []
    for time_ms, channel, each in objects:
        row = round(tempo.row_at(time_ms), 6)
        measure = bisect_right(timeline.starts, row) - 1
        if not 0 <= measure < MEASURES - 1 or abs(tempo.time_at(row) - time_ms) > tolerance_ms:
            return []
        first, rows = timeline.starts[measure], timeline.lengths[measure]
        share = share_at(tempo, time_ms, first, rows, tolerance_ms / 4)
        lines.append(single_line(measure, share, channel, each))
    return lines
