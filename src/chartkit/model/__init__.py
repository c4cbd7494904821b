"""The canonical model that every format is read into and written from."""

from chartkit.model.lyrics import LyricLine, Lyrics, Word
from chartkit.model.notes import (
    CAMERA,
    JUDGED_KINDS,
    LABEL,
    LONG_KINDS,
    Detail,
    Event,
    Kind,
    Note,
    NoteColumns,
    NoteTable,
    Sound,
    notes_from_rows,
    notes_from_times,
)
from chartkit.model.notices import Fault, Loss, Notice
from chartkit.model.scroll import ScrollTrack, Speed, Zoom
from chartkit.model.song import Attachment, Chart, Retiming, Side, Song
from chartkit.model.tempo import Meter, Pause, TempoChange, TempoMap, Warp

__all__ = [
    "CAMERA", "JUDGED_KINDS", "LABEL", "LONG_KINDS", "Attachment", "Chart", "Detail", "Event",
    "Fault", "Kind", "Loss", "LyricLine", "Lyrics", "Meter", "Note", "NoteColumns", "NoteTable",
    "Notice", "Pause", "Retiming", "ScrollTrack", "Side", "Song", "Sound", "Speed", "TempoChange",
    "TempoMap", "Warp", "Word", "Zoom", "notes_from_rows", "notes_from_times",
]  # fmt: skip
