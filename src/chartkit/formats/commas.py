"""Numbers that were typed with a decimal comma, such as 120,5. The games misread them."""

from __future__ import annotations

import re

from chartkit.model import Fault, Notice

WRITE_POINTS = "write a decimal point, so that the game reads it this way too"

# A whole part with a leading zero or with eight digits can only be the fraction of another number.
_WHOLE = r"[+-]?(?:0|[1-9][0-9]{0,6})"
_WITH_COMMA = re.compile(rf"\s*{_WHOLE},[0-9]+\s*")
_NUMBER = re.compile(rf"\s*(?:{_WHOLE}(?:,[0-9]+)?|[+-]?[0-9]*\.[0-9]*)\s*")
_THOUSANDS = re.compile(r"\s*[+-]?[1-9][0-9]{0,2},[0-9]{3}\s*")


def with_point(text: str) -> str:
    """`text` with a decimal point, if it is one number with a decimal comma."""
    return text.replace(",", ".") if _WITH_COMMA.fullmatch(text) else text


def may_be_thousands(text: str) -> bool:
    """Whether the comma could also mark thousands, as in 1,500."""
    return bool(_THOUSANDS.fullmatch(text))


def number_pairs(text: str) -> list[str]:
    """Each way to read `text` as two numbers with a comma between them, written with points."""
    parts = text.split(",", 4)
    halves = ((",".join(parts[:at]), ",".join(parts[at:])) for at in (1, 2))
    return [",".join(map(with_point, pair)) for pair in halves if all(map(_NUMBER.fullmatch, pair))]


def comma_notice(what: str, read_as: str, position: int | str | None, path: str = "") -> Notice:
    """`read_as` is the text with decimal points, or empty if it has more than one reading."""
    read_as = " ".join(read_as.split())
    if read_as:
        shown = read_as if len(read_as) <= 60 else f"{read_as[:57]}..."
        message = f"{what} has a decimal comma, which is misread in play; it was read as {shown}"
    else:
        message = f"{what} seems to have a decimal comma, but can be read in more than one way"
    return Notice(Fault.DECIMAL_COMMA, message, position, path=path)


def comma_notices(
    what: str, value: object, position: int | str | None, path: str = ""
) -> list[Notice]:
    """A notice if `value` is the text of one number with a decimal comma, and otherwise none."""
    if isinstance(value, str) and (read_as := with_point(value)) != value:
        return [comma_notice(what, read_as, position, path)]
    return []
