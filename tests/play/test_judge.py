from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import make_chart

from chartkit import Kind
from chartkit.play import Judge, Outcome, autoplay, rulesets

PSYCH, OSU, STEPMANIA = rulesets.psych(), rulesets.osu(8), rulesets.stepmania()
ALL_RULES = [PSYCH, OSU, STEPMANIA, rulesets.etterna(9), rulesets.itg(), rulesets.karaoke()]


def play(notes, rules, *presses, **options):
    """Each press is a time for a tap in lane 0, or `(down, up)`. Gives the ratings and score."""
    judge, results = Judge(make_chart(notes), rules, **options), []
    for press in presses:
        down_ms, up_ms = press if isinstance(press, tuple) else (press, press)
        results += judge.input(down_ms, 0, True) + judge.input(up_ms, 0, False)
    results += judge.advance(inf)
    return [result.rating.name for result in results], judge.score


def test_a_hit_is_a_typed_result():
    judge = Judge(make_chart([(1000, 2)]), PSYCH)
    (result,) = judge.input(940, 2, True)
    assert (result.outcome, result.error_ms, result.note.lane) == (Outcome.HIT, -60, 2)
    assert (judge.score.points, judge.score.combo, judge.score.accuracy) == (200, 1, 0.67)


def test_a_stray_tap_is_no_result():
    ratings, score = play([(1000, 0), (3000, 0)], PSYCH, 1000, 2000, 3000)
    assert (ratings, score.combo) == (["sick", "sick"], 2)


def test_input_goes_to_the_front_note_even_if_the_next_is_nearer():
    assert play([(1000, 0), (1100, 0)], PSYCH, 1100)[0] == ["bad", "miss"]


def test_a_held_key_does_not_press_again():
    judge = Judge(make_chart([(1000, 0), (1050, 0)]), PSYCH)
    assert [len(judge.input(time_ms, 0, True)) for time_ms in (1000, 1050)] == [1, 0]


def test_a_miss_is_a_note_that_leaves_its_window():
    judge = Judge(make_chart([(1000, 0)]), STEPMANIA)
    assert judge.advance(1180) == []
    assert [result.outcome for result in judge.advance(1180.01)] == [Outcome.MISS]


def test_the_edge_of_the_safe_zone_is_outside_it():
    rules = rulesets.psych(engine="js")
    assert [play([(1000, 0)], rules, ms)[0] for ms in (834, 834.01, 1165.99, 1166)] == [
        ["miss"], ["shit"], ["shit"], ["miss"],
    ]  # fmt: skip


def test_rounding_does_not_move_a_window_edge():
    assert play([(1000 / 3, 0)], PSYCH, 1000 / 3 + 45 * 1.1, rate=1.1)[0] == ["sick"]


@pytest.mark.parametrize(
    ("error_ms", "expected"),
    [(120, ["perfect"]), (300, ["great"]), (-310, ["miss"]), (-321, ["miss"])],
)
def test_karaoke(error_ms, expected):
    assert play([(1000, 0)], rulesets.karaoke(), 1000 + error_ms)[0] == expected


def test_a_press_in_the_miss_window_takes_the_note():
    assert play([(1000, 0)], OSU, 850, 1000)[0] == ["miss"]
    assert play([(1000, 0)], OSU, 830, 1000)[0] == ["perfect"]


def test_windows_keep_their_real_length_at_any_rate():
    assert play([(1000, 0)], PSYCH, 1090, rate=2)[0] == ["sick"]
    assert play([(1000, 0)], PSYCH, 1090, rate=0.5)[0] == ["miss"]


def test_score_combo_and_accuracy():
    notes = [(time_ms, 0) for time_ms in range(1000, 6000, 1000)]
    _, score = play(notes, PSYCH, 1000, 1940, 2900, 5010)
    assert (score.points, score.combo, score.max_combo) == (350 + 200 + 100 - 10 + 350, 1, 3)
    assert (score.notes, score.misses) == (5, 1)
    assert score.accuracy == pytest.approx((1 + 0.67 + 0.34 + 0 + 1) / 5)
    assert score.describe_error() == "37.5 ms early"


def test_etterna_accuracy_is_wife3_and_stays_in_range():
    _, score = play([(1000, 0), (2000, 0)], rulesets.etterna(), 1000, 2045)
    assert score.accuracy == pytest.approx((2 + 1.5745) / 4, abs=1e-4)
    assert play([(1000, 0)], rulesets.etterna())[1].accuracy == 0


