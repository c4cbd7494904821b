"""Read and write a V-Slice mod, apart from its charts.

A slot's position is the character's feet. With g for `offsets`, s for `scale` and (W, H) for the
size of the first idle frame, V-Slice draws a frame at (1 + s)g - s(W/2, H) - s times its offset,
and aims the camera at g - (0, sH/2) + `cameraOffsets`. Since g counts twice, none is written.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from chartkit.documents.json_values import Json, dict_of, list_of, number, parse, text_of, tidy
from chartkit.mods.model import (
    CAMERA_LEADS,
    FREEPLAY_PURPLE,
    ONE,
    STOCK_POSITIONS,
    WEEK_YELLOW,
    WHITE,
    ZERO,
    Animation,
    Art,
    ArtKind,
    Character,
    Engine,
    Figure,
    Manifest,
    Mod,
    Point,
    Pose,
    Prop,
    Slot,
    Spot,
    Stage,
    TodoKind,
    Week,
    WeekSong,
    likely_slot,
    overhang,
)
from chartkit.mods.reading import Fields, ModFiles, color_of
from chartkit.mods.stock import CHARACTERS, WEEKS
from chartkit.mods.writing import (
    ICON_HEIGHT,
    Listing,
    ModWriter,
    Role,
    json_file,
    with_unique_props,
)

MANIFEST = "_polymod_meta.json"

_API_VERSION = "0.8.0"
_PIXEL_ICON_HEIGHT = 32
_SLOT_KEYS = {Slot.GIRLFRIEND: "gf", Slot.OPPONENT: "dad", Slot.PLAYER: "bf"}
# From a slot's position in Psych to the same slot's feet, as the two stock stages have it.
_FEET = {
    Slot.GIRLFRIEND: Point(351.5, 657),
    Slot.OPPONENT: Point(235, 785),
    Slot.PLAYER: Point(219.5, 785),
}
# The stock characters' sizes stand in for that of an atlas that cannot be measured.
_USUAL_SIZES = {
    Slot.GIRLFRIEND: Point(703, 648),
    Slot.OPPONENT: Point(429, 767),
    Slot.PLAYER: Point(411, 412),
}
_DEATH = ("firstDeath", "deathLoop", "deathConfirm", "fakeoutDeath")
_RENDER_TYPES = {ArtKind.PACKER: "packer", ArtKind.ANIMATE: "animateatlas"}
_STOCK_FIGURES = {
    "dad": Figure("dad", corner=Point(100, 60), idle="idle0"),
    "bf": Figure("bf", corner=Point(150, 80), idle="idle0", confirm="confirm0"),
    "gf": Figure("gf", corner=Point(200, 80), idle="idle0"),
}
# Levels are listed alphabetically, so one that is out of order gets this before its id.
_ORDER_PREFIX = re.compile(r"^.*--\d{3}--(?=.)")


def read(files: ModFiles) -> Mod:
    manifest = files.load(files.find(MANIFEST), _manifest) or Manifest("")
    icon = files.picture("_polymod_icon", ("",))
    characters: dict[str, Character] = {}
    for alive, *dead in files.load_all("data/characters", ".json", _character).values():
        characters = {each.id: each for each in dead} | characters | {alive.id: alive}
    levels = files.load_all("data/levels", ".json", _week)
    order = sorted(levels, key=lambda name: (not WEEKS.has(Engine.VSLICE, name), name.upper()))
    icons = [name for name in files.under("images/icons", ".png") if name.startswith("icon-")]
    return files.mod(
        Engine.VSLICE,
        replace(manifest, icon=icon if icon.files else None),
        "storymenu/difficulties",
        weeks=tuple(levels[name] for name in order),
        characters=characters,
        stages=files.load_all("data/stages", ".json", _stage),
        icons={name.removeprefix("icon-"): files.icon(name) for name in icons},
    )


def _manifest(fields: Fields) -> Manifest:
    authors = [each.text("name") for each in fields.parts("contributors")] or [
        fields.text("author")
    ]
    fields.ignore("api_version")
    return Manifest(
        fields.text("title"),
        fields.path,
        fields.text("description"),
        tuple(filter(None, authors)),
        fields.text("mod_version"),
    )


def _art(fields: Fields, asset: str, *, is_atlas: bool, library: str = "") -> Art:
    """Art by its asset path, which may start with a library, as in `shared:characters/bf`."""
    named, _, name = asset.rpartition(":")
    folders = [f"{each}/images" for each in (named, library, "shared") if each] + ["images"]
    return (fields.files.atlas if is_atlas else fields.files.picture)(name, folders)


def _animation(fields: Fields, scale: float = 1) -> Animation:
    fields.ignore("animType")
    name = re.sub("-hold$", "-loop", fields.text("name"))
    timing = fields.number("frameRate", 24), fields.flag("looped"), fields.indices("frameIndices")
    return Animation(name, fields.text("prefix"), *timing, fields.point("offsets") * scale)


def _week(name: str, fields: Fields) -> Week:
    fields.ignore("version")
    background = fields.text("background", f"#{WEEK_YELLOW}")
    is_color = background.startswith("#")
    return Week(
        _ORDER_PREFIX.sub("", name),
        fields.path,
        tuple(WeekSong(text_of(each)) for each in fields.items("songs")),
        heading=fields.text("name"),
        name=fields.part("capsule").text("name"),
        title_art=_art(fields, fields.text("titleAsset"), is_atlas=False),
        banner=None if is_color else _art(fields, background, is_atlas=False),
        color=color_of(background) or WEEK_YELLOW,
        figures=tuple(map(_figure, fields.parts("props"))),
        in_story=fields.flag("visible", True),
    )


def _figure(fields: Fields) -> Figure | None:
    art = _art(fields, fields.text("assetPath"), is_atlas=True)
    scale = fields.scale() * (6 if fields.flag("isPixel") else 1)
    prefixes = {each.name: each.prefix for each in map(_animation, fields.parts("animations"))}
    confirm = prefixes.pop("confirm", "")
    idle = prefixes.get("idle") or next(iter(prefixes.values()), "")
    corner = fields.point("offsets") - overhang(art.first_frame, scale)
    name, flip = posixpath.basename(art.name), fields.flag("flipX")
    fields.ignore("startingAnimation", "danceEvery")
    if not fields.number("alpha", 1):
        return None
    return (
        Figure(name, fields.path, art, corner, scale, flip, idle, confirm)
        if art.files
        else Figure(name)
    )


def _frame_labels(files: ModFiles, art: Art) -> dict[str, tuple[str, range]]:
    """The labels of an Animate atlas, each with the main symbol and its frames in that."""

    def get(parent: object, short: str, long: str) -> object:
        return dict_of(parent).get(short, dict_of(parent).get(long))

    labels = {}
    path = next(path for ending, path in art.files.items() if ending.lower() == "/animation.json")
    with files.reporting(path):
        main = get(parse(files.source(path)), "AN", "ANIMATION")
        for layer in list_of(get(get(main, "TL", "TIMELINE"), "L", "LAYERS")):
            for frame in list_of(get(layer, "FR", "Frames")):
                if label := text_of(get(frame, "N", "name")).strip():
                    start = int(number(get(frame, "I", "index")) or 0)
                    frames = range(start, start + int(number(get(frame, "DU", "duration")) or 1))
                    labels[label] = text_of(get(main, "SN", "SYMBOL_name")), frames
    return labels


def _animations(fields: Fields, scale: float) -> tuple[list[Art], list[Animation]]:
    """A character's animations. The other engines play no labels, so those become frame numbers."""
    main = fields.text("assetPath")
    atlases, animations, labels = [_art(fields, main, is_atlas=True)], [], {}
    for each in fields.parts("animations"):
        art, animation = (
            _art(each, each.text("assetPath", main), is_atlas=True),
            _animation(each, scale),
        )
        if art not in atlases:
            atlases.append(art)
        if art.kind is ArtKind.ANIMATE and each.text("animType") != "symbol":
            if art.name not in labels:
                labels[art.name] = _frame_labels(fields.files, art)
            if found := labels[art.name].get(animation.prefix):
                symbol, frames = found
                fields.files.count_indices(len(frames))
                chosen = [frames[at] for at in animation.indices if 0 <= at < len(frames)]
                animation = replace(animation, prefix=symbol, indices=tuple(chosen or frames))
        animations.append(replace(animation, atlas=atlases.index(art)))
    return atlases, animations


