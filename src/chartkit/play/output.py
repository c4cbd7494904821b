"""Sound out, and the song clock that follows it. Importing this loads numpy and miniaudio."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from threading import Lock
from time import perf_counter

import miniaudio
import numpy as np

from chartkit.play.clock import Instant, SongClock
from chartkit.songs.audio import DEFAULT_RATE, Audio, resample

# Python fills each buffer, and may be kept waiting for several milliseconds first.
_BUFFER_MS, _BUFFERS = 20, 3
# A device that has asked for nothing in this long was unplugged.
_GONE_MS = 2000.0
BACKENDS = [each for each in miniaudio.Backend if each.name not in ("NULL", "CUSTOM")]


def timer_ms() -> float:
    return perf_counter() * 1000


class Playback:
    """Plays `audio` and keeps song time. With no audio or no device, the timer stands in for one.

    It waits at 0 until the first `seek`. `silence` says why there is no sound, if there is none.
    """

    def __init__(
        self,
        audio: Audio | None,
        *,
        rate: float = 1.0,
        audio_offset_ms: float = 0.0,
        video_offset_ms: float = 0.0,
        timer: Callable[[], float] = timer_ms,
    ) -> None:
        self._timer = timer
        self._sample_rate = audio.rate if audio else DEFAULT_RATE
        self._lock = Lock()
        self._frame: int | None = None  # The next to be played. None while stopped.
        self._reports: list[tuple[int, float]] = []
        self._heard_from_ms = self._sampled_ms = timer()
        self._device = None
        self.silence = "no audio file"
        if audio:
            self._samples = resample(audio, audio.rate, rate).samples()
            self._device = self._open()
            self.silence = "" if self._device else "no audio device"
        self.clock = SongClock(
            self._sample_rate,
            rate=rate,
            # A buffer is heard once those before it have been played.
            latency_ms=_BUFFER_MS * (_BUFFERS - 1) if self._device else 0,
            audio_offset_ms=audio_offset_ms,
            video_offset_ms=video_offset_ms,
        )

    def _open(self) -> miniaudio.PlaybackDevice | None:
        stream = self._stream()
        next(stream)
        try:
            with _without_stderr():
                device = miniaudio.PlaybackDevice(
                    miniaudio.SampleFormat.FLOAT32,
                    nchannels=self._samples.shape[1],
                    sample_rate=self._sample_rate,
                    buffersize_msec=_BUFFER_MS,
                    callback_periods=_BUFFERS,
                    backends=BACKENDS,
                    app_name="chartkit",
                )
                device.start(stream)
        except miniaudio.MiniaudioError:
            return None
        return device

    def _stream(self) -> Generator[bytes, int, None]:
        """Runs on the device's thread, which sends how many frames it wants."""
        count = yield b""
        while True:
            block = np.zeros((count, self._samples.shape[1]), np.float32)
            with self._lock:
                self._heard_from_ms = self._timer()
                if (first := self._frame) is not None:
                    self._reports.append((first, self._heard_from_ms))
                    self._frame = first + count
                    music = self._samples[max(first, 0) : max(first + count, 0)]
                    block[max(-first, 0) :][: len(music)] = music
            count = yield block.tobytes()

    def sample(self) -> Instant:
        """This frame's time."""
        with self._lock:
            reports, self._reports = self._reports, []
        now_ms = self._timer()
        if self._device and now_ms - self._sampled_ms > _GONE_MS / 4:
            # We were held up, as by a window being dragged, and the device's thread with us.
            self._heard_from_ms = now_ms
        self._sampled_ms = now_ms
        if self._device and now_ms - self._heard_from_ms > _GONE_MS:
            self.close()
            self.silence = "the audio device stopped"
            self.seek(self.clock.now.song_ms)
        if not self._device and self._frame is not None:
            played = round((now_ms - self._heard_from_ms) * self._sample_rate / 1000)
            reports = [(self._frame + played, now_ms)]
        for report in reports:
            self.clock.report(*report)
        return self.clock.sample(now_ms)

    def seek(self, song_ms: float) -> None:
        frame = self.clock.seek(song_ms)
        self._go_to(None if self.clock.paused else frame)

    def pause(self) -> None:
        self.clock.pause()
        self._go_to(None)

    def resume(self) -> None:
        self._go_to(self.clock.resume())

    def _go_to(self, frame: int | None) -> None:
        with self._lock:
            self._frame, self._reports, self._heard_from_ms = frame, [], self._timer()

    def close(self) -> None:
        if self._device:
            self._device.close()
            self._device = None


@contextmanager
def _without_stderr() -> Iterator[None]:
    """ALSA prints dozens of lines while it looks for a sound card."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
