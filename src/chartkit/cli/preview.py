"""`chartkit preview`."""

from typing import Annotated, Literal

import typer

import chartkit
from chartkit.cli import options
from chartkit.cli.options import Force, From, Json, Keys, OneChart, OneSong, Output, Tracks
from chartkit.cli.terminal import say, say_json
from chartkit.model import Side
from chartkit.play.game import choose_chart
from chartkit.preview import draw_preview, other_side
from chartkit.preview.png import png_size
from chartkit.songs.saving import save_file
from chartkit.words import counted


def preview(
    path: OneSong,
    dest: options.Dest = None,
    output: Output = None,
    chart: OneChart = None,
    side: Annotated[
        Literal["player", "opponent", "both"] | None,
        typer.Option("--side", help="The Funkin side to draw. The default is both."),
    ] = None,
    png: Annotated[
        bool, typer.Option("--png", help="Save a PNG, as a DEST that ends in .png does.")
    ] = False,
    no_lint: Annotated[
        bool,
        typer.Option(
            "--no-lint", help="Do not mark or list the faults that `chartkit lint` finds."
        ),
    ] = False,
    from_format: From = None,
    keys: Keys = None,
    track: Tracks = None,
    encoding: options.Encoding = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Draw a whole chart as an SVG or a PNG, with lint findings marked.

    Examples:
      chartkit preview song.osu
      chartkit preview song.sm easy.png --chart Easy --no-lint
    """

    dest = options.destination(dest, output, (".png",) if png else (".svg", ".png"))
    song = chartkit.load(path, from_format, encoding=encoding, keys=keys, tracks=track or ())
    chosen = choose_chart(song, chart)
    if side and chosen.side is not (wanted := Side.OPPONENT if side == "opponent" else Side.PLAYER):
        other = other_side(song, chosen)
        if not other and side == "opponent":
            raise chartkit.ChartkitError(f"{chosen.label} has no {wanted}'s side", song.path)
        chosen = other or chosen
    picture = draw_preview(song, chosen, lint=not no_lint, both_sides=side != "player")
    named = chosen if chart or side == "opponent" else None
    saved = options.output_path(path, dest, song, named, ".png" if png else ".svg")
    png = saved.lower().endswith(".png")
    save_file(saved, picture.png() if png else picture.svg.encode(), force=force, made_from=song)
    if as_json:
        size = picture.width, picture.height
        width, height = png_size(*size) if png else size
        findings = None if no_lint else len(picture.findings)
        facts = {"chart": chosen.label, "notes": chosen.judged, "findings": findings}
        say_json({"output": saved, **facts, "width": width, "height": height})
    else:
        counts = counted(chosen.judged, "note")
        if picture.opponent:
            counts += f" and the opponent's {picture.opponent.judged:,}"
        if not no_lint:
            counts += f", {counted(len(picture.findings), 'finding')}"
        say(f" {saved} ({chosen.label}: {counts})", tag="Saved", colour="green")
