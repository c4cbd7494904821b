"""Write Psych charts, one file a difficulty, and the week that puts them in the menu."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from chartkit.formats._funkin import Duet, credit_fields, difficulty_slug, duets
from chartkit.formats._funkin_audio import voices
from chartkit.formats._funkin_record import KEYS, slug
from chartkit.formats._funkin_stage import idle_events, short_holds
from chartkit.formats._funkin_tempo import added_changes, first_beat_ms
from chartkit.formats._json import Json, dump, tidy
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.psych import EVENTS_FILE, layout
from chartkit.formats.psych.attachment import (
    FORK_FAMILY,
    Dialect,
    ForkFile,
    PsychFile,
    body_of,
    dialect_of,
)
from chartkit.formats.psych.events import BUILT_IN, event_entries
from chartkit.formats.psych.filing import Filer, Form, engine_step
from chartkit.formats.psych.forks import MARKERS, fork_of
from chartkit.formats.psych.lanes import Lanes, key_counts
from chartkit.formats.psych.note_types import NUMBERED_TYPES, listed
from chartkit.formats.psych.rewrite import Rewrite
from chartkit.formats.psych.sections import aim_camera, copy_flags, cut_sections
from chartkit.formats.psych.timing import Timing, sections_of
from chartkit.formats.text import Names
from chartkit.model import Loss, Note, Side, Song
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.difficulty import tier_of
from chartkit.model.notes import by_time

# What is kept back from the tolerance for rounding.
_MARGIN_MS = 1e-5


def write(song: Song, options: WriteOptions) -> list[Written]:
    pairs = duets(song.charts)
    reach_ms = min(max(options.tolerance_ms - _MARGIN_MS, 0), TOLERANCE_MS)
    form = Form(options.format == layout.V1, reach_ms)
    rewrites = [
        Rewrite(song, duet, file, form)
        if isinstance(file := duet.lead.attachment, PsychFile) and not isinstance(file, ForkFile)
        else None
        for duet in pairs
    ]
    folder = layout.folder_name(song)
    files: dict[str, bytes] = {}
    # Every difficulty plays events.json, so it can stay only if they all need the same one.
    shared, *others = {rewrite.events_file() if rewrite else None for rewrite in rewrites} or {None}
    charts, losses, added = {}, [idle_events(pairs, PsychFile.family, BUILT_IN)], 0
    losses += _fork_losses(pairs)
    names = Names()
    difficulties: dict[str, int] = {}
    for duet, rewrite in zip(pairs, rewrites, strict=True):
        if rewrite:
            root, timing = rewrite.chart(takes_shared_events=bool(others))
        else:
            root, timing, missed = _new_chart(song, duet, form)
            losses.append(Loss("camera", missed, "camera turns within a section were left out"))
            losses.append(_short_holds(duet, timing, form))
        added += added_changes(duet.lead.tempo, [change.bpm for change in timing.tempo.changes])
        suffix = names.take(difficulty_slug(duet), numbered="{}-{}")
        shown = duet.lead.name.replace(",", "").strip()  # The week separates them by commas.
        difficulties[shown if slug(shown) == suffix else suffix] = tier_of(duet.lead)
        stem = folder if suffix == "normal" else f"{folder}-{suffix}"
        path = options.path(f"data/{folder}/{stem}.json", only=len(pairs) == 1)
        files[path] = _spell(root, song, duet, form, options)
        charts[path] = duet.charts
    if shared and not others:
        files[options.path(f"data/{folder}/{EVENTS_FILE}")] = shared
    if not options.loose:
        easiest_first = sorted(difficulties, key=difficulties.__getitem__)
        week = layout.week(song.title, layout.song_field(song, options), easiest_first)
        files[f"weeks/{folder}.json"] = dump(week, "\t")
    return [Written(files, dict(charts), losses, added, _warnings(song))]


def _short_holds(duet: Duet, timing: Timing, form: Form) -> Loss:
    """Psych 1.0 needs half a step of the section's tempo, and older engines a whole first step."""
    whole_ms = 0 if form.absolute else engine_step(timing.bpm(0))

    def is_tap(note: Note) -> bool:
        half_ms = engine_step(timing.bpm(timing.section_at(note.time_ms))) / 2
        return note.end_ms - note.time_ms + form.reach_ms < max(whole_ms, half_ms)

    return short_holds(duet.charts, is_tap, "Psych 1.0" if form.absolute else "some Psych engines")


