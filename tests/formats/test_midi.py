"""Files are built byte by byte, and what chartkit writes is read with mido alone."""

import struct
from dataclasses import replace
from io import BytesIO
from itertools import pairwise

import mido
import pytest
from hypothesis import given
from hypothesis import strategies as st
from smf_bytes import meta, notes, smf, tempo, track, track_name
from support import (
    CORPUS,
    FIXTURES,
    assert_in_sync,
    export,
    make_chart,
    make_song,
    needs_corpus,
    parse,
    patched,
    played,
    read_file,
)

from chartkit.errors import ChartkitError
from chartkit.model import (
    CAMERA,
    LABEL,
    Event,
    Fault,
    Kind,
    LyricLine,
    Lyrics,
    Meter,
    Side,
    TempoChange,
    TempoMap,
    Word,
)

TUNE = notes((0, 60, 24), (96, 62, 24), (192, 64, 24))


def read(*tracks, name="a.mid", division=96, kind=1, **options):
    return parse(name, smf(*tracks, division=division, kind=kind), **options)


def starts(song):
    return [round(note.time_ms, 3) for note in song.charts[0].notes]


def heard(data):
    """When each note starts as a DAW would play the file, in ms."""
    now, found = 0, []
    for message in mido.MidiFile(file=BytesIO(data), clip=True):
        now += message.time * 1000
        if message.type == "note_on" and message.velocity:
            found.append(now)
    return found


def sung(song):
    return [(round(line.time_ms), line.text) for line in song.lyrics.lines]


def test_tempo_comes_from_every_track_and_a_late_one_is_a_missing_seed():
    song = read(TUNE, [tempo(96, 250_000), meta(96, 0x58, b"\x06\x03\x18\x08")])
    assert starts(song) == [0, 500, 750]
    assert song.charts[0].tempo.changes == (TempoChange(0, 120), TempoChange(48, 240, Meter(6, 8)))
    assert not song.charts[0].tempo.seeded
    assert Fault.LATE_SEED in {notice.fault for notice in song.notices}


def test_the_bpm_is_the_one_typed_and_the_times_are_the_files():
    song = read([tempo(0, 342_857), *notes((96_000, 60, 1))])
    assert (song.charts[0].tempo.changes[0].bpm, starts(song)) == (175, [342_857])


@pytest.mark.parametrize(
    "event",
    [
        b"\xff\x08\x02hi",  # mido drops the delta of a meta event that it does not know.
        b"\xff\x59\x02\x63\x07",  # No such key signature.
        b"\xff\x51\x01\x07",
        b"\xff\x51\x03\0\0\0",
        b"\xff\x58\x04\x00\xff\x18\x08",
        b"\xff\x54\x00",
        b"\xf0\x03\x50\xff\xf7",
        b"\xb0\x07\xff",
    ],
)
def test_events_that_mido_trips_on_move_no_note_and_are_written_back(event):
    song = read([*TUNE, (48, event)])
    assert starts(song) == [0, 500, 1000]
    assert event.replace(b"\x07\xff", b"\x07\x7f") in patched(replace(song, title="New"))


def test_running_status_goes_on_after_sysex_and_velocity_zero_is_an_off():
    events = [
        (0, b"\x90\x3c\x40"),
        (0, b"\xf0\x01\xf7"),
        (192, b"\x3c\x00"),
        (288, b"\x3e\x40"),
        (290, b"\x3e\x00"),
    ]
    assert played(read(events).charts[0]) == [(0, 0, 1000), (1500, 1)]


@pytest.mark.parametrize(
    "data",
    [
        smf(TUNE)[:14] + b"Junk\0\0\0\2hi" + track(TUNE),
        b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + smf(TUNE),
        smf(TUNE) + b"\0\x1a\x1a",
        smf([], [])[:14] + b"MTrk\0\0\0\x09\0\xff\x2f\0" + track(TUNE),
        smf(TUNE)[:18] + b"\0\0\0\x05" + track(TUNE)[8:],
    ],
    ids=["unknown chunk", "RIFF", "padding", "length too long", "length too short"],
)
def test_odd_containers_give_the_same_notes(data):
    assert starts(parse("a.mid", data)) == [0, 500, 1000]


