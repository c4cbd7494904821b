"""Make a chart of plain music: choose a track, and give each note a lane that is free."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from chartkit.documents.source import Source
from chartkit.formats._smf import Key, Smf
from chartkit.formats.midi.conventions import Struck
from chartkit.formats.midi.lyrics import Sung
from chartkit.model import Kind, Loss

_DRUM_CHANNEL = 9
_MELODY = re.compile(r"(?i)melod|\blead\b|vocal|voice|\bsolo\b")
# In beats. Legato quarter notes stay taps, and a rolled chord still counts as a chord.
_HOLD_BEATS = 1.25
_GAP_BEATS = 1 / 12


class Instrument(NamedTuple):
    """The notes of one channel of one track."""

    name: str
    keys: list[Key]


def instruments(smf: Smf) -> list[Instrument]:
    found: list[Instrument] = []
    for name, keys in zip(smf.names, smf.keys, strict=True):
        channels: dict[int, list[Key]] = {}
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


def likeliest_tune(choices: Sequence[Instrument], sung: Sung) -> int:
    """The one that the lyrics follow or that is named as a tune; else one that is busy and high."""

    def merit(at: int) -> tuple[bool, float, bool, float]:
        name, keys = choices[at]
        starts = {key.tick for key in keys}
        shared = len(starts.intersection(sung.ticks))
        follows = shared / (len(starts) + len(sung.ticks) - shared)
        pitch = sum(key.pitch for key in keys) / len(keys)
        is_tuned = keys[0].channel != _DRUM_CHANNEL
        is_named = bool(_MELODY.search(name)) and len(keys) * 10 >= most
        is_sung = keys[0].track == sung.track and follows > 0.3
        return (
            is_tuned,
            is_sung + (follows if follows > 0.5 else 0),
            is_named,
            len(starts) * 2 ** (pitch / 12),
        )

    most = max(len(keys) for _, keys in choices)
    return max(range(len(choices)), key=merit)


def laid_out(
    keys: Sequence[Key], lanes: int, ticks_per_beat: int
) -> tuple[list[Struck], list[Loss]]:
    """The pitches that are used take the lanes in turn, so a pitch keeps its lane and scales roll.

    A note whose lane is taken goes to the nearest free one. With none free, it ends a hold early;
    with no hold to end either, it is left out, the lowest of a chord first.
    """
    home = {pitch: at % lanes for at, pitch in enumerate(sorted({key.pitch for key in keys}))}
    by_distance = [sorted(range(lanes), key=lambda x: abs(x - lane)) for lane in range(lanes)]
    gap = max(round(ticks_per_beat * _GAP_BEATS), 1)
    struck: list[Struck] = []
    latest = [-1] * lanes  # The place in `struck` of each lane's last note.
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
                held = struck[latest[lane]]
                is_left = tick - gap - starts[lane] >= gap
                struck[latest[lane]] = held._replace(
                    end=tick - gap, kind=held.kind if is_left else Kind.TAP
                )
                shortened += 1
            key = chord[pitch]
            is_hold = key.end - tick >= ticks_per_beat * _HOLD_BEATS
            latest[lane], starts[lane], ends[lane] = len(struck), tick, key.end if is_hold else tick
            struck.append(Struck(key, lane, Kind.HOLD if is_hold else Kind.TAP, key.end))
    message = f"notes were left out that doubled another or found none of the {lanes} lanes free"
    return struck, [
        Loss("crowded-notes", len(keys) - len(struck), f"{message} (see --keys)"),
        Loss("shortened-holds", shortened, "long notes were cut short to free their lane"),
    ]
