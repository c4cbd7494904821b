"""The .lrc file that carries a song's lyrics beside a chart that cannot hold them."""

from __future__ import annotations

import posixpath
from dataclasses import replace

from chartkit.conversion.destination import Destination
from chartkit.documents.source import Source
from chartkit.formats import registry
from chartkit.formats.base import Feature, Format, WriteOptions
from chartkit.formats.check import write_checked
from chartkit.formats.text import without_difficulty
from chartkit.model import Loss, Retiming, Song
from chartkit.songs.gather import LYRICS_FORMAT
from chartkit.songs.saving import on_disk
from chartkit.songs.sources import same_file

_SUFFIX = ".lrc"


def lyrics_beside(
    song: Song, target: Format, where: Destination, chart_path: str
) -> tuple[Song, dict[str, bytes], list[Loss]]:
    """`song` naming its .lrc, that file if it has to be written, and what the file lacks.

    It is named like the chart, less the difficulty, which is where every difficulty looks for it.
    """
    if not song.lyrics or Feature.LYRICS in target.keeps:
        return song, {}, []
    data, losses = _content(song, target)
    stem = without_difficulty(posixpath.splitext(chart_path)[0])
    path = on_disk(where.root, posixpath.join(where.folder, stem + _SUFFIX))
    if not where.archive and same_file(path, song.lyrics.path):
        # The user's own file is never written over. It serves as it is wherever it can.
        if data == song.lyrics.data or not (target.plain_lyrics or song.retiming != Retiming()):
            # Further folders of the song, if it needs any, get a copy.
            copy = {stem + _SUFFIX: song.lyrics.data} if where.folder and song.lyrics.data else {}
            return replace(song, lyrics_file=stem + _SUFFIX), copy, []
        stem += f" ({target.name})"
    return replace(song, lyrics_file=stem + _SUFFIX), {stem + _SUFFIX: data}, losses


def _content(song: Song, target: Format) -> tuple[bytes, list[Loss]]:
    lyrics, record = song.lyrics, registry.format_named(LYRICS_FORMAT)
    # The file that came with the song is copied, if the game can show it and it is still true.
    suits = lyrics.data and (target.owns(song.attachment) or not target.plain_lyrics)
    if suits and record.read(Source.of(_SUFFIX, lyrics.data)).lyrics.lines == lyrics.lines:
        return lyrics.data, []
    if target.plain_lyrics:
        from chartkit.formats.lrc.writer import plain

        return plain(lyrics)
    alone = Song(song.title, song.artist, lyrics=lyrics, path=song.path)
    checked = write_checked(alone, record, WriteOptions(record.name))
    (data,) = checked.folders[0].files.values()
    return data, checked.losses
