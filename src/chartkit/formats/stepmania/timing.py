"""Read the timing tags of a song or a chart, and the warps that .sm makes of negative values."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chartkit.formats.stepmania.syntax import Tag, number
from chartkit.model import (
    LABEL,
    Event,
    Fault,
    Meter,
    Notice,
    Pause,
    ScrollTrack,
    TempoMap,
    Warp,
    Zoom,
)
from chartkit.model.tempo import ROWS_PER_BEAT, merged_changes
from chartkit.timing.scroll import track_from_factors

FALLBACK_BPM = 60.0
WARP_BPM = 9_999_999  # Any faster is endless.
_LAST_BEAT = 2**30 / ROWS_PER_BEAT

# How many pieces an entry of each list has, at least and at most.
LISTS = {
    "BPMS": (2, 2), "STOPS": (2, 2), "DELAYS": (2, 2), "WARPS": (2, 2), "FAKES": (2, 2),
    "TIMESIGNATURES": (3, 3), "SCROLLS": (2, 2), "SPEEDS": (3, 4), "LABELS": (2, 2),
    "TICKCOUNTS": (2, 2), "COMBOS": (2, 3),
}  # fmt: skip
SSC_LISTS = ("WARPS", "FAKES", "SCROLLS", "SPEEDS", "LABELS", "COMBOS")
FIRST_SPLIT_VERSION = 0.7
DEFAULT_LABEL = "Song Start"


_LEAST_BPM = 1e-9


# A beat, the pieces after it, and the line that it is on.
Entry = tuple[float, list[str], int]


def row_of_beat(beat: float) -> int:
    return round(min(max(beat, -_LAST_BEAT), _LAST_BEAT) * ROWS_PER_BEAT)


def negative_bpms_to_warps(
    bpms: list[tuple[float, float]], pauses: list[tuple[float, float]]
) -> tuple[dict[int, float], dict[int, float], dict[int, float]]:
    """Turn negative and endless BPMs and negative stops into warps, as NotesLoaderSM.cpp does.

    A warp lasts until a clock that ran backwards would have caught up. Returns BPMs, stops in
    seconds and warps in beats, by row.
    """

    def is_normal(value: float) -> bool:
        return 0 < value <= WARP_BPM

    first = max(sum(beat <= 0 for beat, _ in bpms) - 1, 0)
    first = next((at for at in range(first, len(bpms)) if is_normal(bpms[at][1])), first)
    bpm = bpms[first][1] if is_normal(bpms[first][1]) else FALLBACK_BPM
    tempos: dict[int, float] = {0: bpm}
    stops: dict[int, float] = {}
    warps: dict[int, float] = {}
    events = [(beat, False, value) for beat, value in bpms[first + 1 :]]
    events += ((beat, True, value) for beat, value in pauses)
    events.sort(key=lambda event: event[:2])

    opened: float | None = None
    debt = last_beat = 0.0
    for beat, is_stop, value in [*events, (_LAST_BEAT, True, 0.0)]:
        if opened is not None and bpm <= WARP_BPM:
            debt -= (beat - last_beat) * 60 / bpm
            if bpm > 0 and debt < 0:
                warps[row_of_beat(opened)] = beat + debt * bpm / 60 - opened
                tempos[row_of_beat(opened)], opened = bpm, None
        last_beat = beat
        if not is_stop:
            bpm = value
            if opened is None and is_normal(bpm):
                tempos[row_of_beat(beat)] = bpm
            elif opened is None:
                opened, debt = beat, 0.0
        elif opened is not None:
            debt -= value
            if value > 0 > debt:
                warps[row_of_beat(opened)], stops[row_of_beat(beat)] = beat - opened, -debt
                if is_normal(bpm):
                    tempos[row_of_beat(opened)] = bpm
                opened, debt = None if is_normal(bpm) else beat, 0.0
        elif value < 0:
            opened, debt = beat, -value
        elif value:
            stops[row_of_beat(beat)] = value
    if opened is not None:
        warps[row_of_beat(opened)] = _LAST_BEAT
    return tempos, stops, warps


class SimfileTiming(NamedTuple):
    tempo: TempoMap
    fakes: tuple[Warp, ...]
    factors: list[tuple[float, float]]
    zooms: list[Zoom]
    labels: tuple[Event, ...]
    tracks: dict[float, ScrollTrack]  # Those that have been asked for, by main tempo.

    def scroll(self, end_ms: float) -> ScrollTrack:
        """For a chart that ends at `end_ms`. Charts with the same main tempo share one track."""
        bpm = self.tempo.main_bpm(end_ms)
        if bpm not in self.tracks:
            self.tracks[bpm] = track_from_factors(self.tempo, end_ms, self.factors, self.zooms)
        return self.tracks[bpm]

    def is_judged(self, row: int) -> bool:
        """The game looks only at the latest warp, and the latest fake range, begun by `row`."""
        if _covers(self.fakes, row):
            return False
        return not (_covers(self.tempo.warps, row) and self.tempo.is_skipped(row))


def _covers(ranges: Sequence[Warp], row: float) -> bool:
    after = bisect_right(ranges, row, key=lambda span: span.row)
    return after > 0 and row < sum(ranges[after - 1])


def list_tags(tags: Sequence[Tag], name: str, ssc: bool) -> list[Tag]:
    """The tags that make up one timing list. In .sm, a second BPMS or STOPS replaces the first."""
    if ssc:
        return [tag for tag in tags if tag.name == name]
    if name in SSC_LISTS:
        return []
    found = [tag for tag in tags if tag.name == name or (name, tag.name) == ("STOPS", "FREEZES")]
    return found[-1:] if name in ("BPMS", "STOPS") else found


def entries(tags: Sequence[Tag], name: str, ssc: bool, notices: list[Notice]) -> Iterator[Entry]:
    least, most = LISTS[name]
    for tag in list_tags(tags, name, ssc):
        line = tag.line
        for text in "".join(tag.fields[:1]).split(","):
            at = line + text[: len(text) - len(text.lstrip())].count("\n")
            line += text.count("\n")
            pieces = [piece for piece in map(str.strip, text.split("=")) if piece]
            if least <= len(pieces) <= most:
                in_rows = pieces[0].endswith(("r", "R"))
                yield number(pieces[0]) / (ROWS_PER_BEAT if in_rows else 1), pieces[1:], at
            elif pieces and name != "LABELS":
                fault = Fault.BAD_BPM if name == "BPMS" else Fault.SKIPPED
                notices.append(Notice(fault, f"not an entry of #{name}: {text.strip()[:40]}", at))


def has_own_timing(tags: Sequence[Tag]) -> bool:
    """One valid entry in any list gives a chart its own timing, and then no list is inherited."""
    return any(
        name in ("SCROLLS", "SPEEDS", "LABELS", "TICKCOUNTS", "COMBOS") or number(pieces[0]) > 0
        for name in LISTS
        for _, pieces, _ in entries(tags, name, True, [])
    )


def read_timing(
    tags: Sequence[Tag], offset: float, version: float | None, notices: list[Notice]
) -> SimfileTiming:
    """`version` is the .ssc format's, or None for .sm."""
    ssc = version is not None

    def listed(name: str) -> list[Entry]:
        return sorted(entries(tags, name, ssc, notices), key=lambda entry: entry[0])

    def positive(name: str) -> dict[int, float]:
        values = ((beat, number(pieces[0])) for beat, pieces, _ in listed(name))
        return {row_of_beat(beat): value for beat, value in values if beat >= 0 and value > 0}

    bpms, seeded = _bpms(listed("BPMS"), ssc, list_tags(tags, "BPMS", ssc) or tags, notices)
    if ssc:
        tempos = {row_of_beat(beat): bpm for beat, bpm in bpms}
        stops, warps = positive("STOPS"), positive("WARPS")
        if version is not None and version < FIRST_SPLIT_VERSION:  # Then a warp gave its end.
            beats = {row: row / ROWS_PER_BEAT for row in warps}
            warps = {row: n - beats[row] if n > beats[row] else n for row, n in warps.items()}
    else:
        given = [(beat, number(pieces[0])) for beat, pieces, _ in listed("STOPS")]
        offset -= sum(seconds for beat, seconds in given if beat < 0)
        tempos, stops, warps = negative_bpms_to_warps(
            bpms, [stop for stop in given if stop[0] >= 0 and stop[1]]
        )

    meters = {
        max(row_of_beat(beat), 0): Meter(int(number(beats)), int(number(unit)))
        for beat, (beats, unit), _ in listed("TIMESIGNATURES")
        if number(beats) >= 1 and number(unit) >= 1
    }
    tempo = TempoMap(
        merged_changes(tempos, meters, tempos[min(tempos)]),
        -offset * 1000,
        tuple(Pause(row, seconds * 1000) for row, seconds in sorted(stops.items())),
        tuple(Pause(row, seconds * 1000) for row, seconds in positive("DELAYS").items()),
        _ranges(warps),
        seeded,
    )
    labels = (
        Event(tempo.time_at(row_of_beat(beat)), LABEL, (text,))
        for beat, (text,), _ in listed("LABELS")
        if (beat, text) != (0, DEFAULT_LABEL)
    )
    return SimfileTiming(
        tempo,
        _ranges(positive("FAKES")),
        [
            (row_of_beat(beat), number(pieces[0]))
            for beat, pieces, _ in listed("SCROLLS")
            if beat >= 0
        ],
        [_zoom(tempo, beat, pieces) for beat, pieces, _ in listed("SPEEDS") if beat >= 0],
        tuple(labels),
        {},
    )


