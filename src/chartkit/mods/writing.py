"""What the three mod writers share: the files made so far, and a place among them for art."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from chartkit.documents.json_values import dump
from chartkit.documents.text import Names, safe_name
from chartkit.mods.model import (
    Animation,
    Art,
    ArtKind,
    Character,
    Engine,
    Figure,
    Icon,
    Manifest,
    MenuSong,
    Prop,
    Slot,
    Spot,
    Stage,
    Todo,
    TodoKind,
    Week,
)
from chartkit.mods.stock import FIGURES

ICON_HEIGHT = 150


class Copy(NamedTuple):
    """A file of the source mod that arrives unchanged."""

    path: str


class Role(NamedTuple):
    """A character as one file of the output gives it."""

    character: Character
    slot: Slot
    icon: str
    icon_height: float
    game_over: str  # The id of its death character in the output.
    dead: Character | None  # That character, if it is one of the mod's own.


class Listing(NamedTuple):
    """A week with the converted songs that it lists."""

    week: Week
    songs: Sequence[MenuSong]

    @property
    def shared_difficulties(self) -> list[str]:
        """Those that all its songs have, in the week's own order if it gave one."""
        sets = [{name.lower() for name in song.difficulties} for song in self.songs]
        shared = [n for n in self.songs[0].difficulties if all(n.lower() in each for each in sets)]
        order = [name.lower() for name in self.week.difficulties]
        return sorted(
            shared, key=lambda n: order.index(n.lower()) if n.lower() in order else len(order)
        )


def json_file(root: object) -> bytes:
    return dump(root, "\t") + b"\n"


class ModWriter(ABC):
    """Spells the parts of a mod for one engine. `Port` decides which parts, under which ids."""

    character_path: str
    icon_path: str
    difficulty_path: str
    icon_heights: Sequence[float] = ()  # Those that the game shows properly; empty for any.
    merges_death = False  # The death animations go in the player's own file.

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.files: dict[str, bytes | Copy] = {}
        self.todos: list[Todo] = []
        self.carried: set[str] = set()
        self._names = Names()
        self._placed: dict[tuple[str, ...], str] = {}
        self._figures: dict[bytes, str] = {}

    @abstractmethod
    def manifest(self, manifest: Manifest) -> None: ...

    @abstractmethod
    def character(self, role: Role) -> bytes: ...

    @abstractmethod
    def stage(self, stage: Stage) -> None: ...

    @abstractmethod
    def weeks(self, listings: Sequence[Listing]) -> None: ...

    def todo(self, kind: TodoKind, message: str, path: str = "") -> None:
        self.todos.append(Todo(kind, message, path))

    def lacks(self, what: str, path: str = "") -> None:
        self.todo(TodoKind.SETTING, f"{self.engine.label} has no place for {what}", path)

    def copy(self, art: Art, stem: str, owner: str = "") -> None:
        """Copy art to `stem`, a path with no suffix. `owner` is the file that asks for it."""
        if not art.has_picture:
            message = f"the picture {art.name} is not in the mod; add it as {stem}"
            ending = "/" if art.kind is ArtKind.ANIMATE else ".png"
            self.todo(TodoKind.MISSING, message + ending, owner)
        self.files |= {stem + ending: Copy(path) for ending, path in art.files.items()}
        self.carried.update(art.files.values())

    def place(self, art: Art, owner: str, folder: str = "images", name: str = "") -> str:
        """Copy art below a folder, under a name that no other art has. Returns that name."""
        wanted = "/".join(safe_name(part, "art", 200) for part in (name or art.name).split("/"))
        key = (folder, wanted, *art.files.values())
        if key not in self._placed:
            stem = self._names.take(f"{folder}/{wanted}", numbered="{}-{}")
            self._placed[key] = stem[len(folder) + 1 :]
            self.copy(art, stem, owner)
        return self._placed[key]

    def icon(self, name: str, icon: Icon) -> None:
        self.copy(icon.art, self.icon_path.format(name))
        if icon.height and self.icon_heights and icon.height not in self.icon_heights:
            message = f"resize this icon from {icon.height:g} to {ICON_HEIGHT} pixels high"
            self.todo(TodoKind.CHECK, message, icon.art.files[".png"])

    def playable(
        self, role: Role, *, joins_sheets: bool = True
    ) -> tuple[list[Art], list[Animation]]:
        """A character's atlases and animations, less those that the engine cannot load together."""
        character = role.character
        atlases, animations = character.atlases, character.poses[role.slot].animations
        if joins_sheets and all(art.kind is ArtKind.SPARROW for art in atlases):
            return list(atlases), list(animations)
        if left := [each.name for each in animations if each.atlas]:
            message = (
                f"these animations are in a second atlas, and were left out: {', '.join(left)}"
            )
            self.todo(TodoKind.SETTING, message, character.path)
        return [atlases[0]], [each for each in animations if not each.atlas]

    def figure_id(self, figure: Figure, path: str, data: bytes) -> str:
        """Write a menu figure to `path`, once for all the weeks that show it alike."""
        if data not in self._figures:
            name = safe_name(figure.id, "figure") + (
                "-mod" if FIGURES.has(self.engine, figure.id) else ""
            )
            name = self._names.take(f":{name}", numbered="{}-{}")[1:]
            self._figures[data] = name
            self.files[path.format(name)] = data
        return self._figures[data]


def with_unique_props(stage: Stage, reserved: Mapping[Slot, str]) -> list[Prop | Spot]:
    """A stage's layers, with a name for each prop that no other prop or character has."""
    names = Names()
    for slot, name in reserved.items():
        names.take(name), names.take(f"{name}Group"), names.take(slot)
    return [
        replace(layer, name=names.take(layer.name.replace(".", "") or "prop", numbered="{}{}"))
        if isinstance(layer, Prop)
        else layer
        for layer in stage.layers
    ]
