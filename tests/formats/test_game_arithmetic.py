"""Output as the games count it. Expected values are worked out here, from each game's rules."""

import json
import random
import re
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest
from support import export, make_chart, make_song, osu_text, parse, run, write_tree

from chartkit import ConvertError
from chartkit.formats.stepmania import fitting
from chartkit.model import Kind, Pause, ScrollTrack, Speed, TempoMap, Warp


def tag(text, name):
    value = re.search(rf"#{name}:([^;]*);", text)[1]
    return [tuple(map(float, entry.split("="))) for entry in value.split(",") if entry.strip()]


def tap_rows(text):
    data = text[text.index("#NOTES:") :].rpartition(":")[2].partition(";")[0]
    measures = [measure.split() for measure in data.split(",")]
    return [
        192 * number + 192 * at // len(lines)
        for number, lines in enumerate(measures)
        for at, line in enumerate(lines)
        for _ in range(line.count("1"))
    ]


def stepmania_ms(text, real, offset_last=False):
    """When each tap is played, with every step of the game's sum done in the type `real`."""
    offset = real(tag(text, "OFFSET")[0][0])
    events = [(round(beat * 48), "bpm", real(value)) for beat, value in tag(text, "BPMS")]
    events += [(round(beat * 48), "stop", real(value)) for beat, value in tag(text, "STOPS")]
    events += [(row, "note", 0) for row in tap_rows(text)]
    now, last_row, bps, times = real(0) if offset_last else -offset, 0, real(1), []
    for row, what, value in sorted(events):
        reached = now + real(row - last_row) / real(48) / bps
        if what == "note":
            times.append(float(reached - offset if offset_last else reached) * 1000)
        elif what == "stop":
            now, last_row = reached + value, row
        elif not row or abs(value / real(60) - bps) > 1e-6 or real is float:
            now, last_row, bps = reached, row, value / real(60)
    return times


def worst_in_each_arithmetic(text, times):
    ways = (float, False), (np.float32, False), (np.float32, True)
    return [
        max(abs(a - b) for a, b in zip(stepmania_ms(text, *way), times, strict=True))
        for way in ways
    ]


def live_recording(minutes, seed):
    """A red line every bar, with every time cut to a whole millisecond as osu!'s editor does."""
    rng, now, reds, times = random.Random(seed), 500.0, [], []
    while now < minutes * 60_000:
        beat_ms = rng.uniform(325, 342)
        reds.append(f"{int(now)},{beat_ms}")
        times += (int(int(now) + beat * beat_ms) for beat in range(4))
        now += 4 * beat_ms
    return parse("a.osu", osu_text(times, timing="\n".join(reds))), times


@pytest.mark.parametrize(
    ("minutes", "seed", "target"), [(12, 1, "ssc"), (30, 2, "sm"), (60, 3, "sm")]
)
def test_a_live_recording_is_in_sync_in_32_bit_floats_and_exactly(minutes, seed, target):
    song, times = live_recording(minutes, seed)
    out = export(song, target)
    errors = worst_in_each_arithmetic(out.text, times)
    assert max(errors) <= 2
    assert out.worst_ms == pytest.approx(max(errors), abs=1e-3)


def test_a_red_line_on_every_note_stays_in_sync_late_in_a_long_song():
    rng, now, reds, times = random.Random(4), 70 * 60_000.0, ["0,400"], []
    for _ in range(1500):
        beat_ms = 60_000 / rng.randrange(150, 240)
        reds.append(f"{now:.3f},{beat_ms}")
        times += (int(now), int(now + beat_ms / 5))
        now += beat_ms / 4
    out = export(parse("a.osu", osu_text(times, timing="\n".join(reds))), "sm")
    assert max(worst_in_each_arithmetic(out.text, times)) <= 2


def test_the_check_refuses_a_fit_that_holds_only_in_exact_arithmetic(monkeypatch):
    monkeypatch.setattr(fitting, "_has_own_tempo", lambda chart: True)
    with pytest.raises(ConvertError, match="32-bit"):
        export(live_recording(30, 2)[0], "sm")


def test_thousands_of_stops_do_not_drift():
    tempo = replace(
        TempoMap.constant(173), stops=tuple(Pause(48 * beat, 33.3) for beat in range(1, 2000))
    )
    times = [beat * 60_000 / 173 + max(beat - 1, 0) * 33.3 for beat in range(2000)]
    out = export(make_song(make_chart([(t, 0) for t in times], tempo)), "sm")
    assert max(worst_in_each_arithmetic(out.text, times)) <= 2


