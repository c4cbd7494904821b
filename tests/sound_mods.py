"""A small sound mod for each Funkin engine, and the real mods with their media put back."""

import json
import shutil
import struct

from faulty import psych, section
from support import CORPUS, FIXTURES, write_tree

REAL_MODS = CORPUS.parent / "mods"
OGG = (FIXTURES / "bursts" / "vorbis.ogg").read_bytes()
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 300, 150)
ATLAS = '<TextureAtlas><SubTexture name="idle0000" width="9" height="9"/></TextureAtlas>'


def psych_chart(song="My Song", **fields):
    cast = {"player1": "bf", "player2": "robo", "gfVersion": "gf", "stage": "lab"}
    fields = cast | {"song": song, "needsVoices": True} | fields
    return psych(section((0, 0, 0), (0, 4, 0)), **fields)[1]


def psych_week(*songs, difficulties="Normal", **fields):
    listed = [[song, "robo", [1, 2, 3]] for song in songs]
    return {"songs": listed, "difficulties": difficulties, **fields}


def vslice_metadata(stage="lab", difficulties=("normal",), variations=(), **people):
    people = {"player": "bf", "opponent": "robo", "girlfriend": "gf"} | people
    play = {"stage": stage, "difficulties": difficulties, "songVariations": variations}
    return {"timeChanges": [{"t": 0, "bpm": 120}], "playData": play | {"characters": people}}


def codename_chart(opponent="robo", stage="lab", **line):
    notes = [{"time": 0, "id": 0}]
    lines = [
        {"type": 0, "characters": [opponent], "notes": notes, **line},
        {"type": 1, "characters": ["bf"], "notes": notes},
    ]
    return {"codenameChart": True, "stage": stage, "strumLines": lines}


ART = {"images/characters/robo.png": "x", "images/characters/robo.xml": ATLAS}
CHART, WEEK = "data/my-song/my-song.json", "weeks/w.json"
METADATA, VSLICE_CHART = "data/songs/tune/tune-metadata.json", "data/songs/tune/tune-chart.json"
CODENAME_CHART, CODENAME_WEEK = "songs/tune/charts/normal.json", "data/weeks/weeks/w.xml"
SOUND = {
    "psych": {
        "pack.json": {"name": "Mine"},
        WEEK: psych_week("My Song"),
        CHART: psych_chart(),
        "characters/robo.json": {"image": "characters/robo", "healthicon": "robo"},
        "stages/lab.json": {"defaultZoom": 1},
        "images/icons/icon-robo.png": "x",
        "songs/my-song/Inst.ogg": "x",
        "songs/my-song/Voices.ogg": "x",
        **ART,
    },
    "vslice": {
        "_polymod_meta.json": {"title": "Mine"},
        "data/levels/w.json": {"songs": ["tune"]},
        METADATA: vslice_metadata(),
        VSLICE_CHART: {"scrollSpeed": {}, "notes": {"normal": [{"t": 0, "d": d} for d in (0, 4)]}},
        "data/characters/robo.json": {"assetPath": "characters/robo"},
        "data/stages/lab.json": {"cameraZoom": 1},
        "images/icons/icon-robo.png": "x",
        **{f"songs/tune/{track}.ogg": "x" for track in ("Inst", "Voices-bf", "Voices-robo")},
        **ART,
    },
    "codename": {
        CODENAME_WEEK: '<week name="W"><song>tune</song><difficulty name="normal"/></week>',
        CODENAME_CHART: codename_chart(),
        "songs/tune/meta.json": {"bpm": 120, "needsVoices": True, "icon": "robo"},
        "data/characters/robo.xml": "<character/>",
        "data/stages/lab.xml": "<stage/>",
        "images/icons/robo.png": "x",
        "songs/tune/song/Inst.ogg": "x",
        "songs/tune/song/Voices.ogg": "x",
        **ART,
    },
}


def mod_files(engine, changes=(), folder=""):
    files = SOUND[engine] | dict(changes)
    return {
        folder + path: content if isinstance(content, str) else json.dumps(content)
        for path, content in files.items()
        if content is not None
    }


def whole_real_mods(folder):
    """A copy of the real mods, with a small file in place of each one that was left out."""
    shutil.copytree(REAL_MODS, folder, copy_function=shutil.copyfile)
    lines = (folder / "OMITTED.tsv").read_text("utf-8").splitlines()[1:]
    stand_ins = {".json": "{}", ".xml": ATLAS, ".ogg": OGG, ".png": PNG}
    paths = (line.split("\t")[0] for line in lines)
    return write_tree(folder, {path: stand_ins.get((folder / path).suffix, "") for path in paths})
