"""The rules about a whole mod or pack. Each case breaks one thing in a sound one."""

import json

import pytest
from faulty import sm
from sound_mods import (
    ART,
    CHART,
    CODENAME_CHART,
    CODENAME_WEEK,
    METADATA,
    REAL_MODS,
    SOUND,
    WEEK,
    codename_chart,
    mod_files,
    psych_chart,
    psych_week,
    vslice_metadata,
    whole_real_mods,
)
from support import run, write_tree, zip_bytes

import chartkit
from chartkit.rules import RULES

SPLIT = {"songs/my-song/Voices.ogg": None, "songs/my-song/Voices-Player.ogg": "x"}

# The engine, the files to change (None removes one), the codes, and words of the first message.
FAULTS = [
    ("psych", {WEEK: '{"songs": [],}'}, "M001", "trailing comma"),
    ("psych", {WEEK: {"songs": ["My Song"]}}, "M001", "a song should be a list"),
    ("psych", {"characters/robo.json": "{"}, "M001", "broken JSON"),
    ("vslice", {"_polymod_meta.json": "{"}, "M001", "broken JSON"),
    ("codename", {CODENAME_WEEK: "<week>"}, "M001", "broken XML"),
    ("psych", {"characters/unused.json": "{"}, "M002", "broken JSON"),
    ("psych", {"stages/lab.json": {"defaultZoom": "near"}}, "M002", "a number"),
    ("vslice", {"_polymod_meta.json": None}, "M003", "_polymod_meta.json"),
    ("psych", {WEEK: psych_week("My Song", "Ghost!")}, "M004", "data/ghost/"),
    ("vslice", {"data/levels/w.json": {"songs": ["tune", "x"]}}, "M004", "x/x-chart.json"),
    ("codename", {"data/config/freeplaySonglist.txt": "tune\nx"}, "M004", "songs/x/charts"),
    ("psych", {WEEK: psych_week("My Song", difficulties="")}, "M005", "no Easy or Hard chart"),
    ("psych", {CHART: None, "data/my-song/my-song-normal.json": psych_chart()}, "M005", CHART),
    ("vslice", {METADATA: vslice_metadata(difficulties=["normal", "hard"])}, "M005", "hard"),
    ("vslice", {METADATA: vslice_metadata(variations=["erect"])}, "M005", "variation erect"),
    ("codename", {"songs/tune/meta.json": {"bpm": 1, "difficulties": ["hard"]}}, "M005", "hard"),
    ("psych", {"characters/robo.json": None}, "M006", "characters/robo.json"),
    (
        "psych",
        {CHART: psych_chart(events=[[0, [["Change Character", "dad", "evil"]]]])},
        "M006",
        "evil",
    ),
    ("vslice", {METADATA: vslice_metadata(girlfriend="gal")}, "M006", "data/characters/gal.json"),
    ("codename", {CODENAME_CHART: codename_chart("nene")}, "M006", "data/characters/nene.xml"),
    ("psych", {CHART: psych_chart(stage="mainStage")}, "M007", "stages/mainStage.json"),
    ("codename", {"data/stages/lab.xml": None}, "M007", "data/stages/lab.xml"),
    ("vslice", {METADATA: vslice_metadata("stage")}, "M008", "data/stages/stage.json"),
    ("psych", {"images/characters/robo.png": None}, "M009", "lacks its .png"),
    ("vslice", {"images/characters/robo.xml": None}, "M009", "lacks its .xml"),
    ("codename", dict.fromkeys(ART), "M009", "characters/robo is missing"),
    ("psych", {"images/icons/icon-robo.png": None}, "M010", "icon-robo.png"),
    ("vslice", {"images/icons/icon-robo.png": None, "images/icons/robo.png": "x"}, "M010", "robo"),
    ("codename", {"images/icons/robo.png": None}, "M010", "icons/robo.png"),
    ("psych", {CHART: psych_chart("Other")}, "M011", "songs/other/Inst.ogg"),
    ("vslice", {"songs/tune/Inst.ogg": None, "songs/tune/Inst.mp3": "x"}, "M011", "Inst.ogg"),
    ("codename", {"songs/tune/song/Inst.ogg": None}, "M011", "songs/tune/song/Inst.ogg"),
    ("psych", {"songs/my-song/Voices.ogg": None}, "M012", "songs/my-song/Voices.ogg"),
    ("psych", SPLIT, "M012", "Voices-Opponent.ogg"),
    ("vslice", {"songs/tune/Voices-robo.ogg": None}, "M012", "Voices-robo.ogg"),
    ("vslice", {METADATA: vslice_metadata(playerVocals=["pico"])}, "M012", "Voices-pico.ogg"),
    ("codename", {"songs/tune/song/Voices.ogg": None}, "M012", "song/Voices.ogg"),
    ("codename", {CODENAME_CHART: codename_chart(vocalsSuffix="-a")}, "M012", "Voices-a.ogg"),
    ("psych", {"data/week 2/deep/deep.json": psych_chart("Deep")}, "M013", "data/deep/deep.json"),
    ("psych", {CHART: None, "data/My Song/My Song.json": psych_chart()}, "M004 M013", "my-song/"),
    ("psych", {WEEK: psych_week("My Song", "My Song!")}, "M015", "both have the id my-song"),
    ("psych", {WEEK: None, "weeks/week1.json": psych_week("My Song")}, "M015", "its own week1"),
    ("psych", {"data/My Song/my-song.json": psych_chart()}, "M015", "are one song"),
    ("psych", {WEEK: psych_week()}, "M016", "my-song"),
    ("vslice", {"data/levels/w.json": {"songs": []}}, "M016", "tune"),
]
HARMLESS = [
    *((engine, {}) for engine in SOUND),
    ("psych", {WEEK: psych_week("My Song", "Dad Battle")}),
    ("psych", {"data/fresh/fresh-hard.json": psych_chart("Fresh")}),
    ("psych", {CHART: psych_chart(player1="pico-player", player2="darnell", stage="tank")}),
    ("psych", {"characters/robo.json": {"image": "characters/DADDY_DEAREST", "healthicon": "dad"}}),
    ("psych", {"characters/unused.json": {"image": "gone", "healthicon": "gone"}}),
    ("psych", {"stages/lab.json": None, "stages/lab.lua": "function onCreate() end"}),
    ("psych", {"stages/lab.json": {"hide_girlfriend": True}, CHART: psych_chart(gfVersion="no")}),
    ("psych", {"songs/my-song/Voices.ogg": None, CHART: psych_chart(needsVoices=False)}),
    ("psych", SPLIT | {"songs/my-song/Voices-Opponent.ogg": "x"}),
    ("psych", {"data/my-song/picospeaker.json": psych_chart(), "weeks/a/w.json": psych_week("X")}),
    ("psych", {"data/my-song/old/my-song.json": psych_chart(player2="gone")}),
    ("psych", {"weeks/off.json": psych_week("X", hideStoryMode=True, hideFreeplay=True)}),
    ("psych", {CHART: psych_chart(player2="ROBO", stage="Lab")}),
    ("psych", {WEEK: "\ufeff" + json.dumps(psych_week("My Song", difficulties=" normal , "))}),
    ("vslice", {"data/levels/w.json": {"songs": ["tune", "dadbattle"]}}),
    ("vslice", {METADATA: vslice_metadata("mainStageErect", girlfriend="")}),
    ("vslice", {"songs/tune/Voices-robo.ogg": None, METADATA: vslice_metadata(opponentVocals=[])}),
    ("vslice", {"songs/tune/Voices-robo.ogg": None, "songs/tune/Voices-bf.ogg": None}),
    ("codename", {"data/config/freeplaySonglist.txt": "tune\nphilly nice"}),
    ("codename", {"images/icons/robo.png": None, "images/icons/robo/icon.png": "x"}),
    ("codename", {CODENAME_CHART: codename_chart("none", "school-evil")}),
]  # fmt: skip


