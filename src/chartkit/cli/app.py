"""The commands, and what happens when one cannot finish."""

import io
import signal
import sys
from collections.abc import Callable, Collection
from inspect import cleandoc
from typing import Annotated

import typer

from chartkit import __version__
from chartkit.cli.terminal import FAILED, printing, say, say_error, say_json
from chartkit.errors import ChartkitError

COMMANDS = (
    "convert", "info", "validate", "lint", "diff", "sync", "rules", "formats", "preview",
    "metronome", "play", "calibrate", "ui",
)  # fmt: skip


def make_app(commands: Collection[str] = COMMANDS) -> typer.Typer:
    """Only the commands that are asked for are imported, which saves a quarter of a short run."""
    app = typer.Typer(
        callback=_main,
        no_args_is_help=True,
        add_completion=len(commands) > 1,  # Its options cannot follow the name of a command.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    if "convert" in commands:
        from chartkit.cli.convert import convert

        _add(app, convert)
    if "info" in commands:
        from chartkit.cli.info import info

        _add(app, info)
    if "validate" in commands:
        from chartkit.cli.lint import validate

        _add(app, validate)
    if "lint" in commands:
        from chartkit.cli.lint import lint

        _add(app, lint)
    if "diff" in commands:
        from chartkit.cli.diff import diff

        _add(app, diff)
    if "sync" in commands:
        from chartkit.cli.sync import sync

        _add(app, sync)
    if "rules" in commands:
        from chartkit.cli.listings import rules

        _add(app, rules)
    if "formats" in commands:
        from chartkit.cli.listings import formats

        _add(app, formats)
    if "preview" in commands:
        from chartkit.cli.preview import preview

        _add(app, preview)
    if "metronome" in commands:
        from chartkit.cli.metronome import metronome

        _add(app, metronome)
    if "play" in commands:
        from chartkit.cli.play import play

        _add(app, play)
    if "calibrate" in commands:
        from chartkit.cli.play import calibrate

        _add(app, calibrate)
    if "ui" in commands:
        from chartkit.cli.ui import ui

        _add(app, ui)
    return app


def _add(app: typer.Typer, command: Callable[..., None]) -> None:
    """rich keeps a docstring's line breaks, so they are taken out of all but its examples."""
    paragraphs = cleandoc(command.__doc__ or "").split("\n\n")
    flowing = (
        f"\b\n{text}" if text.startswith("Example") else " ".join(text.split())
        for text in paragraphs
    )
    app.command(help="\n\n".join(flowing))(command)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"chartkit {__version__}")
        raise typer.Exit


def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Convert, validate, lint and repair rhythm game charts, with every note kept in sync.

    Examples:
      chartkit convert song.osu song.sm
      chartkit convert song.osz mods --to psych
      chartkit lint "Songs/My Pack" --fix
    """


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console that is not UTF-8 lacks some letters.
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Tidy up as for Ctrl-C.
    app = make_app([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)
    try:
        # Patterns are expanded later, where "[Hard]" in a name is not mistaken for one.
        app(prog_name="chartkit", windows_expand_args=False)
    except ChartkitError as error:
        say_error(error)
        if "--json" in sys.argv:
            say_json({"error": str(error)})
        sys.exit(FAILED)
    except MemoryError:
        say_error("there is not enough memory for this")
        sys.exit(FAILED)
    finally:
        with printing():
            sys.stdout.flush()
