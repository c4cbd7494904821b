"""What listening found, for a chart or for an audio file."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median
from typing import Any, Literal, NamedTuple

from chartkit.listening.alignment import Stretch
from chartkit.listening.curves import Curve
from chartkit.listening.tempo import Candidate
from chartkit.words import clock, early_or_late

IN_SYNC_MS = 3.0


def other_beat_hint(beat_ms: float) -> str:
    return f"the first beat may instead be at {beat_ms:,.0f} ms; check by ear"


class AttackMap(NamedTuple):
    """Attack strength around the notes, through a song. `chartkit.preview` draws it."""

    cells: Curve  # From 0 to 1. A column is a slice of the song, and a row a shift, earliest first.
    start_ms: float
    end_ms: float
    reach_ms: float  # The shifts run this far either way.


class FixedFile(NamedTuple):
    path: str
    backup: str | None
    diff: str  # Only where the file was not saved.


@dataclass(frozen=True)
class SyncResult:
    """A measurement that is not sure has None for its figures, and `message` says why.

    For a chart, `bpm` is its main tempo and `first_beat_ms` its beat 0, as they should be. After a
    fix, the figures are still those that were measured, and `status` is how the chart now stands.
    """

    source: str
    status: Literal["ok", "off", "unsure", "error", "skipped"]
    message: str = ""
    offset_ms: float | None = None  # What to add to the notes; with a drift, to the first note.
    drift_ms: float | None = None  # How much more the last note needs.
    confidence: float | None = None  # From 0 to 1, and sure from 0.5. It is not a probability.
    bpm: float | None = None
    first_beat_ms: float | None = None
    format: str = ""  # Empty for an audio file.
    title: str = ""
    charts: tuple[str, ...] = ()  # Named only where a song has several results.
    chart_bpm: float | None = None  # The main tempo as it is written.
    clock_ms: float = 0.0  # What was allowed for the game's clock.
    stretches: tuple[Stretch, ...] = ()
    candidates: tuple[Candidate, ...] = ()  # For audio, the next-best tempos,
    other_beat_ms: float | None = None  # and another first beat that is nearly as likely.
    warnings: tuple[str, ...] = ()
    moved_ms: float = 0.0
    fixed: tuple[FixedFile, ...] = ()
    not_fixed: str = ""  # Why a chart that is off was left as it was.
    attack_map: AttackMap | None = field(default=None, compare=False, repr=False)

    @property
    def middle_ms(self) -> float:
        """The offset halfway through the chart, which is what a fix moves it by."""
        return (self.offset_ms or 0) + (self.drift_ms or 0) / 2

    @property
    def can_be_moved(self) -> bool:
        """Whether the chart is off, and one shift would bring its notes much closer."""
        least_ms = max(IN_SYNC_MS, abs(self.drift_ms or 0))
        return self.status == "off" and abs(self.middle_ms) > least_ms

    @property
    def summary(self) -> str:
        """What was found, as a clause."""
        if self.bpm is None:
            return self.message
        verb = "were" if self.fixed and not self.fixed[0].diff else "are"
        if self.offset_ms is None:
            found = f"{self.bpm:g} BPM, with the first beat at {self.first_beat_ms:,.0f} ms"
        elif self.drift_ms:
            first, last = map(early_or_late, (self.offset_ms, self.offset_ms + self.drift_ms))
            found = (
                f"the notes start {first} and end {last}; "
                f"the BPM should be {self.bpm:g}, not {self.chart_bpm:g}"
            )
        elif abs(self.offset_ms) <= IN_SYNC_MS:
            notes = "most notes" if self.stretches else "the notes"
            found = f"{notes} are on the music (offset {self.offset_ms:+.1f} ms)"
        else:
            out = early_or_late(self.offset_ms)
            found = f"the notes {verb} {out} (offset {self.offset_ms:+,.1f} ms)"
        return f"{found}, but {self.message}" if self.message else found

    @property
    def details(self) -> list[str]:
        """What else there is to say, a clause each."""
        lines = [
            f"from {clock(start, 0)} to {clock(end, 0)} the notes are {early_or_late(offset)}"
            for start, end, offset in self.stretches
        ]
        if self.other_beat_ms is not None:
            lines.append(other_beat_hint(self.other_beat_ms))
        if self.not_fixed:
            lines.append(f"not fixed: {self.not_fixed}")
        return lines + [f"note: {warning}" for warning in self.warnings]

    def as_json(self) -> dict[str, Any]:
        document = {name: value for name, value in vars(self).items() if name != "attack_map"}
        for name in ("stretches", "candidates", "fixed"):
            document[name] = [each._asdict() for each in document[name]]
        return document | {"error": self.message if self.status == "error" else None}


def median_offset_ms(results: Iterable[SyncResult]) -> float | None:
    """Of the charts that are sure and do not drift. This tells an ITG pack from an unbiased one."""
    offsets = [
        result.offset_ms
        for result in results
        if result.status != "unsure" and result.offset_ms is not None and not result.drift_ms
    ]
    return round(median(offsets), 1) if offsets else None
