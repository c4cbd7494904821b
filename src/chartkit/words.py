"""Wording that reports share."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """`1 note`, `1,200 notes`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def name_list(names: str | Iterable[str]) -> tuple[str, ...]:
    """One string is one name, and not a name for each of its letters."""
    if isinstance(names, str):
        return (names,) if names else ()
    return tuple(names)


def clock(time_ms: float, places: int = 3) -> str:
    """`01:02.500` for 62,500 ms. With fewer `places`, the seconds are cut short."""
    total = round(time_ms)
    minutes, rest = divmod(abs(total), 60_000)
    fraction = f".{rest % 1000:03}"[: places + 1] if places else ""
    return f"{'-' if total < 0 else ''}{minutes:02}:{rest // 1000:02}{fraction}"


def early_or_late(offset_ms: float) -> str:
    """`12 ms early` for notes that need 12 ms added."""
    if not round(offset_ms):
        return "on time"
    return f"{abs(offset_ms):,.0f} ms {'early' if offset_ms > 0 else 'late'}"


def diff_lines(diff: str) -> list[str]:
    """A diff's lines for a person to read, without the marks that only `patch` needs."""
    return [line.removesuffix("\r") for line in diff.replace("\ufeff", "").split("\n")]
