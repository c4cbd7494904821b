"""How pitches become lanes: by the conventions of chartkit and other tools, or from plain music."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from chartkit.documents.source import Source
from chartkit.documents.text import decimal, one_line
from chartkit.formats.midi import MAX_KEYS
from chartkit.formats.midi.lyrics import MidiLyrics
from chartkit.formats.midifile.tracks import MidiFile, MidiNote
from chartkit.model import CAMERA, Chart, Event, Kind, Loss, Side
from chartkit.timing.ticks import TickClock

FIRST_PITCH = 60
_SOFT_BELOW = 64
_OWN_NAME = re.compile(
    r"(?is)(.*)\[(\d{1,2})K( scratch)?(?: (player|opponent))?"
    r"(?: level (-?\d{1,9}(?:\.\d{1,9})?))?\]"
)
_DANCE_LEVELS = {48: "Beginner", 60: "Easy", 72: "Medium", 84: "Hard", 96: "Challenge"}
_DANCE_KINDS = {1: Kind.MINE, 2: Kind.LIFT, 3: Kind.ROLL}
_SNIFF_SIDES = {48: Side.PLAYER, 60: Side.OPPONENT}
_SNIFF_CAMERA = {53: Side.PLAYER, 54: Side.OPPONENT}
_SNIFF_BPM, _SNIFF_ALT = 56, 57

_DRUM_CHANNEL = 9
_MELODY = re.compile(r"(?i)melod|\blead\b|vocal|voice|\bsolo\b")
# In beats. Legato quarter notes stay taps, and a rolled chord still counts as a chord.
_HOLD_BEATS = 1.25
_GAP_BEATS = 1 / 12


class LaneNote(NamedTuple):
    """A MIDI note as it is played. `end` is the tick at which a hold ends."""

    key: MidiNote
    lane: int
    kind: Kind
    end: int


class MidiPart(NamedTuple):
    chart: Chart  # With no notes or tempo yet.
    lane_notes: Sequence[LaneNote]
    first_pitch: int = FIRST_PITCH
    tail_ms: float = 0.0


@dataclass(frozen=True)
class LaneMapping:
    parts: list[MidiPart]
    guess: str = ""  # What was assumed, unless the file says how it is to be read.
    events: list[Event] = field(default_factory=list)
    markers: int = 0  # Notes that are understood, though not played.


def own_name(chart: Chart) -> str:
    """The name of a chart's track, such as `Hard [4K opponent]`."""
    rated = chart.level is not None and abs(chart.level) < 1e9
    words = (
        f"{chart.keys}K",
        "scratch" if chart.scratch else "",
        chart.side or "",
        f"level {decimal(chart.level or 0)}" if rated else "",
    )
    return f"{one_line(chart.name)} [{' '.join(filter(None, words))}]".lstrip()


def _part(
    chart: Chart, keys: Iterable[MidiNote], first: int, is_hold: Callable[[MidiNote], bool]
) -> MidiPart:
    pitches, tap, hold = range(first, first + chart.keys), Kind.TAP, Kind.HOLD
    lane_notes = [
        LaneNote(
            key, key.pitch - first, hold if key.end > key.tick and is_hold(key) else tap, key.end
        )
        for key in keys
        if key.pitch in pitches
    ]
    return MidiPart(chart, lane_notes, first)


def own(smf: MidiFile, clock: TickClock) -> LaneMapping | None:
    """chartkit's tracks. A note is a hold if it is longer than a step, or soft."""
    step, parts = clock.ticks_per_beat / 4, []

    def is_hold(key: MidiNote) -> bool:
        return key.end - key.tick > step or key.velocity < _SOFT_BELOW

    for number, (name, keys) in enumerate(zip(smf.names, smf.keys, strict=True)):
        found = _OWN_NAME.fullmatch(name)
        if found and 1 <= int(found[2]) <= MAX_KEYS and (keys or number):
            chart = Chart(
                int(found[2]),
                name=found[1].strip(),
                scratch=bool(found[3]),
                side=Side(found[4].lower()) if found[4] else None,
                level=float(found[5]) if found[5] else None,
            )
            parts.append(_part(chart, keys, FIRST_PITCH, is_hold))
    return LaneMapping(parts) if parts else None


def _named(smf: MidiFile, name: str) -> list[MidiNote]:
    tracks = (keys for each, keys in zip(smf.names, smf.keys, strict=True) if each.lower() == name)
    return sorted(key for keys in tracks for key in keys)


