"""Read an .sm or .ssc file."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from chartkit import limits
from chartkit.documents.source import Source
from chartkit.documents.text import comma_notice, number_pairs, with_point
from chartkit.formats.stepmania import is_ssc, notedata, syntax
from chartkit.formats.stepmania.notedata import NoteData
from chartkit.formats.stepmania.syntax import Tag
from chartkit.formats.stepmania.timing import (
    FIRST_SPLIT_VERSION,
    LISTS,
    SimfileTiming,
    has_own_timing,
    read_timing,
)
from chartkit.model import (
    Attachment,
    Chart,
    Fault,
    Kind,
    Loss,
    Note,
    NoteColumns,
    NoteTable,
    Notice,
    Song,
    Sound,
)
from chartkit.model.notes import DETAIL, LANE, START, RowNote

_FILE_TAGS = ("CDTITLE", "JACKET", "CDIMAGE", "DISCIMAGE", "PREVIEW", "PREVIEWVID")
_SCENERY_TAGS = ("BGCHANGES", "BGCHANGES2", "ANIMATIONS", "FGCHANGES")

SM_FIELDS = ("STEPSTYPE", "DESCRIPTION", "DIFFICULTY", "METER", "RADARVALUES")
SSC_VERSION = 0.83
_NOTES = ("NOTES", "NOTES2")
_WIDEST = 64
_MESSAGES = {
    Fault.ORPHAN_TAIL: "a hold tail in lane {} has no head",
    Fault.UNCLOSED_HOLD: "a hold in lane {} is never ended, so the game deletes it",
    Fault.UNKNOWN_CELL: "lane {} holds a character that is not a note",
    Fault.LANE_RANGE: "a note lies past the last of the {} lanes",
}

# The tags of .dwi are among these.
_NUMBER_TAGS = (
    "OFFSET", "SAMPLESTART", "SAMPLELENGTH", "DISPLAYBPM", "VERSION", "LASTSECONDHINT",
    "BPM", "GAP",
)  # fmt: skip
_LIST_TAGS = LISTS | dict.fromkeys(("FREEZES", "FREEZE", "CHANGEBPM", "BPMCHANGE"), LISTS["STOPS"])


def _attacks(tags: tuple[Tag, ...]) -> Loss:
    fields = (field for tag in tags if tag.name == "ATTACKS" for field in tag.fields)
    count = sum("MODS=" in field.upper() for field in fields)
    return Loss("attacks", count, "timed modifiers (#ATTACKS) were left out")


@dataclass(frozen=True, eq=False, repr=False)
class SimSong(Attachment):
    """The tags of a simfile that belong to the whole song, as they were read."""

    family = "stepmania"

    tags: tuple[Tag, ...]
    text: str  # With a point for each decimal comma, as the tags have.
    ssc: bool
    keysounds: tuple[str, ...]
    original: Song

    def _scenery(self) -> list[str]:
        lists = (tag.value for tag in self.tags if tag.name in _SCENERY_TAGS)
        names = (
            name.strip() for text in lists for name in re.findall(r"(?:^|,)[^=,]*=([^=,]+)", text)
        )
        return [name for name in names if not name.startswith("-")]

    def files(self) -> list[str]:
        named = [tag.value for tag in self.tags if tag.name in _FILE_TAGS and tag.value]
        return [*named, *self._scenery()]

    def losses(self) -> list[Loss]:
        scenery = Loss("storyboard", len(self._scenery()), "background changes were left out")
        return [scenery, _attacks(self.tags)]


@dataclass(frozen=True, eq=False, repr=False)
class SimChart(Attachment):
    """The tags and the note data of one chart of a simfile, as they were read."""

    family = "stepmania"

    tags: tuple[Tag, ...]  # The last is #NOTES. In .sm it is the only one.
    text: str  # Of the whole file.
    timing_tags: tuple[Tag, ...]  # The song's, unless the chart has its own.
    split: bool
    ssc: bool
    fields: dict[str, str]  # Steps type, description and so on, by their .ssc names.
    parts: tuple[NoteData, ...]
    original: Chart

    def losses(self) -> list[Loss]:
        return [_attacks(self.tags)]

    def locate(self, note: Note) -> int:
        return self.parts[-1 if notedata.is_second_players(note) else 0].line_of(note.row)


def read(source: Source) -> Song:
    tags, ending = syntax.parse(source.text)
    if not any(tag.name in (*_NOTES, "TITLE", "BPMS") for tag in tags):
        raise source.error("this is not a simfile: it has no #TITLE, #BPMS or #NOTES tag", 1)
    ssc = is_ssc(source)
    notices: list[Notice] = []
    tags = [with_points(tag, notices) for tag in tags]
    whole = "".join(tag.lead + tag.raw for tag in tags) + ending
    song_tags, chart_tags = _split(tags, ssc, notices)

    limits.check(len(chart_tags), limits.CHARTS, "charts", source.label)

    @cache
    def text(name: str) -> str:
        return syntax.value_of(song_tags, name)

    version = (syntax.number(text("VERSION")) if text("VERSION") else SSC_VERSION) if ssc else None
    lists = (tag.value for tag in song_tags if tag.name == "KEYSOUNDS" and tag.value)
    keysounds = tuple(name.strip() for names in lists for name in names.split(","))
    shared_notices: list[Notice] = []
    shared = read_timing(song_tags, syntax.number(text("OFFSET")), version, shared_notices)
    charts = []
    for own in chart_tags:
        split = version is not None and version >= FIRST_SPLIT_VERSION and has_own_timing(own)
        found: list[Notice] = []
        offset = syntax.number(syntax.value_of(own, "OFFSET") or text("OFFSET"))
        timing = read_timing(own, offset, version, found) if split else shared
        chart, parts, fields = _chart(own, ssc, timing, keysounds, found, source)
        music = syntax.value_of(own, "MUSIC")
        chart = replace(
            chart,
            audio="" if music == text("MUSIC") else music,
            creator=fields.get("CREDIT") or text("CREDIT") or chart.creator,
        )
        attachment = SimChart(
            own, whole, own if split else song_tags, split, ssc, fields, parts, chart
        )
        charts.append(replace(chart, attachment=attachment))
        notices += (notice._replace(chart=chart.label) for notice in found)
    if not charts or any(chart.tempo is shared.tempo for chart in charts):
        notices += shared_notices
    notices += _slot_clashes(charts, chart_tags)

    preview = text("SAMPLESTART")
    song = Song(
        title=text("TITLE"),
        subtitle=text("SUBTITLE"),
        artist=text("ARTIST"),
        title_roman=text("TITLETRANSLIT"),
        artist_roman=text("ARTISTTRANSLIT"),
        creator=text("CREDIT"),
        album=text("ORIGIN"),
        genre=text("GENRE"),
        preview_ms=syntax.number(preview) * 1000
        if preview and syntax.number(preview) >= 0
        else None,
        audio=text("MUSIC"),
        background=text("BACKGROUND"),
        banner=text("BANNER"),
        lyrics_file=text("LYRICSPATH"),
        charts=tuple(charts),
        format="ssc" if ssc else "sm",
        notices=tuple(notices),
    )
    return replace(song, attachment=SimSong(song_tags, whole, ssc, keysounds, song))


def _split(
    tags: list[Tag], ssc: bool, notices: list[Notice]
) -> tuple[tuple[Tag, ...], list[tuple[Tag, ...]]]:
    """The song's tags, and each chart's. #NOTES ends a chart, and later tags are the song's."""
    song: list[Tag] = []
    charts: list[tuple[Tag, ...]] = []
    own: list[Tag] = []

    def close(is_chart: bool) -> None:
        """Among the song's tags a chart stands as one, so that none of its own is misread."""
        if own:
            name, raw = own[0].name, "".join(tag.lead + tag.raw for tag in own)
            song.append(
                Tag(
                    syntax.CHART_PLACE if is_chart else name,
                    (),
                    own[0].line,
                    "",
                    raw,
                    syntax.span_of(own)[0],
                )
            )
        if is_chart:
            charts.append(tuple(own))
        elif own:
            notices.append(Notice(Fault.SKIPPED, "a chart has no #NOTES", own[0].line))
        own.clear()

    for tag in tags:
        if ssc and tag.name == "NOTEDATA":
            close(is_chart=False)
        whole = not ssc and tag.name in _NOTES and len(tag.fields) > len(SM_FIELDS)
        if whole or own or (ssc and tag.name == "NOTEDATA"):
            own.append(tag)
            if tag.name in _NOTES:
                close(is_chart=True)
            continue
        if tag.name in _NOTES:
            cause = "is outside any chart" if ssc else "has fewer than six fields"
            notices.append(Notice(Fault.SKIPPED_NOTE, f"this #NOTES {cause}", tag.line))
        song.append(tag)
    close(is_chart=False)
    return tuple(song), charts


