import time
from dataclasses import replace

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import (
    CORPUS,
    FIXTURES,
    export,
    make_chart,
    make_song,
    needs_corpus,
    parse,
    played,
    read_file,
)

from chartkit.documents.source import Source
from chartkit.errors import ReadError
from chartkit.formats.registry import format_named
from chartkit.model import (
    LABEL,
    Detail,
    Event,
    Fault,
    Kind,
    Meter,
    ScrollTrack,
    Sound,
    Speed,
    TempoChange,
    TempoMap,
    Zoom,
)
from chartkit.model.compare import scroll_differences

SAMPLE = (FIXTURES / "formats" / "sample.qua").read_text()
TWO_TEMPOS = "TimingPoints: [{Bpm: 120}, {StartTime: 8000, Bpm: 240}]\n"


class Loader(yaml.CSafeLoader):
    """YAML as any other program reads it, with the one tag that the game uses."""


Loader.add_constructor(
    "!ScrollGroup", lambda loader, node: loader.construct_mapping(node, deep=True)
)


def written(song, **options):
    return yaml.load(export(song, "qua", **options).text, Loader)


def qua(body="", notes="[{StartTime: 10000, Lane: 1}]", mode="Keys4"):
    return parse("a.qua", f"AudioFile: a.mp3\nMode: {mode}\n{body}HitObjects: {notes}\n")


def speeds(song, *times):
    return [song.charts[0].scroll.speed_at(time_ms) for time_ms in times]


def edited(song, notes):
    return replace(song, charts=(replace(song.charts[0], notes=tuple(notes)),))


def test_sample():
    song = parse("a.qua", SAMPLE)
    chart = song.charts[0]
    assert (song.title, song.tags, song.preview_ms) == ("1.10", ("night", "paper lanterns"), 1500)
    assert (chart.name, chart.keys, chart.scratch) == ("Hard: no mercy", 5, True)
    assert played(chart) == [(0, 1), (500, 2, 1500), (1000, 0), (2000, 3), (3000, 4)]
    assert [note.detail for note in chart.notes[1:3]] == [Detail(hit_sound=10), Detail("kick.wav")]
    assert chart.notes[3].kind is Kind.MINE
    assert chart.sounds == (Sound(250, "bell.wav", 60),)
    assert chart.events == (Event(2000, LABEL, ("Chorus",)),)
    assert chart.tempo.change_at(2000)[1:3] == (180, Meter(3))
    assert speeds(song, 0, 1100, 1300, 2500) == [1, 0, 2, 1]
    assert [chart.scroll.zoom_at(t) for t in (1000, 2500, 4000)] == [1, 0.75, 0.5]
    assert SAMPLE.splitlines()[chart.attachment.locate(chart.notes[1]) - 1] == "- StartTime: 500"
    assert not song.notices


def test_other_formats_name_what_only_quaver_holds():
    losses = export(parse("a.qua", SAMPLE), "osu").losses
    assert (losses["scroll-groups"], losses["keysounds"], losses["long-mines"]) == (1, 1, 1)


@pytest.mark.parametrize(("mode", "keys"), [("Keys10", 10), (1, 4), (2, 7), (3, 1), (7, 6), (9, 9)])
def test_modes(mode, keys):
    assert qua(mode=mode).charts[0].keys == keys


def test_speed_follows_bpm_and_each_timing_point_resets_the_multiplier():
    svs = (
        "SliderVelocities: [{StartTime: 4000, Multiplier: 3}, {StartTime: 9000, Multiplier: -1}]\n"
    )
    song = qua(f"InitialScrollVelocity: 7\n{TWO_TEMPOS}{svs}")
    assert speeds(song, -500, 5000, 8500, 9500) == [1, 3, 2, -2]


def test_the_last_of_tied_points_counts_and_the_first_speed_extends_backwards():
    points = "TimingPoints: [{Bpm: 60}, {Bpm: 120}]\n"
    song = qua(points + "SliderVelocities: [{Multiplier: 5}, {Multiplier: 2}]\n")
    assert (song.charts[0].tempo.bpm_at(0), speeds(song, -100, 100)) == (120, [2, 2])
    assert [notice.fault for notice in song.notices] == [Fault.TIED_TIMING] * 2


