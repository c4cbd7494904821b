"""Codename Engine: a file for each difficulty, with any number of strumlines, and a meta file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from chartkit.documents.source import Source
from chartkit.formats.base import Codec, Format
from chartkit.formats.funkin import EXTRA_KEYS, KEEPS, KEYS, MOD_LAYOUT

_MARK = r'"codenameChart"\s*:\s*"?true|"strumLines"\s*:\s*\['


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


def _sniff(source: Source) -> bool:
    """By a pattern, so that a broken chart is still known for one."""
    is_marked = source.opens_object and re.search(_MARK, source.text)
    return bool(is_marked) and '"sectionNotes"' not in source.text


def _codec() -> Codec:
    from chartkit.formats.funkin.codename import read
    from chartkit.formats.funkin.codename.syntax import audio_plan
    from chartkit.formats.funkin.codename.write import patch, shift_shared_events, write

    return Codec(
        read.read,
        write,
        patch=patch,
        audio_plan=audio_plan,
        shift_shared_events=shift_shared_events,
    )


FORMATS = (
    Format(
        name="codename",
        title="Codename Engine",
        family="codename",
        load_codec=_codec,
        suffixes=(".json",),
        sniff=_sniff,
        keeps=KEEPS,
        keys=(KEYS,),
        extra_keys=EXTRA_KEYS,
        audio=(".ogg",),
        layout=MOD_LAYOUT._replace(
            install=f"{MOD_LAYOUT.install} Press Tab in the main menu to choose the mod."
        ),
        song_key=song_key,
        one_chart_a_file=True,
        reach=reach,
        companion=companion,
    ),
)
