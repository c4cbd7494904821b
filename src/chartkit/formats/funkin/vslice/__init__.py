"""V-Slice, the format of Friday Night Funkin' from 0.3 on: a chart file and a metadata file."""

from __future__ import annotations

import re
from typing import NamedTuple

from chartkit.documents.source import Source
from chartkit.formats.base import Codec, Feature, Format
from chartkit.formats.funkin import KEEPS, KEYS, MOD_LAYOUT, mod_reach

_MARKS = (r'"scrollSpeed"\s*:\s*\{', r'"notes"\s*:\s*\{')
_CHART_NAME = r"(?i).+-chart(-.+)?\.json"

_CHART_STEM = r"(?is)(.*)-chart(?:-(.+))?"


class Name(NamedTuple):
    """What the files of one variation are called. The default variation has no name."""

    song: str
    variation: str = ""

    @classmethod
    def of_chart(cls, stem: str) -> Name:
        found = re.fullmatch(_CHART_STEM, stem)
        return cls(found[1], found[2] or "") if found else cls(stem)

    @property
    def ending(self) -> str:
        return f"-{self.variation}" if self.variation else ""

    def file(self, part: str) -> str:
        return f"{self.song}-{part}{self.ending}.json"


def song_key(source: Source) -> str:
    return Name.of_chart(source.stem).song


def companion(source: Source) -> str:
    if "_merge" in source.folder.lower().split("/"):
        return "a patch to another mod's file"
    if re.search(r"(?i)-metadata(-|$)", source.stem) and '"timeChanges"' in source.text:
        return "a V-Slice song's metadata"
    is_manifest = source.name.lower() == "manifest.json" and '"songId"' in source.head
    return "an .fnfc archive's manifest" if is_manifest else ""


def _sniff(source: Source) -> bool:
    """By patterns, so that a broken chart is still known. One cut short needs its name too."""
    if not source.opens_object:
        return False
    marks = sum(bool(re.search(mark, source.text)) for mark in _MARKS)
    if not marks or marks + bool(re.fullmatch(_CHART_NAME, source.name)) < len(_MARKS):
        return False
    return not ('"sectionNotes"' in source.text or companion(source))


def _codec() -> Codec:
    from chartkit.formats.funkin.vslice import layout
    from chartkit.formats.funkin.vslice.patch import shift
    from chartkit.formats.funkin.vslice.read import read
    from chartkit.formats.funkin.vslice.write import patch, write

    return Codec(read, write, patch=patch, audio_plan=layout.audio_plan, shift=shift)


FORMATS = (
    Format(
        name="vslice",
        title="Friday Night Funkin' (V-Slice)",
        family="vslice",
        load_codec=_codec,
        suffixes=(".json",),
        sniff=_sniff,
        keeps=KEEPS | Feature.HELPER_CHARTS,
        keys=(KEYS,),
        audio=(".ogg",),
        archive=".fnfc",
        layout=MOD_LAYOUT._replace(
            install_archive="Open each .fnfc file in the game's chart editor."
        ),
        song_key=song_key,
        variations=True,
        reach=mod_reach,
        companion=companion,
    ),
)
