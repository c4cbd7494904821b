"""SVG elements. Text from a chart goes through `text` or `tip`, and can never be markup."""

from __future__ import annotations

import re
from html import escape
from unicodedata import east_asian_width

# What XML cannot hold, and what would reverse or break the text around it.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# The width of a letter as a share of the font's size, with some to spare: a viewer picks the font.
_NARROW, _CAPITAL, _WIDE = 0.56, 0.7, 1.0
_LONGEST_TIP = 300


def number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def element(tag: str, content: str = "", **attributes: float | str) -> str:
    """`content` is markup. An underscore in an attribute's name stands for a hyphen."""
    spelled = "".join(
        f' {name.replace("_", "-")}="{value if isinstance(value, str) else number(value)}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{spelled}>{content}</{tag}>" if content else f"<{tag}{spelled}/>"


def text(words: str, x: float, y: float, fill: str, **attributes: float | str) -> str:
    return element("text", _escaped(words), x=x, y=y, fill=fill, **attributes)


def tip(words: str) -> str:
    """What a browser shows while the pointer rests on the element that holds this."""
    return element("title", _escaped(words[:_LONGEST_TIP]))


def _escaped(words: str) -> str:
    return escape(_UNSAFE.sub(" ", words), quote=False)


def width_of(words: str, size: float) -> float:
    return size * sum(
        _WIDE if east_asian_width(letter) in "WF" else _CAPITAL if letter.isupper() else _NARROW
        for letter in words
    )


def wrap(words: str, size: float, width: float, most: int = 1) -> list[str]:
    """At most `most` lines that fit `width`, ending in an ellipsis if there was more."""
    lines: list[str] = []
    rest = words.strip()
    while rest and len(lines) < most:
        count, used = 0, 0.0
        while count < len(rest) and (used := used + width_of(rest[count], size)) <= width:
            count += 1
        if count < len(rest) and len(lines) + 1 == most:
            return [*lines, rest[: max(count - 1, 1)].rstrip() + "…"]
        if count < len(rest) and (space := rest.rfind(" ", 0, count + 1)) > 0:
            count = space
        lines.append(rest[:count])
        rest = rest[count:].lstrip()
    return lines
