"""The rules' own text as a page. `chartkit rules --markdown` prints it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from chartkit.formats.registry import all_formats
from chartkit.rules.engines import ENGINES, Count
from chartkit.rules.registry import GROUPS, Rule, ordered

_OPENING = """# Rules

`chartkit rules --markdown` writes this page, and `chartkit rules CODE` prints one entry of it.
[Checking and fixing](lint.md) explains the commands that run the rules.
"""
_COUNTS = {
    Count.FLOOR: "whole steps of the song's first tempo, rounded down",
    Count.ROUND: "steps of the section's tempo, rounded to the nearest",
}


def runs_in(rule: Rule) -> str:
    return "validate, lint" if rule.validates else "lint" if rule.default else "lint, if selected"


def formats_of(rule: Rule) -> list[str]:
    """The formats that a rule is limited to. Empty if it is not."""
    return [name for name, record in all_formats().items() if record.family in rule.families]


def facts(rule: Rule) -> str:
    formats = ", ".join(formats_of(rule)) or "all"
    return f"Severity: {rule.severity}. Runs in: {runs_in(rule)}. Formats: {formats}."


def as_json(rule: Rule) -> dict[str, object]:
    summary, why, fix = rule.text
    return {
        "code": rule.code,
        "name": rule.name,
        "severity": rule.severity,
        "default": rule.default,
        "validates": rule.validates,
        "formats": formats_of(rule) or list(all_formats()),
        "summary": summary,
        "why": why.removeprefix("Why it matters: "),
        "fix": fix.removeprefix("Fix: "),
    }


def page() -> Iterator[str]:
    yield from (_OPENING, "| Code | Name | Severity | Runs in |", "| --- | --- | --- | --- |")
    for rule in ordered():
        link = f"[{rule.name}](#{rule.code.lower()}-{rule.name})"
        yield f"| {rule.code} | {link} | {rule.severity} | {runs_in(rule)} |"
    for letter, rules in groupby(ordered(), lambda rule: rule.code[0]):
        yield f"\n## {GROUPS[letter]} ({letter})"
        for rule in rules:
            yield "\n" + "\n\n".join([f"### {rule.code} {rule.name}", *rule.text, facts(rule)])
    yield "\n## Engines\n"
    yield from ("| `--engine` | Engine | A sustain is built of |", "| --- | --- | --- |")
    for engine in ENGINES:
        seed = "; none before the first `changeBPM` section" if engine.needs_seed else ""
        yield f"| `{engine.name}` | {engine.title} | {_COUNTS[engine.pieces]}{seed} |"
