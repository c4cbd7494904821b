"""The note data of a chart: measures of lines of cells."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import accumulate, compress, count, pairwise
from math import gcd

from chartkit.formats.stepmania.syntax import number
from chartkit.model import Detail, Fault, Kind, Note, NoteColumns
from chartkit.model.notes import LANE, START, picked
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
# StepF2 can make a fake of any note, and its cell then has an "f" before it.
_NOTE_CELLS = KINDS | {f"f{char}": Kind.FAKE for char in KINDS}
_HEAD_CELLS = {cell for cell in _NOTE_CELLS if cell[-1] in HEADS}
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

# All of ASCII that `str.split` takes for a space, apart from the line break.
_SPACES = " \t\r\v\f\x1c\x1d\x1e\x1f"

Cell = tuple[int, str, Detail | None]
# The lanes of a line that has only plain taps, and all its cells less the empty ones.
_Line = tuple[tuple[int, ...] | None, tuple[Cell, ...]]


def is_second_players(note: Note) -> bool:
    """Whether a note of a routine chart belongs after its "&"."""
    player = note.detail.type if note.detail else ""
    return player == SECOND_PLAYER or (player in CO_OP_LETTERS and note.origin == SECOND_HALF)


def co_op_char(note: Note) -> str:
    """A co-op player's letter for a tap or a hold, and nothing for any other note."""
    letter = CO_OP_LETTERS.get(note.detail.type, "") if note.detail else ""
    return {Kind.TAP: letter, Kind.HOLD: letter.lower()}.get(note.kind, "")


class _Lines(dict[str, _Line | None]):
    """What each distinct line holds, or None if it is empty. A chart repeats a few lines."""

    def __init__(self, keys: int, keysounds: Sequence[str], note_type: str) -> None:
        self._keys, self._keysounds, self._type = keys, keysounds, note_type

    def __missing__(self, line: str) -> _Line | None:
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
        is_plain = all(cell[1:] == ("1", None) for cell in cells)
        taps = tuple(lane for lane, _, _ in cells) if is_plain else None
        self[line] = found = (taps, tuple(cells)) if cells else None
        return found


# Charts, and the songs of a pack, mostly use the same lines.
_shared_lines = lru_cache(maxsize=4)(_Lines)


@lru_cache(maxsize=64)
def _line_rows(lines: int) -> list[int]:
    return [round(ROWS_PER_MEASURE * at / lines) for at in range(lines)]


class NoteData:
    """One player's note data, which starts on line `first_line` of its file."""

    def __init__(self, text: str, first_line: int) -> None:
        self.measures = [measure for measure in text.split(",") if measure]
        self.first_line = first_line
        self._has_spaces = not text.isascii() or any(space in text for space in _SPACES)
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

    def _lines(self) -> Iterator[list[str]]:
        """The lines of each measure that are not blank, less the spaces around them."""
        if not self._has_spaces:
            return map(str.split, self.measures)
        return (list(filter(None, map(str.strip, text.split("\n")))) for text in self.measures)

    def read(
        self, keys: int, keysounds: Sequence[str], note_type: str = ""
    ) -> tuple[NoteColumns, list[tuple[int, str]], list[tuple[Fault, int, int]]]:
        """Notes, `(row, sample)` of the sounds, and `(fault, row, lane)` of what the game drops."""
        table = _shared_lines(keys, tuple(keysounds), note_type)
        rows: list[int] = []
        lanes: list[int] = []
        others: list[tuple[int, str, Detail | None]] = []  # By index, all but the plain taps.
        tails: dict[int, int] = {}  # The row of each hold's tail, by the hold's index.
        heads: dict[int, int] = {}  # The index of the hold that is open in each lane.
        unclosed: set[int] = set()
        sounds: list[tuple[int, str]] = []
        faults: list[tuple[Fault, int, int]] = []
        crowded = False

        def delete_head(lane: int) -> None:
            unclosed.add(heads[lane])
            faults.append((Fault.UNCLOSED_HOLD, rows[heads.pop(lane)], lane))

        for base, texts in zip(count(0, ROWS_PER_MEASURE), self._lines()):
            lines = picked(table, texts)
            crowded = crowded or len(lines) > ROWS_PER_MEASURE
            filled = compress(_line_rows(len(lines)), lines)
            for row, (taps, cells) in zip(filled, filter(None, lines), strict=True):
                row += base
                if taps and (not heads or heads.keys().isdisjoint(taps)):
                    for lane in taps:
                        rows.append(row)
                        lanes.append(lane)
                    continue
                for lane, char, detail in cells:
                    if char == TAIL:
                        if lane in heads and rows[heads[lane]] < row:
                            tails[heads.pop(lane)] = row
                        else:
                            faults.append((Fault.ORPHAN_TAIL, row, lane))
                    elif char in _NOTE_CELLS:
                        if lane in heads:
                            delete_head(lane)
                        if char in _HEAD_CELLS:
                            heads[lane] = len(rows)
                        if detail or char != "1":
                            others.append((len(rows), char, detail))
                        rows.append(row)
                        lanes.append(lane)
                    elif char != SOUND:
                        fault = Fault.LANE_RANGE if char == "past" else Fault.UNKNOWN_CELL
                        faults.append((fault, row, lane))
                    elif detail and detail.sample:
                        sounds.append((row, detail.sample))
        for lane in list(heads):
            delete_head(lane)

        kinds, end_rows = [Kind.TAP] * len(rows), rows.copy()
        details: list[Detail | None] = [None] * len(rows)
        for at, char, detail in others:
            kinds[at], details[at] = _NOTE_CELLS[char], detail
            if char in KINDS and at in tails:
                end_rows[at] = tails[at]
        notes = NoteColumns(rows, lanes, kinds, end_rows, details, [0] * len(rows))
        if unclosed or crowded:  # Where lines share a row, a later note replaces an earlier one.
            kept = (note for at, note in enumerate(notes.one_by_one()) if at not in unclosed)
            notes = NoteColumns.in_order({(n[START], n[LANE]): n for n in kept}.values())
        return notes, sounds, faults


def render(rows: list[int], lanes: list[int], cells: list[str], keys: int) -> list[str]:
    """The text of each measure for those cells, in the fewest lines that hold it."""
    used = sorted(rows)
    edges = range(0, max(used, default=0) + ROWS_PER_MEASURE + 1, ROWS_PER_MEASURE)
    steps = [
        _ROWS_A_LINE[gcd(ROWS_PER_MEASURE, *used[first:last])]
        for first, last in pairwise(map(partial(bisect_left, used), edges))
    ]

    # Empty measures are laid out first, and each cell is then set in its place.
    line, width = b"0" * keys + b"\n", keys + 1
    blanks = [b"\n" + line * (ROWS_PER_MEASURE // step) for step in steps]
    starts = accumulate((len(blank) + 1 for blank in blanks), initial=1)
    # Where the line of row 0 would start, if all the measures before were spaced like this one.
    origins = [
        at - row // step * width for step, row, at in zip(steps, edges, starts, strict=False)
    ]
    places = [
        origins[measure] + row // steps[measure] * width + lane
        for row, lane in zip(rows, lanes, strict=True)
        for measure in [row // ROWS_PER_MEASURE]
    ]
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
