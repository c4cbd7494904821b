"""What each fix writes, and that it leaves the rest of the file alone."""

import json
import re

import pytest
from faulty import (
    body,
    codes,
    findings,
    fixed,
    fixed_bytes,
    lrc,
    osu,
    psych,
    qua,
    section,
    seeded,
    sm,
    steps,
)  # fmt: skip
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, osu_text, parse, played

import chartkit
from chartkit.rules.timing import infer_bpm

RED, GREEN = "{},{},4,1,0,100,1,0", "{},{},4,1,0,100,0,0"


def notes_of(file):
    return [played(chart) for chart in parse(*file).charts]


def timed(*lines):
    return osu((1000, 0), timing="\n".join(lines))


def bpms(text):
    return sm(bpms=text)


SAFE = {
    "twin": (osu((500, 1), (500, 1), (500, 1), (1000, 2)), osu((500, 1), (1000, 2))),
    "empty hold": (osu((500, 1, 500), (1000, 2, 900)), osu((500, 1), (1000, 2))),
    "2 ms off": (osu((502, 0, 998)), osu((500, 0, 1000))),
    "green first": (
        timed(GREEN.format(100, -50), RED.format(500, 500)),
        timed(RED.format(-1500, 500), GREEN.format(100, -50), RED.format(500, 500)),
    ),
    "copied red": (timed(RED.format(0, 500), RED.format(0, 500)), timed(RED.format(0, 500))),
    "negative red": (
        timed(RED.format(0, 500), "200,-50"),
        timed(RED.format(0, 500), "200,-50,4,0,0,100,0,0"),
    ),
    "zero bpm": (bpms("0=0,1=120,4=90"), bpms("0.000=120,4=90")),
    "late bpm": (bpms("8=150,\n4=120 // a, b\n"), bpms("8=150,\n0.000=120 // a, b\n")),
    "orphan tail": (sm("1000 0300//3 , 2000 3030"), sm("1000 0000//3 , 2000 3000")),
    "slot": (
        sm(more=steps("1111", meter=9)),
        sm(more=steps("1111", "Edit", 9).replace(":\n  :\n  E", ":\n  Hard Edit:\n  E")),
    ),
    "padding": (
        ("a.json", seeded((0, 0, 0))[1] + "\n\0\0"),
        ("a.json", seeded((0, 0, 0))[1] + "\n"),
    ),
    "stamp": (lrc("[00:75.50]a <00:76.00>b"), lrc("[01:15.50]a <01:16.00>b")),
}
UNSAFE = {
    "tied reds": (timed(RED.format(0, 500), RED.format(0, 400)), timed(RED.format(0, 500))),
    "tied greens": (
        timed(RED.format(0, 500), GREEN.format(0, -50), GREEN.format(0, -25)),
        timed(RED.format(0, 500), GREEN.format(0, -25)),
    ),
    "bad reds": (
        timed(RED.format(0, 500), RED.format(100, "NaN"), "200,-50,4,0,0,100,0,0"),
        timed(RED.format(0, 500), "200,-50,4,0,0,100,0,0"),
    ),
    "bad bpms": (bpms("0=0,1=120,2=fast,4=90"), bpms("0.000=120,4=90")),
    "tied bpms": (bpms("0=120,2=100,2.001=90"), bpms("0=120,2.001=90")),
    "tap on a head": (osu((500, 1), (500, 1, 1000)), osu((500, 1, 1000))),
    "overlap": (osu((0, 0, 750), (500, 0, 1000)), osu((0, 0, 437), (500, 0, 1000))),
    "inside": (osu((0, 0, 2000), (500, 0), (1000, 0)), osu((0, 0, 437), (500, 0), (1000, 0))),
    "touching": (osu((0, 0, 500), (500, 0)), osu((0, 0, 437), (500, 0))),
    "5 ms off": (osu((505, 0)), osu((500, 0))),
    "no tail": (sm("2000 0100 0040 0000"), sm("1000 0100 0010 0000")),
    "two heads": (sm("2000 0000 2000 3000"), sm("1000 0000 2000 3000")),
    "tap in hold": (sm("2000 0000 , 1000 3000"), sm("2000 3000 , 1000 0000")),
    "tap right after head": (sm("2000 1000 0000 3000"), sm("1000 1000 0000 0000")),
    "no bpm": (
        sm(bpms="0=0", more="#DISPLAYBPM:150;"),
        sm(bpms="0.000=150", more="#DISPLAYBPM:150;"),
    ),
    "brackets": (lrc("(00:02.50)a", "[00：03.5 b"), lrc("[00:02.50]a", "[00:03.5] b")),
    "words": (
        lrc("[00:02.00]<00:02.00>a <00:03.00>b <00:02.50>c"),
        lrc("[00:02.00]<00:02.00>a <00:02.50>b <00:03.00>c"),
    ),
}


