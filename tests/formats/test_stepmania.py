from dataclasses import replace

import pytest
from support import FIXTURES, export, make_chart, make_song, parse, played

from chartkit import Kind, ReadError, Sound, TempoChange, TempoMap
from chartkit.formats.stepmania import syntax
from chartkit.model import Fault

SM, SSC = ((FIXTURES / "formats" / f"sample.{suffix}").read_text() for suffix in ("sm", "ssc"))
EVERY_BEAT = ",".join(["1000\n" * 4] * 4)


def sm(tags="#BPMS:0=120;", data=EVERY_BEAT, header="dance-single::Hard:5:"):
    return parse("a.sm", f"{tags}\n#NOTES:{header}:\n{data};")


def ssc(song="#BPMS:0=120;", chart="", data=EVERY_BEAT):
    return parse("a.ssc", f"{song}#NOTEDATA:;#STEPSTYPE:dance-single;{chart}#NOTES:\n{data};")


def seconds(song, *beats):
    """The time of the note on each beat, starred if it is not judged."""
    notes = {note.row / 48: note for note in song.charts[0].notes}
    return " ".join(
        f"{notes[b].time_ms / 1000:g}{'*' * (notes[b].kind is Kind.FAKE)}" for b in beats
    )


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("junk #a:b;; // #c:d;\n#E:f:g;", [("A", ("b",)), ("E", ("f", "g"))]),
        (r"#A:x\;y\:z\\;", [("A", ("x;y:z\\",))]),
        ("#A:one\n  #B:two # three", [("A", ("one\n  ",)), ("B", ("two # three",))]),
        ("#TITLE:#SELFIE;", [("TITLE", ("",)), ("SELFIE", ())]),
        ("#A:http://x;\ny;", [("A", ("http", "\ny"))]),
    ],
)
def test_tags_split_as_the_game_splits_them(text, tags):
    found, ending = syntax.parse(text)
    assert [(tag.name, tag.fields) for tag in found] == tags
    assert "".join(tag.lead + tag.raw for tag in found) + ending == text
    assert [text[tag.start : tag.end] for tag in found] == [tag.raw for tag in found]


def test_offset_delay_and_stop():
    song = sm("#OFFSET:-0.1;#BPMS:0=120,4=240;#DELAYS:4=0.25;#STOPS:4=0.5;")
    assert seconds(song, 0, 3, 4, 5) == "0.1 1.6 2.35 3.1"


def test_notes_in_a_warp_are_fakes_unless_their_row_has_a_stop():
    assert seconds(ssc("#BPMS:0=120;#WARPS:4=4;"), 4, 6, 8, 9) == "2* 2* 2 2.5"
    assert (
        seconds(ssc("#BPMS:0=120;#WARPS:4=4;#STOPS:6=0.3;"), 4, 6, 7, 8, 9) == "2* 2 2.3* 2.3 2.8"
    )


@pytest.mark.parametrize(
    ("tags", "beats", "expected"),
    [
        ("#BPMS:0=120,4=-120,6=120;", (7, 8, 9), "2* 2 2.5"),
        ("#BPMS:0=120,4=-120,6=240;", (9, 10, 11), "2* 2 2.25"),
        ("#BPMS:0=120,4=10000000,8=120;", (4, 8, 9), "2* 2 2.5"),
        ("#BPMS:0=120;#STOPS:4=-0.5;", (4, 5, 6), "2* 2 2.5"),
        ("#BPMS:0=120;#STOPS:4=-0.13;", (5,), "2.375"),
        ("#BPMS:0=120,4=-120,6=120;#STOPS:5=0.8;", (5, 6, 7, 8), "2 2.3* 2.3 2.8"),
        ("#BPMS:0=120,4=-120;", (3, 15), "1.5 2*"),
        ("#BPMS:0=-120,2=60;", (0, 3), "0 3"),
        ("#BPMS:0=120;#STOPS:-1=0.25;", (0,), "0.25"),
        ("#BPMS:0=120,96r=60;#FREEZES:3=1;", (3, 4), "2 4"),
        ("#BPMS:0=60;#BPMS:0=120;#WARPS:0=2;", (1,), "0.5"),
    ],
)
def test_sm_timing_as_the_loader_unwinds_it(tags, beats, expected):
    assert seconds(sm(tags), *beats) == expected


