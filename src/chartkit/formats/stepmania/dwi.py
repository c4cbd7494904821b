"""Read .dwi, the format of Dance With Intensity, as StepMania loads it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from chartkit import limits
from chartkit.documents.source import Source
from chartkit.documents.text import last_part
from chartkit.formats.stepmania.read import with_points
from chartkit.formats.stepmania.syntax import Tag, number, parse, slot_of, value_of
from chartkit.formats.stepmania.timing import FALLBACK_BPM, is_usable, row_of_beat
from chartkit.model import (
    Attachment,
    Chart,
    Fault,
    Kind,
    Loss,
    NoteTable,
    Notice,
    Pause,
    Song,
    TempoMap,
)
from chartkit.model.notes import LANE, START, RowNote
from chartkit.model.tempo import merged_changes
from chartkit.timing.scroll import track_from_factors

_SUBTITLE_STARTS = ("\t", " -", " ~", " (", " [")
_POSITIONS_A_BEAT = 4
_MESSAGES = {
    Fault.UNKNOWN_CELL: "a character is not a step, so the game takes it for a rest",
    Fault.LANE_RANGE: "a step is on a corner panel, which only a solo chart has",
    Fault.UNCLOSED_HOLD: "no later arrow ends the hold in lane {}, so the game deletes it",
}

# The panels of each character. The digits follow a numeric keypad, and C and D are solo's corners.
_PANELS = {
    "0": "", "5": "", "4": "4", "2": "2", "8": "8", "6": "6", "C": "C", "D": "D",
    "1": "42", "3": "26", "7": "48", "9": "86", "A": "28", "B": "46", "M": "CD",
    "E": "C4", "F": "C2", "G": "C8", "H": "C6", "I": "D4", "J": "D2", "K": "D8", "L": "D6",
}  # fmt: skip
# The panels of a pad, from left to right.
FOUR_PANELS, SOLO_PANELS = "4286", "4C28D6"

# The steps type of each tag that holds a chart, and the panels of each of its pads.
_MODES = {
    "SINGLE": ("dance-single", [FOUR_PANELS]),
    "DOUBLE": ("dance-double", [FOUR_PANELS, FOUR_PANELS]),
    "COUPLE": ("dance-couple", [FOUR_PANELS, FOUR_PANELS]),
    "SOLO": ("dance-solo", [SOLO_PANELS]),
}

_EIGHTH = 24
_ROWS_A_STEP = {"(": 12, "[": 8, "{": 3, "`": 1, "<": 1, **dict.fromkeys(")]}'>", _EIGHTH)}
# A jump in angle brackets, a lone bracket, or a step. A step's hold heads follow its "!".
# Old files open a run of 192nds with "<" too; a rest inside tells it from a jump.
_TOKEN = re.compile(r"<(?P<jump>[^0<>]*+)(?:>|\Z)|(?P<bracket>[(\[{`<)\]}'>])|[^!](?:!.)?")
_STEP = re.compile(r"([^!])(?:!(.))?")

# A fault, and the row, the lane and the line where it is.
StepFault = tuple[Fault, int, int, int]


@dataclass(frozen=True)
class DwiFile(Attachment):
    """A note's `origin` is its line."""

    family = "dwi"

    has_background_script: bool

    def losses(self) -> list[Loss]:
        message = "#BACKGROUND scripts, which StepMania ignores too, were left out"
        return [Loss("storyboard", int(self.has_background_script), message)]


def read(source: Source) -> Song:
    notices: list[Notice] = []
    # A backslash is an ordinary character here, and an escape to the parser.
    tags = [with_points(tag, notices) for tag in parse(source.text.replace("\\", "\\\\"))[0]]
    if not any(tag.name in (*_MODES, "TITLE", "BPM") for tag in tags):
        raise source.error("this is not a .dwi file: it has no #TITLE, #BPM or #SINGLE tag", 1)
    chart_tags = [tag for tag in tags if tag.name in _MODES]
    limits.check(len(chart_tags), limits.CHARTS, "charts", source.label)
    steps = sum(len(tag.raw) - sum(map(tag.raw.count, "0 \n")) for tag in chart_tags)
    limits.check(steps, limits.NOTES, "steps", source.label)

    tempo = _tempo(tags, notices)
    file = DwiFile(bool(value_of(tags, "BACKGROUND")))
    charts = []
    for tag in chart_tags:
        if len(tag.fields) > 2:
            charts.append(_chart(tag, tempo, file, notices))
        else:
            message = f"#{tag.name} needs a difficulty, a meter and steps, with colons between them"
            notices.append(Notice(Fault.SKIPPED_NOTE, message, tag.line))
    title, subtitle = _titles(value_of(tags, "TITLE"))
    return Song(
        title=title,
        subtitle=subtitle,
        artist=value_of(tags, "ARTIST"),
        genre=value_of(tags, "GENRE"),
        preview_ms=_preview_ms(tags),
        audio=_audio(source, tags),
        charts=tuple(charts),
        notices=tuple(notices),
        attachment=file,
    )


