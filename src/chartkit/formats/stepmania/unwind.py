"""Warps as .sm spells them: with negative or endless BPMs, and with negative stops."""

from __future__ import annotations

from chartkit.model.beats import ROWS_PER_BEAT

FALLBACK_BPM = 60.0
WARP_BPM = 9_999_999  # Any faster is endless.
_LAST_BEAT = 2**30 / ROWS_PER_BEAT


def row_of_beat(beat: float) -> int:
    return round(min(max(beat, -_LAST_BEAT), _LAST_BEAT) * ROWS_PER_BEAT)


def unwind(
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
