"""Write Psych charts, one file a difficulty."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence

from chartkit.documents.json_values import Json, dump, tidy
from chartkit.documents.text import Names, last_part, safe_name
from chartkit.formats.base import MenuEntry, WriteOptions, Written, check_measure_count
from chartkit.formats.funkin import KEYS, common, slug
from chartkit.formats.funkin.common import DifficultySides
from chartkit.formats.funkin.psych import EVENTS_FILE, layout, syntax
from chartkit.formats.funkin.psych.events import BUILT_IN, event_entries
from chartkit.formats.funkin.psych.forks import MARKERS, fork_of
from chartkit.formats.funkin.psych.note_types import NUMBERED_TYPES, listed
from chartkit.formats.funkin.psych.rewrite import (
    ConvertedChart,
    SectionWriter,
    WriteStyle,
    engine_step,
)
from chartkit.formats.funkin.psych.sections import aim_camera, copy_flags, cut_sections
from chartkit.formats.funkin.psych.syntax import Dialect, ForkFile, Lanes, PsychFile
from chartkit.formats.funkin.psych.timing import SectionTiming, sections_of
from chartkit.formats.funkin.writing import short_holds, unsupported
from chartkit.model import Loss, Note, Side, Song
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.notes import by_time
from chartkit.timing.funkin_grid import added_changes, first_beat_ms

# What is kept back from the tolerance for rounding.
_MARGIN_MS = 1e-5


def write(song: Song, options: WriteOptions) -> list[Written]:
    check_measure_count(song.charts)
    pairs = common.pair_sides(song.charts)
    reach_ms = min(max(options.tolerance_ms - _MARGIN_MS, 0), TOLERANCE_MS)
    form = WriteStyle(options.format == layout.V1, reach_ms)
    rewrites = [
        ConvertedChart(song, pair, file, form)
        if isinstance(file := pair.lead.attachment, PsychFile) and not isinstance(file, ForkFile)
        else None
        for pair in pairs
    ]
    folder = layout.folder_name(song, options)
    files: dict[str, bytes] = {}
    # Every difficulty plays events.json, so it can stay only if they all need the same one.
    shared, *others = {rewrite.events_file() if rewrite else None for rewrite in rewrites} or {None}
    charts, losses, added = {}, unsupported(pairs, PsychFile.family, BUILT_IN, NUMBERED_TYPES), 0
    losses += _fork_losses(pairs)
    names = Names()
    difficulties: list[str] = []
    for pair, rewrite in zip(pairs, rewrites, strict=True):
        if rewrite:
            root, timing = rewrite.chart(takes_shared_events=bool(others))
        else:
            root, timing, missed = _new_chart(song, pair, form)
            losses.append(
                Loss(
                    "camera",
                    missed,
                    "camera turns in the middle of a section were left out, since Psych turns "
                    "only between sections",
                )
            )
            losses.append(_short_holds(pair, timing, form))
        added += added_changes(pair.lead.tempo, [change.bpm for change in timing.tempo.changes])
        suffix = names.take(common.difficulty_slug(pair), numbered="{}-{}")
        shown = pair.lead.name.replace(",", "").strip()  # The week separates them by commas.
        if suffix == "normal":  # Psych 0.6 and 0.7 seek song-normal.json for any other spelling.
            shown = "Normal"
        difficulties.append(layout.menu_name(shown, suffix, options))
        stem = folder if suffix == "normal" else f"{folder}-{suffix}"
        if pair.lead.is_helper and slug(pair.lead.name) not in (folder, "events"):
            stem = safe_name(pair.lead.name)
        name = last_part(pair.lead.path) if options.own_mod else f"{stem}.json"
        path = options.path(f"data/{folder}/{name}", only=len(pairs) == 1)
        files[path] = _to_bytes(root, song, pair, form, options)
        charts[path] = pair.charts
    if shared and not others:
        files[options.path(f"data/{folder}/{EVENTS_FILE}")] = shared
    easiest_first = tuple(difficulties[at] for at in common.menu_order(pairs))
    entry = MenuEntry(folder, layout.song_field(song, options), easiest_first)
    return [Written(files, dict(charts), losses, added, _warnings(song), entry)]


def _short_holds(pair: DifficultySides, timing: SectionTiming, form: WriteStyle) -> Loss:
    """Psych 1.0 needs half a step of the section's tempo, and older engines a whole first step."""
    whole_ms = 0 if form.absolute else engine_step(timing.bpm(0))

    def is_tap(note: Note) -> bool:
        half_ms = engine_step(timing.bpm(timing.section_at(note.time_ms))) / 2
        return note.end_ms - note.time_ms + form.reach_ms < max(whole_ms, half_ms)

    return short_holds(pair.charts, is_tap, "Psych 1.0" if form.absolute else "some Psych engines")


