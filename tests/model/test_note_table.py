"""Notes in columns are the same notes, and programs never have to know about them."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st
from support import osu_text

import chartkit
from chartkit import Kind, Note, TempoChange, TempoMap
from chartkit.model import NoteTable
from chartkit.model.compare import compare_notes

TEMPO = TempoMap.constant(120)
TAP = Note(500, 1, Kind.TAP, 500, 48, 48, None, 7)
HOLD = Note(1000, 0, Kind.HOLD, 1250, 96, 120, None, 3)


def test_a_table_holds_the_notes_in_time_order():
    timed = [(1000, 0, Kind.HOLD, 1250, None, 3), (500, 1, Kind.TAP, 500, None, 7)]
    table = NoteTable.from_times(TEMPO, timed)
    assert table == (TAP, HOLD) == tuple(table)
    assert (len(table), table[-1], table[:1], hash(table)) == (2, HOLD, (TAP,), hash((TAP, HOLD)))
    assert list(NoteTable.of((TAP, HOLD)).end_rows) == [48, 120]
    assert not NoteTable.of(())


def test_programs_get_plain_tuples():
    data = osu_text().encode()
    for song in (chartkit.load(data), *chartkit.load_all(data)):
        assert type(song.charts[0].notes) is tuple


def test_a_chord_is_the_same_in_any_order():
    chord = [Note.tap(TEMPO, 500, lane) for lane in range(3)]
    late = [chord[2], Note.tap(TEMPO, 501.5, 0), chord[1]]
    result = compare_notes(chord, late)
    assert (result.same, result.worst_ms) == (True, 1.5)
    assert compare_notes(chord, [chord[2], chord[0].as_kind(Kind.MINE), chord[1]]).retyped


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.integers(-50, 500), max_size=60), st.integers(0, 60))
def test_many_rows_in_any_order_get_the_time_that_each_gets_alone(rows, in_order):
    tempo = TempoMap((TempoChange(0, 120), TempoChange(96, 200), TempoChange(300, 75)), 40)
    random.Random(in_order).shuffle(rows)
    rows[:in_order] = sorted(rows[:in_order])
    assert tempo.times_at(rows) == [tempo.time_at(row) for row in rows]


def test_a_chord_in_another_order_still_shows_a_wrong_lane_or_hold_end():
    first = [Note.hold(TEMPO, 500, 0, 900), Note.hold(TEMPO, 500, 1, 700)]
    ends_swapped = [Note.hold(TEMPO, 500, 1, 900), Note.hold(TEMPO, 500, 0, 700)]
    assert len(compare_notes(first, ends_swapped).resized) == 2
    in_one_lane = [first[1], first[0]._replace(lane=1)]
    assert compare_notes(first, in_one_lane).removed == (first[0],)


def test_a_retimed_table_does_not_hand_out_the_old_notes():
    later = NoteTable.of((TAP, HOLD)).retimed(lambda times: [ms + 10 for ms in times])
    assert [note.as_played for note in later] == [
        (510, 1, Kind.TAP, 510),
        (1010, 0, Kind.HOLD, 1260),
    ]
