"""Funkin's charts of sections: the base game up to 0.2, Psych Engine, Kade and their forks."""

from __future__ import annotations

import posixpath
import re

from chartkit.documents.source import Source
from chartkit.formats.base import Codec, Feature, Format
from chartkit.formats.funkin import (
    EXTRA_KEYS,
    KEEPS,
    KEYS,
    MOD_LAYOUT,
    PICO_SPEAKER,
    mod_reach,
    slug,
)

_WRAPPER = r'\s*\{\s*"song"\s*:\s*\{'
_SECTION = r'"sectionNotes"\s*:'
_NO_SECTIONS = r'"notes"\s*:\s*\[\s*\]'
_FPS_PLUS_LABEL = r'"format"\s*:\s*"fpsplus_1"'
_V1_LABEL = r'"format"\s*:\s*"psych_v1'
_JSON_FILE = re.compile(r"(?is).+\.json")
EVENTS_FILE = "events.json"
KADE_META_FILE = "_meta.json"
_PLAYABLE_NOTE = r"\[\s*-?[\d.eE+-]+\s*,\s*\d"


def companion(source: Source) -> str:
    if source.stem.lower().startswith("events") and not (
        '"sectionNotes"' in source.text
        and source.name.lower() != EVENTS_FILE
        and re.search(_PLAYABLE_NOTE, source.text)
    ):
        return "a song's events file"
    if source.name.lower() == KADE_META_FILE:
        return "a Kade Engine song's metadata"
    return "a week file" if '"weekCharacters"' in source.head else ""


def chart_named_for_folder(source: Source) -> Source | None:
    """A chart beside `source` that the game would load for the song of their folder."""
    folder = posixpath.basename(source.folder)
    names = source.matching(_JSON_FILE) if folder else ()
    own = (name for name in names if f"{slug(name[:-5])}-".startswith(f"{slug(folder)}-"))
    return next(filter(_is_chart, filter(None, map(source.neighbour, own))), None)


def song_key(source: Source) -> str:
    """Charts that play the same audio are one song."""
    if source.stem.lower() == PICO_SPEAKER:  # The game pays no heed to the song that it names.
        source = chart_named_for_folder(source) or source
    for key in ("songId", "song"):
        if found := re.search(rf'"{key}"\s*:\s*"((?:[^"\\]|\\.)+)"', source.text):
            return slug(found[1])
    return source.name


def _is_chart(source: Source) -> bool:
    """By patterns and not by parsing, so that a broken chart is still known for one."""
    if not source.opens_object:
        return False
    text = source.text
    if re.search(_SECTION, text):
        return not companion(source)
    if re.search(_FPS_PLUS_LABEL, text):
        return '"notes"' in text
    is_bare = re.match(_WRAPPER, text) or ('"player1"' in text and re.search(_NO_SECTIONS, text))
    return bool(is_bare) and not companion(source)


def _codec() -> Codec:
    from chartkit.formats.funkin.psych import layout, patch, write
    from chartkit.formats.funkin.psych.read import read

    return Codec(
        read,
        write.write,
        patch=patch.patch,
        repairs=patch.repairs,
        shift=patch.shift,
        shift_shared_events=patch.shift_shared_events,
        audio_plan=layout.audio_plan,
    )


_PSYCH = Format(
    name="psych",
    title="Psych Engine",
    family="psych",
    load_codec=_codec,
    suffixes=(".json",),
    sniff=lambda source: _is_chart(source) and not re.search(_V1_LABEL, source.text),
    keeps=KEEPS | Feature.MINES | Feature.HELPER_CHARTS,
    keys=(KEYS,),
    extra_keys=EXTRA_KEYS,
    sides_share_keys=True,
    audio=(".ogg",),
    layout=MOD_LAYOUT,
    song_key=song_key,
    one_chart_a_file=True,
    reach=mod_reach,
    companion=companion,
)
_PSYCH_V1 = _PSYCH._replace(
    name="psych-v1",
    title="Psych Engine 1.0",
    sniff=lambda source: _is_chart(source) and bool(re.search(_V1_LABEL, source.text)),
)
FORMATS = (_PSYCH, _PSYCH_V1)
