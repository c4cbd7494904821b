"""The rules of `validate` and `lint`, and the fixer."""

# Importing a module of rules is what registers them.
from chartkit.rules import files, holds, lyrics, mods, notes, packs, snaps, sustains, timing  # noqa: F401
from chartkit.rules.findings import Finding, Report, check_song
from chartkit.rules.registry import RULES, Rule, Severity
from chartkit.rules.run import lint, lint_each, validate

__all__ = [
    "RULES",
    "Finding",
    "Report",
    "Rule",
    "Severity",
    "check_song",
    "lint",
    "lint_each",
    "validate",
]
