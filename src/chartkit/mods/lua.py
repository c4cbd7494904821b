"""The props that a Psych stage script declares, and a script that declares given props.

A script is parsed and never run. Only calls with constant arguments are taken, at the top level or
in `onCreate` and `onCreatePost`. Every other statement is reported by its line.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from chartkit import limits
from chartkit.documents.json_values import number, text_of, tidy
from chartkit.errors import ReadError
from chartkit.mods.model import (
    ONE,
    WHITE,
    ZERO,
    Animation,
    Point,
    Prop,
    Slot,
    Spot,
    Todo,
    TodoKind,
    overhang,
)
from chartkit.mods.reading import ModFiles, color_of

if TYPE_CHECKING:
    from tree_sitter import Node

_SCRIPT_BYTES = limits.MB // 4
_LONGEST_TEXT = 1000
_LINES_SHOWN = 8
_GROUPS = {Slot.GIRLFRIEND: "gfGroup", Slot.OPPONENT: "dadGroup", Slot.PLAYER: "boyfriendGroup"}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_KEYWORDS = {"true": True, "false": False, "nil": None}
_FLAGS = {"flipX": "flip_x", "flipY": "flip_y"}


class _NotConstantError(Exception):
    """A statement's effect cannot be known without running the game."""


@dataclass
class _Sprite:
    prop: Prop
    size: Point = ONE  # Of a rectangle.
    hitbox_scale: Point = ONE  # The scale when its hitbox was last updated.
    is_drawn: bool = True


def _number(value: object) -> float:
    if (result := number(value)) is None:
        raise _NotConstantError
    return result


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _operands(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code)) if code.isdecimal() else {"n": "\n", "t": "\t"}.get(code, code)


