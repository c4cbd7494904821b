from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FIXTURES, edited, export, make_chart, make_song, osu_text, parse, played

from chartkit import Detail, Kind, Meter, Pause, ReadError, Sound, TempoChange, TempoMap
from chartkit.errors import ConvertError, LimitError
from chartkit.model import Fault

SAMPLE = (FIXTURES / "formats" / "sample.osu").read_text(encoding="utf-8")


def beatmap(objects="", timing="0,500,4,1,0,100,1,0", keys=4, version=14, mode=3, more=""):
    text = (
        f"osu file format v{version}\n[General]\nMode: {mode}\n[Difficulty]\nCircleSize:{keys}\n"
        f"{more}\n[TimingPoints]\n{timing}\n[HitObjects]\n{objects}\n"
    )
    return parse("map.osu", text)


def section(text, name):
    return text.split(f"[{name}]\r\n")[1].split("\r\n\r\n")[0].strip().split("\r\n")


def test_the_sample_reads_whole():
    song = parse("sample.osu", SAMPLE)
    (chart,) = song.charts
    assert (song.title, song.title_roman, song.background) == ("夜の彗星をみる", "Sample", "bg.png")
    assert played(chart) == [(1000, 0), (1500, 1), (2000, 2, 2750), (3100, 3), (3500, 0, 4300)]
    assert [note.detail for note in chart.notes[1:3]] == [
        Detail(hit_sound=8),
        Detail("kick.wav", 70),
    ]
    assert chart.sounds == (Sound(1500, "bell.wav", 60),)
    assert [(c.bpm, c.meter) for c in chart.tempo.changes] == [(120, Meter(4)), (150, Meter(3))]
    assert [note.row % 48 for note in chart.notes] == [0] * 5


@pytest.mark.parametrize(
    ("keys", "x", "lane"),
    [
        (4, 127, 0),
        (4, 128, 1),
        (4, 321, 2),
        (4, 900, 3),
        (4, -5, 0),
        (7, 256, 3),
        (14, 256, 6),
        (18, 511, 17),
        (1, 400, 0),
    ],
)
def test_the_column_comes_from_x(keys, x, lane):
    assert played(beatmap(f"{x},0,0,1,0", keys=keys).charts[0]) == [(0, lane)]


def test_old_versions_are_24_ms_early_and_have_short_timing_lines():
    (chart,) = beatmap("64,192,1000,1,0,", timing="1000,500", version=4).charts
    assert played(chart) == [(1024, 0)]
    assert chart.tempo.start_ms == 1024


def test_lazer_keeps_decimal_times():
    assert played(beatmap("64.5,192,1000.25,1,0", version=128).charts[0]) == [(1000.25, 0)]


def test_a_slider_is_a_hold_of_its_length_and_a_short_spinner_is_a_tap():
    objects = "64,192,1000,2,0,L|1:1,2,140\n448,192,3000,8,0,3050"
    song = beatmap(objects, "0,500,4,1,0,100,1,0\n500,-50,4,1,0,100,0,0")
    assert played(song.charts[0]) == [(1000, 0, 1500), (3000, 3)]  # 2 * 140 / (140 * 2) beats.


def test_a_bad_line_is_reported_by_number_and_the_rest_loads():
    song = beatmap("64,192,NaN,1,0\n64,192,500,1,0 // fine\n64,192,900,0,0")
    assert played(song.charts[0]) == [(500, 0)]
    assert [(n.fault, n.position) for n in song.notices] == [
        (Fault.SKIPPED_NOTE, 10),
        (Fault.SKIPPED_NOTE, 12),
    ]


OBJECT_LINES = {
    "64,192,{0},1,0,0:0:0:0:": lambda ms: (ms, 0),
    "192,192,{0},5,2": lambda ms: (ms, 1),
    "320,192,{0},1,0,0:0:0:0:,more": lambda ms: (ms, 2),
    "448,0,{0},128,0,{1}:0:0:0:0:drums/kick.wav": lambda ms: (ms, 3, ms + 50),
    "64,192,{0},128,0,{1}:0:0:0:0: // a comment": lambda ms: (ms, 0, ms + 50),
    "192,192,{0},2,0,L|200:192,1,14": lambda ms: (ms, 1, ms + 50),
}
BAD_LINES = ("64,192,{0}", "64,192,nan,1,0,0:0:0:0:", "64,192,{0},4,0,0:", "x,192,{0},1,0,0:")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*OBJECT_LINES, *BAD_LINES, "", "  ", "// note"]), max_size=150))
def test_each_line_reads_the_same_whatever_lines_are_around_it(lines):
    song = beatmap("\n".join(line.format(100 * n, 100 * n + 50) for n, line in enumerate(lines)))
    good = {n: OBJECT_LINES[line](100 * n) for n, line in enumerate(lines) if line in OBJECT_LINES}
    first_line = 10
    assert played(song.charts[0]) == list(good.values())
    assert [note.origin - first_line for note in song.charts[0].notes] == list(good)
    assert [notice.position - first_line for notice in song.notices] == [
        n for n, line in enumerate(lines) if line in BAD_LINES
    ]


