"""A safe fix destroys nothing that the author wrote, and the counts of fixes are true."""

import json
from collections import Counter

import pytest
from faulty import lrc, osu, psych, qua, section, seeded, sm, steps
from support import FIXTURES, osu_text, played, run, write_tree, zip_bytes

import chartkit
from chartkit.model import TempoMap


@pytest.fixture
def saved(tmp_path):
    def save(file):
        name, text, *neighbours = file
        return write_tree(tmp_path, {name: text, **dict(neighbours)}) / name

    return save


def fix(path, **options):
    """Fix a file, and check that as many findings were fixed as `lint` had promised."""
    (before,) = chartkit.lint(path, ignore=["F008"], **options)
    (after,) = chartkit.lint(path, ignore=["F008"], fix=True, **options)
    promised = Counter()
    for tally in before.tallies:
        promised[tally.code] += tally.safe
    assert (after.error, after.fixed, after.changed) == (None, +promised, bool(+promised))
    return after


def bms(*lines):
    return "a.bms", "\n".join(["#TITLE a", *lines, "#00111:01", ""])


def timed(*lines, objects=""):
    return "a.osu", osu_text((1000,), timing="\n".join(lines), objects=objects)


def hero(*notes, song="", sync="0 = B 120000"):
    body = "\n".join(notes or ["192 = N 0 0"])
    head = f"[Song]\n{{\nResolution = 192\n{song}\n}}\n[SyncTrack]\n{{\n{sync}\n}}\n"
    return "a.chart", f"{head}[HardSingle]\n{{\n{body}\n}}\n"


def malody(*notes, time=({"beat": [0, 0, 1], "bpm": 120},)):
    entries = [{"beat": [1, 0, 1], "column": 0, **fields} for fields in notes or [{}]]
    meta = {"mode": 0, "mode_ext": {"column": 4}}
    return "a.mc", json.dumps({"meta": meta, "time": time, "note": entries})


def vslice(*notes, bpm=120, others=(), **fields):
    entries = [{"t": 500, "d": 0, **each} for each in notes or [{}]]
    chart = {"version": "2.0.0", "notes": {"hard": entries, **dict(others)}, "events": []}
    meta = {"version": "2.2.4", "songName": "a", "timeChanges": [{"t": 0, "bpm": bpm}]}
    meta["playData"] = {"difficulties": ["hard"]}
    return "a-chart.json", json.dumps(chart | fields), ("a-metadata.json", json.dumps(meta))


def codename(*lines, bpm=120, **fields):
    note = {"time": 500, "id": 0, "sLen": 0, "type": 0}
    strumlines = [{"type": 1, "notes": [note | each for each in line]} for line in lines or [[{}]]]
    chart = {"codenameChart": True, "strumLines": strumlines, "events": [], "meta": {"bpm": bpm}}
    return "hard.json", json.dumps(chart | fields)


RED, TAP = "0,500,4,1,0,100,1,0", "64,192,1000,1,0,0:0:0:0:\n"
QUA_NOTE = "StartTime: 500, Lane: 1"

