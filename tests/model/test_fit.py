from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import charts
from support import make_chart

from chartkit import TempoChange, TempoMap
from chartkit.errors import LimitError
from chartkit.timing import Grid
from chartkit.timing.fit import fit

FREE = Grid(lambda bpm: round(bpm, 6), lambda ms: round(ms, 3), stops=True, delays=True)
COARSE = Grid(lambda bpm: round(bpm, 3), round, ticks_per_row=4)
FROM_ZERO = Grid(lambda bpm: 6e7 / round(6e7 / bpm), None, 10, min_bpm=3.58, max_bpm=6e7)


def bpms_of(done):
    return [(change.row, change.bpm) for change in done.tempo.changes]


def test_truncated_times_take_their_nearest_row_under_one_bpm():
    tempo = TempoMap.constant(173, 37)
    chart = make_chart(
        [(int(tempo.time_at(row)), row // 12 % 4) for row in range(0, 9600, 12)], tempo
    )
    done = fit([chart], FREE, 2)
    assert bpms_of(done) == [(0, 173)]
    assert done.charts[0].starts == list(range(0, 9600, 12))
    assert (done.added, done.tempo.start_ms) == (0, 37)


def test_a_map_that_is_evenly_off_its_grid_moves_the_offset_and_gains_no_change():
    chart = make_chart([(500 * beat + 4, 0) for beat in range(20)])
    done = fit([chart], FREE, 2)
    assert (bpms_of(done), done.tempo.start_ms) == ([(0, 120)], 4)


def test_notes_before_the_first_point_move_the_offset_by_whole_measures():
    done = fit([make_chart([(500, 0), (3000, 1)], TempoMap.constant(120, 3000))], FREE, 2)
    assert done.tempo.start_ms == -1000
    assert done.charts[0].starts == [144, 384]


def test_a_restarted_beat_is_bridged_just_before_it():
    tempo = TempoMap((TempoChange(0, 120), TempoChange(432, 150, restart_ms=4300)))
    done = fit([make_chart([(0, 0), (4000, 1), (4300, 2), (4700, 3)], tempo)], FREE, 2)
    assert done.charts[0].starts == [0, 384, 432, 480]
    assert bpms_of(done) == [(0, 120), (384, 200), (432, 150)]  # One beat in 300 ms.


def test_a_restart_within_the_tolerance_needs_no_change():
    tempo = TempoMap((TempoChange(0, 120), TempoChange(384, 120, restart_ms=4001)))
    assert bpms_of(fit([make_chart([(0, 0), (4501, 1)], tempo)], FREE, 2)) == [(0, 120)]


def test_one_stray_note_is_bent_to_locally_and_the_grid_returns():
    notes = [(250 * step, step % 4) for step in range(400)] + [(10_130, 0)]
    done = fit([make_chart(notes)], FREE, 2)
    assert done.added <= 4
    assert done.tempo.changes[-1].bpm == 120
    assert done.tempo.changes[-1].row <= 21 * 48
    assert done.charts[0].starts[-1] == 399 * 24


def test_a_finer_grid_holds_quintuplets_with_no_change():
    chart = make_chart([(100 * fifth, 0) for fifth in range(50)])
    assert fit([chart], FROM_ZERO, 2).added == 0
    assert fit([chart], FREE, 2).added > 0


def test_two_notes_of_a_lane_never_share_a_row():
    done = fit([make_chart([(1000, 0), (1001, 0), (1001, 1)])], FREE, 2)
    assert done.charts[0].starts[0] < done.charts[0].starts[1]


def test_rounded_tempos_do_not_drift():
    tempo = TempoMap.constant(120.0004)
    chart = make_chart([(tempo.time_of_beat(beat), 0) for beat in range(0, 8000, 4)], tempo)
    done = fit([chart], COARSE, 2)
    # 120.000 would be 13 ms late by the end.
    assert done.tempo.time_at(done.charts[0].starts[-1] / 4) == pytest.approx(chart.end_ms, abs=2)


def test_a_chart_of_too_many_measures_is_refused():
    with pytest.raises(LimitError, match="measures"):
        fit([make_chart([(8e7, 0)], TempoMap.constant(50_000))], FREE, 2)


def seconds_by_summing(tempo, row):
    """The time of a row, added up as a game does, with none of the map's own arithmetic."""
    total = tempo.start_ms
    for change, following in pairwise([*tempo.changes, TempoChange(float("inf"), 1)]):
        total += max(min(row, following.row) - change.row, 0) / 48 * 60_000 / change.bpm
    total += sum(ms for at, ms in tempo.stops if at < row)
    return total + sum(ms for at, ms in tempo.delays if at <= row)


@given(charts(), st.sampled_from([FREE, COARSE, FROM_ZERO]), st.sampled_from([0.5, 2, 5]))
def test_every_note_lands_within_the_tolerance_on_a_tick_of_its_own(chart, grid, tolerance):
    done = fit([chart], grid, tolerance)
    assert all(change.bpm == grid.round_bpm(change.bpm) for change in done.tempo.changes)
    taken = []
    for note, start, end in zip(chart.notes, *done.charts[0], strict=True):
        for tick, time_ms in {start: note.time_ms, end: note.end_ms}.items():
            written = seconds_by_summing(done.tempo, tick / grid.ticks_per_row)
            assert written == pytest.approx(time_ms, abs=tolerance)
            taken.append((tick, note.lane))
        assert start >= 0
        assert (end > start) == (note.end_ms > note.time_ms)
    assert len(set(taken)) == len(taken)
