"""osu! beatmaps. Only mania charts have lanes; the other modes load for their timing."""

import re

from chartkit.documents.source import Source
from chartkit.formats.base import Codec, Feature, Format, GameLayout, Scan
from chartkit.formats.clocks import GameClock, osu_decoder
from chartkit.formats.sets import SetFormat, set_key

# Above 10 keys lazer builds two equal stages, so an odd count loses a lane.
LAZER_SPLIT_KEYS = range(11, 18, 2)


def _sniff(source: Source) -> bool:
    return source.head.lstrip().startswith("osu file format")


def _song_key(source: Source) -> str:
    found = dict(re.findall(r"(?m)^\s*(Title|Artist)[ \t]*:(.*)", source.head))
    return set_key(found, source)


def _codec() -> Codec:
    from chartkit.formats.osu import patch
    from chartkit.formats.osu.read import OsuFile, read
    from chartkit.formats.osu.write import encode, file_name, write_chart

    return SetFormat(OsuFile, file_name, write_chart, patch.patch, encode).codec(
        read, patch.repairs
    )


FORMATS = (
    Format(
        name="osu",
        title="osu!mania",
        family="osu",
        load_codec=_codec,
        suffixes=(".osu",),
        sniff=_sniff,
        keeps=Feature.OVERLAPS
        | Feature.EARLY_NOTES
        | Feature.KEYSOUNDS
        | Feature.HIT_SOUNDS
        | Feature.METERS
        | Feature.SCROLL
        | Feature.BACKGROUND
        | Feature.CHART_AUDIO
        | Feature.OVERALL_DIFFICULTY
        | Feature.HP_DRAIN,
        keys=range(1, 19),
        padded_keys=LAZER_SPLIT_KEYS,
        audio=(".ogg", ".mp3", ".wav"),
        archive=".osz",
        clock=GameClock(osu_decoder, lead_ms=20.0),
        layout=GameLayout(
            Scan.SONGS,
            "Songs",
            "Put each song's folder straight into osu!'s Songs folder, and press F5 in the game. "
            "osu!lazer takes only .osz files.",
            "Open each .osz file with osu!, or drag it onto the game's window.",
        ),
        song_key=_song_key,
        one_chart_a_file=True,
    ),
)
