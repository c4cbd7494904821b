"""What the mod readers take from each engine's files, and what the writers make of it."""

import json
import os
import random
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from funkin_engines import as_files, mod_of, png, ported, sparrow

from chartkit.documents.source import MemoryTree
from chartkit.mods import read_mod
from chartkit.mods.model import Engine, Lineup, MenuSong, Point, Prop, Slot, TodoKind
from chartkit.mods.port import Port

SCRIPT = """
local folder = 'lab/'
function onCreate()
    makeLuaSprite('wall', folder .. 'wall', -600, -(100 + 200))
    setScrollFactor('wall', 0.9, 0.8)
    scaleObject('wall', 2, 2, false)
    if not lowQuality then
        makeAnimatedLuaSprite("fan", "lab/fan", 10, 20)
        addAnimationByPrefix('fan', 'spin', 'blade', 12)
        setProperty('fan.flipX', true)
        addLuaSprite('fan', true)
    end
    makeLuaSprite('unused', 'lab/wall', 0, 0)
    makeLuaSprite('shade', '', 5, 6)
    makeGraphic('shade', 300, 200, '102030')
    addLuaSprite('wall')
    addLuaSprite('shade', false)
    setObjectOrder('shade', getObjectOrder('gfGroup'))
    close(true)
end
"""
ANIMATIONS = [
    {"anim": "idle", "name": "idle", "fps": 24, "indices": [0, 1, 2, 5]},
    {"anim": "idle-loop", "name": "idle", "fps": 12, "loop": True},
]
PSYCH = {
    "pack.json": {"name": "Lab & Co", "description": "Robots"},
    "pack.png": png(150, 150),
    "weeks/weekList.txt": "zeta\r\nweek1\r\n",
    "weeks/zeta.json": {
        "songs": [["Song Two", "robo", [1, 2, 3]], ["One", "robo", [1, 2, 3]]],
        "storyName": "First <week>",
        "weekCharacters": ["robo", "", "gf"],
    },
    "weeks/week1.json": {"songs": [["Three"]], "storyName": "Second", "hideStoryMode": True},
    "characters/robo.json": {
        "image": "characters/robo",
        "animations": ANIMATIONS,
        "healthicon": "robo",
    },
    "characters/robo-dead.json": {
        "image": "dead",
        "animations": [{"anim": "firstDeath", "name": "die"}],
    },
    "stages/lab.json": {"defaultZoom": 0.7, "hide_girlfriend": True},
    "stages/lab.lua": SCRIPT,
    "scripts/hud.lua": "os.exit()",
    "images/characters/robo.xml": sparrow(idle=(100, 200)),
    "images/characters/robo.png": png(1, 1),
    "images/dead.xml": sparrow(die=(50, 60)),
    "images/dead.png": png(2, 1),
    "images/icons/icon-robo.png": png(300, 150),
    "images/lab/wall.png": png(400, 100),
    "images/lab/fan.xml": sparrow(blade=(8, 8)),
    "images/lab/fan.png": png(3, 1),
    "images/storymenu/zeta.png": png(4, 1),
    "images/menucharacters/robo.json": {
        "image": "Robo",
        "scale": 0.5,
        "position": [7, 9],
        "idle_anim": "i",
    },
    "images/menucharacters/Robo.xml": sparrow(i=(40, 80)),
    "images/menucharacters/Robo.png": png(5, 1),
}
LINEUP = Lineup("robo", "dad", "gf", "lab", "robo-dead")
SONGS = ("one", "song-two", "three")
TARGETS = ("psych", "psych-v1", "vslice", "codename")


def port_of(target, changes=(), lineup=LINEUP):
    return ported(PSYCH | dict(changes), target, lineup, songs=SONGS)


def names(stage):
    return [each.name if isinstance(each, Prop) else each.slot for each in stage.layers]


