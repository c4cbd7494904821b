"""Move a chart's own files onto the music, and prove that nothing else in them changed."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from chartkit.documents.edited_file import EditedFile
from chartkit.documents.source import Source
from chartkit.errors import ChartkitError, ConvertError
from chartkit.formats import registry
from chartkit.formats.base import Format
from chartkit.formats.verify import check_patched
from chartkit.listening.measure import Measurement
from chartkit.listening.report import FixedFile, SyncResult
from chartkit.model import CAMERA, Retiming, Song
from chartkit.model.compare import TOLERANCE_MS
from chartkit.model.transform import retime
from chartkit.songs.discover import SongLocation, find_songs
from chartkit.songs.saving import rewrite_file
from chartkit.songs.trees import real_path

_Move = tuple[list[EditedFile], list[str]]


def move_charts(
    found: SongLocation,
    song: Song,
    measured: Measurement,
    result: SyncResult,
    *,
    save: bool,
    backup: bool,
) -> SyncResult:
    """`result` once its charts have been moved, or with the reason why they were not."""
    if cause := _why_not(found, song, measured, result):
        return replace(result, not_fixed=cause)
    shift_ms = float(round(measured.middle_ms))
    labels = {chart.path for chart in measured.charts}
    sources = [source for source in found.sources() if source.label in labels]
    record, fixed = registry.format_named(found.format), list[FixedFile]()
    try:
        # Every file is checked before any is saved, so that difficulties stay together.
        moves = _moved_with_shared_events(sources, record, shift_ms) or [
            _moved(source, record, shift_ms) for source in sources
        ]
        for label, file in {f.original.label: f for files, _ in moves for f in files}.items():
            kept = rewrite_file(label, file.result().data, backup=backup) if save else None
            fixed.append(FixedFile(label, kept, "" if save else file.diff()))
    except ChartkitError as error:
        message = f"{error.path or result.source}: left as it was: {error.message}"
        moved_ms = shift_ms if fixed else 0.0
        return replace(
            result, status="error", message=message, fixed=tuple(fixed), moved_ms=moved_ms
        )
    warnings = [warning for _, some in moves for warning in some]
    warnings += (
        f"{source.label} was not moved, as the game loads the other file in its place"
        for source in found.sources(found.hidden)
    )
    warnings += (
        f"the storyboard {os.path.basename(path)} was not moved, so it keeps its old timing"
        for path in song.files
        if path.lower().endswith(".osb")
    )
    is_cured = save and not (result.drift_ms or result.stretches)
    return replace(
        result,
        status="ok" if is_cured else "off",
        moved_ms=shift_ms,
        fixed=tuple(fixed),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _why_not(found: SongLocation, song: Song, measured: Measurement, result: SyncResult) -> str:
    labels, own = {chart.path for chart in measured.charts}, set(map(id, measured.charts))
    if not result.can_be_moved:
        if result.drift_ms:
            return "moving the chart cannot fix a drift; change the BPM in the chart's editor"
        return "the offset is right for the rest of the song"
    if found.place.archives:
        return "files in an archive are never rewritten; unzip it to fix them"
    if any(chart.path in labels and id(chart) not in own for chart in song.charts):
        return "its file has other charts that are timed differently"
    codec = registry.format_named(found.format).codec
    if not (codec.shift or codec.patch):
        return f"{found.format} files cannot be edited; convert this with --sync audio"
    return ""


def _moved_with_shared_events(
    sources: Sequence[Source], record: Format, shift_ms: float
) -> list[_Move]:
    """The moves with the song's events.json, if that puts all right and no other chart plays it."""
    shift = record.codec.shift_shared_events
    if not shift:
        return []
    with suppress(ChartkitError):
        shared = {holder.label for s in sources for holder, _ in shift(record.read(s), s)}
        folders = {os.path.dirname(label) or os.curdir for label in shared}
        players = (x for folder in folders for found in find_songs(folder) for x in found.labels)
        moving = {real_path(source.label) for source in sources}
        if shared and moving.issuperset(map(real_path, players)):
            moves = [_moved(source, record, shift_ms, with_shared=True) for source in sources]
            # A Psych 1.0 chart's offset moves the shared events already, so this moves them twice.
            return [] if any(warnings for _, warnings in moves) else moves
    return []


def _moved(source: Source, record: Format, shift_ms: float, *, with_shared: bool = False) -> _Move:
    """The files that hold a chart's times, edited, and warnings of what did not move with it."""
    own, codec = EditedFile(source), record.codec
    before = record.read(own.draft)
    wanted = retime(before, Retiming(1, shift_ms))
    if codec.shift:
        changes = codec.shift(wanted, own.draft)
    else:
        changes = [(source, codec.patch(wanted))] if codec.patch else []
    if with_shared and codec.shift_shared_events:
        changes += codec.shift_shared_events(wanted, own.draft)
    files, tree = [], source.tree
    for holder, edits in changes:
        # Each file is edited in the folder as the edits before it have left it.
        file = EditedFile(Source(tree, holder.path, source.options))
        if file.edit(edits):
            files.append(file)
            tree = file.result().tree
    after = record.read(Source(tree, source.path, source.options))
    check_patched(wanted, after)
    original = record.read(source)
    if replace(after, charts=original.charts, lyrics=original.lyrics) != original:
        raise ConvertError("the fix would have changed its title, credits or media", source.label)
    return files, list(_left_behind(wanted, after))


def _left_behind(wanted: Song, after: Song) -> Iterator[str]:
    name = os.path.basename(after.path)
    for chart, back in zip(
        *([c for c in s.charts if c.notes] for s in (wanted, after)), strict=True
    ):
        beat = round(chart.tempo.beat_at(chart.end_ms))
        time_ms = chart.tempo.time_of_beat(beat)
        if (
            abs(back.tempo.time_of_beat(round(back.tempo.beat_at(time_ms))) - time_ms)
            > TOLERANCE_MS
        ):
            yield f"{name} has no offset, so its notes moved but its beat did not"
        times = [sorted(e.time_ms for e in c.events if e.name != CAMERA) for c in (chart, back)]
        # An event at the very start cannot move earlier.
        if any(abs(max(a, 0) - max(b, 0)) > TOLERANCE_MS for a, b in zip(*times, strict=False)):
            yield f"some events of {name} did not move; `convert --sync audio` moves those too"
