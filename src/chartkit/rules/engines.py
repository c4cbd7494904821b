"""The Funkin engines, as far as they differ in what they make of a sustain."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from chartkit.errors import ChartkitError


class Count(Enum):
    """How an engine counts the step-long pieces that it builds a sustain of."""

    FLOOR = auto()  # Whole steps of the song's first tempo, rounded down with no tolerance.
    ROUND = auto()  # Steps of the section's tempo, rounded to the nearest.


class Engine(NamedTuple):
    name: str
    title: str
    pieces: Count
    loads_v1: bool = False  # Charts with no `song` wrapper and the label of Psych 1.0.
    loads_all: bool = False
    cuts_padding: bool = True
    needs_seed: bool = False  # Its step is zero until the first section with `changeBPM`.


ENGINES = (
    Engine("base-0.2", "the base game up to 0.2", Count.FLOOR),
    Engine("kade", "Kade Engine", Count.FLOOR),
    Engine("psych-0.6", "Psych 0.6 and earlier", Count.FLOOR),
    Engine("psych-0.7", "Psych 0.7", Count.FLOOR),
    Engine("psych-1.0", "Psych 1.0", Count.ROUND, True, loads_all=True, cuts_padding=False),
    Engine("js-1.31", "JS Engine before 1.40", Count.FLOOR),
    Engine("js-1.48", "JS Engine 1.40 to 1.48", Count.ROUND),
    Engine("js-zero-step", "JS Engine with the zero-step bug", Count.ROUND, True, needs_seed=True),
    Engine("phoenix", "Phoenix Engine", Count.ROUND, loads_v1=True, cuts_padding=False),
)


def engines_named(name: str | None) -> list[Engine]:
    """The engines that `name` stands for, such as "psych-0.7.3" or "js". None: all of them."""
    key = _key(name or "")
    found = [e for e in ENGINES if _key(e.name).startswith(key) or key.startswith(_key(e.name))]
    if not found:
        known = ", ".join(engine.name for engine in ENGINES)
        raise ChartkitError(f"there is no engine called {name!r}; choose from {known}")
    return found


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
