"""The part of a conversion that listens: --sync audio, --audio, and a chart for a bare song.

Importing this loads numpy and FFmpeg, so it is done on demand.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from chartkit.conversion.options import Options
from chartkit.conversion.sync import Heard
from chartkit.errors import ChartkitError, ConvertError
from chartkit.formats.base import Format
from chartkit.listening.alignment import align
from chartkit.listening.measure import Measurement, hear, measure, why_unsure, why_unusable
from chartkit.listening.report import IN_SYNC_MS, other_beat_hint
from chartkit.listening.tempo import Tempo, find_tempo
from chartkit.model import Chart, Kind, Retiming, Song, TempoMap, notes_from_rows
from chartkit.model.choose import pick, starter_chart
from chartkit.model.tempo import ROWS_PER_MEASURE, beat_length
from chartkit.model.transform import retime
from chartkit.songs.bare_audio import has_given_audio
from chartkit.words import clock, early_or_late

# A MIDI file knows nothing of a recording's lead-in.
_MIDI_RANGE_MS = 30_000
# With more drift than this, no one offset makes a chart playable.
_MAX_DRIFT_MS = 60
_KEYS = 4
# A game's clock may move a note this much earlier, which must not put it before the audio.
_EARLIEST_MARK_MS = 100


def listen(song: Song, target: Format, options: Options) -> tuple[Song, Heard]:
    """`song` with any chart that its audio gives it, and how far its charts are from the music."""
    if not song.charts:
        wants_chart = target.keys and has_given_audio(song)
        return _with_timed_chart(song, options) if wants_chart else (song, Heard({}))
    if song.format == "midi" and has_given_audio(song) and options.sync != "off":
        return _lined_up(song)
    if options.sync == "audio" and target.keys:
        return song, _measured(song, options)
    return song, Heard({})


def _with_timed_chart(song: Song, options: Options) -> tuple[Song, Heard]:
    """A chart on the audio's beat: of the lyrics, or else empty but for two marks."""
    attacks = hear(song)
    tempo = find_tempo(attacks, options.bpm)
    doubt = why_unsure(attacks, tempo)
    if tempo is None:
        if song.lyrics:
            return song, Heard({}, warnings=(f"{doubt}, so the chart is not on its beat",))
        hint = "" if options.bpm or why_unusable(attacks) else "; give its tempo with --bpm"
        raise ConvertError(f"no chart can be timed: {doubt}{hint}", song.path)
    # A first beat just before the file starts cannot hold a note in every game.
    start_ms = (
        tempo.first_beat_ms
        if tempo.first_beat_ms > -1
        else tempo.first_beat_ms + beat_length(tempo.bpm)
    )
    grid = TempoMap.constant(tempo.bpm, float(round(start_ms)))
    if song.lyrics:
        chart, content = (
            starter_chart(song.lyrics, grid=grid),
            "each timed word or line has a tap on the nearest 16th note",
        )
    else:
        # Some games list no chart that is empty, and these prove the grid at both its ends.
        first = int(grid.start_ms < _EARLIEST_MARK_MS)
        last = max(int(grid.measure_at(attacks.length_ms - 500)), first)
        rows = sorted({first * ROWS_PER_MEASURE, last * ROWS_PER_MEASURE})
        marks = ((row, 0, Kind.TAP, row, None, 0) for row in rows)
        chart = Chart(_KEYS, notes_from_rows(grid, marks), grid, name="Normal")
        content = "its only notes mark its start and its end, so it is ready for you to chart"
    line = (
        f"the chart was timed at {tempo.bpm:g} BPM, with its first beat {grid.start_ms:,.0f} "
        f"ms into the audio; {content}"
    )
    return replace(song, charts=(chart,)), Heard(
        {}, (line,), _tempo_doubts(tempo, doubt), not doubt
    )


