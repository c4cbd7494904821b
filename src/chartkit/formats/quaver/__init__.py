"""Quaver charts: one YAML file a difficulty."""

import re

from chartkit.documents.source import Source
from chartkit.formats._sets import SetFormat, set_key
from chartkit.formats.base import Codec, Feature, Format
from chartkit.formats.clocks import Clock, quaver_decoder


def _sniff(source: Source) -> bool:
    return bool(re.search(r"(?m)^(AudioFile|DifficultyName|HitObjects):(\s|$)", source.head))


def _song_key(source: Source) -> str:
    lines = re.findall(r"(?m)^(AudioFile|Title|Artist):(.*)", source.head)
    return set_key({key: value.strip(" \t'\"") for key, value in lines}, source)


def _codec() -> Codec:
    from chartkit.formats.quaver import patch, reader, writer
    from chartkit.formats.quaver.attachment import QuaFile

    return SetFormat(
        QuaFile, writer.file_name, writer.write_chart, patch.patch, writer.encode
    ).codec(reader.read, patch.repairs)


FORMATS = (
    Format(
        name="qua",
        title="Quaver",
        family="quaver",
        load_codec=_codec,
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
