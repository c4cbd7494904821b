"""`chartkit validate` and `chartkit lint`, and how they print their findings."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Annotated, Any

import typer

import chartkit
from chartkit.cli.options import Encoding, From, Jobs, Json, Keys, Tracks
from chartkit.cli.terminal import CLEAN, FAILED, FINDINGS, plain, progress, say, say_error, say_json
from chartkit.errors import place
from chartkit.rules import RULES, Finding, Report
from chartkit.rules.run import validating_codes
from chartkit.words import clock, counted

# How many findings are listed for one rule in one chart. The rest are counted.
_TEXT_LIMIT, _JSON_LIMIT = 3, 100

Paths = Annotated[
    list[str],
    typer.Argument(metavar="PATH...", help="Charts, song folders, archives or whole packs."),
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
    bool, typer.Option("--all", help="List every finding, and not a few and a count of each kind.")
]

_COLOURS = {"error": "red", "warning": "yellow"}
_DIFF_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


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
        typer.Option("--unsafe-fixes", help="Apply every fix, even those that change the play."),
    ] = False,
    diff: Annotated[
        bool, typer.Option("--diff", help="Show what fixing would change, and write nothing.")
    ] = False,
    no_backup: Annotated[
        bool, typer.Option("--no-backup", help="Do not keep a fixed file's original as NAME.bak.")
    ] = False,
    select: Annotated[
        list[str] | None,
        typer.Option(
            "--select",
            metavar="CODES",
            help="Run only these rules: codes or their starts, such as N001,S, or ALL. "
            "`chartkit rules` lists them.",
        ),
    ] = None,
    ignore: Ignore = None,
    engine: Engine = None,
    bpm: Annotated[
        float | None,
        typer.Option("--bpm", metavar="BPM", help="The tempo to give a file that has none."),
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

    Among much else, this mends the missing BPM seed and the sustains that Funkin engines drop. A
    fix changes nothing else in the file, and the original is kept beside it as NAME.bak. Exits with
    0 if nothing is left to report, 1 if there are findings, and 2 if a file could not be read.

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
    limit = None if show_all else _JSON_LIMIT if as_json else _TEXT_LIMIT
    reports: list[Report] = []
    try:
        with progress("Checking") as (on_total, advance):
            each = chartkit.lint_each(*paths, limit=limit, on_total=on_total, **options)
            with closing(each):
                for report in each:
                    # The summary needs only the counts, so memory does not grow with findings.
                    reports.append(report if as_json else replace(report, findings=()))
                    if not as_json:
                        show_report(report)
                    if report.error:
                        say_error(report.error)
                    advance()
    except chartkit.ChartkitError as error:
        if as_json:
            say_json({"results": [chartkit.Report(paths[0], error=str(error)).as_json()]})
        raise
    except KeyboardInterrupt:
        if options.get("fix") or options.get("unsafe_fixes"):
            say(
                "Every fixed file is whole, though a few may not be listed. Run it again.", err=True
            )
        raise
    if as_json:
        say_json({"results": [report.as_json() for report in reports]})
    else:
        show_summary(reports)
    if any(report.error for report in reports):
        raise typer.Exit(FAILED)
    raise typer.Exit(FINDINGS if any(r.tallies or r.diff for r in reports) else CLEAN)


def show_report(report: Report) -> None:

    if report.passed_over:
        say(f" {report.path}: {report.passed_over}", tag="Passed over", colour="yellow")
    for warning in report.warnings:
        say(f" {warning}", tag="note:", colour="cyan")
    if report.diff:
        _show_diff(report.diff)
    if report.changed:
        fixes = ", ".join(f"{count:,} {RULES[code].name}" for code, count in report.fixed.items())
        verb = "Would fix" if report.diff else "Fixed"
        say(f" {report.path}: {fixes or 'in part'}", tag=verb, colour="green")
    if report.backup:
        say(f"  the original is kept as {report.backup}")
    by_kind: dict[tuple[str, str], list[Finding]] = {}
    for finding in report.findings:
        by_kind.setdefault((finding.code, finding.chart), []).append(finding)
    for code, chart, total, _, _, listed in report.tallies:
        for finding in by_kind.get((code, chart), ()):
            _show_finding(finding)
        if total > listed:
            where = f" in {chart}" if chart else ""
            say(f"  ... and {total - listed:,} more {code} {RULES[code].name}{where} (see --all)")
    if report.skipped:
        say(f" {report.path}: {report.skipped}", tag="Not fixed", colour="yellow")


def _show_finding(finding: Finding) -> None:

    when = "" if finding.time_ms is None else f"at {clock(finding.time_ms)}"
    where = " ".join(filter(None, (finding.chart, when)))
    say(
        f" {finding.name}: {finding.message}" + (f" [{where}]" if where else ""),
        tag=f"{place(finding.path, finding.position)}: {finding.severity} {finding.code}",
        colour=_COLOURS[finding.severity],
    )
    if finding.excerpt:
        say(f"  {finding.position} | {finding.excerpt}")
    say(f"  = help: {finding.help}" + (f" ({finding.fix} fix)" if finding.fix else ""))


def _show_diff(diff: str) -> None:
    for line in diff.split("\n"):
        if sys.stdout.isatty():
            say(tag=line.expandtabs(4), colour=_DIFF_COLOURS.get(line[:1]))
        else:  # Tabs are kept, so that the diff can be applied.
            print("\t".join(map(plain, line.split("\t"))))


def show_summary(reports: Sequence[Report]) -> None:

    tallies = [tally for report in reports for tally in report.tallies]
    checked = counted(sum(bool(report.format) for report in reports), "file")
    by_severity: Counter[str] = Counter()
    for tally in tallies:
        by_severity[RULES[tally.code].severity] += tally.total
    parts = []
    if changed := [report for report in reports if report.changed]:
        verb = "Would fix" if changed[0].diff else "Fixed"
        fixed = counted(sum(sum(report.fixed.values()) for report in changed), "finding")
        parts.append(f"{verb} {fixed} in {counted(len(changed), 'file')}.")
    if tallies:
        found = " and ".join(counted(n, severity) for severity, n in sorted(by_severity.items()))
        parts.append(f"{'That leaves' if changed else 'Found'} {found} in {checked}.")
    elif any(report.format for report in reports):
        parts.append(f"Checked {checked}: nothing {'else ' if changed else ''}is wrong.")
    fixable = [t for r in reports if not (r.skipped or r.error) for t in r.tallies]
    safe, unsafe = sum(t.safe for t in fixable), sum(t.unsafe for t in fixable)
    if safe:
        more = f", and {unsafe:,} more with --unsafe-fixes" if unsafe else ""
        parts.append(f"{safe:,} can be fixed with `chartkit lint --fix`{more}.")
    elif unsafe:
        parts.append(f"{unsafe:,} can be fixed with `chartkit lint --unsafe-fixes`.")
    if unread := sum(bool(report.passed_over) for report in reports):
        parts.append(f"Passed over {counted(unread, 'file')} that chartkit cannot read.")
    if failed := sum(bool(report.error) for report in reports):
        parts.append(f"{counted(failed, 'path')} could not be checked or fixed.")
    if tallies or changed:
        say()
    say(" ".join(parts))
