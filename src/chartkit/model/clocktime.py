"""Song times as people read them."""


def clock(time_ms: float) -> str:
    """`01:02.500` for 62,500 ms."""
    total = round(time_ms)
    minutes, rest = divmod(abs(total), 60_000)
    return f"{'-' if total < 0 else ''}{minutes:02}:{rest // 1000:02}.{rest % 1000:03}"
