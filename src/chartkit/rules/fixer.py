"""Apply fixes to one file until none is left, and prove that the result lost nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from chartkit.documents.edited_file import EditedFile
from chartkit.documents.edits import Edit
from chartkit.documents.source import Source
from chartkit.errors import ConvertError
from chartkit.formats.base import Format, Repair
from chartkit.formats.verify import check_patched
from chartkit.model import CAMERA, Chart, Fault, Kind, LyricLine, Note, Notice, Song
from chartkit.model.compare import compare_notes
from chartkit.model.notes import by_time
from chartkit.model.transform import resolve_overlaps
from chartkit.rules.context import Hit, LintContext, NoteEdit
from chartkit.rules.findings import hits

_MOST_PASSES = 50
_UNREAD = (Fault.SKIPPED, Fault.SKIPPED_NOTE, Fault.UNKNOWN_CELL, Fault.LANE_RANGE)


class FixOptions(NamedTuple):
    """Which rules may fix a file, and how far."""

    codes: Sequence[str]
    unsafe: bool = False
    engine: str | None = None
    bpm: float | None = None

    def allows(self, hit: Hit) -> bool:
        return hit.fix is not None and (self.unsafe or hit.fix.safe or hit.fix.asked)


def fix_file(source: Source, record: Format, options: FixOptions) -> EditedFile:
    """The file with its fixes applied, not yet saved. Raises if they would do harm."""
    file = EditedFile(source.with_encodings(record.legacy_encodings))
    song, all_safe = record.read(file.draft), True
    stuck: set[Repair | None] = set()  # Those that changed nothing. None stands for the model's.
    for _ in range(_MOST_PASSES):
        repairs, model_hits = _allowed_fixes(song, options)
        # Repairs go first, since a change to the model may drop what the reader could not make out.
        repair = next((each for each in repairs if each not in stuck), None)
        wanted = None
        edits: list[Edit] | bytes
        if repair:
            edits, is_safe = repair.edits(song, repairs[repair]), repair.safe
        elif model_hits and None not in stuck and record.codec.patch:
            is_safe = all(hit.fix and hit.fix.safe for hit in model_hits)
            wanted = _edited(song, model_hits)
            edits, wanted = record.codec.patch(wanted), _outline(wanted)
        else:
            break
        if not file.edit(edits):
            stuck.add(repair)
            continue
        del song, repairs, model_hits, edits  # A huge chart must not be in memory three times.
        song, all_safe, stuck = record.read(file.draft), all_safe and is_safe, set()
        if wanted:
            check_patched(wanted, song)
    else:
        raise ConvertError(f"the fixes had not finished after {_MOST_PASSES} tries", source.label)
    del song
    _verify(_outline(record.read(source)), _outline(record.read(file.result())), all_safe)
    return file


def _allowed_fixes(song: Song, options: FixOptions) -> tuple[dict[Repair, list[Notice]], list[Hit]]:
    """The notices that each repair of the text is to clear, and the hits that change the model."""
    repairs: defaultdict[Repair, list[Notice]] = defaultdict(list)
    model_hits = []
    for _, found in hits(LintContext(song, options.engine, options.bpm), options.codes):
        for hit in filter(options.allows, found):
            if hit.fix and isinstance(hit.fix.change, Repair) and isinstance(hit.at, Notice):
                repairs[hit.fix.change].append(hit.at)
            else:
                model_hits.append(hit)
    return repairs, model_hits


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


def _verify(before: Song, after: Song, all_safe: bool) -> None:
    def fail(cause: str) -> ConvertError:
        return ConvertError(f"the fix would have changed {cause}", before.path)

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
    return [*resolve_overlaps(real, cut_overlaps=False)[0].notes, *fakes]


def _effects(chart: Chart) -> list[tuple[object, ...]]:
    # Sections that are added for late notes may turn the camera, after all that was there.
    events = (event for event in chart.events if event.name != CAMERA)
    return [(round(each[0], 2), *each[1:]) for each in (*events, *chart.sounds)]
