"""The commands, and what happens when one cannot finish."""

import io
import signal
import sys
from typing import Annotated

import typer

from chartkit import __version__
from chartkit.cli.calibrate import calibrate
from chartkit.cli.convert import convert
from chartkit.cli.diff import diff
from chartkit.cli.formats import formats
from chartkit.cli.info import info
from chartkit.cli.lint import lint, validate
from chartkit.cli.metronome import metronome
from chartkit.cli.play import play
from chartkit.cli.preview import preview
from chartkit.cli.rules import rules
from chartkit.cli.terminal import FAILED, printing, say, say_error, say_json
from chartkit.errors import ChartkitError

# Plain help, since drawing it with rich would take longer than most conversions.
app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in (
    convert,
    info,
    validate,
    lint,
    diff,
    rules,
    formats,
    preview,
    metronome,
    play,
    calibrate,
):
    app.command()(_command)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"chartkit {__version__}")
        raise typer.Exit


@app.callback()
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
