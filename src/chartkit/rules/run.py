"""`validate` and `lint`: check, and if asked fix, every chart file under some paths."""

from __future__ import annotations

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from chartkit.documents.edited_file import is_binary
from chartkit.documents.encodings import encoding_warnings
from chartkit.documents.source import ReadOptions, Source
from chartkit.errors import ChartkitError, WriteError
from chartkit.formats import registry
from chartkit.formats.base import Format
from chartkit.model import Song
from chartkit.rules.collections import Collections
from chartkit.rules.context import LintContext, engines_named
from chartkit.rules.findings import Finding, Report, Tally, hits, label_of, locate
from chartkit.rules.fixer import FixOptions, fix_file
from chartkit.rules.mod_context import ChartNeeds, needs_of
from chartkit.rules.registry import ordered, selected
from chartkit.songs.discover import LYRICS_FORMAT, SongLocation, find_songs, matching_paths
from chartkit.songs.load import read_source
from chartkit.songs.saving import rewrite_file
from chartkit.songs.trees import close_trees, real_path
from chartkit.songs.workers import run_all
from chartkit.words import name_list

_BPMS = (1, 10_000)

_EXCERPT = 120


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
    A file that cannot be read has the status "error" and does not stop the rest. Last comes
    a report for each mod or pack that has faults of its own.
    """
    engines_named(engine)
    if bpm is not None and not _BPMS[0] <= bpm <= _BPMS[1]:
        raise ChartkitError(f"--bpm must be from {_BPMS[0]} to {_BPMS[1]:,}")
    rules = FixOptions(selected(select, ignore), unsafe_fixes, engine, bpm)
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


class Task(NamedTuple):
    """What is to be done with each file. `limit` is how many findings to list of one kind."""

    rules: FixOptions
    fix: bool = False
    save: bool = False
    backup: bool = True
    limit: int | None = None


class _Job(NamedTuple):
    file: SongLocation
    is_in_mod: bool


def check_all(
    task: Task,
    paths: Iterable[str],
    format: str | None,
    options: ReadOptions,
    workers: int | None,
    on_total: Callable[[int], None] | None,
) -> Generator[Report, None, None]:
    """A report for each file, in the order of the paths, and then for faulty mods and packs."""
    collections = Collections(task.rules.codes)

    def songs() -> Iterator[SongLocation]:
        for path in paths:
            given = matching_paths(path)
            for song in find_songs(path, format, options, passed_over=True):
                collections.add(song, given)
                yield song

    jobs = (_Job(file, collections.is_in_mod(file.labels[0])) for file in _files(songs()))
    try:
        with closing(run_all(partial(_check, task), jobs, _failed, workers, on_total)) as results:
            for report, needs in results:
                if needs:
                    collections.note_needs(report.path, needs)
                yield report
        yield from collections.reports()
    finally:
        close_trees()


def _files(songs: Iterable[SongLocation]) -> Iterator[SongLocation]:
    """Each file of each song, once: two workers must never fix the same one."""
    seen: set[str] = set()
    for song in songs:
        if song.error:
            yield song
            continue
        own = [(path, song.format) for path in (*song.paths, *song.hidden)]
        for path, name in [*own, *[(song.lyrics, LYRICS_FORMAT)] * bool(song.lyrics)]:
            label = song.place.open().label(path)
            if (real := real_path(label)) not in seen:
                seen.add(real)
                yield song._replace(paths=(path,), labels=(label,), format=name)


def _failed(job: _Job, cause: str) -> tuple[Report, None]:
    return Report(job.file.labels[0], error=f"{job.file.labels[0]}: {cause}"), None


def _check(task: Task, job: _Job) -> tuple[Report, ChartNeeds | None]:
    """A file's report, and what it asks its mod for, so that no chart is read a second time."""
    found = job.file
    if found.error and found.passed_over:
        return Report(found.labels[0], passed_over=found.error.message), None
    if found.error:
        return Report(found.labels[0], error=str(found.error)), None
    try:
        source = found.sources()[0]
        song = read_source(found, source)
        needs = needs_of(song, source) if job.is_in_mod else None
        report, fixable = _examine(task, song, found, source)
    except ChartkitError as error:
        error.path = error.path or found.labels[0]
        return Report(found.labels[0], error=str(error)), None
    del song  # The fixer reads its own copy, and a huge chart must not be held twice.
    return _fix_if_asked(task, found, source, report) if fixable else report, needs


