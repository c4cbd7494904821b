"""Edit a .chart and its song.ini to hold a changed song. Only a fix edits a notes.mid."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter

from chartkit.documents.changes import NoteChanges, changed_values
from chartkit.documents.edits import Edit, LineEditor, apply_edits
from chartkit.documents.source import Source
from chartkit.documents.text import decimal, utf8
from chartkit.formats.base import FileEdits, WriteOptions, Written
from chartkit.formats.clonehero import header, syntax, write
from chartkit.formats.clonehero.events import is_lyric, lyric_entries
from chartkit.formats.clonehero.syntax import Entry, HeroChart, HeroSong, Midi, Section
from chartkit.formats.midifile.editor import ChartTrack, MidiEditor
from chartkit.formats.midifile.tracks import MIDI_GRID, save
from chartkit.model import Chart, Loss, Song
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.transform import retime_lines
from chartkit.timing.fit import NoteTicks
from chartkit.timing.ticks import Timeline, has_only_charts_of, timeline_for_rewrite

Updates = dict[str, str | None]
# An entry's tick and text, and the number of the line that it takes the place of, or 0.
_Line = tuple[int, str, int]

_FLAGS = ([syntax.FORCED], [syntax.TAPPED])


class _SectionEditor(LineEditor):
    def __init__(self, sections: Sequence[Section]) -> None:
        super().__init__([line for section in sections for line in section.lines])
        self._sections = sections

    def result(self) -> bytes:
        return utf8(apply_edits("\n".join(self.lines), self.edits()))

    def put_settings(self, updates: Updates, indent: str) -> None:
        """Set keys in the first [Song], and take them out of any place that would override it."""
        sections, values = self._sections, {key.lower(): text for key, text in updates.items()}
        first = next((section for section in sections if section.key == "song"), sections[0])
        for section in filter(header.holds_settings, sections):
            for number, line in enumerate(section.lines, section.first):
                key, equals, _ = line.partition("=")
                if equals and (name := key.strip().lower()) in values:
                    self.remove([number])
                    if section is first and values[name] is not None:
                        self.replace(number, f"{key.rstrip()} = {values[name]}")
        present, end = syntax.settings(first.lines), len(first.lines)
        while end > 1 and first.lines[end - 1].strip() in ("", "}"):
            end -= 1
        new = ((k, text) for k, text in updates.items() if text and k.lower() not in present)
        self.insert_after(first.first + end - 1, (f"{indent}{key} = {text}" for key, text in new))

    def put_entries(self, section: Section, lines: list[_Line]) -> None:
        """Replace the entries of a section, which are put in order if any has changed."""
        old = section.entries()
        if lines != [(each.tick, self.lines[each.number - 1], each.number) for each in old]:
            has_brace = [line.strip() for line in section.lines[1:2]] == ["{"]
            ordered = ((number, text) for _, text, number in sorted(lines, key=itemgetter(0)))
            self.rewrite((each.number for each in old), ordered, section.first + has_brace)

    def moved(self, entries: Iterable[Entry], move: Callable[[int], int]) -> Iterator[_Line]:
        """Entries on their new ticks. One that does not move keeps its own text."""
        for number, old_tick, kind, old_value in entries:
            tick, value = move(old_tick), old_value
            if (
                kind in ("N", "S")
                and len(numbers := syntax.integers(value)) == 2
                and numbers[1] > 0
            ):
                length = max(move(old_tick + numbers[1]) - tick, 1)
                value = value if length == numbers[1] else f"{numbers[0]} {length}"
            if not kind or (tick, value) == (old_tick, old_value):
                yield tick, self.lines[number - 1], number
            else:
                yield *syntax.entry(tick, f"{kind} {value}"), number


def write_back(song: Song, options: WriteOptions) -> Written | None:
    file, (path, ini_path) = song.attachment, write.file_paths(options)
    if not isinstance(file, HeroSong) or not has_only_charts_of(file.original, song):
        return None
    document = file.document
    line = timeline_for_rewrite(
        song, document.clock, document.tempo, write.GRID, options.tolerance_ms
    )
    editor, losses = _edit_chart(song, file, line)
    ini = file.ini.data if file.ini else header.fresh_ini(song)
    if file.ini and (updates := _settings(song, file, line)[1]):
        ini_editor = _SectionEditor(file.ini.sections)
        ini_editor.put_settings(updates, "")
        ini = ini_editor.result()
    charts = sorted(line.charts, key=_first_line)
    return Written({path: editor.result(), ini_path: ini}, {path: charts}, losses, line.added)


def patch(song: Song) -> list[Edit] | bytes:
    file = HeroSong.of(song)
    document = file.document
    if document.midi:
        return _edit_midi(song, file, document.midi)
    line = timeline_for_rewrite(song, document.clock, document.tempo, write.GRID, TOLERANCE_MS)
    return _edit_chart(song, file, line)[0].edits()


def shift(song: Song, source: Source) -> list[FileEdits]:
    """Set the offset wherever it is stated. A notes.mid has only the `delay` of its song.ini."""
    file, start_ms = HeroSong.of(song), song.charts[0].tempo.start_ms
    document, ini, changes = file.document, file.ini, list[FileEdits]()
    has_delay = bool(ini and header.setting(header.song_settings(ini.sections), "delay"))
    if document.midi or has_delay:
        beside = source.neighbour(ini.name) if ini else None
        if not (ini and beside):
            raise source.error("there is no song.ini to hold its delay")
        editor = _SectionEditor(ini.sections)
        editor.put_settings({"delay": f"{start_ms:.0f}"}, "")
        changes.append((beside, editor.edits()))
    has_offset = header.setting(header.song_settings(document.sections), "offset")
    if not document.midi and (has_offset or not has_delay):
        editor = _SectionEditor(document.sections)
        editor.put_settings({"Offset": decimal(start_ms / 1000)}, "  ")
        changes.append((source, editor.edits()))
    return changes


def _first_line(chart: Chart) -> int:
    """Where a chart's section starts; 0 for the stand-in of a file with no five-fret notes."""
    section = HeroChart.of(chart).section
    return section.first if section else 0


