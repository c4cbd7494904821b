"""Apply fixes to one file until none is left, and prove that the result lost nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from chartkit.errors import ConvertError
from chartkit.formats.base import Damage, Format, Repair, WriteOptions
from chartkit.formats.check import write_checked
from chartkit.formats.source import Source, Tree
from chartkit.formats.text import utf8
from chartkit.model import CAMERA, Chart, Fault, Kind, LyricLine, Note, Notice, Song
from chartkit.model.compare import compare_notes
from chartkit.model.notes import by_time
from chartkit.model.settle import settle
from chartkit.rules.check import hits
from chartkit.rules.spelling import Spelling
from chartkit.rules.subject import Hit, NoteEdit, Subject

_MOST_PASSES = 50
_UNREAD = (Fault.SKIPPED, Fault.SKIPPED_NOTE, Fault.UNKNOWN_CELL, Fault.LANE_RANGE)


class Fixing(NamedTuple):
    """Which rules may fix a file, and how far."""

    codes: Sequence[str]
    unsafe: bool = False
    engine: str | None = None
    bpm: float | None = None

    def allows(self, hit: Hit) -> bool:
        return hit.fix is not None and (self.unsafe or hit.fix.safe or hit.fix.asked)


class _Draft(Tree):
    """A file's folder as it would be with other bytes in that file."""

    def __init__(self, source: Source, data: bytes) -> None:
        self._tree, self._path, self._data = source.tree, source.path, data

    def entries(self, folder: str) -> Mapping[str, bool]:
        return self._tree.entries(folder)

    def label(self, path: str) -> str:
        return self._tree.label(path)

    def read(self, path: str, limit: int) -> bytes:
        return self._data if path == self._path else self._tree.read(path, limit)


def is_binary(source: Source) -> bool:
    """MIDI, bare or in its RIFF wrapper, is the one kind of chart that is not text."""
    return source.data.startswith((b"MThd", b"RIFF"))


def _draft(source: Source, data: bytes, encoding: str | None = None) -> Source:
    drafted = Source(_Draft(source, data), source.path, source.options)
    if encoding:  # For this file only: its neighbours keep their own.
        drafted.encoding = encoding
    return drafted


def fix_file(source: Source, record: Format, fixing: Fixing) -> Source:
    """The file with its fixes applied, not yet saved. Raises if they would do harm."""
    spelling = None if is_binary(source) else Spelling(source)
    start = _draft(source, utf8(spelling.text), "utf-8") if spelling else source
    current, all_safe = start, True
    stuck: set[Repair | None] = set()  # Steps that changed nothing. None is the model's.
    for _ in range(_MOST_PASSES):
        step = _step(current, record, fixing, stuck)
        if step is None:
            break
        repair, data, safe = step
        if data == current.data:
            stuck.add(repair)
        else:
            current, all_safe = (
                _draft(source, data, "utf-8" if spelling else None),
                all_safe and safe,
            )
            stuck.clear()
    else:
        raise ConvertError(f"the fixes did not settle in {_MOST_PASSES} passes", source.label)
    if current is start:
        return source
    fixed = _draft(source, spelling.spell(current.text), source.encoding) if spelling else current
    del current, start, spelling
    _verify(_outline(record.read(source)), _outline(record.read(fixed)), all_safe, source.label)
    return fixed


