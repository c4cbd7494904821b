import re
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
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

from chartkit.documents.source import Source
from chartkit.errors import ConvertError, ReadError
from chartkit.formats.registry import format_named
from chartkit.model import (
    Detail,
    Fault,
    Kind,
    Meter,
    Pause,
    ScrollTrack,
    Sound,
    Speed,
    TempoChange,
    TempoMap,
    Zoom,
)
from chartkit.timing.scroll import track_from_factors

SAMPLE = (FIXTURES / "formats" / "sample.bms").read_text()


def bms(*lines, name="a.bms"):
    return parse(name, "\n".join(["#BPM 120", *lines]))


def notes(*lines, **options):
    return played(bms(*lines, **options).charts[0])


def lines_of(song, **options):
    return export(song, "bms", **options).text.splitlines()


def objects_by_the_book(text):
    """`(time_ms, channel, id)` in exact fractions, for files with no random blocks."""
    table = {
        key.upper(): value for key, value in re.findall(r"(?im)^#(BPM\w*|STOP\w+) +(\S+)", text)
    }
    data = re.findall(r"(?m)^#(\d{3})(\w\w):(\S+)", text)
    beats = {int(measure): 4 * Fraction(value) for measure, kind, value in data if kind == "02"}
    starts = [0]
    for measure in range(1000):
        starts.append(starts[-1] + beats.get(measure, 4))
    events = []
    for measure, channel, line in data:
        ids, order = re.findall("..", line), {"03": 0, "08": 0, "09": 2}.get(channel, 1)
        for at, key in enumerate(ids):
            if key != "00" and channel != "02":
                beat = starts[int(measure)] + beats.get(int(measure), 4) * Fraction(at, len(ids))
                events.append((beat, order, channel, key))
    found, now, last, bpm = [], 0, 0, Fraction(table["BPM"])
    for beat, _, channel, key in sorted(events, key=lambda event: event[:2]):
        now, last = now + (beat - last) * 60_000 / bpm, beat
        if channel in ("03", "08"):
            bpm = Fraction(int(key, 16) if channel == "03" else table["BPM" + key])
        elif channel == "09":
            now += Fraction(table["STOP" + key]) / 48 * 60_000 / bpm
        else:
            found.append((float(now), channel, key))
    return found


def test_sample():
    song = parse("a.bms", SAMPLE)
    chart = song.charts[0]
    assert (song.title, chart.name, chart.level, chart.creator) == ("Comet", "HYPER", 7, "chartkit")
    assert (chart.keys, chart.scratch, song.audio, song.background) == (8, True, "", "stage.png")
    last_ms = round(4750 + 120_000 / 90.5, 3)
    assert played(chart) == [
        (0, 1),
        (1000, 0),
        (2000, 2, 2500),
        (3000, 6, 3500),
        (4000, 3),
        (4250, 7),
        (last_ms, 3),
    ]
    assert [note.detail for note in chart.notes[:2]] == [
        Detail("kick.wav"),
        Detail("drums/bell.wav"),
    ]
    assert (chart.notes[4].kind, chart.notes[4].detail) == (Kind.MINE, None)
    assert chart.sounds == (Sound(0, "pad.wav"),)
    assert [chart.tempo.change_at(t).meter for t in (0, 2000, 3000)] == [Meter(), Meter(2), Meter()]
    assert [chart.scroll.speed_at(t) for t in (0, 3100, 3600, 4300)] == [1, 2, 0, 1]
    assert SAMPLE.splitlines()[chart.attachment.locate(chart.notes[1]) - 1] == "#00016:0002"
    assert [notice.fault for notice in song.notices] == [Fault.GUESSED]
    assert export(song, "qua").losses == {"video": 1, "random": 1}


def test_a_stop_is_in_48ths_of_a_beat():
    assert notes("#BPM 60", "#STOP11 96", "#00111:01000200", "#00109:00110000") == [
        (4000, 1),
        (8000, 1),
    ]


def test_a_stop_follows_the_note_and_the_bpm_change_of_its_position():
    lines = ("#STOP01 -48", "#00002:0.5", "#00009:01", "#00003:3C", "#00011:0101")
    assert notes(*lines) == [(0, 1), (2000, 1)]


