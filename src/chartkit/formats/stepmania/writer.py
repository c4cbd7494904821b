"""Write .sm and .ssc files. A simfile written back keeps every unchanged tag and measure."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import compress
from operator import itemgetter, ne

from chartkit.formats._text import decimal, safe_name, utf8
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.stepmania.attachment import SimChart, SimSong
from chartkit.formats.stepmania.layout import Laid, lay_out, stored_timing
from chartkit.formats.stepmania.msd import Tag, escape, number, render, value_of
from chartkit.formats.stepmania.notedata import CHARS, SECOND_PLAYER, SOUND, TAIL
from chartkit.formats.stepmania.notedata import render as render_measures
from chartkit.formats.stepmania.reader import SM_FIELDS, SSC_VERSION
from chartkit.formats.stepmania.tags import chart_tags, display_bpm, song_tags
from chartkit.formats.stepmania.timing import LISTS
from chartkit.model import Chart, Kind, Loss, Retiming, Song
from chartkit.model.fit import Placed

Updates = dict[str, str | None]

_TIMING = ("OFFSET", "FREEZES", *LISTS)
# Written even when empty, as the editor does; older readers expect them.
_ALWAYS = ("OFFSET", "BPMS", "STOPS")


def write(song: Song, options: WriteOptions) -> list[Written]:
    ssc = options.format == "ssc"
    files = lay_out(song.charts, ssc, options.tolerance_ms) or [([], 0)]
    name = f"{safe_name(song.title_roman or song.title)}.{options.format}"
    written = []
    for laid, added in files:
        path = options.path(name, only=True)
        text = _simfile(song, laid, ssc, added > 0)
        charts = [each.chart for each in laid]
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


def _changed(before: Mapping[str, str], after: Mapping[str, str]) -> Updates:
    return {
        name: after.get(name) for name in {**before, **after} if before.get(name) != after.get(name)
    }


def _timing_updates(before: Mapping[str, str] | None, after: Mapping[str, str]) -> Updates:
    """`before` is None where the old timing tags are not to be trusted, or there are none."""
    if before is None:
        wanted = {name: value for name, value in after.items() if value or name in _ALWAYS}
        return {**wanted, **{name: None for name in _TIMING if name not in wanted}}
    updates = _changed(before, after)
    updates = {name: value for name, value in updates.items() if value or name in before}
    return {**updates, "FREEZES": None} if "STOPS" in updates else updates


def _retimed(tags: Sequence[Tag], by: Retiming) -> Updates:
    """The tags that hold seconds or BPMs which the model does not."""

    def attack(match: re.Match[str]) -> str:
        time_ms = number(match[2]) * 1000
        moved = time_ms / by.rate if match[1].upper() == "LEN" else by.time(time_ms)
        return f"{match[1]}={decimal(moved / 1000)}"

    updates: Updates = {}
    fields = [
        field for tag in tags if tag.name == "ATTACKS" for field in tag.fields if field.strip()
    ]
    if fields and by != Retiming():
        timed = (re.sub(r"(?i)\b(TIME|LEN|END)=([-0-9.]+)", attack, field) for field in fields)
        updates["ATTACKS"] = ":".join(map(escape, timed))
    shown = [field for tag in tags if tag.name == "DISPLAYBPM" for field in tag.fields[:2]]
    if by.rate != 1 and shown and all(map(number, shown)):
        updates["DISPLAYBPM"] = ":".join(decimal(number(bpm) * by.rate, 3) for bpm in shown)
    return updates


def _simfile(song: Song, laid: list[Laid], ssc: bool, bent: bool) -> str:
    file = song.attachment if isinstance(song.attachment, SimSong) else None
    same = file is not None and file.ssc == ssc
    tags = file.tags if file else ()
    updates: Updates = {}
    if not same:
        updates["VERSION"] = None
    updates |= _changed(
        song_tags(file.original, file.ssc) if file and same else {}, song_tags(song, ssc)
    )
    updates |= _retimed(tags, song.retiming)
    if song.preview_ms is not None and not file:
        updates["SAMPLELENGTH"] = "15"
    if bent and not value_of(tags, "DISPLAYBPM"):
        updates["DISPLAYBPM"] = display_bpm(laid[0].chart)

    # The song's timing is that of the first chart that has none of its own.
    sharing = [each for each in laid if not (ssc and _is_split(each.chart))]
    timing: Mapping[str, str] | None = None
    if sharing or (laid and song.retiming != Retiming()):
        first = (sharing or laid)[0]
        own, timing = first.chart.attachment, first.timing
        known = same and isinstance(own, SimChart) and own.timing_tags is tags
        before = stored_timing(own) if known and isinstance(own, SimChart) else None
        updates |= _timing_updates(before, timing)

    keysounds = _keysounds(file, song)
    if file and list(keysounds) != list(dict.fromkeys(file.keysounds)):
        updates["KEYSOUNDS"] = ",".join(map(escape, keysounds))
    indexes = (
        {name: file.keysounds.index(name) for name in keysounds}
        if file and "KEYSOUNDS" not in updates
        else keysounds
    )

    pieces = [render(tags, updates)]
    for each, fresh in zip(laid, chart_tags([each.chart for each in laid]), strict=True):
        pieces.append(
            _chart(each, fresh, timing, ssc, song.retiming, indexes, "KEYSOUNDS" in updates)
        )
    text = "".join(pieces) + (file.ending if file else "\n")
    if same:
        return text
    # Readers tell an .ssc by its first tag.
    return (f"#VERSION:{SSC_VERSION};\n" if ssc else "") + text.lstrip()


def _is_split(chart: Chart) -> bool:
    return isinstance(chart.attachment, SimChart) and chart.attachment.split


def _keysounds(file: SimSong | None, song: Song) -> dict[str, int]:
    """The index of each sample. Only a simfile's own keysounds are ever written."""
    if not file or not file.keysounds:
        return {}
    used = {name for chart in song.charts for name in chart.samples}
    names = dict.fromkeys([*file.keysounds, *sorted(used)])
    return {name: index for index, name in enumerate(names)}


