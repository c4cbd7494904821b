"""What `diff` found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple


class Example(NamedTuple):
    """One place. `time_ms` is in the first chart, unless only the second has the note."""

    time_ms: float
    lane: int | None = None  # From 0.
    detail: str = ""


class Difference(NamedTuple):
    """All the differences of one kind. One that is not `played` changes only the look."""

    kind: str
    message: str
    places: tuple[Example, ...] = ()
    played: bool = True

    def as_json(self) -> dict[str, Any]:
        places = [{**each._asdict(), "time_ms": round(each.time_ms, 3)} for each in self.places]
        return {**self._asdict(), "count": len(places) or 1, "places": places}


@dataclass(frozen=True)
class ChartDiff:
    """A pair of charts by their labels. One is None for a chart with no partner.

    A time in the first, times `rate`, plus `offset_ms`, is that time in the second. The other
    differences, and `worst_ms`, are what is left after that.
    """

    first: str | None
    second: str | None
    differences: tuple[Difference, ...] = ()
    notes: int = 0
    worst_ms: float = 0.0
    offset_ms: float = 0.0
    rate: float = 1.0

    @property
    def same(self) -> bool:
        return not any(difference.played for difference in self.differences)

    def as_json(self) -> dict[str, Any]:
        return {
            "first": self.first,
            "second": self.second,
            "same": self.same,
            "notes": self.notes,
            "max_error_ms": round(self.worst_ms, 3),
            "offset_ms": round(self.offset_ms, 3),
            "rate": round(self.rate, 8),
            "differences": [difference.as_json() for difference in self.differences],
        }


@dataclass(frozen=True)
class Diff:
    first: str
    second: str
    charts: tuple[ChartDiff, ...]
    lyrics: tuple[Difference, ...] = ()
    warnings: tuple[str, ...] = ()  # What is not known about how the two are heard.

    @property
    def same(self) -> bool:
        """Whether the two play alike."""
        return all(chart.same for chart in self.charts) and not any(d.played for d in self.lyrics)

    def as_json(self) -> dict[str, Any]:
        return {
            "first": self.first,
            "second": self.second,
            "same": self.same,
            "charts": [chart.as_json() for chart in self.charts],
            "lyrics": [difference.as_json() for difference in self.lyrics],
            "warnings": list(self.warnings),
        }
