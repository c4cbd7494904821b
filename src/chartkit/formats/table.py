"""What each format can hold, as the facts behind `chartkit formats` and the table in the docs."""

from __future__ import annotations

from collections.abc import Collection
from itertools import groupby
from typing import Any

from chartkit.formats.base import Feature, Format
from chartkit.formats.registry import all_formats

_SHOWN = {
    Feature.ROLLS: "rolls",
    Feature.LIFTS: "lifts",
    Feature.MINES: "mines",
    Feature.FAKES: "fakes",
    Feature.KEYSOUNDS: "keysounds",
    Feature.HIT_SOUNDS: "hit sounds",
    Feature.NOTE_TYPES: "note types",
    Feature.SIDES: "sides",
    Feature.METERS: "meters",
    Feature.SCROLL: "scroll speeds",
    Feature.ZOOM: "field zoom",
    Feature.EVENTS: "events",
    Feature.LABELS: "labels",
    Feature.LYRICS: "lyrics",
}
HEADINGS = ("Name", "Game", "Files", "Keys", "Besides taps, holds and tempo changes")


def describe_formats() -> list[dict[str, Any]]:
    return [
        {
            "name": record.name,
            "title": record.title,
            "read_only": record.read_only,
            "suffixes": record.suffixes,
            "archive": record.archive or None,
            "keys": list(record.keys),
            "extra_keys": list(record.extra_keys),
            "keeps": _kept(record),
            "audio": record.audio,
        }
        for record in all_formats().values()
    ]


def format_rows() -> list[tuple[str, ...]]:
    return [
        (
            record.name,
            record.title + (" (read only)" if record.read_only else ""),
            " ".join(filter(None, (*record.suffixes, record.archive))),
            _spans(record.keys) + ("*" if record.extra_keys else ""),
            (", ".join(_kept(record)) or "nothing") if record.keys else "no notes; lyrics only",
        )
        for record in all_formats().values()
    ]


def _kept(record: Format) -> list[str]:
    return [name for feature, name in _SHOWN.items() if feature in record.keeps]


def _spans(numbers: Collection[int]) -> str:
    """`3-10, 12` for those numbers."""
    runs = groupby(enumerate(sorted(filter(None, numbers))), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans) or "-"
