import random
from itertools import pairwise

import pytest

from chartkit.play import SongClock

SAMPLE_RATE, LATENCY_MS, TEN_MINUTES = 48_000, 200, 600_000


def simulate(seed, *, polled, rate=1.0, drift=0.0, length_ms=TEN_MINUTES, dropout=(0, 0)):
    """`(truth, reading)` for frames of 4 to 30 ms, on a device with buffers of 20 to 50 ms.

    The device runs `drift` faster than the timer, and stands still from `dropout[0]` for
    `dropout[1]` ms. Its callback is up to 4 ms late; `polled`, it is only read once a frame.
    """
    chance = random.Random(seed)
    clock = SongClock(SAMPLE_RATE, rate=rate, latency_ms=LATENCY_MS)
    origin_ms = 123_456_789.0
    now_ms, frame = 0.0, 0
    while now_ms < length_ms:
        now_ms += chance.uniform(4, 30)
        while True:
            due_ms = frame * 1000 / SAMPLE_RATE / (1 + drift)
            due_ms += dropout[1] * (due_ms > dropout[0])
            if due_ms > now_ms:
                break
            stamp_ms = now_ms if polled else min(due_ms + chance.uniform(0, 4), now_ms)
            clock.report(frame, origin_ms + stamp_ms)
            frame += chance.randint(20 * 48, 50 * 48)
        played_ms = (now_ms - min(max(now_ms - dropout[0], 0), dropout[1])) * (1 + drift)
        yield max(played_ms - LATENCY_MS, 0) * rate, clock.sample(origin_ms + now_ms).song_ms


@pytest.mark.parametrize(("rate", "drift"), [(1, 200e-6), (0.5, -200e-6), (2, 0)])
def test_within_2_ms_for_ten_minutes(rate, drift):
    readings = list(simulate(1, polled=False, rate=rate, drift=drift))
    assert max(abs(truth - read) for truth, read in readings) / rate < 2
    assert all(before[1] <= after[1] for before, after in pairwise(readings))


def test_a_device_that_is_only_polled_is_as_true_after_two_seconds():
    readings = simulate(2, polled=True, drift=100e-6)
    assert max(abs(truth - read) for truth, read in readings if truth > 2000) < 2


def test_frames_are_smooth_between_buffers():
    readings = [pair for pair in simulate(3, polled=True, length_ms=20_000) if pair[0] > 500]
    assert all(
        after[1] - before[1] == pytest.approx(after[0] - before[0], rel=0.021)
        for before, after in pairwise(readings)
    )


@pytest.mark.parametrize("lost_ms", [80, 3000])
def test_after_a_dropout_it_waits_for_the_sound_and_never_runs_back(lost_ms):
    readings = list(simulate(4, polled=False, length_ms=15_000, dropout=(5000, lost_ms)))
    assert all(before[1] <= after[1] for before, after in pairwise(readings))
    assert max(read - truth for truth, read in readings) < 260
    assert max(abs(truth - read) for truth, read in readings if truth > 6500) < 2


def test_offsets_are_real_milliseconds():
    clock = SongClock(1000, rate=2, latency_ms=40, audio_offset_ms=60, video_offset_ms=15)
    clock.report(1000, 5000)
    assert clock.sample(5010) == clock.now == (1820, 1850)


def test_pause_resume_and_seek():
    clock = SongClock(1000, latency_ms=100, start_ms=-500)
    assert clock.sample(0).song_ms == -500
    clock.report(1100, 0)
    assert clock.sample(0).song_ms == 1000
    clock.pause()
    assert clock.sample(9000).song_ms == 1000
    assert clock.resume() == 1000
    clock.report(1000, 9000)
    assert [clock.sample(now_ms).song_ms for now_ms in (9050, 9150)] == [1000, 1050]
    assert clock.seek(200) == 200
    assert clock.sample(9160).song_ms == 200