def test_a_short_line_and_a_long_one_do_not_share_their_fields():
    song = beatmap("64,192,100,1,0\n1,448,1,1,0,0:0:0:0:,1")
    assert played(song.charts[0]) == [(1, 0), (100, 0)]


def test_the_first_tied_red_line_and_the_last_tied_green_line_count():
    timing = "0,-25,4,1,0,100,0,0\n0,500,4,1,0,100,1,0\n0,250,4,1,0,100,1,0\n0,-50,4,1,0,100,0,0"
    (chart,) = beatmap("64,192,1000,1,0", timing).charts
    assert (chart.tempo.bpm_at(10), chart.scroll.speed_at(10)) == (120, 2)


def test_speed_is_the_green_line_times_the_tempo_and_a_red_line_resets_it():
    timing = "0,500\n1000,-50,4,1,0,100,0,0\n8000,250\n8500,-200,4,1,0,100,0,0"
    scroll = beatmap("64,192,9000,1,0", timing).charts[0].scroll
    assert [scroll.speed_at(ms) for ms in (500, 1500, 8100, 8600)] == [1, 2, 2, 1]


def test_extreme_red_lines_are_scroll_effects_and_not_tempo():
    timing = "0,500\n1000,1e13\n1400,0.001\n1401,500"
    (chart,) = beatmap("64,192,2000,1,0\n64,192,9000,1,0", timing).charts
    assert chart.tempo == TempoMap.constant(120)
    assert chart.scroll.speed_at(1200) < 1e-9
    assert chart.scroll.speed_at(1400.5) == pytest.approx(500_000)


def test_a_missing_red_line_loads_at_60_bpm_and_is_remembered():
    song = beatmap("64,192,1000,1,0", timing="")
    assert (song.charts[0].tempo.bpm_at(0), song.charts[0].tempo.seeded) == (60, False)
    assert [notice.fault for notice in song.notices] == [Fault.NO_TEMPO]


def test_other_modes_load_for_their_timing_and_refuse_to_become_lanes():
    song = beatmap("64,192,1000,1,0", mode=1)
    assert song.charts[0].tempo.bpm_at(0) == 120
    with pytest.raises(ConvertError, match="taiko"):
        export(song, "sm")


def test_text_that_is_no_beatmap_and_a_song_of_weeks_are_refused():
    with pytest.raises(ReadError, match=r"x\.osu:1: this is not an osu! beatmap"):
        parse("x.osu", "hello")
    with pytest.raises(LimitError, match="seconds of song"):
        beatmap("64,192,2000000000,1,0")


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + SAMPLE.encode(),
        SAMPLE.encode("utf-16"),
        SAMPLE.encode("cp932"),
        SAMPLE.replace("\n", "\r").encode(),
        ("\n " + SAMPLE.replace("\n", " \r\n\r\n")).encode(),
    ],
    ids=["bom", "utf-16", "shift-jis", "cr", "spaces"],
)
def test_a_file_as_people_save_it_reads_the_same(data):
    clean, saved = parse("a.osu", SAMPLE), parse("A.OSU", data)
    assert replace(saved, charts=()) == replace(clean, charts=())
    assert [n[:7] for n in saved.charts[0].notes] == [n[:7] for n in clean.charts[0].notes]
    assert saved.charts[0].tempo == clean.charts[0].tempo


def test_written_times_are_cut_short_as_the_editor_does():
    chart = make_chart([(1000.9, 0), (1333.333, 3, 1666.667)], TempoMap.constant(180))
    exported = export(make_song(chart, creator="Me"), "osu")
    assert exported.chart_paths == ["The Testers - Comet (Me) [Hard].osu"]
    assert exported.text.startswith("osu file format v14\r\n")
    assert section(exported.text, "HitObjects") == [
        "64,192,1000,1,0,0:0:0:0:",
        "448,192,1333,128,0,1666:0:0:0:0:",
    ]
    assert section(exported.text, "TimingPoints") == ["0,333.333333333333,4,1,0,100,1,0"]