def _edit_chart(song: Song, file: HeroSong, line: Timeline) -> tuple[_SectionEditor, list[Loss]]:
    document, editor = file.document, _SectionEditor(file.document.sections)
    losses = [document.parts_loss()] if document.midi else []
    editor.put_settings(_settings(song, file, line)[0], "  ")
    has_new_lyrics = song.lyrics.lines != retime_lines(file.original.lyrics.lines, song.retiming)
    is_retimed = bool(document.midi) or line.clock != document.clock
    is_seeded = not document.tempo.seeded and any(chart.tempo.seeded for chart in song.charts)
    # What goes into the first section of each name.
    added: dict[str, list[tuple[int, str]]] = {}
    if is_retimed or is_seeded:
        sync = list(write.sync_entries(line))
        added["SyncTrack"] = sync if is_retimed else sync[1:2]
    if has_new_lyrics:
        added["Events"], lost = lyric_entries(song.lyrics.lines, line.clock)
        losses += lost

    def is_replaced(each: Entry) -> bool:
        # An anchor holds a time, which would pull the new tempo back in an editor.
        return (is_retimed and each.kind in ("B", "TS", "A")) or (has_new_lyrics and is_lyric(each))

    originals = {_first_line(chart): chart for chart in file.original.charts}
    current = {_first_line(c): (c, p) for c, p in zip(line.charts, line.placed, strict=True)}
    for section in (each for each in document.sections if not header.holds_settings(each)):
        if section.first in current:
            chart, placed = current[section.first]
            changes = NoteChanges(originals[section.first].notes, chart.notes)
            _edit_track(editor, section, chart, changes, placed, line, document)
        elif section.first in originals:
            editor.remove(range(section.first, section.last + 1))
        else:
            own = editor.moved((e for e in section.entries() if not is_replaced(e)), line.move)
            new = next((added.pop(name) for name in added if name.lower() == section.key), [])
            editor.put_entries(section, [*own, *((*each, 0) for each in new)])
    ends = {each.key: each.last for each in reversed(document.sections)}
    for name, entries in added.items():  # The file has no such section.
        lines = Section.of(name, syntax.in_order(entries)).lines
        editor.insert_after(max(ends.get(key, 0) for key in ("song", "synctrack")), lines)
    return editor, losses


