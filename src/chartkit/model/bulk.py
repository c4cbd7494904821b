"""Work on many notes without the garbage collector getting in the way."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def in_bulk() -> Iterator[None]:
    """Put off garbage collection. This also serves as a decorator.

    A chart is a great many small tuples that all live until the song is done. Looking for cycles
    among them takes a third of the time and finds none.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
