import pytest
from support import make_chart

from chartkit import ChartkitError, Side
from chartkit.play import rulesets, wife3


def windows(rules):
    return [rating.window_ms for rating in rules.ratings]


@pytest.mark.parametrize(
    ("error_ms", "name", "points", "weight", "old_weight"),
    [
        (45, "sick", 350, 1, 1),
        (-45.01, "good", 200, 0.67, 0.7),
        (90, "good", 200, 0.67, 0.7),
        (135, "bad", 100, 0.34, 0.4),
        (135.01, "shit", 50, 0, 0),
    ],
)
def test_psych_ratings(error_ms, name, points, weight, old_weight):
    assert rulesets.psych().rating(error_ms)[:3] == (name, points, weight)
    for engine in ("0.6", "js"):
        assert rulesets.psych(engine=engine).rating(error_ms)[:3] == (name, points, old_weight)


def test_only_js_engine_has_perfect():
    assert rulesets.psych(engine="js").rating(15)[:3] == ("perfect", 500, 1)
    assert rulesets.psych(engine="js").rating(15.01).name == "sick"
    assert rulesets.psych().rating(15).name == "sick"


@pytest.mark.parametrize(
    ("rules", "safe_ms", "scale"),
    [
        (rulesets.psych(), 166.667, 0.925926),
        (rulesets.psych(engine="js"), 166, 0.922222),
        (rulesets.psych(safe_frames=12), 200, 1.111111),
    ],
)
def test_safe_frames_set_the_time_scale_but_not_the_windows(rules, safe_ms, scale):
    assert rules.reach_ms == pytest.approx(safe_ms, abs=1e-3)
    assert rules.wife.scale == pytest.approx(scale, abs=1e-6)
    assert windows(rules)[-4:-1] == [45, 90, 135]


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        (1, [1, 0.994945, 0.787237, 0, -0.217391, -0.608696, -1]),
        (166 / 180, [1, 0.993579, 0.715596, -0.036533, -0.275015, -0.704283, -1]),
    ],
)
def test_funkin_wife3(scale, expected):
    worst = rulesets.psych().wife.miss
    values = [wife3(error_ms, scale, worst) for error_ms in (0, 20, -45, 65, 90, 135, 180)]
    assert values == pytest.approx(expected, abs=1e-6)


def test_etterna_wife3():
    points = [2 * wife3(error_ms) for error_ms in (5, 22.5, 45, 65, 90, 135, 181)]
    assert points == pytest.approx([2, 1.9838, 1.5745, 0, -1.1957, -3.3478, -5.5], abs=1e-4)


def test_osu_windows():
    assert windows(rulesets.osu(8)) == [16.5, 40.5, 73.5, 103.5, 127.5]
    assert windows(rulesets.osu(7.5))[1] == 41.5
    assert rulesets.osu(8).reach_ms == 164.5
    assert [windows(rulesets.osu(od, lazer=True))[0] for od in (0, 5, 10)] == [22.5, 19.5, 13.5]


def test_stepmania_and_etterna_windows():
    assert windows(rulesets.stepmania()) == [22.5, 45, 90, 135, 180]
    assert windows(rulesets.stepmania(7)) == [11.25, 22.5, 45, 67.5, 90]
    assert windows(rulesets.stepmania(1))[-2:] == [202.5, 270]
    assert windows(rulesets.etterna(1))[-2:] == [180, 180]
    assert (rulesets.stepmania(7).mine_ms, rulesets.etterna(7).mine_ms) == (45, 75)
    assert windows(rulesets.itg()) == [23, 44.5, 103.5, 136.5, 181.5]


def test_a_chart_is_judged_by_its_own_game():
    def usual(name, **fields):
        return rulesets.usual(name, make_chart([], **fields)).name

    assert usual("osu", overall_difficulty=6.5) == "osu!mania OD 6.5"
    assert usual("osu", overall_difficulty=99) == "osu!mania OD 10"
    assert usual("ssc") == "StepMania judge 4"
    assert usual("vslice", side=Side.PLAYER) == "Psych"
    assert usual("lrc") == "Karaoke"
    assert rulesets.named(" Etterna:7", make_chart([])).name == "Etterna judge 7"


@pytest.mark.parametrize("text", ["ddr", "osu:x", "osu:nan", "osu:11", "etterna:4.5", "psych:1"])
def test_bad_names(text):
    with pytest.raises(ChartkitError):
        rulesets.named(text, make_chart([]))
