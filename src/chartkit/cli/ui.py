"""`chartkit ui`."""

import sys
import threading
import webbrowser
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer
from typer.core import TyperOption

from chartkit.cli.convert import convert
from chartkit.cli.terminal import say
from chartkit.errors import ChartkitError

if TYPE_CHECKING:
    from chartkit.ui.choices import CommandOption


def ui(
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's address.")
    ] = False,
    port: Annotated[
        int,
        typer.Option(
            "--port",
            min=0,
            max=65_535,
            metavar="PORT",
            show_default=False,
            help="The port to listen on. [default: any free one]",
        ),
    ] = 0,
) -> None:
    """Open a page on which to convert, check and repair songs.

    The page is served to this computer only, and works on copies of the files that you give it.
    Stop it with Quit on the page, or with Ctrl-C.

    Examples:
      chartkit ui
      chartkit ui --no-browser --port 8000
    """
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise ChartkitError(
            "the page needs the `ui` extra, chartkit[ui]. "
            "Add it with: python -m pip install starlette uvicorn"
        )
    from chartkit.ui.server import serve  # It imports the extra.

    def announce(address: str) -> None:
        say(address)
        sys.stdout.flush()
        if not no_browser:
            say("chartkit is opening in your browser. If not, go to the address above.", err=True)
            say("Keep this window open while you use the page.", err=True)
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    serve(port, _convert_options(), announce)


def _convert_options() -> "list[CommandOption]":
    """The page's form is made from the options of `convert`, so that the two cannot differ."""
    from chartkit.ui.choices import CommandOption  # `--help` need not load the library.

    app = typer.Typer(add_completion=False)
    app.command()(convert)
    return [
        CommandOption(
            each.opts[0], each.help or "", each.type.name, each.default,
            getattr(each.type, "choices", ()), each.multiple,
        )
        for each in typer.main.get_command(app).params
        if isinstance(each, TyperOption)
    ]  # fmt: skip
