"""The sustain and seeding fixer, judged by a small model of each engine's note loader."""

from math import floor

import pytest
from faulty import body, codes, findings, fixed, psych, section, seeded
from hypothesis import given
from hypothesis import strategies as st

from chartkit import ChartkitError
from chartkit.rules.context import ENGINES

FLOORING = ("base-0.2", "kade", "psych-0.6", "psych-0.7", "js-1.31")


def pieces(file, engine):
    """How many steps the engine counts in each sustain, in the order that they are stored."""
    song = body(file)
    bpm, counts = song["bpm"], []
    step = 0 if engine == "js-zero-step" else 60 / bpm * 1000 / 4
    for each in song["notes"]:
        if each.get("changeBPM") and engine not in FLOORING:
            step = 60 / each["bpm"] * 1000 / 4
        for length in (note[2] for note in each["sectionNotes"] if note[2] > 0):
            counts.append(step and floor(length / step + (0 if engine in FLOORING else 0.5)))
    return counts


def lost(file):
    return {engine.name for engine in ENGINES if 0 in pieces(file, engine.name)}


def test_the_seed_is_the_songs_bpm_and_not_the_stale_one():
    before = psych(section((0, 0, 500), bpm=160, extra=1), section((2000, 5, 250), bpm=100))
    after = fixed(before)
    assert (lost(before), lost(after)) == ({"js-zero-step"}, set())
    expected = body(before)
    expected["notes"][0].update(changeBPM=True, bpm=120)
    assert body(after) == expected


def test_only_sustains_before_the_first_flag_need_the_seed():
    later = section((2000, 0, 500), changeBPM=True, bpm=240)
    assert codes(psych(section((0, 0, 0)), later)) == set()
    (found,) = findings(psych(section((0, 4, 500), (500, 0, 500)), later), ["S"])
    assert found.message.startswith("2 sustains")
    assert lost(fixed(psych(section((0, 4, 500)), later))) == set()


@pytest.mark.parametrize("length", [136, 136.363636363636, 134.5])
def test_one_step_holds_are_lifted_safely(length):
    before = seeded((545.454545454545, 0, length, "Hey!", {"fork": 1}), bpm=110)
    after = fixed(before)
    assert (lost(before), lost(after)) == (set(FLOORING), set())
    assert body(after)["notes"][0]["sectionNotes"] == [
        [545.454545454545, 0, 136.365, "Hey!", {"fork": 1}]
    ]


def test_a_long_hold_gets_its_last_step_back():
    before = seeded((0, 0, 545), bpm=110)
    assert (pieces(before, "psych-0.7"), pieces(fixed(before), "psych-0.7")) == ([3], [4])


def test_a_step_of_a_faster_tempo_takes_an_unsafe_fix():
    fast = section((2000, 0, 62.5), changeBPM=True, bpm=240)
    before = psych(section(changeBPM=True, bpm=120), fast)
    assert fixed(before) == before
    assert (lost(before), lost(fixed(before, unsafe=True))) == (set(FLOORING), set())


def test_lengthening_never_runs_into_the_next_note():
    before = seeded((0, 0, 30), (125, 0, 0), (500, 1, 30), (562.5, 1, 0))
    after = fixed(before, unsafe=True)
    assert [note[2] for note in body(after)["notes"][0]["sectionNotes"]] == [62.501, 0, 30, 0]
    assert [finding.fix for finding in findings(after, ["S002"])] == [None, None]


def test_a_hold_that_ends_on_the_next_note_is_still_lifted():
    after = fixed(seeded((0, 0, 136.363636363636), (136.363636363636, 0, 0), bpm=110))
    assert (lost(after), codes(after)) == (set(), set())


def test_half_a_step_is_lifted_for_the_engines_that_round():
    before = seeded((0, 0, 68.1818181818181), bpm=110)
    assert "psych-1.0" in lost(before)
    assert lost(fixed(before)) == set(FLOORING)


def test_an_engine_narrows_the_check():
    file = psych(section((0, 0, 100)))
    assert codes(file) == {"S001", "S002"}
    assert codes(file, engine="psych-0.7.3") == {"S002"}
    assert codes(file, engine="js-zero-step") == {"S001"}
    assert codes(file, engine="Psych 1.0.4") == set()
    assert codes((file[0], file[1] + "\0"), engine="psych-0.6") == {"S002"}
    with pytest.raises(ChartkitError, match="choose from base"):
        codes(file, engine="unity")


def test_a_chart_is_checked_only_for_engines_that_load_it():
    assert codes(seeded((0, 0, 100), format="psych_v1", wrapped=False)) == set()
    assert codes(seeded((0, 0, 60), format="psych_v1", wrapped=False)) == {"S002"}


@given(
    bpm=st.integers(60, 300) | st.floats(60, 300),
    holds=st.lists(st.tuples(st.integers(1, 8), st.floats(0, 1.9)), min_size=1, max_size=8),
)
def test_holds_of_whole_steps_come_through_whole_on_every_engine(bpm, holds):
    notes = [(0, lane, steps * 15_000 / bpm - short) for lane, (steps, short) in enumerate(holds)]
    after = fixed(psych(section(*notes), bpm=bpm))
    for engine in ENGINES:
        assert pieces(after, engine.name) == [steps for steps, _ in holds]
