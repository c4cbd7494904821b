"""Fix a Psych chart in its own file and dialect: its notes, tempo, padding, sections and lanes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any

from chartkit.documents.changes import NoteChanges
from chartkit.documents.edits import Edit
from chartkit.documents.json_edits import JsonEditor
from chartkit.documents.json_values import Json, list_of, number, tidy
from chartkit.documents.source import Source
from chartkit.formats.base import FileEdits, Repair
from chartkit.formats.funkin.common import FunkinFile, pair_sides
from chartkit.formats.funkin.psych.events import is_event_note, move_entry
from chartkit.formats.funkin.psych.fps_plus import FpsPlusFile, edit_chart
from chartkit.formats.funkin.psych.layout import events_file
from chartkit.formats.funkin.psych.rewrite import ConvertedChart, WriteStyle
from chartkit.formats.funkin.psych.sections import extend, is_unreadable, seed, stamp_tempo
from chartkit.formats.funkin.psych.syntax import Dialect, Lanes, PsychFile, body_of
from chartkit.formats.funkin.psych.timing import read_timing, sections_of
from chartkit.formats.funkin.writing import sustain_to_write
from chartkit.model import Fault, Notice, Song
from chartkit.timing.funkin_grid import same_grid, stored_bpm

_TreeRepair = Callable[[Json, PsychFile, Sequence[Notice]], None]


def patch(song: Song) -> list[Edit]:
    """A fix may give the chart its first tempo, and move, resize or remove notes."""
    return _patched(song).edits()


def _patched(song: Song) -> JsonEditor:
    (pair,), file = pair_sides(song.charts), FunkinFile.of(song)
    editor = file.stored_json.editor()
    if isinstance(file, FpsPlusFile):
        edit_chart(editor.root, pair, file)
        return editor
    file, body, tempo = PsychFile.of(song), body_of(editor.root), pair.lead.tempo
    if not same_grid(file.tempo, tempo):
        stamp_tempo(body, read_timing(body, file.offset_ms, []), tempo, file.offset_ms)
    if tempo.seeded:
        seed(body, tempo.changes[0].bpm)

    original = (note for chart in file.original for note in chart.notes)
    changes = NoteChanges(original, [note for chart in pair.charts for note in chart.notes])
    lists = [list_of(section.get("sectionNotes")) for section in sections_of(body)]
    entries = list(chain.from_iterable(lists))
    for old, note in changes.kept():
        entry = entries[old.origin - 1]
        if note.time_ms != old.time_ms:
            entry[0] = tidy(note.time_ms + file.offset_ms)
        if note != old:
            stored = file.sustains.get(old.origin, 0)
            if (length := sustain_to_write(note, stored)) != stored:
                entry[2:3] = [length]
    _remove_entries(lists, (entries[note.origin - 1] for note in changes.removed))
    return editor


def shift(song: Song, source: Source) -> list[FileEdits]:
    """Psych 1.0 has an offset. An earlier chart is moved whole, and opens at another tempo.

    In Kade and the other forks only the notes move, since each has its own rules for tempo.
    """
    (pair,), file = pair_sides(song.charts), FunkinFile.of(song)
    if type(file) is not PsychFile or file.dialect is Dialect.KADE:
        return [(source, patch(song))]
    editor = _patched(song) if file.dialect is Dialect.LEGACY else file.stored_json.editor()
    if file.dialect is Dialect.V1:
        body_of(editor.root)["offset"] = tidy(file.offset_ms - song.retiming.shift_ms)
    elif file.dialect is Dialect.LEGACY:
        _lengthen_first_section(body_of(editor.root), file, song.retiming.shift_ms)
    else:
        converted = ConvertedChart(song, pair, file, WriteStyle(absolute=False, reach_ms=0))
        editor.root = converted.chart(takes_shared_events=False)[0]
    return [(source, editor.edits())]


def shift_shared_events(song: Song, source: Source) -> list[FileEdits]:
    file, beside = FunkinFile.of(song), events_file(source)
    if type(file) is not PsychFile or not (beside and file.events_file):
        return []
    editor = file.events_file.editor()
    body = body_of(editor.root)
    notes = (e for section in sections_of(body) for e in list_of(section.get("sectionNotes")))
    for entry in (*list_of(body.get("events")), *filter(is_event_note, notes)):
        move_entry(entry, song.retiming)
    return [(beside, editor.edits())]


def _lengthen_first_section(body: Json, file: PsychFile, by_ms: float) -> None:
    """The base game takes every section to be four beats long, so none can be added or cut."""
    sections, timing = sections_of(body), read_timing(body, file.offset_ms, [])
    if (
        len(sections) > 1
        and abs(by_ms) < (length_ms := timing.edges_ms[1] - timing.edges_ms[0]) / 2
    ):
        first_bpm = stored_bpm(timing.bpm(0) * length_ms / (length_ms + by_ms))
        sections[1].update(changeBPM=True, bpm=stored_bpm(timing.bpm(1)))
        sections[0].update(changeBPM=True, bpm=first_bpm)


def _remove_entries(lists: Iterable[list[Any]], entries: Iterable[object]) -> None:
    if removed := set(map(id, entries)):
        for each in lists:
            each[:] = (entry for entry in each if id(entry) not in removed)


def _tree_repair(action: str, safe: bool, change: _TreeRepair) -> Repair:
    def edits(song: Song, notices: Sequence[Notice]) -> list[Edit]:
        file = PsychFile.of(song)
        editor = file.stored_json.editor()
        change(body_of(editor.root), file, notices)
        return editor.edits()

    return Repair(action, safe, edits)


def _move_lane(entry: list[Any], read: Lanes, old: Json, written: Lanes, new: Json) -> None:
    """Renumber a note's lane so that it means in `new` what it meant in `old`."""
    lane = int(number(entry[1]) or 0)
    side, direction = read.decode(lane, old)
    if written.decode(lane, new) != (side, direction):
        entry[1] = written.renumber(lane, side, direction, new)


