"""The note data of a chart: measures of lines of cells."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, compress
from math import gcd
from operator import add

from chartkit.formats.stepmania.syntax import number
from chartkit.model import Detail, Fault, Kind, Note
from chartkit.model.notes import DETAIL, KIND, LANE, START, RowNote
from chartkit.model.tempo import ROWS_PER_MEASURE

KINDS = {
    "1": Kind.TAP, "2": Kind.HOLD, "4": Kind.ROLL, "L": Kind.LIFT, "M": Kind.MINE, "F": Kind.FAKE,
}  # fmt: skip
CHARS = {kind: char for char, kind in KINDS.items()}
# In StepF2's co-op charts each player has a letter: a capital for a tap, a small one for a head.
CO_OP_LETTERS = {"Co-op Player 1": "X", "Co-op Player 2": "Y", "Co-op Player 3": "Z"}
_CO_OP_PLAYERS = {letter: player for player, letter in CO_OP_LETTERS.items()}
KINDS |= dict.fromkeys("XYZ", Kind.TAP) | dict.fromkeys("xyz", Kind.HOLD)
HEADS, TAIL, SOUND = "24xyz", "3", "K"
SECOND_PLAYER = "Player 2"
# The origin of the notes after a routine chart's "&". A co-op note's type does not tell its half.
SECOND_HALF = 2

# A cell is one character or a pump fork's {2|n|1|0}; an attack and a keysound may follow.
CELL = re.compile(r"(\{.\|[^{}]{0,20}\}|.)(?:\{[^{}|]{0,200}\})?(?:\[([^\[\]]{0,20})\])?")
# For notes that are some number of rows apart, the widest line spacing that the editor writes.
_ROWS_A_LINE = {
    spacing: next(step for step in (48, 24, 16, 12, 8, 6, 4, 3, 1) if spacing % step == 0)
    for spacing in range(1, ROWS_PER_MEASURE + 1)
}

Cell = tuple[int, str, Detail | None]


def is_second_players(note: Note) -> bool:
    """Whether a note of a routine chart belongs after its "&"."""
    player = note.detail.type if note.detail else ""
    return player == SECOND_PLAYER or (player in CO_OP_LETTERS and note.origin == SECOND_HALF)


def co_op_char(note: Note) -> str:
    """A co-op player's letter for a tap or a hold, and nothing for any other note."""
    letter = CO_OP_LETTERS.get(note.detail.type, "") if note.detail else ""
    return {Kind.TAP: letter, Kind.HOLD: letter.lower()}.get(note.kind, "")


class _Lines(dict[str, tuple[Cell, ...]]):
    """The cells of each distinct line, less the empty ones. A chart repeats a few lines."""

    def __init__(self, keys: int, keysounds: Sequence[str], note_type: str) -> None:
        self._keys, self._keysounds, self._type = keys, keysounds, note_type

    def __missing__(self, line: str) -> tuple[Cell, ...]:
        cells: list[Cell] = []
        for lane, match in zip(range(self._keys + 1), CELL.finditer(line), strict=False):
            char = match[1]
            if lane == self._keys:
                if any(extra in KINDS for extra in line[match.start() :]):
                    cells.append((lane - 1, "past", None))
                break
            if char == "0":
                continue
            index = -1 if match[2] is None else int(number(match[2]))
            if len(char) > 1:  # StepF2's {note|how it is drawn|is a fake|unused}.
                is_fake = char.split("|")[2:3] == ["1"] and char[1] in KINDS
                char = ("f" + char[1]) if is_fake else char[1]
            sample = self._keysounds[index] if 0 <= index < len(self._keysounds) else ""
            if char not in "0 &":
                player = _CO_OP_PLAYERS.get(char[-1].upper(), self._type)
                detail = Detail(sample, type=player) if sample or player else None
                cells.append((lane, char, detail))
        self[line] = found = tuple(cells)
        return found


# Charts, and the songs of a pack, mostly use the same lines.
_shared_lines = lru_cache(maxsize=4)(_Lines)


@lru_cache(maxsize=64)
def _line_rows(count: int) -> list[int]:
    return [round(ROWS_PER_MEASURE * at / count) for at in range(count)]


