"""Options that several commands share, and loading the one chart that some of them work on."""

import os
import re
from typing import Annotated

import typer

import chartkit
from chartkit.documents.text import safe_name
from chartkit.errors import ChartkitError
from chartkit.model import Chart, Song

_TIME = re.compile(r"(-?)(?:([0-9]{1,4}):)?([0-9]{1,9}(?:\.[0-9]*)?)")

From = Annotated[
    str | None,
    typer.Option(
        "--from", metavar="FORMAT", help="Read the files as this format, instead of detecting it."
    ),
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
        "--keys",
        metavar="N",
        help="How many lanes to spread plain MIDI music over, or how many keys each side of a "
        "Funkin chart has.",
    ),
]
Tracks = Annotated[
    list[str] | None,
    typer.Option(
        "--track",
        metavar="NAME",
        help="The MIDI track to use, by number or name. Give it again for more tracks.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist already.")]
ShowDiff = Annotated[
    bool, typer.Option("--diff", help="Show what fixing would change, and write nothing.")
]
NoBackup = Annotated[
    bool, typer.Option("--no-backup", help="Do not keep a fixed file's original as NAME.bak.")
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        "-j",
        min=1,
        metavar="N",
        help="How many songs to work on at once. By default, one for each processor core.",
    ),
]

OneSong = Annotated[
    str, typer.Argument(metavar="PATH", help="A chart, lyrics, a song folder or an archive.")
]
OneChart = Annotated[
    str | None,
    typer.Option(
        "--chart",
        metavar="NAME",
        help="The chart, by its name or number in `chartkit info`. The default is the hardest.",
    ),
]
Dest = Annotated[
    str | None,
    typer.Argument(
        metavar="[DEST]",
        help="A file or a folder. If you leave it out, the output goes beside PATH.",
    ),
]
Output = Annotated[
    str | None, typer.Option("--output", "-o", metavar="DEST", help="Another way to give DEST.")
]


def parse_time(text: str, option: str) -> float:
    """Milliseconds, from a number of them or from minutes and seconds."""
    match = _TIME.fullmatch(text.strip())
    if not match:
        raise ChartkitError(f"{option} must be milliseconds, or a time such as 1:30")
    sign, minutes, rest = match.groups()
    time_ms = (int(minutes) * 60 + float(rest)) * 1000 if minutes else float(rest)
    return -time_ms if sign else time_ms


def destination(dest: str | None, output: str | None, suffixes: tuple[str, ...]) -> str | None:
    """DEST however it was given, once it is known to be a folder or a file of the right kind."""
    if dest and output:
        raise chartkit.ChartkitError("give DEST or --output, not both")
    dest = dest or output
    if dest and not _is_folder(dest) and not dest.lower().endswith(suffixes):
        raise chartkit.ChartkitError(f"the name must end in {' or '.join(suffixes)}", dest)
    return dest


def _is_folder(dest: str) -> bool:
    return os.path.isdir(dest) or not os.path.splitext(dest)[1]


def output_path(source: str, dest: str | None, song: Song, named: "Chart | None", end: str) -> str:
    """`dest` if it is a file, or else a name made of the source's, a `named` chart's and `end`."""

    if dest and not _is_folder(dest):
        return dest
    # A pattern stands for the file that it matched, and "." for the folder's real name.
    source = os.path.normpath(source if os.path.exists(source) else song.path)
    if os.path.basename(source) in (os.curdir, os.pardir):
        source = os.path.abspath(source)
    folder, name = os.path.split(source)
    stem = name if os.path.isdir(source) else os.path.splitext(name)[0]
    label = f" [{safe_name(named.label)}]" if named else ""
    return os.path.join(dest or folder, stem + label + end)
