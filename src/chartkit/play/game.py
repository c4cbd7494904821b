"""One play of a chart: all that the window shows, with no window."""

from __future__ import annotations

from collections import deque
from math import inf

from chartkit.model import Chart, Song
from chartkit.play.autoplay import perfect_inputs
from chartkit.play.clock import Instant
from chartkit.play.conductor import Conductor
from chartkit.play.judge import Judge
from chartkit.play.karaoke import Karaoke
from chartkit.play.position import Highway
from chartkit.play.rulesets import RuleSet
from chartkit.play.score import Outcome, Result

# Real time to get ready before the first note, and to see the last one judged.
_LEAD_IN_MS, _LEAD_OUT_MS = 1500.0, 1500.0
_RECENT_HITS = 30


class Game:
    """`begin_ms` is where the music starts, which leaves a lead-in before the first note."""

    def __init__(
        self,
        song: Song,
        chart: Chart,
        rules: RuleSet,
        *,
        rate: float = 1.0,
        speed: float = 1.0,
        start_ms: float = -inf,
        auto: bool = False,
    ) -> None:
        self.song, self.auto, self.start_ms = song, auto, start_ms
        self.has_tempo = bool(song.charts)  # The notes made for lyrics are on no beat.
        self.judge = Judge(chart, rules, rate=rate)
        self.chart = self.judge.chart
        self.highway = Highway(self.chart, speed=speed, rate=rate)
        self.conductor = Conductor(chart.tempo, rate=rate)
        self.karaoke = Karaoke(song.lyrics)
        first_ms = next((n.time_ms for n in self.chart.notes if n.time_ms >= start_ms), inf)
        lead_in_ms = max(self.highway.lead_in_ms, _LEAD_IN_MS * rate)
        self.begin_ms = min(0.0 if start_ms == -inf else start_ms, first_ms - lead_in_ms)
        self.end_ms = max(self.chart.end_ms + _LEAD_OUT_MS * rate, self.karaoke.end_ms)
        self.restart()

    def restart(self) -> None:
        self._reset(self.begin_ms, self.start_ms)

    def seek(self, song_ms: float) -> None:
        """Start a new score at `song_ms`. A player is not judged on notes too near to react to."""
        song_ms = min(max(song_ms, min(self.begin_ms, 0)), self.end_ms)
        self._reset(song_ms, song_ms + (0 if self.auto else _LEAD_IN_MS * self.judge.rate))

    def _reset(self, song_ms: float, judged_from_ms: float) -> None:
        rules, rate = self.judge.rules, self.judge.rate
        self.judge = Judge(self.chart, rules, rate=rate, start_ms=judged_from_ms)
        self.conductor.seek(song_ms)
        self.now = Instant(song_ms, song_ms)
        self._script = deque(perfect_inputs(self.judge) if self.auto else ())
        self.outcomes: dict[tuple[float, int], Outcome] = {}  # By a note's time and lane.
        self.verdict: Result | None = None
        self.flashes: dict[int, Result] = {}  # The latest hit or mine in each lane.
        self.recent: deque[Result] = deque(maxlen=_RECENT_HITS)

    def update(self, now: Instant) -> None:
        """Bring everything to this frame's time."""
        self.now = now
        self.conductor.update(now.video_ms)
        while self._script and self._script[0].time_ms <= now.song_ms:
            self._show(self.judge.input(*self._script.popleft()))
        self._show(self.judge.advance(now.song_ms))

    def key(self, lane: int, pressed: bool) -> None:
        if not self.auto:
            self._show(self.judge.input(self.now.song_ms, lane, pressed))

    @property
    def is_over(self) -> bool:
        return self.now.song_ms >= self.end_ms

    def _show(self, results: list[Result]) -> None:
        for result in results:
            note, outcome = result.note, result.outcome
            before = self.outcomes.get(note[:2])
            self.outcomes[note[:2]] = outcome
            if outcome is not Outcome.KEPT and before is not Outcome.MISS:
                self.verdict = result
            if outcome not in (Outcome.MISS, Outcome.DROPPED):
                self.flashes[note.lane] = result
            if outcome is Outcome.HIT:
                self.recent.append(result)