def _step(
    source: Source, record: Format, fixing: Fixing, stuck: set[Repair | None]
) -> tuple[Repair | None, bytes, bool] | None:
    """One pass: a repair of the text, or else every fix of the model. Says if it was all safe.

    Repairs go first, since a writer may drop from a file what its reader could not make out.
    """
    song = record.read(source)
    repairs: defaultdict[Repair, list[Notice]] = defaultdict(list)
    edits: list[Hit] = []
    checked = hits(Subject(song, fixing.engine, fixing.bpm), fixing.codes)
    for hit in (hit for _, found in checked for hit in found):
        if hit.fix and fixing.allows(hit):
            if isinstance(hit.fix.change, Repair) and isinstance(hit.at, Notice):
                repairs[hit.fix.change].append(hit.at)
            else:
                edits.append(hit)
    for repair, notices in repairs.items():
        if repair not in stuck:
            text = repair.apply(Damage(source, song, notices, fixing.bpm))
            return repair, utf8(text), repair.safe
    if not edits or None in stuck:
        return None
    safe = all(hit.fix and hit.fix.safe for hit in edits)
    song = _edited(song, edits)
    del edits
    options = WriteOptions(song.format, loose=True, file_name=source.name, in_place=True)
    folders = write_checked(song, record, options).folders
    if len(folders) != 1 or source.name not in folders[0].files:
        raise ConvertError("the fixed chart would no longer be one file", source.label)
    return None, folders[0].files[source.name], safe


def _edited(song: Song, edits: list[Hit]) -> Song:
    """`song` with the first edit of each note. A later one is found again on the next pass."""
    notes: dict[int, Note | None] = {}
    lines: dict[int, LyricLine] = {}
    whole: list[Callable[[Song], Song]] = []
    for _, _, at, fix in edits:
        change = fix and fix.change
        if isinstance(change, NoteEdit):
            notes.setdefault(id(at), change.make())
        elif isinstance(change, LyricLine):
            lines.setdefault(id(at), change)
        elif callable(change):
            whole.append(change)
    charts = tuple(_with_notes(chart, notes) for chart in song.charts) if notes else song.charts
    sung = tuple(lines.get(id(line), line) for line in song.lyrics.lines)
    song = replace(song, charts=charts, lyrics=replace(song.lyrics, lines=sung))
    return whole[0](song) if whole else song


def _with_notes(chart: Chart, edits: Mapping[int, Note | None]) -> Chart:
    notes = filter(None, map(edits.get, map(id, chart.notes), chart.notes))
    return replace(chart, notes=tuple(sorted(notes, key=by_time)))


def _outline(song: Song) -> Song:
    """What is compared, without the file's own text, so that a huge chart fits in memory twice."""
    charts = tuple(replace(chart, attachment=None) for chart in song.charts)
    unread = tuple(notice for notice in song.notices if notice.fault in _UNREAD)
    return replace(song, charts=charts, attachment=None, notices=unread)


def _verify(before: Song, after: Song, all_safe: bool, label: str) -> None:
    def fail(cause: str) -> ConvertError:
        return ConvertError(f"the fix would have changed {cause}", label)

    if replace(after, charts=before.charts, lyrics=before.lyrics) != before:
        raise fail("the song's title, credits or media")
    if not all_safe:
        return
    if len(after.notices) < len(before.notices):
        raise fail("text that could not be read")
    if [line[:-1] for line in before.lyrics.lines] != [line[:-1] for line in after.lyrics.lines]:
        raise fail("the lyrics")
    if [(c.keys, c.side) for c in before.charts] != [(c.keys, c.side) for c in after.charts]:
        raise fail("which charts there are")
    for old, new in zip(before.charts, after.charts, strict=True):
        if old.notes != new.notes and not compare_notes(_distinct(old), _distinct(new)).same:
            raise fail(f"the notes of {old.label}")
        if _effects(old) != _effects(new):
            raise fail(f"the events or sounds of {old.label}")


def _distinct(chart: Chart) -> list[Note]:
    """The notes as they are played: a stack is one note, and a hold with no length a tap."""
    fakes = [note for note in chart.notes if note.kind is Kind.FAKE]
    real = replace(chart, notes=tuple(n for n in chart.notes if n.kind is not Kind.FAKE))
    return [*settle(real, cut_overlaps=False)[0].notes, *fakes]


def _effects(chart: Chart) -> list[tuple[object, ...]]:
    # Sections that are added for late notes may turn the camera, after all that was there.
    events = (event for event in chart.events if event.name != CAMERA)
    return [(round(each[0], 2), *each[1:]) for each in (*events, *chart.sounds)]
