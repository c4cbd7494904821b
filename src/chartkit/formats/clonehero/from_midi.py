"""Turn a notes.mid into the sections of a .chart, so that one reader and one writer serve both."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from math import isclose

from chartkit.documents.source import Source
from chartkit.documents.text import unbroken
from chartkit.formats.clonehero import header, syntax
from chartkit.formats.clonehero.syntax import ChartDocument, Midi, Section
from chartkit.formats.midifile import FRET_TRACKS
from chartkit.formats.midifile.tracks import MidiFile, MidiNote, load, read_timing
from chartkit.model import Fault, Notice
from chartkit.timing.ticks import TickClock

_GREENS = {1: 60, 2: 72, 3: 84, 4: 96}  # By tier. The other pitches of a difficulty count from it.
_OPEN, _FORCE_HOPO, _FORCE_STRUM = -1, 5, 6
_SOLO, _TAP, _STAR_POWER = 103, 104, 116
_PHRASES = (105, 106)  # Versus phrases in an instrument's track, and lines in the vocals.
# Phase Shift's SysEx: difficulty, kind of range, and whether it starts.
_RANGE = re.compile(rb"\xf0.PS\0\0(.)(.)(.)", re.DOTALL)
_OPEN_RANGE, _TAP_RANGE = 1, 4

_PART = re.compile(r"PART (?!.*_ANIM)|HARM")  # Tracks that are played or sung.

Span = tuple[int, int]


def read_midi(source: Source, ini: header.Settings) -> tuple[ChartDocument, list[Notice]]:
    smf, notices = load(source)
    if smf.division < 0:
        raise source.error("the file counts SMPTE frames, not beats, so the game cannot load it")
    timed = read_timing(smf, source, only=0, start_ms=header.start_ms({}, ini))
    notices += _ignored_tempos(smf, timed.clock)
    sections = [Section.of("Song", [f"  Resolution = {smf.division}"])]

    def add(section: Section) -> None:
        sections.append(section._replace(first=sections[-1].last + 1))

    add(Section.of("SyncTrack", []))
    add(Section.of("Events", syntax.in_order(_events(smf))))
    tracks: dict[str, tuple[int, Sequence[int], dict[int, MidiNote]]] = {}
    for number, name in enumerate(smf.names):
        for tier, green in _GREENS.items() if name in FRET_TRACKS else ():
            title = syntax.DIFFICULTIES[tier] + syntax.INSTRUMENTS[FRET_TRACKS[name]]
            notes = _notes(smf, number, tier)
            if notes and title in tracks:
                message = f"a second {name} track is ignored"
                notices.append(Notice(Fault.SKIPPED_NOTE, message, f"track {number + 1}"))
            elif notes:
                section, keys = _section(title, notes, smf, number, tier, ini)
                keys = {sections[-1].last + number: key for number, key in keys.items()}
                add(section)
                tracks[title] = number, [*range(green, green + syntax.FRETS), green + _OPEN], keys
    others = [
        name
        for name, keys in zip(smf.names, smf.keys, strict=True)
        if keys and _PART.match(name) and name not in FRET_TRACKS
    ]
    add(Section("", [""]))
    document = ChartDocument(sections, timed.clock, timed.tempo, others, Midi(smf, timed, tracks))
    return document, notices + timed.notices


def _ignored_tempos(smf: MidiFile, clock: TickClock) -> Iterator[Notice]:
    """The game takes its tempo from the first track alone. Copies of that tempo are harmless."""
    for number, track in enumerate(smf.tracks[1:], 2):
        for tick, message in track:
            if message.type == "set_tempo":
                time_ms = clock.time(tick)
                if not isclose(message.tempo * clock.tempo.bpm_at(time_ms + 1e-6), 60_000_000):
                    cause = "the game ignores a tempo that is not in the first track"
                    yield Notice(Fault.SKIPPED, cause, f"track {number}, tick {tick}", time_ms)


def _events(smf: MidiFile) -> Iterator[tuple[int, str]]:
    for name, texts, keys in zip(smf.names, smf.texts, smf.keys, strict=True):
        said = [(t.tick, unbroken(t.text).strip()) for t in texts if t.kind != "track_name"]
        if name == "EVENTS":
            for tick, text in said:
                yield syntax.entry(tick, f'E "{text.removeprefix("[").removesuffix("]")}"')
        elif name == "PART VOCALS":
            phrases = sorted(set(_spans(keys, *_PHRASES)))
            yield from (syntax.entry(end, 'E "phrase_end"') for _, end in phrases)
            yield from (syntax.entry(start, 'E "phrase_start"') for start, _ in phrases)
            yield from (
                syntax.entry(t, f'E "lyric {text}"') for t, text in said if text[:1] not in "["
            )


def _spans(keys: Iterable[MidiNote], *pitches: int) -> list[Span]:
    return [(key.tick, max(key.end, key.tick + 1)) for key in keys if key.pitch in pitches]


def _ranges(smf: MidiFile, track: int, tier: int, kind: int) -> Iterator[Span]:
    start = None
    for tick, data in smf.sysex(track):
        found = _RANGE.match(data)
        if found and found[1][0] in (tier - 1, 0xFF) and found[2][0] == kind:
            if found[3][0]:
                start = tick if start is None else start
            elif start is not None:
                yield start, max(tick + (kind == _TAP_RANGE), start + 1)
                start = None


def _covers(spans: Iterable[Span]) -> Callable[[int], bool]:
    ordered = sorted(spans)
    starts = [start for start, _ in ordered]
    reach = [0, *accumulate((end for _, end in ordered), max)]
    return lambda tick: tick < reach[bisect_right(starts, tick)]


def _notes(smf: MidiFile, track: int, tier: int) -> list[tuple[int, int, MidiNote]]:
    """`(tick, lane, key)` in order. A chord that a range makes open is one note."""
    green = _GREENS[tier]
    # Without this event, the pitch below green moves the guitarist's hand.
    has_opens = any(text.text.strip("[] ") == "ENHANCED_OPENS" for text in smf.texts[track])
    pitches = range(green + _OPEN if has_opens else green, green + syntax.FRETS)
    is_open = _covers(_ranges(smf, track, tier, _OPEN_RANGE))
    notes = {
        (
            key.tick,
            syntax.OPEN_LANE if key.pitch < green or is_open(key.tick) else key.pitch - green,
        ): key
        for key in sorted(key for key in smf.keys[track] if key.pitch in pitches)
    }
    return sorted((tick, lane, key) for (tick, lane), key in notes.items())


def _section(
    title: str,
    notes: list[tuple[int, int, MidiNote]],
    smf: MidiFile,
    track: int,
    tier: int,
    ini: header.Settings,
) -> tuple[Section, dict[int, MidiNote]]:
    """The section, and the note behind each of its line numbers."""
    cutoff = header.sustain_cutoff(ini, smf.division // 3 + 1)
    lines: list[tuple[int, str, MidiNote | None]] = []
    for tick, lane, key in notes:
        length = key.end - tick if key.end - tick > cutoff else 0
        lines.append((*syntax.entry(tick, f"N {syntax.NOTE_TYPES[lane]} {length}"), key))
    marks = (*_flags(notes, smf, track, tier, ini), *_phrases(smf.keys[track], ini))
    lines += ((tick, text, None) for tick, text in marks)
    lines.sort(key=lambda line: line[0])
    keys = {number: key for number, (_, _, key) in enumerate(lines, 3) if key}
    return Section.of(title, (text for _, text, _ in lines)), keys


def _flags(
    notes: list[tuple[int, int, MidiNote]],
    smf: MidiFile,
    track: int,
    tier: int,
    ini: header.Settings,
) -> Iterator[tuple[int, str]]:
    """MIDI says whether a note is a HOPO; .chart says whether it is not what it would be."""
    keys, green, per_beat = smf.keys[track], _GREENS[tier], smf.division
    is_hopo, is_strum = (_covers(_spans(keys, green + x)) for x in (_FORCE_HOPO, _FORCE_STRUM))
    is_tap = _covers([*_spans(keys, _TAP), *_ranges(smf, track, tier, _TAP_RANGE)])
    given = max(header.setting(ini, "hopo_frequency"), 0)
    if ini.get("eighthnote_hopo", "").lower() in ("1", "true"):
        given = given or per_beat // 2 + 1
    in_midi, in_chart = given or per_beat // 3 + 1, given or 65 * per_beat // 192
    last_tick = 0
    last_lanes: list[int] = []
    for tick, chord in groupby(notes, lambda note: note[0]):
        lanes = [lane for _, lane, _ in chord]
        can_be = bool(last_lanes) and len(lanes) == 1 and lanes != last_lanes
        # Only in MIDI is a note strummed when its fret was in the chord before it.
        is_natural = can_be and tick - last_tick <= in_midi and lanes[0] not in last_lanes
        wanted = not is_strum(tick) and (is_hopo(tick) or is_natural)
        if is_tap(tick):
            yield syntax.entry(tick, f"N {syntax.TAPPED} 0")
        elif wanted != (can_be and tick - last_tick <= in_chart):
            yield syntax.entry(tick, f"N {syntax.FORCED} 0")
        last_tick, last_lanes = tick, lanes


def _phrases(keys: Sequence[MidiNote], ini: header.Settings) -> Iterator[tuple[int, str]]:
    stated = header.setting(ini, "multiplier_note") or header.setting(ini, "star_power_note")
    is_old = stated == _SOLO or (stated != _STAR_POWER and not _spans(keys, _STAR_POWER))
    kinds = {**dict(enumerate(_PHRASES)), syntax.STAR_POWER: _SOLO if is_old else _STAR_POWER}
    for kind, pitch in kinds.items():
        yield from (
            syntax.entry(start, f"S {kind} {end - start}") for start, end in _spans(keys, pitch)
        )
    for start, end in () if is_old else _spans(keys, _SOLO):
        yield from (syntax.entry(start, "E solo"), syntax.entry(end - 1, "E soloend"))