def test_a_stage_script_gives_its_fixed_props():
    mod = mod_of(PSYCH)
    stage = mod.stages["lab"]
    assert names(stage) == ["wall", "girlfriend", "shade", "opponent", "player", "fan"]
    wall, shade, fan = stage.props
    # Scaled about its centre, the 400 by 100 wall grows by half its size on each side.
    assert (wall.art.name, wall.position, wall.scroll) == (
        "lab/wall",
        Point(-800, -350),
        Point(0.9, 0.8),
    )
    assert (shade.art, shade.scale, shade.color) == (None, Point(300, 200), "102030")
    assert (fan.flip_x, fan.animations[0].prefix, fan.animations[0].loop) == (True, "blade", True)
    assert not mod.problems + mod.unmodelled


def test_the_rest_of_a_stage_script_is_reported_and_never_run(tmp_path):
    script = f"""function onCreate()
        io.open('{tmp_path.as_posix()}/ran', 'w')
        makeLuaSprite('sky', 'lab/wall', getRandomInt(0, 9), 0)
        makeLuaSprite('bar', 'lab/wall', 0, 0); addLuaSprite('bar'); setObjectCamera('bar', 'hud')
        if songName == 'one' then makeLuaSprite('moon', 'lab/wall'); addLuaSprite('moon') end
    end
    function onBeatHit() cameraShake('game', 1, 1) end
    function onUpdate() end"""
    mod = mod_of(PSYCH | {"stages/lab.lua": script})
    assert not mod.stages["lab"].props
    assert [(todo.kind, todo.path) for todo in mod.unmodelled] == [
        (TodoKind.SCRIPT, "stages/lab.lua")
    ]
    assert mod.unmodelled[0].message.endswith("rewrite onBeatHit, lines 2, 3, 4, 5")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("target", TARGETS)
def test_stages_weeks_and_characters_survive_a_port(target):
    before, after = mod_of(PSYCH), mod_of(port_of(target)[0])
    assert not after.problems
    assert (after.manifest.name, after.manifest.description) == ("Lab & Co", "Robots")
    assert after.manifest.icon.has_picture

    stage = after.stages["lab"]
    assert (stage.zoom, names(stage)) == (0.7, names(before.stages["lab"]))
    assert stage.spots == before.stages["lab"].spots
    for found, wanted in zip(stage.props, before.stages["lab"].props, strict=True):
        assert replace(found, art=None) == replace(wanted, art=None)
        assert not wanted.art or found.art.has_picture

    first, second = after.weeks
    assert (first.id, first.heading, first.in_story) == ("zeta", "First <week>", True)
    assert [song.name for song in first.songs] == ["song-two", "one"]
    assert (second.id, second.in_story) == ("week1-mod", False)
    assert first.title_art.has_picture
    assert [each and each.id for each in first.figures] == ["robo", None, "gf"]
    assert first.figures[0].corner == before.weeks[0].figures[0].corner == Point(173, 81)

    robo = after.characters["robo"]
    played = [(each.name, each.fps, each.loop, each.indices) for each in robo.animations]
    assert played == [("idle", 24, False, (0, 1, 2, 5)), ("idle-loop", 12, True, ())]
    assert after.icons[robo.icon].height == 150
    dead = after.characters["robo-dead"]
    corner = dead.poses[Slot.PLAYER].corner - dead.animations[0].offset
    assert (dead.atlases[0].first_frame, corner) == (Point(50, 60), Point(0, 0))


@pytest.mark.parametrize("target", TARGETS)
def test_every_file_is_carried_or_listed(target):
    out, _, todos = port_of(target, {"sounds/beep.ogg": b"beep"})
    left = {todo.path: todo.kind for todo in todos if todo.kind in ("file", "script")}
    assert left == {"scripts/hud.lua": "script", "sounds/beep.ogg": "file"}
    assert {data for path, data in PSYCH.items() if path.endswith(".png")} <= set(out.values())


