"""Where Codename keeps a song's files: `songs/<name>/`, with `charts/` and `song/` in it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from chartkit.formats._funkin import safe_slug, song_id
from chartkit.formats._funkin_audio import audio_folder, instrumental, voices
from chartkit.formats.base import AudioPlan, WriteOptions
from chartkit.formats.codename.attachment import CodenameFile
from chartkit.formats.source import Source
from chartkit.formats.text import stem_of
from chartkit.model import Song


def reach(folders: Sequence[str]) -> int:
    """A chart is in `charts`, or in a variant's folder inside that."""
    last = [name.lower() for name in reversed(folders[-2:])]
    return last.index("charts") + 1 if "charts" in last else 0


class Home(NamedTuple):
    """The song's folder, as a path from a chart, with the song's and the variant's names."""

    path: str
    song: str
    variant: str

    @classmethod
    def of(cls, source: Source) -> Home:
        folders = source.folder.split("/")
        up = reach(folders)
        song = folders[-up - 1] if len(folders) > up else ""
        return cls("../" * up, song, folders[-1] if up > 1 else "")

    def find(self, source: Source, *stems: str) -> Source | None:
        """The first of these JSON files that the song has. Some people keep them with the chart."""
        paths = (f"{folder}{stem}.json" for folder in (self.path, "") for stem in stems)
        found = filter(None, map(source.neighbour, paths))
        return next((each for each in found if each.path != source.path), None)

    def meta(self, source: Source) -> Source | None:
        names = [f"{self.variant}-{source.stem}", self.variant] if self.variant else []
        return self.find(source, *(f"meta-{name}" for name in (*names, source.stem)), "meta")

    def events(self, source: Source) -> Source | None:
        return self.find(source, f"events-{self.variant}" if self.variant else "events")


def companion(source: Source) -> str:
    is_meta = re.fullmatch(r"(?i)meta(-.+)?", source.stem)
    return "a Codename song's meta file" if is_meta and '"notes"' not in source.text else ""


def song_key(source: Source) -> str:
    """Charts that share a song's folder are its difficulties."""
    home = Home.of(source)
    return "" if home.path or home.meta(source) else source.name


def find_audio(
    source: Source, home: Home, ending: str, voice_endings: Sequence[str]
) -> tuple[str, tuple[str, ...]]:
    """The instrumental and the voices. A difficulty may have its own of each."""
    paths = [f"{home.path}song"] if home.path or source.names_in("song") else []
    own = f"-{source.stem}"
    folder = audio_folder(source, paths, f"Inst{ending}{own}")
    if folder.tracks:
        ending += own
    else:
        folder = audio_folder(source, paths, f"Inst{ending}")
    found = (folder.present(f"Voices{each}{own}", f"Voices{each}")[:1] for each in voice_endings)
    return folder.track(f"Inst{ending}"), tuple(dict.fromkeys(s for one in found for s in one))


def folder_name(song: Song) -> str:
    return safe_slug(song_id(song, CodenameFile))


def audio_plan(song: Song, options: WriteOptions) -> AudioPlan:
    if isinstance(song.attachment, CodenameFile):
        name = stem_of(song.audio)
        main = name if name.lower().startswith("inst") else "Inst"
        tracks = {main: instrumental(song)} | {stem_of(stem): [stem] for stem in voices(song)}
    else:
        tracks = {"Inst": instrumental(song), "Voices": voices(song)}
    folder = f"songs/{folder_name(song)}/song"
    return [(options.path(f"{folder}/{name}"), stems) for name, stems in tracks.items() if stems]
