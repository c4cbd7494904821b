"""Options that several commands share."""

import re
from typing import Annotated

import typer

from chartkit.errors import ChartkitError

_TIME = re.compile(r"(-?)(?:([0-9]{1,4}):)?([0-9]{1,9}(?:\.[0-9]*)?)")

From = Annotated[
    str | None,
    typer.Option("--from", metavar="FORMAT", help="Read as this format, whatever it looks like."),
]
Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding",
        metavar="NAME",
        help="The text encoding, such as cp932, if names come out wrong.",
    ),
]
Keys = Annotated[
    int | None,
    typer.Option(
        "--keys", metavar="N", help="Lanes for plain MIDI music, or keys a side of a Funkin fork."
    ),
]
Tracks = Annotated[
    list[str] | None,
    typer.Option(
        "--track", metavar="NAME", help="The MIDI track to use, by number or name. Repeatable."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist already.")]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", min=1, metavar="N", help="Songs to work on at once. [default: all cores]"
    ),
]


def parse_time(text: str, option: str) -> float:
    """Milliseconds, from a number of them or from minutes and seconds."""
    match = _TIME.fullmatch(text.strip())
    if not match:
        raise ChartkitError(f"{option} must be milliseconds, or a time such as 1:30")
    sign, minutes, rest = match.groups()
    time_ms = (int(minutes) * 60 + float(rest)) * 1000 if minutes else float(rest)
    return -time_ms if sign else time_ms
