"""Convert every song of a source."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from chartkit.conversion.destination import Destination, OutputLayout
from chartkit.conversion.options import Options
from chartkit.conversion.report import Result
from chartkit.conversion.song import SaveOptions, convert_song
from chartkit.conversion.sync import Pack, Packs
from chartkit.errors import ChartkitError
from chartkit.formats import registry
from chartkit.model import Song
from chartkit.songs.bare_audio import is_bare_audio, load_audio, with_audio
from chartkit.songs.clocks import PACK_INI
from chartkit.songs.discover import SongLocation
from chartkit.songs.folder import SongFolder, suffix_of
from chartkit.songs.load import load_found, with_lyrics
from chartkit.songs.staging import clear_abandoned
from chartkit.songs.trees import close_trees
from chartkit.songs.workers import run_all

_Job = tuple[SongLocation, Destination, Pack]


class Task(NamedTuple):
    """What is to be done with each song."""

    target: str
    options: Options
    saving: SaveOptions
    lyrics: Song | None
    audio: Song | None


def convert_all(
    task: Task,
    songs: Iterator[SongLocation],
    mirror: OutputLayout,
    workers: int | None,
    on_total: Callable[[int], None] | None,
) -> Generator[Result, None, None]:
    """A result for each song, in the source's order."""
    packs = Packs(registry.format_named(task.target))
    roots: set[str] = set()
    try:
        listed = list(songs)
        places = mirror.places(listed)
        if not task.saving.dry_run:
            roots = {place.root for place in places}
        for root in roots:
            clear_abandoned(root)
        jobs = (_job(found, place, packs) for found, place in zip(listed, places, strict=True))
        with closing(run_all(partial(_convert, task), jobs, _failed, workers, on_total)) as results:
            yield from _listing_pack_ini_once(results)
    finally:
        for root in roots:  # A worker may have died.
            clear_abandoned(root)
        close_trees()


def _listing_pack_ini_once(results: Iterator[Result]) -> Iterator[Result]:
    """Each song of a new pack brings its Pack.ini, since any of them may fail or finish first."""
    listed: set[str] = set()
    for result in results:
        outputs = tuple(path for path in result.outputs if path not in listed)
        listed.update(path for path in outputs if os.path.basename(path) == PACK_INI)
        yield replace(result, outputs=outputs)


def _job(found: SongLocation, destination: Destination, packs: Packs) -> _Job:
    if found.error:
        return found, destination, Pack()
    folder = SongFolder(found.place, posixpath.dirname(found.paths[0]))
    return found, destination, packs.of(destination, registry.format_named(found.format), folder)


def _failed(job: _Job, cause: str) -> Result:
    labels = job[0].labels
    return Result(labels, status="error", error=f"{labels[0]}: {cause}")


def _convert(task: Task, job: _Job) -> Result:
    found, destination, pack = job
    if found.passed_over:
        return Result(found.labels, status="skipped", warnings=(str(found.error),))
    try:
        song = load_audio(found) if is_bare_audio(found) else load_found(found)
        song = with_audio(song, task.audio) if task.audio else song
        song = with_lyrics(song, task.lyrics) if task.lyrics else song
        target = registry.format_named(task.target)
        result = convert_song(song, target, destination, task.options, task.saving, pack)
    except ChartkitError as error:
        error.path = error.path or found.labels[0]
        return Result(found.labels, status="error", error=str(error))
    loaded = suffix_of(found.paths[0])
    hidden = (
        f"{source.label} was passed over, as the game loads the {loaded} beside it"
        for source in found.sources(found.hidden)
    )
    warnings = (*found.warnings, *hidden, *result.warnings)
    return replace(result, sources=found.labels, warnings=warnings)
