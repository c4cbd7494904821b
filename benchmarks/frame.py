"""Time the frames of `chartkit play` in the busiest ten seconds of the densest charts.

Usage: python benchmarks/frame.py FOLDER
"""

import os
import sys
from bisect import bisect_left
from collections.abc import Iterator
from heapq import nlargest
from pathlib import Path
from statistics import fmean, quantiles
from time import process_time

import chartkit
from chartkit import Chart, Song
from chartkit.model.difficulty import density
from chartkit.play import rulesets
from chartkit.play.controls import Controls
from chartkit.play.game import Game
from chartkit.play.output import Playback
from chartkit.play.window.canvas import FRAMES_A_SECOND, open_window
from chartkit.play.window.loops import Player

SPAN_MS, CHARTS, BUDGET_MS = 10_000, 3, 4.0


def all_charts(folder: Path) -> Iterator[tuple[Song, Chart]]:
    for song in chartkit.load_all(folder):
        if isinstance(song, Song):
            yield from (
                (song, chart)
                for chart in song.charts
                if chart.notes and not chart.unplayable_reason
            )


def busiest(chart: Chart) -> float:
    times = [note.time_ms for note in chart.notes]
    return times[
        max(range(len(times)), key=lambda at: bisect_left(times, times[at] + SPAN_MS) - at)
    ]


def frame_times(song: Song, chart: Chart) -> list[float]:
    """The CPU milliseconds of each frame of an autoplay, on a timer that is stepped by hand."""
    start_ms, now_ms, times = busiest(chart), 0.0, []
    rules = rulesets.usual(song.format, chart)
    game = Game(song, chart, rules, speed=2, start_ms=start_ms, auto=True)
    with open_window("benchmark") as canvas:
        player = Player(canvas, game, Playback(None, timer=lambda: now_ms), Controls([]))
        while game.now.song_ms < start_ms + SPAN_MS and not game.is_over:
            now_ms += 1000 / FRAMES_A_SECOND
            before = process_time()
            player.frame()
            if game.now.song_ms >= start_ms:
                times.append((process_time() - before) * 1000)
    return times


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    os.environ["SDL_VIDEODRIVER"] = "dummy"
    slowest = 0.0
    for song, chart in nlargest(
        CHARTS, all_charts(Path(sys.argv[1])), key=lambda pair: density(pair[1]).peak
    ):
        times = frame_times(song, chart)
        p99 = quantiles(times, n=100)[-1]
        slowest = max(slowest, p99)
        print(
            f"{Path(chart.path or song.path).name} ({chart.label}), "
            f"{density(chart).peak} notes in its busiest second: "
            f"mean {fmean(times):.2f} ms, 99th percentile {p99:.2f} ms, worst {max(times):.2f} ms"
        )
    return int(slowest >= BUDGET_MS)


if __name__ == "__main__":
    sys.exit(main())