@pytest.mark.parametrize("minutes", [2, 40])
def test_a_one_tempo_map_keeps_its_one_bpm(minutes):
    times = [int(731 + beat * 60_000 / 173) for beat in range(173 * minutes)]
    out = export(parse("a.osu", osu_text(times, timing=f"731,{60_000 / 173}")), "sm")
    assert tag(out.text, "BPMS") == [(0, 173)]
    assert max(worst_in_each_arithmetic(out.text, times)) <= 2


def test_a_simfile_keeps_its_own_bpms_however_the_game_rounds_them():
    bpms = ",\n".join(f"{4 * bar}.000000={173 + bar % 2}.000000" for bar in range(1700))
    notes = ",\n".join(["1000\n0000\n0000\n0000\n"] * 1700)
    text = f"#TITLE:a;#OFFSET:0;#BPMS:{bpms};#STOPS:;#NOTES:dance-single::Hard:1::\n{notes};"
    assert stepmania_ms(text, np.float32)[-1] - stepmania_ms(text, float)[-1] != pytest.approx(
        0, abs=2
    )
    assert tag(export(parse("a.sm", text), "ssc").text, "BPMS") == tag(text, "BPMS")


def test_notes_after_a_teleport_are_drawn_apart():
    times = [500, 1500, *range(2500, 4000, 125)]
    out = export(
        parse("a.osu", osu_text(times, timing="0,500\n2010,0.000001\n2020,500\n2500,500")), "ssc"
    )
    scrolls = [(np.float32(beat), np.float32(factor)) for beat, factor in tag(out.text, "SCROLLS")]
    ends = [*(beat for beat, _ in scrolls[1:]), np.float32("inf")]
    drawn = [
        sum(
            (min(end, beat) - at) * factor
            for (at, factor), end in zip(scrolls, ends, strict=True)
            if at <= beat
        )
        for beat in (np.float32(row / 48) for row in tap_rows(out.text))
    ]
    gaps = np.diff(drawn)
    assert gaps[1] > 100  # The leap still clears the screen.
    assert gaps[2:] == pytest.approx(0.25, abs=0.005)
    assert "scroll" not in out.losses


def lazer_distance(text, from_ms, to_ms, main_beat_ms=500):
    """How far lazer scrolls, in milliseconds at normal speed. It clamps both kinds of line."""
    lines = text.partition("[TimingPoints]")[2].partition("[")[0].split()
    points = [[float(field) for field in line.split(",")] for line in lines]
    distance = 0
    for point, end_ms in zip(points, [*(point[0] for point in points[1:]), to_ms], strict=True):
        if point[6]:
            assert 6 <= point[1] <= 60_000
            beat_ms = point[1]
        multiplier = 1 if point[6] else min(max(-100 / point[1], 0.01), 10)
        span_ms = max(min(end_ms, to_ms) - max(point[0], from_ms), 0)
        distance += span_ms * multiplier * main_beat_ms / beat_ms
    return distance


@pytest.mark.parametrize("beats", [1, 6, 20])
def test_a_warp_leaps_as_far_in_lazer(beats):
    tempo = replace(TempoMap.constant(120), warps=(Warp(240, 48 * beats),))
    scroll = ScrollTrack.of([Speed(0, 1), Speed(2500, 1, 500 * beats)])
    chart = make_chart([(0, 0), (2000, 1), (2500, 2), (6000, 3)], tempo, scroll=scroll)
    out = export(make_song(chart), "osu")
    assert lazer_distance(out.text, 2000, 2500) == pytest.approx(500 + 500 * beats, rel=0.01)
    assert lazer_distance(out.text, 2500, 6000) == pytest.approx(3500)
    assert "scroll" not in out.losses


@pytest.mark.parametrize("jump", [500, 3000])
def test_a_leap_is_over_before_the_whole_millisecond_of_the_next_note(jump):
    scroll = ScrollTrack.of([Speed(0, 1), Speed(2500.8, 1, jump)])
    out = export(make_song(make_chart([(0, 0), (2500.8, 1), (3000, 2)], scroll=scroll)), "osu")
    assert lazer_distance(out.text, 0, 2500) == pytest.approx(2500 + jump, abs=5)
    assert lazer_distance(out.text, 2500, 3000) == pytest.approx(500)


