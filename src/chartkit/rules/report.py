"""What `validate` and `lint` say about one file."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from chartkit.rules.check import Finding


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
    `warnings` are about how the file was read, and are not faults of the chart.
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
