import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import parse

from chartkit.model import Meter, Pause, TempoChange, TempoMap, Warp
from chartkit.model.tempo import ROWS_PER_BEAT
from chartkit.play import Conductor
from chartkit.play.conductor import beats

# Sections of 4, 3, 4, 3.3 and 4 beats, the last three flagged with 180, 180 and 90 BPM.
SECTIONS = [(4, None), (3, None), (4, 180), (3.3, 180), (4, 90)]


def psych_song(sections=SECTIONS, note=(0, 0, 0)):
    notes = [
        {"sectionBeats": length, "mustHitSection": True, "sectionNotes": []}
        | ({"changeBPM": True, "bpm": bpm} if bpm else {})
        for length, bpm in sections
    ]
    notes[0]["sectionNotes"].append(note)
    return parse("test.json", json.dumps({"song": {"song": "Test", "bpm": 120, "notes": notes}}))


@pytest.fixture(scope="module")
def tempo():
    return psych_song().charts[0].tempo


def listen(conductor):
    heard = []
    for unit in ("step", "beat", "section", "measure"):
        getattr(conductor, f"on_{unit}")(lambda number, unit=unit: heard.append((unit, number)))
    return heard


def numbers(heard, unit):
    return [number for name, number in heard if name == unit]


def test_the_map_holds_each_real_change(tempo):
    changes = {}
    for change in tempo.changes:
        changes.setdefault(change.bpm, (change.row / 12, round(tempo.time_at(change.row), 4)))
    assert changes == {120: (0, 0), 180: (28, 3500), 90: (57, 5916.6667)}
    assert tempo.time_of_step(73) == pytest.approx(8583.3333, abs=1e-4)


@pytest.mark.parametrize(
    ("time_ms", "exact_step", "step", "exact_beat", "beat", "row", "beat_ms", "section"),
    [
        (-250, -2, -2, -0.5, -1, -24, 500, -1),
        (1062.7, 8.5016, 8, 2.1254, 2, 102, 500, 0),
        (3500, 28, 28, 7, 7, 336, 333.3333, 2),
        (3833.5, 32.002, 32, 8.0005, 8, 384, 333.3333, 2),  # The engine's rounding says beat 7.
        (7000, 63.5, 63, 15.875, 15, 762, 666.6667, 4),
    ],
)
def test_positions(tempo, time_ms, exact_step, step, exact_beat, beat, row, beat_ms, section):
    at = Conductor(tempo)
    at.update(time_ms)
    assert (at.step, at.beat, at.row, at.section, at.measure) == (
        step,
        beat,
        row,
        section,
        beat // 4,
    )
    assert (at.exact_step, at.exact_beat, at.beat_ms, at.step_ms, at.bpm) == pytest.approx(
        (exact_step, exact_beat, beat_ms, beat_ms / 4, 60_000 / beat_ms), abs=1e-4
    )


def test_beats_to_times(tempo):
    times = [tempo.time_of_beat(beat) for beat in (2, 8.5, 14.25, 16)]
    assert times == pytest.approx([1000, 4000, 5916.6667, 7083.3333], abs=1e-4)


def test_beats_to_rows_round_halves_up(tempo):
    rows = [Conductor(tempo, start_ms=tempo.time_of_beat(beat)).row for beat in (1 / 3, 3 / 32)]
    assert rows == [16, 5]
    assert tempo.beat_at(tempo.time_at(102)) == pytest.approx(102 / ROWS_PER_BEAT) == 2.125


def test_looking_back_does_not_use_the_tempo_that_is_playing(tempo):
    conductor = Conductor(tempo, start_ms=4000)
    conductor.seek(1000)
    assert (conductor.exact_step, conductor.bpm) == (pytest.approx(8), 120)


def test_sections_fire_on_their_steps(tempo):
    conductor, steps = Conductor(tempo), []
    conductor.on_section(lambda _: steps.append(conductor.step))
    for time_ms in range(0, 8600, 10):
        conductor.update(time_ms)
    assert steps == [0, 16, 28, 44, 57, 73]


