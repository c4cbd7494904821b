"""How Psych and each of its forks say what type a note is. Types go by Psych's names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from chartkit.documents.json_values import Json, list_of, text_of
from chartkit.documents.source import Source
from chartkit.formats.funkin.common import HURT_NOTE
from chartkit.model import Fault, Kind, Notice

ALT_ANIMATION = "Alt Animation"
NUMBERED_TYPES = ("", ALT_ANIMATION, "Hey!", HURT_NOTE, "GF Sing", "No Animation")
_MOST_NAMES = 8

# Why a note may not be what it was read as. Each follows the word "notes".
_SCRIPTED = (
    "were read as notes to hit, but only the mod's scripts say if they should be hit or avoided"
)
_NO_TYPE_FILE = (
    "were read as notes to hit, since their files in the mod's data/arrow types were not found; "
    "they may be notes to avoid"
)
_FIRE = (
    "in lanes 8-15 were read as Tricky's fire notes, which must not be hit "
    "(use --keys if the chart is for more keys)"
)
_NUMBERED = (
    "have a number for a type, and were read as Psych numbers them; Andromeda's 2 is a mine, "
    "and in Forever every number is an alternate animation"
)


class NoteType(NamedTuple):
    name: str = ""
    kind: Kind | None = None  # A roll, or a mine that is never held. Otherwise the length decides.
    doubt: str = ""  # Why this reading is a guess, if it is one.


# It takes the fourth and fifth elements of a note, and how many times its lane has wrapped round.
TypeReader = Callable[[object, object, int], NoteType]


def type_name(value: object) -> str:
    """The name that a tuple's fourth element stands for. True is the first numbered type."""
    if isinstance(value, int | float) and value in range(len(NUMBERED_TYPES)):
        return NUMBERED_TYPES[int(value)]
    return text_of(value) if isinstance(value, str | int | float) else ""


def scripted(name: str) -> NoteType:
    """A fork's type of this name. Any that Psych lacks is the work of a script."""
    if name in ("default", "normal"):
        return NoteType()
    return NoteType(name, doubt="" if name in NUMBERED_TYPES else _SCRIPTED)


def psych_type(fourth: object, fifth: object, rounds: int) -> NoteType:
    return NoteType(type_name(fourth))


def legacy_type(fourth: object, fifth: object, rounds: int) -> NoteType:
    """Nothing in such a chart says which engine's numbers it uses. All agree on 0 and 1."""
    is_unclear = isinstance(fourth, int | float) and fourth > 1
    return NoteType(type_name(fourth), doubt=_NUMBERED if is_unclear else "")


def named_types(*mines: str) -> Callable[[Json, Source], TypeReader]:
    """Psych's types, in a fork that has further names for a note that must not be hit."""

    def read(fourth: object, fifth: object, rounds: int) -> NoteType:
        name = type_name(fourth)
        return scripted(HURT_NOTE if name in mines else name)

    return lambda body, source: read


def leather_types(body: Json, source: Source) -> TypeReader:
    """The fourth element is who sings, and the fifth names a file that says whether to hit."""

    @cache
    def named(name: str) -> NoteType:
        if name in ("hurt", "death"):
            return NoteType(HURT_NOTE)
        if name in ("", "default", "caution"):
            return NoteType("" if name == "default" else name)
        paths = (f"{up}arrow types/{name}.txt" for up in ("../../", "../", ""))
        file = next(filter(None, map(source.neighbour, paths)), None)
        if file is None:
            return NoteType(name, doubt=_NO_TYPE_FILE)
        should_hit = file.text.strip().partition("\n")[0].rpartition(":")[2].strip().lower()
        if should_hit == "false":
            return NoteType(HURT_NOTE)
        return NoteType(name, doubt="" if should_hit == "true" else _SCRIPTED)

    def read(fourth: object, fifth: object, rounds: int) -> NoteType:
        if isinstance(fourth, str) and fourth.lower() == HURT_NOTE.lower():
            return NoteType(HURT_NOTE)
        return named(fifth if isinstance(fifth, str) else "")

    return read


def yoshi_types(body: Json, source: Source) -> TypeReader:
    """The lane picks an entry of `noteTypes`, which is `Name` or `Mod:Name`."""
    names = [text_of(name) for name in list_of(body.get("noteTypes"))] or [""]

    def read(fourth: object, fifth: object, rounds: int) -> NoteType:
        name = names[rounds % len(names)]
        if name.rpartition(":")[2] not in ("", "Default Note"):
            return scripted(name)
        # Psych's editor keeps Yoshi's fields in a chart that it has given types of its own.
        return scripted(type_name(fourth) if isinstance(fourth, str | bool) else "")

    return read


def andromeda_types(body: Json, source: Source) -> TypeReader:
    def read(fourth: object, fifth: object, rounds: int) -> NoteType:
        if fourth == 2:
            return NoteType(HURT_NOTE, Kind.MINE)
        is_own = isinstance(fourth, int | float) and fourth > 2
        found = scripted(text_of(fourth) if is_own else type_name(fourth))
        return found._replace(kind=Kind.ROLL) if fifth is True else found

    return read


def tricky_types(body: Json, source: Source) -> TypeReader:
    def read(fourth: object, fifth: object, rounds: int) -> NoteType:
        return NoteType(HURT_NOTE, Kind.MINE, _FIRE) if rounds else legacy_type(fourth, fifth, 0)

    return read


def listed(names: Sequence[str]) -> str:
    """The first few of some names from a file, for a message."""
    shown = ", ".join(name[:40] for name in names[:_MOST_NAMES])
    return shown + (", ..." if len(names) > _MOST_NAMES else "")


def doubt_notices(counts: Counter[NoteType], position: str) -> Iterator[Notice]:
    """One notice for each reason to doubt some notes, with their number and their types."""
    for doubt in dict.fromkeys(found.doubt for found in counts):
        types = [found for found in counts if found.doubt == doubt]
        names = listed(sorted({found.name for found in types}))
        message = f"notes {doubt} ({sum(counts[found] for found in types):,}, as {names})"
        yield Notice(Fault.GUESSED_TYPE, message, position)
