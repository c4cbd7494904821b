from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from smf_bytes import meta, notes, smf, tempo, track_name
from support import (
    CORPUS,
    FIXTURES,
    assert_in_sync,
    edited,
    export,
    make_chart,
    make_song,
    needs_corpus,
    parse,
    patched,
    played,
    read_file,
)

from chartkit import TempoChange
from chartkit.errors import ChartkitError
from chartkit.formats.base import WriteOptions
from chartkit.formats.registry import format_named
from chartkit.model import LABEL, Event, Fault, LyricLine, Lyrics, Meter, Side, TempoMap, Word

SAMPLE = FIXTURES / "formats" / "clonehero" / "notes.chart"


def chart_text(*track, song="Resolution = 192", sync="0 = B 120000", events=""):
    bodies = {"Song": song, "SyncTrack": sync, "Events": events, "ExpertSingle": "\n".join(track)}
    return "".join(f"[{name}]\n{{\n{body}\n}}\n" for name, body in bodies.items())


def read(*track, ini=None, **parts):
    return parse("notes.chart", chart_text(*track, **parts), ini and {"Song.INI": ini})


def guitar(*events, others=(), ini=None):
    data = smf([tempo(0, 500_000)], [track_name("PART GUITAR"), *events], *others, division=480)
    return parse("notes.mid", data, ini and {"song.ini": ini})


def body(text, section):
    lines = text.partition(f"[{section}]\n{{\n")[2].partition("}")[0].splitlines()
    return [line.strip() for line in lines]


def test_the_sample_is_read_by_the_rules_of_the_format():
    song = read_file(SAMPLE)
    lead, bass = song.charts
    assert [(c.style, c.name, c.keys) for c in song.charts] == [
        ("guitar", "Expert", 6),
        ("bass", "Easy", 5),
    ]
    # The hold has a beat at 120 BPM and a beat at 150. Offset and delay are one shift.
    assert played(lead) == [(750, 0), (750, 2), (875, 1), (1250, 5), (1750, 4, 2650)]
    assert played(bass) == [(750, 0, 776.042), (2250, 1)]
    assert lead.tempo.changes[1].meter == Meter(6, 8)
    assert lead.events == (Event(250, LABEL, ("Intro",)), Event(2250, LABEL, ("Verse",)))
    words = (Word(750, "Lan"), Word(1000, "tern "), Word(1250, "light"))
    assert song.lyrics.lines == (LyricLine(750, "Lantern light", words, 1750),)
    assert (song.creator, song.preview_ms, song.audio, song.notices) == (
        "Tester",
        1500,
        "song.ogg",
        (),
    )
    assert export(song, "ssc").losses == {"note-flags": 2, "star-power": 2, "instruments": 1}


@pytest.mark.parametrize(
    ("ini", "time_ms"), [(None, 1500), ("[Song]\nDelay=-40", 460), ("[song]\ndelay = 0", 1500)]
)
def test_delay_replaces_the_offset(ini, time_ms):
    song = read("192 = N 0 0", song="Resolution = 192\nOffset = 1", ini=ini)
    assert played(song.charts[0]) == [(time_ms, 0)]


def test_faults_are_reported_with_their_line():
    song = read(
        "0 = N 0 0", "9 = N x 0", "9 = N 9 0", "junk", sync="0 = B 0\n0 = TS 0\n192 = B 60000"
    )
    assert sorted((n.position, n.fault) for n in song.notices) == [
        (5, Fault.LATE_SEED),
        (7, Fault.BAD_BPM),
        (8, Fault.SKIPPED),
        (18, Fault.SKIPPED_NOTE),
        (19, Fault.LANE_RANGE),
        (20, Fault.SKIPPED),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (chart_text(song="Resolution = 0"), "Resolution"),
        (chart_text(song="Name = x"), "Resolution"),
        (chart_text("0 = N 0 0")[:-3], "cut short"),
        (chart_text("999999999999 = N 0 0"), "past the limit"),
        (chart_text("0 = N 0 0", song="Resolution = 192\nOffset = 1e308"), "past the limit"),
        ("words", "no \\[Song\\]"),
    ],
)
def test_broken_files_name_the_cause(text, cause):
    with pytest.raises(ChartkitError, match=cause):
        parse("notes.chart", text)


