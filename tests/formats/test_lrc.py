from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CORPUS, FIXTURES, export, make_song, needs_corpus, parse, played, read_file

from chartkit.errors import ChartkitError
from chartkit.formats.lrc.write import plain
from chartkit.model import Fault, LyricLine, Lyrics, Word

SAMPLE = FIXTURES / "formats" / "lantern.lrc"


def lines_of(text):
    return parse("a.lrc", text).lyrics.lines


def sung(text):
    return [(line.time_ms, line.text) for line in lines_of(text)]


def song_of(*lines, **fields):
    return make_song(lyrics=Lyrics(lines), **fields)


@pytest.mark.parametrize(
    ("stamp", "time_ms"),
    [
        ("01:02.50", 62_500),
        ("01:02.500", 62_500),
        ("01:02.5", 62_500),
        ("01:02,5", 62_500),
        ("01:02", 62_000),
        ("1:2.05", 62_050),
        ("101:34.73", 6_094_730),
        ("02:83.37", 203_370),
        ("01:00:02.25", 3_602_250),
        ("01:02:50", 62_500),
        ("01:02:500", 62_500),
        ("0:01:02", 62_000),
        ("-00:01.50", -1500),
        ("10.00", 10_000),
        (" 01:02.50 ", 62_500),
        ("01:02.50-01:04.00", 62_500),
    ],
)
def test_stamp_spellings(stamp, time_ms):
    assert sung(f"[{stamp}] la") == [(time_ms, "la")]


def test_an_offset_is_subtracted_from_the_lines_after_it():
    text = "[00:01.00]a\n[offset:500]\n[00:10.00]b\n[OFFSET: -300]\n[00:20.00]c"
    assert sung(text) == [(1000, "a"), (9500, "b"), (20_300, "c")]


def test_the_sample_has_words_repeats_translations_singers_and_ends():
    song = read_file(SAMPLE)
    assert (song.title, song.artist, song.charts, song.notices) == (
        "Paper Lantern",
        "The Testers",
        (),
        (),
    )
    assert [(x.time_ms, x.text, x.end_ms, x.singer) for x in song.lyrics.lines] == [
        (1000, "Light the lantern", 3500, ""),
        (1000, "灯をともせ", 3500, ""),
        (4000, "Carry it home", None, "F"),
        (4000, "家まで運べ", None, "F"),
        (8000, "Over the hill", None, "v2"),
        (9000, "over the hill", None, "bg"),
        (12_000, "Carry it home", 15_000, "F"),
        (12_000, "家まで運べ", 15_000, "F"),
    ]
    assert song.lyrics.lines[0].words[2:] == (Word(2000, "lan"), Word(2250, "tern", 2900))


def test_word_stamps_move_with_a_repeated_line():
    first, second = lines_of("[00:30.00][00:10.00]<00:10.50>a <00:11.00>b")
    assert [word.time_ms for word in first.words + second.words] == [10_500, 11_000, 30_500, 31_000]


def test_square_stamps_after_text_time_words_and_end_the_line():
    (line,) = lines_of("[00:01.00]one [00:01.50]two[00:02.00]")
    assert (line.words, line.end_ms) == ((Word(1000, "one "), Word(1500, "two", 2000)), 2000)


def test_words_stay_in_the_order_written():
    (line,) = lines_of("[00:01.00]<00:03.00>a <00:02.00>b")
    assert [word.time_ms for word in line.words] == [3000, 2000]


def test_midico_words_join_into_lines_and_go_back_in_that_dialect():
    text = "[re:MidiCo]\n[00:01.000]1:/a \n[00:02.000]1:b\n[00:03.000]2:/c\n"
    assert sung(text) == [(1000, "a b"), (3000, "c")]
    shifted = export(parse("a.lrc", text), "lrc", shift_ms=10_000).text
    assert shifted == text.replace("00:0", "00:1")


def test_faults_are_reported_with_their_line():
    text = "[offset:soon]\nChorus\n[00:1x.00]a\n[00:75.00]b\n[00:01:50]c <00:0x>\n// note"
    assert sorted((n.position, n.fault) for n in parse("a.lrc", text).notices) == [
        (1, Fault.SKIPPED),
        (2, Fault.SKIPPED),
        (3, Fault.BAD_STAMP),
        (4, Fault.BAD_STAMP),
        (5, Fault.BAD_STAMP),
        (5, Fault.GUESSED),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[ti:x]\njust words\n[00:01.00]", "no timed lyrics"),
        ("[00:00.00]la\n" * 5, "every stamp is zero"),
        ("[00:01.00]<999999:00.00>a", "past the limit"),
    ],
)
def test_files_without_usable_times_are_refused(text, cause):
    with pytest.raises(ChartkitError, match=cause):
        parse("a.lrc", text)


