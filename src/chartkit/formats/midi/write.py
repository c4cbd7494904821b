"""Write MIDI files: a track for the tempo, one for each chart, and the lyrics."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import replace

from chartkit.documents.text import Names, one_line, safe_name, stem_of
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.midi.conventions import FIRST_PITCH, own_name
from chartkit.formats.midi.lyrics import lyric_tracks
from chartkit.formats.midi.read import FIELDS, MidiSong
from chartkit.formats.midifile import FRET_TRACKS
from chartkit.formats.midifile.editor import LOUD, SOFT
from chartkit.formats.midifile.events import Track
from chartkit.formats.midifile.tracks import (
    MIDI_GRID,
    MidiFile,
    note_message,
    save,
    sync_events,
    text_message,
)
from chartkit.formats.syllables import phrase_losses
from chartkit.model import Chart, Song
from chartkit.timing.fit import NoteTicks
from chartkit.timing.ticks import Timeline, timelines


def file_path(song: Song, options: WriteOptions) -> str:
    return options.path(safe_name(song.title or stem_of(song.path)) + ".mid", only=True)


def write(song: Song, options: WriteOptions) -> list[Written]:
    path = file_path(song, options)
    losses = song.attachment.losses() if isinstance(song.attachment, MidiSong) else []
    stem, suffix = posixpath.splitext(path)
    names, files, charts, added = Names(), {}, {}, 0
    for line in timelines(song.charts or [Chart(1)], MIDI_GRID, options.tolerance_ms):
        path = names.take(stem, suffix)
        files[path], charts[path] = _fresh(song, line), line.charts
        losses.append(line.meter_loss())
        added += line.added
    return [Written(files, charts, losses + phrase_losses(song.lyrics.lines, 0), added)]


def song_fields(song: Song) -> dict[str, str]:
    return {name: one_line(getattr(song, name)) for name in FIELDS}


def field_events(fields: Mapping[str, str | None], mark: str = "") -> Track:
    texts = (f"{mark}{name}: {text}" for name, text in fields.items() if text)
    return [(0, text_message("text", text)) for text in texts]


def _label_events(line: Timeline) -> Track:
    return [(tick, text_message("marker", text)) for tick, text in line.labels()]


def _fresh(song: Song, line: Timeline) -> bytes:
    fields = song_fields(replace(song, audio=line.charts[0].audio or song.audio))
    # A title such as PART BASS must not make a Clone Hero chart of the file.
    name = "" if fields["title"] in FRET_TRACKS else fields.pop("title")
    first = [(0, text_message("track_name", name)), *field_events(fields)]
    step = line.clock.ticks_per_beat // 4
    tracks = [
        [*first, *sync_events(line), *_label_events(line)],
        *(
            _track(chart, placed, step)
            for chart, placed in zip(line.charts, line.placed, strict=True)
        ),
        *lyric_tracks(song.lyrics.lines, line.clock),
    ]
    return save(MidiFile(1, line.clock.ticks_per_beat, tracks))


def _track(chart: Chart, placed: NoteTicks, step: int) -> Track:
    """A tap lasts a step, or until the next note of its lane. A hold as short as that is soft."""
    pitches = range(FIRST_PITCH, FIRST_PITCH + chart.keys)
    loud, soft, off = ([note_message(p, velocity) for p in pitches] for velocity in (LOUD, SOFT, 0))
    ons: Track = []
    offs: Track = []
    following = [max(placed.starts, default=0) + step] * chart.keys
    for lane, start, end in zip(*map(reversed, (chart.table.lanes, *placed)), strict=True):
        if end > start:
            ons.append((start, (soft if end - start <= step else loud)[lane]))
        else:
            ons.append((start, loud[lane]))
            end = min(start + step, following[lane])
        offs.append((end, off[lane]))
        following[lane] = start
    # On one tick, offs must come before ons.
    return [(0, text_message("track_name", own_name(chart))), *offs[::-1], *ons[::-1]]
