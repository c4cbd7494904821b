"""`diff` compares by what is played."""

import json
import random
from dataclasses import replace

import pytest
from faulty import lrc, psych, section
from support import FIXTURES, make_chart, make_song, parse, run, write_tree

import chartkit
from chartkit import Kind, TempoMap


def pattern(seed, count=200):
    chance = random.Random(seed)
    return [(1000 + 250 * step, chance.randrange(4)) for step in range(count)]


NOTES = pattern(1)


def compare(first, second, **options):
    songs = (
        make_song(make_chart(each) if isinstance(each, list) else each) for each in (first, second)
    )
    (pair,) = chartkit.diff(*songs, **options).charts
    return pair


def messages(pair):
    return [difference.message for difference in pair.differences]


def test_each_kind_of_edit_is_named():
    first = [(0, 0), (500, 1), (1000, 2, 1500), (2000, 3), (2500, 0, 3000, Kind.ROLL)]
    second = [(1.5, 0), (520, 1), (1000, 2, 1750), (2000, 1), (2500, 0, 3000)]
    pair = compare([*first, (3500, 1, Kind.MINE)], second)
    assert messages(pair) == [
        "1 note removed", "1 mine removed", "1 note added", "1 note moved",
        "1 hold changed in length", "1 roll became a hold",
    ]  # fmt: skip
    assert pair.differences[3].places == ((500, 1, "20.0 ms later"),)


def test_what_shares_a_place_with_a_note_is_not_taken_for_it():
    first = [(0, 0), (0, 0, Kind.FAKE), (500, 1, 600), (500, 1, 900)]
    pair = compare(first, [(0, 0), (500, 1, 900)])
    assert messages(pair) == ["1 duplicate note removed", "1 fake removed"]


def test_the_tolerance_decides_what_has_moved():
    assert compare([(0, 0), (500, 1)], [(0, 0), (502, 1)]).same
    assert not compare([(0, 0), (500, 1)], [(0, 0), (502, 1)], tolerance_ms=1).same


@pytest.mark.parametrize("offset_ms", [-9, 30, 250, 4000])
def test_a_constant_offset_is_one_difference(offset_ms):
    moved = [(ms + offset_ms, lane) for ms, lane in NOTES]
    tempo = TempoMap.constant(120, offset_ms)
    pair = compare(NOTES, make_chart(moved, tempo))
    assert ([d.kind for d in pair.differences], pair.offset_ms) == (["offset"], offset_ms)
    edited = compare(NOTES, make_chart([*moved[8:90], *moved[91:-5]], tempo))
    assert (messages(edited)[1:], edited.offset_ms) == (["14 notes removed"], offset_ms)


@pytest.mark.parametrize("rate", [1.0002, 1.01, 1 / 1.2])
def test_a_drift_is_one_difference(rate):
    drifted = [(ms * rate, lane) for ms, lane in NOTES]
    pair = compare(NOTES, make_chart(drifted[:-1], TempoMap.constant(120 / rate)))
    assert [difference.kind for difference in pair.differences] == ["drift", "removed"]
    assert pair.rate == pytest.approx(rate)


def test_unrelated_charts_have_no_offset():
    assert {d.kind for d in compare(NOTES, pattern(2)).differences} == {"removed", "added"}


@pytest.mark.parametrize(
    ("tempo", "kind"), [(TempoMap.constant(125), "tempo"), (TempoMap.constant(120, 20), "grid")]
)
def test_the_same_notes_under_other_timing(tempo, kind):
    pair = compare(NOTES, make_chart(NOTES, tempo))
    assert ([difference.kind for difference in pair.differences], pair.same) == ([kind], False)


def test_charts_are_paired_by_their_notes_and_not_their_order_or_names():
    easy, hard, extra = (make_chart(pattern(seed), name=f"n{seed}") for seed in (1, 2, 3))
    songs = (
        make_song(easy, hard),
        make_song(extra, replace(hard, name="x"), replace(easy, name="y")),
    )
    result = chartkit.diff(*songs)
    assert [(c.first, c.second, c.same) for c in result.charts] == [
        ("n1", "y", True), ("n2", "x", True), (None, "n3", False),
    ]  # fmt: skip
    assert [(c.first, c.second) for c in chartkit.diff(*songs, charts=["n2"]).charts] == [
        ("n2", "x")
    ]
    with pytest.raises(chartkit.ChartkitError, match="no chart is called"):
        chartkit.diff(*songs, charts=["n9"])


def test_sides():
    first, swapped, changed = (
        parse(*psych(section((0, 0, 0), (500, 1, 0), (1000, lane, 0), player=player)))
        for lane, player in ((5, True), (5, False), (6, True))
    )
    assert not chartkit.diff(first, swapped).same
    assert not chartkit.diff(first, changed).same
    assert chartkit.diff(first, changed, side="player").same
    eight = make_song(make_chart([(0, 4), (500, 5), (1000, 1)], keys=8))
    assert chartkit.diff(first, eight, side="both").same


def test_lyrics():
    first = parse(*lrc("[00:02.00]two", "[00:03.00]three"))
    edited = parse(*lrc("[00:02.50]two", "[00:04.00]four"))
    kinds = [difference.kind for difference in chartkit.diff(first, edited).lyrics]
    assert kinds == ["lyrics-removed", "lyrics-added", "lyrics-moved"]
    late = parse("a.lrc", "[offset:-300]\n" + lrc("[00:02.00]two", "[00:03.00]three")[1])
    assert "300.0 ms later" in chartkit.diff(first, late).lyrics[0].message
    with pytest.raises(chartkit.ChartkitError, match="no notes"):
        chartkit.diff(first, make_song(make_chart(NOTES)))


@pytest.mark.parametrize("name", ["a.sm", "a.ssc", "a.json", "a.qua", "a.mid"])
def test_a_conversion_plays_the_same(tmp_path, name):
    source = FIXTURES / "demo" / "comet.osu"
    chartkit.convert(source, tmp_path / name)
    result = run("diff", source, tmp_path / name)
    assert (result.exit_code, result.stdout.endswith("play the same.\n")) == (0, True)


def test_one_difficulty_is_not_blamed_for_the_rest_of_its_song(tmp_path):
    song = make_song(make_chart(NOTES), make_chart(pattern(2), name="Easy"))
    chartkit.save(song, tmp_path / "both.sm")
    for name in ("one.osu", "one.sm"):
        chartkit.save(make_song(song.charts[1]), tmp_path / name)
    exits = [
        run("diff", tmp_path / "both.sm", tmp_path / n).exit_code for n in ("one.osu", "one.sm")
    ]
    assert exits == [0, 1]


def test_json(tmp_path):
    files = {
        "a.json": psych(section((0, 0, 0), (500, 1, 0)))[1],
        "b.json": psych(section((0, 0, 0)))[1],
    }
    write_tree(tmp_path, files)
    result = run("diff", tmp_path / "a.json", tmp_path / "b.json", "--json")
    (difference,) = json.loads(result.stdout)["charts"][0]["differences"]
    assert (result.exit_code, difference["kind"], difference["count"]) == (1, "removed", 1)
    assert difference["places"] == [{"time_ms": 500, "lane": 1, "detail": "tap"}]