def test_a_huge_bpm_in_ssc_is_still_judged_and_fake_ranges_are_not():
    assert seconds(ssc("#BPMS:0=120,4=1e8,8=120;#FAKES:1=2;"), 0, 1, 2, 3, 4) == "0 0.5* 1* 1.5 2"


@pytest.mark.parametrize(
    ("song", "chart", "expected"),
    [
        ("#OFFSET:-1;#BPMS:0=120;", "#BPMS:0=240;", "1.25"),
        ("#OFFSET:-1;#BPMS:0=120;", "#SCROLLS:0=2;", "2"),
        ("#OFFSET:-1;#BPMS:0=120;", "#OFFSET:-5;#BPMS:;", "1.5"),
        ("#VERSION:0.6;#BPMS:0=120;", "#BPMS:0=240;", "0.5"),
    ],
)
def test_split_timing_is_all_or_nothing(song, chart, expected):
    assert seconds(ssc(song, chart), 1) == expected


@pytest.mark.parametrize(
    ("bpms", "fault", "expected"), [("4=120", Fault.LATE_SEED, "0.5"), ("", Fault.NO_TEMPO, "1")]
)
def test_a_missing_seed_still_loads(bpms, fault, expected):
    song = sm(f"#BPMS:{bpms};")
    assert (seconds(song, 1), song.charts[0].tempo.seeded) == (expected, False)
    assert [notice.fault for notice in song.notices] == [fault]


def test_any_number_of_lines_makes_a_measure():
    assert [note.row for note in sm(data="1\n" * 5).charts[0].notes] == [0, 38, 77, 115, 154]
    assert [note.row for note in sm(data="1000\n,,\n,1000").charts[0].notes] == [0, 384]


def test_an_open_head_is_deleted_and_a_lone_tail_ignored():
    song = sm(data="2230\n2100\n3300\n0002")
    assert played(song.charts[0]) == [(500, 0, 1000), (500, 1)]
    found = sorted((notice.position, notice.fault.value) for notice in song.notices)
    assert found == [
        (3, "orphan-tail"),
        (3, "unclosed-hold"),
        (3, "unclosed-hold"),
        (5, "orphan-tail"),
        (6, "unclosed-hold"),
    ]


def test_every_kind_of_cell():
    kinds = [
        note.kind
        for note in sm(data="1240\n0330\nMLF0\n{1|n|0|0}1{drunk:2}{1|n|1|0}x").charts[0].notes
    ]
    assert kinds == ["tap", "hold", "roll", "mine", "lift", "fake", "tap", "tap", "fake"]


def test_a_routine_chart_merges_its_players():
    song = sm(data="20000000\n0\n3\n0\n&\n00000001\n1\n0\n1", header="dance-routine::Hard:5:")
    assert played(song.charts[0]) == [(0, 0, 1000), (0, 7), (1500, 0)]


@pytest.mark.parametrize(
    ("header", "name"),
    [
        (":oni:9:", "Challenge"),
        ("smaniac:Hard:9:", "Challenge"),
        (":what:5:", "Medium"),
        ("Mine:edit:5:", "Mine"),
    ],
)
def test_difficulty_slots(header, name):
    assert sm(header=f"dance-single:{header}").charts[0].name == name


def test_keysounds_labels_and_speeds():
    easy, hard = parse("a.ssc", SSC).charts
    assert (easy.notes[0].detail.sample, easy.sounds) == ("kick.wav", (Sound(600, "bell.wav"),))
    assert [(round(e.time_ms), e.values) for e in hard.events] == [(2000, ("Drop",))]
    assert [hard.scroll.zoom_at(ms) for ms in (1600, 1800, 2000)] == pytest.approx([1, 1.5, 2])


def test_text_with_no_tags_is_refused():
    with pytest.raises(ReadError, match="not a simfile"):
        parse("a.sm", "shopping list")


def test_a_written_measure_has_the_fewest_lines_that_hold_it():
    chart = make_chart([(0, 0), (250, 1, 1000), (2000 + 500 / 3, 3)], TempoMap.constant(120))
    text = export(make_song(chart), "sm").text
    assert "#BPMS:0.000000=120.000000;" in text
    assert "#OFFSET:0.000000;" in text
    first, second = (measure.split() for measure in text.rpartition(":")[2].strip(";\n").split(","))
    assert first == ["1000", "0200", "0000", "0000", "0300", "0000", "0000", "0000"]
    assert (len(second), second[1]) == (12, "0001")