def test_normalised_speed_ignores_bpm_and_starts_at_zero_unless_told():
    svs = "[{StartTime: 100, Multiplier: 1E-01}, {StartTime: 9000, Multiplier: .nan}]"
    song = qua(f"BPMDoesNotAffectScrollVelocity: true\n{TWO_TEMPOS}SliderVelocities: {svs}\n")
    assert speeds(song, 0, 200, 8500, 9500) == [0, 0.1, 0.1, 0]


@pytest.mark.parametrize(("bpm", "speed"), [(".inf", 128), ("Infinity", 128), ("0", 0)])
def test_extreme_bpms_are_only_scroll_effects(bpm, speed):
    song = qua(f"TimingPoints: [{{Bpm: 120}}, {{StartTime: 9000, Bpm: {bpm}}}]\n")
    assert speeds(song, 9500) == [pytest.approx(speed)]
    assert song.charts[0].tempo.bpm_at(9500) == 120


def test_global_group_moves_every_note():
    group = "$Global: !ScrollGroup {ScrollVelocities: [{StartTime: 50, Multiplier: 4}]}"
    assert speeds(qua(f"{TWO_TEMPOS}TimingGroups:\n  {group}\n"), 0, 60) == [1, 4]


@pytest.mark.parametrize(
    ("note", "fault", "count"),
    [
        ("{Lane: 5}", Fault.LANE_RANGE, 0),
        ("{}", Fault.LANE_RANGE, 0),
        ("{StartTime: 10.5, Lane: 1}", Fault.REFUSED, 1),
        ("{StartTime: 10, EndTime: 10, Lane: 1}", Fault.REFUSED, 1),
        ("{Lane: 1, KeySounds: [{Sample: 3}]}", Fault.REFUSED, 1),
    ],
)
def test_faulty_notes_are_reported_with_their_line(note, fault, count):
    song = qua(TWO_TEMPOS, f"\n- {note}")
    assert [(notice.fault, notice.position) for notice in song.notices] == [(fault, 5)]
    assert len(song.charts[0].notes) == count


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title: x\n", "Mode must be Keys1 to Keys10, not missing"),
        ("Title: x\nMode: Keys11\n", "a.qua:2: Mode must be"),
        ("Mode: Keys4\nHitObjects:\n- Lane: left\n", "a.qua:3: Lane must be a number, not left"),
        ("Mode: Keys4\nHitObjects:\n- StartTime: 1e308\n", "fits in 32 bits"),
        ("Mode: Keys4\nHitObjects: 3\n", "a.qua:2: HitObjects must be a list"),
        ("Mode: Keys4\nTitle: a: b\n", "a.qua:2: broken YAML"),
        ("Mode: Keys4\nTitle: a\x01\n", "a.qua:2: .* control character"),
        ("Mode: Keys4\nTitle: &a [*a]\n", "nothing is called"),
        ("Mode: Keys4\nx: " + "[" * 40 + "]" * 40, "nested too deeply"),
        ("Mode: Keys4\nx: " + "[" * 100_000, "nest"),
        (BOMB, "aliases repeat too much"),
        ("just words", "not a Quaver chart"),
    ],
    ids=lambda value: value[:30],
)
def test_errors(text, message):
    with pytest.raises(ReadError, match=message):
        parse("a.qua", text)


def test_aliases_as_the_game_writes_them():
    song = qua(TWO_TEMPOS, "\n- {Lane: 1, KeySounds: &o0 []}\n- {Lane: 2, KeySounds: *o0}")
    kept = written(edited(song, song.charts[0].notes[1:]))
    assert kept["HitObjects"] == [{"Lane": 2, "KeySounds": []}]


