"""Print what `validate` and `lint` found."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from chartkit.cli.terminal import plain, say
from chartkit.errors import place
from chartkit.words import counted

if TYPE_CHECKING:
    from chartkit import Finding, Report

_COLOURS = {"error": "red", "warning": "yellow"}
_DIFF_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


def show_report(report: Report) -> None:
    from chartkit.rules import RULES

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
    from chartkit.model.clocktime import clock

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
    from chartkit.rules import RULES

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
