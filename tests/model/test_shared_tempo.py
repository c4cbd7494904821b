"""Charts with timing of their own, in formats that have one tempo map a file."""

import pytest
from support import export, make_chart, make_song

from chartkit.formats.stepmania.fitting import SM_GRID
from chartkit.model import TempoMap
from chartkit.timing.fit import fit, fit_into_files, group_by_tempo


def chart_at(bpm, start_ms):
    notes = [(start_ms + step * 15_000 / bpm, step % 4) for step in range(40)]
    return make_chart(notes, TempoMap.constant(bpm, start_ms), name=f"{bpm} {start_ms}")


@pytest.mark.parametrize("bpm_step", [0, 1])
def test_the_work_grows_in_step_with_the_number_of_charts(bpm_step):
    charts = [chart_at(150 + n * bpm_step, n / 100) for n in range(60)]
    fitted = []

    def fit_charts(group):
        fitted.extend(group)
        return fit(group, SM_GRID, 2)

    files = fit_into_files(group_by_tempo(charts), fit_charts, 2)
    assert len(files) > 50 if bpm_step else len(files) == 1
    assert len(fitted) <= 9 * len(charts)


def test_charts_of_one_tempo_find_each_other_among_many():
    charts = [chart_at(bpm, start_ms) for start_ms in (0, 0.5) for bpm in range(150, 158)]
    assert len(export(make_song(*charts), "sm").folders) == 8


def test_charts_that_suit_the_first_but_not_each_other_are_parted():
    out = export(make_song(*(chart_at(150, start_ms) for start_ms in (100, 103, 97))), "sm")
    assert (len(out.folders), out.tempo_changes_added) == (2, 0)