def _refile(body: Json, file: PsychFile, notices: Sequence[Notice]) -> None:
    before, timing = len(body["notes"]), read_timing(body, file.offset_ms, [])
    has_beats = any("sectionBeats" in section for section in sections_of(body))
    extend(body, timing, max(notice.time_ms or 0 for notice in notices))
    for section in [] if has_beats else body["notes"][before:]:
        del section["sectionBeats"]  # One of these would override every `lengthInSteps`.
    timing, sections = read_timing(body, file.offset_ms, []), sections_of(body)
    moves = []
    for notice in notices:
        index, place = notice.origin
        old, new = sections[index], sections[timing.section_at(notice.time_ms or 0)]
        if isinstance(new.get("sectionNotes"), list):
            moves.append((old, old["sectionNotes"][place], new))
    lists = (list_of(section.get("sectionNotes")) for section in sections)
    _remove_entries(lists, (entry for _, entry, _ in moves))
    for old, entry, new in moves:
        _move_lane(entry, file.lanes, old, file.lanes, new)
        new["sectionNotes"].append(entry)


def _relane(body: Json, file: PsychFile, notices: Sequence[Notice]) -> None:
    notes = {note.origin for chart in file.original for note in chart.notes}
    relative, absolute = (file.lanes._replace(absolute=absolute) for absolute in (False, True))
    for section, first in zip(sections_of(body), file.first_origins, strict=True):
        for origin, entry in enumerate(list_of(section.get("sectionNotes")), first):
            if origin in notes:
                _move_lane(entry, relative, section, absolute, section)


def _bpm_field(body: Json, notice: Notice) -> tuple[Json, str]:
    if str(notice.position).endswith(".value"):
        return body["eventObjects"][notice.origin[0]], "value"
    return next((body["notes"][index] for index in notice.origin), body), "bpm"


def _state_bpms(body: Json, file: PsychFile, notices: Sequence[Notice]) -> None:
    for notice in notices:
        holder, key = _bpm_field(body, notice)
        holder[key] = stored_bpm(file.tempo.bpm_at((notice.time_ms or 0) + 1e-6))


def _add_lists(body: Json, file: PsychFile, notices: Sequence[Notice]) -> None:
    for notice in notices:
        index = notice.origin[0]
        section = body["notes"][index] = body["notes"][index] or {}
        section["sectionNotes"] = []


def _unpad(song: Song, notices: Sequence[Notice]) -> list[Edit]:
    text = PsychFile.of(song).stored_json.text
    end = text.rindex("}")
    return [Edit(end, len(text), text[end:].replace("\0", ""))]


_REPAIRS = {
    Fault.NUL_PADDING: Repair("remove them", True, _unpad),
    Fault.REFUSED: _tree_repair("give it an empty list", True, _add_lists),
    Fault.MISLABELLED: _tree_repair("renumber the lanes to match the label", False, _relane),
    Fault.BAD_BPM: _tree_repair(
        "replace it with the BPM that is already playing there", True, _state_bpms
    ),
    Fault.WRONG_SECTION: _tree_repair(
        "move it to the section that its time falls in, on the same side", True, _refile
    ),
}
# Until the first is fixed, the section or the side that the others would write may be wrong.
_WAITS_FOR = {
    Fault.BAD_BPM: {Fault.NO_TEMPO},
    Fault.WRONG_SECTION: {Fault.NO_TEMPO, Fault.MISLABELLED},
}


def repairs(song: Song, bpm: float | None) -> Iterator[tuple[Notice, Repair]]:
    file = song.attachment
    if not isinstance(file, PsychFile):  # FPS Plus's newer charts have no sections.
        return
    faults = {notice.fault for notice in song.notices}
    ready = {f: repair for f, repair in _REPAIRS.items() if not faults & _WAITS_FOR.get(f, set())}
    body = cache(lambda: body_of(file.stored_json.parse()))
    # A note cannot be filed in a section that has something else in place of its list.
    if Fault.REFUSED in faults and any(map(is_unreadable, body()["notes"])):
        ready.pop(Fault.WRONG_SECTION, None)
    for notice in (notice for notice in song.notices if notice.fault in ready):
        repair = ready[notice.fault]
        if notice.fault is Fault.BAD_BPM:
            holder, key = _bpm_field(body(), notice)
            yield notice, repair._replace(safe=not holder.get(key))
        elif notice.fault is Fault.REFUSED:
            if not is_unreadable(body()["notes"][notice.origin[0]]):
                yield notice, repair
        elif notice.fault is Fault.NUL_PADDING:
            if not file.stored_json.data.rpartition(b"}")[2].strip(b"\0 \t\r\n"):
                yield notice, repair
        else:
            yield notice, repair
