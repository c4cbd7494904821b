"""Write a V-Slice song: all its difficulties in one chart file, and the metadata."""

from __future__ import annotations

import posixpath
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
from chartkit.formats._funkin_cues import Edits
from chartkit.formats._funkin_entries import file_move, kept_objects, move_object, with_added
from chartkit.formats._funkin_stage import cues_with_camera, idle_events, short_holds
from chartkit.formats._funkin_tempo import (
    VSLICE_LONGEST_TAP_MS,
    added_changes,
    is_only_retimed,
    points_without_offset,
    same_grid,
    spelled_bpm,
)
from chartkit.formats._json import Json, dict_of, dump, list_of, number, tidy
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.text import Names
from chartkit.formats.vslice import Name, layout
from chartkit.formats.vslice.attachment import STAGES, VSliceFile
from chartkit.formats.vslice.events import BUILT_IN, cue_of, entries_of
from chartkit.formats.vslice.notes import kept_notes, new_notes
from chartkit.model import CAMERA, Loss, Retiming, Song
from chartkit.model.compare import TOLERANCE_MS

_MADE_BY = "chartkit"


def write(song: Song, options: WriteOptions) -> list[Written]:
    pairs = duets(song.charts)
    # One set of events and one tempo serve every difficulty. The fullest has most to lose.
    main = max(pairs, key=lambda duet: (_is_own(duet), len(duet.cues(song.lyrics))))
    file = main.lead.attachment if isinstance(main.lead.attachment, VSliceFile) else None
    chart_editor, meta_editor = (
        file and file.kept.editor(),
        file and file.metadata and file.metadata.editor(),
    )
    root = chart_editor.root if chart_editor else _new_chart()
    meta = meta_editor.root if meta_editor else _new_metadata(song, main)

    first_ms = min(0, *(duet.first_ms for duet in pairs))
    offset_ms, added = _write_tempo(meta, song, main, file, first_ms)
    move = file_move(song.retiming, file.offset_ms if file else 0, offset_ms)
    _write_events(root, song, main, file, offset_ms, move)
    written = _write_notes(root, meta, pairs, file, offset_ms, move)
    meta |= credit_fields(song, main.lead.creator)
    if not file or file.title != song.title:
        meta["songName"] = song.title

    name = layout.name_of(song, options)
    folder = "" if options.archive else f"data/songs/{name.song}/"
    path = options.path(folder + name.file("chart"), only=True)
    folder, chart_name = posixpath.split(path)
    beside = Name.of_chart(posixpath.splitext(chart_name)[0]).file("metadata")
    files = {
        path: chart_editor.result() if chart_editor else dump(root),
        posixpath.join(folder, beside): meta_editor.result() if meta_editor else dump(meta, "  "),
    }
    files |= {at: dump(each, "  ") for at, each in layout.packaging(song, name, options).items()}
    charts = [chart for duet in written for chart in duet.charts]
    return [Written(files, {path: charts}, _losses(song, pairs, main), added, _warnings(offset_ms))]


def _warnings(offset_ms: float) -> list[str]:
    if offset_ms <= TOLERANCE_MS:
        return []
    return [
        f"the chart starts {offset_ms:,.0f} ms before its audio, so V-Slice 0.7 ends the song that "
        "much early and skips any notes in that time"
    ]


def patch(song: Song) -> list[Edit]:
    """A fix changes only notes, since the tempo is in the metadata file."""
    editor = VSliceFile.of(song).kept.editor()
    lists = editor.root["notes"]
    for duet in duets(song.charts):
        file = VSliceFile.of(duet.lead)
        if entries := list_of(lists.get(file.difficulty)):
            lists[file.difficulty] = kept_notes(entries, duet, file, file.offset_ms, Retiming())
    return editor.edits()


def _is_own(duet: Duet) -> bool:
    return isinstance(duet.lead.attachment, VSliceFile)


def _new_chart() -> Json:
    return {
        "version": "2.0.0",
        "scrollSpeed": {},
        "events": [],
        "notes": {},
        "generatedBy": _MADE_BY,
    }


def _new_metadata(song: Song, main: Duet) -> Json:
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
            "stage": STAGES.get(cast.stage, cast.stage),
            "noteStyle": "funkin",
        },
        "generatedBy": _MADE_BY,
    }


def _part(parent: Json, key: str) -> Json:
    """The object at `key`, which is made if it is not there."""
    part = parent[key] = dict_of(parent.get(key))
    return part