def _last(tags: Sequence[Tag], name: str) -> Tag:
    return next((tag for tag in reversed(tags) if tag.name == name), Tag(name, (), 1))


def _titles(text: str) -> tuple[str, str]:
    """The title and the subtitle, which share one tag."""
    at = next((text.index(start) for start in _SUBTITLE_STARTS if start in text), len(text))
    return text[:at].strip(), text[at:].strip()


def _audio(source: Source, tags: Sequence[Tag]) -> str:
    """The path is often one from the author's own disk, and then only its last part is of use."""
    path = "/".join(_last(tags, "FILE").fields).strip().replace("\\", "/").removeprefix("./")
    return path if "/" in path and source.neighbour(path) else last_part(path)


def _preview_ms(tags: Sequence[Tag]) -> float | None:
    """The start is `m:ss`, or seconds if it has a decimal point, or else milliseconds."""
    fields = [field for field in _last(tags, "SAMPLESTART").fields[:3] if field.strip()]
    if not fields:
        return None
    if len(fields) == 1 and "." not in fields[0]:
        return max(number(fields[0]), 0)
    return max(sum(number(field) * 60**at for at, field in enumerate(reversed(fields))) * 1000, 0)


def _entries(
    tags: Sequence[Tag], names: Sequence[str], notices: list[Notice]
) -> Iterator[tuple[int, float, int]]:
    """The row, the value and the line of each `position=value` in the tags with these names."""
    for tag in (tag for tag in tags if tag.name in names):
        for entry in filter(None, map(str.strip, tag.value.split(","))):
            if found := re.fullmatch(r"([^=]+)=([^=]+)", entry):
                beat = max(number(found[1]) / _POSITIONS_A_BEAT, 0)
                yield row_of_beat(beat), number(found[2]), tag.line
            else:
                message = f"not an entry of #{tag.name}: {entry[:40]}"
                notices.append(Notice(Fault.SKIPPED, message, tag.line))


def _tempo(tags: Sequence[Tag], notices: list[Notice]) -> TempoMap:
    opening = _last(tags, "BPM")
    given = [(0, number(opening.value), opening.line)] if opening.value else []
    bpms: dict[float, float] = {}
    for row, bpm, line in (*given, *_entries(tags, ("CHANGEBPM", "BPMCHANGE"), notices)):
        if is_usable(row, bpm, ssc=True):
            bpms[row] = bpm
        else:
            message = "the game ignores a BPM that is not a number above 0"
            notices.append(Notice(Fault.BAD_BPM, message, line))
    if 0 not in bpms:
        message = f"there is no usable #BPM to start with, so {FALLBACK_BPM:g} was taken"
        notices.append(Notice(Fault.NO_TEMPO, message, opening.line))

    freezes = {}
    for row, length_ms, line in _entries(tags, ("FREEZE",), notices):
        if length_ms > 0:
            freezes[row] = length_ms
        elif length_ms:
            message = (
                "a freeze with a negative length was left out, since StepMania does not skip "
                "ahead for it"
            )
            notices.append(Notice(Fault.SKIPPED, f"{message}; later notes may be late", line))
    return TempoMap(
        merged_changes(bpms, {}, FALLBACK_BPM),
        float(int(number(value_of(tags, "GAP")))),
        tuple(Pause(row, length_ms) for row, length_ms in sorted(freezes.items())),
        seeded=0 in bpms,
    )


def _chart(tag: Tag, tempo: TempoMap, file: DwiFile, notices: list[Notice]) -> Chart:
    style, pads = _MODES[tag.name]
    difficulty, meter_text, *texts = tag.fields
    meter = int(number(meter_text.strip() or "1"))
    name = slot_of(difficulty.strip(), "", meter, ssc=False)
    placed: list[RowNote] = []
    first_line = tag.line + (difficulty + meter_text).count("\n")
    for at, (panels, text) in enumerate(zip(pads, texts, strict=False)):
        notes, faults = read_pad(text, panels, at * len(panels), first_line)
        placed += notes
        first_line += text.count("\n")
        for fault, row, lane, line in faults:
            message = _MESSAGES[fault].format(lane + 1)
            notices.append(Notice(fault, message, line, tempo.time_at(row), f"{style} {name}"))
    if any(map(str.strip, texts[len(pads) :])):
        message = f"#{tag.name} has steps for more pads than it is played on"
        notices.append(Notice(Fault.SKIPPED_NOTE, message, first_line, chart=f"{style} {name}"))
    timed = NoteTable.from_rows(tempo, sorted(placed, key=lambda note: (note[START], note[LANE])))
    end_ms = max(timed.ends, default=0.0)
    return Chart(
        keys=sum(map(len, pads)),
        notes=timed,
        tempo=tempo,
        name=name,
        level=meter if meter >= 1 else None,
        style=style,
        scroll=track_from_factors(tempo, end_ms, [], []),
        attachment=file,
    )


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
