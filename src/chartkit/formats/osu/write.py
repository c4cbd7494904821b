"""Write a chart as a new .osu file."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import pairwise
from math import ceil, floor, inf

from chartkit.documents.text import decimal, one_line, safe_name, utf8
from chartkit.formats.base import WriteOptions
from chartkit.formats.osu.syntax import CIRCLE, FASTEST, FIELD_WIDTH, HOLD, LARGEST, SLOWEST
from chartkit.formats.sets import Patch, chart_stem
from chartkit.model import Chart, Detail, Kind, Note, ScrollTrack, Song, Speed
from chartkit.model.difficulty import level_tags
from chartkit.model.notes import by_time
from chartkit.model.song import DEFAULT_OD
from chartkit.model.tempo import beat_length, nearest
from chartkit.timing import redlines
from chartkit.timing.redlines import RedLine

_DEFAULT_HP = 7

# lazer clamps a beat to between 60,000 and 6 ms. Leaps take the fastest, which no music has.
SLOWEST_BPM, LEAP_BPM = 1.0, 10_000.0
# A leap is drawn out by at most this much on either side. By then it has long cleared the screen.
_SPREAD_MS = 20.0
# From this speed up, a note whose time is cut short into a leap is drawn visibly out of place.
_LEAP_SPEED = 100.0


def write_chart(song: Song, chart: Chart, options: WriteOptions) -> Patch:
    return Patch.new_file("\n".join(_lines(song, chart, time_rounding(options))))


def encode(text: str, chart: Chart) -> bytes:
    return utf8(text.replace("\n", "\r\n"))


def time_rounding(options: WriteOptions) -> Callable[[float], int]:
    """The editor cuts times short, and its checkers call a rounded note unsnapped."""
    return _cut_short if options.tolerance_ms >= 1 else nearest


def _cut_short(time_ms: float) -> int:
    return floor(time_ms + 1e-4)


def file_name(song: Song, chart: Chart) -> str:
    """`Artist - Title (Creator) [Version]`, within the game's 130 characters."""
    meta = settings(song, chart)["Metadata"]
    name = safe_name(f"{meta['Artist']} - {meta['Title']} ({meta['Creator']})", length=78)
    return chart_stem(name, meta["Version"]) + ".osu"


def _lines(song: Song, chart: Chart, whole_ms: Callable[[float], int]) -> list[str]:
    sections = {
        section: [setting_line(section, key, value) for key, value in values.items()]
        for section, values in settings(song, chart).items()
    }
    sections["Events"] = background_lines(song) + sample_lines(chart)
    sections["TimingPoints"] = timing_lines(chart)
    sections["HitObjects"] = object_lines(list(chart.notes), chart.keys, whole_ms)
    lines = ["osu file format v14", ""]
    for section, entries in sections.items():
        lines += [f"[{section}]", *entries, ""]
    return lines


NO_SAMPLE = "0:0:0:0:"


def centre(lane: int, keys: int) -> int:
    return floor((lane + 0.5) * FIELD_WIDTH / keys)


def object_lines(notes: list[Note], keys: int, whole_ms: Callable[[float], int]) -> list[str]:
    places = [f"{centre(lane, keys)},192" for lane in range(keys)]
    lines = []
    for time_ms, lane, kind, end_ms, _, _, detail, _ in notes:
        hit_sound, sample = (detail.hit_sound, sample_field(detail)) if detail else (0, NO_SAMPLE)
        if kind is Kind.HOLD:
            ending = f"{HOLD},{hit_sound},{whole_ms(end_ms)}:{sample}"
        else:
            ending = f"{CIRCLE},{hit_sound},{sample}"
        lines.append(f"{places[lane]},{whole_ms(time_ms)},{ending}")
    return lines


def sample_field(detail: Detail) -> str:
    return f"0:0:0:{detail.volume}:{media_name(detail.sample)}" if detail.sample else NO_SAMPLE


