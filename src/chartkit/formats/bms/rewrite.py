"""Write a chart back over the BMS file that it came from, touching only the lines that changed.

Edited notes are changed where they stand. A change to the timing moves every object, so then the
data lines are written anew, with the pictures and hidden notes at their times.
"""

from __future__ import annotations

from chartkit.formats.bms.attachment import BmsFile, file_name
from chartkit.formats.bms.body import Body, Carried, body
from chartkit.formats.bms.header import headers
from chartkit.formats.bms.lanes import HIDDEN, LONG, POPN_SUFFIX, lane_of, layout_for
from chartkit.formats.bms.measures import BASE_62_IDS, IDS
from chartkit.formats.bms.patch import Edits, patch
from chartkit.formats.bms.timeline import BACKGROUND, HEX_BPM, TABLE_OF_CHANNEL
from chartkit.formats.text import one_line
from chartkit.model import Chart, Kind, Loss, Retiming, Song
from chartkit.model.retime import retime_tempo


def rewrite(
    song: Song, chart: Chart, file: BmsFile, suffix: str, tolerance_ms: float, losses: list[Loss]
) -> Body:
    original, edits = file.original.charts[0], Edits(file)

    before, after = headers(file.baseline(song), original), headers(song, chart)
    changed = {name for name in after if after[name] != before[name]}
    # The chart's name may have been part of the title, so the two are written together.
    for name in sorted(changed | ({"SUBTITLE"} if "TITLE" in changed else set())):
        edits.header(name, after[name])

    audio = file.audio_of(song, chart)
    carried = _carried(chart, file, audio, song.retiming)
    in_place = (
        song.retiming == Retiming()
        and chart.tempo.is_timed_as(original.tempo)
        and (chart.keys, chart.scroll) == (original.keys, original.scroll)
        and bool(audio) == bool(file.original.audio)
        and [s.time_ms for s in chart.sounds] == [s.time_ms for s in original.sounds]
        and [s.sample for s in chart.sounds] == [carried.samples[p.id] for p in file.sounds]
    )
    if in_place and patch(edits, chart, file, carried, suffix, tolerance_ms):
        return Body(edits.result(), 0)

    script, layout = file.script, file.layout
    if chart.keys != original.keys:
        layout = layout_for(chart.keys, chart.scratch, popn=suffix == POPN_SUFFIX)
    edits.drop(line.line for line in script.data)
    edits.drop(value.line for table, _, value in script.entries if table != "BMP")
    edits.drop(script.headers[name].line for name in ("BPM", "LNTYPE") if name in script.headers)
    edits.drop([*script.control_lines, *script.skipped_lines, script.mark.line])
    losses.append(file.random_loss())
    made = body(chart, layout, audio, tolerance_ms, carried)
    return made._replace(lines=["\r\n".join(edits.result()).rstrip(), "", *made.lines])


def _carried(chart: Chart, file: BmsFile, audio: str, by: Retiming) -> Carried:
    script, original = file.script, file.original.charts[0]
    samples = {key: file_name(value.text) for key, value in script.tables["WAV"].items()}
    # Each id takes the name that the model now plays it by.
    note_ids, tail_ids, names = {}, {}, {}
    for note in chart.notes:
        found = file.found_of(note)
        if found and (found.kind is Kind.MINE) == (note.kind is Kind.MINE):
            note_ids[note.origin] = found.head.id
            if found.tail and found.tail.source.channel[0] in LONG:
                tail_ids[note.origin] = found.tail.id
            if note.detail and note.detail.sample:
                names[found.head.id] = note.detail.sample
    sound_ids = [each.id for each in file.sounds] if len(chart.sounds) == len(file.sounds) else []
    names |= {key: sound.sample for key, sound in zip(sound_ids, chart.sounds, strict=False)}
    samples |= {
        key: one_line(name) for key, name in names.items() if samples.get(key, name) != name
    }
    if file.song and audio != file.original.audio:
        samples[file.song.id] = one_line(audio)

    tempo = retime_tempo(original.tempo, by)
    rewritten = (BACKGROUND, HEX_BPM, *TABLE_OF_CHANNEL)
    channels = file.timeline.channels
    others = [
        (tempo.time_at(placed.row), channel, placed.id)
        for channel, objects in channels.items()
        if channel not in rewritten
        and (channel[0] in HIDDEN or lane_of(channel) not in file.layout.lanes)
        for placed in objects
    ]
    # An id with no #WAV line is silent, and has to stay so.
    reserved = {
        p.id
        for name, objects in channels.items()
        for p in objects
        if name == BACKGROUND or lane_of(name)
    }
    return Carried(
        ids=BASE_62_IDS if script.base62 else IDS,
        samples=samples,
        reserved=reserved | {script.fold(script.value("LNOBJ")[:2])},
        note_ids=note_ids,
        tail_ids=tail_ids,
        sound_ids=sound_ids,
        song_id=file.song.id if file.song else "",
        others=others,
    )
