"""chartkit beside reamber and ROX, on .osu to .sm: how faithful, and how fast.

    python benchmarks/rivals.py FOLDER_OF_OSU_FILES

Needs Python 3.12 with `reamber==1.0.0 rox-python==0.2.0` and chartkit's `test` extra.
"""

import re
import sys
import tempfile
from bisect import bisect_left
from itertools import cycle
from pathlib import Path

import simfile
from common import CHARTKIT, heading, process, row
from simfile.notes import NoteData, NoteType
from simfile.notes.timed import time_notes
from simfile.timing import TimingData

_LOOP = """
import sys
from pathlib import Path
{imports}
source, out = map(Path, sys.argv[1:])
for path in [source] if source.is_file() else sorted(source.rglob("*.osu")):
    a, b = str(path), str(out / (path.parent.name + ".sm"))
    {convert}
"""
_RIVALS = {
    "reamber": _LOOP.format(
        imports="from reamber.osu import OsuMap\nfrom reamber.algorithms.convert import OsuToSM",
        convert="OsuToSM.convert(OsuMap.read_file(a)).write_file(b)",
    ),
    "ROX": _LOOP.format(imports="import rox", convert="rox.encode(rox.decode(a), b)"),
}
TOOLS = ("chartkit", *_RIVALS)
_EDGES = (NoteType.TAP, NoteType.HOLD_HEAD, NoteType.TAIL)


def command(tool, source, out):
    if tool == "chartkit":
        # The other tools keep the file's times, and all are judged by those.
        return [*CHARTKIT, "convert", source, out, "--to", "sm", "--sync", "off"]
    return [sys.executable, "-c", _RIVALS[tool], source, out]


def osu_edges(text):
    """`(lane, ms)` of each start and hold end of a 4-key map, straight from its lines."""
    objects = re.findall(
        r"(?m)^(\d+),-?\d+,(-?\d+),(\d+),\d+,?(-?\d*)", text.partition("[HitObjects]")[2]
    )
    for x, start, bits, end in objects:
        times = {start, end} if int(bits) & 128 else {start}
        yield from ((min(int(x) // 128, 3), int(time_ms)) for time_ms in times)


def worst_ms(text, out):
    """How far the worst of a map's notes is from any in its lane, as `simfile` reads the output."""
    lanes = [[] for _ in range(4)]
    try:
        song = simfile.open(str(next(out.rglob("*.sm"))), strict=False)
        # simfile refuses a first BPM that is not on beat 0, so it is taken to start there.
        song.bpms = "0=" + song.bpms.partition("=")[2]
        for timed in time_notes(NoteData(song.charts[0]), TimingData(song, song.charts[0])):
            if timed.note.note_type in _EDGES:
                lanes[timed.note.column].append(float(timed.time) * 1000)
    except (StopIteration, AttributeError, ValueError, IndexError, ArithmeticError):
        return float("inf")
    lanes = [sorted(lane) for lane in lanes]
    worst = 0.0
    for lane, time_ms in osu_edges(text):
        at = bisect_left(lanes[lane], time_ms)
        near = lanes[lane][max(at - 1, 0) : at + 1]
        worst = max(worst, min((abs(other - time_ms) for other in near), default=float("inf")))
    return worst


def is_ordinary(text):
    """At most 5,000 notes and 50 red lines, all of them circles and holds."""
    notes = text.partition("[HitObjects]")[2]
    reds = re.findall(r"(?m),1,\d+\s*$", text.partition("[TimingPoints]")[2].partition("[")[0])
    return notes.count("\n") <= 5000 and len(reds) <= 50 and not re.search(r"NaN|\|", notes)


def pack(folder, texts, count):
    for number, text in zip(range(count), cycle(texts)):
        (folder / f"s{number}").mkdir(parents=True)
        (folder / f"s{number}" / "map.osu").write_text(text, encoding="utf-8")
    return folder


def main(folder, scratch):
    texts = (path.read_text(encoding="utf-8-sig") for path in sorted(folder.rglob("*.osu")))
    maps = [
        t
        for t in texts
        if re.search(r"(?m)^Mode: ?3$", t) and re.search(r"(?m)^CircleSize: ?4$", t)
    ]
    out = scratch / "out"
    every = pack(scratch / "every", maps, len(maps))
    heading("Tool", f"Maps of {len(maps)} within 2 ms", "Median worst note", "No readable output")
    converted = set(range(len(maps)))
    for tool in TOOLS:
        errors = []
        for number, text in enumerate(maps):
            process(command(tool, every / f"s{number}", out), out, allowed=range(-64, 256))
            errors.append(worst_ms(text, out))
            if not any(path.stat().st_size for path in out.rglob("*.sm")):
                converted.discard(number)
        median = sorted(errors)[len(errors) // 2]
        row(tool, sum(ms <= 2 for ms in errors), f"{median:,.1f} ms", errors.count(float("inf")))

    ordinary = [
        text for number, text in enumerate(maps) if number in converted and is_ordinary(text)
    ]
    middling = sorted(ordinary, key=len)[len(ordinary) // 2]
    print(f"\nThe packs repeat the {len(ordinary)} ordinary maps that every tool converts.")
    heading("Job", *TOOLS, *(f"Times {tool}'s speed" for tool in _RIVALS))
    for name, source, repeats in (
        ("One map", pack(scratch / "1", [middling], 1) / "s0" / "map.osu", 9),
        ("25 maps", pack(scratch / "25", ordinary, 25), 5),
        ("500 maps", pack(scratch / "500", ordinary, 500), 3),
    ):
        ours, *theirs = seconds = [
            process(
                command(tool, source, out),
                out,
                1 if (tool, name) == ("reamber", "500 maps") else repeats,
            ).seconds
            for tool in TOOLS
        ]
        row(
            name, *(f"{each:.2f} s" for each in seconds), *(f"{each / ours:.2f}" for each in theirs)
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