def _ranges(beats: dict[int, float]) -> tuple[Warp, ...]:
    return tuple(
        Warp(row, row_of_beat(length))
        for row, length in sorted(beats.items())
        if row_of_beat(length) > 0
    )


def is_usable(beat: float, bpm: float, ssc: bool) -> bool:
    """Whether the game keeps this entry of #BPMS."""
    return abs(bpm) >= _LEAST_BPM and not (ssc and min(beat, bpm) < 0)


def _bpms(
    listed: list[Entry], ssc: bool, near: Sequence[Tag], notices: list[Notice]
) -> tuple[list[tuple[float, float]], bool]:
    """The usable `(beat, bpm)` entries, and whether the first is at the start."""
    usable: list[tuple[float, float]] = []
    for beat, (text,), line in listed:
        bpm = number(text)
        if not is_usable(beat, bpm, ssc):
            message = f"the game ignores the BPM of {text[:20]} at beat {beat:g}"
            notices.append(Notice(Fault.BAD_BPM, message, line))
            continue
        if (
            usable
            and row_of_beat(usable[-1][0]) == row_of_beat(beat)
            and 0 < usable[-1][1] != bpm > 0
        ):
            message = f"two BPMs share the row of beat {beat:g}, and only the last counts"
            notices.append(Notice(Fault.TIED_TIMING, message, line))
        usable.append((beat, bpm))
    line = near[0].line if near else 1
    if not any(bpm > 0 and (ssc or bpm <= WARP_BPM) for _, bpm in usable):
        notices.append(Notice(Fault.NO_TEMPO, "there is no usable BPM, so the game takes 60", line))
        return [(0, FALLBACK_BPM)], False
    if usable[0][0] > 0:
        message = f"the first BPM is at beat {usable[0][0]:g}, not at beat 0"
        notices.append(Notice(Fault.LATE_SEED, message, line))
        return [(0, usable[0][1]), *usable[1:]], False
    return usable, True


def _zoom(tempo: TempoMap, beat: float, pieces: list[str]) -> Zoom:
    time_ms, span = tempo.time_at(row_of_beat(beat)), max(number(pieces[1]), 0)
    in_seconds = len(pieces) > 2 and int(number(pieces[2])) != 0
    ramp_ms = span * 1000 if in_seconds else tempo.time_at(row_of_beat(beat + span)) - time_ms
    return Zoom(time_ms, number(pieces[0]), ramp_ms)
