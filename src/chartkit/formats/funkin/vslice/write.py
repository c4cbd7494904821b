"""Write a V-Slice song: all its difficulties in one chart file, and the metadata."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from typing import Any

from chartkit.documents.edits import Edit
from chartkit.documents.json_values import Json, dict_of, dump, list_of, number, text_of, tidy
from chartkit.documents.text import Names, safe_name
from chartkit.formats.base import MenuEntry, WriteOptions, Written
from chartkit.formats.funkin import KEYS, common, writing
from chartkit.formats.funkin.common import DifficultySides
from chartkit.formats.funkin.events import EventChanges
from chartkit.formats.funkin.vslice import Name, layout
from chartkit.formats.funkin.vslice.events import BUILT_IN, cue_of, entries_of
from chartkit.formats.funkin.vslice.layout import KINDS, WORKING_KINDS, VSliceFile, type_name
from chartkit.formats.funkin.writing import EntryChanges
from chartkit.model import CAMERA, Kind, Loss, Note, Retiming, Side, Song
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.difficulty import assign_slots
from chartkit.timing import funkin_grid

_MADE_BY = "chartkit"

_SLOTS = {1: "easy", 2: "normal", 3: "hard"}  # By tier.
_STOCK_DIFFICULTIES = (*_SLOTS.values(), "erect", "nightmare")
_FIRST_LANE = {Side.PLAYER: 0, Side.OPPONENT: KEYS}


def write(song: Song, options: WriteOptions) -> list[Written]:
    pairs = common.pair_sides(song.charts)
    # One set of events and one tempo serve every difficulty. The fullest has most to lose.
    main = max(
        pairs,
        key=lambda pair: (_is_own(pair), not pair.lead.is_helper, len(pair.cues(song.lyrics))),
    )
    file = main.lead.attachment if isinstance(main.lead.attachment, VSliceFile) else None
    chart_editor, meta_editor = (
        file and file.stored_json.editor(),
        file and file.metadata and file.metadata.editor(),
    )
    root = chart_editor.root if chart_editor else _new_chart()
    meta = meta_editor.root if meta_editor else _new_metadata(song, main)

    first_ms = min(0, *(pair.first_ms for pair in pairs))
    offset_ms, added = _write_tempo(meta, song, main, file, first_ms)
    move = writing.file_retiming(song.retiming, file.offset_ms if file else 0, offset_ms)
    _write_events(root, song, main, file, offset_ms, move)
    slots = _slots(pairs)
    written = _write_notes(root, meta, pairs, slots, file, offset_ms, move)
    meta |= common.credit_fields(song, main.lead.creator)
    if (
        file
        and meta["playData"].get("stage")
        and text_of(meta["playData"]["stage"]) != file.cast.stage
    ):
        meta["playData"]["stage"] = file.cast.stage
    if not file or file.title != song.title:
        meta["songName"] = song.title

    held = file.variations_in_mod if file else None
    if options.archive and not options.variation_of:
        held = tuple(safe_name(VSliceFile.of(each).variation) for each in song.variations)
    lacking = [] if held is None else _list_variations(meta, held, add=options.archive)
    name = layout.name_of(song, options)
    folder = "" if options.archive else f"data/songs/{name.song}/"
    path = options.path(folder + name.file("chart"), only=True)
    folder, chart_name = posixpath.split(path)
    beside = Name.of_chart(posixpath.splitext(chart_name)[0]).file("metadata")
    files = {
        path: chart_editor.result() if chart_editor else dump(root),
        posixpath.join(folder, beside): meta_editor.result() if meta_editor else dump(meta, "  "),
    }
    if options.archive:
        files["manifest.json"] = dump({"version": "1.0.0", "songId": name.song}, "  ")
    listed = tuple(map(text_of, meta["playData"]["difficulties"]))
    # A variation is reached through its song, and an archive has no menus.
    entry = None if name.variation or options.archive else MenuEntry(name.song, name.song, listed)
    charts = [chart for pair in written for chart in pair.charts]
    warnings = _warnings(offset_ms) + _renamed(pairs, slots)
    losses = _losses(song, pairs, main) + lacking
    return [Written(files, {path: charts}, losses, added, warnings, entry)]


def _list_variations(meta: Json, held: Sequence[str], *, add: bool) -> list[Loss]:
    """Name only the variations that the output holds, since a missing one stops it loading."""
    play = _part(meta, "playData")
    listed = list_of(play.get("songVariations"))
    held = held if add else [name for name in listed if name in held]
    lacking = [text_of(name) for name in listed if name not in held]
    if lacking or len(held) != len(listed):
        play["songVariations"] = list(dict.fromkeys([*(n for n in listed if n in held), *held]))
    message = f"variations were left out ({', '.join(lacking)}); convert the song's whole folder"
    return [Loss("variations", len(lacking), message)]


def _slots(pairs: Sequence[DifficultySides]) -> dict[int, str]:
    """Which of `pairs`, by place, become easy, normal and hard.

    Story mode offers no others, and Freeplay opens on one of them and hides a song that lacks it.
    A Funkin song with a stock difficulty keeps its names, since its weeks and scripts use them.
    """
    places = common.menu_order(pairs)
    leads = [pairs[at].lead for at in places]
    is_funkin = all(isinstance(lead.attachment, common.FunkinFile) for lead in leads)
    has_slot = any(common.difficulty_slug(pairs[at]) in _STOCK_DIFFICULTIES for at in places)
    stays = any(_is_own(pair) and not VSliceFile.of(pair.lead).is_alone for pair in pairs)
    if stays or (is_funkin and has_slot):
        return {}
    tiers = assign_slots(leads, list(_SLOTS))
    return {at: _SLOTS[tier] for at, tier in zip(places, tiers, strict=True) if tier is not None}


def _renamed(pairs: Sequence[DifficultySides], slots: dict[int, str]) -> list[str]:
    changes = [
        f"{pairs[at].lead.name} is {slot}"
        for at, slot in slots.items()
        if common.difficulty_slug(pairs[at]) != slot
    ]
    return [f"in V-Slice's menus, {', '.join(changes)}"] if changes else []


def _warnings(offset_ms: float) -> list[str]:
    if offset_ms <= TOLERANCE_MS:
        return []
    return [
        f"the chart starts {offset_ms:,.0f} ms before its audio, so V-Slice 0.7 ends the song that "
        "much early and skips any notes in that time"
    ]


def patch(song: Song) -> list[Edit]:
    """A fix changes only notes, since the tempo is in the metadata file."""
    editor = VSliceFile.of(song).stored_json.editor()
    lists = editor.root["notes"]
    for pair in common.pair_sides(song.charts):
        file = VSliceFile.of(pair.lead)
        if entries := list_of(lists.get(file.difficulty)):
            lists[file.difficulty] = _edited_notes(entries, pair, file, file.offset_ms, Retiming())
    return editor.edits()


def _is_own(pair: DifficultySides) -> bool:
    return isinstance(pair.lead.attachment, VSliceFile)


def _new_chart() -> Json:
    return {
        "version": "2.0.0",
        "scrollSpeed": {},
        "events": [],
        "notes": {},
        "generatedBy": _MADE_BY,
    }


def _new_metadata(song: Song, main: DifficultySides) -> Json:
    cast, singers = main.cast, list(layout.voice_tracks(song))
    vocals = {"playerVocals": singers[:1], "opponentVocals": singers[1:]} if singers else {}
    people = {"player": cast.player, "girlfriend": cast.girlfriend, "opponent": cast.opponent}
    return {
        "version": "2.2.4",
        "songName": song.title,
        "artist": song.artist,
        "timeFormat": "ms",
        "timeChanges": [],
        "playData": {
            "songVariations": [],
            "difficulties": [],
            "characters": people | vocals,
            "stage": cast.stage
            if isinstance(main.lead.attachment, common.FunkinFile)
            else "mainStage",
            "noteStyle": "funkin",
        },
        "generatedBy": _MADE_BY,
    }


def _part(parent: Json, key: str) -> Json:
    """The object at `key`, which is made if it is not there."""
    part = parent[key] = dict_of(parent.get(key))
    return part


def _write_tempo(
    meta: Json, song: Song, main: DifficultySides, file: VSliceFile | None, first_ms: float
) -> tuple[float, int]:
    """Returns the offset, and how many tempo changes were added."""
    tempo, (rate, shift_ms), added = main.lead.tempo, song.retiming, 0
    if file and file.metadata and funkin_grid.is_only_retimed(file.tempo, tempo, song.retiming):
        offset_ms = file.offset_ms / rate - shift_ms
        for change in list_of(meta.get("timeChanges")) if rate != 1 else ():
            writing.move_object(change, "t", Retiming(rate))
            if bpm := common.usable_bpm(change.get("bpm")):
                change["bpm"] = funkin_grid.stored_bpm(bpm * rate)
    else:
        # A negative offset cuts off the start of the audio, and in 0.7 a positive one cuts off its
        # end. So there is none, unless notes come before the audio.
        points = funkin_grid.points_without_offset(tempo, first_ms, main.first_ms)
        offset_ms, added = (
            -first_ms,
            funkin_grid.added_changes(tempo, [point.bpm for point in points]),
        )
        meta["timeChanges"] = [
            {
                "t": tidy(t + offset_ms),
                "bpm": funkin_grid.stored_bpm(bpm),
                "n": n,
                "d": d,
                "bt": [4, 4, 4, 4],
            }
            for t, bpm, (n, d) in points
        ]
    if offset_ms != (file.offset_ms if file else 0):
        _part(meta, "offsets")["instrumental"] = offset_ms = tidy(offset_ms)
    vocals = dict_of(dict_of(meta.get("offsets")).get("vocals"))
    if rate != 1:
        vocals.update({singer: tidy((number(ms) or 0) / rate) for singer, ms in vocals.items()})
    return offset_ms, added


def _write_events(
    root: Json,
    song: Song,
    main: DifficultySides,
    file: VSliceFile | None,
    offset_ms: float,
    move: Retiming,
) -> None:
    tempo = main.lead.tempo
    cues = main.cues(song.lyrics) if file else writing.cues_with_camera(main, song.lyrics)
    edits = EventChanges(file.cues if file else (), cues, song.retiming)
    kept = writing.remaining_events(
        list_of(root.get("events")),
        "t",
        move,
        lambda entry: edits.replaces(cue_of(entry, 0, tempo, 1).name),
    )
    added = [entry for event in edits.added for entry in entries_of(event, tempo, offset_ms)]
    if added or not root.get("events") or isinstance(root["events"], list):
        root["events"] = writing.with_added(kept, added, "t")


def _write_notes(
    root: Json,
    meta: Json,
    pairs: Sequence[DifficultySides],
    slots: dict[int, str],
    file: VSliceFile | None,
    offset_ms: float,
    move: Retiming,
) -> list[DifficultySides]:
    """Fill in each difficulty. Returns them in the order that the metadata gives them."""
    old, play = root["notes"], _part(meta, "playData")
    lists: Json = {}
    by_id: dict[str, DifficultySides] = {}
    names = Names()
    listed = list(list_of(play.get("difficulties")))
    for slot in slots.values():
        names.take(slot)
    helpers = [at for at, pair in enumerate(pairs) if pair.lead.is_helper]
    for at in (*common.menu_order(pairs), *helpers):
        pair = pairs[at]
        own, level = pair.lead.attachment, pair.lead.level
        own = (
            own
            if isinstance(own, VSliceFile) and file and own.stored_json is file.stored_json
            else None
        )
        is_named = own and pair.lead.name in (
            own.difficulty,
            common.difficulty_name(own.difficulty),
        )
        wanted = own.difficulty if own and is_named else common.difficulty_slug(pair)
        key = slots.get(at) or names.take(wanted, numbered="{}-{}")
        by_id[key] = pair
        if own and not pair.lead.notes and not isinstance(old.get(key, []), list):
            lists[key] = old[key]  # It could not be read, so it stays as it is.
        elif own:
            lists[key] = _edited_notes(list_of(old.get(own.difficulty)), pair, own, offset_ms, move)
        else:
            lists[key] = _new_notes(pair, offset_ms)
        if not (own and own.metadata and key == own.difficulty):
            if key not in listed and not pair.lead.is_helper:
                listed.append(key)
            _part(root, "scrollSpeed")[key] = tidy(pair.cast.speed)
            if level:
                _part(play, "ratings")[key] = round(level)
    left_out = {key for key in old if old[key] and key not in lists}
    root["notes"] = {key: old[key] for key in old if key not in left_out} | lists
    play["difficulties"] = [key for key in listed if key not in left_out]
    ordered = dict.fromkeys([*play["difficulties"], *root["notes"]])
    return [by_id[key] for key in ordered if key in by_id]


def _losses(song: Song, pairs: Sequence[DifficultySides], main: DifficultySides) -> list[Loss]:
    others = [pair for pair in pairs if pair is not main and not pair.lead.is_helper]
    cues = {event for pair in others if not _is_own(pair) for event in pair.cues(song.lyrics)}
    own_events = sum(event.name != CAMERA for event in cues - set(main.cues(song.lyrics)))
    own_grids = sum(not funkin_grid.same_grid(pair.lead.tempo, main.lead.tempo) for pair in others)
    own_casts = sum(pair.cast[:4] != main.cast[:4] for pair in others)
    shared = f"a V-Slice song has only one set, so all difficulties use those of {main.lead.name}"
    return [
        *writing.unsupported(pairs, VSliceFile.family, BUILT_IN, WORKING_KINDS),
        writing.short_holds(
            (chart for pair in pairs if not _is_own(pair) for chart in pair.charts),
            lambda note: note.end_ms - note.time_ms <= funkin_grid.VSLICE_LONGEST_TAP_MS,
            "V-Slice",
        ),
        Loss("events", own_events, f"events or speed changes were left out: {shared}"),
        Loss("cast", own_casts, f"charts lost their own characters or stage: {shared}"),
        Loss("timing", own_grids, f"charts kept their notes but lost their own BPMs: {shared}"),
    ]


def _new_notes(pair: DifficultySides, offset_ms: float) -> list[Any]:
    entries = [each for side in Side for each in _entries(pair.notes(side), side, offset_ms)]
    return sorted(entries, key=lambda entry: entry["t"])


def _entries(notes: Iterable[Note], side: Side, offset_ms: float) -> list[Json]:
    entries = []
    base = _FIRST_LANE[side]
    for note in notes:
        entry: Json = {"t": tidy(note.time_ms + offset_ms), "d": base + note.lane}
        if note.kind is not Kind.TAP or note.detail:
            if length := writing.sustain_to_write(note, 0):
                entry["l"] = length
            if name := common.type_of(note):
                entry["k"] = KINDS.get(name, name)
        entries.append(entry)
    return entries


def _edited_notes(
    entries: list[Any], pair: DifficultySides, file: VSliceFile, offset_ms: float, move: Retiming
) -> list[Any]:
    """A difficulty's old entries, in their order, changed where its notes have been."""
    changes = EntryChanges(pair, file)
    kept = []
    for origin, entry in enumerate(entries, 1):
        if note := changes.notes.get(origin):
            writing.update_times(entry, ("t", "l"), note, offset_ms, move.rate)
            if number(entry["d"]) != (lane := _FIRST_LANE[changes.side_of(note)] + note.lane):
                entry["d"] = lane
            if type_name(entry.get("k")) != (name := common.type_of(note)):
                entry["k"] = KINDS.get(name, name)
            kept.append(entry)
        elif origin not in changes.removed:
            writing.move_object(entry, "t", move)
            kept.append(entry)
    added = [each for side in Side for each in _entries(changes.added[side], side, offset_ms)]
    return writing.with_added(kept, added, "t")
