"""Edit an .mc file to hold a changed chart."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

from chartkit.documents.changes import Changes, changed_values
from chartkit.documents.json_edits import JsonEditor
from chartkit.documents.json_values import Json
from chartkit.formats.base import WriteOptions
from chartkit.formats.malody import write
from chartkit.formats.malody.read import READ_EFFECTS, MalodyFile, bpm_of
from chartkit.formats.malody.syntax import MALFORMED, Entry, beat_of, offset_of, row_of, sound_entry
from chartkit.formats.sets import Patch
from chartkit.model import Chart, Note, TempoMap
from chartkit.model.tempo import ROWS_PER_BEAT
from chartkit.timing.fractions import share_at

# A stored beat this near its note's time still stands. The rest is left for the whole offset.
_SHARE_OF_TOLERANCE = 0.25


def patch(changes: Changes, file: MalodyFile, options: WriteOptions) -> Patch:
    song, chart, was, rate = changes.song, changes.chart, changes.retimed, changes.retiming.rate
    editor = JsonEditor(file.text)
    root = editor.root
    _update(root["meta"], write.meta(changes.original_song, was), write.meta(song, chart))

    tempo, added = chart.tempo, 0
    regridded = not tempo.is_timed_as(was.tempo)
    if regridded:
        done = write.fitted(song, chart, options.tolerance_ms)
        tempo, added = done.tempo, done.added
        root["time"] = write.time_entries(tempo)
    elif rate != 1:
        for entry in root.get("time") or ():
            with suppress(*MALFORMED):  # The reader has reported it.
                entry["bpm"] = bpm_of(entry) * rate
    # The fallback tempo of a file that has none would not follow a new rate.
    if not (was.tempo.seeded or regridded) and (tempo.seeded or rate != 1):
        root["time"] = [write.time_entries(tempo)[0], *(root.get("time") or ())]
    if regridded or chart.scroll != was.scroll:
        effects = _effects(root.get("effect") or [], chart, was.tempo, tempo)
        if effects or root.get("effect"):
            root["effect"] = effects

    audio = file.audio_of(song, chart)
    if audio != file.original.audio and (root["meta"].get("song") or {}).get("file"):
        root["meta"]["song"]["file"] = audio
    notes = _NoteList(root.get("note") or [], tempo, options.tolerance_ms * _SHARE_OF_TOLERANCE)
    if (entries := notes.edited(changes, file, audio)) or root.get("note"):
        root["note"] = entries
    return Patch(editor.edits(), tempo_changes_added=added)


def _update(stored: Json, before: Entry, after: Entry) -> None:
    """Change in `stored` what differs between two other mappings, and nothing else."""
    for key, value in changed_values(before, after).items():
        if value is None:
            stored.pop(key, None)
        elif isinstance(value, dict):
            stored[key] = stored.get(key) or {}
            _update(stored[key], before[key], value)
        else:
            stored[key] = value


def _effects(stored: list[Any], chart: Chart, old: TempoMap, tempo: TempoMap) -> list[Entry]:
    """Meters and scroll speeds written anew, among the other effects at their old times."""
    effects: list[Entry] = [*write.sign_entries(tempo), *write.scroll_entries(chart, tempo)]
    for effect in stored:
        with suppress(*MALFORMED):
            rest = {k: v for k, v in effect.items() if k not in READ_EFFECTS}
            if rest:
                time_ms = old.time_at(row_of(effect["beat"]))
                effects.append({"beat": _beat_at(tempo, time_ms, within_ms=1), **rest})
    return sorted(effects, key=lambda effect: row_of(effect["beat"]))


def _beat_at(tempo: TempoMap, time_ms: float, within_ms: float) -> list[int]:
    return beat_of(*share_at(tempo, time_ms, 0, ROWS_PER_BEAT, within_ms).as_integer_ratio())


class _NoteList(NamedTuple):
    """The `note` list, which holds the notes, the sounds and the song. Origins count from 1."""

    entries: list[Any]
    tempo: TempoMap
    within_ms: float

    def edited(self, changes: Changes, file: MalodyFile, audio: str) -> list[Any]:
        chart, original, entries = changes.chart, changes.original, self.entries
        if (chart.notes, self.tempo) != (changes.retimed.notes, changes.retimed.tempo):
            for old, note in changes.notes.kept():
                stored = self.entries[old.origin - 1]
                before = write.note_entry(old, stored["beat"], stored.get("endbeat", []))
                _update(stored, before, self._note_entry(note, stored))
            entries = changes.notes.arrange(entries, lambda note: self._note_entry(note, {}))

        sounds = [self.entries[origin - 1] for origin in file.sound_origins]
        if len(sounds) != len(chart.sounds):
            gone = set(map(id, sounds))
            new = (sound_entry(sound, self._beat(sound.time_ms)) for sound in chart.sounds)
            entries = [*new, *(entry for entry in entries if id(entry) not in gone)]
        elif (chart.sounds, self.tempo) != (original.sounds, original.tempo):
            for stored, was, sound in zip(sounds, original.sounds, chart.sounds, strict=True):
                beat = self._beat(sound.time_ms - offset_of(stored), stored["beat"])
                _update(stored, sound_entry(was, stored["beat"]), sound_entry(sound, beat))

        if file.song_origin:
            stored = self.entries[file.song_origin - 1]
            offset_ms = -self.tempo.time_at(row_of(stored["beat"]))
            if abs(offset_ms - offset_of(stored)) > 1e-6:
                stored["offset"] = round(offset_ms)
            if audio != file.original.audio:
                stored["sound"] = audio
        elif audio or round(self.tempo.start_ms):
            entries = [*entries, write.song_entry(audio, self.tempo.start_ms)]
        return entries

    def _beat(self, time_ms: float, stored: Any = None) -> Any:
        if stored and abs(self.tempo.time_at(row_of(stored)) - time_ms) <= self.within_ms:
            return stored
        return _beat_at(self.tempo, time_ms, self.within_ms)

    def _note_entry(self, note: Note, stored: Entry) -> Json:
        beat, end_beat = self._beat(note.time_ms, stored.get("beat")), stored.get("endbeat")
        if note.end_ms > note.time_ms:
            end_beat = self._beat(note.end_ms, end_beat)
        elif not end_beat or row_of(end_beat) > row_of(beat):
            end_beat = beat
        return write.note_entry(note, beat, end_beat)
