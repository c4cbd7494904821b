"""What a rule is, the one table of them all, and their manual."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from inspect import cleandoc
from itertools import groupby
from typing import Any, TypeVar

from chartkit.errors import ChartkitError
from chartkit.formats.registry import FORMATS
from chartkit.rules.context import ENGINES, Count

# What a check is given and what it yields depend on its `Scope`.
Check = Callable[[Any], Iterable[Any]]
_Check = TypeVar("_Check", bound=Check)

GROUPS = {
    "F": "Files",
    "T": "Tempo",
    "N": "Notes",
    "H": "Holds",
    "S": "Sustains",
    "L": "Lyrics",
    "M": "Mods",
    "P": "Packs",
}

_OPENING = """# Rules

`chartkit rules --markdown` writes this page, and `chartkit rules CODE` prints one entry of it.
[Checking and fixing](lint.md) explains the commands that run the rules.
"""
_COUNTS = {
    Count.FLOOR: "whole steps of the song's first tempo, rounded down",
    Count.ROUND: "steps of the section's tempo, rounded to the nearest",
}


class Severity(StrEnum):
    ERROR = "error"  # The game will not load the chart, or will not play it as written.
    WARNING = "warning"


class Scope(StrEnum):
    """What a rule looks at."""

    FILE = "file"  # Given a `LintContext`, it yields `Hit`s.
    MOD = "mod"  # Given a `ModContext`, it yields `FileHit`s.
    PACK = "pack"  # Given a `PackContext`, it yields `FileHit`s.


@dataclass(frozen=True)
class Rule:
    """`text` is three paragraphs: what is found, "Why it matters:" and "Fix:"."""

    code: str
    name: str
    severity: Severity
    text: tuple[str, ...]
    check: Check
    families: Collection[str]  # Those of the formats that it applies to. Empty: all.
    default: bool
    validates: bool
    scope: Scope

    @property
    def next_step(self) -> str:
        """What to do where chartkit has no fix to offer: the last sentence of the text."""
        sentence = self.text[-1].removeprefix("Fix: ").rpartition(". ")[2].removesuffix(".")
        return sentence[0].lower() + sentence[1:]


RULES: dict[str, Rule] = {}


def rule(
    code: str,
    severity: Severity,
    families: Collection[str] = (),
    *,
    default: bool = True,
    validates: bool = False,
    scope: Scope = Scope.FILE,
    **thresholds: float,
) -> Callable[[_Check], _Check]:
    """Register a check. Its docstring is its manual, with `thresholds` filled in by name.

    `validate` runs every error, and the warnings that have `validates`.
    """

    def register(check: _Check) -> _Check:
        manual = cleandoc(check.__doc__ or code).format(
            **{name: f"{value:g}" for name, value in thresholds.items()}
        )
        text = tuple(" ".join(paragraph.split()) for paragraph in manual.split("\n\n"))
        name = check.__name__.replace("_", "-")
        in_validate = validates or severity is Severity.ERROR
        RULES[code] = Rule(code, name, severity, text, check, families, default, in_validate, scope)
        return check

    return register


def ordered() -> list[Rule]:
    """Every rule, in the order that they are listed, checked and fixed."""
    return sorted(RULES.values(), key=lambda each: (list(GROUPS).index(each.code[0]), each.code))


def matching(selector: str) -> list[Rule]:
    """The rules that a code, the start of one, a name or "ALL" stands for."""
    wanted = selector.strip().upper()
    found = [r for r in ordered() if r.code.startswith(wanted) or wanted in ("ALL", r.name.upper())]
    if not found:
        raise ChartkitError(f"no rule is called {selector!r}; `chartkit rules` lists them")
    return found


def selected(select: Iterable[str] = (), ignore: Iterable[str] = ()) -> tuple[str, ...]:
    """The codes to run. With nothing selected, those that are on by default."""
    chosen = list(_codes(select)) or [each.code for each in ordered() if each.default]
    kept = set(chosen) - set(_codes(ignore))
    return tuple(each.code for each in ordered() if each.code in kept)


def _codes(selectors: Iterable[str]) -> Iterator[str]:
    texts = [selectors] if isinstance(selectors, str) else selectors
    words = (word for text in texts for word in text.replace(",", " ").split())
    return (each.code for word in words for each in matching(word))


def runs_in(rule: Rule) -> str:
    return "validate, lint" if rule.validates else "lint" if rule.default else "lint, if selected"


def formats_of(rule: Rule) -> list[str]:
    """The formats that a rule is limited to. Empty if it is not."""
    return [name for name, record in FORMATS.items() if record.family in rule.families]


def facts(rule: Rule) -> str:
    formats = ", ".join(formats_of(rule)) or "all"
    return f"Severity: {rule.severity}. Runs in: {runs_in(rule)}. Formats: {formats}."


def rule_as_json(rule: Rule) -> dict[str, object]:
    summary, why, fix = rule.text
    return {
        "code": rule.code,
        "name": rule.name,
        "severity": rule.severity,
        "default": rule.default,
        "validates": rule.validates,
        "scope": rule.scope,
        "formats": formats_of(rule) or list(FORMATS),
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
