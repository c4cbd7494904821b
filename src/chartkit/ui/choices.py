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

# In the order that they are shown. Any other option comes last, under the words of its flag.
_LABELS = {
    "--rate": "Speed",
    "--chart": "Only these charts",
    "--side": "Funkin side",
    "--extra-keys": "Extra keys",
    "--scroll": "Scroll effects",
    "--shift": "Extra offset (ms)",
    "--sync": "Sync",
    "--tolerance": "Tolerance (ms)",
    "--bpm": "Tempo (BPM)",
    "--encoding": "Text encoding",
    "--keys": "Keys",
    "--track": "MIDI tracks",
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
    order = {flag: at for at, flag in enumerate(_LABELS)}
    for option in sorted(options, key=lambda option: order.get(option.flag, len(order))):
        word = option.flag.removeprefix("--").replace("-", "_")
        for name in names & {word, f"{word}s", f"{word}_ms"}:
            text = option.help.partition(" [default")[0].replace(" in `chartkit info`", "")
            yield {
                **option._asdict(),
                "name": name,
                "label": _LABELS.get(option.flag, word.replace("_", " ").capitalize()),
                "help": text.replace("Repeatable.", "Put commas between several."),
                "reading": name in ReadOptions._fields,
            }
