"""Every format, by name, by suffix and by content."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable
from functools import cache
from importlib import import_module

import chartkit.formats
from chartkit.documents.source import Source
from chartkit.errors import ChartkitError
from chartkit.formats.base import Format
from chartkit.model import Song

# Several formats use .json. As a target, the suffix alone means this one.
_JSON_TARGET = "psych"


@cache
def all_formats() -> dict[str, Format]:
    packages = (
        entry.name for entry in pkgutil.iter_modules(chartkit.formats.__path__) if entry.ispkg
    )
    modules = (import_module(f"chartkit.formats.{name}") for name in sorted(packages))
    return {record.name: record for module in modules for record in module.FORMATS}


def target_formats() -> dict[str, Format]:
    """The formats that can be written."""
    return {name: record for name, record in all_formats().items() if not record.read_only}


def format_named(name: str) -> Format:
    try:
        return all_formats()[name.lower().removeprefix(".")]
    except KeyError:
        names = ", ".join(all_formats())
        raise ChartkitError(f"there is no format called {name!r}; choose from {names}") from None


def formats_with_suffix(suffix: str) -> list[Format]:
    return [record for record in all_formats().values() if suffix.lower() in record.suffixes]


def target_for_suffix(suffix: str) -> Format | None:
    """The format that a destination with this chart or archive suffix asks for."""
    suffix = suffix.lower()
    if suffix == ".json":
        return format_named(_JSON_TARGET)
    matches = [f for f in all_formats().values() if suffix and suffix in (*f.suffixes, f.archive)]
    return min(
        matches, key=lambda record: suffix not in (record.suffixes[0], record.archive), default=None
    )


def recognise(source: Source) -> Format | None:
    """The format of a file, by its content; None if it is no chart.

    The formats that its suffix suggests are asked first. A file that none claims still goes to the
    format of its suffix, whose reader can best say what is wrong with it. Any program writes .json.
    """
    likely = formats_with_suffix(source.suffix)
    others = (record for record in all_formats().values() if record not in likely)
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
        from chartkit.formats._json import parse

        parse(source)
    raise source.error(
        "this is not a chart in any format that chartkit knows (see `chartkit formats`)"
    )


def read(source: Source, name: str | None = None) -> Song:
    """Read one chart file, as the format called `name` or else the one that it looks like."""
    return (format_named(name) if name else detect(source)).read(source)
