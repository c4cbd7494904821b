"""Funkin mods apart from their charts: one model, with a reader and a writer for each engine.

`read_mod` gives the model, and `chartkit.mods.port.Port` writes it for another engine.
"""

from __future__ import annotations

from dataclasses import replace

from chartkit.documents.source import Tree
from chartkit.mods import codename, psych, vslice
from chartkit.mods.model import Engine, Mod
from chartkit.mods.reading import ModFiles

# What shows that a folder is an engine's mod, surest first. A folder's path ends in a slash.
_SIGNS = (
    (Engine.VSLICE, (vslice.MANIFEST,)),
    (Engine.CODENAME, (codename.MANIFEST,)),
    (Engine.PSYCH_V1, (psych.MANIFEST,)),
    (Engine.VSLICE, ("data/levels/", "data/songs/")),
    (Engine.CODENAME, ("data/weeks/weeks/", "data/config/", "data/freeplaySonglist.txt")),
    (Engine.PSYCH_V1, ("weeks/", "characters/", "stages/", "custom_events/", "custom_notetypes/")),
)


def engine_of(tree: Tree, root: str) -> Engine | None:
    """The engine that a folder is a mod for, by its manifest or else by its folders."""
    for engine, signs in _SIGNS:
        if any(tree.find(root, sign, is_folder=sign.endswith("/")) for sign in signs):
            return engine
    return None


def read_mod(tree: Tree, root: str, engine: Engine) -> Mod:
    """The mod in the folder `root`. Whatever cannot be read is among its `problems`."""
    read = (
        psych.read if engine.is_psych else vslice.read if engine is Engine.VSLICE else codename.read
    )
    mod = read(files := ModFiles(tree, root))
    return replace(mod, manifest=replace(mod.manifest, name=mod.manifest.name or files.folder_name))
