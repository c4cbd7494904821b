"""What a user can ask of a conversion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Literal

from chartkit.errors import ChartkitError
from chartkit.model.compare import TOLERANCE_MS
from chartkit.words import name_list

RATES = (0.25, 4.0)
BPMS = (1.0, 10_000.0)


@dataclass(frozen=True)
class Options:
    """Each field is the `chartkit convert` option of the same name."""

    charts: Sequence[str] = ()
    side: Literal["player", "opponent", "both"] | None = None
    extra_keys: bool = False
    bpm: float | None = None
    tolerance_ms: float = TOLERANCE_MS
    shift_ms: float = 0.0
    rate: float = 1.0
    scroll: Literal["keep", "constant"] = "keep"
    sync: Literal["game", "off"] = "game"

    def __post_init__(self) -> None:
        object.__setattr__(self, "charts", name_list(self.charts))
        for name, is_valid, allowed in (
            ("tolerance", 0 <= self.tolerance_ms <= 1000, "from 0 to 1000 ms"),
            (
                "shift",
                isfinite(self.shift_ms) and abs(self.shift_ms) <= 3_600_000,
                "within an hour",
            ),
            ("rate", RATES[0] <= self.rate <= RATES[1], "from {:g} to {:g}".format(*RATES)),
            (
                "bpm",
                self.bpm is None or BPMS[0] <= self.bpm <= BPMS[1],
                "from {:g} to {:g}".format(*BPMS),
            ),
            ("side", self.side in (None, "player", "opponent", "both"), "player, opponent or both"),
            ("scroll", self.scroll in ("keep", "constant"), "keep or constant"),
            ("sync", self.sync in ("game", "off"), "game or off"),
        ):
            if not is_valid:
                raise ChartkitError(f"--{name} must be {allowed}")