@pytest.mark.parametrize("name", SAFE)
def test_safe_fix(name):
    before, after = SAFE[name]
    assert fixed(before) == after
    assert codes(after) == set()


@pytest.mark.parametrize("name", UNSAFE)
def test_unsafe_fix(name):
    before, after = UNSAFE[name]
    assert fixed(before) == before
    assert fixed(before, unsafe=True) == after
    assert codes(after) == set()


def test_a_tail_that_may_end_a_forks_hold_is_kept():
    file = sm("Q000 3100")
    assert fixed(file, unsafe=True) == file


def test_ssc_charts_are_mended_each_in_its_own_tags():
    def ssc(bpms, second):
        chart = "#NOTEDATA:;{}\n#STEPSTYPE:dance-single;\n#DIFFICULTY:{};\n{}#NOTES:\n1000\n;\n"
        first = chart.format("", "Hard", f"#BPMS:{bpms};\n")
        return "a.ssc", f"#VERSION:0.83;\n#BPMS:0=100;\n{first}{chart.format(*second, '')}"

    after = ssc("0.000=120", ("\n#DESCRIPTION:Hard Edit;", "Edit"))
    assert fixed(ssc("4=120,8=0", ("", "Hard"))) == after


@pytest.mark.parametrize(("fields", "lane"), [({}, 5), ({"format": "psych_v1"}, 1)])
def test_refiling_keeps_the_side(fields, lane):
    before = psych(section((0, 0, 0), (2500, 1, 0, "Hey!")), section(player=False), **fields)
    after = fixed(before)
    stored = [each["sectionNotes"] for each in body(after)["notes"]]
    assert stored == [[[0, 0, 0]], [[2500, lane, 0, "Hey!"]]]
    assert notes_of(after) == notes_of(before)


def test_refiling_adds_sections_of_the_files_own_kind():
    after = body(fixed(psych(section((4600, 6, 0), lengthInSteps=8))))
    assert [each["sectionNotes"] for each in after["notes"]] == [[], [], [[4600, 6, 0]]]
    assert not any("sectionBeats" in each for each in after["notes"])


def test_relative_lanes_under_a_v1_label_are_renumbered_before_refiling():
    notes = [(2000 + 125 * step, 1, 0) for step in range(8)]
    sections = section((0, 0, 0)), section(*notes, (500, 2, 0), player=False)
    before = psych(*sections, format="psych_v1_convert", wrapped=False)
    assert fixed(before) == before
    after = body(fixed(before, unsafe=True))
    assert [[n[1] for n in each["sectionNotes"]] for each in after["notes"]] == [[0, 6], [5] * 8]


def test_psych_bpms_that_are_no_tempo_become_the_one_in_force():
    sections = section((0, 0, 0), changeBPM=True, bpm=150), section(changeBPM=True, bpm=0)
    after = body(fixed(psych(*sections, bpm="fast"), unsafe=True))
    assert [after["bpm"], *(each["bpm"] for each in after["notes"])] == [150, 150, 150]


