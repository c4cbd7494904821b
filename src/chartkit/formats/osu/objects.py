"""Read the hit objects of an .osu file. They are most of a file, so they are read in columns."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import compress, count
from math import floor, isnan

from chartkit.formats.osu import syntax
from chartkit.formats.osu.syntax import OsuDocument
from chartkit.formats.osu.timing import TimingPoints
from chartkit.model import Detail, Fault, Kind, NoteColumns, Notice
from chartkit.model.notes import by_time, picked

_LARGEST_X = 131_072
_SHORTEST_SPINNER_MS = 100
_ADDITIONS = 2 | 4 | 8
# x, y, time, type and hit sound, and then the rest, which depends on the type.
_FIELDS = 6
# Lines that cannot be read are looked for this many at a time.
_BATCH = 64


class ObjectReader:
    """Makes a note of every object. With no `keys`, as in the other modes, all are in lane 0."""

    def __init__(
        self, document: OsuDocument, keys: int, timing: TimingPoints, slider_multiplier: float
    ) -> None:
        self._document, self._keys = document, keys
        self._timing, self._slider_multiplier = timing, slider_multiplier

    def read(self, notices: list[Notice]) -> NoteColumns:
        """The notes in the order of the file. A line that cannot be read gets a notice."""
        line_numbers, text = self._document.block("HitObjects")
        try:
            return self._notes(line_numbers, text)
        except ValueError:
            lines = dict(zip(line_numbers, text.split("\n"), strict=True))
        for line_number in self._unreadable(lines):
            if line := lines.pop(line_number).strip():
                message = f"not a hit object: {line[:60]}"
                notices.append(Notice(Fault.SKIPPED_NOTE, message, line_number))
        return self._notes(list(lines), "\n".join(lines.values()))

    def _unreadable(self, lines: dict[int, str]) -> list[int]:
        """The numbers of the lines that cannot be read. Only a batch with one is searched."""

        def is_readable(line_numbers: list[int]) -> bool:
            try:
                self._notes(line_numbers, "\n".join(picked(lines, line_numbers)))
            except ValueError:
                return False
            return True

        every = list(lines)
        batches = (every[first : first + _BATCH] for first in range(0, len(every), _BATCH))
        suspects = (number for batch in batches if not is_readable(batch) for number in batch)
        return [number for number in suspects if not is_readable([number])]

    def _notes(self, line_numbers: Sequence[int], text: str) -> NoteColumns:
        """Raises ValueError if any of the lines of `text` is not an object."""
        if not line_numbers:
            return NoteColumns()
        xs, _, time_texts, type_texts, hit_sounds, samples = _columns(text, len(line_numbers))
        shift_ms = self._document.shift_ms
        times = list(map(float, time_texts))
        times = [time_ms + shift_ms for time_ms in times] if shift_ms else times
        lanes = {x: self._lane(x) for x in set(xs)}

        # A circle needs no more work. Of any other object, the rest is read down to its sample.
        kinds, ends, hold = [Kind.TAP] * len(times), times.copy(), Kind.HOLD
        shapes = {written: _shape(int(written)) for written in set(type_texts)}
        not_circles = {written for written, shape in shapes.items() if shape != syntax.CIRCLE}
        others = compress(count(), map(not_circles.__contains__, type_texts)) if not_circles else ()
        for at in others:
            shape, time_ms = shapes[type_texts[at]], times[at]
            if shape == syntax.HOLD:
                end, _, samples[at] = samples[at].partition(",")[0].partition(":")
                end_ms = float(end) + shift_ms if end.strip() else time_ms
            else:
                end_ms, samples[at] = self._end_and_sample(shape, time_ms, samples[at].split(","))
                if shape == syntax.SPINNER and end_ms - time_ms < _SHORTEST_SPINNER_MS:
                    continue
            kinds[at], ends[at] = hold, time_ms if end_ms < time_ms else end_ms
        is_in_range = min(times) >= -syntax.LARGEST and max(ends) <= syntax.LARGEST
        if not is_in_range or isnan(sum(times) + sum(ends)):
            raise ValueError(text)
        details = self._details(hit_sounds, samples, ends)
        return NoteColumns(times, picked(lanes, xs), kinds, ends, details, line_numbers)

    def _lane(self, x_text: str) -> int:
        x, keys = syntax.number(x_text, _LARGEST_X), self._keys
        x = int(x) if self._document.version < syntax.FIRST_LAZER_VERSION else x
        if keys == 14 and x == 256:  # The one whole x that the game's 32-bit division rounds down.
            return 6
        return min(max(floor(x * keys / syntax.FIELD_WIDTH), 0), max(keys - 1, 0))

    def _end_and_sample(self, shape: int, time_ms: float, fields: list[str]) -> tuple[float, str]:
        """Of a slider or a spinner, from the fields that follow its hit sound."""
        if shape == syntax.SPINNER:
            return syntax.number(fields[0]) + self._document.shift_ms, "".join(fields[1:2])
        reds, greens = self._timing.reds, self._timing.greens
        red = reds[max(bisect_right(reds, time_ms, key=by_time) - 1, 0)]
        after = bisect_right(greens, time_ms, key=by_time)
        green = greens[after - 1] if after else None
        in_force = green and (green.time_ms >= red.time_ms or red.time_ms > time_ms)
        velocity = max(green.multiplier, 0.1) if green and in_force else 1.0
        length = max(syntax.number(fields[2], _LARGEST_X), 0) if len(fields) > 2 else 0.0
        slides = max(syntax.number("".join(fields[1:2])), 1)
        beats = slides * length / (100 * self._slider_multiplier * velocity)
        return time_ms + beats * 60_000 / red.bpm, "".join(fields[5:6])

    def _details(
        self, hit_sounds: Sequence[str], samples: Sequence[str], ends: Sequence[float]
    ) -> Sequence[Detail | None]:
        keysounds = set(filter(None, map(_keysound, set(samples))))
        if not keysounds:
            return picked({text: _detail(text, "") for text in set(hit_sounds)}, hit_sounds)
        details = list(map(_detail, hit_sounds, samples))
        if all(volume for _, volume in keysounds):
            return details
        # A volume of 0 on a note means that of the line in force 5 ms after its end.
        line_times = [time_ms for time_ms, _ in self._timing.volumes[1:]]
        volumes = [min(max(volume, 0), 100) for _, volume in self._timing.volumes] or [100]
        made = cache(Detail)
        return [
            made(detail.sample, volumes[bisect_right(line_times, end_ms + 5)], detail.hit_sound)
            if detail and not detail.volume
            else detail
            for detail, end_ms in zip(details, ends, strict=True)
        ]


def _columns(text: str, lines: int) -> list[list[str]]:
    """Each field of every line. The last is empty where a line ends before it."""
    # The lines of a mania map have six fields each, and then one split does for them all.
    fields = text.replace("\n", ",\n,").split(",")
    step = _FIELDS + 1
    if len(fields) == lines * step - 1 and fields[_FIELDS::step].count("\n") == lines - 1:
        return [fields[first::step] for first in range(_FIELDS)]
    rows = [[*line.split(",", _FIELDS - 1), ""][:_FIELDS] for line in text.split("\n")]
    if min(map(len, rows)) < _FIELDS:
        raise ValueError(text)
    return list(map(list, zip(*rows, strict=True)))


def _shape(type_bits: int) -> int:
    """Where a type has the bits of several shapes, the game takes them in this order."""
    for shape in (syntax.CIRCLE, syntax.SLIDER, syntax.SPINNER, syntax.HOLD):
        if type_bits & shape:
            return shape
    raise ValueError(type_bits)


@lru_cache(maxsize=4096)
def _keysound(sample: str) -> tuple[str, int] | None:
    """The file and the volume in an object's sample field, if it names a file."""
    parts = sample.partition(",")[0].split(":")
    if len(parts) > 4 and (name := syntax.unquote(parts[4])):
        return name, min(max(int(parts[3]), 0), 100)
    return None


@lru_cache(maxsize=4096)
def _detail(hit_sound: str, sample: str) -> Detail | None:
    additions = int(hit_sound) & _ADDITIONS
    if keysound := _keysound(sample):
        return Detail(*keysound, additions)
    return Detail(hit_sound=additions) if additions else None