def test_rewriting_changes_only_the_edited_line():
    text = "[x:1][ti:A]\n[offset:100]\n[COLOUR]0xFF0000\nIntro\n"
    text += "[0:01.1][0:09.1] a\n[0:02.1] b\n[0:03.1]\n"
    song = parse("a.lrc", text)
    assert export(song, "lrc").text == text
    a, b, again = song.lyrics.lines
    lyrics = replace(song.lyrics, lines=(a, b._replace(text="c"), again, LyricLine(10_000, "d")))
    edited = export(replace(song, title="B", lyrics=lyrics), "lrc").text
    assert (
        edited
        == text.replace("ti:A", "ti:B").replace("[0:02.1] b", "[00:02.10]c") + "[00:10.10]d\n"
    )


def test_retiming_moves_the_ends_too():
    song = parse("a.lrc", "[00:02.000]a\n[00:04.000]\n")
    assert export(song, "lrc", rate=2).text == "[00:01.000]a\n[00:02.000]\n"


@pytest.mark.parametrize(("time_ms", "stamp"), [(59_999.6, "01:00.00"), (59_996, "00:59.996")])
def test_hundredths_are_written_unless_they_would_move_a_line(time_ms, stamp):
    text = export(song_of(LyricLine(time_ms, "a")), "lrc").text
    assert text == f"[ti:Comet]\n[ar:The Testers]\n[{stamp}]a\n"


def test_a_line_before_the_audio_starts_with_it():
    result = export(song_of(LyricLine(-500, "a")), "lrc")
    assert ("[00:00.00]a" in result.text, result.losses) == (True, {"early-lyrics": 1})


def test_the_plain_dialect_has_one_stamp_a_line():
    data, losses = plain(read_file(SAMPLE).lyrics)
    assert data.decode().splitlines()[:2] == [
        "[00:01.00]Light the lantern | 灯をともせ",
        "[00:03.50]",
    ]
    assert sung(data) == sung(SAMPLE.read_bytes())
    assert {loss.kind: loss.count for loss in losses if loss.count} == {
        "lyric-words": 2,
        "singers": 6,
    }


def test_a_starter_chart_has_a_note_on_each_word_or_line():
    (chart,) = export(read_file(SAMPLE), "osu").reread().charts
    times = [1000, 1500, 2000, 2250, 4000, 8000, 9000, 9500, 12_000]
    assert [time_ms for time_ms, _ in played(chart)] == times


MARKUP = [
    "[00:05.00]",
    "<00:06>",
    "[ar:x]",
    "[",
    "]",
    "<",
    ">",
    "|",
    "M:",
    "v1:",
    "1.5",
    " ",
    "é",
    "//",
]
texts = (
    st.lists(st.sampled_from(MARKUP), min_size=1, max_size=5)
    .map("".join)
    .map(str.strip)
    .filter(bool)
)


@given(
    texts,
    st.dictionaries(
        st.integers(1, 10**6), st.lists(texts, min_size=1, max_size=3), min_size=1, max_size=4
    ),
)
def test_text_that_looks_like_markup_stays_text(title, drawn):
    lines = []
    for time_ms, parts in sorted(drawn.items()):
        words = tuple(Word(time_ms + at, part) for at, part in enumerate(parts))
        lines.append(LyricLine(time_ms, "".join(parts), words if len(words) > 1 else ()))
    song = song_of(*lines, title=title)
    back = export(song, "lrc").reread()
    assert (back.title, [line._replace(origin=0) for line in back.lyrics.lines]) == (title, lines)
    assert sung(plain(song.lyrics)[0]) == [line[:2] for line in lines]


@needs_corpus
def test_real_files_keep_their_lines():
    for path in (CORPUS / "lrc").glob("*lrc"):
        song = read_file(path)
        assert export(song, "lrc").reread().lyrics.lines == song.lyrics.lines
        fresh = export(replace(song, attachment=None), "lrc").reread()
        assert [x[1:5] for x in fresh.lyrics.lines] == [x[1:5] for x in song.lyrics.lines]
