import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import make_chart, make_song

from chartkit import LyricLine, Lyrics, ScrollTrack, Speed, Word, Zoom
from chartkit.play import Highway, Instant, rulesets
from chartkit.play.game import Game, Karaoke


def test_a_note_crosses_the_screen_in_its_lead_in():
    highway = Highway(make_chart([]), speed=2)
    assert highway.lead_in_ms == pytest.approx(800)
    assert [highway.distance(1000, now) for now in (200, 600, 1000, 1200)] == pytest.approx(
        [1, 0.5, 0, -0.25]
    )
    assert Highway(make_chart([]), speed=2, rate=1.5).lead_in_ms == pytest.approx(1200)


def test_the_scroll_track_freezes_speeds_up_and_zooms():
    scroll = ScrollTrack((Speed(0, 1), Speed(400, 0), Speed(800, 2)), (Zoom(900, 0.5),))
    highway = Highway(make_chart([], scroll=scroll))
    distances = [highway.distance(1000, now) * 1600 for now in (0, 400, 700, 850, 950)]
    assert distances == pytest.approx([800, 400, 400, 300, 50])


@given(
    st.lists(st.sampled_from([-2, 0, 0.1, 1, 8]), min_size=1, max_size=12),
    st.sampled_from([-1, 0, 0.5, 1]),
    st.integers(-2000, 9000),
)
def test_no_coming_note_that_is_on_screen_is_left_out(speeds, zoom, now_ms):
    scroll = ScrollTrack(tuple(Speed(i * 700, s) for i, s in enumerate(speeds)), (Zoom(0, zoom),))
    chart = make_chart([(i * 190, i % 4, i * 190 + i % 3 * 300) for i in range(45)], scroll=scroll)
    highway = Highway(chart)
    shown = {note: (head, tail) for note, head, tail in highway.visible(now_ms)}
    for note in chart.notes:
        near, far = sorted(highway.distance(ms, now_ms) for ms in (note.time_ms, note.end_ms))
        if note in shown:
            assert sorted(shown[note]) == pytest.approx([near, far])
        if note.end_ms >= now_ms:
            assert (note in shown) == (near <= 1 and far >= -0.25)


def test_a_frozen_marathon_shows_only_its_next_notes():
    chart = make_chart([(i * 10, 0) for i in range(5000)], scroll=ScrollTrack((Speed(0, 0),)))
    assert 100 <= len(list(Highway(chart).visible(0))) <= 200


def test_lyrics_light_word_by_word():
    words = (Word(1000, "Sing "), Word(1400, "out", 1700))
    lines = (LyricLine(1000, "Sing out", words, 2000), LyricLine(1000, "Chante"))
    karaoke = Karaoke(Lyrics((*lines, LyricLine(5000, "Again"))))
    assert karaoke.at(0) == ("Sing out", 0, "Chante", "Again")
    assert [karaoke.at(ms).lit for ms in (1200, 1400, 1500, 1900)] == [2.5, 5, 6, 8]
    assert [karaoke.at(ms)[:2] for ms in (3000, 5000, 60_000)] == [
        ("Again", 0), ("Again", 5), ("", 0),
    ]  # fmt: skip


def game(**options):
    chart = make_chart([(time_ms, 0) for time_ms in range(0, 20_000, 1000)])
    return Game(make_song(chart), chart, rulesets.psych(), speed=2, **options)


def test_there_is_time_to_see_the_first_note_coming():
    assert game().begin_ms == -1500
    assert game(start_ms=4500).begin_ms == 3500


def test_seeking_starts_a_new_score_and_blames_no_skipped_note():
    played = game()
    played.update(Instant(2500, 2500))
    assert played.judge.score.misses == 3
    played.seek(10_000)
    played.update(Instant(12_500, 12_500))
    assert played.judge.score.misses == 1
