"""Listen to every song and audio file under some paths, and fix the charts if asked."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from chartkit import limits
from chartkit.documents.source import ReadOptions
from chartkit.errors import ChartkitError
from chartkit.listening.alignment import Stretch
from chartkit.listening.attacks import Attacks
from chartkit.listening.curves import Curve
from chartkit.listening.fix import move_charts
from chartkit.listening.measure import Measurement, hear, measure, why_unsure
from chartkit.listening.report import IN_SYNC_MS, AttackMap, SyncResult
from chartkit.listening.tempo import Candidate, find_tempo
from chartkit.model import Fault, Song
from chartkit.model.tempo import beat_length
from chartkit.songs import clocks
from chartkit.songs.bare_audio import find_audio_files, is_bare_audio, load_audio
from chartkit.songs.discover import SongLocation, find_songs
from chartkit.songs.load import load_found
from chartkit.songs.trees import close_trees, real_path
from chartkit.songs.workers import run_all
from chartkit.words import name_list

RANGES_MS = (10, 60_000)
_MAP_COLUMNS, _MAP_ROWS = 100, 201


class _Task(NamedTuple):
    range_ms: float
    fix: bool
    save: bool
    backup: bool
    plot: bool


def sync_each(
    *paths: str | os.PathLike[str],
    range_ms: float = limits.SYNC_RANGE_MS,
    fix: bool = False,
    diff: bool = False,
    backup: bool = True,
    plot: bool = False,
    format: str | None = None,
    encoding: str | None = None,
    keys: int | None = None,
    tracks: Sequence[str] = (),
    jobs: int | None = 1,
    on_total: Callable[[int], None] | None = None,
) -> Generator[SyncResult, None, None]:
    """Measure each chart against its music, and find the tempo of each audio file that is named.

    The options are those of `chartkit sync`. With `plot`, results carry an `attack_map` for
    `chartkit.preview.draw_sync`. `jobs=None` uses every core; `on_total` is told the song count.
    """
    if not RANGES_MS[0] <= range_ms <= RANGES_MS[1]:
        raise ChartkitError("--range must be from {:,} to {:,} ms".format(*RANGES_MS))
    task = _Task(range_ms, fix or diff, fix and not diff, backup, plot)
    reading = ReadOptions(encoding, keys, name_list(tracks))
    songs = _songs((os.fspath(path) for path in paths), format, reading)
    try:
        with closing(run_all(partial(_listen, task), songs, _failed, jobs, on_total)) as each:
            for results in each:
                yield from results
    finally:
        close_trees()


def sync(*paths: str | os.PathLike[str], **options: Any) -> list[SyncResult]:
    """`sync_each`, run to its end."""
    return list(sync_each(*paths, **options))


def sync_song(found: SongLocation, *, fix: bool = False, plot: bool = False) -> list[SyncResult]:
    """Measure one song of a pack, which has been found already. A fix keeps no backup."""
    return _listen(_Task(limits.SYNC_RANGE_MS, fix, save=fix, backup=False, plot=plot), found)


def _songs(paths: Iterable[str], format: str | None, read: ReadOptions) -> Iterator[SongLocation]:
    """Each song once, and each file in one song only: a file must never be moved twice."""
    seen: set[str] = set()
    for path in paths:
        audio = [] if format else find_audio_files(path)
        for found in audio or find_songs(path, format, read, passed_over=True):
            real = [real_path(label) for label in found.labels]
            new = [at for at, file in enumerate(real) if file not in seen]
            seen.update(real)
            if found.error:
                yield found
            elif new:
                files, labels = (
                    tuple(each[at] for at in new) for each in (found.paths, found.labels)
                )
                yield found._replace(paths=files, labels=labels)


def _failed(found: SongLocation, cause: str) -> list[SyncResult]:
    return [SyncResult(found.labels[0], "error", f"{found.labels[0]}: {cause}")]


def _listen(task: _Task, found: SongLocation) -> list[SyncResult]:
    source = found.labels[0]
    if found.error and found.passed_over:
        return [SyncResult(source, "skipped", found.error.message)]
    damage: set[str] = set()
    try:
        if is_bare_audio(found):
            song = load_audio(found)
            results = [_tempo_result(task, song, hear(song, None, damage))]
        else:
            song = load_found(found)
            if not song.charts:
                cause = "there are no notes in here to measure"
                return (
                    _failed(found, cause) if found.named else [SyncResult(source, "skipped", cause)]
                )
            results = _chart_results(task, found, song, list(measure(song, task.range_ms, damage)))
    except ChartkitError as error:
        # The audio's own errors name only the file, and not its folder.
        if error.path in found.labels:
            return [SyncResult(source, "error", str(error))]
        return _failed(found, error.message if is_bare_audio(found) else str(error))
    guesses = (notice.message for notice in song.notices if notice.fault is Fault.GUESSED)
    warnings = (*guesses, *sorted(damage))
    return [replace(r, title=song.full_title, warnings=warnings + r.warnings) for r in results]


def _tempo_result(task: _Task, song: Song, attacks: Attacks) -> SyncResult:
    tempo = find_tempo(attacks)
    doubt = why_unsure(attacks, tempo)
    if tempo is None:
        return SyncResult(song.path, "unsure", doubt, confidence=0.0)
    beats = np.arange(tempo.first_beat_ms, attacks.length_ms, beat_length(tempo.bpm))
    return SyncResult(
        song.path,
        "unsure" if doubt else "ok",
        doubt,
        confidence=_rounded_down(tempo.confidence),
        bpm=tempo.bpm,
        first_beat_ms=_tenths(tempo.first_beat_ms),
        candidates=tuple(Candidate(bpm, round(fit, 2)) for bpm, fit in tempo.alternatives),
        other_beat_ms=None if tempo.rival_beat_ms is None else _tenths(tempo.rival_beat_ms),
        attack_map=_attack_map(attacks, beats, task.range_ms) if task.plot else None,
    )


def _chart_results(
    task: _Task, found: SongLocation, song: Song, measurements: list[Measurement]
) -> list[SyncResult]:
    results = []
    for measured in measurements:
        result = _chart_result(song, measured)
        if len(measurements) > 1:
            result = replace(result, charts=tuple(chart.label for chart in measured.charts))
        if task.plot and measured.attacks and len(measured.times_ms):
            reach_ms = max(
                task.range_ms, 1.1 * abs((result.offset_ms or 0) + (result.drift_ms or 0))
            )
            result = replace(
                result, attack_map=_attack_map(measured.attacks, measured.times_ms, reach_ms)
            )
        if task.fix and result.status == "off":
            result = move_charts(found, song, measured, result, save=task.save, backup=task.backup)
        results.append(result)
    return results


def _chart_result(song: Song, measured: Measurement) -> SyncResult:
    found, chart = measured.alignment, measured.charts[0]
    written_bpm = chart.tempo.main_bpm(chart.end_ms)
    result = SyncResult(
        chart.path or song.path,
        "unsure",
        measured.doubt,
        confidence=_rounded_down(found.confidence),
        format=song.format,
        chart_bpm=round(written_bpm, 3),
        clock_ms=_tenths(measured.gap_ms),
    )
    if measured.doubt:
        return result
    offset_ms, first_ms = _tenths(found.offset_ms), measured.times_ms.min() - measured.gap_ms
    lead_in_ms = (first_ms - chart.tempo.start_ms) / found.tempo_factor
    is_off = abs(offset_ms) > IN_SYNC_MS or found.drift_ms or found.stretches
    # The notes are surely this far from the decoded sound, but the game may start it elsewhere.
    doubts = [clocks.audio_doubt(clocks.audio_start(song, chart.audio), clocks.game_of(song))]
    doubt = "; ".join(filter(None, doubts + clocks.pack_doubts(clocks.pack_of(song), None)))
    return replace(
        result,
        status="unsure" if doubt else "off" if is_off else "ok",
        message=doubt,
        offset_ms=offset_ms,
        drift_ms=_tenths(found.drift_ms),
        bpm=_cured_bpm(written_bpm, measured),
        first_beat_ms=_tenths(first_ms + found.offset_ms - lead_in_ms),
        stretches=tuple(
            Stretch(*map(_tenths, (start - measured.gap_ms, end - measured.gap_ms, offset)))
            for start, end, offset in found.stretches
        ),
    )


def _cured_bpm(written: float, measured: Measurement) -> float:
    """The roundest BPM that leaves less of the drift than could be measured."""
    exact = written * measured.alignment.tempo_factor
    slack = exact * IN_SYNC_MS / np.ptp(measured.times_ms) if measured.alignment.drift_ms else 0
    rounder = (round(exact, places) for places in range(3))
    return next((bpm for bpm in rounder if abs(bpm - exact) <= slack), round(exact, 3))


def _tenths(value: float) -> float:
    return round(float(value), 1) + 0.0  # Adding zero turns -0.0 into 0.0.


def _rounded_down(confidence: float) -> float:
    """So that one just short of sure is not shown as sure."""
    return int(confidence * 100) / 100


def _attack_map(attacks: Attacks, times_ms: Curve, reach_ms: float) -> AttackMap:
    times = np.unique(times_ms)
    start_ms, end_ms = float(times[0]), float(times[-1]) + 1
    columns = int(np.clip(len(times) // 4, min(len(times), 16), _MAP_COLUMNS))
    edges = np.searchsorted(times, np.linspace(start_ms, end_ms, columns + 1)[1:-1])
    # Each row takes the strongest of several shifts, so that no attack falls between two rows.
    fineness = int(np.clip(reach_ms // _MAP_ROWS + 1, 2, 16))
    shifts = np.linspace(-reach_ms, reach_ms, _MAP_ROWS * fineness)
    cells = np.zeros((_MAP_ROWS, columns))
    for column, some in enumerate(np.split(times, edges)):
        if len(some):
            strengths = attacks.at(some[:256, None] + shifts).mean(axis=0)
            cells[:, column] = strengths.reshape(_MAP_ROWS, fineness).max(axis=1)
    # Quiet passages are brightened, but not so far that noise looks like attacks.
    cells /= np.maximum(cells.max(axis=0), cells.max() / 3) + 1e-9
    return AttackMap(cells.astype(np.float16), start_ms, end_ms, reach_ms)
