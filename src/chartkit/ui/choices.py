"""The games and the options that the page offers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

from chartkit import Options
from chartkit.documents.source import ReadOptions
from chartkit.formats.registry import target_formats

_FUNKIN = "Friday Night Funkin'"
# The names that players look for, most wanted first. Any other format follows under its own title.
_GAMES = {
    "osu": ("osu!mania", "Stable and lazer"),
    "ssc": ("Etterna or StepMania", "Also ITGmania and OutFox"),
    "qua": ("Quaver", ""),
    "psych": ("Psych Engine", _FUNKIN),
    "vslice": ("V-Slice", f"The official {_FUNKIN}"),
    "codename": ("Codename Engine", _FUNKIN),
    "chart": ("Clone Hero", ""),
    "malody": ("Malody", ""),
    "bms": ("BMS", "beatoraja and Lunatic Rave 2"),
    "sm": ("Older StepMania", "Version 3.9 and NotITG"),
    "psych-v1": ("Psych Engine 1.0", "In the newer chart format"),
}

# The labels of the options, by group. Any other option comes last, under the words of its flag.
_GROUPS = {
    "Speed and timing": {
        "--rate": "Speed",
        "--keep-pitch": "Keep the pitch",
        "--shift": "Extra offset (ms)",
        "--sync": "Sync",
        "--snap": "Snap notes",
        "--tolerance": "Tolerance (ms)",
    },
    "Charts": {
        "--chart": "Only these charts",
        "--scroll": "Scroll effects",
        "--side": "Funkin side",
        "--extra-keys": "Extra keys",
        "--od": "osu! OD",
        "--hp": "osu! HP",
    },
    "Song details": {
        "--title": "Title",
        "--artist": "Artist",
        "--creator": "Creator",
        "--bpm": "Tempo (BPM)",
    },
    "Reading your files": {
        "--encoding": "Text encoding",
        "--keys": "Keys",
        "--track": "MIDI tracks",
    },
}
_PLACES = {flag: (group, label) for group in _GROUPS for flag, label in _GROUPS[group].items()}
# What the command line's help says of typing a command, and what that means in a form.
_REWORDING = {
    " or its number in `chartkit info`": "",
    "Give it again for": "Use a comma and a space to list",
    "repeat it": "list them with a comma and a space,",
}


class CommandOption(NamedTuple):
    """An option of `chartkit convert`, as the command line describes it."""

    flag: str
    help: str
    type: str  # Such as "float", "boolean" or "choice".
    default: object
    choices: Sequence[str]
    repeatable: bool


def describe_choices(options: Iterable[CommandOption]) -> dict[str, Any]:
    others = {
        name: (each.title, "") for name, each in target_formats().items() if name not in _GAMES
    }
    games = [
        {"name": name, "title": title, "detail": detail}
        for name, (title, detail) in (_GAMES | others).items()
    ]
    return {"games": games, "options": list(_form_fields(options))}


def _form_fields(options: Iterable[CommandOption]) -> Iterator[dict[str, Any]]:
    """The options that are fields of `Options` or `ReadOptions`. The rest are about the disk."""
    names = {*(field.name for field in fields(Options)), *ReadOptions._fields}
    order = {flag: at for at, flag in enumerate(_PLACES)}
    for option in sorted(options, key=lambda option: order.get(option.flag, len(order))):
        word = option.flag.removeprefix("--").replace("-", "_")
        spellings = (f"{word}s", word) if option.repeatable else (word, f"{word}_ms")
        if name := next(filter(names.__contains__, spellings), None):
            group, label = _PLACES.get(option.flag, ("Other", word.replace("_", " ").capitalize()))
            text = option.help
            for typed, in_form in _REWORDING.items():
                text = text.replace(typed, in_form)
            place = {"group": group, "label": label, "reading": name in ReadOptions._fields}
            yield {**option._asdict(), **place, "name": name, "help": text}
