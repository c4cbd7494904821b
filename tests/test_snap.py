"""`--snap` moves notes onto the author's grid, and says how far."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FIXTURES, make_chart, make_song, osu_text, played, run, write_tree

import chartkit
from chartkit import Options, TempoMap
from chartkit.model import Pause
from chartkit.model.snap import snap_song


def snapped(notes, tempo=None):
    song, moves_ms = snap_song(make_song(make_chart(notes, tempo)))
    return played(song.charts[0]), moves_ms


@pytest.fixture
def by_hand(tmp_path):
    """Eighths at 120 BPM, played up to 12 ms off, and one that is 17 ms late."""
    chance = random.Random(1)
    times = [517, *(250 * step + chance.randint(-12, 12) for step in range(3, 66))]
    audio = (FIXTURES / "demo" / "comet.ogg").read_bytes()
    return write_tree(tmp_path, {"a.osu": osu_text(times), "audio.ogg": audio}) / "a.osu"


def test_a_played_chart_keeps_one_tempo_and_is_not_called_in_sync(by_hand, tmp_path):
    done = run("convert", by_hand, tmp_path / "out/a.sm", "--snap")
    assert "the largest move is 17.0 ms" in done.stdout
    assert "in sync" not in done.stdout
    (chart,) = chartkit.load(tmp_path / "out/a.sm").charts
    assert [change.bpm for change in chart.tempo.changes] == [120]
    assert [note.time_ms for note in chart.notes] == pytest.approx(range(520, 16_500, 250))


def test_the_largest_move_is_as_it_is_heard_at_the_rate(by_hand):
    done = run("convert", by_hand, "--to", "midi", "--snap", "--rate", 0.5, "--json", "--dry-run")
    (result,) = json.loads(done.stdout)["results"]
    assert (result["snap_ms"], result["in_sync"]) == (34, False)
    assert result["max_error_ms"] >= 34


def test_it_is_suggested_only_for_very_many_tempo_changes(by_hand):
    def is_suggested(**options):
        (result,) = chartkit.convert(by_hand, None, "sm", Options(**options), dry_run=True)
        return any("--snap" in text for text in result.warnings)

    assert is_suggested()
    assert not is_suggested(snap=True)
    by_hand.write_text(osu_text([505, *range(750, 16_000, 250)]))
    assert not is_suggested()


def test_a_chart_on_its_grid_stays_as_it_is_and_in_sync(by_hand):
    by_hand.write_text(osu_text([500, 625, 1000]))
    (result,) = chartkit.convert(by_hand, None, "sm", Options(snap=True), dry_run=True)
    assert (result.in_sync, result.shifts[-1]) == (True, "--snap moved no notes")


def test_notes_go_to_32nds_and_triplets():
    notes, moves_ms = snapped([(160, 0), (570, 1), (1031, 2, 1490)])
    assert notes == [(166.667, 0), (562.5, 1), (1000, 2, 1500)]
    assert moves_ms == pytest.approx([6.667, 7.5, 31], abs=0.001)


def test_the_64ths_of_an_edited_chart_are_kept():
    notes = [(31.25 * step, step % 4) for step in range(20)]
    assert snapped([*notes, (1010, 0)]) == ([*notes, (1000, 0)], [10])


def test_close_notes_and_short_holds_take_a_finer_snap():
    notes, _ = snapped([(495, 0), (520, 0), (995, 1, 1020)])
    assert notes == [(500, 0), (531.25, 0), (1000, 1, 1031.25)]


def test_a_note_in_the_middle_of_a_long_stop_stays():
    assert snapped([(1500, 0)], TempoMap(stops=(Pause(48, 2000),))) == ([(1500, 0)], [])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 1500), unique=True, min_size=1), st.integers(60, 400))
def test_no_note_is_lost_or_stacked_and_each_move_is_reported(steps, bpm):
    times = sorted(2 * step for step in steps)
    notes, moves_ms = snapped([(ms, 0) for ms in times], TempoMap.constant(bpm, 7))
    after = [ms for ms, _ in notes]
    assert len(set(after)) == len(times)
    furthest = max(abs(a - b) for a, b in zip(times, after, strict=True))
    assert furthest == pytest.approx(max(moves_ms, default=0), abs=0.01)
    assert furthest <= 60_000 / bpm / 16 + 0.01


def test_it_is_not_suggested_where_the_notes_are_on_their_beats(tmp_path):
    """A red line before each note cuts a beat short, and StepMania needs a tempo change for it."""
    times = range(0, 60_000, 730)
    timing = "\n".join(f"{ms},500" for ms in times)
    write_tree(tmp_path, {"a.osu": osu_text(times, timing=timing)})
    (result,) = chartkit.convert(tmp_path / "a.osu", to="sm", dry_run=True)
    assert result.tempo_changes_added > 50
    assert not any("--snap" in text for text in result.warnings)
