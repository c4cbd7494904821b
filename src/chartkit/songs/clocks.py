"""The gap between the time at which a note is written and the moment of the music that it is on.

Heard times are counted on the audio as chartkit decodes it: `heard = written + gap.ms`.
`song_gap(song, chart)` gives the gap of a loaded song, and `as_heard(song)` applies it.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from chartkit import limits
from chartkit.documents.source import Source, Tree
from chartkit.errors import ChartkitError
from chartkit.formats import registry
from chartkit.formats.base import Format
from chartkit.formats.clocks import MP3_DECODERS, Mp3Header, Mp3Tag, our_decoder
from chartkit.model import Chart, Retiming, Song
from chartkit.model.song import MediaFolder
from chartkit.model.transform import retime, retime_chart, retime_lines
from chartkit.songs.audiofile import OTHER_CONTAINER, read_mp3_header, skip_id3
from chartkit.songs.folder import (
    AUDIO_SUFFIXES,
    IMAGE_SUFFIXES,
    SongFolder,
    is_keysounded,
    suffix_of,
)
from chartkit.songs.trees import DiskTree

_AAC = re.compile(rb"(?s)....ftyp|\xff[\xf0\xf1\xf8\xf9]")
# Decoders differ in whether they skip the 2112 samples with which AAC encoders open a file.
_AAC_DOUBT_MS = 48.0
# What an MP3 that is not there could be. These are the kinds on which the games differ most.
_POSSIBLE_MP3S = (
    Mp3Header(),
    Mp3Header(Mp3Tag.INFO, delay=576, encoder=b"LAME"),
    Mp3Header(Mp3Tag.INFO, delay=0, encoder=b"LAME"),
)

PACK_INI = "Pack.ini"
ITG_LEAD_MS = 9.0


class AudioKind(Enum):
    """What a chart is played to, where that is not an MP3 whose header has been read."""

    EXACT = auto()  # Ogg, WAV and the like, which start on the same sample in every game.
    KEYSOUNDS = auto()  # Samples that the chart itself plays, so that no clock can part the two.
    MISSING_MP3 = auto()  # Or one with no header that can be read.
    AAC = auto()


AudioStart = Mp3Header | AudioKind


class Gap(NamedTuple):
    """What to add to a written time to get the heard one, by cause."""

    mp3_ms: float = 0.0
    lead_ms: float = 0.0
    pack_ms: float = 0.0

    @property
    def ms(self) -> float:
        return self.mp3_ms + self.lead_ms + self.pack_ms


def clock_gap(game: Format, audio: AudioStart, pack: PackIni | None = None) -> Gap:
    """The gap of a chart in `game`. An MP3 decoder that is unknown is taken to be like ours."""
    if audio is AudioKind.KEYSOUNDS:
        return Gap()
    mp3_ms = 0.0
    if isinstance(audio, Mp3Header) and (decoder := game.clock.mp3_decoder):
        mp3_ms = 1000 * (decoder(audio) - our_decoder(audio)) / audio.sample_rate
    return Gap(mp3_ms, game.clock.lead_ms, pack.lead_ms if pack else 0.0)


def song_gap(song: Song, chart: Chart | None = None) -> Gap:
    """The gap of a loaded song, or of a chart of it, which may have music of its own."""
    return clock_gap(game_of(song), audio_start(song, chart.audio if chart else ""), pack_of(song))


def lyrics_gap(game: Format, audio: AudioStart) -> Gap:
    """An .lrc is on the sound itself, unless the game shows it as its own decoder plays."""
    return Gap(clock_gap(game, audio).mp3_ms) if game.plain_lyrics else Gap()


def game_of(song: Song) -> Format:
    """A song that was made in code is on the sound itself, as chartkit JSON is."""
    return registry.format_named(song.format or "json")


def pack_of(song: Song) -> PackIni | None:
    return pack_ini_above(song.folder) if game_of(song).clock.reads_pack_ini else None


def audio_start(song: Song, own_audio: str = "") -> AudioStart:
    """How the song's music starts, or else the `own_audio` of one of its charts."""
    name, folder = own_audio or song.audio, song.folder
    if folder and (path := folder.find(name, AUDIO_SUFFIXES)):
        try:
            with folder.open(path) as file:
                skip_id3(file)
                head = file.read(8)
                if _AAC.match(head):
                    return AudioKind.AAC
                if OTHER_CONTAINER.match(head):
                    return AudioKind.EXACT
                if header := read_mp3_header(file):
                    return header
        except (ChartkitError, OSError):
            pass  # Audio that cannot be read is as good as missing.
    if _is_played_by_keysounds(song, name):
        return AudioKind.KEYSOUNDS
    return AudioKind.MISSING_MP3 if suffix_of(name) == ".mp3" else AudioKind.EXACT


def _is_played_by_keysounds(song: Song, missing_audio: str) -> bool:
    """A chart that names music, and has come without any of its files, is timed to that music."""
    if not is_keysounded(song):
        return False
    if suffix_of(missing_audio) not in AUDIO_SUFFIXES:
        return True
    folder, samples = song.folder, (name for chart in song.charts for name in chart.samples)
    return folder is not None and any(folder.find(name, AUDIO_SUFFIXES) for name in samples)


