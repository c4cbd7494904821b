"""Read an .osu file."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import lru_cache
from math import floor, inf
from operator import itemgetter
from typing import NamedTuple

from chartkit import limits
from chartkit.documents.source import Source
from chartkit.documents.text import comma_notice, comma_notices, may_be_thousands, with_point
from chartkit.formats.osu import syntax
from chartkit.formats.osu.syntax import OsuDocument
from chartkit.formats.sets import SetFile
from chartkit.model import Chart, Detail, Fault, Kind, Loss, Note, NoteTable, Notice, Song, Sound
from chartkit.model.difficulty import split_level
from chartkit.model.notes import START, TimedNote, by_time
from chartkit.model.tempo import beat_length
from chartkit.timing.redlines import GreenLine, RedLine, tempo_from_reds, track_from_lines

VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".flv", ".mpg", ".wmv", ".m4v", ".mkv", ".webm")
# The field of each kind of event that names a file.
_FILE_FIELD = {"0": 2, "1": 2, "Video": 2, "4": 3, "Sprite": 3, "6": 3, "Animation": 3}

# What the game does with a file that has no red line.
_FALLBACK = RedLine(0.0, 60.0)
# Far past anything that can be seen, and still safe to add up.
_SHORTEST_BEAT_MS, _LONGEST_BEAT_MS = 1e-9, 1e18
_LARGEST_X = 131_072
_TIME_DIGITS = len(str(syntax.LARGEST))
_SHORTEST_SPINNER_MS = 100
_ADDITIONS = 2 | 4 | 8

MANIA = 3
_MODES = {0: "standard", 1: "taiko", 2: "catch"}
_HIT_SOUND_FILE = re.compile(r"(?i)(normal|soft|drum)-(hit|slider)\w+\.(wav|ogg|mp3)")


def event_files(document: OsuDocument) -> list[str]:
    events = (line.split(",") for _, line in document.entries("Events"))
    named = ((fields, _FILE_FIELD.get(fields[0], len(fields))) for fields in events)
    return [syntax.unquote(fields[at]) for fields, at in named if at < len(fields)]


@dataclass(frozen=True, eq=False, repr=False)
class OsuFile(SetFile):
    family = "osu"

    document: OsuDocument
    neighbours: tuple[str, ...]  # The set's storyboard, its pictures and the custom hit sounds.

    def as_written(self, note: Note, keys: int) -> str:
        return "".join(self.document.lines[note.origin - 1 : note.origin]).strip()

    def files(self) -> list[str]:
        return [*event_files(self.document), *self.neighbours]

    def losses(self) -> list[Loss]:
        kinds = [line.partition(",")[0] for _, line in self.document.entries("Events")]
        drawn = sum(kind in ("4", "Sprite", "6", "Animation") for kind in kinds)
        drawn += sum(name.lower().endswith(".osb") for name in self.neighbours)
        videos = sum(name.lower().endswith(VIDEO_SUFFIXES) for name in self.files())
        return [
            Loss("storyboard", drawn, "storyboard sprites or files were left out"),
            Loss("video", videos, "background videos were left out"),
        ]


class TimingPoints(NamedTuple):
    """Lines in time order with ties resolved, and `(time_ms, volume)` for every line."""

    reds: list[RedLine]
    greens: list[GreenLine]
    volumes: list[tuple[float, int]]
    seeded: bool


def read_timing(document: OsuDocument, notices: list[Notice]) -> TimingPoints:
    reds: dict[float, RedLine] = {}
    greens: dict[float, GreenLine] = {}
    volumes: dict[float, int] = {}
    green_lines: dict[float, int] = {}
    last_red_ms = None
    for line_number, line in document.entries("TimingPoints"):
        if readings := syntax.timing_readings(line):
            read_as = readings[0] if len(readings) == 1 else ""
            notices.append(comma_notice("the timing point", read_as, line_number))
            line = read_as or line
        fields = [field.strip() for field in line.split(",")]
        try:
            time_ms = syntax.number(fields[0]) + document.shift_ms
            beats = int(fields[2]) if len(fields) > 2 and fields[2][:1] not in "0" else 4
            volume = int(fields[5]) if len(fields) > 5 else 100
            length_text = fields[1]
            if beats < 0:
                raise ValueError(line)
        except (ValueError, IndexError):
            notices.append(Notice(Fault.SKIPPED, f"not a timing point: {line[:60]}", line_number))
            continue
        try:
            beat_ms = float(length_text)
        except ValueError:
            beat_ms = float("nan")
        is_red = len(fields) < 7 or fields[6].startswith("1")
        if is_red and not 0 < beat_ms < inf:
            taken = "is read as a green line" if beat_ms < 0 else "is ignored"
            message = f"a red line with a beat length of {length_text[:20] or 'nothing'} {taken}"
            notices.append(Notice(Fault.BAD_BPM, message, line_number, time_ms))
            if not beat_ms < 0:
                continue
            is_red = False
        volumes[time_ms] = volume
        if time_ms in (reds if is_red else greens):
            message = f"two {'red' if is_red else 'green'} lines share a time"
            notices.append(Notice(Fault.TIED_TIMING, message, line_number, time_ms))
        if not is_red:
            multiplier = (
                min(max(-100 / beat_ms, syntax.SLOWEST), syntax.FASTEST) if beat_ms < 0 else 1.0
            )
            greens[time_ms] = GreenLine(time_ms, multiplier)
            green_lines[time_ms] = line_number
        elif time_ms != last_red_ms:  # Of neighbours that tie, the first red line counts.
            beat_ms = min(max(beat_ms, _SHORTEST_BEAT_MS), _LONGEST_BEAT_MS)
            reds[time_ms] = RedLine(time_ms, beat_length(beat_ms), beats)
        if is_red or time_ms != last_red_ms:
            last_red_ms = time_ms if is_red else None

    seeded = bool(reds) and min(greens, default=inf) >= min(reds)
    if not reds:
        header = next(
            (first - 1 for name, first, _ in document.spans if name == "TimingPoints"), None
        )
        notices.append(Notice(Fault.NO_TEMPO, "there is no red line, so no tempo", header))
    elif not seeded:
        message = "a green line comes before the first red line"
        notices.append(Notice(Fault.LATE_SEED, message, green_lines[min(greens)], min(greens)))
    ordered = sorted(reds.values()) or [_FALLBACK]
    return TimingPoints(ordered, sorted(greens.values()), sorted(volumes.items()), seeded)


def column(x: float, keys: int) -> int:
    if keys == 14 and x == 256:  # The one whole x that the game's 32-bit division rounds down.
        return 6
    return min(max(floor(x * keys / syntax.FIELD_WIDTH), 0), max(keys - 1, 0))


class _Lanes(dict[str, int]):
    """The lane for each way that x is written. A chart uses only a few."""

    def __init__(self, keys: int, whole: bool) -> None:
        self._keys, self._whole = keys, whole

    def __missing__(self, text: str) -> int:
        x = syntax.number(text, _LARGEST_X)
        self[text] = lane = column(int(x) if self._whole else x, self._keys)
        return lane


def read_objects(
    document: OsuDocument,
    keys: int,
    timing: TimingPoints,
    slider_multiplier: float,
    notices: list[Notice],
) -> list[TimedNote]:
    """Every object as a note. With no `keys`, as in the other modes, all are in lane 0."""
    lanes = _Lanes(keys, whole=document.version < syntax.FIRST_LAZER_VERSION)
    shift_ms, tap, hold = float(document.shift_ms), Kind.TAP, Kind.HOLD

    def read_rest(rest: str, time_ms: float) -> tuple[Kind, float, Detail | None]:
        """What follows an object's time: its kind, its end and its sounds."""
        type_bits, hit_sound, *fields = rest.partition("//")[0].split(",")
        bits, sample = int(type_bits), fields[0] if fields else ""
        if bits & syntax.CIRCLE:
            kind, end_ms = tap, time_ms
        elif bits & syntax.SLIDER:
            kind, end_ms = hold, time_ms + _slider_ms(fields, time_ms, timing, slider_multiplier)
            sample = "".join(fields[5:6])
        elif bits & syntax.SPINNER:
            end_ms, sample = syntax.number(sample) + shift_ms, "".join(fields[1:2])
            long = end_ms - time_ms >= _SHORTEST_SPINNER_MS
            kind, end_ms = (hold, end_ms) if long else (tap, time_ms)
        elif bits & syntax.HOLD:
            end, _, sample = sample.partition(":")
            kind, end_ms = hold, float(end) + shift_ms if end.strip() else time_ms
        else:
            raise ValueError(bits)
        if not end_ms <= syntax.LARGEST:
            raise ValueError(end_ms)
        detail = _detail(hit_sound, sample)
        if detail and detail.sample and not detail.volume:
            detail = Detail(detail.sample, _volume_at(timing, end_ms), detail.hit_sound)
        elif bits & syntax.CIRCLE:
            circles[rest] = detail
        elif bits == syntax.HOLD and len(fields) == 1 and "//" not in rest:
            holds[f"{type_bits},{hit_sound}", sample] = detail
        return kind, end_ms, detail

    # Apart from their times, objects are written in a few ways, and each way is read only once.
    circles: dict[str, Detail | None] = {}
    holds: dict[tuple[str, str], Detail | None] = {}  # By the text before the end, and after it.
    earliest_ms, latest_ms = float(-syntax.LARGEST), float(syntax.LARGEST)
    notes: list[TimedNote] = []
    for line_number, line in document.raw("HitObjects"):
        try:
            x, _, time, rest = line.split(",", 3)
            time_ms = float(time) + shift_ms
            if not earliest_ms <= time_ms <= latest_ms:
                raise ValueError(time)
            if rest in circles:
                notes.append((time_ms, lanes[x], tap, time_ms, circles[rest], line_number))
                continue
            before, _, sample = rest.partition(":")
            before, _, end = before.rpartition(",")
            if (before, sample) in holds and end.isdecimal() and len(end) < _TIME_DIGITS:
                kind, detail = hold, holds[before, sample]
                end_ms = float(end) + shift_ms
            else:
                kind, end_ms, detail = read_rest(rest, time_ms)
            end_ms = end_ms if end_ms > time_ms else time_ms
            notes.append((time_ms, lanes[x], kind, end_ms, detail, line_number))
        except (ValueError, IndexError):
            if line := line.partition("//")[0].strip():
                message = f"not a hit object: {line[:60]}"
                notices.append(Notice(Fault.SKIPPED_NOTE, message, line_number))
    return notes


