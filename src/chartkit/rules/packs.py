"""Rules about a pack of a game that reads `Songs/<pack>/<song>`, as StepMania does."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from chartkit.formats.base import Scan
from chartkit.formats.registry import FORMATS
from chartkit.rules.context import FileHit
from chartkit.rules.registry import Scope, Severity, rule

_FAMILIES = {record.family for record in FORMATS.values() if record.layout.scan is Scan.PACKS}

Folders = tuple[str, ...]


@dataclass(frozen=True)
class PackContext:
    """A pack, or the game's folder of packs. Paths start at that folder."""

    songs: Mapping[Folders, list[str]]  # The names of the simfiles in each folder that has some.
    is_songs_folder: bool

    @property
    def song_depth(self) -> int:
        return 2 if self.is_songs_folder else 1


def likely_packs(songs: Mapping[Folders, list[str]]) -> set[Folders]:
    """The folders that hold two or more song folders, and fewer songs at any other depth."""
    at_depth_one: Counter[Folders] = Counter()
    elsewhere: Counter[Folders] = Counter()
    for folder, simfiles in songs.items():
        if folder:
            (at_depth_one if len(simfiles) == 1 else elsewhere)[folder[:-1]] += 1
        for depth in {*range(len(folder) + 1)} - {len(folder) - 1}:
            elsewhere[folder[:depth]] += len(simfiles)
    return {folder for folder, count in at_depth_one.items() if count > max(elsewhere[folder], 1)}


@rule("P001", Severity.ERROR, _FAMILIES, scope=Scope.PACK)
def wrong_depth(context: PackContext) -> Iterator[FileHit]:
    """A song is not in a folder of its own straight inside its pack.

    Why it matters: the game reads only `Songs/<pack>/<song>`, so a deeper song never shows up. A
    song folder straight in `Songs` stops StepMania 5 from starting, though Etterna accepts it.

    Fix: none. Move the song's folder to Songs/<pack>/<song>.
    """
    for folder, simfiles in context.songs.items():
        if len(folder) > context.song_depth:
            extra = "/".join(folder[context.song_depth - 1 : -1])
            message = f"the song is too deep for the game to find, in the extra folder {extra}"
        elif len(folder) < context.song_depth:
            message = "the song is in no pack" if folder else "the song has no folder of its own"
        else:
            continue
        yield from (FileHit(message, "/".join((*folder, name))) for name in simfiles)


@rule("P002", Severity.ERROR, _FAMILIES, scope=Scope.PACK)
def shared_folder(context: PackContext) -> Iterator[FileHit]:
    """A song folder of a pack holds the simfiles of different songs.

    Why it matters: the folder is the song's id, and the game loads only one simfile from it.

    Fix: none. Give each song a folder of its own.
    """
    for folder, (first, *others) in context.songs.items():
        for name in others if len(folder) == context.song_depth else ():
            message = f"{first} in the same folder is another song, and the game loads only one"
            yield FileHit(message, "/".join((*folder, name)))