def _idle(animations: Sequence[Animation]) -> Animation:
    by_name = {each.name: each for each in animations}
    return (
        by_name.get("danceLeft") or by_name.get("idle") or next(iter(animations), Animation("", ""))
    )


def _idle_size(atlases: Sequence[Art], animations: Sequence[Animation]) -> Point | None:
    idle = _idle(animations)
    return atlases[idle.atlas].frame_of(idle)


def _character(name: str, fields: Fields) -> list[Character]:
    """The character and, if it dies in another atlas, a second one for its death."""
    scale, icon = fields.scale(), fields.part("healthIcon")
    atlases, animations = _animations(fields, scale)
    shift, camera = fields.point("offsets"), fields.point("cameraOffsets")
    measured, rest = _idle_size(atlases, animations), _idle(animations).offset
    if not measured and atlases[0].kind is not ArtKind.ANIMATE:
        fields.files.unmeasured(fields.path, "the character")
    fields.ignore("version", "renderType", "startingAnimation", "atlasSettings")
    icon.ignore("isPixel", scale=1)

    def posed(chosen: Sequence[Animation]) -> tuple[tuple[Art, ...], dict[Slot, Pose]]:
        """The idle's offset goes into the corner, where the others can keep its fraction."""
        used = list(
            dict.fromkeys(each.atlas for each in sorted(chosen, key=lambda a: a.atlas))
        ) or [0]
        moved = tuple(replace(a, offset=a.offset - rest, atlas=used.index(a.atlas)) for a in chosen)
        poses = {}
        for slot, feet in _FEET.items():
            size = (measured or _USUAL_SIZES[slot]) * scale
            corner = feet + shift * (1 + scale) - size * Point(0.5, 1) - rest
            poses[slot] = Pose(corner, feet + shift - size * Point(0, 0.5) + camera, moved)
        return tuple(atlases[index] for index in used), poses

    dying = [each for each in animations if each.name in _DEATH]
    is_split = any(each.atlas for each in dying)
    alive = Character(
        name,
        fields.path,
        *posed([each for each in animations if not (is_split and each.name in _DEATH)]),
        likely_slot(name, animations, is_player=False),
        name=fields.text("name"),
        scale=scale,
        flip=fields.flag("flipX"),
        pixel=fields.flag("isPixel"),
        sing_steps=fields.number("singTime", 8),
        dance_beats=fields.number("danceEvery", 1),
        icon=icon.text("id", name),
        game_over=f"{name}-dead" if is_split else name if dying else "",
    )
    if not is_split:
        return [alive]
    death_atlases, poses = posed(dying)
    return [
        alive,
        replace(alive, id=alive.game_over, atlases=death_atlases, poses=poses, game_over=""),
    ]