def test_writing_follows_the_games_rules():
    tempo = TempoMap((TempoChange(0, 120), TempoChange(192, 240, Meter(3))), 100)
    notes = [(100.4, 0), (599.6, 1, 1100), (2100, 7, Kind.MINE)]
    root = written(make_song(make_chart(notes, tempo, keys=8, scratch=True), audio="a.ogg"))
    assert (root["Mode"], root["HasScratchKey"], root["QuaVersion"]) == ("Keys7", True, 1)
    assert (root["BPMDoesNotAffectScrollVelocity"], root["InitialScrollVelocity"]) == (True, 1)
    assert root["TimingPoints"] == [
        {"StartTime": 100, "Bpm": 120},
        {"StartTime": 2100, "Bpm": 240, "Signature": "Triple"},
    ]
    assert root["HitObjects"] == [
        {"StartTime": 100, "Lane": 8},
        {"StartTime": 600, "Lane": 1, "EndTime": 1100},
        {"StartTime": 2100, "Lane": 7, "Type": "Mine"},
    ]
    assert all(type(note["StartTime"]) is int for note in root["HitObjects"])


def test_a_silent_keysound_does_not_become_a_loud_one():
    root = written(make_song(make_chart([(0, 0)], sounds=(Sound(5, "a.wav", 0),))))
    assert root["SoundEffects"] == [{"StartTime": 5, "Sample": 1, "Volume": 1}]
    assert (root["AudioFile"], root["CustomAudioSamples"]) == ("virtual", [{"Path": "a.wav"}])


def test_a_hold_that_ends_before_the_audio_becomes_a_tap():
    result = export(make_song(make_chart([(-900, 0, -400), (-300, 1, 200)])), "qua")
    assert played(result.reread().charts[0]) == [(-900, 0), (-300, 1, 200)]
    assert result.losses == {"early-holds": 1}


def test_leaps_keep_their_distance_in_32_bit_times():
    track = ScrollTrack((Speed(0, 1), Speed(300_000.001, 1e5), Speed(300_000.003, 1)))
    back = export(make_song(make_chart([(0, 0), (301_000, 0)], scroll=track)), "qua").reread()
    first, second = back.charts[0].scroll.speeds[1:]
    assert second.time_ms - first.time_ms == 1 / 32
    assert back.charts[0].scroll.distance(301_000, 0) == pytest.approx(301_200, abs=0.1)


def test_zooms_become_speed_factors():
    track = ScrollTrack(zooms=(Zoom(1000, 2, 500), Zoom(3000, 1)))
    root = written(make_song(make_chart([(0, 0)], scroll=track)))
    points = [tuple(point.values()) for point in root["ScrollSpeedFactors"]]
    assert points == [(1000, 1), (1500, 2), (2999, 2), (3000, 1)]


@given(st.text(min_size=1) | st.sampled_from(["no", "1.10", "~", "null", "a: b", "- x", "#1"]))
def test_any_text_stays_text(text):
    result = export(make_song(make_chart([(0, 0)]), artist=text), "qua")
    assert yaml.load(result.text, Loader)["Artist"] == result.reread().artist == text


def test_rewriting_changes_only_the_edited_notes():
    source = SAMPLE.replace("- Lane: 1\n", "- Lane: 1  # opening\n")
    song = parse("a.qua", source)
    assert export(song, "qua").text == source
    first, hold, *rest = song.charts[0].notes
    text = export(edited(song, [first, hold._replace(end_ms=1250), *rest[:-1]]), "qua").text
    last = "- StartTime: 3000\n  Lane: 4\n  KeySounds: []\n  TimingGroup: slow\n"
    assert text == source.replace("EndTime: 1500", "EndTime: 1250").replace(last, "")


def test_rewriting_keeps_an_indented_list_indented():
    song = qua(TWO_TEMPOS, "\n  - Lane: 1\n  - Lane: 2")
    first, second = song.charts[0].notes
    text = export(edited(song, [first, second._replace(lane=3)]), "qua").text
    assert text.endswith("\n  - Lane: 1\n  - Lane: 4\n    StartTime: 0\n")


