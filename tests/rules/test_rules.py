"""Every rule has a hit and a near miss."""

from io import BytesIO

import pytest
import soundfile
from faulty import codes, findings, lrc, osu, psych, qua, section, seeded, sm, steps
from support import FIXTURES, ROOT, make_chart, make_song, run, write_tree

import chartkit
from chartkit.rules import RULES
from chartkit.rules.registry import selected

TAP = (0, 0, 0)
RED, GREEN = "{},500,4,1,0,100,1,0", "{},-50,4,1,0,100,0,0"


def labelled(lane):
    """A Psych 1.0 chart with eight notes in `lane` while the camera is on the opponent."""
    notes = [(2000 + 125 * step, lane, 0) for step in range(8)]
    return psych(section(TAP), section(*notes, player=False), format="psych_v1", wrapped=False)


def timed(*lines):
    return osu((1000, 0), timing="\n".join(lines))


CASES = {
    "F001": (qua("StartTime: 500.5, Lane: 1"), qua("StartTime: 500, Lane: 1")),
    "F002": (timed(RED.format(0), "oops"), timed(RED.format(0), "// oops")),
    "F003": (seeded(TAP, format="gold_v1"), seeded(TAP, format="psych_v1")),
    "F004": (("a.json", seeded(TAP)[1] + "\0\0"), ("a.json", seeded(TAP)[1] + " \n")),
    "F005": (labelled(0), labelled(4)),
    "F006": (sm(more=steps("1111")), sm(more=steps("1111", "Easy"))),
    "F009": (sm("0000"), sm("0001")),
    "F010": (sm(bpms="0=120,5"), sm(bpms="0=120,5=60")),
    "T001": (sm(bpms=""), sm(bpms="0=60")),
    "T002": (timed(GREEN.format(0), RED.format(1)), timed(GREEN.format(0), RED.format(0))),
    "T003": (sm(bpms="0=120,2=0"), sm(bpms="0=120,1=-120,1.25=120")),
    "T004": (timed(RED.format(0), RED.format(0)), timed(RED.format(0), GREEN.format(0))),
    "T005": (sm(bpms="0=120,1=-120"), sm(bpms="0=120,1=-120,1.25=120")),
    "N001": (osu((500, 1), (500, 1)), osu((500, 1), (500, 2), (501, 1))),
    "N002": (seeded((0, 8, 0), events=[]), seeded((0, 7, 0), events=[])),
    "N003": (sm("1000 0Q00"), sm("1000 0M00")),
    "N004": (
        psych(section((2002, 0, 0)), section()),
        psych(section((2000.9, 0, 0)), section()),
    ),
    "N005": (osu((-125, 0)), osu((0, 0))),
    "N007": (osu((502, 0)), osu((501, 0), (571, 1), (555, 2), (600, 3))),
    "N008": (osu((500, 0), (509, 0)), osu((500, 0), (510, 0))),
    "N009": (sm("1110"), sm("1111")),
    "H001": (seeded((500, 0, -100)), seeded((500, 0, 0))),
    "H002": (seeded((0, 0, 502), (500, 0, 500)), seeded((0, 0, 500.5), (500, 0, 500))),
    "H003": (osu((0, 0, 1000), (500, 0)), osu((0, 0, 1000), (500, 1))),
    "H004": (osu((0, 0, 500), (502, 0)), osu((0, 0, 500), (503, 0))),
    "H005": (sm("2000 0100"), sm("2000 3100")),
    "H006": (sm("1000 3000"), sm("4000 3000")),
    "H007": (osu((0, 0, 29)), osu((0, 0, 30))),
    "S001": (
        psych(section((0, 0, 250)), section(changeBPM=True, bpm=120)),
        psych(section(TAP), section((2000, 0, 250), changeBPM=True, bpm=120)),
    ),
    "S002": (seeded((0, 0, 136.363636363636), bpm=110), seeded((1000.1234, 0, 125))),
    "S003": (seeded((0, 0, 272), bpm=110), seeded((0, 0, 270), bpm=110)),
    "L001": (lrc("[00:60.00]two"), lrc("[00:59.99]two")),
    "L002": (
        lrc("[00:02.00]<00:02.50>a <00:02.40>b"),
        lrc("[00:02.00]<00:02.50>a <00:02.50>b"),
    ),
}
ON_DISK = {"F007", "F008", "F011", "N006"}


