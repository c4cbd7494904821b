"""V-Slice, the format of Friday Night Funkin' from 0.3 on: a chart file and a metadata file."""

import re
from functools import partial

from chartkit.formats._funkin_audio import mod_reach
from chartkit.formats._funkin_record import KEEPS, KEYS
from chartkit.formats._json import opens_object
from chartkit.formats.base import Format, deferred
from chartkit.formats.source import Source

_in_layout = partial(deferred, f"{__name__}.layout")
_MARKS = (re.compile(r'"scrollSpeed"\s*:\s*\{'), re.compile(r'"notes"\s*:\s*\{'))
_CHART_NAME = re.compile(r"(?i).+-chart(-.+)?\.json")


def _sniff(source: Source) -> bool:
    """By patterns, so that a broken chart is still known. One cut short needs its name too."""
    if not opens_object(source):
        return False
    marks = sum(bool(mark.search(source.text)) for mark in _MARKS)
    if not marks or marks + bool(_CHART_NAME.fullmatch(source.name)) < len(_MARKS):
        return False
    return not ('"sectionNotes"' in source.text or _in_layout("companion")(source))


FORMATS = (
    Format(
        name="vslice",
        title="Friday Night Funkin' (V-Slice)",
        package=__name__,
        suffixes=(".json",),
        sniff=_sniff,
        keeps=KEEPS,
        keys=(KEYS,),
        audio=(".ogg",),
        archive=".fnfc",
        audio_plan=_in_layout("audio_plan"),
        song_key=_in_layout("song_key"),
        variations=True,
        reach=mod_reach,
        companion=_in_layout("companion"),
    ),
)
