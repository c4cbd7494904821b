"""Reading .dwi files. Expected times are worked out by hand from the format's rules."""

import shutil

import pytest
from support import CORPUS, FIXTURES, listing, parse, played, run, write_tree

import chartkit
from chartkit.model import Fault

SAMPLE = FIXTURES / "formats" / "sample.dwi"
REAL = CORPUS.parent / "dialects" / "dwi"
needs_real_files = pytest.mark.skipif(not REAL.is_dir(), reason="the real files are not here")


def dwi(steps="2468", tags="#BPM:120;", mode="SINGLE"):
    return f"#TITLE:Comet;{tags}\n#{mode}:BASIC:3:{steps};"


def rows(steps, **more):
    (chart,) = parse("a.dwi", dwi(steps, **more)).charts
    return [(n.row, n.lane, *[n.end_row] * (n.end_row > n.row)) for n in chart.notes]


def test_the_sample():
    song = chartkit.load(SAMPLE)
    assert (song.format, song.title, song.subtitle) == ("dwi", "Sample", "(Old Mix)")
    assert (song.audio, song.preview_ms, song.notices) == ("sample.ogg", 1500, ())
    assert [(chart.label, chart.keys, chart.level) for chart in song.charts] == [
        ("dance-single Medium", 4, 5), ("dance-double Hard", 8, 7), ("dance-solo Easy", 6, 2),
    ]  # fmt: skip
    single, double, solo = map(played, song.charts)
    # A beat is 400 ms, and 200 from beat 4. The freeze follows the arrow on beat 2.
    assert single == [
        (100, 2), (500, 1), (900, 0), (1250, 3), (1350, 0), (1350, 3, 2050), (1750, 0), (1750, 2),
        (2250, 1), (2283.333, 0), (2316.667, 3),
    ]  # fmt: skip
    assert double == [(100, 0), (500, 7)]
    assert solo == [(100, 1), (500, 4), (900, 0), (900, 1)]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("4 5\n0\t6", [(0, 0), (72, 3)]),
        ("(44]4{44'4`44", [(0, 0), (12, 0), (24, 0), (48, 0), (51, 0), (54, 0), (78, 0), (79, 0)]),
        ("(<42>6)8", [(0, 0), (0, 1), (12, 3), (24, 2)]),
        ("<406>8", [(0, 0), (2, 3), (3, 2)]),
        ("<2!26>02", [(0, 1, 48), (0, 3)]),
        ("4!606", [(0, 0), (0, 3, 48)]),
        ("8!88!808", [(0, 2, 24), (72, 2)]),
        ("!2", [(0, 1)]),
    ],
)
def test_steps(steps, expected):
    assert rows(steps) == expected


@pytest.mark.parametrize(
    ("character", "lanes"),
    {"1": [0, 2], "3": [2, 5], "7": [0, 3], "9": [3, 5], "A": [2, 3], "B": [0, 5], "F": [1, 2],
     "G": [1, 3], "H": [1, 5], "I": [0, 4], "J": [2, 4], "K": [3, 4], "L": [4, 5],
     "M": [1, 4]}.items(),
)  # fmt: skip
def test_jumps(character, lanes):
    assert rows(character, mode="SOLO") == [(0, lane) for lane in lanes]


def test_what_the_game_drops_is_reported_with_its_line():
    text = dwi("2\nb\nC\n8!8", "#BPM:120;\n#CHANGEBPM:4=0,x;\n#FREEZE:2=-100;") + "\n#SOLO:BASIC;"
    assert sorted((each.position, each.fault) for each in parse("a.dwi", text).notices) == [
        (2, Fault.BAD_BPM), (2, Fault.SKIPPED), (3, Fault.SKIPPED), (5, Fault.UNKNOWN_CELL),
        (6, Fault.LANE_RANGE), (7, Fault.UNCLOSED_HOLD), (8, Fault.SKIPPED_NOTE),
    ]  # fmt: skip


@pytest.mark.parametrize(("start", "ms"), [("1500", 1500), ("1.5", 1500), ("1:02.5", 62_500)])
def test_the_start_of_the_preview(start, ms):
    assert parse("a.dwi", dwi(tags=f"#SAMPLESTART:{start};")).preview_ms == ms


