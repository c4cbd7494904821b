"""Every public function takes a song that was edited as docs/library.md describes."""

import inspect
from dataclasses import replace
from functools import cache

import pytest
from faulty import seeded
from support import FIXTURES, edited, parse

import chartkit
from chartkit import Kind, Options, notes_from_rows, notes_from_times
from chartkit.formats.registry import FORMATS, target_formats

FILES = FIXTURES / "formats"
SOURCES = [
    *sorted(path for path in FILES.iterdir() if path.suffix != ".lrc"),
    FIXTURES / "faults" / "missing-bpm-seed.json",
]
load = cache(chartkit.load)


def in_order(notes):
    return tuple(sorted(notes, key=lambda note: note.time_ms))


def add_notes(chart):
    row = max(note.end_row for note in chart.notes) // 192 * 192 + 384
    end_ms = chart.tempo.time_at(row + 192)
    by_row = notes_from_rows(chart.tempo, [(row, 0, Kind.HOLD, row + 96, None, 0)])
    by_time = notes_from_times(chart.tempo, [(end_ms, 1, Kind.TAP, end_ms, None, 0)])
    return (*chart.notes, *by_row, *by_time)


def move_notes(chart):
    def later(note):
        start, end = (chart.tempo.time_at(row + 1920) for row in (note.row, note.end_row))
        return note.moved(chart.tempo, start, end)

    return in_order(map(later, chart.notes))


def lengthen_the_last(chart):
    *others, last = (note for note in chart.notes if note.kind is not Kind.FAKE)
    end_ms = chart.tempo.time_at(last.end_row + 48)
    return (*others, last.as_kind(Kind.HOLD).moved(chart.tempo, last.time_ms, end_ms))


def repeat_the_first(chart):
    return (*chart.notes, move_notes(chart)[0])


def mirror(chart):
    return tuple(note._replace(lane=chart.keys - 1 - note.lane) for note in chart.notes)


def from_another_song(chart):
    """The notes keep the marks of where they stood in a far longer file."""
    return tuple(note._replace(origin=5000 + at) for at, note in enumerate(move_notes(chart)))


def remove_one(chart):
    return chart.notes[1:]


def remove_all(chart):
    return ()


EDITS = [add_notes, move_notes, lengthen_the_last, repeat_the_first, mirror, from_another_song]
EDITS += [remove_one]


def after(edit, path):
    song = load(path)
    first, *others = sorted(song.charts, key=lambda chart: -len(chart.notes))
    return replace(song, charts=(replace(first, notes=edit(first)), *others))


def each_source_and(*edits):
    cases = [pytest.param(p, e, id=f"{p.name}-{e.__name__}") for p in SOURCES for e in edits]
    return pytest.mark.parametrize(("path", "edit"), cases)


def test_these_tests_cover_every_format_and_every_function_that_takes_a_song():
    formats = {load(path).format for path in SOURCES}
    assert {FORMATS[name].family for name in formats} == {
        record.family for record in FORMATS.values() if record.keys
    }
    functions = filter(inspect.isfunction, (getattr(chartkit, name) for name in chartkit.__all__))
    takers = {
        function.__name__
        for function in functions
        for parameter in inspect.signature(function).parameters.values()
        if "Song" in str(parameter.annotation)
    }
    assert takers == {"check_song", "diff", "save"}


@each_source_and(*EDITS, remove_all)
def test_check_song_and_diff(path, edit):
    song = after(edit, path)
    for finding in chartkit.check_song(song, ["ALL"]):
        assert finding.as_json()["message"]
    assert chartkit.diff(song, song).same
    assert not chartkit.diff(song, load(path)).same


@each_source_and(add_notes, mirror)
def test_check_song_finds_a_stack_of_new_or_old_notes(path, edit):
    song = after(edit, path)
    notes = song.charts[0].notes
    last = next(note for note in reversed(notes) if note.kind is not Kind.FAKE)
    stacked = in_order([*notes, last._replace(origin=0), last._replace(origin=5000)])
    song = replace(song, charts=(replace(song.charts[0], notes=stacked),))
    assert [each.time_ms for each in chartkit.check_song(song, ["N001"])] == [last.time_ms] * 2


@each_source_and(*EDITS)
def test_saving_in_its_own_format_and_another(path, edit, tmp_path):
    song = after(edit, path)
    for to in {song.format if song.format in target_formats() else "ssc", "json"}:
        chartkit.save(song, tmp_path / to, to, Options(sync="off", extra_keys=True))
        # A side with no notes left is not written.
        notes = next(chart.notes for chart in song.charts if chart.notes)
        wanted = sorted((n.lane, n.time_ms, n.end_ms) for n in notes)
        saved = [
            [
                value
                for each in sorted((n.lane, n.time_ms, n.end_ms) for n in c.notes)
                for value in each
            ]
            for back in chartkit.load_all(tmp_path / to)
            for c in back.charts
        ]
        assert pytest.approx([value for each in wanted for value in each], abs=2) in saved


def test_notes_out_of_order_are_sorted():
    song = parse(*seeded((0, 0, 0), (500, 0, 0)))
    first, second = song.charts[0].notes
    assert chartkit.check_song(edited(song, notes=(second, first)), ["N001"]) == []


@pytest.mark.parametrize("lane", [-1, 4])
def test_a_lane_that_the_chart_lacks_is_an_error(lane, tmp_path):
    song = parse(*seeded((500, 0, 0)))
    song = edited(song, notes=(song.charts[0].notes[0]._replace(lane=lane),))
    for function, *more in (
        [chartkit.check_song],
        [chartkit.diff, song],
        [chartkit.save, tmp_path / "a.sm"],
    ):
        with pytest.raises(chartkit.ChartkitError, match=f"500 ms has lane={lane}"):
            function(song, *more)


def test_a_sustain_is_judged_by_the_length_that_it_has_now():
    song = parse(*seeded((0, 0, 10), (1000, 1, 500)))
    tempo, (short, long) = song.charts[0].tempo, song.charts[0].notes
    new = notes_from_times(tempo, [(3000, 2, Kind.HOLD, 3100, None, 0)])
    song = edited(song, notes=(short.moved(tempo, 0, 500), long.moved(tempo, 1000, 1010), *new))
    assert [each.time_ms for each in chartkit.check_song(song, ["S002"])] == [1000, 3000]


def test_one_name_stands_for_a_list_of_one(tmp_path):
    path = FILES / "sample.dwi"
    (result,) = chartkit.convert(path, tmp_path / "a.sm", options=Options(charts="Hard"))
    assert (result.error, result.charts) == (None, 1)
    assert len(chartkit.diff(path, path, charts="Hard").charts) == 1
    midi = FILES / "lantern.mid"
    name = load(midi).charts[0].name
    assert chartkit.load(midi, tracks=name) == chartkit.load(midi, tracks=[name])
