"""Convert one song: adapt, write, read back, bring its media and save."""

from __future__ import annotations

import os
import posixpath
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from chartkit.conversion.adapt import DROPPED_NOTES, adapt
from chartkit.conversion.choose import choose_charts
from chartkit.conversion.destination import PART, Destination
from chartkit.conversion.lyrics import lyrics_beside
from chartkit.conversion.media import Media
from chartkit.conversion.options import Options
from chartkit.conversion.report import Result
from chartkit.errors import place
from chartkit.formats.base import Feature, Format, WriteOptions
from chartkit.formats.check import write_checked
from chartkit.model import Chart, Fault, Loss, Song
from chartkit.model.bulk import in_bulk
from chartkit.model.notices import merge_losses
from chartkit.songs import saving
from chartkit.songs.suffixes import suffix_of

# Faults that change how the source was read. The rest are left to `lint`.
_WORTH_SAYING = (
    Fault.SKIPPED, Fault.NO_TEMPO, Fault.BAD_BPM, Fault.MISLABELLED, Fault.BAD_STAMP, Fault.GUESSED,
)  # fmt: skip


class Saving(NamedTuple):
    force: bool = False
    dry_run: bool = False
    skip_existing: bool = False
    owner: int | None = None  # The process that runs the pack.


@dataclass
class _Folder:
    """One song folder of the output."""

    files: dict[str, bytes]
    charts: list[str]
    media: Media


@dataclass
class _Output:
    folders: list[_Folder] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    worst_ms: float = 0.0
    added: int = 0


@in_bulk()
def convert_song(
    song: Song, target: Format, destination: Destination, options: Options, how: Saving
) -> Result:
    write_options = WriteOptions(
        target.name,
        options.tolerance_ms,
        loose=destination.loose,
        file_name=destination.file_name if destination.loose else "",
        archive=destination.archive,
    )
    output = _Output()
    song, output.losses = choose_charts(song, target, options)
    for part in _by_audio(song, target):
        _write(part, target, destination, options, write_options, output)

    places = [_place_of(destination, number) for number in range(1, len(output.folders) + 1)]
    placed = list(zip(places, output.folders, strict=True))
    charts = [
        path
        for at, folder in placed
        for path in (
            [at] if destination.archive else (posixpath.join(at, c) for c in folder.charts)
        )
    ]
    result = Result(
        sources=tuple(dict.fromkeys([song.path, *(c.path for c in song.charts if c.path)]))
    )
    if how.skip_existing and all(
        os.path.exists(saving.on_disk(destination.root, c)) for c in charts
    ):
        outputs = tuple(saving.on_disk(destination.root, path) for path in charts)
        return replace(result, outputs=outputs, status="skipped")
    # Refuse before any audio is encoded.
    saving.needed(destination.root, dict.fromkeys(charts, b""), force=how.force)

    media = list({id(folder.media): folder.media for folder in output.folders}.values())
    made = {id(each): each.make() for each in media}
    files: dict[str, bytes] = {}
    for at, folder in placed:
        contents = {**made[id(folder.media)], **folder.files}
        if destination.archive:
            files[at] = saving.zipped(contents, target.archive_folder)
        else:
            files.update({posixpath.join(at, path): data for path, data in contents.items()})
    # The charts go last, so that a song whose charts are there is whole.
    files.update({path: files.pop(path) for path in charts})
    files = saving.needed(destination.root, files, force=how.force, shared=files.keys() - charts)
    if not how.dry_run:
        saving.save_files(destination.root, files, how.owner)

    # Loose files are dropped into a song that the user has, so media is not expected of them.
    missing = merge_losses(loss for each in media for loss in each.missing)
    losses = [*output.losses, *(loss for each in media for loss in each.losses)]
    warnings = _warnings(song, target) + [
        loss.message for loss in missing if destination.loose and loss.kind == "audio"
    ]
    if len(places) > 1:
        cause = "their audio or timing differs, or there are too many"
        warnings.append(f"the charts went to {len(places)} songs, since {cause}")
    suffix = suffix_of(destination.file_name)
    if destination.loose and suffix not in target.suffixes:
        warnings.append(f"this is {target.name}, as --to says, though its name ends in {suffix}")
    return replace(
        result,
        outputs=tuple(
            saving.on_disk(destination.root, path) for path in dict.fromkeys([*charts, *files])
        ),
        charts=len(output.charts),
        notes=sum(chart.judged for chart in output.charts),
        lyric_lines=len(song.lyrics.lines),
        max_error_ms=output.worst_ms,
        tempo_changes_added=output.added,
        losses=merge_losses(losses if destination.loose else [*losses, *missing]),
        warnings=tuple(warnings),
    )


def _by_audio(song: Song, target: Format) -> list[Song]:
    """One song for each piece of music, where the target's songs have only one."""
    names = dict.fromkeys(chart.audio for chart in song.charts)
    if Feature.CHART_AUDIO in target.keeps or not any(names):
        return [song]
    parts: list[Song] = []
    for name in sorted(names, key=bool):
        charts = tuple(replace(chart, audio="") for chart in song.charts if chart.audio == name)
        # Games tell songs apart by their titles.
        ending = f" ({charts[0].name or len(parts) + 1})" if parts else ""
        title, roman = song.title + ending, song.title_roman and song.title_roman + ending
        parts.append(
            replace(song, audio=name or song.audio, charts=charts, title=title, title_roman=roman)
        )
    return parts


def _write(
    source: Song,
    target: Format,
    destination: Destination,
    options: Options,
    write_options: WriteOptions,
    output: _Output,
) -> None:
    song, losses = adapt(source, target, options)
    media = Media(source, song, target, write_options)
    if media.rendered:
        mixed = "keysounds and sound samples were mixed into the audio"
        losses = [
            loss._replace(message=mixed) if loss.kind == "keysounds" else loss for loss in losses
        ]
    song = media.song
    beside: dict[str, bytes] = {}
    if song.lyrics and Feature.LYRICS not in target.keeps:
        name, data, lost = lyrics_beside(song, target, destination)
        song, beside = replace(song, lyrics_file=name), {} if data is None else {name: data}
        losses += lost
    checked = write_checked(song, target, write_options)
    for written in checked.folders:
        output.folders.append(_Folder({**beside, **written.files}, list(written.charts), media))
        output.added += written.tempo_changes_added
    output.charts += song.charts
    output.losses += losses + checked.losses
    output.worst_ms = max(output.worst_ms, checked.worst_ms)


def _place_of(destination: Destination, number: int) -> str:
    """The path below the root of a song's `number`th folder or archive."""
    stem, suffix = posixpath.splitext(destination.file_name)
    if destination.archive:
        return (stem if number == 1 else PART.format(stem, number)) + suffix
    return destination.folder if number == 1 else PART.format(destination.folder or stem, number)


def _warnings(song: Song, target: Format) -> list[str]:
    """The first notice of each kind that bears on the output, with a count of the rest."""
    kinds = _WORTH_SAYING + (() if target.owns(song.attachment) else DROPPED_NOTES)
    counts = Counter(notice.fault for notice in song.notices)
    firsts = {notice.fault: notice for notice in reversed(song.notices) if notice.fault in kinds}
    return [
        f"{place(notice.path, notice.position)}: {notice.message}"
        + (f" (and {counts[fault] - 1:,} more like it)" if counts[fault] > 1 else "")
        for fault, notice in firsts.items()
    ]
