"""One song's output, built and checked in memory."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from chartkit.conversion.adapt import adapt
from chartkit.conversion.destination import Destination
from chartkit.conversion.media import Media, make_media
from chartkit.conversion.media_files import Speed
from chartkit.conversion.options import Options
from chartkit.conversion.rates import (
    as_difficulties,
    destination_at,
    holds_several_rates,
    rate_mark,
    with_rate_in_title,
)
from chartkit.conversion.sync import Heard, Pack, Sync
from chartkit.documents.source import Source
from chartkit.documents.text import Names, safe_name, without_difficulty
from chartkit.formats import registry
from chartkit.formats.base import Feature, Format, MenuEntry, Scan, WriteOptions
from chartkit.formats.funkin import safe_slug, slug
from chartkit.formats.verify import write_checked
from chartkit.model import Chart, Loss, Retiming, Song
from chartkit.songs.audiofile import audio_length_ms
from chartkit.songs.discover import LYRICS_FORMAT
from chartkit.songs.folder import suffix_of
from chartkit.songs.saving import on_disk, zipped
from chartkit.songs.sources import same_file
from chartkit.songs.staging import Content

_SUFFIX = ".lrc"


class _Folder(NamedTuple):
    place: str  # Below the destination's root: the folder, or the archive.
    files: dict[str, bytes]
    charts: list[str]
    media: list[Media]  # One for each rate in the folder.


class Output:
    """The song folders that one source becomes: several, if its charts cannot share one."""

    def __init__(
        self, target: Format, destination: Destination, options: Options, pack: Pack, heard: Heard
    ) -> None:
        self._target, self._destination, self._options = target, destination, options
        self._pack, self._heard = pack, heard
        self._folders: list[_Folder] = []
        self._parts: Counter[Destination] = Counter()  # How many folders each rate has taken.
        self._media: list[Media] = []
        self._shifts: list[str] = []
        self._losses: list[Loss] = []
        self._warnings: list[str] = []
        self._menus: dict[str, tuple[Song, list[MenuEntry]]] = {}  # For each mod that is made.
        self._shares_a_mod = target.layout.scan is Scan.MODS and bool(destination.folder)
        self._first_part, self._song_ids = Song(), Names()
        self.charts: list[Chart] = []
        self.syncs: list[Sync] = []
        self.worst_ms = 0.0
        self.tempo_changes_added = 0

    def add(self, source: Song) -> None:
        """Adapt, write and check a song at each rate. Its media is only planned."""
        rates, where = self._options.all_rates, self._destination
        if not self._folders:
            self._first_part = source
        if len(rates) == 1 or holds_several_rates(self._target):
            self._add_song(source, where, rates)
        else:
            for rate in rates:
                self._add_song(
                    source, where if self._shares_a_mod else destination_at(where, rate), [rate]
                )

    def _add_song(
        self, source: Song, where: Destination, rates: Sequence[float], variation_of: str = ""
    ) -> None:
        target = self._target
        file_name = where.file_name if where.loose else ""
        how = WriteOptions(
            target.name,
            self._options.tolerance_ms,
            where.loose,
            file_name,
            where.archive,
            song_id=self._song_id(source, rates[0]),
            own_mod=where.own_mod,
            variation_of=variation_of,
        )
        first_place = where.place_of(self._parts[where] + 1)
        saved_in = None if where.archive else on_disk(where.root, first_place)
        all_media: list[Media] = []
        songs = []
        for rate in rates:
            speed, sharing = Speed(rate, self._options.keep_pitch), next(iter(all_media), None)
            all_media.append(Media(source, target, how, speed, saved_in, sharing))
            songs.append(self._adapted(source, all_media[-1], rate, is_alone=len(rates) == 1))
        song = songs[0] if len(rates) == 1 else as_difficulties(songs, rates)
        if song.lyrics and len(rates) > 1:
            message = (
                f"the lyrics fit only the {rates[0]:g}x rate, since a song has one .lrc file "
                "for all its rates"
            )
            self._losses.append(Loss("lyrics", len(rates) - 1, message))

        beside, unsung = dict[str, bytes](), list[Loss]()
        if target.plain_lyrics:  # The chart names its .lrc, so that comes first.
            name = file_name or safe_name(song.title_roman or song.title) + target.suffixes[0]
            song, beside, unsung = lyrics_beside(song, target, where, name)
        if target.states_length and source.folder and not target.owns(source.attachment):
            length_ms = audio_length_ms(source.folder, source.audio) or 0
            how = how._replace(length_ms=length_ms / rates[0])
        checked = write_checked(song, target, how)
        for written in checked.folders:
            if not target.plain_lyrics:
                _, beside, unsung = lyrics_beside(song, target, where, next(iter(written.charts)))
            place = where.place_of(self._parts[where] + (not variation_of))
            self._parts[where] += not (self._shares_a_mod or variation_of)
            if written.menu_entry and not where.loose:
                self._menus.setdefault(place, (song, []))[1].append(written.menu_entry)
            self._folders.append(
                _Folder(place, beside | written.files, list(written.charts), all_media)
            )
            self._warnings += written.warnings
            self.tempo_changes_added += written.tempo_changes_added
        self._media += all_media
        self._losses += unsung + checked.losses
        self.charts += song.charts
        self.worst_ms = max(self.worst_ms, checked.worst_ms)
        for variation in source.variations:
            self._add_song(variation, where, rates, next(iter(checked.folders[0].charts)))

    def _adapted(self, source: Song, media: Media, rate: float, is_alone: bool) -> Song:
        """`source` at one rate, as the target will hold it and with its media's new names."""
        options = self._options.at_rate(rate)
        sync = Sync(source, self._target, options, media, self._pack, self._heard)
        song, losses = adapt(source, self._target, options, sync)
        if media.rendered:
            mixed = "keysounds and sound samples were mixed into the audio"
            losses = [x._replace(message=mixed) if x.kind == "keysounds" else x for x in losses]
        self.syncs.append(sync)
        self._shifts += (f"at {rate:g}x, {x}" if self._options.rates else x for x in sync.lines)
        self._warnings += sync.warnings
        self._losses += losses
        return media.bring(with_rate_in_title(song, rate) if is_alone else song)

    def shifts(self) -> list[str]:
        """How the charts were moved, in words."""
        return list(dict.fromkeys(self._shifts))

    def _song_id(self, part: Song, rate: float) -> str:
        """The id of one part of the song at one rate, where they all share a mod."""
        where, first = self._destination, self._first_part
        if not self._shares_a_mod or where.own_mod:
            return where.song_id
        ending = "" if part is first else f" ({safe_slug(part.charts[0].name)[:30]})"
        base = where.song_id or safe_slug(first.title_roman or first.title)
        name = self._song_ids.take(base + slug(ending + rate_mark(rate)), numbered="{}-{}")
        # A song that is converted alone may have an id of its own, which its writer knows.
        return name if where.song_id or self._folders else ""

    @property
    def menu_entries(self) -> list[MenuEntry]:
        return [entry for _, entries in self._menus.values() for entry in entries]

    def _menu_files(self, place: str) -> dict[str, bytes]:
        """What makes a mod of a song that is converted alone."""
        if self._destination.song_id or place not in self._menus:
            return {}
        from chartkit.conversion.cast import menu_files  # No other target needs the mod writers.

        return menu_files(self._target, *self._menus[place])

    def chart_paths(self) -> list[str]:
        """The files that hold the charts."""
        if self._destination.archive:
            return list(dict.fromkeys(folder.place for folder in self._folders))
        return [posixpath.join(f.place, chart) for f in self._folders for chart in f.charts]

    def make_files(self, dry_run: bool = False, jobs: int | None = None) -> dict[str, Content]:
        """Every file, media included. The charts come last, so a song that has them is whole."""
        made = make_media(self._media, dry_run, jobs)
        files: dict[str, Content] = {}
        archives: dict[str, dict[str, Content]] = {}
        for place, written, _, all_media in self._folders:
            contents = {path: data for each in all_media for path, data in made[each].items()}
            contents |= self._menu_files(place) | written
            if self._destination.archive:
                archives.setdefault(place, {}).update(contents)
            else:
                files |= {posixpath.join(place, path): data for path, data in contents.items()}
        files |= {at: zipped(each, self._target.archive_folder) for at, each in archives.items()}
        charts = {path: files.pop(path) for path in self.chart_paths()}
        return {**files, **self._pack.new_files, **charts}

    def is_in_sync(self) -> bool:
        """Once the files are made. Audio that is missing or damaged has no known start."""
        lost = {loss.kind for media in self._media for loss in media.losses if loss.count}
        is_unsure = "audio" in lost or any(m.doubts or m.lacks_music for m in self._media)
        return not is_unsure and all(sync.in_sync for sync in self.syncs)

    def _missing(self) -> list[Loss]:
        """Each rate misses the same files, which count once."""
        missing = (loss for media in self._media for loss in media.missing if loss.count)
        return list(dict.fromkeys(missing))

    def losses(self) -> list[Loss]:
        """Loose files go into a song that the user has, so what they lack of it is no loss."""
        unmade = [loss for media in self._media for loss in media.losses]
        return self._losses + unmade + ([] if self._destination.loose else self._missing())

    def warnings(self) -> list[str]:
        warnings = self._warnings + [text for media in self._media for text in media.warnings]
        warnings += (text for media in self._media for text in media.doubts)
        if (parts := max(self._parts.values(), default=0)) > 1:
            cause = "their audio or timing differs, or one song cannot hold so many"
            warnings.append(f"the charts were split into {parts} songs, since {cause}")
        if self._destination.loose:
            warnings += (loss.message for loss in self._missing() if loss.kind == "audio")
            if (suffix := suffix_of(self._destination.file_name)) not in self._target.suffixes:
                warnings.append(
                    f"the file was written in the {self._target.name} format, though its name "
                    f"ends in {suffix}"
                )
        return list(dict.fromkeys(warnings))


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
        from chartkit.formats.lrc.write import plain

        return plain(lyrics)
    alone = Song(song.title, song.artist, lyrics=lyrics, path=song.path)
    checked = write_checked(alone, record, WriteOptions(record.name))
    (data,) = checked.folders[0].files.values()
    return data, checked.losses
