"""Every sample to every format. The fixtures run by default, and the corpus under `-m matrix`."""

from bisect import bisect_left
from collections import defaultdict
from functools import lru_cache

import pytest
from support import CORPUS, FIXTURES, needs_corpus

import chartkit
from chartkit.formats.registry import FORMATS, target_formats
from chartkit.model import JUDGED_KINDS, LONG_KINDS, Retiming
from chartkit.model.transform import retime_chart
from chartkit.songs.folder import chart_suffixes

# Files that are no chart by themselves, with a word from the message that says why.
NOT_CHARTS = {"mine diamonds-hardcore.json": "broken JSON"}
COMPANIONS = ("events.json", "meta.json", "Meta.json", "-metadata.json", "-metadata-erect.json")
QUICK = {"speedstar-kanade-4k.osu", "vampire-killer.ssc", "monster-hard.json", "go-duet.lrc"}
# The only reasons for which a valid file may not convert.
CANNOT_HOLD = ("cannot be written as", "no lyrics to write", "has no charts")

FILES = sorted(
    path
    for folder in (FIXTURES / "formats", FIXTURES / "demo", CORPUS)
    for path in folder.rglob("*")
    if path.suffix in chart_suffixes() and not path.name.endswith(COMPANIONS)
)
CASES = [
    pytest.param(
        path,
        id=f"{path.parent.name}/{path.name}",
        marks=() if path.name in QUICK or FIXTURES in path.parents else pytest.mark.matrix,
    )
    for path in FILES
    if path.name not in NOT_CHARTS
]
load = lru_cache(maxsize=1)(chartkit.load)


def misses(wanted, found):
    """How many of the `wanted` times have none of `found` within 2 ms."""
    found = sorted(found)
    after = ((time_ms, bisect_left(found, time_ms - 2.000001)) for time_ms in wanted)
    return sum(at == len(found) or found[at] > time_ms + 2.000001 for time_ms, at in after)


def by_lane(charts, field, kinds):
    lanes = defaultdict(list)
    for chart in charts:
        for note in chart.notes:
            if note.kind in kinds:
                lanes[chart.keys, note.lane].append(getattr(note, field))
    return lanes


@pytest.mark.parametrize("target", target_formats())
@pytest.mark.parametrize("path", CASES)
def test_no_note_is_lost_unnamed_and_none_is_over_2_ms_out(path, target, tmp_path):
    song, record = load(path), FORMATS[target]
    try:
        result = chartkit.save(song, tmp_path, target, chartkit.Options(extra_keys=True))
    except chartkit.ChartkitError as error:
        if any(reason in str(error) for reason in CANNOT_HOLD):
            pytest.skip(error.message)
        raise
    saved = list(chartkit.load_all(tmp_path))
    assert not [each for each in saved if isinstance(each, chartkit.ChartkitError)]
    assert bool(song.lyrics) == any(each.lyrics for each in saved)
    if not record.keys or not song.charts:
        return

    named = defaultdict(int)
    for loss in result.losses:
        named[loss.kind] += loss.count
    back = [chart for each in saved for chart in each.charts]
    skipped = " ".join(loss.message for loss in result.losses if loss.kind == "charts")
    held = [chart for chart in song.charts if f"chart {chart.label}:" not in skipped]
    gone = named["stacked-notes"] + named["early-notes"]
    assert sum(chart.judged for chart in back) == sum(chart.judged for chart in held) - gone
    cut = gone + named["shortened-holds"] + named["empty-holds"] + named["early-holds"]
    held = [retime_chart(chart, Retiming(shift_ms=result.shift_ms)) for chart in held]
    for field, kinds, allowed in (
        ("time_ms", JUDGED_KINDS, named["early-notes"]),
        ("end_ms", LONG_KINDS, cut),
    ):
        ours, theirs = by_lane(held, field, kinds), by_lane(back, field, kinds)
        assert sum(misses(times, theirs[lane]) for lane, times in ours.items()) <= allowed


@needs_corpus
@pytest.mark.parametrize(("name", "cause"), NOT_CHARTS.items())
def test_an_invalid_file_is_refused_with_its_cause(name, cause):
    (path,) = (path for path in FILES if path.name == name)
    with pytest.raises(chartkit.ReadError, match=rf"{name}:\d+.*{cause}"):
        chartkit.load(path)


@needs_corpus
@pytest.mark.matrix
@pytest.mark.parametrize("target", ["osu", "sm", "psych", "lrc"])
def test_the_whole_corpus_converts_as_one_pack(target, tmp_path):
    results = chartkit.convert(CORPUS, tmp_path, target)
    reasons = (*CANNOT_HOLD, *NOT_CHARTS.values())
    assert not [r.error for r in results if r.error and not any(x in r.error for x in reasons)]
    outputs = [path.casefold() for result in results for path in result.outputs]
    assert len(set(outputs)) == len(outputs) > 20
    assert max(result.max_error_ms for result in results if result.charts or target == "lrc") <= 2
