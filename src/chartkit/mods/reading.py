"""What the three mod readers share: finding files, reading their fields, and measuring art."""

from __future__ import annotations

import posixpath
import re
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException, ElementTree

from chartkit import limits
from chartkit.documents.json_values import number, parse, text_of
from chartkit.documents.source import Source, Tree
from chartkit.errors import ChartkitError
from chartkit.mods.model import (
    WHITE,
    ZERO,
    Animation,
    Art,
    ArtKind,
    Engine,
    Icon,
    Manifest,
    Mod,
    Point,
    Todo,
    TodoKind,
)

_T = TypeVar("_T")

_DATA_BYTES = 16 * limits.MB
_LIST_ENTRIES = 2000
_FRAME_INDICES = 1_000_000
_SMALLEST_SCALE = 1e-4
# What macOS adds to archives, version control, and our own unfinished output.
_NO_PART_OF_A_MOD = ("._", "__MACOSX", ".DS_Store", ".git", ".chartkit-")
# Haxe's XML parser accepts these, so real mods have them: any text in a comment, a declaration
# that is not at the very start, and a bare ampersand.
_LOOSE_XML = re.compile(r"(?s)<!--.*?(?:-->|\Z)|<\?xml[^<>]*>|&(?!(?:amp|lt|gt|quot|apos|#\w+);)")
_PACKER_LINE = re.compile(r"(?m)^([^=\n]*)= *\d+ +\d+ +(\d{1,9}) +(\d{1,9})")
_COLOR = re.compile(r"(?i)(?:#|0x)?(?:[\da-f]{2})?([\da-f]{6})")
_COLOR_NAMES = {"black": "000000", "white": "FFFFFF", "red": "FF0000", "blue": "0000FF"}
_NO_VALUE: tuple[object, ...] = (None, 0, "", "0", "false", [], {}, [0, 0])


def color_of(value: object) -> str:
    """RRGGBB from any of the engines' spellings; empty if `value` is no colour."""
    if isinstance(value, list) and len(value) >= 3:
        return "".join(f"{min(max(int(number(part) or 0), 0), 255):02X}" for part in value[:3])
    if isinstance(value, int):
        return f"{value & 0xFFFFFF:06X}"
    text = text_of(value).strip()
    found = _COLOR.fullmatch(text)
    return found[1].upper() if found else _COLOR_NAMES.get(text.lower(), "")


