"""Outside parsers read what chartkit writes, and chartkit reads what they read."""

from bisect import bisect_right

import pytest
from judges.cases import disagreements, generated_songs, read_cases, songs_in, written_cases
from judges.parsers import JUDGES
from support import make_chart, make_song, needs_corpus

pytestmark = pytest.mark.judges
each_format = pytest.mark.parametrize("format_name", JUDGES)
each_source = pytest.mark.parametrize(
    "source", ["fixtures", pytest.param("corpus", marks=needs_corpus)]
)
PROMISE_MS = 2
# Two readers of one file differ only by the rounding of floats.
SAME_MS = 0.01


def assert_agreed(format_name, cases, within_ms):
    judge, cases = JUDGES[format_name], list(cases)
    judged = [case for case in cases if not judge.limit(case)]
    assert len(judged) >= max(len(cases) / 2, 1), "the parser's limits leave too little to judge"
    assert disagreements(judge, judged, within_ms) == {}


@each_source
@each_format
def test_we_read_what_the_parser_reads(format_name, source):
    assert_agreed(format_name, read_cases(source, format_name), SAME_MS)


@each_source
@each_format
def test_the_parser_reads_what_we_write(format_name, source):
    assert_agreed(format_name, written_cases(songs_in(source), format_name), PROMISE_MS)


@each_format
def test_the_parser_reads_generated_charts(format_name):
    assert_agreed(format_name, written_cases(generated_songs(), format_name), PROMISE_MS)


@each_source
@each_format
def test_the_parser_reads_a_file_that_was_retimed_in_its_own_format(format_name, source):
    own = {path: song for path, song in songs_in(source).items() if song.format == format_name}
    cases = written_cases(own, format_name, rate=1.25, shift_ms=37)
    assert_agreed(format_name, cases, PROMISE_MS)


def value_at(points, time_ms, before):
    after = bisect_right(points, time_ms, key=lambda point: point[0])
    return points[after - 1][1] if after else before


@each_source
def test_osu_maps_have_the_keys_and_scroll_speeds_that_the_parser_reads(source):
    judge = JUDGES["osu"]
    cases = [case for case in read_cases(source, "osu") if not judge.limit(case)]
    assert cases
    for case, answer in zip(cases, judge.read(cases), strict=True):
        (chart,), beats = case.charts, answer["beatLengths"]
        ratios = []
        for time_ms in (note.time_ms + SAME_MS for note in chart.notes):
            speed = min(max(value_at(answer["speeds"], time_ms, 1), 0.01), 10)
            theirs = speed / value_at(beats, time_ms, beats[0][1])
            ratios.append(chart.scroll.speed_at(time_ms) / theirs)
        assert chart.keys == answer["keys"], case.name
        # Only the ratio of one speed to another shows on screen.
        assert min(ratios) == pytest.approx(max(ratios), rel=1e-3), case.name


NOTES = [(1000, 0), (1500, 1, 2500), (2000, 2), (3000, 3)]
FAULTS = {
    "none": NOTES,
    "a late note": [(1005, 0), *NOTES[1:]],
    "a long hold": [NOTES[0], (1500, 1, 2505), *NOTES[2:]],
    "a hold as a tap": [NOTES[0], (1500, 1), *NOTES[2:]],
    "swapped lanes": [*NOTES[:2], (2000, 3), (3000, 2)],
    "a lost note": NOTES[:-1],
    "an added note": [*NOTES, (3500, 3)],
    "a lost chart": [],
}


@each_format
def test_each_judge_fails_a_file_that_is_wrong(format_name):
    wanted = [make_chart(NOTES)]
    songs = {fault: make_song(make_chart(notes or NOTES)) for fault, notes in FAULTS.items()}
    cases = [
        case._replace(name=fault, charts=wanted if FAULTS[fault] else wanted * 2)
        for fault, case in zip(FAULTS, written_cases(songs, format_name), strict=True)
    ]
    cases.append(cases[0]._replace(name="no chart at all", files={cases[0].path: b"junk"}))
    assert not any(map(JUDGES[format_name].limit, cases[:-1]))
    found = disagreements(JUDGES[format_name], cases, PROMISE_MS)
    assert set(found) == {case.name for case in cases} - {"none"}


def test_a_parser_that_is_not_installed_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.setenv("CHARTKIT_JUDGES", str(tmp_path))
    with pytest.raises(pytest.fail.Exception, match="Cannot find module 'bms'"):
        JUDGES["bms"].read([])
