"""Edit a simfile: write fixed charts back, and repair its BPM lists, slots and broken holds."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise, takewhile
from operator import attrgetter

from chartkit.documents.edits import Edit
from chartkit.documents.source import Source
from chartkit.documents.text import WRITE_POINTS, Names, decimal
from chartkit.errors import ConvertError
from chartkit.formats.base import FileEdits, Repair
from chartkit.formats.stepmania import syntax, timing
from chartkit.formats.stepmania.fitting import fit_simfiles
from chartkit.formats.stepmania.notedata import CELL, HEADS, KINDS, TAIL
from chartkit.formats.stepmania.read import SM_FIELDS, SimChart, SimSong, with_points
from chartkit.formats.stepmania.syntax import COMMENT, EDIT, Tag
from chartkit.formats.stepmania.write import simfile_edits
from chartkit.model import Fault, Notice, Song
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.tempo import ROWS_PER_BEAT

# An entry of a list, and a field of a tag. A comment may hold the mark that would end either.
_ENTRY = re.compile(rf"(?:{COMMENT}|[^,])+")
_FIELD = re.compile(rf"(?:{COMMENT}|\\.|[^:])*:", re.DOTALL)
_LEAD = re.compile(rf"(?:\s|{COMMENT})*")
_PLAIN_ENTRY = re.compile(r"\s*(?:[0-9]+\.?[0-9]*\s*=\s*(-?)[0-9]+\.?[0-9]*\s*)?")


def patch(song: Song) -> list[Edit]:
    ssc = SimSong.of(song).ssc
    (fitted, added), *others = fit_simfiles(song.charts, ssc, TOLERANCE_MS) or [([], 0)]
    if others:
        raise ConvertError("the fixed charts would no longer fit in one file")
    return simfile_edits(song, fitted, ssc, added > 0)


def shift(song: Song, source: Source) -> list[FileEdits]:
    """Change the song's #OFFSET, and that of each chart that has its own."""
    tags, seconds = SimSong.of(song).tags, song.retiming.shift_ms / 1000
    edits = []
    for tag in chain.from_iterable(_timings(song)):
        # A chart's empty #OFFSET stands for the song's.
        if tag.name == "OFFSET" and (tag.value or tag in tags):
            edits.append(tag.replaced(f"#OFFSET:{decimal(syntax.number(tag.value) - seconds)};"))
    if all(tag.name != "OFFSET" for tag in tags):
        first = min(_all_tags(song), key=attrgetter("start"))
        # An .ssc is expected to open with its #VERSION.
        at = first.end if first.name == "VERSION" else first.start
        line = f"#OFFSET:{decimal(-seconds)};"
        edits.insert(0, Edit(at, at, f"\n{line}" if first.name == "VERSION" else f"{line}\n"))
    return [(source, edits)]


def _timings(song: Song) -> list[tuple[Tag, ...]]:
    """The tags of the song, and of each chart that has timing of its own."""
    charts = map(SimChart.of, song.charts)
    return [SimSong.of(song).tags, *(chart.tags for chart in charts if chart.split)]


def _all_tags(song: Song) -> Iterator[Tag]:
    return chain(SimSong.of(song).tags, *(SimChart.of(chart).tags for chart in song.charts))


def _write_points(song: Song, notices: Sequence[Notice]) -> list[Edit]:
    """The tags were read with their points, so those on these lines are written as they are."""
    lines = {notice.line for notice in notices}
    tags = (tag for tag in _all_tags(song) if tag.line in lines and tag.name != syntax.CHART_PLACE)
    return [tag.replaced(tag.raw) for tag in tags]


def _entries_of(tag: Tag) -> list[str]:
    return _ENTRY.findall(tag.raw.partition(":")[2].removesuffix(";"))


# The beat and BPM of each entry of a list. None stands for one that is not a pair.
_Pairs = Sequence[tuple[float, float] | None]


