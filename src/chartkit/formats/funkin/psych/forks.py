"""The table of forks: how each is recognised, and where its charts and events differ."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from chartkit.documents.json_values import HUGE, Json, dict_of, list_of, number, text_of
from chartkit.documents.source import Source
from chartkit.formats.funkin import KEYS
from chartkit.formats.funkin.events import OPPONENT, PLAYER, SPEED, speed_cue, two_values
from chartkit.formats.funkin.psych import note_types, syntax
from chartkit.formats.funkin.psych.note_types import TypeReader
from chartkit.formats.funkin.psych.syntax import Dialect, HighLanes, Lanes
from chartkit.model import CAMERA, Event, Loss, ScrollTrack, Speed
from chartkit.model.notes import by_time

# Troll's values of `trollEngine`, each with whether its lanes are absolute.
_TROLL_VERSIONS = {"": False, "l.0.0": False, "l.1.0": True, "l.2.0": True}
_FIRE_LANES = range(8, 16)


class Evidence(NamedTuple):
    """What a fork can be recognised by."""

    root: Json
    body: Json
    events_file: Json
    highest_lane: int  # Of the notes that are out of Psych's range; 0 if there are none.


# It takes an event and the chart's scroll speed, and gives the event as Psych would have it.
Translate = Callable[[Event, float], Event | Speed]

_CAMERA_TAGS = {"camFocusBf": PLAYER, "camFocusDad": OPPONENT}


def is_named_first(entry: object) -> bool:
    """Whether an event has Leather's shape: `[name, time, value1, value2]`."""
    name, time, *_ = (*list_of(entry), None, None)
    return isinstance(name, str) and number(time) is not None


def stored_events(body: Json) -> list[object]:
    """The entries of a file's `events`. Old FPS Plus wraps them once more."""
    events = body.get("events")
    return list_of(events.get("events") if isinstance(events, dict) else events)


def section_events(sections: Iterable[Json]) -> Iterator[object]:
    """Andromeda and Maru keep events in their sections."""
    for section in sections:
        yield from list_of(section.get("events"))
        yield from list_of(section.get("sectionEvents"))


def in_psych_shape(entry: object) -> object:
    """Any fork's event as `[time, [[name, value1, value2], ...]]`. Anything else is unchanged."""
    if isinstance(entry, dict):
        if "eventData" in entry:  # Troll, from l.2.0 on.
            return [entry.get("strumTime"), list(map(_troll_action, list_of(entry["eventData"])))]
        if "tag" in entry:  # FPS Plus.
            return [entry.get("time"), [_tag_action(entry["tag"])]]
        # Yoshi's has `parameters`. Andromeda's has `args`, and can be a list of several.
        actions = [
            _action(each.get("name"), list_of(each.get("parameters") or each.get("args")))
            for each in map(dict_of, list_of(entry.get("events")) or [entry])
        ]
        return [entry["time"], actions] if "time" in entry else entry
    first, second, third, fourth, *_ = (*list_of(entry), None, None, None, None)
    if is_named_first(entry):
        return [second, [[first, third, fourth]]]
    if isinstance(second, str):  # Maru: [time, name, values].
        return [first, [_action(second, list_of(third))]]
    if number(second) is not None and isinstance(fourth, str):  # Old FPS Plus.
        return [second, [_tag_action(fourth)]]
    return entry


def _action(name: object, values: Sequence[object]) -> list[object]:
    """Psych's events have two values, so more than that are kept as one list."""
    return [name, *values] if len(values) <= 2 else [name, values]


def _tag_action(tag: object) -> list[object]:
    name, *values = text_of(tag).split(";")
    return _action(name, values)


def _troll_action(data: object) -> list[object]:
    fields = dict(dict_of(data))
    name = fields.pop("eventId", None)
    if fields.keys() <= {"value1", "value2"}:
        return [name, fields.get("value1"), fields.get("value2")]
    return [name, fields]


def leather_event(event: Event, speed: float) -> Event | Speed:
    """Leather's speed event gives the new speed itself, where Psych's gives a multiple."""
    if event.name.lower() != SPEED.lower():
        return event
    wanted, seconds = map(number, two_values(event))
    return speed_cue(event.time_ms, 1 if wanted is None else wanted / speed, (seconds or 0) * 1000)