def test_a_psych_note_just_before_zero_moves_to_it():
    assert body(fixed(seeded((-4.9e-10, 0, 0))))["notes"][0]["sectionNotes"] == [[0, 0, 0]]


def test_a_safe_move_to_zero_neither_merges_notes_nor_empties_a_hold():
    file = seeded((-1, 0, 0), (0, 0, 0), (-1, 1, 1))
    assert fixed(file) == file


def test_quaver_is_given_what_it_will_load():
    notes = "StartTime: 500.4, Lane: 1", "StartTime: 1000, Lane: 2, EndTime: 1000"
    after = fixed(qua(*notes, points="- Bpm: 120\n- Bpm: 120\n"))
    assert (codes(after), notes_of(after)) == (set(), [[(500, 0), (1000, 1)]])
    assert parse(*after).charts[0].tempo.changes[0].bpm == 120


RHYTHM = [0, 2, 4, 5, 6, 8, 12, 14, 16, 19, 20, 24, 26, 28, 29, 30]


def rhythm(bpm, start_ms=0, bars=8):
    return [int(start_ms + (32 * bar + n) * 15_000 / bpm) for bar in range(bars) for n in RHYTHM]


@given(st.integers(100, 199) | st.sampled_from([128.5, 174.25]), st.integers(0, 2000))
def test_a_tempo_is_inferred_from_whole_milliseconds(bpm, start_ms):
    assert infer_bpm(rhythm(bpm, start_ms, bars=20)) == bpm


@pytest.mark.parametrize(
    "file",
    [
        osu(*((ms, at % 4) for at, ms in enumerate(rhythm(174, 310))), timing=""),
        qua(*(f"StartTime: {ms}, Lane: 1" for ms in rhythm(174, 310)), points=""),
        psych(section(*((ms, 0, 0) for ms in rhythm(174))), bpm=0),
    ],
    ids=lambda file: file[0],
)
def test_a_file_of_times_gains_a_tempo_and_no_note_moves(file):
    assert fixed(file) == file
    for options, bpm in (({"unsafe": True}, 174), ({"bpm": 87}, 87)):
        after = fixed(file, **options)
        assert parse(*after).charts[0].tempo.changes[0].bpm == pytest.approx(bpm)
        assert (codes(after), notes_of(after)) == (set(), notes_of(file))


def test_a_file_of_beats_keeps_its_beats_at_the_given_tempo():
    assert fixed(sm(bpms=None), bpm=150) == sm(bpms="0.000=150")
    malody = {"meta": {"mode": 0, "mode_ext": {"column": 4}}, "time": []}
    malody["note"] = [{"beat": [2, 0, 1], "column": 0}]
    for file in (("a.mc", json.dumps(malody)), ("a.bms", "#TITLE a\n#00011:0001\n")):
        after = fixed(file, bpm=150)
        assert (codes(after), notes_of(after)[0][0][0]) == (set(), 800)


def test_one_note_shows_no_tempo():
    assert [found.fix for found in findings(osu((500, 0), timing=""), ["T001"])] == [None]


def test_a_late_tempo_is_stated_at_the_start_in_other_formats():
    malody = (FIXTURES / "formats" / "sample.mc").read_text("utf-8")
    chart = (FIXTURES / "formats" / "clonehero" / "notes.chart").read_text("utf-8")
    for file in (
        ("a.mc", malody.replace('[0, 0, 1], "bpm"', '[1, 0, 1], "bpm"')),
        ("a.chart", re.sub(r"\b0 = B", "192 = B", chart, count=1)),
        ("a.bms", "#TITLE a\n#00103:78\n#00211:01\n"),
    ):
        after = fixed(file)
        assert (codes(file), codes(after)) == ({"T002"}, set())
        assert notes_of(after) == notes_of(file)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp932"])
@pytest.mark.parametrize("name", ["twin", "orphan tail"])
def test_a_fixed_file_keeps_its_encoding_and_line_ends(name, encoding, line_end):
    before, after = (
        (path, text.replace("Comet", "彗星の夜に歌う").replace("\n", line_end).encode(encoding))
        for path, text in SAFE[name]
    )
    assert fixed_bytes(before) == after[1]


