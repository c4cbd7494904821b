"""Write a Codename song: a chart for each difficulty, and its meta file."""

from __future__ import annotations

from collections.abc import Sequence

from chartkit.documents.edits import Edit
from chartkit.formats._funkin import (
    Duet,
    credit_fields,
    difficulty_name,
    difficulty_slug,
    duets,
    usable_bpm,
)
from chartkit.formats._funkin_audio import voices
from chartkit.formats._funkin_cues import Edits
from chartkit.formats._funkin_entries import kept_objects, with_added
from chartkit.formats._funkin_stage import cues_with_camera, idle_events, short_holds
from chartkit.formats._funkin_tempo import (
    added_changes,
    codename_longest_tap_ms,
    is_only_retimed,
    points_without_offset,
    spelled_bpm,
    stretches,
)
from chartkit.formats._json import Json, dict_of, dump, list_of, text_of, tidy
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.codename.attachment import CodenameFile
from chartkit.formats.codename.events import BUILT_IN, cue_name, entries_of, name_of
from chartkit.formats.codename.layout import folder_name
from chartkit.formats.codename.notes import write_notes
from chartkit.formats.codename.strumlines import lines_of, new_lines, who_is
from chartkit.formats.codename.timing import SIGNATURE, TEMPO_EVENTS, signature, tempo_events
from chartkit.formats.text import Names, safe_name, utf8
from chartkit.model import Chart, Loss, Song


def write(song: Song, options: WriteOptions) -> list[Written]:
    pairs = duets(song.charts)
    parts = [_Difficulty(song, duet) for duet in pairs]
    folder, names = f"songs/{folder_name(song)}", Names()
    for taken in ("meta", "events"):  # Loose charts lie beside these.
        names.take(taken)
    stems = [names.take(part.stem, numbered="{}-{}") for part in parts]
    # Every difficulty plays events.json, so it can stay only if they all need the same one.
    shared, *others = {part.events_file() for part in parts}
    files: dict[str, bytes] = {}
    charts: dict[str, Sequence[Chart]] = {}
    main_meta = None
    for part, duet, stem in zip(parts, pairs, stems, strict=True):
        path = options.path(f"{folder}/charts/{stem}.json", only=len(pairs) == 1)
        meta = part.meta(stems)
        files[path] = part.chart(takes_shared_events=bool(others))
        charts[path] = duet.charts
        if meta != main_meta:
            name = f"meta-{stem}" if main_meta else "meta"
            files[options.path(f"{folder}/{name}.json")] = meta
            main_meta = main_meta or meta
    if shared and not others:
        files[options.path(f"{folder}/events.json")] = shared
    if not options.loose:
        files["data/config/freeplaySonglist.txt"] = utf8(f"{folder_name(song)}\n")
    losses = [idle_events(pairs, CodenameFile.family, BUILT_IN)]
    losses += (_short_holds(d) for d in pairs if not isinstance(d.lead.attachment, CodenameFile))
    return [Written(files, charts, losses, sum(part.added for part in parts))]


def patch(song: Song) -> list[Edit]:
    (duet,), editor = duets(song.charts), CodenameFile.of(song).kept.editor()
    difficulty = _Difficulty(song, duet)
    difficulty.edit_chart(editor.root)
    if difficulty.tempo_fields:  # The meta file is shared, so a fix of one chart must not touch it.
        editor.root["meta"] = dict_of(editor.root.get("meta")) | difficulty.tempo_fields
    return editor.edits()


def _short_holds(duet: Duet) -> Loss:
    longest_ms = codename_longest_tap_ms(stretches(duet.lead.tempo, 0)[0].bpm)
    return short_holds(
        duet.charts, lambda n: round(n.end_ms - n.time_ms, 6) <= longest_ms, "Codename"
    )


