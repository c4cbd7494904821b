"""Read an .mc file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from chartkit import limits
from chartkit.documents.json_values import Json, fields_text, list_of, number, parse, validate
from chartkit.documents.source import Source
from chartkit.documents.text import comma_notices, with_point
from chartkit.formats.malody import syntax
from chartkit.formats.malody.syntax import Meta, Outline
from chartkit.formats.sets import SetFile
from chartkit.model import Chart, Detail, Fault, Kind, Loss, Note, Notice, Song, Sound, TempoMap
from chartkit.model.notes import NoteTable, PlacedNote
from chartkit.model.tempo import DEFAULT_BPM, ROWS_PER_BEAT, merged_changes
from chartkit.timing.fractions import meter_of_rows
from chartkit.timing.scroll import track_from_factors

READ_EFFECTS = {"beat", "scroll", "sign"}

_KEY_MODE = 0
_MODES = {3: "catch", 4: "pad", 5: "taiko", 6: "ring", 7: "slide", 8: "live"}
_SONG_TYPES = (1, "SOUND")

SLOWEST_BPM = 1e-6


@dataclass(frozen=True)
class MalodyFile(SetFile):
    family = "malody"

    root: Json
    # Places in the `note` list, counted from 1 like a note's origin.
    song_origin: int | None
    sound_origins: tuple[int, ...]  # In the order of the chart's sounds.

    def locate(self, note: Note) -> str | None:
        return f"note[{note.origin - 1}]" if note.origin else None

    def as_written(self, note: Note, keys: int) -> str:
        entries = list_of(self.root.get("note"))[note.origin - 1 : note.origin]
        return "".join(fields_text(entry, "beat") for entry in entries)

    def files(self) -> list[str]:
        # A set takes its background from its first file, and the others may have their own.
        named = (self.original.background, *map(self.root["meta"].get, ("cover", "video")))
        return [name for name in named if name and isinstance(name, str)]

    def losses(self) -> list[Loss]:
        effects = (each for each in self.root.get("effect") or () if isinstance(each, dict))
        count = sum(any(each[key] for key in each.keys() - READ_EFFECTS) for each in effects)
        videos = 1 if self.root["meta"].get("video") else 0
        return [
            Loss("effects", count, "Malody effects other than scroll speed were left out"),
            Loss("video", videos, "background videos were left out"),
        ]


class _Played(NamedTuple):
    """An entry of `note` that is only a sound."""

    row: float
    offset_ms: float
    sample: str
    volume: int
    origin: int


def read(source: Source) -> Song:
    root = parse(source)
    outline = validate(Outline, root, source)
    meta = outline.meta
    notices: list[Notice] = []
    keys = _keys(meta, outline.note, notices)
    placed, played = _entries(outline.note, keys, notices)

    tempo = read_tempo(outline.time, outline.effect, notices)
    music = _music(played, outline.note, meta.song.file)
    if music:
        tempo = replace(tempo, start_ms=0.0 - tempo.time_at(music.row) - music.offset_ms)
    notes = NoteTable.from_positions(tempo, placed)
    sounds = sorted(
        (tempo.time_at(each.row) + each.offset_ms, each.origin, each.sample, each.volume)
        for each in played
        if each is not music and each.sample
    )
    factors = read_effects(outline.effect, "scroll", notices).items()
    mode = _MODES.get(meta.mode, f"mode {meta.mode}")
    level = re.search(r"(?i)\bLv\.? ?(\d{1,3})\b", meta.version)
    chart = Chart(
        keys=keys,
        notes=notes,
        tempo=tempo,
        name=meta.version,
        level=float(level[1]) if level else number(meta.chartkit_level),
        style="" if keys else mode,
        creator=meta.creator,
        scroll=track_from_factors(
            tempo, max((note.end_ms for note in notes), default=0.0), factors
        ),
        sounds=tuple(Sound(time_ms, sample, volume) for time_ms, _, sample, volume in sounds),
        unplayable_reason="" if keys else f"it is a Malody {mode} chart; only key mode converts",
    )
    song = _song(meta, chart, music.sample if music else "", notices)
    origins = tuple(sound[1] for sound in sounds)
    return MalodyFile(song, source.text, root, music.origin if music else None, origins).attached()


def _song(meta: Meta, chart: Chart, audio: str, notices: list[Notice]) -> Song:
    info = meta.song
    title = info.titleorg or info.org.title or info.title
    artist = info.artistorg or info.org.artist or info.artist
    return Song(
        title=title,
        artist=artist,
        title_roman=info.title if info.title != title else "",
        artist_roman=info.artist if info.artist != artist else "",
        creator=meta.creator,
        preview_ms=meta.preview if 0 < meta.preview <= limits.SONG_MS else None,
        audio=audio,
        background=meta.background,
        charts=(chart,),
        notices=tuple(notices),
    )


def _keys(meta: Meta, entries: Sequence[Any], notices: list[Notice]) -> int:
    """The key count; 0 for the other modes, some of which have columns too."""
    if meta.mode != _KEY_MODE:
        return 0
    if meta.mode_ext.column:
        return meta.mode_ext.column
    columns = (entry.get("column") for entry in entries if isinstance(entry, dict))
    keys = max([4, *(column + 1 for column in columns if type(column) is int and column < 10)])
    message = f"the key count is missing; {keys} was taken from the notes"
    notices.append(Notice(Fault.GUESSED, message, "meta.mode_ext.column"))
    return keys


def _entries(
    entries: Sequence[Any], keys: int, notices: list[Notice]
) -> tuple[list[PlacedNote], list[_Played]]:
    placed: list[PlacedNote] = []
    played: list[_Played] = []
    lanes = {lane: lane for lane in range(keys)}
    for origin, entry in enumerate(entries, 1):
        try:
            row = end_row = syntax.row_of(entry["beat"])
            kind, detail = Kind.TAP, None
            if "sound" in entry:
                sample, volume = syntax.sample_of(entry), syntax.volume_of(entry)
                if _is_only_sound(entry, keys):
                    played.append(_Played(row, syntax.offset_of(entry), sample, volume, origin))
                    continue
                detail = Detail(sample, volume) if sample else None
            if entry.get("endbeat") is not None:
                kind, end_row = Kind.HOLD, max(syntax.row_of(entry["endbeat"]), row)
            lane = lanes.get(entry["column"]) if keys else 0
        except syntax.MALFORMED:
            message = "a note needs a beat such as [4, 1, 2], and a column or a sound"
            notices.append(Notice(Fault.SKIPPED_NOTE, message, f"note[{origin - 1}]"))
            continue
        if lane is None:
            message = f"there is no column {entry['column']!r:.20} in a chart of {keys} keys"
            notices.append(Notice(Fault.LANE_RANGE, message, f"note[{origin - 1}]"))
        else:
            placed.append((row, lane, kind, end_row, detail, origin))
    return placed, played


def _is_only_sound(entry: Json, keys: int) -> bool:
    if entry.get("type") in _SONG_TYPES:
        return True
    return all(entry.get(key) is None for key in ("column", *(() if keys else ("x", "index"))))


def _music(played: Sequence[_Played], entries: Sequence[Any], named: str) -> _Played | None:
    """The sound that is the song. Where keysounds are the music, none stands out."""
    typed = [each for each in played if entries[each.origin - 1].get("type") in _SONG_TYPES]
    for candidates in (
        typed,
        [each for each in played if named and each.sample == named],
        [each for each in played if each.offset_ms],
        [each for each in played if "offset" in entries[each.origin - 1]],
    ):
        if len(candidates) == 1:
            return candidates[0]
    return None


def read_effects(effects: Sequence[Any], key: str, notices: list[Notice]) -> dict[float, float]:
    """The values of one kind of effect, by row."""
    values = {}
    for index, effect in enumerate(effects):
        try:
            if isinstance(effect, dict) and effect.get(key) is not None:
                values[max(syntax.row_of(effect["beat"]), 0)] = syntax.number(effect[key])
        except syntax.MALFORMED:
            message = f"an effect needs a beat, and a number as its {key}"
            notices.append(Notice(Fault.SKIPPED, message, f"effect[{index}]"))
    return values


def bpm_of(entry: Any) -> float:
    bpm = entry["bpm"]
    return syntax.number(with_point(bpm) if isinstance(bpm, str) else bpm)


def _read_bpms(times: Sequence[Any], notices: list[Notice]) -> dict[float, float]:
    bpms: dict[float, float] = {}
    for index, entry in enumerate(times):
        position = f"time[{index}]"
        try:
            row, bpm = max(syntax.row_of(entry["beat"]), 0), bpm_of(entry)
        except syntax.MALFORMED:
            notices.append(Notice(Fault.SKIPPED, "a tempo needs a beat and a BPM", position))
            continue
        notices += comma_notices("the BPM", entry["bpm"], position)
        if entry.get("delay"):
            message = (
                "this tempo has a `delay`, whose meaning is not known, so it was not "
                "applied; check the sync"
            )
            notices.append(Notice(Fault.GUESSED, message, position))
        if bpm < SLOWEST_BPM:
            notices.append(Notice(Fault.BAD_BPM, f"a BPM of {bpm:g} is ignored", position))
            continue
        if row in bpms:
            notices.append(Notice(Fault.TIED_TIMING, "two tempos share a beat", position))
        bpms[row] = bpm
    if not bpms:
        notices.append(Notice(Fault.NO_TEMPO, "there is no BPM, so no tempo", "time"))
    elif 0 not in bpms:
        notices.append(Notice(Fault.LATE_SEED, "the first BPM comes after beat 0", "time"))
    return bpms


def read_tempo(times: Sequence[Any], effects: Sequence[Any], notices: list[Notice]) -> TempoMap:
    """The tempo map, with beat 0 at time 0."""
    bpms, signs = _read_bpms(times, notices), read_effects(effects, "sign", notices)
    meters = {row: meter_of_rows(n * ROWS_PER_BEAT) for row, n in signs.items() if n > 0}
    changes = merged_changes(bpms, meters, bpms[min(bpms)] if bpms else DEFAULT_BPM)
    return TempoMap(changes, seeded=0 in bpms)
