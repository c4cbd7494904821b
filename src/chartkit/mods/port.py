"""Carry a mod to another engine: choose what is written, under which ids, and list what is left."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from chartkit.documents.text import Names
from chartkit.formats.funkin import slug
from chartkit.mods import stock
from chartkit.mods.codename import CodenameWriter
from chartkit.mods.model import (
    FREEPLAY_PURPLE,
    ArtKind,
    Character,
    Engine,
    Figure,
    Lineup,
    MenuSong,
    Mod,
    Slot,
    Stage,
    Todo,
    TodoKind,
    Week,
)
from chartkit.mods.psych import PsychWriter
from chartkit.mods.vslice import VSliceWriter
from chartkit.mods.writing import ICON_HEIGHT, Copy, Listing, ModWriter, Role

_T = TypeVar("_T")

_SCRIPTS = (".lua", ".hx", ".hxc", ".hxs", ".hsc", ".hscript", ".frag", ".vert")


def _folded(found: Mapping[str, _T]) -> dict[str, _T]:
    """The games on Windows find a file in any letter case."""
    return {name.casefold(): each for name, each in found.items()}


def _can_be_drawn(character: Character) -> bool:
    return bool(character.animations) and character.atlases[0].kind is not ArtKind.IMAGE


def _stand_in(what: str, name: str, used: str) -> Todo:
    return Todo(
        TodoKind.STAND_IN,
        f"{used} is used instead of the {what} {name}, which is not in the output",
    )


class StockCast:
    """The `lineups` for charts whose characters and stages are not ported with them.

    Stock ids become the target's. All other names stay, for a mod to supply. With
    `needs_stage`, an unknown stage gives way to the stock one.
    """

    def __init__(
        self, mod: Mod, target: Engine, lineups: Iterable[Lineup], *, needs_stage: bool = False
    ) -> None:
        self._mod, self._target, self._needs_stage = mod, target, needs_stage
        self.todos: list[Todo] = []
        self.lineups = {lineup: self._cast(lineup) for lineup in dict.fromkeys(lineups)}

    def _cast(self, lineup: Lineup) -> Lineup:
        mod, target = self._mod, self._target
        player, opponent, girlfriend = (
            self._id(
                "character",
                name,
                stock.character_for(name, slot, mod.engine, target),
                stock.STAND_INS[slot],
            )
            for slot, name in lineup.characters.items()
        )
        stage, usual = (
            stock.STAGES.counterpart(name, source, target)
            for name, source in ((lineup.stage, mod.engine), ("stage", None))
        )
        return Lineup(
            player,
            opponent,
            girlfriend,
            self._id("stage", lineup.stage, stage, usual),
            lineup.game_over,
        )

    def _id(self, what: str, name: str, counterpart: str, stand_in: str) -> str:
        mod, is_stage = self._mod, what == "stage"
        table, own = (stock.STAGES, mod.stages) if is_stage else (stock.CHARACTERS, mod.characters)
        if name.casefold() in map(str.casefold, own):
            return name
        if counterpart:
            return name if counterpart.lower() == name.lower() else counterpart
        is_stock = mod.engine and table.counterpart(name, mod.engine, mod.engine)
        if is_stock or (is_stage and self._needs_stage):
            self.todos.append(_stand_in(what, name, stand_in))
            return stand_in
        message = f"the {what} {name} is not in the output, so the game needs it from elsewhere"
        self.todos.append(Todo(TodoKind.MISSING, message))
        return name


class Port:
    """One mod on its way to an engine.

    Make it with the lineups of all the charts, and write each chart with the ids that `lineups`
    gives for its own, which are all either written or stock. Then call `finish` with the songs.
    """

    def __init__(self, mod: Mod, target: Engine, lineups: Iterable[Lineup]) -> None:
        self._mod, self._target = mod, target
        writer = (
            PsychWriter
            if target.is_psych
            else VSliceWriter
            if target is Engine.VSLICE
            else CodenameWriter
        )
        self._writer: ModWriter = writer(target)
        self.todos = self._writer.todos
        self._characters = _folded({k: c for k, c in mod.characters.items() if _can_be_drawn(c)})
        self._icons = _folded({name: name for name in mod.icons})
        self._character_files: dict[tuple[str, bytes], str] = {}
        self._character_ids = Names()
        for character in self._characters.values():
            self._character_ids.take(character.id)
        self._stages = {
            stage.id.casefold(): self._write_stage(stage) for stage in mod.stages.values()
        }
        self.lineups = {lineup: self._cast(lineup) for lineup in dict.fromkeys(lineups)}
        self._write_the_rest()

    def _cast(self, lineup: Lineup) -> Lineup:
        player = self._characters.get(lineup.player.casefold())
        death = lineup.game_over or (player.game_over if player else "")
        ids = [
            self._character(name, slot, death if slot is Slot.PLAYER else "")
            for slot, name in lineup.characters.items()
        ]
        return Lineup(ids[0], ids[1], ids[2], self._stage(lineup.stage), self._death(death, player))

    def _stand_in(self, what: str, name: str, used: str) -> str:
        self.todos.append(_stand_in(what, name, used))
        return used

    def _stage(self, name: str) -> str:
        found = self._stages.get(name.casefold()) or stock.STAGES.counterpart(
            name, self._mod.engine, self._target
        )
        return found or self._stand_in(
            "stage", name, stock.STAGES.counterpart("stage", None, self._target)
        )

    def _write_stage(self, stage: Stage) -> str:
        """Returns its id in the output; empty for a file that only adjusts a stock stage."""
        source = self._mod.engine
        if source and source.is_psych and stock.STAGES.has(source, stage.id):
            if not stage.props:
                return ""
            message = (
                "its props were carried without the stock scenery that Psych draws behind them"
            )
            self._writer.todo(TodoKind.CHECK, message, stage.path)
        # Under a stock id, the engine would add the stock stage's scenery or script.
        name = f"{stage.id}-mod" if stock.STAGES.has(self._target, stage.id) else stage.id
        library = stage.library if re.fullmatch(r"week(end)?\d", stage.library) else ""
        self._writer.stage(replace(stage, id=name, library=library))
        self._writer.carried.update((stage.path, stage.script))
        return name

    def _character(self, name: str, slot: Slot, death: str = "") -> str:
        if character := self._characters.get(name.casefold()):
            return self._write_character(character, slot, death)
        found = stock.character_for(name, slot, self._mod.engine, self._target)
        return found or self._stand_in("character", name, stock.STAND_INS[slot])

    def _death(self, name: str, player: Character | None) -> str:
        """The id of a death character. Empty leaves it to the engine."""
        character = self._characters.get(name.casefold())
        if not name or (self._writer.merges_death and character and player):
            return ""
        if character:
            return (
                character.id
                if character is player
                else self._write_character(character, Slot.PLAYER)
            )
        found = stock.CHARACTERS.counterpart(name, self._mod.engine, self._target)
        if not found and not self._writer.merges_death:
            self._stand_in("death character", name, "the stock one")
        return found

    def _write_character(self, character: Character, slot: Slot, death: str = "") -> str:
        """Write a character for a slot. It gets a second file if its first does not suit."""
        writer, dead = self._writer, self._characters.get(death.casefold())
        icon, own = self._icon(character.icon), self._icons.get(character.icon.casefold())
        height = self._mod.icons[own].height if own else ICON_HEIGHT
        is_merged = writer.merges_death and dead is not character
        role = Role(
            character,
            slot,
            icon,
            height,
            self._death(death, character),
            dead if is_merged else None,
        )
        data = writer.character(role)
        if (character.id, data) not in self._character_files:
            name = character.id
            if writer.character_path.format(name) in writer.files:
                name = self._character_ids.take(f"{name}-{slot}", numbered="{}-{}")
            self._character_files[character.id, data] = name
            writer.files[writer.character_path.format(name)] = data
        if character.atlases[0].kind is ArtKind.ANIMATE:
            message = (
                "check where the character stands, since each engine positions an Adobe "
                "Animate atlas differently"
            )
            writer.todo(TodoKind.CHECK, message, character.path)
        writer.carried.update((character.path, dead.path if dead else ""))
        return self._character_files[character.id, data]

    def _icon(self, name: str) -> str:
        found = self._icons.get(name.casefold()) or stock.ICONS.counterpart(
            name, self._mod.engine, self._target
        )
        return found or self._stand_in("icon", name, "face")

    def _write_the_rest(self) -> None:
        """Characters that no chart names, such as those of cutscenes, and the small pictures."""
        writer = self._writer
        for character in self._characters.values():
            is_written = writer.character_path.format(character.id) in writer.files
            if not is_written and not (writer.merges_death and character.path in writer.carried):
                self._write_character(character, character.slot, character.game_over)
        for name, icon in self._mod.icons.items():
            writer.icon(name, icon)
        for name, art in self._mod.difficulty_art.items():
            writer.copy(art, writer.difficulty_path.format(name.lower()))

    def menu_look(self, source_id: str, lineup: Lineup) -> tuple[str, str]:
        """A song's icon and colour in Freeplay. Unless a week says, the icon is the opponent's."""
        entries = (
            s for week in self._mod.weeks for s in week.songs if slug(s.name) == slug(source_id)
        )
        _, icon, color = next(entries, ("", "", ""))
        if not icon and (opponent := self._characters.get(lineup.opponent.casefold())):
            icon = opponent.icon
        icon = icon or stock.ICONS.counterpart(
            lineup.opponent, None, self._mod.engine or self._target
        )
        return self._icon(icon or "face"), color or FREEPLAY_PURPLE

    def finish(
        self, songs: Sequence[MenuSong], converted: Collection[str]
    ) -> tuple[dict[str, bytes | Copy], list[Todo]]:
        """The mod's files, and what is left to do. `converted` are the songs' own source files."""
        mod, writer = self._mod, self._writer
        writer.manifest(mod.manifest)
        writer.weeks(self._listings(songs))
        carried = {mod.manifest.path, *mod.week_lists, *writer.carried}
        todos = [
            *mod.problems,
            *writer.todos,
            *(todo for todo in mod.unmodelled if todo.path in carried),
        ]
        explained = {todo.path for todo in todos if todo.kind is TodoKind.BROKEN}
        left = set(mod.files) - carried - set(converted) - explained
        return writer.files, [*dict.fromkeys(todos), *map(self._left_over, sorted(left))]

    def _left_over(self, path: str) -> Todo:
        if is_script(path):
            return Todo(
                TodoKind.SCRIPT,
                f"this script was left out; rewrite it for {self._target.label}",
                path,
            )
        if any(each.path == path for each in self._mod.characters.values()):
            return Todo(
                TodoKind.FILE,
                "this was left out, since its atlas (sprite sheet) or animations are not "
                "in the mod",
                path,
            )
        if any(week.path == path for week in self._mod.weeks):
            return Todo(
                TodoKind.FILE, "this was left out, since none of its songs is in the output", path
            )
        return Todo(TodoKind.FILE, "this file was left out", path)

    def _listings(self, songs: Sequence[MenuSong]) -> list[Listing]:
        """The weeks that have songs in the output, and a hidden one for all other songs."""
        by_source: dict[str, list[MenuSong]] = {}
        for song in songs:
            by_source.setdefault(slug(song.source_id), []).append(song)
        listings, names = [], Names()
        for week in self._mod.weeks:
            found = {entry.name: by_source.get(slug(entry.name), []) for entry in week.songs}
            if not any(found.values()):
                continue
            if absent := [name for name, each in found.items() if not each]:
                message = (
                    "these songs were taken off the week, since they are not in the output: "
                    f"{', '.join(absent)}"
                )
                self._writer.todo(TodoKind.MISSING, message, week.path)
            listings.append(
                Listing(self._shown(week, names), [each[0] for each in found.values() if each])
            )
        listed = {song.id for listing in listings for song in listing.songs}
        if unlisted := [song for song in songs if song.id not in listed]:
            week = Week(songs[0].id if len(songs) == 1 else "freeplay", "", (), in_story=False)
            listings.append(Listing(self._shown(week, names), unlisted))
        return listings

    def _shown(self, week: Week, names: Names) -> Week:
        """A week under an id of its own, with only the art that the output will have."""
        name = week.id
        if name == "freeplay":  # All mods' weeks share one list of ids.
            words = re.findall("[a-z0-9]+", self._mod.manifest.name[:40].lower())
            name = "-".join([*words, name])
        elif stock.WEEKS.has(self._target, name):  # It would be ignored, or replace the stock week.
            name += "-mod"
        self._writer.carried.add(week.path)
        title, banner = week.title_art, week.banner
        if banner and not banner.files and week.in_story:
            self._writer.todo(
                TodoKind.MISSING, f"the banner {banner.name} is not in the mod", week.path
            )
        return replace(
            week,
            id=names.take(name, numbered="{}-{}"),
            heading=week.heading or self._mod.manifest.name,
            title_art=title if title and (title.files or week.in_story) else None,
            banner=banner if banner and banner.files else None,
            figures=tuple(self._figure(each, week) for each in week.figures),
        )

    def _figure(self, figure: Figure | None, week: Week) -> Figure | None:
        if figure and figure.art and figure.art.kind is ArtKind.SPARROW:
            self._writer.carried.add(figure.path)
            return figure
        if figure and (name := stock.FIGURES.counterpart(figure.id, None, self._target)):
            return Figure(name)
        if figure and week.in_story:
            self._writer.todo(
                TodoKind.MISSING, f"the menu figure {figure.id} is not in the mod", week.path
            )
        return None


def is_script(path: str) -> bool:
    return posixpath.splitext(path)[1].lower() in _SCRIPTS


def within_engine(
    mod: Mod, target: Engine, songs: Sequence[MenuSong], superseded: Collection[str]
) -> tuple[dict[str, bytes | Copy], list[Todo]]:
    """The files of a mod that stays in its engine, and what is left to do.

    All but the `superseded` are copied. A manifest or a week is added only if the game needs it.
    """
    files: dict[str, bytes | Copy] = {p: Copy(p) for p in mod.files if p not in superseded}
    present = _folded(dict.fromkeys(mod.files))
    if not mod.weeks or (target is Engine.VSLICE and not mod.manifest.path):
        unlisted = [s for s in songs if not mod.weeks and not stock.SONGS.has(target, s.id)]
        added, _ = Port(Mod(None, replace(mod.manifest, icon=None)), target, ()).finish(
            unlisted, ()
        )
        files |= {path: data for path, data in added.items() if path.casefold() not in present}
    todos = [todo for todo in mod.problems if todo.path.casefold() not in present]
    if target is Engine.PSYCH:
        todos += _needing_psych_v1(mod)
    return files, todos


def _needing_psych_v1(mod: Mod) -> Iterator[Todo]:
    for stage in mod.stages.values():
        if stage.has_objects:
            message = "before 1.0, Psych draws none of this file's objects; add them in a script"
            yield Todo(TodoKind.CHECK, message, stage.path)
    for character in mod.characters.values():
        if len(character.atlases) > 1:
            yield Todo(TodoKind.CHECK, "before 1.0, Psych loads only one atlas", character.path)
    for week in mod.weeks:
        for song in week.songs:
            if re.search(r"""[.,'"%?!].*[.,'"%?!]|[~&;:<>#].*[~&;:<>#]""", song.name):
                message = (
                    f"before 1.0, Psych cannot find the folder of {song.name}; take the "
                    "punctuation out of its title"
                )
                yield Todo(TodoKind.CHECK, message, week.path)