def _edit_lists(
    edit: Callable[[_Pairs, list[str | None], bool], None], song: Song, notices: Sequence[Notice]
) -> list[Edit]:
    """Let `edit` rewrite the entries of each BPM list, or set them to None to remove them."""
    ssc, changes = SimSong.of(song).ssc, {}
    for tags in _timings(song):
        lists = {tag: _entries_of(tag) for tag in timing.list_tags(tags, "BPMS", ssc)}
        written: list[str | None] = [text for texts in lists.values() for text in texts]
        edit([_pair(text or "") for text in written], written, ssc)
        for tag, texts in lists.items():
            now, written = written[: len(texts)], written[len(texts) :]
            if now != texts:
                changes[tag] = f"{tag.raw.partition(':')[0]}:{','.join(filter(None, now))};"
    return [tag.replaced(raw) for tag, raw in changes.items()]


def _pair(text: str) -> tuple[float, float] | None:
    tag = Tag("BPMS", (re.sub(COMMENT, "", text),), 0)
    return next(
        ((beat, syntax.number(bpm)) for beat, (bpm,), _ in timing.entries([tag], "BPMS", True, [])),
        None,
    )


def _usable(pairs: _Pairs, ssc: bool) -> list[tuple[float, int, float]]:
    """The beat, index and BPM of the entries that the game keeps, in its order."""
    return sorted((p[0], at, p[1]) for at, p in enumerate(pairs) if p and timing.is_usable(*p, ssc))


def _drop_bad(pairs: _Pairs, written: list[str | None], ssc: bool) -> None:
    if usable := {at for _, at, _ in _usable(pairs, ssc)}:
        for at, text in enumerate(written):
            if at not in usable and re.sub(COMMENT, "", text or "").strip():
                written[at] = None


def _drop_tied(pairs: _Pairs, written: list[str | None], ssc: bool) -> None:
    usable = _usable(pairs, ssc)
    for (beat, at, bpm), (next_beat, _, next_bpm) in pairwise(usable):
        is_tied = round(beat * ROWS_PER_BEAT) == round(next_beat * ROWS_PER_BEAT)
        if is_tied and 0 < bpm != next_bpm > 0:
            written[at] = None


def _move_first(pairs: _Pairs, written: list[str | None], ssc: bool) -> None:
    for beat, at, _ in _usable(pairs, ssc)[:1]:
        if beat > 0:
            first_piece = rf"^((?:{COMMENT}|[\s=])*+)[^=]*"
            written[at] = re.sub(first_piece, r"\g<1>0.000", written[at] or "", count=1)


def _shown_bpm(song: Song) -> float:
    shown = syntax.number(syntax.value_of(SimSong.of(song).tags, "DISPLAYBPM"))
    return shown if 1 <= shown <= 10_000 else timing.FALLBACK_BPM


def _give_tempo(bpm: float | None, song: Song, notices: Sequence[Notice]) -> list[Edit]:
    file = SimSong.of(song)
    entry = f"0.000={decimal(bpm or _shown_bpm(song))}"
    changes = {}
    for tags in _timings(song):
        found: list[Notice] = []
        timing.read_timing(tags, 0, 1.0 if file.ssc else None, found)
        if any(notice.fault is Fault.NO_TEMPO for notice in found):
            lists = timing.list_tags(tags, "BPMS", file.ssc)
            changes.update(dict.fromkeys(lists, "#BPMS:;"))
            if lists:
                changes[lists[0]] = f"#BPMS:{entry};"
            else:  # After the opening tags, and in a chart before its #NOTES.
                after = next((tag for tag in tags if tag.name == "OFFSET"), tags[0])
                line = f"#BPMS:{entry};"
                is_chart = after.name == syntax.CHART_PLACE
                changes[after] = f"{line}\n{after.raw}" if is_chart else f"{after.raw}\n{line}"
    return [tag.replaced(raw) for tag, raw in changes.items()]


