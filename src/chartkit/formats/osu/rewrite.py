"""Write a chart back over the .osu file that it came from, touching only the lines that changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from chartkit.formats.osu.attachment import OsuFile
from chartkit.formats.osu.header import background_lines, sample_lines, setting_line, settings
from chartkit.formats.osu.objects import CIRCLE, HOLD, SLIDER, SPINNER, centre, object_lines
from chartkit.formats.osu.points import timing_lines
from chartkit.formats.osu.syntax import SAMPLE_EVENTS, Document, number
from chartkit.formats.text import decimal
from chartkit.model import Chart, Kind, Note, Retiming, Song
from chartkit.model.retime import retime_chart

# The fields of each kind of event that hold times. Other indented lines are commands.
_EVENT_TIMES = {"1": (1,), "Video": (1,), "2": (1, 2), "Break": (1, 2), "3": (1,), "L": (1,)}
_COMMAND_TIMES = (2, 3)


class _Edits:
    """Changes to a document by line number, made all at once so that the numbers hold."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.replaced: dict[int, list[str]] = {}
        self.appended: defaultdict[str, list[str]] = defaultdict(list)

    def swap(self, section: str, line_numbers: Iterable[int], lines: list[str]) -> None:
        """Put `lines` where the first of `line_numbers` was, and drop the others."""
        line_numbers = list(line_numbers)
        self.replaced.update({line_number: [] for line_number in line_numbers})
        if line_numbers:
            self.replaced[line_numbers[0]] = lines
        else:
            self.appended[section] += lines

    def result(self) -> list[str]:
        old = self.document.lines
        lines = [self.replaced.get(at, [line]) for at, line in enumerate(old, 1)]
        ends = {name: (first, last) for name, first, last in self.document.spans}
        for section, added in self.appended.items():
            first, last = ends.get(section, (0, 0))
            while last >= first > 0 and not old[last - 1].strip():
                last -= 1
            if last:
                lines[last - 1] = lines[last - 1] + added
            elif added:
                lines.append([f"[{section}]", *added, ""])
        return [line for group in lines for line in group]


def rewrite(song: Song, chart: Chart, file: OsuFile, whole_ms: Callable[[float], int]) -> list[str]:
    edits = _Edits(file.document)
    was = retime_chart(file.original.charts[0], song.retiming)
    first = file.baseline(song)
    before = settings(replace(first, audio=file.original.audio), was)
    for section, values in settings(song, chart).items():
        for key, value in values.items():
            if value != before[section][key]:
                if key == "PreviewTime" and value != "-1":
                    value = str(int(value) - file.document.shift_ms)
                found = file.document.keyed.get(key.lower())
                edits.swap(section, found[:1] if found else (), [setting_line(section, key, value)])

    if song.retiming != Retiming():
        _retime_lines(edits, song.retiming)
    events = [(at, line.partition(",")[0].strip()) for at, line in file.document.entries("Events")]
    if song.background != first.background == file.original.background:
        edits.swap("Events", (at for at, kind in events if kind == "0"), background_lines(song))
    if chart.sounds != file.original.charts[0].sounds:
        edits.swap(
            "Events", (at for at, kind in events if kind in SAMPLE_EVENTS), sample_lines(chart)
        )
    if (chart.tempo, chart.scroll) != (was.tempo, was.scroll):
        _retempo(edits, chart, song.retiming)
    _rewrite_notes(edits, chart, file.original.charts[0], whole_ms)
    return edits.result()


def _retime_lines(edits: _Edits, by: Retiming) -> None:
    """Move the timing points, breaks and storyboard, which keep more than the model holds."""
    document = edits.document

    def moved(text: str) -> float:
        return by.time(number(text) + document.shift_ms) - document.shift_ms

    for line_number, line in document.timing_lines():
        fields = line.split(",")
        with suppress(ValueError, IndexError):  # The reader has reported it.
            fields[0] = decimal(moved(fields[0]), 3)
            if float(fields[1]) > 0:
                fields[1] = repr(float(fields[1]) / by.rate)
            edits.replaced[line_number] = [",".join(fields)]
    for line_number, line in document.entries("Events"):
        fields = line.split(",")
        depth = len(fields[0]) - len(fields[0].lstrip(" _"))
        with suppress(ValueError, IndexError):
            for at in _EVENT_TIMES.get(fields[0][depth:], _COMMAND_TIMES if depth else ()):
                if fields[at]:  # Commands inside a loop are timed from its start.
                    text = fields[at]
                    fields[at] = str(round(number(text) / by.rate if depth > 1 else moved(text)))
                    edits.replaced[line_number] = [",".join(fields)]
    if found := document.keyed.get("bookmarks"):
        with suppress(ValueError):
            marks = ",".join(str(round(by.time(number(mark)))) for mark in found[1].split(","))
            edits.replaced[found[0]] = [f"Bookmarks: {marks}"]


