"""Edit a BMS file to hold a changed chart.

Edited notes are changed where they stand. A change to the timing moves every object, so then the
data lines are written anew, with the pictures and hidden notes at their times.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import itemgetter

from chartkit.documents.changes import Changes
from chartkit.documents.edits import LineEditor
from chartkit.documents.text import decimal, one_line
from chartkit.formats.base import WriteOptions
from chartkit.formats.bms import syntax, write
from chartkit.formats.bms.read import BmsFile, file_name
from chartkit.formats.bms.syntax import DataLine, Script
from chartkit.formats.bms.timeline import (
    BACKGROUND,
    HEX_BPM,
    MEASURES,
    TABLE_OF_CHANNEL,
    BmsNote,
    BmsObject,
)
from chartkit.formats.bms.write import OriginalIds, Table
from chartkit.formats.sets import Patch
from chartkit.model import Chart, Kind, Note, Retiming
from chartkit.model.transform import retime_tempo
from chartkit.timing.fractions import share_at


class _ScriptEditor(LineEditor):
    def __init__(self, script: Script) -> None:
        super().__init__(script.lines)
        self._headers = script.headers
        firsts = [line.line for line in script.data[:1]] + [e[2].line for e in script.entries[:1]]
        # New headers go after the old ones, and outside any random block.
        self.headers_end = min([*firsts, *script.control_lines[:1], len(script.lines)]) - 1

    def add_header(self, line: str) -> None:
        self.insert_after(self.headers_end, [line])

    def set_header(self, name: str, value: str) -> None:
        if name in self._headers:
            self.replace(self._headers[name].line, f"#{name} {value}")
        elif value:
            self.add_header(f"#{name} {value}")

    def erase(self, objects: Iterable[BmsObject]) -> None:
        slots: dict[DataLine, list[str]] = {}
        for _, _, line, slot in objects:
            if line not in slots:
                slots[line] = [line.data[at : at + 2] for at in range(0, len(line.data), 2)]
            slots[line][slot] = syntax.REST
        for (number, measure, channel, _), data in slots.items():
            self.replace(number, f"#{measure:03}{channel}:{''.join(data)}")


def patch(changes: Changes, file: BmsFile, options: WriteOptions) -> Patch:
    song, chart, original, script = changes.song, changes.chart, changes.original, file.script
    editor, changed, values = (
        _ScriptEditor(script),
        changes.fields(write.headers),
        write.headers(song, chart),
    )
    # The chart's name may have been part of the title, so the two are written together.
    for name in sorted({*changed, *["SUBTITLE"] * ("TITLE" in changed)}):
        editor.set_header(name, values[name])

    audio = file.audio_of(song, chart)
    original_ids = _original_ids(chart, file, audio, song.retiming)
    timing_stands = (
        song.retiming == Retiming()
        and chart.tempo.is_timed_as(original.tempo)
        and (chart.keys, chart.scroll) == (original.keys, original.scroll)
        and bool(audio) == bool(file.original.audio)
        and [s.time_ms for s in chart.sounds] == [s.time_ms for s in original.sounds]
        and [s.sample for s in chart.sounds] == [original_ids.samples[p.id] for p in file.sounds]
    )
    if timing_stands and _edit_objects(editor, changes, file, original_ids, options):
        return Patch(editor.edits())

    layout = file.layout
    if chart.keys != original.keys:
        layout = syntax.layout_for(
            chart.keys, chart.scratch, popn=options.suffix == syntax.POPN_SUFFIX
        )
    dropped = {line.line for line in script.data}
    dropped.update(value.line for table, _, value in script.entries if table != "BMP")
    dropped.update(
        value.line for name, value in script.headers.items() if name in ("BPM", "LNTYPE")
    )
    dropped.update([*script.control_lines, *script.skipped_lines, script.mark.line])
    staying = (at for at, line in enumerate(script.lines, 1) if line.strip() and at not in dropped)
    editor.remove([*dropped - {0}, *range(max(staying, default=0) + 1, len(script.lines) + 1)])
    made = write.body(chart, layout, audio, options.tolerance_ms, original_ids)
    editor.insert_after(len(script.lines), ["", *made.lines])
    return Patch(editor.edits(), [file.random_loss()], made.tempo_changes_added)


def _edit_objects(
    editor: _ScriptEditor,
    changes: Changes,
    file: BmsFile,
    original_ids: OriginalIds,
    options: WriteOptions,
) -> bool:
    """Change the notes in the file's own measures. False, with none changed, if one won't fit."""
    script, tempo = file.script, changes.chart.tempo
    samples = Table("WAV", original_ids.ids, original_ids.samples, original_ids.reserved)
    gone = changes.notes.removed.copy()
    added: list[tuple[int | None, str]] = []  # Each new line, and the line that it goes before.
    for old, note in changes.notes:
        stored = original_ids.note_ids.get(note.origin)
        if note.kind is Kind.MINE:
            key = stored or write.MINE_DAMAGE
        else:
            key = write.sample_id(samples, note.detail.sample if note.detail else "", stored)
        if old and old.as_played == note.as_played and key == stored:
            continue
        if not (lines := _note_lines(note, key, file, options.tolerance_ms)):
            return False
        gone += [old] if old else []
        added += ((file.locate(note), line) for line in lines)
    if (gone or added) and script.value("LNTYPE") == "2":
        return False
    erased = _objects_of(filter(None, map(file.source_of, gone)), file)
    if erased is None:
        return False

    editor.erase(erased)
    for before, line in added:
        editor.insert_after(before - 1 if before else editor.headers_end, [line])
    for key, name in samples.values.items():
        entry = script.tables["WAV"].get(key)
        if entry and name != file_name(entry.text):
            editor.replace(entry.line, f"#WAV{key} {name}")
        elif name and not entry:
            editor.add_header(f"#WAV{key} {name}")
    if tempo.seeded and not changes.original.tempo.seeded:
        editor.set_header("BPM", decimal(tempo.changes[0].bpm))

    # With fewer notes, or under another suffix, the file could pass for another key count.
    channels = [name for name, objects in file.timeline.channels.items() if set(objects) - erased]
    used = {
        lane for lane in map(syntax.lane_of, channels + [line[4:6] for _, line in added]) if lane
    }
    if syntax.detect(script, used, options.suffix) != file.layout:
        editor.remove(filter(None, [script.mark.line]))
        editor.add_header(syntax.mark_line(file.layout, file.song.id if file.song else None))
    return True


def _objects_of(notes: Iterable[BmsNote], file: BmsFile) -> set[BmsObject] | None:
    """The objects of `notes`, with those that they replaced, which would otherwise come back.

    None if a long note covers plain ones: they have become sounds, and have to move channel.
    """
    objects: set[BmsObject] = set()
    for lane, _, head, tail in notes:
        plain = file.layout.lanes[lane]
        if tail and head.source.channel != plain and _between(file, plain, head.row, tail.row):
            return None
        for end in filter(None, (head, tail)):
            objects.update(_between(file, end.source.channel, end.row, end.row))
    return objects


def _between(file: BmsFile, channel: str, first: float, last: float) -> list[BmsObject]:
    objects, row = file.timeline.channels.get(channel, []), itemgetter(0)
    return objects[bisect_left(objects, first, key=row) : bisect_right(objects, last, key=row)]


def _note_lines(note: Note, key: str, file: BmsFile, tolerance_ms: float) -> list[str]:
    """The lines that add a note; none if it has no place in the file's measures."""
    lane, found = file.layout.lanes[note.lane], file.source_of(note)
    objects = [
        (
            note.time_ms,
            syntax.channel_of(lane, syntax.MINE) if note.kind is Kind.MINE else lane,
            key,
        )
    ]
    if note.kind is Kind.HOLD:
        if found and found.tail and found.tail.source.channel[0] not in syntax.LONG:
            objects.append((note.end_ms, lane, found.tail.id))
        else:
            objects = [
                (t, syntax.channel_of(lane, syntax.LONG), key) for t in (note.time_ms, note.end_ms)
            ]
    tempo, timeline, lines = file.original.charts[0].tempo, file.timeline, []
    for time_ms, channel, each in objects:
        row = round(tempo.row_at(time_ms), 6)
        measure = bisect_right(timeline.starts, row) - 1
        if not 0 <= measure < MEASURES - 1 or abs(tempo.time_at(row) - time_ms) > tolerance_ms:
            return []
        first, rows = timeline.starts[measure], timeline.lengths[measure]
        share = share_at(tempo, time_ms, first, rows, tolerance_ms / 4)
        lines.append(write.single_line(measure, share, channel, each))
    return lines


