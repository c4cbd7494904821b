"""`validate` and `lint` as library calls."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

from chartkit.documents.source import ReadOptions
from chartkit.errors import ChartkitError
from chartkit.rules.engines import engines_named
from chartkit.rules.fixer import Fixing
from chartkit.rules.registry import ordered, selected
from chartkit.rules.report import Report
from chartkit.rules.run import Task, check_all
from chartkit.words import name_list

_BPMS = (1, 10_000)


def lint_each(
    *paths: str | os.PathLike[str],
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    fix: bool = False,
    unsafe_fixes: bool = False,
    diff: bool = False,
    backup: bool = True,
    engine: str | None = None,
    bpm: float | None = None,
    limit: int | None = None,
    format: str | None = None,
    encoding: str | None = None,
    keys: int | None = None,
    tracks: Sequence[str] = (),
    jobs: int | None = 1,
    on_total: Callable[[int], None] | None = None,
) -> Generator[Report, None, None]:
    """Check every chart file under `paths`, yielding each one's report as it is ready.

    `fix` saves the safe fixes, and `unsafe_fixes` all of them. With `diff`, they are put in the
    report and nothing is saved. `limit` is how many findings to list for one rule in one chart.
    A file that cannot be read has the status "error" and does not stop the rest.
    """
    engines_named(engine)
    if bpm is not None and not _BPMS[0] <= bpm <= _BPMS[1]:
        raise ChartkitError(f"--bpm must be from {_BPMS[0]} to {_BPMS[1]:,}")
    rules = Fixing(selected(select, ignore), unsafe_fixes, engine, bpm)
    task = Task(rules, fix or unsafe_fixes or diff, not diff, backup, limit)
    options = ReadOptions(encoding, keys, name_list(tracks))
    return check_all(task, [os.fspath(path) for path in paths], format, options, jobs, on_total)


def lint(*paths: str | os.PathLike[str], **options: Any) -> list[Report]:
    """`lint_each`, run to its end."""
    return list(lint_each(*paths, **options))


def validating_codes() -> list[str]:
    return [rule.code for rule in ordered() if rule.validates]


def validate(*paths: str | os.PathLike[str], **options: Any) -> list[Report]:
    """`lint` with the rules that say whether the game will load a chart and play it as written."""
    return lint(*paths, select=validating_codes(), **options)
