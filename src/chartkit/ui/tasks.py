"""What the page asks of the library. Each task runs in the background, and calls `show`."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import chartkit
from chartkit.conversion.destination import install_help
from chartkit.documents.source import ReadOptions, Tree
from chartkit.documents.text import safe_name
from chartkit.errors import ChartkitError
from chartkit.formats import registry
from chartkit.formats.base import Scan
from chartkit.play.game import choose_chart
from chartkit.preview import draw_preview
from chartkit.preview.sync_plot import draw_sync
from chartkit.rules.registry import Scope
from chartkit.songs.clocks import as_heard
from chartkit.songs.discover import SongLocation, find_songs
from chartkit.songs.load import load_found
from chartkit.songs.saving import save_file
from chartkit.songs.trees import DiskTree, ZipTree, close_trees
from chartkit.songs.workers import run_all
from chartkit.ui import views

# Starting a worker takes about as long as reading this many songs.
_WORTH_WORKERS = 24
_LISTED_FINDINGS = 3


class Update(NamedTuple):
    """One entry of what the page shows. The page is never sent `song` or `file`."""

    key: str
    value: dict[str, Any]
    song: SongLocation | None = None
    file: Path | None = None  # The page is given an address for it, as the value's "url".


class Progress(NamedTuple):
    step: str
    done: float
    total: int


Show = Callable[[Update | Progress], None]


def scan(source: Path, reading: ReadOptions, show: Show) -> None:
    """Each song, and then what is wrong with each of its files."""
    songs = list(find_songs(source, None, reading, passed_over=True))
    workers = None if len(songs) >= _WORTH_WORKERS else 1
    owners: dict[str, str] = {}
    described = run_all(_describe, iter(songs), views.unread_song, workers)
    for number, (found, view) in enumerate(zip(songs, described, strict=True)):
        key = hashlib.sha256(os.fsencode(found.labels[0])).hexdigest()[:16]
        show(Update(f"song/{key}", {**view, "id": key, "order": number}, song=found))
        show(Progress("Reading songs", number + 1, len(songs)))
        if "error" not in view:
            others = found.sources([*found.hidden, *filter(None, [found.lyrics])])
            owners |= dict.fromkeys([*found.labels, *(each.label for each in others)], key)
    for number, report in enumerate(_lint(source, reading, limit=_LISTED_FINDINGS, jobs=workers)):
        if report.path in owners or report.scope is not Scope.FILE:
            entry = {**views.faults(report), "song": owners.get(report.path), "order": number}
            show(Update(f"report/{number}", entry))
        show(Progress("Looking for faults", min(number + 1, len(owners)), len(owners)))


def _describe(found: SongLocation) -> dict[str, Any]:
    try:
        return views.song(load_found(found))
    except ChartkitError as error:
        return views.unread_song(found, error)


def _lint(source: Path, reading: ReadOptions, **options: Any) -> Iterator[chartkit.Report]:
    return chartkit.lint_each(
        source, encoding=reading.encoding, keys=reading.keys, tracks=reading.tracks, **options
    )


def convert(
    source: Path,
    reading: ReadOptions,
    game: str,
    options: chartkit.Options,
    folder: Path,
    show: Show,
) -> None:
    """Each song's result, and then the download: what belongs in the game's songs folder."""
    target, totals = registry.format_named(game), [0]
    ports = folder / (target.layout.songs_folder or "songs")
    # V-Slice's archive is for its chart editor. To be played, a song must be in a mod.
    archives = bool(target.layout.install_archive) and target.layout.scan is not Scan.MODS

    def progress(done: float) -> None:
        show(Progress("Converting", done, totals[-1]))

    results = chartkit.convert_each(
        source, ports, game, options, encoding=reading.encoding, keys=reading.keys,
        tracks=reading.tracks, archives=archives, jobs=None, on_total=totals.append,
        on_progress=progress,
    )  # fmt: skip
    converted, mods = 0, set[str]()
    for number, result in enumerate(results):
        converted += result.status == "ok"
        show(Update(f"result/{number}", {**views.result(result), "order": number}))
        progress(number + 1)
        if result.mod and result.mod.output not in mods:
            mods.add(result.mod.output)
            show(Update(f"mod/{number}", {**views.mod(result.mod), "order": number}))
    if not converted:
        return
    show(Progress("Packing the download", 0, 0))
    files, install = _files_in(ports), install_help(target, archives)
    if len(files) == 1 and (archives or not install):
        download, opening = files[0], "Download the file."
    else:
        name = safe_name(source.name if source.is_dir() else source.stem, length=80)
        download = _zipped(files, ports, folder / f"{name} ({game}).zip")
        unpack = "extract it" if archives else "open it to find the folder"
        opening = f"Download the ZIP, and {unpack}."
        shutil.rmtree(ports)
    steps = [opening, *re.split(r"(?<=\.) (?=[A-Z])", install)] if install else []
    show(Update("download", {**views.download(download), "steps": steps}, file=download))


def plan_repairs(source: Path, reading: ReadOptions, unsafe: bool, show: Show) -> None:
    """What repairing would change in each file."""
    for number, report in enumerate(_repairs(source, reading, unsafe)):
        show(Update(f"plan/{number}", views.repair(report)))


def _repairs(source: Path, reading: ReadOptions, unsafe: bool) -> Iterator[chartkit.Report]:
    reports = _lint(source, reading, diff=True, unsafe_fixes=unsafe, limit=0, jobs=None)
    return (report for report in reports if report.changed or (report.error and report.format))


def repair(source: Path, reading: ReadOptions, unsafe: bool, show: Show) -> None:
    """Repair the uploaded copies, those in archives too."""

    def fix(folder: Path, paths: Sequence[Path]) -> None:
        for report in _lint(
            folder, reading, fix=True, unsafe_fixes=unsafe, backup=False, jobs=None
        ):
            if report.error and Path(report.path) in paths:
                raise ChartkitError(report.error)

    show(Progress("Repairing", 0, 0))
    plan = [Path(report.path) for report in _repairs(source, reading, unsafe) if report.changed]
    _edit(source, plan, fix)


def _edit(
    root: Path, paths: Iterable[Path], change: Callable[[Path, Sequence[Path]], None]
) -> None:
    """Give `change` a folder and `paths` in it. Archives are unpacked for it, and packed again."""
    on_disk: list[Path] = []
    archived: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        holder = next(each for each in (path, *path.parents) if each.exists())
        (on_disk if holder == path else archived[holder]).append(path)
    if on_disk:
        change(root, on_disk)
    for archive, inside in archived.items():
        close_trees()
        with TemporaryDirectory(prefix=".chartkit-", dir=archive.parent) as scratch:
            unpacked = Path(scratch, "files")
            _unpack(ZipTree(DiskTree(str(archive.parent)), archive.name), "", unpacked)
            _edit(unpacked, [unpacked / path.relative_to(archive) for path in inside], change)
            _zipped(_files_in(unpacked), unpacked, Path(scratch, "packed")).replace(archive)


def _unpack(tree: Tree, folder: str, to: Path) -> None:
    to.mkdir()
    for name, is_folder in tree.entries(folder).items():
        path = f"{folder}/{name}".removeprefix("/")
        if (to / name).parent != to:  # On Windows, a name with a colon can stand for a drive.
            raise ChartkitError("this cannot be unpacked; unzip it first", tree.label(path))
        if is_folder:
            _unpack(tree, path, to / name)
        else:
            with tree.stream(path) as packed, (to / name).open("xb") as file:
                shutil.copyfileobj(packed, file)


def pack_repaired(songs: Path, changed: Sequence[Path], folder: Path, show: Show) -> None:
    """The one file that was repaired, or a ZIP of them in their folders."""
    if len(changed) == 1:
        download = Path(shutil.copy(changed[0], folder))
    else:
        download = _zipped(changed, songs, folder / "Repaired.zip")
    show(Update("repaired", {**views.download(download), "files": len(changed)}, file=download))


def preview(found: SongLocation, chart_number: int, folder: Path, show: Show) -> None:
    song = load_found(found)
    picture = draw_preview(song, _chart(song, chart_number))
    file = folder / "preview.svg"
    save_file(file, picture.svg.encode(), force=False)
    show(Update("preview", {"width": picture.width, "height": picture.height}, file=file))


def clicks(found: SongLocation, chart_number: int, folder: Path, show: Show) -> None:
    """The song as its game plays it, with a click on each note."""
    from chartkit.play.clicks import note_clicks, with_clicks  # These load numpy.
    from chartkit.songs.audio import encode, song_audio

    song = as_heard(load_found(found))
    chart = _chart(song, chart_number)
    damage: set[str] = set()
    music, times = song_audio(song, chart, damage), note_clicks(chart)
    if not times:
        raise ChartkitError(f"{chart.label} has no notes to click on")
    file = folder / "clicks.flac"
    save_file(file, encode(with_clicks(music, times), file.suffix), force=False)
    show(Update("clicks", {"has_audio": bool(music), "warnings": sorted(damage)}, file=file))


def check_sync(found: SongLocation, chart_number: int, folder: Path, show: Show) -> None:
    """How the song lies on its music. All of its charts are measured together."""
    from chartkit.listening.run import sync_song  # This loads numpy.

    results = sync_song(found, plot=True)
    answer: dict[str, Any] = {"results": [views.sync(result) for result in results]}
    file = None
    if heard := [result for result in results if result.attack_map]:
        plot, file = draw_sync(heard), folder / "sync.svg"
        save_file(file, plot.svg.encode(), force=False)
        answer |= {"width": plot.width, "height": plot.height}
    show(Update("sync", answer, file=file))


def move_onto_music(source: Path, reading: ReadOptions, song: SongLocation, show: Show) -> None:
    """Move the uploaded copy of a song's charts by the offset that they were heard to have."""
    from chartkit.listening.run import sync_song  # This loads numpy.

    def move(folder: Path, paths: Sequence[Path]) -> None:
        songs = find_songs(folder, None, reading)
        results = sync_song(next(s for s in songs if Path(s.labels[0]) in paths), fix=True)
        causes = [each.not_fixed or each.message for each in results]
        if not any(each.fixed for each in results) or any(r.status == "error" for r in results):
            raise ChartkitError(f"the notes were not moved: {'; '.join(filter(None, causes))}")

    show(Progress("Moving the notes", 0, 0))
    _edit(source, [Path(song.labels[0])], move)


def _chart(song: chartkit.Song, number: int) -> chartkit.Chart:
    return choose_chart(replace(song, charts=song.charts[number : number + 1]))


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _zipped(files: Iterable[Path], root: Path, archive: Path) -> Path:
    """Packed from disk to disk, and uncompressed: nearly all of it is audio and art."""
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        for file in files:
            packed.write(file, file.relative_to(root))
    return archive
