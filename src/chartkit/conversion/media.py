"""Decide which audio, art and keysounds come along, and under which names."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from chartkit.conversion.losses import BANNER_LEFT_OUT
from chartkit.conversion.media_files import Copy, MediaFile, Mixdown, Speed, make_all
from chartkit.conversion.rates import rate_mark
from chartkit.documents.text import Names, safe_name
from chartkit.errors import ChartkitError, ReadError
from chartkit.formats.base import AudioPlan, Feature, Format, WriteOptions
from chartkit.model import Chart, Loss, Retiming, Song
from chartkit.songs.audiofile import audio_type
from chartkit.songs.folder import AUDIO_SUFFIXES, IMAGE_SUFFIXES, is_keysounded, suffix_of
from chartkit.songs.staging import Content
from chartkit.songs.trees import DiskTree

# Besides audio and pictures, all that a chart can ask to have copied.
_EXTRA_SUFFIXES = (".osb", ".mp4", ".avi", ".flv", ".mpg", ".mpeg", ".wmv", ".m4v", ".webm", ".lua")
_SAMPLE_SUFFIXES = (".wav", ".ogg", ".mp3")

# Beyond these rates, keeping the pitch blurs attacks so much that many land over 5 ms out.
_SHARP_RATES = (0.5, 2.0)
_MP3_STAND_IN = "if the chart was timed to the MP3, the notes may be up to 51 ms out of sync"


class Route(Enum):
    """How a piece of music reaches the target."""

    COPIED = auto()
    ENCODED = auto()  # Decoded by FFmpeg, perhaps mixed or rated, and written as Ogg Vorbis.
    ABSENT = auto()  # Missing or empty, made by keysounds, or of no use beside a loose chart.


class Music(NamedTuple):
    route: Route
    path: str | None  # The main track in the source's folder, if it is there.


class Media:
    """The media of one song on its way to one target.

    `music` says how the audio will travel, and can be asked before the song is adapted. `bring`
    then gives each file its new name, and `make_media` reads and encodes them. `saved_in` is the
    folder on disk that they will go to, whose other files must not be replaced. `sharing` is the
    media of another rate that goes to the same folder.
    """

    def __init__(
        self,
        source: Song,
        target: Format,
        options: WriteOptions,
        speed: Speed = Speed(),  # noqa: B008  A NamedTuple is immutable.
        saved_in: str | None = None,
        sharing: Media | None = None,
    ) -> None:
        self.losses: list[Loss] = []
        self.missing: list[Loss] = []
        self.warnings: list[str] = []
        self.doubts: list[str] = []  # Why the notes may not be on the music.
        self.files: dict[str, MediaFile] = {}  # By their new names: those the destination lacks.
        self._source, self._target, self._options = source, target, options
        self._rate = speed.rate
        self._speed = speed if speed.rate != 1 else Speed()
        self._folder = source.folder
        self._saved = None if saved_in is None else DiskTree(saved_in)
        self._names: Names = sharing._names if sharing else Names()
        self._paths: dict[MediaFile, str] = sharing._paths if sharing else {}
        self._types: dict[str, str | None] = {}
        self._native = target.owns(source.attachment)
        self._plays_samples = self._native or Feature.KEYSOUNDS in target.keeps

        names = (source.audio, *source.stems, *(chart.audio for chart in source.charts))
        self._found = {name: self._find_music(name) for name in dict.fromkeys(names)}
        self._keysounded = not self._tracks("") and is_keysounded(source)
        # Whether the music has to be mixed from the keysounds.
        self.rendered = (
            self._keysounded
            and bool(target.audio)
            and not self._plays_samples
            and any(self._find(name, AUDIO_SUFFIXES) for name in _samples(source.charts))
        )

    @property
    def lacks_music(self) -> bool:
        """Whether the source has a chart with no music to be in sync with."""
        return not self._keysounded and not all(self._tracks(c.audio) for c in self._source.charts)

    def music(self, chart: Chart | None = None) -> Music:
        """How the song's music will reach the target, or `chart`'s if it has its own."""
        own = chart.audio if chart else ""
        path, target = self._found[own or self._source.audio], self._target
        tracks = self._tracks(own)
        is_wanted = target.audio and not (target.codec.audio_plan and self._options.loose)
        if not is_wanted or not (tracks or self.rendered):
            return Music(Route.ABSENT, path)
        if target.codec.audio_plan:
            tracks = self._planned(self._source)[0][1]
        elif Feature.STEMS in target.keeps:
            tracks = tracks[:1]
        return Music(Route.COPIED if self._suffix_of_copy(tracks) else Route.ENCODED, path)

    def bring(self, song: Song) -> Song:
        """The adapted `song`, referring to its media by the new names."""
        song = self._bring_extras(self._bring_samples(self._bring_art(self._bring_audio(song))))
        if self._rate == 1 or not self._target.audio:
            return song
        if not self._keysounded and any(
            self.music(c).route is Route.ABSENT for c in self._source.charts
        ):
            self.doubts.append(
                "no audio was made at the new rate, and the notes will not fit the original audio"
            )
        elif self._speed.keep_pitch and _SHARP_RATES[0] <= self._rate <= _SHARP_RATES[1]:
            self.warnings.append(
                "--keep-pitch softens drum hits and other sharp sounds a little; most "
                "stay within 5 ms of their time"
            )
        elif self._speed.keep_pitch:
            self.doubts.append(
                "outside {:g}x to {:g}x, --keep-pitch blurs sharp sounds, "
                "so notes may not feel on the music".format(*_SHARP_RATES)
            )
        return song

    # What the source has, and whether the target can take it as it is.

    def _find(self, name: str, suffixes: Sequence[str]) -> str | None:
        return self._folder.find(name, suffixes) if self._folder else None

    def _find_music(self, name: str) -> str | None:
        found = self._find(name, AUDIO_SUFFIXES)
        if not self._target.audio or not name:
            return found
        if found is None or self._folder is None:
            shown = posixpath.basename(name.replace("\\", "/"))
            self.missing.append(Loss("audio", 1, f"the audio file was not found: {shown}"))
            return None
        try:
            with self._folder.open(found) as file:
                if not file.read(1):
                    raise ReadError("it is empty", found)
        except ChartkitError as error:
            self.losses.append(Loss("audio", 1, f"an audio file was left out: {error}"))
            return None
        if suffix_of(name) in AUDIO_SUFFIXES and suffix_of(name) != suffix_of(found):
            stand_in = f"{name} was not found, so {found} was used instead"
            if suffix_of(name) == ".mp3":
                self.doubts.append(f"{stand_in}; {_MP3_STAND_IN}")
            else:
                self.warnings.append(stand_in)
        return found

    def _tracks(self, own: str) -> Sequence[str]:
        """The files that play together: a chart's `own` music or else the song's, and the stems."""
        names = (own or self._source.audio, *self._source.stems)
        return tuple(dict.fromkeys(filter(None, map(self._found.get, names))))

    def _planned(self, song: Song) -> AudioPlan:
        """The files of a game that finds audio by fixed names, each with the tracks in it."""
        assert self._target.codec.audio_plan is not None
        main, *stems = self._tracks("") or ("",)
        plan = self._target.codec.audio_plan(
            replace(song, audio=main, stems=tuple(stems)), self._options
        )
        return [(stem, tuple(filter(None, tracks))) for stem, tracks in plan]

    def _type(self, track: str) -> str | None:
        assert self._folder is not None
        if track not in self._types:
            try:
                self._types[track] = audio_type(self._folder, track)
            except ChartkitError:  # It is named as a loss when it is made.
                self._types[track] = None
        return self._types[track]

    def _suffix_of_copy(self, tracks: Sequence[str], playable: Sequence[str] = ()) -> str | None:
        """The suffix under which `tracks` can be copied, or None if they have to be encoded."""
        if len(tracks) != 1 or self._rate != 1:
            return None
        # What FFmpeg cannot identify is taken at its name, as the game may still play it.
        suffix = suffix_of(tracks[0]) if (found := self._type(tracks[0])) is None else found
        if suffix in self._target.audio_of_unknown_start and not self._native:
            return None
        return suffix if suffix in (playable or self._target.audio) else None

    # The new names.

    def _tidy(self, name: str) -> str:
        """A path that stays inside the song's folder and that every format can write."""
        parts = name.replace("\\", "/").split("/")
        if ".." in parts or not parts[0] or ":" in parts[0]:
            parts = parts[-1:]
        stem, suffix = posixpath.splitext(parts.pop())
        path = "/".join(
            [*map(safe_name, parts), safe_name(stem) + ("." + safe_name(suffix, "", 8)).rstrip(".")]
        )
        return path if self._native else path.replace(",", "_")

    def _add(self, file: MediaFile, name: str) -> str:
        """Bring `file` once, as `name` or else the first free name like it."""
        if file not in self._paths:
            stem, suffix = posixpath.splitext(self._tidy(name))
            if self._target.ascii_media_names and not self._native:
                stem = _in_ascii(stem)
            path = self._names.take(stem, suffix)
            while (saved := self._saved_as(path)) and not self._is_saved(file, saved):
                path = self._names.take(stem, suffix)
            self._paths[file] = saved or path
            if not saved:
                self.files[path] = file
        return self._paths[file]

    def _add_as(self, file: MediaFile, name: str) -> str:
        """Bring `file` under a name that cannot change. Only --force replaces another of it."""
        path = self._names.take(*posixpath.splitext(name))
        if not (self._saved_as(path) == path and self._is_saved(file, path)):
            self.files[path] = file
        return path

    def _saved_as(self, path: str) -> str | None:
        """The file in the destination that a game would take for `path`."""
        try:
            return self._saved.find("", path) if self._saved else None
        except ChartkitError:  # The folder is not there yet.
            return None

    def _is_saved(self, file: MediaFile, saved: str) -> bool:
        assert self._saved is not None
        try:
            with open(self._saved.checked(saved), "rb") as existing:
                return file.is_in(existing)
        except (ChartkitError, OSError):
            return False

    def _copy(self, found: str, name: str = "") -> str:
        assert self._folder is not None
        return self._add(Copy(self._folder, found), name or found)

    # Each kind of media.

    def _mixdown(self, tracks: Sequence[str]) -> Mixdown:
        """`tracks` mixed, or with none the samples of the fullest chart."""
        assert self._folder is not None
        if tracks:
            return Mixdown(self._folder, tuple(tracks), self._speed)
        fullest = max(self._source.charts, key=lambda chart: len(chart.notes) + len(chart.sounds))
        return Mixdown(self._folder, (), self._speed, fullest)

    def _encode(self, tracks: Sequence[str]) -> str:
        alone = len(tracks) == 1
        stem = posixpath.splitext(tracks[0])[0] if alone else safe_name(self._source.title)
        rated = rate_mark(self._rate)
        return self._add(self._mixdown(tracks), f"{stem}{'' if alone else ' (mix)'}{rated}.ogg")

    def _bring_music(self, tracks: Sequence[str]) -> str:
        suffix = self._suffix_of_copy(tracks)
        if suffix is None:
            return self._encode(tracks)
        (track,) = tracks
        self._warn_if_not_audio(track)
        is_named_so = suffix == suffix_of(track)
        return self._copy(track, track if is_named_so else posixpath.splitext(track)[0] + suffix)

    def _warn_if_not_audio(self, track: str) -> None:
        if self._type(track) is None:
            self.doubts.append(f"{track} was copied as it is, but does not seem to be audio")

    def _bring_audio(self, song: Song) -> Song:
        target, tracks = self._target, self._tracks("")
        if not target.audio:
            return song
        if not tracks and not self.rendered:
            if not self._native and not (self._keysounded and self._plays_samples):
                if not song.audio:
                    message = "the game needs an audio file, but the source has none"
                    self.missing.append(Loss("audio", 1, message))
                song = replace(song, audio=song.audio and self._tidy(song.audio), stems=())
        elif target.codec.audio_plan:
            return self._bring_planned(song)
        elif Feature.STEMS in target.keeps and tracks:
            main, *stems = (self._bring_music([track]) for track in tracks)
            song = replace(song, audio=main, stems=tuple(stems))
        else:
            song = replace(song, audio=self._bring_music(tracks), stems=())

        def with_own_music(chart: Chart) -> Chart:
            if not (chart.audio and self._found[chart.audio]):
                return chart
            own = self._tracks(chart.audio)
            path = self._bring_music(own[:1] if Feature.STEMS in target.keeps else own)
            return replace(chart, audio=path)

        return replace(song, charts=tuple(map(with_own_music, song.charts)))

    def _bring_planned(self, song: Song) -> Song:
        """For a game that finds audio by a fixed name, which only its folder layout can give."""
        assert self._folder is not None
        paths: list[str] = []
        if self._options.loose:
            message = (
                "the audio file was not copied, since the game finds it only in a song's "
                "folder; give a folder as the destination to get one"
            )
            self.missing.append(Loss("audio", 1, message))
            paths += self._tracks("") or [""]
            return replace(song, audio=paths[0], stems=tuple(paths[1:]))
        for stem, tracks in self._planned(song):
            if suffix := self._suffix_of_copy(tracks):
                self._warn_if_not_audio(tracks[0])
                paths.append(self._add_as(Copy(self._folder, tracks[0]), stem + suffix))
            elif tracks or (self.rendered and not paths):
                paths.append(self._add_as(self._mixdown(tracks), stem + ".ogg"))
        return replace(song, audio=paths[0], stems=tuple(paths[1:]))

    def _bring_art(self, song: Song) -> Song:
        def brought(name: str, feature: Feature, left_out: str) -> str:
            found = self._find(name, IMAGE_SUFFIXES + _EXTRA_SUFFIXES)
            if feature not in self._target.keeps:
                self.losses.append(Loss("art", found is not None, left_out))
                return name
            if name and found is None:
                self.missing.append(Loss("art", 1, f"a picture was not found: {self._tidy(name)}"))
                return name if self._native else self._tidy(name)
            return self._copy(found) if found else name

        if not self._target.keys:
            return song
        if not self._native:
            others = {self._find(name, IMAGE_SUFFIXES) for name in song.other_backgrounds} - {None}
            message = "backgrounds of other difficulties were left out"
            self.losses.append(Loss("backgrounds", len(others), message))
        left_out = f"the background picture was left out, since {self._target.title} shows none"
        background = brought(song.background, Feature.BACKGROUND, left_out)
        banner = brought(song.banner, Feature.BANNER, BANNER_LEFT_OUT)
        return replace(song, background=background, banner=banner)

    def _bring_samples(self, song: Song) -> Song:
        if not self._plays_samples:
            return song
        found = {name: self._find(name, AUDIO_SUFFIXES) for name in _samples(song.charts)}
        lacking = sum(path is None for path in found.values())
        self.missing.append(Loss("audio", lacking, "some keysound files were not found"))
        paths = {name: self._bring_sample(path) for name, path in found.items() if path}
        paths = {name: path for name, path in paths.items() if name != path}
        return (
            replace(song, charts=tuple(_renamed(c, paths) for c in song.charts)) if paths else song
        )

    def _bring_sample(self, found: str) -> str:
        is_playable = suffix_of(found) in _SAMPLE_SUFFIXES
        # A chart's own game plays its samples, whatever they hold.
        if is_playable and self._native and self._rate == 1:
            return self._copy(found)
        is_playable = is_playable and bool(self._suffix_of_copy([found], _SAMPLE_SUFFIXES))
        return self._copy(found) if is_playable else self._encode([found])

    def _bring_extras(self, song: Song) -> Song:
        """Files that only the format's own attachments name, which therefore keep their names."""
        own = filter(self._target.owns, song.attachments)
        names = [name for attachment in own for name in attachment.files()]
        for name in dict.fromkeys([*names, *(song.other_backgrounds if self._native else ())]):
            found = self._find(name, IMAGE_SUFFIXES + AUDIO_SUFFIXES + _EXTRA_SUFFIXES)
            if found and found.lower().endswith(".osb") and song.retiming != Retiming():
                self.losses.append(
                    Loss(
                        "storyboard",
                        1,
                        "the storyboard file (.osb) was left out, since its times could not be "
                        "moved with the chart",
                    )
                )
            elif found and found == self._tidy(found) and self._folder:
                file = Copy(self._folder, found)
                if self._paths.get(file) != found:
                    self._paths[file] = self._add_as(file, found)
        return song


def make_media(
    all_media: Sequence[Media], dry_run: bool, jobs: int | None
) -> dict[Media, dict[str, Content]]:
    """The files by their new names. A dry run finds the same losses, but encodes nothing."""
    wanted = [(media, named) for media in all_media for named in media.files.items()]
    results = make_all([named for _, named in wanted], dry_run, jobs)
    made: dict[Media, dict[str, Content]] = {media: {} for media in all_media}
    for (media, (path, _)), (content, losses) in zip(wanted, results, strict=True):
        media.losses += losses
        if content is not None:
            made[media][path] = content
    return made


def _in_ascii(stem: str) -> str:
    """A path with its accents dropped, and `_` for each run of other characters beyond ASCII."""
    letters = (c for c in unicodedata.normalize("NFD", stem) if not unicodedata.combining(c))
    folder, name = posixpath.split(re.sub(r"[^ -~]+", "_", "".join(letters)))
    return posixpath.join(folder, "media" if name == "_" != stem else name)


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