@pytest.mark.parametrize(
    ("first", "second", "time_ms"), [("03:3C", "08:01", 1000), ("08:01", "03:3C", 4000)]
)
def test_of_two_bpm_channels_the_later_line_counts(first, second, time_ms):
    assert notes("#bpm01 240", f"#000{first}", f"#000{second}", "#00111:01") == [(time_ms, 1)]


def test_lines_merge_and_the_later_object_wins():
    song = bms("#WAV0a a.wav", "#00011:010001", "  #00011:0A0001000", "#00011:00")
    assert played(song.charts[0]) == [(0, 1), (1000, 1), (1333.333, 1)]
    assert song.charts[0].notes[0].detail == Detail("a.wav")


def test_base_62_tells_letter_cases_apart():
    chart = bms("#WAVaa a.wav", "#WAVAA b.wav", "#BASE 62", "#00011:aaAA").charts[0]
    assert [note.detail.sample for note in chart.notes] == ["a.wav", "b.wav"]


@pytest.mark.parametrize(
    ("name", "header", "channels", "keys"),
    [
        ("a.bme", "", "16 11 12 13 14 15", 6),
        ("a.bms", "", "16 11 12 13 14 15 18 19", 8),
        ("a.bms", "", "16 11 12 13 14 15 21 22 23 24 25 26", 12),
        ("a.bms", "", "16 11 12 13 14 15 18 19 21 22 23 24 25 28 29 26", 16),
        ("a.PMS", "", "11 12 13 14 15 22 23 24 25", 9),
        ("a.pms", "", "11 12 13 14 15 18 19 16 17", 9),
        ("a.bms", "#4K", "11 12 14 15", 4),
        ("a.bms", "#6k", "11 12 13 15 18 19", 6),
        ("a.bms", "#4K", "16 11 12 13 14 15", 6),
        ("a.bms", "*chartkit lanes=11,12", "16 11 12 13 14 15", 6),
    ],
)
def test_lanes(name, header, channels, keys):
    lines = (f"#{at:03}{channel}:01" for at, channel in enumerate(channels.split()))
    chart = bms(header, *lines, name=name).charts[0]
    assert (chart.keys, [note.lane for note in chart.notes]) == (keys, list(range(keys)))


def test_long_notes_pair_in_time_order():
    assert notes("#00151:01", "#00051:0001", "#00251:0101") == [(1000, 1, 2000), (4000, 1, 5000)]


def test_lntype_2_runs_end_at_the_first_rest():
    assert notes("#LNTYPE 2", "#00051:00010101", "#00151:01000100") == [
        (500, 1, 2500),
        (3000, 1, 3500),
    ]


def test_a_note_inside_a_long_note_becomes_a_sound():
    song = bms("#WAV02 b.wav", "#00051:0101", "#00011:01020000")
    assert (played(song.charts[0]), song.charts[0].sounds) == (
        [(0, 1, 1000)],
        (Sound(500, "b.wav"),),
    )
    assert [notice.fault for notice in song.notices] == [Fault.SKIPPED_NOTE]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("#00051:01", Fault.UNCLOSED_HOLD),
        ("#00011:zz", Fault.ORPHAN_TAIL),
        ("#00011:?!", Fault.UNKNOWN_CELL),
        ("#00017:01", Fault.LANE_RANGE),
        ("#00011 01", Fault.SKIPPED_NOTE),
        ("#00002:nan", Fault.SKIPPED),
        ("#00002:0", Fault.SKIPPED),
        ("#00003:GG", Fault.SKIPPED),
        ("#00008:77", Fault.SKIPPED),
        ("#00008:01", Fault.BAD_BPM),
    ],
)
def test_faults_are_reported_with_their_line(line, fault):
    song = bms("#LNOBJ ZZ", "#BPM01 -5", line, "#00112:01")
    assert [(notice.fault, notice.position) for notice in song.notices] == [(fault, 4)]
    assert played(song.charts[0]) == [(2000, 2)]


