"""A pack arrives at the depth that its game scans."""

import os

import pytest
from support import listing, osu_text, write_tree, zip_bytes

import chartkit

SM = "#TITLE:T;#OFFSET:0;#BPMS:0=120;#NOTES:dance-single::Hard:5::\n0000\n1000\n;"


def song_folders(tmp_path, folders, dest, to):
    write_tree(tmp_path / "in", {f"{folder}/a.osu": osu_text() for folder in folders})
    results = chartkit.convert(tmp_path / "in", tmp_path / dest, to)
    places = (os.path.relpath(os.path.dirname(r.outputs[0]), tmp_path) for r in results)
    return sorted(place.replace(os.sep, "/") for place in places)


TWO_PACKS = ["all/P/a", "all/P/b", "all/more/Q/a", "all/more/Q/c"]


@pytest.mark.parametrize(
    ("folders", "dest", "to", "expected"),
    [
        (["v2/P/a", "v2/P/b"], "out", "sm", ["out/a", "out/b"]),
        (["v2/P/a", "v2/P/b"], "Songs", "sm", ["Songs/P/a", "Songs/P/b"]),
        (["a", "b", "wrapped/c"], "out", "sm", ["out/a", "out/b", "out/c"]),
        (["a", "P/b", "P/c"], "out", "sm", ["out/P/b", "out/P/c", "out/in/a"]),
        (["x/P/a", "y/P/a"], "out", "sm", ["out/P (2)/a", "out/P/a"]),
        (TWO_PACKS, "out", "sm", ["out/P/a", "out/P/b", "out/Q/a", "out/Q/c"]),
        (TWO_PACKS, "Songs/N", "sm", ["Songs/N/a", "Songs/N/a (2)", "Songs/N/b", "Songs/N/c"]),
        (TWO_PACKS, "out", "qua", ["out/a", "out/a (2)", "out/b", "out/c"]),
        (TWO_PACKS, "out", "chart", ["out/P/a", "out/P/b", "out/more/Q/a", "out/more/Q/c"]),
    ],
)
def test_songs_land_where_the_game_looks(tmp_path, folders, dest, to, expected):
    assert song_folders(tmp_path, folders, dest, to) == expected


def test_the_folder_inside_a_packs_archive_is_dropped(tmp_path):
    archive = zip_bytes({f"My Pack/{name}/a.osu": osu_text() for name in "AB"})
    write_tree(tmp_path, {"MyPack-v2.zip": archive})
    chartkit.convert(tmp_path / "MyPack-v2.zip", tmp_path / "Songs/Ports", "ssc")
    assert listing(tmp_path / "Songs/Ports") == ["A/Comet.ssc", "B/Comet.ssc", "Pack.ini"]


def test_each_pack_keeps_its_bias_and_packs_that_are_joined_share_one(tmp_path):
    itg = "[Group]\nVersion=1\nSyncOffset=ITG\n"
    write_tree(tmp_path / "in", {"ITG/Pack.ini": itg, "ITG/a/a.sm": SM, "Null/b/b.sm": SM})
    apart = chartkit.convert(tmp_path / "in", tmp_path / "out", "ssc")
    assert [result.shift_ms for result in apart] == [0, 0]
    assert [name for name in listing(tmp_path / "out") if "Pack" in name] == ["ITG/Pack.ini"]
    joined = chartkit.convert(tmp_path / "in", tmp_path / "Songs/One", "ssc")
    assert (tmp_path / "Songs/One/Pack.ini").read_text() == itg
    assert [result.shift_ms for result in joined] == [0, -9]
