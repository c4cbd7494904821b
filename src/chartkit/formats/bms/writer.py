"""Write BMS files, one a chart."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from contextlib import suppress

from chartkit.formats._beats import song_file
from chartkit.formats._sets import chart_stem
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.bms import LEGACY_ENCODINGS, SUFFIXES
from chartkit.formats.bms.attachment import BmsFile
from chartkit.formats.bms.body import Body, Carried, body
from chartkit.formats.bms.header import gauge_headers, headers
from chartkit.formats.bms.lanes import DECLARED_KEYS, POPN_SUFFIX, layout_for
from chartkit.formats.bms.rewrite import rewrite
from chartkit.formats.encodings import decode, detect_encoding
from chartkit.formats.text import Names, safe_name
from chartkit.model import Chart, Loss, Song

_POPN_KEYS = 9


def write(song: Song, options: WriteOptions) -> list[Written]:
    names, added = Names(), 0
    files: dict[str, bytes] = {}
    charts: dict[str, Sequence[Chart]] = {}
    losses: list[Loss] = []
    title = safe_name(song.title_roman or song.title, length=60)
    for chart in song.charts:
        file = chart.attachment if isinstance(chart.attachment, BmsFile) else None
        suffix = POPN_SUFFIX if chart.keys == _POPN_KEYS else ".bms"
        if file and file.suffix in SUFFIXES:
            suffix = file.suffix
        name = names.take(chart_stem(title, chart.name), suffix)
        path = options.path(name, only=len(song.charts) == 1)
        suffix = posixpath.splitext(path)[1].lower()
        if file:
            made = rewrite(song, chart, file, suffix, options.tolerance_ms, losses)
        else:
            made = _fresh(song, chart, suffix, options.tolerance_ms)
            losses.append(_volume_loss(chart))
        files[path] = _encoded("\r\n".join(made.lines), file.encoding if file else None)
        charts[path] = [chart]
        added += made.tempo_changes_added
    return [Written(files, charts, losses, added)]


def _fresh(song: Song, chart: Chart, suffix: str, tolerance_ms: float) -> Body:
    popn = suffix == POPN_SUFFIX
    layout = layout_for(chart.keys, chart.scratch, popn=popn)
    double = not popn and any(lane.startswith("2") for lane in layout.lanes)
    values = {"PLAYER": "3" if double else "1", **headers(song, chart), **gauge_headers(chart)}
    # The first line is empty, so that a player that does not know a byte order mark misses nothing.
    lines = ["", *(f"#{name} {value}" for name, value in values.items() if value)]
    if chart.keys in DECLARED_KEYS and not (chart.scratch or popn):
        lines.append(f"#{chart.keys}K")
    made = body(chart, layout, song_file(song, chart), tolerance_ms, Carried())
    return made._replace(lines=lines + made.lines)


def _volume_loss(chart: Chart) -> Loss:
    volumes = [note.detail.volume for note in chart.notes if note.detail and note.detail.sample]
    count = sum(volume != 100 for volume in volumes + [sound.volume for sound in chart.sounds])
    return Loss("volumes", count, "keysounds lost their own volume and play at full volume")


def _encoded(text: str, own: str | None) -> bytes:
    """Older players read only Shift-JIS. It is used unless that would change the text.

    A file has to be recognised as well: in a few bytes, Shift-JIS can pass for another encoding.
    """
    if own and text.isascii():
        return text.encode(own)
    for encoding in filter(None, (own, "cp932")):
        with suppress(UnicodeError):
            data = text.encode(encoding)
            if decode(data, detect_encoding(data, LEGACY_ENCODINGS)) == text:
                return data
    return text.encode("utf-8-sig", "replace")
