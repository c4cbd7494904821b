"""Mend a simfile's BPM lists and difficulty slots, leaving the rest of its text as it is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise

from chartkit.formats.base import Damage, Repair
from chartkit.formats.commas import WRITE_POINTS
from chartkit.formats.stepmania.attachment import SimChart, SimSong
from chartkit.formats.stepmania.commas import with_points
from chartkit.formats.stepmania.mendholds import offer_for_holds
from chartkit.formats.stepmania.msd import COMMENT, Tag, escape, number, parse, render, value_of
from chartkit.formats.stepmania.reader import SM_FIELDS
from chartkit.formats.stepmania.steps import EDIT, names_a_slot
from chartkit.formats.stepmania.timing import entries, is_usable, list_tags, read_timing
from chartkit.formats.stepmania.unwind import FALLBACK_BPM
from chartkit.formats.text import Names, decimal
from chartkit.model import Fault, Notice, Song
from chartkit.model.beats import ROWS_PER_BEAT

# An entry of a list, and a field of a tag. A comment may hold the mark that would end either.
_ENTRY = re.compile(rf"(?:{COMMENT}|[^,])+")
_FIELD = re.compile(rf"(?:{COMMENT}|\\.|[^:])*:", re.DOTALL)
_LEAD = re.compile(rf"(?:\s|{COMMENT})*")
_PLAIN_ENTRY = re.compile(r"\s*(?:[0-9]+\.?[0-9]*\s*=\s*(-?)[0-9]+\.?[0-9]*\s*)?")


def _files(song: Song) -> tuple[SimSong, list[SimChart]]:
    assert isinstance(song.attachment, SimSong)
    charts = (chart.attachment for chart in song.charts)
    return song.attachment, [file for file in charts if isinstance(file, SimChart)]


def _timings(song: Song) -> list[tuple[Tag, ...]]:
    """The tags of the song, and of each chart that has timing of its own."""
    file, charts = _files(song)
    return [file.tags, *(chart.tags for chart in charts if chart.split)]


def _respelled(damage: Damage, changes: Mapping[Tag, str]) -> str:
    tags, ending = parse(damage.source.text)
    # `changes` has the tags as they were read, which is with decimal points.
    spelled = (tag.lead + changes.get(with_points(tag, []), tag.raw) for tag in tags)
    return "".join(spelled) + ending


def _write_points(damage: Damage) -> str:
    tags, ending = parse(damage.source.text)
    return "".join(tag.lead + with_points(tag, []).raw for tag in tags) + ending


def _entries_of(tag: Tag) -> list[str]:
    return _ENTRY.findall(tag.raw.partition(":")[2].removesuffix(";"))


# The beat and BPM of each entry of a list. None stands for one that is not a pair.
_Pairs = Sequence[tuple[float, float] | None]


def _edit_lists(edit: Callable[[_Pairs, list[str | None], bool], None], damage: Damage) -> str:
    """Let `edit` respell the entries of each BPM list, or set them to None to remove them."""
    ssc, changes = _files(damage.song)[0].ssc, {}
    for tags in _timings(damage.song):
        lists = {tag: _entries_of(tag) for tag in list_tags(tags, "BPMS", ssc)}
        spelled: list[str | None] = [text for texts in lists.values() for text in texts]
        edit([_pair(text or "") for text in spelled], spelled, ssc)
        for tag, texts in lists.items():
            now, spelled = spelled[: len(texts)], spelled[len(texts) :]
            if now != texts:
                changes[tag] = f"{tag.raw.partition(':')[0]}:{','.join(filter(None, now))};"
    return _respelled(damage, changes)


def _pair(text: str) -> tuple[float, float] | None:
    tag = Tag("BPMS", (re.sub(COMMENT, "", text),), 0)
    return next(((beat, number(bpm)) for beat, (bpm,), _ in entries([tag], "BPMS", True, [])), None)


def _usable(pairs: _Pairs, ssc: bool) -> list[tuple[float, int, float]]:
    """The beat, index and BPM of the entries that the game keeps, in its order."""
    return sorted((p[0], at, p[1]) for at, p in enumerate(pairs) if p and is_usable(*p, ssc))


def _drop_bad(pairs: _Pairs, spelled: list[str | None], ssc: bool) -> None:
    if usable := {at for _, at, _ in _usable(pairs, ssc)}:
        for at, text in enumerate(spelled):
            if at not in usable and re.sub(COMMENT, "", text or "").strip():
                spelled[at] = None


def _drop_tied(pairs: _Pairs, spelled: list[str | None], ssc: bool) -> None:
    usable = _usable(pairs, ssc)
    for (beat, at, bpm), (next_beat, _, next_bpm) in pairwise(usable):
        is_tied = round(beat * ROWS_PER_BEAT) == round(next_beat * ROWS_PER_BEAT)
        if is_tied and 0 < bpm != next_bpm > 0:
            spelled[at] = None


def _move_first(pairs: _Pairs, spelled: list[str | None], ssc: bool) -> None:
    for beat, at, _ in _usable(pairs, ssc)[:1]:
        if beat > 0:
            first_piece = rf"^((?:{COMMENT}|[\s=])*+)[^=]*"
            spelled[at] = re.sub(first_piece, r"\g<1>0.000", spelled[at] or "", count=1)


def _shown_bpm(song: Song) -> float:
    shown = number(value_of(_files(song)[0].tags, "DISPLAYBPM"))
    return shown if 1 <= shown <= 10_000 else FALLBACK_BPM


def _give_tempo(damage: Damage) -> str:
    file, _ = _files(damage.song)
    entry = f"0.000={decimal(damage.bpm or _shown_bpm(damage.song))}"
    changes = {}
    for tags in _timings(damage.song):
        notices: list[Notice] = []
        read_timing(tags, 0, 1.0 if file.ssc else None, notices)
        if any(notice.fault is Fault.NO_TEMPO for notice in notices):
            lists = list_tags(tags, "BPMS", file.ssc)
            changes.update(dict.fromkeys(lists, "#BPMS:;"))
            if lists:
                changes[lists[0]] = f"#BPMS:{entry};"
            else:  # After the opening tags, and in a chart before its #NOTES.
                first = tags[0] if tags else _files(damage.song)[1][0].tags[0]
                after = next((tag for tag in tags if tag.name == "OFFSET"), first)
                around = ("{0}\n{1}" if tags else "{1}\n{0}").format
                changes[after] = around(after.raw, f"#BPMS:{entry};")
    return _respelled(damage, changes)


def _demote(damage: Damage) -> str:
    """As the game does: of the charts in one slot, that with the lowest meter keeps it."""
    slots: defaultdict[tuple[str, str], list[SimChart]] = defaultdict(list)
    names: defaultdict[str, Names] = defaultdict(Names)
    for file in _files(damage.song)[1]:
        slots[file.original.style, file.fields["DIFFICULTY"]].append(file)
        if file.fields["DIFFICULTY"] == EDIT:
            names[file.original.style].take(file.fields.get("DESCRIPTION", ""))
    changes: dict[Tag, str] = {}
    for (style, slot), files in slots.items():
        ranked = sorted(files, key=lambda file: file.original.level or 0)
        for file in ranked[1:] if slot != EDIT else ():
            name = names[style].take(file.fields.get("DESCRIPTION") or f"{slot} {EDIT}")
            updates = {"DESCRIPTION": escape(name), "DIFFICULTY": EDIT}
            changes |= _ssc_fields(file, updates) if file.ssc else _sm_fields(file, updates)
    return _respelled(damage, changes)


def _ssc_fields(file: SimChart, updates: dict[str, str]) -> dict[Tag, str]:
    changes = {tag: f"#{tag.name}:{updates[tag.name]};" for tag in file.tags if tag.name in updates}
    lacking = {name: value for name, value in updates.items() if name not in file.fields}
    if all(tag.name != "DIFFICULTY" for tag in file.tags):
        lacking["DIFFICULTY"] = updates["DIFFICULTY"]
    return {**changes, file.tags[0]: file.tags[0].raw + render((), lacking)}


def _sm_fields(file: SimChart, updates: dict[str, str]) -> dict[Tag, str]:
    tag, names = file.tags[0], iter(("", *SM_FIELDS))

    def respell(field: re.Match[str]) -> str:
        if (name := next(names)) not in updates:
            return field[0]
        lead, *_ = _LEAD.findall(field[0])
        comments = "".join(f" {each}\n" for each in re.findall(COMMENT, field[0][len(lead) :]))
        return f"{lead}{updates[name]}{comments}:"

    return {tag: _FIELD.sub(respell, tag.raw, count=1 + len(SM_FIELDS))}


def _has_plain_bpms(song: Song) -> bool:
    """Whether every BPM entry is two plain numbers, and any that the game drops is a mere zero."""
    ssc = _files(song)[0].ssc
    for tag in (tag for tags in _timings(song) for tag in list_tags(tags, "BPMS", ssc)):
        for text in _entries_of(tag):
            pair = _pair(text)
            is_kept = pair and is_usable(*pair, ssc)
            found = _PLAIN_ENTRY.fullmatch(
                re.sub(COMMENT, "", text) if is_kept or not pair else text
            )
            if not found or (ssc and found[1]):
                return False
    return True


def _has_plain_slots(song: Song, label: str) -> bool:
    """Whether the charts with this label have difficulties that the game can read."""
    for chart in song.charts:
        if chart.label == label and isinstance(file := chart.attachment, SimChart):
            name = value_of(file.tags, "DIFFICULTY") if file.ssc else file.tags[0].fields[2].strip()
            if name and not names_a_slot(name, file.ssc):
                return False
    return True


def offer(song: Song) -> Iterator[tuple[Notice, Repair]]:
    commas = [notice for notice in song.notices if notice.fault is Fault.DECIMAL_COMMA]
    clashes = {notice.chart for notice in song.notices if notice.fault is Fault.SLOT_CLASH}
    plain_slots = all(_has_plain_slots(song, label) for label in clashes)
    plain_bpms = _has_plain_bpms(song) and not commas
    give_tempo = f"set the tempo to {_shown_bpm(song):g} BPM, or give the right one with --bpm"
    repairs = {
        Fault.BAD_BPM: Repair("remove the entry", plain_bpms, partial(_edit_lists, _drop_bad)),
        # BPMs are reported as tied only when they differ, so one of the author's numbers goes.
        Fault.TIED_TIMING: Repair(
            "remove the BPM that has no effect", False, partial(_edit_lists, _drop_tied)
        ),
        Fault.LATE_SEED: Repair(
            "move the first BPM to beat 0", plain_bpms, partial(_edit_lists, _move_first)
        ),
        Fault.NO_TEMPO: Repair(give_tempo, False, _give_tempo),
        Fault.SLOT_CLASH: Repair(
            "make the one with the higher meter an edit", plain_slots, _demote
        ),
        Fault.DECIMAL_COMMA: Repair(WRITE_POINTS, False, _write_points),
    }
    # The tags that were read have their points already, so only ambiguous commas are left.
    ambiguous: list[Notice] = []
    file, charts = _files(song)
    for tag in (*file.tags, *(tag for chart in charts for tag in chart.tags)) if commas else ():
        with_points(tag, ambiguous)
    unsettled = {notice._replace(path=song.path) for notice in ambiguous}
    if ambiguous:  # The pieces of a number must not be taken for bad entries.
        del repairs[Fault.BAD_BPM], repairs[Fault.LATE_SEED], repairs[Fault.TIED_TIMING]
    # A bad entry that is the only one is the author's one clue to the tempo.
    untimed = {notice.chart for notice in song.notices if notice.fault is Fault.NO_TEMPO}
    for notice in song.notices:
        is_only_clue = notice.fault is Fault.BAD_BPM and notice.chart in untimed
        if notice.fault in repairs and not is_only_clue and notice not in unsettled:
            yield notice, repairs[notice.fault]
    yield from offer_for_holds(song)
