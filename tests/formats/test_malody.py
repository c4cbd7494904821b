import json
from dataclasses import replace

import pytest
from support import (
    CORPUS,
    FIXTURES,
    edited,
    export,
    make_chart,
    make_song,
    needs_corpus,
    parse,
    played,
    read_file,
)

from chartkit.errors import ConvertError, ReadError
from chartkit.model import Detail, Fault, Kind, Meter, Pause, Sound, TempoChange, TempoMap

SAMPLE = (FIXTURES / "formats" / "sample.mc").read_text(encoding="utf-8")
SONG = {"beat": [0, 0, 1], "sound": "a.ogg", "type": 1}


def mc(*notes, **parts):
    meta = {"mode": 0, "mode_ext": {"column": 4}}
    root = {"meta": meta, "time": [{"beat": [0, 0, 1], "bpm": 120}], "note": notes, **parts}
    return parse("a.mc", json.dumps(root))


def tap(beat, column=0):
    return {"beat": beat, "column": column}


def written(song, **options):
    return json.loads(export(song, "malody", **options).text)


def test_sample():
    song = parse("a.mc", SAMPLE)
    chart = song.charts[0]
    assert (song.title, song.title_roman, song.audio) == ("彗星", "Suisei", "song.ogg")
    assert (chart.name, chart.level, chart.keys) == ("4K Hard Lv.12", 12, 4)
    assert chart.tempo.time_of_beat(0) == -308
    assert played(chart) == [(192, 0), (942, 1, 1692), (2292, 2), (4192, 3)]
    assert (chart.notes[2].detail, chart.notes[2].row) == (Detail("kick.wav", 70), 250)
    assert chart.sounds == (Sound(1192, "bell.wav"),)
    assert chart.tempo.change_at(4000)[1:3] == (240, Meter(3))
    assert [chart.scroll.speed_at(t) for t in (0, 1000, 2000, 4000)] == [1, 0.5, 1, 2]
    assert chart.attachment.locate(chart.notes[1]) == "note[1]"
    assert export(song, "qua").losses == {"effects": 1}


def test_beats_need_not_be_reduced_positive_or_in_order():
    song = mc(tap([3, -1, 2]), tap([0, 8, 4]), tap([1, 1, -2]), SONG)
    assert played(song.charts[0]) == [(250, 0), (1000, 0), (1250, 0)]


def test_the_songs_own_beat_counts():
    song = mc({**SONG, "beat": [2, 0, 1], "offset": -100}, tap([4, 0, 1]))
    assert played(song.charts[0]) == [(1100, 0)]


def test_a_keysounded_chart_has_no_song():
    song = mc(SONG, {**SONG, "beat": [1, 0, 1], "sound": "b.ogg"}, tap([4, 0, 1]))
    assert song.audio == ""
    assert song.charts[0].sounds == (Sound(0, "a.ogg"), Sound(500, "b.ogg"))


def test_the_song_stands_out_among_other_sounds():
    song = mc({**SONG, "sound": "clap.wav"}, {**SONG, "offset": 50})
    assert (song.audio, song.charts[0].sounds) == ("a.ogg", (Sound(-50, "clap.wav"),))


@pytest.mark.parametrize(
    ("note", "fault"),
    [
        (tap([1, 0, 1], 4), Fault.LANE_RANGE),
        (tap([1, 0, 1], -1), Fault.LANE_RANGE),
        (tap([1, 0, 0]), Fault.SKIPPED_NOTE),
        (tap([float("nan"), 0, 1]), Fault.SKIPPED_NOTE),
        (tap([10**400, 0, 1]), Fault.SKIPPED_NOTE),
        (tap("abc"), Fault.SKIPPED_NOTE),
        ({"beat": [1, 0, 1]}, Fault.SKIPPED_NOTE),
        (None, Fault.SKIPPED_NOTE),
    ],
)
def test_faulty_notes_are_reported_and_survive_a_rewrite(note, fault):
    song = mc(tap([0, 0, 1]), note, SONG)
    assert [(notice.fault, notice.position) for notice in song.notices] == [(fault, "note[1]")]
    assert len(written(song, shift_ms=5)["note"]) == 3


@pytest.mark.parametrize(
    ("times", "faults"),
    [
        ([], [Fault.NO_TEMPO]),
        ([{"beat": [0, 0, 1], "bpm": 0}], [Fault.BAD_BPM, Fault.NO_TEMPO]),
        ([{"beat": [4, 0, 1], "bpm": 120}], [Fault.LATE_SEED]),
    ],
)
def test_a_missing_seed_is_reported_and_can_be_written(times, faults):
    song = mc(tap([1, 0, 1]), SONG, time=times)
    assert [notice.fault for notice in song.notices] == faults
    root = written(edited(song, tempo=replace(song.charts[0].tempo, seeded=True)))
    assert root["time"] == [{"beat": [0, 0, 1], "bpm": 120}, *times]
    assert root["note"] == [tap([1, 0, 1]), SONG]


def test_a_delay_is_reported():
    song = mc(time=[{"beat": [0, 0, 1], "bpm": 120, "delay": 30}])
    assert [(notice.fault, notice.position) for notice in song.notices] == [
        (Fault.GUESSED, "time[0]")
    ]