class Fields:
    """A JSON object or an XML element. A bad value is reported, and its default is used.

    It remembers which keys were asked for, so that the rest can be listed as not carried.
    """

    def __init__(
        self, files: ModFiles, path: str, data: Mapping[str, Any] | Element, position: str = ""
    ) -> None:
        self.files, self.path, self.position = files, path, position
        self.element = data if isinstance(data, Element) else Element("")
        self.values = data.attrib if isinstance(data, Element) else data
        self._unread = dict(self.values)
        self._parts: list[Fields] = []

    def problem(self, key: str, message: str) -> None:
        position = f"{self.position}.{key}".strip(".")
        self.files.problems.append(Todo(TodoKind.BROKEN, message, self.path, position))

    def raw(self, key: str) -> Any:
        self._unread.pop(key, None)
        return self.values.get(key)

    def ignore(self, *keys: str, **usual: object) -> None:
        """Pass over keys that do not show in the game, and others while they are as usual."""
        for key, value in usual.items():
            if self.values.get(key) in (value, str(value), [value, value]):
                self.raw(key)
        for key in keys:
            self.raw(key)

    def unread(self) -> Iterator[str]:
        """The keys that have a value and were never asked for. Editors' own start with `_`."""
        yield from (k for k, v in self._unread.items() if v not in _NO_VALUE and k[:1] != "_")
        for part in self._parts:
            yield from part.unread()

    def _get(self, key: str, default: _T, convert: Callable[[Any], _T | None], wanted: str) -> _T:
        value = self.raw(key)
        result = default if value is None or value == "" else convert(value)
        if result is None:
            self.problem(key, f"this should be {wanted}, but is {text_of(value)[:40]}")
        return default if result is None else result

    def text(self, key: str, default: str = "") -> str:
        return self._get(
            key, default, lambda v: None if isinstance(v, list | dict) else text_of(v), "text"
        )

    def number(self, key: str, default: float = 0) -> float:
        return self._get(key, default, number, "a number")

    def scale(self, key: str = "scale") -> float:
        """A scale that offsets can be divided by."""
        return self._get(key, 1.0, _scale_of, "a number above 0")

    def flag(self, key: str, default: bool = False) -> bool:
        spellings = {"true": True, "false": False, "1": True, "0": False}
        return self._get(
            key, default, lambda v: spellings.get(text_of(v).strip().lower()), "true or false"
        )

    def color(self, key: str, default: str = "") -> str:
        return self._get(key, default, lambda value: color_of(value) or None, "a colour")

    def point(self, key: str, default: Point = ZERO) -> Point:
        """A pair of numbers, or one number for both."""
        return self._get(key, default, _point_of, "two numbers")

    def xy(self, x_key: str = "x", y_key: str = "y", default: Point = ZERO) -> Point:
        return Point(self.number(x_key, default.x), self.number(y_key, default.y))

    def without_offsets(self, animations: Sequence[Animation]) -> tuple[Animation, ...]:
        """A prop's animations. Its position holds the first one's offset, and others are named."""
        if moved := [each.name for each in animations if each.offset != animations[0].offset]:
            prop = self.text("name") or "a prop"
            self.files.not_modelled(self.path, [f"the offset of {prop}'s {n}" for n in moved])
        return tuple(replace(each, offset=ZERO) for each in animations)

    def look(self) -> dict[str, Any]:
        """The fields of a prop that all three engines spell alike."""
        return {
            "alpha": self.number("alpha", 1),
            "angle": self.number("angle"),
            "flip_x": self.flag("flipX"),
            "flip_y": self.flag("flipY"),
            "color": self.color("color", WHITE),
        }

    def items(self, key: str) -> list[Any]:
        found: list[Any] = self._get(
            key, [], lambda v: v if isinstance(v, list) else None, "a list"
        )
        limits.check(len(found), _LIST_ENTRIES, f"entries in {key}")
        return found

    def indices(self, key: str) -> tuple[int, ...]:
        """Frame numbers, as a list or in Codename's spelling, `2..12,0,1`."""
        return self._get(key, (), self._indices_of, "frame numbers")

    def _indices_of(self, value: object) -> tuple[int, ...] | None:
        found: list[int] = []
        for part in value if isinstance(value, list) else text_of(value).strip(" ,").split(","):
            ends = [number(end) for end in text_of(part).split("..", 1)]
            if ends[0] is None or ends[-1] is None:
                return None
            first, last = int(ends[0]), int(ends[-1])
            self.files.count_indices(abs(last - first) + 1)
            found += range(first, last + 1) if first <= last else range(first, last - 1, -1)
        return tuple(found)

    def _part(self, data: Mapping[str, Any] | Element, step: str) -> Fields:
        self._parts.append(
            Fields(self.files, self.path, data, f"{self.position}.{step}".strip("."))
        )
        return self._parts[-1]

    def part(self, key: str) -> Fields:
        empty: dict[str, Any] = {}
        return self._part(
            self._get(key, empty, lambda v: v if isinstance(v, dict) else None, "an object"), key
        )

    def parts(self, key: str) -> Iterator[Fields]:
        """The objects in a JSON list."""
        for index, item in enumerate(self.items(key)):
            if isinstance(item, dict):
                yield self._part(item, f"{key}[{index}]")
            else:
                self.problem(f"{key}[{index}]", "this should be an object, in { }")

    def children(self, *tags: str) -> Iterator[Fields]:
        """The XML elements that have one of these tags. Any others count as unread."""
        limits.check(len(self.element), _LIST_ENTRIES, "elements")
        for index, child in enumerate(self.element):
            if child.tag in tags:
                yield self._part(child, f"{child.tag}[{index}]")
            else:
                self._unread[f"<{child.tag}>"] = True


def _scale_of(value: object) -> float | None:
    scale = number(value)
    return scale if scale and scale >= _SMALLEST_SCALE else None


def _point_of(value: object) -> Point | None:
    parts = value[:2] if isinstance(value, list) else [value, value]
    numbers = [each for each in map(number, parts) if each is not None]
    return Point(*numbers) if len(numbers) == 2 else None


