"""Read a .qua file."""

from __future__ import annotations

from dataclasses import replace

from chartkit.documents.source import Source
from chartkit.errors import ReadError
from chartkit.formats._redlines import tempo_from_reds
from chartkit.formats.quaver.attachment import QuaFile
from chartkit.formats.quaver.objects import read_objects, read_sound, sample_names
from chartkit.formats.quaver.syntax import Entry, decimal_commas, parse
from chartkit.formats.quaver.timing import read_reds, read_scroll
from chartkit.model import LABEL, Chart, Event, Fault, Notice, Song, notes_from_times
from chartkit.model.notes import by_time

NO_AUDIO = "virtual"
# Modes may be given by number, in the order that the game gained them.
_KEYS_OF_MODE = {
    spelling: keys
    for number, keys in enumerate((4, 7, 1, 2, 3, 5, 6, 8, 9, 10), 1)
    for spelling in (str(number), f"keys{keys}")
}


def read(source: Source) -> Song:
    key_lines: dict[str, int] = {}
    try:
        document = parse(source)
        key_lines = dict(document.key_lines)
        song = _song(document.root, key_lines, decimal_commas(document.text))
    except ReadError as error:
        # An error that opens with a top-level key points at that key, not at the whole mapping.
        line = key_lines.get(error.message.partition(" ")[0], error.position)
        raise source.error(error.message, line) from None
    return QuaFile(song, document.text, document).attached()


def _song(root: Entry, key_lines: dict[str, int], notices: list[Notice]) -> Song:
    chart = _chart(root, notices)
    if root.number("QuaVersion") > 1:
        message = "QuaVersion is newer than 1, so the file may hold more than was read"
        notices.append(Notice(Fault.GUESSED, message, key_lines.get("QuaVersion")))
    audio, preview_ms = root.text("AudioFile"), root.bounded("SongPreviewTime")
    return Song(
        title=root.text("Title"),
        artist=root.text("Artist"),
        creator=chart.creator,
        album=root.text("Source"),
        genre=root.text("Genre"),
        tags=tuple(filter(None, map(str.strip, root.text("Tags").split(",")))),
        preview_ms=preview_ms if preview_ms > 0 else None,
        audio="" if audio.lower() == NO_AUDIO else audio,
        background=root.text("BackgroundFile"),
        banner=root.text("BannerFile"),
        charts=(chart,),
        notices=tuple(notices),
    )


def _chart(root: Entry, notices: list[Notice]) -> Chart:
    mode = root.text("Mode")
    if mode.lower() not in _KEYS_OF_MODE:
        raise ReadError(f"Mode must be Keys1 to Keys10, not {mode[:40] or 'missing'}", position=1)
    scratch = root.flag("HasScratchKey")
    keys = _KEYS_OF_MODE[mode.lower()] + scratch
    reds = read_reds(root, notices)
    timed = read_objects(root, keys, scratch, notices)
    tempo = tempo_from_reds(reds, sorted([note[0] for note in timed]))
    end_ms = max([note[3] for note in timed], default=0.0)
    samples = sample_names(root)
    sounds = (read_sound(entry, samples, notices) for entry in root.entries("SoundEffects"))
    labels = (
        Event(mark.bounded("StartTime"), LABEL, (mark.text("Note"),))
        for mark in root.entries("Bookmarks")
    )
    return Chart(
        keys=keys,
        notes=notes_from_times(tempo, timed),
        tempo=tempo if root.get("TimingPoints") else replace(tempo, seeded=False),
        name=root.text("DifficultyName"),
        creator=root.text("Creator"),
        scratch=scratch,
        scroll=read_scroll(root, reds, end_ms, notices),
        events=tuple(sorted(labels, key=by_time)),
        sounds=tuple(sorted(filter(None, sounds), key=by_time)),
    )
