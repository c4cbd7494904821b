"""Decide which files of one folder make up each song, without reading the charts in full."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from chartkit.documents.source import Source, Tree, folded, intended_name
from chartkit.errors import ChartkitError
from chartkit.formats import registry
from chartkit.formats.base import Format
from chartkit.songs.suffixes import AUDIO_FILE, chart_suffixes, suffix_of

LYRICS_FORMAT = "lrc"
_LYRICS_FILE = re.compile(r"(?is).+\.e?lrc(\.txt)?")
_MENTION = re.compile(r'(?i)([^\n:;"/\\]{1,200})\.(?:(e?lrc)|ogg|mp3|wav|flac|opus)\b')
_UNOPENED_ARCHIVES = (".rar", ".7z", ".lzh", ".tar", ".gz", ".tgz", ".xz")
_UNREAD_CHARTS = {
    ".bmson": "bmson",
    ".dtx": "DTXMania",
    ".ksf": "Kick It Up",
    ".ksh": "K-Shoot MANIA",
    ".ojn": "O2Jam",
    ".sma": "StepMania AMX",
    ".sng": "packed Clone Hero",
    ".tja": "Taikojiro",
    ".ucs": "Pump It Up UCS",
}


@dataclass
class Group:
    """The paths of one song's files."""

    format: Format
    key: str
    paths: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    lyrics: str = ""
    lyric_stems: list[str] = field(default_factory=list)

    @property
    def stem(self) -> str:
        return _stem(self.paths[0])


def _stem(path: str) -> str:
    return posixpath.splitext(intended_name(posixpath.basename(path)))[0]


def why_unread(suffix: str) -> str:
    """Why a song or an archive with this suffix cannot be read. Empty for any other file."""
    if suffix in _UNOPENED_ARCHIVES:
        return "only ZIP archives can be opened; unpack this and give its folder"
    if suffix in _UNREAD_CHARTS:
        return f"chartkit does not read {_UNREAD_CHARTS[suffix]} charts ({suffix})"
    return ""


def gather(
    sources: Iterable[Source], forced: Format | None, exact: bool
) -> tuple[list[Group], list[ChartkitError]]:
    """The songs that `sources` make up. `exact`: the file was named, so it must be a chart."""
    groups: dict[tuple[str, str], Group] = {}
    errors = []
    source = None
    for source in sources:
        try:
            record = _named_format(source, forced) if exact else _format_of(source, forced)
            if record:
                key = record.song_key(source.with_encodings(record.legacy_encodings))
                identity = record.family, key if record.one_chart_a_file else source.name
                group = groups.setdefault(identity, Group(record, key))
                group.paths.append(source.path)
                group.lyric_stems += _lyric_stems(source)
        except ChartkitError as error:
            errors.append(error)
    songs = _without_hidden(list(groups.values()))
    return _with_lyrics(songs, source.tree, source.folder, exact) if source else [], errors


def _named_format(source: Source, forced: Format | None) -> Format:
    if (cause := why_unread(source.suffix)) and (source.suffix in _UNOPENED_ARCHIVES or not forced):
        raise source.error(cause)
    return forced or registry.detect(source)


def _format_of(source: Source, forced: Format | None) -> Format | None:
    if source.suffix not in (forced.suffixes if forced else chart_suffixes()):
        return None
    meant = intended_name(source.name)
    if meant != source.name and source.tree.find(source.folder, meant):
        return None  # It is a copy of the chart beside it.
    if any(record.companion(source) for record in registry.formats_with_suffix(source.suffix)):
        return None
    record = registry.recognise(source)
    return None if forced and record and record.family != forced.family else record


def _without_hidden(songs: list[Group]) -> list[Group]:
    """Drop each file that its game would pass over for another of the same song."""
    by_stem = {(song.format.name, song.stem.casefold()): song for song in songs}
    by_key = {(song.format.name, song.key): song for song in songs}
    preferred = {
        (song.format.name, song.stem.casefold()): song
        for song in songs
        if suffix_of(song.paths[0]) == song.format.preferred_suffix
    }
    kept = []
    for song in songs:
        rival, stem, winner = song.format.hidden_by, song.stem.casefold(), None
        while rival:  # A rival may itself give way to another format.
            winner = by_stem.get((rival, stem)) or by_key.get((rival, song.key)) or winner
            rival = registry.format_named(rival).hidden_by
        winner = winner or preferred.get((song.format.name, stem))
        if winner and winner is not song:
            winner.hidden += song.paths
        else:
            kept.append(song)
    return kept


def _lyric_stems(source: Source) -> list[str]:
    """What this chart's .lrc may be called: what the chart says, its own name, or its audio's."""
    if not source.matching(_LYRICS_FILE):
        return []
    mentions = [(stem.strip(), lyrics) for stem, lyrics in _MENTION.findall(source.head)]
    # "Artist - Title (Creator) [Hard]" also goes by "Artist - Title".
    cuts = [source.stem[: match.start()] for match in re.finditer(r" [(\[]", source.stem)]
    named = (stem for stem, lyrics in mentions if lyrics)
    return [*named, source.stem, *reversed(cuts), *(stem for stem, _ in mentions)]


def _with_lyrics(songs: list[Group], tree: Tree, folder: str, exact: bool) -> list[Group]:
    """Give each chart its .lrc. Only those that belong to no chart stay songs of their own."""
    files = {folded(_stem(name)): name for name in reversed(tree.matching(folder, _LYRICS_FILE))}
    charts = [song for song in songs if song.format.name != LYRICS_FORMAT] if files else []
    # Some charts name their audio too far down to be seen here; a folder's only audio is theirs.
    audio = tree.matching(folder, AUDIO_FILE) if len(charts) == 1 else ()
    for song in charts:
        stems = [*song.lyric_stems, *map(_stem, audio if len(audio) == 1 else ())]
        if song.format.guesses_media and len(charts) == len(files) == 1 and not exact:
            stems += files
        if name := next(filter(None, (files.get(folded(stem)) for stem in stems)), None):
            song.lyrics = posixpath.join(folder, name)
    taken = {song.lyrics for song in songs}
    return [song for song in songs if song.paths[0] not in taken]
