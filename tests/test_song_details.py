"""`--title`, `--artist`, `--creator`, `--od` and `--hp`."""

import json

import pytest
from support import FIXTURES, osu_text, run, write_tree

import chartkit
from chartkit import Options
from chartkit.formats import registry

SAMPLES = FIXTURES / "formats"
DETAILS = Options(title="Nova: 夜", artist="Ørn; Co", creator="Zed")
WRITTEN_BACK = [
    *((f"sample.{suffix}", None) for suffix in ("osu", "qua", "mc", "sm", "ssc", "bms")),
    *((name, None) for name in ("chartkit-v1.json", "clonehero", "vslice", "codename", "psych")),
]


@pytest.mark.parametrize(
    ("name", "to"),
    [*WRITTEN_BACK, *(("sample.osu", to) for to in registry.target_formats() if to != "lrc")],
)
def test_the_names_reach_the_file_whether_it_is_new_or_written_back(tmp_path, name, to):
    source = next(chartkit.load_all(SAMPLES / name))
    to = to or source.format
    chartkit.save(source, tmp_path, to, DETAILS)
    song = next(chartkit.load_all(tmp_path))
    assert (song.title, song.title_roman) == ("Nova: 夜", "")
    if not to.startswith("psych"):  # It has no fields for these.
        assert (song.artist, song.artist_roman) == ("Ørn; Co", "")
        assert {chart.creator or song.creator for chart in song.charts} == {"Zed"}


@pytest.mark.parametrize("had", ["", "HPDrainRate:9\nOverallDifficulty:3\n"])
def test_od_and_hp_are_set_in_an_osu_that_is_written_back(tmp_path, had):
    write_tree(tmp_path, {"a.osu": osu_text().replace("CircleSize", had + "CircleSize")})
    run("convert", tmp_path / "a.osu", tmp_path / "b.osu", "--od", 8, "--hp", 7)
    before, after = ((tmp_path / name).read_text().splitlines() for name in ("a.osu", "b.osu"))
    assert set(after) - set(before) == {"HPDrainRate:7", "OverallDifficulty:8"}
    assert set(before) - set(after) == set(had.split())


def test_od_and_hp_are_set_in_a_new_osu(tmp_path):
    options = Options(od=0, hp=8.5, charts="1")
    chartkit.convert(SAMPLES / "sample.sm", tmp_path / "a.osu", options=options)
    assert {"HPDrainRate:8.5", "OverallDifficulty:0"} < set(
        (tmp_path / "a.osu").read_text("utf-8").split()
    )


def test_chartkit_json_takes_od_and_gains_no_field_for_hp(tmp_path):
    options = Options(od=9, hp=2)
    (result,) = chartkit.convert(SAMPLES / "sample.osu", tmp_path / "a.json", "json", options)
    (chart,) = json.loads((tmp_path / "a.json").read_bytes())["charts"]
    assert (chart["overall_difficulty"], [key for key in chart if "hp" in key]) == (9, [])
    assert [text[:17] for text in result.warnings if "not used" in text] == ["--hp was not used"]


@pytest.mark.parametrize("option", [("--od", "11"), ("--hp", "nan"), ("--title", " ")])
def test_a_bad_value_is_refused(tmp_path, option):
    done = run("convert", SAMPLES / "sample.osu", tmp_path / "a.osu", *option)
    assert (done.exit_code, f"{option[0]} must be" in done.stderr) == (2, True)


def test_a_pack_can_get_one_creator_but_not_one_title(tmp_path):
    write_tree(tmp_path / "in", {"a/a.osu": osu_text(), "b/b.osu": osu_text(title="Nova")})
    command = ("convert", tmp_path / "in", tmp_path / "out", "--to", "qua", "--jobs", 1)
    assert "several songs" in run(*command, "--title", "One").stderr
    run(*command, "--creator", "Zed")
    assert [song.charts[0].creator for song in chartkit.load_all(tmp_path / "out")] == ["Zed"] * 2