@pytest.mark.parametrize("title", ["Re:Zero; a//b", "#1 \\ [bold]", "a///b"])
@pytest.mark.parametrize("target", ["sm", "ssc"])
def test_special_characters_survive(title, target):
    assert export(make_song(make_chart([(0, 0)]), title=title), target).reread().title == title


def test_a_hold_that_runs_into_the_next_note_is_cut_a_row_short():
    exported = export(make_song(make_chart([(0, 0, 1000), (500, 0), (500.5, 0)])), "sm")
    assert played(exported.reread().charts[0]) == [(0, 0, 489.583), (500, 0)]
    assert (exported.losses, exported.tempo_changes_added) == (
        {"shortened-holds": 1, "stacked-notes": 1},
        0,
    )


def test_charts_take_slots_by_name_then_density_and_the_rest_are_edits():
    names = ["Lunatic", "Easy", "A", "B", "C", "D"]
    charts = [
        make_chart([(n * 250, 0) for n in range(at + 1)], name=name)
        for at, name in enumerate(names)
    ]
    back = export(make_song(*charts), "sm").reread().charts
    assert [chart.name for chart in back] == [
        "Beginner",
        "Easy",
        "Medium",
        "Hard",
        "Challenge",
        "D",
    ]


def test_charts_share_an_sm_only_where_one_map_holds_them():
    slow = make_chart([(ms, 0) for ms in range(0, 20_000, 500)], TempoMap.constant(120))
    double = make_chart(
        [(ms, 0) for ms in range(0, 9000, 250)], TempoMap.constant(240), name="Easy"
    )
    tempo = TempoMap.constant(173)
    other = make_chart([(tempo.time_of_beat(beat), 0) for beat in range(30)], tempo, name="Easy")
    assert len(export(make_song(slow, double), "sm").folders) == 1
    assert len(export(make_song(slow, other), "sm").folders) == 2
    both = export(make_song(slow, other), "ssc")
    assert [chart.tempo.changes for chart in both.reread().charts] == [
        (TempoChange(0, 120),),
        (TempoChange(0, 173),),
    ]


@pytest.mark.parametrize(("name", "text"), [("a.sm", SM), ("a.ssc", SSC)])
def test_writing_a_file_back_changes_nothing(name, text):
    assert export(parse(name, text), name[2:]).text == text


def test_a_shift_changes_only_what_holds_seconds():
    text = export(parse("a.sm", SM), "sm", shift_ms=9).text
    assert text == SM.replace("-0.100;", "-0.109000;").replace(
        "TIME=1.0:LEN=2.0", "TIME=1.009:LEN=2"
    )


def test_an_edited_note_leaves_the_other_tags_and_the_negative_bpm():
    song = parse("a.sm", SM)
    edited = replace(song, charts=(replace(song.charts[0], notes=song.charts[0].notes[1:]),))
    text = export(edited, "sm").text
    assert text.partition("#NOTES")[0] == SM.partition("#NOTES")[0]


def test_sm_to_ssc_turns_a_negative_bpm_into_a_warp_and_keeps_unknown_tags():
    text = export(parse("a.sm", SM), "ssc").text
    assert text.startswith("#VERSION:0.83;")
    assert "#WARPS:8.000000=2.000000;" in text
    assert "#MOOD:sunny;" in text
    assert "=-120" not in text


def test_ssc_to_sm_spells_warped_notes_as_fakes():
    back = export(ssc("#BPMS:0=120;#WARPS:4=4;#FAKES:1=1;"), "sm").reread().charts[0]
    assert [n.row // 48 for n in back.notes if n.kind is Kind.FAKE] == [1, 4, 5, 6, 7]
    assert min(change.bpm for change in back.tempo.changes) > 0


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.sm", "#TITLE:a;#NOTES:dance-single::Hard:1::1000\n#BPMS:0=120;0100\n;#NOTES:short;"),
        ("a.ssc", "#NOTEDATA:;#METER:3;\n#NOTEDATA:;#NOTES:1000;#BPMS:0=99;#NOTEDATA:;#BPMS:0=1"),
    ],
)
def test_tags_after_a_chart_and_unfinished_charts_stay_where_they_are(name, text):
    assert export(parse(name, text), name[2:]).text == text