@pytest.mark.parametrize(("frames", "second"), [(25, 96), (29, 80.08)])
def test_smpte_ticks_count_time_whatever_the_tempo(frames, second):
    division = struct.unpack(">H", struct.pack(">bB", -frames, 40))[0]
    song = read([tempo(0, 400_000), *TUNE], division=division)
    assert (starts(song)[1], song.charts[0].tempo.changes[0].bpm) == (second, 150)


def test_type_2_sequences_keep_their_own_tempo():
    tracks = [tempo(0, 250_000), *TUNE], [tempo(0, 1_000_000), *TUNE]
    assert starts(read(*tracks, kind=2, tracks=("1",))) == [0, 250, 500]
    with pytest.raises(ChartkitError, match="separate pieces"):
        read(*tracks, kind=2, tracks=("1", "2"))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (smf(TUNE)[:-6], "cut short"),
        (smf(TUNE, TUNE)[: len(smf(TUNE)) + 3], "cut short"),
        (smf(TUNE)[:10], "cut short"),
        (smf(TUNE, division=0), "0 ticks a beat"),
        (smf([(0, b"\x3c\x40")]), "no status"),
        (smf([]), "no notes and no lyrics"),
        (smf(notes((0x0FFFFFF0, 60, 1)), division=1), "past the limit"),
    ],
)
def test_broken_files_name_the_cause(data, cause):
    with pytest.raises(ChartkitError, match=cause):
        parse("a.mid", data)


def test_overlapping_notes_of_one_pitch_and_one_that_never_ends():
    events = [track_name("X [4K]"), *notes((0, 60, 200), (192, 60, 192)), (480, b"\x90\x3d\x64")]
    song = read([tempo(0, 500_000)], events)
    assert played(song.charts[0]) == [(0, 0, 1000), (1000, 0, 2000), (2500, 1)]
    assert [(n.fault, n.position) for n in song.notices] == [(Fault.GUESSED, "track 2, tick 480")]


def test_sniff_pitches_give_sides_holds_and_cameras():
    song = read(notes((0, 48, 24), (96, 49, 48), (192, 63, 24, 50), (0, 53, 24), (384, 54, 24)))
    assert [(chart.side, played(chart)) for chart in song.charts] == [
        (Side.PLAYER, [(0, 0), (500, 1, 750)]),
        (Side.OPPONENT, [(1000, 3, 1125)]),
    ]
    assert song.charts[0].events == (
        Event(0, CAMERA, ("player",)),
        Event(2000, CAMERA, ("opponent",)),
    )


def test_bf_and_en_tracks_shorten_their_holds():
    song = read([track_name("en"), *notes((0, 61, 72))], [track_name("bf"), *notes((96, 63, 96))])
    assert [(chart.side, played(chart)) for chart in song.charts] == [
        (Side.PLAYER, [(500, 3, 900)]),
        (Side.OPPONENT, [(0, 1)]),
    ]


def test_semitones_from_a_c_are_lanes():
    (chart,) = read(
        notes(*((96 * lane, 72 + lane, 24 + 24 * (lane == 4)) for lane in range(5)))
    ).charts
    assert (chart.keys, played(chart)[-2:]) == (5, [(1500, 3), (2000, 4, 2250)])


def test_phase_shift_dance_tracks_have_difficulties_and_kinds():
    keys = notes((0, 60, 1), (0, 97, 1, 100, 1), (96, 98, 1, 100, 2), (192, 99, 96, 100, 3))
    easy, challenge = read([track_name("PART DANCE"), *keys]).charts
    assert (easy.name, challenge.name) == ("Easy", "Challenge")
    assert [note[1:3] for note in challenge.notes] == [
        (1, Kind.MINE),
        (2, Kind.LIFT),
        (3, Kind.ROLL),
    ]


BAND = (
    [track_name("Drums"), *notes(*((24 * n, 80, 1, 100, 9) for n in range(20)))],
    [track_name("Bass"), *notes((0, 36, 24), (48, 38, 24), (96, 40, 24), (144, 41, 24))],
    [track_name("Flute"), *TUNE],
)


