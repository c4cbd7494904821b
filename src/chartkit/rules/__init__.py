"""The rules of `validate` and `lint`, and the fixer."""

# Importing a module of rules is what registers them.
from chartkit.rules import files, holds, lyrics, notes, snaps, sustains, timing  # noqa: F401
from chartkit.rules.check import Finding, check_song
from chartkit.rules.commands import lint, lint_each, validate
from chartkit.rules.registry import RULES, Rule, Severity
from chartkit.rules.report import Report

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