def _chart(
    laid: Laid,
    fresh: dict[str, str],
    song_timing: Mapping[str, str] | None,
    ssc: bool,
    retiming: Retiming,
    keysounds: Mapping[str, int],
    renumbered: bool,
) -> str:
    chart = laid.chart
    file = chart.attachment if isinstance(chart.attachment, SimChart) else None
    same = file is not None and file.ssc == ssc
    data = _note_data(laid, file, ssc, keysounds, renumbered)
    fields: Updates = {**fresh}
    if file:
        fields = _changed(chart_tags([file.original])[0], chart_tags([chart])[0])
        if not same or not ssc:
            fields = {**fresh, **{n: escape(file.fields.get(n, "")) for n in SM_FIELDS}, **fields}
    old = file.tags if file and same else ()
    lead = old[0].lead if old else f"\n\n//---------- {fresh['STEPSTYPE']} ----------\n"
    name = "NOTES2" if keysounds and "[" in (data or "") else "NOTES"

    if not ssc:
        if (
            file
            and old
            and data is None
            and (chart.name, chart.level, chart.style)
            == (
                file.original.name,
                file.original.level,
                file.original.style,
            )
        ):
            return lead + old[0].raw
        header = "".join(f"\n     {fields[field]}:" for field in SM_FIELDS)
        return f"{lead}#{name}:{header}{_stored(file) if data is None else data};"

    if file and same and file.split:
        fields |= _timing_updates(stored_timing(file), laid.timing)
    elif laid.timing != song_timing:
        fields |= _timing_updates(None, laid.timing)
    fields |= _retimed(old, retiming)
    opening = render(old[:-1], fields) if old else f"{lead}#NOTEDATA:;{render((), fields)}"
    if old and data is None:
        return opening + old[-1].lead + old[-1].raw
    return f"{opening}\n#{name}:{_stored(file) if data is None else data};"


def _stored(file: SimChart | None) -> str:
    return "&".join(",".join(part.measures) for part in file.parts) if file else ""


def _note_data(
    laid: Laid, file: SimChart | None, ssc: bool, keysounds: Mapping[str, int], renumbered: bool
) -> str | None:
    """The note data, or None if the file's own still stands."""
    chart = laid.chart
    players = ("", SECOND_PLAYER) if file and len(file.parts) > 1 else (None,)
    parts = [_measures(chart, laid.placed, player, keysounds) for player in players]
    if not file or renumbered or file.original.keys != chart.keys:
        return "&".join(",".join(measures) for measures in parts)

    # Notes that only the timing made fakes have to be spelled as fakes once that timing is gone.
    was = file.original
    fakes_hold = (ssc or laid.keeps_rhythm) and laid.timing.get("FAKES") == stored_timing(file).get(
        "FAKES"
    )
    rows = Placed([note.row for note in was.notes], [note.end_row for note in was.notes])
    changed = False
    for measures, player, stored in zip(parts, players, file.parts, strict=True):
        before = _measures(was, rows, player, keysounds)
        spoiled = not fakes_hold and any(CHARS[Kind.FAKE] in text for text in before)
        if measures == before and not spoiled:
            measures[:] = stored.measures
            continue
        changed = True
        for index, texts in enumerate(zip(measures, before, stored.measures, strict=False)):
            if texts[0] == texts[1] and not spoiled and TAIL not in texts[2]:
                measures[index] = texts[2]
    return "&".join(",".join(measures) for measures in parts) if changed else None


def _measures(
    chart: Chart, placed: Placed, player: str | None, keysounds: Mapping[str, int]
) -> list[str]:
    """The measures of one player's notes, or with no `player` of all the notes."""
    notes, (rows, end_rows) = chart.notes, placed
    if player is not None:
        own = [
            (n.detail is not None and n.detail.type == SECOND_PLAYER) == bool(player) for n in notes
        ]
        notes = tuple(compress(notes, own))
        rows, end_rows = list(compress(rows, own)), list(compress(end_rows, own))
    lanes = list(map(itemgetter(1), notes))
    cells = list(map(CHARS.__getitem__, map(itemgetter(2), notes)))
    for index, note in enumerate(notes if keysounds else ()):
        if note.detail and note.detail.sample:
            cells[index] += f"[{keysounds[note.detail.sample]}]"
    held = list(map(ne, rows, end_rows))
    rows = [*rows, *compress(end_rows, held)]
    lanes += list(compress(lanes, held))
    cells += [TAIL] * (len(rows) - len(cells))

    taken = set(zip(rows, lanes, strict=True)) if chart.sounds else set()
    for time_ms, sample, _ in chart.sounds if keysounds and not player else ():
        row = max(chart.tempo.nearest_row(time_ms), 0)
        lane = next((lane for lane in range(chart.keys) if (row, lane) not in taken), None)
        if lane is not None:
            taken.add((row, lane))
            rows.append(row)
            lanes.append(lane)
            cells.append(f"{SOUND}[{keysounds[sample]}]")
    return render_measures(rows, lanes, cells, chart.keys)
