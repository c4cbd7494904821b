"""What a user can ask of a conversion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import floor, isfinite
from numbers import Real
from typing import Literal

from chartkit import limits
from chartkit.documents.text import with_point
from chartkit.errors import ChartkitError
from chartkit.model.compare import TOLERANCE_MS
from chartkit.words import name_list

RATES = (0.25, 4.0)
BPMS = (1.0, 10_000.0)
_RATE_STEP = 0.1
# Names show a rate to six digits, so rates that are closer than this could not be told apart.
_RATE_DECIMALS = 5


@dataclass(frozen=True)
class Options:
    """Each field is the `chartkit convert` option of the same name.

    `rates` takes several rates in place of `rate`: numbers, or ranges such as "1.1:1.5:0.1".
    """

    charts: Sequence[str] = ()
    side: Literal["player", "opponent", "both"] | None = None
    extra_keys: bool = False
    bpm: float | None = None
    tolerance_ms: float = TOLERANCE_MS
    shift_ms: float = 0.0
    rate: float = 1.0
    scroll: Literal["keep", "constant"] = "keep"
    sync: Literal["game", "audio", "off"] = "game"
    rates: Sequence[float | str] = ()
    keep_pitch: bool = False
    snap: bool = False
    title: str | None = None
    artist: str | None = None
    creator: str | None = None
    od: float | None = None
    hp: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "charts", name_list(self.charts))
        if not isinstance(self.rate, Real) or (self.rates and self.rate != 1):
            raise ChartkitError("give either one number as `rate`, or several as `rates`")
        rates = _listed_rates(self.rates)
        if len(rates) == 1:
            object.__setattr__(self, "rate", rates[0])
        object.__setattr__(self, "rates", rates if len(rates) > 1 else ())
        for name, is_valid, allowed in (
            ("tolerance", 0 <= self.tolerance_ms <= 1000, "from 0 to 1000 ms"),
            (
                "shift",
                isfinite(self.shift_ms) and abs(self.shift_ms) <= 3_600_000,
                "within an hour",
            ),
            (
                "rate",
                all(RATES[0] <= rate <= RATES[1] for rate in self.all_rates),
                "from {:g} to {:g}".format(*RATES),
            ),
            ("od", self.od is None or 0 <= self.od <= 10, "from 0 to 10"),
            ("hp", self.hp is None or 0 <= self.hp <= 10, "from 0 to 10"),
            ("title", self.title is None or self.title.strip(), "more than spaces"),
            (
                "bpm",
                self.bpm is None or BPMS[0] <= self.bpm <= BPMS[1],
                "from {:g} to {:g}".format(*BPMS),
            ),
            ("side", self.side in (None, "player", "opponent", "both"), "player, opponent or both"),
            ("scroll", self.scroll in ("keep", "constant"), "keep or constant"),
            ("sync", self.sync in ("game", "audio", "off"), "game, audio or off"),
        ):
            if not is_valid:
                raise ChartkitError(f"--{name} must be {allowed}")

    @property
    def all_rates(self) -> list[float]:
        """Every rate to make: the normal speed first if it is one, and then the slowest."""
        return list(map(float, self.rates)) or [self.rate]

    def at_rate(self, rate: float) -> Options:
        return replace(self, rate=rate, rates=())


def _listed_rates(given: Sequence[float | str]) -> tuple[float, ...]:
    each = [given] if isinstance(given, str) else given
    rates = {round(rate, _RATE_DECIMALS) for text in each for rate in _rates_of(str(text))}
    limits.check(len(rates), limits.RATES, "rates")
    return tuple(sorted(rates, key=lambda rate: (rate != 1, rate)))


def _rates_of(text: str) -> list[float]:
    """One rate, or FIRST:LAST:STEP. Players also write a rate as 1.2x, or as 1,2."""
    parts = (with_point(part.strip().lower().removesuffix("x")) for part in text.split(":"))
    try:
        numbers = list(map(float, parts))
    except ValueError:
        numbers = []
    if not 1 <= len(numbers) <= 3:
        raise ChartkitError(
            f"--rate must be a number such as 1.2, or a range such as 1.1:1.5:0.1, not {text!r}"
        )
    if len(numbers) == 1:
        return numbers
    first, last, step = (*numbers, _RATE_STEP)[:3]
    if not (all(map(isfinite, numbers)) and first <= last and step >= 10**-_RATE_DECIMALS):
        raise ChartkitError(
            f"--rate {text} must go from a lower rate to a higher, in steps above 0"
        )
    steps = (last - first) / step + 1e-6
    limits.check(steps // 1 + 1, limits.RATES, "rates")
    return [first + step * at for at in range(floor(steps) + 1)]
