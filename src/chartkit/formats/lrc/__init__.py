"""LRC: timed lyrics, with no notes and no tempo."""

import re

from chartkit.documents.encodings import COMMON_ENCODINGS
from chartkit.documents.source import Source
from chartkit.formats.base import Codec, Feature, Format
from chartkit.formats.clocks import ON_THE_SOUND


def _is_lrc(source: Source) -> bool:
    head = source.head.lstrip()
    return head.startswith("[") and bool(re.search(r"(?m)^[ \t]*\[-?\d+:\d+[\d:.,-]*\]", head))


def _codec() -> Codec:
    from chartkit.formats.lrc import patch, write
    from chartkit.formats.lrc.read import read

    return Codec(read, write.write, patch.write_back, patch.patch, patch.repairs)


FORMATS = (
    Format(
        name="lrc",
        title="LRC lyrics",
        family="lrc",
        load_codec=_codec,
        suffixes=(".lrc", ".elrc"),
        sniff=_is_lrc,
        keeps=Feature.LYRICS,
        keys=(),
        audio=(),
        clock=ON_THE_SOUND,
        # Lyrics come in more languages than charts, and have enough text to tell them apart.
        legacy_encodings=(*COMMON_ENCODINGS, "big5hkscs", "cp1250", "cp1251"),
    ),
)