COPIES = {
    "osu": timed(RED, objects=TAP),
    "osu red": timed(RED, RED),
    "osu green": timed(RED, *["500,-50,4,1,0,100,0,0"] * 3),
    "quaver": qua(QUA_NOTE, "Lane: 1, StartTime: 500"),
    "quaver point": qua(QUA_NOTE, points="- Bpm: 120\n- Bpm: 120\n"),
    "psych": seeded((500, 0, 0, "", 1), (500.0000000001, 0, 0, "", 1)),
    "psych across sections": psych(section((2000, 0, 0)), section((2000, 4, 0), player=False)),
    "vslice": vslice({"p": [1]}, {"p": [1]}),
    "codename": codename([{}, {}]),
    "malody": malody({}, {}),
    "chart": hero("192 = N 0 0", "192 = N 0 0"),
}
DIFFERING = {
    "osu sample set": timed(RED, objects="64,192,1000,1,0,2:0:0:0:\n"),
    "osu volume": timed(RED, objects="64,192,1000,1,0,0:0:0:40:\n"),
    "osu comment": timed(RED, objects=TAP.strip() + " // keep\n"),
    "osu red": timed(RED, "0,400,4,1,0,100,1,0"),
    "osu kiai": timed(RED, "0,500,4,1,0,100,1,1"),
    "quaver layer": qua(QUA_NOTE, QUA_NOTE + ", EditorLayer: 2"),
    "quaver point": qua(QUA_NOTE, points="- Bpm: 60\n- Bpm: 120\n"),
    "sm bpm": sm(bpms="0=120,2=100,2=90"),
    "psych fields": seeded((500, 0, 0), (500, 0, 0, "", "singUP-alt", {"dmg": 2})),
    "psych values": seeded((500, 0, 0, "", 1), (500, 0, 0, "", 2)),
    "psych hurt tail": seeded((500, 0, 0, "Hurt Note"), (500, 0, 250, "Hurt Note")),
    "psych event on a lane": seeded((500, 0, 0), (500, 0, "Hey!")),
    "psych time": seeded((500, 0, 0), (500.5, 0, 0)),
    "vslice parameters": vslice({}, {"p": [{"n": "hard", "v": 2}]}),
    "codename key": codename([{}, {"glow": True}]),
    "codename strumline": codename([{}], [{}]),
    "malody key": malody({}, {"style": 2}),
    "chart": hero("192 = N 0 0", "192 = N 0 0 1"),
}


@pytest.mark.parametrize("name", COPIES)
def test_an_exact_copy_is_removed(saved, name):
    report = fix(saved(COPIES[name]))
    assert report.fixed.keys() & {"N001", "T004"}
    assert not report.tallies


@pytest.mark.parametrize("name", DIFFERING)
def test_a_duplicate_that_differs_is_removed_only_when_asked(saved, name):
    path = saved(DIFFERING[name])
    found = [each for each in fix(path).findings if each.code in ("N001", "T004")]
    assert [each.fix for each in found] == ["unsafe"]
    assert path.read_text() == DIFFERING[name][1]
    (report,) = chartkit.lint(path, unsafe_fixes=True)
    assert report.fixed[found[0].code] == 1


def test_of_a_stack_only_the_copies_go_and_the_fullest_note_outlasts_the_rest(saved):
    plain, forked = [500, 0, 0], [500, 0, 0, "", {"dmg": 2}]
    path = saved(seeded(plain, forked, forked, plain))

    def notes():
        return json.loads(path.read_text())["song"]["notes"][0]["sectionNotes"]

    assert (fix(path).fixed, notes()) == ({"N001": 2}, [plain, forked])
    chartkit.lint(path, unsafe_fixes=True)
    assert notes() == [forked]


