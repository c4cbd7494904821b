"""LRC: timed lyrics, with no notes and no tempo."""

import re

from chartkit.formats.base import Feature, Format
from chartkit.formats.clocks import ON_THE_SOUND
from chartkit.formats.encodings import COMMON_ENCODINGS
from chartkit.formats.source import Source


def _is_lrc(source: Source) -> bool:
    head = source.head.lstrip()
    return head.startswith("[") and bool(re.search(r"(?m)^[ \t]*\[-?\d+:\d+[\d:.,-]*\]", head))


FORMATS = (
    Format(
        name="lrc",
        title="LRC lyrics",
        package=__name__,
        suffixes=(".lrc", ".elrc"),
        sniff=_is_lrc,
        keeps=Feature.LYRICS,
        keys=(),
        audio=(),
        clock=ON_THE_SOUND,
        # Lyrics come in more languages than charts, and have enough text to tell them apart.
        legacy_encodings=(*COMMON_ENCODINGS, "big5", "cp1250", "cp1251"),
    ),
)
