"""Change a whole chart: play it at another rate, shift it, or resolve notes that overlap."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from math import inf
from operator import sub

from chartkit.model.lyrics import LyricLine, Word
from chartkit.model.notes import JUDGED_KINDS, LONG_KINDS, Event, Kind, Note, Sound, picked
from chartkit.model.notices import Loss
from chartkit.model.scroll import ScrollTrack, Speed, Zoom
from chartkit.model.song import Chart, Retiming, Song
from chartkit.model.tempo import Pause, TempoChange, TempoMap

# Formats that store whole milliseconds cannot keep notes apart that are closer than this.
SAME_TIME_MS = 0.999

_MESSAGES = {
    "stacked-notes": "notes on top of each other in one lane were merged into one",
    "empty-holds": "holds with no length became taps",
    "shortened-holds": "holds that ran into the next note were cut short",
    "covered-notes": "mines or fakes on top of a note or inside a hold were dropped",
}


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
    speeds = (Speed(by.time(t), speed, jump / by.rate) for t, speed, jump in chart.scroll.speeds)
    zooms = (Zoom(by.time(t), factor, ramp / by.rate) for t, factor, ramp in chart.scroll.zooms)
    return replace(
        chart,
        notes=chart.table.retimed(by.times),
        tempo=retime_tempo(chart.tempo, by),
        scroll=ScrollTrack(tuple(speeds), tuple(zooms)),
        events=tuple(Event(by.time(t), name, values) for t, name, values in chart.events),
        sounds=tuple(Sound(by.time(t), sample, volume) for t, sample, volume in chart.sounds),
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


def resolve_overlaps(chart: Chart, *, cut_overlaps: bool = True) -> tuple[Chart, list[Loss]]:
    """Merge stacked notes, make taps of empty holds and, if asked, cut holds that overlap."""
    if not _is_crowded(chart):
        return chart, []
    counts: Counter[str] = Counter()
    kept: list[Note | None] = []
    latest: dict[int, tuple[int, Note]] = {}
    for note in chart.notes:
        if note.kind in LONG_KINDS and note.end_ms - note.time_ms < SAME_TIME_MS:
            note = note.as_kind(Kind.TAP)
            counts["empty-holds"] += 1
        if note.lane in latest:
            index, before = latest[note.lane]
            if note.time_ms - before.time_ms < SAME_TIME_MS:
                are_judged = before.kind in JUDGED_KINDS and note.kind in JUDGED_KINDS
                counts["stacked-notes" if are_judged else "covered-notes"] += 1
                if stack_priority(note) <= stack_priority(before):
                    continue
                kept[index] = None
            elif (
                cut_overlaps
                and before.kind in LONG_KINDS
                and note.time_ms - before.end_ms < SAME_TIME_MS
            ):
                if note.kind not in JUDGED_KINDS:
                    counts["covered-notes"] += 1
                    continue
                kept[index] = cut_before(before, note, chart.tempo)
                counts["shortened-holds"] += 1
        latest[note.lane] = len(kept), note
        kept.append(note)
    losses = [Loss(kind, count, _MESSAGES[kind]) for kind, count in counts.items()]
    return replace(chart, notes=tuple(filter(None, kept))), losses


def stack_priority(note: Note) -> tuple[bool, float]:
    """Of a stack, a note that is played outlasts a mine or a fake, and then the longest stays."""
    return note.kind in JUDGED_KINDS, note.end_ms - note.time_ms


def cut_before(hold: Note, following: Note, tempo: TempoMap) -> Note:
    """`hold` ending a row before `following`, or a tap if that leaves nothing of it."""
    end_ms = min(tempo.time_at(following.row - 1), following.time_ms - 1)
    if end_ms - hold.time_ms < SAME_TIME_MS or following.row - 1 <= hold.row:
        return hold.as_kind(Kind.TAP)
    return hold._replace(end_ms=end_ms, end_row=min(tempo.nearest_row(end_ms), following.row - 1))


def _is_crowded(chart: Chart) -> bool:
    """A quick pass that most charts come through with nothing to resolve."""
    free_from, table = [-inf] * max(chart.keys, 1), chart.table
    for time_ms, lane, end_ms in zip(table.times, table.lanes, table.ends, strict=True):
        if time_ms < free_from[lane]:
            return True
        free_from[lane] = end_ms + SAME_TIME_MS
    lengths = map(sub, picked(table.ends, table.held), picked(table.times, table.held))
    return min(lengths, default=inf) < SAME_TIME_MS
