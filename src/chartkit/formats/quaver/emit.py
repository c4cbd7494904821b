"""Spell a tree as the game does, keeping the source's own lines wherever nothing changed."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

from chartkit.formats.quaver.syntax import Document, Entry
from chartkit.formats.text import utf8

_PLAIN = re.compile(r"-?[\w.$](?:[\w.,+() /-]*[\w.)])?", re.ASCII)
# Words that a YAML library would take for something other than text.
_TYPED = re.compile(r"(?i)[-+.\d].*|null|true|false|yes|no|on|off|y|n")
_LINE_ENDS = re.compile(r"(?<=[\n\x85\u2028\u2029])")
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


def render_over(document: Document, updates: Mapping[str, Any]) -> str:
    """`document` with some of its top-level keys changed, added or (for None) removed."""
    if not updates:
        return document.text
    if not document.key_lines:
        return _fields(changed(document.root, updates), "")
    lines = _LINE_ENDS.split(document.text.removesuffix("\n") + "\n")
    pieces = lines[: document.key_lines[0][1] - 1]
    for (key, first), (_, end) in pairwise([*document.key_lines, ("", len(lines))]):
        if key not in updates:
            pieces += lines[first - 1 : end - 1]
        elif updates[key] is not None:
            pieces.append(_over(key, updates[key], document.root[key], lines, first, end))
    added = {key: value for key, value in updates.items() if key not in document.root}
    return "".join(pieces) + render(added)


def _over(key: str, value: object, old: object, lines: Sequence[str], first: int, end: int) -> str:
    """A key that stood on lines `first` up to `end`. Items still in a list keep their lines."""
    if not (value and old and isinstance(value, list) and isinstance(old, list)):
        return _field(key, value, "")
    starts = [item.line for item in old]
    dashes = [_ITEM.match(lines[start - 1]) for start in starts]
    if not all(dashes) or not dashes[0] or len({first, *starts}) <= len(starts):
        return _field(key, value, "")
    spans = dict(zip(map(id, old), pairwise([*starts, end]), strict=True))
    pieces = [*lines[first - 1 : starts[0] - 1]]
    staying = set(map(id, value))
    comments = [  # Those of the items that are removed or written anew, the last first.
        (at, f"{found[1]}\n")
        for item, (start, stop) in reversed(spans.items())
        if item not in staying
        for at in reversed(range(start, stop))
        if (found := _COMMENT.search(lines[at - 1]))
    ]
    for item in value:
        span = spans.get(id(item))
        while span and comments and comments[-1][0] < span[0]:
            pieces.append(comments.pop()[1])
        pieces += lines[span[0] - 1 : span[1] - 1] if span else [_item(item, dashes[0][1])]
    return "".join([*pieces, *(comment for _, comment in reversed(comments))])
