import json

import pytest
from support import FIXTURES, osu_text, run, write_tree

SAMPLES = FIXTURES / "formats"


def test_json_gives_charts_and_timing_points():
    song = json.loads(run("info", SAMPLES / "sample.sm", "--json").stdout)
    (chart,) = song["charts"]
    assert (song["title"], song["format"]) == ("Sample", "sm")
    assert [chart[key] for key in ("keys", "notes", "holds", "rolls", "mines", "fakes")] == [
        4,
        6,
        1,
        1,
        1,
        2,
    ]
    points = [
        (p["time_ms"], p["beat"], p["row"], p["bpm"], p["stop_ms"], p["warp_beats"])
        for p in chart["timing_points"]
    ]
    assert points == [
        (100, 0, 0, 120, 0, 0),
        (2100, 4, 192, 240, 500, 0),
        (3600, 8, 384, 120, 0, 2),
    ]


def test_density_is_notes_a_second(tmp_path):
    write_tree(tmp_path, {"a.osu": osu_text([0, 100, 200, 300, 1000, 4000])})
    (chart,) = json.loads(run("info", tmp_path / "a.osu", "--json").stdout)["charts"]
    assert (chart["mean_nps"], chart["peak_nps"], chart["length_ms"]) == (1.5, 4, 4000)


def test_the_table_shows_stops_and_warps():
    text = run("info", SAMPLES / "sample.ssc").stdout
    assert "pump-single Hard" in text
    assert "stop 200 ms" in text
    assert "warp 1 beats" in text


def test_at_says_where_an_instant_falls():
    at = json.loads(run("info", SAMPLES / "sample.sm", "--at", "0:02.975", "--json").stdout)["at"]
    expected = {"time_ms": 2975, "beat": 5.5, "step": 22, "row": 264, "section": 1, "bpm": 240}
    assert {key: at[key] for key in expected} == pytest.approx(expected)


def test_a_pack_lists_every_song_and_goes_on_past_a_bad_one(tmp_path):
    write_tree(tmp_path, {"a/a.osu": "junk", "b/b.osu": osu_text()})
    done = run("info", tmp_path, "--json")
    document = json.loads(done.stdout)
    assert (done.exit_code, len(document["songs"]), len(document["errors"])) == (2, 1, 1)
