"""One property for every format: what it says it can hold comes back, in sync."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import charts
from support import export, make_chart, make_song, played

from chartkit import Kind, TempoMap
from chartkit.formats.base import Feature
from chartkit.formats.registry import target_formats

_KINDS = {
    Kind.ROLL: Feature.ROLLS,
    Kind.LIFT: Feature.LIFTS,
    Kind.MINE: Feature.MINES,
    Kind.FAKE: Feature.FAKES,
}
WITH_NOTES = [record for record in target_formats().values() if record.keys]


@pytest.mark.parametrize("record", WITH_NOTES, ids=lambda record: record.name)
@given(data=st.data())
def test_a_chart_comes_back_with_what_the_format_declares(record, data):
    kinds = [Kind.TAP, Kind.HOLD, *(kind for kind, has in _KINDS.items() if has in record.keeps)]
    keys = data.draw(st.sampled_from([keys for keys in record.keys if keys <= 10 and keys]))
    chart = data.draw(charts(keys, kinds))
    exported = export(make_song(chart), record.name)
    song = exported.reread()
    assert song.format == record.name
    assert exported.losses.keys() <= {"scroll", "meters", "short-holds"}
    (back,) = song.charts
    assert back.keys == keys
    ours, theirs = (sorted(c.notes, key=lambda n: (n.lane, n.time_ms)) for c in (chart, back))
    for a, b in zip(ours, theirs, strict=True):
        assert (a.lane, a.kind) == (b.lane, b.kind)
        assert (b.time_ms, b.end_ms) == pytest.approx((a.time_ms, a.end_ms), abs=2)


@pytest.mark.parametrize("record", WITH_NOTES, ids=lambda record: record.name)
def test_a_note_before_the_audio_is_kept_by_all_but_midi(record):
    chart = make_chart([(-509, 0), (-9, 1, 491), (991, 2)], TempoMap.constant(120, -509))
    exported = export(make_song(chart), record.name)
    if record.name == "midi":  # Its tick 0 is the start of the audio.
        assert exported.losses == {"early-notes": 2}
    else:
        edges = [value for note in played(exported.reread().charts[0]) for value in note]
        assert edges == pytest.approx([-509, 0, -9, 1, 491, 991, 2], abs=0.5)
