"""chartkit beside reamber and ROX, on .osu to .sm: how faithful, and how fast.

    python benchmarks/rivals.py FOLDER_OF_OSU_FILES...

Needs Python 3.12 with `reamber==1.0.0 rox-python==0.2.0` and chartkit's `test` extra.
"""

import random
import re
import statistics
import sys
import tempfile
from bisect import bisect_left
from itertools import cycle
from pathlib import Path

import simfile
from common import CHARTKIT, heading, process, row, side_by_side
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


def command(tool, source, out, *our_options):
    if tool == "chartkit":
        return [*CHARTKIT, "convert", source, out, "--to", "sm", *our_options]
    return [sys.executable, "-c", _RIVALS[tool], source, out]


def keys_of(text):
    """A mania map's key count, and 0 for any other map."""
    is_mania = re.search(r"(?m)^Mode: ?3$", text)
    return int(re.search(r"(?m)^CircleSize: ?(\d+)", text)[1]) if is_mania else 0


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


def note_count(text):
    return text.partition("[HitObjects]")[2].strip().count("\n") + 1


def is_ordinary(text):
    """At most 5,000 notes and 50 red lines. ROX slows down more than in step with either."""
    reds = re.findall(r"(?m),1,\d+\s*$", text.partition("[TimingPoints]")[2].partition("[")[0])
    return note_count(text) <= 5000 and len(reds) <= 50


def varied(text, seed):
    """Another map like this one: with its own title, offset and order of lanes."""
    chance, keys = random.Random(seed), keys_of(text)
    later_ms, lanes = chance.randrange(1, 2000), chance.sample(range(keys), keys)

    def moved_line(match):
        return f"{float(match[0]) + later_ms:.15g}"

    def moved_note(match):
        x, y, start, bits, sound, end = match.groups()
        lane = lanes[min(int(float(x)) * keys // 512, keys - 1)]
        start = int(float(start)) + later_ms
        end = int(end) + later_ms if int(bits) & (128 | 8) else end
        return f"{(lane * 512 + 256) // keys},{y},{start},{bits},{sound},{end}"

    head, timing, notes = re.split(r"(?=\[TimingPoints\]|\[HitObjects\])", text)
    head = re.sub(r"(?m)^Title(Unicode)?:.*", rf"\g<0> {seed}", head)
    timing = re.sub(r"(?m)^-?[\d.]+(?=,)", moved_line, timing)
    notes = re.sub(r"(?m)^([\d.]+),([-\d.]+),([-\d.]+),(\d+),(\d+),(\d*)", moved_note, notes)
    return head + timing + notes


def pack(folder, texts, count):
    """`count` maps, one a folder. Once the real ones are used up, the rest are variations."""
    for number, text in zip(range(count), cycle(texts)):
        (folder / f"s{number}").mkdir(parents=True)
        text = text if number < len(texts) else varied(text, number)
        (folder / f"s{number}" / "map.osu").write_text(text, encoding="utf-8")
    return folder


def fidelity(maps, scratch):
    """Print how far each tool moves the notes of the 4-key maps. Returns those all can convert."""
    every, out = pack(scratch / "every", maps, len(maps)), scratch / "out"
    judged = sum(keys_of(text) == 4 for text in maps)
    heading("Tool", f"Maps of {judged} within 2 ms", "Median worst note", "No readable output")
    failed = set()
    for tool in TOOLS:
        errors = []
        for number, text in enumerate(maps):
            # The other tools keep the file's times, and all are judged by those.
            run = command(tool, every / f"s{number}", out, "--sync", "off")
            process(run, out, allowed=range(-64, 256))
            if keys_of(text) == 4:
                errors.append(worst_ms(text, out))
            if not any(path.stat().st_size for path in out.rglob("*.sm")):
                failed.add(text)
        median = sorted(errors)[len(errors) // 2]
        row(tool, sum(ms <= 2 for ms in errors), f"{median:,.1f} ms", errors.count(float("inf")))
    return [text for text in maps if text not in failed]


def speed(maps, scratch):
    ordinary = list(filter(is_ordinary, maps))
    middling = sorted(ordinary, key=len)[len(ordinary) // 2]
    print(f"\nEvery tool converts {len(maps)} maps, of which {len(ordinary)} are ordinary.")
    print(f"The one map has {note_count(middling):,} notes.")
    heading("Job", *TOOLS, *(f"Times {tool}'s speed" for tool in _RIVALS))
    out = scratch / "out"
    for name, source, repeats, slow_repeats in (
        ("One map", pack(scratch / "a", [middling], 1) / "s0" / "map.osu", 31, 31),
        ("25 maps", pack(scratch / "b", maps, 25), 9, 1),
        ("500 maps", pack(scratch / "c", maps, 500), 3, 0),
        ("25 ordinary maps", pack(scratch / "d", ordinary, 25), 9, 1),
        ("500 ordinary maps", pack(scratch / "e", ordinary, 500), 9, 0),
    ):
        runs = {tool: slow_repeats if tool == "reamber" else repeats for tool in TOOLS}
        commands = {tool: command(tool, source, out) for tool in TOOLS}
        ours, *theirs = seconds = list(side_by_side(commands, out, runs).values())
        times = (f"{each:.2f} s" if each else "not run" for each in seconds)
        row(name, *times, *(f"{each / ours:.2f}" if each else "" for each in theirs))
    each_alone(ordinary, scratch)


def each_alone(maps, scratch):
    """The ratio for one map depends on its length, so this gives it for every ordinary map."""
    source, out, tools = pack(scratch / "f", maps, len(maps)), scratch / "out", TOOLS[:2]
    ratios = []
    for path in source.rglob("*.osu"):
        commands = {tool: command(tool, path, out) for tool in tools}
        seconds = side_by_side(commands, out, dict.fromkeys(tools, 7))
        ratios.append(seconds["reamber"] / seconds["chartkit"])
    heading(f"Each of {len(maps)} ordinary maps alone", "Lowest", "Median", "Highest")
    row("Times reamber's speed", *(f"{of(ratios):.2f}" for of in (min, statistics.median, max)))


def mania_maps(folders):
    """The text of every mania map that is a whole song, and no sample of a few notes."""
    paths = (path for folder in folders for path in sorted(Path(folder).rglob("*.osu")))
    texts = (path.read_text(encoding="utf-8-sig") for path in paths)
    return [text for text in texts if keys_of(text) and note_count(text) >= 300]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        speed(fidelity(mania_maps(sys.argv[1:]), Path(temporary)), Path(temporary))
