"""Read and write a Codename Engine mod, apart from its charts.

With g for `x` and `y`, s for `scale` and F for the size of the atlas's first frame, Codename draws
a frame at g - (s - 1)F/2 - s times its offset, and aims the camera at g + F/2 + `camx` and `camy`.
"""

from __future__ import annotations

import configparser
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, groupby, takewhile
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from chartkit.documents.json_values import parse, text_of, tidy
from chartkit.documents.text import one_line, unbroken, utf8
from chartkit.errors import ReadError
from chartkit.mods.model import (
    CAMERA_LEADS,
    ONE,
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
    Week,
    WeekSong,
    atlas_with,
    likely_slot,
    overhang,
)
from chartkit.mods.psych import FIGURE_ORIGIN
from chartkit.mods.reading import Fields, ModFiles, color_of, in_listed_order
from chartkit.mods.writing import Listing, ModWriter, Role, with_unique_props

MANIFEST = "data/config/modpack.ini"

_WEEK_LIST, _FREEPLAY_LIST = "data/weeks/weeks.txt", "data/config/freeplaySonglist.txt"
_SLOT_TAGS = {Slot.GIRLFRIEND: "girlfriend", Slot.OPPONENT: "dad", Slot.PLAYER: "boyfriend"}
_SLOTS = {tag: slot for slot, tag in _SLOT_TAGS.items()}
_SLOTS |= {
    "gf": Slot.GIRLFRIEND,
    "opponent": Slot.OPPONENT,
    "bf": Slot.PLAYER,
    "player": Slot.PLAYER,
}
_SOLID_TAGS = ("solid", "box")
_LAYER_TAGS = (*_SLOTS, *_SOLID_TAGS, "sprite", "spr", "sparrow")
# Codename leads the camera from the girlfriend as it does from the opponent. Psych does not.
_EXTRA_LEADS = {
    Slot.GIRLFRIEND: CAMERA_LEADS[Slot.OPPONENT],
    Slot.OPPONENT: ZERO,
    Slot.PLAYER: ZERO,
}


def read(files: ModFiles) -> Mod:
    icons = files.under("images/icons", ".png")
    lists = files.find(_WEEK_LIST), files.find(_FREEPLAY_LIST, "data/freeplaySonglist.txt")
    return files.mod(
        Engine.CODENAME,
        _manifest(files),
        "menus/storymenu/difficulties",
        weeks=tuple(_weeks(files, *map(files.lines, lists))),
        week_lists=lists,
        characters=files.load_all("data/characters", ".xml", _character),
        stages=files.load_all("data/stages", ".xml", _stage),
        icons={name.removesuffix("/icon"): files.icon(name) for name in reversed(icons)},
    )


def _manifest(files: ModFiles) -> Manifest:
    ini = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    with files.reporting(path := files.find(MANIFEST)):
        # An indented line is a setting of its own, and settings may come before any section.
        lines = map(str.strip, files.source(path).text.split("\n") if path else ())
        try:
            ini.read_file(["[Flags]", *lines])
        except configparser.ParsingError as error:
            raise ReadError("this line is not a setting", position=error.errors[0][0] - 1) from None
    values = {
        key.removeprefix("mod_"): _ini_value(value or "")
        for section in ini.sections()
        for key, value in ini[section].items()
    }
    name, description, author, version, icon, _ = (
        values.pop(key, "")
        for key in ("name", "description", "author", "version", "icon", "api_version")
    )
    files.not_modelled(path, [key.upper() for key, value in values.items() if value])
    art = files.picture(icon.removesuffix(".png"), ("images", ""))
    return Manifest(
        name, path, description, (author,) if author else (), version, art if icon else None
    )


def _ini_value(text: str) -> str:
    """A value without its quotes, and without a comment after it."""
    quoted = re.match(r"""(["'])(.*?)\1\s*(?:[#;]|$)""", text)
    return quoted[2] if quoted else re.split(r"(?:^|\s)[#;]\s", text)[0].strip()


