"""What the judge decides, and the score that follows from it."""

from __future__ import annotations

from collections import Counter
from enum import StrEnum
from typing import NamedTuple

from chartkit.model import Note
from chartkit.play.rulesets import Rating, RuleSet, wife3


class Outcome(StrEnum):
    HIT = "hit"
    MISS = "miss"
    KEPT = "kept"  # The tail of a hold or a roll.
    DROPPED = "dropped"
    MINE = "mine"


class Result(NamedTuple):
    """One verdict, reached at song time `time_ms`.

    `error_ms` is in real milliseconds, negative when early, and None if no input was timed.
    """

    time_ms: float
    outcome: Outcome
    rating: Rating
    note: Note
    error_ms: float | None = None


class Score:
    """The sum of some results. A note adds one to the combo; its tail can only break it."""

    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules
        self.points = self.combo = self.max_combo = 0
        self.outcomes: Counter[Outcome] = Counter()
        self.ratings: Counter[str] = Counter()
        self._weight = self._out_of = self._wife = self._error_ms = 0.0
        self._penalties = {
            Outcome.MISS: rules.wife.miss,
            Outcome.DROPPED: rules.wife.dropped,
            Outcome.MINE: rules.wife.mine,
        }

    def add(self, result: Result) -> None:
        _, outcome, rating, _, error_ms = result
        self.outcomes[outcome] += 1
        self.ratings[rating.name] += 1
        self.points += rating.points
        self._weight += rating.weight
        self._out_of += rating.out_of
        if outcome is Outcome.HIT and error_ms is not None:
            self._error_ms += error_ms
            self._wife += wife3(error_ms, self.rules.wife.scale, self.rules.wife.miss)
            self.combo += rating.keeps_combo
            self.max_combo = max(self.max_combo, self.combo)
        else:
            self._wife += self._penalties.get(outcome, 0)
        if not rating.keeps_combo:
            self.combo = 0

    @property
    def notes(self) -> int:
        """How many notes were hit or missed."""
        return self.outcomes[Outcome.HIT] + self.misses

    @property
    def misses(self) -> int:
        return self.outcomes[Outcome.MISS]

    @property
    def weighted(self) -> float:
        return _share(self._weight, self._out_of)

    @property
    def wife3(self) -> float:
        return _share(self._wife, self.notes)

    @property
    def accuracy(self) -> float:
        """From 0 to 1, by the rule set's own measure."""
        return self.wife3 if self.rules.accuracy == "wife3" else self.weighted

    @property
    def mean_error_ms(self) -> float | None:
        """Of the notes that were hit: negative if early on the whole, and positive if late."""
        hits = self.outcomes[Outcome.HIT]
        return self._error_ms / hits if hits else None

    def tally(self) -> dict[str, int]:
        """The count of each rating, best first, then of whatever else happened."""
        always = (*self.rules.ratings, self.rules.miss)
        return {**dict.fromkeys((rating.name for rating in always), 0), **self.ratings}

    def describe_error(self) -> str:
        """Such as "4.2 ms early"."""
        if self.mean_error_ms is None:
            return "no hits"
        error_ms = round(self.mean_error_ms, 1)
        if not error_ms:
            return "0.0 ms"
        return f"{abs(error_ms):.1f} ms {'late' if error_ms > 0 else 'early'}"


def _share(earned: float, possible: float) -> float:
    return min(max(earned / possible, 0.0), 1.0) if possible else float(earned >= 0)
