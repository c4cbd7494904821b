"""What `convert` writes passes the rules about mods and packs."""

import pytest
from faulty import osu
from sound_mods import OGG, PNG, REAL_MODS, SOUND, mod_files, whole_real_mods
from support import write_tree

import chartkit

FUNKIN = ("psych", "psych-v1", "vslice", "codename")
TARGETS = (*FUNKIN, "sm", "ssc")
SONGS_FOLDERS = dict.fromkeys(FUNKIN, "mods") | {"sm": "Songs/Ports", "ssc": "Songs/Ports"}
# The folder, the title and the difficulties of songs that are awkward to give ids.
AWKWARD_SONGS = [
    ("A", "Comet", ["Easy", "Hard"]),
    ("B", "Comet", ["NORMAL"]),
    ("C", "Comet!", ["4K Another", "Lv. 12?"]),
    ("Deeper/D", "Don't Stop... Me?!", ["Normal", "Insane"]),
    ("E", "夜に駆ける", ["Hard"]),
    ("F", "Fresh", ["Expert"]),
    ("G", "Events", ["Normal"]),
]


def faults_of_port(source, tmp_path, target):
    """Port into a game's folder, and check that as a player would."""
    game = write_tree(tmp_path / "game", {"assets/a": "", "Themes/a": ""})
    results = chartkit.convert(source, game / SONGS_FOLDERS[target], target, jobs=1)
    assert [result.error for result in results if result.error] == []
    reports = chartkit.lint(game, select=["M", "P", "F001", "F008", "F011"])
    assert [report.error for report in reports if report.error] == []
    assert any(report.format == target for report in reports)
    return [f"{f.path}: {f.code} {f.message}" for report in reports for f in report.findings]


@pytest.mark.parametrize("target", TARGETS)
def test_a_ported_pack_loads(tmp_path, target):
    files = {}
    for folder, title, difficulties in AWKWARD_SONGS:
        files[f"Pack/{folder}/audio.ogg"] = OGG
        for index, name in enumerate(difficulties):
            text = osu(*((500 * beat, 0) for beat in range(index + 2)))[1]
            text = text.replace("Title:Comet", f"Title:{title}")
            files[f"Pack/{folder}/{index}.osu"] = text.replace("Version:Hard", f"Version:{name}")
    assert faults_of_port(write_tree(tmp_path, files) / "Pack", tmp_path, target) == []


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("engine", SOUND)
def test_a_ported_mod_loads(tmp_path, engine, target):
    media = {"ogg": OGG, "png": PNG}
    files = {path: media.get(path[-3:], text) for path, text in mod_files(engine).items()}
    assert faults_of_port(write_tree(tmp_path / "mine", files), tmp_path, target) == []


@pytest.fixture(scope="module")
def real_mods(tmp_path_factory):
    return whole_real_mods(tmp_path_factory.mktemp("real") / "all")


@pytest.mark.matrix
@pytest.mark.skipif(not REAL_MODS.is_dir(), reason="the real mods are absent")
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("engine", ["psych", "v-slice", "codename"])
def test_a_ported_real_mod_loads(real_mods, tmp_path, engine, target):
    (mod,) = (real_mods / engine).iterdir()
    assert faults_of_port(mod, tmp_path, target) == []