class StageScript:
    """Follows a script's constant statements, to learn what they put on the stage."""

    def __init__(self, files: ModFiles, path: str, layers: Sequence[Prop | Spot]) -> None:
        self._files, self._path = files, path
        self._spots = {_GROUPS[each.slot]: each for each in layers if isinstance(each, Spot)}
        self._sprites: dict[str, _Sprite] = {}
        self._order: list[str] = []
        for layer in layers:
            tag = _GROUPS[layer.slot] if isinstance(layer, Spot) else layer.name
            if isinstance(layer, Prop):
                tag += f" {len(self._order)}" if tag in self._sprites or tag in self._spots else ""
                self._sprites[tag] = _Sprite(layer, hitbox_scale=layer.scale)
            self._order.append(tag)
        self._constants: dict[str, object] = {
            "lowQuality": False,
            "screenWidth": 1280,
            "screenHeight": 720,
        }
        self._callbacks: dict[str, Node | None] = {}
        self._skipped: set[int] = set()
        self._calls: dict[str, Callable[..., object]] = {
            "makeLuaSprite": self._make_sprite,
            "makeAnimatedLuaSprite": self._make_animated,
            "makeGraphic": self._make_graphic,
            "addAnimationByPrefix": self._add_by_prefix,
            "luaSpriteAddAnimationByPrefix": self._add_by_prefix,
            "addAnimationByIndices": self._add_by_indices,
            "addAnimationByIndicesLoop": partial(self._add_by_indices, loop=True),
            "playAnim": self._play,
            "objectPlayAnimation": self._play,
            "luaSpritePlayAnimation": self._play,
            "scaleObject": self._scale,
            "scaleLuaSprite": self._scale,
            "setGraphicSize": self._set_size,
            "updateHitbox": self._update_hitbox,
            "setScrollFactor": self._set_scroll,
            "setLuaSpriteScrollFactor": self._set_scroll,
            "setBlendMode": lambda tag, blend="": self._change(tag, blend=text_of(blend).lower()),
            "setProperty": self._set_property,
            "setObjectCamera": self._set_camera,
            "addLuaSprite": self._add,
            "getObjectOrder": self._order.index,
            "setObjectOrder": self._move,
            "getColorFromHex": color_of,
            "precacheImage": lambda *args: None,
            "close": lambda *args: None,
        }

    def layers(self) -> list[Prop | Spot]:
        """The stage's layers once the script has set it up."""
        with self._files.reporting(self._path):
            self._follow(self._parse())
            for name in ("onCreate", "onCreatePost"):
                self._follow(self._callbacks.pop(name, None))
            self._report()
        sprites = {tag: each for tag, each in self._sprites.items() if each.is_drawn}
        shown = (tag for tag in self._order if tag in sprites or tag in self._spots)
        return [self._spots.get(tag) or self._finished(sprites[tag]) for tag in shown]

    def _parse(self) -> Node:
        import tree_sitter
        import tree_sitter_lua

        text = self._files.source(self._path, _SCRIPT_BYTES).text
        parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_lua.language()))
        node = root = parser.parse(text.encode(errors="replace")).root_node
        while inner := next((child for child in node.children if child.has_error), None):
            node = inner
        if root.has_error:
            raise ReadError(
                "this Lua script is broken, so no props were taken from it",
                position=node.start_point[0] + 1,
            )
        return root

    def _report(self) -> None:
        left = [name for name, body in self._callbacks.items() if _operands(body)]
        if lines := sorted(self._skipped):
            more = f" and {len(lines) - _LINES_SHOWN} more" if len(lines) > _LINES_SHOWN else ""
            listed = ", ".join(map(str, lines[:_LINES_SHOWN]))
            left.append(f"line{'s' if len(lines) > 1 else ''} {listed}{more}")
        if left:
            message = (
                "only the props that this script places in a fixed way were converted; "
                f"rewrite {', '.join(left)}"
            )
            self._files.unmodelled.append(Todo(TodoKind.SCRIPT, message, self._path))

    def _follow(self, block: Node | None) -> None:
        for statement in _operands(block):
            try:
                self._statement(statement)
            except (
                _NotConstantError,
                LookupError,
                TypeError,
                ValueError,
                ArithmeticError,
                RecursionError,
            ):
                # These include an unknown function, variable or sprite, and wrong arguments.
                self._skipped.add(statement.start_point[0] + 1)

    def _statement(self, node: Node) -> None:
        field = node.child_by_field_name
        if node.type == "function_declaration":
            self._callbacks[_text(field("name"))] = field("body")
        elif node.type == "variable_declaration":
            self._follow(node)
        elif node.type == "assignment_statement":
            names, values = map(_operands, _operands(node))
            try:
                found = [self._value(value) for value in values]
            finally:
                for name in names:
                    self._constants.pop(_text(name), None)
            self._constants.update(zip(map(_text, names), found, strict=False))
        elif node.type == "if_statement":
            for branch in (node, *node.children_by_field_name("alternative")):
                part = branch.child_by_field_name
                if not (condition := part("condition")) or self._is_true(condition):
                    self._follow(part("consequence") or part("body"))
                    break
        elif node.type not in ("empty_statement", "variable_list"):
            self._value(node)

    def _is_true(self, node: Node) -> bool:
        value = self._value(node)
        return value is not None and value is not False

    def _value(self, node: Node) -> Any:
        operands, sign = _operands(node), _text(node.child_by_field_name("operator"))
        match node.type:
            case "number":
                text = _text(node).lower()
                return _number(int(text, 16) if text.startswith("0x") else text)
            case "string":
                content = _text(node.child_by_field_name("content"))
                is_raw = _text(node).startswith("[")
                return content if is_raw else re.sub(r"(?s)\\([0-9]{1,3}|.)", _unescaped, content)
            case "true" | "false" | "nil":
                return _KEYWORDS[node.type]
            case "identifier":
                return self._constants[_text(node)]
            case "parenthesized_expression":
                return self._value(operands[0])
            case "table_constructor":
                return [_number(self._value(_operands(each)[-1])) for each in operands]
            case "unary_expression" if sign == "not":
                return not self._is_true(operands[0])
            case "unary_expression" if sign == "-":
                return -_number(self._value(operands[0]))
            case "binary_expression":
                return _combined(sign, *map(self._value, operands))
            case "function_call":
                call = self._calls[_text(node.child_by_field_name("name"))]
                return call(*map(self._value, _operands(node.child_by_field_name("arguments"))))
        raise _NotConstantError

    def _change(self, tag: str, **changes: Any) -> None:
        self._sprites[tag].prop = replace(self._sprites[tag].prop, **changes)

    def _make_sprite(
        self, tag: str, image: object = None, x: object = 0, y: object = 0, *_: object
    ) -> None:
        if not isinstance(tag, str) or tag in self._spots:
            raise _NotConstantError
        art = self._files.picture(text_of(image)) if image else None
        prop = Prop(tag, art, Point(_number(x or 0), _number(y or 0)))
        if tag in self._sprites and tag in self._order:
            self._order.remove(tag)
        self._sprites[tag] = _Sprite(prop, is_drawn=art is not None)

    def _make_animated(self, tag: str, image: object, *rest: object) -> None:
        self._make_sprite(tag, image, *rest)
        self._change(tag, art=self._files.atlas(text_of(image)))

    def _make_graphic(
        self, tag: str, width: object = 256, height: object = 256, color: object = WHITE
    ) -> None:
        self._change(tag, art=None, color=color_of(color) or WHITE)
        self._sprites[tag].size = Point(_number(width), _number(height))
        self._sprites[tag].is_drawn = True

    def _add_by_prefix(
        self, tag: str, name: str, prefix: str, fps: object = 24, loop: object = True
    ) -> None:
        self._add_by_indices(tag, name, prefix, [], fps, loop)

    def _add_by_indices(
        self,
        tag: str,
        name: str,
        prefix: str,
        frames: object,
        fps: object = 24,
        loop: object = False,
    ) -> None:
        listed = frames if isinstance(frames, list) else text_of(frames).strip(" ,").split(",")
        self._files.count_indices(len(listed) + 1)
        indices = tuple(int(_number(each)) for each in listed)
        added = Animation(text_of(name), text_of(prefix), _number(fps), bool(loop), indices)
        self._change(tag, animations=(*self._sprites[tag].prop.animations, added))

    def _play(self, tag: str, name: str, *_: object) -> None:
        animations = self._sprites[tag].prop.animations
        self._change(tag, animations=tuple(sorted(animations, key=lambda each: each.name != name)))

    def _scale(self, tag: str, x: object, y: object, update_hitbox: object = True) -> None:
        self._change(tag, scale=Point(_number(x), _number(y)))
        if update_hitbox:
            self._update_hitbox(tag)

    def _set_size(
        self, tag: str, width: object, height: object = 0, update_hitbox: object = True
    ) -> None:
        if not (size := self._size(self._sprites[tag])):
            raise _NotConstantError
        x, y = _number(width) / size.x, _number(height) / size.y
        self._scale(tag, x or y, y or x, update_hitbox)

    def _update_hitbox(self, tag: str) -> None:
        self._sprites[tag].hitbox_scale = self._sprites[tag].prop.scale

    def _set_scroll(self, tag: str, x: object, y: object) -> None:
        self._change(tag, scroll=Point(_number(x), _number(y)))

    def _set_property(self, target: str, value: object, *_: object) -> None:
        tag, _dot, name = text_of(target).partition(".")
        prop = self._sprites[tag].prop
        if name in ("alpha", "angle"):
            self._change(tag, **{name: _number(value)})
        elif name in _FLAGS:
            self._change(tag, **{_FLAGS[name]: bool(value)})
        elif name in ("x", "y"):
            self._change(tag, position=replace(prop.position, **{name: _number(value)}))
        elif name in ("scale.x", "scale.y"):
            self._change(tag, scale=replace(prop.scale, **{name[-1]: _number(value)}))
        elif name == "antialiasing":
            self._change(tag, pixel=not value)
        elif name == "visible":
            self._change(tag, alpha=(prop.alpha or 1) if value else 0)
        elif name == "color":
            self._change(
                tag, color=color_of(int(value) if isinstance(value, float) else value) or WHITE
            )
        else:
            raise _NotConstantError

    def _set_camera(self, tag: str, camera: str = "game") -> None:
        if text_of(camera).lower() not in ("game", "camgame"):
            self._sprites[
                tag
            ].is_drawn = False  # It belongs to the HUD, and is no part of the stage.
            raise _NotConstantError

    def _add(self, tag: str, in_front: object = False) -> None:
        if tag not in self._order:
            behind = min(map(self._order.index, self._spots))
            self._move(tag, len(self._order) if in_front else behind)

    def _move(self, tag: str, place: object) -> None:
        if tag not in self._sprites and tag not in self._spots:
            raise _NotConstantError
        index = max(int(_number(place)), 0)
        if tag in self._order:
            self._order.remove(tag)
        self._order.insert(index, tag)

    def _size(self, sprite: _Sprite) -> Point | None:
        return self._files.size(sprite.prop.art) if sprite.prop.art else sprite.size

    def _finished(self, sprite: _Sprite) -> Prop:
        """The prop by its corner. A scale that came with no new hitbox was about the centre."""
        prop = sprite.prop
        if prop.scale != sprite.hitbox_scale:
            if not (size := self._size(sprite)):
                self._files.unmeasured(self._path, f"the prop {prop.name}")
            moved = overhang(size or ZERO, sprite.hitbox_scale) - overhang(size or ZERO, prop.scale)
            prop = replace(prop, position=prop.position + moved)
        return prop if prop.art else replace(prop, scale=prop.scale * sprite.size)