@pytest.mark.parametrize(("stop_ms", "reds"), [(300, ["0", "800"]), (100, ["0", "850", "1100"])])
def test_a_stop_between_beats_restarts_the_beat_and_keeps_its_colours(stop_ms, reds):
    tempo = TempoMap((TempoChange(0, 120),), stops=(Pause(72, stop_ms),))
    lines = section(export(make_song(make_chart([(3300, 0)], tempo)), "osu").text, "TimingPoints")
    assert [line.split(",")[0] for line in lines if line.endswith("1,0")] == reds


def test_a_title_cannot_add_lines_to_the_file():
    song = make_song(make_chart([(0, 0)]), title="a\n[HitObjects]\n64,192,5,1,0 // b: c")
    back = export(song, "osu").reread()
    assert back.title == "a [HitObjects] 64,192,5,1,0 // b: c"


def test_mines_are_dropped_and_never_become_taps():
    chart = make_chart([(0, 0, Kind.MINE), (500, 1, 900, Kind.ROLL), (1000, 2, Kind.LIFT)])
    exported = export(make_song(chart), "osu")
    assert played(exported.reread().charts[0]) == [(500, 1, 900), (1000, 2)]
    assert exported.losses == {"mines": 1, "rolls": 1, "lifts": 1}


def test_writing_a_file_back_changes_nothing():
    assert export(parse("a.osu", SAMPLE), "osu").text == SAMPLE.replace("\n", "\r\n")


def test_an_edit_changes_only_its_own_lines():
    song = parse("a.osu", SAMPLE)
    (chart,) = song.charts
    _, second, hold, *rest = chart.notes
    added = make_chart([(2500, 0)], chart.tempo).notes[0]
    notes = (second.moved(chart.tempo, 1501, 1501), hold.as_kind(Kind.TAP), added, *rest)
    text = export(replace(song, artist="Us", charts=(replace(chart, notes=notes),)), "osu").text
    before, after = set(SAMPLE.split("\n")), set(text.split("\r\n"))
    assert after - before == {
        "Artist:Us",
        "ArtistUnicode:Us",
        "200,100,1501,1,8,1:2:0:0:",
        "320,192,2000,1,0,0:0:0:70:kick.wav",
        "64,192,2500,1,0,0:0:0:0:",
    }
    assert len(before - after) == 4


def test_a_rate_moves_breaks_storyboard_and_samples_and_keeps_the_kiai():
    text = export(parse("a.osu", SAMPLE), "osu", rate=2).text
    assert {"2,2500,3000", " F,0,500,1000,0,1", 'Sample,750,0,"bell.wav",60'} <= set(
        section(text, "Events")
    )
    assert section(text, "TimingPoints")[:2] == ["500,250.0,4,2,0,60,1,0", "1000,-50,4,2,0,60,0,1"]
    assert "Bookmarks: 500,1500" in text


def test_flattening_the_scroll_keeps_the_sounds_and_kiai_of_the_old_lines():
    exported = export(parse("a.osu", SAMPLE), "osu", scroll="constant")
    assert not exported.reread().charts[0].scroll.speeds[2:]
    assert "2000,-100,4,2,0,60,0,1" in section(exported.text, "TimingPoints")


def test_a_new_last_note_stays_out_of_a_section_that_the_file_lacked():
    text = (
        "osu file format v14\n[General]\nMode:3\n[TimingPoints]\n0,500\n[HitObjects]\n0,0,500,1,0"
    )
    song = parse("a.osu", text)
    note = song.charts[0].notes[0]
    longer = edited(song, notes=(note, note.moved(song.charts[0].tempo, 1000, 1000)))
    back = export(replace(longer, title="New"), "osu").reread()
    assert (back.title, played(back.charts[0])) == ("New", [(500, 0), (1000, 0)])


def test_a_retimed_slider_of_another_mode_keeps_the_speed_of_its_green_line():
    text = osu_text((), timing="0,500\n1001,-50,4,0,0,100,0,0", objects="0,0,1001,2,0,L|9:9,1,280")
    song = parse("a.osu", text.replace("Mode: 3", "Mode: 0"))
    # The green line moves to 800.8 ms. At twice the speed, 280 pixels take one beat of 400 ms.
    (slider,) = export(song, "osu", rate=1.25).reread().charts[0].notes
    assert (slider.time_ms, slider.end_ms) == pytest.approx((801, 1201))
