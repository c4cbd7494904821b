"""What `lint --diff` prints, given to `patch`, makes the file that `--fix` makes."""

import json
import shutil
import subprocess

import pytest
from support import run

NOTE = "64,192,1000,1,0,0:0:0:0:\n"
OSU = (
    "osu file format v14\n[General]\nMode: 3\n[Metadata]\nTitle:夜空\n[Difficulty]\nCircleSize:4\n"
    "[TimingPoints]\n0,500,4,1,0,100,1,0\n[HitObjects]\n" + NOTE * 2
)
SECTION = {"mustHitSection": True, "sectionNotes": [[0, 0, 0], [0, 0, 0]]}
# The change is on the first line, which has the byte order mark.
PSYCH = json.dumps({"song": {"notes": [SECTION], "song": "夜空", "bpm": 120}}, ensure_ascii=False)
WAYS_TO_SAVE = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 9).encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.skipif(not shutil.which("patch"), reason="patch is not installed")
@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize(
    ("name", "text"),
    [("My Song [Hard].osu", OSU), ("a.json", PSYCH.replace('"bpm"', '\n\t"bpm"') + "\n")],
    ids=["osu", "psych"],
)
def test_the_diff_gives_the_fixed_file(name, text, way, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, original = tmp_path / name, WAYS_TO_SAVE[way](text)
    path.write_bytes(original)
    diff = run("lint", name, "--diff").stdout_bytes
    run("lint", name, "--fix")
    fixed = path.read_bytes()
    path.write_bytes(original)
    subprocess.run(["patch", "--binary", "--batch", "--fuzz=0", "-p0"], input=diff, check=True)
    assert path.read_bytes() == fixed != original