def _fork_losses(pairs: Sequence[DifficultySides]) -> list[Loss]:
    """What a fork's charts have that stock Psych does nothing with."""
    fields: set[str] = set()
    for chart in (chart for pair in pairs for chart in pair.charts):
        if isinstance(chart.attachment, ForkFile):
            fields.update(chart.attachment.own_fields)
    left_out = f"settings of the fork were left out ({listed(sorted(fields))})"
    return [Loss("fork-settings", len(fields), left_out)]


def _warnings(song: Song) -> list[str]:
    """The file has these notes right, but some engines cannot play them so."""
    short = early = 0
    for chart in song.charts:
        whole_ms = engine_step(chart.tempo.bpm_at(0)) - TOLERANCE_MS
        if isinstance(chart.attachment, PsychFile):  # For other charts, these count as a loss.
            short += sum(0 < note.end_ms - note.time_ms < whole_ms for note in chart.notes)
        early += bisect_left(chart.notes, -TOLERANCE_MS, key=by_time)
    counts = {
        "some engines play holds that are under one step (a 16th note) as taps; see "
        "`chartkit lint`": short,
        "JS Engine skips notes that come before the audio starts": early,
    }
    return [f"{text} ({count:,} here)" for text, count in counts.items() if count]


def _new_chart(
    song: Song, pair: DifficultySides, form: WriteStyle
) -> tuple[Json, SectionTiming, int]:
    """The chart, its timing, and how many turns of the camera it misses."""
    lead, cast = pair.lead, pair.cast
    # Only Psych 1.0 has an offset. With it, a late start needs no made-up tempo.
    offset_ms = tidy(-first_beat_ms(lead.tempo, pair.first_ms)) if form.absolute else 0
    body: Json = {
        "song": "",
        "bpm": 0,
        "speed": tidy(cast.speed),
        "needsVoices": bool(common.voices(song)),
        "player1": cast.player,
        "player2": cast.opponent,
        "gfVersion": cast.girlfriend,
        "stage": cast.stage,
        **({"gameOverChar": cast.game_over} if cast.game_over else {}),
        "validScore": True,
        **common.level_field(lead),
        **({"offset": offset_ms} if form.absolute else {}),
        "events": event_entries(pair.cues(song.lyrics), offset_ms),
    }
    timing = cut_sections(body, pair, offset_ms)
    if isinstance(file := lead.attachment, ForkFile) and any(file.alt_sections):
        edges_ms = [song.retiming.time(edge) for edge in file.edges_ms]
        copy_flags([{"altAnim": flag} for flag in file.alt_sections], edges_ms, body, timing)
    missed = aim_camera(body, timing, pair)
    writer = SectionWriter(body, timing, Lanes(lead.keys, form.absolute), offset_ms, form.reach_ms)
    for side in Side:
        writer.add(pair.notes(side), side)
    return body, timing, missed


def _to_bytes(
    root: Json, song: Song, pair: DifficultySides, form: WriteStyle, options: WriteOptions
) -> bytes:
    """Fill in what the song says about itself, and give the file its dialect's shape."""
    body, keys = syntax.body_of(root), pair.lead.keys
    if syntax.key_counts(body, sections_of(body))[0] != keys:
        body["keyCount"] = keys  # This decides it, whichever way a fork reads `mania`.
        if keys != KEYS:
            body.setdefault("mania", keys - 1)

    for key, name in zip(("player1", "player2", "gfVersion", "stage"), pair.cast, strict=False):
        if body.get(key) and isinstance(body[key], str):  # Each version has stock ids of its own.
            body[key] = name
    if not (options.own_mod and body.get("song")):
        body["song"] = layout.song_field(song, options)
    if body["song"] != song.title or "songName" in body:
        body["songName"] = song.title
    body |= common.credit_fields(song, pair.lead.creator)
    beside = {} if body is root else {k: v for k, v in root.items() if k not in ("song", "format")}
    if not form.absolute:
        body.pop("format", None)
        if fork_of({"song": body, **beside}):  # Only the label showed a fork's fields to be stale.
            body = {key: value for key, value in body.items() if key not in MARKERS}
            beside.pop("sliderVelocities", None)
        return dump({"song": body, **beside})
    if syntax.dialect_of(body) is not Dialect.V1:
        body["format"] = "psych_v1"
        body["gfVersion"] = body.get("gfVersion") or pair.cast.girlfriend
    return dump(beside | body)
