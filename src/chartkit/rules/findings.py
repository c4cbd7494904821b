"""Run rules on a song, and report where each one fired."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from chartkit.model import LyricLine, Note, Notice, Side, Song
from chartkit.model.song import checked_edits
from chartkit.rules.context import Hit, LintContext
from chartkit.rules.registry import RULES, Rule, Scope, Severity, selected


class Finding(NamedTuple):
    """One fault. `position` is a line number or a JSON path, and `lane` counts from 0.

    `chart` is the chart's label, or empty for a fault of the whole file. `fix` is "safe", "unsafe"
    or None, and `help` says what that fix does, or else what to do by hand.
    """

    code: str
    name: str
    severity: Severity
    message: str
    help: str
    fix: str | None
    path: str
    position: int | str | None = None
    chart: str = ""
    side: Side | None = None
    time_ms: float | None = None
    lane: int | None = None
    excerpt: str = ""  # The file's own line.

    def as_json(self) -> dict[str, Any]:
        return {**self._asdict(), "time_ms": self.time_ms and round(self.time_ms, 3)}


def check_song(
    song: Song,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    engine: str | None = None,
) -> list[Finding]:
    """Every finding in a song that is already loaded."""
    context = LintContext(checked_edits(song), engine)
    checked = hits(context, selected(select, ignore))
    return [locate(song, rule, hit) for rule, found in checked for hit in found]


def hits(context: LintContext, codes: Iterable[str]) -> Iterator[tuple[Rule, Iterable[Hit]]]:
    """Each of the rules that applies to the song's format, with where it fires."""
    for rule in map(RULES.__getitem__, codes):
        if rule.scope is Scope.FILE and (not rule.families or context.family in rule.families):
            yield rule, rule.check(context)


def label_of(hit: Hit) -> str:
    return hit.at.chart if isinstance(hit.at, Notice) else hit.chart.label if hit.chart else ""


def locate(song: Song, rule: Rule, hit: Hit) -> Finding:
    message, chart, at, fix = hit
    path = (chart and chart.path) or song.path
    position: int | str | None = None
    if isinstance(at, Notice):
        path, position = at.path or path, at.position
    elif isinstance(at, LyricLine):
        path, position = song.lyrics.path or path, at.origin or None
    elif at and chart and chart.attachment:
        position = chart.attachment.locate(at)
    return Finding(
        rule.code,
        rule.name,
        rule.severity,
        message,
        fix.action if fix else rule.next_step,
        None if fix is None else "safe" if fix.safe else "unsafe",
        path,
        position,
        label_of(hit),
        chart.side if chart else None,
        at.time_ms if at else None,
        at.lane if isinstance(at, Note) else None,
    )


class Tally(NamedTuple):
    """How often one rule fired in one chart, and how many of those have a fix or are listed."""

    code: str
    chart: str
    total: int
    safe: int
    unsafe: int
    listed: int


@dataclass(frozen=True)
class Report:
    """After a fix, `findings` and `tallies` are those that remain, and `fixed` counts the rest.

    `error` is why the file could not be read, or could not be fixed. `skipped` is why fixes that
    it needs were not tried. `passed_over` is why a song or an archive in a pack was not checked.
    `warnings` are about how the file was read, and are not faults of the chart. A report whose
    `scope` is a mod or a pack has that folder as its `path`, and each finding names its own file.
    """

    path: str
    format: str = ""
    findings: tuple[Finding, ...] = ()
    tallies: tuple[Tally, ...] = ()
    fixed: dict[str, int] = field(default_factory=dict)
    changed: bool = False
    backup: str | None = None
    diff: str | None = None
    skipped: str | None = None
    error: str | None = None
    passed_over: str | None = None
    warnings: tuple[str, ...] = ()
    scope: Scope = Scope.FILE

    @property
    def status(self) -> str:
        if self.passed_over:
            return "skipped"
        return "error" if self.error else "findings" if self.tallies else "ok"

    def counts(self) -> Counter[str]:
        """Findings by code, listed or not."""
        counts: Counter[str] = Counter()
        for tally in self.tallies:
            counts[tally.code] += tally.total
        return counts

    def as_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "status": self.status,
            **vars(self),
            "findings": [finding.as_json() for finding in self.findings],
            "tallies": [tally._asdict() for tally in self.tallies],
        }