def _weeks(files: ModFiles, story: Sequence[str], freeplay: Sequence[str]) -> Iterator[Week]:
    """The weeks, and one more for the songs that only Freeplay lists."""
    folders = [
        path.partition("/")[0] for path in files.under("songs") if "/charts/" in path.lower()
    ]
    unlisted = {name.lower(): name for name in freeplay or folders}
    in_freeplay, in_story = set(unlisted), {name.lower() for name in story}
    has_story_list = bool(files.find(_WEEK_LIST))
    weeks = files.load_all("data/weeks/weeks", ".xml", _week)
    # Weeks that Story Mode does not list follow in the order of their songs in Freeplay.
    by_song = {song.name.lower(): name for name, week in weeks.items() for song in week.songs}
    later = [by_song[name] for name in unlisted if name in by_song and has_story_list]
    for week in in_listed_order(weeks, [*story, *later]):
        names = [song.name.lower() for song in week.songs]
        unlisted = {key: name for key, name in unlisted.items() if key not in names}
        yield replace(
            week,
            in_story=not has_story_list or week.id.lower() in in_story,
            in_freeplay=any(name in in_freeplay for name in names),
        )
    if unlisted:
        songs = tuple(_song(files, name) for name in unlisted.values())
        path = files.find(_FREEPLAY_LIST, "data/freeplaySonglist.txt")
        yield Week("freeplay", path, songs, in_story=False)


def _song(files: ModFiles, name: str) -> WeekSong:
    with files.reporting(path := files.find(f"songs/{name}/meta.json")):
        meta = parse(files.source(path)) if path else {}
        return WeekSong(name, text_of(meta.get("icon")), color_of(meta.get("color")))
    return WeekSong(name)


def _week(name: str, fields: Fields) -> Week:
    files, parts = fields.files, list(fields.children("song", "difficulty"))
    titles = [(each.element.text or "").strip() for each in parts if each.element.tag == "song"]
    return Week(
        name,
        fields.path,
        tuple(_song(files, title) for title in titles if title),
        heading=fields.text("name"),
        difficulties=tuple(each.text("name") for each in parts if each.element.tag == "difficulty"),
        title_art=files.picture(f"menus/storymenu/weeks/{fields.text('sprite', name)}"),
        color=fields.color("bgColor", WEEK_YELLOW),
        figures=tuple(_figure(files, each.strip()) for each in fields.text("chars").split(",")[:3]),
    )


def _figure(files: ModFiles, name: str) -> Figure | None:
    def read_figure(fields: Fields) -> Figure:
        art = files.atlas(
            fields.text("sprite", f"menus/storymenu/characters/{fields.text('name', name)}")
        )
        prefixes = {each.name: each.prefix for each in _animations(fields)}
        corner, flip = FIGURE_ORIGIN - fields.xy(), fields.flag("flipX")
        idle, confirm = prefixes.get("idle", ""), prefixes.get("confirm", "")
        return Figure(name, fields.path, art, corner, fields.scale(), flip, idle, confirm)

    if name in ("", "none", "null"):
        return None
    return files.load(files.find(f"data/weeks/characters/{name}.xml"), read_figure) or Figure(name)


def _animations(fields: Fields, scale: Point = ONE) -> Iterator[Animation]:
    for each in fields.children("anim"):
        each.ignore("type", "forced")
        timing = each.number("fps", 24), each.flag("loop"), each.indices("indices")
        yield Animation(each.text("name"), each.text("anim"), *timing, each.xy() * scale)


