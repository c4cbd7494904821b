"""What carries across Psych, V-Slice and Codename."""

import json
from itertools import product

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import FIXTURES, export, make_chart, make_song, played, read_file

from chartkit.model import (
    CAMERA,
    LyricLine,
    Lyrics,
    Pause,
    ScrollTrack,
    Side,
    TempoChange,
    TempoMap,
    Word,
    Zoom,
)

NAMES = ["psych", "psych-v1", "vslice", "codename"]
SAMPLES = ["psych/comet-hard.json", "vslice/comet-chart.json", "codename/hard.json"]
each_format = pytest.mark.parametrize("name", NAMES)


def sample(path):
    return read_file(FIXTURES / "formats" / path)


def hard(song):
    return next(chart for chart in song.charts if chart.name == "Hard")


def through(song, name, **options):
    return export(song, name, **options).reread(-1)


@each_format
def test_lyrics_come_back_whole(name):
    words = (Word(1000, "星が ", 1200), Word(1500.5, 'say "hi"'))
    lines = (
        LyricLine(1000, '星が say "hi"', words, 2000, "F"),
        LyricLine(1000, "[1, 2]"),
        LyricLine(3000, "12"),
    )
    song = make_song(make_chart([(130, 0)], TempoMap.constant(120, 130)), lyrics=Lyrics(lines))
    back = through(song, name)
    assert back.lyrics.lines == lines
    assert [event.name for event in back.charts[0].events] == [CAMERA]


@each_format
def test_zooms_come_back(name):
    scroll = ScrollTrack((), (Zoom(500, 2, 250), Zoom(1500, 0.5)))
    assert through(make_song(make_chart([(0, 0)], scroll=scroll)), name).charts[0].scroll == scroll


@each_format
def test_without_events_the_camera_follows_the_notes(name):
    player = make_chart([(2000, 0), (2500, 1)], side=Side.PLAYER)
    opponent = make_chart([(0, 0), (3000, 0), (6000, 1)], side=Side.OPPONENT)
    turns = [
        (e.time_ms, *e.values) for e in through(make_song(player, opponent), name).charts[0].events
    ]
    assert turns == [(0, "opponent"), (2000, "player"), (6000, "opponent")]


@pytest.mark.parametrize(("path", "name"), list(product(SAMPLES, NAMES)))
def test_the_cast_the_camera_and_animations_carry_across(path, name):
    before = hard(sample(path))
    after = hard(through(sample(path), name))
    assert after.attachment.cast == before.attachment.cast
    assert after.attachment.cast[1:3] == ("mom", "gf")
    for wanted in (CAMERA, "Play Animation"):
        old, new = ([e.values for e in c.events if e.name == wanted] for c in (before, after))
        assert new == old != []


def test_events_take_each_engines_own_shape():
    song = sample(SAMPLES[0])
    events = json.loads(export(song, "vslice").text)["events"]
    assert {"t": 0, "e": "FocusCamera", "v": {"char": 1}} in events
    assert [e["v"]["duration"] for e in events if e["e"] == "ScrollSpeed"] == [4]
    events = json.loads(export(song, "codename").text)["events"]
    assert [e["params"] for e in events if e["name"] == "Add Camera Zoom"] == [
        [0.02, "camGame"],
        [0.03, "camHUD"],
    ]
    assert [e["params"][:3] for e in events if e["name"] == "Scroll Speed Change"] == [
        [True, 3.6, 4]
    ]


def test_an_event_with_no_counterpart_is_named_and_survives_the_way_back():
    exported = export(sample(SAMPLES[1]), "psych")
    assert exported.losses["events"] == 1
    events = json.loads(export(exported.reread(-1), "vslice").text)["events"]
    assert [e["v"] for e in events if e["e"] == "ZoomCamera"] == [{"zoom": 1.1, "duration": 8}]


@pytest.mark.parametrize("path", SAMPLES)
@pytest.mark.parametrize(("rate", "shift_ms"), [(1.25, 0), (1, 40), (0.8, 333)])
def test_a_retimed_file_moves_as_a_whole(path, rate, shift_ms):
    song = sample(path)
    before, after = hard(song), hard(through(song, song.format, rate=rate, shift_ms=shift_ms))
    for old, new in ((before.events, after.events), (before.scroll.zooms, after.scroll.zooms)):
        wanted = [each.time_ms / rate + shift_ms for each in old if each[1] != CAMERA]
        assert [each.time_ms for each in new if each[1] != CAMERA] == pytest.approx(wanted)
    assert after.tempo.bpm_at(after.end_ms) == pytest.approx(
        before.tempo.bpm_at(before.end_ms) * rate
    )
    assert after.notes[-1].row % 48 == before.notes[-1].row % 48


@each_format
@given(
    start_ms=st.floats(-2000, 2000),
    changes=st.lists(st.tuples(st.integers(1, 2000), st.floats(40, 400)), max_size=4),
    stops=st.dictionaries(st.integers(0, 2000), st.floats(0.5, 900), max_size=3),
    notes=st.dictionaries(
        st.integers(0, 40), st.tuples(st.integers(0, 3), st.integers(0, 400)), max_size=8
    ),
)
@example(start_ms=0.0, changes=[(1, 40.0)], stops={1: 1.0}, notes={})
def test_notes_and_the_beat_survive_any_tempo_map(name, start_ms, changes, stops, notes):
    points = tuple(TempoChange(*change) for change in [(0, 150), *changes])
    tempo = TempoMap(points, start_ms, tuple(Pause(*stop) for stop in sorted(stops.items())))
    last_ms = tempo.time_of_beat(60)
    placed = [
        (at * 501.5, lane, at * 501.5 + ms) if ms else (at * 501.5, lane)
        for at, (lane, ms) in notes.items()
    ]
    chart = make_chart([*(note for note in placed if note[0] < last_ms - 500), (last_ms, 0)], tempo)
    back = through(make_song(chart), name).charts[0]
    for old, new in zip(played(chart), played(back), strict=True):
        assert new == pytest.approx(old, abs=2.001)
    beat = back.tempo.beat_at(last_ms)
    assert back.tempo.time_of_beat(round(beat)) == pytest.approx(last_ms, abs=1.01)
