"""The commands of a BMS file, with its random blocks resolved, and which channels are lanes."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from chartkit.documents.text import comma_notice, may_be_thousands, with_point
from chartkit.model import Fault, Notice

REST = "00"
TABLES = ("WAV", "BMP", "BPM", "STOP", "SCROLL", "SPEED")
# A comment, which players pass over, for what the format cannot say: the lanes and the song.
MARK = "*chartkit"

_DATA = re.compile(r"#([0-9]{3})([0-9A-Za-z]{2})\s*:(.*)")
_TABLE = re.compile(rf"(?i)(?:EX(?=BPM))?({'|'.join(TABLES)})([0-9A-Z]{{2}})", re.ASCII)
_CONTROL = {"RANDOM", "SETRANDOM", "IF", "ELSEIF", "ELSE", "ENDIF", "END", "IFEND", "ENDRANDOM"}
_LARGEST = 1e15
_MEASURE_LENGTH = "02"
_NUMBER_COMMAND = re.compile(r"(?:EX)?(?:BPM|STOP|SCROLL|SPEED)(?:\w\w)?|PLAYLEVEL|TOTAL")

# The first character of a lane's channel in each family of notes, for sides 1 and 2.
PLAIN, HIDDEN, LONG, MINE = "12", "34", "56", "DE"
POPN_SUFFIX = ".pms"

_SCRATCH = "6"
# The keys of one side by their count. 4, 6 and 8 are what players with #4K, #6K and #8K expect.
_SIDES = ("", "3", "24", "234", "1245", "12345", "123589", "1234589", "61234589")
_POPN = ("11", "12", "13", "14", "15", "22", "23", "24", "25")
_POPN_ON_ONE_SIDE = ("11", "12", "13", "14", "15", "18", "19", "16", "17")
_LANES = {side + key for side in PLAIN for key in "123456789"}
DECLARED_KEYS = (4, 6, 8)


class Value(NamedTuple):
    line: int
    text: str


class DataLine(NamedTuple):
    line: int
    measure: int
    channel: str
    data: str


def number(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if abs(value) < _LARGEST else None


def _with_point(command: str, text: str, line: int, notices: list[Notice]) -> str:
    """A command's number, with a point for its decimal comma."""
    read_as = with_point(text)
    if read_as == text:
        return text
    # 1,920 may be a long stop or a very fast tempo, but 174,250 is not.
    if may_be_thousands(text) and text.index(",") == 1 and re.search("BPM|STOP", command):
        read_as = ""
    notices.append(comma_notice(f"#{command}", read_as, line))
    return read_as or text


@dataclass
class _Block:
    draw: str
    outer: bool  # Whether the lines around this block count.
    branch: bool | None = None  # Whether the open #IF counts; None between them.
    taken: bool = False


class _Flow:
    """Which lines count if every #RANDOM draws 1."""

    def __init__(self) -> None:
        self._blocks = [_Block("1", outer=True)]

    @property
    def active(self) -> bool:
        return self._blocks[-1].outer and self._blocks[-1].branch is not False

    def follow(self, command: str, argument: str) -> None:
        blocks, argument = self._blocks, argument.lstrip("0")
        ends_branch = command not in ("IF", "ENDRANDOM")
        # #ENDRANDOM is optional: a block is also over when what follows cannot belong to it.
        if len(blocks) > 1 and (
            command == "ENDRANDOM" or (ends_branch and blocks[-1].branch is None)
        ):
            blocks.pop()
        block = blocks[-1]
        if command in ("RANDOM", "SETRANDOM"):
            blocks.append(_Block("1" if command == "RANDOM" else argument, self.active))
        elif command == "IF":
            block.branch = block.taken = argument == block.draw
        elif command in ("ELSEIF", "ELSE"):
            block.branch = not block.taken and (command == "ELSE" or argument == block.draw)
            block.taken = block.taken or block.branch
        elif command != "ENDRANDOM":
            block.branch = None