def _character(name: str, fields: Fields) -> Character:
    files, sprite = fields.files, f"characters/{fields.text('sprite', name)}"
    sheets = takewhile(lambda art: art.files, (files.atlas(f"{sprite}/{n}") for n in count(1)))
    atlases = tuple(sheets) or (files.atlas(sprite),)
    scale, position, is_player = fields.scale(), fields.xy(), fields.flag("isPlayer")
    frame = atlases[0].first_frame
    animations = tuple(
        replace(a, atlas=atlas_with(a, atlases)) for a in _animations(fields, ONE * scale)
    )
    camera = (
        position
        + fields.xy("camx", "camy")
        + frame * (0.5 if fields.flag("centercam", True) else 0)
    )

    def mirrored(animation: Animation) -> Animation:
        """In the other slot, left and right swap, and each frame is mirrored about F's centre."""
        width = (atlases[animation.atlas].frame_of(animation) or frame).x
        offset = replace(animation.offset, x=scale * (width - frame.x) - animation.offset.x)
        swapped = re.sub(
            "(?<=^sing)(LEFT|RIGHT)",
            lambda m: "RIGHT" if m[0] == "LEFT" else "LEFT",
            animation.name,
        )
        return replace(animation, name=swapped, offset=offset)

    own = position, animations
    other = position * Point(-1, 1), tuple(map(mirrored, animations))
    poses = {}
    for slot, lead in _EXTRA_LEADS.items():
        place, played = own if is_player == (slot is Slot.PLAYER) else other
        poses[slot] = Pose(place - overhang(frame, scale), camera + lead, played)
    fields.ignore("isGF")
    return Character(
        name,
        fields.path,
        atlases,
        poses,
        likely_slot(name, (), is_player),
        scale=scale,
        flip=fields.flag("flipX"),
        pixel=not fields.flag("antialiasing", True),
        sing_steps=fields.number("holdTime", 4),
        dance_beats=fields.number("interval") or None,
        icon=fields.text("icon", name),
        color=fields.color("color"),
        game_over=fields.text("gameOverChar"),
    )


def _pair(fields: Fields, key: str, default: Point = ONE) -> Point:
    """A value such as `scale`, which `scalex` and `scaley` override."""
    return fields.xy(f"{key}x", f"{key}y", fields.point(key, default))


def _stage(name: str, fields: Fields) -> Stage:
    layers: dict[object, Prop | Spot] = {}
    for outer in fields.children(*_LAYER_TAGS, "high-memory"):
        for each in outer.children(*_LAYER_TAGS) if outer.element.tag == "high-memory" else [outer]:
            each.ignore(zoomfactor=1, spacingx=20)
            if slot := _SLOTS.get(each.element.tag):
                stock = Spot.stock(slot)
                each.ignore(scale=1, scalex=1, scaley=1)
                place, camera = each.xy(default=stock.position), each.xy("camxoffset", "camyoffset")
                layers[slot] = Spot(
                    slot,
                    place,
                    camera,
                    _pair(each, "scroll", stock.scroll),
                    each.number("alpha", 1),
                )
            else:
                layers[each] = _prop(each, fields.text("folder"))
    layers |= {slot: Spot.stock(slot) for slot in Slot if slot not in layers}
    fields.ignore("folder")
    return Stage(
        name, fields.path, fields.number("zoom", 1.05), tuple(layers.values()), fields.text("name")
    )


def _prop(fields: Fields, folder: str) -> Prop:
    files, name, kind = fields.files, fields.text("name"), fields.text("type", "loop").lower()
    scale, position = _pair(fields, "scale"), fields.xy()
    animations = list(_animations(fields, scale))[
        :: -1 if kind == "loop" else 1
    ]  # The last one plays.
    is_solid = fields.element.tag in _SOLID_TAGS
    art = None if is_solid else files.atlas(posixpath.join(folder, fields.text("sprite", name)))
    if art and art.frames and not animations:
        animations = [Animation("idle", "", loop=kind == "loop")]
    if not fields.flag("updateHitbox") and scale != ONE:
        size = files.size(art) if art else fields.xy("width", "height")
        if not size:
            files.unmeasured(fields.path, f"the prop {name}")
        position -= overhang(size or ZERO, scale)
    beats = fields.number(
        "interval", fields.number("beatInterval", 1 if len(animations) > 1 else 2)
    )
    return Prop(
        name,
        art,
        position - (animations[0].offset if animations else ZERO),
        scale * fields.xy("width", "height") if is_solid else scale,
        _pair(fields, "scroll"),
        **fields.look(),
        pixel=not fields.flag("antialiasing", True),
        animations=fields.without_offsets(animations),
        dance_beats=beats if kind == "beat" else 0,
    )


