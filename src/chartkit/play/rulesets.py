"""Each game's judging, as data. Windows are real milliseconds either side of a note."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import erf, floor, inf
from typing import Literal, NamedTuple

from chartkit.errors import ChartkitError
from chartkit.model import Chart, Kind, Note
from chartkit.model.song import DEFAULT_OD

JUDGE_SCALES = (1.50, 1.33, 1.16, 1.00, 0.84, 0.66, 0.50, 0.33, 0.20)
_DEFAULT_JUDGE = 4


class Rating(NamedTuple):
    """A verdict. Weighted accuracy is the sum of `weight` over the sum of `out_of`."""

    name: str
    points: int
    weight: float
    window_ms: float = inf
    keeps_combo: bool = True
    out_of: float = 1.0


class Wife(NamedTuple):
    """The wife3 curve's time scale, and its penalties where a perfect hit is worth 1."""

    scale: float = 1.0
    miss: float = -2.75
    mine: float = -3.5
    dropped: float = -2.25


def wife3(error_ms: float, scale: float = 1.0, worst: float = -2.75) -> float:
    """What a hit is worth, from 1 down to `worst`. Etterna's own points are twice this."""
    error_ms, zero_ms = abs(error_ms), 65 * scale**0.75
    if error_ms <= 5 * scale:
        return 1.0
    if error_ms <= zero_ms:
        return erf((zero_ms - error_ms) / (22.7 * scale**0.75))
    if error_ms <= 180 * scale:
        return float(worst * (error_ms - zero_ms) / (180 * scale - zero_ms))
    return worst


@dataclass(frozen=True)
class RuleSet:
    """How one game judges. Change a field with `dataclasses.replace`."""

    name: str
    ratings: tuple[Rating, ...]  # Best first.
    reach_ms: float  # An input this near takes the note. Outside every rating, it is a miss.
    miss: Rating
    kept: Rating  # A hold that lasts to its tail.
    dropped: Rating
    mine: Rating
    mine_ms: float = 75.0
    hold_ms: float = 0.0  # For how long a hold may be let go.
    roll_ms: float = 0.0  # How often a roll must be tapped. 0 plays rolls as holds.
    release_scale: float = 0.0  # Unless 0, a release is rated, on windows this much wider.
    wife: Wife = Wife()  # noqa: RUF009  A NamedTuple is immutable.
    accuracy: Literal["weighted", "wife3"] = "weighted"

    def rating(self, error_ms: float) -> Rating:
        """The best rating whose window holds `error_ms`."""
        distance = abs(error_ms)
        for rating in self.ratings:
            if distance <= rating.window_ms:
                return rating
        return self.miss

    def is_tapped(self, note: Note) -> bool:
        """Whether a long note is kept alive by taps, and not by holding."""
        return note.kind is Kind.ROLL and self.roll_ms > 0


def _failure(name: str, points: int = 0, weight: float = 0.0, out_of: float = 1.0) -> Rating:
    return Rating(name, points, weight, keeps_combo=False, out_of=out_of)


def psych(safe_frames: float = 10, engine: Literal["1.0", "0.6", "js"] = "1.0") -> RuleSet:
    """Psych Engine 0.7 and 1.0, Psych 0.6, or JS Engine with its extra `perfect`."""
    safe_ms = safe_frames / 60 * 1000
    safe_ms = floor(safe_ms) if engine == "js" else safe_ms
    good, bad = (0.67, 0.34) if engine == "1.0" else (0.7, 0.4)
    ratings = (
        Rating("perfect", 500, 1, 15),
        Rating("sick", 350, 1, 45),
        Rating("good", 200, good, 90),
        Rating("bad", 100, bad, 135),
        Rating("shit", 50, 0),
    )
    return RuleSet(
        {"1.0": "Psych", "0.6": "Psych 0.6", "js": "JS Engine"}[engine],
        ratings if engine == "js" else ratings[1:],
        reach_ms=safe_ms - 1e-6,  # The edge of the safe zone is outside it.
        miss=_failure("miss", -10),
        kept=Rating("held", 0, 0, out_of=0),
        dropped=_failure("dropped", -10),
        mine=_failure("mine", -10),
        hold_ms=safe_ms,
        wife=Wife(safe_ms / 180, -1, -1, -1),
    )