def _demote(song: Song, notices: Sequence[Notice]) -> list[Edit]:
    """As the game does: of the charts in one slot, that with the lowest meter keeps it."""
    slots: defaultdict[tuple[str, str], list[SimChart]] = defaultdict(list)
    names: defaultdict[str, Names] = defaultdict(Names)
    for file in map(SimChart.of, song.charts):
        slots[file.original.style, file.fields["DIFFICULTY"]].append(file)
        if file.fields["DIFFICULTY"] == EDIT:
            names[file.original.style].take(file.fields.get("DESCRIPTION", ""))
    changes: dict[Tag, str] = {}
    for (style, slot), files in slots.items():
        ranked = sorted(files, key=lambda file: file.original.level or 0)
        for file in ranked[1:] if slot != EDIT else ():
            name = names[style].take(file.fields.get("DESCRIPTION") or f"{slot} {EDIT}")
            updates = {"DESCRIPTION": syntax.escape(name), "DIFFICULTY": EDIT}
            changes |= _ssc_fields(file, updates) if file.ssc else _sm_fields(file, updates)
    return [tag.replaced(raw) for tag, raw in changes.items()]


def _ssc_fields(file: SimChart, updates: dict[str, str]) -> dict[Tag, str]:
    changes = {tag: f"#{tag.name}:{updates[tag.name]};" for tag in file.tags if tag.name in updates}
    lacking = {name: value for name, value in updates.items() if name not in file.fields}
    if all(tag.name != "DIFFICULTY" for tag in file.tags):
        lacking["DIFFICULTY"] = updates["DIFFICULTY"]
    added = "".join(f"\n#{name}:{value};" for name, value in lacking.items())
    return {**changes, file.tags[0]: file.tags[0].raw + added}


def _sm_fields(file: SimChart, updates: dict[str, str]) -> dict[Tag, str]:
    tag, names = file.tags[0], iter(("", *SM_FIELDS))

    def rewrite(field: re.Match[str]) -> str:
        if (name := next(names)) not in updates:
            return field[0]
        lead, *_ = _LEAD.findall(field[0])
        comments = "".join(f" {each}\n" for each in re.findall(COMMENT, field[0][len(lead) :]))
        return f"{lead}{updates[name]}{comments}:"

    return {tag: _FIELD.sub(rewrite, tag.raw, count=1 + len(SM_FIELDS))}


def _has_plain_bpms(song: Song) -> bool:
    """Whether every BPM entry is two plain numbers, and any that the game drops is a mere zero."""
    ssc = SimSong.of(song).ssc
    for tag in (tag for tags in _timings(song) for tag in timing.list_tags(tags, "BPMS", ssc)):
        for text in _entries_of(tag):
            pair = _pair(text)
            is_kept = pair and timing.is_usable(*pair, ssc)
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
            name = (
                syntax.value_of(file.tags, "DIFFICULTY")
                if file.ssc
                else file.tags[0].fields[2].strip()
            )
            if name and not syntax.names_a_slot(name, file.ssc):
                return False
    return True


def repairs(song: Song, bpm: float | None) -> Iterator[tuple[Notice, Repair]]:
    commas = [notice for notice in song.notices if notice.fault is Fault.DECIMAL_COMMA]
    clashes = {notice.chart for notice in song.notices if notice.fault is Fault.SLOT_CLASH}
    plain_slots = all(_has_plain_slots(song, label) for label in clashes)
    plain_bpms = _has_plain_bpms(song) and not commas
    give_tempo = f"set the tempo to {_shown_bpm(song):g} BPM, or give the right one with --bpm"
    offers = {
        Fault.BAD_BPM: Repair("remove the entry", plain_bpms, partial(_edit_lists, _drop_bad)),
        # BPMs are reported as tied only when they differ, so one of the author's numbers goes.
        Fault.TIED_TIMING: Repair(
            "remove the BPM that has no effect", False, partial(_edit_lists, _drop_tied)
        ),
        Fault.LATE_SEED: Repair(
            "move the first BPM to beat 0", plain_bpms, partial(_edit_lists, _move_first)
        ),
        Fault.NO_TEMPO: Repair(give_tempo, False, partial(_give_tempo, bpm)),
        Fault.SLOT_CLASH: Repair(
            "turn the chart with the higher meter into an Edit chart", plain_slots, _demote
        ),
        Fault.DECIMAL_COMMA: Repair(WRITE_POINTS, False, _write_points),
    }
    # The tags that were read have their points already, so only ambiguous commas are left.
    ambiguous: list[Notice] = []
    for tag in _all_tags(song) if commas else ():
        with_points(tag, ambiguous)
    unsettled = {notice._replace(path=song.path) for notice in ambiguous}
    if ambiguous:  # The pieces of a number must not be taken for bad entries.
        del offers[Fault.BAD_BPM], offers[Fault.LATE_SEED], offers[Fault.TIED_TIMING]
    # A bad entry that is the only one is the author's one clue to the tempo.
    untimed = {notice.chart for notice in song.notices if notice.fault is Fault.NO_TEMPO}
    for notice in song.notices:
        is_only_clue = notice.fault is Fault.BAD_BPM and notice.chart in untimed
        if notice.fault in offers and not is_only_clue and notice not in unsettled:
            yield notice, offers[notice.fault]
    yield from _hold_repairs(song)


