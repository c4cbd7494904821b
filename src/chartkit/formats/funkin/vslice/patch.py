"""Move a V-Slice song by the offset in its metadata file."""

from __future__ import annotations

from chartkit.documents.json_values import dict_of, tidy
from chartkit.documents.source import Source
from chartkit.formats.base import FileEdits
from chartkit.formats.funkin.vslice import Name
from chartkit.formats.funkin.vslice.layout import VSliceFile
from chartkit.model import Song


def shift(song: Song, source: Source) -> list[FileEdits]:
    file, name = VSliceFile.of(song), Name.of_chart(source.stem).file("metadata")
    beside = source.neighbour(name)
    if not (beside and file.metadata):
        raise source.error(f"{name}, which holds the offset, is missing")
    editor = file.metadata.editor()
    offsets = editor.root["offsets"] = dict_of(editor.root.get("offsets"))
    offsets["instrumental"] = tidy(file.offset_ms - song.retiming.shift_ms)
    return [(beside, editor.edits())]
