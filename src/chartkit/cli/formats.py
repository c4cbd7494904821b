"""`chartkit formats`."""

from chartkit.cli.options import Json
from chartkit.cli.terminal import say, say_json, table


def formats(as_json: Json = False) -> None:
    """List the formats and what each can hold.

    \b
    Example:
      chartkit formats
    """
    from chartkit.formats.table import HEADINGS, describe_formats, format_rows

    if as_json:
        say_json({"formats": describe_formats()})
        return
    table([f"<{heading}" for heading in HEADINGS], format_rows(), gap=False)
    say()
    say("* Other key counts with --extra-keys, for forks of the game.")
    say("Formats without lyrics get an .lrc beside the chart.")
