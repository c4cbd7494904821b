"""Write one difficulty's list of notes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from chartkit.formats._funkin import Duet, type_of
from chartkit.formats._funkin_entries import (
    EntryChanges,
    kept_length,
    move_object,
    update_times,
    with_added,
)
from chartkit.formats._funkin_record import KEYS
from chartkit.formats._json import Json, number, tidy
from chartkit.formats.vslice.attachment import KINDS, VSliceFile, type_name
from chartkit.model import Kind, Note, Retiming, Side

_FIRST_LANE = {Side.PLAYER: 0, Side.OPPONENT: KEYS}


def new_notes(duet: Duet, offset_ms: float) -> list[Any]:
    entries = [each for side in Side for each in _entries(duet.notes(side), side, offset_ms)]
    return sorted(entries, key=lambda entry: entry["t"])


def _entries(notes: Iterable[Note], side: Side, offset_ms: float) -> list[Json]:
    entries = []
    base = _FIRST_LANE[side]
    for note in notes:
        entry: Json = {"t": tidy(note.time_ms + offset_ms), "d": base + note.lane}
        if note.kind is not Kind.TAP or note.detail:
            if length := kept_length(note, 0):
                entry["l"] = length
            if name := type_of(note):
                entry["k"] = KINDS.get(name, name)
        entries.append(entry)
    return entries


def kept_notes(
    entries: list[Any], duet: Duet, file: VSliceFile, offset_ms: float, move: Retiming
) -> list[Any]:
    """A difficulty's old entries, in their order, changed where its notes have been."""
    changes = EntryChanges(duet, file)
    kept = []
    for origin, entry in enumerate(entries, 1):
        if note := changes.notes.get(origin):
            update_times(entry, ("t", "l"), note, offset_ms, move.rate)
            if number(entry["d"]) != (lane := _FIRST_LANE[changes.side_of(note)] + note.lane):
                entry["d"] = lane
            if type_name(entry.get("k")) != (name := type_of(note)):
                entry["k"] = KINDS.get(name, name)
            kept.append(entry)
        elif origin not in changes.removed:
            move_object(entry, "t", move)
            kept.append(entry)
    added = [each for side in Side for each in _entries(changes.added[side], side, offset_ms)]
    return with_added(kept, added, "t")
