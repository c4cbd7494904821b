"""Nothing in a pack is left out in silence."""

import json

import pytest
from support import listing, osu_text, parse, run, write_tree, zip_bytes

import chartkit

UNREAD = {"a/x.ksf": "Kick", "b.bmson": "bmson", "c.OJN": "O2Jam", "d.rar": "ZIP", "e.7z": "ZIP"}
PSYCH = '{"song": {"song": "A", "bpm": 120,\n"notes": [{"sectionNotes": [[0, 0, 0]]}]}}'


@pytest.mark.parametrize("command", [["convert", "--to", "sm"], ["lint"], ["validate"]])
def test_each_song_and_archive_that_is_passed_over_is_named(tmp_path, command):
    files = dict.fromkeys(UNREAD, "#TITLE:x;") | {"good/a.osu": osu_text(), "readme.txt": "hi"}
    pack = write_tree(tmp_path / "pack", files | {"art.zip": zip_bytes({"a.png": b""})})
    causes = {str(pack / name): why for name, why in {**UNREAD, "art.zip": "no charts"}.items()}
    done = run(*command, pack)
    assert done.exit_code < 2
    for path, why in causes.items():
        assert any(path in line and why in line for line in done.stdout.splitlines())
    dry = ["--force"] if "convert" in command else []
    results = json.loads(run(*command, pack, "--json", *dry).stdout)["results"]
    skipped = [r for r in results if r["status"] == "skipped"]
    assert {r.get("path") or r["sources"][0] for r in skipped} == set(causes)


def test_a_folder_with_nothing_else_is_an_error_that_says_why(tmp_path):
    done = run("convert", write_tree(tmp_path, {"a.ojn": "x"}), "--to", "sm")
    assert (done.exit_code, "does not read O2Jam" in done.stderr) == (2, True)


def test_an_archive_beside_a_song_does_not_make_it_two(tmp_path):
    assert chartkit.load(write_tree(tmp_path, {"a.osu": osu_text(), "a.rar": "x"})).title == "Comet"


def test_a_chart_that_notepad_saved_as_txt(tmp_path):
    write_tree(tmp_path, {"a.osu.txt": osu_text(), "b.osu.TXT": osu_text(version="Easy")})
    assert {chart.name for chart in chartkit.load(tmp_path).charts} == {"Hard", "Easy"}
    assert "until .txt is taken off" in run("validate", tmp_path).stdout
    chartkit.convert(tmp_path / "a.osu.txt", to="osu")
    assert listing(tmp_path) == ["a.osu", "a.osu.txt", "b.osu.TXT"]
    assert len(chartkit.load(tmp_path).charts) == 2


@pytest.mark.parametrize(
    ("text", "cause", "position"),
    [
        (PSYCH.replace("0]]", "0], ]"), "trailing comma", "2:38"),
        (PSYCH.replace("]}}", "],\n}}"), "trailing comma", "2:41"),
        (PSYCH.replace("120,", "120, // fast"), "comment", "1:36"),
        (PSYCH.replace("120,", "120 /* fast */,"), "comment", "1:35"),
        ("// by me\n" + PSYCH, "comment", "1:1"),
    ],
)
def test_broken_json_names_its_cause(tmp_path, text, cause, position):
    with pytest.raises(chartkit.ReadError, match=cause) as caught:
        parse("a.json", text)
    assert caught.value.position == position
    write_tree(tmp_path, {"a/a.json": text, "b/a.osu": osu_text()})
    assert cause in run("validate", tmp_path).stderr


def test_notes_mid_and_notes_chart_are_one_song(tmp_path):
    track = b"\0\xff\x03\x0bPART GUITAR\0\x90\x60\x64\x10\x80\x60\0\0\xff\x2f\0"
    midi = b"MThd\0\0\0\6\0\1\0\1\1\xe0MTrk" + len(track).to_bytes(4) + track
    chart = "[Song]\n{\nResolution = 192\n}\n[SyncTrack]\n{\n0 = B 120000\n}\n"
    write_tree(tmp_path, {"notes.chart": chart, "notes.mid": midi})
    (result,) = chartkit.convert(tmp_path, to="osu", dry_run=True)
    assert (result.sources, result.notes) == ((str(tmp_path / "notes.mid"),), 1)
    assert any("notes.chart was passed over" in warning for warning in result.warnings)
