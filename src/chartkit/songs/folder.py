"""Tell media by their names, and find a song's as its game finds them."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from io import BytesIO
from typing import BinaryIO

from chartkit import limits
from chartkit.documents.source import Source
from chartkit.errors import ChartkitError
from chartkit.formats import registry
from chartkit.model import Fault, Notice, Song
from chartkit.songs.trees import DiskTree, TreeLocation, reading

AUDIO_SUFFIXES = (".ogg", ".mp3", ".wav", ".flac", ".opus", ".oga", ".aiff", ".m4a", ".aac")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp")
# What `metronome` saves beside a song is never taken for its music.
AUDIO_FILE = re.compile(
    r"(?is).+(?<!\.metronome)(" + "|".join(map(re.escape, AUDIO_SUFFIXES)) + ")"
)

# The names by which StepMania knows a picture that the simfile does not mention.
_BACKGROUND = re.compile(r"(?is)(.*background.*|.*bg)\.(png|jpe?g|bmp|gif)")
_BANNER = re.compile(r"(?is)(.*banner.*|.*bn)\.(png|jpe?g|bmp|gif)")


@cache
def archive_suffixes() -> frozenset[str]:
    return frozenset(
        {".zip", ".olz", ".smzip", *(f.archive for f in registry.FORMATS.values())} - {""}
    )


@cache
def chart_suffixes() -> frozenset[str]:
    return frozenset(s for record in registry.FORMATS.values() for s in record.suffixes)


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()


class SongFolder:
    """The folder of a song's charts. Only files of the kind asked for are ever found in it."""

    def __init__(self, place: TreeLocation, path: str) -> None:
        self.place, self.path = place, path

    def find(self, name: str, suffixes: Sequence[str]) -> str | None:
        if not name:
            return None
        tree = self.place.open()
        parent, file_name = posixpath.split(name.replace("\\", "/"))
        stem, suffix = posixpath.splitext(file_name)
        try:
            folder = tree.find(self.path, parent, is_folder=True) if parent else self.path
            if folder is None:
                return None
            is_of_kind = suffix.lower() in suffixes
            stems = (stem,) if is_of_kind else (file_name, stem)
            wanted = [s + end for s in stems if tree.has_stem(folder, s) for end in suffixes]
            for each in (file_name, *wanted) if is_of_kind and wanted else wanted:
                if (found := tree.name_in(folder, each)) and not tree.entries(folder)[found]:
                    return posixpath.relpath(f"/{folder}/{found}", "/" + self.path)
        except ChartkitError:  # A folder on the way cannot be listed.
            pass
        return None

    def read(self, relative: str) -> bytes:
        return self.place.open().read(self._in_tree(relative), limits.MEDIA_BYTES)

    def open(self, relative: str) -> BinaryIO:
        tree = self.place.open()
        if not isinstance(tree, DiskTree):  # Decoders seek, which is slow in a packed entry.
            file = BytesIO(self.read(relative))
            file.name = relative  # FFmpeg goes by the suffix where the content leaves a doubt.
            return file
        path = tree.checked(self._in_tree(relative))
        with reading(path):
            limits.check(os.path.getsize(path), limits.MEDIA_BYTES, "bytes", path)
            return open(path, "rb")

    def _in_tree(self, relative: str) -> str:
        return posixpath.normpath(posixpath.join(self.path, relative))


def with_media(song: Song, source: Source, folder: SongFolder) -> Song:
    """`song` with the files that its game would use, where it names none or wrong ones."""
    audio, background, banner = song.audio, song.background, song.banner
    guesses = registry.format_named(song.format).guesses_media
    charts_here = re.compile(f"(?is).+{re.escape(source.suffix)}")
    alone = guesses and len(source.matching(charts_here)) <= 1

    notices = list(song.notices)

    def guess(name: str, suffixes: Sequence[str], candidates: Sequence[str]) -> str:
        if not candidates or folder.find(name, suffixes):
            return name
        if name or (suffixes is AUDIO_SUFFIXES and len(set(candidates)) > 1):
            cause = f"{name} was not found" if name else "no audio file is named"
            message = f"{cause}, so {candidates[0]} from the same folder is used instead"
            fault = Fault.STAND_IN_AUDIO if name and suffixes is AUDIO_SUFFIXES else Fault.GUESSED
            notices.append(Notice(fault, message, path=source.label))
        return candidates[0]

    if (
        (guesses or not audio)
        and source.matching(AUDIO_FILE)
        and (audio or not is_keysounded(song))
    ):
        samples = {name.casefold() for chart in song.charts for name in chart.samples}
        namesake = folder.find(source.stem + AUDIO_SUFFIXES[0], AUDIO_SUFFIXES)
        names = (namesake, *(source.matching(AUDIO_FILE) if alone else ()))
        audio = guess(
            audio, AUDIO_SUFFIXES, [n for n in names if n and n.casefold() not in samples]
        )
    if alone:
        background = guess(background, IMAGE_SUFFIXES, source.matching(_BACKGROUND))
        banner = guess(banner, IMAGE_SUFFIXES, source.matching(_BANNER))
    return replace(
        song,
        audio=audio,
        background=background,
        banner=banner,
        folder=folder,
        notices=tuple(notices),
    )


def same_audio(first: Song, second: Song) -> bool:
    """Whether two files of one folder name the same audio, however they write its name."""
    return first.audio == second.audio or (
        _audio_file(first, first.audio) == _audio_file(second, second.audio)
    )


def with_one_name_for_each_audio(song: Song) -> Song:
    """`song` with its charts agreeing on the name of each file, and none naming the song's own."""
    names = {"": "", _audio_file(song, song.audio): ""}
    charts = (
        replace(chart, audio=names.setdefault(_audio_file(song, chart.audio), chart.audio))
        for chart in song.charts
    )
    return replace(song, charts=tuple(charts))


def _audio_file(song: Song, name: str) -> str:
    found = song.folder.find(name, AUDIO_SUFFIXES) if song.folder else None
    return found or name.casefold()


def is_keysounded(song: Song) -> bool:
    """Whether samples make up the music: most notes have one, or many play by themselves."""
    for chart in song.charts:
        sampled = sum(count for each, count in chart.table.detail_counts.items() if each.sample)
        if chart.samples and 2 * (len(chart.sounds) + sampled) > len(chart.notes):
            return True
    return False
