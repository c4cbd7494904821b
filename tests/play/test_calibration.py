import random

import pytest

from chartkit import ChartkitError
from chartkit.play.clock import BEAT_MS, TAPS, estimate_offset


def taps(offset_ms, spread_ms=12):
    chance = random.Random(5)
    return [beat * BEAT_MS + chance.gauss(offset_ms, spread_ms) for beat in range(TAPS)]


@pytest.mark.parametrize("offset_ms", [-60, 0, 45, 300, 400])
def test_the_offset_is_found_even_half_a_beat_late(offset_ms):
    assert estimate_offset(taps(offset_ms)).offset_ms == pytest.approx(offset_ms, abs=6)


def test_fumbles_do_not_move_it():
    fumbled = taps(45)
    for index in (0, 1, 2, 7, 11, 15, 20):
        fumbled[index] += 170
    estimate = estimate_offset(fumbled)
    assert (estimate.offset_ms, estimate.taps) == (pytest.approx(45, abs=6), 16)


@pytest.mark.parametrize(
    ("given", "cause"), [(taps(0)[:9], "taps are needed"), (taps(0, 400), "too uneven")]
)
def test_taps_that_cannot_be_trusted_are_refused(given, cause):
    with pytest.raises(ChartkitError, match=cause):
        estimate_offset(given)
