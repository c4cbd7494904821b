"""Builders and shortcuts that the tests share."""

import zipfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import pytest
from typer.testing import CliRunner

from chartkit.cli.app import make_app
from chartkit.conversion.adapt import adapt, choose_charts
from chartkit.conversion.options import Options
from chartkit.conversion.rates import with_rate_in_title
from chartkit.documents.edited_file import EditedFile
from chartkit.documents.source import MemoryTree, ReadOptions, Source
from chartkit.formats import registry
from chartkit.formats.base import WriteOptions
from chartkit.formats.verify import write_checked
from chartkit.model import Chart, Kind, Song, TempoMap, notes_from_times
from chartkit.model.notices import merge_losses

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
CORPUS = ROOT.parent / "shared" / "corpus"
needs_corpus = pytest.mark.skipif(
    not CORPUS.is_dir(), reason="the corpus is not beside the project"
)


def use_codec(monkeypatch, record, **code):
    """Put other functions, such as a faulty writer, in a format's codec."""
    codec = record.codec._replace(**code)
    monkeypatch.setitem(registry.FORMATS, record.name, record._replace(load_codec=lambda: codec))


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def parse(name, content, neighbours=None, **options):
    """Read a file that exists only in memory. `neighbours` maps other paths to their content."""
    files = {path: as_bytes(data) for path, data in {**(neighbours or {}), name: content}.items()}
    return registry.read(Source(MemoryTree(files), name, ReadOptions(**options)))


def read_file(path, **options):
    """Read a file from disk, with the files beside it as its neighbours."""
    files = {p.name: p.read_bytes() for p in path.parent.glob("*.json") if path.suffix == ".json"}
    files |= {p.name: p.read_bytes() for p in path.parent.glob("*.ini")}
    return parse(path.name, path.read_bytes(), files, **options)


def make_chart(notes, tempo=None, keys=4, **fields):
    """A chart of `(time_ms, lane)` taps and `(time_ms, lane, end_ms)` holds; a Kind may follow."""
    tempo = tempo or TempoMap.constant(120)
    timed = []
    for time_ms, lane, *rest in notes:
        end_ms = next((value for value in rest if not isinstance(value, Kind)), None)
        plain = Kind.TAP if end_ms is None else Kind.HOLD
        kind = next((value for value in rest if isinstance(value, Kind)), plain)
        timed.append((time_ms, lane, kind, time_ms if end_ms is None else end_ms, None, 0))
    return Chart(keys, notes_from_times(tempo, timed), tempo, **{"name": "Hard", **fields})


def make_song(*charts, **fields):
    return Song(**{"title": "Comet", "artist": "The Testers", "charts": charts, **fields})


def edited(song, **changes):
    """`song` with the same changes to each of its charts."""
    return replace(song, charts=tuple(replace(chart, **changes) for chart in song.charts))


def played(chart):
    """`(time_ms, lane)` for taps and `(time_ms, lane, end_ms)` for holds, to the microsecond."""
    return [
        (round(n.time_ms, 3), n.lane, *([round(n.end_ms, 3)] if n.end_ms > n.time_ms else []))
        for n in sorted(chart.notes, key=lambda note: note[:2])
    ]


def assert_in_sync(given, chart):
    """Every note starts within 2 ms of a `(time_ms, lane, ...)` that was given, and none is lost.

    Notes under 1 ms apart are merged, so a given one may be that much further from its note.
    """
    for time_ms, lane, *_ in given:
        assert any(n.lane == lane and abs(n.time_ms - time_ms) <= 3 for n in chart.notes)
    for note in chart.notes:
        assert any(lane == note.lane and abs(note.time_ms - t) <= 2 for t, lane, *_ in given)


class Exported(NamedTuple):
    files: dict  # Of the first song folder.
    chart_paths: list
    losses: dict  # Count by kind.
    worst_ms: float
    tempo_changes_added: int
    folders: list

    @property
    def text(self):
        return self.files[self.chart_paths[0]].decode()

    def reread(self, index=0):
        path = self.chart_paths[index]
        return parse(path, self.files[path], self.files)


def export(song, format_name, **options):
    """Adapt, write and check a song in memory, as `convert` does."""
    target, options = registry.format_named(format_name), Options(**options)
    chosen, skipped = choose_charts(song, target, options)
    adapted, losses = adapt(chosen, target, options)
    adapted = with_rate_in_title(adapted, options.rate)
    losses += skipped
    checked = write_checked(adapted, target, WriteOptions(format_name, options.tolerance_ms))
    counts = {}
    for loss in merge_losses(losses + checked.losses):
        counts[loss.kind] = counts.get(loss.kind, 0) + loss.count
    first = checked.folders[0]
    added = sum(folder.tempo_changes_added for folder in checked.folders)
    return Exported(
        first.files, list(first.charts), counts, checked.worst_ms, added, checked.folders
    )


def patched(song, content=b"MThd"):
    """What a fix makes of the file `content` so that it holds `song`, which was read from it.

    A MIDI file is written whole, so it needs no `content`.
    """
    file = EditedFile(Source.of(song.path, as_bytes(content)))
    file.edit(registry.format_named(song.format).codec.patch(song))
    return file.result().data


def run(*args):
    """Run the command line in this process."""
    return CliRunner().invoke(make_app(), [str(arg) for arg in args], catch_exceptions=False)


def write_tree(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(as_bytes(content))
    return folder


def listing(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def osu_text(
    times=(1000, 1500),
    title="Comet",
    version="Hard",
    audio="audio.ogg",
    events="",
    objects="",
    timing="0,500",
):
    """A small 4-key map with a tap at each of `times`, walking across the lanes."""
    taps = "".join(f"{64 + 128 * (at % 4)},192,{ms},1,0,0:0:0:0:\n" for at, ms in enumerate(times))
    return (
        f"osu file format v14\n[General]\nAudioFilename: {audio}\nMode: 3\n"
        f"[Metadata]\nTitle:{title}\nArtist:Us\nCreator:Me\nVersion:{version}\n"
        f"[Difficulty]\nCircleSize:4\n[Events]\n{events}\n[TimingPoints]\n{timing}\n"
        f"[HitObjects]\n{taps}{objects}"
    )


def zip_bytes(files):
    output = BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return output.getvalue()