def _combined(sign: str, left: object, right: object) -> object:
    if sign in ("==", "~="):
        return (left == right) == (sign == "==")
    if sign != "..":
        return _number(_ARITHMETIC[sign](_number(left), _number(right)))
    text = "".join(
        each if isinstance(each, str) else str(tidy(_number(each))) for each in (left, right)
    )
    if len(text) > _LONGEST_TEXT:
        raise _NotConstantError
    return text


def _call(function: str, *arguments: str | float) -> str:
    return f"{function}({', '.join(map(_literal, arguments))})"


def _literal(value: str | float) -> str:
    if not isinstance(value, str):
        return text_of(value if isinstance(value, bool) else tidy(value))
    return "'" + re.sub(r"[\x00-\x1f\\']", lambda found: f"\\{ord(found[0]):03}", value) + "'"


def stage_script(layers: Sequence[Prop | Spot], image_of: Callable[[Prop], str]) -> str:
    """A script that builds the props in every version of Psych. Their names must differ."""
    lines: list[str] = []
    slots_ahead = [layer.slot for layer in layers if isinstance(layer, Spot)]
    for layer in layers:
        if isinstance(layer, Spot):
            slots_ahead.remove(layer.slot)
            continue
        lines += [
            *_prop_calls(layer, image_of(layer)),
            _call("addLuaSprite", layer.name, not slots_ahead),
        ]
        if 0 < len(slots_ahead) < len(Slot):
            # Taking the prop from the back moves the character down by one place.
            group = _call("getObjectOrder", _GROUPS[slots_ahead[0]])
            lines.append(f"setObjectOrder({_literal(layer.name)}, {group} - 1)")
    return "".join(["function onCreate()\n", *(f"\t{line}\n" for line in lines), "end\n"])


