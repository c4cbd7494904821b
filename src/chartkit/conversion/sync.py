"""Work out how far a song must move to sound in the target's game as it does in its own."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from chartkit.conversion.destination import Destination
from chartkit.conversion.media import Media, Route
from chartkit.conversion.options import Options
from chartkit.formats.base import Format
from chartkit.model import Song
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.song import MediaFolder
from chartkit.songs import clocks
from chartkit.songs.clocks import ITG_LEAD_MS, PACK_INI, AudioKind, AudioStart, Gap, PackIni
from chartkit.songs.saving import on_disk
from chartkit.songs.trees import DiskTree

# A smaller shift would be printed as 0.0.
_WORTH_SAYING_MS = 0.05


class Pack(NamedTuple):
    """The StepMania pack that a song goes into."""

    ini: PackIni | None = None
    new_files: Mapping[str, bytes] = {}  # `ini` and its pictures, if they have yet to be written.
    has_other_songs: bool = False


class Packs:
    """Decides each pack's Pack.ini once, before any song is saved in it, so that workers agree."""

    def __init__(self, target: Format) -> None:
        self._target = target
        self._chosen: dict[str, Pack] = {}

    def of(self, where: Destination, source: Format, source_folder: MediaFolder | None) -> Pack:
        if where.archive or not self._target.clock.reads_pack_ini:
            return Pack()
        folder, song = os.path.split(os.path.abspath(on_disk(where.root, where.folder)))
        if folder not in self._chosen:
            pack = Pack(clocks.pack_ini_in(DiskTree(folder)))
            if not pack.ini and not where.loose:
                ini = (
                    clocks.pack_ini_above(source_folder)
                    if source.clock.reads_pack_ini
                    else clocks.UNBIASED
                )
                if _holds_other_songs(folder, song):
                    pack = Pack(has_other_songs=True)
                elif ini and ini.data:
                    files = {PACK_INI: ini.data} | clocks.pack_pictures(source_folder, ini)
                    below = posixpath.dirname(where.folder)
                    new = (name for name in files if not os.path.lexists(on_disk(folder, name)))
                    pack = Pack(ini, {posixpath.join(below, name): files[name] for name in new})
            self._chosen[folder] = pack
        return self._chosen[folder]


def _holds_other_songs(pack: str, song: str) -> bool:
    """The game takes every folder in a pack for a song."""
    with suppress(OSError), os.scandir(pack) as entries:
        return any(e.is_dir() and e.name != song and not e.name.startswith(".") for e in entries)
    return False


class Heard(NamedTuple):
    """What listening to a song found."""

    offsets_ms: Mapping[str, float]  # What puts the notes on each audio file, where that is sure.
    lines: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    is_sure: bool = True

    def joined(self, other: Heard) -> Heard:
        """With the findings for another variation of the song, which may share its audio."""
        offsets_ms = {**other.offsets_ms, **self.offsets_ms}
        clashes = [
            f"the variations that play {name} need different offsets, and all got the first"
            for name, ms in other.offsets_ms.items()
            if abs(ms - offsets_ms[name]) > TOLERANCE_MS
        ]
        is_sure = self.is_sure and other.is_sure and not clashes
        warnings = (*self.warnings, *other.warnings, *clashes)
        return Heard(offsets_ms, self.lines + other.lines, warnings, is_sure)


