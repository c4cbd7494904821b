"""What the Funkin writers share: the camera, animations, and editing a file's old entries."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from math import ceil
from typing import Any

from chartkit import limits
from chartkit.documents.changes import NoteChanges
from chartkit.documents.json_values import Json, dict_of, number, tidy
from chartkit.formats.funkin import events
from chartkit.formats.funkin.common import DifficultySides, FunkinFile
from chartkit.model import (
    CAMERA,
    LABEL,
    LONG_KINDS,
    Chart,
    Event,
    Kind,
    Loss,
    Lyrics,
    Note,
    Retiming,
    Side,
)
from chartkit.model.notes import by_time
from chartkit.timing.funkin_grid import SLACK_MS

HEY = "Hey!"
BUMP = "Add Camera Zoom"  # Of the stage, and of the notes.

NOISE_MS = 1e-6


def camera_turns(sides: Iterable[str], times_ms: Iterable[float]) -> Iterator[Event]:
    """A camera event wherever the one in focus changes."""
    last = ""
    for focus, time_ms in zip(sides, times_ms, strict=False):
        if focus != last:
            yield Event(time_ms, CAMERA, (focus,))
        last = focus


def busier_sides(pair: DifficultySides, edges_ms: Sequence[float]) -> Iterator[str]:
    """Between each two edges, who has more notes. In a tie, whoever it was before."""
    focus = events.PLAYER if pair.notes(Side.PLAYER) else events.OPPONENT
    for start_ms, end_ms in pairwise(edges_ms):
        player, opponent = (
            bisect_left(notes, end_ms - SLACK_MS, key=by_time)
            - bisect_left(notes, start_ms - SLACK_MS, key=by_time)
            for notes in map(pair.notes, Side)
        )
        if player != opponent:
            focus = events.PLAYER if player > opponent else events.OPPONENT
        yield focus


def cues_with_camera(pair: DifficultySides, lyrics: Lyrics) -> list[Event]:
    """A difficulty's cues. If none aims the camera, it follows the notes bar by bar."""
    cues, tempo = pair.cues(lyrics), pair.lead.tempo
    if any(event.name == CAMERA for event in cues):
        return list(cues)
    end_ms = max(chart.end_ms for chart in pair.charts) if len(pair.charts) > 1 else 0
    first, last = ceil(tempo.section_at(SLACK_MS)), ceil(tempo.section_at(end_ms + 2 * SLACK_MS))
    limits.check_measures(last - first, sum(len(chart.notes) for chart in pair.charts))
    edges_ms = [0.0, *map(tempo.time_of_section, range(first, max(first, last) + 1))]
    return sorted([*camera_turns(busier_sides(pair, edges_ms), edges_ms), *cues], key=by_time)


def animations(event: Event) -> list[tuple[str, str]]:
    """Who plays which animation on a cue, as Psych reads its values. Empty for other cues."""
    first, second = events.two_values(event)
    if event.name == events.ANIMATION:
        who = events.character(second) or {"1": events.PLAYER, "2": events.GIRLFRIEND}.get(
            second.strip(), events.OPPONENT
        )
        return [(who, first)]
    if event.name == HEY:
        only = events.character(first) or {"0": events.PLAYER, "1": events.GIRLFRIEND}.get(
            first.strip()
        )
        both = [(events.PLAYER, "hey"), (events.GIRLFRIEND, "cheer")]
        return [pair for pair in both if pair[0] == only] or both
    return []


def short_holds(charts: Iterable[Chart], is_tap: Callable[[Note], bool], where: str) -> Loss:
    """The holds that are written whole, but that `where` draws no sustain for."""
    holds = (note for chart in charts for note in chart.notes if note.end_ms > note.time_ms)
    message = f"holds that are too short for {where} play as taps there; see `chartkit lint`"
    return Loss("short-holds", sum(map(is_tap, holds)), message)


