"""Friday Night Funkin': what the records of its formats share. Each engine has a package here."""

from __future__ import annotations

import re
from collections.abc import Sequence

from chartkit.documents.text import safe_name
from chartkit.formats.base import Feature, GameLayout, Scan

# A song's name is in its paths twice.
_ID_BYTES = 64

KEYS = 4
EXTRA_KEYS = range(1, 19)
# The one helper chart that the base game has.
PICO_SPEAKER = "picospeaker"
KEEPS = (
    Feature.OVERLAPS
    | Feature.EARLY_NOTES
    | Feature.NOTE_TYPES
    | Feature.SIDES
    | Feature.METERS
    | Feature.ZOOM
    | Feature.EVENTS
    | Feature.LABELS
    | Feature.LYRICS
)
MOD_LAYOUT = GameLayout(
    Scan.MODS,
    "mods",
    "Put the mod's folder straight into the game's mods folder: mods/<mod>. "
    "The songs are in Freeplay.",
)


def slug(name: str) -> str:
    """A name as Psych turns it into a path."""
    return re.sub(r"""[.,'"%?!]""", "", re.sub(r"[\s~&;:<>#]", "-", name)).lower()


def safe_slug(name: str, fallback: str = "song") -> str:
    """A slug that is its own slug, and that any disk accepts."""
    return safe_name(slug(re.sub(r"[/\\|]", "-", name)), fallback, _ID_BYTES)


def in_charts(folders: Sequence[str]) -> bool:
    """Codename Engine also plays older charts, from a song's `charts` folder."""
    return bool(folders) and folders[-1].lower() == "charts"


def mod_reach(folders: Sequence[str]) -> int:
    """How far above `data/<song>` or `data/songs/<song>` the `songs` folder of audio is."""
    above = [name.lower() for name in reversed(folders[:-1])]
    # Nightmare Vision can keep charts in `songs/<song>/data`.
    if in_charts(folders) or (above[1:2] == ["songs"] and folders[-1].lower() == "data"):
        return 1
    if above[:1] == ["data"]:
        depth = 1
    elif above[:2] in (["songs", "data"], ["song data", "data"]):  # The second is Leather's.
        depth = 2
    else:
        return 0
    # The games' own songs have their data one library folder deeper than their audio.
    return depth + 1 + (above[depth : depth + 1] in (["preload"], ["shared"]))