def _prop_calls(prop: Prop, image: str) -> Iterator[str]:
    tag = prop.name
    yield _call(
        "makeAnimatedLuaSprite" if prop.animations else "makeLuaSprite",
        tag,
        image,
        *prop.position.pair(),
    )
    for each in prop.animations:
        start = (tag, each.name, each.prefix)
        if each.indices:
            function = "addAnimationByIndicesLoop" if each.loop else "addAnimationByIndices"
            yield _call(function, *start, ",".join(map(str, each.indices)), round(each.fps))
        else:
            yield _call("addAnimationByPrefix", *start, round(each.fps), each.loop)
    if not prop.art:
        yield _call("makeGraphic", tag, 1, 1, prop.color)
    elif prop.color != WHITE:
        yield f"setProperty({_literal(f'{tag}.color')}, {_call('getColorFromHex', prop.color)})"
    if prop.scale != ONE:
        yield _call("scaleObject", tag, *prop.scale.pair())
    if prop.scroll != ONE:
        yield _call("setScrollFactor", tag, *prop.scroll.pair())
    if prop.blend:
        yield _call("setBlendMode", tag, prop.blend)
    for name, value, usual in (
        ("alpha", prop.alpha, 1),
        ("angle", prop.angle, 0),
        ("flipX", prop.flip_x, False),
        ("flipY", prop.flip_y, False),
        ("antialiasing", not prop.pixel, True),
    ):
        if value != usual:
            yield _call("setProperty", f"{tag}.{name}", value)
