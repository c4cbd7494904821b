"""Read a chart of sections, in any dialect."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from chartkit.formats._funkin import Cast, sided_charts, usable_bpm, usable_speed
from chartkit.formats._funkin_cues import tracks_of
from chartkit.formats._funkin_record import KEYS
from chartkit.formats._funkin_stage import turns
from chartkit.formats._json import Json, Kept, list_of, number, parse, text_of
from chartkit.formats.psych import layout
from chartkit.formats.psych.attachment import Dialect, PsychFile, body_of, dialect_of
from chartkit.formats.psych.events import event_notes, focus_of, kade_speeds, read_events
from chartkit.formats.psych.lanes import Lanes, key_counts
from chartkit.formats.psych.notes import NoteReader
from chartkit.formats.psych.timing import read_timing, sections_of
from chartkit.formats.source import Source
from chartkit.model import Chart, Event, Fault, Notice, Side, Song

# Lanes look relative when the player has this share of the notes that the opponent is shown for.
_MISLABELLED_SHARE = 0.8
_MISLABELLED_LEAST = 8
_OFF_CAMERA_SHARE = 0.25


def read(source: Source) -> Song:
    root = parse(source)
    body = body_of(root)
    prefix = "" if body is root else "song."
    if not isinstance(body.get("notes"), list):
        raise source.error("a Psych chart needs a list of sections here", f"{prefix}notes")
    dialect, sections = dialect_of(body), sections_of(body)
    notices = _padding(source)
    meta_file = source.neighbour(layout.KADE_META_FILE) if dialect is Dialect.KADE else None
    meta = parse(meta_file) if meta_file else {}
    offset_ms = number(meta.get("offset", body.get("offset"))) or 0.0

    timing = read_timing(body, offset_ms, notices, prefix)
    lanes = Lanes(_keys(source, body, sections, notices, prefix), dialect is Dialect.V1)
    found = NoteReader(lanes, timing, offset_ms, notices, prefix)
    found.read(sections)
    notices += _label_notices(body, found.in_view, prefix)

    cues = [*turns(map(focus_of, sections), timing.edges_ms), *kade_speeds(body, timing.tempo)]
    cues += read_events([*list_of(body.get("events")), *found.events], offset_ms, notices, prefix)
    events_file = source.neighbour(layout.EVENTS_FILE)
    if events_file and events_file.path == source.path:
        events_file = None
    if events_file:
        cues += _shared_events(events_file, offset_ms, notices)
    tracks = tracks_of(cues)

    name = text_of((dialect is Dialect.KADE and body.get("songId")) or body.get("song"))
    title = text_of(meta.get("name") or body.get("songName")) or name
    file = PsychFile(
        cast=Cast.of(
            body.get("player1"),
            body.get("player2"),
            body.get("gfVersion") or body.get("player3"),
            body.get("stage"),
            speed=usable_speed(body.get("speed")),
        ),
        title=title,
        song_id=name,
        cues=tracks.cues(),
        long_mines=found.long_mines,
        kept=Kept.of(source),
        events_file=Kept.of(events_file) if events_file else None,
        meta_file=Kept.of(meta_file) if meta_file else None,
        dialect=dialect,
        wrapped=body is not root,
        offset_ms=offset_ms,
        start_bpm=usable_bpm(body.get("bpm")) or timing.tempo.changes[0].bpm,
        tempo=timing.tempo,
        first_origins=tuple(found.first_origins),
        not_notes=frozenset(found.not_notes),
        section_bpms=tuple(map(timing.bpm, range(len(sections)))),
        first_flagged=next(
            (at for at, section in enumerate(sections) if section.get("changeBPM")), len(sections)
        ),
        sustains=found.sustains,
    )
    blank = Chart(
        keys=lanes.keys,
        tempo=timing.tempo,
        name=layout.difficulty_of(source, name),
        creator=text_of(body.get("charter")),
        scroll=tracks.scroll,
        events=tracks.events,
        attachment=file,
    )
    audio, stems = layout.find_audio(source, name, has_voices=body.get("needsVoices") is not False)
    return Song(
        title=title,
        artist=text_of(body.get("artist")),
        creator=blank.creator,
        charts=sided_charts(blank, found.timed),
        lyrics=tracks.lyrics,
        audio=audio,
        stems=stems,
        format=layout.V1 if dialect is Dialect.V1 else "psych",
        notices=tuple(notices),
        attachment=file,
    )


def _padding(source: Source) -> list[Notice]:
    text = source.text
    padding = "".join(text[text.rfind("}") + 1 :].split())
    count, what = len(padding), "stray" if padding.strip("\0") else "NUL"
    message = f"{count:,} {what} bytes follow the chart, and Psych 1.0 fails to load it with them"
    return [Notice(Fault.NUL_PADDING, message, text.count("\n") + 1)] if count else []


def _keys(
    source: Source, body: Json, sections: Sequence[Json], notices: list[Notice], prefix: str
) -> int:
    if source.options.keys is not None:
        return source.options.keys
    keys, *others = key_counts(body, sections)
    if others and keys != KEYS:
        message = f"mania can mean {keys} or {others[0]} keys here; {keys} was taken (see --keys)"
        notices.append(Notice(Fault.GUESSED, message, f"{prefix}mania"))
    return keys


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


def _shared_events(source: Source, offset_ms: float, notices: list[Notice]) -> list[Event]:
    root = parse(source)
    body = body_of(root)
    entries = [*list_of(body.get("events")), *event_notes(body)]
    prefix = "" if body is root else "song."
    return list(read_events(entries, offset_ms, notices, prefix, source.label))