def media_name(name: str) -> str:
    """`name` without the characters that would end its field or its line."""
    return "".join("_" if char in ',:"' or char < " " else char for char in name)


def settings(song: Song, chart: Chart) -> dict[str, dict[str, str]]:
    """Values by section and key, in the order that the game writes them."""
    title = one_line(f"{song.title} {song.subtitle}") or "Untitled"
    artist = one_line(song.artist) or "Unknown artist"
    od = DEFAULT_OD if chart.overall_difficulty is None else chart.overall_difficulty
    return {
        "General": {
            "AudioFilename": one_line(chart.audio or song.audio)
            or ("virtual" if chart.samples else "audio.mp3"),
            "AudioLeadIn": "0",
            "PreviewTime": "-1" if song.preview_ms is None else str(round(song.preview_ms)),
            "Countdown": "0",
            "SampleSet": "Normal",
            "Mode": "3",
            "SpecialStyle": str(int(chart.scratch)),
        },
        "Metadata": {
            "Title": one_line(song.title_roman) or title,
            "TitleUnicode": title,
            "Artist": one_line(song.artist_roman) or artist,
            "ArtistUnicode": artist,
            "Creator": one_line(chart.creator or song.creator) or "Unknown",
            "Version": one_line(chart.name) or "Normal",
            "Source": one_line(song.album),
            "Tags": one_line(" ".join([*song.tags, *level_tags(chart)])),
        },
        "Difficulty": {
            "HPDrainRate": decimal(_DEFAULT_HP if chart.hp_drain is None else chart.hp_drain),
            "CircleSize": str(chart.keys),
            "OverallDifficulty": decimal(od),
            "ApproachRate": "5",
            "SliderMultiplier": "1.4",
            "SliderTickRate": "1",
        },
    }


def setting_line(section: str, key: str, value: str) -> str:
    return f"{key}: {value}" if section == "General" else f"{key}:{value}"


def background_lines(song: Song) -> list[str]:
    return [f'0,0,"{media_name(song.background)}",0,0'] if song.background else []


def sample_lines(chart: Chart) -> list[str]:
    return [
        f'Sample,{round(t)},0,"{media_name(name)}",{volume}' for t, name, volume in chart.sounds
    ]


def timing_lines(chart: Chart) -> list[str]:
    """Red and green lines for a chart's tempo and scroll track."""
    reds = [
        red._replace(bpm=min(max(red.bpm, SLOWEST_BPM), LEAP_BPM))
        for red in redlines.reds_from_tempo(chart.tempo)
    ]
    top_speed = FASTEST * LEAP_BPM / redlines.normal_bpm(reds, chart.end_ms)
    speeds = _with_playable_leaps(redlines.spread_leaps(chart.scroll), top_speed, chart)
    reds = _started_early(reds, speeds, chart)
    reds = _with_leaps(reds, speeds, chart.end_ms)
    lines = [
        (red.time_ms, f"{decimal(beat_length(red.bpm), 12)},{red.beats},1,0,100,1,0")
        for red in reds
    ]
    for time_ms, multiplier in redlines.greens_from_track(
        ScrollTrack(tuple(speeds)), reds, chart.end_ms
    ):
        length = -100 / min(max(multiplier, SLOWEST), FASTEST)
        lines.append((time_ms, f"{decimal(length, 10)},4,1,0,100,0,0"))
    return [f"{decimal(time_ms, 3)},{rest}" for time_ms, rest in sorted(lines, key=by_time)]