class ModFiles:
    """The files of one mod, found in any letter case. Nothing outside the mod can be named."""

    def __init__(self, tree: Tree, root: str) -> None:
        self.tree, self.root = tree, root
        self.problems: list[Todo] = []
        self.unmodelled: list[Todo] = []
        self.paths = sorted(self._walk(""))
        self._by_folded = {path.casefold(): path for path in self.paths}
        self._art: dict[tuple[str, bool], Art] = {}
        self._indices = 0

    def _walk(self, folder: str) -> Iterator[str]:
        with self.reporting(folder):
            limits.check(folder.count("/"), limits.FOLDER_DEPTH, "folders deep")
            for name, is_folder in self.tree.entries(self._in_tree(folder)).items():
                path = posixpath.join(folder, name)
                if name.startswith(_NO_PART_OF_A_MOD):
                    continue
                if not self.tree.is_link(self._in_tree(path)):
                    yield from self._walk(path) if is_folder else [path]
                elif is_folder:
                    self.problems.append(Todo(TodoKind.FILE, "this link was not followed", path))
                else:  # Opening a link refuses one that leads out of the source.
                    with self.reporting(path), self.tree.stream(self._in_tree(path)):
                        yield path

    def _in_tree(self, path: str) -> str:
        return posixpath.join(self.root, path).rstrip("/")

    @property
    def folder_name(self) -> str:
        return posixpath.basename(self.root)

    def find(self, *paths: str) -> str:
        """The first of these that the mod has, as it spells it; empty if it has none."""
        folded = (posixpath.normpath(path.replace("\\", "/")).casefold() for path in paths)
        return next(filter(None, map(self._by_folded.get, folded)), "")

    def under(self, folder: str, suffix: str = "") -> dict[str, str]:
        """The files below a folder that end in `suffix`, by their path from it without that."""
        start = len(folder) + 1
        return {
            path[start : len(path) - len(suffix)]: path
            for path in self.paths
            if path[:start].lower() == f"{folder.lower()}/" and path.lower().endswith(suffix)
            if not posixpath.basename(path).startswith(".")
        }

    @contextmanager
    def reporting(self, path: str) -> Iterator[None]:
        """Turn an error into a problem of `path`, and go on after the block."""
        try:
            yield
        except ChartkitError as error:
            self.problems.append(Todo(TodoKind.BROKEN, error.message, path, error.position))

    def count_indices(self, count: int) -> None:
        limits.check(self._indices + count, _FRAME_INDICES, "frame numbers")
        self._indices += count

    def source(self, path: str, limit: int = _DATA_BYTES) -> Source:
        return Source.of(path, self.tree.read(self._in_tree(path), limit))

    def lines(self, path: str) -> list[str]:
        """The entries of a list file."""
        with self.reporting(path):
            lines = map(str.strip, self.source(path).text.split("\n") if path else ())
            return [line for line in lines if line and not line.startswith("#")]
        return []

    def _xml(self, path: str) -> Element:
        source = self.source(path)
        text = _LOOSE_XML.sub(
            lambda m: "&amp;" if m[0] == "&" else "\n" * m[0].count("\n"), source.text
        )
        try:
            return ElementTree.fromstring(text)
        except ParseError as error:
            line, column = error.position
            raise source.error(
                f"broken XML: {ErrorString(error.code)}", f"{line}:{column + 1}"
            ) from None
        except (DefusedXmlException, UnicodeError):
            raise source.error("the XML declares entities, which are never expanded") from None

    def load(self, path: str, read: Callable[[Fields], _T]) -> _T | None:
        """What `read` makes of a JSON or XML file. None if it is absent or broken."""
        with self.reporting(path):
            if path:
                is_xml = path.lower().endswith(".xml")
                fields = Fields(self, path, self._xml(path) if is_xml else parse(self.source(path)))
                result = read(fields)
                self.not_modelled(path, list(fields.unread()))
                return result
        return None

    def load_all(
        self, folder: str, suffix: str, read: Callable[[str, Fields], _T]
    ) -> dict[str, _T]:
        """The same for each file below a folder, by id."""
        loaded = {
            name: self.load(path, lambda fields, name=name: read(name, fields))  # type: ignore[misc]
            for name, path in self.under(folder, suffix).items()
        }
        return {name: each for name, each in loaded.items() if each is not None}

    def not_modelled(self, path: str, settings: Sequence[str]) -> None:
        if settings:
            message = f"these settings were left out: {', '.join(dict.fromkeys(settings))}"
            self.unmodelled.append(Todo(TodoKind.SETTING, message, path))

    def picture(self, name: str, folders: Sequence[str] = ("images",)) -> Art:
        return self._find_art(name, folders, is_atlas=False)

    def atlas(self, name: str, folders: Sequence[str] = ("images",)) -> Art:
        return self._find_art(name, folders, is_atlas=True)

    def _find_art(self, name: str, folders: Sequence[str], *, is_atlas: bool) -> Art:
        name = name.replace("\\", "/").strip("/")
        endings = (".png", ".xml", ".txt", "/Animation.json") if is_atlas else (".png",)
        stems = [posixpath.normpath(posixpath.join(folder, name)) for folder in folders]
        stem = next((s for s in stems if self.find(*(s + ending for ending in endings))), stems[0])
        if (stem, is_atlas) not in self._art:
            files = {ending: path for ending in endings if (path := self.find(stem + ending))}
            self._art[stem, is_atlas] = self._described(name, stem, files)
        return self._art[stem, is_atlas]

    def _described(self, name: str, stem: str, files: dict[str, str]) -> Art:
        if "/Animation.json" in files:
            inside = {f"/{each}": path for each, path in self.under(stem).items()}
            return Art(name, ArtKind.ANIMATE, inside)
        frames: dict[str, Point] = {}
        if path := files.get(".xml"):
            files.pop(".txt", None)
            with self.reporting(path):
                frames = {
                    e.get("name", ""): _frame_size(e) for e in self._xml(path).iter("SubTexture")
                }
            return Art(name, ArtKind.SPARROW, files, frames)
        if path := files.get(".txt"):
            with self.reporting(path):
                lines = _PACKER_LINE.findall(self.source(path).text)
                frames = {frame.strip(): Point(int(w), int(h)) for frame, w, h in lines}
            return Art(name, ArtKind.PACKER, files, frames)
        return Art(name, ArtKind.IMAGE, files)

    def size(self, art: Art) -> Point | None:
        """The size of a picture, or of an atlas's first frame."""
        if art.kind is not ArtKind.IMAGE:
            return art.first_frame if art.frames else None
        with self.reporting(path := art.files.get(".png", "")):
            header = b""
            if path:
                with self.tree.stream(self._in_tree(path)) as file:
                    header = file.read(24)
            if len(header) == 24 and header.startswith(b"\x89PNG"):
                return Point(*struct.unpack(">II", header[16:]))
        return None

    def unmeasured(self, path: str, what: str) -> None:
        message = f"{what} may be out of place, since its picture could not be measured"
        self.unmodelled.append(Todo(TodoKind.CHECK, message, path))

    def icon(self, name: str) -> Icon:
        art = self.picture(f"icons/{name}")
        return Icon(art, (self.size(art) or ZERO).y)

    def mod(self, engine: Engine, manifest: Manifest, difficulty_folder: str, **parts: Any) -> Mod:
        """The mod that these parts make, with all that was reported while they were read."""
        labels = self.under(f"images/{difficulty_folder}", ".png")
        return Mod(
            engine,
            manifest,
            difficulty_art={name: self.picture(f"{difficulty_folder}/{name}") for name in labels},
            files=tuple(self.paths),
            problems=tuple(dict.fromkeys(self.problems)),
            unmodelled=tuple(dict.fromkeys(self.unmodelled)),
            **parts,
        )


def _frame_size(frame: Element) -> Point:
    is_trimmed = "frameX" in frame.attrib and "frameWidth" in frame.attrib
    keys = ("frameWidth", "frameHeight") if is_trimmed else ("width", "height")
    width, height = (number(frame.get(key)) or 0 for key in keys)
    is_turned = not is_trimmed and frame.get("rotated") == "true"
    return Point(height, width) if is_turned else Point(width, height)


def in_listed_order(found: Mapping[str, _T], listed: Sequence[str]) -> list[_T]:
    """The values whose key is listed, in the list's order, and then the others."""
    ranks = {name.casefold(): rank for rank, name in reversed(list(enumerate(listed)))}
    return [
        found[key] for key in sorted(found, key=lambda key: ranks.get(key.casefold(), len(listed)))
    ]
