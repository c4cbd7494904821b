"""The YAML of a .qua file: parsed into a tree of strings, and written as the game writes it.

The game reads each scalar as its field's type, so `Title: no` is text. Building the tree from the
parser's events avoids YAML's own typing, and takes half the time of `yaml.load`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple

import yaml
from yaml.reader import ReaderError

from chartkit.documents.edits import Edit, LineEditor
from chartkit.documents.source import Source
from chartkit.documents.text import comma_notices, may_be_thousands, utf8, with_point
from chartkit.errors import ReadError
from chartkit.model import Notice

_DEPTH = 32
# The game's serialiser does use aliases, for lists that notes share. They stay small.
_ALIASED_VALUES = 1_000_000
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_TRUE = ("true", "yes", "on", "y")
_COMMA_FIELD = re.compile(r"\b(\w*Time|Bpm|Multiplier|\w+Velocity): +['\"]?(-?\d+,\d+)")
_INT32 = float(2**31 - 1)
_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_PLAIN = re.compile(r"-?[\w.$](?:[\w.,+() /-]*[\w.)])?", re.ASCII)
# Words that a YAML library would take for something other than text.
_TYPED = re.compile(r"(?i)[-+.\d].*|null|true|false|yes|no|on|off|y|n")
_LINE_END = re.compile(r"[\n\x85\u2028\u2029]")
_COMMENT = re.compile(r"(?<!\S)(#.*)")
_ITEM = re.compile(r"( *)- +\S")


class Entry(dict[str, Any]):
    """A mapping as it was read. Its values are strings, None, lists and other entries."""

    __slots__ = ("line", "tag")
    line: int
    tag: str | None

    def error(self, key: str, expected: str) -> ReadError:
        found = self[key][:40] if isinstance(self[key], str) else "a list or mapping"
        return ReadError(f"{key} must be {expected}, not {found}", position=self.line)

    def text(self, key: str) -> str:
        value = self.get(key) or ""
        if not isinstance(value, str):
            raise self.error(key, "text")
        return value

    def flag(self, key: str) -> bool:
        return self.text(key).lower() in _TRUE

    def number(self, key: str) -> float:
        """A float, which may be infinite. The game leaves out zeros, and plays NaN as one."""
        text = self.get(key) or "0"
        try:
            value = float(text)
        except (ValueError, TypeError):
            if (read_as := with_point(self.text(key))) != text:
                if key.endswith("Time") and may_be_thousands(text):
                    raise self.error(key, "a number with no comma, decimal or other") from None
                return float(read_as)
            written = {".inf": "inf", "+.inf": "inf", "-.inf": "-inf", ".nan": "0"}
            if self.text(key).lower() not in written:
                raise self.error(key, "a number") from None
            value = float(written[text.lower()])
        return value if value == value else 0.0

    def bounded(self, key: str) -> float:
        """A time, an index or a volume."""
        value = self.number(key)
        if abs(value) > _INT32:
            raise self.error(key, "a number that fits in 32 bits")
        return value

    def entries(self, key: str) -> list[Entry]:
        items = self.get(key) or []
        if not isinstance(items, list) or not all(type(item) is Entry for item in items):
            raise ReadError(f"{key} must be a list of entries with fields", position=self.line)
        return items


class QuaDocument(NamedTuple):
    text: str
    root: Entry
    key_lines: list[tuple[str, int]]  # Empty where keys cannot be rewritten one by one.


def parse(source: Source) -> QuaDocument:
    text = source.text.rstrip("\0")
    try:
        parser = _Parser(text)
        root, key_lines = _build(iter(parser.get_event, None))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise source.error(f"broken YAML: {error.problem}", line) from None
    except (ReaderError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start()) + 1 if found else None
        raise source.error("broken YAML: it holds a control character", line) from None
    if not isinstance(root, Entry):
        raise source.error("this is not a Quaver chart: it has no keys such as HitObjects", 1)
    return QuaDocument(text, root, key_lines)


def decimal_commas(text: str) -> list[Notice]:
    """A notice for each number that has a decimal comma."""
    if not re.search(r",[0-9]", text):
        return []
    lines = enumerate(map(_COMMA_FIELD.search, text.split("\n")), 1)
    return [each for at, found in lines if found for each in comma_notices(found[1], found[2], at)]


def _build(events: Iterator[Any]) -> tuple[object, list[tuple[str, int]]]:
    """The first document's root, and the line of each of its keys."""
    top: list[Any] = []
    # The values of the open list or mapping; a mapping's keys and values take turns.
    values = top
    opened: list[tuple[list[Any], Any, int]] = []
    anchors: dict[str, tuple[Any, int]] = {}
    key_lines: list[tuple[str, int]] = []
    aliased = depth = 0
    by_key = True
    for count, event in enumerate(events):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value = event.value
            if depth == 1 and not len(values) % 2:
                key_lines.append((value, event.start_mark.line + 1))
                by_key = by_key and not event.start_mark.column
            values.append(None if value in _NULLS and not event.style else value)
            if event.anchor:
                anchors[event.anchor] = values[-1], 1 + len(value) // 16
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if depth > _DEPTH:
                raise _error("the YAML is nested too deeply", event)
            if not depth and event.flow_style:
                by_key = False
            opened.append((values, event, count + aliased))
            values, depth = [], depth + 1
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            outer, start, first = opened.pop()
            made = _entry(values, start) if kind is yaml.MappingEndEvent else values
            if start.anchor:
                anchors[start.anchor] = made, count + aliased - first
            values, depth = outer, depth - 1
            values.append(made)
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise _error(f"broken YAML: nothing is called *{event.anchor[:40]}", event)
            made, size = anchors[event.anchor]
            aliased += size
            if aliased > _ALIASED_VALUES:
                raise _error("the YAML's aliases repeat too much to be a chart", event)
            values.append(made)
        elif kind is yaml.DocumentEndEvent:
            by_key = by_key and not event.explicit
            break
    by_key = by_key and not anchors and len(dict(key_lines)) == len(key_lines)
    return (top[0] if top else None), key_lines if by_key else []


