"""`chartkit preview`."""

import chartkit
from chartkit.cli import options
from chartkit.cli.options import Force, From, Json, Keys, OneChart, OneSong, Output, Tracks
from chartkit.cli.terminal import say, say_json
from chartkit.play.game import choose_chart
from chartkit.preview import draw_preview
from chartkit.songs.saving import save_file
from chartkit.words import counted


def preview(
    path: OneSong,
    dest: options.Dest = None,
    output: Output = None,
    chart: OneChart = None,
    from_format: From = None,
    keys: Keys = None,
    track: Tracks = None,
    encoding: options.Encoding = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Draw a whole chart as an SVG, with lint findings marked.

    Examples:
      chartkit preview song.osu
      chartkit preview song.sm easy.svg --chart Easy
    """

    dest = options.destination(dest, output, (".svg",))
    song = chartkit.load(path, from_format, encoding=encoding, keys=keys, tracks=track or ())
    chosen = choose_chart(song, chart)
    picture = draw_preview(song, chosen)
    saved = options.output_path(path, dest, song, chosen if chart else None, ".svg")
    save_file(saved, picture.svg.encode(), force=force, made_from=song)
    if as_json:
        size = {"width": picture.width, "height": picture.height}
        facts = {"chart": chosen.label, "notes": chosen.judged, "findings": len(picture.findings)}
        say_json({"output": saved, **facts, **size})
    else:
        counts = f"{counted(chosen.judged, 'note')}, {counted(len(picture.findings), 'finding')}"
        say(f" {saved} ({chosen.label}: {counts})", tag="Saved", colour="green")
