"""The outside parsers: how each is run, what its answer means, and what it cannot read.

Nothing here uses chartkit's readers or writers. A limit is stated by its cause in the file, so it
holds for files that we have not seen, and a file without that cause is always judged.
"""

import json
import os
import re
import shutil
import subprocess
from base64 import b64encode
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pytest
from simfile.notes import NoteData, NoteType
from simfile.sm import SMSimfile
from simfile.ssc import SSCSimfile
from simfile.timing import TimingData
from simfile.timing.engine import TimingEngine

from chartkit import Kind


class Case(NamedTuple):
    """A chart file, and what chartkit says that it holds."""

    name: str
    path: str
    files: dict  # The file at `path` and those beside it.
    charts: list
    audio: str = ""

    @property
    def data(self):
        return self.files[self.path]

    def has(self, pattern):
        return bool(re.search(pattern, self.data, re.MULTILINE | re.IGNORECASE))


class Played(NamedTuple):
    """A note as the player meets it. Sorting puts the notes of a lane together."""

    lane: int
    is_mine: bool
    start_ms: float
    end_ms: float


def played(chart):
    notes = (note for note in chart.notes if note.kind is not Kind.FAKE)
    return sorted(Played(n.lane, n.kind is Kind.MINE, n.time_ms, n.end_ms) for n in notes)


class Judge(NamedTuple):
    read: Callable  # Takes cases, and gives the parser's answer for each.
    # Takes a case and its answer. Gives our charts and the parser's, each as a list of notes.
    both_readings: Callable
    limits: dict  # What the parser cannot read, and a function that finds that in a case.

    def limit(self, case):
        return next((cause for cause, is_in in self.limits.items() if is_in(case)), None)


