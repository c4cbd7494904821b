"""Standard MIDI files: charts for a DAW, the conventions of other tools, and plain music."""

from chartkit.formats.base import Codec, Feature, Format
from chartkit.formats.clocks import ON_THE_SOUND
from chartkit.formats.midifile import has_frets, header_at

MAX_KEYS = 64
AUDIO = (".ogg", ".mp3", ".wav")


def _codec() -> Codec:
    from chartkit.formats.midi import patch, write
    from chartkit.formats.midi.read import read

    return Codec(read, write.write, patch.write_back, patch.patch)


FORMATS = (
    Format(
        name="midi",
        title="MIDI",
        family="midi",
        load_codec=_codec,
        suffixes=(".mid", ".midi", ".kar"),
        sniff=lambda source: header_at(source) >= 0 and not has_frets(source),
        keeps=Feature.SIDES | Feature.UNSIDED | Feature.METERS | Feature.LABELS | Feature.LYRICS,
        keys=range(1, MAX_KEYS + 1),
        audio=AUDIO,
        clock=ON_THE_SOUND,
        encoding=None,
    ),
)
