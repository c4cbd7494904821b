"""Spell objects on ticks as data lines, and hand out the ids of the tables."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import pairwise, product
from math import ceil, floor, gcd
from string import ascii_lowercase, ascii_uppercase, digits

from chartkit.errors import ConvertError
from chartkit.formats.bms.syntax import REST
from chartkit.formats.bms.timeline import LENGTH, MEASURES
from chartkit.formats.text import decimal
from chartkit.model import TempoMap
from chartkit.model.beats import ROWS_PER_MEASURE, nearest

# 960 a measure: quintuplets are exact, and a line of off-grid notes stays under 2 kB.
TICKS_PER_ROW = 5
_TICKS_PER_MEASURE = TICKS_PER_ROW * ROWS_PER_MEASURE
_LONGEST_TICKS = 16 * MEASURES * _TICKS_PER_MEASURE

IDS = tuple(map("".join, product(digits + ascii_uppercase, repeat=2)))[1:]
# Only newer players read ids with small letters, under #BASE 62, so those come last.
_MIXED = map("".join, product(digits + ascii_uppercase + ascii_lowercase, repeat=2))
BASE_62_IDS = (*IDS, *(key for key in _MIXED if key != key.upper()))

# (tick, channel, id)
Cell = tuple[int, str, str]


class Table:
    """The lines such as `#WAV01 kick.wav` of one table."""

    def __init__(
        self,
        name: str,
        ids: Iterable[str],
        known: Mapping[str, str],
        reserved: Collection[str] = (),
    ) -> None:
        self.name, self.values = name, dict(known)
        self._ids = {value: key for key, value in reversed(self.values.items())}
        self._free = (key for key in ids if key not in known and key not in reserved)

    def add(self, value: str) -> str:
        """A new id. One for an empty value gets no line, which makes it silent."""
        key = next(self._free, None)
        if key is None:
            raise ConvertError(f"the chart needs more #{self.name} lines than BMS has ids for")
        self.values[key] = value
        return key

    def id_of(self, value: str) -> str:
        if value not in self._ids:
            self._ids[value] = self.add(value)
        return self._ids[value]

    def lines(self) -> list[str]:
        return [f"#{self.name}{key} {value}" for key, value in self.values.items() if value]


def bar_ticks(tempo: TempoMap, last_tick: int) -> list[int]:
    """The edges of the measures. If there are more bars than measures, a measure takes several."""
    if last_tick > _LONGEST_TICKS:
        raise ConvertError(f"the chart has too many beats for the {MEASURES:,} measures of BMS")
    bars = floor(tempo.section_of_row(last_tick / TICKS_PER_ROW)) + 2
    step = ceil(bars / MEASURES)
    rows = map(tempo.row_of_section, range(0, bars + step, step))
    return sorted(
        {min(nearest(row * TICKS_PER_ROW), last_tick + _LONGEST_TICKS // MEASURES) for row in rows}
    )


def single_line(measure: int, share: Fraction, channel: str, key: str) -> str:
    """A line with one object, `share` of the way through a measure."""
    onward, slot = divmod(share.numerator, share.denominator)
    data = REST * slot + key + REST * (share.denominator - slot - 1)
    return f"#{measure + onward:03}{channel}:{data}"


def data_lines(cells: Iterable[Cell], edges: list[int]) -> Iterator[str]:
    placed: defaultdict[tuple[int, str], list[tuple[int, str]]] = defaultdict(list)
    for tick, channel, key in cells:
        measure = bisect_right(edges, tick) - 1
        placed[measure, channel].append((tick - edges[measure], key))
    lengths = [end - start for start, end in pairwise(edges)]
    placed |= {(at, LENGTH): [] for at, ticks in enumerate(lengths) if ticks != _TICKS_PER_MEASURE}
    for (measure, channel), objects in sorted(placed.items()):
        opening, length = f"#{measure:03}{channel}:", lengths[measure]
        if channel == LENGTH:
            yield opening + decimal(length / _TICKS_PER_MEASURE, 15)
        for layer in _layers(objects):
            step = gcd(length, *layer)
            slots = [REST] * (length // step)
            for tick, key in layer.items():
                slots[tick // step] = key
            yield opening + "".join(slots)


def _layers(objects: list[tuple[int, str]]) -> list[dict[int, str]]:
    """Objects by tick, one set a line. Sounds that start together need a line each."""
    if len(single := dict(objects)) == len(objects):
        return [single] if single else []
    layers: defaultdict[int, dict[int, str]] = defaultdict(dict)
    depths: defaultdict[int, int] = defaultdict(int)
    for tick, key in objects:
        layers[depths[tick]][tick] = key
        depths[tick] += 1
    return list(layers.values())