def read_with_node(parser, cases):
    """The answer of a parser in read.cjs for each case, from one run of Node."""
    folder, node = os.environ.get("CHARTKIT_JUDGES"), shutil.which("node")
    if not (folder and node):
        pytest.fail("install Node, run tests/judges/install FOLDER and set CHARTKIT_JUDGES=FOLDER")
    jobs = (
        {"path": case.path, "files": {k: b64encode(v).decode() for k, v in case.files.items()}}
        for case in cases
    )
    done = subprocess.run(
        [node, Path(__file__).with_name("read.cjs"), parser],
        input="".join(json.dumps(job) + "\n" for job in jobs).encode(),
        capture_output=True,
        env={**os.environ, "NODE_PATH": str(Path(folder, "node_modules").resolve())},
    )
    if done.returncode:
        pytest.fail(f"{parser} did not run: {done.stderr.decode()}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def as_simfile(case):
    # Notes are ASCII, so the encoding of the titles does not matter.
    kind = SSCSimfile if case.path.endswith(".ssc") else SMSimfile
    return kind(string=case.data.decode("latin-1"), strict=False)


def read_with_simfile(cases):
    answers = []
    for song in map(as_simfile, cases):
        try:
            answers.append({"charts": [simfile_notes(song, chart) for chart in song.charts]})
        except ValueError as error:
            answers.append({"error": str(error)})
    return answers


def simfile_notes(song, chart):
    timing, notes, heads = TimingEngine(TimingData(song, chart)), [], {}
    for note in NoteData(chart):
        lane, kind, ms = note.column, note.note_type, float(timing.time_at(note.beat)) * 1000
        if kind is NoteType.TAIL and (note.player, lane) in heads:
            notes.append(Played(lane, False, heads.pop((note.player, lane)), ms))
        elif not timing.hittable(note.beat):
            continue
        elif kind in (NoteType.HOLD_HEAD, NoteType.ROLL_HEAD):
            heads[note.player, lane] = ms
        elif kind in (NoteType.TAP, NoteType.LIFT, NoteType.MINE):
            notes.append(Played(lane, kind is NoteType.MINE, ms, ms))
    return notes


def stepmania_readings(case, answer):
    return [played(chart) for chart in case.charts], answer["charts"]


def osu_readings(case, answer):
    notes = [
        Played(lane, False, start, start if end is None else end)
        for lane, start, end in answer["notes"]
    ]
    return [played(chart) for chart in case.charts], [notes]


# Lanes from left to right. A turntable is on the outer edge of its side.
BMS_LANES = [*("1" + key for key in "612345897"), *("2" + key for key in "123458976")]


def without_empty_lanes(notes):
    """BMS files need not say how many lanes they have, so only the order of lanes is compared."""
    lanes = sorted({note.lane for note in notes})
    return [note._replace(lane=lanes.index(note.lane)) for note in notes]


def bms_readings(case, answer):
    sounds = {sample: start for channel, start, _, sample in answer["notes"] if channel == "01"}
    # Times count from the start of the song file. A song that names none is written with audio.ogg.
    music_ms = sounds[case.audio] if case.audio else sounds.get("audio.ogg", 0)
    notes = [
        Played(
            BMS_LANES.index(channel.replace("D", "1").replace("E", "2")),
            channel[0] in "DE",
            start - music_ms,
            (start if end is None else end) - music_ms,
        )
        for channel, start, end, _ in answer["notes"]
        if channel not in ("01", None)
    ]
    return [without_empty_lanes(played(each)) for each in case.charts], [without_empty_lanes(notes)]


FIVE_FRETS = ("guitar", "guitarcoop", "rhythm", "bass", "keys")
FRET_LANES = {1: 0, 2: 1, 3: 2, 4: 3, 5: 4, 0: 5}  # Green to orange, and then open notes.


def clone_hero_readings(case, answer):
    # scan-chart's times count from tick 0, and it gives the delay apart from them.
    delay_ms = answer.get("delay") or answer["offset"]
    tracks = [track["notes"] for track in answer["tracks"] if track["instrument"] in FIVE_FRETS]
    theirs = [
        [Played(FRET_LANES[fret], False, a + delay_ms, b + delay_ms) for fret, a, b in notes]
        for notes in tracks
    ]
    return [played(chart) for chart in case.charts], theirs


ROOM_FOR_ALL_NOTES = 18  # Plain music is read in this many lanes.


def midi_readings(case, answer):
    """A track named like `Hard [4K]` is a chart, by the rules in docs/formats/midi.md."""
    tracks = [track for track in answer["tracks"] if re.search(r"\[\d+K\b.*\]$", track["name"])]
    if tracks:
        theirs = [[midi_note(**note) for note in track["notes"]] for track in tracks]
        return [played(chart) for chart in case.charts], theirs
    # Plain music has no lanes or holds of its own, so the times at which notes start are compared.
    (chart,) = case.charts
    ours = {note.time_ms for note in chart.notes}
    theirs = {note["start"] for track in answer["tracks"] for note in track["notes"]}
    if chart.keys < ROOM_FOR_ALL_NOTES:  # The chart is a choice of the notes.
        theirs = [min(theirs, key=lambda start: abs(start - ms)) for ms in ours]
    return [[[Played(0, False, ms, ms) for ms in starts]] for starts in (ours, theirs)]


def midi_note(pitch, start, end, beats, velocity):
    is_hold = beats > 1 / 4 or velocity < 64
    return Played(pitch - 60, False, start, end if is_hold else start)


def is_marathon(case):
    return max((len(chart.notes) for chart in case.charts), default=0) > 10_000


def has_unknown_chunk(case):
    at = 0
    while case.data[at : at + 4] in (b"MThd", b"MTrk"):
        at += 8 + int.from_bytes(case.data[at + 4 : at + 8])
    return b"MTrk" in case.data[at:]


def has_odd_measure(case):
    measures = (m for chart in as_simfile(case).charts for m in re.split("[,&]", chart.notes))
    return any(192 % (len(measure.split()) or 1) for measure in measures)


def lacks_own_offset(case):
    song = as_simfile(case)
    has_none = any("BPMS" in chart and "OFFSET" not in chart for chart in song.charts)
    return has_none and float(song.offset or 0) != 0


def is_keysounded_sm(case):
    return case.path.endswith(".sm") and case.has(rb"^#NOTES2:")


def has_nested_warp(case):
    song = as_simfile(case)
    warps = (pair for chart in song.charts for pair in pairwise(TimingData(song, chart).warps))
    return any(b.beat + Fraction(b.value) < a.beat + Fraction(a.value) for a, b in warps)


TOO_SLOW = {"it takes too long over a chart of more than 10,000 notes": is_marathon}
SIMFILE = Judge(
    read_with_simfile,
    stepmania_readings,
    {
        **TOO_SLOW,
        "it makes no warp of a negative BPM or stop": lambda c: c.has(rb"#(BPMS|STOPS):[^;]*= *-"),
        "it makes no warp of a BPM above 9,999,999": lambda case: case.has(rb"#BPMS:[^;]*=\d{8}"),
        "it keeps cabinet lights that the game lacks": lambda case: case.has(rb"lights-cabinet"),
        "it refuses StepF2's co-op letters": lambda c: c.has(rb"^(?=.*[xyz])[0-4xyz]{5,}\s*$"),
        "it lacks the game's quirk of judging the notes after a nested warp": has_nested_warp,
        "it ignores #NOTES2, the tag of a keysounded chart in an .sm": is_keysounded_sm,
        "it ignores #FAKES": lambda case: case.has(rb"#FAKES:\s*\d"),
        "it does not round a measure's lines to 192nds, as the game does": has_odd_measure,
        "it gives a chart with its own timing no offset but its own": lacks_own_offset,
    },
)
JUDGES = {
    "sm": SIMFILE,
    "ssc": SIMFILE,
    "osu": Judge(
        partial(read_with_node, "osu-parsers"),
        osu_readings,
        {
            "only a mania map has lanes": lambda case: not case.has(rb"^Mode *: *3"),
            "it reads a slider as a tap": lambda case: case.has(rb"^([^,\n]*,){5}[BCLP]\|"),
        },
    ),
    "bms": Judge(partial(read_with_node, "bms"), bms_readings, TOO_SLOW),
    "chart": Judge(partial(read_with_node, "scan-chart"), clone_hero_readings, {}),
    "midi": Judge(
        partial(read_with_node, "@tonejs/midi"),
        midi_readings,
        {**TOO_SLOW, "it refuses a chunk that it does not know": has_unknown_chunk},
    ),
}