def test_the_gap_loses_its_fraction_and_a_decimal_comma_is_read():
    song = parse("a.dwi", dwi("202", "#BPM:187,5;#GAP:-20.9;"))
    assert played(song.charts[0]) == [(-20, 1), (300, 1)]
    assert [each.fault for each in song.notices] == [Fault.DECIMAL_COMMA]


def test_the_content_tells_a_dwi_from_an_sm():
    assert parse("a.sm", dwi()).format == parse("a.txt", dwi().lower()).format == "dwi"
    assert parse("a.dwi", (FIXTURES / "formats" / "sample.sm").read_bytes()).format == "sm"


def test_it_converts_to_sm(tmp_path):
    (result,) = chartkit.convert(SAMPLE, tmp_path / "a.sm")
    assert (result.error, result.notes, result.tempo_changes_added) == (None, 17, 0)
    text = (tmp_path / "a.sm").read_text()
    assert all(tag in text for tag in ("#OFFSET:-0.100000;", "2.000000=0.250000", "dance-solo"))


@pytest.mark.parametrize("args", [["--to", "dwi"], ["b.dwi"]])
def test_it_cannot_be_written(args, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("convert", shutil.copy(SAMPLE, tmp_path), *args)
    assert (result.exit_code, listing(tmp_path)) == (2, ["sample.dwi"])
    assert "does not write" in result.stderr


def test_lint_offers_no_fix_and_changes_nothing(tmp_path):
    text = dwi("2!2b", "#BPM:0;")
    path = write_tree(tmp_path, {"a.dwi": text}) / "a.dwi"
    (report,) = chartkit.lint(path, unsafe_fixes=True, bpm=150)
    assert {"T001", "T003", "H005"} <= {each.code for each in report.findings}
    assert (report.error, {each.fix for each in report.findings}) == (None, {None})
    assert (listing(tmp_path), path.read_text()) == (["a.dwi"], text)
    assert run("validate", SAMPLE).exit_code == 0


@pytest.mark.parametrize("name", ["sample.sm", "sample.ssc"])
def test_the_game_prefers_a_newer_simfile(name, tmp_path):
    for path in (SAMPLE, SAMPLE.with_name(name)):
        shutil.copy(path, tmp_path)
    assert chartkit.load(tmp_path).path.endswith(name)


@pytest.mark.parametrize("to", ["sm", "ssc", "json", "osu"])
@pytest.mark.parametrize("name", ["a.sm", "a.dwi"])
def test_a_song_with_no_chart_and_no_lyrics_does_not_convert(name, to, tmp_path):
    write_tree(tmp_path, {name: "#TITLE:Comet;\n#BPMS:0=120;"})
    result = run("convert", tmp_path / name, tmp_path / "out", "--to", to)
    assert (result.exit_code, listing(tmp_path)) == (2, [name])
    assert "has no charts" in result.stderr


@needs_real_files
@pytest.mark.parametrize(
    ("name", "charts", "arrows", "holds", "first_ms", "last_ms"),
    [
        ("butterfly", 16, 4288, 8, 10918.6, 92312.2),
        ("maxx-unlimited", 7, 2507, 381, 7245.0, 97248.2),
        ("bone-crusher", 2, 3898, 160, 20.0, 219264.8),
        ("not-my-battle", 3, 896, 36, 6288.6, 101746.6),
    ],
)
def test_real_files(name, charts, arrows, holds, first_ms, last_ms):
    song = chartkit.load(REAL / f"{name}.dwi")
    notes = [note for chart in song.charts for note in chart.notes]
    times = sorted(note.time_ms for note in notes)
    assert (len(song.charts), len(notes)) == (charts, arrows)
    assert sum(note.kind is chartkit.Kind.HOLD for note in notes) == holds
    assert (times[0], times[-1]) == pytest.approx((first_ms, last_ms), abs=0.06)


@needs_real_files
def test_a_real_file_has_the_arrows_of_its_sm_twin():
    def arrows(name, first_row):
        return {
            chart.label: sorted((n.row - first_row, n.lane, n.end_row - n.row) for n in chart.notes)
            for chart in chartkit.load(REAL / name).charts
        }

    assert arrows("butterfly.dwi", 16 * 48) == arrows("butterfly.sm", 0)
