import json
from math import log

import pytest
from support import FIXTURES, export, make_chart, make_song, parse, played, read_file

from chartkit.model import CAMERA, Fault, Meter, TempoMap, Zoom

CHART = FIXTURES / "formats" / "codename" / "hard.json"


def chart_text(*events, notes=(), **fields):
    listed = [{"time": time, "name": name, "params": params} for time, name, *params in events]
    lines = [{"type": 1, "notes": [{"time": time, "id": lane} for time, lane in notes]}]
    return json.dumps({"codenameChart": True, "strumLines": lines, "events": listed, **fields})


def load(*events, **fields):
    return parse("hard.json", chart_text(*events, **fields), {"meta.json": '{"bpm": 120}'})


def test_the_sample():
    song = read_file(CHART)
    player, opponent = song.charts
    assert (song.title, player.name, song.notices) == ("Comet", "Hard", ())
    assert (played(player), played(opponent)) == ([(2000, 1, 2400), (3600, 3)], [(0, 0)])
    assert [c.notes[-1].detail.type for c in song.charts] == ["Glow", "Alt Animation"]
    assert (player.notes[1].row, player.tempo.change_at(3700).meter) == (8 * 48, Meter(3, 4))
    assert [e.values for e in player.events if e.name == CAMERA] == [("opponent",), ("player",)]
    assert player.scroll.zooms == (Zoom(2000, 1.5, 400),)
    assert export(song, "psych").losses["extra-strumlines"] == 1


def test_every_step_of_a_ramp_is_on_time():
    song = load((2000, "Continuous BPM Change", 240, 16), (2100, "BPM Change", 60))
    tempo = song.charts[0].tempo
    for step in (4, 16):
        wanted = 2000 + 15000 * 16 * log((120 + 120 * step / 16) / 120) / 120
        assert tempo.time_of_step(16 + step) == pytest.approx(wanted)
    assert tempo.bpm_at(9000) == 240
    assert [(n.fault, n.position) for n in song.notices] == [(Fault.SKIPPED, "events[1]")]


def test_a_signature_change_rounds_the_beat_up():
    tempo = load((700, "Time Signature Change", 7, 2)).charts[0].tempo
    assert (tempo.time_of_beat(2), tempo.change_at(800).meter) == (700, Meter(7, 8))


def test_the_beat_that_is_rounded_up_is_the_signatures_own():
    song = load((0, "Time Signature Change", 3, 2), (750, "Time Signature Change", 4, 4))
    assert song.charts[0].tempo.beat_at(1000) == 2


def test_the_nearest_meta_wins():
    metas = {"meta": 100, "meta-hard": 110, "meta-erect": 120}
    files = {f"songs/a/{name}.json": json.dumps({"bpm": bpm}) for name, bpm in metas.items()}

    def bpm(path, **fields):
        return (
            parse(f"songs/a/charts/{path}.json", chart_text(**fields), files)
            .charts[0]
            .tempo.bpm_at(0)
        )

    assert [bpm("easy"), bpm("hard"), bpm("erect/hard")] == [100, 110, 120]
    assert (bpm("easy", meta={"bpm": 90}), bpm("easy", meta={"bpm": None})) == (90, 100)


def test_notes_past_the_key_count_widen_the_chart():
    song = load(notes=[(0, 5)])
    assert (song.charts[0].keys, song.notices[0].fault) == (6, Fault.GUESSED)


def test_rewriting_changes_nothing():
    files = export(read_file(CHART), "codename").files
    for name in ("charts/hard.json", "meta.json", "events.json"):
        wanted = CHART.with_name(name.removeprefix("charts/")).read_text()
        assert json.loads(files[f"songs/comet/{name}"]) == json.loads(wanted)


def test_a_difficulty_with_its_own_tempo_gets_its_own_meta():
    easy = make_chart([(0, 0)], TempoMap.constant(90), name="Easy")
    exported = export(make_song(easy, make_chart([(500, 3, 750)])), "codename")
    metas = [
        json.loads(exported.files[f"songs/comet/{name}.json"]) for name in ("meta", "meta-hard")
    ]
    assert [(meta["bpm"], meta["difficulties"]) for meta in metas] == [
        (90, ["easy", "hard"]),
        (120, ["easy", "hard"]),
    ]
    lines = json.loads(exported.files["songs/comet/charts/hard.json"])["strumLines"]
    assert (lines[1]["type"], lines[1]["notes"]) == (
        1,
        [{"time": 500, "id": 3, "sLen": 250, "type": 0}],
    )