class _Difficulty:
    """One chart file, made new or over the one that it was read from."""

    def __init__(self, song: Song, duet: Duet) -> None:
        self._song, self._duet = song, duet
        lead, retiming = duet.lead, song.retiming
        self._file = file = lead.attachment if isinstance(lead.attachment, CodenameFile) else None
        is_named = file and difficulty_name(file.difficulty.lower()) == lead.name
        self.stem = safe_name(file.difficulty) if file and is_named else difficulty_slug(duet)
        cues = duet.cues(song.lyrics) if file else cues_with_camera(duet, song.lyrics)
        self._edits = Edits(file.cues if file else (), cues, retiming)

        # The meta fields of the tempo, and its events. A file's own stay if they still fit.
        self.tempo_fields: Json = {}
        self._tempo_events: list[Json] | None = None
        self.added = 0
        if file and not retiming.shift_ms and is_only_retimed(file.tempo, lead.tempo, retiming):
            if retiming.rate != 1:
                self.tempo_fields = {"bpm": spelled_bpm(file.start_bpm * retiming.rate)}
        else:
            points = points_without_offset(lead.tempo, 0, duet.first_ms)
            bpm = stretches(lead.tempo, 0)[0].bpm
            beats, steps = signature(points[0].meter)
            self.tempo_fields = {
                "bpm": spelled_bpm(bpm),
                "beatsPerMeasure": beats,
                "stepsPerBeat": steps,
            }
            self._tempo_events = tempo_events(points, bpm)
            self.added = added_changes(lead.tempo, [point.bpm for point in points])

    def meta(self, stems: list[str]) -> bytes:
        song, kept = self._song, self._file and self._file.meta
        editor = kept.editor() if kept else None
        new = {"difficulties": stems, "needsVoices": bool(voices(song) or self._file)}
        meta: Json = editor.root if editor else new
        meta |= self.tempo_fields
        if song.title:
            meta["displayName"] = song.title
        meta |= credit_fields(song)
        if listed := list_of(meta.get("difficulties")):
            known = {text_of(name).lower() for name in listed}
            meta["difficulties"] = [*listed, *(s for s in stems if s.lower() not in known)]
        return editor.result() if editor else dump(meta, "\t")

    def events_file(self) -> bytes | None:
        kept = self._file and self._file.events_file
        if not kept:
            return None
        editor = kept.editor()
        editor.root["events"] = self._kept_events(editor.root)
        return editor.result()

    def chart(self, *, takes_shared_events: bool) -> bytes:
        editor = self._file.kept.editor() if self._file else None
        root = editor.root if editor else self._new_chart()
        self.edit_chart(root, takes_shared_events=takes_shared_events)
        return editor.result() if editor else dump(root)

    def edit_chart(self, root: Json, *, takes_shared_events: bool = False) -> None:
        file, duet = self._file, self._duet
        write_notes(root, duet, file, self._song.retiming)
        events = self._kept_events(root)
        if takes_shared_events and file and file.events_file:
            events += self._kept_events(file.events_file.parse())
        people = list(map(who_is, lines_of(root)))
        added = list(self._tempo_events or ())
        for event in self._edits.added:
            added += entries_of(event, people, duet.lead.tempo, duet.cast.speed)
        if events or added or list_of(root.get("events")):
            root["events"] = with_added(events, added, "time")
        # A chart's own `meta` overrides the meta file.
        own = dict_of(root.get("meta"))
        if self.tempo_fields and own:
            root["meta"] = own | self.tempo_fields
        if file and own.get("displayName") and file.title != self._song.title:
            root["meta"]["displayName"] = self._song.title

    def _new_chart(self) -> Json:
        cast = self._duet.cast
        return {
            "codenameChart": True,
            "chartVersion": "1.6.0",
            "stage": cast.stage,
            "scrollSpeed": tidy(cast.speed),
            "noteTypes": [],
            "events": [],
            "strumLines": new_lines(cast, self._duet.lead.keys),
        }

    def _kept_events(self, root: Json) -> list[object]:
        def is_replaced(entry: Json) -> bool:
            if name_of(entry) in TEMPO_EVENTS:
                return self._tempo_events is not None
            return self._edits.replaces(cue_name(entry))

        retiming = self._song.retiming
        kept = kept_objects(list_of(root.get("events")), "time", retiming, is_replaced)
        for entry in map(dict_of, kept) if retiming.rate != 1 else ():
            params, name = list_of(entry.get("params")), name_of(entry)
            if name in TEMPO_EVENTS and name != SIGNATURE and params:
                params[0] = spelled_bpm((usable_bpm(params[0]) or 0) * retiming.rate)
        return kept