@given(st.lists(st.floats(0, 8590)))
def test_every_boundary_fires_once_and_in_order_whatever_the_frames(frames):
    tempo = psych_song().charts[0].tempo
    conductor = Conductor(tempo)
    heard = listen(conductor)
    for time_ms in (*frames, 8590):  # Not sorted: a clock that stutters back repeats nothing.
        conductor.update(time_ms)
    assert numbers(heard, "step") == list(range(74))
    assert numbers(heard, "beat") == list(range(19))
    assert numbers(heard, "section") == list(range(6))
    assert numbers(heard, "measure") == list(range(5))
    times = [getattr(tempo, f"time_of_{unit}")(number) for unit, number in heard]
    assert times == sorted(times)


def test_seeking_is_silent_and_boundaries_can_come_again(tempo):
    conductor = Conductor(tempo)
    heard = listen(conductor)
    conductor.update(600)
    conductor.seek(2100)
    conductor.update(2600)
    conductor.seek(500)
    conductor.update(500)
    assert numbers(heard, "beat") == [0, 1, 5, 1]


def test_a_pause_holds_the_position_and_loses_no_beat(tempo):
    conductor = Conductor(tempo, start_ms=-600)
    heard = listen(conductor)
    conductor.update(0)
    conductor.pause()
    conductor.update(1100)
    assert (conductor.beat, numbers(heard, "beat")) == (0, [-1, 0])
    conductor.resume()
    conductor.update(1100)
    assert numbers(heard, "beat") == [-1, 0, 1, 2]


def test_a_callback_may_seek_and_a_late_listener_gets_no_backlog(tempo):
    conductor, heard = Conductor(tempo), []
    conductor.update(1100)
    conductor.on_beat(heard.append)
    conductor.on_beat(lambda beat: beat == 4 and conductor.seek(100))
    conductor.update(3000)
    assert (heard, conductor.position_ms) == ([3, 4], 100)


def test_stops_and_warps():
    tempo = TempoMap((TempoChange(0, 120),), stops=(Pause(48, 1000),), warps=(Warp(96, 96),))
    conductor = Conductor(tempo)
    heard = listen(conductor)
    conductor.update(1400)
    assert numbers(heard, "beat") == [0, 1]
    conductor.seek(1000)  # Inside the stop, whose beat is over.
    conductor.update(2000)
    assert numbers(heard, "beat") == [0, 1, 2, 3, 4]


def test_the_offset_is_in_real_time_and_the_rate_leaves_the_map_alone(tempo):
    conductor = Conductor(tempo, rate=2, offset_ms=50)
    conductor.update(1100)
    assert (conductor.beat, conductor.position_ms) == (2, 1000)
    assert (conductor.bpm, conductor.heard_bpm) == (120, 240)


def test_a_hold_before_the_first_tempo_change_keeps_its_length():
    notes = [n for chart in psych_song(note=(500, 1, 750)).charts for n in chart.notes]
    assert [(note.time_ms, note.end_ms) for note in notes] == [(500, 1250)]


def listed(tempo, end_ms, start_ms=0):
    return [(round(time_ms), bar) for time_ms, bar in beats(tempo, start_ms, end_ms, 40)]


def test_beats_are_counted_from_each_bar_line():
    tempo = TempoMap((TempoChange(0, 120, Meter(3, 8)),))
    assert listed(tempo, 1500) == [(0, 0), (500, None), (750, 1), (1250, None), (1500, 2)]


def test_a_beat_is_listed_once_through_a_stop():
    tempo = TempoMap((TempoChange(0, 120),), stops=(Pause(48, 1000),))
    assert listed(tempo, 2000) == [(0, 0), (500, None), (2000, None)]
    assert listed(tempo, 2000, start_ms=700) == [(2000, None)]


def test_a_restarted_bar_wins_over_the_beat_just_before_it():
    tempo = TempoMap((TempoChange(0, 120), TempoChange(144, 120, restart_ms=1010)))
    assert listed(tempo, 1600) == [(0, 0), (500, None), (1010, 1), (1510, None)]


def test_an_absurd_tempo_is_thinned_out():
    assert 200 <= len(listed(TempoMap.constant(1e12), 10_000)) <= 251
