"""Codename Engine: a file for each difficulty, with any number of strumlines, and a meta file."""

import re

from chartkit.formats._funkin import EXTRA_KEYS, KEEPS, KEYS
from chartkit.formats._json import opens_object
from chartkit.formats.base import Format
from chartkit.formats.codename.layout import audio_plan, companion, reach, song_key
from chartkit.formats.source import Source

_MARK = re.compile(r'"codenameChart"\s*:\s*"?true|"strumLines"\s*:\s*\[')


def _sniff(source: Source) -> bool:
    """By a pattern, so that a broken chart is still known for one."""
    is_marked = opens_object(source) and _MARK.search(source.text)
    return bool(is_marked) and '"sectionNotes"' not in source.text


FORMATS = (
    Format(
        name="codename",
        title="Codename Engine",
        package=__name__,
        suffixes=(".json",),
        sniff=_sniff,
        keeps=KEEPS,
        keys=(KEYS,),
        extra_keys=EXTRA_KEYS,
        audio=(".ogg",),
        audio_plan=audio_plan,
        song_key=song_key,
        one_chart_a_file=True,
        reach=reach,
        companion=companion,
    ),
)
