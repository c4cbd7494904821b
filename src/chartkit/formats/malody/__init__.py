"""Malody charts. Only key mode has lanes; the other modes load for their timing."""

import re

from chartkit.documents.source import Source
from chartkit.formats.base import Codec, Feature, Format, GameLayout, Scan
from chartkit.formats.sets import SetFormat, set_key


def _sniff(source: Source) -> bool:
    return source.opens_object and all(
        re.search(pattern, source.text)
        for pattern in (r'"meta"\s*:\s*\{', r'"beat"\s*:\s*\[', r'"(note|time)"\s*:\s*\[')
    )


def _song_key(source: Source) -> str:
    found = dict(re.findall(r'"(title|artist)"\s*:\s*"([^"]*)', source.text))
    return set_key(found, source)


def _codec() -> Codec:
    from chartkit.formats.malody import patch
    from chartkit.formats.malody.read import MalodyFile, read
    from chartkit.formats.malody.write import encode, file_name, write_chart

    return SetFormat(MalodyFile, file_name, write_chart, patch.patch, encode).codec(read)


FORMATS = (
    Format(
        name="malody",
        title="Malody",
        family="malody",
        load_codec=_codec,
        suffixes=(".mc",),
        sniff=_sniff,
        keeps=Feature.EARLY_NOTES
        | Feature.KEYSOUNDS
        | Feature.METERS
        | Feature.SCROLL
        | Feature.BACKGROUND
        | Feature.CHART_AUDIO,
        keys=range(4, 11),
        audio_of_unknown_start=(".mp3",),
        archive=".mcz",
        archive_folder="0",
        layout=GameLayout(
            Scan.SONGS,
            "beatmap",
            "Put each song's folder straight into Malody's beatmap folder (chart, in Malody V).",
            "Open each .mcz file with Malody, or drag it onto the game's window.",
        ),
        song_key=_song_key,
        one_chart_a_file=True,
    ),
)
