"""Edit an .osu file: write a changed chart back, and repair its timing lines."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import ceil, floor, inf
from typing import NamedTuple

from chartkit.documents.changes import Changes, changed_values
from chartkit.documents.edits import Edit, LineEditor
from chartkit.documents.text import WRITE_POINTS, decimal
from chartkit.formats.base import Repair, WriteOptions
from chartkit.formats.osu import LAZER_SPLIT_KEYS, syntax, write
from chartkit.formats.osu.read import OsuFile
from chartkit.formats.osu.syntax import OsuDocument
from chartkit.formats.sets import Patch
from chartkit.model import Chart, Detail, Fault, Kind, Note, Notice, Retiming, Song
from chartkit.model.tempo import beat_length

# The fields of each kind of event that hold times. Other indented lines are commands.
_EVENT_TIMES = {"1": (1,), "Video": (1,), "2": (1, 2), "Break": (1, 2), "3": (1,), "L": (1,)}
_COMMAND_TIMES = (2, 3)


class _SectionEditor(LineEditor):
    def __init__(self, document: OsuDocument) -> None:
        super().__init__(document.lines)
        self.document = document
        self._new_sections: dict[str, list[str]] = {}

    def put(self, section: str, numbers: Sequence[int], lines: Sequence[str]) -> None:
        """Put `lines` in place of the lines of these numbers, or with none at the section's end."""
        self.remove(numbers)
        spans = {span.section: span for span in self.document.spans}
        if numbers:
            self.replace(numbers[0], *lines)
        elif section in spans:
            _, first, text = spans[section]
            last = first + text.rstrip().count("\n") if text.strip() else first - 1
            self.insert_after(last, lines)
        elif lines:
            self._new_sections.setdefault(section, []).extend(lines)

    def edits(self) -> list[Edit]:
        # New sections go last, after any line that was added to the file's last section.
        for section, lines in self._new_sections.items():
            self.insert_after(len(self.lines), [f"[{section}]", *lines, ""])
        return super().edits()


def patch(changes: Changes, file: OsuFile, options: WriteOptions) -> Patch:
    song, chart, document = changes.song, changes.chart, file.document
    editor = _SectionEditor(document)
    before = write.settings(changes.original_song, changes.retimed)
    for section, values in write.settings(song, chart).items():
        for key in changed_values(before[section], values):
            value, found = values[key], document.keyed.get(key.lower())
            if key == "PreviewTime" and value != "-1":
                value = str(int(value) - document.shift_ms)
            editor.put(
                section, found[:1] if found else (), [write.setting_line(section, key, value)]
            )

    if song.retiming != Retiming():
        _retime_lines(editor, song.retiming)
    # At another rate it is another map, and must not claim the online id of the original.
    if song.retiming.rate != 1 and (found := document.keyed.get("beatmapid")):
        editor.replace(found[0], "BeatmapID:0")
    events = [(at, fields[0].strip()) for at, fields in document.events]
    if song.background != changes.original_song.background == file.original.background:
        editor.put(
            "Events", [at for at, kind in events if kind == "0"], write.background_lines(song)
        )
    if chart.sounds != changes.original.sounds:
        samples = [at for at, kind in events if kind in syntax.SAMPLE_EVENTS]
        editor.put("Events", samples, write.sample_lines(chart))
    is_edited = (chart.tempo, chart.scroll) != (changes.retimed.tempo, changes.retimed.scroll)
    if is_edited or (chart.keys and _leaves_lazers_range(document, song.retiming.rate)):
        _rewrite_timing(editor, chart, song.retiming)
    if (chart.notes, chart.keys) != (changes.original.notes, changes.original.keys):
        _edit_notes(editor, changes, write.time_rounding(options))
    merged = f"lazer merges two of the {chart.keys} lanes of {chart.label}"
    return Patch(editor.edits(), warnings=[merged] * (chart.keys in LAZER_SPLIT_KEYS))


def _leaves_lazers_range(document: OsuDocument, rate: float) -> bool:
    """Whether the rate takes a tempo that lazer plays to one that it would clamp."""
    slowest, fastest = write.SLOWEST_BPM, write.LEAP_BPM
    for _, line in document.timing_lines() if rate != 1 else ():
        fields = line.split(",")
        with suppress(ValueError, IndexError, ZeroDivisionError):  # The reader has reported it.
            bpm = beat_length(float(fields[1]))  # A green line's is negative.
            if slowest <= bpm <= fastest and not slowest <= bpm * rate <= fastest:
                return True
    return False


