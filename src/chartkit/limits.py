"""How much chartkit accepts. Each limit is well above the largest real file of its kind."""

from __future__ import annotations

from chartkit.errors import LimitError

MB = 1024 * 1024

CHART_BYTES = 256 * MB
MEDIA_BYTES = 1024 * MB
UNPACKED_BYTES = 16 * 1024 * MB
# A packed chart over PACKED_BYTES may be at most this many times the size that it is stored at.
PACKED_BYTES, PACKED_RATIO = 16 * MB, 250
ARCHIVE_ENTRIES = 200_000
ARCHIVE_DEPTH = 3
FOLDER_DEPTH = 32
CHARTS = 256
RATES = 32  # In one conversion.
NOTES = 4_000_000
SONG_MS = 24 * 60 * 60 * 1000
AUDIO_SAMPLES = 2 * 60 * 60 * 48_000 * 2  # Two hours of stereo, to mix, transcode or rate.
MEASURES = 500_000
# Where even empty measures are written out, a song may have this many, and more for each note.
FREE_MEASURES, MEASURES_A_NOTE = 6_000, 20
# The same for the seconds of audio that are mixed from keysounds.
FREE_MIX_S, MIX_S_A_SOUND = 600, 10
SYNC_RANGE_MS = 250.0  # How far either way listening looks for an offset, unless told otherwise.
RAMP_STEPS = 20_000  # Tempo changes in a chart whose BPM ramps are each made one a step.


def check_length(time_ms: float, path: str = "") -> None:
    """Refuse something that happens further from the start of the audio than any song lasts."""
    check(abs(time_ms) / 1000, SONG_MS / 1000, "seconds of song", path)


def check_measures(measures: float, notes: int) -> None:
    """Refuse to write so many measures for so few notes that a tiny file would give a huge one."""
    limit = min(FREE_MEASURES + MEASURES_A_NOTE * notes, MEASURES)
    if not measures <= limit:
        raise LimitError(
            f"{measures:,.0f} measures is past the limit of {limit:,} for a song with so few notes "
            f"({notes:,}); look for a stray late note or a wrong BPM"
        )


def check(amount: float, limit: float, what: str, path: str = "") -> None:
    """Refuse an `amount` of `what` (a plural, such as "notes") that is past `limit`."""
    if not amount <= limit:  # Written this way round so that NaN is refused too.
        raise LimitError(f"{amount:,.0f} {what} is past the limit of {limit:,.0f}", path)