def test_vslice_spells_a_mod_its_own_way():
    out = port_of("vslice")[0]
    robo = json.loads(out["data/characters/robo.json"])
    assert [each["name"] for each in robo["animations"]] == ["idle", "idle-hold", "firstDeath"]
    assert (robo["renderType"], robo["healthIcon"]) == (
        "multisparrow",
        {"id": "robo", "isPixel": False},
    )
    # The game lists levels alphabetically.
    levels = sorted((p for p in out if p.startswith("data/levels/")), key=lambda p: p[:-5].upper())
    assert [json.loads(out[path])["name"] for path in levels] == ["First <week>", "Second"]


def test_codename_spells_a_mod_its_own_way():
    out = port_of("codename")[0]
    robo = ElementTree.fromstring(out["data/characters/robo.xml"])
    assert (robo.get("gameOverChar"), robo[0].get("indices")) == ("robo-dead", "0..2,5")
    assert out["data/weeks/weeks.txt"] == b"zeta"
    assert out["data/config/freeplaySonglist.txt"].split() == [b"song-two", b"one", b"three"]


def test_a_psych_week_offers_only_difficulties_that_its_songs_have():
    songs = [
        MenuSong("one", "One", ("Easy", "Hard"), "one"),
        MenuSong("two", "Two", ("Hard",), "song-two"),
    ]
    out = ported(PSYCH, "psych", songs=songs)[0]
    weeks = [
        json.loads(out[f"weeks/{name}.json"]) for name in out["weeks/weekList.txt"].decode().split()
    ]
    assert [([s[0] for s in w["songs"]], w["difficulties"], w["hideFreeplay"]) for w in weeks] == [
        (["Two", "One"], "Hard", True),
        (["Two"], "Hard", False),
        (["One"], "Easy, Hard", False),
    ]


@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ("vslice", ("pico-playable", "dad", "nene", "spookyMansion")),
        ("psych", ("pico-player", "dad", "gf", "spooky")),
        ("codename", ("pico", "dad", "gf", "spooky")),
    ],
)
def test_a_chart_names_only_what_the_output_or_the_engine_has(target, wanted):
    ghost = {"characters/ghost.json": {"image": "nowhere", "animations": ANIMATIONS}}
    _, [lineup], todos = port_of(target, ghost, Lineup("pico-playable", "ghost", "nene", "spooky"))
    assert lineup[:4] == wanted
    said = " ".join(todo.message for todo in todos if todo.kind is TodoKind.STAND_IN)
    assert "dad is used instead of the character ghost" in said
    assert ("nene" in said) == (target != "vslice")


def test_frame_labels_become_frames_of_the_main_symbol():
    frames = [{"N": "Idle", "I": 0, "DU": 3}, {"N": "Up", "I": 3, "DU": 4}]
    animations = [
        {"name": "idle", "prefix": "Idle"},
        {"name": "singUP", "prefix": "Up", "frameIndices": [1, 3]},
    ]
    files = {
        "_polymod_meta.json": {},
        "data/characters/robo.json": {"assetPath": "shared:robo", "animations": animations},
        "shared/images/robo/Animation.json": {"AN": {"SN": "All", "TL": {"L": [{"FR": frames}]}}},
        "shared/images/robo/spritemap1.png": png(1, 1),
    }
    out, _, todos = ported(files, "psych-v1")
    written = json.loads(out["characters/robo.json"])["animations"]
    assert [(each["name"], each["indices"]) for each in written] == [
        ("All", [0, 1, 2]),
        ("All", [4, 6]),
    ]
    assert "images/robo/spritemap1.png" in out
    assert any(todo.kind is TodoKind.CHECK for todo in todos)


def test_a_setting_with_no_counterpart_is_named():
    stage = '<stage><sprite name="a" sprite="a" skewy="0.1" zoomfactor="1"/><ratings/></stage>'
    todos = ported({"data/config/modpack.ini": "", "data/stages/s.xml": stage}, "vslice")[2]
    assert [t.message for t in todos if t.kind is TodoKind.SETTING] == [
        "these settings were left out: <ratings>, skewy"
    ]


