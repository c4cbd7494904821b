"""Convert, validate, lint and repair rhythm game charts, with every note kept in sync.

The names in `__all__` are the library. Each is imported on first use, which keeps start-up quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chartkit.api import convert, convert_each, load, load_all, save
    from chartkit.conversion.options import Options
    from chartkit.conversion.report import Result
    from chartkit.differences import Diff, diff
    from chartkit.errors import ChartkitError, ConvertError, LimitError, ReadError, WriteError
    from chartkit.listening import SyncResult, median_offset_ms, sync, sync_each
    from chartkit.model import (
        Chart,
        Detail,
        Event,
        Kind,
        Loss,
        LyricLine,
        Lyrics,
        Meter,
        Note,
        Pause,
        ScrollTrack,
        Side,
        Song,
        Sound,
        Speed,
        TempoChange,
        TempoMap,
        Warp,
        Word,
        Zoom,
        notes_from_rows,
        notes_from_times,
    )
    from chartkit.rules import Finding, Report, check_song, lint, lint_each, validate

__version__ = "0.2.0"
__all__ = [
    "Chart",
    "ChartkitError",
    "ConvertError",
    "Detail",
    "Diff",
    "Event",
    "Finding",
    "Kind",
    "LimitError",
    "Loss",
    "LyricLine",
    "Lyrics",
    "Meter",
    "Note",
    "Options",
    "Pause",
    "ReadError",
    "Report",
    "Result",
    "ScrollTrack",
    "Side",
    "Song",
    "Sound",
    "Speed",
    "SyncResult",
    "TempoChange",
    "TempoMap",
    "Warp",
    "Word",
    "WriteError",
    "Zoom",
    "check_song",
    "convert",
    "convert_each",
    "diff",
    "lint",
    "lint_each",
    "load",
    "load_all",
    "median_offset_ms",
    "notes_from_rows",
    "notes_from_times",
    "save",
    "sync",
    "sync_each",
    "validate",
]  # fmt: skip


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        homes = ("errors", "model", "api", "rules", "differences", "listening")
        for home in homes if name in __all__ else ():
            module = import_module(f"chartkit.{home}")
            if hasattr(module, name):
                return getattr(module, name)
        raise AttributeError(f"module 'chartkit' has no attribute {name!r}")
