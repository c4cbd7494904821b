"""The steps of one pad: a character for each step, with brackets that set how long a step is."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate

from chartkit.model import Fault, Kind
from chartkit.model.notes import RowNote

# The panels of each character. The digits follow a numeric keypad, and C and D are solo's corners.
_PANELS = {
    "0": "", "5": "", "4": "4", "2": "2", "8": "8", "6": "6", "C": "C", "D": "D",
    "1": "42", "3": "26", "7": "48", "9": "86", "A": "28", "B": "46", "M": "CD",
    "E": "C4", "F": "C2", "G": "C8", "H": "C6", "I": "D4", "J": "D2", "K": "D8", "L": "D6",
}  # fmt: skip
# The panels of a pad, from left to right.
FOUR_PANELS, SOLO_PANELS = "4286", "4C28D6"

_EIGHTH = 24
_ROWS_A_STEP = {"(": 12, "[": 8, "{": 3, "`": 1, "<": 1, **dict.fromkeys(")]}'>", _EIGHTH)}
# A jump in angle brackets, a lone bracket, or a step. A step's hold heads follow its "!".
# Old files open a run of 192nds with "<" too; a rest inside tells it from a jump.
_TOKEN = re.compile(r"<(?P<jump>[^0<>]*+)(?:>|\Z)|(?P<bracket>[(\[{`<)\]}'>])|[^!](?:!.)?")
_STEP = re.compile(r"([^!])(?:!(.))?")

# A fault, and the row, the lane and the line where it is.
StepFault = tuple[Fault, int, int, int]


def _steps(text: str, first_line: int) -> Iterator[tuple[int, int, str]]:
    """The row, the line and the characters of each step that is not a plain rest."""
    lines = ["".join(line.split()) for line in text.split("\n")]
    line_ends = list(accumulate(map(len, lines)))
    row, rows_a_step, line = 0, _EIGHTH, 0
    for token in _TOKEN.finditer("".join(lines)):
        if token["bracket"]:
            rows_a_step = _ROWS_A_STEP[token["bracket"]]
            continue
        if token[0] != "0":
            while line_ends[line] <= token.start():
                line += 1
            yield row, first_line + line, token[0] if token["jump"] is None else token["jump"]
        row += rows_a_step


def read_pad(
    text: str, panels: str, first_lane: int, first_line: int
) -> tuple[list[RowNote], list[StepFault]]:
    """The notes of one pad, each with its line as its origin, and what the game drops."""
    lanes = {panel: lane for lane, panel in enumerate(panels, first_lane)}
    notes: list[RowNote] = []
    faults: list[StepFault] = []
    heads: dict[int, tuple[int, int]] = {}  # The row and the line of each lane's open hold.
    for row, line, characters in _steps(text, first_line):
        is_head: dict[str, bool] = {}
        for taps, holds in _STEP.findall(characters):
            if taps not in _PANELS or (holds and holds not in _PANELS):
                faults.append((Fault.UNKNOWN_CELL, row, first_lane, line))
            is_head |= dict.fromkeys(_PANELS.get(taps, ""), False)
            is_head |= dict.fromkeys(_PANELS.get(holds, ""), True)
        for panel, starts_hold in is_head.items():
            lane = lanes.get(panel)
            if lane is None:
                faults.append((Fault.LANE_RANGE, row, first_lane, line))
            elif lane in heads:  # The lane's next arrow is the hold's end, and no note.
                head_row, head_line = heads.pop(lane)
                notes.append((head_row, lane, Kind.HOLD, row, None, head_line))
            elif starts_hold:
                heads[lane] = row, line
            else:
                notes.append((row, lane, Kind.TAP, row, None, line))
    faults += ((Fault.UNCLOSED_HOLD, row, lane, line) for lane, (row, line) in heads.items())
    return notes, faults