def _retime_lines(editor: _SectionEditor, by: Retiming) -> None:
    """Move the timing points, breaks and storyboard, which keep more than the model holds."""
    document = editor.document

    def moved(text: str) -> float:
        return by.time(syntax.number(text) + document.shift_ms) - document.shift_ms

    for line_number, line in document.timing_lines():
        fields = line.split(",")
        with suppress(ValueError, IndexError):  # The reader has reported it.
            fields[0] = decimal(moved(fields[0]), 3)
            if float(fields[1]) > 0:
                fields[1] = repr(float(fields[1]) / by.rate)
            editor.replace(line_number, ",".join(fields))
    for line_number, line in document.entries("Events"):
        fields = line.split(",")
        depth = len(fields[0]) - len(fields[0].lstrip(" _"))
        with suppress(ValueError, IndexError):
            for at in _EVENT_TIMES.get(fields[0][depth:], _COMMAND_TIMES if depth else ()):
                if fields[at]:  # Commands inside a loop are timed from its start.
                    text = fields[at]
                    fields[at] = str(
                        round(syntax.number(text) / by.rate if depth > 1 else moved(text))
                    )
                    editor.replace(line_number, ",".join(fields))
    if found := document.keyed.get("bookmarks"):
        with suppress(ValueError):
            marks = ",".join(
                str(round(by.time(syntax.number(mark)))) for mark in found[1].split(",")
            )
            editor.replace(found[0], f"Bookmarks: {marks}")


def _rewrite_timing(editor: _SectionEditor, chart: Chart, by: Retiming) -> None:
    """Write the timing anew, keeping the sounds, volumes and kiai of the old lines."""
    shift_ms = editor.document.shift_ms
    old: dict[float, list[str]] = {}
    for _, line in editor.document.timing_lines():
        fields = line.split(",")
        with suppress(ValueError):  # The reader has reported it.
            sounds = [str(int(field)) for field in fields[3:6]]
            time_ms = round(by.time(syntax.number(fields[0]) + shift_ms), 3)
            old[time_ms] = [*fields[:3], *sounds, *fields[6:]]
    new: defaultdict[float, list[list[str]]] = defaultdict(list)
    for line in write.timing_lines(chart):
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
    editor.put("TimingPoints", [at for at, _ in editor.document.entries("TimingPoints")], lines)


def _edit_notes(editor: _SectionEditor, changes: Changes, whole_ms: Callable[[float], int]) -> None:
    chart, original = changes.chart, changes.original

    def stored_ms(time_ms: float) -> int:
        return whole_ms(time_ms) - editor.document.shift_ms

    editor.remove(note.origin for note in changes.notes.removed)
    for old, note in changes.notes.kept():
        if (note.as_played, note.detail, chart.keys) != (old.as_played, old.detail, original.keys):
            line = editor.lines[old.origin - 1]
            comment = line[len(line.partition("//")[0].rstrip()) :]
            changed = _changed(line, note, old, chart, original.keys, stored_ms)
            editor.replace(old.origin, changed + comment)
    # A new note goes after the one before it, which keeps the section in time order.
    for origin, notes in changes.notes.added().items():
        lines = write.object_lines(notes, chart.keys, stored_ms)
        if original.notes:
            editor.insert_after(origin or min(note.origin for note in original.notes) - 1, lines)
        else:
            editor.put("HitObjects", (), lines)