@pytest.mark.parametrize(
    ("rules", "presses", "tail"),
    [
        (STEPMANIA, [(1000, 3500)], "held"),
        (STEPMANIA, [(1000, 2750)], "held"),
        (STEPMANIA, [(1000, 2740)], "dropped"),
        (STEPMANIA, [(1000, 1500), (1700, 3000)], "held"),
        (STEPMANIA, [(1000, 1500), (1800, 3000)], "dropped"),
        (OSU, [(1000, 3024)], "perfect"),
        (OSU, [(1000, 2940)], "great"),
        (OSU, [(1000, 2000), (2010, 3000)], "dropped"),
        (OSU, [(1000, 4000)], "dropped"),
    ],
)
def test_tails(rules, presses, tail):
    assert play([(1000, 0, 3000)], rules, *presses)[0] == [rules.ratings[0].name, tail]


def test_a_missed_head_loses_the_tail():
    assert play([(1000, 0, 3000)], STEPMANIA, (1500, 3000))[0] == ["miss", "dropped"]


def test_a_hold_let_go_just_early_leaves_the_next_press_to_the_next_note():
    ratings, _ = play([(1000, 0, 2000), (2020, 0)], STEPMANIA, (1000, 1900), 1999)
    assert ratings == ["marvelous", "held", "marvelous"]


def test_rolls_are_tapped_where_the_game_has_them():
    roll = [(1000, 0, 2200, Kind.ROLL)]
    assert play(roll, STEPMANIA, 1000, 1400, 1800)[0][1] == "held"
    assert play(roll, STEPMANIA, (1000, 2200))[0][1] == "dropped"
    assert play(roll, PSYCH, (1000, 2200))[0][1] == "held"


def test_a_lift_is_judged_on_release_and_a_fake_never():
    assert play([(1000, 0, Kind.LIFT)], STEPMANIA, (900, 1030))[0] == ["perfect"]
    assert play([(1000, 0, Kind.FAKE)], STEPMANIA, 1000)[0] == []


@pytest.mark.parametrize(
    ("presses", "expected"),
    [([], []), ([900], []), ([950, 1000, 1050], ["mine"]), ([(0, 2000)], ["mine"])],
)
def test_mines(presses, expected):
    assert play([(1000, 0, Kind.MINE)], STEPMANIA, *presses)[0] == expected


@pytest.mark.parametrize("rules", ALL_RULES, ids=lambda rules: rules.name)
def test_a_mine_costs_accuracy_in_every_game(rules):
    assert play([(1000, 0), (2000, 0, Kind.MINE)], rules, 1000, 2000)[1].accuracy < 1


def test_a_press_goes_to_the_nearer_of_a_mine_and_a_note():
    notes = [(1000, 0, Kind.MINE), (1060, 0)]
    assert play(notes, STEPMANIA, 1050)[0] == ["marvelous"]
    assert play(notes, STEPMANIA, 1010)[0] == ["mine", "miss"]


def test_a_lane_that_is_not_there_is_refused():
    with pytest.raises(ValueError, match="no lane -1"):
        Judge(make_chart([]), PSYCH).input(0, -1, True)


@st.composite
def tangles(draw):
    """Notes of every kind, stacked and overlapping."""
    notes = []
    for _ in range(draw(st.integers(0, 25))):
        time_ms = draw(st.integers(-5, 40)) * draw(st.sampled_from([0.6, 25, 100 / 3]))
        kind = draw(st.sampled_from(Kind))
        length = draw(st.sampled_from([0, 1, 90, 500, 2000])) * (kind in (Kind.HOLD, Kind.ROLL))
        notes.append((time_ms, draw(st.integers(0, 1)), time_ms + length, kind))
    return make_chart(notes)


@given(tangles())
def test_autoplay_is_perfect_on_any_tangle(chart):
    for rules in ALL_RULES:
        for rate in (0.5, 1, 2):
            score = autoplay(chart, rules, rate=rate)
            assert set(score.outcomes) <= {Outcome.HIT, Outcome.KEPT}
            assert score.accuracy == score.wife3 == 1
            assert score.notes == score.max_combo == Judge(chart, rules).chart.judged


@given(
    tangles(),
    st.sampled_from(ALL_RULES),
    st.lists(st.tuples(st.integers(-200, 1500), st.integers(0, 1), st.booleans()), max_size=40),
)
def test_each_note_is_judged_once_at_any_frame_rate(chart, rules, inputs):
    def run(frames):
        judge, results = Judge(chart, rules), []
        for time_ms, *key in sorted([*inputs, *frames], key=lambda each: each[0]):
            results += judge.input(time_ms, *key) if key else judge.advance(time_ms)
        return judge, results + judge.advance(inf)

    judge, results = run([])
    assert results == run([(time_ms,) for time_ms in range(-300, 4000, 17)])[1]
    assert judge.score.notes == judge.chart.judged
    tails = judge.score.outcomes[Outcome.KEPT] + judge.score.outcomes[Outcome.DROPPED]
    assert tails == sum(note.end_ms > note.time_ms for note in judge.chart.notes)
