"""Read a chart of sections, in any dialect."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from chartkit.documents.source import Source
from chartkit.formats._funkin import Cast, sided_charts, usable_bpm, usable_speed
from chartkit.formats._funkin_cues import Tracks, tracks_of
from chartkit.formats._funkin_record import KEYS
from chartkit.formats._funkin_stage import turns
from chartkit.formats._json import Json, Kept, list_of, number, parse, text_of
from chartkit.formats.psych import KADE_META_FILE, fps_plus, layout
from chartkit.formats.psych.attachment import Dialect, ForkFile, PsychFile, body_of, dialect_of
from chartkit.formats.psych.events import event_notes, focus_of, kade_speeds, read_events
from chartkit.formats.psych.fork_events import (
    in_psych_shape,
    section_events,
    stored_events,
    with_speeds,
)
from chartkit.formats.psych.forks import MARKERS, Fork, fork_of
from chartkit.formats.psych.lanes import KEY_FIELDS, Lanes, key_counts
from chartkit.formats.psych.note_types import doubt_notices, legacy_type, psych_type
from chartkit.formats.psych.notes import NoteReader
from chartkit.formats.psych.timing import read_timing, sections_of
from chartkit.model import Chart, Event, Fault, Notice, Side, Song, Speed

# Lanes look relative when the player has this share of the notes that the opponent is shown for.
_MISLABELLED_SHARE = 0.8
_MISLABELLED_LEAST = 8
_OFF_CAMERA_SHARE = 0.25
# The fields of a fork's chart that reach the model, or that only its editor uses.
_CARRIED = {
    "song", "songName", "artist", "charter", "notes", "events", "bpm", "speed", "offset", "format",
    "needsVoices", "player1", "player2", "player3", "gf", "gfVersion", "stage", "mania",
    "validScore", "sections", "sectionLengths", "eventObjects", "sliderVelocities",
    "specialAudioName", *KEY_FIELDS, *MARKERS,
} - {"arrowSkins", "hudSkin", "noteModifier", "ui_Skin"}  # fmt: skip


def read(source: Source) -> Song:
    root = parse(source)
    if fps_plus.is_fps_plus(root):
        return fps_plus.read(source, root)
    events_file = layout.events_file(source)
    shared = parse(events_file) if events_file else {}
    fork = fork_of(root, shared)
    song, highest_lane = _read_as(fork, source, root, shared)
    # Lanes that are out of range can be a fork's only mark. Looking for them beforehand would slow
    # down every other chart.
    if highest_lane and source.options.keys is None:
        marked = fork_of(root, shared, highest_lane)
        if marked is not fork:
            del song
            song, _ = _read_as(marked, source, parse(source), shared)
    return song


def _read_as(fork: Fork | None, source: Source, root: Json, shared: Json) -> tuple[Song, int]:
    """The song, and its highest lane that is out of range. `shared` is the tree of events.json."""
    body = body_of(root)
    prefix = "" if body is root else "song."
    if not isinstance(body.get("notes"), list):
        raise source.error("a Psych chart needs a list of sections here", f"{prefix}notes")
    dialect, sections = dialect_of(body), sections_of(body)
    notices = _padding(source)
    meta_file = source.neighbour(KADE_META_FILE) if dialect is Dialect.KADE else None
    meta = parse(meta_file) if meta_file else {}
    settings_file = source.neighbour(fork.settings_file) if fork and fork.settings_file else None
    settings = parse(settings_file) if settings_file else {}
    stated_ms = fork.offset_ms(body | settings) if fork else body.get("offset")
    offset_ms = number(meta.get("offset", stated_ms)) or 0.0
    name = text_of((dialect is Dialect.KADE and body.get("songId")) or body.get("song"))
    difficulty = layout.difficulty_of(source, name)
    variant = difficulty.lower() if fork and fork.files_by_difficulty else ""

    timing = read_timing(body, offset_ms, notices, prefix)
    lanes = _lanes(fork, source, body, notices, prefix)
    stock_types = legacy_type if dialect is Dialect.LEGACY else psych_type
    types = fork.types(body, source) if fork else stock_types
    found = NoteReader(lanes, types, fork, timing, offset_ms, notices, prefix)
    found.read(sections)
    notices += doubt_notices(found.doubts, f"{prefix}notes")
    if fork:
        notices += (Notice(Fault.GUESSED, text, prefix + key) for key, text in fork.guesses(body))
    else:
        notices += _label_notices(body, found.in_view, prefix)

    speed = usable_speed(body.get("speed"))
    focuses = (focus_of(section, lanes.must_hit) for section in sections)
    cues = [*turns(focuses, timing.edges_ms), *kade_speeds(body, timing.tempo)]
    events_ms = 0 if fork and not fork.offsets_events else offset_ms
    events = _events(fork, body, found.events, events_ms, notices, prefix)
    if events_file := layout.events_file(source, variant):
        shared = parse(events_file) if variant else shared
        inner = body_of(shared)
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
        level=about.level,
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
        kept=Kept.of(source),
        events_file=Kept.of(events_file) if events_file else None,
        dialect=dialect,
        lanes=lanes,
        wrapped=body is not root,
        offset_ms=offset_ms,
        start_bpm=usable_bpm(body.get("bpm")) or timing.tempo.changes[0].bpm,
        original=sided_charts(blank, found.timed, lanes.player_keys),
        first_origins=tuple(found.first_origins),
        section_bpms=tuple(map(timing.bpm, range(len(sections)))),
        first_flagged=next(
            (at for at, section in enumerate(sections) if section.get("changeBPM")), len(sections)
        ),
        sustains=found.sustains,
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
    )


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
        stored = (*stored_events(body), *section_events(sections_of(body)))
        entries = list(map(in_psych_shape, stored))
    return list(read_events([*entries, *from_notes], offset_ms, notices, prefix, path))


def _fork_tracks(
    fork: Fork, root: Json, cues: list[Event], events: list[Event], speed: float
) -> Tracks:
    """`cues` are already as Psych has them, while `events` are still the fork's."""
    translated = [fork.event(event, speed) for event in events]
    tracks = tracks_of([*cues, *(each for each in translated if isinstance(each, Event))])
    speeds = [*fork.speeds(root), *(each for each in translated if isinstance(each, Speed))]
    return tracks._replace(scroll=with_speeds(tracks.scroll, speeds))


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
    keys, *others = [given] if given else key_counts(body, sections_of(body))
    if others and keys != KEYS:
        message = f"mania can mean {keys} or {others[0]} keys here; {keys} was taken (see --keys)"
        notices.append(Notice(Fault.GUESSED, message, f"{prefix}mania"))
    return Lanes(keys, dialect_of(body) is Dialect.V1)


def _label_notices(body: Json, in_view: Counter[tuple[bool, Side]], prefix: str) -> list[Notice]:
    label = text_of(body.get("format"))[:40]
    if dialect_of(body) is not Dialect.V1:
        message = f"the format {label!r} is a fork's; its lanes were read as Psych 1.0 reads them"
        return [Notice(Fault.GUESSED, message, f"{prefix}format")] if label else []
    players, opponents = in_view[False, Side.PLAYER], in_view[False, Side.OPPONENT]
    # A chart whose camera never turns to the player's notes is a solo, not a mix-up.
    if players < _MISLABELLED_LEAST or not in_view[True, Side.PLAYER]:
        return []
    # So is one side taken from a duet, which has only a few notes in the other's sections.
    is_few = players < _OFF_CAMERA_SHARE * in_view.total()
    if is_few or players <= _MISLABELLED_SHARE * (players + opponents):
        return []
    message = (
        f"the chart is labelled {label}, but its lanes look like an older chart's: the player "
        f"gets {players} of the {players + opponents} notes in the opponent's sections"
    )
    return [Notice(Fault.MISLABELLED, message, f"{prefix}format")]
