"""Write BMS files, one a chart."""

from __future__ import annotations

from contextlib import suppress

from chartkit.documents.encodings import decode, detect_encoding
from chartkit.formats._beats import song_file
from chartkit.formats._sets import Patch, chart_stem
from chartkit.formats.base import WriteOptions
from chartkit.formats.bms import LEGACY_ENCODINGS, SUFFIXES
from chartkit.formats.bms.attachment import BmsFile
from chartkit.formats.bms.body import Carried, body
from chartkit.formats.bms.header import gauge_headers, headers
from chartkit.formats.bms.lanes import DECLARED_KEYS, POPN_SUFFIX, layout_for
from chartkit.formats.text import safe_name
from chartkit.model import Chart, Loss, Song

_POPN_KEYS = 9


def file_name(song: Song, chart: Chart) -> str:
    suffix = POPN_SUFFIX if chart.keys == _POPN_KEYS else ".bms"
    if isinstance(chart.attachment, BmsFile) and chart.attachment.suffix in SUFFIXES:
        suffix = chart.attachment.suffix
    return chart_stem(safe_name(song.title_roman or song.title, length=60), chart.name) + suffix


def write_chart(song: Song, chart: Chart, options: WriteOptions) -> Patch:
    popn = options.suffix == POPN_SUFFIX
    layout = layout_for(chart.keys, chart.scratch, popn=popn)
    double = not popn and any(lane.startswith("2") for lane in layout.lanes)
    values = {"PLAYER": "3" if double else "1", **headers(song, chart), **gauge_headers(chart)}
    # The first line is empty, so that a player that does not know a byte order mark misses nothing.
    lines = ["", *(f"#{name} {value}" for name, value in values.items() if value)]
    if chart.keys in DECLARED_KEYS and not (chart.scratch or popn):
        lines.append(f"#{chart.keys}K")
    made = body(chart, layout, song_file(song, chart), options.tolerance_ms, Carried())
    return Patch.new_file(
        "\n".join(lines + made.lines), [_volume_loss(chart)], made.tempo_changes_added
    )


def _volume_loss(chart: Chart) -> Loss:
    volumes = [note.detail.volume for note in chart.notes if note.detail and note.detail.sample]
    count = sum(volume != 100 for volume in volumes + [sound.volume for sound in chart.sounds])
    return Loss("volumes", count, "keysounds lost their own volume and play at full volume")


def encode(text: str, chart: Chart) -> bytes:
    """Older players read only Shift-JIS. It is used unless that would change the text.

    A file has to be recognised as well: in a few bytes, Shift-JIS can pass for another encoding.
    """
    own = chart.attachment.encoding if isinstance(chart.attachment, BmsFile) else None
    text = text.replace("\n", "\r\n")
    if own and text.isascii():
        return text.encode(own)
    for encoding in filter(None, (own, "cp932")):
        with suppress(UnicodeError):
            data = text.encode(encoding)
            if decode(data, detect_encoding(data, LEGACY_ENCODINGS)) == text:
                return data
    return text.encode("utf-8-sig", "replace")
