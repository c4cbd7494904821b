"""Read and write a Psych Engine mod, apart from its charts.

With g for `position`, s for `scale` and F for the size of the atlas's first frame, Psych draws a
frame at g - offset - (s - 1)F/2 and aims the camera at g + sF/2 + `camera_position`.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from chartkit.documents.json_values import Json, list_of, text_of, tidy
from chartkit.documents.text import Names, utf8
from chartkit.mods.lua import StageScript, stage_script
from chartkit.mods.model import (
    FREEPLAY_PURPLE,
    ONE,
    WEEK_YELLOW,
    WHITE,
    Animation,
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
    atlas_with,
    likely_slot,
    overhang,
)
from chartkit.mods.reading import Fields, ModFiles, color_of, in_listed_order
from chartkit.mods.writing import (
    ICON_HEIGHT,
    Listing,
    ModWriter,
    Role,
    json_file,
    with_unique_props,
)

MANIFEST = "pack.json"
FIGURE_ORIGIN = Point(170, 70)

_SING_FACTOR = 1.1
_STOCK_ZOOM = 0.9
_HIGH_QUALITY, _ANY_QUALITY = 2, 3
_SLOT_KEYS = {Slot.GIRLFRIEND: "girlfriend", Slot.OPPONENT: "opponent", Slot.PLAYER: "boyfriend"}
_MARKERS = {Slot.GIRLFRIEND: "gf", Slot.OPPONENT: "dad", Slot.PLAYER: "boyfriend"}
# Psych subtracts the player's camera offset across the screen, where it adds the others'.
_CAMERA_SIGNS = {Slot.GIRLFRIEND: ONE, Slot.OPPONENT: ONE, Slot.PLAYER: Point(-1, 1)}


def read(files: ModFiles) -> Mod:
    manifest = files.load(files.find(MANIFEST), _manifest) or Manifest("")
    icon = files.picture("pack", ("",))
    stages = files.load_all("stages", ".json", _stage)
    for name, path in files.under("stages", ".lua").items():
        bare = Stage(name, path, _STOCK_ZOOM, tuple(map(Spot.stock, Slot)))
        stage = next((each for key, each in stages.items() if key.lower() == name.lower()), bare)
        layers = StageScript(files, path, stage.layers).layers()
        stages[stage.id] = replace(stage, layers=tuple(layers), script=path)
    # A file with no "icon-" before its id wins over one that has it.
    icons = sorted(files.under("images/icons", ".png"), key=lambda n: not n.startswith("icon-"))
    order = files.find("weeks/weekList.txt")
    return files.mod(
        Engine.PSYCH_V1,
        replace(manifest, icon=icon if icon.files else None),
        "menudifficulties",
        weeks=tuple(in_listed_order(files.load_all("weeks", ".json", _week), files.lines(order))),
        week_lists=(order,),
        characters=files.load_all("characters", ".json", _character),
        stages=stages,
        icons={name.removeprefix("icon-"): files.icon(name) for name in icons},
    )


def _manifest(fields: Fields) -> Manifest:
    fields.ignore("restart", "color", iconFramerate=10)
    return Manifest(fields.text("name"), fields.path, fields.text("description"))


def _week(name: str, fields: Fields) -> Week:
    files, songs = fields.files, []
    for index, entry in enumerate(fields.items("songs")):
        title, icon, color = [*list_of(entry), None, None, None][:3]
        if title:
            songs.append(WeekSong(text_of(title), text_of(icon), color_of(color)))
        else:
            fields.problem(f"songs[{index}]", "a song should be a list: its title, icon and colour")
    if fields.flag("startUnlocked", True):
        fields.ignore("weekBefore", "hiddenUntilUnlocked")
    fields.ignore("freeplayColor")
    banner = fields.text("weekBackground")
    listed = [each.strip() for each in fields.text("difficulties").split(",") if each.strip()]
    return Week(
        name,
        fields.path,
        tuple(songs),
        heading=fields.text("storyName"),
        name=fields.text("weekName"),
        difficulties=tuple(listed or ("Easy", "Normal", "Hard")),
        title_art=files.picture(f"storymenu/{name}"),
        banner=files.picture(f"menubackgrounds/menu_{banner}") if banner else None,
        figures=tuple(_figure(files, text_of(each)) for each in fields.items("weekCharacters")[:3]),
        in_story=not fields.flag("hideStoryMode"),
        in_freeplay=not fields.flag("hideFreeplay"),
    )


def _figure(files: ModFiles, name: str) -> Figure | None:
    def read_figure(fields: Fields) -> Figure:
        art, scale = files.atlas(f"menucharacters/{fields.text('image')}"), fields.scale()
        corner = FIGURE_ORIGIN - fields.point("position") - overhang(art.first_frame, scale)
        idle, confirm = fields.text("idle_anim"), fields.text("confirm_anim")
        fields.ignore("antialiasing")
        return Figure(name, fields.path, art, corner, scale, fields.flag("flipX"), idle, confirm)

    path = files.find(f"images/menucharacters/{name}.json")
    return (files.load(path, read_figure) or Figure(name)) if name else None


def _animations(fields: Fields) -> Iterator[Animation]:
    for each in fields.parts("animations"):
        each.ignore("playerOffsets")
        timing = each.number("fps", 24), each.flag("loop"), each.indices("indices")
        yield Animation(each.text("anim"), each.text("name"), *timing, each.point("offsets"))


def _character(name: str, fields: Fields) -> Character:
    atlases = tuple(
        fields.files.atlas(each.strip()) for each in fields.text("image").split(",", 63)
    )
    animations = tuple(
        replace(each, atlas=atlas_with(each, atlases)) for each in _animations(fields)
    )
    scale, position, camera = (
        fields.scale(),
        fields.point("position"),
        fields.point("camera_position"),
    )
    frame = atlases[0].first_frame
    corner, centre = position - overhang(frame, scale), position + frame * (scale / 2)
    return Character(
        name,
        fields.path,
        atlases,
        {
            slot: Pose(corner, centre + camera * sign, animations)
            for slot, sign in _CAMERA_SIGNS.items()
        },
        likely_slot(name, animations, fields.flag("_editor_isPlayer")),
        scale=scale,
        flip=fields.flag("flip_x"),
        pixel=fields.flag("no_antialiasing"),
        sing_steps=fields.number("sing_duration", 4) * _SING_FACTOR,
        icon=fields.text("healthicon", "face"),
        color=fields.color("healthbar_colors"),
        vocals=fields.text("vocals_file"),
    )


def _stage(name: str, fields: Fields) -> Stage:
    spots = {}
    for slot, key in _SLOT_KEYS.items():
        stock = Spot.stock(slot)
        position, camera = fields.point(key, stock.position), fields.point(f"camera_{key}")
        is_hidden = slot is Slot.GIRLFRIEND and fields.flag("hide_girlfriend")
        spots[_MARKERS[slot]] = Spot(slot, position, camera, stock.scroll, 0 if is_hidden else 1)
    layers: list[Prop | Spot] = []
    for each in fields.parts("objects"):
        kind = each.text("type").removesuffix("Group")
        if kind in spots:
            layers.append(spots.pop(kind))
        elif kind not in ("sprite", "animatedSprite", "square"):
            each.problem("type", f"Psych has no stage object of the type {kind!r}")
        elif int(each.number("filters", _ANY_QUALITY)) & _HIGH_QUALITY:
            layers.append(_prop(each, kind))
        else:
            each.ignore(*each.values)
    fields.ignore("preload", camera_speed=1, stageUI="normal")
    zoom, library = fields.number("defaultZoom", _STOCK_ZOOM), fields.text("directory")
    return Stage(
        name,
        fields.path,
        zoom,
        (*layers, *spots.values()),
        library=library,
        has_objects=any(isinstance(each, Prop) for each in layers),
    )


def _prop(fields: Fields, kind: str) -> Prop:
    image, first = fields.text("image"), fields.text("firstAnimation")
    animations = sorted(_animations(fields), key=lambda each: each.name != first)
    find = fields.files.atlas if kind == "animatedSprite" else fields.files.picture
    scale, position = fields.point("scale", ONE), fields.xy()
    # Psych resets the offset when it scales a prop.
    offset = animations[0].offset if animations and scale == ONE else Point()
    return Prop(
        fields.text("name"),
        None if kind == "square" else find(image),
        position - offset,
        scale,
        fields.point("scroll", ONE),
        **fields.look(),
        pixel=not fields.flag("antialiasing", True),
        animations=fields.without_offsets(animations),
    )


def _rgb(color: str) -> list[int]:
    return list(bytes.fromhex(color))


def _animation(each: Animation) -> Json:
    return {
        "anim": each.name,
        "name": each.prefix,
        "fps": round(each.fps),
        "loop": each.loop,
        "indices": each.indices,
        "offsets": [round(each.offset.x), round(each.offset.y)],
    }


class PsychWriter(ModWriter):
    character_path = "characters/{}.json"
    icon_path = "images/icons/icon-{}"
    difficulty_path = "images/menudifficulties/{}"
    icon_heights = (ICON_HEIGHT,)

    def manifest(self, manifest: Manifest) -> None:
        credit = f"By {', '.join(manifest.authors)}." if manifest.authors else ""
        root = {
            "name": manifest.name,
            "description": "\n".join(filter(None, (manifest.description, credit))),
            "restart": False,
            "runsGlobally": False,
            "color": _rgb(FREEPLAY_PURPLE),
        }
        self.files[MANIFEST] = json_file(root)
        if manifest.icon:
            self.copy(manifest.icon, "pack", manifest.path)

    def character(self, role: Role) -> bytes:
        character, pose = role.character, role.character.poses[role.slot]
        atlases, animations = self.playable(role, joins_sheets=self.engine is Engine.PSYCH_V1)
        if character.dance_beats not in (None, usual := character.usual_dance_beats):
            rhythm = "every beat" if usual == 1 else "every other beat"
            self.lacks(f"a character's own idle rhythm, so it idles {rhythm}", character.path)
        frame, scale = atlases[0].first_frame, character.scale
        position = pose.corner + overhang(frame, scale)
        camera = (pose.camera - position - frame * (scale / 2)) * _CAMERA_SIGNS[role.slot]
        images = (
            self.place(art, character.path, name=art.name.replace(",", "")) for art in atlases
        )
        root = {
            "animations": [_animation(each) for each in animations],
            "image": ",".join(images),
            "scale": tidy(scale),
            "position": position.pair(),
            "camera_position": camera.pair(),
            "flip_x": character.flip,
            "no_antialiasing": character.pixel,
            "sing_duration": tidy(round(character.sing_steps / _SING_FACTOR, 3)),
            "healthicon": role.icon,
            "healthbar_colors": _rgb(
                character.color or ("66FF33" if role.slot is Slot.PLAYER else "FF0000")
            ),
            "vocals_file": "",
        }
        return json_file(root)

    def stage(self, stage: Stage) -> None:
        spots, layers = stage.spots, with_unique_props(stage, _MARKERS)
        root: Json = {
            "directory": stage.library,
            "defaultZoom": tidy(stage.zoom),
            "isPixelStage": False,
            "hide_girlfriend": not spots[Slot.GIRLFRIEND].alpha,
            "camera_speed": 1,
        }
        for slot, key in _SLOT_KEYS.items():
            spot = spots[slot]
            root |= {key: spot.position.pair(), f"camera_{key}": spot.camera.pair()}
            is_plain = spot.alpha == 1 or (slot is Slot.GIRLFRIEND and not spot.alpha)
            if not is_plain or spot.scroll not in (ONE, Spot.stock(slot).scroll):
                self.lacks(f"the {slot}'s own opacity and parallax", stage.path)
        for index, layer in enumerate(layers):
            if isinstance(layer, Prop) and layer.dance_beats and layer.animations:
                self.lacks(f"a prop that moves on the beat, so {layer.name} loops", stage.path)
                looped = tuple(replace(each, loop=True) for each in layer.animations)
                layers[index] = replace(layer, animations=looped)

        def image_of(prop: Prop) -> str:
            return self.place(prop.art, stage.path) if prop.art else ""

        # Only 1.0 reads objects from the stage's file, and those have no blend mode.
        if self.engine is Engine.PSYCH_V1 and not any(prop.blend for prop in stage.props):
            root["objects"] = [
                _object(each, image_of(each))
                if isinstance(each, Prop)
                else {"type": _MARKERS[each.slot]}
                for each in layers
            ]
        else:
            self.files[f"stages/{stage.id}.lua"] = utf8(stage_script(layers, image_of))
            if list(spots) != list(Slot):
                self.lacks("another order of the characters from back to front", stage.path)
        self.files[f"stages/{stage.id}.json"] = json_file(root)

    def weeks(self, listings: Sequence[Listing]) -> None:
        names, order = Names(), []
        for listing in listings:
            for each in _by_difficulties(listing):
                order.append(name := names.take(each.week.id, numbered="{}-{}"))
                self.files[f"weeks/{name}.json"] = json_file(self._week(name, each))
            if listing.week.in_story and not listing.shared_difficulties:
                message = "its songs share no difficulty, so they are only in Freeplay"
                self.todo(TodoKind.SETTING, message, listing.week.path)
        self.files["weeks/weekList.txt"] = utf8("\n".join(order))

    def _week(self, name: str, listing: Listing) -> Json:
        week, banner = listing.week, ""
        if week.title_art:
            self.copy(week.title_art, f"images/storymenu/{name}", week.path)
        if week.banner:
            banner = posixpath.basename(week.banner.name).removeprefix("menu_")
            banner = self.place(week.banner, week.path, "images/menubackgrounds", f"menu_{banner}")
        elif week.color != WEEK_YELLOW:
            self.lacks("the colour of a week's banner", week.path)
        return {
            "songs": [[song.name, song.icon, _rgb(song.color)] for song in listing.songs],
            "difficulties": ", ".join(listing.shared_difficulties),
            "storyName": week.heading,
            "weekName": week.name or week.heading,
            "weekCharacters": [
                self._figure(each) for each in (*week.figures, None, None, None)[:3]
            ],
            "weekBackground": banner.removeprefix("menu_"),
            "weekBefore": "",
            "freeplayColor": _rgb(FREEPLAY_PURPLE),
            "startUnlocked": True,
            "hiddenUntilUnlocked": False,
            "hideStoryMode": not week.in_story,
            "hideFreeplay": not week.in_freeplay,
        }

    def _figure(self, figure: Figure | None) -> str:
        if not figure or not figure.art:
            return figure.id if figure else ""
        position = FIGURE_ORIGIN - figure.corner - overhang(figure.art.first_frame, figure.scale)
        name = posixpath.basename(figure.art.name)
        root = {
            "image": self.place(figure.art, figure.path, "images/menucharacters", name),
            "scale": tidy(figure.scale),
            "position": [round(position.x), round(position.y)],
            "idle_anim": figure.idle,
            "confirm_anim": figure.confirm,
            "flipX": figure.flip,
        }
        return self.figure_id(figure, "images/menucharacters/{}.json", json_file(root))


def _by_difficulties(listing: Listing) -> Iterator[Listing]:
    """Psych offers a week's difficulties for all its songs, so songs that differ are split up."""
    week = listing.week
    runs = [
        list(songs)
        for _, songs in groupby(listing.songs, lambda song: {n.lower() for n in song.difficulties})
    ]
    if len(runs) == 1:
        yield listing
        return
    if week.in_story and listing.shared_difficulties:
        yield listing._replace(week=replace(week, in_freeplay=False))
    for songs in runs:
        yield Listing(Week(week.id, week.path, (), week.heading, week.name, in_story=False), songs)


def _object(prop: Prop, image: str) -> Json:
    kind = "square" if not prop.art else "animatedSprite" if prop.animations else "sprite"
    x, y = prop.position.pair()
    root = {
        "type": kind,
        "name": prop.name,
        **({"image": image} if prop.art else {}),
        "x": x,
        "y": y,
        "scale": prop.scale.pair(),
        "scroll": prop.scroll.pair(),
        "alpha": tidy(prop.alpha),
        "angle": tidy(prop.angle),
        "flipX": prop.flip_x,
        "flipY": prop.flip_y,
        "color": prop.color or WHITE,
        "antialiasing": not prop.pixel,
        "filters": _ANY_QUALITY,
    }
    if prop.animations:
        root["animations"] = [_animation(each) for each in prop.animations]
        root["firstAnimation"] = prop.animations[0].name
    return root