def _entry(values: list[Any], start: Any) -> Entry:
    pairs = iter(values)
    try:
        entry = Entry(zip(pairs, pairs))  # noqa: B905  The keyword makes this a third slower.
    except TypeError:
        raise _error("broken YAML: a key must be text", start) from None
    entry.line, entry.tag = start.start_mark.line + 1, start.tag
    return entry


def _error(message: str, event: Any) -> ReadError:
    return ReadError(message, position=event.start_mark.line + 1)


class Text(str):
    """A scalar that must stay text even if it looks like a number."""


def in_range(value: float) -> float:
    """`value`, or the nearest that the game's 32-bit fields hold."""
    return min(max(value, -2e9), 2e9)


def changed(entry: Mapping[str, Any], updates: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `entry` with other values. None removes a key, as the game does for zeros."""
    merged = {**entry, **updates}
    return {key: value for key, value in merged.items() if value is not None or key not in updates}


def _quoted(text: str) -> str:
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    whole = utf8(text).decode()
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in whole)
    return f'"{"".join(escaped)}"'


@lru_cache(maxsize=1024, typed=True)
def _scalar(value: object) -> str:
    if isinstance(value, str):
        typed = value.lower() == "null" or (isinstance(value, Text) and _TYPED.fullmatch(value))
        return value if _PLAIN.fullmatch(value) and not typed else _quoted(value)
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "~" if value is None else str(value).lower()


def _field(key: str, value: object, indent: str) -> str:
    """`key: value` and its line break, for a line that already has its indent."""
    if value and isinstance(value, list):
        return f"{_scalar(key)}:\n" + "".join([_item(item, indent) for item in value])
    if value and isinstance(value, dict):
        return f"{_scalar(key)}:{_tag(value)}\n{indent}  {_fields(value, indent + '  ')}"
    return f"{_scalar(key)}:{_tag(value)} {_inline(value)}\n"


def _fields(entry: Mapping[str, Any], indent: str) -> str:
    lines = []
    for key, value in entry.items():
        is_whole = type(value) is int  # Nearly all are, and they need no quotes.
        lines.append(f"{_scalar(key)}: {value}\n" if is_whole else _field(key, value, indent))
    return indent.join(lines)


def _item(item: object, indent: str) -> str:
    if item and isinstance(item, dict):
        return f"{indent}- {_fields(item, indent + '  ')}"
    if item and isinstance(item, list):
        return f"{indent}-\n" + "".join(_item(each, indent + "  ") for each in item)
    return f"{indent}- {_inline(item)}\n"


def _inline(value: object) -> str:
    if isinstance(value, list):
        return "[]"
    return "{}" if isinstance(value, dict) else _scalar(value)


def _tag(value: object) -> str:
    tag = value.tag if isinstance(value, Entry) else None
    return f" {tag}" if tag and re.fullmatch(r"!\w+", tag, re.ASCII) else ""


def render(fields: Mapping[str, Any]) -> str:
    """A whole file, less the fields that are None."""
    return _fields(changed({}, fields), "")


def key_edits(document: QuaDocument, updates: Mapping[str, Any]) -> list[Edit]:
    """The edits that change, add or (for None) remove some of a file's top-level keys."""
    if updates and not document.key_lines:
        return [Edit(0, len(document.text), _fields(changed(document.root, updates), ""))]
    editor = LineEditor(_LINE_END.split(document.text))
    after_last = len(editor.lines) + bool(editor.lines[-1])
    for (key, first), (_, end) in pairwise([*document.key_lines, ("", after_last)]):
        if key in updates and not _edit_items(editor, document.root[key], updates[key], first, end):
            editor.remove(range(first, end))
            editor.replace(first, *render({key: updates[key]}).splitlines())
    added = {key: value for key, value in updates.items() if key not in document.root}
    editor.insert_after(after_last - 1, render(added).splitlines())
    return editor.edits()


def _edit_items(editor: LineEditor, old: object, new: object, first: int, end: int) -> bool:
    """Edit the list on lines `first` up to `end` item by item, if each has lines of its own."""
    if not (new and old and isinstance(new, list) and isinstance(old, list)):
        return False
    lines, starts = editor.lines, [item.line for item in old]
    dashes = [_ITEM.match(lines[start - 1]) for start in starts]
    if not all(dashes) or not dashes[0] or len({first, *starts}) <= len(starts):
        return False
    spans = {
        id(item): range(*span) for item, span in zip(old, pairwise([*starts, end]), strict=True)
    }
    numbered: list[tuple[int, str]] = []
    for item in new:
        if span := spans.pop(id(item), None):
            numbered += ((number, lines[number - 1]) for number in span)
        else:
            numbered += ((0, line) for line in _item(item, dashes[0][1]).splitlines())
    editor.rewrite(range(starts[0], end), numbered, starts[0] - 1)
    for number in chain.from_iterable(spans.values()):  # An item's comments outlive it.
        editor.replace(number, *_COMMENT.findall(lines[number - 1]))
    return True
