"""`chartkit formats` and `chartkit rules`."""

from textwrap import wrap
from typing import Annotated

import typer

from chartkit.cli.options import Json
from chartkit.cli.terminal import say, say_json, table
from chartkit.formats.registry import HEADINGS, describe_formats, format_rows
from chartkit.rules.registry import facts, matching, page, rule_as_json, runs_in

_WIDTH = 96


def formats(as_json: Json = False) -> None:
    """List the formats and what each can hold.

    Example:
      chartkit formats
    """

    if as_json:
        say_json({"formats": describe_formats()})
        return
    table([f"<{heading}" for heading in HEADINGS], format_rows(), gap=False)
    say()
    say("* Other key counts with --extra-keys, for forks of the game.")
    say("Formats without lyrics get an .lrc beside the chart.")


def rules(
    code: Annotated[
        str | None,
        typer.Argument(metavar="[CODE]", help="A rule's code or name, or the start of a code."),
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print every rule in full, as a Markdown page.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the rules of `validate` and `lint`, or explain one.

    Examples:
      chartkit rules
      chartkit rules S001
    """

    chosen = matching(code or "ALL")
    if markdown:
        print("\n".join(page()))
    elif as_json:
        say_json({"rules": [rule_as_json(rule) for rule in chosen]})
    elif code:
        for index, rule in enumerate(chosen):
            if index:
                say()
            say(f" {rule.name}", tag=rule.code, colour="cyan")
            for paragraph in (*rule.text, facts(rule)):
                for line in ("", *wrap(paragraph, _WIDTH, break_on_hyphens=False)):
                    say(line)
    else:
        rows = ((r.code, r.name, r.severity, runs_in(r)) for r in chosen)
        table(("<Code", "<Name", "<Severity", "<Runs in"), rows, gap=False)
        say()
        say("`chartkit rules CODE` explains a rule and its fix.")
