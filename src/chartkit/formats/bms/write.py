"""Write a chart as a new BMS file: its headers, tables and data lines."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise, product
from math import ceil, floor, gcd
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

from chartkit.documents.encodings import decode, detect_encoding
from chartkit.documents.text import decimal, one_line, safe_name
from chartkit.errors import ConvertError
from chartkit.formats.base import WriteOptions
from chartkit.formats.bms import LEGACY_ENCODINGS, SUFFIXES, syntax, timeline
from chartkit.formats.bms.read import BmsFile
from chartkit.formats.bms.syntax import Layout
from chartkit.formats.bms.timeline import MEASURES
from chartkit.formats.sets import Patch, chart_stem
from chartkit.model import Chart, Kind, Loss, Song, TempoMap
from chartkit.model.difficulty import mean_density, tier_of
from chartkit.model.tempo import ROWS_PER_MEASURE, nearest, row_length
from chartkit.timing import Grid
from chartkit.timing.fit import Fit
from chartkit.timing.fractions import fit_from_silence, scroll_factors, share_at, song_file
from chartkit.timing.scroll import keyframes_from_zooms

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

_GRID = Grid(lambda bpm: round(bpm, 6), lambda ms: ms, TICKS_PER_ROW, stops=True)
# The share of the tolerance that goes to placing the song.
_SONG_SHARE = 0.05
MINE_DAMAGE = "0A"
_LARGEST_FACTOR = 1e12

_POPN_KEYS = 9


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
    data = syntax.REST * slot + key + syntax.REST * (share.denominator - slot - 1)
    return f"#{measure + onward:03}{channel}:{data}"


def data_lines(cells: Iterable[Cell], edges: list[int]) -> Iterator[str]:
    obj: defaultdict[tuple[int, str], list[tuple[int, str]]] = defaultdict(list)
    for tick, channel, key in cells:
        measure = bisect_right(edges, tick) - 1
        obj[measure, channel].append((tick - edges[measure], key))
    lengths = [end - start for start, end in pairwise(edges)]
    obj |= {
        (at, timeline.LENGTH): [] for at, ticks in enumerate(lengths) if ticks != _TICKS_PER_MEASURE
    }
    for (measure, channel), objects in sorted(obj.items()):
        opening, length = f"#{measure:03}{channel}:", lengths[measure]
        if channel == timeline.LENGTH:
            yield opening + decimal(length / _TICKS_PER_MEASURE, 15)
        for layer in _layers(objects):
            step = gcd(length, *layer)
            slots = [syntax.REST] * (length // step)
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


class OriginalIds(NamedTuple):
    """What a chart that came from BMS brings along."""

    ids: Sequence[str] = BASE_62_IDS
    samples: Mapping[str, str] = {}  # The #WAV table.
    reserved: Collection[str] = ()  # Ids with a meaning of their own.
    note_ids: Mapping[int, str] = {}  # By origin. One file under two ids can overlap itself.
    tail_ids: Mapping[int, str] = {}  # The end of a long note can have a sound of its own.
    sound_ids: Sequence[str] = ()
    song_id: str = ""
    others: Sequence[tuple[float, str, str]] = ()  # (time_ms, channel, id), such as pictures.


class Body(NamedTuple):
    lines: list[str]
    tempo_changes_added: int


def body(
    chart: Chart, layout: Layout, audio: str, tolerance_ms: float, original_ids: OriginalIds
) -> Body:
    song_ms = tolerance_ms * _SONG_SHARE
    done = _fitted(chart, bool(audio), tolerance_ms - song_ms, song_ms)
    tempo = done.tempo

    samples = Table("WAV", original_ids.ids, original_ids.samples, original_ids.reserved)
    song_id = None
    if audio or tempo.start_ms:
        song_id = original_ids.song_id or samples.add(one_line(audio))
    cells = [
        *_notes(chart, done, layout, samples, original_ids),
        *_sounds(chart, done, samples, original_ids),
    ]
    cells += (
        (done.tick_at(time_ms), channel, key) for time_ms, channel, key in original_ids.others
    )
    last_tick = max([done.tick_at(0), *(cell[0] for cell in cells)])
    tables = {
        channel: Table(name, original_ids.ids, {})
        for channel, name in timeline.TABLE_OF_CHANNEL.items()
    }
    cells += _timing(chart, done, tables, last_tick)
    edges = bar_ticks(tempo, last_tick)

    lines = [f"#BPM {decimal(tempo.changes[0].bpm)}", "#LNTYPE 1"]
    if any(key != key.upper() for table in (samples, *tables.values()) for key in table.values):
        lines.append("#BASE 62")
    lines += [syntax.mark_line(layout, song_id), ""]
    lines += [line for table in (samples, *tables.values()) for line in table.lines()] + [""]
    if song_id:
        measure = max(bisect_right(edges, tempo.row_at(0) * TICKS_PER_ROW) - 1, 0)
        first, end = (tick / TICKS_PER_ROW for tick in edges[measure : measure + 2])
        share = share_at(tempo, 0, first, end - first, song_ms)
        lines.append(single_line(measure, share, timeline.BACKGROUND, song_id))
    return Body([*lines, *data_lines(cells, edges), ""], done.added)


def _fitted(chart: Chart, has_song: bool, tolerance_ms: float, song_ms: float) -> Fit:
    """Stops stay stops, unless the field moves during one or the audio starts inside one."""
    middles = (chart.tempo.time_at(row) + length_ms / 2 for row, length_ms in chart.tempo.stops)
    if not any(map(chart.scroll.speed_at, middles)):
        done = fit_from_silence(chart, _GRID, tolerance_ms, has_song=has_song)
        if abs(done.tempo.time_at(done.tempo.row_at(0))) <= song_ms:
            return done
    return fit_from_silence(chart, _GRID._replace(stops=False), tolerance_ms, has_song=has_song)


def sample_id(samples: Table, sample: str, stored: str | None) -> str:
    """The id that plays `sample`: the one that it had, if that still does."""
    sample = one_line(sample) if sample else ""
    return stored if stored and samples.values.get(stored, "") == sample else samples.id_of(sample)


def _notes(
    chart: Chart, done: Fit, layout: Layout, samples: Table, original_ids: OriginalIds
) -> Iterator[Cell]:
    long = [syntax.channel_of(lane, syntax.LONG) for lane in layout.lanes]
    for note, start, end in zip(chart.notes, *done.charts[0], strict=True):
        _, lane, kind, _, _, _, detail, origin = note
        stored = original_ids.note_ids.get(origin)
        if kind is Kind.MINE:
            yield start, syntax.channel_of(layout.lanes[lane], syntax.MINE), stored or MINE_DAMAGE
            continue
        key = sample_id(samples, detail.sample if detail else "", stored)
        if kind is Kind.HOLD:
            yield start, long[lane], key
            yield end, long[lane], original_ids.tail_ids.get(origin, key)
        else:
            yield start, layout.lanes[lane], key


def _sounds(chart: Chart, done: Fit, samples: Table, original_ids: OriginalIds) -> Iterator[Cell]:
    for index, (sound, tick) in enumerate(zip(chart.sounds, done.charts[1].starts, strict=True)):
        stored = original_ids.sound_ids[index] if original_ids.sound_ids else None
        yield tick, timeline.BACKGROUND, sample_id(samples, sound.sample, stored)


def _timing(chart: Chart, done: Fit, tables: Mapping[str, Table], last_tick: int) -> Iterator[Cell]:
    tempo, tick = done.tempo, done.tick_of_row
    values: list[tuple[int, str, float]] = [
        (tick(change.row), timeline.BPM, change.bpm) for change in tempo.bpm_changes[1:]
    ]
    for row, length_ms in tempo.stops:
        rows = length_ms / row_length(tempo.segment_at_row(row).change.bpm)
        values.append((tick(row), timeline.STOP, rows))
    factors = scroll_factors(chart, tempo, TICKS_PER_ROW)
    values += _fewer([(at, timeline.SCROLL, factor) for at, factor in factors])
    spacing: list[tuple[int, str, float]] = []
    for time_ms, factor in keyframes_from_zooms(chart.scroll.zooms):
        earliest = spacing[-1][0] + 1 if spacing else 0
        spacing.append((max(done.tick_at(time_ms), earliest), timeline.SPEED, factor))
    for at, channel, value in values + _fewer(spacing):
        if at > last_tick:
            continue
        if channel == timeline.BPM and value == int(value) and value <= 0xFF:
            yield at, timeline.HEX_BPM, f"{int(value):02X}"
        else:
            yield at, channel, tables[channel].id_of(decimal(value, 9))


def _fewer(points: list[tuple[int, str, float]]) -> list[tuple[int, str, float]]:
    """`points` rounded until their factors fit in a table that every player reads."""
    for figures in (9, 4, 3, 2, 1):
        points = [
            (tick, channel, float(f"{min(max(by, -_LARGEST_FACTOR), _LARGEST_FACTOR):.{figures}g}"))
            for tick, channel, by in points
        ]
        if len({point[2] for point in points}) <= len(IDS):
            break
    return points


def file_name(song: Song, chart: Chart) -> str:
    suffix = syntax.POPN_SUFFIX if chart.keys == _POPN_KEYS else ".bms"
    if isinstance(chart.attachment, BmsFile) and chart.attachment.suffix in SUFFIXES:
        suffix = chart.attachment.suffix
    return chart_stem(safe_name(song.title_roman or song.title, length=60), chart.name) + suffix


def write_chart(song: Song, chart: Chart, options: WriteOptions) -> Patch:
    popn = options.suffix == syntax.POPN_SUFFIX
    layout = syntax.layout_for(chart.keys, chart.scratch, popn=popn)
    double = not popn and any(lane.startswith("2") for lane in layout.lanes)
    values = {"PLAYER": "3" if double else "1", **headers(song, chart), **gauge_headers(chart)}
    # The first line is empty, so that a player that does not know a byte order mark misses nothing.
    lines = ["", *(f"#{name} {value}" for name, value in values.items() if value)]
    if chart.keys in syntax.DECLARED_KEYS and not (chart.scratch or popn):
        lines.append(f"#{chart.keys}K")
    made = body(chart, layout, song_file(song, chart), options.tolerance_ms, OriginalIds())
    return Patch.new_file(
        "\n".join(lines + made.lines), [_volume_loss(chart)], made.tempo_changes_added
    )


def _volume_loss(chart: Chart) -> Loss:
    volumes = [note.detail.volume for note in chart.notes if note.detail and note.detail.sample]
    count = sum(volume != 100 for volume in volumes + [sound.volume for sound in chart.sounds])
    return Loss("volumes", count, "keysounds lost their own volume and play at full volume")


def encode(text: str, chart: Chart) -> bytes:
    """Older players read only Shift-JIS. It is used unless that would change the text.

    A file has to be recognised as well: in a few bytes, Shift-JIS can pass for another encoding.
    """
    own = chart.attachment.encoding if isinstance(chart.attachment, BmsFile) else None
    text = text.replace("\n", "\r\n")
    if own and text.isascii():
        return text.encode(own)
    for encoding in filter(None, (own, "cp932")):
        with suppress(UnicodeError):
            data = text.encode(encoding)
            if decode(data, detect_encoding(data, LEGACY_ENCODINGS)) == text:
                return data
    return text.encode("utf-8-sig", "replace")


def headers(song: Song, chart: Chart) -> dict[str, str]:
    """What the model says of each header. One that is empty is left out."""
    creator = chart.creator or song.creator
    values = {
        "GENRE": song.genre,
        "TITLE": song.title,
        "SUBTITLE": f"{song.subtitle} [{chart.name}]" if chart.name else song.subtitle,
        "ARTIST": song.artist,
        "SUBARTIST": creator and f"obj: {creator}",
        "PLAYLEVEL": "" if chart.level is None else decimal(chart.level),
        "STAGEFILE": song.background,
        "BANNER": song.banner,
    }
    return {name: one_line(value) for name, value in values.items()}


def gauge_headers(chart: Chart) -> dict[str, str]:
    """What a player needs and other games do not say."""
    level = mean_density(chart) if chart.level is None else chart.level
    return {
        "PLAYLEVEL": str(max(round(level), 1)),
        "DIFFICULTY": str(tier_of(chart) + 1),
        "RANK": "2",
        # The gauge that a perfect play gains, about as beatoraja sets it for a chart with none.
        "TOTAL": str(round(max(260, 7.605 * chart.judged / (0.01 * chart.judged + 6.5)))),
    }
