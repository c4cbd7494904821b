"""Codename Engine: a file for each difficulty, with any number of strumlines, and a meta file."""

import re
from functools import partial

from chartkit.formats._funkin_record import EXTRA_KEYS, KEEPS, KEYS
from chartkit.formats._json import opens_object
from chartkit.formats.base import Format, deferred
from chartkit.formats.source import Source

_in_layout = partial(deferred, f"{__name__}.layout")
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
        audio_plan=_in_layout("audio_plan"),
        song_key=_in_layout("song_key"),
        one_chart_a_file=True,
        reach=_in_layout("reach"),
        companion=_in_layout("companion"),
    ),
)
