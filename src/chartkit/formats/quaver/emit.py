"""Spell a tree as the game does, keeping the source's own lines wherever nothing changed."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

from chartkit.documents.edits import Edit, LineEditor
from chartkit.formats.quaver.syntax import Document, Entry
from chartkit.formats.text import utf8

_PLAIN = re.compile(r"-?[\w.$](?:[\w.,+() /-]*[\w.)])?", re.ASCII)
# Words that a YAML library would take for something other than text.
_TYPED = re.compile(r"(?i)[-+.\d].*|null|true|false|yes|no|on|off|y|n")
_LINE_END = re.compile(r"[\n\x85\u2028\u2029]")
_COMMENT = re.compile(r"(?<!\S)(#.*)")
_ITEM = re.compile(r"( *)- +\S")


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
    if type(value) is int:
        return f"{_scalar(key)}: {value}\n"
    if value and isinstance(value, list):
        return f"{_scalar(key)}:\n" + "".join([_item(item, indent) for item in value])
    if value and isinstance(value, dict):
        return f"{_scalar(key)}:{_tag(value)}\n{indent}  {_fields(value, indent + '  ')}"
    return f"{_scalar(key)}:{_tag(value)} {_inline(value)}\n"


def _fields(entry: Mapping[str, Any], indent: str) -> str:
    return indent.join([_field(key, value, indent) for key, value in entry.items()])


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


def key_edits(document: Document, updates: Mapping[str, Any]) -> list[Edit]:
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