TWINS = (500, 0, 0), (500, 0, 0)
# Each file, with the text that must outlive the fixes beside it.
UNREADABLE = {
    "sm word": (sm("1000 0300", "0=120,4=fast,6=0"), "4=fast"),
    "sm sign": (sm(bpms="0=120,4-180"), "4-180"),
    "sm opening": (sm(bpms="0=l20,4=180"), "0=l20,4=180"),
    "sm comment": (sm(bpms="0=120,4=0 // 180?\n"), "// 180?"),
    "sm ambiguous": (sm(bpms="0=120,5,16=140"), "0=120,5,16=140"),
    "sm commas": (sm("1000 0300", "0,000=174,250,4,000=87,125"), "0,000=174,250,4,000=87,125"),
    "sm offset": (sm(more="#OFFSET:-0,100;" + steps(meter=9)), "-0,100"),
    "sm difficulty": (sm(more=steps(slot="Hrad", meter=9)), "Hrad"),
    "sm difficulty's comment": (sm(more=steps(slot="Hard // old\n", meter=9)), "// old"),
    "bms word": (bms("#BPM 12O", "#00103:78"), "#BPM 12O"),
    "bms comma": (bms("#BPM 120,5", "#00103:78"), "#BPM 120,5"),
    "osu beat length": (timed(RED, "2000,4OO,4,1,0,100,1,0", objects=TAP), "2000,4OO"),
    "osu object": (timed(RED, objects=TAP + "64,192,2OOO,1,0\n"), "2OOO"),
    "osu comment": (timed(RED, objects="64,192,502,1,0,0:0:0:0:,x // why\n"), ",x // why"),
    "quaver comment": (
        ("a.qua", qua()[1] + "- StartTime: 502 # why\n  Lane: 1\n# more\n- Lane: 2\n"),
        "# why\n# more\n",
    ),
    "psych bpm": (psych(section(*TWINS), section(changeBPM=True, bpm="15O")), "15O"),
    "psych song bpm": (psych(section(*TWINS, changeBPM=True, bpm=120), bpm="fast"), "fast"),
    "psych section": (psych(section(*TWINS), "later"), "later"),
    "psych list": (psych(section(*TWINS, (2500, 1, 0)), {"sectionNotes": {"1": [9]}}), '"1": [9]'),
    "psych entries": (seeded(*TWINS, ("5OO", 0, 0), events=["odd", [1]]), '["odd", [1]]'),
    "psych length": (seeded((502, 0, "long", "x"), (1000, 0, 0), (1000, 0, 0)), '"long", "x"'),
    "psych ending": (("a.json", seeded(*TWINS)[1] + " draft 2"), " draft 2"),
    "vslice note": (vslice({}, {}, {"t": "5OO"}), "5OO"),
    "vslice events": (vslice({}, {}, events={"a": "odd"}), "odd"),
    "vslice difficulty": (vslice({}, {}, others={"easy": "odd"}), "odd"),
    "codename note": (codename([{}, {}, {"time": "5OO"}]), "5OO"),
    "codename events": (codename([{}, {}], events={"a": "odd"}), "odd"),
    "malody": (malody({}, {}, {"beat": "x"}, time=[{"beat": [1, 0, 1], "bpm": 90}, "odd"]), "odd"),
    "chart": (hero(*["192 = N 0 0"] * 2, "3B4 = N 1", sync="0 = B 12O\n9 = B 90000"), "B 12O"),
    "lrc": (lrc("[00:75.50]a", "[OO:02.00]b"), "[OO:02.00]b"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_text_that_cannot_be_read_outlives_a_safe_fix(saved, name):
    file, text = UNREADABLE[name]
    path = saved(file)
    fix(path)
    assert text in path.read_text()


def ssc(tags):
    return (
        "a.ssc",
        f"#VERSION:0,83;\n{tags}#NOTEDATA:;\n#STEPSTYPE:dance-single;\n#NOTES:\n0000\n,\n1000\n;",
    )


# Each file with the time of its last note, worked out by hand.
COMMAS = {
    "sm list": (sm("0000 , 0000 1000", "0,000=187,500,\n4,000=62,5 // a,b\n"), 1280 + 1920),
    "sm one bpm": (sm("0000 , 1000", "0.000=187,5"), 1280),
    "sm offset": (sm("1000", more="#OFFSET:-0,100;"), 100),
    "sm stop": (sm("0000 , 1000", more="#STOPS:1.000=0,250,2.000=0,5;"), 2750),
    "ssc": (ssc("#BPMS:0,000=187,500;#SPEEDS:0,000=1,000=0,000=0,4,000=2,500=1,000=0;"), 1280),
    "bms": (bms("#BPM 187,5"), 1280),
    "bms table": (bms("#BPM 120", "#BPM01 187,5", "#00008:01"), 1280),
    "bms measure": (bms("#BPM 120", "#00002:0,75"), 1500),
    "chart": (hero(song="Offset = 0,25"), 750),
    "malody": (malody(time=[{"beat": [0, 0, 1], "bpm": "187,5"}]), 320),
}
COMMA_TEMPOS = {
    "osu": timed("0,0,320,0,4,1,0,100,1,0"),
    "quaver": qua(QUA_NOTE, points="- Bpm: 187,5\n"),
    "psych": seeded((320, 0, 0), bpm="187,5"),
    "vslice": vslice(bpm="187,5"),
    "codename": codename(bpm="187,5"),
}


def assert_commas_are_named(path):
    result = run("validate", path)
    assert (result.exit_code, "decimal comma" in result.stdout) == (1, True)
    assert {each.code for each in chartkit.validate(path)[0].findings} == {"F010"}


@pytest.mark.parametrize("name", COMMAS)
def test_a_decimal_comma_is_read_and_named(saved, name):
    file, time_ms = COMMAS[name]
    path = saved(file)
    assert played(chartkit.load(path).charts[0])[-1][0] == time_ms
    assert_commas_are_named(path)


@pytest.mark.parametrize("name", COMMA_TEMPOS)
def test_a_tempo_with_a_decimal_comma_is_read_and_named(saved, name):
    path = saved(COMMA_TEMPOS[name])
    assert chartkit.load(path).charts[0].tempo.changes == TempoMap.constant(187.5).changes
    assert_commas_are_named(path)


@pytest.mark.parametrize(
    "file",
    [sm(bpms="0=120,5,16=140"), timed("1000,333,33,4,1,0,100,1,0"), bms("#BPM 1,200")],
    ids=lambda file: file[0],
)
def test_an_ambiguous_comma_is_named_and_never_fixed(saved, file):
    path = saved(file)
    (found,) = chartkit.lint(path, select=["F010"])[0].findings
    assert ("more than one way" in found.message, found.fix) == (True, None)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (sm(bpms="0,000=174,250,4,000=87,125"), sm(bpms="0.000=174.250,4.000=87.125")),
        (timed(RED, "500,-66,67,4,1,0,100,0,0"), timed(RED, "500,-66.67,4,1,0,100,0,0")),
        (lrc("[00:02,50]1,5 times"), lrc("[00:02.50]1,5 times")),
    ],
)
def test_points_are_written_on_request(saved, before, after):
    path = saved(before)
    assert not fix(path).changed
    chartkit.lint(path, unsafe_fixes=True)
    assert path.read_text() == after[1]


