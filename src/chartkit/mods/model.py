"""A Funkin mod apart from its charts, in terms that belong to no one engine.

Lengths are screen pixels, and y points down. Paths start at the mod's own folder.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from chartkit.documents.json_values import tidy

WHITE = "FFFFFF"
WEEK_YELLOW = "F9CF51"
FREEPLAY_PURPLE = "9271FD"
PLAIN_LOOK = "face", FREEPLAY_PURPLE  # A song's icon and colour, if nothing gives it others.


class Engine(StrEnum):
    """An engine, by the name of its chart format. Every Psych mod is read as `PSYCH_V1`."""

    PSYCH = "psych"
    PSYCH_V1 = "psych-v1"
    VSLICE = "vslice"
    CODENAME = "codename"

    @property
    def is_psych(self) -> bool:
        return self in (Engine.PSYCH, Engine.PSYCH_V1)

    @property
    def label(self) -> str:
        return "Psych" if self.is_psych else "V-Slice" if self is Engine.VSLICE else "Codename"

    def shares_mods_with(self, other: Engine | None) -> bool:
        return other is not None and self.label == other.label


class Slot(StrEnum):
    """A place on stage. They are listed from back to front."""

    GIRLFRIEND = "girlfriend"
    OPPONENT = "opponent"
    PLAYER = "player"


class TodoKind(StrEnum):
    BROKEN = "broken"  # A file or a value that could not be read.
    MISSING = "missing"  # Something that the mod names but does not hold.
    STAND_IN = "stand-in"  # A stock character, stage or icon took another's place.
    CHECK = "check"  # It was carried, but may not look the same.
    SETTING = "setting"
    NOTE_TYPE = "note-type"
    EVENT = "event"
    SCRIPT = "script"
    FILE = "file"


class Todo(NamedTuple):
    """Something that is left for the modder. `position` is a line or a path within the file."""

    kind: TodoKind
    message: str
    path: str = ""
    position: int | str | None = None


@dataclass(frozen=True)
class Point:
    x: float = 0
    y: float = 0

    def __add__(self, other: Point) -> Point:
        return Point(self.x + other.x, self.y + other.y)

    def __sub__(self, other: Point) -> Point:
        return Point(self.x - other.x, self.y - other.y)

    def __mul__(self, by: float | Point) -> Point:
        x, y = (by.x, by.y) if isinstance(by, Point) else (by, by)
        return Point(self.x * x, self.y * y)

    def pair(self) -> list[float]:
        """The two numbers as a file should spell them."""
        return [tidy(round(self.x, 4)), tidy(round(self.y, 4))]


ZERO, ONE = Point(), Point(1, 1)

# Where the characters stand on the stock stage, in Psych's and Codename's terms.
STOCK_POSITIONS = {
    Slot.GIRLFRIEND: Point(400, 130),
    Slot.OPPONENT: Point(100, 100),
    Slot.PLAYER: Point(770, 100),
}
# How far from a character Psych aims the camera, before any offset.
CAMERA_LEADS = {
    Slot.GIRLFRIEND: ZERO,
    Slot.OPPONENT: Point(150, -100),
    Slot.PLAYER: Point(-100, -100),
}


def overhang(size: Point, scale: Point | float) -> Point:
    """How far up and left a picture's corner moves when it is scaled about its centre."""
    return (size * scale - size) * 0.5


class ArtKind(Enum):
    IMAGE = auto()
    SPARROW = auto()
    PACKER = auto()
    ANIMATE = auto()


@dataclass(frozen=True)
class Art:
    """A picture or an atlas. It only names its files, so that they can be copied as a stream."""

    name: str  # Its path under `images/`, with no suffix.
    kind: ArtKind = ArtKind.IMAGE
    # The path of each file that the mod holds, by what follows the name, such as ".png".
    files: Mapping[str, str] = field(default_factory=dict)
    frames: Mapping[str, Point] = field(default_factory=dict)  # Sizes, in the atlas's order.

    @property
    def has_picture(self) -> bool:
        return any(ending.lower().endswith(".png") for ending in self.files)

    @property
    def first_frame(self) -> Point:
        return next(iter(self.frames.values()), ZERO)

    def frame_of(self, animation: Animation) -> Point | None:
        """The size of an animation's first frame, if this atlas has it."""
        numbered = (f"{animation.prefix}{index:04}" for index in animation.indices[:1])
        if size := self.frames.get(next(numbered, "")):
            return size
        names = [name for name in self.frames if name.startswith(animation.prefix)]
        return self.frames[min(names)] if names else None


@dataclass(frozen=True)
class Animation:
    name: str  # As Psych and Codename spell it, with "-loop" for V-Slice's "-hold".
    prefix: str  # Of the frames' names. In an Animate atlas, the symbol.
    fps: float = 24
    loop: bool = False
    indices: tuple[int, ...] = ()
    offset: Point = ZERO  # Positive values move it left and up.
    atlas: int = 0  # Which of the character's atlases has it.


class Pose(NamedTuple):
    """A character in one slot. The engines place the same file differently in each."""

    corner: Point  # The top left of a frame that has no offset, from the slot's position.
    camera: Point  # From the slot's position, before the slot's camera lead and offset.
    animations: tuple[Animation, ...]


