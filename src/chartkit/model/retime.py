"""Move a whole song in time: play it at another rate, shift it against its audio, or both."""

from __future__ import annotations

from dataclasses import replace

from chartkit.model.beats import Pause, TempoChange
from chartkit.model.lyrics import LyricLine, Word
from chartkit.model.notes import from_columns
from chartkit.model.scroll import ScrollTrack, Speed, Zoom
from chartkit.model.song import Chart, Retiming, Song
from chartkit.model.tempo import TempoMap


def retime(song: Song, by: Retiming) -> Song:
    """`song` with every time divided by the rate and then shifted. Rows stay as they are."""
    if by == Retiming():
        return song
    lines = retime_lines(song.lyrics.lines, by)
    return replace(
        song,
        charts=tuple(retime_chart(chart, by) for chart in song.charts),
        lyrics=replace(song.lyrics, lines=lines),
        # The preview is a place in the audio, which a shift does not move.
        preview_ms=None if song.preview_ms is None else song.preview_ms / by.rate,
        retiming=Retiming(song.retiming.rate * by.rate, by.time(song.retiming.shift_ms)),
    )


def retime_chart(chart: Chart, by: Retiming) -> Chart:
    if by == Retiming():
        return chart
    notes = chart.notes
    if notes:
        times, lanes, kinds, ends, *rest = zip(*notes, strict=True)
        notes = from_columns(map(by.time, times), lanes, kinds, map(by.time, ends), *rest)
    speeds = (Speed(by.time(t), speed, jump / by.rate) for t, speed, jump in chart.scroll.speeds)
    zooms = (Zoom(by.time(t), factor, ramp / by.rate) for t, factor, ramp in chart.scroll.zooms)
    return replace(
        chart,
        notes=notes,
        tempo=retime_tempo(chart.tempo, by),
        scroll=ScrollTrack(tuple(speeds), tuple(zooms)),
        events=tuple(event._replace(time_ms=by.time(event.time_ms)) for event in chart.events),
        sounds=tuple(sound._replace(time_ms=by.time(sound.time_ms)) for sound in chart.sounds),
    )


def retime_tempo(tempo: TempoMap, by: Retiming) -> TempoMap:
    if by == Retiming():
        return tempo
    return replace(
        tempo,
        changes=tuple(
            TempoChange(row, bpm * by.rate, meter, _maybe(restart_ms, by))
            for row, bpm, meter, restart_ms in tempo.changes
        ),
        start_ms=by.time(tempo.start_ms),
        stops=tuple(Pause(row, length / by.rate) for row, length in tempo.stops),
        delays=tuple(Pause(row, length / by.rate) for row, length in tempo.delays),
    )


def retime_lines(lines: tuple[LyricLine, ...], by: Retiming) -> tuple[LyricLine, ...]:
    return lines if by == Retiming() else tuple(_line(line, by) for line in lines)


def _line(line: LyricLine, by: Retiming) -> LyricLine:
    words = tuple(Word(by.time(t), text, _maybe(end, by)) for t, text, end in line.words)
    return line._replace(time_ms=by.time(line.time_ms), words=words, end_ms=_maybe(line.end_ms, by))


def _maybe(time_ms: float | None, by: Retiming) -> float | None:
    return None if time_ms is None else by.time(time_ms)
