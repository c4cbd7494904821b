"""`chartkit diff`."""

from typing import Annotated

import typer

import chartkit
from chartkit.cli.convert import Side, Sync
from chartkit.cli.options import Encoding, Json, Keys, Tracks
from chartkit.cli.terminal import CLEAN, FINDINGS, say, say_json
from chartkit.differences import ChartDiff, Difference
from chartkit.words import clock, counted

_MOST_PLACES = 5


def diff(
    first: Annotated[str, typer.Argument(metavar="A", help="A chart, song folder or archive.")],
    second: Annotated[
        str, typer.Argument(metavar="B", help="The one to compare it with, in any format.")
    ],
    chart: Annotated[
        list[str] | None,
        typer.Option(
            "--chart",
            metavar="NAME",
            help="Compare only this chart, by its name or number in either song. Give it "
            "again for more charts.",
        ),
    ] = None,
    side: Annotated[
        Side | None,
        typer.Option("--side", help="The Funkin side to compare. `both` joins them as 8 keys."),
    ] = None,
    tolerance: Annotated[
        float,
        typer.Option(
            "--tolerance",
            metavar="MS",
            help="How many milliseconds apart two notes may be and still count as the same.",
        ),
    ] = 2.0,
    sync: Annotated[
        Sync,
        typer.Option(
            "--sync",
            help="`game` compares what is heard in each game. `off` compares the files' times.",
        ),
    ] = Sync.game,
    show_all: Annotated[
        bool, typer.Option("--all", help="List every difference, instead of a few of each kind.")
    ] = False,
    keys: Keys = None,
    track: Tracks = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Compare two charts, in any formats, by what is played.

    Names the notes added, removed, moved or changed in length, a different tempo, and a constant
    offset or a drift. Exits with 0 if the two play alike, and with 1 if they do not.

    Examples:
      chartkit diff song.osu song.sm
      chartkit diff old.ssc new.ssc --chart Hard
    """
    try:
        result = chartkit.diff(
            first, second, charts=chart or (), side=side.value if side else None,
            tolerance_ms=tolerance, encoding=encoding, keys=keys, tracks=track or (),
            sync=sync.value,
        )  # fmt: skip
    except chartkit.ChartkitError as error:
        if as_json:
            say_json({"first": first, "second": second, "error": str(error)})
        raise
    if as_json:
        say_json({**result.as_json(), "error": None})
    else:
        for pair in result.charts:
            _show_pair(pair, show_all)
        for difference in result.lyrics:
            _show(difference, show_all, indent="")
        for warning in result.warnings:
            say(f" {warning}", tag="note:", colour="cyan")
        alike = "have the same times" if sync is Sync.off else "play the same"
        say(f"{first} and {second} {alike if result.same else 'differ'}.")
    raise typer.Exit(CLEAN if result.same else FINDINGS)


def _show_pair(pair: ChartDiff, show_all: bool) -> None:
    names = " / ".join(dict.fromkeys(filter(None, (pair.first, pair.second))))
    text = counted(pair.notes, "note")
    if pair.same and pair.first and pair.second:
        text += f", all within {pair.worst_ms:.2f} ms"
    say(f" {text}", tag=f"{names}:", colour="green" if pair.same else "yellow")
    for difference in pair.differences:
        _show(difference, show_all, indent="  ")


def _show(difference: Difference, show_all: bool, indent: str) -> None:

    say(indent + difference.message)
    shown = difference.places[: None if show_all else _MOST_PLACES]
    for time_ms, lane, detail in shown:
        parts = (clock(time_ms), "" if lane is None else f"lane {lane + 1}", detail)
        say(f"{indent}  " + "  ".join(filter(None, parts)))
    if rest := len(difference.places) - len(shown):
        say(f"{indent}  ... and {rest:,} more (see --all)")