def test_plain_music_takes_the_tune_and_names_what_is_left():
    song = read(*BAND)
    assert (song.charts[0].name, played(song.charts[0])) == ("Flute", [(0, 0), (500, 1), (1000, 2)])
    assert "1 Drums, 2 Bass, 3 Flute" in song.notices[-1].message
    assert export(song, "osu").losses == {"other-tracks": 24}


def test_track_and_keys_choose_and_the_choice_is_written_as_a_chart():
    song = read(*BAND, tracks=("bass", "3"), keys=7)
    (chart,) = export(song, "midi").reread().charts
    assert (chart.keys, [lane for _, lane in played(chart)]) == (7, [0, 4, 1, 2, 5, 3, 6])
    with pytest.raises(ChartkitError, match="no track 'harp'"):
        read(*BAND, tracks=("harp",))


@given(
    st.lists(st.tuples(st.integers(0, 600), st.integers(40, 52), st.integers(1, 400)), min_size=1),
    st.integers(1, 7),
)
def test_music_never_collides_and_every_note_is_played_or_counted(drawn, keys):
    song = read(notes(*drawn), keys=keys)
    (chart,) = song.charts
    for lane in range(keys):
        own = [note for note in chart.notes if note.lane == lane]
        assert all(b.time_ms - a.end_ms > 40 for a, b in pairwise(own))
    lost = {loss.kind: loss.count for loss in song.attachment.losses()}
    assert len(chart.notes) + lost["crowded-notes"] == len(drawn)


def test_karaoke_text_gives_title_and_lines():
    texts = ["@KMIDI KARAOKE FILE", "@T小さな灯りの歌", "@TThe Testers"]
    words = ["\\今夜は", "灯りを", "つけて", "/丘の向こうの家まで", "歩いて帰りましょう\0"]
    events = [meta(0, 1, text.encode("cp932")) for text in texts]
    events += [meta(96 * at, 1, word.encode("cp932")) for at, word in enumerate(words)]
    song = read(events, name="a.kar")
    assert (song.title, song.artist, song.charts) == ("小さな灯りの歌", "The Testers", ())
    assert sung(song) == [(0, "今夜は灯りをつけて"), (1500, "丘の向こうの家まで歩いて帰りましょう")]
    assert [word.time_ms for word in song.lyrics.lines[0].words] == [0, 500, 1000]


@pytest.mark.parametrize(
    "middle",
    [
        [(96, b"tern\r")],
        [(96, b"tern"), (100, b"\n")],
        [(96, b"tern/"), (100, b"\0")],
        [(96, b"tern ")],
    ],
)
def test_lyric_lines_end_at_a_break_or_else_at_a_pause(middle):
    events = [meta(tick, 5, text) for tick, text in [(0, b"Lan"), *middle, (960, b"home")]]
    assert sung(read([*events, meta(5, 1, b"a comment")], TUNE)) == [(0, "Lantern"), (5000, "home")]


def test_a_written_file_lines_up_with_the_audio_in_a_daw():
    timing = TempoMap((TempoChange(0, 175), TempoChange(192, 93.7, Meter(7, 8))), start_ms=-83)
    times = [timing.time_at(row) for row in range(24, 20_000, 36)]
    result = export(make_song(make_chart([(t, 1) for t in times], timing)), "midi")
    assert heard(result.files["Comet.mid"]) == pytest.approx(times, abs=2)


def test_charts_read_back_with_their_names_sides_and_short_holds():
    player = make_chart([(0, 0), (20.833, 0), (500, 3, 510.417)], side=Side.PLAYER, level=7.5)
    opponent = make_chart([(250, 8, 2000)], keys=9, name="Näin [4K]", side=Side.OPPONENT)
    player = replace(player, events=(Event(500, LABEL, ("Verse",)),))
    song = make_song(player, opponent, title="PART BASS", audio="a b.ogg")
    back = export(song, "midi").reread()
    assert (back.format, back.title, back.artist, back.audio) == (
        "midi",
        "PART BASS",
        "The Testers",
        "a b.ogg",
    )
    for ours, theirs in zip(song.charts, back.charts, strict=True):
        assert (ours.name, ours.keys, ours.side, ours.level) == (
            theirs.name,
            theirs.keys,
            theirs.side,
            theirs.level,
        )
        assert (played(theirs), theirs.events) == (played(ours), player.events)


