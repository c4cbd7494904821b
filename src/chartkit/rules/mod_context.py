"""What the rules about a Funkin mod are given: the mod, and what each of its charts asks for."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from chartkit.documents.json_values import Json, dict_of, list_of, text_of
from chartkit.documents.source import Source, Tree, folded
from chartkit.documents.text import stem_of
from chartkit.formats.funkin import slug
from chartkit.formats.funkin.codename.syntax import CodenameFile, lines_of
from chartkit.formats.funkin.common import FunkinFile
from chartkit.formats.funkin.psych.syntax import ForkFile, body_of
from chartkit.formats.funkin.vslice import Name
from chartkit.formats.funkin.vslice.layout import VSliceFile, find_audio
from chartkit.model import Side, Song
from chartkit.mods import engine_of
from chartkit.mods.model import Engine, Lineup, Mod, Week

# These hold a game's own files, whose stages and weeks may be in its program.
_BUILT_IN_FOLDERS = ("assets", "preload", "shared")


class ChartNeeds(NamedTuple):
    """What one chart file asks its mod for. It is small, so that a worker can send it back."""

    path: str
    song_id: str
    lineup: Lineup
    instrumental: str  # Its path, or where it would be.
    missing_voices: tuple[str, ...]  # The names of the tracks.
    # In Psych, the characters whose own files name their tracks, each with the usual name.
    singers: tuple[tuple[str, str], ...] = ()
    missing_difficulties: tuple[str, ...] = ()  # Those that its metadata lists in vain.
    missing_variations: tuple[str, ...] = ()
    other_characters: tuple[str, ...] = ()  # Those that its events bring on stage.
    metadata: str = ""  # The path of the file that names the lineup, if it is not the chart.
    is_fork: bool = False


def needs_of(song: Song, source: Source) -> ChartNeeds | None:
    """None for a chart that belongs to no Funkin engine."""
    file = song.attachment
    if not isinstance(file, FunkinFile):
        return None
    is_psych = not isinstance(file, VSliceFile | CodenameFile)  # No other engine has the event.
    events = (event for chart in song.charts for event in chart.events if is_psych)
    changes = {e.values[1] for e in events if e.name == "Change Character" and e.values[1:]}
    needs = ChartNeeds(
        source.path,
        file.song_id,
        Lineup(file.cast.player, file.cast.opponent, file.cast.girlfriend, file.cast.stage),
        posixpath.normpath(posixpath.join(source.folder, song.audio)),
        missing_voices=(),
        other_characters=tuple(sorted(filter(None, changes))),
        is_fork=isinstance(file, ForkFile),
    )
    if isinstance(file, VSliceFile):
        return _vslice_needs(needs, song, file, source)
    if isinstance(file, CodenameFile):
        return _codename_needs(needs, song, file, source)
    if song.stems:
        cast = {Side.PLAYER: file.cast.player, Side.OPPONENT: file.cast.opponent}
        sides = (chart.side for chart in song.charts if chart.notes and chart.side)
        return needs._replace(singers=tuple((cast[side], side.title()) for side in sides))
    # The chart is parsed again only in the rare case that it has no voices.
    wants_voices = body_of(file.stored_json.parse()).get("needsVoices")
    return needs._replace(missing_voices=("Voices",) if wants_voices else ())


def _texts(values: object) -> list[str]:
    return [text for text in map(text_of, list_of(values)) if text]


def _vslice_needs(needs: ChartNeeds, song: Song, file: VSliceFile, source: Source) -> ChartNeeds:
    name = Name.of_chart(source.stem)
    play: Json = dict_of(file.metadata.parse().get("playData")) if file.metadata else {}
    people = dict_of(play.get("characters"))
    player, opponent, girlfriend = (
        text_of(people.get(key)) for key in ("player", "opponent", "girlfriend")
    )
    singers = _texts(people.get("playerVocals")) + _texts(people.get("opponentVocals"))
    # With no list of singers, a song that has no voices at all may be meant to have none.
    for side, own in ((Side.PLAYER, player), (Side.OPPONENT, opponent)):
        sings = any(chart.side is side and chart.notes for chart in song.charts)
        if own and sings and song.stems and people.get(f"{side}Vocals") is None:
            singers.append(own)
    charted = file.stored_json.parse()["notes"]
    variations = [Name(name.song, each) for each in _texts(play.get("songVariations"))]
    return needs._replace(
        lineup=Lineup(player, opponent, girlfriend, text_of(play.get("stage"))),
        missing_voices=tuple(
            f"Voices-{singer}{name.ending}"
            for singer in dict.fromkeys(singers)
            if not find_audio(source, name, file.instrumental, [singer])[1]
        ),
        missing_difficulties=tuple(d for d in _texts(play.get("difficulties")) if d not in charted),
        missing_variations=tuple(
            each.variation for each in variations if not source.neighbour(each.file("chart"))
        ),
        metadata=source.tree.find(source.folder, name.file("metadata")) or "",
    )


def _codename_needs(
    needs: ChartNeeds, song: Song, file: CodenameFile, source: Source
) -> ChartNeeds:
    meta = file.meta.parse() if file.meta else {}
    lines = lines_of(file.stored_json.parse())
    suffixes = dict.fromkeys(_texts([line.get("vocalsSuffix") for line in lines]))
    found = {stem_of(stem).lower().removesuffix(f"-{source.stem}".lower()) for stem in song.stems}
    missing = [f"Voices{each}" for each in suffixes if f"Voices{each}".lower() not in found]
    if meta.get("needsVoices") and not song.stems and not suffixes:
        missing.append(f"Voices{text_of(meta.get('vocalsSuffix'))}")
    # A variant with no meta file of its own shares the song's, but not its difficulties.
    is_variant = posixpath.basename(source.folder).lower() != "charts"
    listed = () if is_variant else _texts(meta.get("difficulties"))
    return needs._replace(
        missing_voices=tuple(missing),
        missing_difficulties=tuple(d for d in listed if not source.neighbour(f"{d}.json")),
        other_characters=tuple(name for line in lines for name in _texts(line.get("characters"))),
    )


def mod_root(tree: Tree, chart: str) -> tuple[str, Engine] | None:
    """The folder and engine of the mod that has this chart in its `data` or `songs` folder."""
    folders = chart.split("/")[:-1]
    for depth in reversed(range(len(folders))):
        root = "/".join(folders[:depth])
        name = folders[depth - 1].lower() if depth else ""
        is_candidate = folders[depth].lower() in ("data", "songs") and name != "data"
        if is_candidate and (engine := engine_of(tree, root)):
            return None if name in _BUILT_IN_FOLDERS else (root, engine)
    return None


@dataclass(frozen=True)
class ModContext:
    """One mod. Paths start at its own folder."""

    mod: Mod
    engine: Engine
    folders: tuple[str, ...]  # The names of the folders down to the mod's own, that one included.
    game_folders: int  # How many of those lead to a game's `mods` folder, or 0 if none does.
    charts: Mapping[str, ChartNeeds | None]  # None for one that cannot be read.
    neighbours: Mapping[tuple[str, str], str]  # The `ids` of the mods beside it, with their names.

    @cached_property
    def _files(self) -> frozenset[str]:
        return frozenset(map(folded, self.mod.files))

    def has(self, *paths: str) -> bool:
        """Whether the mod has one of these files, in any letter case."""
        return any(folded(path) in self._files for path in paths)

    @cached_property
    def is_for_fork(self) -> bool:
        """Forks of Psych keep their songs in other places, and have other stock characters."""
        forks = sum(bool(needs and needs.is_fork) for needs in self.charts.values())
        return self.engine.is_psych and 2 * forks > len(self.charts)

    @cached_property
    def weeks(self) -> list[Week]:
        """The weeks that the engine reads. Only V-Slice looks in folders inside its folder."""
        return [w for w in self.mod.weeks if self.engine is Engine.VSLICE or "/" not in w.id]

    @cached_property
    def shown_weeks(self) -> list[Week]:
        return [] if self.is_for_fork else [w for w in self.weeks if w.in_story or w.in_freeplay]

    def song_id(self, name: str) -> str:
        """The id that a week means by the name of a song."""
        return slug(name) if self.engine.is_psych else folded(name)

    def chart_folder(self, song: str) -> str:
        if self.engine.is_psych:
            return f"data/{song}"
        return f"data/songs/{song}" if self.engine is Engine.VSLICE else f"songs/{song}/charts"

    def chart_path(self, song: str, difficulty: str) -> str:
        """Where the engine looks for one difficulty of the song with this id."""
        if self.engine.is_psych:
            stem = song if slug(difficulty) == "normal" else f"{song}-{slug(difficulty)}"
        else:
            stem = f"{song}-chart" if self.engine is Engine.VSLICE else difficulty
        return f"{self.chart_folder(song)}/{stem}.json"

    def song_of(self, chart: str) -> str:
        """The id of the song that the engine would load this chart for. Empty if there is none."""
        folder, name = posixpath.split(folded(chart))
        parts = folder.split("/")
        song = "".join(parts[2:3] if self.engine is Engine.VSLICE else parts[1:2])
        if self.engine is Engine.CODENAME:  # A variant is one folder deeper.
            is_found = self.chart_folder(song) in (folder, posixpath.dirname(folder))
        else:
            start = song if self.engine.is_psych else f"{song}-chart"
            is_found = folder == self.chart_folder(self.song_id(song)) and name.startswith(start)
        return song if is_found else ""

    @cached_property
    def songs(self) -> dict[str, str]:
        """The first chart of each song that the engine can find, by the song's id."""
        found = {self.song_of(path): path for path in sorted(self.charts, reverse=True)}
        return {song: found[song] for song in sorted(found) if song}

    def played(self) -> Iterator[tuple[str, ChartNeeds]]:
        """Each chart that the engine can find, with the file that says who is in it."""
        for path, needs in () if self.is_for_fork else self.charts.items():
            if needs and self.song_of(path):
                yield needs.metadata or path, needs

    @cached_property
    def cast(self) -> set[str]:
        """The folded ids of the characters that any chart puts on stage."""
        return {
            folded(name)
            for _, needs in self.played()
            for name in (*needs.lineup.characters.values(), *needs.other_characters)
        }

    @cached_property
    def ids(self) -> dict[tuple[str, str], str]:
        """The weeks and songs whose ids all installed mods share, each with its file."""
        if self.engine is Engine.CODENAME:  # It runs one mod at a time.
            return {}
        weeks = {("week", folded(stem_of(week.path))): week.path for week in self.weeks}
        songs = self.songs if self.engine is Engine.VSLICE else {}
        return weeks | {("song", song): path for song, path in songs.items()}