@pytest.mark.parametrize(
    ("flow", "lanes"),
    [
        ("RANDOM 2,IF 1,1,ENDIF,IF 2,2,ENDIF,3", [1, 3]),
        ("SETRANDOM 2,IF 1,1,ELSEIF 2,2,ELSE,3,END IF,4", [2, 4]),
        ("RANDOM 2,IF 2,1,RANDOM 2,IF 1,2,ENDIF,3,ENDIF,4", [4]),
        ("RANDOM 2,IF 1,SETRANDOM 2,IF 2,1,ENDIF,ENDRANDOM,2,ENDIF,IF 2,3,ENDIF", [1, 2]),
        ("SETRANDOM 2,IF 2,1,ENDIF,RANDOM 2,IF 2,2,IF 1,3,ENDIF", [1, 3]),
    ],
)
def test_random_blocks_take_the_first_choice(flow, lanes):
    lines = (f"#0001{word}:01" if word.isdigit() else f"#{word}" for word in flow.split(","))
    assert [lane for _, lane in notes(*lines)] == lanes


def test_a_lone_background_sound_is_the_song():
    song = bms("#WAV01 song.ogg", "#00001:0001", "#00111:02")
    assert (song.audio, played(song.charts[0]), song.charts[0].sounds) == (
        "song.ogg",
        [(1000, 1)],
        (),
    )
    assert bms("#WAV01 pad.ogg", "#00001:0001", "#00111:01").audio == ""


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (["#TITLE Comet[7KEY HYPER]"], ("Comet", "", "7KEY HYPER")),
        (["#TITLE Comet -ANOTHER-"], ("Comet", "", "ANOTHER")),
        (["#TITLE Comet (radio edit)", "#DIFFICULTY 3"], ("Comet (radio edit)", "", "Hyper")),
        (["#TITLE Comet [2]", "#SUBTITLE live [a [b]]"], ("Comet [2]", "live", "a [b]")),
        (["#TITLE [Comet]"], ("[Comet]", "", "")),
    ],
)
def test_the_charts_name_is_taken_from_the_title(headers, expected):
    song = bms(*headers)
    assert (song.title, song.subtitle, song.charts[0].name) == expected


def test_charts_of_one_song_share_a_key():
    titles = ("Comet", "COMET [HYPER]", "Comet(14keys)", "Comet -insane-", "Comet-2")
    sources = (Source.of("a.bms", f"#TITLE {title}\n".encode()) for title in titles)
    assert list(map(format_named("bms").song_key, sources)) == ["comet"] * 4 + ["comet-2"]


def test_other_text_is_refused():
    with pytest.raises(ReadError, match="not a BMS chart"):
        parse("a.bms", "hello")


def test_writing_follows_the_games_rules():
    changes = (
        TempoChange(0, 120),
        TempoChange(192, 200, Meter(3)),
        TempoChange(240, 300.5, Meter(3)),
    )
    tempo = TempoMap(changes, 500, stops=(Pause(192, 600),))
    chart = make_chart([(500, 0), (1000, 2, 2000), (3400, 3, Kind.MINE)], tempo)
    chart = replace(chart, scroll=track_from_factors(tempo, chart.end_ms))
    lines = lines_of(make_song(chart, audio="song.ogg"))
    assert {"#BPM 120", "#4K", "#WAV01 song.ogg", "#BPM01 300.5", "#STOP01 96"} < set(lines)
    assert [line for line in lines if re.match(r"#\d{3}", line)] == [
        "#00001:00000001",
        "#00111:02",
        "#00154:00020002",
        "#00202:0.75",
        "#00203:C8",
        "#00208:000100",
        "#00209:01",
        "#002D5:000A00",
        "#00302:0.75",
    ]


@given(
    st.floats(-5000, 5000),
    st.floats(40, 400),
    st.lists(st.integers(0, 20_000), min_size=1, unique=True),
)
def test_notes_are_in_sync_with_the_song_object(start_ms, bpm, times):
    times = sorted(time_ms * 3 - 1000 for time_ms in times)
    tempo = TempoMap((TempoChange(0, bpm),), start_ms, stops=(Pause(48, 700),))
    chart = make_chart([(t, 0) for t in times], tempo, scroll=track_from_factors(tempo, times[-1]))
    result = export(make_song(chart, audio="a.ogg"), "bms")
    found = objects_by_the_book(result.text)
    (song_ms,) = (time_ms for time_ms, channel, _ in found if channel == "01")
    assert [t - song_ms for t, channel, _ in found if channel == "11"] == pytest.approx(
        times, abs=2
    )