def _phase_shift(smf: MidiFile, clock: TickClock) -> LaneMapping | None:
    keys, parts = _named(smf, "part dance"), []
    for first, name in _DANCE_LEVELS.items():
        chart = Chart(4, name=name, style="dance-single")
        part = _part(chart, keys, first, lambda k: k.end - k.tick >= clock.ticks_per_beat // 3)
        lane_notes = [
            s._replace(kind=_DANCE_KINDS.get(s.key.channel, s.kind)) for s in part.lane_notes
        ]
        if lane_notes:
            parts.append(part._replace(lane_notes=lane_notes))
    return LaneMapping(parts) if parts else None


def _funkin_generator(smf: MidiFile, clock: TickClock) -> LaneMapping | None:
    """Tracks `bf`, `en` and `cam`. A hold is played 100 ms shorter than it is written."""
    tail_ms = 100.0

    def is_hold(key: MidiNote) -> bool:
        length_ms = clock.time(key.end) - clock.time(key.tick) - tail_ms
        return length_ms >= 350 or (length_ms > 0 and key.velocity < 50)

    parts = []
    for name, side in (("bf", Side.PLAYER), ("en", Side.OPPONENT)):
        keys = _named(smf, name)
        part = _part(Chart(4, name="Normal", side=side), keys, FIRST_PITCH, is_hold)
        if len(part.lane_notes) * 2 < len(keys):  # Sung melodies go by these names too.
            return None
        if keys:
            parts.append(part._replace(tail_ms=tail_ms))
    cameras = [
        _camera(clock, key, Side.PLAYER if key.pitch > FIRST_PITCH else Side.OPPONENT)
        for key in _named(smf, "cam")
    ]
    return LaneMapping(parts, events=cameras, markers=len(cameras)) if parts else None


def _camera(clock: TickClock, key: MidiNote, side: Side) -> Event:
    return Event(clock.time(key.tick), CAMERA, (side.value,))


def _sniff(smf: MidiFile, clock: TickClock) -> LaneMapping | None:
    keys = sorted(key for track in smf.keys for key in track)
    pitches = {key.pitch for key in keys}
    arrows = pitches - {*_SNIFF_CAMERA, _SNIFF_BPM, _SNIFF_ALT}
    is_chart = all(pitch - pitch % 12 in _SNIFF_SIDES and pitch % 12 < 4 for pitch in arrows)
    # A tune can keep to these pitches too, but hardly to three semitones in a row.
    if not is_chart or len({pitch % 12 for pitch in arrows}) < 3 or min(pitches) >= FIRST_PITCH:
        return None
    half = clock.ticks_per_beat / 2
    parts = (
        _part(
            Chart(4, name="Normal", side=side),
            keys,
            first,
            lambda key: key.end - key.tick >= half or key.velocity < _SOFT_BELOW,
        )
        for first, side in _SNIFF_SIDES.items()
    )
    cameras = [_camera(clock, k, _SNIFF_CAMERA[k.pitch]) for k in keys if k.pitch in _SNIFF_CAMERA]
    return LaneMapping(
        [part for part in parts if part.lane_notes],
        "pitches 48-51 were read as the player's arrows and 60-63 as the opponent's, as in SNIFF",
        cameras,
        len(cameras) + sum(key.pitch == _SNIFF_BPM for key in keys),
    )


def _semitones(smf: MidiFile, clock: TickClock) -> LaneMapping | None:
    """Every semitone up from a C is a lane, as moonchart writes from 72."""
    pitches = {key.pitch for track in smf.keys for key in track}
    first, lanes = min(pitches, default=0), len(pitches)
    if first % 12 or not 4 <= lanes <= 10 or max(pitches) != first + lanes - 1:
        return None
    step = clock.ticks_per_beat / 4
    parts = [
        _part(Chart(lanes, name=name or "Normal"), keys, first, lambda k: k.end - k.tick > step)
        for name, keys in zip(smf.names, smf.keys, strict=True)
        if keys
    ]
    return LaneMapping(parts, f"pitches {first}-{max(pitches)} were read as {lanes} lanes")


def of_other_tools(smf: MidiFile, clock: TickClock) -> LaneMapping | None:
    readings = (read(smf, clock) for read in (_phase_shift, _funkin_generator, _sniff, _semitones))
    return next(filter(None, readings), None)


class Instrument(NamedTuple):
    """The notes of one channel of one track."""

    name: str
    keys: list[MidiNote]


def instruments(smf: MidiFile) -> list[Instrument]:
    found: list[Instrument] = []
    for name, keys in zip(smf.names, smf.keys, strict=True):
        channels: dict[int, list[MidiNote]] = {}
        for key in keys:
            channels.setdefault(key.channel, []).append(key)
        for channel, own in sorted(channels.items()):
            suffix = f" channel {channel + 1}" if len(channels) > 1 else ""
            found.append(Instrument((name + suffix).strip() or f"Track {len(found) + 1}", own))
    return found


def listing(names: Sequence[str]) -> str:
    return ", ".join(f"{number} {name}" for number, name in enumerate(names, 1))


def picked(names: Sequence[str], source: Source) -> list[int]:
    """The places in `names` that --track asks for, by number, name or part of a name."""
    chosen: set[int] = set()
    folded = list(enumerate(name.casefold() for name in names))
    for text in source.options.tracks:
        wanted = text.strip().casefold()
        found = (
            [at for at, name in folded if wanted in (str(at + 1), "all")]
            or [at for at, name in folded if wanted == name]
            or [at for at, name in folded if wanted in name and not wanted.isdigit()]
        )
        if not found:
            raise source.error(
                f"there is no track {text!r}; those with notes are: {listing(names)}"
            )
        chosen.update(found)
    return sorted(chosen)


def likeliest_tune(choices: Sequence[Instrument], lyrics_read: MidiLyrics) -> int:
    """The one that the lyrics follow or that is named as a tune; else one that is busy and high."""

    def merit(at: int) -> tuple[bool, float, bool, float]:
        name, keys = choices[at]
        starts = {key.tick for key in keys}
        shared = len(starts.intersection(lyrics_read.ticks))
        follows = shared / (len(starts) + len(lyrics_read.ticks) - shared)
        pitch = sum(key.pitch for key in keys) / len(keys)
        is_tuned = keys[0].channel != _DRUM_CHANNEL
        is_named = bool(_MELODY.search(name)) and len(keys) * 10 >= most
        is_sung = keys[0].track == lyrics_read.track and follows > 0.3
        return (
            is_tuned,
            is_sung + (follows if follows > 0.5 else 0),
            is_named,
            len(starts) * 2 ** (pitch / 12),
        )

    most = max(len(keys) for _, keys in choices)
    return max(range(len(choices)), key=merit)


def spread_over_lanes(
    keys: Sequence[MidiNote], lanes: int, ticks_per_beat: int
) -> tuple[list[LaneNote], list[Loss]]:
    """The pitches that are used take the lanes in turn, so a pitch keeps its lane and scales roll.

    A note whose lane is taken goes to the nearest free one. With none free, it ends a hold early;
    with no hold to end either, it is left out, the lowest of a chord first.
    """
    home = {pitch: at % lanes for at, pitch in enumerate(sorted({key.pitch for key in keys}))}
    by_distance = [sorted(range(lanes), key=lambda x: abs(x - lane)) for lane in range(lanes)]
    gap = max(round(ticks_per_beat * _GAP_BEATS), 1)
    lane_notes: list[LaneNote] = []
    latest = [-1] * lanes  # The place in `lane_notes` of each lane's last note.
    starts, ends = [-gap] * lanes, [-gap] * lanes
    shortened = 0
    for tick, together in groupby(sorted(keys), attrgetter("tick")):
        chord = {key.pitch: key for key in together}  # Of two in unison, the longer.
        for pitch in sorted(chord, reverse=True)[:lanes]:
            near = by_distance[home[pitch]]
            lane = next((x for x in near if ends[x] + gap <= tick), None)
            if lane is None:
                lane = min(
                    (x for x in near if starts[x] + gap <= tick), key=ends.__getitem__, default=None
                )
                if lane is None:
                    break
                held = lane_notes[latest[lane]]
                is_left = tick - gap - starts[lane] >= gap
                lane_notes[latest[lane]] = held._replace(
                    end=tick - gap, kind=held.kind if is_left else Kind.TAP
                )
                shortened += 1
            key = chord[pitch]
            is_hold = key.end - tick >= ticks_per_beat * _HOLD_BEATS
            latest[lane], starts[lane], ends[lane] = (
                len(lane_notes),
                tick,
                key.end if is_hold else tick,
            )
            lane_notes.append(LaneNote(key, lane, Kind.HOLD if is_hold else Kind.TAP, key.end))
    message = (
        f"notes were left out because they doubled another note, or because all {lanes} lanes "
        "were in use"
    )
    return lane_notes, [
        Loss("crowded-notes", len(keys) - len(lane_notes), f"{message} (see --keys)"),
        Loss(
            "shortened-holds", shortened, "long notes were cut short to make room for the next note"
        ),
    ]