@lru_cache(maxsize=4096)
def _detail(hit_sound: str, sample: str) -> Detail | None:
    parts = sample.split(":")
    additions = int(hit_sound) & _ADDITIONS
    if len(parts) > 4 and (name := syntax.unquote(parts[4])):
        return Detail(name, min(max(int(parts[3]), 0), 100), additions)
    return Detail(hit_sound=additions) if additions else None


def _volume_at(timing: TimingPoints, time_ms: float) -> int:
    """A volume of 0 on a note means that of the line in force 5 ms after its end."""
    after = bisect_right(timing.volumes, time_ms + 5, key=by_time)
    return min(max(timing.volumes[max(after - 1, 0)][1], 0), 100) if timing.volumes else 100


def _slider_ms(fields: list[str], time_ms: float, timing: TimingPoints, multiplier: float) -> float:
    red = timing.reds[max(bisect_right(timing.reds, time_ms, key=by_time) - 1, 0)]
    after = bisect_right(timing.greens, time_ms, key=by_time)
    green = timing.greens[after - 1] if after else None
    in_force = green and (green.time_ms >= red.time_ms or red.time_ms > time_ms)
    velocity = max(green.multiplier, 0.1) if green and in_force else 1.0
    length = max(syntax.number(fields[2], _LARGEST_X), 0) if len(fields) > 2 else 0.0
    return (
        max(syntax.number(fields[1]), 1) * length / (100 * multiplier * velocity) * 60_000 / red.bpm
    )


