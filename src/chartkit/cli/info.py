"""`chartkit info`."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import ceil
from typing import Annotated, Any

import typer

import chartkit
from chartkit.cli.options import Encoding, From, Json, Keys, Tracks, parse_time
from chartkit.cli.terminal import CLEAN, FAILED, say, say_error, say_json, table
from chartkit.documents.encodings import encoding_warnings
from chartkit.model import Song
from chartkit.model.choose import hardest, pick
from chartkit.model.summary import instant, summarise
from chartkit.words import clock, counted

_SHORT_ROWS = 12
_BARS, _ASCII_BARS = " ▁▂▃▄▅▆▇█", " .:-=+*#@"
_DETAILS = ("dialect", "creator", "album", "genre", "audio", "background", "banner")


def info(
    path: Annotated[
        str, typer.Argument(metavar="PATH", help="A chart, a song folder, an archive or a pack.")
    ],
    at: Annotated[
        str | None,
        typer.Option(
            "--at",
            metavar="MS",
            help="Show the beat and BPM at this time, in milliseconds or like 1:30.",
        ),
    ] = None,
    chart: Annotated[
        list[str] | None,
        typer.Option(
            "--chart", metavar="NAME", help="Show only this chart. Give it again for more charts."
        ),
    ] = None,
    show_all: Annotated[bool, typer.Option("--all", help="Do not shorten long tables.")] = False,
    from_format: From = None,
    keys: Keys = None,
    track: Tracks = None,
    encoding: Encoding = None,
    as_json: Json = False,
) -> None:
    """Show a song's metadata, charts and timing points.

    Examples:
      chartkit info song.osu
      chartkit info song.sm --at 61500 --json
    """
    at_ms = None if at is None else parse_time(at, "--at")
    documents, errors = [], []
    for song in chartkit.load_all(
        path, from_format, encoding=encoding, keys=keys, tracks=track or ()
    ):
        try:
            if isinstance(song, chartkit.ChartkitError):
                raise song
            document = _describe(song, chart or (), at_ms)
        except chartkit.ChartkitError as error:
            errors.append(str(error))
            say_error(error)
            continue
        if as_json:
            documents.append(document)
        else:
            _show(document, shorten=sys.stdout.isatty() and not show_all)
    if as_json:
        single = len(documents) == 1 and not errors
        say_json(documents[0] if single else {"songs": documents, "errors": errors})
    raise typer.Exit(FAILED if errors else CLEAN)


def _describe(song: Song, wanted: Sequence[str], at: float | None) -> dict[str, Any]:

    charts = pick(song, wanted)
    document = summarise(replace(song, charts=charts))
    document["warnings"] = encoding_warnings(song.notices)
    numbers = {id(chart): number for number, chart in enumerate(song.charts, 1)}
    for chart, entry in zip(charts, document["charts"], strict=True):
        entry["number"] = numbers[id(chart)]
    if at is not None:
        if not charts:
            raise chartkit.ChartkitError(
                "lyrics have no tempo, so --at has no beat to give", song.path
            )
        document["at"] = {**instant(hardest(charts).tempo, at), "chart": hardest(charts).label}
    return document


def _show(song: dict[str, Any], shorten: bool) -> None:

    name = " - ".join(filter(None, (song["artist"], f"{song['title']} {song['subtitle']}".strip())))
    say(f" ({song['format']}, {song['path']})", tag=name or "Untitled", colour="green")
    for field in _DETAILS:
        if song[field]:
            say(f"  {field}: {song[field]}")
    for warning in song["warnings"]:
        say(f" {warning}", tag="  note:", colour="cyan")
    charts = song["charts"]
    if charts:
        table(
            ("#", "<Chart", "Keys", "Notes", "Holds", "Length", "Mean/s", "Peak/s", "<Density"),
            (
                (
                    c["number"], c["label"], c["keys"] or "-", f"{c['notes']:,}",
                    f"{c['holds'] + c['rolls']:,}", clock(c["length_ms"], places=0),
                    f"{c['mean_nps']:.1f}", c["peak_nps"], _sparkline(c["density"]),
                )
                for c in charts
            ),
        )  # fmt: skip
    for each in charts:
        if each["not_playable"]:
            say(f"{each['label']} has no lanes: {each['not_playable']}.")

    timings: dict[int, list[dict[str, Any]]] = {}
    for each in charts:
        timings.setdefault(id(each["timing_points"]), []).append(each)
    for sharing in timings.values():
        whose = (
            f" of {', '.join('#' + str(c['number']) for c in sharing)}" if len(timings) > 1 else ""
        )
        points = sharing[0]["timing_points"]
        rows = (
            (
                clock(p["time_ms"]),
                f"{p['beat']:.3f}",
                p["row"],
                f"{p['bpm']:.3f}",
                p["meter"],
                _effects(p),
            )
            for p in points
        )
        _long_table(
            f"Timing{whose}",
            ("Time", "Beat", "Row", "BPM", "Meter", "<"),
            rows,
            len(points),
            shorten,
        )
    if lines := song["lyrics"]:
        words = ((clock(line["time_ms"]), line["text"]) for line in lines)
        _long_table("Lyrics", ("Time", "<Line"), words, len(lines), shorten)
    if at := song.get("at"):
        say()
        say(
            f"At {clock(at['time_ms'])} in {at['chart']}: "
            f"beat {at['beat']:.3f}, step {at['step']:.3f}, "
            f"row {at['row']}, section {at['section']}, {at['bpm']:g} BPM"
        )
    say()


def _long_table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[object]], count: int, shorten: bool
) -> None:
    shown = _SHORT_ROWS if shorten else count
    say()
    say(tag=title, colour="cyan")
    table(headings, (row for row, _ in zip(rows, range(shown), strict=False)), gap=False)
    if count > shown:
        say(f"  ... and {counted(count - shown, 'more row')}; --all shows them")


def _effects(point: dict[str, Any]) -> str:
    names = {
        "delay_ms": "delay {:g} ms",
        "stop_ms": "stop {:g} ms",
        "warp_beats": "warp {:g} beats",
    }
    return ", ".join(text.format(point[key]) for key, text in names.items() if point[key])


def _sparkline(values: Sequence[float]) -> str:
    bars = _BARS if (sys.stdout.encoding or "").lower().startswith("utf") else _ASCII_BARS
    top = max(values) or 1
    return "".join(bars[ceil(value / top * (len(bars) - 1))] for value in values)
