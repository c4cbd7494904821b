"""Read a chart of sections, in any dialect."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from chartkit.documents.json_values import HUGE, Json, OriginalJson, list_of, number, parse, text_of
from chartkit.documents.source import Source
from chartkit.formats.funkin import KEYS, common
from chartkit.formats.funkin.common import Cast
from chartkit.formats.funkin.events import EventTracks, tracks_of
from chartkit.formats.funkin.psych import (
    KADE_META_FILE,
    forks,
    fps_plus,
    layout,
    note_types,
    syntax,
)
from chartkit.formats.funkin.psych.events import (
    as_event,
    event_notes,
    focus_of,
    is_event_note,
    kade_speeds,
    read_events,
)
from chartkit.formats.funkin.psych.forks import Fork
from chartkit.formats.funkin.psych.note_types import NoteType, TypeReader
from chartkit.formats.funkin.psych.syntax import Dialect, ForkFile, HighLanes, Lanes, PsychFile
from chartkit.formats.funkin.psych.timing import SectionTiming, read_timing, sections_of
from chartkit.formats.funkin.writing import camera_turns
from chartkit.model import Chart, Detail, Event, Fault, Kind, Loss, Notice, Side, Song, Speed
from chartkit.model.notes import END, KIND, ORIGIN, TimedNote, by_time
from chartkit.model.song import HELPER_CHART

# Lanes look relative when the player has this share of the notes that the opponent is shown for.
_MISLABELLED_SHARE = 0.8
_MISLABELLED_LEAST = 8
_OFF_CAMERA_SHARE = 0.25
# The fields of a fork's chart that reach the model, or that only its editor uses.
_CARRIED = {
    "song", "songName", "artist", "charter", "notes", "events", "bpm", "speed", "offset", "format",
    "needsVoices", "player1", "player2", "player3", "gf", "gfVersion", "stage", "mania",
    "validScore", "sections", "sectionLengths", "eventObjects", "sliderVelocities",
    "specialAudioName", *syntax.KEY_FIELDS, *forks.MARKERS,
} - {"arrowSkins", "hudSkin", "noteModifier", "ui_Skin"}  # fmt: skip

_SONG_LOOKS = (
    "arrowSkin", "splashSkin", "disableNoteRGB", "gameOverSound", "gameOverLoop", "gameOverEnd",
)  # fmt: skip
_USUAL_LOOKS = (None, False, "", "NOTE_assets", "noteSplashes", "noteSplashes/noteSplashes")
_SECTION_LOOKS = ("altAnim", "gfSection")

# A chart with a million misfiled notes needs no million notices to say so.
_MOST_MISFILED = 10_000


def read(source: Source) -> Song:
    root = parse(source)
    if fps_plus.is_fps_plus(root):
        return fps_plus.read(source, root)
    events_file = layout.events_file(source)
    shared = parse(events_file) if events_file else {}
    fork = forks.fork_of(root, shared)
    song, highest_lane = _read_as(fork, source, root, shared)
    # Lanes that are out of range can be a fork's only mark. Looking for them beforehand would slow
    # down every other chart.
    if highest_lane and source.options.keys is None:
        marked = forks.fork_of(root, shared, highest_lane)
        if marked is not fork:
            del song
            song, _ = _read_as(marked, source, parse(source), shared)
    return song


def _read_as(fork: Fork | None, source: Source, root: Json, shared: Json) -> tuple[Song, int]:
    """The song, and its highest lane that is out of range. `shared` is the tree of events.json."""
    body = syntax.body_of(root)
    prefix = "" if body is root else "song."
    if not isinstance(body.get("notes"), list):
        raise source.error("a Psych chart needs a list of sections here", f"{prefix}notes")
    dialect, sections = syntax.dialect_of(body), sections_of(body)
    notices = _padding(source)
    meta_file = source.neighbour(KADE_META_FILE) if dialect is Dialect.KADE else None
    meta = parse(meta_file) if meta_file else {}
    settings_file = source.neighbour(fork.settings_file) if fork and fork.settings_file else None
    settings = parse(settings_file) if settings_file else {}
    stated_ms = fork.offset_ms(body | settings) if fork else body.get("offset")
    offset_ms = number(meta.get("offset", stated_ms)) or 0.0
    name = text_of((dialect is Dialect.KADE and body.get("songId")) or body.get("song"))
    offered_as = layout.difficulty_of(source, name)
    difficulty = offered_as or source.stem
    variant = difficulty.lower() if fork and fork.files_by_difficulty else ""

    timing = read_timing(body, offset_ms, notices, prefix)
    lanes = _lanes(fork, source, body, notices, prefix)
    stock_types = note_types.legacy_type if dialect is Dialect.LEGACY else note_types.psych_type
    types = fork.types(body, source) if fork else stock_types
    found = NoteReader(lanes, types, fork, timing, offset_ms, notices, prefix)
    found.read(sections)
    notices += note_types.doubt_notices(found.doubts, f"{prefix}notes")
    if fork:
        notices += (Notice(Fault.GUESSED, text, prefix + key) for key, text in fork.guesses(body))
    else:
        notices += _label_notices(body, found.in_view, prefix)

    speed = common.usable_speed(body.get("speed"))
    focuses = (focus_of(section, lanes.must_hit) for section in sections)
    cues = [*camera_turns(focuses, timing.edges_ms), *kade_speeds(body, timing.tempo)]
    events_ms = 0 if fork and not fork.offsets_events else offset_ms
    events = _events(fork, body, found.events, events_ms, notices, prefix)
    if events_file := layout.events_file(source, variant):
        shared = parse(events_file) if variant else shared
        inner = syntax.body_of(shared)
        place = "" if inner is shared else "song.", events_file.label
        events += _events(fork, inner, event_notes(inner), events_ms, notices, *place)
    if settings_file:
        added = {"notes": settings.get("events")}
        events += _events(fork, added, (), events_ms, notices, "", settings_file.label)
    tracks = _fork_tracks(fork, root, cues, events, speed) if fork else tracks_of(cues + events)

    about = layout.read_about(source, fork.meta_files, difficulty) if fork else layout.About()
    title = text_of(meta.get("name") or body.get("songName")) or about.title or name
    blank = Chart(
        keys=lanes.keys,
        tempo=timing.tempo,
        name=difficulty,
        level=about.level or number(body.get(common.LEVEL_KEY)),
        unplayable_reason="" if offered_as else HELPER_CHART,
        creator=text_of(body.get("charter")) or about.creator,
        scroll=tracks.scroll,
        events=tracks.events,
    )
    file = PsychFile(
        cast=_cast(fork, body, speed),
        title=title,
        song_id=name,
        cues=tracks.cues(),
        long_mines=found.long_mines,
        stored_json=OriginalJson.of(source),
        events_file=OriginalJson.of(events_file) if events_file else None,
        dialect=dialect,
        lanes=lanes,
        wrapped=body is not root,
        offset_ms=offset_ms,
        start_bpm=common.usable_bpm(body.get("bpm")) or timing.tempo.changes[0].bpm,
        original=common.sided_charts(blank, found.timed, lanes.player_keys),
        first_origins=tuple(found.first_origins),
        section_bpms=tuple(map(timing.bpm, range(len(sections)))),
        first_flagged=next(
            (at for at, section in enumerate(sections) if section.get("changeBPM")), len(sections)
        ),
        sustains=found.sustains,
        opponent_tracks=("Voices-Opponent", "Voices-Opp"),
        own_settings=() if fork else _own_settings(body, sections),
    )
    if fork:
        file = ForkFile(
            **vars(file),
            fork_name=fork.name,
            unread=(*found.losses(), *fork.losses(body | settings)),
            own_fields=tuple(key for key in body if key not in _CARRIED and _is_set(body[key])),
            edges_ms=tuple(timing.edges_ms),
            alt_sections=tuple(bool(section.get("altAnim")) for section in sections),
        )
    audio, stems = (fork and layout.listed_audio(source, body)) or layout.find_audio(
        source,
        name,
        has_voices=body.get("needsVoices") is not False,
        variant=variant and (text_of(body.get("specialAudioName")) or variant),
    )
    song = Song(
        title=title,
        artist=text_of(body.get("artist")) or about.artist,
        creator=blank.creator,
        charts=file.charts(),
        lyrics=tracks.lyrics,
        audio=audio,
        stems=stems,
        format=layout.V1 if dialect is Dialect.V1 else "psych",
        notices=tuple(notices),
        attachment=file,
    )
    return song, found.highest_folded


def _own_settings(body: Json, sections: Sequence[Json]) -> tuple[str, ...]:
    flags = [key for key in _SECTION_LOOKS if any(section.get(key) for section in sections)]
    return (*(key for key in _SONG_LOOKS if body.get(key) not in _USUAL_LOOKS), *flags)


def _is_set(value: object) -> bool:
    return bool(value) and value != "default"


def _cast(fork: Fork | None, body: Json, speed: float) -> Cast:
    """Maru lists its characters in `players`. Leather and FPS Plus call the third `gf`."""
    player, opponent, girlfriend, *_ = (*list_of(fork and body.get("players")), None, None, None)
    girlfriend = girlfriend or (fork and body.get("gf"))
    return Cast.of(
        body.get("player1") or player,
        body.get("player2") or opponent,
        girlfriend or body.get("gfVersion") or body.get("player3"),
        body.get("stage"),
        speed=speed,
    )._replace(game_over=text_of(body.get("gameOverChar")))


def _events(
    fork: Fork | None,
    body: Json,
    from_notes: Sequence[object],
    offset_ms: float,
    notices: list[Notice],
    prefix: str,
    path: str = "",
) -> list[Event]:
    """The events of a chart or an events file. `from_notes` are those that stood in lane -1."""
    entries = list_of(body.get("events"))
    if fork:
        stored = (*forks.stored_events(body), *forks.section_events(sections_of(body)))
        entries = list(map(forks.in_psych_shape, stored))
    return list(read_events([*entries, *from_notes], offset_ms, notices, prefix, path))


def _fork_tracks(
    fork: Fork, root: Json, cues: list[Event], events: list[Event], speed: float
) -> EventTracks:
    """`cues` are already as Psych has them, while `events` are still the fork's."""
    translated = [fork.event(event, speed) for event in events]
    tracks = tracks_of([*cues, *(each for each in translated if isinstance(each, Event))])
    speeds = [*fork.speeds(root), *(each for each in translated if isinstance(each, Speed))]
    return tracks._replace(scroll=forks.with_speeds(tracks.scroll, speeds))


