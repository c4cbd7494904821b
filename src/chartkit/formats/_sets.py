"""Sets: songs whose every chart is a file of its own, as in osu!, Quaver, Malody and BMS."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from chartkit.formats.source import Source
from chartkit.formats.text import safe_name
from chartkit.model import Attachment, Chart, Song

_DIFFICULTY_BYTES = 40


@dataclass(frozen=True)
class SetFile(Attachment):
    """One file of a set. `original` is the song of one chart that it was read as."""

    original: Song

    def attached(self) -> Song:
        """What a reader returns: `original`, with this on it and on its chart."""
        charts = tuple(replace(chart, attachment=self) for chart in self.original.charts)
        return replace(self.original, charts=charts, attachment=self)

    def baseline(self, song: Song) -> Song:
        """What to compare `song` with, to tell which of its details have been edited.

        A set takes its details from its first file, so only a change to those is a change.
        """
        first = song.attachment
        return first.original if isinstance(first, type(self)) else self.original

    def audio_of(self, song: Song, chart: Chart) -> str:
        """The music that the file is to name: its own, unless the set's has been renamed."""
        is_renamed = song.audio != self.baseline(song).audio
        return chart.audio or (song.audio if is_renamed else self.original.audio)


def set_key(fields: Mapping[str, str], source: Source) -> str:
    """What tells a set: its title and other `fields`. A file with no title stands alone."""
    folded = {key.lower(): text.strip().casefold() for key, text in sorted(fields.items())}
    return "\n".join(folded.values()) if folded.get("title") else source.name


def chart_stem(song_name: str, difficulty: str) -> str:
    """`Song [Hard]`, from a name that is already safe."""
    return f"{song_name} [{safe_name(difficulty, 'Normal', _DIFFICULTY_BYTES)}]"
