"""`chartkit validate` and `chartkit lint`."""

from __future__ import annotations

from contextlib import closing
from typing import Annotated, Any

import typer

import chartkit
from chartkit.cli.findings import SHOWN, FindingsPrinter
from chartkit.cli.options import Encoding, From, Jobs, Json, Keys, NoBackup, ShowDiff, Tracks
from chartkit.cli.terminal import CLEAN, FAILED, FINDINGS, progress, say, say_error, say_json
from chartkit.rules.run import validating_codes

# How many findings JSON lists for one rule in one chart. The rest are counted.
_JSON_LIMIT = 100

Paths = Annotated[
    list[str],
    typer.Argument(metavar="PATH...", help="Charts, song folders, archives, packs or mods."),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="CODES", help="Leave out these rules, such as F008 or S."),
]
Engine = Annotated[
    str | None,
    typer.Option(
        "--engine",
        metavar="NAME",
        help="Check Funkin charts for one engine only: base-0.2, kade, psych-0.6, psych-0.7, "
        "psych-1.0, js-1.31, js-1.48, js-zero-step or phoenix.",
    ),
]
All = Annotated[
    bool,
    typer.Option("--all", help="List every finding, instead of a few of each kind and a count."),
]


def validate(
    paths: Paths,
    ignore: Ignore = None,
    engine: Engine = None,
    show_all: All = False,
    from_format: From = None,
    keys: Keys = None,
    track: Tracks = None,
    encoding: Encoding = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Check that the game will load charts and play them as written.

    Exits with 0 if it will, 1 if there are findings, and 2 if a file could not be read.
    `chartkit lint` finds more, and can fix what it finds.

    Examples:
      chartkit validate song.sm
      chartkit validate "Songs/My Pack" song.osz
    """

    _run(
        paths, show_all, as_json, select=validating_codes(), ignore=ignore or (), engine=engine,
        format=from_format, keys=keys, tracks=track or (), encoding=encoding, jobs=jobs,
    )  # fmt: skip


def lint(
    paths: Paths,
    fix: Annotated[
        bool,
        typer.Option("--fix", help="Apply the safe fixes, which move no note by more than 2 ms."),
    ] = False,
    unsafe_fixes: Annotated[
        bool,
        typer.Option(
            "--unsafe-fixes", help="Apply every fix, even those that change how the chart plays."
        ),
    ] = False,
    diff: ShowDiff = False,
    no_backup: NoBackup = False,
    select: Annotated[
        list[str] | None,
        typer.Option(
            "--select",
            metavar="CODES",
            help="Run only these rules. Give codes or their first letters, such as N001,S, or "
            "ALL. `chartkit rules` lists them.",
        ),
    ] = None,
    ignore: Ignore = None,
    engine: Engine = None,
    bpm: Annotated[
        float | None,
        typer.Option(
            "--bpm", metavar="BPM", help="With --fix, the BPM to give a file that has none."
        ),
    ] = None,
    show_all: All = False,
    from_format: From = None,
    keys: Keys = None,
    track: Tracks = None,
    encoding: Encoding = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Find what breaks or spoils a chart, and repair it.

    It finds doubled notes, overlapping holds, a missing starting BPM, holds that vanish in Funkin
    engines, and much else. A fix changes nothing else in the file, and the original is kept beside
    it as NAME.bak. Exits with 0 if nothing is left to report, 1 if there are findings, and 2 if a
    file could not be read.

    Examples:
      chartkit lint song.osu
      chartkit lint mods/my-mod --fix
      chartkit lint song-hard.json --select S --engine psych-0.7 --diff
    """
    _run(
        paths, show_all, as_json, select=select or (), ignore=ignore or (), fix=fix,
        unsafe_fixes=unsafe_fixes, diff=diff, backup=not no_backup, engine=engine, bpm=bpm,
        format=from_format, keys=keys, tracks=track or (), encoding=encoding, jobs=jobs,
    )  # fmt: skip


def _run(paths: list[str], show_all: bool, as_json: bool, **options: Any) -> None:
    limit = None if show_all else _JSON_LIMIT if as_json else SHOWN
    printer, results, exit_code = FindingsPrinter(show_all), [], CLEAN
    try:
        with progress("Checking") as (on_total, advance):
            each = chartkit.lint_each(*paths, limit=limit, on_total=on_total, **options)
            with closing(each):
                for report in each:
                    if as_json:
                        results.append(report.as_json())
                        if report.error:
                            say_error(report.error)
                    else:
                        printer.add(report)
                    if report.error or report.tallies or report.diff:
                        exit_code = max(exit_code, FAILED if report.error else FINDINGS)
                    advance()
    except chartkit.ChartkitError as error:
        if as_json:
            say_json({"results": [chartkit.Report(paths[0], error=str(error)).as_json()]})
        raise
    except KeyboardInterrupt:
        if options.get("fix") or options.get("unsafe_fixes"):
            say(
                "Stopped. No file was left half fixed, but a few may not be listed "
                "above. Run it again to finish.",
                err=True,
            )
        raise
    if as_json:
        say_json({"results": results})
    else:
        printer.finish()
    raise typer.Exit(exit_code)