def test_every_rule_is_tested_and_explained():
    """The rules about mods and packs have their cases in test_mods_and_packs.py."""
    assert {*CASES, *ON_DISK} == {code for code, rule in RULES.items() if rule.scope == "file"}
    for rule in RULES.values():
        _, why, fix = rule.text
        assert why.startswith("Why it matters: ")
        assert fix.startswith("Fix: ")


@pytest.mark.parametrize("code", CASES)
def test_hit_and_near_miss(code):
    hit, miss = CASES[code]
    assert [finding.code for finding in findings(hit, [code])] == [code]
    assert findings(miss, [code]) == []


def silence(seconds):
    output = BytesIO()
    soundfile.write(output, [0.0] * int(8000 * seconds), 8000, format="WAV")
    return output.getvalue()


def on_disk(folder, files, code):
    reports = chartkit.lint(write_tree(folder, files), select=[code])
    return [finding for report in reports for finding in report.findings]


def test_missing_audio_is_found_as_the_game_finds_it(tmp_path):
    assert "audio.ogg" in on_disk(tmp_path, dict([osu((0, 0))]), "F008")[0].message
    assert chartkit.validate(tmp_path)[0].status == "ok"
    assert on_disk(tmp_path, {"AUDIO.OGG": b"x"}, "F008") == []


def test_validate_names_the_music_that_another_file_stands_in_for(tmp_path):
    name, text = sm()
    write_tree(tmp_path, {name: text.replace("a.ogg", "song.ogg"), "preview.ogg": "x"})
    (found,) = chartkit.validate(tmp_path)[0].findings
    assert (found.code, "song.ogg was not found, so preview.ogg" in found.message) == ("F011", True)
    assert on_disk(tmp_path, {"SONG.ogg": "x"}, "F011") == []


def test_notes_after_the_audio(tmp_path):
    files = dict([osu((1000, 0), (1500, 1)), ("audio.wav", silence(1))])
    assert [finding.time_ms for finding in on_disk(tmp_path, files, "N006")] == [1500]
    assert on_disk(tmp_path, {"audio.wav": b"not audio"}, "N006") == []


def test_an_ssc_that_differs_hides_its_sm(tmp_path):
    chartkit.convert(write_tree(tmp_path, dict([sm()])) / "a.sm", tmp_path / "a.ssc")
    assert on_disk(tmp_path, {}, "F007") == []
    (found,) = on_disk(tmp_path, dict([sm("1000 0100 0010 1001")]), "F007")
    assert found.path.endswith("a.sm")
    assert chartkit.validate(tmp_path / "a.sm")[0].counts() == {"F007": 1}


def test_a_finding_says_where():
    (found,) = findings(psych(section(), section((2500, 1, 0), (2500, 1, 0), player=False)), ["N"])[
        :1
    ]
    assert found.position == "song.notes[1].sectionNotes[1]"
    assert (found.side, found.time_ms, found.lane, found.fix) == ("opponent", 2500, 1, "safe")


def test_a_song_made_in_code_can_be_checked():
    song = make_song(make_chart([(0, 0, 1000), (500, 0)]))
    assert [finding.code for finding in chartkit.check_song(song)] == ["H003"]


def test_rows_that_share_a_millisecond_are_not_duplicates():
    assert codes(sm("1000 1000 2000 3000", bpms="0=9000000")) == set()


def test_lamps_are_not_held_to_the_rules_of_play():
    lights = steps("10000011").replace("dance-single", "lights-cabinet")
    assert codes(sm(more=lights)) == set()


def test_selectors():
    assert selected(["s"], ["S002"]) == ("S001", "S003")
    assert selected(["N001, empty-hold"]) == ("N001", "H001")
    assert "H007" not in selected()
    assert "H007" in selected(["ALL"])
    with pytest.raises(chartkit.ChartkitError, match="no rule is called 'X9'"):
        selected(["X9"])


def test_the_docs_page_is_current():
    """To refresh it: chartkit rules --markdown > docs/rules.md"""
    assert (ROOT / "docs" / "rules.md").read_text("utf-8") == run("rules", "--markdown").stdout


@pytest.mark.parametrize(
    "path", sorted((FIXTURES / "faults").iterdir()), ids=lambda path: path.name
)
def test_each_sample_has_the_fault_that_it_is_named_for(path):
    (report,) = chartkit.lint(path)
    assert path.stem in {finding.name for finding in report.findings}