def _padding(source: Source) -> list[Notice]:
    text = source.text
    padding = "".join(text[text.rfind("}") + 1 :].split())
    count, what = len(padding), "stray" if padding.strip("\0") else "NUL"
    message = f"{count:,} {what} bytes follow the chart, and Psych 1.0 fails to load it with them"
    return [Notice(Fault.NUL_PADDING, message, text.count("\n") + 1)] if count else []


def _lanes(
    fork: Fork | None, source: Source, body: Json, notices: list[Notice], prefix: str
) -> Lanes:
    given = source.options.keys
    if fork and fork.lanes:
        lanes = fork.lanes(body)
        return lanes._replace(keys=given, player_keys=None) if given else lanes
    keys, *others = [given] if given else syntax.key_counts(body, sections_of(body))
    if others and keys != KEYS:
        message = (
            f"the `mania` field can mean {keys} or {others[0]} keys here; {keys} was taken "
            "(use --keys if that is wrong)"
        )
        notices.append(Notice(Fault.GUESSED, message, f"{prefix}mania"))
    return Lanes(keys, syntax.dialect_of(body) is Dialect.V1)


def _label_notices(body: Json, in_view: Counter[tuple[bool, Side]], prefix: str) -> list[Notice]:
    label = text_of(body.get("format"))[:40]
    if syntax.dialect_of(body) is not Dialect.V1:
        message = (
            f"the format label {label!r} comes from a modified engine; its lanes were read as "
            "Psych 1.0 reads them"
        )
        return [Notice(Fault.GUESSED, message, f"{prefix}format")] if label else []
    players, opponents = in_view[False, Side.PLAYER], in_view[False, Side.OPPONENT]
    # A chart whose camera never turns to the player's notes is a solo, not a mix-up.
    if players < _MISLABELLED_LEAST or not in_view[True, Side.PLAYER]:
        return []
    # So is one side taken from a chart of both, which has only a few notes in the other's sections.
    is_few = players < _OFF_CAMERA_SHARE * in_view.total()
    if is_few or players <= _MISLABELLED_SHARE * (players + opponents):
        return []
    message = (
        f"the chart is labelled {label}, but its lanes look like an older chart's: the player "
        f"gets {players} of the {players + opponents} notes in the opponent's sections"
    )
    return [Notice(Fault.MISLABELLED, message, f"{prefix}format")]


