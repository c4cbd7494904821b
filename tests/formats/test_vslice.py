import json

import pytest
from support import FIXTURES, export, make_chart, make_song, parse, played, read_file

from chartkit.errors import ReadError
from chartkit.model import CAMERA, Fault, Meter, TempoMap, Zoom

CHART = FIXTURES / "formats" / "vslice" / "comet-chart.json"
METADATA = CHART.with_name("comet-metadata.json")


def documents(exported):
    path = exported.chart_paths[0]
    return json.loads(exported.text), json.loads(
        exported.files[path.replace("-chart", "-metadata")]
    )


def test_the_sample():
    song = read_file(CHART)
    easy, hard, opponent = song.charts
    assert (song.title, song.artist, song.notices) == ("Comet", "The Testers", ())
    assert [(chart.label, chart.level) for chart in song.charts] == [
        ("Easy", 1),
        ("Hard", 5),
        ("Hard (opponent)", 5),
    ]
    assert played(hard) == [(1900, 0), (4300, 3, 4700)]
    assert played(opponent) == [(400, 0), (900, 1, 1150)]
    assert opponent.notes[1].detail.type == "No Animation"
    assert (hard.notes[1].row, hard.tempo.change_at(4300).meter) == (9 * 48, Meter(6, 8))
    assert [e.values for e in hard.events if e.name == CAMERA] == [("opponent",), ("player",)]
    assert (easy.scroll.zooms, hard.scroll.zooms) == (
        (Zoom(1900, 2, 500),),
        (Zoom(1900, 1.5, 500),),
    )
    assert hard.attachment.locate(hard.notes[1]) == "notes.hard[3]"


def test_rewriting_changes_nothing():
    wanted = tuple(json.loads(path.read_text()) for path in (CHART, METADATA))
    assert documents(export(read_file(CHART), "vslice")) == wanted


def test_a_picked_difficulty_is_the_only_one_listed():
    chart, meta = documents(export(read_file(CHART), "vslice", charts=("easy",)))
    assert list(chart["notes"]) == meta["playData"]["difficulties"] == ["easy"]


def test_a_shift_changes_only_the_offset():
    chart, meta = documents(export(read_file(CHART), "vslice", shift_ms=30))
    assert (chart, meta["offsets"]["instrumental"]) == (json.loads(CHART.read_text()), 70)


def test_a_late_start_becomes_a_made_up_tempo_before_the_first_beat():
    song = make_song(make_chart([(300, 2, 800)], TempoMap.constant(120, 300), level=7))
    chart, meta = documents(export(song, "vslice"))
    assert chart["notes"] == {"hard": [{"t": 300, "d": 2, "l": 500}]}
    assert meta["playData"]["ratings"] == {"hard": 7}
    # A quarter of a beat at the true tempo, and three quarters in the 175 ms that are left.
    changes = [(change["t"], change["bpm"]) for change in meta["timeChanges"]]
    assert changes == [(0, 120), (125, pytest.approx(0.75 * 60_000 / 175)), (300, 120)]


def test_a_variation_has_its_own_metadata_and_audio():
    meta = json.loads(METADATA.read_text())
    meta["playData"]["characters"]["instrumental"] = "erect"
    tracks = ("Inst", "Inst-erect", "Voices-bf", "Voices-bf-erect", "Voices-mom")
    files = {f"songs/comet/{name}.ogg": "" for name in tracks}
    files["data/songs/comet/comet-metadata-erect.json"] = json.dumps(meta)
    song = parse("data/songs/comet/comet-chart-erect.json", CHART.read_text(), files)
    found = [path.removeprefix("../../../songs/comet/") for path in (song.audio, *song.stems)]
    assert found == ["Inst-erect.ogg", "Voices-bf-erect.ogg", "Voices-mom.ogg"]
    assert export(song, "vslice").chart_paths == ["data/songs/comet/comet-chart-erect.json"]


def test_notes_are_read_without_metadata():
    text = json.dumps(
        {"scrollSpeed": {}, "notes": {"hard": [{"t": 5, "d": 1}, {"t": 9, "d": 8}, 3]}}
    )
    song = parse("a-chart.json", text)
    assert played(song.charts[0]) == [(5, 1)]
    found = [notice.fault for notice in song.notices]
    assert found == [Fault.REFUSED, Fault.NO_TEMPO, Fault.LANE_RANGE, Fault.SKIPPED_NOTE]


def test_bad_metadata_is_refused_with_its_path():
    with pytest.raises(ReadError, match=r"a-metadata\.json:timeChanges\[0\]\.t"):
        parse(
            "a-chart.json", CHART.read_text(), {"a-metadata.json": '{"timeChanges": [{"t": "x"}]}'}
        )


def test_difficulties_that_cannot_share_a_tempo_say_so():
    charts = (make_chart([(0, 0)], TempoMap.constant(bpm), name=f"At {bpm}") for bpm in (90, 100))
    assert export(make_song(*charts), "vslice").losses == {"timing": 1}
