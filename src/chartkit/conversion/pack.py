"""Convert every song of a source."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from chartkit.conversion.destination import Destination, OutputLayout
from chartkit.conversion.report import Result
from chartkit.conversion.song import Task, failure
from chartkit.conversion.sync import Pack, Packs
from chartkit.errors import ChartkitError
from chartkit.formats import registry
from chartkit.formats.base import Scan
from chartkit.model import Loss
from chartkit.songs.discover import SongLocation
from chartkit.songs.folder import SongFolder
from chartkit.songs.staging import clear_abandoned
from chartkit.songs.trees import close_trees
from chartkit.songs.workers import run_all

_Job = tuple[SongLocation, Destination, Pack]


def convert_all(
    task: Task,
    songs: Iterator[SongLocation],
    mirror: OutputLayout,
    workers: int | None,
    on_total: Callable[[int], None] | None,
    on_progress: Callable[[float], None] | None = None,
) -> Generator[Result, None, None]:
    """A result for each song, in the source's order. Those of a mod come once it is saved."""
    target = registry.format_named(task.target)
    packs = Packs(target)
    roots: set[str] = set()
    try:
        listed = list(songs)
        placed = list(zip(listed, mirror.places(listed), strict=True))
        mods: list[mod.ModPlan] = []
        if target.layout.scan is Scan.MODS and any(place.folder for _, place in placed):
            from chartkit.conversion import mod  # No other target needs the code for mods.

            mods, placed = mod.plan_mods(placed, task, mirror.beside)
        if not task.saving.dry_run:
            roots = {place.root for _, place in placed} | {plan.root for plan in mods}
        for root in roots:
            clear_abandoned(root)
        if on_total:
            on_total(len(listed))
        done = 0
        for plan in mods:
            report = partial(_report_share, on_progress, done, len(plan.songs))
            yield from mod.convert_mod(plan, task, workers, report)
            done += len(plan.songs)
        left_behind = _left_behind([found for found, _ in placed], task)
        jobs = (_job(found, place, packs) for found, place in placed)
        with closing(run_all(partial(_convert, task), jobs, _failed, workers)) as results:
            for result, losses in zip(_listing_pack_files_once(results), left_behind, strict=True):
                yield replace(result, losses=result.losses + losses) if result.charts else result
    finally:
        for root in roots:  # A worker may have died.
            clear_abandoned(root)
        close_trees()


def _left_behind(songs: Sequence[SongLocation], task: Task) -> list[tuple[Loss, ...]]:
    """For each song, the loss of the rest of its Funkin mod, if it goes to a game without mods."""
    with_mods = {name for name, each in registry.FORMATS.items() if each.layout.scan is Scan.MODS}
    if task.target in with_mods or all(f.named or f.format not in with_mods for f in songs):
        return [()] * len(songs)
    from chartkit.conversion.mod import parts_left_behind

    return parts_left_behind(songs, task)


def _report_share(
    on_progress: Callable[[float], None] | None, done: int, songs: int, share: float
) -> None:
    if on_progress:
        on_progress(done + songs * min(share, 1))


def _listing_pack_files_once(results: Iterator[Result]) -> Iterator[Result]:
    """Each song of a new pack brings Pack.ini and its pictures, as any may fail or be first."""
    listed: set[str] = set()
    for result in results:
        outputs = tuple(path for path in result.outputs if path not in listed)
        listed.update(outputs)
        yield replace(result, outputs=outputs)


def _job(found: SongLocation, destination: Destination, packs: Packs) -> _Job:
    if found.error:
        return found, destination, Pack()
    folder = SongFolder(found.place, posixpath.dirname(found.paths[0]))
    return found, destination, packs.of(destination, registry.format_named(found.format), folder)


def _failed(job: _Job, cause: str) -> Result:
    return failure(job[0], cause)


def _convert(task: Task, job: _Job) -> Result:
    found, destination, pack = job
    if found.passed_over:
        return Result(found.labels, status="skipped", warnings=(str(found.error),))
    try:
        return task.convert(found, task.load(found), destination, pack)
    except ChartkitError as error:
        return failure(found, error)
