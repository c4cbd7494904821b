"""Note times checked against things outside chartkit: `simfile`, and pairs of real files."""

import pytest
import simfile
from hypothesis import given
from simfile.notes import NoteData, NoteType
from simfile.notes.timed import time_notes
from simfile.timing import TimingData
from strategies import charts
from support import CORPUS, export, make_song, needs_corpus, read_file

from chartkit import Kind
from chartkit.model import JUDGED_KINDS, LONG_KINDS

_EDGES = (NoteType.TAP, NoteType.HOLD_HEAD, NoteType.ROLL_HEAD, NoteType.LIFT, NoteType.TAIL)


def edges_by_simfile(text):
    """`(lane, time_ms)` of every start and hold end, for each chart."""
    song = simfile.loads(text, strict=False)
    for chart in song.charts:
        timed = time_notes(NoteData(chart), TimingData(song, chart))
        yield sorted(
            (t.note.column, float(t.time) * 1000) for t in timed if t.note.note_type in _EDGES
        )


def edges(chart):
    starts = [(n.lane, n.time_ms) for n in chart.notes if n.kind in JUDGED_KINDS]
    return sorted(starts + [(n.lane, n.end_ms) for n in chart.notes if n.kind in LONG_KINDS])


def assert_in_sync(ours, theirs, within_ms):
    assert [lane for lane, _ in ours] == [lane for lane, _ in theirs]
    assert max(abs(a[1] - b[1]) for a, b in zip(ours, theirs, strict=True)) <= within_ms


@pytest.mark.parametrize("target", ["sm", "ssc"])
@given(chart=charts(kinds=(Kind.TAP, Kind.HOLD, Kind.ROLL)))
def test_simfile_reads_any_chart_in_sync(target, chart):
    (theirs,) = edges_by_simfile(export(make_song(chart), target).text)
    assert_in_sync(edges(chart), theirs, 2)


@needs_corpus
@pytest.mark.parametrize("target", ["sm", "ssc"])
@pytest.mark.parametrize(
    "name", ["gravity-4k", "speedstar-kanade-4k", "backbeat-maniac-4k", "donut-hole-4k"]
)
def test_simfile_reads_converted_maps_in_sync(name, target):
    song = read_file(CORPUS / "osu" / f"{name}.osu")
    (theirs,) = edges_by_simfile(export(song, target).text)
    assert_in_sync(edges(song.charts[0]), theirs, 2)


@needs_corpus
@pytest.mark.parametrize("name", ["chaos.sm", "escapes.sm", "ace-for-aces.ssc", "dysangel.ssc"])
def test_simfile_agrees_with_our_reader(name):
    path = CORPUS / "stepmania" / name
    theirs = edges_by_simfile(path.read_text(encoding="utf-8"))
    for chart, expected in zip(read_file(path).charts, theirs, strict=True):
        assert_in_sync(edges(chart), expected, 0.01)


@needs_corpus
def test_one_song_as_sm_and_as_ssc():
    sm, ssc = (read_file(CORPUS / "stepmania" / f"goin-under.{end}") for end in ("sm", "ssc"))
    by_label = {chart.label: chart for chart in ssc.charts}
    assert len(sm.charts) == len(by_label)
    for chart in sm.charts:
        assert_in_sync(edges(chart), edges(by_label[chart.label]), 0.01)


@needs_corpus
@pytest.mark.parametrize(("name", "bpm"), [("aiae-v13-4k", 180), ("blue-zenith-4k", 200)])
def test_a_one_tempo_map_keeps_its_one_bpm_and_its_colours(name, bpm):
    song = read_file(CORPUS / "osu" / f"{name}.osu")
    (back,) = export(song, "sm").reread().charts
    assert [change.bpm for change in back.tempo.changes] == pytest.approx([bpm], abs=1e-3)
    colours = [sorted((n.row % 192, n.lane) for n in c.notes) for c in (song.charts[0], back)]
    assert colours[0] == colours[1]
