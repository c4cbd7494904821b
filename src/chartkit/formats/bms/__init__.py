"""Be-Music Source charts, as beatoraja and Lunatic Rave 2 play them."""

import re

from chartkit.documents.source import Source
from chartkit.formats.base import Codec, Feature, Format, GameLayout
from chartkit.formats.sets import SetFormat

LEGACY_ENCODINGS = ("cp932", "cp949")
SUFFIXES = (".bms", ".bme", ".bml", ".pms")


def _sniff(source: Source) -> bool:
    command = r"\d{3}[0-9A-Z]{2}:\w|(PLAYER|PLAYLEVEL|BPM)[ \t]+\d|WAV\w\w[ \t]+\S"
    return bool(re.search(rf"(?im)^[ \t]*#({command})", source.head))


def _song_key(source: Source) -> str:
    """The title up to its first bracket or dash, which is where charts put their difficulty."""
    found = re.search(r"(?im)^[ \t]*#TITLE[^\S\n]+(\S.*)", source.text)
    if not found:
        return source.name
    return re.split(r"(?<=.)[\[(<~\uff08\uff5e\u3010]|\s-", found[1])[0].strip().casefold()


def _codec() -> Codec:
    from chartkit.formats.bms import patch
    from chartkit.formats.bms.read import BmsFile, read
    from chartkit.formats.bms.write import encode, file_name, write_chart

    return SetFormat(BmsFile, file_name, write_chart, patch.patch, encode).codec(read)


FORMATS = (
    Format(
        name="bms",
        title="BMS",
        family="bms",
        load_codec=_codec,
        suffixes=SUFFIXES,
        sniff=_sniff,
        keeps=Feature.MINES
        | Feature.EARLY_NOTES
        | Feature.KEYSOUNDS
        | Feature.METERS
        | Feature.SCROLL
        | Feature.ZOOM
        | Feature.BACKGROUND
        | Feature.BANNER
        | Feature.CHART_AUDIO,
        keys=range(1, 17),
        audio=(".ogg", ".wav", ".mp3"),
        audio_of_unknown_start=(".mp3",),
        ascii_media_names=True,
        encoding=None,
        legacy_encodings=LEGACY_ENCODINGS,
        layout=GameLayout(
            install="Put the output in a song folder of your BMS player, and update its song list."
        ),
        song_key=_song_key,
        one_chart_a_file=True,
    ),
)
