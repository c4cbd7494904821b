"""Where each Funkin engine draws things, worked out from a mod's files and not from chartkit."""

import json
import struct
from xml.etree import ElementTree

import numpy as np

from chartkit.documents.source import MemoryTree
from chartkit.mods import engine_of, read_mod
from chartkit.mods.model import Engine, MenuSong
from chartkit.mods.port import Port

LEADS = {"opponent": (150, -100), "player": (-100, -100), "girlfriend": (0, 0)}
PSYCH_SLOTS = {"opponent": "opponent", "player": "boyfriend", "girlfriend": "girlfriend"}
CODENAME_SLOTS = PSYCH_SLOTS | {"opponent": "dad"}
VSLICE_SLOTS = {"opponent": "dad", "player": "bf", "girlfriend": "gf"}
DEFAULTS = {"opponent": (100, 100), "player": (770, 100), "girlfriend": (400, 130)}


def png(width, height):
    """As much of a picture as gives its size."""
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)


def sparrow(**sizes):
    frames = (
        f'<SubTexture name="{name}0000" x="0" y="0" width="{w}" height="{h}"/>'
        for name, (w, h) in sizes.items()
    )
    return f"<TextureAtlas>{''.join(frames)}</TextureAtlas>".encode()


def as_files(files):
    """Bytes for each file, given as bytes, text or JSON."""
    texts = {k: v if isinstance(v, bytes | str) else json.dumps(v) for k, v in files.items()}
    return {k: v if isinstance(v, bytes) else v.encode() for k, v in texts.items()}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def mod_of(files):
    tree = MemoryTree(as_files(files))
    return read_mod(tree, "", engine_of(tree, ""))


def ported(files, target, *lineups, songs=()):
    """The files of the port, the lineups in it, and what is left to do."""
    files = as_files(files)
    port = Port(mod_of(files), Engine(target), lineups)
    menu = [s if isinstance(s, MenuSong) else MenuSong(s, s, ("Normal",), s) for s in songs]
    made, todos = port.finish(menu, ())
    out = {
        path: each if isinstance(each, bytes) else files[each.path] for path, each in made.items()
    }
    return out, [port.lineups[each] for each in lineups], todos


def _sizes(files, image, idle_prefix):
    places = (f"images/{image}.xml", f"shared/images/{image}.xml", f"images/{image}/1.xml")
    path = next(path for path in places if path in files)
    frames = list(ElementTree.fromstring(files[path]))
    idle = min(
        (f for f in frames if f.get("name").startswith(idle_prefix)), key=lambda f: f.get("name")
    )
    return [
        np.array(
            [
                float(f.get("frameWidth", f.get("width"))),
                float(f.get("frameHeight", f.get("height"))),
            ]
        )
        for f in (frames[0], idle)
    ]


def _xy(element, x="x", y="y", default=(0, 0)):
    return np.array([float(element.get(x, default[0])), float(element.get(y, default[1]))])


def drawn(files, engine, stage, character, slot):
    """The top left corner of each animation, and under "camera" where the camera looks."""
    if engine == "vslice":
        spot = json.loads(files[f"data/stages/{stage}.json"])["characters"][VSLICE_SLOTS[slot]]
        data = json.loads(files[f"data/characters/{character}.json"])
        listed = {each["name"].replace("-hold", "-loop"): each for each in data["animations"]}
        idle = _sizes(
            files, data["assetPath"], (listed.get("danceLeft") or listed["idle"])["prefix"]
        )[1]
        s, g = data.get("scale", 1), np.array(data.get("offsets", [0, 0]))
        at = np.array(spot["position"])
        corner = at - s * idle * [0.5, 1] + (1 + s) * g
        camera = (
            at + g - [0, s * idle[1] / 2] + data.get("cameraOffsets", 0) + spot["cameraOffsets"]
        )
        found = {
            name: corner - s * np.array(a.get("offsets", [0, 0])) for name, a in listed.items()
        }
    elif engine == "codename":
        spot = ElementTree.fromstring(files[f"data/stages/{stage}.xml"]).find(CODENAME_SLOTS[slot])
        data = ElementTree.fromstring(files[f"data/characters/{character}.xml"])
        assert (data.get("isPlayer") == "true") == (slot == "player"), "it would be mirrored"
        first = _sizes(files, f"characters/{data.get('sprite', character)}", "")[0]
        s, at = float(data.get("scale", 1)), _xy(spot, default=DEFAULTS[slot]) + _xy(data)
        lead = LEADS["player" if slot == "player" else "opponent"]
        camera = (
            at
            + first / 2
            + _xy(data, "camx", "camy")
            + lead
            + _xy(spot, "camxoffset", "camyoffset")
        )
        found = {a.get("name"): at - s * _xy(a) - (s - 1) * first / 2 for a in data}
    else:
        spots, key = json.loads(files[f"stages/{stage}.json"]), PSYCH_SLOTS[slot]
        data = json.loads(files[f"characters/{character}.json"])
        first = _sizes(files, data["image"].split(",")[0], "")[0]
        s, at = data["scale"], np.array(spots[key]) + data["position"]
        own = np.array(data["camera_position"]) * [-1 if slot == "player" else 1, 1]
        camera = at + s * first / 2 + own + LEADS[slot] + spots[f"camera_{key}"]
        found = {a["anim"]: at - a["offsets"] - (s - 1) * first / 2 for a in data["animations"]}
    return {name: point.tolist() for name, point in (found | {"camera": camera}).items()}