def osu(od: float = DEFAULT_OD, *, lazer: bool = False) -> RuleSet:
    """osu!mania at an overall difficulty. Only under lazer does the best window depend on it."""
    if not 0 <= od <= 10:
        raise ChartkitError("an overall difficulty must be from 0 to 10")

    def window(width_ms: float) -> float:
        return floor(width_ms) + 0.5

    perfect_ms = (22.4 - 0.6 * od if od <= 5 else 19.4 - 1.1 * (od - 5)) if lazer else 16
    return RuleSet(
        f"osu!{'lazer' if lazer else 'mania'} OD {od:g}",
        (
            Rating("perfect", 320, 1, window(perfect_ms)),
            Rating("great", 300, 1, window(64 - 3 * od)),
            Rating("good", 200, 2 / 3, window(97 - 3 * od)),
            Rating("ok", 100, 1 / 3, window(127 - 3 * od)),
            Rating("meh", 50, 1 / 6, window(151 - 3 * od)),
        ),
        reach_ms=window(188 - 3 * od),
        miss=_failure("miss"),
        kept=Rating("held", 320, 1),
        dropped=_failure("dropped"),
        mine=_failure("mine"),
        release_scale=1.5,
    )


def _dance(name: str, taps: list[float], mine_ms: float, hold_ms: float, roll_ms: float) -> RuleSet:
    """StepMania's five tap windows, with In The Groove's points."""
    grades = (("marvelous", 5), ("perfect", 4), ("great", 2), ("good", 0), ("bad", -6))
    return RuleSet(
        name,
        tuple(
            Rating(grade, points, points / 5, round(window_ms, 6), keeps_combo=points > 0)
            for (grade, points), window_ms in zip(grades, taps, strict=True)
        ),
        reach_ms=round(taps[-1], 6),
        miss=_failure("miss", -12, -12 / 5),
        kept=Rating("held", 5, 1),
        dropped=Rating("dropped", 0, 0),
        mine=Rating("mine", -6, -6 / 5, out_of=0),
        mine_ms=mine_ms,
        hold_ms=hold_ms,
        roll_ms=roll_ms,
    )


def _judged(game: str, judge: float, widest_ms: float = inf) -> RuleSet:
    if judge not in range(1, len(JUDGE_SCALES) + 1):
        raise ChartkitError(f"a judge must be a whole number from 1 to {len(JUDGE_SCALES)}")
    scale = JUDGE_SCALES[int(judge) - 1]
    taps = [min(window_ms * scale, widest_ms) for window_ms in (22.5, 45, 90, 135, 180)]
    rules = _dance(f"{game} judge {judge:g}", taps, 90 * scale, 250 * scale, 500 * scale)
    return replace(rules, wife=Wife(scale))


def stepmania(judge: float = _DEFAULT_JUDGE) -> RuleSet:
    return _judged("StepMania", judge)


def etterna(judge: float = _DEFAULT_JUDGE) -> RuleSet:
    return replace(_judged("Etterna", judge, widest_ms=180), mine_ms=75, accuracy="wife3")


def itg() -> RuleSet:
    return _dance("In The Groove", [23, 44.5, 103.5, 136.5, 181.5], 71.5, 321.5, 351.5)


def karaoke() -> RuleSet:
    """Relaxed enough for lyrics, which are timed by ear."""
    return RuleSet(
        "Karaoke",
        (Rating("perfect", 300, 1, 120), Rating("great", 100, 0.5, 300)),
        reach_ms=320,
        miss=_failure("miss"),
        kept=Rating("held", 100, 1),
        dropped=_failure("dropped"),
        mine=_failure("mine"),
        hold_ms=300,
    )


def named(text: str, chart: Chart) -> RuleSet:
    """A rule set as it is typed, such as `etterna` or `osu:9`. Plain `osu` uses the chart's OD."""
    own_od = DEFAULT_OD if chart.overall_difficulty is None else chart.overall_difficulty
    od = min(max(own_od, 0), 10)
    plain: dict[str, Callable[[], RuleSet]] = {
        "psych": psych,
        "psych-0.6": lambda: psych(engine="0.6"),
        "js-engine": lambda: psych(engine="js"),
        "itg": itg,
        "karaoke": karaoke,
    }
    graded: dict[str, tuple[Callable[[float], RuleSet], float]] = {
        "osu": (osu, od),
        "lazer": (lambda level: osu(level, lazer=True), od),
        "stepmania": (stepmania, _DEFAULT_JUDGE),
        "etterna": (etterna, _DEFAULT_JUDGE),
    }
    name, _, level = text.strip().lower().partition(":")
    if name in plain and not level:
        return plain[name]()
    try:
        make, default = graded[name]
        return make(float(level or default))
    except (KeyError, ValueError):
        known = ", ".join([*plain, *(f"{each}[:N]" for each in graded)])
        raise ChartkitError(f"no rule set is called {text!r}; they are: {known}") from None


def usual(format_name: str, chart: Chart) -> RuleSet:
    """The rules of the game that a chart is from, or osu!mania's where there are none here."""
    games = {"sm": "stepmania", "ssc": "stepmania", "lrc": "karaoke"}
    return named("psych" if chart.side else games.get(format_name, "osu"), chart)