def test_json_that_a_decimal_comma_breaks_says_so(saved):
    name, text = seeded((0, 0, 0), bpm=120.5)
    (report,) = chartkit.validate(saved((name, text.replace("120.5", "120,5"))))
    assert "decimal comma" in report.error


def test_a_simfile_with_commas_converts_to_one_that_the_game_reads(saved, tmp_path):
    path = saved(sm(bpms="0,000=174,250"))
    result = run("convert", path, tmp_path / "out" / "b.sm")
    assert "decimal comma" in result.output
    assert "#BPMS:0.000=174.250;" in (tmp_path / "out" / "b.sm").read_text()


def test_a_lift_that_helps_only_newer_engines_is_counted_by_itself(saved):
    path = saved(seeded((0, 0, 59.0551181102362), bpm=127))
    report = fix(path, select=["S"])
    (left,) = report.findings
    assert (report.fixed, left.fix) == ({"S002": 1}, "unsafe")
    assert "59.1 ms too short for Psych 0.7 and older" in left.message


def test_findings_in_an_archive_are_not_said_to_be_fixable(saved):
    name, text = osu((500, 1), (500, 1))
    assert "can be fixed" not in run("lint", saved(("a.osz", zip_bytes({name: text})))).stdout


@pytest.mark.parametrize("path", sorted((FIXTURES / "faults").iterdir()), ids=lambda p: p.name)
def test_the_counts_are_true_for_the_faulty_fixtures(saved, path):
    fix(saved((path.name, path.read_bytes())))