def _fix_if_asked(task: Task, found: SongLocation, source: Source, report: Report) -> Report:
    # Even without --fix, so that the summary does not count these findings as fixable.
    if found.place.archives and (task.save or not task.fix):
        return replace(
            report, skipped="files in an archive are never rewritten; unzip it to fix them"
        )
    if not task.fix:
        return report
    try:
        return _fix(task, found, source, report)
    except ChartkitError as error:
        return replace(
            report, error=f"{report.path}: left as it was, since {_cause(error, report)}"
        )


def _cause(error: ChartkitError, report: Report) -> str:
    if isinstance(error, WriteError):
        return f"{'it' if error.path == report.path else error.path} {error.message}"
    return error.message


def _examine(task: Task, song: Song, found: SongLocation, source: Source) -> tuple[Report, bool]:
    """What is wrong with a file, and whether the task allows any of it to be fixed."""
    record, rules = registry.format_named(song.format), task.rules
    context = LintContext(song, rules.engine, rules.bpm, _preferred(source, record))
    limit = sys.maxsize if task.limit is None else task.limit
    findings: list[Finding] = []
    tallies: list[Tally] = []
    fixable = False
    for rule, rule_hits in hits(context, rules.codes):
        # By label: the hits, those of them with a safe fix, and those with an unsafe one.
        counts: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
        chart, tally = None, [0, 0, 0]
        for hit in rule_hits:
            if chart is None or hit.chart is not chart:
                chart, tally = hit.chart, counts[label_of(hit)]
            if tally[0] < limit:
                findings.append(locate(song, rule, hit))
            tally[0] += 1
            if fix := hit.fix:
                tally[1 if fix.safe else 2] += 1
                fixable = fixable or rules.allows(hit)
        for label, (total, safe, unsafe) in counts.items():
            tallies.append(Tally(rule.code, label, total, safe, unsafe, min(total, limit)))
    quoted = findings if is_binary(source) else _with_excerpts(findings, source)
    own = (warning for warning in found.warnings if warning.startswith(source.label))
    warnings = (*own, *encoding_warnings(song.notices))
    return Report(
        source.label, song.format, tuple(quoted), tuple(tallies), warnings=warnings
    ), fixable


def _with_excerpts(findings: list[Finding], source: Source) -> Iterator[Finding]:
    lines: list[str] = []
    for finding in findings:
        if isinstance(finding.position, int) and finding.path == source.label:
            lines = lines or source.text.split("\n")
            line = "".join(lines[finding.position - 1 : finding.position]).strip()
            finding = finding._replace(
                excerpt=line if len(line) <= _EXCERPT and "\0" not in line else ""
            )
        yield finding


def _preferred(source: Source, record: Format) -> Song | None:
    """The song in the file that the game loads in place of this one, if there is such a file."""
    if not record.hidden_by:
        return None
    winner = registry.format_named(record.hidden_by)
    names = source.matching(re.compile(f"(?is).+{re.escape(winner.suffixes[0])}"))
    namesake = source.neighbour(source.stem + winner.suffixes[0])
    # In a folder of loose files, other names are other songs.
    other = namesake or (source.neighbour(names[0]) if len(names) == 1 else None)
    if other is None or other.path == source.path:
        return None
    with suppress(ChartkitError):  # That file's own report says what is wrong with it.
        if namesake or winner.song_key(other) == record.song_key(source):
            return winner.read(other)
    return None


def _fix(task: Task, found: SongLocation, source: Source, before: Report) -> Report:
    file = fix_file(source, registry.format_named(before.format), task.rules)
    fixed = file.result()
    if fixed.data == source.data:
        return before
    after = _examine(task, read_source(found, fixed), found, fixed)[0]
    after = replace(after, fixed=dict(before.counts() - after.counts()), changed=True)
    if not task.save:
        return replace(after, diff=file.diff())
    return replace(after, backup=rewrite_file(source.label, fixed.data, backup=task.backup))
