"""The judge: presses and releases in, results and a score out. Autoplay feeds it perfect ones."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, deque
from enum import StrEnum
from math import inf
from typing import NamedTuple

from chartkit.model import JUDGED_KINDS, LONG_KINDS, Chart, Kind, Note
from chartkit.model.notes import by_time
from chartkit.model.transform import resolve_overlaps
from chartkit.play.rulesets import Rating, RuleSet, wife3

# Errors are rounded to this many places, so that an input on a window's edge is inside it.
_PLACES = 6
_JUST_AFTER_MS = 1e-7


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


class Judge:
    """Judges one play of a chart, from `start_ms` on. Times are song times, given in order.

    Stacked and overlapping notes are merged or cut first; `chart` is the result. Windows keep
    their real length at any playback `rate`.
    """

    def __init__(
        self, chart: Chart, rules: RuleSet, *, rate: float = 1.0, start_ms: float = -inf
    ) -> None:
        self.chart, _ = resolve_overlaps(chart)
        self.rules, self.rate, self.start_ms = rules, rate, start_ms
        self.score = Score(rules)
        self._lanes = [_Lane(rules, rate) for _ in range(chart.keys)]
        for note in self.chart.notes:
            if note.time_ms < start_ms:
                continue
            if note.kind in JUDGED_KINDS:
                self._lanes[note.lane].waiting.append(note)
            elif note.kind is Kind.MINE:
                self._lanes[note.lane].mines.append(note)
        self._quiet_until_ms = -inf

    def advance(self, time_ms: float) -> list[Result]:
        """What time alone has decided by `time_ms`: misses, tails, and mines under a held key."""
        if time_ms < self._quiet_until_ms:
            return []
        results = [result for lane in self._lanes for result in lane.advance(time_ms)]
        self._quiet_until_ms = min((lane.due_ms() for lane in self._lanes), default=inf)
        # In the order they happened, so that the combo does not depend on the frame rate.
        return self._scored(sorted(results, key=by_time))

    def input(self, time_ms: float, lane: int, pressed: bool) -> list[Result]:
        """Advance to `time_ms`, then judge a press or a release. A stray one adds no result."""
        if not 0 <= lane < len(self._lanes):
            raise ValueError(f"there is no lane {lane} in a chart of {len(self._lanes)} keys")
        results = self.advance(time_ms)
        state = self._lanes[lane]
        if pressed != state.down:
            state.down = pressed
            results += self._scored(state.press(time_ms) if pressed else state.release(time_ms))
            self._quiet_until_ms = min(self._quiet_until_ms, state.due_ms())
        return results

    def is_down(self, lane: int) -> bool:
        return self._lanes[lane].down

    def _scored(self, results: list[Result]) -> list[Result]:
        for result in results:
            self.score.add(result)
        return results


class _Lane:
    def __init__(self, rules: RuleSet, rate: float) -> None:
        self.waiting: deque[Note] = deque()
        self.mines: list[Note] = []
        self.down = False
        self._rules, self._rate = rules, rate
        self._reach_ms = rules.reach_ms * rate + _JUST_AFTER_MS
        self._hold: Note | None = None
        self._drops_ms = inf  # When the hold is lost, unless its key is pressed before.
        self._struck_ms = -inf  # The end of the last note that a press took.
        self._next_mine = 0
        self._spent_mines: set[int] = set()

    def due_ms(self) -> float:
        """When something next happens without an input."""
        return min(self._tail_due_ms(), self._miss_due_ms(), self._mine_due_ms())

    def _tail_due_ms(self) -> float:
        if self._hold is None:
            return inf
        late_ms = self._reach_ms * self._rules.release_scale if self._is_timed(self._hold) else 0
        return min(self._hold.end_ms + late_ms, self._drops_ms)

    def _is_timed(self, hold: Note) -> bool:
        """Whether the tail waits for a release."""
        return bool(self._rules.release_scale) and not self._rules.is_tapped(hold)

    def _miss_due_ms(self) -> float:
        return self.waiting[0].time_ms + self._reach_ms if self.waiting else inf

    def _mine_due_ms(self) -> float:
        return self.mines[self._next_mine].time_ms if self._next_mine < len(self.mines) else inf

    def advance(self, time_ms: float) -> list[Result]:
        results = []
        while (due_ms := self.due_ms()) <= time_ms and due_ms < inf:
            if self._hold and due_ms == self._tail_due_ms():
                kept = self._drops_ms >= self._hold.end_ms and not self._is_timed(self._hold)
                results.append(self._end_hold(self._hold, due_ms, kept))
            elif due_ms == self._miss_due_ms():
                results += self._miss(self.waiting.popleft(), due_ms, None)
            else:
                if self.down and self._next_mine not in self._spent_mines:
                    results.append(self._set_off(self._next_mine, due_ms))
                self._next_mine += 1
        return results

    def press(self, time_ms: float) -> list[Result]:
        front = self._front(time_ms)
        results = []
        if hold := self._hold:
            # The press is for the hold, unless that is safe without it and a note is in reach.
            if not front or self._drops_ms < hold.end_ms:
                self._grip(hold, time_ms)
                return []
            results.append(self._end_hold(hold, time_ms, kept=True))
        mine = self._mine_within(time_ms, abs(front.time_ms - time_ms) if front else inf)
        if mine is not None:
            results.append(self._set_off(mine, time_ms))
        elif front and front.kind is not Kind.LIFT:
            self._struck_ms = front.end_ms
            results += self._take(time_ms)
        return results

    def release(self, time_ms: float) -> list[Result]:
        hold, rules = self._hold, self._rules
        if hold is None:
            front = self._front(time_ms)
            # Letting go of the note before does not spoil a lift that comes soon after it.
            if front and front.kind is Kind.LIFT and 2 * time_ms > self._struck_ms + front.time_ms:
                return self._take(time_ms)
            return []
        if rules.is_tapped(hold):
            return []
        if not rules.release_scale:
            self._drops_ms = time_ms + rules.hold_ms * self._rate
            return []
        error_ms = self._error_ms(time_ms, hold.end_ms)
        rating = rules.rating(error_ms / rules.release_scale)
        if rating is rules.miss:
            return [self._end_hold(hold, time_ms, kept=False)]
        self._hold = None
        return [Result(time_ms, Outcome.KEPT, rating, hold, error_ms)]

    def _error_ms(self, time_ms: float, due_ms: float) -> float:
        return round((time_ms - due_ms) / self._rate, _PLACES)

    def _front(self, time_ms: float) -> Note | None:
        """The next note, if it is in reach."""
        if self.waiting and self.waiting[0].time_ms - time_ms <= self._reach_ms:
            return self.waiting[0]
        return None

    def _take(self, time_ms: float) -> list[Result]:
        note = self.waiting.popleft()
        error_ms = self._error_ms(time_ms, note.time_ms)
        rating = self._rules.rating(error_ms)
        if rating is self._rules.miss:
            return self._miss(note, time_ms, error_ms)
        if note.kind in LONG_KINDS:
            self._grip(note, time_ms)
        return [Result(time_ms, Outcome.HIT, rating, note, error_ms)]

    def _miss(self, note: Note, time_ms: float, error_ms: float | None) -> list[Result]:
        results = [Result(time_ms, Outcome.MISS, self._rules.miss, note, error_ms)]
        if note.kind in LONG_KINDS:
            results.append(Result(time_ms, Outcome.DROPPED, self._rules.dropped, note))
        return results

    def _grip(self, hold: Note, time_ms: float) -> None:
        self._hold = hold
        tapped = self._rules.is_tapped(hold)
        self._drops_ms = time_ms + self._rules.roll_ms * self._rate if tapped else inf

    def _end_hold(self, hold: Note, time_ms: float, kept: bool) -> Result:
        self._hold = None
        if kept:
            return Result(time_ms, Outcome.KEPT, self._rules.kept, hold)
        return Result(time_ms, Outcome.DROPPED, self._rules.dropped, hold)

    def _mine_within(self, time_ms: float, note_distance_ms: float) -> int | None:
        """A live mine in its window that is nearer than the front note."""
        after = bisect_left(self.mines, time_ms, key=by_time)
        for index in range(max(after - 1, 0), min(after + 1, len(self.mines))):
            distance_ms = abs(self.mines[index].time_ms - time_ms)
            in_window = distance_ms <= self._rules.mine_ms * self._rate
            if in_window and distance_ms < note_distance_ms and index not in self._spent_mines:
                return index
        return None

    def _set_off(self, index: int, time_ms: float) -> Result:
        self._spent_mines.add(index)
        return Result(time_ms, Outcome.MINE, self._rules.mine, self.mines[index])


class Input(NamedTuple):
    time_ms: float
    lane: int
    pressed: bool


def perfect_inputs(judge: Judge) -> list[Input]:
    """The inputs that play what `judge` expects, in order.

    A tap is let go in the instant of its press. That also plays a lift, and clears any mine.
    """
    inputs: list[Input] = []
    roll_ms = judge.rules.roll_ms * judge.rate
    for note in judge.chart.notes:
        time_ms, lane, kind, end_ms = note.as_played
        if kind not in JUDGED_KINDS or time_ms < judge.start_ms:
            continue
        if judge.rules.is_tapped(note):
            # A tap that the roll can do without would go to the next note.
            while time_ms + roll_ms < end_ms:
                inputs += Input(time_ms, lane, True), Input(time_ms, lane, False)
                time_ms += roll_ms / 2
        inputs += Input(time_ms, lane, True), Input(end_ms, lane, False)
    return sorted(inputs, key=by_time)


def autoplay(chart: Chart, rules: RuleSet, *, rate: float = 1.0, start_ms: float = -inf) -> Score:
    """Play a whole chart, as fast as it can be judged."""
    judge = Judge(chart, rules, rate=rate, start_ms=start_ms)
    for each in perfect_inputs(judge):
        judge.input(*each)
    judge.advance(inf)
    return judge.score
