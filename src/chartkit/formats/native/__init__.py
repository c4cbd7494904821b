"""chartkit's own JSON: the whole model, for games and scripts."""

import re

from chartkit.formats._json import opens_object
from chartkit.formats.base import Feature, Format
from chartkit.formats.clocks import ON_THE_SOUND
from chartkit.formats.source import Source

MARKER = "chartkit"
VERSION = 1
MOST_KEYS = 256


def _sniff(source: Source) -> bool:
    # Other tools may sort the keys, which moves the marker to the far end.
    marker = rf'"format"\s*:\s*"{MARKER}"'
    return opens_object(source) and bool(re.search(marker, source.text))


FORMATS = (
    Format(
        name="json",
        title="chartkit JSON",
        package=__name__,
        suffixes=(".json",),
        sniff=_sniff,
        keeps=~Feature.NONE,
        keys=range(1, MOST_KEYS + 1),
        audio=(".ogg", ".mp3", ".wav", ".flac", ".opus"),
        clock=ON_THE_SOUND,
    ),
)
