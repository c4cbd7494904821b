"""Convert one song: adapt, write, read back, bring its media and save."""

from __future__ import annotations

import os
from collections import Counter
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from chartkit.conversion.adapt import DROPPED_NOTES, choose_charts
from chartkit.conversion.destination import Destination
from chartkit.conversion.options import Options
from chartkit.conversion.output import Output
from chartkit.conversion.report import Result
from chartkit.conversion.sync import Pack, Packs
from chartkit.documents.encodings import encoding_warnings
from chartkit.errors import place
from chartkit.formats.base import Feature, Format
from chartkit.model import Fault, Song
from chartkit.model.notes import in_bulk
from chartkit.model.notices import merge_losses
from chartkit.songs import saving
from chartkit.songs.clocks import game_of
from chartkit.songs.folder import with_one_name_for_each_audio
from chartkit.songs.sources import Run, Sources

# Faults that change how the source was read. The rest are left to `lint`.
_WORTH_SAYING = (
    Fault.SKIPPED, Fault.NO_TEMPO, Fault.BAD_BPM, Fault.MISLABELLED, Fault.BAD_STAMP, Fault.GUESSED,
    Fault.DECIMAL_COMMA, Fault.FOLDED_LANE,
)  # fmt: skip


class SaveOptions(NamedTuple):
    force: bool = False
    dry_run: bool = False
    skip_existing: bool = False
    run: Run | None = None


@in_bulk()
def convert_song(
    song: Song,
    target: Format,
    destination: Destination,
    options: Options,
    how: SaveOptions,
    pack: Pack | None = None,
) -> Result:
    """`pack` is given where several songs are converted together, and must agree on it."""
    sources = tuple(dict.fromkeys([song.path, *filter(None, (c.path for c in song.charts))]))
    originals = Sources(song, how.run)
    song, skipped = choose_charts(song, target, options)
    pack = pack or Packs(target).of(destination, game_of(song), song.folder)
    output = Output(target, destination, options, pack)
    for part in _by_audio(song, target):
        output.add(part)

    root, charts = destination.root, output.chart_paths()
    chart_paths = tuple(saving.on_disk(root, path) for path in charts)
    if how.skip_existing and all(map(os.path.exists, chart_paths)):
        return Result(sources, chart_paths, "skipped")
    sole = charts if target.one_file_a_folder and destination.folder else ()
    plan_saving = partial(saving.plan_saving, root, force=how.force, sole=sole, sources=originals)
    plan_saving(dict.fromkeys(charts, b""))  # Refuse before any audio is encoded.
    files = output.make_files(how.dry_run)
    plan = plan_saving(files, shared=files.keys() - charts)
    if not how.dry_run:
        saving.save_planned(plan)
    return Result(
        sources,
        outputs=tuple(
            dict.fromkeys([*chart_paths, *(saving.on_disk(root, path) for path in plan.files)])
        ),
        charts=len(output.charts),
        notes=sum(chart.judged for chart in output.charts),
        lyric_lines=len(song.lyrics.lines),
        max_error_ms=output.worst_ms,
        tempo_changes_added=output.tempo_changes_added,
        losses=merge_losses(skipped + output.losses()),
        warnings=(
            *encoding_warnings(song.notices),
            *_warnings(song, target),
            *output.warnings(),
            *plan.warnings(),
            *destination.warnings(target),
        ),
        shift_ms=output.syncs[0].shift_ms,
        shifts=tuple(dict.fromkeys(line for sync in output.syncs for line in sync.lines)),
        in_sync=output.is_in_sync(),
    )


def _by_audio(song: Song, target: Format) -> list[Song]:
    """One song for each piece of music, where the target's songs have only one."""
    if Feature.CHART_AUDIO in target.keeps or not any(chart.audio for chart in song.charts):
        return [song]
    song = with_one_name_for_each_audio(song)
    names = dict.fromkeys(chart.audio for chart in song.charts)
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


def _warnings(song: Song, target: Format) -> list[str]:
    """The first notice of each kind that bears on the output, with a count of the rest."""
    kinds = _WORTH_SAYING + (() if target.owns(song.attachment) else DROPPED_NOTES)
    counts = Counter(notice.fault for notice in song.notices)
    firsts = {notice.fault: notice for notice in reversed(song.notices) if notice.fault in kinds}
    return [
        f"{place(notice.path, notice.position)}: {notice.message}"
        + (f" (and {counts[fault] - 1:,} more like it)" if counts[fault] > 1 else "")
        for fault, notice in firsts.items()
    ] + [
        # Each of these already sums up the notes of one file, so none can stand for another.
        f"{place(notice.path, notice.position)}: {notice.message}"
        for notice in song.notices
        if notice.fault is Fault.GUESSED_TYPE
    ]
