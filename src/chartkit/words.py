"""Wording that reports share."""


def counted(count: int, noun: str) -> str:
    """`1 note`, `1,200 notes`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
