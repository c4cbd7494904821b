"""Write an export, with each note, tempo change and lyric on a line of its own."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from chartkit.documents.changes import NoteChanges, changed_values
from chartkit.documents.edits import Edit
from chartkit.documents.json_values import encoded
from chartkit.documents.text import safe_name
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.native import MARKER, VERSION
from chartkit.formats.native.read import CHART_FIELDS, SONG_FIELDS, Export, Extras
from chartkit.model import LONG_KINDS, Attachment, Chart, Detail, LyricLine, Song, TempoMap

_inline = json.JSONEncoder(ensure_ascii=False).encode


class _Lines(list[str]):
    """A list whose items are JSON already."""


def write(song: Song, options: WriteOptions) -> list[Written]:
    path = options.path(f"{safe_name(song.title_roman or song.title)}.json", only=True)
    return [Written({path: encoded(_text(song))}, {path: song.charts})]


def patch(song: Song) -> list[Edit]:
    """A fix changes only notes and tempo, and in those only the fields that it has to."""
    file = Export.of(song)
    editor = file.json.editor()
    trees = (json.loads(_text(each))["charts"] for each in (file.original, song))
    charts = zip(file.original.charts, song.charts, editor.root["charts"], *trees, strict=True)
    for original, chart, stored, before, after in charts:
        if chart.tempo != original.tempo:
            stored["tempo"] = after["tempo"]
        old = dict(zip(original.notes, before["notes"], strict=True))
        new = dict(zip(chart.notes, after["notes"], strict=True))
        changes = NoteChanges(original.notes, chart.notes)
        for was, note in changes.kept():
            entry = stored["notes"][was.origin - 1]
            for key, value in changed_values(old[was], new[note]).items():
                entry[key] = value
                if value is None:
                    del entry[key]
        if original.notes:
            stored["notes"] = changes.arrange(stored["notes"], new.__getitem__)
    return editor.edits()


def _text(song: Song) -> str:
    root = {
        "format": MARKER,
        "version": VERSION,
        **{name: getattr(song, name) for name in SONG_FIELDS},
        "tags": song.tags,
        "stems": song.stems,
        **_extras(song.attachment),
        "lyrics": _Lines(_inline(_lyric(line)) for line in song.lyrics.lines),
        "charts": [_chart(chart) for chart in song.charts],
    }
    return _written(root, "") + "\n"


def _written(value: object, indent: str) -> str:
    inner = indent + "  "
    if not value or not isinstance(value, dict | list):
        return _inline(value)
    if isinstance(value, dict):
        items = [f"{_inline(key)}: {_written(item, inner)}" for key, item in value.items()]
    else:
        items = value if isinstance(value, _Lines) else [_written(item, inner) for item in value]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(items) + f"\n{indent}{closing}"


def _extras(attachment: Attachment | None) -> Mapping[str, Any]:
    return attachment.fields if isinstance(attachment, Extras) else {}


def _present(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _lyric(line: LyricLine) -> dict[str, Any]:
    words = [_present(word._asdict()) for word in line.words]
    optional = {"words": words or None, "end_ms": line.end_ms, "singer": line.singer or None}
    return {"time_ms": line.time_ms, "text": line.text, **_present(optional)}


def _records(items: tuple[Any, ...]) -> _Lines:
    """Named tuples whose fields the file has under the same names."""
    return _Lines(_inline(item._asdict()) for item in items)


def _chart(chart: Chart) -> dict[str, Any]:
    return {
        **{name: getattr(chart, name) for name in CHART_FIELDS},
        "refusal": chart.unplayable_reason,
        "side": chart.side,
        **_extras(chart.attachment),
        "tempo": _tempo(chart.tempo),
        "scroll": {"speeds": _records(chart.scroll.speeds), "zooms": _records(chart.scroll.zooms)},
        "events": _records(chart.events),
        "sounds": _records(chart.sounds),
        "notes": _notes(chart),
    }


def _tempo(tempo: TempoMap) -> dict[str, Any]:
    changes = (
        {
            "time_ms": tempo.segment_at_row(row).arrive_ms,
            "row": row,
            "bpm": bpm,
            **meter._asdict(),
            "restart_ms": restart_ms,
        }
        for row, bpm, meter, restart_ms in tempo.changes
    )
    return {
        "start_ms": tempo.start_ms,
        "seeded": tempo.seeded,
        "changes": _Lines(_inline(_present(change)) for change in changes),
        "stops": _records(tempo.stops),
        "delays": _records(tempo.delays),
        "warps": _records(tempo.warps),
    }


def _detail(detail: Detail) -> str:
    """The fields that differ from their defaults, ready to follow a note's others."""
    fields = {name: v for name, v in detail._asdict().items() if v != Detail._field_defaults[name]}
    return ", " + _inline(fields or {"volume": detail.volume})[1:-1]


def _notes(chart: Chart) -> _Lines:
    lines, written = _Lines(), cache(_detail)
    for time_ms, lane, kind, end_ms, row, end_row, detail, _ in chart.notes:
        line = f'{{"time_ms": {time_ms}, "lane": {lane}, "kind": "{kind}", "row": {row}'
        if kind in LONG_KINDS:
            line += f', "end_ms": {end_ms}, "end_row": {end_row}'
        lines.append(f"{line}{written(detail) if detail else ''}}}")
    return lines
