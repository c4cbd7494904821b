"""The analysis of audio, on made-up music whose every hit is at a known time."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic_music import GROOVES, RATE, clicks, drum_song, swells

from chartkit.listening.alignment import Doubt, align
from chartkit.listening.attacks import find_attacks
from chartkit.listening.tempo import find_tempo


def hear(samples, rate=RATE):
    return find_attacks([samples], rate)


@cache
def drums(bpm=150, first_ms=730, **options):
    samples, notes = drum_song(bpm, first_ms, **options)
    return hear(samples), notes


@pytest.mark.parametrize("rate", [8000, 11_025, 22_050, 44_100, 48_000, 96_000])
def test_an_attack_is_found_at_its_time_at_any_sample_rate(rate):
    times = np.array([250, 15_999, 17_003, 33_000])  # Two are at the edges of a chunk.
    attacks = hear(clicks(times, 34_000, rate), rate)
    around = np.arange(-50, 51)
    assert np.abs(around[attacks.at(times[:, None] + around).argmax(axis=1)]).max() <= 2
    assert attacks.length_ms == 34_000


def test_the_size_of_blocks_and_the_number_of_channels_make_no_difference():
    samples, _ = drum_song(120, 100, bars=10)
    stereo = np.column_stack([samples, samples])
    pieces = find_attacks(np.array_split(stereo, 701), RATE)
    assert np.array_equal(pieces.sharp, hear(samples).sharp)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(-240, 240))
def test_a_hidden_shift_is_found(shift):
    attacks, notes = drums()
    found = align(attacks, notes - shift)
    assert (found.doubt, found.drift_ms, found.stretches) == (None, 0, ())
    assert found.offset_ms == pytest.approx(shift, abs=1.5)


def test_a_shift_of_one_16th_is_told_from_none_though_every_16th_has_a_hit():
    attacks, notes = drums(groove="funk")
    assert align(attacks, notes + 100).offset_ms == pytest.approx(-100, abs=1.5)


@pytest.mark.parametrize("written_bpm", [149.9, 151, 143])
def test_a_wrong_bpm_is_found_with_its_cure(written_bpm):
    attacks, notes = drums()
    written = 700 + (notes - 730) * 150 / written_bpm
    found = align(attacks, written)
    assert found.doubt is None
    assert written_bpm * found.tempo_factor == pytest.approx(150, abs=0.01)
    assert found.offset_ms == pytest.approx(30, abs=3)
    assert found.offset_ms + found.drift_ms == pytest.approx(notes[-1] - written[-1], abs=3)


@pytest.mark.parametrize("late_ms", [40, 100])
def test_a_stretch_that_is_late_is_named(late_ms):
    attacks, notes = drums(groove="funk")
    found = align(attacks, notes + late_ms * ((notes > 20_000) & (notes < 35_000)))
    assert found.doubt is None
    assert found.offset_ms == pytest.approx(0, abs=1.5)
    (stretch,) = found.stretches
    assert stretch[:2] == pytest.approx((20_000, 35_000), abs=2500)
    assert stretch.offset_ms == pytest.approx(-late_ms, abs=3)


def test_a_step_half_way_is_not_taken_for_a_drift():
    attacks, notes = drums()
    found = align(attacks, notes + 25 * (notes > 30_000))
    assert (found.doubt, found.drift_ms, len(found.stretches)) == (None, 0, 1)


def test_a_few_even_notes_on_a_click_track_of_another_tempo():
    attacks = hear(clicks(np.arange(500, 9600, 500), 10_000))
    found = align(attacks, 640 + np.arange(16) * 60_000 / 126)
    assert found.doubt is None
    assert found.offset_ms == pytest.approx(-140, abs=2)
    assert 126 * found.tempo_factor == pytest.approx(120, abs=0.05)


def test_another_songs_chart_is_not_placed():
    _, notes = drums(163, 410, groove="funk", seed=5)
    assert align(drums()[0], notes).doubt is Doubt.NO_MATCH


def test_even_notes_on_even_clicks_fit_twice():
    attacks = hear(clicks(np.arange(100, 20_000, 200), 20_000))
    assert align(attacks, np.arange(2040, 18_000, 200)).doubt is Doubt.TWO_OFFSETS


def test_soft_notes_are_not_timed():
    notes = np.sort(np.random.default_rng(0).uniform(500, 30_000, 60))
    found = align(hear(swells(notes, 31_000)), notes)
    assert found.doubt
    assert found.confidence < 0.5


def test_an_offset_beyond_the_range_is_pointed_to_and_found_with_a_wider_one():
    attacks, notes = drums()
    found = align(attacks, notes + 900)
    assert found.doubt is Doubt.OUT_OF_RANGE
    assert found.offset_ms == pytest.approx(-900, abs=100)
    assert align(attacks, notes + 900, 1000).offset_ms == pytest.approx(-900, abs=1.5)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.floats(-1e3, 5e3) | st.floats(-1e9, 1e9), max_size=40), st.integers(0, 4000))
def test_noise_of_any_length_never_gives_an_offset_or_a_tempo(times, length_ms):
    attacks = hear(np.random.default_rng(0).normal(0, 0.1, length_ms * 8), 8000)
    assert align(attacks, times).doubt
    tempo = find_tempo(attacks)
    assert tempo is None or tempo.confidence < 0.5


@pytest.mark.parametrize(
    ("groove", "bpm"), [*zip(GROOVES, (128, 143.27, 174, 112.5, 140), strict=True)]
)
def test_the_tempo_and_first_beat_of_drums(groove, bpm):
    tempo = find_tempo(drums(bpm, 1234, groove=groove)[0])
    assert tempo.bpm == pytest.approx(bpm, abs=0 if bpm % 0.5 == 0 else 0.005)
    assert tempo.first_beat_ms == pytest.approx(1234, abs=2)
    assert tempo.confidence > 0.5
    assert not tempo.unsteady


@pytest.mark.parametrize("bpm", [60, 90, 120, 200])
def test_a_click_track_keeps_its_octave(bpm):
    times = 500 + np.arange(24) * 60_000 / bpm
    assert find_tempo(hear(clicks(times, times[-1] + 500))).bpm == bpm


def test_a_change_of_tempo_is_noticed():
    first, second = drum_song(128, 0, bars=24)[0], drum_song(140, 0, bars=12)[0]
    tempo = find_tempo(find_attacks([first, second], RATE))
    assert tempo.bpm == 128
    assert tempo.confidence < 0.5
    ((start_ms, _),) = tempo.unsteady
    assert start_ms == pytest.approx(46_000, abs=8000)


def test_silence_has_no_tempo():
    attacks = hear(np.zeros(10 * RATE))
    assert attacks.is_silent
    assert find_tempo(attacks) is None