def test_charts_that_cannot_share_a_tempo_map_get_a_file_each():
    fast = TempoMap.constant(200)
    other = make_chart([(300, 0)], fast, name="Other", audio="other.ogg")
    assert export(make_song(make_chart([(0, 0)]), other), "midi").chart_paths == [
        "Comet.mid",
        "Comet (2).mid",
    ]


def test_lyrics_keep_words_ends_translations_and_marks():
    lines = (
        LyricLine(500, "/a @b", (Word(500, "/a "), Word(1000, "@b")), 1500),
        LyricLine(500, "\\灯り"),
        LyricLine(2000, "c"),
    )
    song = make_song(make_chart([(0, 0)]), lyrics=Lyrics(lines))
    assert export(song, "midi").reread().lyrics.lines == lines


def test_music_written_back_is_untouched_and_retiming_moves_every_track():
    data = smf([tempo(0, 500_000)], *BAND)
    song = parse("a.mid", data)
    assert export(song, "midi").files["a.mid"] == data
    (moved,) = export(song, "midi", rate=1.25, shift_ms=300).files.values()
    assert heard(moved) == pytest.approx([t / 1.25 + 300 for t in heard(data)], abs=0.01)


def test_seeding_adds_one_event():
    song = read(*BAND)
    seeded = replace(song.charts[0], tempo=replace(song.charts[0].tempo, seeded=True))
    data = patched(replace(song, charts=(seeded,)))
    assert parse("a.mid", data).charts[0].tempo.seeded
    assert heard(data) == heard(smf(*BAND))


def test_edited_notes_change_and_the_other_events_stay():
    events = [
        track_name("X [4K]"),
        (0, b"\xc0\x05"),
        *notes((0, 60, 24, 90), (97, 61, 24), (192, 62, 96), (384, 63, 9)),
    ]
    song = read([], events)
    (chart,) = song.charts
    first, late, hold, _ = chart.notes
    edited = (first, late.moved(chart.tempo, 500, 500), hold.moved(chart.tempo, 1000, 1062.5))
    data = patched(replace(song, charts=(replace(chart, notes=edited),)))
    assert played(parse("a.mid", data).charts[0]) == [(0, 0), (500, 1), (1000, 2, 1062.5)]
    assert b"\xc0\x05\x00\x90\x3c\x5a" in data


@given(
    st.floats(20, 400),
    st.floats(-500, 500),
    st.lists(
        st.tuples(st.floats(0, 30_000), st.integers(0, 5), st.sampled_from([0, 0, 1, 30, 900])),
        min_size=1,
    ),
)
def test_any_chart_passes_the_read_back_check(bpm, start_ms, drawn):
    given_notes = [(t, lane, t + length) if length else (t, lane) for t, lane, length in drawn]
    chart = make_chart(given_notes, TempoMap.constant(bpm, start_ms), keys=6)
    assert_in_sync(given_notes, export(make_song(chart), "midi").reread().charts[0])


def test_the_sample_has_two_sides_and_lyrics():
    song = read_file(FIXTURES / "formats" / "lantern.mid")
    assert [chart.label for chart in song.charts] == ["Hard", "Hard (opponent)"]
    assert sung(song)[0] == (1000, "Light the lantern")


@needs_corpus
@pytest.mark.parametrize(
    "name", ["bach-846.mid", "debussy-meters.mid", "tempo-late-track.mid", "twinkle.kar"]
)
def test_real_music_is_timed_as_mido_plays_it(name):
    path = CORPUS / "midi" / name
    (chart,) = read_file(path, tracks=("all",), keys=18).charts
    ours, theirs = sorted({n.time_ms for n in chart.notes}), sorted(set(heard(path.read_bytes())))
    assert ours == pytest.approx(theirs, abs=0.001)


def test_a_new_title_is_not_taken_for_karaoke_lyrics():
    song = read([meta(0, 1, b"@TTune"), meta(0, 1, b"a "), meta(96, 1, b"b")], TUNE)
    back = export(song, "midi", rate=2).reread()
    assert (back.title, sung(back)) == ("Tune 2x", [(0, "a b")])
