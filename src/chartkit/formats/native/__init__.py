"""chartkit's own JSON: the whole model, for games and scripts."""

import re

from chartkit.documents.source import Source
from chartkit.formats.base import Codec, Feature, Format
from chartkit.formats.clocks import ON_THE_SOUND

MARKER = "chartkit"
VERSION = 1
MOST_KEYS = 256


def _sniff(source: Source) -> bool:
    # Other tools may sort the keys, which moves the marker to the far end.
    marker = rf'"format"\s*:\s*"{MARKER}"'
    return source.opens_object and bool(re.search(marker, source.text))


def _codec() -> Codec:
    from chartkit.formats.native import write
    from chartkit.formats.native.read import read

    return Codec(read, write.write, patch=write.patch)


FORMATS = (
    Format(
        name="json",
        title="chartkit JSON",
        family="native",
        load_codec=_codec,
        suffixes=(".json",),
        sniff=_sniff,
        keeps=~Feature.HP_DRAIN,
        keys=range(1, MOST_KEYS + 1),
        audio=(".ogg", ".mp3", ".wav", ".flac", ".opus"),
        clock=ON_THE_SOUND,
    ),
)