def _tempo_doubts(tempo: Tempo, doubt: str) -> tuple[str, ...]:
    doubts = [f"{doubt}; check the timing in the editor"] if doubt else []
    if tempo.rival_beat_ms is not None:
        doubts.append(other_beat_hint(tempo.rival_beat_ms))
    return tuple(doubts)


def _lined_up(song: Song) -> tuple[Song, Heard]:
    """A MIDI file at the tempo of its recording, and the offset that puts it on it."""
    attacks = hear(song)
    times = np.array([note.time_ms for chart in song.charts for note in chart.notes])
    found = align(attacks, times, _MIDI_RANGE_MS)
    if found.doubt and len(times):  # Music that repeats fits in many places; try where it begins.
        guess_ms = attacks.begins_ms - times.min()
        if not (near := align(attacks, times + guess_ms)).doubt:
            found = replace(near, offset_ms=near.offset_ms + guess_ms)
    if found.doubt:
        cause = why_unusable(attacks) or found.doubt.value
        warning = f"the MIDI could not be lined up with the audio, and keeps its times: {cause}"
        return song, Heard({}, warnings=(warning,), is_sure=False)
    first_ms, lines = float(times.min()), list[str]()
    if found.drift_ms:
        rated = retime(song, Retiming(found.tempo_factor))
        song = replace(rated, lyrics=song.lyrics) if song.lyrics.path else rated
        lines.append(f"the tempo was multiplied by {found.tempo_factor:.5f} to match the audio")
    offset_ms = first_ms + found.offset_ms - first_ms / found.tempo_factor
    warnings = ("parts of the MIDI do not follow the audio's timing",) if found.stretches else ()
    return song, Heard({song.audio: offset_ms}, tuple(lines), warnings, not warnings)


def _measured(song: Song, options: Options) -> Heard:
    """Every chart is listened to, since more notes say more, but only those wanted count."""
    wanted = set(map(id, pick(song, options.charts)))
    by_audio: dict[str, list[Measurement]] = {}
    try:
        for each in measure(song):
            if wanted & set(map(id, each.charts)):
                by_audio.setdefault(each.charts[0].audio or song.audio, []).append(each)
    except ChartkitError as error:
        return Heard({}, warnings=(_fell_back(error.message),), is_sure=False)
    offsets_ms, lines, warnings = dict[str, float](), list[str](), list[str]()
    for name, measurements in by_audio.items():
        which = f"{name}: " if len(by_audio) > 1 else ""
        if doubt := _why_not_moved(measurements):
            warnings.append(which + _fell_back(doubt))
            continue
        offsets_ms[name] = round(measurements[0].middle_ms)
        if not offsets_ms[name]:
            lines.append(f"{which}listening found the notes on the music already")
        warnings += (which + text for each in measurements for text in _still_out(each))
    return Heard(offsets_ms, tuple(lines), tuple(warnings), not warnings)


def _fell_back(cause: str) -> str:
    return (
        "listening could not place the chart, so it was moved only by the usual difference "
        f"between the games: {cause}"
    )


def _why_not_moved(measurements: Sequence[Measurement]) -> str:
    offsets = [each.middle_ms for each in measurements]
    if doubt := next((each.doubt for each in measurements if each.doubt), ""):
        return doubt
    if max(offsets) - min(offsets) > IN_SYNC_MS:
        return "its difficulties need different offsets; run `chartkit sync --fix` on it first"
    if any(abs(each.alignment.drift_ms) > _MAX_DRIFT_MS for each in measurements):
        return "its BPM is wrong; `chartkit sync` gives the right one"
    return ""


def _still_out(measured: Measurement) -> list[str]:
    found = measured.alignment
    texts = [
        f"from {clock(start, 0)} to {clock(end, 0)} the notes are still "
        + early_or_late(offset - measured.middle_ms)
        for start, end, offset in found.stretches
    ]
    if found.drift_ms:
        texts.append(
            "the chart drifts, so its start and end are still "
            f"{abs(found.drift_ms) / 2:.0f} ms off; `chartkit sync` gives the right BPM"
        )
    return texts
