"""Printing. Text from charts is shown as text, and can never act on the terminal."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import typer

from chartkit.words import diff_lines

if TYPE_CHECKING:
    from rich.progress import Progress

CLEAN, FINDINGS, FAILED = 0, 1, 2
_DIFF_COLOURS = {"-": "red", "+": "green", "@": "cyan"}

# Control characters, those that reverse the direction of text, and bytes of a broken file name.
_UNSAFE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def plain(text: object) -> str:
    """`text` on one line, with the control characters that a terminal would obey escaped."""
    shown = str(text)
    return shown if shown.isprintable() else re.sub(_UNSAFE, lambda c: ascii(c[0])[1:-1], shown)


def say(text: str = "", *, tag: str = "", colour: str | None = None, err: bool = False) -> None:
    """Print one line, after a `tag` in `colour`. Results go to stdout; errors take `err`."""
    stream = sys.stderr if err else sys.stdout
    tag = plain(tag)
    with printing():
        if colour and stream.isatty() and not os.environ.get("NO_COLOR"):
            typer.echo(typer.style(tag, fg=colour, bold=True) + plain(text), file=stream)
        else:
            print(tag + plain(text), file=stream)


@contextmanager
def printing() -> Iterator[None]:
    """End the run cleanly if the report's pipe is closed or its disk is full."""
    try:
        yield
    except OSError as error:
        # Python flushes stdout again as it exits, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        with suppress(OSError):
            print(f"error: the report could not be printed: {error.strerror}", file=sys.stderr)
        sys.exit(FAILED)


def say_error(error: object) -> None:
    with printing():
        sys.stdout.flush()
    say(f" {error}", tag="error:", colour="red", err=True)


def say_json(document: object) -> None:
    import json  # Most runs have no use for it.

    # All ASCII, so that it survives any console's encoding.
    with printing():
        print(json.dumps(document, indent=2 if sys.stdout.isatty() else None))


def say_diff(diff: str) -> None:
    if sys.stdout.isatty():
        for line in diff_lines(diff):
            say(tag=line.expandtabs(4), colour=_DIFF_COLOURS.get(line[:1]))
        return
    # Tabs and line ends are kept, and Windows may not change them, so that the diff can be applied.
    pieces = re.split(r"(\t|\r?\n)", diff + "\n")
    pieces[::2] = map(plain, pieces[::2])
    with printing():
        sys.stdout.flush()
        sys.stdout.buffer.write("".join(pieces).encode())


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, gap: bool = True) -> None:
    """Print aligned columns. A heading that starts with "<" is set to the left.

    A rich table takes a millisecond a row, and timing tables run to tens of thousands.
    """
    from rich.cells import cell_len

    lines = [[heading.lstrip("<") for heading in headings], *([*map(plain, row)] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    if gap:
        say()
    for number, cells in enumerate(lines):
        padded = (
            cell + space if heading.startswith("<") else space + cell
            for heading, cell, width in zip(headings, cells, widths, strict=True)
            for space in [" " * (width - cell_len(cell))]
        )
        text = "  " + "  ".join(padded).rstrip()
        say(text if number else "", tag="" if number else text, colour=None if number else "reset")


@contextmanager
def progress(label: str) -> Iterator[tuple[Callable[[int], None] | None, Callable[..., None]]]:
    """Functions to set a bar's total, and to advance it by one or to a given place.

    It shows on a terminal, for a pack.
    """
    if not sys.stderr.isatty():
        yield None, lambda done=None: None
        return
    bar: Progress | None = None

    def set_total(total: int) -> None:
        nonlocal bar
        if total > 1:
            bar = bar or _new_bar(label)
            bar.update(bar.task_ids[0], total=total)
            bar.start()

    def advance(done: float | None = None) -> None:
        if bar:
            before = bar.tasks[0].completed
            after = before + 1 if done is None else max(done, before)
            bar.update(bar.task_ids[0], completed=after, refresh=int(after * 4) != int(before * 4))

    try:
        yield set_total, advance
    finally:
        if bar:
            bar.stop()


def _new_bar(label: str) -> Progress:
    from rich.console import Console  # It takes longer to import than one song takes to convert.
    from rich.progress import MofNCompleteColumn, Progress

    # It is drawn only when asked, since a drawing thread must not be running when workers fork.
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=sys.stdout.isatty(),
    )
    bar.add_task(label)
    return bar
