"""One play of a chart: which chart, and all that the window shows, with no window."""

from __future__ import annotations

from bisect import bisect_right
from collections import deque
from dataclasses import replace
from importlib.util import find_spec
from itertools import groupby
from math import inf
from typing import NamedTuple

from chartkit.errors import ChartkitError
from chartkit.model import Chart, LyricLine, Lyrics, Song
from chartkit.model.choose import hardest, pick, starter_chart
from chartkit.model.notes import by_time
from chartkit.play.clock import Instant
from chartkit.play.conductor import Conductor
from chartkit.play.judge import Judge, Outcome, Result, perfect_inputs
from chartkit.play.position import Highway
from chartkit.play.rulesets import RuleSet

# A word with no end of its own is lit across in this time at most.
_LONGEST_WORD_MS = 600.0
# The last line, if it has no end, stays for this long after its last word.
_LAST_LINE_MS = 4000.0

# Real time to get ready before the first note, and to see the last one judged.
_LEAD_IN_MS, _LEAD_OUT_MS = 1500.0, 1500.0
_RECENT_HITS = 30


def choose_chart(song: Song, wanted: str | None = None) -> Chart:
    """The hardest chart that `wanted` names. Lyrics alone get a note for each word."""
    if not song.charts and song.lyrics:
        song = replace(song, charts=(replace(starter_chart(song.lyrics), name="Lyrics"),))
    if not song.charts:
        raise ChartkitError("the song has no charts and no lyrics", song.path)
    chart = hardest(pick(song, [wanted] if wanted else []))
    if chart.unplayable_reason:
        raise ChartkitError(
            f"{chart.label} has no lanes: {chart.unplayable_reason}", chart.path or song.path
        )
    return chart


class Sung(NamedTuple):
    """A line, with its first `lit` characters sung, and what is shown under it."""

    text: str = ""
    lit: float = 0.0
    translation: str = ""
    upcoming: str = ""


class Karaoke:
    def __init__(self, lyrics: Lyrics) -> None:
        self._verses = [list(lines) for _, lines in groupby(lyrics.lines, by_time)]
        self._starts = [verse[0].time_ms for verse in self._verses]
        self.end_ms = self._end_ms(len(self._verses) - 1) if lyrics else -inf

    def _end_ms(self, index: int) -> float:
        line = self._verses[index][0]
        if line.end_ms is not None:
            return line.end_ms
        if index + 1 < len(self._starts):
            return self._starts[index + 1]
        return (line.words[-1] if line.words else line).time_ms + _LAST_LINE_MS

    def at(self, time_ms: float) -> Sung:
        """Between lines, the next one is shown unlit."""
        index = bisect_right(self._starts, time_ms) - 1
        if index < 0 or time_ms >= self._end_ms(index):
            index += 1
        if index == len(self._verses):
            return Sung()
        line, *others = self._verses[index]
        upcoming = self._verses[index + 1][0].text if index + 1 < len(self._verses) else ""
        lit = _lit(line, time_ms, self._end_ms(index))
        return Sung(line.text, lit, " / ".join(other.text for other in others), upcoming)


def _lit(line: LyricLine, time_ms: float, end_ms: float) -> float:
    if not line.words:
        return len(line.text) if time_ms >= line.time_ms else 0
    lit = 0.0
    following = [*(word.time_ms for word in line.words[1:]), end_ms]
    for (start_ms, text, own_end_ms), next_ms in zip(line.words, following, strict=True):
        if time_ms < start_ms:
            break
        until_ms = min(next_ms, start_ms + _LONGEST_WORD_MS) if own_end_ms is None else own_end_ms
        share = (time_ms - start_ms) / (until_ms - start_ms) if time_ms < until_ms else 1
        lit += len(text) * share
    return lit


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
            before = self.outcomes.get(note.place)
            self.outcomes[note.place] = outcome
            if outcome is not Outcome.KEPT and before is not Outcome.MISS:
                self.verdict = result
            if outcome not in (Outcome.MISS, Outcome.DROPPED):
                self.flashes[note.lane] = result
            if outcome is Outcome.HIT:
                self.recent.append(result)


def require_extra() -> None:
    if not (find_spec("pygame") and find_spec("miniaudio")):
        raise ChartkitError(
            "the window needs the `play` extra, chartkit[play]. "
            "Add it with: python -m pip install pygame-ce miniaudio"
        )
