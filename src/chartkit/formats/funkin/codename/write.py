"""Write a Codename song: a chart for each difficulty, and its meta file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from chartkit.documents.edits import Edit
from chartkit.documents.json_values import Json, dict_of, dump, list_of, number, text_of, tidy
from chartkit.documents.source import Source
from chartkit.documents.text import Names, safe_name, stem_of
from chartkit.formats.base import FileEdits, MenuEntry, WriteOptions, Written
from chartkit.formats.funkin import common, writing
from chartkit.formats.funkin.codename import Home, syntax
from chartkit.formats.funkin.codename.events import (
    BUILT_IN,
    SIGNATURE,
    TEMPO_EVENTS,
    cue_name,
    entries_of,
    name_of,
    signature,
    tempo_events,
)
from chartkit.formats.funkin.codename.syntax import CodenameFile, NoteTypes, folder_name
from chartkit.formats.funkin.common import DifficultySides
from chartkit.formats.funkin.events import EventChanges
from chartkit.formats.funkin.writing import EntryChanges
from chartkit.model import Chart, Loss, Note, Retiming, Side, Song
from chartkit.timing import funkin_grid


def write(song: Song, options: WriteOptions) -> list[Written]:
    pairs = common.pair_sides(song.charts)
    song_id = folder_name(song, options)
    parts = [_Difficulty(song, pair) for pair in pairs]
    folder, names = f"songs/{song_id}", Names()
    for taken in ("meta", "events"):  # Loose charts lie beside these.
        names.take(taken)
    stems = [names.take(part.stem, numbered="{}-{}") for part in parts]
    # Every difficulty plays events.json, so it can stay only if they all need the same one.
    shared, *others = {part.events_file() for part in parts}
    files: dict[str, bytes] = {}
    charts: dict[str, Sequence[Chart]] = {}
    main_meta, listed = None, [stems[at] for at in common.menu_order(pairs)]
    for part, pair, stem in zip(parts, pairs, stems, strict=True):
        path = options.path(f"{folder}/charts/{stem}.json", only=len(pairs) == 1)
        meta = part.meta(listed, is_whole_song=not (options.loose or options.own_mod))
        files[path] = part.chart(takes_shared_events=bool(others))
        charts[path] = pair.charts
        if meta != main_meta:
            name = f"meta-{stem}" if main_meta else "meta"
            files[options.path(f"{folder}/{name}.json")] = meta
            main_meta = main_meta or meta
    if shared and not others:
        files[options.path(f"{folder}/events.json")] = shared
    losses = writing.unsupported(pairs, CodenameFile.family, BUILT_IN, syntax.TYPE_NAMES)
    losses += (_short_holds(d) for d in pairs if not isinstance(d.lead.attachment, CodenameFile))
    added, entry = sum(part.added for part in parts), MenuEntry(song_id, song_id, tuple(stems))
    return [Written(files, charts, losses, added, menu_entry=entry)]


def patch(song: Song) -> list[Edit]:
    (pair,), editor = common.pair_sides(song.charts), CodenameFile.of(song).stored_json.editor()
    difficulty = _Difficulty(song, pair)
    difficulty.edit_chart(editor.root)
    if difficulty.tempo_fields:  # The meta file is shared, so a fix of one chart must not touch it.
        editor.root["meta"] = dict_of(editor.root.get("meta")) | difficulty.tempo_fields
    return editor.edits()


def shift_shared_events(song: Song, source: Source) -> list[FileEdits]:
    stored_json, beside = CodenameFile.of(song).events_file, Home.of(source).events(source)
    if not (stored_json and beside):
        return []
    editor = stored_json.editor()
    for entry in list_of(editor.root.get("events")):
        writing.move_object(entry, "time", song.retiming)
    return [(beside, editor.edits())]


def _short_holds(pair: DifficultySides) -> Loss:
    longest_ms = funkin_grid.codename_longest_tap_ms(
        funkin_grid.tempo_spans(pair.lead.tempo, 0)[0].bpm
    )
    return writing.short_holds(
        pair.charts, lambda n: round(n.end_ms - n.time_ms, 6) <= longest_ms, "Codename"
    )


class _Difficulty:
    """One chart file, made new or over the one that it was read from."""

    def __init__(self, song: Song, pair: DifficultySides) -> None:
        self._song, self._duet = song, pair
        lead, retiming = pair.lead, song.retiming
        self._file = file = lead.attachment if isinstance(lead.attachment, CodenameFile) else None
        is_named = file and common.difficulty_name(file.difficulty.lower()) == lead.name
        self.stem = (
            safe_name(file.difficulty) if file and is_named else common.difficulty_slug(pair)
        )
        cues = pair.cues(song.lyrics) if file else writing.cues_with_camera(pair, song.lyrics)
        self._edits = EventChanges(file.cues if file else (), cues, retiming)

        # The meta fields of the tempo, and its events. A file's own stay if they still fit.
        self.tempo_fields: Json = {}
        self._tempo_events: list[Json] | None = None
        self.added = 0
        if (
            file
            and not retiming.shift_ms
            and funkin_grid.is_only_retimed(file.tempo, lead.tempo, retiming)
        ):
            if retiming.rate != 1:
                self.tempo_fields = {"bpm": funkin_grid.stored_bpm(file.start_bpm * retiming.rate)}
        else:
            points = funkin_grid.points_without_offset(lead.tempo, 0, pair.first_ms)
            bpm = funkin_grid.tempo_spans(lead.tempo, 0)[0].bpm
            beats, steps = signature(points[0].meter)
            self.tempo_fields = {
                "bpm": funkin_grid.stored_bpm(bpm),
                "beatsPerMeasure": beats,
                "stepsPerBeat": steps,
            }
            self._tempo_events = tempo_events(points, bpm)
            self.added = funkin_grid.added_changes(lead.tempo, [point.bpm for point in points])

    def meta(self, stems: list[str], *, is_whole_song: bool) -> bytes:
        song, stored_json = self._song, self._file and self._file.meta
        editor = stored_json.editor() if stored_json else None
        new = {"difficulties": stems, "needsVoices": bool(common.voices(song) or self._file)}
        meta: Json = editor.root if editor else new
        meta |= self.tempo_fields
        if song.title:
            meta["displayName"] = song.title
        meta |= common.credit_fields(song)
        if not editor and isinstance(file := song.attachment, common.FunkinFile) and file.menu_look:
            meta |= {"icon": file.menu_look[0], "color": f"#{file.menu_look[1]}"}
        if listed := list_of(meta.get("difficulties")):
            if is_whole_song:  # Freeplay would offer a difficulty that has no chart.
                listed = [name for name in listed if text_of(name).lower() in map(str.lower, stems)]
            known = {text_of(name).lower() for name in listed}
            meta["difficulties"] = [*listed, *(s for s in stems if s.lower() not in known)]
        return editor.result() if editor else dump(meta, "\t")

    def events_file(self) -> bytes | None:
        stored_json = self._file and self._file.events_file
        if not stored_json:
            return None
        editor = stored_json.editor()
        editor.root["events"] = self._remaining_events(editor.root)
        return editor.result()

    def chart(self, *, takes_shared_events: bool) -> bytes:
        editor = self._file.stored_json.editor() if self._file else None
        root = editor.root if editor else self._new_chart()
        self.edit_chart(root, takes_shared_events=takes_shared_events)
        return editor.result() if editor else dump(root)

    def edit_chart(self, root: Json, *, takes_shared_events: bool = False) -> None:
        file, pair = self._file, self._duet
        write_notes(root, pair, file, self._song.retiming)
        events = self._remaining_events(root)
        if takes_shared_events and file and file.events_file:
            events += self._remaining_events(file.events_file.parse())
        people = list(map(syntax.who_is, syntax.lines_of(root)))
        added = list(self._tempo_events or ())
        for event in self._edits.added:
            added += entries_of(event, people, pair.lead.tempo, pair.cast.speed)
        if events or added or list_of(root.get("events")):
            root["events"] = writing.with_added(events, added, "time")
        # A chart's own `meta` overrides the meta file.
        own = dict_of(root.get("meta"))
        if self.tempo_fields and own:
            root["meta"] = own | self.tempo_fields
        if file and own.get("displayName") and file.title != self._song.title:
            root["meta"]["displayName"] = self._song.title

    def _new_chart(self) -> Json:
        cast = self._duet.cast
        lines = syntax.new_lines(cast, self._duet.lead.keys)
        if any(stem_of(stem) == common.SPLIT_VOICES[1] for stem in self._song.stems):
            lines[0]["vocalsSuffix"], lines[1]["vocalsSuffix"] = "-Opponent", "-Player"
        return {
            "codenameChart": True,
            "chartVersion": "1.6.0",
            "stage": cast.stage,
            "scrollSpeed": tidy(cast.speed),
            **common.level_field(self._duet.lead),
            "noteTypes": [],
            "events": [],
            "strumLines": lines,
        }

    def _remaining_events(self, root: Json) -> list[object]:
        def is_replaced(entry: Json) -> bool:
            if name_of(entry) in TEMPO_EVENTS:
                return self._tempo_events is not None
            return self._edits.replaces(cue_name(entry))

        retiming = self._song.retiming
        kept = writing.remaining_events(list_of(root.get("events")), "time", retiming, is_replaced)
        for entry in map(dict_of, kept) if retiming.rate != 1 else ():
            params, name = list_of(entry.get("params")), name_of(entry)
            if name in TEMPO_EVENTS and name != SIGNATURE and params:
                params[0] = funkin_grid.stored_bpm(
                    (common.usable_bpm(params[0]) or 0) * retiming.rate
                )
        return kept


def write_notes(
    root: Json, pair: DifficultySides, file: CodenameFile | None, move: Retiming
) -> None:
    """Put the notes of `pair` in the strumlines, over the entries that they came from."""
    types, lines = NoteTypes(root), syntax.lines_of(root)
    stored = [list_of(line.get("notes")) for line in lines]
    changes = EntryChanges(pair, file)
    origin = 0
    for line, entries in zip(lines, stored, strict=True):
        kept, side = [], syntax.side_of(line)
        for entry in entries:
            origin += 1
            note = changes.notes.get(origin)
            if note and changes.side_of(note) is not side:
                changes.added[changes.side_of(note)].append(note)
            elif note:
                writing.update_times(entry, ("time", "sLen"), note, 0, move.rate)
                if number(entry["id"]) != note.lane:
                    entry["id"] = note.lane
                if types.name(entry.get("type")) != common.type_of(note):
                    entry["type"] = types.number(common.type_of(note))
                kept.append(entry)
            elif origin not in changes.removed:
                writing.move_object(entry, "time", move)
                kept.append(entry)
        if entries:
            line["notes"] = kept
    for chart in pair.charts:
        side = chart.side or Side.PLAYER
        own = [line for line in lines if syntax.side_of(line) is side]
        if changes.added[side]:
            if not own:
                own.append(syntax.new_line(side.value, pair.cast, chart.keys))
                root["strumLines"].append(own[0])
            added = _entries(changes.added[side], types)
            kept = list_of(own[0].get("notes"))
            own[0]["notes"] = writing.with_added(kept, added, "time") if file else added
        _state_keys(own, chart)
    if types.listed:
        root["noteTypes"] = types.listed


def _state_keys(lines: Iterable[Json], chart: Chart) -> None:
    """Give a side's strumlines its key count, if a reader would take them to have another."""
    filled = [line for line in lines if line.get("notes")]
    used = max((note.lane + 1 for note in chart.notes), default=0)
    if filled and max(used, *map(syntax.key_count, filled)) != chart.keys:
        for line in filled:
            line["keyCount"] = chart.keys


def _entries(notes: Iterable[Note], types: NoteTypes) -> list[Json]:
    return [
        {
            "time": tidy(note.time_ms),
            "id": note.lane,
            "sLen": writing.sustain_to_write(note, 0),
            "type": types.number(common.type_of(note)),
        }
        for note in notes
    ]
