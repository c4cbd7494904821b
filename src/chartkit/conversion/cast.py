"""Give a Funkin song the target's ids for its characters and stage, and a place in a menu."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from chartkit.conversion.destination import Destination
from chartkit.formats.base import Format, MenuEntry
from chartkit.formats.funkin.common import FunkinFile
from chartkit.formats.funkin.vslice.layout import VSliceFile
from chartkit.model import Loss, Song
from chartkit.mods import stock
from chartkit.mods.model import Engine, Lineup, Manifest, MenuSong, Mod, TodoKind
from chartkit.mods.port import Port, StockCast
from chartkit.songs.folder import AUDIO_SUFFIXES


def funkin_files(song: Song) -> list[FunkinFile]:
    return [each for each in song.attachments if isinstance(each, FunkinFile)]


def lineup_of(file: FunkinFile) -> Lineup:
    return Lineup(*file.cast[:4], file.cast.game_over)


def _with_files(song: Song, change: Callable[[FunkinFile], FunkinFile]) -> Song:
    """The sides of a difficulty share one attachment, and must go on doing so."""
    changed = {id(file): change(file) for file in funkin_files(song)}
    charts = (
        replace(c, attachment=changed.get(id(c.attachment), c.attachment)) for c in song.charts
    )
    attachment = changed.get(id(song.attachment), song.attachment)
    return replace(song, charts=tuple(charts), attachment=attachment)


def with_lineups(
    song: Song, lineups: Mapping[Lineup, Lineup], menu_look: tuple[str, str] | None = None
) -> Song:
    def recast(file: FunkinFile) -> FunkinFile:
        old = lineup_of(file)
        cast = file.cast._replace(**lineups.get(old, old)._asdict())
        tracks = (*file.opponent_tracks, f"Voices-{old.opponent}")
        return replace(file, cast=cast, menu_look=menu_look, opponent_tracks=tracks)

    return _with_files(song, recast)


def with_own_vocals(song: Song, player: str, opponent: str) -> Song:
    """A Psych song with the voice tracks that its characters' files ask for."""
    if not (song.stems and song.folder and (player or opponent)):
        return song
    folder, find = posixpath.dirname(song.audio), song.folder.find
    names = (f"Voices-{player or 'Player'}", "Voices", f"Voices-{opponent or 'Opponent'}")
    own, whole, other = (find(posixpath.join(folder, f"{n}.ogg"), AUDIO_SUFFIXES) for n in names)
    stems = tuple(dict.fromkeys(filter(None, (own or whole, other))))
    song = replace(song, stems=stems or song.stems)
    return _with_files(song, lambda file: replace(file, opponent_tracks=names[-1:]))


def _with_variations(song: Song, variations: tuple[str, ...], is_own_mod: bool) -> Song:
    def limited(file: FunkinFile) -> FunkinFile:
        if not isinstance(file, VSliceFile):
            return file
        # The game itself has the other variations of a stock song.
        held = None if stock.SONGS.has(Engine.VSLICE, file.song_id) else variations
        is_alone = bool(file.variation) and "" not in variations and not is_own_mod
        return replace(file, variations_in_mod=held, is_alone=is_alone)

    return _with_files(song, limited)


def recast_alone(
    song: Song, target: Format, where: Destination, variations: tuple[str, ...] = ()
) -> tuple[Song, list[Loss], list[str]]:
    """A song that comes without its mod, with its losses and warnings.

    A new mod gets stock stand-ins for what it lacks. Loose files and archives go into a mod that
    the user has, so they keep such names, as does a song that stays in its engine.
    `variations` are those of a V-Slice song that go into the new mod with it.
    """
    engine, lineups = Engine(target.name), list(map(lineup_of, funkin_files(song)))
    is_own, is_new_mod = target.owns(song.attachment), bool(where.folder)
    if not lineups or (is_own and not is_new_mod):
        return song, [], []
    if is_own and not where.archive:
        song = _with_variations(song, variations, where.own_mod)
    mod = Mod(Engine(song.format), Manifest(""))
    # Psych and Codename fall back on stock ones by themselves. V-Slice refuses an unknown stage.
    needs_stage = is_new_mod and engine is Engine.VSLICE
    caster = (
        Port(mod, engine, lineups)
        if is_new_mod and not is_own
        else StockCast(mod, engine, lineups, needs_stage=needs_stage)
    )
    losses = [
        Loss("cast", 1, t.message)
        for t in dict.fromkeys(caster.todos)
        if t.kind is TodoKind.STAND_IN
    ]
    warnings = [todo.message for todo in caster.todos if todo.kind is TodoKind.MISSING]
    return with_lineups(song, caster.lineups), losses, list(dict.fromkeys(warnings))


def menu_files(target: Format, song: Song, entries: Sequence[MenuEntry]) -> dict[str, bytes]:
    """The manifest and the week that make a mod of one song, and list it in Freeplay."""
    port = Port(Mod(None, Manifest(song.title, description=song.artist)), Engine(target.name), ())
    files, _ = port.finish([MenuSong(*entry) for entry in entries], ())
    return {path: data for path, data in files.items() if isinstance(data, bytes)}