def _with_playable_leaps(speeds: list[Speed], top_speed: float, chart: Chart) -> list[Speed]:
    """`speeds`, with each leap that is too fast drawn out so that it covers the same distance.

    It starts earlier, or else ends later. It never takes in a note, which would then fly past
    unseen, nor more than half of the speed beside it.
    """
    leaps = [
        at for at in range(1, len(speeds) - 1) if speeds[at].speed > min(top_speed, _LEAP_SPEED)
    ]
    if not leaps:
        return speeds
    times = [-LARGEST, *sorted(t for n in chart.notes for t in (n.time_ms, n.end_ms)), inf]
    speeds = list(speeds)
    for at in leaps:
        before, leap, after = speeds[at - 1 : at + 2]
        speed = min(leap.speed, top_speed)
        length_ms = (after.time_ms - leap.time_ms) * leap.speed / speed
        before_ms = before.time_ms if at > 1 else -inf  # The first speed extends backwards.
        until_ms = speeds[at + 2].time_ms if at + 2 < len(speeds) else inf
        last_note_ms = times[max(bisect_right(times, leap.time_ms + 1e-6) - 1, 0)]
        next_note_ms = min(times[bisect_left(times, after.time_ms - 1e-6)], LARGEST)
        earliest_ms = max(last_note_ms, (before_ms + leap.time_ms) / 2, leap.time_ms - _SPREAD_MS)
        # The next note is written at a whole millisecond, and the leap must be over by then.
        latest_ms = min(
            floor(next_note_ms + 1e-4), (after.time_ms + until_ms) / 2, after.time_ms + _SPREAD_MS
        )
        if latest_ms <= earliest_ms:
            latest_ms = after.time_ms
        start_ms = max(min(after.time_ms, latest_ms) - length_ms, earliest_ms)
        speeds[at] = Speed(start_ms, speed)
        speeds[at + 1] = after._replace(time_ms=min(start_ms + length_ms, latest_ms))
    speeds[0] = speeds[0]._replace(time_ms=min(speeds[0].time_ms, speeds[1].time_ms - 1))
    return speeds


def _started_early(reds: list[RedLine], speeds: list[Speed], chart: Chart) -> list[RedLine]:
    """No green line may come first, so the first red one moves back whole bars if it has to."""
    needed = [point.time_ms for point in speeds[1:2]]
    if len(reds) > 1 and chart.notes:
        needed.append(chart.notes[0].time_ms)
    if (early_ms := reds[0].time_ms - min(needed, default=inf)) > 0.001:
        bar_ms = reds[0].beats * 60_000 / reds[0].bpm
        start_ms = round(reds[0].time_ms - ceil(early_ms / bar_ms) * bar_ms, 3)
        return [reds[0]._replace(time_ms=start_ms), *reds[1:]]
    return reds


def _with_leaps(reds: list[RedLine], speeds: list[Speed], end_ms: float) -> list[RedLine]:
    """Add a fast red line wherever a green one is too slow, as SV mappers do.

    The music's tempo returns right after it, and again on its next beat to bring back the snap.
    """
    main_bpm = redlines.normal_bpm(reds, end_ms)
    starts = [red.time_ms for red in reds]
    lines = dict(zip(starts, reds, strict=True))
    leaps: list[tuple[float, float]] = []
    for point, following in pairwise(speeds):
        from_ms, to_ms = round(point.time_ms, 3), round(following.time_ms, 3)
        after = bisect_right(starts, from_ms)
        if (
            not after
            or from_ms == to_ms
            or point.speed * main_bpm <= reds[after - 1].bpm * FASTEST * 1.0001
        ):
            continue
        leap = RedLine(from_ms, LEAP_BPM)
        last = bisect_right(starts, to_ms)
        for time_ms in (from_ms, *starts[after:last]):
            lines[time_ms] = leap._replace(time_ms=time_ms)
        lines[to_ms] = reds[last - 1]._replace(time_ms=to_ms)
        leaps.append((from_ms, to_ms))
    for (_, to_ms), (next_ms, _) in pairwise([*leaps, (inf, inf)]):
        after = bisect_right(starts, to_ms)
        red = reds[after - 1]
        beat_ms = beat_length(red.bpm)
        resumes_ms = round(red.time_ms + ceil((to_ms - red.time_ms) / beat_ms - 1e-4) * beat_ms, 3)
        if to_ms + 0.1 < resumes_ms < min([next_ms, *starts[after : after + 1]]):
            lines[resumes_ms] = red._replace(time_ms=resumes_ms)
    return sorted(lines.values())
