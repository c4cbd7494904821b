"""Small things that a port cannot carry are named, and a new mod lists only what it holds."""

import json

import pytest
from funkin_engines import as_files, png, sparrow
from support import FIXTURES, run, write_tree

import chartkit

OGG = next((FIXTURES / "demo").glob("*.ogg")).read_bytes()
ART = {"images/a.xml": sparrow(i=(10, 10), j=(10, 10)), "images/a.png": png(1, 1)}


def vslice_song(ending="", girlfriend="gf", variations=(), song="x"):
    people = {"player": "bf", "opponent": "dad", "girlfriend": girlfriend}
    play = {"characters": people, "difficulties": ["hard"], "songVariations": variations}
    meta = {"version": "2.2.4", "timeChanges": [{"t": 0, "bpm": 120}], "playData": play}
    chart = {"version": "2.0.0", "scrollSpeed": {}, "notes": {"hard": [{"t": 500, "d": 0}]}}
    return {f"{song}-chart{ending}.json": chart, f"{song}-metadata{ending}.json": meta}


def vslice_mod(**song):
    files = {f"data/songs/x/{name}": each for name, each in vslice_song(**song).items()}
    return files | {"_polymod_meta.json": {"title": "M"}, "songs/x/Inst.ogg": OGG}


def codename_mod(*characters):
    lines = [
        {"type": at, "characters": [name], "notes": [{"time": 500, "id": 0}] * (at < 2)}
        for at, name in enumerate(characters)
    ]
    return {
        "songs/x/charts/hard.json": {"codenameChart": True, "strumLines": lines},
        "songs/x/meta.json": {"bpm": 120},
        "songs/x/song/Inst.ogg": OGG,
    }


def report(tmp_path, files, to):
    source = write_tree(tmp_path / "m", as_files(files))
    done = run("convert", source, tmp_path / "out", "--to", to, "--jobs", 1)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.mark.parametrize(
    ("files", "is_named"),
    [
        (vslice_mod(), False),
        (vslice_mod(girlfriend=""), True),
        (codename_mod("dad", "bf", "gf"), False),
        (codename_mod("dad", "bf"), True),
    ],
)
def test_a_girlfriend_who_was_not_there_is_named(tmp_path, files, is_named):
    said = report(tmp_path, files, "psych-v1")
    assert ("gf was added" in said, "nothing lost" in said) == (is_named, not is_named)


@pytest.mark.parametrize(
    ("to", "beats", "is_named"),
    [("psych", 2, False), ("psych", 4, True), ("codename", 4, False), ("codename", 0.5, True)],
)
def test_an_idle_rhythm_that_changes_is_named(tmp_path, to, beats, is_named):
    robo = {"assetPath": "a", "danceEvery": beats, "animations": [{"name": "idle", "prefix": "i"}]}
    files = vslice_mod() | ART | {"data/characters/robo.json": robo}
    assert ("idle rhythm" in report(tmp_path, files, to)) == is_named


@pytest.mark.parametrize("offsets", [[3, 4], [30, 4]])
def test_the_offsets_of_a_props_later_animations_are_named(tmp_path, offsets):
    animations = [
        {"name": "idle", "prefix": "i", "offsets": [3, 4]},
        {"name": "jump", "prefix": "j", "offsets": offsets},
    ]
    stage = {"props": [{"name": "fan", "assetPath": "a", "animations": animations}]}
    said = report(tmp_path, vslice_mod() | ART | {"data/stages/lab.json": stage}, "codename")
    assert ("the offset of fan's jump" in said) == (offsets != [3, 4])


@pytest.mark.parametrize("to", ["psych", "vslice"])
def test_a_codename_icon_that_is_missing_is_named(tmp_path, to):
    files = codename_mod("dad", "bf", "gf") | {"data/config/modpack.ini": 'ICON="gone"'}
    assert "modpack.ini: the picture gone is not in the mod" in report(tmp_path, files, to)


@pytest.mark.parametrize("held", [[], ["erect"]])
def test_a_new_mod_lists_only_the_variations_that_it_holds(tmp_path, held):
    files = vslice_song(variations=["erect", "pico"]) | (vslice_song("-erect") if held else {})
    said = report(tmp_path, files | {"Inst.ogg": OGG}, "vslice")
    (path,) = (tmp_path / "out").rglob("x-metadata.json")
    assert json.loads(path.read_text())["playData"]["songVariations"] == held
    assert f"variations were left out ({'pico' if held else 'erect, pico'})" in said


@pytest.mark.parametrize("song", [{}, vslice_song(variations=["erect"])])
def test_a_variation_without_its_song_becomes_a_song_that_the_menu_lists(tmp_path, song):
    report(tmp_path, vslice_song("-erect") | song, "vslice")
    out = tmp_path / "out"
    (level,) = out.rglob("levels/*.json")
    charts = sorted(f"{path.parent.name}/{path.name}" for path in out.rglob("*-chart*.json"))
    assert (json.loads(level.read_text())["songs"], charts) == (
        (["x"], ["x/x-chart-erect.json", "x/x-chart.json"])
        if song
        else (["x-erect"], ["x-erect/x-erect-chart.json"])
    )


def test_a_stock_song_keeps_the_variations_that_the_game_has(tmp_path):
    report(tmp_path, vslice_song(variations=["erect"], song="bopeebo"), "vslice")
    (path,) = (tmp_path / "out").rglob("bopeebo-metadata.json")
    assert json.loads(path.read_text())["playData"]["songVariations"] == ["erect"]


@pytest.mark.parametrize("audio", [{}, {"Inst.ogg": OGG}])
def test_a_song_without_its_music_is_not_called_in_sync(tmp_path, audio):
    source = write_tree(tmp_path / "m", as_files(vslice_song() | audio))
    (result,) = chartkit.convert(source, tmp_path / "out", "sm")
    assert ("in sync" in result.fact_lines()[0]) == bool(audio)


def test_a_lone_variation_gets_a_difficulty_that_freeplay_opens_on(tmp_path):
    files = json.loads(json.dumps(vslice_song("-remix")).replace('"hard"', '"wild"'))
    report(tmp_path, files, "vslice")
    (path,) = (tmp_path / "out").rglob("x-remix-metadata.json")
    (difficulty,) = json.loads(path.read_text())["playData"]["difficulties"]
    assert difficulty in ("easy", "normal", "hard")
    assert list(json.loads(path.with_name("x-remix-chart.json").read_text())["notes"]) == [
        difficulty
    ]


def test_a_song_that_stays_in_v_slice_keeps_its_own_difficulty(tmp_path):
    report(tmp_path, json.loads(json.dumps(vslice_song()).replace('"hard"', '"wild"')), "vslice")
    (path,) = (tmp_path / "out").rglob("x-metadata.json")
    assert json.loads(path.read_text())["playData"]["difficulties"] == ["wild"]
