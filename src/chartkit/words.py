"""Wording that reports share, and lists of names as callers give them."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """`1 note`, `1,200 notes`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def name_list(names: str | Iterable[str]) -> tuple[str, ...]:
    """One string is one name, and not a name for each of its letters."""
    if isinstance(names, str):
        return (names,) if names else ()
    return tuple(names)