def _retempo(edits: _Edits, chart: Chart, by: Retiming) -> None:
    """Write the timing anew, keeping the sounds, volumes and kiai of the old lines."""
    shift_ms = edits.document.shift_ms
    old: dict[float, list[str]] = {}
    for _, line in edits.document.timing_lines():
        fields = line.split(",")
        with suppress(ValueError):  # The reader has reported it.
            sounds = [str(int(field)) for field in fields[3:6]]
            time_ms = round(by.time(number(fields[0]) + shift_ms), 3)
            old[time_ms] = [*fields[:3], *sounds, *fields[6:]]
    new: defaultdict[float, list[list[str]]] = defaultdict(list)
    for line in timing_lines(chart):
        new[float(line.split(",")[0])].append(line.split(","))
    lines: list[str] = []
    sounds, kiai, green_length = ["1", "0", "100"], "0", "-100"
    for time_ms in sorted({*old, *new}):
        before = sounds, kiai
        if len(old.get(time_ms, ())) > 7:
            sounds, kiai = old[time_ms][3:6], old[time_ms][7]
        points = new.get(time_ms, [])
        if lines and not points and before != (sounds, kiai):  # A green line has to carry them.
            points = [["", green_length, "4", "", "", "", "0"]]
        for _, length, beats, _, _, _, is_red, *_ in points:
            green_length = length if is_red == "0" else "-100"
            time = decimal(time_ms - shift_ms, 3)
            lines.append(",".join([time, length, beats, *sounds, is_red, kiai]))
    edits.swap("TimingPoints", (at for at, _ in edits.document.entries("TimingPoints")), lines)


def _rewrite_notes(
    edits: _Edits, chart: Chart, was: Chart, whole_ms: Callable[[float], int]
) -> None:
    if chart.notes == was.notes and chart.keys == was.keys:
        return
    shift_ms = edits.document.shift_ms

    def stored_ms(time_ms: float) -> int:
        return whole_ms(time_ms) - shift_ms

    unclaimed = {note.origin: note for note in was.notes}
    line_number, early = 0, []
    for note in chart.notes:
        old = unclaimed.pop(note.origin, None)
        if old is None:
            # A new note goes after the one before it, which keeps the section in time order.
            fresh = object_lines([note], chart.keys, stored_ms)
            if line_number:
                edits.replaced.setdefault(line_number, [edits.document.lines[line_number - 1]])
                edits.replaced[line_number] += fresh
            else:
                early += fresh
            continue
        line_number = note.origin
        if note[:4] != old[:4] or note.detail != old.detail or chart.keys != was.keys:
            line = edits.document.lines[line_number - 1]
            comment = line[len(line.partition("//")[0].rstrip()) :]
            changed = _changed(line, note, old, chart, was.keys, stored_ms)
            edits.replaced[line_number] = [changed + comment]
    edits.replaced.update({line_number: [] for line_number in unclaimed})
    if early and was.notes:
        first = min(note.origin for note in was.notes)
        edits.replaced[first] = early + edits.replaced.get(first, [edits.document.lines[first - 1]])
    else:
        edits.appended["HitObjects"] += early


def _changed(
    line: str, note: Note, old: Note, chart: Chart, old_keys: int, stored_ms: Callable[[float], int]
) -> str:
    """`line` changed to hold `note`, with its own x, combo and sample sets where they apply."""
    fields = line.partition("//")[0].rstrip().split(",")
    bits = int(fields[3])
    if (note.lane, chart.keys) != (old.lane, old_keys):
        fields[0] = str(centre(note.lane, chart.keys))
    fields[2] = str(stored_ms(note.time_ms))
    if not chart.keys:  # The other modes are only ever moved in time.
        if bits & SPINNER and not bits & (CIRCLE | SLIDER):
            fields[5] = str(stored_ms(note.end_ms))
        return ",".join(fields)
    fresh = object_lines([note], chart.keys, stored_ms)[0].split(",")
    if note.detail != old.detail or (not bits & CIRCLE and bits & (SLIDER | SPINNER)):
        return ",".join(fields[:3] + fresh[3:])
    sample = "".join(fields[5:6])
    sample = sample if bits & CIRCLE else sample.partition(":")[2]
    ending = f"{stored_ms(note.end_ms)}:{sample}" if note.kind is Kind.HOLD else sample
    bits = bits & ~(CIRCLE | HOLD) | int(fresh[3])
    return ",".join([*fields[:3], str(bits), fields[4], ending, *fields[6:]])
