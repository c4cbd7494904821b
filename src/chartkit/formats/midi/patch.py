"""Edit the events of a MIDI file to hold a changed song."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from chartkit.documents.changes import changed_values
from chartkit.documents.source import Source
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.midi.lyrics import lyric_tracks
from chartkit.formats.midi.read import FIELD_TEXT, MidiChart, MidiSong, read
from chartkit.formats.midi.write import field_events, file_path, song_fields
from chartkit.formats.midifile.editor import MidiEditor
from chartkit.formats.midifile.tracks import MIDI_GRID, MidiFile, save, text_message
from chartkit.formats.syllables import phrase_losses
from chartkit.model import Chart, Loss, Retiming, Song
from chartkit.model.compare import TOLERANCE_MS, compare_notes
from chartkit.model.transform import retime_lines
from chartkit.timing.ticks import Timeline, has_only_charts_of, timeline_for_rewrite


def write_back(song: Song, options: WriteOptions) -> Written | None:
    """The song's own file with its edits; None if that would not read back as these charts."""
    file, path = song.attachment, file_path(song, options)
    if not isinstance(file, MidiSong) or not has_only_charts_of(file.original, song):
        return None
    original = file.original
    before = original.charts, original.lyrics, Retiming(), song_fields(original)
    if file.data and (song.charts, song.lyrics, song.retiming, song_fields(song)) == before:
        return Written({path: file.data}, {path: song.charts})
    # New text is UTF-8, and a file can have only one encoding.
    tracks = [list(track) for track in file.smf.tracks]
    for track, texts in zip(tracks, file.smf.texts, strict=True):
        for tick, kind, text, at in texts:
            track[at] = tick, text_message(kind, text)
    line = timeline_for_rewrite(
        song, file.timing.clock, file.timing.tempo, MIDI_GRID, options.tolerance_ms
    )
    data, losses = _edited(song, file, replace(file.smf, tracks=tracks), line)
    if not _reads_as(song.charts, Source.of(path, data), options.tolerance_ms):
        return None
    return Written({path: data}, {path: song.charts}, losses, line.added)


def patch(song: Song) -> bytes:
    file = MidiSong.of(song)
    line = timeline_for_rewrite(song, file.timing.clock, file.timing.tempo, MIDI_GRID, TOLERANCE_MS)
    return _edited(song, file, file.smf, line)[0]


def _edited(song: Song, file: MidiSong, smf: MidiFile, line: Timeline) -> tuple[bytes, list[Loss]]:
    editor = MidiEditor(smf, line)
    editor.put_tempo(file.timing)
    for chart in file.original.charts:
        editor.put_notes(MidiChart.of(chart).voice, chart)
    fields = changed_values(song_fields(file.original), song_fields(song))
    named = ((t.event, FIELD_TEXT.fullmatch(t.text)) for t in file.smf.texts[0])
    editor.drop(0, (at for at, found in named if found and found[1] in fields))
    # A karaoke player would show the text as lyrics unless it is marked as information.
    editor.add(0, field_events(fields, "@I" if file.lyric_events else ""))
    if song.lyrics.lines == retime_lines(file.original.lyrics.lines, song.retiming):
        return save(editor.result()), []
    for number, at in file.lyric_events:
        editor.drop(number, [at])
    smf = editor.result()
    tracks = [*smf.tracks, *lyric_tracks(song.lyrics.lines, line.clock)]
    return save(replace(smf, type=smf.type or 1, tracks=tracks)), phrase_losses(
        song.lyrics.lines, 0
    )


def _reads_as(charts: Sequence[Chart], source: Source, tolerance_ms: float) -> bool:
    found = [chart for chart in read(source).charts if chart.notes]
    wanted = [chart for chart in charts if chart.notes]
    return len(found) == len(wanted) and all(
        (ours.keys, ours.side) == (theirs.keys, theirs.side)
        and compare_notes(ours.notes, theirs.notes, tolerance_ms).same
        for ours, theirs in zip(wanted, found, strict=True)
    )
