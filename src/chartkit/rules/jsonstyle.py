"""Give a rewritten JSON text the spacing and spelling of the one that it was made from."""

from __future__ import annotations

import json
import re
from functools import cache

from chartkit.rules.align import changes

_TOKEN = re.compile(r'(\s*)("(?:[^"\\]|\\.)*+"|[\w.+-]+|[^\s\0])', re.DOTALL)
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
# More than the few tokens that all notes have in common.
_ANCHOR = 8
# Past this, the tokens would take more memory than the chart. No one edits such a file by hand.
_LONGEST = 8_000_000


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*\{\s*"', text))


def restyled(old: str, new: str) -> str:
    """`new`, differing from `old` only in the values that differ."""
    if len(old) > _LONGEST:
        return _NOT_ASCII.sub(lambda char: json.dumps(char[0])[1:-1], new) if old.isascii() else new

    @cache
    def meaning(token: str) -> str:
        return token if len(token) == 1 else json.dumps(json.loads(token, strict=False))

    before, after = (_TOKEN.findall(text, 0, text.rfind("}") + 1) for text in (old, new))
    spelling = {meaning(token): token for _, token in before}
    was, now = ([meaning(token) for _, token in tokens] for tokens in (before, after))
    pieces: list[str] = []
    at = 0
    for start, end, new_start, new_end in changes(was, now, _ANCHOR):
        pieces += map("".join, before[at:start])
        fresh = after[new_start:new_end]
        spaces = before[start:end] if end - start == len(fresh) else fresh
        for (space, _), (_, token) in zip(spaces, fresh, strict=True):
            pieces.append(space + spelling.get(meaning(token), meaning(token)))
        at = end
    pieces += map("".join, before[at:])
    ending = old[old.rfind("}") + 1 :]
    return "".join(pieces) + (ending if "\0" in new[new.rfind("}") :] else ending.replace("\0", ""))
