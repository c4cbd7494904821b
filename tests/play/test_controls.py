import json

import pytest
from support import FIXTURES, make_chart, run, write_tree

from chartkit import ChartkitError
from chartkit.play.controls import SCANCODES, Controls, layout_name, parse_keys


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        ("zxnm", "Z X N M"),
        ("zx,.", "Z X , ."),
        (" Z  X , . ", "Z X , ."),
        ("z,x,n,m", "Z X N M"),
        ("a, s, UP, num6", "A S Up Num6"),
        ("Default", "D F J K"),
    ],
)
def test_keys_as_people_type_them(typed, keys):
    assert parse_keys(typed, make_chart([])) == keys.split()


@pytest.mark.parametrize("typed", ["", "a s d", "a s d f g", "a a s d", "a s d Enter", "left"])
def test_keys_that_cannot_play_four_lanes_are_refused_and_not_saved(typed, settings_file):
    with pytest.raises(ChartkitError, match="lane"):
        run("play", FIXTURES / "demo", "--autoplay", "--headless", "--bind", typed)
    assert not settings_file.exists()


def test_the_arrows_give_way_when_one_is_bound():
    assert Controls(list("ASKL")).lanes_by_scancode()[SCANCODES["Up"]] == 2
    assert SCANCODES["Left"] not in Controls(["A", "S", "Up", "Right"]).lanes_by_scancode()


def test_a_turntable_layout_has_keys_of_its_own():
    assert layout_name(make_chart([], keys=8, scratch=True)) == "7+1"
    assert layout_name(make_chart([], keys=8)) == "8"


def test_controls_are_added_to_the_first_releases_settings_which_stay_whole(settings_file):
    old = {"version": 1, "audio_offset_ms": 31.5, "video_offset_ms": -8.0, "speed": 3.25}
    write_tree(settings_file.parent, {settings_file.name: json.dumps(old)})
    command = ("play", FIXTURES / "demo", "--autoplay", "--headless")
    run(*command, "--upscroll")
    run(*command, "--bind", "askl")
    new = {**old, "upscroll": True, "lane_keys": {"4": "A S K L"}}
    assert json.loads(settings_file.read_text()) == new
    run(*command, "--downscroll")
    assert json.loads(settings_file.read_text()) == {**new, "upscroll": False}