@pytest.mark.parametrize("scratch", [False, True])
@pytest.mark.parametrize("keys", range(1, 17))
def test_every_key_count_comes_back(keys, scratch):
    chart = make_chart([(500 * lane, lane) for lane in range(keys)], keys=keys, scratch=scratch)
    result = export(make_song(chart), "bms")
    back = result.reread().charts[0]
    assert (back.keys, back.scratch, played(back)) == (keys, scratch, played(chart))
    assert result.chart_paths[0].endswith(".pms" if keys == 9 else ".bms")
    assert not re.search(r"#\d{3}[12]7:", result.text)


def test_seven_keys_leave_the_turntable_empty():
    text = export(make_song(make_chart([(0, lane) for lane in range(7)], keys=7)), "bms").text
    assert re.findall(r"#0001(\d):", text) == list("1234589")


def test_the_song_and_keysounds_stay_apart():
    chart = make_chart([(500, 0)], sounds=(Sound(0, "a.wav", 50), Sound(0, "b.wav")))
    result = export(make_song(chart, audio="song.ogg"), "bms")
    assert (result.reread().audio, result.losses) == ("song.ogg", {"volumes": 1})
    assert result.reread().charts[0].sounds == (Sound(0, "a.wav"), Sound(0, "b.wav"))
    assert export(make_song(replace(chart, sounds=chart.sounds[:1])), "bms").reread().audio == ""


def test_more_samples_than_base_36_has_ids():
    sounds = tuple(Sound(125 * n, f"{n}.wav") for n in range(4000))
    result = export(make_song(make_chart([(0, 0)], sounds=sounds[:1500])), "bms")
    assert [s.sample for s in result.reread().charts[0].sounds] == [s.sample for s in sounds[:1500]]
    with pytest.raises(ConvertError, match="more #WAV lines"):
        export(make_song(make_chart([(0, 0)], sounds=sounds)), "bms")


def test_a_marathon_shares_measures():
    result = export(make_song(make_chart([(0, 0), (3_000_000, 1)])), "bms")
    assert "#75012:02" in result.text


def test_scroll_speeds_and_zooms_come_back():
    track = ScrollTrack((Speed(0, 1), Speed(1000, -2), Speed(1500, 1)), (Zoom(2000, 3, 1000),))
    result = export(make_song(make_chart([(0, 0), (4000, 0)], scroll=track)), "bms")
    back = result.reread().charts[0].scroll
    assert (back.speed_at(1200), back.zoom_at(1000), back.zoom_at(2500), result.losses) == (
        -2,
        1,
        2,
        {},
    )


@pytest.mark.parametrize(
    ("title", "encoding"),
    [("彗星の夜、表と裏のソナタ", "cp932"), ("혜성", "utf-8-sig"), ("Comète", "utf-8-sig")],
)
def test_shift_jis_is_written_unless_it_would_lose_text(title, encoding):
    result = export(make_song(make_chart([(0, 0)]), title=title), "bms")
    assert f"#TITLE {title}\r\n" in result.files[result.chart_paths[0]].decode(encoding)
    assert result.reread().title == title


def test_a_title_cannot_add_a_command():
    result = export(make_song(make_chart([(0, 0)]), title="a\n#00012:01"), "bms")
    assert result.reread().title == "a #00012:01"


def test_rewriting_changes_only_the_edited_objects():
    song = parse("a.bms", SAMPLE)
    assert lines_of(song) == SAMPLE.splitlines()
    first, _, hold, *rest = song.charts[0].notes
    song = edited(
        song, notes=(first, hold._replace(end_ms=2250), *rest), sounds=(Sound(0, "pad.ogg"),)
    )
    expected = SAMPLE.replace("#00016:0002", "#00016:0000").replace("pad.wav", "pad.ogg")
    expected = expected.replace("#00112:01ZZ", "#00112:01\n#00112:00ZZ0000\n#00112:0000")
    assert lines_of(song) == expected.splitlines()


