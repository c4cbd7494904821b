"""What the commands that work on one chart share."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

import chartkit

if TYPE_CHECKING:
    from chartkit import Chart, Song

OneSong = Annotated[
    str, typer.Argument(metavar="PATH", help="A chart, lyrics, a song folder or an archive.")
]
OneChart = Annotated[
    str | None,
    typer.Option(
        "--chart",
        metavar="NAME",
        help="The chart, by its name or number in `chartkit info`. [default: the hardest]",
    ),
]
Dest = Annotated[
    str | None,
    typer.Argument(
        metavar="[DEST]", help="A file or a folder. Without it, output goes beside PATH."
    ),
]
Output = Annotated[
    str | None, typer.Option("--output", "-o", metavar="DEST", help="Another way to give DEST.")
]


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


def output_path(
    source: str, dest: str | None, song: "Song", named: "Chart | None", end: str
) -> str:
    """`dest` if it is a file, or else a name made of the source's, a `named` chart's and `end`."""
    from chartkit.formats.text import safe_name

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
