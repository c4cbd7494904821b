"""Write MIDI files: a track for each chart, or the file that the song came from with its edits."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from chartkit.formats._lyrics import phrase_losses
from chartkit.formats._smf import Smf, Track, note_message, save, text_message
from chartkit.formats._smfbytes import FRET_TRACKS
from chartkit.formats._smfedit import LOUD, SOFT, Editor
from chartkit.formats._smftempo import GRID, sync_events
from chartkit.formats._ticks import Timeline, carried, has_only_charts_of, timelines
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.midi import reader
from chartkit.formats.midi.attachment import MidiChart, MidiSong
from chartkit.formats.midi.conventions import FIRST_PITCH, own_name
from chartkit.formats.midi.lyrics import lyric_tracks
from chartkit.formats.source import Source
from chartkit.formats.text import Names, one_line, safe_name, stem_of
from chartkit.model import Chart, Loss, Retiming, Song
from chartkit.model.compare import compare_notes
from chartkit.model.fit import Placed
from chartkit.model.retime import retime_lines


def write(song: Song, options: WriteOptions) -> list[Written]:
    name = safe_name(song.title or stem_of(song.path))
    kept, losses = song.attachment, []
    path = options.path(name + ".mid", only=True)
    if isinstance(kept, MidiSong):
        is_own = has_only_charts_of(kept.original, song)
        if is_own and (written := _rewritten(song, kept, path, options)):
            return [written]
        losses = kept.losses()

    stem, suffix = posixpath.splitext(path)
    names, files, charts, added = Names(), {}, {}, 0
    for line in timelines(song.charts or [Chart(1)], GRID, options.tolerance_ms):
        path = names.take(stem, suffix)
        files[path], charts[path] = _fresh(song, line), line.charts
        losses.append(line.meter_loss())
        added += line.added
    return [Written(files, charts, losses + phrase_losses(song.lyrics.lines, 0), added)]


def _fields(song: Song) -> dict[str, str]:
    return {name: one_line(getattr(song, name)) for name in reader.FIELDS}


def _field_events(fields: dict[str, str], mark: str = "") -> Track:
    texts = (f"{mark}{name}: {text}" for name, text in fields.items() if text)
    return [(0, text_message("text", text)) for text in texts]


def _label_events(line: Timeline) -> Track:
    return [(tick, text_message("marker", text)) for tick, text in line.labels()]


def _fresh(song: Song, line: Timeline) -> bytes:
    fields = _fields(replace(song, audio=line.charts[0].audio or song.audio))
    # A title such as PART BASS must not make a Clone Hero chart of the file.
    name = "" if fields["title"] in FRET_TRACKS else fields.pop("title")
    first = [(0, text_message("track_name", name)), *_field_events(fields)]
    step = line.clock.ticks_per_beat // 4
    tracks = [
        [*first, *sync_events(line), *_label_events(line)],
        *(
            _track(chart, placed, step)
            for chart, placed in zip(line.charts, line.placed, strict=True)
        ),
        *lyric_tracks(song.lyrics.lines, line.clock),
    ]
    return save(Smf(1, line.clock.ticks_per_beat, tracks))


def _track(chart: Chart, placed: Placed, step: int) -> Track:
    """A tap lasts a step, or until the next note of its lane. A hold as short as that is soft."""
    pitches = range(FIRST_PITCH, FIRST_PITCH + chart.keys)
    loud, soft, off = ([note_message(p, velocity) for p in pitches] for velocity in (LOUD, SOFT, 0))
    ons: Track = []
    offs: Track = []
    following = [max(placed.starts, default=0) + step] * chart.keys
    for note, start, end in zip(*map(reversed, (chart.notes, *placed)), strict=True):
        lane = note.lane
        if end > start:
            ons.append((start, (soft if end - start <= step else loud)[lane]))
        else:
            ons.append((start, loud[lane]))
            end = min(start + step, following[lane])
        offs.append((end, off[lane]))
        following[lane] = start
    # On one tick, offs must come before ons.
    return [(0, text_message("track_name", own_name(chart))), *offs[::-1], *ons[::-1]]


def _rewritten(song: Song, kept: MidiSong, path: str, options: WriteOptions) -> Written | None:
    """The song's own file with its edits; None if that would not read back as these charts."""
    original = kept.original
    fields, before = _fields(song), _fields(original)
    changed = {n: text for n, text in fields.items() if text != before[n]}
    is_same = (song.charts, song.lyrics, song.retiming) == (
        original.charts,
        original.lyrics,
        Retiming(),
    )
    if kept.data and is_same and not changed:
        return Written({path: kept.data}, {path: song.charts})

    line = carried(song, kept.timing.clock, kept.timing.tempo, GRID, options.tolerance_ms)
    smf, losses = _edited(song, kept, line, changed, options.in_place)
    data = save(smf)
    if options.in_place or _reads_as(song.charts, Source.of(path, data), options.tolerance_ms):
        return Written({path: data}, {path: song.charts}, losses, line.added)
    return None


def _edited(
    song: Song, kept: MidiSong, line: Timeline, fields: dict[str, str], in_place: bool
) -> tuple[Smf, list[Loss]]:
    smf = kept.smf
    new_lyrics = song.lyrics.lines != retime_lines(kept.original.lyrics.lines, song.retiming)
    if not in_place:  # New text is UTF-8, and a file can have only one encoding.
        smf = replace(smf, tracks=[list(track) for track in smf.tracks])
        for track, texts in zip(smf.tracks, kept.smf.texts, strict=True):
            for tick, kind, text, at in texts:
                track[at] = tick, text_message(kind, text)
    editor = Editor(smf, line)
    editor.put_tempo(kept.timing)
    for chart in kept.original.charts:
        assert isinstance(chart.attachment, MidiChart)
        editor.put_notes(chart.attachment.voice, chart)

    named = ((t.event, reader.FIELD_TEXT.fullmatch(t.text)) for t in kept.smf.texts[0])
    editor.drop(0, (at for at, found in named if found and found[1] in fields))
    # A karaoke player would show the text as lyrics unless it is marked as information.
    editor.add(0, _field_events(fields, "@I" if kept.lyric_events else ""))
    if not new_lyrics:
        return editor.result(), []
    for number, at in kept.lyric_events:
        editor.drop(number, [at])
    smf = editor.result()
    tracks = [*smf.tracks, *lyric_tracks(song.lyrics.lines, line.clock)]
    return replace(smf, type=smf.type or 1, tracks=tracks), phrase_losses(song.lyrics.lines, 0)


def _reads_as(charts: Sequence[Chart], source: Source, tolerance_ms: float) -> bool:
    found = [chart for chart in reader.read(source).charts if chart.notes]
    wanted = [chart for chart in charts if chart.notes]
    return len(found) == len(wanted) and all(
        (ours.keys, ours.side) == (theirs.keys, theirs.side)
        and compare_notes(ours.notes, theirs.notes, tolerance_ms).same
        for ours, theirs in zip(wanted, found, strict=True)
    )
