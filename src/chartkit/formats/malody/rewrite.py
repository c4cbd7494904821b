"""Write a chart back over the .mc file that it came from, touching only what changed."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from chartkit.formats._beats import share_at
from chartkit.formats._json import Json, dump, indent_of
from chartkit.formats.malody.attachment import READ_EFFECTS, MalodyFile
from chartkit.formats.malody.entries import (
    MALFORMED,
    Entry,
    beat_of,
    offset_of,
    row_of,
    sound_entry,
)
from chartkit.formats.malody.layout import fitted, meta, note_entry, song_entry
from chartkit.formats.malody.timing import bpm_of, scroll_entries, sign_entries, time_entries
from chartkit.formats.text import utf8
from chartkit.model import Chart, Song, TempoMap
from chartkit.model.beats import ROWS_PER_BEAT
from chartkit.model.retime import retime_chart

# A stored beat this near its note's time still stands. The rest is left for the whole offset.
_SHARE_OF_TOLERANCE = 0.25


def rewrite(song: Song, chart: Chart, file: MalodyFile, tolerance_ms: float) -> tuple[bytes, int]:
    """The file, and how many tempo changes it gained."""
    was = retime_chart(file.original.charts[0], song.retiming)

    root = dict(file.root)
    root["meta"] = _patched(root["meta"], meta(file.baseline(song), was), meta(song, chart))

    tempo, added = chart.tempo, 0
    regridded = not tempo.is_timed_as(was.tempo)
    if regridded:
        done = fitted(song, chart, tolerance_ms)
        tempo, added = done.tempo, done.added
        root["time"] = time_entries(tempo)
    elif song.retiming.rate != 1 and root.get("time"):
        root["time"] = [_faster(entry, song.retiming.rate) for entry in root["time"]]
    # The fallback tempo of a file that has none would not follow a new rate.
    if not (was.tempo.seeded or regridded) and (tempo.seeded or song.retiming.rate != 1):
        root["time"] = [time_entries(tempo)[0], *(root.get("time") or ())]
    if regridded or chart.scroll != was.scroll:
        effects = _effects(root.get("effect") or [], chart, was.tempo, tempo)
        if effects or root.get("effect"):
            root["effect"] = effects

    audio = file.audio_of(song, chart)
    if audio != file.original.audio and (root["meta"].get("song") or {}).get("file"):
        root["meta"] = _patched(root["meta"], {"song": {}}, {"song": {"file": audio}})
    slots = _Slots(file, tempo, tolerance_ms * _SHARE_OF_TOLERANCE)
    slots.place_notes(chart, was)
    slots.place_sounds(chart)
    slots.place_song(audio)
    if (entries := slots.entries()) or root.get("note"):
        root["note"] = entries
    if root == file.root:
        return utf8(file.text), 0
    ending = b"\n" if file.text.endswith("\n") else b""
    return dump(root, indent_of(file.text)) + ending, added


def _patched(stored: Entry, before: Entry, after: Entry) -> Json:
    """`stored` with the differences between two other mappings, and nothing else, changed."""
    result = dict(stored)
    for key in {**before, **after}:
        if key not in after:
            result.pop(key, None)
        elif isinstance(after[key], dict) and after[key] != before[key]:
            result[key] = _patched(stored.get(key) or {}, before[key], after[key])
        elif after[key] != before.get(key):
            result[key] = after[key]
    return result


def _faster(entry: Any, rate: float) -> Any:
    with suppress(*MALFORMED):  # The reader has reported it.
        return {**entry, "bpm": bpm_of(entry) * rate}
    return entry


def _effects(stored: list[Any], chart: Chart, old: TempoMap, tempo: TempoMap) -> list[Entry]:
    """Meters and scroll speeds written anew, among the other effects at their old times."""
    effects: list[Entry] = [*sign_entries(tempo), *scroll_entries(chart, tempo)]
    for effect in stored:
        with suppress(*MALFORMED):
            rest = {k: v for k, v in effect.items() if k not in READ_EFFECTS}
            if rest:
                time_ms = old.time_at(row_of(effect["beat"]))
                effects.append({"beat": _beat_at(tempo, time_ms, within_ms=1), **rest})
    return sorted(effects, key=lambda effect: row_of(effect["beat"]))


def _beat_at(tempo: TempoMap, time_ms: float, within_ms: float) -> list[int]:
    return beat_of(*share_at(tempo, time_ms, 0, ROWS_PER_BEAT, within_ms).as_integer_ratio())


class _Slots:
    """The `note` list under change: what stands where each entry stood, by its origin."""

    def __init__(self, file: MalodyFile, tempo: TempoMap, within_ms: float) -> None:
        self._file, self._tempo, self._within_ms = file, tempo, within_ms
        self._slots: list[list[Entry]] = [[]]
        self._slots += ([entry] for entry in file.root.get("note") or ())

    def entries(self) -> list[Entry]:
        return [entry for slot in self._slots for entry in slot]

    def _beat(self, time_ms: float, stored: Any = None) -> Any:
        if stored and abs(self._tempo.time_at(row_of(stored)) - time_ms) <= self._within_ms:
            return stored
        return _beat_at(self._tempo, time_ms, self._within_ms)

    def place_notes(self, chart: Chart, was: Chart) -> None:
        if (chart.notes, self._tempo) == (was.notes, was.tempo):
            return
        unclaimed = {note.origin: note for note in was.notes}
        at = 0
        for note in chart.notes:
            old = unclaimed.pop(note.origin, None)
            stored: Mapping[str, Any] = self._slots[note.origin][0] if old else {}
            beat = self._beat(note.time_ms, stored.get("beat"))
            end_beat = stored.get("endbeat")
            if note.end_ms > note.time_ms:
                end_beat = self._beat(note.end_ms, end_beat)
            elif not end_beat or row_of(end_beat) > row_of(beat):
                end_beat = beat
            fields = note_entry(note, beat, end_beat)
            if old:
                at, before = note.origin, note_entry(old, stored["beat"], stored.get("endbeat", []))
                self._slots[at][0] = _patched(stored, before, fields)
            else:
                self._slots[at].append(fields)
        for origin in unclaimed:
            del self._slots[origin][0]

    def place_sounds(self, chart: Chart) -> None:
        origins, original = self._file.sound_origins, self._file.original.charts[0]
        if (chart.sounds, self._tempo) == (original.sounds, original.tempo):
            return
        if len(origins) != len(chart.sounds):
            for origin in origins:
                del self._slots[origin][0]
            self._slots[0] += (
                sound_entry(sound, self._beat(sound.time_ms)) for sound in chart.sounds
            )
            return
        for origin, old, sound in zip(origins, original.sounds, chart.sounds, strict=True):
            stored = self._slots[origin][0]
            beat = self._beat(sound.time_ms - offset_of(stored), stored["beat"])
            before = sound_entry(old, stored["beat"])
            self._slots[origin][0] = _patched(stored, before, sound_entry(sound, beat))

    def place_song(self, audio: str) -> None:
        origin = self._file.song_origin
        if origin is None:
            if audio or round(self._tempo.start_ms):
                self._slots[-1].append(song_entry(audio, self._tempo.start_ms))
            return
        stored = self._slots[origin][0]
        offset_ms = -self._tempo.time_at(row_of(stored["beat"]))
        moved = abs(offset_ms - offset_of(stored)) > 1e-6
        offset = {"offset": round(offset_ms)} if moved else {}
        renamed = {"sound": audio} if audio != self._file.original.audio else {}
        self._slots[origin][0] = {**stored, **offset, **renamed}
