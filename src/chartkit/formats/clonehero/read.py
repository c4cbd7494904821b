"""Read a .chart or a notes.mid, with its song.ini."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from chartkit.documents.source import Source
from chartkit.documents.text import comma_notices
from chartkit.formats.clonehero import header, syntax
from chartkit.formats.clonehero.events import read_labels, read_lyrics
from chartkit.formats.clonehero.from_midi import read_midi
from chartkit.formats.clonehero.syntax import ChartDocument, Entry, HeroChart, HeroSong, Section
from chartkit.formats.midifile import header_at
from chartkit.model import Chart, Fault, Kind, Lyrics, Meter, NoteTable, Notice, Song
from chartkit.model.difficulty import split_level
from chartkit.model.tempo import MAX_METER_POWER
from chartkit.timing.ticks import TickClock

_TRACKS = {
    (name + ending).lower(): (style, name)
    for style, ending in syntax.INSTRUMENTS.items()
    for name in syntax.DIFFICULTIES.values()
}
_LANES = {kind: lane for lane, kind in enumerate(syntax.NOTE_TYPES)}
_MOST_TICKS_A_BEAT = 1_000_000
_BROKEN = "the line is not of the form `tick = KIND values`"


def read(source: Source) -> Song:
    ini = header.read_ini(source)
    ini_values = header.song_settings(ini.sections if ini else ())
    if header_at(source) >= 0:
        document, notices = read_midi(source, ini_values)
    else:
        document, notices = _read_text(source, ini_values)
    sections, clock = document.sections, document.clock
    events = list(_entries(sections, "events"))
    notices += (Notice(Fault.SKIPPED, _BROKEN, each.number) for each in events if not each.kind)
    clock.check_reach(max((each.tick for each in events), default=0), source.label)

    blank = Chart(syntax.FRETS, tempo=document.tempo, events=read_labels(events, clock))
    cutoff = header.sustain_cutoff(ini_values, 0)
    charts: list[Chart] = []
    seen = set()
    for section in (section for section in sections if section.key in _TRACKS):
        charts.append(_chart(blank, section, document, cutoff, notices))
        if section.key in seen:
            message = f"there is a second [{section.name}] section; the game plays only one"
            notices.append(Notice(Fault.SLOT_CLASH, message, section.first, chart=charts[-1].label))
        seen.add(section.key)
    if not charts:
        only = f", only {', '.join(document.other_parts)}" if document.other_parts else ""
        unplayable_reason = f"the file has no five-fret notes{only}"
        charts.append(
            replace(blank, unplayable_reason=unplayable_reason, attachment=HeroChart(None))
        )
    song = replace(
        header.described(header.song_settings(sections), ini_values, source),
        charts=tuple(charts),
        lyrics=Lyrics(read_lyrics(events, clock)),
        notices=tuple(notices),
    )
    return replace(song, attachment=HeroSong(document, ini, header.other_media(source), song))


def _entries(sections: Sequence[Section], key: str) -> Iterator[Entry]:
    return (each for section in sections if section.key == key for each in section.entries())


def _read_text(source: Source, ini: header.Settings) -> tuple[ChartDocument, list[Notice]]:
    sections = syntax.split_sections(source.text)
    keys = [section.key for section in sections]
    if "song" not in keys:
        raise source.error("this is not a Clone Hero chart: it has no [Song] section")
    last = sections[-1]
    if not any("}" in line for line in last.lines):
        raise source.error(f"the file is cut short: [{last.name}] has no closing }}", last.last)
    values = header.song_settings(sections)
    per_beat = header.setting(values, "resolution")
    if not 1 <= per_beat <= _MOST_TICKS_A_BEAT or per_beat % 1:
        cause = "[Song] needs a Resolution: the whole number of ticks in a beat, such as 192"
        raise source.error(cause, sections[keys.index("song")].first)

    bpms, meters, notices = _sync(_entries(sections, "synctrack"))
    for section in filter(header.holds_settings, sections):
        for at, line in enumerate(section.lines, section.first):
            key, _, value = map(str.strip, line.partition("="))
            if key.lower() in ("offset", "previewstart"):
                notices += comma_notices(key, syntax.unquoted(value), at)
    if 0 not in bpms:
        where = sections[keys.index("synctrack") if "synctrack" in keys else 0].first
        message = "no tempo is set at tick 0, so the game starts at 120 BPM"
        notices.append(Notice(Fault.LATE_SEED if bpms else Fault.NO_TEMPO, message, where, 0.0))
    clock = TickClock.of(bpms, meters, int(per_beat), header.start_ms(values, ini))
    others = [
        section.name
        for section in sections
        if section.key not in (*_TRACKS, "", "song", "synctrack", "events")
        and any(" N " in line for line in section.lines)
    ]
    return ChartDocument(sections, clock, clock.tempo, others), notices


def _sync(entries: Iterator[Entry]) -> tuple[dict[int, float], dict[int, Meter], list[Notice]]:
    bpms: dict[int, float] = {}
    meters: dict[int, Meter] = {}
    notices = []
    for line, tick, kind, value in entries:
        if kind == "B":
            notices += comma_notices("the tempo, in thousandths of a BPM,", value, line)
            thousandths = syntax.number(value) or 0
            if 1 <= thousandths < 1e15:
                bpms[tick] = thousandths / 1000
            else:
                notices.append(Notice(Fault.BAD_BPM, f"the tempo B {value} is ignored", line))
        elif kind == "TS":
            beats, power, *_ = *(syntax.integers(value) or [0]), 2
            if 0 < beats < 1000 and 0 <= power <= MAX_METER_POWER:
                meters[tick] = Meter(beats, 2**power)
            else:
                message = f"the time signature {value} is ignored"
                notices.append(Notice(Fault.SKIPPED, message, line))
        elif not kind:
            notices.append(Notice(Fault.SKIPPED, _BROKEN, line))
    return bpms, meters, notices


def _chart(
    blank: Chart, section: Section, document: ChartDocument, cutoff: float, notices: list[Notice]
) -> Chart:
    style, name = _TRACKS[section.key]
    label = f"{style} {name}"
    rows: list[tuple[int, int, int, int]] = []  # Tick, lane, length and line.
    flagged = set()
    phrases = stated_keys = 0
    words = []
    for line, tick, kind, value in section.entries():
        if kind == "N" and len(numbers := syntax.integers(value)) >= 2:
            if numbers[0] in _LANES:
                length = 0 if 0 <= numbers[1] <= cutoff else numbers[1]
                rows.append((tick, _LANES[numbers[0]], length, line))
            elif numbers[0] in (syntax.FORCED, syntax.TAPPED):
                flagged.add(tick)
            else:
                message = f"N {numbers[0]} is neither a fret, an open note nor a flag"
                notices.append(
                    Notice(Fault.LANE_RANGE, message, line, document.clock.time(tick), label)
                )
        elif kind == "N" or (not kind and " N " in value):
            message = "the note is not of the form `tick = N fret length`"
            notices.append(Notice(Fault.SKIPPED_NOTE, message, line, chart=label))
        elif not kind:
            notices.append(Notice(Fault.SKIPPED, _BROKEN, line, chart=label))
        elif stated := syntax.KEYS_EVENT.fullmatch(value):
            stated_keys = int(stated[1])
        else:
            words.append(value)
            phrases += value == "solo" or (
                kind == "S" and syntax.integers(value)[:1] == [syntax.STAR_POWER]
            )

    starts = document.clock.times([row[0] for row in rows])
    ends = document.clock.times([row[0] + max(row[2], 0) for row in rows])
    notes = NoteTable.from_times(
        blank.tempo,
        (
            (start, lane, Kind.HOLD if length else Kind.TAP, end, None, line)
            for (_, lane, length, line), start, end in zip(rows, starts, ends, strict=True)
        ),
    )
    used = max((row[1] + 1 for row in rows), default=0)
    keys = stated_keys if stated_keys >= max(used, 1) else max(used, syntax.FRETS)
    from_midi = document.midi.tracks[section.name][2] if document.midi else None
    file = HeroChart(section, sum(row[0] in flagged for row in rows), phrases, from_midi)
    level, _ = split_level(words)
    return replace(
        blank, keys=keys, notes=notes, name=name, level=level, style=style, attachment=file
    )