def _changed(
    line: str, note: Note, old: Note, chart: Chart, old_keys: int, stored_ms: Callable[[float], int]
) -> str:
    """`line` changed to hold `note`, with its own x, combo and sample sets where they apply."""
    fields = line.partition("//")[0].rstrip().split(",")
    bits = int(fields[3])
    if (note.lane, chart.keys) != (old.lane, old_keys):
        fields[0] = str(write.centre(note.lane, chart.keys))
    fields[2] = str(stored_ms(note.time_ms))
    if not chart.keys:  # The other modes are only ever moved in time.
        if bits & syntax.SPINNER and not bits & (syntax.CIRCLE | syntax.SLIDER):
            fields[5] = str(stored_ms(note.end_ms))
        elif bits & syntax.SLIDER:  # It must not start before the line that sets its speed.
            fields[2] = str(stored_ms(ceil(round(note.time_ms, 3))))
        return ",".join(fields)
    fresh = write.object_lines([note], chart.keys, stored_ms)[0].split(",")
    hit_sound, sample, rest = fields[4], "".join(fields[5:6]), fields[6:]
    if not bits & syntax.CIRCLE and bits & (syntax.SLIDER | syntax.SPINNER):
        sample, rest = _long_objects_sample(fields, is_slider=bool(bits & syntax.SLIDER)), []
    elif not bits & syntax.CIRCLE:
        sample = sample.partition(":")[2]
    if note.detail != old.detail:  # The model holds all but the two sample sets and their index.
        new = write.sample_field(note.detail or Detail()).split(":")
        sets = [each or "0" for each in (*sample.split(":"), "", "")[:3]]
        hit_sound, sample = fresh[4], ":".join(sets + new[3:])
    ending = f"{stored_ms(note.end_ms)}:{sample}" if note.kind is Kind.HOLD else sample
    bits &= ~(syntax.CIRCLE | syntax.HOLD | syntax.SLIDER | syntax.SPINNER)
    return ",".join([*fields[:3], str(bits | int(fresh[3])), hit_sound, ending, *rest])


def _long_objects_sample(fields: list[str], is_slider: bool) -> str:
    """The sample of a slider or spinner. A slider's head may have sample sets of its own."""
    sample = ("".join(fields[10:11] if is_slider else fields[6:7]) or write.NO_SAMPLE).split(":")
    head = "".join(fields[9:10]).partition("|")[0].split(":") if is_slider else []
    if len(head) == 2 and head != ["0", "0"]:
        sample[:2] = head
    return ":".join(sample)


_UNINHERITED = 6
# The fields after the beat length, for a line of an old version that stops short.
_DEFAULTS = ("4", "0", "0", "100", "1", "0")
_LONGEST_BAR_MS = 60_000


class _Point(NamedTuple):
    line: int
    time_ms: float
    beat_ms: float
    is_red: bool
    fields: list[str]


def _points(song: Song) -> Iterator[_Point]:
    """The timing lines that the reader could read."""
    skipped = {n.line for n in song.notices if n.fault is Fault.SKIPPED}
    for line, text in OsuFile.of(song).document.timing_lines():
        if line not in skipped:
            fields, beat_ms = text.split(","), 0.0
            with suppress(ValueError):
                beat_ms = float(fields[1])
            is_red = len(fields) <= _UNINHERITED or fields[_UNINHERITED].strip().startswith("1")
            if not is_red or beat_ms < 0 or 0 < beat_ms < inf:
                yield _Point(
                    line, syntax.number(fields[0]), beat_ms, is_red and beat_ms > 0, fields
                )


def _all_fields(fields: list[str]) -> list[str]:
    return [*fields, *_DEFAULTS[len(fields) - 2 :]]


def _sounds(fields: list[str]) -> list[str]:
    """The sample set, its index, the volume and kiai."""
    return [field.strip() for field in (*fields[3:_UNINHERITED], fields[7])]


def _repair_bad_reds(song: Song, notices: Sequence[Notice]) -> list[Edit]:
    document, bad = OsuFile.of(song).document, {notice.line for notice in notices}
    editor, points = LineEditor(document.lines), {point.line: point for point in _points(song)}
    editor.remove(bad)
    in_force = None
    for line, text in document.timing_lines():
        fields = _all_fields(text.split(","))
        if line in bad and line in points:
            editor.replace(
                line, ",".join([*fields[:_UNINHERITED], "0", *fields[_UNINHERITED + 1 :]])
            )
        elif line in bad and in_force and _sounds(fields) != _sounds(_all_fields(in_force.fields)):
            speed = "-100" if in_force.is_red else in_force.fields[1]
            editor.replace(
                line, ",".join([fields[0], speed, *fields[2:_UNINHERITED], "0", fields[7]])
            )
        in_force = points.get(line, in_force)
    return editor.edits()