class Sync:
    """The shifts of one song on its way to one target, and what the report says about them."""

    def __init__(
        self, song: Song, target: Format, options: Options, media: Media, pack: Pack, heard: Heard
    ) -> None:
        self._song, self._target, self._options = song, target, options
        self._source = clocks.game_of(song)
        self._packs = clocks.pack_of(song), pack.ini
        self._shifts_ms: dict[str, float] = {}  # By the `audio` of the charts.
        self.lines: list[str] = []
        self.warnings: list[str] = []
        self.in_sync = heard.is_sure

        main, *others = names = clocks.audio_names(song)
        self._heard_ms = {
            name: heard.offsets_ms[name or song.audio] / options.rate
            for name in names
            if (name or song.audio) in heard.offsets_ms
        }
        starts = {name: self._audio_starts(media, name) for name in names}
        before, after = starts[main]
        lyrics = self._difference(
            clocks.lyrics_gap(self._source, before), clocks.lyrics_gap(target, after)
        )
        notes = self._needed(before, after)
        self._plan(main, notes if song.charts else lyrics, "")
        for name in others:
            labels = ", ".join(chart.label for chart in song.charts if chart.audio == name)
            self._plan(name, self._needed(*starts[name]), f"{labels} ")
        self.shift_ms = self._shifts_ms[main]
        self._lyrics_ms, self._preview_ms = self._shift_ms(lyrics), self._allowed(notes).mp3_ms
        if not song.lyrics.path:  # A chart's own lyrics go with its notes, unlike an .lrc.
            self._lyrics_ms += self._heard_ms.get(main, 0)

        if song.charts:
            self._doubt(
                *clocks.pack_doubts(None if self._heard_ms else self._packs[0], self._packs[1])
            )
        if pack.has_other_songs and not self._source.clock.reads_pack_ini:
            self.warnings.append(
                f"this pack has no {PACK_INI}, so ITGmania by default plays the notes "
                f"{ITG_LEAD_MS:g} ms late; StepMania and Etterna do not"
            )

    def apply(self, song: Song) -> Song:
        """`song` at its new rate, and moved."""
        song = clocks.shifted(song, self._shifts_ms, self._lyrics_ms, self._options.rate)
        if song.preview_ms and self._preview_ms:  # It is a place in the audio, and has no lead.
            song = replace(song, preview_ms=max(song.preview_ms + self._preview_ms, 0))
        return song

    def _doubt(self, *doubts: str) -> None:
        self.warnings += filter(None, doubts)
        self.in_sync &= not any(doubts)

    def _audio_starts(self, media: Media, name: str) -> tuple[AudioStart, AudioStart]:
        """How the music starts in the source and in the output. Any doubt of that is noted."""
        chart = next((chart for chart in self._song.charts if chart.audio == name), None)
        before, route = clocks.audio_start(self._song, name), media.music(chart).route
        if before is AudioKind.KEYSOUNDS:
            return before, AudioKind.EXACT if media.rendered else before
        # The player is left to bring a missing MP3, and will copy it if the game takes it.
        is_same_file = route is Route.COPIED or (
            before is AudioKind.MISSING_MP3
            and ".mp3" in self._target.audio
            and self._options.rate == 1
        )
        if name in self._heard_ms:  # After listening, only the target's start is left to find.
            self._doubt(clocks.audio_doubt(before, self._target) if is_same_file else "")
        elif chart:
            other_game = self._target if is_same_file else None
            self._doubt(clocks.audio_doubt(before, self._source, other_game))
        return before, before if is_same_file else AudioKind.EXACT

    def _needed(self, before: AudioStart, after: AudioStart) -> Gap:
        return self._difference(
            clocks.clock_gap(self._source, before, self._packs[0]),
            clocks.clock_gap(self._target, after, self._packs[1]),
        )

    def _difference(self, source: Gap, target: Gap) -> Gap:
        """The source's gap is a stretch of the music, so it shrinks with the rate."""
        return Gap(*(a / self._options.rate - b for a, b in zip(source, target, strict=True)))

    def _allowed(self, needed: Gap) -> Gap:
        return Gap() if self._options.sync == "off" else needed

    def _shift_ms(self, needed: Gap) -> float:
        return round(self._allowed(needed).ms, 3) + self._options.shift_ms

    def _plan(self, name: str, needed: Gap, which: str) -> None:
        heard_ms = round(self._heard_ms.get(name, 0), 3)
        shift_ms = self._shifts_ms[name] = self._shift_ms(needed) + heard_ms
        with_lead = self._source if self._source.clock.lead_ms else self._target
        causes = (
            "to allow for the silence at the start of the MP3",
            f"because {with_lead.title} charts are timed ahead of their music",
            "because ITG packs are timed ahead of their music",
            "because listening found it off the music",
            "as --shift asked",
        )
        amounts = (*self._allowed(needed), heard_ms, self._options.shift_ms)
        parts = [
            f"{_earlier_or_later(ms)} {cause}"
            for ms, cause in zip(amounts, causes, strict=True)
            if abs(ms) >= _WORTH_SAYING_MS
        ]
        if parts:
            total = f"{_earlier_or_later(shift_ms)} in all: " if len(parts) > 1 else ""
            self.lines.append(f"{which}the chart was moved {total}{'; '.join(parts)}")
        late_ms = shift_ms - needed.ms - heard_ms
        if abs(late_ms) > TOLERANCE_MS:
            self.in_sync = False
            if self._options.sync == "off":
                out = f"{abs(late_ms):,.1f} ms {'early' if late_ms < 0 else 'late'}"
                self.lines.append(
                    f"{which}it plays {out} in {self._target.title}, as --sync is off"
                )


def _earlier_or_later(shift_ms: float) -> str:
    return f"{abs(shift_ms):,.1f} ms {'earlier' if shift_ms < 0 else 'later'}"
