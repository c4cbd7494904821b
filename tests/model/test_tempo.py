import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import tempo_maps

from chartkit import Meter, Pause, TempoChange, TempoMap, Warp
from chartkit.model.tempo import longest_tempo


def at_beats(tempo, *beats):
    return [round(tempo.time_of_beat(beat), 4) for beat in beats]


def test_a_delay_comes_before_its_notes_and_a_stop_after():
    changes = (TempoChange(0, 120), TempoChange(192, 240))
    tempo = TempoMap(changes, 100, stops=(Pause(192, 500),), delays=(Pause(192, 250),))
    assert at_beats(tempo, 0, 3, 4, 5) == [100, 1600, 2350, 3100]
    assert [tempo.beat_at(ms) for ms in (2100, 2400, 2850, 3100)] == [4, 4, 4, 5]


def test_a_warp_gives_many_rows_one_time():
    tempo = TempoMap((TempoChange(0, 120),), warps=(Warp(192, 192),))
    assert at_beats(tempo, 4, 6, 8, 9) == [2000, 2000, 2000, 2500]
    assert tempo.beat_at(2000) == 8
    assert [tempo.is_skipped(row) for row in (191, 192, 383, 384)] == [False, True, True, False]


def test_a_stop_inside_a_warp_still_pauses():
    tempo = TempoMap((TempoChange(0, 120),), stops=(Pause(288, 300),), warps=(Warp(192, 192),))
    assert at_beats(tempo, 6, 7, 8, 9) == [2000, 2300, 2300, 2800]
    assert not tempo.is_skipped(288)


def test_the_first_tempo_is_moved_to_row_zero_and_extends_backwards():
    tempo = TempoMap((TempoChange(96, 60), TempoChange(192, 120)))
    assert at_beats(tempo, -1, 2, 5) == [-1000, 2000, 4500]
    assert tempo.bpm_at(-5000) == 60


@pytest.mark.parametrize("bpm", [0, -120, float("nan"), float("inf")])
def test_a_tempo_that_counts_no_beats_is_refused(bpm):
    with pytest.raises(ValueError, match="positive"):
        TempoMap.constant(bpm)


def test_units_convert_in_both_directions():
    tempo = TempoMap.constant(120, start_ms=1000)
    assert (tempo.row_at(4000), tempo.step_at(4000), tempo.beat_at(4000)) == pytest.approx(
        (288, 24, 6)
    )
    assert tempo.measure_at(4000) == pytest.approx(1.5)
    times = [tempo.time_at(288), tempo.time_of_step(24), tempo.time_of_measure(1.5)]
    assert times == pytest.approx([4000] * 3)


def test_sections_follow_the_meter():
    tempo = TempoMap((TempoChange(0, 120), TempoChange(192, 120, Meter(6, 8))))
    assert [tempo.time_of_section(n) for n in range(4)] == pytest.approx([0, 2000, 3500, 5000])
    assert tempo.section_at(4250) == pytest.approx(2.5)


def test_a_restart_cuts_the_beat_before_it_short():
    tempo = TempoMap((TempoChange(0, 120), TempoChange(96, 120, restart_ms=700)))
    assert at_beats(tempo, 1, 2, 3) == [500, 700, 1200]
    assert tempo.nearest_row(699) == 96  # An editor's truncation, not the old grid's row 67.


def test_a_note_cut_short_of_a_decimal_restart_is_on_it():
    tempo = TempoMap((TempoChange(0, 120), TempoChange(240, 120, restart_ms=2240.47)))
    assert tempo.nearest_row(2240) == 240  # Though row 215 is nearer, at 2239.6.


def test_the_main_tempo_is_counted_from_time_zero_to_the_last_note():
    points = [(9000, 100), (10_000, 200), (19_000, 300)]
    assert longest_tempo(points, 20_000) == 100
    assert longest_tempo(points, 40_000) == 300


@given(tempo_maps(), st.integers(-200, 3000))
def test_a_row_outside_a_warp_comes_back_from_its_time(tempo, row):
    time_ms = tempo.time_at(row)
    assert tempo.time_at(row + 1) >= time_ms
    assert tempo.times_at([row]) == pytest.approx([time_ms])
    if tempo.time_at(row - 1) < time_ms < tempo.time_at(row + 1) and not tempo.warps:
        assert tempo.nearest_rows([time_ms]) == [row]


@given(tempo_maps(), st.integers(0, 3000))
def test_flattening_keeps_each_row_at_its_time_and_its_place_in_the_beat(tempo, row):
    flat = tempo.flattened()
    assert flat.stops + flat.delays + flat.warps == ()
    segment = tempo.segment_at_row(row)
    if row > segment.row and segment.row_ms and tempo.time_at(row) < tempo.time_at(row + 1):
        flat_row = flat.nearest_row(tempo.time_at(row))
        assert flat.time_at(flat_row) == pytest.approx(tempo.time_at(row))
        assert flat_row % 48 == row % 48
