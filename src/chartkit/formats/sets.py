"""Sets: songs whose every chart is a file of its own, as in osu!, Quaver, Malody and BMS."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

from chartkit.documents.changes import Changes
from chartkit.documents.edits import Edit, apply_edits
from chartkit.documents.source import Source
from chartkit.documents.text import Names, safe_name
from chartkit.formats.base import Codec, Repairs, WriteOptions, Written
from chartkit.model import Attachment, Chart, Loss, Song

_DIFFICULTY_BYTES = 40


@dataclass(frozen=True, eq=False, repr=False)
class SetFile(Attachment):
    """One file of a set. `original` is the song of one chart that it was read as."""

    original: Song
    text: str

    def attached(self) -> Song:
        """What a reader returns: `original`, with this on it and on its chart."""
        charts = tuple(replace(chart, attachment=self) for chart in self.original.charts)
        return replace(self.original, charts=charts, attachment=self)

    def changes(self, song: Song, chart: Chart) -> Changes:
        as_read = replace(self._first_file(song), audio=self.original.audio)
        return Changes(song, chart, as_read, self.original.charts[0])

    def audio_of(self, song: Song, chart: Chart) -> str:
        """The music that the file is to name: its own, unless the set's has been renamed."""
        is_renamed = song.audio != self._first_file(song).audio
        return chart.audio or (song.audio if is_renamed else self.original.audio)

    def _first_file(self, song: Song) -> Song:
        """A set takes its details from its first file, so only a change to those is a change."""
        first = song.attachment
        return first.original if isinstance(first, type(self)) else self.original


_File = TypeVar("_File", bound=SetFile)


class Patch(NamedTuple):
    """The edits that make a chart's file, and what they cost. A new file is one insertion."""

    edits: list[Edit]
    losses: Sequence[Loss] = ()
    tempo_changes_added: int = 0
    warnings: Sequence[str] = ()

    @classmethod
    def new_file(cls, text: str, losses: Sequence[Loss] = (), added: int = 0) -> Patch:
        return cls([Edit(0, 0, text)], losses, added)


class SetFormat(NamedTuple, Generic[_File]):
    """How a format writes one chart. `options.file_name` is the name of that chart's file."""

    file_type: type[_File]
    file_name: Callable[[Song, Chart], str]
    write_chart: Callable[[Song, Chart, WriteOptions], Patch]
    patch_chart: Callable[[Changes, _File, WriteOptions], Patch]
    encode: Callable[[str, Chart], bytes]

    def codec(self, read: Callable[[Source], Song], repairs: Repairs | None = None) -> Codec:
        return Codec(read, self._write, patch=self._patch, repairs=repairs)

    def _write(self, song: Song, options: WriteOptions) -> list[Written]:
        names, files, charts = Names(), dict[str, bytes](), dict[str, Sequence[Chart]]()
        losses, warnings, added = list[Loss](), list[str](), 0
        for chart in song.charts:
            name = names.take(*posixpath.splitext(self.file_name(song, chart)))
            path = options.path(name, only=len(song.charts) == 1)
            file, named = chart.attachment, options._replace(file_name=path)
            rated = song.at_rate_of(chart)
            if isinstance(file, self.file_type):
                text, patch = file.text, self.patch_chart(file.changes(rated, chart), file, named)
            else:
                text, patch = "", self.write_chart(rated, chart, named)
            files[path] = self.encode(apply_edits(text, patch.edits), chart)
            charts[path] = [chart]
            losses += patch.losses
            warnings += patch.warnings
            added += patch.tempo_changes_added
        return [Written(files, charts, losses, added, warnings)]

    def _patch(self, song: Song) -> list[Edit]:
        file, options = self.file_type.of(song), WriteOptions(song.format, file_name=song.path)
        return self.patch_chart(file.changes(song, song.charts[0]), file, options).edits


def set_key(fields: Mapping[str, str], source: Source) -> str:
    """What tells a set: its title and other `fields`. A file with no title stands alone."""
    folded = {key.lower(): text.strip().casefold() for key, text in sorted(fields.items())}
    return "\n".join(folded.values()) if folded.get("title") else source.name


def chart_stem(song_name: str, difficulty: str) -> str:
    """`Song [Hard]`, from a name that is already safe."""
    return f"{song_name} [{safe_name(difficulty, 'Normal', _DIFFICULTY_BYTES)}]"
