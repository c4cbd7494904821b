"""Write .sm and .ssc files. A simfile written back keeps every unchanged tag and measure."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import compress, count

from chartkit.documents.changes import changed_values
from chartkit.documents.edits import Edit, apply_edits
from chartkit.documents.text import decimal, safe_name, utf8
from chartkit.formats.base import WriteOptions, Written, check_measure_count
from chartkit.formats.stepmania import fitting, notedata, syntax
from chartkit.formats.stepmania.fitting import FittedChart
from chartkit.formats.stepmania.notedata import SOUND
from chartkit.formats.stepmania.read import SM_FIELDS, SSC_VERSION, SimChart, SimSong
from chartkit.formats.stepmania.syntax import Tag
from chartkit.formats.stepmania.timing import LISTS
from chartkit.model import Chart, Kind, Loss, NoteTable, Retiming, Song
from chartkit.model.notes import picked
from chartkit.timing.fit import NoteTicks

Updates = dict[str, str | None]

_TIMING = ("OFFSET", "FREEZES", *LISTS)
# Written even when empty, as the editor does; older readers expect them.
_ALWAYS = ("OFFSET", "BPMS", "STOPS")
_PREVIEW_SECONDS = "15"
_BANNER = "\n\n//---------- {} ----------\n"


def write(song: Song, options: WriteOptions) -> list[Written]:
    ssc = options.format == "ssc"
    check_measure_count([c for c in song.charts if not isinstance(c.attachment, SimChart)])
    files = fitting.fit_simfiles(song.charts, ssc, options.tolerance_ms) or [([], 0)]
    name = f"{safe_name(song.title_roman or song.title)}.{options.format}"
    written = []
    for fitted, added in files:
        path = options.path(name, only=True)
        text = _simfile(song, fitted, ssc, added > 0)
        charts = [each.chart for each in fitted]
        losses = [] if ssc else [_dropped_tags(charts)]
        written.append(Written({path: utf8(text)}, {path: charts}, losses, added))
    return written


def _dropped_tags(charts: Sequence[Chart]) -> Loss:
    files = (chart.attachment for chart in charts if isinstance(chart.attachment, SimChart))
    held = (*SM_FIELDS, *_TIMING, "MUSIC")
    count = sum(bool(value) and name not in held for f in files for name, value in f.fields.items())
    return Loss(
        "chart-tags", count, "chart tags that only .ssc has, such as #CHARTNAME, were left out"
    )


def _timing_updates(before: Mapping[str, str] | None, after: Mapping[str, str]) -> Updates:
    """`before` is None where the old timing tags are not to be trusted, or there are none."""
    if before is None:
        wanted = {name: value for name, value in after.items() if value or name in _ALWAYS}
        return {**wanted, **{name: None for name in _TIMING if name not in wanted}}
    updates = changed_values(before, after)
    updates = {name: value for name, value in updates.items() if value or name in before}
    return {**updates, "FREEZES": None} if "STOPS" in updates else updates


def _retimed(tags: Sequence[Tag], by: Retiming) -> Updates:
    """The tags that hold seconds or BPMs which the model does not."""

    def attack(match: re.Match[str]) -> str:
        time_ms = syntax.number(match[2]) * 1000
        moved = time_ms / by.rate if match[1].upper() == "LEN" else by.time(time_ms)
        return f"{match[1]}={decimal(moved / 1000)}"

    updates: Updates = {}
    fields = [
        field for tag in tags if tag.name == "ATTACKS" for field in tag.fields if field.strip()
    ]
    if fields and by != Retiming():
        timed = (re.sub(r"(?i)\b(TIME|LEN|END)=([-0-9.]+)", attack, field) for field in fields)
        updates["ATTACKS"] = ":".join(map(syntax.escape, timed))
    shown = [field for tag in tags if tag.name == "DISPLAYBPM" for field in tag.fields[:2]]
    if by.rate != 1 and shown and all(map(syntax.number, shown)):
        updates["DISPLAYBPM"] = ":".join(decimal(syntax.number(bpm) * by.rate, 3) for bpm in shown)
    return updates


def _simfile(song: Song, fitted: list[FittedChart], ssc: bool, gained_tempo: bool) -> str:
    file, edits = song.attachment, simfile_edits(song, fitted, ssc, gained_tempo)
    if isinstance(file, SimSong) and file.ssc == ssc:
        return apply_edits(file.text, edits)
    text, tags = (file.text, file.tags) if isinstance(file, SimSong) else ("", ())
    # Readers tell an .ssc by its first tag.
    version = f"#VERSION:{SSC_VERSION};\n" if ssc else ""
    return version + apply_edits(text, edits, *syntax.span_of(tags)).lstrip() + "\n"


def simfile_edits(
    song: Song, fitted: list[FittedChart], ssc: bool, gained_tempo: bool
) -> list[Edit]:
    """The edits to the song's own simfile, or else to an empty one."""
    file = song.attachment if isinstance(song.attachment, SimSong) else None
    own = file if file and file.ssc == ssc else None
    tags = file.tags if file else ()
    updates = changed_values(
        fitting.song_tags(own.original, ssc) if own else {}, fitting.song_tags(song, ssc)
    )
    updates |= _retimed(tags, song.retiming)
    if not own:
        updates |= dict.fromkeys(("VERSION", "NOTES", "NOTES2", "NOTEDATA", syntax.CHART_PLACE))
    if song.preview_ms is not None and not file:
        updates["SAMPLELENGTH"] = _PREVIEW_SECONDS
    if gained_tempo and not syntax.value_of(tags, "DISPLAYBPM"):
        updates["DISPLAYBPM"] = fitting.display_bpm(fitted[0].chart)

    # The song's timing is that of the first chart that has none of its own.
    sharing = [each for each in fitted if not (ssc and _is_split(each.chart))]
    leader = next(iter(sharing or (fitted if song.retiming != Retiming() else ())), None)
    if leader:
        source = leader.chart.attachment
        stored = (
            fitting.stored_timing(source)
            if own and isinstance(source, SimChart) and not source.split
            else None
        )
        updates |= _timing_updates(stored, leader.timing)

    # Only a simfile's own keysounds are written. New names go last, so the old numbers hold.
    names = list(file.keysounds) if file else []
    if names and (new := {name for c in song.charts for name in c.samples}.difference(names)):
        names += sorted(new)
        updates["KEYSOUNDS"] = ",".join(map(syntax.escape, names))
    keysounds = {name: index for index, name in reversed(list(enumerate(names)))}

    # New tags go before the first chart. Charts take the old charts' places, and then the end.
    end = syntax.span_of(tags)[1]
    places = [tag for tag in tags if tag.name == syntax.CHART_PLACE] if own else []
    chart_starts = (tag.start for tag in tags if tag.name in (syntax.CHART_PLACE, "NOTEDATA"))
    edits = syntax.tag_edits(tags, updates, next(chart_starts, end) if own and fitted else end)
    edits += (place.replaced("") for place in places[len(fitted) :])
    for at, (each, fresh) in enumerate(
        zip(fitted, fitting.chart_tags([e.chart for e in fitted]), strict=True)
    ):
        data, unchanged = note_data(each, ssc, keysounds)
        if ssc:
            timing = leader.timing if leader else None
            retiming = each.chart.retiming or song.retiming
            chart_edits = _ssc_chart(each, fresh, data, unchanged, timing, retiming)
        else:
            chart_edits = _sm_chart(each.chart, fresh, data, unchanged)
        place = places[at] if at < len(places) else Tag(syntax.CHART_PLACE, (), 0, start=end)
        old = _old_tags(each.chart, ssc)
        text = SimChart.of(each.chart).text if old else ""
        if own and text is own.text and syntax.span_of(old) == (place.start, place.end):
            edits += chart_edits
        else:
            edits.append(place.replaced(apply_edits(text, chart_edits, *syntax.span_of(old))))
    return edits