def test_retiming_moves_what_only_the_file_holds():
    result = export(parse("a.qua", SAMPLE), "qua", rate=2, shift_ms=10)
    root = yaml.load(result.text, Loader)
    assert root["TimingPoints"][1] == {
        "StartTime": 1010,
        "Bpm": 360,
        "Signature": "Triple",
        "Hidden": True,
    }
    assert root["TimingGroups"]["slow"]["ScrollVelocities"][0]["StartTime"] == 1260
    assert (root["HitObjects"][3]["EndTime"], root["Bookmarks"][0]["StartTime"]) == (1110, 1010)
    assert len(root["HitObjects"][2]["KeySounds"]) == 2
    assert "slow: !ScrollGroup" in result.text
    assert not result.losses


def test_constant_scroll_flattens_the_groups_too():
    root = written(parse("a.qua", SAMPLE), scroll="constant")
    assert (root["SliderVelocities"], root["TimingGroups"]) == (
        [],
        {"slow": {"InitialScrollVelocity": 1}},
    )
    assert "ScrollSpeedFactors" not in root


def test_a_renamed_sample_keeps_its_number():
    song = parse("a.qua", SAMPLE)
    chart = replace(song.charts[0], sounds=(Sound(250, "bell.ogg", 60),))
    text = export(replace(song, charts=(chart,)), "qua").text
    assert text == SAMPLE.replace("bell.wav", "bell.ogg")


def test_seeding_writes_a_timing_point():
    song = qua()
    assert [notice.fault for notice in song.notices] == [Fault.NO_TEMPO]
    chart = replace(song.charts[0], tempo=replace(song.charts[0].tempo, seeded=True))
    assert written(replace(song, charts=(chart,)))["TimingPoints"] == [{"StartTime": 0, "Bpm": 120}]


def test_difficulties_of_a_set_share_a_key():
    def key(text):
        return format_named("qua").song_key(Source.of("a.qua", text.encode()))

    assert key(SAMPLE) == key(SAMPLE.replace("Hard", "Easy").replace("1.10", "'1.10'"))
    assert key(SAMPLE) != key(SAMPLE.replace("1.10", "Other"))


def test_a_large_file_reads_quickly():
    points = "".join(
        f"- StartTime: {n * 3.015625}\n  Multiplier: {n % 7 + 0.123456789}\n" for n in range(48_000)
    )
    text = f"Mode: Keys4\n{TWO_TEMPOS}SliderVelocities:\n{points}HitObjects:\n- Lane: 1\n"
    started = time.process_time()
    chart = parse("a.qua", text).charts[0]
    assert time.process_time() - started < 3  # About 0.6 s; the rest is for slow machines.
    assert len(text) > 2_300_000
    assert len(chart.scroll.speeds) >= 48_000


def assert_same_play(ours, theirs):
    assert played(ours) == played(theirs)
    assert not scroll_differences(ours.scroll, theirs.scroll, ours.notes[0].time_ms, ours.end_ms)
    sounds = (
        [(n.time_ms, n.lane, n.detail[:2]) for n in c.notes if n.detail and n.detail.sample]
        for c in (ours, theirs)
    )
    assert sorted(next(sounds)) == sorted(next(sounds))


@needs_corpus
@pytest.mark.parametrize("name", ["backbeat-maniac-4k", "megalovania-keysounds-7k"])
def test_quavers_own_conversions_agree_with_ours(name):
    osu, theirs = read_file(CORPUS / f"osu/{name}.osu"), read_file(CORPUS / f"quaver/{name}.qua")
    assert_same_play(export(osu, "qua").reread().charts[0], theirs.charts[0])
    assert_same_play(export(theirs, "osu").reread().charts[0], osu.charts[0])


@needs_corpus
def test_quavers_own_normalisation_agrees_with_ours():
    raw, normalised = (
        read_file(CORPUS / f"quaver/sv-cheat-{n}.qua") for n in ("raw", "normalized")
    )
    ours, theirs = (song.charts[0].scroll.speeds[1:] for song in (raw, normalised))
    assert [point.time_ms for point in ours] == [point.time_ms for point in theirs]
    assert [point.speed for point in ours] == pytest.approx([p.speed for p in theirs], rel=1e-5)
