"""Quaver charts: one YAML file a difficulty."""

import re

from chartkit.documents.source import Source
from chartkit.formats.base import Codec, Feature, Format, GameLayout, Scan
from chartkit.formats.clocks import GameClock, quaver_decoder
from chartkit.formats.sets import SetFormat, set_key


def _sniff(source: Source) -> bool:
    return bool(re.search(r"(?m)^(AudioFile|DifficultyName|HitObjects):(\s|$)", source.head))


def _song_key(source: Source) -> str:
    lines = re.findall(r"(?m)^(Title|Artist):(.*)", source.head)
    return set_key({key: value.strip(" \t'\"") for key, value in lines}, source)


def _codec() -> Codec:
    from chartkit.formats.quaver import patch
    from chartkit.formats.quaver.read import QuaFile, read
    from chartkit.formats.quaver.write import encode, file_name, write_chart

    return SetFormat(QuaFile, file_name, write_chart, patch.patch, encode).codec(
        read, patch.repairs
    )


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
        clock=GameClock(quaver_decoder),
        layout=GameLayout(
            Scan.SONGS,
            "Songs",
            "Put each song's folder straight into Quaver's Songs folder, and press F5 in the game.",
            "Drag each .qp file onto Quaver's window.",
        ),
        song_key=_song_key,
        one_chart_a_file=True,
    ),
)
