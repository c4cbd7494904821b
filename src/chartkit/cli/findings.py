"""How `validate` and `lint` print their findings: file by file, or sorted for a whole pack."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chartkit.cli.terminal import say, say_diff, say_error, table
from chartkit.errors import place
from chartkit.rules import RULES, Finding, Report, Severity
from chartkit.rules.registry import Scope, ordered
from chartkit.words import clock, counted

# Without --all, this many findings of one kind are shown and the rest are counted.
SHOWN = 3
# Up to this many files are reported one after the other.
_FEW_FILES = 3

_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}


@dataclass
class RuleTotals:
    """How often one rule fired in a whole run, and how many of those a fix can reach."""

    findings: int = 0
    files: int = 0
    safe: int = 0
    unsafe: int = 0


def rule_totals(reports: Sequence[Report]) -> dict[str, RuleTotals]:
    """The rules that fired, by code: the errors and then the warnings."""
    totals: defaultdict[str, RuleTotals] = defaultdict(RuleTotals)
    for report in reports:
        for code, count in report.counts().items():
            totals[code].findings += count
            paths = {finding.path for finding in report.findings if finding.code == code}
            totals[code].files += 1 if report.scope is Scope.FILE else len(paths)
        for tally in () if report.skipped or report.error else report.tallies:
            totals[tally.code].safe += tally.safe
            totals[tally.code].unsafe += tally.unsafe
    rules = sorted(ordered(), key=lambda rule: rule.severity is not Severity.ERROR)
    return {rule.code: totals[rule.code] for rule in rules if rule.code in totals}


class FindingsPrinter:
    """Prints the reports of one run.

    In a run of more than a few files, errors are printed as they come. Warnings wait for the end,
    where each rule gets a few examples and a count, so that they cannot bury the errors.
    """

    def __init__(self, show_all: bool) -> None:
        self._show_all = show_all
        self._reports: list[Report] = []
        self._warnings: defaultdict[str, list[Finding]] = defaultdict(list)
        self._helped: set[tuple[str, str, str | None]] = set()

    @property
    def _is_long(self) -> bool:
        return len(self._reports) > _FEW_FILES

    def add(self, report: Report) -> None:
        _show_fixes(report)
        # The first few wait until it is known how long the run is.
        self._reports.append(report)
        if not self._is_long:
            return
        start = 0 if len(self._reports) == _FEW_FILES + 1 else len(self._reports) - 1
        for index, each in enumerate(self._reports[start:], start):
            self._show_file(each, (Severity.ERROR,))
            self._keep_warnings(each)
            # Only the counts are needed now, so memory does not grow with the findings.
            if each.scope is Scope.FILE:
                self._reports[index] = replace(each, findings=())

    def finish(self) -> None:
        totals = rule_totals(self._reports)
        if self._is_long:
            self._show_warnings(totals)
            self._show_remarks(self._reports)
            _show_table(totals)
        else:
            for report in self._reports:
                self._show_file(report, tuple(Severity))
                self._show_remarks([report])
        _show_summary(self._reports, totals)

    def _show_file(self, report: Report, severities: Sequence[Severity]) -> None:
        by_kind: defaultdict[tuple[str, str], list[Finding]] = defaultdict(list)
        for finding in report.findings:
            by_kind[finding.code, finding.chart].append(finding)
        for severity in severities:
            for code, chart, total, _, _, listed in report.tallies:
                if RULES[code].severity is severity:
                    for finding in by_kind[code, chart]:
                        self._show_finding(finding)
                    _show_rest(total - listed, code, chart)
        if report.error:
            say_error(report.error)

    def _keep_warnings(self, report: Report) -> None:
        for finding in report.findings:
            if finding.severity is Severity.WARNING:
                kept = self._warnings[finding.code]
                if self._show_all or len(kept) < SHOWN:
                    kept.append(finding)
                elif not any(_is_like(finding, other) for other in kept):
                    # An example that shows something new takes the place of a repeat.
                    repeats = (
                        at for at, each in enumerate(kept) for o in kept[:at] if _is_like(each, o)
                    )
                    if repeat := next(repeats, 0):
                        kept[repeat:] = [*kept[repeat + 1 :], finding]

    def _show_warnings(self, totals: dict[str, RuleTotals]) -> None:
        for code, total in totals.items():
            if examples := self._warnings.get(code):
                say()
                for finding in examples:
                    self._show_finding(finding)
                _show_rest(total.findings - len(examples), code)

    def _show_finding(self, finding: Finding) -> None:
        when = "" if finding.time_ms is None else f"at {clock(finding.time_ms)}"
        where = " ".join(filter(None, (finding.chart, when)))
        say(
            f" {finding.name}: {finding.message}" + (f" [{where}]" if where else ""),
            tag=f"{place(finding.path, finding.position)}: {finding.severity} {finding.code}",
            colour=_COLOURS[finding.severity],
        )
        if finding.excerpt:
            say(f"  {finding.position} | {finding.excerpt}")
        # A long run gives each piece of advice once.
        advice = finding.code, finding.help, finding.fix
        if not self._is_long or advice not in self._helped:
            say(f"  = help: {finding.help}" + (f" ({finding.fix} fix)" if finding.fix else ""))
            self._helped.add(advice)

    def _show_remarks(self, reports: Sequence[Report]) -> None:
        """Say what was passed over, how files were read, and why some were not fixed."""
        for report in reports:
            if report.passed_over:
                say(f" {report.path}: {report.passed_over}", tag="Passed over", colour="yellow")
        notes = [warning for report in reports for warning in report.warnings]
        unfixed = [f"{report.path}: {report.skipped}" for report in reports if report.skipped]
        for tag, colour, lines in (("note:", "cyan", notes), ("Not fixed", "yellow", unfixed)):
            shown = lines if self._show_all or not self._is_long else lines[:SHOWN]
            for line in shown:
                say(f" {line}", tag=tag, colour=colour)
            if len(lines) > len(shown):
                say(f"  ... and {len(lines) - len(shown):,} more (see --all)")


def _is_like(first: Finding, second: Finding) -> bool:
    return first.path == second.path or first.message == second.message


def _show_rest(count: int, code: str, chart: str = "") -> None:
    if count:
        where = f" in {chart}" if chart else ""
        say(f"  ... and {count:,} more {code} {RULES[code].name}{where} (see --all)")


def _show_fixes(report: Report) -> None:
    if report.diff:
        say_diff(report.diff)
    if report.changed:
        fixes = ", ".join(f"{count:,} {RULES[code].name}" for code, count in report.fixed.items())
        verb = "Would fix" if report.diff else "Fixed"
        say(f" {report.path}: {fixes or 'in part'}", tag=verb, colour="green")
    if report.backup:
        say(f"  the original is kept as {report.backup}")


def _show_table(totals: dict[str, RuleTotals]) -> None:
    rows = [
        (code, RULES[code].name, RULES[code].severity, *(f"{n:,}" if n else "-" for n in counts))
        for code, each in totals.items()
        for counts in [(each.findings, each.files, each.safe, each.unsafe)]
    ]
    if rows:
        table(("<Code", "<Rule", "<Severity", "Found", "Files", "Safe fix", "Unsafe fix"), rows)


def _show_summary(reports: Sequence[Report], totals: dict[str, RuleTotals]) -> None:
    checked = sum(bool(report.format) for report in reports)
    by_severity: Counter[str] = Counter()
    for code, total in totals.items():
        by_severity[RULES[code].severity] += total.findings
    parts = []
    if changed := [report for report in reports if report.changed]:
        verb = "Would fix" if changed[0].diff else "Fixed"
        fixed = counted(sum(sum(report.fixed.values()) for report in changed), "finding")
        parts.append(f"{verb} {fixed} in {counted(len(changed), 'file')}.")
    if totals:
        found = " and ".join(counted(n, severity) for severity, n in by_severity.items())
        faulty = Counter(report.scope for report in reports if report.tallies)
        where = " and ".join(
            f"{count:,} of {counted(checked, scope)}"
            if scope is Scope.FILE and count < checked
            else counted(count, scope)
            for scope, count in faulty.items()
        )
        parts.append(f"{'That leaves' if changed else 'Found'} {found} in {where}.")
    elif checked:
        parts.append(
            f"Checked {counted(checked, 'file')}: nothing {'else ' if changed else ''}is wrong."
        )
    safe, unsafe = sum(t.safe for t in totals.values()), sum(t.unsafe for t in totals.values())
    if safe:
        more = f", and {unsafe:,} more with --unsafe-fixes" if unsafe else ""
        parts.append(f"{safe:,} can be fixed with `chartkit lint --fix`{more}.")
    elif unsafe:
        parts.append(f"{unsafe:,} can be fixed with `chartkit lint --unsafe-fixes`.")
    if unread := sum(bool(report.passed_over) for report in reports):
        parts.append(f"Passed over {counted(unread, 'file')} that chartkit cannot read.")
    if failed := sum(bool(report.error) for report in reports):
        parts.append(f"{counted(failed, 'path')} could not be checked or fixed.")
    if totals or changed:
        say()
    say(" ".join(parts))