def _write_tempo(
    meta: Json, song: Song, main: Duet, file: VSliceFile | None, first_ms: float
) -> tuple[float, int]:
    """Returns the offset, and how many tempo changes were added."""
    tempo, (rate, shift_ms), added = main.lead.tempo, song.retiming, 0
    if file and file.metadata and is_only_retimed(file.tempo, tempo, song.retiming):
        offset_ms = file.offset_ms / rate - shift_ms
        for change in list_of(meta.get("timeChanges")) if rate != 1 else ():
            move_object(change, "t", Retiming(rate))
            if bpm := usable_bpm(change.get("bpm")):
                change["bpm"] = spelled_bpm(bpm * rate)
    else:
        # A negative offset cuts off the start of the audio, and in 0.7 a positive one cuts off its
        # end. So there is none, unless notes come before the audio.
        points = points_without_offset(tempo, first_ms, main.first_ms)
        offset_ms, added = -first_ms, added_changes(tempo, [point.bpm for point in points])
        meta["timeChanges"] = [
            {"t": tidy(t + offset_ms), "bpm": spelled_bpm(bpm), "n": n, "d": d, "bt": [4, 4, 4, 4]}
            for t, bpm, (n, d) in points
        ]
    if offset_ms != (file.offset_ms if file else 0):
        _part(meta, "offsets")["instrumental"] = offset_ms = tidy(offset_ms)
    vocals = dict_of(dict_of(meta.get("offsets")).get("vocals"))
    if rate != 1:
        vocals.update({singer: tidy((number(ms) or 0) / rate) for singer, ms in vocals.items()})
    return offset_ms, added


def _write_events(
    root: Json, song: Song, main: Duet, file: VSliceFile | None, offset_ms: float, move: Retiming
) -> None:
    tempo = main.lead.tempo
    cues = main.cues(song.lyrics) if file else cues_with_camera(main, song.lyrics)
    edits = Edits(file.cues if file else (), cues, song.retiming)
    kept = kept_objects(
        list_of(root.get("events")),
        "t",
        move,
        lambda entry: edits.replaces(cue_of(entry, 0, tempo, 1).name),
    )
    added = [entry for event in edits.added for entry in entries_of(event, tempo, offset_ms)]
    if added or not root.get("events") or isinstance(root["events"], list):
        root["events"] = with_added(kept, added, "t")


def _write_notes(
    root: Json,
    meta: Json,
    pairs: Sequence[Duet],
    file: VSliceFile | None,
    offset_ms: float,
    move: Retiming,
) -> list[Duet]:
    """Fill in each difficulty. Returns them in the order that the metadata gives them."""
    old, play = root["notes"], _part(meta, "playData")
    lists: Json = {}
    by_id: dict[str, Duet] = {}
    names = Names()
    listed = list(list_of(play.get("difficulties")))
    for duet in pairs:
        own, level = duet.lead.attachment, duet.lead.level
        own = own if isinstance(own, VSliceFile) and file and own.kept is file.kept else None
        is_named = own and difficulty_name(own.difficulty) == duet.lead.name
        wanted = own.difficulty if own and is_named else difficulty_slug(duet)
        key = names.take(wanted, numbered="{}-{}")
        by_id[key] = duet
        if own and not duet.lead.notes and not isinstance(old.get(key, []), list):
            lists[key] = old[key]  # It could not be read, so it stays as it is.
        elif own:
            lists[key] = kept_notes(list_of(old.get(own.difficulty)), duet, own, offset_ms, move)
        else:
            lists[key] = new_notes(duet, offset_ms)
        if not (own and own.metadata and key == own.difficulty):
            if key not in listed:
                listed.append(key)
            _part(root, "scrollSpeed")[key] = tidy(duet.cast.speed)
            if level:
                _part(play, "ratings")[key] = round(level)
    left_out = {key for key in old if old[key] and key not in lists}
    root["notes"] = {key: old[key] for key in old if key not in left_out} | lists
    play["difficulties"] = [key for key in listed if key not in left_out]
    ordered = dict.fromkeys([*play["difficulties"], *root["notes"]])
    return [by_id[key] for key in ordered if key in by_id]


def _losses(song: Song, pairs: Sequence[Duet], main: Duet) -> list[Loss]:
    others = [duet for duet in pairs if duet is not main]
    cues = {event for duet in others if not _is_own(duet) for event in duet.cues(song.lyrics)}
    own_events = sum(event.name != CAMERA for event in cues - set(main.cues(song.lyrics)))
    own_grids = sum(not same_grid(duet.lead.tempo, main.lead.tempo) for duet in others)
    shared = f"all difficulties share those of {main.lead.name}"
    return [
        idle_events([main], VSliceFile.family, BUILT_IN),
        short_holds(
            (chart for duet in pairs if not _is_own(duet) for chart in duet.charts),
            lambda note: note.end_ms - note.time_ms <= VSLICE_LONGEST_TAP_MS,
            "V-Slice",
        ),
        Loss("events", own_events, f"events or speed changes were left out: {shared}"),
        Loss("timing", own_grids, f"charts kept their notes but lost their own BPMs: {shared}"),
    ]
