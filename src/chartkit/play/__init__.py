"""The timing logic of a rhythm game. What is named here needs no screen, sound or numpy."""

from chartkit.play import rulesets
from chartkit.play.clock import Instant, SongClock
from chartkit.play.conductor import Conductor
from chartkit.play.judge import Input, Judge, Outcome, Result, Score, autoplay, perfect_inputs
from chartkit.play.position import Highway, Placed
from chartkit.play.rulesets import Rating, RuleSet, wife3

__all__ = [
    "Conductor", "Highway", "Input", "Instant", "Judge", "Outcome", "Placed", "Rating", "Result",
    "RuleSet", "Score", "SongClock", "autoplay", "perfect_inputs", "rulesets", "wife3",
]  # fmt: skip
