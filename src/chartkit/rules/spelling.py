"""How a file spells its text in bytes, so that a fix changes the text and nothing else."""

from __future__ import annotations

import codecs
import re
from collections import Counter

from chartkit.formats.source import Source
from chartkit.rules.align import changes
from chartkit.rules.jsonstyle import is_json, restyled

# While a text is being fixed, each byte that did not decode is a private-use character.
_HIDE = {0xDC00 + byte: 0x10FF00 + byte for byte in range(0x80, 0x100)}
_SHOW = {hidden: escape for escape, hidden in _HIDE.items()}
_HIDDEN = re.compile("[\U0010ff80-\U0010ffff]")
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Spelling:
    """A text file's byte order mark, encoding and line ends."""

    def __init__(self, source: Source) -> None:
        self._mark = next((mark for mark in _MARKS if source.data.startswith(mark)), b"")
        name = codecs.lookup(source.encoding).name
        plain = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le"}.get(name, name)
        self._encoding = _MARKS.get(self._mark, plain)
        self._is_wide = self._encoding.startswith(("utf-16", "utf-32"))
        self._errors = "surrogatepass" if self._is_wide else "surrogateescape"
        self._data = source.data[len(self._mark) :]
        if self._is_wide and len(self._data) % 2:
            raise source.error(f"the file is {self._encoding} but ends in the middle of a letter")
        text = self._data.decode(self._encoding, self._errors)
        self._exact = text.translate(_HIDE) if re.search("[\udc80-\udcff]", text) else text
        self.text = self._exact.replace("\r\n", "\n").replace("\r", "\n")

    def spell(self, text: str) -> bytes:
        """`text` in bytes. Each line that the file has already keeps the very bytes that it had."""
        if is_json(self.text):
            text = restyled(self.text, text)
        return self._mark + b"".join(self._spliced(text))

    def _encode(self, text: str) -> bytes:
        shown = text.translate(_SHOW) if _HIDDEN.search(text) else text
        return shown.encode(self._encoding, self._errors)

    def _spliced(self, text: str) -> list[bytes]:
        pairs = self._exact.count("\r\n")
        ends = Counter({end: self._exact.count(end) - pairs for end in "\n\r"} | {"\r\n": pairs})
        end = ends.most_common(1)[0][0]
        if self._encode(self.text.replace("\n", end)) == self._data:
            return [self._encode(text.replace("\n", end))]
        # The line ends are mixed, or the encoding has two spellings for some letter.
        raw = self._data.splitlines(keepends=True)
        if self._is_wide:
            raw = [self._encode(line) for line in _LINE.findall(self._exact)]
        old, new = _LINE.findall(self.text), _LINE.findall(text)
        pieces: list[bytes] = []
        at = 0
        for start, stop, new_start, new_stop in changes(old, new):
            pieces += raw[at:start]
            pieces.append(self._encode("".join(new[new_start:new_stop]).replace("\n", end)))
            at = stop
        return pieces + raw[at:]