def unsupported(
    pairs: Iterable[DifficultySides],
    family: str,
    known_events: Collection[str],
    known_types: Collection[str],
) -> list[Loss]:
    """What charts from another Funkin engine have that means nothing to this one, by name."""
    working = {CAMERA, LABEL, events.ANIMATION, HEY, *known_events}
    idle: set[Event] = set()
    types: Counter[str] = Counter()
    settings: set[str] = set()
    for pair in pairs:
        if isinstance(file := pair.lead.attachment, FunkinFile) and file.family != family:
            idle.update(event for event in pair.lead.events if event.name not in working)
            details = (note.detail for chart in pair.charts for note in chart.notes if note.detail)
            types.update(
                each.type for each in details if each.type and each.type not in known_types
            )
            settings.update(file.own_settings)
    return [
        *(
            Loss(
                "events",
                count,
                f'"{name[:60]}" events were kept, but do nothing in this engine until you '
                "add a script",
            )
            for name, count in sorted(Counter(event.name for event in idle).items())
        ),
        *(
            Loss(
                "note-types",
                count,
                f'"{name[:60]}" notes kept their type, but act as plain notes until you '
                "add a script",
            )
            for name, count in sorted(types.items())
        ),
        Loss(
            "song-settings",
            len(settings),
            f"these settings of the song were left out: {', '.join(sorted(settings))}",
        ),
    ]


class EntryChanges:
    """What has become of the entries of a file's notes, by origin, over both sides.

    An entry that is neither in `notes` nor `removed` was no note, and stays as it is.
    """

    def __init__(self, pair: DifficultySides, file: FunkinFile | None) -> None:
        original = (note for chart in (file.original if file else ()) for note in chart.notes)
        player, opponent = map(pair.notes, Side)
        changes = NoteChanges(original, (*player, *opponent))
        self.removed = {note.origin for note in changes.removed}
        self.notes: dict[int, Note] = {}
        self.added: dict[Side, list[Note]] = {side: [] for side in Side}
        self._opponents: set[int] = set()
        for at, (old, note) in enumerate(changes):
            if old is None:
                self.added[Side.PLAYER if at < len(player) else Side.OPPONENT].append(note)
                continue
            self.notes[note.origin] = note
            if at >= len(player):
                self._opponents.add(note.origin)

    def side_of(self, note: Note) -> Side:
        return Side.OPPONENT if note.origin in self._opponents else Side.PLAYER


def file_retiming(retiming: Retiming, old_offset_ms: float, new_offset_ms: float) -> Retiming:
    """From a time in the old file to the same moment in the new one."""
    return Retiming(retiming.rate, round(retiming.time(-old_offset_ms) + new_offset_ms, 6))


def sustain_to_write(note: Note, stored: float) -> float:
    """The sustain to write back for a note: the `stored` one, unless the note now has another."""
    length = note.end_ms - note.time_ms
    if note.kind in LONG_KINDS:  # The model has no negative lengths, and a stored 0 is a tap.
        is_same = stored and abs(max(stored, 0) - length) <= NOISE_MS
        return stored if is_same else max(tidy(length), NOISE_MS)
    return stored if note.kind is Kind.MINE else 0


def update_times(
    entry: Json, keys: tuple[str, str], note: Note, offset_ms: float, rate: float
) -> None:
    """Set the time and the length of a note that is a JSON object, where they have changed."""
    time_key, length_key = keys
    start, stored = note.time_ms + offset_ms, number(entry.get(length_key)) or 0
    if (old := number(entry.get(time_key))) is None or abs(start - old) > NOISE_MS:
        entry[time_key] = tidy(start)
    if (length := sustain_to_write(note, stored / rate)) != stored:
        entry[length_key] = length


def move_object(entry: object, time_key: str, move: Retiming) -> None:
    """Change the time of a JSON object, if it has one."""
    fields = dict_of(entry)
    if move != Retiming() and (time_ms := number(fields.get(time_key))) is not None:
        fields[time_key] = tidy(move.time(time_ms))


def remaining_events(
    entries: Iterable[object],
    time_key: str,
    move: Retiming,
    is_replaced: Callable[[Json], bool],
) -> list[object]:
    """A file's own events at their new times, less those that are written anew."""
    kept = [entry for entry in entries if not is_replaced(dict_of(entry))]
    for entry in kept:
        move_object(entry, time_key, move)
    return kept


def with_added(kept: list[Any], added: Sequence[Json], time_key: str) -> list[Any]:
    """A file's own entries with new ones in time order. With none new, their order stands."""
    if not added:
        return kept
    return sorted([*kept, *added], key=lambda entry: number(dict_of(entry).get(time_key)) or 0)