def _is_split(chart: Chart) -> bool:
    return isinstance(chart.attachment, SimChart) and chart.attachment.split


def _chart_fields(chart: Chart, fresh: dict[str, str]) -> tuple[Updates, Updates]:
    """All of a chart's tags, as its own file had them if it has one, and those that changed."""
    file = chart.attachment
    if not isinstance(file, SimChart):
        return {**fresh}, {**fresh}
    changed = changed_values(fitting.chart_tags([file.original])[0], fitting.chart_tags([chart])[0])
    stored = {name: syntax.escape(file.fields.get(name, "")) for name in SM_FIELDS}
    return {**fresh, **stored, **changed}, changed


def _old_tags(chart: Chart, ssc: bool) -> tuple[Tag, ...]:
    file = chart.attachment
    return file.tags if isinstance(file, SimChart) and file.ssc == ssc else ()


def _notes_tag(data: str) -> str:
    return "#NOTES2:" if "[" in data else "#NOTES:"  # The second name warns of keysounds.


def _sm_chart(chart: Chart, fresh: dict[str, str], data: str, unchanged: bool) -> list[Edit]:
    fields, changed = _chart_fields(chart, fresh)
    old = _old_tags(chart, ssc=False)
    if old and unchanged and not changed.keys() & SM_FIELDS:
        return []
    lead = old[0].lead if old else _BANNER.format(fresh["STEPSTYPE"])
    header = "".join(f"\n     {fields[name]}:" for name in SM_FIELDS)
    return [Edit(*syntax.span_of(old), f"{lead}{_notes_tag(data)}{header}{data};")]