def test_a_leap_that_starts_on_a_note_is_drawn_out_after_it():
    scroll = ScrollTrack.of([Speed(0, 1), Speed(2000, 30_000), Speed(2000.1, 1)])
    out = export(make_song(make_chart([(0, 0), (2000, 1), (3000, 2)], scroll=scroll)), "osu")
    assert lazer_distance(out.text, 0, 2000) == pytest.approx(2000)
    assert lazer_distance(out.text, 2000, 3000) == pytest.approx(4000, rel=0.01)


@pytest.mark.parametrize("keys", range(9, 19))
def test_lazer_has_a_column_for_every_lane(keys):
    out = export(make_song(make_chart([(1000, lane) for lane in range(keys)], keys=keys)), "osu")
    size = int(re.search(r"CircleSize:(\d+)", out.text)[1])
    columns = size // 2 * 2 if size > 10 else size
    xs = [int(line.split(",")[0]) for line in out.text.partition("[HitObjects]")[2].split()]
    assert [x * columns // 512 for x in xs] == list(range(keys))
    assert ("key-count" in out.losses) == (keys in (11, 13, 15, 17))


def vslice_metadata(out):
    return json.loads(next(data for path, data in out.files.items() if "-metadata" in path))


@pytest.mark.parametrize("start_ms", [0, 50, 730, 1000, 1950, -20, 7300])
def test_vslice_gets_no_offset_and_keeps_its_tempo_and_bar_lines(start_ms):
    chart = make_chart([(start_ms + 4000, 0)], TempoMap.constant(120, start_ms))
    meta = vslice_metadata(export(make_song(chart), "vslice"))
    changes = meta["timeChanges"]
    ends = [*(change["t"] for change in changes[1:]), start_ms + 4000]
    *_, beat = accumulate(
        (end - c["t"]) * c["bpm"] / 60_000 for c, end in zip(changes, ends, strict=True)
    )
    assert "offsets" not in meta
    assert changes[0]["bpm"] == changes[-1]["bpm"] == 120
    assert beat / 4 == pytest.approx(round(beat / 4), abs=1e-4)


def test_vslice_gets_only_the_offset_that_an_early_note_needs():
    out = export(
        make_song(make_chart([(-120, 0), (880, 1)], TempoMap.constant(120, -120))), "vslice"
    )
    assert vslice_metadata(out)["offsets"] == {"instrumental": 120}
    assert "120 ms" in out.folders[0].warnings[0]


# A step is 125 ms. The Psych writer lifts a hold that is within 2 ms of what an engine needs.
HOLD_LENGTHS = (10, 11, 60, 62, 93.75, 94, 122, 124, 250)
HOLDS = make_song(make_chart([(1000 * n, 0, 1000 * n + ms) for n, ms in enumerate(HOLD_LENGTHS)]))


@pytest.mark.parametrize(
    ("target", "taps"), [("vslice", 1), ("psych-v1", 3), ("codename", 5), ("psych", 7)]
)
def test_holds_that_a_funkin_engine_plays_as_taps_are_named(target, taps):
    out = export(HOLDS, target)
    assert out.losses["short-holds"] == taps
    assert "short-holds" not in export(out.reread(), target).losses


@pytest.mark.parametrize(("target", "taps", "least"), [("vslice", 1, 10), ("codename", 5, 93.75)])
def test_lint_finds_and_lengthens_vanishing_sustains(target, taps, least, tmp_path):
    out = export(HOLDS, target)
    write_tree(tmp_path, out.files)
    chart = tmp_path / out.chart_paths[0]
    assert run("lint", chart, "--select", "S002", "--json").stdout.count("plays as a tap") == taps
    run("lint", chart, "--select", "S002", "--fix", "--unsafe-fixes")
    lengths = [float(ms) for ms in re.findall(r'"(?:l|sLen)": ?([\d.]+)', chart.read_text())]
    assert len(lengths) == len(HOLD_LENGTHS)
    assert least < min(lengths) < least + 0.01


def test_a_mine_inside_a_hold_is_named_as_lost_in_bms():
    chart = make_chart(
        [(1000, 0, 2000), (1500, 0, Kind.MINE), (3000, 1, 4000), (4000, 1, Kind.MINE)]
    )
    out = export(make_song(chart), "bms")
    assert out.losses == {"covered-notes": 2}