def velocity_event(event: Event, speed: float) -> Event | Speed:
    """The scroll velocities of Nightmare Vision and Troll."""
    value = number(two_values(event)[0])
    if event.name == "Mult SV":
        return Speed(event.time_ms, 1 if value is None else value)
    if event.name == "Constant SV":
        return Speed(event.time_ms, max(-HUGE, min(speed / value, HUGE)) if value else 1)
    return event


def andromeda_event(event: Event, speed: float) -> Event | Speed:
    mode, value = two_values(event)
    if event.name != "Scroll Velocity" or (factor := number(value)) is None:
        return event
    return Speed(event.time_ms, factor / speed if mode == "constant" else factor)


def slider_velocities(root: Json) -> Iterator[Speed]:
    """Andromeda's list beside the wrapper. The game overwrites the copy inside it."""
    for point in map(dict_of, list_of(root.get("sliderVelocities"))):
        time_ms, factor = number(point.get("startTime")), number(point.get("multiplier"))
        if time_ms is not None and factor is not None:
            yield Speed(time_ms, factor)


def fps_plus_event(event: Event, speed: float) -> Event:
    who = _CAMERA_TAGS.get(event.name)
    return Event(event.time_ms, CAMERA, (who,)) if who else event


def with_speeds(scroll: ScrollTrack, speeds: Iterable[Speed]) -> ScrollTrack:
    """`scroll` with a fork's velocities. Before the first of them, notes move at normal speed."""
    points = sorted(speeds, key=by_time)
    if not points:
        return scroll
    return ScrollTrack.of([Speed(min(points[0].time_ms, 0), 1), *points], scroll.zooms)


class Fork(NamedTuple):
    """One fork of the section format. The defaults are what most forks do."""

    name: str
    markers: tuple[str, ...] = ()  # Fields that only this fork writes. Any one of them marks it.
    is_evident: Callable[[Evidence], bool] = lambda evidence: False  # With no such field.
    lanes: Callable[[Json], Lanes] | None = None  # None: as in Psych.
    types: Callable[[Json, Source], TypeReader] = note_types.named_types()
    notes_name_singers: bool = False  # A note's fourth element picks characters of a group.
    repeat_ms: float = 0  # The game drops a note that is this near the last one in its lane.
    # The length in steps of each section, where None is 16. None: as in Psych.
    section_steps: Callable[[Json, Sequence[Json]], Iterable[float | None]] | None = None
    omits_empty_lists: bool = False  # A section need not have `sectionNotes`.
    files_anywhere: bool = False  # Its own editor stores notes outside their sections.
    offset_ms: Callable[[Json], float | None] = lambda body: 0  # With Psych's sign.
    offsets_events: bool = True
    event: Translate = lambda event, speed: event
    speeds: Callable[[Json], Iterable[Speed]] = lambda root: ()
    files_by_difficulty: bool = False  # events-hard.json and Inst-hard.ogg come first.
    settings_file: str = ""  # Its fields replace the chart's, and its `events` are sections.
    meta_files: tuple[str, ...] = ()  # Where the song's title and credits are.
    # Each field whose meaning is not certain, with the reading that is taken.
    guesses: Callable[[Json], Iterable[tuple[str, str]]] = lambda body: ()
    losses: Callable[[Json], Iterable[Loss]] = lambda body: ()


def _shaggy_keys(body: Json) -> int | None:
    mania = number(body.get("mania"))
    return (
        syntax.SHAGGY_KEYS[int(mania)][0]
        if mania is not None and mania in syntax.SHAGGY_KEYS
        else None
    )


def _steps_in(field: str, unit: int) -> Callable[[Json, Sequence[Json]], Iterator[float | None]]:
    def steps(body: Json, sections: Sequence[Json]) -> Iterator[float | None]:
        lengths = (number(section.get(field)) for section in sections)
        return (length and length * unit for length in lengths)

    return steps


