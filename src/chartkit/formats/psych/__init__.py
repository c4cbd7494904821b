"""Funkin's charts of sections: the base game up to 0.2, Psych Engine, Kade and their forks."""

import re
from dataclasses import replace
from functools import partial

from chartkit.formats._funkin_audio import mod_reach
from chartkit.formats._funkin_record import EXTRA_KEYS, KEEPS, KEYS
from chartkit.formats._json import opens_object
from chartkit.formats.base import Feature, Format, deferred
from chartkit.formats.source import Source

_in_layout = partial(deferred, f"{__name__}.layout")
_WRAPPER = re.compile(r'\s*\{\s*"song"\s*:\s*\{')
_SECTION = re.compile(r'"sectionNotes"\s*:')
_NO_SECTIONS = re.compile(r'"notes"\s*:\s*\[\s*\]')
_FPS_PLUS_LABEL = re.compile(r'"format"\s*:\s*"fpsplus_1"')
_V1_LABEL = re.compile(r'"format"\s*:\s*"psych_v1')


def _is_chart(source: Source) -> bool:
    """By patterns and not by parsing, so that a broken chart is still known for one."""
    if not opens_object(source):
        return False
    text = source.text
    if _SECTION.search(text):
        return not _in_layout("companion")(source)
    if _FPS_PLUS_LABEL.search(text):
        return '"notes"' in text
    is_bare = _WRAPPER.match(text) or ('"player1"' in text and _NO_SECTIONS.search(text))
    return bool(is_bare) and not _in_layout("companion")(source)


_PSYCH = Format(
    name="psych",
    title="Psych Engine",
    package=__name__,
    suffixes=(".json",),
    sniff=lambda source: _is_chart(source) and not _V1_LABEL.search(source.text),
    keeps=KEEPS | Feature.MINES,
    keys=(KEYS,),
    extra_keys=EXTRA_KEYS,
    sides_share_keys=True,
    audio=(".ogg",),
    audio_plan=_in_layout("audio_plan"),
    song_key=_in_layout("song_key"),
    one_chart_a_file=True,
    reach=mod_reach,
    companion=_in_layout("companion"),
)
_PSYCH_V1 = replace(
    _PSYCH,
    name="psych-v1",
    title="Psych Engine 1.0",
    sniff=lambda source: _is_chart(source) and bool(_V1_LABEL.search(source.text)),
)
FORMATS = (_PSYCH, _PSYCH_V1)
