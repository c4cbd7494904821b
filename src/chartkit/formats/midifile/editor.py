"""Put a song's edits into the MIDI file that it came from, and leave every other event alone."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from chartkit.documents.changes import NoteChanges
from chartkit.formats.midifile.events import Track
from chartkit.formats.midifile.tracks import (
    MidiFile,
    MidiNote,
    MidiTiming,
    note_message,
    sync_events,
)
from chartkit.model import LONG_KINDS, Chart
from chartkit.timing.fit import NoteTicks
from chartkit.timing.ticks import Timeline

LOUD = 100
SOFT = 40  # Where a convention heeds velocity, this makes a hold of however short a note.


@dataclass(frozen=True)
class ChartTrack:
    """Where the notes of one chart are in a MIDI file."""

    keys: Mapping[int, MidiNote]  # By the origin of each note.
    track: int  # For new notes, which take their lane's pitch.
    pitches: Sequence[int]
    tail_ms: float = 0.0  # How much longer a hold is written than it is played.


class MidiEditor:
    """Collects the events to drop and to add, by track."""

    def __init__(self, smf: MidiFile, line: Timeline) -> None:
        self._smf = smf
        self._line = line
        self._dropped: list[set[int]] = [set() for _ in smf.tracks]
        # Added events go before or after the file's own of the same tick.
        self._before: list[Track] = [[] for _ in smf.tracks]
        self._after: list[Track] = [[] for _ in smf.tracks]
        self._division = smf.division

    def drop(self, track: int, events: Iterable[int]) -> None:
        self._dropped[track].update(events)

    def add(self, track: int, events: Track) -> None:
        self._after[track] += events

    def put_tempo(self, read: MidiTiming) -> None:
        line = self._line
        if line.clock != read.clock:
            self._division = line.clock.ticks_per_beat
            for number, track in enumerate(self._smf.tracks):
                kinds = ("set_tempo", "time_signature")
                self.drop(number, (at for at, (_, m) in enumerate(track) if m.type in kinds))
            self.add(0, sync_events(line))
        elif not read.tempo.seeded and any(chart.tempo.seeded for chart in line.charts):
            seed = [event for event in sync_events(line) if event[1].type == "set_tempo"][:1]
            # In a file of type 2, each track is a sequence with a tempo of its own.
            for number, track in enumerate(self._smf.tracks[: None if self._smf.type == 2 else 1]):
                if not any(tick == 0 and m.type == "set_tempo" and m.tempo for tick, m in track):
                    self.add(number, seed)

    def put_notes(self, voice: ChartTrack, original: Chart) -> None:
        """Make the notes of `original` those that it has now, or none if it was left out."""
        now = zip(self._line.charts, self._line.placed, strict=True)
        chart, placed = next(
            (pair for pair in now if pair[0].attachment is original.attachment),
            (Chart(0), NoteTicks([], [])),
        )
        clock, move = self._line.clock, self._line.move
        kept = set()
        changes = NoteChanges(original.notes, chart.notes)
        for (old, note), start, end in zip(changes, *placed, strict=True):
            key = voice.keys.get(note.origin)
            is_long = note.kind in LONG_KINDS
            if is_long and voice.tail_ms:
                end = clock.tick_at(note.end_ms + voice.tail_ms)
            is_unmoved = key and move(key.tick) == start and (not is_long or move(key.end) == end)
            if old and is_unmoved and (old.lane, old.kind) == (note.lane, note.kind):
                kept.add(note.origin)
                continue
            if key and old and not is_long and old.kind == note.kind:
                end = start + move(key.end) - move(key.tick)
            elif not is_long:
                end = start + 1
            track, channel = (key.track, key.channel) if key else (voice.track, 0)
            pitch = key.pitch if key and old and old.lane == note.lane else voice.pitches[note.lane]
            velocity = SOFT if is_long else LOUD
            is_short_hold = is_long and end - start <= clock.ticks_per_beat
            if key and old and old.kind == note.kind and not is_short_hold:
                velocity = key.velocity
            self._after[track].append((start, note_message(pitch, velocity, channel)))
            self._before[track].append((max(end, start + 1), note_message(pitch, 0, channel)))
        for origin in voice.keys.keys() - kept:
            self.drop(voice.keys[origin].track, voice.keys[origin].events)

    def result(self) -> MidiFile:
        move, tracks = self._line.move, []
        for track, dropped, before, after in zip(
            self._smf.tracks, self._dropped, self._before, self._after, strict=True
        ):
            # A lead-in goes after the names and settings at the start.
            timed = ("note_on", "note_off", "lyrics", "text", "marker")
            own = [
                (move(tick) if tick or message.type in timed else 0, message)
                for at, (tick, message) in enumerate(track)
                if at not in dropped
            ]
            tracks.append([*before, *own, *after])
        return replace(self._smf, division=self._division, tracks=tracks)
