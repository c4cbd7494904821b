"""Decide which audio, art and keysounds come along, and under which names."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from chartkit.errors import ChartkitError, ReadError
from chartkit.formats.base import Feature, Format, WriteOptions
from chartkit.formats.text import Names, safe_name
from chartkit.model import Chart, Loss, Retiming, Song
from chartkit.songs.folder import is_keysounded
from chartkit.songs.suffixes import AUDIO_SUFFIXES, IMAGE_SUFFIXES

# Besides audio and pictures, all that a chart can ask to have copied.
_EXTRA_SUFFIXES = (".osb", ".mp4", ".avi", ".flv", ".mpg", ".mpeg", ".wmv", ".m4v", ".webm", ".lua")
_SAMPLE_SUFFIXES = (".wav", ".ogg", ".mp3")
_MADE = ".ogg"


class Media:
    """The media of one song on its way to one target.

    `song` refers to it by its new names. Nothing is read or encoded until `make` is called.
    """

    def __init__(self, source: Song, song: Song, target: Format, options: WriteOptions) -> None:
        self.losses: list[Loss] = []
        self.missing: list[Loss] = []
        self.rendered = False
        self._makers: dict[str, Callable[[], bytes]] = {}
        self._names = Names()
        self._copies: dict[str, str] = {}
        self._source, self._target, self._options = source, target, options
        self._folder = source.folder
        self._speed = song.retiming.rate
        self._native = target.owns(song.attachment)
        self._plays_samples = self._native or Feature.KEYSOUNDS in target.keeps
        self.song = self._bring_extras(
            self._bring_samples(self._bring_art(self._bring_audio(song)))
        )

    def make(self) -> dict[str, bytes]:
        files = {}
        for path, maker in self._makers.items():
            try:
                files[path] = maker()
            except ChartkitError as error:
                kind = "audio" if path.lower().endswith(AUDIO_SUFFIXES) else "art"
                self.losses.append(Loss(kind, 1, f"file was left out: {error}"))
        return files

    def _find(self, name: str, suffixes: Sequence[str]) -> str | None:
        return self._folder.find(name, suffixes) if self._folder else None

    def _read(self, found: str) -> bytes:
        assert self._folder is not None
        return self._folder.read(found)

    def _tidy(self, name: str) -> str:
        """A path that stays inside the song's folder and that every format can spell."""
        parts = name.replace("\\", "/").split("/")
        if ".." in parts or not parts[0] or ":" in parts[0]:
            parts = parts[-1:]
        stem, suffix = posixpath.splitext(parts.pop())
        path = "/".join(
            [*map(safe_name, parts), safe_name(stem) + ("." + safe_name(suffix, "", 8)).rstrip(".")]
        )
        return path if self._native else path.replace(",", "_")

    def _add(self, name: str, maker: Callable[[], bytes]) -> str:
        path = self._names.take(*posixpath.splitext(self._tidy(name)))
        self._makers[path] = maker
        return path

    def _copy(self, found: str) -> str:
        if found not in self._copies:
            self._copies[found] = self._add(found, partial(self._read, found))
        return self._copies[found]

    def _rated(self, stem: str) -> str:
        return stem + (f" {self._speed:g}x" if self._speed != 1 else "") + _MADE

    def _encoded(self, tracks: Sequence[str]) -> bytes:
        """`tracks` mixed, or with none the chart's samples, at the song's rate."""
        from chartkit.songs import audio

        assert self._folder is not None
        if tracks:
            sound: audio.Audio | None = audio.mix_tracks(self._folder, tracks)
        else:
            fullest = max(self._source.charts, key=lambda c: len(c.notes) + len(c.sounds))
            sound, missing = audio.render_samples(self._folder, fullest)
            self.losses.append(
                Loss("audio", len(missing), "keysound files are missing from the mix")
            )
        if sound is None:
            raise ReadError("none of the keysound files could be read")
        return audio.encode(audio.resample(sound, sound.rate, self._speed), _MADE)

    def _as_vorbis(self, found: str) -> bytes:
        """A game that plays only Ogg Vorbis goes by content, and .ogg files can hold others."""
        data = self._read(found)
        if b"vorbis" not in data[:64]:
            with suppress(ReadError):
                return self._encoded([found])
        return data

    def _plays(self, tracks: Sequence[str], suffixes: Sequence[str]) -> bool:
        return len(tracks) == 1 and self._speed == 1 and tracks[0].lower().endswith(tuple(suffixes))

    def _track(self, found: str, suffixes: Sequence[str]) -> str:
        if self._plays([found], suffixes):
            return self._copy(found)
        return self._add(self._rated(posixpath.splitext(found)[0]), partial(self._encoded, [found]))

    def _found_audio(self, name: str) -> str | None:
        found = self._find(name, AUDIO_SUFFIXES)
        if name and found is None:
            shown = posixpath.basename(name.replace("\\", "/"))
            self.missing.append(Loss("audio", 1, f"audio file was not found: {shown}"))
        return found

    def _bring_audio(self, song: Song) -> Song:
        target = self._target
        if not target.audio:
            return song
        tracks = list(filter(None, map(self._found_audio, (song.audio, *song.stems))))
        if not tracks and is_keysounded(self._source):
            if self._plays_samples:
                return song
            self.rendered = self._has_samples()
        if not tracks and not self.rendered:
            if not song.audio and not self._native:
                self.missing.append(
                    Loss("audio", 1, "audio file is needed, but the source has none")
                )
            return (
                song
                if self._native
                else replace(song, audio=song.audio and self._tidy(song.audio), stems=())
            )
        if target.audio_plan:
            return self._bring_planned(
                replace(song, audio=next(iter(tracks), ""), stems=tuple(tracks[1:]))
            )

        if Feature.STEMS in target.keeps and tracks:
            main, *stems = (self._track(track, target.audio) for track in tracks)
        elif len(tracks) == 1:
            main, stems = self._track(tracks[0], target.audio), []
        else:
            stem = safe_name(self._source.title) + " (mix)"
            main, stems = self._add(self._rated(stem), partial(self._encoded, tracks)), []
        own = {
            name: self._found_audio(name) for name in dict.fromkeys(c.audio for c in song.charts)
        }
        paths = {name: self._track(found, target.audio) for name, found in own.items() if found}
        charts = (replace(c, audio=paths[c.audio]) if c.audio in paths else c for c in song.charts)
        return replace(song, audio=main, stems=tuple(stems), charts=tuple(charts))

    def _has_samples(self) -> bool:
        return any(self._find(name, AUDIO_SUFFIXES) for name in _samples(self._source.charts))

    def _bring_planned(self, song: Song) -> Song:
        """For a game that finds audio by a fixed name, which only its folder layout can give."""
        assert self._target.audio_plan is not None
        if self._options.loose:
            message = (
                "audio file was not copied: give a folder as the destination to have it laid out"
            )
            self.missing.append(Loss("audio", 1, message))
            return song
        paths: list[str] = []
        for stem, planned in self._target.audio_plan(song, self._options):
            tracks = list(filter(None, planned))
            if not tracks and (paths or not self.rendered):
                continue
            if not self._plays(tracks, self._target.audio):
                path, maker = stem + _MADE, partial(self._encoded, tracks)
            else:
                path = stem + posixpath.splitext(tracks[0])[1].lower()
                only_vorbis = self._target.audio == (_MADE,)
                maker = partial(self._as_vorbis if only_vorbis else self._read, tracks[0])
            paths.append(self._names.take(*posixpath.splitext(path)))
            self._makers[paths[-1]] = maker
        return replace(song, audio=paths[0], stems=tuple(paths[1:]))

    def _bring_art(self, song: Song) -> Song:
        def brought(name: str, feature: Feature) -> str:
            found = self._find(name, IMAGE_SUFFIXES + _EXTRA_SUFFIXES)
            if feature not in self._target.keeps:
                message = f"picture was left out: {self._target.title} shows no such one"
                self.losses.append(Loss("art", found is not None, message))
                return name
            if name and found is None:
                self.missing.append(Loss("art", 1, f"picture was not found: {self._tidy(name)}"))
                return name if self._native else self._tidy(name)
            return self._copy(found) if found else name

        if not self._target.keys:
            return song
        if not self._native:
            others = {self._find(name, IMAGE_SUFFIXES) for name in song.other_backgrounds} - {None}
            message = "backgrounds of other difficulties were left out"
            self.losses.append(Loss("backgrounds", len(others), message))
        background = brought(song.background, Feature.BACKGROUND)
        return replace(song, background=background, banner=brought(song.banner, Feature.BANNER))

    def _bring_samples(self, song: Song) -> Song:
        if not self._plays_samples:
            return song
        found = {name: self._find(name, AUDIO_SUFFIXES) for name in _samples(song.charts)}
        lacking = sum(path is None for path in found.values())
        self.missing.append(Loss("audio", lacking, "keysound files were not found"))
        paths = {name: self._track(path, _SAMPLE_SUFFIXES) for name, path in found.items() if path}
        paths = {name: path for name, path in paths.items() if name != path}
        return (
            replace(song, charts=tuple(_renamed(c, paths) for c in song.charts)) if paths else song
        )

    def _bring_extras(self, song: Song) -> Song:
        """Files that only the format's own attachments name, which therefore keep their names."""
        own = filter(self._target.owns, song.attachments)
        names = [name for attachment in own for name in attachment.files()]
        for name in dict.fromkeys([*names, *(song.other_backgrounds if self._native else ())]):
            found = self._find(name, IMAGE_SUFFIXES + AUDIO_SUFFIXES + _EXTRA_SUFFIXES)
            if found and found.lower().endswith(".osb") and song.retiming != Retiming():
                self.losses.append(Loss("storyboard", 1, "storyboard file could not be retimed"))
            elif found and found == self._tidy(found):
                self._copy(found)
        return song


def _samples(charts: Sequence[Chart]) -> list[str]:
    return sorted({name for chart in charts for name in chart.samples})


def _renamed(chart: Chart, paths: dict[str, str]) -> Chart:
    notes = (
        note._replace(detail=note.detail._replace(sample=paths[note.detail.sample]))
        if note.detail and note.detail.sample in paths
        else note
        for note in chart.notes
    )
    sounds = (s._replace(sample=paths.get(s.sample, s.sample)) for s in chart.sounds)
    return replace(chart, notes=tuple(notes), sounds=tuple(sounds))
