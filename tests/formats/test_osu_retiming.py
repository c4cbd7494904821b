"""An .osu file that is moved or rated keeps its sounds, and stays within what lazer plays."""

import pytest
from support import export, parse

HEAD = "osu file format v14\n[General]\nMode: 3\n[Difficulty]\nCircleSize:4\nSliderMultiplier:1\n"
RED = "0,500,4,1,0,100,1,0"


def sections(timing, objects, **options):
    song = parse("a.osu", f"{HEAD}[TimingPoints]\n{timing}\n[HitObjects]\n{objects}\n")
    (data,) = export(song, "osu", **options).files.values()
    timing, objects = data.decode().partition("[TimingPoints]")[2].split("[HitObjects]")
    return [line.split(",") for line in timing.split()], objects.split()


@pytest.mark.parametrize(
    ("line", "moved"),
    [
        ("2,2,L|64:100,1,100,0|0,0:0|0:0,2:3:4:50:", "128,2,1510:2:3:4:50:"),
        ("2,0,L|64:100,1,100,0|0,3:2|0:0,0:0:0:0:", "128,0,1510:3:2:0:0:"),
        ("2,0,L|64:100,1,100", "128,0,1510:0:0:0:0:"),
        ("8,0,1500,2:1:0:0:", "128,0,1510:2:1:0:0:"),
    ],
)
def test_a_moved_slider_or_spinner_keeps_its_sample_sets(line, moved):
    assert sections(RED, f"64,192,1000,{line}", shift_ms=10)[1] == [f"64,192,1010,{moved}"]


@pytest.mark.parametrize(("beat_ms", "rate"), [(6, 1.5), (60_000, 0.5)])
def test_a_rate_keeps_beat_lengths_within_lazers_range(beat_ms, rate):
    timing = f"{RED}\n1200,{beat_ms},4,2,0,70,1,0\n1230,500,4,2,0,70,1,1"
    points, _ = sections(timing, "64,192,600,1,0\n64,192,3000,1,0", rate=rate)
    assert all(6 <= float(point[1]) <= 60_000 for point in points if point[6] == "1")
    assert [points[-1][at] for at in (3, 5, 7)] == ["2", "70", "1"]
