"""Which slot or name each difficulty gets in the target, and what becomes of its rating."""

import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FIXTURES, export, make_chart, make_song, write_tree

import chartkit
from chartkit.formats import registry
from chartkit.model.difficulty import assign_slots

RISING = ["Normal", "Advanced", "Hyper", "Insane", "Expert"]


def chart_of(name, count, **more):
    return make_chart([(1000 + 200 * at, at % 4) for at in range(count)], name=name, **more)


def song_of(names):
    """Each of `names` has 10 more notes than the one before. They come in alphabetical order."""
    charts = [chart_of(name, 10 * at) for at, name in enumerate(names, 1)]
    return make_song(*sorted(charts, key=lambda chart: chart.name))


def saved(tmp_path, song, to):
    chartkit.save(song, tmp_path / "out", to)
    return tmp_path / "out"


def json_at(folder, pattern):
    (path,) = folder.rglob(pattern)
    return json.loads(path.read_text())


def counts(song):
    return {chart.name: len(chart.notes) for chart in song.charts}


def test_stepmanias_slots_rise_with_difficulty():
    back = export(song_of(RISING), "sm").reread()
    assert counts(back) == {"Beginner": 10, "Easy": 20, "Medium": 30, "Hard": 40, "Challenge": 50}


def test_clone_heros_slots_rise_with_difficulty():
    back = export(song_of(["Hyper", "Insane", "Expert"]), "chart").reread()
    assert counts(back) == {"Medium": 10, "Hard": 20, "Expert": 30}


def test_ratings_and_plain_names_outrank_the_number_of_notes():
    rated = [chart_of("Tech", 10, level=12), chart_of("Stream", 90, level=9)]
    assert assign_slots(rated, [0, 1]) == [1, 0]
    assert assign_slots([chart_of("Hard", 10), chart_of("Easy", 20)], range(5)) == [3, 1]


@given(
    st.lists(
        st.sampled_from(["A", "Bob's Hard", "Extra Light", "My Insane", "x Normal"]), max_size=8
    )
)
def test_every_slot_is_used_before_a_chart_is_left_over_and_they_rise(names):
    slots = assign_slots([chart_of(name, 5 * at) for at, name in enumerate(names, 1)], [1, 2, 3, 4])
    seated = [slot for slot in slots if slot is not None]
    assert seated == sorted(set(seated))
    assert len(seated) == min(len(names), 4)


@pytest.mark.parametrize(
    ("names", "listed"),
    [
        (["Insane"], ["hard"]),
        (["Easy", "Hard"], ["easy", "hard"]),
        (RISING, ["easy", "normal", "hard", "insane", "expert"]),
        (
            ["Beginner", "Easy", "Medium", "Hard", "Challenge"],
            ["beginner", "easy", "normal", "hard", "challenge"],
        ),
    ],
)
def test_vslice_gets_easy_normal_and_hard_first(tmp_path, names, listed):
    out = saved(tmp_path, song_of(names), "vslice")
    assert json_at(out, "*-metadata.json")["playData"]["difficulties"] == listed
    notes = json_at(out, "*-chart.json")["notes"]
    assert [len(notes[name]) for name in listed] == [10 * at for at in range(1, len(names) + 1)]


def test_psych_and_codename_list_the_easiest_first(tmp_path):
    week = json_at(saved(tmp_path / "p", song_of(RISING), "psych"), "weeks/*.json")
    assert week["difficulties"] == ", ".join(RISING)
    meta = json_at(saved(tmp_path / "c", song_of(RISING), "codename"), "meta.json")
    assert meta["difficulties"] == [name.lower() for name in RISING]


def test_psych_spells_normal_as_its_older_versions_compare_it(tmp_path):
    week = json_at(saved(tmp_path, song_of(["NORMAL"]), "psych"), "weeks/*.json")
    assert week["difficulties"] == "Normal"


@pytest.mark.parametrize("to", [n for n in registry.target_formats() if n != "lrc"])
def test_a_meter_survives_a_trip_through_any_game(to):
    song = replace(make_song(chart_of("Hard", 8, level=13)), tags=("fast",))
    there = export(song, to).reread()
    assert set(there.tags) <= {"fast"}
    assert [chart.level for chart in export(there, "sm").reread().charts] == [13]


@pytest.fixture
def mod(tmp_path):
    """A song with a Normal chart, and a helper chart that names no such song."""
    chart = json.loads((FIXTURES / "formats/psych/comet-hard.json").read_text())
    helper = {"song": {"song": "x", "bpm": 100, "notes": [{"sectionNotes": [[500, 0, 0]]}]}}
    files = {"comet.json": json.dumps(chart), "picospeaker.json": json.dumps(helper)}
    write_tree(tmp_path / "in/data/comet", files)
    return tmp_path / "in"


@pytest.mark.parametrize("name", ["picospeaker", "Bullets"])
def test_a_helper_chart_keeps_its_name_and_is_no_difficulty(tmp_path, mod, name):
    folder = mod / "data/comet"
    if name != "picospeaker":
        (folder / "picospeaker.json").unlink()
        shutil.copy(folder / "comet.json", folder / f"{name}.json")
    out = saved(tmp_path, chartkit.load(mod), "psych-v1")
    assert {path.stem for path in out.rglob("data/comet/*")} == {"comet", name}
    assert json_at(out, "weeks/*.json")["difficulties"] == "Normal"


def test_picospeaker_goes_to_vslice_unlisted_and_comes_back(tmp_path, mod):
    out = saved(tmp_path, chartkit.load(mod), "vslice")
    assert json_at(out, "*-metadata.json")["playData"]["difficulties"] == ["normal"]
    assert len(json_at(out, "*-chart.json")["notes"]["picospeaker"]) == 1
    back = saved(tmp_path / "back", chartkit.load(out), "psych")
    assert {path.stem for path in back.rglob("data/comet/*")} == {"comet", "picospeaker"}


def test_other_games_leave_a_helper_chart_out_and_say_so(tmp_path, mod):
    (result,) = chartkit.convert(mod, tmp_path / "out", "sm")
    assert any("picospeaker" in loss.message for loss in result.losses)
    assert not any("pico" in chart.name for chart in chartkit.load(tmp_path / "out").charts)
