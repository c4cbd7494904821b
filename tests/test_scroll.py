"""Scroll effects, judged by where each note is drawn in the source and in the output."""

from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import charts
from support import CORPUS, export, make_chart, make_song, needs_corpus, osu_text, parse, read_file

from chartkit import Kind, ScrollTrack, Speed, TempoChange, TempoMap

EVERY_BEAT = ",".join(["1000\n" * 4] * 3)


def simfile(tags):
    return parse("a.ssc", f"{tags}#NOTEDATA:;#STEPSTYPE:dance-single;#NOTES:{EVERY_BEAT};")


def gaps(song):
    """The distance on screen from each note to the next, in milliseconds at normal speed."""
    (chart,) = song.charts
    times = sorted({note.time_ms for note in chart.notes if note.kind is not Kind.FAKE})
    return [chart.scroll.distance(later, now) for now, later in pairwise(times)]


def test_stepmania_draws_by_beat():
    song = simfile("#BPMS:0=120,2=240,4=120;#STOPS:1=1;#SCROLLS:6=0.5,7=1;#WARPS:8=2;")
    assert gaps(song) == pytest.approx([500, 500, 500, 500, 500, 500, 250, 1500, 500])
    assert song.charts[0].scroll.speed_at(1000) == 0


def test_a_stop_is_a_freeze_and_a_warp_a_leap_in_osu():
    song = simfile("#BPMS:0=120;#STOPS:1=1;#SCROLLS:4=2,6=1;#WARPS:8=2;")
    exported = export(song, "osu")
    back = exported.reread()
    assert back.charts[0].scroll.speed_at(1000) == pytest.approx(0.01)  # The slowest that osu! has.
    assert gaps(back) == pytest.approx(gaps(song), abs=11)
    assert "scroll" not in exported.losses


SV_MAP = osu_text(
    range(0, 6000, 250),
    timing="0,500\n1000,-50,4,1,0,100,0,0\n1620,-400,4,1,0,100,0,0\n1625,-20,4,1,0,100,0,0\n2000,-100,4,1,0,100,0,0\n4250,250",
)


def test_an_sv_map_looks_like_itself_in_ssc_and_is_a_named_loss_in_sm():
    song = parse("a.osu", SV_MAP)
    exported = export(song, "ssc")
    assert gaps(exported.reread()) == pytest.approx(gaps(song), abs=3)
    assert not exported.losses
    assert "scroll" in export(song, "sm").losses
    assert "scroll" in export(song, "psych").losses


def test_tempo_changes_that_the_fitter_added_are_invisible_in_ssc():
    exported = export(
        parse("a.osu", osu_text([0, 500, 1000, 1170, 1670], timing="0,500\n1170,500")), "ssc"
    )
    assert exported.tempo_changes_added
    scroll = exported.reread().charts[0].scroll
    assert [scroll.speed_at(ms) for ms in range(0, 1700, 50)] == pytest.approx([1] * 34, abs=1e-4)


@pytest.mark.parametrize("target", ["osu", "ssc", "qua"])
def test_constant_flattens_it_all(target):
    for song in (
        parse("a.osu", SV_MAP),
        simfile("#BPMS:0=120,4=200;#SCROLLS:2=3;#SPEEDS:0=2=0=0;"),
    ):
        (chart,) = export(song, target, scroll="constant").reread().charts
        assert [chart.scroll.distance(ms + 100, ms) for ms in range(0, 4400, 100)] == pytest.approx(
            [100] * 44, abs=0.01
        )


def test_speeds_and_psych_speed_events_are_the_same_zoom():
    song = simfile("#BPMS:0=120;#SPEEDS:0=1=0=0,2=3=2=0;")
    psych = export(song, "psych")
    assert "Change Scroll Speed" in psych.text
    for back in (psych.reread(), export(psych.reread(), "ssc").reread()):
        zooms = [back.charts[0].scroll.zoom_at(ms) for ms in (500, 1500, 2500)]
        assert zooms == pytest.approx([1, 2, 3])
    assert export(song, "osu").losses == {"zoom": 1}


@pytest.mark.parametrize("target", ["osu", "ssc"])
@given(
    chart=charts(), speeds=st.dictionaries(st.integers(3000, 20_000), st.floats(0.5, 1), max_size=5)
)
def test_any_moderate_speeds_are_drawn_in_place(target, chart, speeds):
    if chart.tempo.stops or chart.tempo.delays:
        chart = replace(chart, tempo=chart.tempo.flattened())  # A pause cannot be made to scroll.
    track = ScrollTrack.of([Speed(0, 1), *(Speed(*pair) for pair in sorted(speeds.items()))])
    (back,) = export(make_song(replace(chart, scroll=track)), target).reread().charts
    times = [note.time_ms for note in chart.notes]
    ours = [track.position_at(ms) - track.position_at(times[0]) for ms in times]
    theirs = [back.scroll.position_at(ms) - back.scroll.position_at(times[0]) for ms in times]
    assert theirs == pytest.approx(ours, abs=12)


@needs_corpus
def test_a_real_sv_map_keeps_its_spacing_in_ssc():
    song = read_file(CORPUS / "osu" / "i-can-fly-4k.osu")
    (chart,), (back,) = song.charts, export(song, "ssc").reread().charts
    ours, theirs = (sorted(c.notes, key=lambda n: (n.lane, n.time_ms)) for c in (chart, back))
    for lane_pair in zip(ours, ours[1:], theirs, theirs[1:], strict=False):
        a, b, c, d = (note.time_ms for note in lane_pair)
        if 0 < b - a < 1000:
            assert back.scroll.distance(d, c) == pytest.approx(
                chart.scroll.distance(b, a), rel=0.03, abs=20
            )


def test_notes_before_the_first_red_line_keep_their_speed():
    tempo = TempoMap((TempoChange(0, 60), TempoChange(48, 120)), 2000)
    song = make_song(make_chart([(0, 0), (1000, 1), (9000, 2)], tempo))
    assert gaps(export(song, "osu").reread()) == pytest.approx([1000, 8000])