class Script:
    """A file's lines, and what the ones that count say. A repeated header or id takes the last."""

    def __init__(self, text: str, notices: list[Notice]) -> None:
        self.lines = text.split("\n")
        self.headers: dict[str, Value] = {}
        self.data: list[DataLine] = []
        self.entries: list[tuple[str, str, Value]] = []  # Table, id and value.
        self.mark = Value(0, "")
        self.control_lines: list[int] = []
        self.skipped_lines: list[int] = []  # In the branches that were not taken.
        self._scan(notices)
        self.base62 = self.value("BASE") == "62"
        self.tables: dict[str, dict[str, Value]] = {name: {} for name in TABLES}
        for table, key, value in self.entries:
            self.tables[table][self.fold(key)] = value

    def value(self, header: str) -> str:
        return self.headers[header].text if header in self.headers else ""

    def fold(self, ids: str) -> str:
        return ids if self.base62 or not ids.isascii() else ids.upper()

    def _scan(self, notices: list[Notice]) -> None:
        flow, active, drawn = _Flow(), True, False
        for at, line in enumerate(map(str.strip, self.lines), 1):
            if not line.startswith("#"):
                if line.startswith(MARK):
                    self.mark = Value(at, line.removeprefix(MARK))
                continue
            if active and (found := _DATA.match(line)):
                data = "".join(found[3].split())
                if found[2] == _MEASURE_LENGTH:
                    data = _with_point(found[1] + found[2], data, at, notices)
                self.data.append(DataLine(at, int(found[1]), found[2].upper(), data))
                continue
            name, argument = (*line[1:].split(maxsplit=1), "", "")[:2]
            command = name.upper()
            if active and "," in argument and _NUMBER_COMMAND.fullmatch(command):
                argument = _with_point(command, argument, at, notices)
            if command in _CONTROL:
                if command == "RANDOM" and not drawn:
                    message = (
                        "the chart changes at random (#RANDOM); chartkit took the first "
                        "choice each time"
                    )
                    notices.append(Notice(Fault.GUESSED, message, at))
                    drawn = True
                flow.follow(command, argument)
                active = flow.active
                self.control_lines.append(at)
            elif not active:
                self.skipped_lines.append(at)
            elif found := _TABLE.fullmatch(name):
                self.entries.append((found[1].upper(), found[2], Value(at, argument)))
            elif re.match(r"\d{3}\w\w", name):
                message = f"not a data line, which has the form #00111:0101: {line[:40]}"
                notices.append(Notice(Fault.SKIPPED_NOTE, message, at))
            else:
                self.headers[command] = Value(at, argument)


class Layout(NamedTuple):
    lanes: tuple[str, ...]
    scratch: bool = False


def lane_of(channel: str) -> str | None:
    """The lane of a channel of any family; None for one that holds no notes."""
    for family in (PLAIN, HIDDEN, LONG, MINE):
        if channel[0] in family and channel[1] in "123456789":
            return PLAIN[family.index(channel[0])] + channel[1]
    return None


def channel_of(lane: str, family: str) -> str:
    return family[PLAIN.index(lane[0])] + lane[1]


def _sides(left: str, right: str = "") -> tuple[str, ...]:
    return (*("1" + key for key in left), *("2" + key for key in right))


def _turntable(keys: int, *, double: bool) -> Layout:
    side = _SIDES[keys]
    return Layout(_sides(_SCRATCH + side, side + _SCRATCH if double else ""), scratch=True)


def layout_for(keys: int, scratch: bool, *, popn: bool) -> Layout:
    """Where to put the lanes of a chart from another game."""
    if popn and keys <= len(_POPN):
        return Layout(_POPN[(len(_POPN) - keys) // 2 :][:keys], scratch)
    if keys == 16 or (scratch and keys == 12):
        return _turntable(keys // 2 - 1, double=True)._replace(scratch=scratch)
    if scratch and 1 < keys < len(_SIDES):
        return _turntable(keys - 1, double=False)
    if keys < len(_SIDES):
        return Layout(_sides(_SIDES[keys]), scratch)
    return Layout(_sides(_SIDES[(keys + 1) // 2], _SIDES[keys // 2]), scratch)


def mark_line(layout: Layout, song_id: str | None) -> str:
    return (
        f"{MARK} lanes={','.join(layout.lanes)} scratch={layout.scratch:d} song={song_id or REST}"
    )


def marked(script: Script) -> dict[str, str]:
    return {name: value for name, _, value in (w.partition("=") for w in script.mark.text.split())}


def detect(script: Script, used: Collection[str], suffix: str) -> Layout:
    """The layout that a file declares if its notes keep to it, or else the one beatoraja takes."""
    mark = marked(script)
    declared = [
        layout_for(n, False, popn=False) for n in DECLARED_KEYS if f"{n}K" in script.headers
    ]
    lanes = tuple(dict.fromkeys(mark.get("lanes", "").split(",")))
    if _LANES.issuperset(lanes):
        declared.insert(0, Layout(lanes, mark.get("scratch") == "1"))
    for layout in declared:
        if set(layout.lanes).issuperset(used):
            return layout
    second_side = any(lane[0] == "2" for lane in used)
    if suffix == POPN_SUFFIX:
        one_side = not second_side and not set(_POPN).issuperset(used)
        return Layout(_POPN_ON_ONE_SIDE if one_side else _POPN)
    return _turntable(7 if any(lane[1] in "89" for lane in used) else 5, double=second_side)
