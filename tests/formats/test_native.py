import json
from dataclasses import fields, replace

import pytest
from support import (
    CORPUS,
    FIXTURES,
    ROOT,
    export,
    make_chart,
    make_song,
    needs_corpus,
    parse,
    played,
    read_file,
)

from chartkit.documents.source import Source
from chartkit.errors import ReadError
from chartkit.formats.native.schema import schema_text
from chartkit.formats.registry import FORMATS
from chartkit.model import (
    Chart,
    Detail,
    Event,
    Kind,
    LyricLine,
    Lyrics,
    Meter,
    Note,
    Pause,
    ScrollTrack,
    Side,
    Song,
    Sound,
    Speed,
    TempoChange,
    TempoMap,
    Warp,
    Word,
    Zoom,
)

# Users keep such files. This one must never be edited, and must always mean what is below.
FROZEN = (FIXTURES / "formats" / "chartkit-v1.json").read_text(encoding="utf-8")
CHART = Chart(
    keys=5,
    notes=(
        Note(100, 0, Kind.TAP, 100, 0, 0, Detail("kick.wav", 70, 8, "Alt Animation")),
        Note(600, 1, Kind.HOLD, 1050, 48, 72),
        Note(1300, 2, Kind.FAKE, 1300, 120, 120),
        Note(2000, 3, Kind.ROLL, 2300, 192, 240),
        Note(2550, 4, Kind.LIFT, 2550, 288, 288),
        Note(2800, 0, Kind.MINE, 2800, 336, 336),
    ),
    tempo=TempoMap(
        (TempoChange(0, 120), TempoChange(192, 240, Meter(6, 8), 2000)),
        start_ms=100,
        stops=(Pause(48, 200),),
        delays=(Pause(240, 50),),
        warps=(Warp(96, 48),),
    ),
    name="Hard",
    level=9.5,
    side=Side.PLAYER,
    style="test-single",
    creator="chartkit",
    scratch=True,
    overall_difficulty=8,
    scroll=ScrollTrack((Speed(0, 1), Speed(1300, 2, 500)), (Zoom(2000, 0.5, 100),)),
    events=(Event(2000, "Label", ("Chorus",)),),
    sounds=(Sound(350, "bell.wav", 60),),
    audio="hard.ogg",
)
SONG = Song(
    title="彗星",
    artist="試験隊",
    charts=(CHART,),
    lyrics=Lyrics(
        (
            LyricLine(600, "Look up", (Word(600, "Look "), Word(900, "up", 1100)), 1200, "F"),
            LyricLine(2100, "There it goes"),
        )
    ),
    subtitle="(short)",
    title_roman="Suisei",
    artist_roman="Shikentai",
    creator="chartkit",
    album="Night Sky",
    genre="Test",
    tags=("night", "sky"),
    preview_ms=1500,
    audio="song.ogg",
    stems=("voices.ogg",),
    background="bg.png",
    banner="bn.png",
    lyrics_file="song.lrc",
)


def bare(song):
    """`song` without the marks of where it was read from."""
    charts = (replace(c, notes=tuple(n._replace(origin=0) for n in c.notes)) for c in song.charts)
    lines = (line._replace(origin=0) for line in song.lyrics.lines)
    return replace(song, charts=tuple(charts), lyrics=Lyrics(tuple(lines)))


def changed(path, value):
    root = place = json.loads(FROZEN)
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        place = place[step]
    place[last] = value
    return parse("a.json", json.dumps(root))


def test_version_1_keeps_its_meaning():
    assert bare(parse("a.json", FROZEN)) == SONG


def test_the_writer_spells_version_1():
    result = export(SONG, "json")
    assert (json.loads(result.text), result.losses) == (json.loads(FROZEN), {})


def test_the_frozen_song_sets_every_field_of_the_model():
    """A field added to the model fails here until the export holds it."""
    unset = {
        field.name
        for full, empty in ((SONG, Song()), (CHART, Chart(0)), (CHART.tempo, TempoMap()))
        for field in fields(full)
        if field.compare and getattr(full, field.name) == getattr(empty, field.name)
    }
    assert unset == {"unplayable_reason", "seeded"}


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs" / "chartkit.schema.json").read_bytes())
    assert published == json.loads(schema_text())


