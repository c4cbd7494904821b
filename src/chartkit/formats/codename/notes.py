"""Write the notes of a difficulty into its strumlines."""

from __future__ import annotations

from collections.abc import Iterable

from chartkit.formats._funkin import Duet, type_of
from chartkit.formats._funkin_entries import (
    EntryChanges,
    kept_length,
    move_object,
    update_times,
    with_added,
)
from chartkit.formats._json import Json, list_of, number, tidy
from chartkit.formats.codename.attachment import CodenameFile
from chartkit.formats.codename.strumlines import NoteTypes, key_count, lines_of, new_line, side_of
from chartkit.model import Chart, Note, Retiming, Side


def write_notes(root: Json, duet: Duet, file: CodenameFile | None, move: Retiming) -> None:
    """Put the notes of `duet` in the strumlines, over the entries that they came from."""
    types, lines = NoteTypes(root), lines_of(root)
    stored = [list_of(line.get("notes")) for line in lines]
    changes = EntryChanges(duet, file)
    origin = 0
    for line, entries in zip(lines, stored, strict=True):
        kept, side = [], side_of(line)
        for entry in entries:
            origin += 1
            note = changes.notes.get(origin)
            if note and changes.side_of(note) is not side:
                changes.added[changes.side_of(note)].append(note)
            elif note:
                update_times(entry, ("time", "sLen"), note, 0, move.rate)
                if number(entry["id"]) != note.lane:
                    entry["id"] = note.lane
                if types.name(entry.get("type")) != type_of(note):
                    entry["type"] = types.number(type_of(note))
                kept.append(entry)
            elif origin not in changes.removed:
                move_object(entry, "time", move)
                kept.append(entry)
        if entries:
            line["notes"] = kept
    for chart in duet.charts:
        side = chart.side or Side.PLAYER
        own = [line for line in lines if side_of(line) is side]
        if changes.added[side]:
            if not own:
                own.append(new_line(side.value, duet.cast, chart.keys))
                root["strumLines"].append(own[0])
            added = _entries(changes.added[side], types)
            kept = list_of(own[0].get("notes"))
            own[0]["notes"] = with_added(kept, added, "time") if file else added
        _state_keys(own, chart)
    if types.listed:
        root["noteTypes"] = types.listed


def _state_keys(lines: Iterable[Json], chart: Chart) -> None:
    """Give a side's strumlines its key count, if a reader would take them to have another."""
    filled = [line for line in lines if line.get("notes")]
    used = max((note.lane + 1 for note in chart.notes), default=0)
    if filled and max(used, *map(key_count, filled)) != chart.keys:
        for line in filled:
            line["keyCount"] = chart.keys


def _entries(notes: Iterable[Note], types: NoteTypes) -> list[Json]:
    return [
        {
            "time": tidy(note.time_ms),
            "id": note.lane,
            "sLen": kept_length(note, 0),
            "type": types.number(type_of(note)),
        }
        for note in notes
    ]