def _chart(
    tags: Sequence[Tag],
    ssc: bool,
    timing: SimfileTiming,
    keysounds: Sequence[str],
    notices: list[Notice],
    source: Source,
) -> tuple[Chart, tuple[NoteData, ...], dict[str, str]]:
    header = () if ssc else tags[-1].fields[: len(SM_FIELDS)]
    fields = {tag.name: tag.value for tag in tags[1:-1]}
    fields.update(zip(SM_FIELDS, map(str.strip, header), strict=False))
    style = fields.get("STEPSTYPE", "").lower()
    style = syntax.TYPE_ALIASES.get(style, style)

    line = tags[-1].line + "".join(header).count("\n")
    data = ":".join(tags[-1].fields[len(header) :])
    texts = data.split("&")[:2] if style.endswith("-routine") else [data]
    parts = tuple(NoteData(text, line + texts[0].count("\n") * at) for at, text in enumerate(texts))
    limits.check(len(parts[0].measures), limits.MEASURES, "measures", source.label)
    if len(data) > limits.NOTES:
        limits.check(sum(map(data.count, "124XYZxyz")), limits.NOTES, "notes", source.label)
    keys = syntax.WIDTHS.get(style) or min(max(parts[0].width(), 1), _WIDEST)

    tempo = timing.tempo
    placed = NoteColumns()
    sounds: list[Sound] = []
    for part, player in zip(parts, ("", notedata.SECOND_PLAYER), strict=False):
        notes, played, faults = part.read(keys, keysounds, player)
        if player:
            second = notes._replace(origins=[notedata.SECOND_HALF] * len(notes.starts))
            notes = NoteColumns.in_order(_merge_players(placed.one_by_one(), second.one_by_one()))
        placed = notes
        sounds += (Sound(tempo.time_at(row), sample) for row, sample in played)
        notices += (
            Notice(
                fault,
                _MESSAGES[fault].format(lane + 1),
                part.line_of(row),
                tempo.time_at(row),
                origin=(part.first_line, lane, row),
            )
            for fault, row, lane in faults
        )
    if any(letter in data for letter in "XYZxyz"):
        notices += _co_op_notices(placed, tags[-1].line)
    if tempo.warps or timing.fakes:
        placed = NoteColumns.in_order(
            n
            if timing.is_judged(n[START])
            else (n[START], n[LANE], Kind.FAKE, n[START], *n[DETAIL:])
            for n in placed.one_by_one()
        )

    description = fields.get("DESCRIPTION", "")
    meter = int(syntax.number(fields.get("METER") or "1"))
    slot = syntax.slot_of(fields.get("DIFFICULTY", ""), description, meter, ssc)
    table = NoteTable.from_rows(tempo, placed)
    end_ms = tempo.time_at(max(table.end_rows, default=0))
    chart = Chart(
        keys=keys,
        notes=table,
        tempo=tempo,
        name=slot if slot != syntax.EDIT else description or fields.get("CHARTNAME") or syntax.EDIT,
        level=meter if meter >= 1 else None,
        style=style,
        creator="" if ssc or slot == syntax.EDIT else description,
        scratch=style in syntax.SCRATCH_TYPES.values(),
        scroll=timing.scroll(end_ms),
        events=timing.labels,
        sounds=tuple(sorted(sounds)),
        unplayable_reason="it drives a cabinet's lamps and is not played"
        if style == syntax.LIGHTS
        else "",
    )
    return chart, parts, {**fields, "DIFFICULTY": slot}


