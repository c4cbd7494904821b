"""How chartkit's time and memory grow, on made-up songs.

python benchmarks/scaling.py [start] [directions] [formats] [commands] [million] [pack]
    [features]

`features` needs the `ui` and `test` extras.
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from itertools import permutations
from pathlib import Path

from common import CHARTKIT, heading, made_up_song, process, row, saved, timed

import chartkit
from chartkit.formats.registry import FORMATS

# Notes, and tempo changes with as many scroll changes. BMS holds too few measures for the largest.
SIZES = ((1_000, 0), (20_000, 0), (200_000, 0), (6_000, 3_000), (60_000, 30_000))
SIZE_NAMES = [f"{n:,} notes" + (f", {points:,} points" if points else "") for n, points in SIZES]


def start(scratch):
    heading("Command", "Time")
    for option in ("--version", "--help"):
        row(f"`{option}`", f"{process([*CHARTKIT, option], repeats=15).seconds:.3f} s")


def directions(scratch):
    """Whole processes on one core, on packs of 150 songs of 3,000 notes."""
    names = ("osu", "sm", "psych")
    for seed in range(150):
        song = made_up_song(3000, seed=seed)
        for name in names:
            saved(song, scratch / name, name)
    heading("Direction", "Notes a second")
    for source, target in permutations(names, 2):
        command = [*CHARTKIT, "convert", scratch / source, scratch / "out", "--to", target, "-j", 1]
        row(
            f"{source} to {target}",
            f"{450_000 / process(command, scratch / 'out', 3).seconds:,.0f}",
        )


def formats(scratch):
    """Through the library: seconds to save with the read-back check, and to load."""
    songs = [made_up_song(*size) for size in SIZES]
    heading("Format", *SIZE_NAMES)
    for name in (name for name, record in FORMATS.items() if record.keys and not record.read_only):
        saved(songs[0], scratch / name / "warm", name)
        cells = []
        for number, song in enumerate(songs):
            try:
                saving, path = timed(saved, song, scratch / name / str(number), name)
            except chartkit.ChartkitError:
                cells.append("refused")
            else:
                cells.append(f"{saving:.2f} / {timed(chartkit.load, path)[0]:.2f}")
        row(name, *cells)


def commands(scratch):
    """Seconds for the whole process, on .osu files."""
    paths = [saved(made_up_song(*size), scratch / str(at), "osu") for at, size in enumerate(SIZES)]
    out = scratch / "out"
    heading("Command", *SIZE_NAMES)
    for name, *more in (
        ("convert", out / "a.ssc"),
        ("info",),
        ("validate",),
        ("lint",),
        ("diff", None),
        ("preview", out / "a.svg"),
        ("play", "--autoplay", "--headless"),
        ("metronome", out / "a.wav"),
    ):
        lines = ([*CHARTKIT, name, path, *(arg or path for arg in more)] for path in paths)
        runs = (process(line, out, allowed=(0, 1, 2)) for line in lines)
        row(f"`{name}`", *("refused" if run.code == 2 else f"{run.seconds:.2f}" for run in runs))


def million(scratch):
    path = saved(made_up_song(1_000_000), scratch, "psych")
    out = scratch / "out"
    heading("A Psych chart of a million notes", "Time", "Memory")
    for name, *more in (
        *(("convert", out, "--to", to) for to in ("sm", "osu", "psych")),
        ("lint",),
        ("info",),
    ):
        run = process([*CHARTKIT, name, path, *more], out, allowed=(0, 1))
        row(f"`{' '.join([name, *more[1:]])}`", f"{run.seconds:.1f} s", f"{run.megabytes:.0f} MB")


def pack(scratch):
    for seed in range(1000):
        path = saved(made_up_song(2000, seed=seed), scratch / "1000", "osu")
        if seed < 100:
            shutil.copytree(path.parent, scratch / "100" / path.parent.name)
    heading("Songs", "Cores", "Time", "Largest process")
    for songs, jobs in ((100, 1), (1000, 1), (1000, 2)):
        command = [
            *CHARTKIT,
            "convert",
            scratch / str(songs),
            scratch / "out",
            "--to",
            "sm",
            "-j",
            jobs,
        ]
        run = process(command, scratch / "out", 3)
        row(f"{songs:,}", jobs, f"{run.seconds:.1f} s", f"{run.megabytes:.0f} MB")


def _sync_seconds(scratch, times):
    """One chart of 4,000 notes, or `times` as long, whose music is its own metronome."""
    path = saved(replace(made_up_song(4000 * times), audio="music.ogg"), scratch, "sm")
    process([*CHARTKIT, "metronome", path, path.parent / "music.ogg"])
    return process([*CHARTKIT, "sync", path], allowed=(0, 1)).seconds


def _songs(folder, count):
    return [saved(made_up_song(2000, seed=seed), folder, "osu") for seed in range(count)]


def _mod_seconds(scratch, times):
    _songs(scratch / "songs", 10 * times)
    process([*CHARTKIT, "convert", scratch / "songs", scratch / "mod", "--to", "psych"])
    port = [*CHARTKIT, "convert", scratch / "mod", scratch / "out", "--to", "vslice"]
    return process(port, scratch / "out", 3).seconds


def _page_seconds(scratch, times):
    """From dropping the files on a page that is open until their ports are ready."""
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "ui"))
    from conftest import Server

    paths = _songs(scratch / "songs", 10 * times)
    files = {f"{path.parent.name}/{path.name}": path.read_bytes() for path in paths}
    server = Server(scratch, [*CHARTKIT, "ui", "--no-browser"])
    try:
        reading = timed(server.add, files)[0]
        converting, state = timed(server.convert, "sm")
        if "download" not in state:
            raise SystemExit("the page converted nothing")
        return reading + converting
    finally:
        server.stop()


def features(scratch):
    heading("Job", "Usual size", "Ten times that")
    for name, seconds in (
        ("`sync` of a song", _sync_seconds),
        ("A mod from Psych to V-Slice", _mod_seconds),
        ("The page, from `.osu` to `.sm`", _page_seconds),
    ):
        runs = (seconds(scratch / f"{seconds.__name__}{times}", times) for times in (1, 10))
        row(name, *(f"{run:.1f} s" for run in runs))


if __name__ == "__main__":
    for part in (start, directions, formats, commands, million, pack, features):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