@pytest.mark.parametrize(
    ("path", "text", "position", "cause"),
    [
        ("weeks/w.json", '{\n"songs": [}', "2:11", "broken JSON"),
        ("characters/c.json", '{"animations": [{"fps": "fast"}]}', "animations[0].fps", "a number"),
        ("stages/s.lua", "function onCreate()\n\nmakeLuaSprite('a' 1)\nend", 3, "script is broken"),
        ("data/stages/s.xml", "<stage>\n<dad></stage>", "2:8", "broken XML"),
        (
            "data/stages/s.xml",
            '<!DOCTYPE s [<!ENTITY e "x">]><stage name="&e;"/>',
            None,
            "entities",
        ),
        ("data/characters/c.xml", '<c><anim indices="0..999999999"/></c>', None, "past the limit"),
        ("data/config/modpack.ini", "[Common]\n=3", 2, "not a setting"),
    ],
)
def test_what_cannot_be_read_is_reported_with_its_place(path, text, position, cause):
    engine = Engine.CODENAME if path.startswith("data") else Engine.PSYCH_V1
    [problem] = read_mod(MemoryTree({f"in/{path}": text.encode()}), "in", engine).problems
    assert (problem.path, problem.position) == (path, position)
    assert cause in problem.message


def test_xml_is_read_as_loosely_as_codename_reads_it():
    week = '\n<?xml version="1.0"?><!-- a -- b --><week name="Mom & Dad"><song>A</song></week>'
    assert mod_of({"data/weeks/weeks/w.xml": week}).weeks[0].heading == "Mom & Dad"


def test_a_comment_after_a_codename_setting_is_no_part_of_it():
    ini = '[Common] # The flags\nNAME="Mod #1"  # Shown in the list\nAUTHOR=Me ; and you'
    manifest = mod_of({"data/config/modpack.ini": ini}).manifest
    assert (manifest.name, manifest.authors) == ("Mod #1", ("Me",))


def test_art_outside_the_mod_cannot_be_named():
    files = as_files(
        {
            "secret.png": b"x",
            "m/stages/s.json": {"objects": [{"type": "sprite", "image": "../../secret"}]},
        }
    )
    port = Port(read_mod(MemoryTree(files), "m", Engine.PSYCH_V1), Engine.VSLICE, ())
    assert all(isinstance(each, bytes) for each in port.finish((), ())[0].values())


TOKEN = re.compile(rb"\[[^][]*\]|\"[\w/#]*\"|[\w.#-]+")
JUNK = [
    b"null",
    b"[]",
    b"{}",
    b'""',
    b"-1",
    b"0",
    b"1e999",
    b"NaN",
    b'"../x"',
    b"\\ud800",
    b"\0",
    b"\xff",
    b"'",
    b"<",
]


@pytest.mark.parametrize("engine", TARGETS)
def test_damaged_mods_port_without_a_crash(engine):
    rng, whole = random.Random(engine), port_of(engine)[0]
    texts = [path for path in whole if not path.endswith(".png")]
    for _ in range(int(os.environ.get("FUZZ_RUNS", 40))):
        files = dict(whole)
        for path in rng.sample(texts, 3):
            tokens = list(TOKEN.finditer(files[path]))
            start, end = rng.choice(tokens).span()
            new = rng.choice([rng.choice(JUNK), rng.choice(tokens)[0], b""])
            files[path] = files[path][:start] + new + files[path][end:]
        mod = read_mod(MemoryTree(files), "", Engine(engine))
        port = Port(mod, rng.choice(list(Engine)), [LINEUP])
        made = port.finish([MenuSong(name, name, ("Normal",), name) for name in SONGS], ())[0]
        assert not any(".." in path.split("/") for path in made)
        for path, data in made.items():
            if isinstance(data, bytes) and path.endswith((".json", ".xml")):
                (json.loads if path.endswith(".json") else ElementTree.fromstring)(data)
