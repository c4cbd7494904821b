"""What the JSON formats share: parsing with positions, schemas, and writing in a file's style."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from chartkit.documents.edits import apply_edits
from chartkit.documents.json_edits import JsonEditor
from chartkit.documents.source import ReadOptions, Source

if TYPE_CHECKING:
    from pydantic import BaseModel

_Model = TypeVar("_Model", bound="BaseModel")

Json = dict[str, Any]

HUGE = 1e12
_NUMBER_LIKE = (float, int, str)
_DECODER = json.JSONDecoder(strict=False)


def parse(source: Source) -> Json:
    """The object that a file holds. Like most engines, this ignores all after its last `}`."""
    text = source.text
    try:
        root, end = _DECODER.raw_decode(text, len(text) - len(text.lstrip()))
        if text.find("}", end) >= 0:
            raise json.JSONDecodeError("More follows the end of the chart", text, end)
    except json.JSONDecodeError as error:
        named = _with_usual_cause(error)
        cause = f"{named.msg[0].lower()}{named.msg[1:]}"
        raise source.error(f"broken JSON: {cause}", f"{named.lineno}:{named.colno}") from None
    except (RecursionError, ValueError):
        raise source.error("the JSON is nested too deeply or holds an endless number") from None
    if not isinstance(root, dict):
        raise source.error("a chart is a JSON object, in { }", 1)
    return root


def _with_usual_cause(error: json.JSONDecodeError) -> json.JSONDecodeError:
    """The error in plain words, if it is one of the slips that editing by hand leaves."""
    text = error.doc
    rest = text[error.pos :].lstrip()
    if rest.startswith(("//", "/*")):
        cause = "this is a comment, which JSON does not allow; remove it"
        return json.JSONDecodeError(cause, text, len(text) - len(rest))
    # Python points at the comma from 3.13 on, and at the bracket after it before that.
    before = text[: error.pos + rest.startswith(",")].rstrip()
    if before.endswith(",") and text[len(before) :].lstrip().startswith(("]", "}")):
        cause = "this is a trailing comma, which JSON does not allow; remove it"
        return json.JSONDecodeError(cause, text, len(before) - 1)
    if re.search(r"[0-9],[0-9]", text[max(error.pos - 2, 0) : error.pos + 1]):
        cause = "this number has a decimal comma, which JSON does not allow; write a point"
        return json.JSONDecodeError(cause, text, error.pos - 1)
    return error


def validate(model: type[_Model], data: object, source: Source, prefix: str = "") -> _Model:
    """`data` as a pydantic model, or an error that gives the JSON path of what is wrong."""
    from pydantic import ValidationError

    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        raise source.error(first["msg"], (prefix + "".join(steps)).lstrip(".") or None) from None


def dump(root: object, indent: str | None = None) -> bytes:
    separators = (",", ":") if indent is None else (",", ": ")
    return encoded(json.dumps(root, ensure_ascii=False, indent=indent, separators=separators))


def encoded(text: str) -> bytes:
    """JSON text as UTF-8. A lone surrogate, which UTF-8 cannot hold, goes back to its escape."""
    return text.encode("utf-8", "backslashreplace")


def number(value: object) -> float | None:
    """A number of a sane size, which may be written as text or a boolean; otherwise None."""
    if not isinstance(value, _NUMBER_LIKE):
        return None
    try:
        result = float(value)
    except (ValueError, OverflowError):
        return None
    return result if abs(result) < HUGE else None


def tidy(value: float) -> float:
    """`value` without the noise of float arithmetic, and with no ".0" if it is whole."""
    whole = int(value)
    return whole if whole == value else round(value, 6)


def text_of(value: object) -> str:
    """Any JSON value as text. Null is empty."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def fields_text(entry: object, *left_out: str) -> str:
    """An object's fields as text that is the same whatever their order."""
    fields = {key: value for key, value in dict_of(entry).items() if key not in left_out}
    return json.dumps(fields, sort_keys=True)


def value_of(text: str) -> object:
    """The value of `text` as JSON, or None if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def list_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def dict_of(value: object) -> Json:
    return value if isinstance(value, dict) else {}


class OriginalJson(NamedTuple):
    """A file to be written back. Parsing it again takes far less memory than keeping its tree."""

    data: bytes
    encoding: str

    @classmethod
    def of(cls, source: Source) -> OriginalJson:
        return cls(source.data, source.encoding)

    def _open(self) -> Source:
        return Source.of("", self.data, ReadOptions(self.encoding))

    @property
    def text(self) -> str:
        return self._open().text

    def parse(self) -> Json:
        """A fresh tree, which the caller may change."""
        return parse(self._open())

    def editor(self) -> JsonFileEditor:
        return JsonFileEditor(self._open())


class JsonFileEditor(JsonEditor):
    def __init__(self, source: Source) -> None:
        super().__init__(source.text)
        self._source = source

    def result(self) -> bytes:
        """The file with the edits made, in UTF-8 and without any junk that followed its end."""
        body, brace, ending = apply_edits(self.text, self.edits()).rpartition("}")
        data = encoded(body + brace + "\n" * ending.startswith("\n"))
        return data.replace(b"\n", b"\r\n") if b"\r" in self._source.data else data