def audio_doubt(audio: AudioStart, first: Format, second: Format | None = None) -> str:
    """Why and by how much two games may disagree beyond their gaps, if they may.

    With no `second`, the audio is decoded by chartkit.
    """
    if second and first.family == second.family:
        return ""
    if audio is AudioKind.AAC:
        if first.clock.mp3_decoder is our_decoder and not second:
            return ""
        return _may_be_out("it is not known where each game starts AAC audio", _AAC_DOUBT_MS)
    ours, theirs = first.clock.mp3_decoder, second.clock.mp3_decoder if second else our_decoder
    headers: tuple[Mp3Header, ...]
    if audio is AudioKind.MISSING_MP3:
        headers = _POSSIBLE_MP3S
        cause = (
            "games skip different amounts of silence at the start of an MP3, and this one is "
            "missing or unreadable"
        )
    elif isinstance(audio, Mp3Header) and not (ours and theirs):
        unknown = second if ours and second else first
        headers, cause = (audio,), f"it is not known where {unknown.title} starts an MP3"
    else:
        return ""
    doubt_ms = max(
        1000 * abs(a(mp3) - b(mp3)) / mp3.sample_rate
        for mp3 in headers
        for a in ((ours,) if ours else MP3_DECODERS)
        for b in ((theirs,) if theirs else MP3_DECODERS)
    )
    return _may_be_out(cause, doubt_ms) if doubt_ms else ""


def pack_doubts(first: PackIni | None, second: PackIni | None) -> list[str]:
    """The same for two packs. However one file is understood, it is so on both sides."""
    if first and second and first.data and first.data == second.data:
        return []
    return [_may_be_out(ini.fault, ITG_LEAD_MS) for ini in (first, second) if ini and ini.fault]


def _may_be_out(cause: str, doubt_ms: float) -> str:
    return f"{cause}, so the notes may be up to {doubt_ms:.0f} ms out of sync"


def audio_names(song: Song) -> list[str]:
    """The `audio` of each chart, once. "" stands for the song's music, and comes first."""
    return sorted(dict.fromkeys(chart.audio for chart in song.charts), key=bool) or [""]


def shifted(
    song: Song, shifts_ms: Mapping[str, float], lyrics_ms: float, rate: float = 1.0
) -> Song:
    """`song` at `rate`, with each chart then moved by the shift for its `audio`."""
    moved = retime(replace(song, charts=()), Retiming(rate, shifts_ms[audio_names(song)[0]]))
    charts = (retime_chart(chart, Retiming(rate, shifts_ms[chart.audio])) for chart in song.charts)
    lines = retime_lines(song.lyrics.lines, Retiming(rate, lyrics_ms))
    return replace(moved, charts=tuple(charts), lyrics=replace(song.lyrics, lines=lines))


def as_heard(song: Song) -> Song:
    """`song` with its times on the audio as chartkit decodes it. It is not for saving."""
    game, pack = game_of(song), pack_of(song)
    gaps = {name: clock_gap(game, audio_start(song, name), pack).ms for name in audio_names(song)}
    return shifted(song, gaps, lyrics_gap(game, audio_start(song)).ms)


class PackIni(NamedTuple):
    data: bytes
    lead_ms: float = 0.0
    fault: str = ""  # Why the file leaves its pack's bias in doubt, if it does.
    pictures: tuple[str, ...] = ()  # The banner and background that it names.


UNBIASED = PackIni(b"[Group]\r\nVersion=1\r\nSyncOffset=NULL\r\n")


def _pack_above(folder: MediaFolder | None) -> tuple[Tree, str] | None:
    """Where the pack that holds a song's folder is, even if the song was given alone."""
    if not isinstance(folder, SongFolder):
        return None
    if folder.path:
        return folder.place.open(), posixpath.dirname(folder.path)
    if folder.place.archives:
        return None
    return DiskTree(os.path.dirname(os.path.abspath(folder.place.root))), ""


def pack_ini_above(folder: MediaFolder | None) -> PackIni | None:
    pack = _pack_above(folder)
    return pack_ini_in(*pack) if pack else None


def pack_pictures(folder: MediaFolder | None, ini: PackIni) -> dict[str, bytes]:
    """The pictures that `ini` names and that are in the pack above a song's `folder`."""
    pictures: dict[str, bytes] = {}
    if pack := _pack_above(folder):
        tree, path = pack
        for name in ini.pictures:
            with suppress(ChartkitError):  # The game cannot show one that cannot be read either.
                found = tree.find(path, name) or ""
                relative = posixpath.relpath("/" + found, "/" + path)
                if suffix_of(found) in IMAGE_SUFFIXES and not relative.startswith("../"):
                    pictures[relative] = tree.read(found, limits.MEDIA_BYTES)
    return pictures


def pack_ini_in(tree: Tree, folder: str = "") -> PackIni | None:
    try:
        path = tree.find(folder, PACK_INI)
    except ChartkitError:  # The folder is not there, or cannot be listed.
        return None
    if path is None:
        return None
    try:
        return _parsed(Source(tree, path))
    except ChartkitError as error:
        return PackIni(b"", fault=str(error))


def _parsed(source: Source) -> PackIni:
    """Like the game, this passes over every line that it does not understand."""
    section, values = "", {}
    for line in source.text.split("\n"):
        key, equals, value = (part.strip() for part in line.partition("="))
        if key.startswith("[") and not equals:
            section = key.strip("[] \t").upper()
        elif section == "GROUP":
            values[key.upper()] = value
    offset = values.get("SYNCOFFSET", "").upper()
    pictures = tuple(filter(None, map(values.get, ("BANNER", "BACKGROUND"))))
    ini = PackIni(source.data, pictures=pictures)
    if offset not in ("", "NULL", "ITG"):
        return ini._replace(fault=f"{source.label}: SyncOffset is neither ITG nor NULL")
    if offset and not values.get("VERSION"):
        return ini._replace(fault=f"{source.label}: the game ignores it without Version=1")
    return ini._replace(lead_ms=ITG_LEAD_MS if offset == "ITG" else 0.0)
