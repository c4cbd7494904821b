"""Write a song back to the files that it came from, changing only what was edited."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from chartkit.formats._ticks import Timeline, carried
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.clonehero import header, syntax
from chartkit.formats.clonehero.attachment import Document, HeroChart, HeroSong
from chartkit.formats.clonehero.events import is_lyric, lyric_entries
from chartkit.formats.clonehero.sections import GRID, keys_entries, note_entry, sync_entries
from chartkit.formats.clonehero.syntax import Entry, Section, entry, integers
from chartkit.formats.text import changed_values, decimal, last_part, utf8
from chartkit.model import Chart, Song
from chartkit.model.fit import Placed
from chartkit.model.retime import retime_lines

Updates = dict[str, str | None]

_FLAGS = ([syntax.FORCED], [syntax.TAPPED])


def as_chart(
    song: Song, kept: HeroSong, path: str, ini_path: str, options: WriteOptions
) -> Written:
    document = kept.document
    line = carried(song, document.clock, document.tempo, GRID, options.tolerance_ms)
    losses = [document.parts_loss()] if document.midi else []
    chart_updates, ini_updates = _settings(song, kept, line)
    originals = {id(_section_of(chart)): chart for chart in kept.original.charts}
    written = {id(_section_of(c)): (c, p) for c, p in zip(line.charts, line.placed, strict=True)}
    new_lyrics = song.lyrics.lines != retime_lines(kept.original.lyrics.lines, song.retiming)
    is_retimed = bool(document.midi) or line.clock != document.clock
    is_seeded = not document.tempo.seeded and any(chart.tempo.seeded for chart in song.charts)
    # What goes into the first section of each name.
    added: dict[str, list[tuple[int, str]]] = {}
    if is_retimed or is_seeded:
        sync = list(sync_entries(line))
        added["SyncTrack"] = sync if is_retimed else sync[1:2]
    if new_lyrics:
        added["Events"], lost = lyric_entries(song.lyrics.lines, line.clock)
        losses += lost

    def is_replaced(each: Entry) -> bool:
        # An anchor holds a time, which would pull the new tempo back in an editor.
        return (is_retimed and each.kind in ("B", "TS", "A")) or (new_lyrics and is_lyric(each))

    sections = []
    charts = []
    for section in header.updated(_with_sections(document, added), chart_updates, "  "):
        if header.holds_settings(section):
            sections.append(section)
        elif id(section) in written:
            chart, placed = written[id(section)]
            sections.append(_track(section, originals[id(section)], chart, placed, line, document))
            charts.append(chart)
        elif id(section) not in originals:
            own = (each for each in section.entries() if not is_replaced(each))
            new = next((added.pop(name) for name in added if name.lower() == section.key), [])
            sections.append(_refilled(section, [*_moved(section, own, line.move), *new]))
    files = {path: utf8(syntax.join_sections(sections))}
    if kept.ini and options.in_place:
        ini_path = kept.ini.name
    if kept.ini or not options.in_place:
        files[ini_path] = _ini(song, kept, ini_updates)
    return Written(files, {path: charts}, losses, line.added)


def as_midi(song: Song, kept: HeroSong, options: WriteOptions) -> Written:
    """A notes.mid is written only to repair it."""
    from chartkit.formats import _smf, _smftempo
    from chartkit.formats._smfedit import Editor, Voice

    document = kept.document
    assert document.midi is not None
    start_ms = document.clock.tempo.start_ms
    grid = _smftempo.GRID._replace(round_start_ms=lambda _: start_ms)
    line = carried(song, document.clock, document.tempo, grid, options.tolerance_ms)
    editor = Editor(document.midi.smf, line)
    editor.put_tempo(document.midi.timing)
    for old in kept.original.charts:
        if section := _section_of(old):
            track, pitches, keys = document.midi.tracks[section.name]
            editor.put_notes(Voice(keys, track, pitches), old)
    path = options.path(last_part(song.path), only=True)
    files = {
        path: _smf.save(editor.result()),
        **({kept.ini.name: kept.ini.data} if kept.ini else {}),
    }
    return Written(files, {path: song.charts}, [], line.added)


def _section_of(chart: Chart) -> Section | None:
    return chart.attachment.section if isinstance(chart.attachment, HeroChart) else None


def _with_sections(document: Document, names: Iterable[str]) -> list[Section]:
    """The file's sections, with empty ones for those of `names` that it lacks."""
    sections = list(document.sections)
    keys = [section.key for section in sections]
    at = max(keys.index(key) for key in ("song", "synctrack") if key in keys) + 1
    sections[at:at] = (Section.of(name, []) for name in names if name.lower() not in keys)
    return sections


