"""StepMania simfiles: .sm, and its successor .ssc, which adds warps, scrolls and split timing.

The game also loads .dwi, whose reader is in `dwi`.
"""

import re

from chartkit.documents.source import Source
from chartkit.formats.base import Codec, Feature, Format, GameLayout, Scan
from chartkit.formats.clocks import GameClock, stepmania_decoder

# The steps type that each key count is written as.
DEFAULT_STYLES = {
    3: "dance-threepanel",
    4: "dance-single",
    5: "pump-single",
    6: "dance-solo",
    7: "kb7-single",
    8: "dance-double",
    9: "pnm-nine",
    10: "pump-double",
    12: "bm-double5",
    16: "bm-double7",
}


def is_ssc(source: Source) -> bool:
    """By the way that charts open. A file with none goes by its suffix."""
    if re.search(r"(?i)#NOTEDATA\s*:", source.text):
        return True
    return source.suffix == ".ssc" and not re.search(r"(?i)#NOTES2?\s*:", source.text)


def _is_dwi(source: Source) -> bool:
    """By the tags that hold its charts. A file with none goes by its suffix."""
    if not re.search(r"(?i)#(TITLE|BPM|GAP|SINGLE|DOUBLE|COUPLE|SOLO):", source.head):
        return False
    if re.search(r"(?i)#NOTE(S2?|DATA)\s*:", source.text):
        return False
    has_chart = re.search(r"(?i)#(SINGLE|DOUBLE|COUPLE|SOLO)\s*:", source.text)
    return bool(has_chart) or source.suffix == ".dwi"


def _is_simfile(source: Source) -> bool:
    has_tags = re.search(r"(?i)#(TITLE|BPMS|NOTES|OFFSET|MUSIC|NOTEDATA):", source.head)
    return bool(has_tags) and not _is_dwi(source)


def _song_key(source: Source) -> str:
    found = re.search(r"(?i)#MUSIC:([^;\n]+)", source.head)
    found = found or re.search(r"(?i)#FILE:(?:[^;\n]{0,260}[\\/])?([^;\n]+)", source.head)
    found = found or re.search(r"(?i)#TITLE:([^;\n]+)", source.head)
    return (found[1] if found else source.stem).strip().casefold()


def _codec() -> Codec:
    from chartkit.formats.stepmania import patch
    from chartkit.formats.stepmania.read import read
    from chartkit.formats.stepmania.write import write

    return Codec(read, write, patch=patch.patch, repairs=patch.repairs, shift=patch.shift)


def _dwi_codec() -> Codec:
    from chartkit.formats.stepmania import dwi

    return Codec(dwi.read)


_SM = Format(
    name="sm",
    title="StepMania",
    family="stepmania",
    load_codec=_codec,
    suffixes=(".sm",),
    sniff=lambda source: _is_simfile(source) and not is_ssc(source),
    keeps=Feature.ROLLS
    | Feature.LIFTS
    | Feature.MINES
    | Feature.FAKES
    | Feature.EARLY_NOTES
    | Feature.STYLES
    | Feature.METERS
    | Feature.BACKGROUND
    | Feature.BANNER,
    keys=tuple(DEFAULT_STYLES),
    float32_time=True,
    audio=(".ogg", ".mp3", ".wav"),
    guesses_media=True,
    clock=GameClock(stepmania_decoder, reads_pack_ini=True),
    plain_lyrics=True,
    layout=GameLayout(
        Scan.PACKS,
        "Songs",
        "Put the pack's folder, which holds a folder for each song, into the game's Songs folder: "
        "Songs/<pack>/<song>. Then restart the game.",
    ),
    song_key=_song_key,
    hidden_by="ssc",
    one_file_a_folder=True,
)
_SSC = _SM._replace(
    name="ssc",
    title="StepMania 5",
    suffixes=(".ssc",),
    sniff=lambda source: _is_simfile(source) and is_ssc(source),
    keeps=_SM.keeps | Feature.SCROLL | Feature.ZOOM | Feature.LABELS | Feature.CHART_AUDIO,
    hidden_by="",
)
_DWI = _SM._replace(
    name="dwi",
    title="Dance With Intensity",
    family="dwi",
    load_codec=_dwi_codec,
    suffixes=(".dwi",),
    sniff=_is_dwi,
    keeps=Feature.EARLY_NOTES | Feature.STYLES,
    keys=(4, 6, 8),
    read_only=True,
    hidden_by="sm",
)
FORMATS = (_SM, _SSC, _DWI)