def _co_op_notices(placed: NoteColumns, line: int) -> list[Notice]:
    count = sum(detail.type in notedata.CO_OP_LETTERS for detail in placed.details if detail)
    message = (
        f"X, Y and Z were read as StepF2's co-op notes ({count:,} here); "
        "StepMania itself leaves them out of a simfile"
    )
    return [Notice(Fault.GUESSED, message, line)] if count else []


def _merge_players(first: list[RowNote], second: list[RowNote]) -> list[RowNote]:
    """Both halves of a routine chart. A second player's note inside the first's hold is dropped."""
    holds: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for row, lane, _, end_row, _, _ in first:
        if end_row > row:
            holds[lane].append((row, end_row))

    def is_free(row: int, lane: int) -> bool:
        after = bisect_right(holds[lane], row, key=lambda hold: hold[0])
        return not after or row > holds[lane][after - 1][1]

    both = first + [note for note in second if is_free(note[START], note[LANE])]
    return list({(note[START], note[LANE]): note for note in both}.values())


def _slot_clashes(charts: list[Chart], tags: list[tuple[Tag, ...]]) -> list[Notice]:
    notices = []
    seen: set[tuple[str, str]] = set()
    for chart, own in zip(charts, tags, strict=True):
        assert isinstance(chart.attachment, SimChart)
        slot = chart.attachment.fields["DIFFICULTY"]
        if slot != syntax.EDIT and (chart.style, slot) in seen:
            message = f"a second {chart.style} chart is in the {slot} slot"
            notices.append(Notice(Fault.SLOT_CLASH, message, own[0].line, chart=chart.label))
        seen.add((chart.style, slot))
    return notices


