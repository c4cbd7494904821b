"""What the JSON formats share: parsing with positions, schemas, and writing in a file's style."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any, TypeVar

from chartkit.formats.source import Source

if TYPE_CHECKING:
    from pydantic import BaseModel

_Model = TypeVar("_Model", bound="BaseModel")


def parse(source: Source) -> dict[str, Any]:
    """The object that a file holds. NUL padding after it is ignored."""
    try:
        root = json.loads(source.text.rstrip("\0 \t\n"), strict=False)
    except json.JSONDecodeError as error:
        cause = f"{error.msg[0].lower()}{error.msg[1:]}"
        raise source.error(f"broken JSON: {cause}", f"{error.lineno}:{error.colno}") from None
    except (RecursionError, ValueError):
        raise source.error("the JSON is nested too deeply or holds an endless number") from None
    if not isinstance(root, dict):
        raise source.error("a chart is a JSON object, in { }", 1)
    return root


def validate(model: type[_Model], data: object, source: Source, prefix: str = "") -> _Model:
    """`data` as a pydantic model, or an error that gives the JSON path of what is wrong."""
    from pydantic import ValidationError

    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        raise source.error(first["msg"], (prefix + "".join(steps)).lstrip(".") or None) from None


def indent_of(text: str) -> str | None:
    """The indent that a JSON text uses; None if it is all on one line."""
    found = re.match(r"\s*\{[ \t]*\n+([ \t]*)", text)
    return found[1] if found else None


def dump(root: object, indent: str | None = None) -> bytes:
    separators = (",", ":") if indent is None else (",", ": ")
    text = json.dumps(root, ensure_ascii=False, indent=indent, separators=separators)
    # A lone surrogate, which JSON can spell and UTF-8 cannot, goes back to its escape.
    return text.encode("utf-8", "backslashreplace")
