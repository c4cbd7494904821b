"""Quaver charts: one YAML file a difficulty."""

import re

from chartkit.formats._sets import set_key
from chartkit.formats.base import Feature, Format
from chartkit.formats.clocks import Clock, quaver_decoder
from chartkit.formats.source import Source


def _sniff(source: Source) -> bool:
    return bool(re.search(r"(?m)^(AudioFile|DifficultyName|HitObjects):(\s|$)", source.head))


def _song_key(source: Source) -> str:
    lines = re.findall(r"(?m)^(AudioFile|Title|Artist):(.*)", source.head)
    return set_key({key: value.strip(" \t'\"") for key, value in lines}, source)


FORMATS = (
    Format(
        name="qua",
        title="Quaver",
        package=__name__,
        suffixes=(".qua",),
        sniff=_sniff,
        keeps=Feature.MINES
        | Feature.OVERLAPS
        | Feature.EARLY_NOTES
        | Feature.KEYSOUNDS
        | Feature.HIT_SOUNDS
        | Feature.METERS
        | Feature.SCROLL
        | Feature.ZOOM
        | Feature.LABELS
        | Feature.BACKGROUND
        | Feature.BANNER
        | Feature.CHART_AUDIO,
        keys=range(1, 11),
        needs_notes=True,
        holds_end_after_ms=0.5,  # An EndTime of 0 or less makes a tap.
        archive=".qp",
        clock=Clock(quaver_decoder),
        song_key=_song_key,
        one_chart_a_file=True,
    ),
)