def _stage(name: str, fields: Fields) -> Stage:
    fields.ignore("version")
    library, characters = fields.text("directory"), fields.part("characters")
    layers: list[tuple[float, Prop | Spot]] = [
        (each.number("zIndex"), _prop(each, library)) for each in fields.parts("props")
    ]
    for slot, key in _SLOT_KEYS.items():
        spot, feet, lead = characters.part(key), _FEET[slot], CAMERA_LEADS[slot]
        spot.ignore(scale=1)
        position = spot.point("position", STOCK_POSITIONS[slot] + feet) - feet
        camera, scroll = spot.point("cameraOffsets", lead) - lead, spot.point("scroll", ONE)
        layers.append(
            (spot.number("zIndex"), Spot(slot, position, camera, scroll, spot.number("alpha", 1)))
        )
    ordered = tuple(layer for _, layer in sorted(layers, key=lambda pair: pair[0]))
    return Stage(
        name, fields.path, fields.number("cameraZoom", 1), ordered, fields.text("name"), library
    )


def _prop(fields: Fields, library: str) -> Prop:
    asset, first = fields.text("assetPath"), fields.text("startingAnimation")
    animations = sorted(map(_animation, fields.parts("animations")), key=lambda a: a.name != first)
    scale, beats, look = fields.point("scale", ONE), fields.number("danceEvery"), fields.look()
    if is_solid := asset.startswith("#"):
        look["color"] = color_of(asset) or WHITE
    # Only a prop that dances has its offsets applied.
    offset = animations[0].offset * scale if animations and beats else ZERO
    fields.ignore("animType", "atlasSettings")
    return Prop(
        fields.text("name"),
        None if is_solid else _art(fields, asset, is_atlas=bool(animations), library=library),
        fields.point("position") - offset,
        scale,
        fields.point("scroll", ONE),
        **look,
        pixel=fields.flag("isPixel"),
        blend=fields.text("blend").removeprefix("normal"),
        animations=fields.without_offsets(animations),
        dance_beats=beats,
    )


def _entry(animation: Animation, offset: Point = ZERO) -> Json:
    return {
        "name": re.sub("-loop$", "-hold", animation.name),
        "prefix": animation.prefix,
        "frameRate": round(animation.fps),
        "looped": animation.loop,
        **({"frameIndices": animation.indices} if animation.indices else {}),
        "offsets": offset.pair(),
    }


