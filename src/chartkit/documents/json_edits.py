"""Change values in a JSON text, and leave the spacing and number style of all the others alone."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from chartkit.documents.edits import Edit

_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"\s*\{[ \t]*\n+([ \t]*)")
_CONTAINERS = {"{": dict, "[": list}
_CONTAINER_TYPES = frozenset(_CONTAINERS.values())


class _Member(NamedTuple):
    """Where an item of a list, or a key with its value, stands in the text."""

    key: str | None
    start: int
    value_start: int
    end: int


class _Match(NamedTuple):
    """The values of the members that stay, by index, and new members by the index they follow."""

    staying: dict[int, Any]
    added: dict[int, list[tuple[str | None, object]]]


class JsonEditor:
    """Change `root`, the parsed text, like any tree. `edits` then says where the text differs."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._start = len(text) - len(text.lstrip())
        self.root: dict[str, Any] = _DECODER.raw_decode(text, self._start)[0]
        self._indent = found[1] if (found := _INDENT.match(text)) else None
        # The objects and lists that were items of a list, and their places there. They are known
        # again by identity, so a list can lose or gain items without the others being rewritten.
        self._items: list[object] = []
        self._index_of: dict[int, int] = {}
        self._remember(self.root)

    def _remember(self, container: Any) -> None:
        is_list = type(container) is list
        for index, value in enumerate(container if is_list else container.values()):
            if type(value) in _CONTAINER_TYPES:
                if is_list:
                    self._items.append(value)
                    self._index_of[id(value)] = index
                self._remember(value)

    def edits(self) -> list[Edit]:
        return list(self._container_edits(self._start, self.root))

    def _members(self, start: int) -> tuple[list[_Member], list[object], int]:
        """The members of the object or list that opens at `start`, their values, and its end."""

        def skip_gap(at: int) -> int:
            gap = _GAP.match(text, at)
            return gap.end() if gap else at

        text, members, values = self.text, [], []
        at = skip_gap(start + 1)
        while text[at] not in "]}":
            key, key_end = _DECODER.raw_decode(text, at) if text[start] == "{" else (None, at)
            value, end = _DECODER.raw_decode(text, value_start := skip_gap(key_end))
            members.append(_Member(key, at, value_start, end))
            values.append(value)
            at = skip_gap(end)
        return members, values, at + 1

    def _container_edits(self, start: int, new: Any) -> Iterator[Edit]:
        text = self.text
        members, old, end = self._members(start)
        staying, added = (_match_keys if isinstance(new, dict) else self._match_items)(members, new)
        if not staying:
            if members or new:
                yield Edit(start, end, self._dump(new, start, multiline=True))
            return
        differing = [at for at, now in staying.items() if now is not old[at] and now != old[at]]
        del old  # A huge chart must not be in memory once for each level of nesting.

        def is_repeated(member: _Member) -> bool:
            """Of two values for one key only the last counts, and the first is left as it is."""
            return member.key is not None and member.key in new

        first = next(at for at, each in enumerate(members) if at in staying or is_repeated(each))
        opening = text[start + 1 : members[0].start]
        comma = text[members[0].end : members[1].start] if members[1:] else "," + opening

        def joined(values: Iterable[tuple[str | None, object]], like: _Member) -> str:
            multiline = "\n" in (opening if like.key is not None else text[like.start : like.end])
            colon = ": " if text[like.value_start - 1] == " " else ":"
            return comma.join(
                ("" if key is None else json.dumps(key) + colon)
                + self._dump(value, like.start, multiline)
                for key, value in values
            )

        if first or -1 in added:
            leading = joined(added[-1], members[0]) + comma if -1 in added else ""
            yield Edit(members[0].start, members[first].start, leading)
        for at, member in enumerate(members[first:], first):
            if at in added:
                yield Edit(member.end, member.end, comma + joined(added[at], member))
            elif at not in staying and not is_repeated(member):
                yield Edit(members[at - 1].end, member.end, "")
        for at in differing:
            _, member_start, value_start, member_end = members[at]
            if type(staying[at]) is _CONTAINERS.get(text[value_start]):
                yield from self._container_edits(value_start, staying[at])
            else:
                value = self._dump(staying[at], member_start, "\n" in opening)
                yield Edit(value_start, member_end, value)

    def _match_items(self, members: Sequence[_Member], items: list[Any]) -> _Match:
        indexes = [self._index_of.get(id(item), -1) for item in items]
        taken, last = set(indexes), -1
        staying: dict[int, Any] = {}
        added: dict[int, list[tuple[str | None, object]]] = {}
        for index, item in zip(indexes, items, strict=True):
            if index < 0 and last + 1 not in taken:  # A plain value, or a new item in a free place.
                index = last + 1
            if last < index < len(members):
                staying[last := index] = item
            else:
                added.setdefault(last, []).append((None, item))
        return _Match(staying, added)

    def _dump(self, value: object, at: int, multiline: bool) -> str:
        """A new value, indented as the line that holds character `at` is."""
        if self._indent is None or not multiline:
            return json.dumps(value, separators=(",", ":") if self._indent is None else None)
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        margin = line[: len(line) - len(line.lstrip())]
        return json.dumps(value, indent=self._indent).replace("\n", "\n" + margin)


def _match_keys(members: Sequence[_Member], new: dict[str, Any]) -> _Match:
    indexes = {member.key: at for at, member in enumerate(members)}
    staying = {indexes[key]: value for key, value in new.items() if key in indexes}
    added: list[tuple[str | None, object]] = [p for p in new.items() if p[0] not in indexes]
    return _Match(staying, {max(staying): added} if staying and added else {})