class NoteData:
    """One player's note data, which starts on line `first_line` of its file."""

    def __init__(self, text: str, first_line: int) -> None:
        self.measures = [measure for measure in text.split(",") if measure]
        self.first_line = first_line
        self._filled: dict[int, list[int]] = {}  # By measure, which of its lines are not blank.

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((m.count("\n") for m in self.measures), initial=self.first_line))

    def line_of(self, row: int) -> int:
        index = min(row // ROWS_PER_MEASURE, len(self.measures) - 1)
        if index not in self._filled:
            lines = self.measures[index].split("\n")
            self._filled[index] = [at for at, line in enumerate(lines) if line.strip()]
        filled = self._filled[index]
        nth = round((row - index * ROWS_PER_MEASURE) * len(filled) / ROWS_PER_MEASURE)
        return self._starts[index] + (filled[min(nth, len(filled) - 1)] if filled else 0)

    def width(self) -> int:
        lines = (line.strip() for measure in self.measures[:8] for line in measure.split("\n"))
        return max((len(CELL.findall(line)) for line in lines), default=0)

    def read(
        self, keys: int, keysounds: Sequence[str], note_type: str = ""
    ) -> tuple[list[RowNote], list[tuple[int, str]], list[tuple[Fault, int, int]]]:
        """Notes, `(row, sample)` of the sounds, and `(fault, row, lane)` of what the game drops."""
        table = _shared_lines(keys, tuple(keysounds), note_type)
        notes: list[RowNote | None] = []
        sounds: list[tuple[int, str]] = []
        faults: list[tuple[Fault, int, int]] = []
        heads: dict[int, tuple[int, RowNote]] = {}
        crowded = False
        tap = Kind.TAP
        for index, measure in enumerate(self.measures):
            lines = list(map(table.__getitem__, filter(None, map(str.strip, measure.split("\n")))))
            count, base = len(lines), index * ROWS_PER_MEASURE
            crowded = crowded or count > ROWS_PER_MEASURE
            for row, cells in compress(zip(_line_rows(count), lines, strict=True), lines):
                row += base
                for lane, char, detail in cells:
                    if char == "1" and lane not in heads:
                        notes.append((row, lane, tap, row, detail, 0))
                    elif char == TAIL:
                        if lane in heads and heads[lane][1][0] < row:
                            place, head = heads.pop(lane)
                            end_row = head[START] if head[KIND] is Kind.FAKE else row
                            notes[place] = (head[START], lane, head[KIND], end_row, head[DETAIL], 0)
                        else:
                            faults.append((Fault.ORPHAN_TAIL, row, lane))
                    elif char[-1] in KINDS:
                        if lane in heads:  # A head that is still open is deleted.
                            faults.append((Fault.UNCLOSED_HOLD, heads.pop(lane)[1][0], lane))
                        note = (row, lane, KINDS.get(char, Kind.FAKE), row, detail, 0)
                        if char[-1] in HEADS:
                            heads[lane] = len(notes), note
                        notes.append(None if lane in heads else note)
                    elif char != SOUND:
                        fault = Fault.LANE_RANGE if char == "past" else Fault.UNKNOWN_CELL
                        faults.append((fault, row, lane))
                    elif detail and detail.sample:
                        sounds.append((row, detail.sample))
        faults += ((Fault.UNCLOSED_HOLD, head[START], lane) for lane, (_, head) in heads.items())
        kept = list(filter(None, notes))
        if crowded:  # Lines share rows, and a later note replaces an earlier one.
            kept = list({(note[START], note[LANE]): note for note in kept}.values())
        return kept, sounds, faults


def render(rows: list[int], lanes: list[int], cells: list[str], keys: int) -> list[str]:
    """The text of each measure for those cells, in the fewest lines that hold it."""
    used = set(rows)
    spacings = [ROWS_PER_MEASURE] * (max(used, default=0) // ROWS_PER_MEASURE + 1)
    for row in used:
        if row % spacings[row // ROWS_PER_MEASURE]:
            spacings[row // ROWS_PER_MEASURE] = gcd(spacings[row // ROWS_PER_MEASURE], row)
    steps = list(map(_ROWS_A_LINE.__getitem__, spacings))

    # Empty measures are laid out first, and each cell is then set in its place.
    line = b"0" * keys + b"\n"
    blanks = [b"\n" + line * (ROWS_PER_MEASURE // step) for step in steps]
    starts = list(accumulate((len(blank) + 1 for blank in blanks), initial=1))
    line_starts = {
        row: starts[row // ROWS_PER_MEASURE]
        + row % ROWS_PER_MEASURE // steps[row // ROWS_PER_MEASURE] * len(line)
        for row in used
    }
    places = list(map(add, map(line_starts.__getitem__, rows), lanes))
    text = bytearray(b",".join(blanks))
    chars = "".join(cells)
    simple = len(chars) == len(cells)
    if not simple:
        chars = "".join(cell[0] for cell in cells)
    for place, char in zip(places, chars.encode(), strict=True):
        text[place] = char
    if simple:
        return text.decode().split(",")
    written = list(text.decode())
    for place, cell in zip(places, cells, strict=True):
        written[place] = cell
    return "".join(written).split(",")