class VSliceWriter(ModWriter):
    character_path = "data/characters/{}.json"
    icon_path = "images/icons/icon-{}"
    difficulty_path = "images/storymenu/difficulties/{}"
    icon_heights = (ICON_HEIGHT, _PIXEL_ICON_HEIGHT)
    merges_death = True

    def manifest(self, manifest: Manifest) -> None:
        is_semantic = re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+", manifest.version)
        root = {
            "title": manifest.name,
            "description": manifest.description,
            "contributors": [{"name": name} for name in manifest.authors],
            "api_version": _API_VERSION,
            "mod_version": manifest.version if is_semantic else "1.0.0",
        }
        self.files[MANIFEST] = json_file(root)
        if manifest.icon:
            self.copy(manifest.icon, "_polymod_icon", manifest.path)

    def _asset(self, art: Art, owner: str) -> str:
        name = self.place(art, owner, "shared/images")
        return f"shared:{name}" if art.kind is ArtKind.ANIMATE else name

    def character(self, role: Role) -> bytes:
        character, pose = role.character, role.character.poses[role.slot]
        main, scale, feet = character.atlases[0], character.scale, _FEET[role.slot]
        measured = _idle_size(character.atlases, pose.animations)
        if not measured and main.kind is not ArtKind.ANIMATE:
            message = "check where the character stands: its atlas could not be measured"
            self.todo(TodoKind.CHECK, message, character.path)
        size = (measured or _USUAL_SIZES[role.slot]) * scale
        entries = list(self._entries(role, feet - size * Point(0.5, 1)))
        if character.color:
            self.lacks("the colours of health bars")
        if CHARACTERS.has(self.engine, character.id):
            message = "in V-Slice this replaces the stock character in every song of the game"
            self.todo(TodoKind.CHECK, message, character.path)
        render_type = _RENDER_TYPES.get(main.kind, "sparrow")
        root = {
            "version": "1.0.0",
            "name": character.name or character.id,
            "renderType": ("multi" if any("assetPath" in each for each in entries) else "")
            + render_type,
            "assetPath": self._asset(main, character.path),
            "scale": tidy(scale),
            "flipX": character.flip,
            "isPixel": character.pixel,
            "offsets": [0, 0],
            "cameraOffsets": (pose.camera - feet + size * Point(0, 0.5)).pair(),
            "singTime": tidy(round(character.sing_steps, 3)),
            "danceEvery": tidy(character.dance_beats or character.usual_dance_beats),
            "startingAnimation": "danceRight" if character.dances else _idle(pose.animations).name,
            "healthIcon": {"id": role.icon, "isPixel": role.icon_height == _PIXEL_ICON_HEIGHT},
            "animations": entries,
        }
        return json_file(root)

    def _entries(self, role: Role, corner: Point) -> Iterator[Json]:
        """The animations, with those of the death. `corner` is where no offset would put them."""
        character, main = role.character, role.character.atlases[0]
        owned = [(character, each) for each in character.poses[role.slot].animations]
        if role.dead:
            dying = [each for each in role.dead.poses[role.slot].animations if each.name in _DEATH]
            owned = [pair for pair in owned if pair[1].name not in _DEATH]
            owned += [(role.dead, each) for each in dying]
            if role.dead.scale != character.scale:
                self.lacks("a death animation of another size than the character", role.dead.path)
        names = {each.name for _, each in owned}
        if role.slot is Slot.PLAYER and "singLEFTmiss" in names and names.isdisjoint(_DEATH):
            self.todo(
                TodoKind.CHECK,
                "V-Slice needs death animations in the player's own file; add them to "
                "this character",
                character.path,
            )
        for owner, animation in owned:
            art = owner.atlases[animation.atlas]
            if art != main and (art.kind is not main.kind or art.kind is ArtKind.PACKER):
                self.lacks(f"atlases of two kinds, so {animation.name} was left out", owner.path)
                continue
            offset = corner - owner.poses[role.slot].corner + animation.offset
            yield (
                _entry(animation, offset * (1 / character.scale))
                | ({"assetPath": self._asset(art, owner.path)} if art != main else {})
                | ({"animType": "symbol"} if art.kind is ArtKind.ANIMATE else {})
                | ({"flipX": True} if owner.flip != character.flip else {})
            )

    def stage(self, stage: Stage) -> None:
        props, spots = [], {}
        for index, layer in enumerate(with_unique_props(stage, _SLOT_KEYS), 1):
            if isinstance(layer, Prop):
                props.append({**self._prop(layer, stage.path), "zIndex": index * 10})
                continue
            spots[_SLOT_KEYS[layer.slot]] = {
                "zIndex": index * 10,
                "position": (layer.position + _FEET[layer.slot]).pair(),
                "cameraOffsets": (layer.camera + CAMERA_LEADS[layer.slot]).pair(),
                **({"scroll": layer.scroll.pair()} if layer.scroll != ONE else {}),
                **({"alpha": tidy(layer.alpha)} if layer.alpha != 1 else {}),
            }
        root = {
            "version": "1.0.0",
            "name": stage.name or stage.id,
            "directory": stage.library or "shared",
            "cameraZoom": tidy(stage.zoom),
            "props": props,
            "characters": spots,
        }
        self.files[f"data/stages/{stage.id}.json"] = json_file(root)

    def _prop(self, prop: Prop, owner: str) -> Json:
        root = {
            "name": prop.name,
            "assetPath": self._asset(prop.art, owner) if prop.art else f"#{prop.color}",
            "position": prop.position.pair(),
            "scale": prop.scale.pair(),
            "scroll": prop.scroll.pair(),
            "alpha": tidy(prop.alpha),
            "angle": tidy(prop.angle),
            "flipX": prop.flip_x,
            "flipY": prop.flip_y,
            "isPixel": prop.pixel,
            **({"color": f"#{prop.color}"} if prop.art and prop.color != WHITE else {}),
            **({"blend": prop.blend} if prop.blend else {}),
        }
        if prop.art and prop.animations:
            root["animType"] = _RENDER_TYPES.get(prop.art.kind, "sparrow")
            root["animations"] = [_entry(each) for each in prop.animations]
            root["startingAnimation"] = prop.animations[0].name
            root["danceEvery"] = tidy(prop.dance_beats)
        return root

    def weeks(self, listings: Sequence[Listing]) -> None:
        anchor = last = ""
        listed = {song.id for week, songs in listings if week.in_story for song in songs}
        for index, (week, songs) in enumerate(listings):
            if not week.in_story:  # Freeplay shows a song once for each level that has it.
                songs = [song for song in songs if song.id not in listed]
                listed.update(song.id for song in songs)
            if not songs:
                continue
            if week.id.upper() > last.upper():
                anchor = last = week.id
            else:
                last = f"{anchor}--{index:03}--{week.id}"
            self.files[f"data/levels/{last}.json"] = json_file(self._level(Listing(week, songs)))

    def _level(self, listing: Listing) -> Json:
        week, title = listing.week, "storymenu/titles/tutorial"
        if week.title_art:
            placed = self.place(week.title_art, week.path, name=f"storymenu/titles/{week.id}")
            title = placed if week.title_art.has_picture or week.in_story else title
        if any(song.color != FREEPLAY_PURPLE for song in listing.songs):
            self.lacks("the colours of songs in Freeplay")
        offered = {name.lower() for name in listing.shared_difficulties}
        if week.in_story and not offered & {"easy", "normal", "hard"}:
            self.lacks("a story week whose songs share none of easy, normal and hard", week.path)
        figures = list(week.figures)
        while figures and not figures[-1]:
            figures.pop()
        return {
            "version": "1.0.1",
            "name": week.heading,
            "titleAsset": title,
            "background": self.place(week.banner, week.path) if week.banner else f"#{week.color}",
            "props": [self._figure(each) for each in figures],
            "visible": week.in_story,
            "songs": [song.id for song in listing.songs],
        }

    def _figure(self, figure: Figure | None) -> Json:
        if not figure:  # An unseen one keeps the others in their columns.
            return self._figure(Figure("dad")) | {"alpha": 0}
        if figure.art:
            name = f"storymenu/props/mod/{figure.id}"
            asset, frame = self.place(figure.art, figure.path, name=name), figure.art.first_frame
        else:
            figure, frame = _STOCK_FIGURES[figure.id], ZERO
            asset = f"storymenu/props/{figure.id}"
        animations = [
            Animation("idle", figure.idle, loop=True),
            Animation("confirm", figure.confirm),
        ]
        return {
            "assetPath": asset,
            "scale": tidy(figure.scale),
            "offsets": (figure.corner + overhang(frame, figure.scale)).pair(),
            **({"flipX": True} if figure.flip else {}),
            "animations": [_entry(each) for each in animations if each.prefix],
        }
