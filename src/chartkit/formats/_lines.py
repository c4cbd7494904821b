"""Changes to a text by line number, for repairs that must leave every other line as it is."""

from __future__ import annotations

from collections.abc import Mapping

from chartkit.model import Notice


def line_of(notice: Notice) -> int:
    return notice.position if isinstance(notice.position, int) else 0


def with_lines(text: str, changes: Mapping[int, str | None]) -> str:
    """`text` with the lines of these numbers replaced, or for None removed."""
    lines = (changes.get(number, line) for number, line in enumerate(text.split("\n"), 1))
    return "\n".join(line for line in lines if line is not None)