def _edit_track(
    editor: _SectionEditor,
    section: Section,
    chart: Chart,
    changes: NoteChanges,
    placed: NoteTicks,
    line: Timeline,
    document: syntax.ChartDocument,
) -> None:
    others = {each.number: each for each in section.entries()}
    same_ticks = line.clock.ticks_per_beat == document.clock.ticks_per_beat
    lines: list[_Line] = []
    new_ticks: dict[int, int] = {}
    for note in changes.removed:
        del others[note.origin]
    for (old, note), start, end in zip(changes, *placed, strict=True):
        tick, text = write.note_entry(note.lane, start, end)
        if old:
            old_tick = others.pop(old.origin).tick
            new_ticks.setdefault(old_tick, start)
            is_unmoved = same_ticks and (start, end) == (
                old_tick,
                document.clock.tick_at(old.end_ms),
            )
            if is_unmoved and (old.lane, old.kind) == (note.lane, note.kind):
                text = editor.lines[old.origin - 1]
        lines.append((tick, text, old.origin if old else 0))
    for each in others.values():
        # A flag belongs to the notes of its tick, and goes where they went.
        if (
            each.kind == "N"
            and (flag := syntax.integers(each.value)[:1]) in _FLAGS
            and each.tick in new_ticks
        ):
            lines += editor.moved([each._replace(value=f"{flag[0]} 0")], new_ticks.__getitem__)
        else:
            lines += editor.moved([each], line.move)
    lines.sort(key=lambda each: each[2] or section.last)
    if not any(syntax.KEYS_EVENT.fullmatch(each.value) for each in others.values()):
        lines[:0] = ((*each, 0) for each in write.keys_entries(chart))
    editor.put_entries(section, lines)


def _edit_midi(song: Song, file: HeroSong, midi: Midi) -> bytes:
    clock = file.document.clock
    grid = MIDI_GRID._replace(round_start_ms=lambda _: clock.tempo.start_ms)
    editor = MidiEditor(
        midi.smf, timeline_for_rewrite(song, clock, file.document.tempo, grid, TOLERANCE_MS)
    )
    editor.put_tempo(midi.timing)
    for chart in file.original.charts:
        if section := HeroChart.of(chart).section:
            track, pitches, keys = midi.tracks[section.name]
            editor.put_notes(ChartTrack(keys, track, pitches), chart)
    return save(editor.result())


def _settings(song: Song, file: HeroSong, line: Timeline) -> tuple[Updates, Updates]:
    """What changes in [Song] and in song.ini."""
    read, clock, original = file.document.clock, line.clock, file.original
    before = {} if file.document.midi else header.chart_settings(original)
    chart = changed_values(before, header.chart_settings(song))
    ini = changed_values(header.ini_settings(original), header.ini_settings(song))
    values = header.song_settings(file.ini.sections if file.ini else ())
    if clock.tempo.start_ms != read.tempo.start_ms:
        chart["Offset"], ini["delay"] = decimal(clock.tempo.start_ms / 1000), None
    if clock.ticks_per_beat != read.ticks_per_beat:
        chart["Resolution"], ini[header.CUTOFF] = str(clock.ticks_per_beat), None
        if (ticks := header.setting(values, "hopo_frequency")) > 0:
            ini["hopo_frequency"] = f"{ticks / read.ticks_per_beat * clock.ticks_per_beat:.0f}"
    if song.retiming.rate != 1 and (length_ms := header.setting(values, "song_length")) > 0:
        ini["song_length"] = f"{length_ms / song.retiming.rate:.0f}"
    return chart, ini
