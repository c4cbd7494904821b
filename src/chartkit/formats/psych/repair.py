"""Mend what the model does not show of a Psych chart: its padding, filing, label and BPM fields."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from chartkit.formats._funkin_tempo import spelled_bpm
from chartkit.formats._json import Json, dict_of, list_of, number
from chartkit.formats.base import Damage, Repair
from chartkit.formats.psych.attachment import PsychFile, body_of
from chartkit.formats.psych.lanes import Lanes
from chartkit.formats.psych.sections import extend, is_unreadable
from chartkit.formats.psych.timing import read_timing, sections_of
from chartkit.model import Fault, Notice, Song

_Edit = Callable[[Json, Damage, PsychFile], None]


def _on_tree(action: str, safe: bool, edit: _Edit) -> Repair:
    def apply(damage: Damage) -> str:
        file = damage.song.attachment
        assert isinstance(file, PsychFile)
        root = file.kept.parse()
        edit(body_of(root), damage, file)
        return file.kept.dump(root).decode()

    return Repair(action, safe, apply)


def _indexes(notice: Notice) -> list[int]:
    return [int(digits) for digits in re.findall(r"\[(\d+)\]", str(notice.position))]


def _move_lane(entry: list[Any], read: Lanes, old: Json, written: Lanes, new: Json) -> None:
    """Renumber a note's lane so that it means in `new` what it meant in `old`."""
    lane = int(number(entry[1]) or 0)
    side, direction = read.decode(lane, old)
    if written.decode(lane, new) != (side, direction):
        entry[1] = written.renumber(lane, side, direction, new)


def _refile(body: Json, damage: Damage, file: PsychFile) -> None:
    before, timing = len(body["notes"]), read_timing(body, file.offset_ms, [])
    has_beats = any("sectionBeats" in section for section in sections_of(body))
    extend(body, timing, max(notice.time_ms or 0 for notice in damage.notices))
    for section in [] if has_beats else body["notes"][before:]:
        del section["sectionBeats"]  # One of these would override every `lengthInSteps`.
    timing, sections = read_timing(body, file.offset_ms, []), sections_of(body)
    moves = []
    for notice in damage.notices:
        index, place = _indexes(notice)
        old, new = sections[index], sections[timing.section_at(notice.time_ms or 0)]
        if isinstance(new.get("sectionNotes"), list):
            moves.append((old, old["sectionNotes"][place], new))
    moved = {id(entry) for _, entry, _ in moves}
    for old in {id(old): old for old, _, _ in moves}.values():
        old["sectionNotes"] = [entry for entry in old["sectionNotes"] if id(entry) not in moved]
    for old, entry, new in moves:
        _move_lane(entry, file.lanes, old, file.lanes, new)
        new["sectionNotes"].append(entry)


def _relane(body: Json, damage: Damage, file: PsychFile) -> None:
    relative, absolute = (file.lanes._replace(absolute=absolute) for absolute in (False, True))
    for section, first in zip(sections_of(body), file.first_origins, strict=True):
        for origin, entry in enumerate(list_of(section.get("sectionNotes")), first):
            if origin not in file.not_notes:
                _move_lane(entry, relative, section, absolute, section)


def _bpm_field(body: Json, notice: Notice) -> tuple[Json, str]:
    if str(notice.position).endswith(".value"):
        return body["eventObjects"][_indexes(notice)[0]], "value"
    return next((body["notes"][index] for index in _indexes(notice)), body), "bpm"


def _state_bpms(body: Json, damage: Damage, file: PsychFile) -> None:
    for notice in damage.notices:
        holder, key = _bpm_field(body, notice)
        holder[key] = spelled_bpm(file.tempo.bpm_at((notice.time_ms or 0) + 1e-6))


def _add_lists(body: Json, damage: Damage, file: PsychFile) -> None:
    for notice in damage.notices:
        index = _indexes(notice)[0]
        body["notes"][index] = {**dict_of(body["notes"][index]), "sectionNotes": []}


def _unpad(damage: Damage) -> str:
    chart, brace, padding = damage.source.text.rpartition("}")
    return chart + brace + padding.replace("\0", "")


_REPAIRS = {
    Fault.NUL_PADDING: Repair("remove them", True, _unpad),
    Fault.REFUSED: _on_tree("give it an empty list", True, _add_lists),
    Fault.MISLABELLED: _on_tree("renumber the lanes to match the label", False, _relane),
    Fault.BAD_BPM: _on_tree("write the tempo that is in force there", True, _state_bpms),
    Fault.WRONG_SECTION: _on_tree("file it where it falls, on the same side", True, _refile),
}
# Until the first is settled, the section or the side that the others would write may be wrong.
_WAITS_FOR = {
    Fault.BAD_BPM: {Fault.NO_TEMPO},
    Fault.WRONG_SECTION: {Fault.NO_TEMPO, Fault.MISLABELLED},
}


def offer(song: Song) -> Iterator[tuple[Notice, Repair]]:
    file = song.attachment
    if not isinstance(file, PsychFile):  # FPS Plus's newer charts have no sections.
        return
    faults = {notice.fault for notice in song.notices}
    ready = {f: repair for f, repair in _REPAIRS.items() if not faults & _WAITS_FOR.get(f, set())}
    body = cache(lambda: body_of(file.kept.parse()))
    # A note cannot be filed in a section that has something else in place of its list.
    if Fault.REFUSED in faults and any(map(is_unreadable, body()["notes"])):
        ready.pop(Fault.WRONG_SECTION, None)
    for notice in (notice for notice in song.notices if notice.fault in ready):
        repair = ready[notice.fault]
        if notice.fault is Fault.BAD_BPM:
            holder, key = _bpm_field(body(), notice)
            yield notice, repair._replace(safe=not holder.get(key))
        elif notice.fault is Fault.REFUSED:
            if not is_unreadable(body()["notes"][_indexes(notice)[0]]):
                yield notice, repair
        elif notice.fault is Fault.NUL_PADDING:
            if not file.kept.data.rpartition(b"}")[2].strip(b"\0 \t\r\n"):
                yield notice, repair
        else:
            yield notice, repair
