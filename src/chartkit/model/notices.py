"""What a reader saw wrong in a file, and what a conversion could not carry."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Fault(StrEnum):
    """Faults that leave no trace in the model, so that only a reader can report them."""

    SKIPPED = "skipped"  # A line or entry that could not be read. The game drops it too.
    SKIPPED_NOTE = "skipped-note"  # The same, where it was meant as a note.
    UNKNOWN_CELL = "unknown-cell"
    UNCLOSED_HOLD = "unclosed-hold"
    ORPHAN_TAIL = "orphan-tail"
    LANE_RANGE = "lane-range"  # The note is dropped.
    FOLDED_LANE = "folded-lane"  # Also out of range, but the game plays it in another lane.
    NO_TEMPO = "no-tempo"  # No usable BPM anywhere; the map holds the game's fallback.
    LATE_SEED = "late-seed"  # There is a tempo, but not from the start.
    BAD_BPM = "bad-bpm"
    DECIMAL_COMMA = "decimal-comma"  # The message says how the number was read, if it could be.
    TIED_TIMING = "tied-timing"
    SLOT_CLASH = "slot-clash"
    WRONG_SECTION = "wrong-section"
    MISLABELLED = "mislabelled"
    NUL_PADDING = "nul-padding"
    BAD_STAMP = "bad-stamp"
    REFUSED = "refused"  # chartkit reads the file, but the game will not load it.
    ENCODING = "encoding"  # The text is in a legacy encoding, or has bytes that fit no letter.
    GUESSED = "guessed"  # The file is ambiguous; the message says which reading was taken.
    STAND_IN_AUDIO = "stand-in-audio"  # The named music is missing, and another file is played.
    GUESSED_TYPE = "guessed-type"  # The file is sound, but does not say whether to hit some notes.


class Notice(NamedTuple):
    """One fault. `position` is a line number or a JSON path; `chart` is a chart's label."""

    fault: Fault
    message: str
    position: int | str | None = None
    time_ms: float | None = None
    chart: str = ""
    path: str = ""  # Filled in on reading; a reader sets it only to blame a neighbour.
    origin: tuple[int, ...] = ()  # The reader's own mark of the place, for the format's repair.

    @property
    def line(self) -> int:
        return self.position if isinstance(self.position, int) else 0


class Loss(NamedTuple):
    """`count` things of one `kind` did not come across. `message` says what became of them."""

    kind: str
    count: int  # type: ignore[assignment]  # Shadows tuple.count, which nothing needs.
    message: str


def merge_losses(losses: Iterable[Loss]) -> tuple[Loss, ...]:
    """Add up equal losses and drop the empty ones."""
    totals: dict[tuple[str, str], int] = {}
    for kind, count, message in losses:
        totals[kind, message] = totals.get((kind, message), 0) + count
    return tuple(Loss(kind, count, message) for (kind, message), count in totals.items() if count)
