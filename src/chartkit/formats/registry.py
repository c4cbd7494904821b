"""Every format: found by name, by suffix or by content, and described in a table."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import groupby
from typing import Any

from chartkit.documents.source import Source
from chartkit.errors import ChartkitError
from chartkit.formats import bms, clonehero, lrc, malody, midi, native, osu, quaver, stepmania
from chartkit.formats.base import Feature, Format
from chartkit.formats.funkin import codename, psych, vslice
from chartkit.model import Song

# Several formats use .json. As a target, the suffix alone means this one.
_JSON_TARGET = "psych"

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


FORMATS: dict[str, Format] = {
    record.name: record
    for package in (
        bms,
        clonehero,
        codename,
        lrc,
        malody,
        midi,
        native,
        osu,
        psych,
        quaver,
        stepmania,
        vslice,
    )
    for record in package.FORMATS
}


def target_formats() -> dict[str, Format]:
    """The formats that can be written."""
    return {name: record for name, record in FORMATS.items() if not record.read_only}


def choices(formats: dict[str, Format]) -> str:
    """The names to type, each with its game, since "qua" alone does not say that it is Quaver."""
    return ", ".join(f"{name} for {record.title}" for name, record in formats.items())


def format_named(name: str) -> Format:
    try:
        return FORMATS[name.lower().removeprefix(".")]
    except KeyError:
        names = choices(FORMATS)
        raise ChartkitError(f"there is no format called {name!r}; choose from {names}") from None


def formats_with_suffix(suffix: str) -> list[Format]:
    return [record for record in FORMATS.values() if suffix.lower() in record.suffixes]


def target_for_suffix(suffix: str) -> Format | None:
    """The format that a destination with this chart or archive suffix asks for."""
    suffix = suffix.lower()
    if suffix == ".json":
        return format_named(_JSON_TARGET)
    matches = [f for f in FORMATS.values() if suffix and suffix in (*f.suffixes, f.archive)]
    return min(
        matches, key=lambda record: suffix not in (record.suffixes[0], record.archive), default=None
    )


def recognise(source: Source) -> Format | None:
    """The format of a file, by its content; None if it is no chart.

    The formats that its suffix suggests are asked first. A file that none claims still goes to the
    format of its suffix, whose reader can best say what is wrong with it. Any program writes .json.
    """
    likely = formats_with_suffix(source.suffix)
    others = (record for record in FORMATS.values() if record not in likely)
    found = _claimant(likely, source) or _claimant(others, source)
    if found is None and likely and source.suffix != ".json":
        return target_for_suffix(source.suffix)
    return found


def _claimant(records: Iterable[Format], source: Source) -> Format | None:
    claims = [record for record in records if record.sniff(source)]
    if len({record.family for record in claims}) > 1:
        names = " or ".join(record.name for record in claims)
        raise source.error(f"this could be {names}; say which with --from")
    return claims[0] if claims else None


def detect(source: Source) -> Format:
    """The format of a file that is meant to be a chart."""
    if not source.data.strip():
        raise source.error("the file is empty")
    if found := recognise(source):
        return found
    for record in formats_with_suffix(source.suffix):
        if what := record.companion(source):
            raise source.error(f"this is {what}, not a chart; give the chart or its folder")
    if source.suffix == ".json":
        from chartkit.documents.json_values import parse  # Other formats never need JSON.

        parse(source)
    raise source.error(
        "this is not a chart in any format that chartkit knows (see `chartkit formats`)"
    )


def read(source: Source, name: str | None = None) -> Song:
    """Read one chart file, as the format called `name` or else the one that it looks like."""
    return (format_named(name) if name else detect(source)).read(source)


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
        for record in FORMATS.values()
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
        for record in FORMATS.values()
    ]


def _kept(record: Format) -> list[str]:
    return [name for feature, name in _SHOWN.items() if feature in record.keeps]


def _spans(numbers: Collection[int]) -> str:
    """`3-10, 12` for those numbers."""
    runs = groupby(enumerate(sorted(filter(None, numbers))), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans) or "-"