def test_mixed_line_ends_and_bytes_that_do_not_decode_are_kept():
    def dirty(file):
        data = b"\xef\xbb\xbf" + file[1].encode().replace(b"\n", b"\r\n", 4)
        return file[0], data.replace(b"Comet", b"Com\xff\x81t")

    before, after = map(dirty, SAFE["twin"])
    assert fixed_bytes(before) == after[1]


def test_json_keeps_its_spacing_and_its_spelling_of_numbers_and_letters():
    def chart(length):
        return "a.json", (
            '{ "song" : {"song": "Caf\\u00e9", "bpm": 1.1e2, "speed": 2.50, "notes": [\r\n'
            '  {"changeBPM": true, "bpm": 110, "sectionNotes": [\r\n'
            f"    [0.00, 1, {length}], [1090.909090909090909, 2, 0]]}}]}}\r\n}}\r\n"
        )

    assert fixed(chart(136)) == chart(136.365)


def test_refiling_is_unsafe_where_the_new_section_would_drop_the_sustain():
    sections = [
        {"sectionNotes": notes, "mustHitSection": True, "changeBPM": True, "bpm": bpm}
        for notes, bpm in (([[0, 0, 0]], 100), ([[2250, 1, 40], [2100, 2, 100]], 200))
    ]
    chart = {"song": "T", "bpm": 100, "format": "psych_v1", "notes": sections}
    found = chartkit.check_song(parse("a.json", json.dumps(chart)), ["N004"])
    assert [finding.fix for finding in found] == ["unsafe", "safe"]


def fixed_text(tmp_path, name, text, **options):
    (tmp_path / name).write_text(text)
    chartkit.lint(tmp_path / name, fix=True, **options)
    return (tmp_path / name).read_text()


def test_a_fix_leaves_taps_with_no_sustain_and_a_far_off_note_as_they_are(tmp_path):
    notes = "[[0,0,500],[500,1,null],[750,1],[86000000,1,0]]"
    text = f'{{"song":{{"bpm":120,"notes":[{{"sectionNotes":{notes}}}]}}}}'
    after = fixed_text(tmp_path, "a.json", text)
    assert (notes in after, "changeBPM" in after, len(after) < 300) == (True, True, True)


def test_a_red_line_with_no_tempo_keeps_its_sounds_as_a_green_one(tmp_path):
    text = osu_text(timing="0,500,4,1,0,100,1,0\n1200,0,4,2,1,30,1,1")
    assert fixed_text(tmp_path, "a.osu", text) == text.replace(
        "1200,0,4,2,1,30,1", "1200,-100,4,2,1,30,0"
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.chart",
            "[Song]\n{\nResolution = 192\n}\n[SyncTrack]\n{\n}\n[HardSingle]\n{\n192 = N 0 0\n}\n",
        ),
        (
            "a.qua",
            "AudioFile: a.ogg\nMode: Keys4\nTimingPoints:\n- Bpm: 0\n"
            "HitObjects:\n- StartTime: 400\n  Lane: 1\n",
        ),
    ],
)
def test_a_file_with_no_tempo_takes_the_one_given(tmp_path, name, text):
    (chart,) = parse(name, fixed_text(tmp_path, name, text, bpm=150)).charts
    assert (chart.tempo.bpm_at(400), chart.notes[0].time_ms) == (150, pytest.approx(400))


def test_one_side_of_a_duet_is_not_taken_for_a_mislabelled_chart():
    sections = [
        {
            "sectionNotes": [[2000 * at + 20 * n, n % 4, 0] for n in range(count)],
            "mustHitSection": on,
        }
        for at, (count, on) in enumerate([(10, False), (60, True)])
    ]
    chart = {"song": "T", "bpm": 120, "format": "psych_v1", "notes": sections}
    assert chartkit.check_song(parse("a.json", json.dumps(chart)), ["F005"]) == []
