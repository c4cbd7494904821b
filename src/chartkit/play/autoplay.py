"""Autoplay: perfect inputs, put through the same judge as a player's."""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from chartkit.model import JUDGED_KINDS, Chart
from chartkit.model.notes import by_time
from chartkit.play.judge import Judge
from chartkit.play.rulesets import RuleSet
from chartkit.play.score import Score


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
        time_ms, lane, kind, end_ms = note[:4]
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
