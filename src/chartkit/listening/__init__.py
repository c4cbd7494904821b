"""Listen to audio: how a chart lies on its music, and what a song's tempo is.

`attacks`, `rhythm`, `alignment` and `tempo` turn samples and note times into numbers. `measure`
applies them to songs, and `run` to whole packs. Importing this package loads numpy and FFmpeg.
"""

from chartkit.listening.report import SyncResult, median_offset_ms
from chartkit.listening.run import sync, sync_each

__all__ = ["SyncResult", "median_offset_ms", "sync", "sync_each"]
