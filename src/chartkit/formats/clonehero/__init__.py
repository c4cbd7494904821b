"""Clone Hero and YARG five-fret charts: notes.chart or notes.mid, with song.ini."""

import re

from chartkit.documents.source import Source
from chartkit.documents.text import stem_of
from chartkit.formats.base import AudioPlan, Codec, Feature, Format, GameLayout, WriteOptions
from chartkit.formats.midifile import has_frets
from chartkit.model import Song

AUDIO = (".ogg", ".opus", ".mp3", ".wav")
# The game plays every file that has one of these names. The first is the main track.
STEMS = (
    "song", "guitar", "bass", "rhythm", "keys", "drums", "drums_1", "drums_2", "drums_3", "drums_4",
    "vocals", "vocals_1", "vocals_2",
)  # fmt: skip


def _is_chart(source: Source) -> bool:
    return has_frets(source) or bool(re.search(r"(?im)^\s*\[(Song|SyncTrack)\]\s*\{", source.head))


def _audio_plan(song: Song, options: WriteOptions) -> AudioPlan:
    """Stems with one of the game's names keep it, voices are its vocals, and the rest is mixed."""
    plan = {STEMS[0]: [song.audio]}
    for track in song.stems:
        name = stem_of(track).lower()
        other = "vocals" if name.startswith("voices") else STEMS[0]
        plan.setdefault(name if name in STEMS else other, []).append(track)
    return [(options.path(name), tracks) for name, tracks in plan.items()]


def _codec() -> Codec:
    from chartkit.formats.clonehero import patch, read
    from chartkit.formats.clonehero.write import write

    return Codec(
        read.read, write, patch.write_back, patch.patch, audio_plan=_audio_plan, shift=patch.shift
    )


FORMATS = (
    Format(
        name="chart",
        title="Clone Hero",
        family="clonehero",
        load_codec=_codec,
        suffixes=(".chart", ".mid"),
        sniff=_is_chart,
        keeps=Feature.EARLY_NOTES
        | Feature.STYLES
        | Feature.METERS
        | Feature.LABELS
        | Feature.LYRICS
        | Feature.BACKGROUND,
        keys=range(1, 7),
        audio=AUDIO,
        audio_of_unknown_start=(".mp3",),
        states_length=True,
        encoding=None,
        preferred_suffix=".mid",
        layout=GameLayout(
            install="Put the output anywhere in the game's songs folder, and choose Scan Songs."
        ),
        song_key=lambda source: source.stem.casefold(),
        companion=lambda source: "the details of a song" if source.suffix == ".ini" else "",
    ),
)