def _ties(song: Song) -> dict[int, tuple[int, bool]]:
    """For each line that ties with an earlier one: the line with no effect, and if they match."""
    lines = OsuFile.of(song).document.lines
    counting: dict[tuple[float, bool], int] = {}
    latest: dict[tuple[float, bool], str] = {}
    ties = {}
    red_ms = None  # The time of the red line in this run of lines that share one.
    for line, time_ms, _, is_red, _ in _points(song):
        key, text = (time_ms, is_red), lines[line - 1].strip()
        is_copy, latest[key] = latest.get(key) == text, text
        if is_red and time_ms == red_ms:
            ties[line] = line, is_copy
            continue
        if key in counting:
            ties[line] = counting[key], is_copy and lines[counting[key] - 1].strip() == text
        counting[key] = line
        red_ms = time_ms if is_red or time_ms == red_ms else None
    return ties


def _untie(song: Song, notices: Sequence[Notice]) -> list[Edit]:
    editor, ties = LineEditor(OsuFile.of(song).document.lines), _ties(song)
    editor.remove(ties[notice.line][0] for notice in notices)
    return editor.edits()


def _write_points(song: Song, notices: Sequence[Notice]) -> list[Edit]:
    document = OsuFile.of(song).document
    editor, timing = LineEditor(document.lines), dict(document.timing_lines())
    for notice in notices:
        line = document.lines[notice.line - 1]
        read_as = timing.get(notice.line) or line.replace(",", ".", 1)
        editor.replace(notice.line, read_as + line[len(read_as) :])
    return editor.edits()


def _seed(song: Song, notices: Sequence[Notice]) -> list[Edit]:
    """Repeat the first red line whole bars earlier. It stays too, as it resets the speed."""
    points = list(_points(song))
    red = min((point for point in points if point.is_red), key=lambda point: point.time_ms)
    first_ms = min(point.time_ms for point in points)
    bar_ms = red.beat_ms * song.charts[0].tempo.changes[0].meter.beats
    if 1 <= bar_ms <= _LONGEST_BAR_MS:
        first_ms = red.time_ms - ceil((red.time_ms - first_ms) / bar_ms) * bar_ms
    seed = ",".join([decimal(floor(first_ms * 1000) / 1000, 3), *red.fields[1:]])
    editor = LineEditor(OsuFile.of(song).document.lines)
    editor.insert_after(points[0].line - 1, [seed])
    return editor.edits()


_BAD_RED = Repair(
    "make it a green line if it sets a speed or sounds, or else remove it", True, _repair_bad_reds
)
_UNTIE = Repair("remove the line that has no effect", True, _untie)
_SEED = Repair("add a copy of the first red line, a whole number of bars earlier", True, _seed)
_WRITE_POINTS = Repair(WRITE_POINTS, False, _write_points)


def _is_plain_bad_red(line: str) -> bool:
    """Whether a red line has no comment, and its beat length is a number, though no tempo."""
    with suppress(ValueError):
        return syntax.number(line.split(",")[1], inf) <= 0 and "//" not in line
    return False


def repairs(song: Song, bpm: float | None) -> Iterator[tuple[Notice, Repair]]:
    document, faults = OsuFile.of(song).document, {notice.fault for notice in song.notices}
    ties = _ties(song) if Fault.TIED_TIMING in faults else {}
    ambiguous = {at for at, line in document.timing_lines() if syntax.timing_readings(line)}
    for notice in song.notices:
        at = notice.line
        if notice.fault is Fault.DECIMAL_COMMA and at not in ambiguous:
            yield notice, _WRITE_POINTS
        elif ambiguous:  # The timing was not read as it was meant, so no repair can build on it.
            continue
        elif notice.fault is Fault.LATE_SEED:
            yield notice, _SEED
        elif notice.fault is Fault.TIED_TIMING and at in ties:
            yield notice, _UNTIE._replace(safe=ties[at][1])
        # A bad red line that is the only one is the author's one clue to the tempo.
        elif notice.fault is Fault.BAD_BPM and Fault.NO_TEMPO not in faults:
            is_safe = (
                _is_plain_bad_red(document.lines[at - 1]) and Fault.DECIMAL_COMMA not in faults
            )
            yield notice, _BAD_RED._replace(safe=is_safe)