def _has_leather_events(evidence: Evidence) -> bool:
    bodies = evidence.body, syntax.body_of(evidence.events_file)
    firsts = (entry for body in bodies for entry in list_of(body.get("events"))[:1])
    return any(map(is_named_first, firsts))


def _leather_lanes(body: Json) -> Lanes:
    keys = _shaggy_keys(body) or syntax.key_count(body.get("keyCount")) or KEYS
    return Lanes(keys, False, syntax.key_count(body.get("playerKeyCount")))


def _leather_timescales(body: Json, sections: Sequence[Json]) -> Iterator[list[object]]:
    """The time signature in force in each section."""
    timescale = list_of(body.get("timescale")) or [4, 4]
    for section in sections:
        if section.get("changeTimeScale"):
            timescale = list_of(section.get("timeScale")) or timescale
        yield timescale


def _leather_steps(body: Json, sections: Sequence[Json]) -> Iterator[float | None]:
    return ((number(beats) or 4) * 4 for beats, *_ in _leather_timescales(body, sections))


def _leather_guesses(body: Json) -> Iterator[tuple[str, str]]:
    sections = list(map(dict_of, list_of(body.get("notes"))))
    if odd := next((t for t in _leather_timescales(body, sections) if t != [4, 4]), None):
        reading = "its first number was taken as the beats in a section, as in Leather's editor"
        yield "timescale", f"the game and its editor differ on {text_of(odd)[:20]}; {reading}"


def _is_nightmare_vision(evidence: Evidence) -> bool:
    """`lanes: 2` alone is not enough: it is left over in charts that were ported to Psych."""
    body = evidence.body
    if body.get("format") == "nmv2":
        return True
    if (strumlines := number(body.get("lanes"))) is None:
        return False
    events = (
        *list_of(body.get("events")),
        *list_of(syntax.body_of(evidence.events_file).get("events")),
    )
    return strumlines != 2 or evidence.highest_lane > 0 or ' SV"' in text_of(events)


def _nightmare_vision_lanes(body: Json) -> Lanes:
    return Lanes(
        syntax.key_count(body.get("keys")) or KEYS,
        absolute=body.get("format") in ("nmv2", "psych_v1"),
        high=HighLanes.STRUMLINES,
        strumlines=number(body.get("lanes")) or 2,
    )


def _troll_lanes(body: Json) -> Lanes:
    keys = syntax.key_count(body.get("keyCount")) or _shaggy_keys(body) or KEYS
    if _TROLL_VERSIONS.get(text_of(body.get("trollEngine")), True):
        return Lanes(keys, True, high=HighLanes.STRUMLINES, strumlines=inf)
    return Lanes(keys, False, high=HighLanes.WRAP)


def _troll_guesses(body: Json) -> Iterator[tuple[str, str]]:
    if (version := text_of(body.get("trollEngine"))) not in _TROLL_VERSIONS:
        yield "trollEngine", f"version {version[:20]!r} is unknown, and was read as l.2.0"
    if offset_ms := number(body.get("offset")):
        reading = f"as in Psych, notes were taken to sound {offset_ms:g} ms before their times"
        yield "offset", f"which way Troll Engine's offset goes is not certain; {reading}"


def _maru_offsets(body: Json) -> tuple[float, float]:
    """Of the instrumental and of the voices."""
    music, voices, *_ = (*list_of(body.get("offsets")), 0, 0)
    return number(music) or 0, number(voices) or 0


def _maru_losses(body: Json) -> Iterator[Loss]:
    music_ms, voices_ms = _maru_offsets(body)
    if music_ms != voices_ms:
        gap = f"{abs(music_ms - voices_ms):g} ms from the instrumental's"
        yield Loss("voice-offset", 1, f"the voices' own offset, {gap}, was left out")


def _has_fire_lanes(evidence: Evidence) -> bool:
    """A chart that Psych has saved is played by Psych, which has no fire notes."""
    body = evidence.body
    has_key_field = any(body.get(field) is not None for field in (*syntax.KEY_FIELDS, "mania"))
    is_older = syntax.dialect_of(body) is not Dialect.PSYCH
    return evidence.highest_lane in _FIRE_LANES and is_older and not has_key_field


