"""Pack.ini, in which a StepMania pack says whether its songs carry In The Groove's 9 ms bias."""

from __future__ import annotations

import os
import posixpath
from typing import NamedTuple

from chartkit.documents.source import Source, Tree
from chartkit.errors import ChartkitError
from chartkit.model.song import MediaFolder
from chartkit.songs.folder import SongFolder
from chartkit.songs.trees import DiskTree

PACK_INI = "Pack.ini"
ITG_LEAD_MS = 9.0


class PackIni(NamedTuple):
    data: bytes
    lead_ms: float = 0.0
    fault: str = ""  # Why the file leaves its pack's bias in doubt, if it does.


UNBIASED = PackIni(b"[Group]\r\nVersion=1\r\nSyncOffset=NULL\r\n")


def pack_ini_above(folder: MediaFolder | None) -> PackIni | None:
    """The file of the pack that holds a song's folder, even if the song was given alone."""
    if not isinstance(folder, SongFolder):
        return None
    if folder.path:
        return pack_ini_in(folder.place.open(), posixpath.dirname(folder.path))
    if folder.place.archives:
        return None
    return pack_ini_in(DiskTree(os.path.dirname(os.path.abspath(folder.place.root))))


def pack_ini_in(tree: Tree, folder: str = "") -> PackIni | None:
    try:
        path = tree.find(folder, PACK_INI)
    except ChartkitError:  # The folder is not there, or cannot be listed.
        return None
    if path is None:
        return None
    try:
        return _parsed(Source(tree, path))
    except ChartkitError as error:
        return PackIni(b"", fault=str(error))


def _parsed(source: Source) -> PackIni:
    """Like the game, this passes over every line that it does not understand."""
    section, values = "", {}
    for line in source.text.upper().split("\n"):
        key, equals, value = (part.strip() for part in line.partition("="))
        if key.startswith("[") and not equals:
            section = key.strip("[] \t")
        elif section == "GROUP":
            values[key] = value
    offset = values.get("SYNCOFFSET", "")
    if offset not in ("", "NULL", "ITG"):
        return PackIni(source.data, fault=f"{source.label}: SyncOffset is neither ITG nor NULL")
    if offset and not values.get("VERSION"):
        return PackIni(source.data, fault=f"{source.label}: the game ignores it without Version=1")
    return PackIni(source.data, ITG_LEAD_MS if offset == "ITG" else 0.0)