def found(path, **options):
    reports = chartkit.lint(path, select=["M", "P"], **options)
    assert not [report.error for report in reports if report.error]
    return [finding for report in reports for finding in report.findings]


def codes(path, **options):
    return " ".join(finding.code for finding in found(path, **options))


def test_every_rule_has_a_case():
    tested = {code for _, _, each, _ in FAULTS for code in each.split()} | {"M014", "P001", "P002"}
    assert tested == {code for code, rule in RULES.items() if rule.scope != "file"}


@pytest.mark.parametrize("zipped", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize(("engine", "changes", "expected", "words"), FAULTS)
def test_a_fault_is_found(tmp_path, engine, changes, expected, words, zipped):
    files = mod_files(engine, changes, "mine/")
    findings = found(write_tree(tmp_path, {"a.zip": zip_bytes(files)} if zipped else files))
    assert [finding.code for finding in findings] == expected.split()
    assert words in findings[0].message


@pytest.mark.parametrize(("engine", "changes"), HARMLESS)
def test_what_the_engine_accepts_is_no_fault(tmp_path, engine, changes):
    assert found(write_tree(tmp_path, mod_files(engine, changes))) == []


def test_a_chart_of_a_stock_song_needs_no_audio(tmp_path):
    files = mod_files("psych", {"data/fresh/fresh.json": psych_chart("Fresh")})
    assert run("lint", write_tree(tmp_path, files), "--select", "F008").exit_code == 0


def test_a_mod_with_no_audio_at_all_still_validates(tmp_path):
    silent = dict.fromkeys(path for path in SOUND["psych"] if path.endswith(".ogg"))
    assert run("validate", write_tree(tmp_path, mod_files("psych", silent))).exit_code == 0


@pytest.mark.parametrize("part", ["data/my-song", "data", CHART])
def test_a_part_of_a_mod_is_not_held_to_the_whole(tmp_path, part):
    write_tree(tmp_path, mod_files("psych", {"characters/robo.json": None, WEEK: "{"}))
    assert (codes(tmp_path / part), codes(tmp_path)) == ("", "M001 M006")


def test_a_mod_has_one_more_result_whose_findings_name_their_files(tmp_path):
    write_tree(
        tmp_path, mod_files("psych", {WEEK: psych_week("My Song", "X"), CHART: psych_chart()})
    )
    result = run("validate", tmp_path, "--json", "--jobs", 2)
    chart, mod = json.loads(result.stdout)["results"]
    assert (result.exit_code, chart["scope"], chart["status"]) == (1, "file", "ok")
    assert (mod["scope"], mod["path"], mod["status"]) == ("mod", str(tmp_path), "findings")
    (finding,) = mod["findings"]
    assert (finding["path"], finding["position"]) == (str(tmp_path / WEEK), "songs")
    assert run("validate", tmp_path).stdout.endswith("Found 1 error in 1 mod.\n")
    assert run("validate", tmp_path, "--ignore", "M004").exit_code == 0


def test_a_codename_difficulty_is_blamed_on_the_file_that_lists_it(tmp_path):
    changes = {"songs/tune/meta.json": {"bpm": 120, "difficulties": ["normal", "hard"]}}
    (finding,) = found(write_tree(tmp_path, mod_files("codename", changes)))
    assert finding.path == str(tmp_path / "songs/tune/meta.json")


def test_one_fault_of_several_charts_is_said_once(tmp_path):
    changes = {"characters/robo.json": None, "data/my-song/my-song-hard.json": psych_chart()}
    (finding,) = found(write_tree(tmp_path, mod_files("psych", changes)), jobs=2)
    assert finding.message.endswith("(also in 1 other file)")


@pytest.mark.parametrize(
    ("engine", "expected"), [("psych", "M015"), ("vslice", "M015 M015"), ("codename", "")]
)
def test_mods_side_by_side_share_their_ids(tmp_path, engine, expected):
    write_tree(tmp_path, mod_files(engine, folder="a/") | mod_files(engine, folder="b/"))
    assert codes(tmp_path) == expected


@pytest.mark.parametrize(
    ("folder", "has_game", "expected"),
    [
        ("mods/mine/", True, ""),
        ("mods/download/mine/", True, "M014"),
        ("mods/mine/mine/", False, "M014"),
        ("mods/psych/mine/", False, ""),
    ],
)
def test_a_mod_lies_straight_in_the_mods_folder(tmp_path, folder, has_game, expected):
    write_tree(tmp_path, mod_files("psych", folder=folder) | ({"assets/a": ""} if has_game else {}))
    assert codes(tmp_path) == codes(tmp_path / folder) == expected


def simfiles(*paths):
    return {path: sm()[1].replace("#TITLE:", f"#TITLE:{path}") for path in paths}


@pytest.mark.parametrize("zipped", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["Songs/Pack/A/a.sm", "Songs/Other/B/b.sm"], {}),
        (["Songs/Pack/Pack/A/a.sm"], {"a.sm": "P001"}),
        (["Songs/A/a.sm", "Songs/Pack/B/b.sm"], {"a.sm": "P001"}),
        (["Pack/A/a.sm", "Pack/B/b.sm", "Pack/Extra/C/c.sm"], {"c.sm": "P001"}),
        (["Pack/A/a.sm", "Pack/B/b.sm", "Pack/c.sm"], {"c.sm": "P001"}),
        (["Pack/Pack.ini", "Pack/Extra/C/c.sm"], {"c.sm": "P001"}),
        (["Pack/A/a.sm", "Pack/B/b.sm", "Pack/C/c.sm", "Pack/C/d.sm"], {"d.sm": "P002"}),
        (["Downloads/A/a.sm", "Downloads/Pack/B/b.sm", "Downloads/Pack/C/c.sm"], {}),
        (["loose/a.sm", "loose/b.sm", "more/c.sm", "more/d.sm"], {}),
    ],
)
def test_a_song_lies_straight_in_its_pack(tmp_path, paths, expected, zipped):
    files = simfiles(*paths)
    findings = found(write_tree(tmp_path, {"a.zip": zip_bytes(files)} if zipped else files))
    assert {finding.path[-4:]: finding.code for finding in findings} == expected


def test_a_pack_in_a_game_is_known_for_one(tmp_path):
    write_tree(tmp_path, simfiles("Songs/Pack/Pack/A/a.sm") | {"Themes/a": ""})
    assert codes(tmp_path / "Songs/Pack") == "P001"
    assert codes(tmp_path / "Songs/Pack/Pack/A") == ""


@pytest.mark.skipif(not REAL_MODS.is_dir(), reason="the real mods are absent")
def test_real_mods_have_no_fault_once_their_media_is_back(tmp_path):
    assert set(codes(REAL_MODS).split()) == {"M009"}
    assert codes(whole_real_mods(tmp_path / "real")) == ""
