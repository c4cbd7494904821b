"""Write notes.chart and song.ini, in as many song folders as the charts need."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from math import lcm

from chartkit.documents.text import decimal, utf8
from chartkit.errors import ConvertError
from chartkit.formats.base import WriteOptions, Written
from chartkit.formats.clonehero import header, syntax
from chartkit.formats.clonehero.events import label_entries, lyric_entries
from chartkit.formats.clonehero.syntax import NOTE_TYPES, HeroSong, Section
from chartkit.model import Chart, Meter, Song
from chartkit.model.difficulty import assign_slots, level_tags
from chartkit.timing import Grid
from chartkit.timing.ticks import TICKS_PER_ROW, TickClock, Timeline, as_power_of_two, timelines

# A note this little before the audio is rounding, and needs no Offset.
_EARLY_MS = -1.0
_EXPERT = max(syntax.DIFFICULTIES)

# With an Offset, for a chart that needs one. The largest BPM keeps `B` within 32 bits.
GRID = Grid(
    round_bpm=lambda bpm: round(bpm * 1000) / 1000,
    round_start_ms=lambda ms: round(ms, 3),
    ticks_per_row=TICKS_PER_ROW,
    max_bpm=2_000_000,
)

# By tick: the beats in a bar, and the power of two of their unit.
_Meters = dict[int, tuple[int, int]]


def file_paths(options: WriteOptions) -> tuple[str, str]:
    """Those of the chart and of its ini."""
    path = options.path("notes.chart", only=True)
    stem, suffix = posixpath.splitext(path)
    if suffix.lower() == ".mid":
        raise ConvertError(
            "Clone Hero charts are written as .chart files; give a name that ends in .chart"
        )
    return path, "song.ini" if stem.lower() == "notes" else stem + ".ini"


def write(song: Song, options: WriteOptions) -> list[Written]:
    (path, ini_path), file = file_paths(options), song.attachment
    # Players and editors differ over Offset, so it is used only to reach notes before the audio.
    is_early = any(chart.notes and chart.notes[0].time_ms < _EARLY_MS for chart in song.charts)
    grid = GRID if is_early else GRID._replace(round_start_ms=None)
    folders: list[Written] = []
    for line in timelines(song.charts, grid, options.tolerance_ms):
        for number, slots in enumerate(_slotted(line.charts)):
            title = f"{song.title} ({len(folders) + 1})" if folders else song.title
            named = replace(song, title=title, creator=song.creator or line.charts[0].creator)
            lyrics, losses = lyric_entries(song.lyrics.lines, line.clock)
            events = Section.of("Events", syntax.in_order([*label_entries(line), *lyrics]))
            sections = [*_opening(named, line), events, *_tracks(line, slots)]
            charts = [line.charts[index] for index in slots.values()]
            files = {
                path: utf8(syntax.join_sections(sections) + "\n"),
                ini_path: header.fresh_ini(replace(named, charts=tuple(charts)), options.length_ms),
            }
            losses += [line.meter_loss(), *(file.losses() if isinstance(file, HeroSong) else ())]
            added = 0 if number else line.added
            folders.append(Written(files, {path: charts}, [] if folders else losses, added))
    return folders


def _slotted(charts: Sequence[Chart]) -> Iterator[dict[str, int]]:
    """For each song folder, the name of each section and the place of its chart in `charts`."""
    waiting = list(range(len(charts)))
    while waiting:
        slots: dict[str, int] = {}
        for style, ending in syntax.INSTRUMENTS.items():
            own = [index for index in waiting if header.instrument_of(charts[index]) == style]
            # Charts of another mode go after those of the first, and so share a folder.
            modes = list(dict.fromkeys((charts[index].keys, charts[index].style) for index in own))
            if len(own) > len(syntax.DIFFICULTIES) and modes[0][1] != style:
                own = [i for i in own if (charts[i].keys, charts[i].style) == modes[0]]
            tiers = assign_slots([charts[index] for index in own], list(syntax.DIFFICULTIES))
            seated = {tier: at for at, tier in zip(own, tiers, strict=True) if tier is not None}
            # Players and song libraries expect an Expert chart, of which the rest are reductions.
            if seated and charts[seated[max(seated)]].style != style:
                seated[_EXPERT] = seated.pop(max(seated))
            slots |= {syntax.DIFFICULTIES[tier] + ending: at for tier, at in seated.items()}
        waiting = [index for index in waiting if index not in slots.values()]
        yield slots


def _opening(song: Song, line: Timeline) -> list[Section]:
    values = {
        **header.chart_settings(song),
        "Offset": decimal(line.clock.tempo.start_ms / 1000),
        "Resolution": str(line.clock.ticks_per_beat),
    }
    return [
        Section.of("Song", (f"  {key} = {value}" for key, value in values.items())),
        Section.of("SyncTrack", syntax.in_order(sync_entries(line))),
    ]


def _tracks(line: Timeline, slots: dict[str, int]) -> Iterator[Section]:
    for name, index in slots.items():
        chart = line.charts[index]
        notes = map(note_entry, (note.lane for note in chart.notes), *line.placed[index])
        levels = (syntax.entry(0, f"E {tag}") for tag in level_tags(chart))
        yield Section.of(name, syntax.in_order([*keys_entries(chart), *levels, *notes]))


def sync_entries(line: Timeline) -> Iterator[tuple[int, str]]:
    changes = list(line.sync())
    meters = _on_bar_lines({tick: meter for tick, _, meter in changes if meter}, line.clock)
    bpms = {tick: bpm for tick, bpm, _ in changes if bpm}
    for tick in sorted(meters.keys() | bpms.keys()):
        if meter := meters.get(tick):
            yield syntax.entry(tick, f"TS {meter[0]}" + (f" {meter[1]}" if meter[1] != 2 else ""))
        if tick in bpms:
            yield syntax.entry(tick, f"B {round(bpms[tick] * 1000)}")


def _on_bar_lines(meters: _Meters, clock: TickClock) -> _Meters:
    """The game misreads a time signature inside a bar, so that bar is given a shorter one.

    If no time signature is as long as that bar, the new one waits for the next bar line.
    """
    whole_note = 4 * clock.ticks_per_beat
    placed: _Meters = {}
    start, bar = 0, Fraction(whole_note)
    for tick, (beats, power) in meters.items():
        if into_bar := max(tick - start, 0) % bar:
            length = into_bar / whole_note
            unit = lcm(length.denominator, 4)
            if shorter := as_power_of_two(Meter(int(length * unit), unit)):
                placed[tick - round(into_bar)] = shorter
            else:
                tick += round(bar - into_bar)
        start, bar = max(tick, start), Fraction(whole_note * beats, 2**power)
        placed[start] = beats, power
    return placed


def note_entry(lane: int, start: int, end: int) -> tuple[int, str]:
    return syntax.entry(start, f"N {NOTE_TYPES[lane]} {end - start}")


def keys_entries(chart: Chart) -> list[tuple[int, str]]:
    """The event that states a key count, where a reader could not tell it from the notes."""
    shown = syntax.FRETS + any(note.lane == syntax.OPEN_LANE for note in chart.notes)
    return [] if shown == chart.keys else [syntax.entry(0, f"E chartkit_keys_{chart.keys}")]