@dataclass(frozen=True)
class Character:
    id: str
    path: str
    atlases: tuple[Art, ...]
    poses: Mapping[Slot, Pose]
    slot: Slot  # The one that it seems to be made for.
    name: str = ""
    scale: float = 1
    flip: bool = False
    pixel: bool = False
    sing_steps: float = 4
    dance_beats: float | None = None  # None is every beat for dancers, else every other beat.
    icon: str = "face"
    color: str = ""  # Of the health bar, as RRGGBB.
    vocals: str = ""  # What follows "Voices-" in the name of its own track.
    game_over: str = ""  # The character that has its death animations.

    @property
    def animations(self) -> tuple[Animation, ...]:
        return self.poses[self.slot].animations

    @property
    def dances(self) -> bool:
        return {"danceLeft", "danceRight"} <= {each.name for each in self.animations}

    @property
    def usual_dance_beats(self) -> int:
        """How often it idles in Psych, and in Codename unless its file says."""
        return 1 if self.dances else 2


def likely_slot(character_id: str, animations: Sequence[Animation], is_player: bool) -> Slot:
    if is_player or any(each.name.endswith(("miss", "Death")) for each in animations):
        return Slot.PLAYER
    return Slot.GIRLFRIEND if character_id.lower().startswith(("gf", "nene")) else Slot.OPPONENT


def atlas_with(animation: Animation, atlases: Sequence[Art]) -> int:
    """The first atlas that has an animation's frames, for engines that search them all."""
    if len(atlases) == 1:
        return 0
    return next((index for index, art in enumerate(atlases) if art.frame_of(animation)), 0)


@dataclass(frozen=True)
class Prop:
    name: str
    art: Art | None  # None for a rectangle, whose size is its scale.
    position: Point = ZERO  # The top left corner of the scaled picture.
    scale: Point = ONE
    scroll: Point = ONE
    alpha: float = 1
    angle: float = 0
    flip_x: bool = False
    flip_y: bool = False
    color: str = WHITE
    pixel: bool = False
    blend: str = ""
    animations: tuple[Animation, ...] = ()  # The first one plays from the start.
    dance_beats: float = 0  # If not 0, it plays again after this many beats.


@dataclass(frozen=True)
class Spot:
    """Where a slot is on one stage."""

    slot: Slot
    position: Point
    camera: Point = ZERO
    scroll: Point = ONE
    alpha: float = 1

    @classmethod
    def stock(cls, slot: Slot) -> Spot:
        return cls(
            slot, STOCK_POSITIONS[slot], scroll=ONE * (0.95 if slot is Slot.GIRLFRIEND else 1)
        )


@dataclass(frozen=True)
class Stage:
    id: str
    path: str
    zoom: float
    layers: tuple[Prop | Spot, ...]  # From back to front, with one spot for each slot.
    name: str = ""
    library: str = ""  # The stock week whose pictures it may borrow.
    script: str = ""  # The Lua file that props were taken from.
    has_objects: bool = False  # Its file lists props, which Psych reads only from 1.0 on.

    @property
    def props(self) -> list[Prop]:
        return [layer for layer in self.layers if isinstance(layer, Prop)]

    @property
    def spots(self) -> dict[Slot, Spot]:
        return {layer.slot: layer for layer in self.layers if isinstance(layer, Spot)}


@dataclass(frozen=True)
class Figure:
    """A character in the story menu. One with no art is the engine's own, or is missing."""

    id: str
    path: str = ""
    art: Art | None = None
    corner: Point = ZERO  # From the top left of its quarter of the screen.
    scale: float = 1
    flip: bool = False
    idle: str = ""
    confirm: str = ""


class WeekSong(NamedTuple):
    name: str  # As the week spells it. The engine turns this into the song's folder.
    icon: str = ""
    color: str = ""


@dataclass(frozen=True)
class Week:
    id: str
    path: str
    songs: tuple[WeekSong, ...]
    heading: str = ""
    name: str = ""  # Psych's short name, such as "Week 1".
    difficulties: tuple[str, ...] = ()  # Empty if the week leaves them to its songs.
    title_art: Art | None = None
    banner: Art | None = None
    color: str = WEEK_YELLOW
    figures: tuple[Figure | None, ...] = ()
    in_story: bool = True
    in_freeplay: bool = True


class Icon(NamedTuple):
    art: Art
    height: float  # 0 if the picture cannot be measured.


@dataclass(frozen=True)
class Manifest:
    name: str
    path: str = ""  # Empty if the mod has none.
    description: str = ""
    authors: tuple[str, ...] = ()
    version: str = ""
    icon: Art | None = None


@dataclass(frozen=True)
class Mod:
    engine: Engine | None  # None for songs that come from another game.
    manifest: Manifest
    weeks: tuple[Week, ...] = ()  # In the menu's order.
    week_lists: tuple[str, ...] = ()  # The files that gave that order.
    characters: Mapping[str, Character] = field(default_factory=dict)
    stages: Mapping[str, Stage] = field(default_factory=dict)
    icons: Mapping[str, Icon] = field(default_factory=dict)
    difficulty_art: Mapping[str, Art] = field(default_factory=dict)
    files: tuple[str, ...] = ()  # All of them, whether or not they were understood.
    problems: tuple[Todo, ...] = ()  # What could not be read.
    unmodelled: tuple[Todo, ...] = ()  # What was read, but has no place in this model.


class Lineup(NamedTuple):
    """The characters and the stage that a chart names, by its own engine's ids."""

    player: str
    opponent: str
    girlfriend: str
    stage: str
    game_over: str = ""

    @property
    def characters(self) -> dict[Slot, str]:
        return {
            Slot.PLAYER: self.player,
            Slot.OPPONENT: self.opponent,
            Slot.GIRLFRIEND: self.girlfriend,
        }


class MenuSong(NamedTuple):
    """A converted song, as the target's menus need to know it."""

    id: str  # Its folder in the output.
    name: str  # What a Psych week must call it to find that folder.
    difficulties: tuple[str, ...]
    source_id: str = ""
    icon: str = "face"
    color: str = FREEPLAY_PURPLE