def test_a_chart_with_only_drums_says_so_and_can_still_be_rewritten():
    text = chart_text("0 = N 0 0").replace("ExpertSingle", "ExpertDrums")
    assert export(parse("notes.chart", text), "chart").text == text
    with pytest.raises(ChartkitError, match="no five-fret notes, only ExpertDrums"):
        export(parse("notes.chart", text), "osu")


def test_audio_is_found_by_name_and_goes_back_under_those_names():
    files = dict.fromkeys(
        ["Guitar.ogg", "song.mp3", "drums_1.opus", "crowd.ogg", "background.jpg"], b""
    )
    song = parse("notes.chart", chart_text(), files)
    assert (song.audio, song.stems, song.background) == (
        "song.mp3",
        ("Guitar.ogg", "drums_1.opus"),
        "background.jpg",
    )
    plan = format_named("chart").codec.audio_plan(
        replace(song, stems=("Guitar.ogg", "Voices-bf.ogg", "fx.ogg")), WriteOptions("chart")
    )
    assert plan == [
        ("song", ["song.mp3", "fx.ogg"]),
        ("guitar", ["Guitar.ogg"]),
        ("vocals", ["Voices-bf.ogg"]),
    ]


def test_notes_mid_has_difficulties_a_cutoff_and_markers_that_are_no_notes():
    song = guitar(
        *notes((0, 96, 161), (480, 100, 162), (0, 101, 9), (0, 116, 9), (0, 59, 9), (960, 61, 9))
    )
    assert song.format == "chart"
    assert [(c.name, c.keys, played(c)) for c in song.charts] == [
        ("Easy", 5, [(1000, 1)]),
        ("Expert", 5, [(0, 0), (500, 4, 668.75)]),
    ]
    custom = guitar(*notes((0, 96, 120)), ini="[song]\nsustain_cutoff_threshold=100\ndelay=10")
    assert played(custom.charts[0]) == [(10, 0, 135)]


@pytest.mark.parametrize(("pitch", "flags"), [(96, ["120 = N 5 0"]), (98, [])])
def test_in_notes_mid_a_fret_of_the_chord_before_is_strummed(pitch, flags):
    # In a .chart both would be hammer-ons, so the strum needs the flag that flips it.
    text = export(guitar(*notes((0, 96, 9), (0, 97, 9), (120, pitch, 9))), "chart").text
    assert [line for line in body(text, "ExpertSingle") if " N 5" in line] == flags


def test_only_the_first_track_of_notes_mid_sets_the_tempo():
    song = guitar(tempo(0, 500_000), tempo(480, 250_000), *notes((1920, 96, 9)))
    assert played(song.charts[0]) == [(2000, 0)]
    assert [notice.position for notice in song.notices] == ["track 2, tick 480"]
    assert played(export(song, "chart").reread().charts[0]) == [(2000, 0)]


def sysex(tick, difficulty, kind, starts):
    return tick, b"\xf0\x08PS\0\0" + bytes([difficulty, kind, starts, 0xF7])


def test_open_notes_come_from_a_sysex_range_or_an_enabled_pitch():
    ranged = guitar(
        sysex(0, 0xFF, 1, 1), sysex(480, 0xFF, 1, 0), *notes((0, 96, 9), (0, 97, 9), (480, 96, 9))
    )
    enhanced = guitar(meta(0, 1, b"[ENHANCED_OPENS]"), *notes((0, 95, 9), (480, 96, 9)))
    assert played(ranged.charts[0]) == played(enhanced.charts[0]) == [(0, 5), (500, 0)]


def test_notes_mid_becomes_a_chart_with_its_flags_phrases_and_lyrics():
    played_notes = notes((0, 96, 9), (120, 97, 9), (240, 98, 9), (960, 96, 9), (1440, 96, 9))
    markers = notes((240, 102, 9), (960, 101, 9), (1440, 104, 9), (0, 116, 480), (960, 103, 481))
    vocals = [
        track_name("PART VOCALS"),
        meta(0, 1, b"[idle]"),
        meta(480, 5, b"Go="),
        meta(600, 1, b"go^"),
    ]
    labels = [track_name("EVENTS"), meta(0, 1, b"[prc_intro]")]
    song = guitar(*played_notes, *markers, others=(vocals + notes((400, 105, 560)), labels))
    assert [(x.time_ms, x.text, x.end_ms) for x in song.lyrics.lines] == [(500, "Go-go", 1000)]
    result = export(song, "chart")
    assert [
        line for line in body(result.text, "ExpertSingle") if line[-3:] not in ("0 0", "1 0", "2 0")
    ] == [
        "0 = S 2 480",
        "240 = N 5 0",
        "960 = N 5 0",
        "960 = E solo",
        "1440 = N 6 0",
        "1440 = E soloend",
    ]
    assert (result.reread().charts[0].events, result.losses) == (
        (Event(0, LABEL, ("intro",)),),
        {"instruments": 1},
    )


