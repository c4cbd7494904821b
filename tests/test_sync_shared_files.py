"""`sync --fix` and the files that all of a song's charts share."""

import json
import shutil

import pytest
from drum_songs import song_folder

import chartkit

PSYCH_EVENTS = {"song": {"events": [[5040, [["Hey!", "bf", ""]]]]}}
CODENAME_EVENTS = {"events": [{"time": 5040, "name": "Flash", "params": []}]}


def two_charts_with_events(tmp_path, game):
    folder = song_folder(tmp_path / "out", 40, game)
    chart = next(p for p in folder.rglob("*.json") if b'"notes"' in p.read_bytes())
    shutil.copy(chart, chart.with_stem(f"{chart.stem}-extra"))
    is_codename = game == "codename"
    events = chart.parents[is_codename] / "events.json"
    events.write_text(json.dumps(CODENAME_EVENTS if is_codename else PSYCH_EVENTS))
    return folder, chart, events


def event_times(folder):
    charts = chartkit.load(folder).charts
    return [e.time_ms for c in charts for e in c.events if e.name in ("Hey!", "Flash")]


@pytest.mark.parametrize("game", ["psych", "psych-v1", "codename"])
def test_shared_events_move_once_with_all_the_charts(tmp_path, game):
    folder, _, events = two_charts_with_events(tmp_path, game)
    before, stored = event_times(folder), events.read_bytes()
    (found,) = chartkit.sync(folder, fix=True)
    assert (found.status, found.warnings, len(before)) == ("ok", (), 2)
    assert event_times(folder) == pytest.approx([time - 40 for time in before], abs=2)
    backups = [(tmp_path / f.backup).read_bytes() for f in found.fixed if f.path == str(events)]
    assert backups == ([] if game == "psych-v1" else [stored])


@pytest.mark.parametrize("game", ["psych", "codename"])
def test_shared_events_stay_if_another_chart_does(tmp_path, game):
    _, chart, events = two_charts_with_events(tmp_path, game)
    stored = events.read_bytes()
    (found,) = chartkit.sync(chart, fix=True)
    assert (len(found.fixed), events.read_bytes()) == (1, stored)
    assert "did not move" in found.warnings[0]


def test_a_storyboard_that_stays_is_named(tmp_path):
    folder = song_folder(tmp_path / "out", 40, "osu")
    (chart,) = folder.rglob("*.osu")
    storyboard = chart.with_name(chart.stem.rpartition(" [")[0] + ".osb")
    storyboard.write_text('[Events]\nSprite,Foreground,Centre,"a.png",0,0\n F,0,1000,2000,0,1\n')
    (found,) = chartkit.sync(folder, fix=True)
    assert found.fixed
    assert [warning for warning in found.warnings if f"{storyboard.name} was not moved" in warning]
