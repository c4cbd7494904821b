"""What the benchmarks share: timing a whole process, made-up songs, and printing a table."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import chartkit
from chartkit import Chart, Kind, ScrollTrack, Song, Speed, TempoChange, TempoMap

CHARTKIT = [sys.executable, "-m", "chartkit"]
# A process counts its parent's memory as its own peak, so a small one starts and measures each run.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, code)
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float  # The peak of the largest process.
    code: int


def process(command, output=None, repeats=1, allowed=(0,)):
    """The median of `repeats` runs of a whole process. The `output` folder is emptied for each."""
    runs = []
    for _ in range(repeats):
        if output:
            shutil.rmtree(output, ignore_errors=True)
            os.makedirs(output)
        wrapped = [sys.executable, "-c", _MEASURE, *map(str, command)]
        seconds, kilobytes, code = subprocess.check_output(wrapped).split()
        if int(code) not in allowed:
            raise SystemExit(f"exit {int(code)}: {' '.join(map(str, command))}")
        runs.append(Run(float(seconds), int(kilobytes) / 1024, int(code)))
    return Run(*map(statistics.median, zip(*runs, strict=True)))


def side_by_side(commands, output, repeats):
    """The median seconds of each command, by name. `repeats` gives each one's number of runs.

    The commands take turns, so that a busy moment of the machine slows them all alike.
    """
    taken = {name: [] for name in commands}
    for turn in range(max(repeats.values())):
        for name in (name for name in commands if turn < repeats[name]):
            taken[name].append(process(commands[name], output).seconds)
    return {name: statistics.median(seconds or [0]) for name, seconds in taken.items()}


def timed(function, *args, **options):
    started = time.perf_counter()
    result = function(*args, **options)
    return time.perf_counter() - started, result


def made_up_song(notes, points=0, seed=0):
    """Chords and holds on 16ths, with `points` tempo changes and as many scroll changes."""
    chance = random.Random(seed)
    lanes_a_row = 4 if notes > 300_000 else 2  # Keeps a million notes within the song limit.
    steps = notes // lanes_a_row
    rows = (steps * 12 * at // (points + 1) for at in range(points + 1))
    bpms = (chance.randrange(150, 240) for _ in range(points + 1))
    tempo = TempoMap(tuple(map(TempoChange, rows, bpms)), 250)
    placed = []
    for step in range(steps):
        for lane in chance.sample(range(4), lanes_a_row):
            rows_held = 6 if chance.random() < 0.1 else 0
            kind = Kind.HOLD if rows_held else Kind.TAP
            placed.append((step * 12, lane, kind, step * 12 + rows_held, None, 0))
    end_ms = tempo.time_of_step(steps)
    speeds = (Speed(end_ms * at / points, chance.uniform(0.5, 2)) for at in range(points))
    chart = Chart(
        4, chartkit.notes_from_rows(tempo, placed), tempo, "Hard", scroll=ScrollTrack.of(speeds)
    )
    return Song(f"Song {seed}", "Benchmark", (chart,))


def saved(song, folder, format_name):
    """The path of `song`'s chart file, once it is saved in `folder`."""
    return Path(chartkit.save(song, folder, format_name).outputs[0])


def heading(*names):
    print()
    row(*names)
    row(*("---" for _ in names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