def test_a_repaired_notes_mid_stays_midi():
    song = guitar(*notes((0, 96, 9), (483, 97, 480), (0, 116, 960)), ini="[song]\ndelay=100")
    (chart,) = song.charts
    moved = (chart.notes[1].moved(chart.tempo, 600, 1100),)
    data = patched(replace(song, charts=(replace(chart, notes=moved),)))
    back = parse("notes.mid", data, {"song.ini": "[song]\ndelay=100"})
    assert (played(back.charts[0]), export(back, "osu").losses) == (
        [(600, 1, 1100)],
        {"star-power": 1},
    )


def test_a_written_chart_has_the_games_layout():
    chart = make_chart(
        [(500, 0), (1000, 5, 1250)], keys=6, name="Insane", events=(Event(0, LABEL, ('A "b"',)),)
    )
    result = export(make_song(chart, title='<b>"Hi"; = }'), "chart")
    assert list(result.files) == ["notes.chart", "song.ini"]
    assert result.text.startswith("[Song]\n{\n")
    assert body(result.text, "SyncTrack") == ["0 = TS 4", "0 = B 120000"]
    assert body(result.text, "ExpertSingle") == ["480 = N 0 0", "960 = N 7 240"]
    back = result.reread()
    assert (back.title, back.charts[0].events) == ('<b>"Hi"; = }', chart.events)


@pytest.mark.parametrize(("time_ms", "offset"), [(300, "0"), (-200, "-1.7")])
def test_an_offset_is_written_only_for_notes_before_the_audio(time_ms, offset):
    chart = make_chart([(time_ms, 0)], TempoMap.constant(120, 300))
    assert f"Offset = {offset}" in body(export(make_song(chart), "chart").text, "Song")


def test_further_charts_go_to_further_folders_and_opponents_to_rhythm():
    names = ["Beginner", "Easy", "Medium", "Hard", "Challenge"]
    charts = [make_chart([(500, 0)], name=name, side=Side.PLAYER) for name in names]
    result = export(make_song(*charts, make_chart([(0, 1)], side=Side.OPPONENT)), "chart")
    first, second = (parse("notes.chart", f.files["notes.chart"], f.files) for f in result.folders)
    assert [c.label for c in first.charts] == [
        "guitar Easy",
        "guitar Medium",
        "guitar Hard",
        "guitar Expert",
        "rhythm Expert",
    ]
    assert (second.title, [c.label for c in second.charts]) == ("Comet (2)", ["guitar Expert"])


def test_lyrics_keep_marks_and_a_translation_joins_its_line():
    words = (Word(500, "a- "), Word(750, "b/c"), Word(1000, "=<i>_"))
    lines = (
        LyricLine(500, "a- b/c=<i>_", words, 1500),
        LyricLine(2000, "d"),
        LyricLine(2000, "灯"),
    )
    result = export(make_song(make_chart([(0, 0)]), lyrics=Lyrics(lines)), "chart")
    assert result.reread().lyrics.lines == (lines[0], LyricLine(2000, "d 灯", (), 4000))
    assert result.losses == {"lyric-lines": 1}


def test_writing_back_changes_nothing_or_only_the_edits():
    song, text = read_file(SAMPLE), SAMPLE.read_text()
    assert export(song, "chart").files == {p.name: p.read_bytes() for p in SAMPLE.parent.iterdir()}
    lead, bass = song.charts
    green, _, forced, *rest = lead.notes
    lead = replace(lead, notes=(green, forced.moved(lead.tempo, 1000, 1000), *rest))
    expected = text.replace("  192 = N 2 0\n", "").replace("240 =", "288 =")
    assert patched(replace(song, charts=(lead, bass)), text).decode() == expected


