"""The song clock, which smooths an audio device's steps, and a player's own offset from it."""

from __future__ import annotations

from bisect import bisect_left
from cmath import phase, rect
from collections import deque
from collections.abc import Sequence
from math import tau
from statistics import fmean, median
from typing import NamedTuple

from chartkit.errors import ChartkitError
from chartkit.model.tempo import beat_length

# Long enough to hold a prompt report, and too short for two real clocks to drift 1 ms apart.
_MEMORY_MS = 4000.0
# If every report of the last second lags by this much, the device dropped out and is behind.
_RECENT_MS, _DROPOUT_MS = 1000.0, 15.0
# The clock waits for a device that has said nothing for this long.
_STALLED_MS = 250.0
# A smaller correction is eased in, by running this share too fast or too slow.
_JUMP_MS, _EASING = 10.0, 0.02

BPM = 100.0
BEAT_MS = beat_length(BPM)
TAPS = 24
_WARM_UP, _FEWEST = 4, 8
_WIDEST_SPREAD_MS = 50.0
# A normal scatter's standard deviation, over its median distance from the middle.
_MEDIAN_TO_DEVIATION = 1.4826
# Equipment only ever adds delay, so a tap is taken for early only within this share of a beat.
_EARLY_SHARE = 0.25


class Instant(NamedTuple):
    """One frame's time: `song_ms` is what is heard and judged, and `video_ms` what is drawn."""

    song_ms: float
    video_ms: float


class SongClock:
    """Song time from the frames that a device has played.

    `now_ms` is always a reading of one steady timer, such as `time.perf_counter() * 1000`. It only
    fills the gaps between reports, so no error builds up. The latency and the offsets are in real
    milliseconds: how late the sound is heard, and how late the picture is seen.
    """

    def __init__(
        self,
        sample_rate: int,
        *,
        rate: float = 1.0,
        latency_ms: float = 0.0,
        audio_offset_ms: float = 0.0,
        video_offset_ms: float = 0.0,
        start_ms: float = 0.0,
    ) -> None:
        self.rate = rate
        self.paused = False
        self._frame_ms = 1000 / sample_rate
        self._late_ms = latency_ms + audio_offset_ms
        self._video_offset_ms = video_offset_ms
        self._reports: deque[tuple[float, float]] = deque()
        self.seek(start_ms)

    def seek(self, song_ms: float) -> int:
        """Wait at `song_ms` until it is heard. Returns the frame that the device must go to."""
        self._set(song_ms)
        self._from_ms = song_ms
        self._reports.clear()
        self._frame: int | None = None
        # How far the device's time is ahead of the timer: as measured, and as eased towards that.
        self._measured_ms = self._lead_ms = self._sampled_ms = 0.0
        return round(song_ms / self.rate / self._frame_ms)

    def pause(self) -> None:
        self.paused = True

    def resume(self) -> int:
        """Go on from where the clock stopped. Returns the frame that the device must go to."""
        self.paused = False
        return self.seek(self.now.song_ms)

    def report(self, frame: int, now_ms: float) -> None:
        """The device has got to `frame` of the audio as it is played; negative in a lead-in.

        Call it from the device's callback, or poll. A report can be late but never early, so the
        one that puts the device furthest ahead is the truest.
        """
        if frame == self._frame:
            return
        self._frame = frame
        reports, lead_ms = self._reports, frame * self._frame_ms - now_ms
        # Only reports that no later one beats are kept, so the first of any stretch is its best.
        while reports and reports[-1][1] <= lead_ms:
            reports.pop()
        reports.append((now_ms, lead_ms))
        while reports[0][0] < now_ms - _MEMORY_MS:
            reports.popleft()
        best = reports[0][1]
        recent = reports[bisect_left(reports, (now_ms - _RECENT_MS,))][1]
        self._measured_ms = recent if best - recent > _DROPOUT_MS else best

    def sample(self, now_ms: float) -> Instant:
        """Read the clock, once a frame. The value stays in `now` for everything else to use."""
        if self.paused or not self._reports:
            return self.now
        error_ms = self._measured_ms - self._lead_ms
        if self.now.song_ms > self._from_ms and abs(error_ms) < _JUMP_MS:
            most_ms = (now_ms - self._sampled_ms) * _EASING
            error_ms = min(max(error_ms, -most_ms), most_ms)
        self._lead_ms += error_ms
        self._sampled_ms = now_ms
        device_ms = min(now_ms, self._reports[-1][0] + _STALLED_MS) + self._lead_ms
        self._set(max((device_ms - self._late_ms) * self.rate, self.now.song_ms))
        return self.now

    def _set(self, song_ms: float) -> None:
        self.now = Instant(song_ms, song_ms + self._video_offset_ms * self.rate)


class Estimate(NamedTuple):
    """How late the taps were, how widely they scattered, and how many were used."""

    offset_ms: float
    spread_ms: float
    taps: int


def estimate_offset(taps_ms: Sequence[float], beat_ms: float = BEAT_MS) -> Estimate:
    """For beats at 0, `beat_ms` and so on. The first few taps and any wild ones are left out."""
    taps_ms = taps_ms[_WARM_UP:]
    if len(taps_ms) < _FEWEST:
        raise ChartkitError(f"at least {_WARM_UP + _FEWEST} taps are needed; nothing was saved")
    # Taps half a beat late fall either side of "nearest beat", so find their middle on a circle.
    middle_ms = phase(sum(rect(1, tau * tap / beat_ms) for tap in taps_ms)) / tau * beat_ms
    errors = [_wrapped(tap, middle_ms - beat_ms / 2, beat_ms) for tap in taps_ms]
    centre_ms = median(errors)
    spread_ms = _MEDIAN_TO_DEVIATION * median(abs(error - centre_ms) for error in errors)
    kept = [error for error in errors if abs(error - centre_ms) <= max(3 * spread_ms, 5)]
    if spread_ms > _WIDEST_SPREAD_MS or len(kept) < _FEWEST:
        raise ChartkitError("the taps were too uneven to trust; nothing was saved")
    return Estimate(_wrapped(fmean(kept), -_EARLY_SHARE * beat_ms, beat_ms), spread_ms, len(kept))


def _wrapped(time_ms: float, least_ms: float, beat_ms: float) -> float:
    return (time_ms - least_ms) % beat_ms + least_ms
