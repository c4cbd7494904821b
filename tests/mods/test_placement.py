"""A character and the camera land on the same pixels in every engine."""

import json
from xml.etree import ElementTree

import pytest
from funkin_engines import as_files, drawn, files_in, mod_of, png, ported, sparrow
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CORPUS

from chartkit.mods.model import Lineup, Point, Slot

MODS = CORPUS.parent / "mods"
ENGINES = ("psych-v1", "vslice", "codename")


def psych_mod(first, idle, *, scale=1, position=(0, 0), up=(0, 0), camera=(0, 0)):
    stage = {"boyfriend": [770, 100], "girlfriend": [400, 130], "opponent": [100, 100]}
    animations = [
        {"anim": "idle", "name": "idle", "offsets": [0, 0]},
        {"anim": "singUP", "name": "up", "offsets": up},
    ]
    character = {"image": "characters/robo", "scale": scale, "animations": animations}
    return as_files(
        {
            "stages/lab.json": stage | {f"camera_{key}": [0, 0] for key in stage},
            "characters/robo.json": character | {"position": position, "camera_position": camera},
            "images/characters/robo.xml": sparrow(up=first, idle=idle),
            "images/characters/robo.png": png(9, 9),
        }
    )


def assert_same(found, wanted, within=0.001):
    assert found.keys() == wanted.keys()
    for name, point in wanted.items():
        assert found[name] == pytest.approx(point, abs=within), name


@pytest.mark.parametrize(
    ("first", "idle", "position", "up", "corner", "camera", "shift"),
    [
        ((470, 735), (429, 767), (0, 0), (-6, 50), [100, 100], [485, 367.5], (-20.5, -18)),
        ((736, 392), (453, 475), (0, 300), (-29, 27), [100, 400], [618, 496], (-8.5, -10)),
    ],
    ids=["dad", "pico"],
)
def test_the_stock_opponents_in_vslice(first, idle, position, up, corner, camera, shift):
    source = psych_mod(first, idle, position=position, up=up)
    out = ported(source, "vslice", Lineup("bf", "robo", "gf", "lab"))[0]
    written = json.loads(out["data/characters/robo.json"])
    assert written["offsets"] == [0, 0]
    assert written["animations"][1]["offsets"] == [up[0] - shift[0], up[1] - shift[1]]
    spots = json.loads(out["data/stages/lab.json"])["characters"]
    feet = {name: spot["position"] for name, spot in spots.items()}
    assert feet == {"dad": [335, 885], "bf": [989.5, 885], "gf": [751.5, 787]}
    seen = drawn(out, "vslice", "lab", "robo", "opponent")
    assert (seen["idle"], seen["camera"]) == (corner, camera)


def test_a_pixel_character_in_codename():
    source = psych_mod((125, 164), (125, 164), scale=6, up=(5, 37), camera=(-240, -330))
    out = ported(source, "codename", Lineup("bf", "robo", "gf", "lab"))[0]
    root = ElementTree.fromstring(out["data/characters/robo.xml"])
    assert (root.get("camx"), root.get("camy")) == ("72.5", "80")
    assert (root[1].get("x"), root[1].get("y")) == ("0.8333", "6.1667")


POINTS = st.tuples(st.integers(-500, 500), st.integers(-500, 500))
SIZES = st.tuples(st.integers(1, 900), st.integers(1, 900))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(SIZES, SIZES, st.sampled_from([0.45, 1, 1.1, 6]), POINTS, POINTS, POINTS)
def test_one_character_in_all_three_slots_and_back(first, idle, scale, position, up, camera):
    source = psych_mod(first, idle, scale=scale, position=position, up=up, camera=camera)
    for route in (("vslice", "codename", "psych"), ("codename", "vslice", "psych-v1")):
        files, lineup = source, Lineup("robo", "robo", "robo", "lab")
        for engine in route:
            files, [lineup], _ = ported(files, engine, lineup)
            for slot, name in lineup.characters.items():
                wanted = drawn(source, "psych", "lab", "robo", slot)
                assert_same(drawn(files, engine, "lab", name, slot), wanted, 0.01)


def test_codename_mirrors_a_character_in_the_other_slot():
    character = (
        '<character x="30" scale="2"><anim name="singLEFTmiss" anim="a" x="7" y="3"/></character>'
    )
    files = {"data/config/modpack.ini": "", "data/characters/robo.xml": character}
    robo = mod_of(files | {"images/characters/robo.xml": sparrow(a=(100, 50))}).characters["robo"]
    own, other = robo.poses[Slot.OPPONENT], robo.poses[Slot.PLAYER]
    assert (own.corner, other.corner) == (Point(-20, -25), Point(-80, -25))
    assert (other.animations[0].name, other.animations[0].offset) == (
        "singRIGHTmiss",
        Point(-14, 6),
    )


@pytest.mark.skipif(not MODS.is_dir(), reason="needs the real mods")
@pytest.mark.parametrize("target", ENGINES)
@pytest.mark.parametrize(
    ("engine", "folder", "lineup"),
    [
        ("psych-v1", "psych/hazier-river", ("pico-garcello", "garcello", "gf-garcello", "ashton")),
        ("vslice", "v-slice/wally-the-worm", ("wally-shy", "wally", "wally-evil", "backyard")),
        ("codename", "codename/vs-mizmaz", ("mizmaz-player", "RAAAGH", "mizmaz", "the alley")),
    ],
)
def test_real_characters_stand_where_they_stood(engine, folder, lineup, target):
    source, before = files_in(MODS / folder), Lineup(*lineup)
    out, [after], _ = ported(source, target, before)
    for slot in Slot:
        wanted = drawn(source, engine, before.stage, before.characters[slot], slot)
        found = drawn(out, target, after.stage, after.characters[slot], slot)
        assert_same(found, wanted, 0.501 if target == "psych-v1" else 0.001)