def with_points(tag: Tag, notices: list[Notice]) -> Tag:
    """The tag with points for its decimal commas, unless they can be read in more than one way."""
    if tag.name not in _NUMBER_TAGS and (tag.name not in _LIST_TAGS or tag.name == "LABELS"):
        return tag
    # Comments become spaces, so that every other character keeps its place.
    bare = re.sub(syntax.COMMENT, lambda comment: " " * len(comment[0]), tag.raw)
    start = bare.find(":") + 1
    value = bare[start:].rstrip(",; \t\n")
    if tag.name in _NUMBER_TAGS:
        reading: str | None = ":".join(map(with_point, value.split(":")))
    else:
        reading = _read_list(value, *_LIST_TAGS[tag.name])
    if reading == value:
        return tag
    notices.append(comma_notice(f"#{tag.name}", reading or "", tag.line))
    if reading is None:
        return tag
    letters = list(tag.raw)
    letters[start : start + len(reading)] = (
        "." if new == "." else old for old, new in zip(letters[start:], reading, strict=False)
    )
    raw = "".join(letters)
    return tag._replace(fields=syntax.parse(raw)[0][0].fields, raw=raw)


def _read_list(text: str, least: int, most: int) -> str | None:
    """A list with decimal points, or None if it is ambiguous.

    An entry has from `least` to `most` numbers, with = between them.
    """
    if all(entry.count("=") >= least - 1 for entry in text.split(",") if entry.strip()):
        return text
    chunks = text.split("=")
    signs = len(chunks) - 1
    signs_an_entry = next((n for n in (most - 1, least - 1) if signs % n == 0), None)
    if signs_an_entry is None:
        return text
    read = []
    for at, chunk in enumerate(chunks):
        ends_an_entry = 0 < at < signs and at % signs_an_entry == 0
        readings = number_pairs(chunk) if ends_an_entry else [with_point(chunk)]
        if len(readings) > 1:
            return None
        read.append(readings[0] if readings else chunk)
    return "=".join(read)