def test_a_wrong_type_is_named_by_its_path():
    with pytest.raises(ReadError, match=r"a\.mc:meta\.mode_ext\.column"):
        mc(meta={"mode_ext": {"column": "many"}})


def test_other_modes_load_but_do_not_convert():
    song = mc(tap([1, 0, 1], 7), SONG, meta={"mode": 6, "mode_ext": {"column": 8}})
    assert (song.charts[0].keys, song.charts[0].style, song.audio) == (0, "ring", "a.ogg")
    with pytest.raises(ConvertError, match="Malody ring chart"):
        export(song, "osu")
    assert written(song, shift_ms=-20)["note"] == [tap([1, 0, 1], 7), {**SONG, "offset": 20}]


def test_writing_starts_whole_bars_before_the_audio():
    chart = make_chart([(300, 0), (550, 3, 1300), (1400, 1)], TempoMap.constant(120, 300))
    root = written(make_song(chart, audio="a.ogg"))
    assert root["time"] == [{"beat": [0, 0, 1], "bpm": 120}]
    assert root["note"] == [
        tap([4, 0, 1]),
        {"beat": [4, 1, 2], "endbeat": [6, 0, 1], "column": 3},
        tap([6, 29, 144], 1),  # 0.7 ms from a fifth of a beat.
        {**SONG, "vol": 100, "offset": 1700},
    ]
    assert (root["meta"]["mode"], root["meta"]["mode_ext"]["column"]) == (0, 4)


def test_scroll_effects_hide_tempo_changes_that_the_source_did_not_show():
    tempo = TempoMap((TempoChange(0, 120), TempoChange(384, 240, Meter(7, 8))))
    root = written(make_song(make_chart([(0, 0), (4250, 0)], tempo), audio="a.ogg"))
    assert {"beat": [8, 0, 1], "sign": 3.5} in root["effect"]
    assert {"beat": [8, 0, 1], "scroll": 0.5} in root["effect"]


def test_a_stop_keeps_the_notes_in_sync():
    tempo = TempoMap((TempoChange(0, 120),), stops=(Pause(96, 333),))
    back = export(make_song(make_chart([(1000, 0), (1833, 1)], tempo)), "malody").reread()
    assert [n.time_ms for n in back.charts[0].notes] == pytest.approx([1000, 1833], abs=2)


def test_keysounds_alone_get_no_song_entry():
    chart = make_chart([(500, 0)], sounds=(Sound(250, "bell.wav", 60),))
    assert written(make_song(chart))["note"][1:] == [
        {"beat": [0, 1, 2], "sound": "bell.wav", "vol": 60}
    ]


def test_rewriting_changes_only_what_was_edited():
    song, expected = parse("a.mc", SAMPLE), json.loads(SAMPLE)
    assert export(song, "malody").text == SAMPLE
    first, hold, *rest = song.charts[0].notes
    notes = (first._replace(time_ms=442, end_ms=442), hold.as_kind(Kind.TAP), rest[0])
    expected["note"][0]["beat"] = [1, 1, 2]
    expected["note"][5]["sound"] = "new.ogg"
    del expected["note"][1]["endbeat"], expected["note"][3]
    assert written(replace(edited(song, notes=notes), audio="new.ogg")) == expected


def test_retiming_leaves_the_beats_alone():
    root, before = written(parse("a.mc", SAMPLE), rate=2, shift_ms=4), json.loads(SAMPLE)
    assert [entry["bpm"] for entry in root["time"]] == [240, 480]
    assert root["note"] == [*before["note"][:-1], {**before["note"][-1], "offset": 150}]
    assert (root["effect"], root["extra"]) == (before["effect"], before["extra"])


def test_constant_scroll_keeps_the_other_effects():
    result = export(parse("a.mc", SAMPLE), "malody", scroll="constant")
    assert {"beat": [4, 0, 1], "hs": 2} in json.loads(result.text)["effect"]
    assert not result.reread().charts[0].scroll.speeds


@needs_corpus
def test_a_real_chart_has_the_times_that_its_beats_give():
    path = CORPUS / "malody" / "key4-plain.mc"
    root = json.loads(path.read_bytes())
    beat_ms = 60_000 / root["time"][0]["bpm"]
    beats = sorted(
        n["beat"][0] + n["beat"][1] / n["beat"][2] for n in root["note"] if "column" in n
    )
    times = [note.time_ms for note in read_file(path).charts[0].notes]
    assert times == pytest.approx([beat * beat_ms - 308 for beat in beats])


def test_a_rated_copy_of_a_chart_with_no_tempo_gains_one():
    root = written(mc(tap([1, 0, 1]), SONG, time=[]), rate=2)
    assert (root["time"], root["note"][0]) == ([{"beat": [0, 0, 1], "bpm": 240}], tap([1, 0, 1]))


def test_sounds_are_kept_in_sync_like_notes():
    tempo = TempoMap((TempoChange(0, 120),), stops=(Pause(48, 333),))
    chart = make_chart([(0, 0), (4333, 0)], tempo, sounds=(Sound(1333, "a.wav"),))
    (sound,) = export(make_song(chart), "malody").reread().charts[0].sounds
    assert sound.time_ms == pytest.approx(1333, abs=2)
