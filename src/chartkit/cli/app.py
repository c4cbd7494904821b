"""The commands, and what happens when one cannot finish."""

import io
import signal
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from chartkit import __version__
from chartkit.cli.terminal import FAILED, printing, say, say_error, say_json
from chartkit.errors import ChartkitError

# Each is a function in the module of its name, unless `_MODULES` gives another.
COMMANDS = (
    "convert", "info", "validate", "lint", "diff", "rules", "formats", "preview", "metronome",
    "play", "calibrate",
)  # fmt: skip
_MODULES = {"validate": "lint"}


def make_app(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    # Plain help, since drawing it with rich would take longer than most conversions.
    app = typer.Typer(
        callback=_main,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in commands:
        app.command()(getattr(import_module(f"chartkit.cli.{_MODULES.get(name, name)}"), name))
    return app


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

    \b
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
    # Setting up the other commands would take as long as converting a chart.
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
