"""Read a .qua file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf, isinf

from chartkit.documents.json_values import fields_text
from chartkit.documents.source import Source
from chartkit.errors import ReadError
from chartkit.formats.quaver.syntax import Entry, QuaDocument, decimal_commas, parse
from chartkit.formats.sets import SetFile
from chartkit.model import (
    LABEL,
    Chart,
    Detail,
    Event,
    Fault,
    Kind,
    Loss,
    Note,
    NoteTable,
    Notice,
    ScrollTrack,
    Song,
    Sound,
    Speed,
)
from chartkit.model.difficulty import split_level
from chartkit.model.notes import END, START, TimedNote, by_time
from chartkit.model.tempo import DEFAULT_BPM, longest_tempo
from chartkit.timing.redlines import GreenLine, RedLine, tempo_from_reds, track_from_lines
from chartkit.timing.scroll import zooms_from_keyframes

NO_AUDIO = "virtual"
# Modes may be given by number, in the order that the game gained them.
_KEYS_OF_MODE = {
    mode: keys
    for number, keys in enumerate((4, 7, 1, 2, 3, 5, 6, 8, 9, 10), 1)
    for mode in (str(number), f"keys{keys}")
}

HIT_SOUNDS = {"Normal": 0, "Whistle": 2, "Finish": 4, "Clap": 8}
_MINE = ("mine", "1")

NORMALISED = "BPMDoesNotAffectScrollVelocity"
GLOBAL_GROUP = "$Global"
_SIGNATURES = {"Quadruple": 4, "Triple": 3}
_INFINITE_BPM_SPEED = 128
# Far past anything that can be seen, and still safe to multiply and add up.
_LEAST, _MOST = 1e-12, 1e18


@dataclass(frozen=True)
class QuaFile(SetFile):
    family = "quaver"

    document: QuaDocument

    def entry_of(self, note: Note) -> Entry | None:
        objects = self.document.root.get("HitObjects") or []
        return objects[note.origin - 1] if 0 < note.origin <= len(objects) else None

    def locate(self, note: Note) -> int | None:
        entry = self.entry_of(note)
        return entry.line if entry else None

    def as_written(self, note: Note, keys: int) -> str:
        return fields_text(self.entry_of(note), "StartTime")

    def files(self) -> list[str]:
        # A set takes its pictures from its first file, and the others may have their own.
        named = [self.original.background, self.original.banner, *sample_names(self.document.root)]
        return [name for name in named if name]

    def losses(self) -> list[Loss]:
        groups = set(groups_of(self.document.root)) - {GLOBAL_GROUP}
        grouped = layered = long_mines = 0
        for note in self.original.charts[0].notes:
            if entry := self.entry_of(note):
                group = entry.get("TimingGroup")
                grouped += isinstance(group, str) and group in groups
                layered += max(len(entry.get("KeySounds") or ()) - 1, 0)
                long_mines += note.kind is Kind.MINE and entry.get("EndTime") not in (None, "0")
        return [
            Loss(
                "scroll-groups",
                grouped,
                "notes that had a scroll speed of their own now move with the rest",
            ),
            Loss("keysounds", layered, "notes with several keysounds kept only the first"),
            Loss("long-mines", long_mines, "long mines lost their length"),
        ]


def read(source: Source) -> Song:
    key_lines: dict[str, int] = {}
    try:
        document = parse(source)
        key_lines = dict(document.key_lines)
        song = _song(document.root, key_lines, decimal_commas(document.text))
    except ReadError as error:
        # An error that opens with a top-level key points at that key, not at the whole mapping.
        line = key_lines.get(error.message.partition(" ")[0], error.position)
        raise source.error(error.message, line) from None
    return QuaFile(song, document.text, document).attached()


def _song(root: Entry, key_lines: dict[str, int], notices: list[Notice]) -> Song:
    chart = _chart(root, notices)
    if root.number("QuaVersion") > 1:
        message = "QuaVersion is newer than 1, so the file may hold more than was read"
        notices.append(Notice(Fault.GUESSED, message, key_lines.get("QuaVersion")))
    level, tags = split_level(filter(None, map(str.strip, root.text("Tags").split(","))))
    audio, preview_ms = root.text("AudioFile"), root.bounded("SongPreviewTime")
    return Song(
        title=root.text("Title"),
        artist=root.text("Artist"),
        creator=chart.creator,
        album=root.text("Source"),
        genre=root.text("Genre"),
        tags=tags,
        preview_ms=preview_ms if preview_ms > 0 else None,
        audio="" if audio.lower() == NO_AUDIO else audio,
        background=root.text("BackgroundFile"),
        banner=root.text("BannerFile"),
        charts=(replace(chart, level=level),),
        notices=tuple(notices),
    )


def _chart(root: Entry, notices: list[Notice]) -> Chart:
    mode = root.text("Mode")
    if mode.lower() not in _KEYS_OF_MODE:
        raise ReadError(f"Mode must be Keys1 to Keys10, not {mode[:40] or 'missing'}", position=1)
    scratch = root.flag("HasScratchKey")
    keys = _KEYS_OF_MODE[mode.lower()] + scratch
    reds = read_reds(root, notices)
    timed = read_objects(root, keys, scratch, notices)
    tempo = tempo_from_reds(reds, sorted([note[START] for note in timed]))
    end_ms = max([note[END] for note in timed], default=0.0)
    samples = sample_names(root)
    sounds = (read_sound(entry, samples, notices) for entry in root.entries("SoundEffects"))
    labels = (
        Event(mark.bounded("StartTime"), LABEL, (mark.text("Note"),))
        for mark in root.entries("Bookmarks")
    )
    return Chart(
        keys=keys,
        notes=NoteTable.from_times(tempo, timed),
        tempo=tempo if root.get("TimingPoints") else replace(tempo, seeded=False),
        name=root.text("DifficultyName"),
        creator=root.text("Creator"),
        scratch=scratch,
        scroll=read_scroll(root, reds, end_ms, notices),
        events=tuple(sorted(labels, key=by_time)),
        sounds=tuple(sorted(filter(None, sounds), key=by_time)),
    )


def sample_names(root: Entry) -> list[str]:
    return [sample.text("Path") for sample in root.entries("CustomAudioSamples")]


def read_sound(entry: Entry, samples: Sequence[str], notices: list[Notice]) -> Sound | None:
    """A sound effect or a keysound; None if it names no sample."""
    index, volume = int(entry.bounded("Sample")), int(entry.bounded("Volume"))
    if not 1 <= index <= len(samples):
        message = f"there is no sample {index} in CustomAudioSamples"
        notices.append(Notice(Fault.REFUSED, message, entry.line))
        return None
    sound = Sound(entry.bounded("StartTime"), samples[index - 1], min(max(volume, 0), 100) or 100)
    return sound if sound.sample else None


@lru_cache(maxsize=64)
def _hit_sound(text: str) -> int:
    words = (word.strip().title() for word in text.split(","))
    bits = {int(w) if w.isdecimal() and len(w) < 9 else HIT_SOUNDS.get(w, 0) for w in words}
    return sum(flag for flag in HIT_SOUNDS.values() if any(flag & each for each in bits))


def read_objects(root: Entry, keys: int, scratch: bool, notices: list[Notice]) -> list[TimedNote]:
    """The notes, each with its place in HitObjects, counted from 1, as its origin."""
    samples = sample_names(root)
    lanes = {
        float(number): number % keys if scratch else number - 1 for number in range(1, keys + 1)
    }
    notes: list[TimedNote] = []
    tap = Kind.TAP
    for origin, entry in enumerate(root.entries("HitObjects"), 1):
        time_ms = end_ms = entry.bounded("StartTime")
        number, kind, detail = entry.bounded("Lane"), tap, None
        if (lane := lanes.get(number)) is None:
            message = f"there is no lane {number:g} in a chart of {keys}"
            notices.append(Notice(Fault.LANE_RANGE, message, entry.line, time_ms))
            continue
        if "Type" in entry and entry.text("Type").lower() in _MINE:
            kind = Kind.MINE
        elif "EndTime" in entry and (until_ms := entry.bounded("EndTime")) > 0:
            kind, end_ms = Kind.HOLD, max(until_ms, time_ms)
            if until_ms <= time_ms:
                message = "Quaver refuses a hold that does not end after it starts"
                notices.append(Notice(Fault.REFUSED, message, entry.line, time_ms))
        if not (time_ms.is_integer() and end_ms.is_integer()):
            message = "Quaver refuses a note time that is not a whole number"
            notices.append(Notice(Fault.REFUSED, message, entry.line, time_ms))
        if "HitSound" in entry or entry.get("KeySounds"):
            detail = _detail(entry, samples, notices)
        notes.append((time_ms, lane, kind, end_ms, detail, origin))
    return notes


def _detail(entry: Entry, samples: Sequence[str], notices: list[Notice]) -> Detail | None:
    sounds = [read_sound(each, samples, notices) for each in entry.entries("KeySounds")]
    hit_sound = _hit_sound(entry.text("HitSound"))
    if sound := next(filter(None, sounds), None):
        return Detail(sound.sample, sound.volume, hit_sound)
    return Detail(hit_sound=hit_sound) if hit_sound else None


def _clamped(value: float) -> float:
    return min(max(value, -_MOST), _MOST)


def _tied(what: str, point: Entry, time_ms: float) -> Notice:
    return Notice(Fault.TIED_TIMING, f"two {what} share a time", point.line, time_ms)


def read_reds(root: Entry, notices: list[Notice]) -> list[RedLine]:
    """The timing points in time order. Of ties, the last counts. A BPM may be infinite."""
    reds: dict[float, RedLine] = {}
    for point in root.entries("TimingPoints"):
        time_ms, bpm = point.bounded("StartTime"), point.number("Bpm")
        beats = _SIGNATURES.get(point.text("Signature")) or int(point.bounded("Signature")) or 4
        if bpm <= 0:
            message = f"a timing point has a BPM of {bpm:g}, which cannot be used as a tempo"
            notices.append(Notice(Fault.BAD_BPM, message, point.line, time_ms))
        if time_ms in reds:
            notices.append(_tied("timing points", point, time_ms))
        if bpm != inf:
            bpm = _LEAST if abs(bpm) < _LEAST else _clamped(bpm)
        reds[time_ms] = RedLine(time_ms, bpm, beats)
    if not any(red.bpm > _LEAST for red in reds.values()):
        notices.append(Notice(Fault.NO_TEMPO, "there is no timing point with a BPM, so no tempo"))
    return sorted(reds.values()) or [RedLine(0.0, DEFAULT_BPM)]


def _points(group: Entry, key: str, notices: list[Notice]) -> list[tuple[float, float]]:
    points: dict[float, float] = {}
    for point in group.entries(key):
        time_ms = point.bounded("StartTime")
        if time_ms in points:
            notices.append(_tied("scroll velocities", point, time_ms))
        points[time_ms] = _clamped(point.number("Multiplier"))
    return sorted(points.items())


def groups_of(root: Entry) -> dict[str, Entry]:
    groups = root.get("TimingGroups") or {}
    if not isinstance(groups, dict) or not all(type(g) is Entry for g in groups.values()):
        raise root.error("TimingGroups", "a mapping of scroll groups")
    return groups


def read_scroll(
    root: Entry, reds: Sequence[RedLine], end_ms: float, notices: list[Notice]
) -> ScrollTrack:
    """How the notes of the default scroll group move."""
    points = _points(root, "SliderVelocities", notices)
    if root.flag(NORMALISED):
        initial = _clamped(root.number("InitialScrollVelocity"))
    else:
        initial, points = _normalised(reds, points, end_ms)
    groups = groups_of(root)
    shared = [groups[GLOBAL_GROUP]] if GLOBAL_GROUP in groups else []
    for group in shared:
        points = sorted(points + _points(group, "ScrollVelocities", []), key=by_time)
    # Tied factors make a sudden change, so all of them count.
    factors = [
        (point.bounded("StartTime"), _clamped(point.number("Multiplier")))
        for group in (root, *shared)
        for point in group.entries("ScrollSpeedFactors")
    ]
    first = Speed(points[0][0] - 1 if points else 0.0, initial)
    return ScrollTrack.of(
        [first, *(Speed(*point) for point in points)],
        zooms_from_keyframes(sorted(factors, key=by_time)),
    )


def _normalised(
    reds: Sequence[RedLine], points: Sequence[tuple[float, float]], end_ms: float
) -> tuple[float, list[tuple[float, float]]]:
    """The first speed and its changes, where they follow the BPM as in osu!."""
    main_bpm = longest_tempo([(red.time_ms, min(red.bpm, _MOST)) for red in reds], end_ms)
    finite = [r._replace(bpm=main_bpm * _INFINITE_BPM_SPEED) if isinf(r.bpm) else r for r in reds]
    track = track_from_lines(finite, [GreenLine(*point) for point in points], end_ms)
    # Unlike in osu!, the speed that the earliest line sets extends backwards.
    first_ms = min(line[0] for line in (*reds[:1], *points[:1]))
    changes = [(time_ms, speed) for time_ms, speed, _ in track.speeds if time_ms > first_ms]
    return track.speed_at(first_ms), changes