class NoteReader:
    """Sorts the entries of sections into each side's notes, events, and what is neither."""

    def __init__(
        self,
        lanes: Lanes,
        types: TypeReader,
        fork: Fork | None,
        timing: SectionTiming,
        offset_ms: float,
        notices: list[Notice],
        prefix: str,
    ) -> None:
        self._types, self._fork = types, fork
        self._lanes, self._timing, self._offset_ms = lanes, timing, offset_ms
        self._notices, self._prefix = notices, prefix
        self._misfiled_left = 0 if fork and fork.files_anywhere else _MOST_MISFILED
        self._details: dict[object, Detail | None] = {}  # Of the fourth elements met so far.
        self.timed: dict[Side, list[TimedNote]] = {side: [] for side in Side}
        # For each `mustHitSection`, where the notes of each lane go and in which direction.
        self._places = {
            flag: {
                lanes.base(side, {"mustHitSection": flag}) + direction: (notes.append, direction)
                for side, notes in self.timed.items()
                for direction in range(lanes.keys_of(side))
            }
            for flag in (False, True)
        }
        self.events: list[list[Any]] = []
        self.first_origins: list[int] = []
        self.not_notes: set[int] = set()
        self.sustains: dict[int, float] = {}
        self.long_mines = 0
        self.highest_folded = 0  # The highest lane that is out of range.
        self.doubts: Counter[NoteType] = Counter()
        self._on_strumlines = self._repeats = self._with_singers = 0
        # Notes by whether the camera is on the player, and by their side.
        self.in_view: Counter[tuple[bool, Side]] = Counter()

    def read(self, sections: Sequence[Json]) -> None:
        """This empties the sections, so that a huge chart is never in memory twice."""
        origin = 1
        for index, section in enumerate(sections):
            self.first_origins.append(origin)
            entries = section.pop("sectionNotes", None)
            if entries is None and self._fork and self._fork.omits_empty_lists:
                continue
            if not isinstance(entries, list):
                message = "the section has no sectionNotes list, and the game crashes on it"
                self._notices.append(
                    Notice(Fault.REFUSED, message, f"{self._prefix}notes[{index}]", origin=(index,))
                )
            elif entries:
                before = {side: len(notes) for side, notes in self.timed.items()}
                self._read_section(index, section, entries)
                origin += len(entries)
                for side, count in before.items():
                    on_player = bool(section.get("mustHitSection"))
                    self.in_view[on_player, side] += len(self.timed[side]) - count
        if self._fork and self._fork.repeat_ms:
            self._drop_repeats(self._fork.repeat_ms)

    def losses(self) -> list[Loss]:
        """What the notes of a fork's file have and the model does not."""
        return [
            Loss(
                "note-singers",
                self._with_singers,
                "notes lost the choice of which character of a group sings them",
            ),
            Loss(
                "strumlines",
                self._on_strumlines,
                "notes of extra strumlines, which the game plays by itself, were left out",
            ),
            Loss(
                "repeated-notes",
                self._repeats,
                "notes on top of another, which the game drops too, were left out",
            ),
        ]

    def _drop_repeats(self, within_ms: float) -> None:
        for side, notes in self.timed.items():
            latest: dict[int, float] = {}
            for time_ms, lane, _, _, _, origin in sorted(notes, key=by_time):
                if time_ms - latest.get(lane, -HUGE) < within_ms:
                    self.not_notes.add(origin)
                    self._repeats += 1
                else:
                    latest[lane] = time_ms
            self.timed[side] = [note for note in notes if note[ORIGIN] not in self.not_notes]

    def _read_section(self, index: int, section: Json, entries: list[Any]) -> None:
        if self._fork:  # Only Psych's own notes are plain enough for the quick way below.
            for origin, entry in enumerate(entries, self.first_origins[index]):
                self._read_unusual(index, section, entry, origin)
            return
        offset_ms, tap, hold = self._offset_ms, Kind.TAP, Kind.HOLD
        details, sustains = self._details, self.sustains
        places = self._places[self._lanes.is_on_player(section)]
        from_ms, to_ms = self._timing.span(index)
        from_ms, to_ms = max(from_ms, -HUGE), min(to_ms, HUGE)
        for origin, entry in enumerate(entries, self.first_origins[index]):
            try:
                time_ms, length = entry[0] - offset_ms, entry[2]
                add, direction = places[entry[1]]
                is_plain = from_ms <= time_ms <= to_ms and 0 <= length < HUGE
                detail = details[entry[3]] if len(entry) > 3 else None
            except (TypeError, LookupError, OverflowError):
                is_plain = False
            if not is_plain:
                self._read_unusual(index, section, entry, origin)
            elif length:
                sustains[origin] = length
                add((time_ms, direction, hold, time_ms + length, detail, origin))
            else:
                add((time_ms, direction, tap, time_ms, detail, origin))

    def _read_unusual(self, index: int, section: Json, entry: Any, origin: int) -> None:
        place = origin - self.first_origins[index]

        def position() -> str:
            return f"{self._prefix}notes[{index}].sectionNotes[{place}]"

        def report(fault: Fault, message: str) -> None:
            self._notices.append(Notice(fault, message, position(), time_ms, origin=(index, place)))

        time, stored_lane, sustain, stored_type, fifth, *_ = list_of(entry) + [None] * 5
        time_ms, lane, length = number(time), number(stored_lane), number(sustain)
        time_ms = None if time_ms is None else time_ms - self._offset_ms
        if time_ms is None or lane is None or lane < 0:
            self.not_notes.add(origin)
            if time_ms is not None and is_event_note(entry):
                self.events.append(as_event(entry))
            else:
                self._notices.append(common.not_a_note(entry, position(), time_ms))
            return
        lanes = self._lanes
        rounds = int(lane) // lanes.total
        if rounds and lanes.high is HighLanes.STRUMLINES:
            self.not_notes.add(origin)
            if lane // lanes.keys < lanes.strumlines:
                self._on_strumlines += 1
            else:
                report(Fault.LANE_RANGE, f"lane {lane:g} is past the last strumline")
            return
        side, direction = lanes.decode(int(lane), section)
        found = self._types(stored_type, fifth, rounds if lanes.high is HighLanes.TYPES else 0)
        name = found.name
        if self._fork and self._fork.notes_name_singers:  # The first, 0, sings by default.
            self._with_singers += any(map(number, list_of(stored_type) or [stored_type]))
        if found.doubt:
            self.doubts[found] += 1
        elif name != common.HURT_NOTE and not isinstance(stored_type, list | dict):
            self._details[stored_type] = common.detail_of(name)
        if length is None and sustain is not None:
            report(
                Fault.GUESSED,
                f"the length {text_of(sustain)[:20]!r} is not a number, so the note is a tap",
            )
            name = ""  # This is an event left on a lane, and the fourth element is its value.
        if rounds and lanes.high is not HighLanes.TYPES:
            self.highest_folded = max(self.highest_folded, int(lane))
            report(
                Fault.FOLDED_LANE,
                f"lane {lane:g} is past the last of {lanes.total}, and plays as lane "
                f"{lanes.base(side, section) + direction} (use --keys if the chart is for more "
                "keys)",
            )
        from_ms, to_ms = self._timing.span(index)
        if not from_ms <= time_ms <= to_ms and self._misfiled_left:
            self._misfiled_left -= 1
            is_past = time_ms > self._timing.edges_ms[-1]
            home = "after the last" if is_past else f"in section {self._timing.section_at(time_ms)}"
            report(Fault.WRONG_SECTION, f"the note is stored in section {index} but falls {home}")
        if length:
            self.sustains[origin] = length
        self.long_mines += (
            name == common.HURT_NOTE and (length or 0) > 0 and found.kind is not Kind.MINE
        )
        note = common.timed_note(time_ms, direction, length or 0, name, origin)
        if found.kind is Kind.ROLL and note[KIND] is Kind.HOLD:
            note = (*note[:KIND], Kind.ROLL, *note[END:])
        self.timed[side].append(note)