def _element(tag: str, parent: Element | None = None, /, **values: str | float | None) -> Element:
    """An element with the attributes that are not None."""
    spelled = {
        key: _xml_text(text_of(value if isinstance(value, str | bool) else tidy(round(value, 4))))
        for key, value in values.items()
        if value is not None
    }
    return Element(tag, spelled) if parent is None else SubElement(parent, tag, spelled)


def _xml_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "", unbroken(text))


def _xml_file(root: Element, doctype: str) -> bytes:
    indent(root, "\t")
    return utf8(f"<!DOCTYPE codename-engine-{doctype}>\n{tostring(root, 'unicode')}\n")


def _add_animation(parent: Element, animation: Animation, scale: float = 1, **more: str) -> None:
    runs = [
        [n for _, n in run]
        for _, run in groupby(enumerate(animation.indices), lambda p: p[1] - p[0])
    ]
    indices = ",".join(f"{run[0]}..{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    offset, timing = animation.offset * (1 / scale), {"fps": animation.fps, "loop": animation.loop}
    names = {"name": animation.name, "anim": animation.prefix}
    _element(
        "anim", parent, **names, x=offset.x, y=offset.y, **timing, indices=indices or None, **more
    )


def _pair_values(key: str, pair: Point) -> dict[str, float]:
    return {key: pair.x} if pair.x == pair.y else {f"{key}x": pair.x, f"{key}y": pair.y}


class CodenameWriter(ModWriter):
    character_path = "data/characters/{}.xml"
    icon_path = "images/icons/{}"
    difficulty_path = "images/menus/storymenu/difficulties/{}"

    def manifest(self, manifest: Manifest) -> None:
        values = {
            "NAME": manifest.name,
            "DESCRIPTION": manifest.description,
            "AUTHOR": ", ".join(manifest.authors),
            "VERSION": manifest.version or "1.0.0",
            "ICON": self.place(manifest.icon, manifest.path, name="modicon")
            if manifest.icon
            else "",
        }
        quoted = {key: one_line(text).replace('"', "'") for key, text in values.items() if text}
        lines = [
            "[Common]",
            *(f'{key}="{text}"' for key, text in quoted.items()),
            "API_VERSION=1",
            "",
        ]
        self.files[MANIFEST] = utf8("\n".join(lines))

    def _sprite(self, character: Character, atlases: Sequence[Art]) -> str:
        folder, name = "images/characters", atlases[0].name.removeprefix("characters/")
        if len(atlases) == 1:
            return self.place(atlases[0], character.path, folder, name)
        sheets = [
            self.place(art, character.path, folder, f"{character.id}-sheets/{n}")
            for n, art in enumerate(atlases, 1)
        ]
        return posixpath.dirname(sheets[0])

    def character(self, role: Role) -> bytes:
        character, pose = role.character, role.character.poses[role.slot]
        atlases, animations = self.playable(role)
        frame, scale = atlases[0].first_frame, character.scale
        beats = character.dance_beats
        interval = None if beats is None else max(round(beats), 1)
        if interval != beats:
            self.lacks("an idle rhythm that is not a whole number of beats", character.path)
        position = pose.corner + overhang(frame, scale)
        camera = pose.camera - position - frame * 0.5 - _EXTRA_LEADS[role.slot]
        root = _element(
            "character",
            sprite=self._sprite(character, atlases),
            x=position.x,
            y=position.y,
            camx=camera.x,
            camy=camera.y,
            scale=scale,
            isPlayer=role.slot is Slot.PLAYER,
            flipX=character.flip,
            antialiasing=not character.pixel,
            holdTime=character.sing_steps,
            interval=interval,
            icon=role.icon,
            color=f"#{character.color}" if character.color else None,
            gameOverChar=role.game_over or None,
        )
        for animation in animations:
            _add_animation(root, animation, scale)
        return _xml_file(root, "character")

    def stage(self, stage: Stage) -> None:
        root = _element("stage", name=stage.name or stage.id, zoom=stage.zoom)
        for layer in with_unique_props(stage, _SLOT_TAGS):
            shared = {"x": layer.position.x, "y": layer.position.y, "alpha": layer.alpha}
            shared |= _pair_values("scroll", layer.scroll)
            if isinstance(layer, Spot):
                camera = {"camxoffset": layer.camera.x, "camyoffset": layer.camera.y}
                _element(_SLOT_TAGS[layer.slot], root, **shared, **camera)
            else:
                self._add_prop(root, layer, shared, stage.path)
        self.files[f"data/stages/{stage.id}.xml"] = _xml_file(root, "stage")

    def _add_prop(self, root: Element, prop: Prop, shared: dict[str, float], owner: str) -> None:
        if prop.blend:
            self.lacks(f"the blend mode of the prop {prop.name}", owner)
        if not prop.art:
            size = {"width": round(prop.scale.x), "height": round(prop.scale.y)}
            _element(
                "solid",
                root,
                name=prop.name,
                color=f"#{prop.color}",
                **size,
                **shared,
                angle=prop.angle,
            )
            return
        sprite = _element(
            "sprite",
            root,
            name=prop.name,
            sprite=self.place(prop.art, owner),
            **shared,
            **_pair_values("scale", prop.scale),
            updateHitbox=True,
            angle=prop.angle or None,
            flipX=prop.flip_x or None,
            flipY=prop.flip_y or None,
            color=f"#{prop.color}" if prop.color != WHITE else None,
            antialiasing=not prop.pixel,
            type="beat"
            if prop.dance_beats
            else "loop"
            if prop.art.kind is not ArtKind.IMAGE
            else None,
            beatInterval=max(round(prop.dance_beats), 1) if prop.dance_beats else None,
        )
        for animation in prop.animations[:: 1 if prop.dance_beats else -1]:
            _add_animation(sprite, animation)

    def weeks(self, listings: Sequence[Listing]) -> None:
        for listing in listings:
            week = listing.week
            if week.title_art:
                self.copy(week.title_art, f"images/menus/storymenu/weeks/{week.id}", week.path)
            if week.banner:
                self.lacks("a picture as a week's banner", week.path)
            figures = ",".join(map(self._figure, week.figures)) or None
            root = _element(
                "week", name=week.heading, sprite=week.id, chars=figures, bgColor=f"#{week.color}"
            )
            for song in listing.songs:
                SubElement(root, "song").text = _xml_text(song.id)
            for name in listing.shared_difficulties:
                _element("difficulty", root, name=name)
            self.files[f"data/weeks/weeks/{week.id}.xml"] = _xml_file(root, "week")
        story = [week.id for week, _ in listings if week.in_story]
        freeplay = dict.fromkeys(
            s.id for week, songs in listings if week.in_freeplay for s in songs
        )
        self.files[_WEEK_LIST] = utf8("\n".join(story or ["# No week is shown in Story Mode."]))
        self.files[_FREEPLAY_LIST] = utf8("\n".join(freeplay))

    def _figure(self, figure: Figure | None) -> str:
        if not figure or not figure.art:
            return figure.id if figure else "none"
        name = f"menus/storymenu/characters/mod/{figure.id}"
        offset, sprite = (
            FIGURE_ORIGIN - figure.corner,
            self.place(figure.art, figure.path, name=name),
        )
        root = _element(
            "char", sprite=sprite, x=offset.x, y=offset.y, scale=figure.scale, flipX=figure.flip
        )
        _add_animation(root, Animation("idle", figure.idle, loop=True))
        if figure.confirm:
            _add_animation(root, Animation("confirm", figure.confirm), type="none")
        return self.figure_id(
            figure, "data/weeks/characters/{}.xml", _xml_file(root, "week-character")
        )