def read(source: Source) -> Song:
    document = OsuDocument(source.text)
    if len(document.spans) == 1:
        raise source.error("this is not an osu! beatmap: it has no section such as [HitObjects]", 1)
    objects = sum(last - first for name, first, last in document.spans if name == "HitObjects")
    limits.check(objects, limits.NOTES, "notes", source.label)
    notices: list[Notice] = []

    def setting(key: str, default: float, low: float, high: float) -> float:
        line_number, text = document.keyed.get(key.lower(), (0, ""))
        if high < 1000 or not may_be_thousands(text):
            notices.extend(comma_notices(key, text, line_number))
            text = with_point(text)
        try:
            return min(max(syntax.number(text), low), high) if text else default
        except ValueError:
            cause = "has a comma that can be read in two ways" if "," in text else "is not a number"
            message = f"{key} {cause}: {text[:40]}"
            notices.append(Notice(Fault.SKIPPED, message, line_number))
            return default

    mode = int(setting("Mode", 0, 0, 99))
    keys = round(setting("CircleSize", 5, 1, 18)) if mode == MANIA else 0
    timing = read_timing(document, notices)
    timed = read_objects(
        document, keys, timing, setting("SliderMultiplier", 1.4, 0.4, 3.6), notices
    )
    tempo = tempo_from_reds(timing.reds, sorted(map(itemgetter(START), timed)))
    notes = NoteTable.from_times(tempo, timed)
    end_ms = max(notes.ends, default=0.0)

    background, sounds = _events(document, notices)
    neighbours = source.matching(_HIT_SOUND_FILE)
    # The set's storyboard is named like its charts, less the difficulty.
    if storyboard := source.neighbour(source.stem.rpartition(" [")[0] + ".osb"):
        shared = OsuDocument(storyboard.text)
        sounds += _events(shared, [])[1]
        neighbours += (storyboard.name, *event_files(shared))

    mode_name = _MODES.get(mode, f"mode {mode}")
    unplayable_reason = (
        f"it is an osu! {mode_name} map, whose objects are not in lanes; only mania converts"
    )
    level, tags = split_level(document.value("Tags").split())
    chart = Chart(
        keys=keys,
        notes=notes,
        tempo=tempo if timing.seeded else replace(tempo, seeded=False),
        name=document.value("Version"),
        level=level,
        style="" if keys else mode_name,
        creator=document.value("Creator"),
        scratch=document.value("SpecialStyle") == "1" and keys > 1,
        overall_difficulty=setting("OverallDifficulty", 5, 0, 10),
        hp_drain=setting("HPDrainRate", 5, 0, 10),
        scroll=track_from_lines(timing.reds, timing.greens, end_ms),
        sounds=tuple(sorted(sounds)),
        unplayable_reason="" if keys else unplayable_reason,
    )
    title, artist = document.value("TitleUnicode"), document.value("ArtistUnicode")
    roman_title, roman_artist = document.value("Title"), document.value("Artist")
    audio = syntax.unquote(document.value("AudioFilename"))
    preview_ms = setting("PreviewTime", -1, -1, 2**31)
    song = Song(
        title=title or roman_title,
        artist=artist or roman_artist,
        title_roman=roman_title if title and title != roman_title else "",
        artist_roman=roman_artist if artist and artist != roman_artist else "",
        creator=chart.creator,
        album=document.value("Source"),
        tags=tags,
        preview_ms=preview_ms + document.shift_ms if preview_ms >= 0 else None,
        audio="" if audio.lower() == "virtual" else audio,
        background=background,
        charts=(chart,),
        notices=tuple(notices),
    )
    return OsuFile(song, source.text, document, neighbours).attached()


def _events(document: OsuDocument, notices: list[Notice]) -> tuple[str, list[Sound]]:
    """The background, and the samples that play by themselves."""
    background = sprite = ""
    sounds = []
    for line_number, line in document.entries("Events"):
        kind, *fields = line.split(",")
        try:
            if kind.strip() in ("0", "1", "Background", "Video"):
                name = syntax.unquote(fields[1])
                background = background if name.lower().endswith(VIDEO_SUFFIXES) else name
            elif kind in ("4", "Sprite"):
                sprite = sprite or syntax.unquote(fields[2])
            elif kind.strip() in syntax.SAMPLE_EVENTS:
                volume = int(syntax.number(fields[3])) if len(fields) > 3 else 100
                sounds.append(Sound(syntax.number(fields[0]), syntax.unquote(fields[2]), volume))
        except (ValueError, IndexError):
            notices.append(Notice(Fault.SKIPPED, f"not an event: {line[:60]}", line_number))
    return background or sprite, sounds