def _settings(song: Song, kept: HeroSong, line: Timeline) -> tuple[Updates, Updates]:
    """What changes in [Song] and in song.ini."""
    read, clock, original = kept.document.clock, line.clock, kept.original
    before = {} if kept.document.midi else header.chart_settings(original)
    chart = changed_values(before, header.chart_settings(song))
    ini = changed_values(header.ini_settings(original), header.ini_settings(song))
    values = header.song_settings(kept.ini.sections if kept.ini else ())
    if clock.tempo.start_ms != read.tempo.start_ms:
        chart["Offset"], ini["delay"] = decimal(clock.tempo.start_ms / 1000), None
    if clock.ticks_per_beat != read.ticks_per_beat:
        chart["Resolution"], ini[header.CUTOFF] = str(clock.ticks_per_beat), None
        if (ticks := header.setting(values, "hopo_frequency")) > 0:
            ini["hopo_frequency"] = f"{ticks / read.ticks_per_beat * clock.ticks_per_beat:.0f}"
    if song.retiming.rate != 1 and (length_ms := header.setting(values, "song_length")) > 0:
        ini["song_length"] = f"{length_ms / song.retiming.rate:.0f}"
    return chart, ini


def _ini(song: Song, kept: HeroSong, updates: Updates) -> bytes:
    if kept.ini is None:
        return header.fresh_ini(song)
    if not updates:
        return kept.ini.data
    return utf8(syntax.join_sections(header.updated(kept.ini.sections, updates, "")))


def _raw(section: Section, each: Entry) -> tuple[int, str]:
    return each.tick, section.lines[each.number - section.first]


def _moved(
    section: Section, entries: Iterable[Entry], move: Callable[[int], int]
) -> Iterator[tuple[int, str]]:
    for each in entries:
        tick, value = move(each.tick), each.value
        if each.kind in ("N", "S") and len(numbers := integers(value)) == 2 and numbers[1] > 0:
            length = max(move(each.tick + numbers[1]) - tick, 1)
            value = value if length == numbers[1] else f"{numbers[0]} {length}"
        is_same = not each.kind or (tick, value) == (each.tick, each.value)
        yield (tick, _raw(section, each)[1]) if is_same else entry(tick, f"{each.kind} {value}")


def _refilled(section: Section, lines: list[tuple[int, str]]) -> Section:
    if lines == [_raw(section, each) for each in section.entries()]:
        return section
    return section.refilled(syntax.in_order(lines))


def _track(
    section: Section,
    original: Chart,
    chart: Chart,
    placed: Placed,
    line: Timeline,
    document: Document,
) -> Section:
    entries = {each.number: each for each in section.entries()}
    unwritten = {note.origin: note for note in original.notes}
    others = [each for number, each in entries.items() if number not in unwritten]
    same_ticks = line.clock.ticks_per_beat == document.clock.ticks_per_beat
    lines: list[tuple[int, tuple[int, str]]] = []  # With the line that each takes the place of.
    went: dict[int, int] = {}
    for note, start, end in zip(chart.notes, *placed, strict=True):
        old = unwritten.pop(note.origin, None)
        spelled = note_entry(note.lane, start, end)
        if old:
            each = entries[note.origin]
            went.setdefault(each.tick, start)
            ticks = each.tick, document.clock.tick_at(old.end_ms)
            is_alike = (old.lane, old.kind) == (note.lane, note.kind)
            if same_ticks and is_alike and (start, end) == ticks:
                spelled = _raw(section, each)
        lines.append((note.origin if old else len(entries) + section.first + 2, spelled))
    for each in others:
        # A flag belongs to the notes of its tick, and goes where they went.
        is_flag = each.kind == "N" and integers(each.value)[:1] in _FLAGS and each.tick in went
        move = went.__getitem__ if is_flag else line.move
        moved = each._replace(value=f"{integers(each.value)[0]} 0") if is_flag else each
        lines.append((each.number, next(_moved(section, [moved], move))))
    is_stated = any(syntax.KEYS_EVENT.fullmatch(each.value) for each in others)
    ordered = [spelled for _, spelled in sorted(lines, key=lambda pair: pair[0])]
    return _refilled(section, [*([] if is_stated else keys_entries(chart)), *ordered])