def _fork_losses(pairs: Sequence[Duet]) -> list[Loss]:
    """What a fork's charts have that stock Psych does nothing with."""
    types: Counter[str] = Counter()
    fields: set[str] = set()
    for chart in (chart for duet in pairs for chart in duet.charts):
        if chart.attachment and chart.attachment.family == FORK_FAMILY:
            names = (note.detail.type for note in chart.notes if note.detail)
            types.update(name for name in names if name not in NUMBERED_TYPES)
        if isinstance(chart.attachment, ForkFile):
            fields.update(chart.attachment.own_fields)
    plain = f"notes keep their types ({listed(sorted(types))}), but are plain without a script"
    left_out = f"settings of the fork were left out ({listed(sorted(fields))})"
    return [Loss("note-types", types.total(), plain), Loss("fork-settings", len(fields), left_out)]


def _warnings(song: Song) -> list[str]:
    """The file has these notes right, but some engines cannot play them so."""
    short = early = 0
    for chart in song.charts:
        whole_ms = engine_step(chart.tempo.bpm_at(0)) - TOLERANCE_MS
        if isinstance(chart.attachment, PsychFile):  # For other charts, these count as a loss.
            short += sum(0 < note.end_ms - note.time_ms < whole_ms for note in chart.notes)
        early += bisect_left(chart.notes, -TOLERANCE_MS, key=by_time)
    counts = {
        "holds are under one step, so some engines play them as taps (see `chartkit lint`)": short,
        "notes come before the audio, and JS Engine skips those": early,
    }
    return [f"{text} ({count:,})" for text, count in counts.items() if count]


def _new_chart(song: Song, duet: Duet, form: Form) -> tuple[Json, Timing, int]:
    """The chart, its timing, and how many turns of the camera it misses."""
    lead, cast = duet.lead, duet.cast
    # Only Psych 1.0 has an offset. With it, a late start needs no made-up tempo.
    offset_ms = tidy(-first_beat_ms(lead.tempo, duet.first_ms)) if form.absolute else 0
    body: Json = {
        "song": "",
        "bpm": 0,
        "speed": tidy(cast.speed),
        "needsVoices": bool(voices(song)),
        "player1": cast.player,
        "player2": cast.opponent,
        "gfVersion": cast.girlfriend,
        "stage": cast.stage,
        "validScore": True,
        **({"offset": offset_ms} if form.absolute else {}),
        "events": event_entries(duet.cues(song.lyrics), offset_ms),
    }
    timing = cut_sections(body, duet, offset_ms)
    if isinstance(file := lead.attachment, ForkFile) and any(file.alt_sections):
        edges_ms = [song.retiming.time(edge) for edge in file.edges_ms]
        copy_flags([{"altAnim": flag} for flag in file.alt_sections], edges_ms, body, timing)
    missed = aim_camera(body, timing, duet)
    filer = Filer(body, timing, Lanes(lead.keys, form.absolute), offset_ms, form.reach_ms)
    for side in Side:
        filer.add(duet.notes(side), side)
    return body, timing, missed


def _spell(root: Json, song: Song, duet: Duet, form: Form, options: WriteOptions) -> bytes:
    """Fill in what the song says about itself, and give the file its dialect's shape."""
    body, keys = body_of(root), duet.lead.keys
    if key_counts(body, sections_of(body))[0] != keys:
        body["keyCount"] = keys  # This settles it, whichever way a fork reads `mania`.
        if keys != KEYS:
            body.setdefault("mania", keys - 1)

    body["song"] = layout.song_field(song, options)
    if body["song"] != song.title or "songName" in body:
        body["songName"] = song.title
    body |= credit_fields(song, duet.lead.creator)
    beside = {} if body is root else {k: v for k, v in root.items() if k not in ("song", "format")}
    if not form.absolute:
        body.pop("format", None)
        if fork_of({"song": body, **beside}):  # Only the label showed a fork's fields to be stale.
            body = {key: value for key, value in body.items() if key not in MARKERS}
            beside.pop("sliderVelocities", None)
        return dump({"song": body, **beside})
    if dialect_of(body) is not Dialect.V1:
        body["format"] = "psych_v1"
        body["gfVersion"] = body.get("gfVersion") or duet.cast.girlfriend
    return dump(beside | body)