def _original_ids(chart: Chart, file: BmsFile, audio: str, by: Retiming) -> OriginalIds:
    script, original = file.script, file.original.charts[0]
    samples = {key: file_name(value.text) for key, value in script.tables["WAV"].items()}
    # Each id takes the name that the model now plays it by.
    note_ids, tail_ids, names = {}, {}, {}
    for note in chart.notes:
        found = file.source_of(note)
        if found and (found.kind is Kind.MINE) == (note.kind is Kind.MINE):
            note_ids[note.origin] = found.head.id
            if found.tail and found.tail.source.channel[0] in syntax.LONG:
                tail_ids[note.origin] = found.tail.id
            if note.detail and note.detail.sample:
                names[found.head.id] = note.detail.sample
    sound_ids = [each.id for each in file.sounds] if len(chart.sounds) == len(file.sounds) else []
    names |= {key: sound.sample for key, sound in zip(sound_ids, chart.sounds, strict=False)}
    samples |= {
        key: one_line(name) for key, name in names.items() if samples.get(key, name) != name
    }
    if file.song and audio != file.original.audio:
        samples[file.song.id] = one_line(audio)

    tempo = retime_tempo(original.tempo, by)
    rewritten = (BACKGROUND, HEX_BPM, *TABLE_OF_CHANNEL)
    channels = file.timeline.channels
    others = [
        (tempo.time_at(obj.row), channel, obj.id)
        for channel, objects in channels.items()
        if channel not in rewritten
        and (channel[0] in syntax.HIDDEN or syntax.lane_of(channel) not in file.layout.lanes)
        for obj in objects
    ]
    # An id with no #WAV line is silent, and has to stay so.
    reserved = {
        p.id
        for name, objects in channels.items()
        for p in objects
        if name == BACKGROUND or syntax.lane_of(name)
    }
    return OriginalIds(
        ids=write.BASE_62_IDS if script.base62 else write.IDS,
        samples=samples,
        reserved=reserved | {script.fold(script.value("LNOBJ")[:2])},
        note_ids=note_ids,
        tail_ids=tail_ids,
        sound_ids=sound_ids,
        song_id=file.song.id if file.song else "",
        others=others,
    )