def test_picking_and_retiming_keep_the_ticks_of_everything_else():
    result = export(read_file(SAMPLE), "chart", charts=("guitar",), rate=2, shift_ms=100)
    assert "EasyDoubleBass" not in result.text
    assert "Offset = 0.225" in body(result.text, "Song")
    assert b"delay" not in result.files["song.ini"]
    assert body(result.text, "SyncTrack") == [
        "0 = TS 4",
        "0 = B 240000",
        "768 = TS 6 3",
        "768 = B 300000",
    ]
    for section in ("ExpertSingle", "ExpertDrums", "Events"):
        assert body(result.text, section) == body(SAMPLE.read_text(), section)


def test_a_new_tempo_takes_the_rest_of_the_file_along():
    song = read("192 = N 0 0", "192 = N 6 0", "192 = S 2 192", sync="", events='384 = E "end"')
    slow = make_chart([(500, 0)], TempoMap.constant(60))
    moved = tuple(note._replace(origin=song.charts[0].notes[0].origin) for note in slow.notes)
    text = export(edited(song, tempo=slow.tempo, notes=moved), "chart").text
    assert body(text, "ExpertSingle") == ["240 = N 0 0", "240 = N 6 0", "240 = S 2 240"]
    assert body(text, "Events") == ['480 = E "end"']


def test_seeding_adds_one_line():
    song = read("0 = N 0 0", sync="192 = B 60000")
    seeded = replace(song.charts[0], tempo=replace(song.charts[0].tempo, seeded=True))
    text = export(replace(song, charts=(seeded,)), "chart").text
    assert body(text, "SyncTrack") == ["0 = B 120000", "192 = B 60000"]


@given(
    st.integers(1, 6),
    st.floats(20, 400),
    st.floats(-500, 500),
    st.lists(
        st.tuples(st.floats(-900, 300_000), st.integers(0, 5), st.sampled_from([0, 0, 1, 30, 900])),
        min_size=1,
    ),
)
def test_any_chart_comes_back_with_its_keys_and_notes(keys, bpm, start_ms, drawn):
    drawn = [
        (t, lane % keys, t + length) if length else (t, lane % keys) for t, lane, length in drawn
    ]
    result = export(make_song(make_chart(drawn, TempoMap.constant(bpm, start_ms), keys)), "chart")
    (back,) = result.reread().charts
    assert back.keys == keys
    assert_in_sync(drawn, back)


@needs_corpus
def test_real_charts_are_written_back_as_they_were():
    for path in (CORPUS / "clonehero").glob("[a-t]*.chart"):
        assert export(read_file(path), "chart").text == path.read_text("utf-8-sig")


def test_a_shift_removes_the_delay_wherever_the_ini_has_it():
    song = read("192 = N 0 0", ini="delay = 100\n[song]\nname = A")
    assert played(export(song, "chart", shift_ms=50).reread().charts[0]) == [(650, 0)]


def test_the_hardest_chart_from_another_game_is_expert():
    charts = [make_chart([(500, 0)], name="Easy"), make_chart([(500, 0), (900, 1)], name="Normal")]
    back = export(make_song(*charts), "chart").reread().charts
    assert [(chart.name, len(chart.notes)) for chart in back] == [("Easy", 1), ("Expert", 2)]


@pytest.mark.parametrize(
    ("row", "wanted"),
    [
        (384, ["3840 = TS 3"]),
        (288, ["1920 = TS 2", "2880 = TS 3"]),  # Half way through the second bar.
        (264, ["1920 = TS 3 3", "2640 = TS 3"]),  # Three eighths into it.
        (256, ["3840 = TS 3"]),  # No time signature is a third of a whole note long.
    ],
)
def test_a_time_signature_is_on_a_bar_line(row, wanted):
    tempo = TempoMap((TempoChange(0, 120), TempoChange(row, 120, Meter(3))))
    text = export(make_song(make_chart([(500, 0), (6000, 1)], tempo)), "chart").text
    assert [line for line in body(text, "SyncTrack") if "TS" in line] == ["0 = TS 4", *wanted]


def test_a_song_with_no_title_has_a_name_in_a_new_ini():
    song = replace(read_file(FIXTURES / "formats/clonehero/notes.chart"), title="")
    song = replace(song, attachment=replace(song.attachment, ini=None))
    assert "name = Untitled" in export(song, "chart").files["song.ini"].decode()