@pytest.mark.parametrize(
    "song",
    [
        make_song(make_chart([(0, 0), (0, 0), (5, 1, 5), (-70.25, 2, 900), (100, 2)])),
        make_song(
            make_chart(
                [(0, 0, 80)],
                replace(TempoMap(), seeded=False),
                keys=0,
                unplayable_reason="no lanes",
            )
        ),
        make_song(make_chart([(0, 87)], keys=88), make_chart([], keys=88)),
        make_song(replace(CHART, notes=(CHART.notes[0]._replace(detail=Detail()),))),
        make_song(lyrics=SONG.lyrics, title='"\\\n\ud800'),
    ],
    ids=["stacks", "unplayable", "many-keys", "plain-detail", "lyrics-only"],
)
def test_nothing_is_adapted_away(song):
    result = export(song, "json")
    assert (bare(result.reread()), result.losses) == (song, {})


def test_a_short_hand_written_file():
    notes = [{"time_ms": 1000, "lane": 1, "row": 9999}, {"time_ms": 500, "lane": 0}]
    chart = {"keys": 2, "tempo": {"changes": [{"row": 0, "bpm": 120}]}, "notes": notes}
    song = parse("a.json", json.dumps({"charts": [chart], "format": "chartkit", "version": 1}))
    chart = song.charts[0]
    assert (played(chart), [note.row for note in chart.notes]) == ([(500, 0), (1000, 1)], [48, 96])
    assert chart.attachment.locate(chart.notes[0]) == "charts[0].notes[1]"


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("version", 2, "version 2, and this chartkit reads up to 1"),
        ("version", "1", "a.json:version"),
        ("charts.0.keys", 0, "at least one key"),
        ("charts.0.notes.1.time_ms", float("nan"), r"charts\[0\].notes\[1\].time_ms"),
        ("charts.0.notes.1.time_ms", 1e308, r"notes\[1\].time_ms"),
        ("charts.0.notes.1.lane", 5, "no lane 5"),
        ("charts.0.notes.1.lane", -1, r"notes\[1\].lane"),
        ("charts.0.notes.1.end_ms", 599, "a hold needs an end_ms"),
        ("charts.0.notes.0.end_ms", 599, "a tap has no end_ms"),
        ("charts.0.notes.0.knid", "mine", r"notes\[0\].knid"),
        ("charts.0.tempo.changes", [], "tempo.changes"),
        ("charts.0.tempo.changes.0.bpm", 0, "bpm"),
        ("charts.0.tempo.changes.0.unit", 0, "unit"),
        ("charts.0.tempo.changes.1.restart_ms", 50, "goes back in time"),
        ("charts.0.tempo.stops.0.length_ms", -1, "length_ms"),
        ("lyrics.0.text", "Look down", "join up"),
    ],
)
def test_bad_edits_are_named(path, value, message):
    with pytest.raises(ReadError, match=message):
        changed(path, value)


@pytest.mark.parametrize("path", ["my_game", "charts.0.my_game"])
def test_a_users_own_fields_survive_a_rewrite(path):
    root = json.loads(export(changed(path, {"stars": [3]}), "json", shift_ms=5).text)
    assert (root["charts"][0] if "." in path else root)["my_game"] == {"stars": [3]}


@pytest.mark.parametrize("sort_keys", [False, True])
def test_no_other_format_claims_an_export(sort_keys):
    source = Source.of("a.json", json.dumps(json.loads(FROZEN), sort_keys=sort_keys).encode())
    assert [name for name, record in FORMATS.items() if record.sniff(source)] == ["json"]


@needs_corpus
@pytest.mark.parametrize(
    "name",
    [
        "stepmania/warps.ssc",
        "osu/taiko-inferno.osu",
        "bms/nc-mx.bme",
        "fnf/bopeebo/bopeebo-easy.json",
    ],
)
def test_real_songs_come_back_equal(name):
    song = read_file(CORPUS / name)
    assert bare(export(song, "json").reread()) == bare(song)


def test_whole_numbers_may_have_a_point_as_some_engines_save_them():
    text = json.dumps(json.loads(FROZEN, parse_int=float))
    assert bare(parse("a.json", text)) == SONG