def _ssc_chart(
    fitted: FittedChart,
    fresh: dict[str, str],
    data: str,
    unchanged: bool,
    song_timing: Mapping[str, str] | None,
    retiming: Retiming,
) -> list[Edit]:
    file, old = fitted.chart.attachment, _old_tags(fitted.chart, ssc=True)
    fields, changed = _chart_fields(fitted.chart, fresh)
    updates = changed | _retimed(old, retiming) if old else fields
    if isinstance(file, SimChart) and file.split:
        updates |= _timing_updates(fitting.stored_timing(file), fitted.timing)
    elif fitted.timing != song_timing:
        updates |= _timing_updates(None, fitted.timing)
    edits = [] if old else [Edit(0, 0, _BANNER.format(fresh["STEPSTYPE"]) + "#NOTEDATA:;")]
    edits += syntax.tag_edits(old[:-1], updates, syntax.span_of(old[:-1])[1])
    if not (old and unchanged):
        edits.append(Edit(*syntax.span_of(old[-1:]), f"\n{_notes_tag(data)}{data};"))
    return edits


def note_data(fitted: FittedChart, ssc: bool, keysounds: Mapping[str, int]) -> tuple[str, bool]:
    """The note data, and whether it is just what the chart's own file has."""
    chart, file = fitted.chart, fitted.chart.attachment
    if not isinstance(file, SimChart) or file.original.keys != chart.keys:
        return ",".join(_measures(chart, fitted.placed, None, keysounds)), False

    was = file.original
    was_placed = NoteTicks(list(was.table.rows), list(was.table.end_rows))
    # Notes that only the timing made fakes have to be written as fakes once that timing is gone.
    same_ranges = fitted.timing.get("FAKES") == fitting.stored_timing(file).get("FAKES")
    fakes_hold = same_ranges and (ssc or fitted.keeps_rhythm)
    players = ("", notedata.SECOND_PLAYER) if len(file.parts) > 1 else (None,)
    parts = []
    for player, stored in zip(players, file.parts, strict=True):
        measures = _measures(chart, fitted.placed, player, keysounds)
        before = _measures(was, was_placed, player, keysounds)
        if fakes_hold or not any(notedata.CHARS[Kind.FAKE] in text for text in before):
            measures = _reusing(stored.measures, before, measures)
        parts.append(measures)
    return "&".join(map(",".join, parts)), parts == [part.measures for part in file.parts]


def _reusing(stored: list[str], before: list[str], after: list[str]) -> list[str]:
    """`after`, with the `stored` text of each measure that was the same `before`."""
    if before == after:
        return stored
    for index, (text, old) in enumerate(zip(stored, before[: len(after)], strict=False)):
        # A head or tail that the game ignores could pair up with a changed note elsewhere.
        if old == after[index] and all(
            text.count(cell) == old.count(cell) for cell in notedata.HEADS + notedata.TAIL
        ):
            after[index] = text
    return after


def _measures(
    chart: Chart, placed: NoteTicks, player: str | None, keysounds: Mapping[str, int]
) -> list[str]:
    """The measures of one player's notes, or with no `player` of all the notes."""
    notes, (rows, end_rows) = chart.table, placed
    if player is not None:
        own = [notedata.is_second_players(note) == bool(player) for note in notes]
        notes = NoteTable.of(tuple(compress(notes, own)))
        rows, end_rows = list(compress(rows, own)), list(compress(end_rows, own))
    lanes = list(notes.lanes)
    cells = list(picked(notedata.CHARS, notes.kinds))
    if isinstance(chart.attachment, SimChart):  # Other charts get notes that StepMania can play.
        for index in compress(count(), notes.details):
            cells[index] = notedata.co_op_char(notes[index]) or cells[index]
    for index, note in enumerate(notes if keysounds else ()):
        if note.detail and note.detail.sample:
            cells[index] += f"[{keysounds[note.detail.sample]}]"
    held = [index for index in notes.held if end_rows[index] != rows[index]]
    rows = [*rows, *picked(end_rows, held)]
    lanes += picked(lanes, held)
    cells += [notedata.TAIL] * (len(rows) - len(cells))

    taken = set(zip(rows, lanes, strict=True)) if chart.sounds else set()
    for time_ms, sample, _ in chart.sounds if keysounds and not player else ():
        row = max(chart.tempo.nearest_row(time_ms), 0)
        lane = next((lane for lane in range(chart.keys) if (row, lane) not in taken), None)
        if lane is not None:
            taken.add((row, lane))
            rows.append(row)
            lanes.append(lane)
            cells.append(f"{SOUND}[{keysounds[sample]}]")
    return notedata.render(rows, lanes, cells, chart.keys)
