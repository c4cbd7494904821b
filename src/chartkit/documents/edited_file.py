"""A file with edits made to it in memory. Every byte that they do not touch stays as it was."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from chartkit.documents.edits import (
    LINE,
    NO_LINE_BREAK,
    Edit,
    LineChange,
    apply_edits,
    combine_edits,
    line_changes,
    unified_diff,
)
from chartkit.documents.source import Source, Tree

# While a text is being edited, each byte that did not decode is a private-use character.
_HIDE = {0xDC00 + byte: 0x10FF00 + byte for byte in range(0x80, 0x100)}
_SHOW = {hidden: escape for escape, hidden in _HIDE.items()}
_HIDDEN = re.compile("[\U0010ff80-\U0010ffff]")
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# JSON on one line is shown an entry a line in a diff, or the change could not be seen.
_LONG_LINE = 200
_JSON_ENTRY = re.compile(r'(?s).+?(?:(?<=[\[,]) ?(?=[\[{])|(?<=[\]}],) ?(?=")|(?<=\n)|\Z)')
_PADDING = re.compile("\0+")


def is_binary(source: Source) -> bool:
    """MIDI, bare or in its RIFF wrapper, is the one kind of chart that is not text."""
    return source.data.startswith((b"MThd", b"RIFF"))


class EditedFile:
    """`draft` is the file as it stands, for a reader. The edits so far are kept as one list."""

    def __init__(self, original: Source) -> None:
        self.original = self.draft = original
        self._edits: list[Edit] = []
        self._encoding = None if is_binary(original) else _TextEncoding(original)
        if self._encoding:
            self.draft = self._with_text(self._encoding.text)

    def edit(self, edits: list[Edit] | bytes) -> bool:
        """Edit the draft's text, or give a binary file new bytes. Says whether it changed."""
        before = self.draft
        if isinstance(edits, bytes):
            self.draft = self._with_data(edits)
        else:
            self._edits = combine_edits(self._edits, before.text, edits)
            self.draft = self._with_text(apply_edits(before.text, edits))
        return self.draft.data != before.data

    def result(self) -> Source:
        """The file as it would be saved."""
        if self._encoding is None:
            return self.draft
        return self._with_data(self._encoding.encode(self._edits), self.original.encoding)

    def diff(self) -> str:
        if self._encoding is None:
            return f"Binary file {self.original.label} would change"
        text = self._encoding.text
        is_dense_json = re.match(r"\s*\{", text) and len(text) > _LONG_LINE * (text.count("\n") + 1)
        name = self.original.label
        if is_dense_json or self._encoding.has_bare_returns:  # These can only be for reading.
            line = _JSON_ENTRY if is_dense_json else LINE
            shown = unified_diff(line.findall(text), line_changes(text, self._edits, line), name)
            lines = [each for each in shown if each != NO_LINE_BREAK]
        else:
            lines = list(unified_diff(*self._encoding.exact_changes(self._edits), name))
        return _HIDDEN.sub("\ufffd", _PADDING.sub("\0...", "\n".join(lines)))

    def _with_text(self, text: str) -> Source:
        return self._with_data(text.encode("utf-8", "replace"), "utf-8")

    def _with_data(self, data: bytes, encoding: str | None = None) -> Source:
        original = self.original
        source = Source(_TreeWithFile(original, data), original.path, original.options)
        if encoding:  # For this file only: its neighbours keep their own.
            source.encoding = encoding
        return source


class _TreeWithFile(Tree):
    """A file's folder as it would be with other bytes in that file."""

    def __init__(self, source: Source, data: bytes) -> None:
        self._tree, self._path, self._data = source.tree, source.path, data

    def entries(self, folder: str) -> Mapping[str, bool]:
        return self._tree.entries(folder)

    def label(self, path: str) -> str:
        return self._tree.label(path)

    def read(self, path: str, limit: int) -> bytes:
        return self._data if path == self._path else self._tree.read(path, limit)


class _TextEncoding:
    """A text file's byte order mark, encoding and line ends."""

    def __init__(self, source: Source) -> None:
        self._mark = next((mark for mark in _BYTE_ORDER_MARKS if source.data.startswith(mark)), b"")
        name = codecs.lookup(source.encoding).name
        plain = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le"}.get(name, name)
        self._encoding = _BYTE_ORDER_MARKS.get(self._mark, plain)
        self._is_wide = self._encoding.startswith(("utf-16", "utf-32"))
        self._errors = "surrogatepass" if self._is_wide else "surrogateescape"
        self._data = source.data[len(self._mark) :]
        if self._is_wide and len(self._data) % 2:
            raise source.error(f"the file is {self._encoding} but ends in the middle of a letter")
        text = self._data.decode(self._encoding, self._errors)
        self._exact = text.translate(_HIDE) if re.search("[\udc80-\udcff]", text) else text
        self.text = self._exact.replace("\r\n", "\n").replace("\r", "\n")

    @property
    def has_bare_returns(self) -> bool:
        return self._exact.count("\r") > self._exact.count("\r\n")

    def _changes(self, edits: list[Edit]) -> Iterator[LineChange]:
        """New lines end as most of the file's do."""
        pairs = self._exact.count("\r\n")
        ends = Counter({end: self._exact.count(end) - pairs for end in "\n\r"} | {"\r\n": pairs})
        line_end = ends.most_common(1)[0][0]
        for start, end, new in line_changes(self.text, edits):
            yield LineChange(start, end, [line.replace("\n", line_end) for line in new])

    def exact_changes(self, edits: list[Edit]) -> tuple[list[str], list[LineChange]]:
        """The file's lines and the changes to them, with their line ends and byte order mark."""
        old, changes = LINE.findall(self._exact), list(self._changes(edits))
        if self._mark and old:
            if changes and changes[0].start == 0:  # The mark stays on whichever line comes first.
                _, end, new = changes[0]
                if not (end and new):
                    end, new = end + 1, new + old[end : end + 1]
                changes[0] = LineChange(0, end, ["\ufeff" + "".join(new[:1]), *new[1:]])
            old[0] = "\ufeff" + old[0]
        return old, changes

    def encode(self, edits: list[Edit]) -> bytes:
        """The edited text in bytes."""
        if self._is_wide:
            lines = list(map(self._encode, LINE.findall(self._exact)))
        else:
            lines = self._data.splitlines(keepends=True)
        pieces, at = [self._mark], 0
        for start, end, new in self._changes(edits):
            pieces += *lines[at:start], self._encode("".join(new))
            at = end
        return b"".join(pieces + lines[at:])

    def _encode(self, text: str) -> bytes:
        shown = text.translate(_SHOW) if _HIDDEN.search(text) else text
        return shown.encode(self._encoding, self._errors)
