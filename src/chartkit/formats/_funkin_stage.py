"""What happens on stage, as it carries from one Funkin format to another."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from math import ceil

from chartkit import limits
from chartkit.formats._funkin import Duet, FunkinFile
from chartkit.formats._funkin_cues import (
    ANIMATION,
    GIRLFRIEND,
    OPPONENT,
    PLAYER,
    character,
    two_values,
)
from chartkit.formats._funkin_tempo import SLACK_MS
from chartkit.model import CAMERA, LABEL, Chart, Event, Loss, Lyrics, Note, Side
from chartkit.model.notes import by_time

HEY = "Hey!"
BUMP = "Add Camera Zoom"  # Of the stage, and of the notes.


def turns(sides: Iterable[str], times_ms: Iterable[float]) -> Iterator[Event]:
    """A camera event wherever the one in focus changes."""
    last = ""
    for focus, time_ms in zip(sides, times_ms, strict=False):
        if focus != last:
            yield Event(time_ms, CAMERA, (focus,))
        last = focus


def busier_sides(duet: Duet, edges_ms: Sequence[float]) -> Iterator[str]:
    """Between each two edges, who has more notes. In a tie, whoever it was before."""
    focus = PLAYER if duet.notes(Side.PLAYER) else OPPONENT
    for start_ms, end_ms in pairwise(edges_ms):
        player, opponent = (
            bisect_left(notes, end_ms - SLACK_MS, key=by_time)
            - bisect_left(notes, start_ms - SLACK_MS, key=by_time)
            for notes in map(duet.notes, Side)
        )
        if player != opponent:
            focus = PLAYER if player > opponent else OPPONENT
        yield focus


def cues_with_camera(duet: Duet, lyrics: Lyrics) -> list[Event]:
    """A difficulty's cues. If none aims the camera, it follows the notes bar by bar."""
    cues, tempo = duet.cues(lyrics), duet.lead.tempo
    if any(event.name == CAMERA for event in cues):
        return list(cues)
    end_ms = max(chart.end_ms for chart in duet.charts) if len(duet.charts) > 1 else 0
    first, last = ceil(tempo.section_at(SLACK_MS)), ceil(tempo.section_at(end_ms + 2 * SLACK_MS))
    limits.check(last - first, limits.MEASURES, "bars")
    edges_ms = [0.0, *map(tempo.time_of_section, range(first, max(first, last) + 1))]
    return sorted([*turns(busier_sides(duet, edges_ms), edges_ms), *cues], key=by_time)


def animations(event: Event) -> list[tuple[str, str]]:
    """Who plays which animation on a cue, as Psych reads its values. Empty for other cues."""
    first, second = two_values(event)
    if event.name == ANIMATION:
        who = character(second) or {"1": PLAYER, "2": GIRLFRIEND}.get(second.strip(), OPPONENT)
        return [(who, first)]
    if event.name == HEY:
        only = character(first) or {"0": PLAYER, "1": GIRLFRIEND}.get(first.strip())
        both = [(PLAYER, "hey"), (GIRLFRIEND, "cheer")]
        return [pair for pair in both if pair[0] == only] or both
    return []


def short_holds(charts: Iterable[Chart], is_tap: Callable[[Note], bool], where: str) -> Loss:
    """The holds that are written whole, but that `where` draws no sustain for."""
    holds = (note for chart in charts for note in chart.notes if note.end_ms > note.time_ms)
    message = f"holds are too short for {where}, and play as taps there (see `chartkit lint`)"
    return Loss("short-holds", sum(map(is_tap, holds)), message)


def idle_events(pairs: Iterable[Duet], family: str, built_in: Collection[str]) -> Loss:
    """The events from another Funkin format that mean nothing to this one's game."""
    working = {CAMERA, LABEL, ANIMATION, HEY, *built_in}
    idle = {
        event
        for duet in pairs
        if isinstance(duet.lead.attachment, FunkinFile) and duet.lead.attachment.family != family
        for event in duet.lead.events
        if event.name not in working
    }
    message = "events have no counterpart in this engine; they are kept, but need a script"
    return Loss("events", len(idle), message)