def test_removing_the_only_note_of_a_lane_keeps_the_key_count():
    song = bms("#00011:01", "#00019:01")
    assert export(edited(song, notes=song.charts[0].notes[:1]), "bms").reread().charts[0].keys == 8


def test_seeding_writes_the_bpm_header():
    song = parse("a.bms", "#TITLE a\n#00011:01\n")
    assert [notice.fault for notice in song.notices] == [Fault.NO_TEMPO]
    seeded = edited(song, tempo=replace(song.charts[0].tempo, seeded=True))
    assert lines_of(seeded) == ["#TITLE a", "#BPM 130", "#00011:01"]


def test_retiming_carries_pictures_hidden_notes_and_headers():
    result = export(parse("a.bms", SAMPLE), "bms", rate=2)
    assert {
        "#TOTAL 300",
        "#BMP01 sky.png",
        "#BPM 240",
        "#TITLE Comet 2x",
        "#SUBTITLE [HYPER]",
    } < set(result.text.splitlines())
    assert {(500, "04", "01"), (1000, "31", "02"), (2000, "D3", "0A")} < set(
        objects_by_the_book(result.text)
    )
    assert result.losses == {"random": 1}


@needs_corpus
@pytest.mark.parametrize(
    "name", ["aleph0.bme", "nc-mx.bme", "nhelv.bme", "searoad.bml", "take.bms"]
)
def test_real_charts_agree_with_exact_arithmetic(name):
    path = CORPUS / "bms" / name
    song, found = read_file(path), objects_by_the_book(path.read_text("latin-1"))
    expected = Counter((round(t, 1), "61234589".index(c[1])) for t, c, _ in found if c[0] in "15")
    points = [(t, n.lane) for n in song.charts[0].notes for t in {n.time_ms, n.end_ms}]
    ours, theirs = (sorted((lane, t) for t, lane in each) for each in (points, expected.elements()))
    assert [t for _, t in ours] == pytest.approx([t for _, t in theirs], abs=0.06)
    (rewritten,) = export(song, "bms").files.values()
    assert rewritten.splitlines() == path.read_bytes().splitlines()


@pytest.mark.parametrize("lines", [("#00011:01", "#00011:02"), ("#00051:0101", "#00011:00010000")])
def test_removing_a_note_does_not_uncover_another(lines):
    song = bms(*lines, "#00112:01")
    back = export(edited(song, notes=song.charts[0].notes[1:]), "bms").reread()
    assert played(back.charts[0]) == [(2000, 2)]


def test_constant_scroll_leaves_no_freeze():
    result = export(parse("a.bms", SAMPLE), "bms", scroll="constant")
    assert ("#STOP" in result.text, "scroll" in result.losses) == (False, False)


def test_a_tempo_change_between_rows_needs_no_scroll_factor():
    song = bms("#BPM01 90000", "#00008:0001000000", "#00103:78", "#00211:01")
    assert "SC:" not in export(song, "bms", rate=2).text


@pytest.mark.parametrize("options", [{}, {"rate": 2}, {"shift_ms": 37}])
def test_an_lnobj_ends_a_note_begun_in_the_long_channel(options):
    song = parse("a.bms", "#BPM 120\n#LNOBJ ZZ\n#00151:01\n#00211:ZZ\n#00351:0101\n")
    assert played(song.charts[0]) == [(2000, 1, 4000), (6000, 1, 7000)]
    assert not song.notices
    assert len(export(song, "bms", **options).reread().charts[0].notes) == 2


@pytest.mark.parametrize("hold", ["#00151:01000100", "#LNOBJ ZZ\n#00111:0100ZZ00"])
def test_a_mine_on_or_inside_a_long_note_is_dropped(hold):
    song = parse("a.bms", f"#BPM 120\n{hold}\n#001D1:0A0A0A0A\n")
    assert [(n.time_ms, n.kind) for n in song.charts[0].notes] == [
        (2000, Kind.HOLD),
        (3500, Kind.MINE),
    ]
    assert export(song, "ssc").losses == {"unreadable-notes": 3}