_FAULTS = (Fault.UNCLOSED_HOLD, Fault.ORPHAN_TAIL)

# Note data can share a line with the end of its header, or with the next measure.
_ROW = re.compile(r"[^\s,;:&][^,;:&]*+(?!:)")


def _interrupted_holds(song: Song) -> set[Notice]:
    """The heads and tails that would be holds, but for a note between them."""
    broken = sorted((n for n in song.notices if n.fault in _FAULTS), key=attrgetter("origin"))
    return {
        each
        for head, tail in pairwise(broken)
        if (head.fault, tail.fault) == _FAULTS and head.origin[:-1] == tail.origin[:-1]
        for each in (head, tail)
    }


def _cells(line: str, lane: int) -> Iterator[tuple[int, str]]:
    """The place and the character of a lane's cell, in each row of note data on a line."""
    for row in _ROW.finditer(line.partition("//")[0]):
        for cell in list(CELL.finditer(row[0]))[lane : lane + 1]:
            at = cell.start() + (len(cell[1]) > 1)  # A pump fork's cell opens with a brace.
            yield row.start() + at, row[0][at]


def _repair_holds(song: Song, notices: Sequence[Notice]) -> list[Edit]:
    """Clear orphan tails. Give a head a tail before the next note, or else make it a tap."""
    lines, interrupted = SimSong.of(song).text.split("\n"), _interrupted_holds(song)
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    edits: dict[int, str] = {}
    for notice in notices:
        *_, lane, _ = notice.origin
        cells = (
            (starts[index] + at, char)
            for index in range(notice.line - 1, len(lines))
            for at, char in _cells(lines[index], lane)
        )
        is_tail = notice.fault is Fault.ORPHAN_TAIL
        own = (at for at, char in cells if char in (TAIL if is_tail else HEADS) and at not in edits)
        at, char = next(own, -1), "0" if is_tail else "1"
        if not is_tail and notice in interrupted:
            before_note = takewhile(lambda cell: cell[1] not in KINDS, cells)
            at, char = max(
                [(at, char), *((free, TAIL) for free, cell in before_note if cell == "0")]
            )
        if at >= 0:
            edits[at] = char
    return [Edit(at, at + 1, char) for at, char in edits.items()]


def _hold_repairs(song: Song) -> Iterator[tuple[Notice, Repair]]:
    # An unknown cell may be the head of some fork's hold, which these tails may end.
    forked = {notice.chart for notice in song.notices if notice.fault is Fault.UNKNOWN_CELL}
    interrupted = _interrupted_holds(song)
    for notice in (n for n in song.notices if n.fault in _FAULTS and n.chart not in forked):
        if notice in interrupted:
            yield notice, Repair("end its hold before the note in between", False, _repair_holds)
        elif notice.fault is Fault.ORPHAN_TAIL:
            yield notice, Repair("remove the tail", True, _repair_holds)
        else:
            yield notice, Repair("make it a tap", False, _repair_holds)
