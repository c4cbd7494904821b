import pytest
from support import CORPUS, needs_corpus

import chartkit
from chartkit.model.transform import resolve_overlaps
from chartkit.play import Outcome, autoplay, rulesets
from chartkit.play.game import choose_chart

QUICK = ("stepmania/warps.ssc", "osu/mopemope-gimmick-4k.osu", "lrc/midico-words.lrc")


def assert_perfect(song):
    charts = song.charts or ([choose_chart(song)] if song.lyrics else [])
    for chart in charts:
        for rate in () if chart.unplayable_reason else (0.5, 1, 2):
            score = autoplay(chart, rulesets.usual(song.format, chart), rate=rate)
            assert set(score.outcomes) <= {Outcome.HIT, Outcome.KEPT}, (song.path, chart.label)
            assert (score.accuracy, score.max_combo) == (1, resolve_overlaps(chart)[0].judged), (
                song.path
            )


@needs_corpus
@pytest.mark.parametrize("name", QUICK)
def test_autoplay_on_some_real_charts(name):
    assert_perfect(chartkit.load(CORPUS / name))


@needs_corpus
@pytest.mark.matrix
@pytest.mark.parametrize("folder", sorted(CORPUS.glob("*")), ids=lambda folder: folder.name)
def test_autoplay_on_every_real_chart(folder):
    songs = [song for song in chartkit.load_all(folder) if isinstance(song, chartkit.Song)]
    assert songs
    for song in songs:
        assert_perfect(song)