NIGHTMARE_VISION = Fork(
    "Nightmare Vision",
    markers=("arrowSkins",),
    is_evident=_is_nightmare_vision,
    lanes=_nightmare_vision_lanes,
    repeat_ms=3,
    section_steps=_steps_in("sectionBeats", 4),
    event=velocity_event,
    meta_files=("meta.json", "../meta.json"),
)
# Its newer charts have no sections, and `fps_plus.py` reads those.
FPS_PLUS = Fork(
    "FPS Plus",
    is_evident=lambda evidence: isinstance(evidence.events_file.get("events"), dict),
    event=fps_plus_event,
    meta_files=("meta.json",),
)
# The first that matches is taken. Nothing marks Forever's charts, which follow the base game's.
FORKS = (
    NIGHTMARE_VISION,
    Fork(
        "Leather Engine",
        markers=("playerKeyCount", "timescale", "chartOffset", "ui_Skin"),
        is_evident=_has_leather_events,
        lanes=_leather_lanes,
        types=note_types.leather_types,
        notes_name_singers=True,
        section_steps=_leather_steps,
        offset_ms=lambda body: -(number(body.get("chartOffset")) or 0),
        offsets_events=False,
        event=leather_event,
        files_by_difficulty=True,
        guesses=_leather_guesses,
    ),
    Fork(
        "Yoshi Engine",
        markers=("keyNumber", "noteTypes"),
        lanes=lambda body: Lanes(
            syntax.key_count(body.get("keyNumber")) or KEYS, False, high=HighLanes.TYPES
        ),
        types=note_types.yoshi_types,
        files_anywhere=True,
        section_steps=_steps_in("lengthInSteps", 1),
    ),
    Fork(
        "Andromeda Engine",
        markers=("initialSpeed", "noteModifier"),
        is_evident=lambda evidence: evidence.root.get("sliderVelocities") is not None,
        types=note_types.andromeda_types,
        repeat_ms=6,
        section_steps=_steps_in("lengthInSteps", 1),
        event=andromeda_event,
        speeds=slider_velocities,
    ),
    Fork(
        "Troll Engine",
        markers=("trollEngine", "tracks", "hudSkin"),
        lanes=_troll_lanes,
        types=note_types.named_types("Mine"),
        section_steps=_steps_in("sectionBeats", 4),
        offset_ms=lambda body: number(body.get("offset")),
        event=velocity_event,
        guesses=_troll_guesses,
    ),
    Fork(
        "Maru Funkin",
        is_evident=lambda evidence: any(
            isinstance(evidence.body.get(field), list) for field in ("players", "offsets")
        ),
        lanes=lambda body: Lanes(KEYS, False, must_hit=True),
        types=note_types.named_types("fire"),
        section_steps=lambda body, sections: [None] * len(sections),
        omits_empty_lists=True,
        offset_ms=lambda body: _maru_offsets(body)[0],
        settings_file="songMeta.json",
        losses=_maru_losses,
    ),
    Fork(
        "Tricky",
        is_evident=_has_fire_lanes,
        lanes=lambda body: Lanes(KEYS, False, high=HighLanes.TYPES),
        types=note_types.tricky_types,
        offset_ms=lambda body: number(body.get("offset")),
    ),
    FPS_PLUS,
)
# With these gone, no chart's own fields make it a fork's.
MARKERS = (*(field for fork in FORKS for field in fork.markers), "lanes", "players", "offsets")


def fork_of(root: Json, events_file: Json | None = None, highest_lane: int = 0) -> Fork | None:
    """The fork that a chart is from. None for the base game, Kade and Psych."""
    body = syntax.body_of(root)
    if syntax.dialect_of(body) is Dialect.V1:
        # Psych 1.0 keeps the fields of any chart that it converts, so they prove nothing here.
        has_strumlines = highest_lane and body["format"] == "psych_v1" and body.get("lanes")
        return NIGHTMARE_VISION if has_strumlines else None
    evidence = Evidence(root, body, events_file or {}, highest_lane)
    for fork in FORKS:
        if any(body.get(field) is not None for field in fork.markers) or fork.is_evident(evidence):
            return fork
    return None
