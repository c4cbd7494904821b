import json
from dataclasses import replace
from math import floor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    CORPUS,
    FIXTURES,
    edited,
    export,
    make_chart,
    make_song,
    needs_corpus,
    parse,
    patched,
    played,
    read_file,
)

from chartkit.documents.source import Source
from chartkit.errors import ReadError
from chartkit.formats import registry
from chartkit.model import CAMERA, Fault, Kind, Meter, Pause, Side, TempoChange, TempoMap, Zoom

SAMPLE = FIXTURES / "formats" / "psych" / "comet-hard.json"


def section(*notes, must=True, **fields):
    return {"sectionNotes": list(notes), "mustHitSection": must, **fields}


def chart_text(*sections, wrapped=True, **fields):
    body = {"song": "Comet", "bpm": 120, "notes": list(sections), **fields}
    return json.dumps({"song": body} if wrapped else body)


def load(*sections, neighbours=None, **fields):
    return parse("comet.json", chart_text(*sections, **fields), neighbours)


def sides(song):
    return {chart.side.value: played(chart) for chart in song.charts}


def faults(song):
    return [(notice.fault, notice.position) for notice in song.notices]


def body(exported):
    root = json.loads(exported.text)
    return root["song"] if isinstance(root["song"], dict) else root


def spans(chart):
    """Each section with its first step, its start and its step length, as Psych works them out."""
    step, time_ms, bpm = 0, 0.0, chart["bpm"]
    for each in chart["notes"]:
        bpm = each["bpm"] if each.get("changeBPM") else bpm
        yield each, step, time_ms, 15000 / bpm
        step += each["lengthInSteps"]
        time_ms += each["sectionBeats"] * 60000 / bpm


def test_the_sample():
    song = read_file(SAMPLE)
    player, opponent = song.charts
    assert (song.title, player.name, song.notices) == ("Comet", "Hard", ())
    assert played(player) == [(1000, 2), (2000, 0), (2500, 3), (3500, 2, 3900), (4300, 1)]
    assert played(opponent) == [(0, 0), (500, 1, 750), (3000, 1)]
    assert (player.notes[0].detail.type, player.notes[2].kind) == ("Alt Animation", Kind.MINE)
    assert player.scroll.zooms == (Zoom(2000, 1.5, 500),)
    assert [line.text for line in song.lyrics.lines] == ["Here it comes"]
    assert [tuple(event) for event in player.events] == [
        (0, CAMERA, ("opponent",)),
        (1000, "Play Animation", ("hey", "bf")),
        (2000, CAMERA, ("player",)),
        (3500, "Add Camera Zoom", ("0.02",)),
    ]
    assert player.attachment.locate(player.notes[0]) == "song.notes[0].sectionNotes[2]"
    assert not player.tempo.seeded


def test_sections_give_the_conductors_map():
    lengths = [(4, None), (3, None), (4, 180), (3.3, 180), (4, 90)]
    song = load(*(section(sectionBeats=n, changeBPM=bool(bpm), bpm=bpm) for n, bpm in lengths))
    tempo = song.charts[0].tempo
    times = [-250, 1062.7, 3500, 3833.5, 7000]
    assert list(map(tempo.step_at, times)) == pytest.approx([-2, 8.5016, 28, 32.002, 63.5])
    assert [tempo.row_of_section(n) / 12 for n in range(6)] == [0, 16, 28, 44, 57, 73]
    assert tempo.change_at(5000).meter == Meter(13, 16)


@pytest.mark.parametrize("wrapped", [True, False])
@pytest.mark.parametrize(
    ("label", "name", "side"),
    [
        (None, "psych", "opponent"),
        ("psych_v1_convert", "psych-v1", "player"),
        ("gold_v1", "psych", "opponent"),
    ],
)
def test_only_the_label_makes_lanes_absolute(wrapped, label, name, side):
    song = load(section([100, 1, 0], must=False), wrapped=wrapped, format=label)
    assert (song.format, sides(song)) == (name, {side: [(100, 1)]})


def test_a_positive_offset_makes_notes_earlier():
    chart = load(section([500, 0, 0]), offset=50, format="psych_v1").charts[0]
    assert (played(chart), chart.notes[0].row) == ([(450, 0)], 48)


def test_length_in_steps_counts_only_without_section_beats():
    old = load(section(lengthInSteps=20), section())
    new = load(section(lengthInSteps=20), section(sectionBeats=4))
    assert [s.charts[0].tempo.time_of_section(1) for s in (old, new)] == [2500, 2000]


KADE = {
    "eventObjects": [
        {"type": "BPM Change", "position": 0, "value": 120},
        {"type": "BPM Change", "position": 2, "value": 240},
        {"type": "Scroll Speed Change", "position": 4, "value": 2},
    ]
}


def test_kades_events_become_sections_and_speed_events():
    song = load(section([1250, 0, 0, False, 3]), section(), **KADE)
    assert song.charts[0].tempo.time_of_beat(3) == 1250
    chart = body(export(song, "psych"))
    assert [(s["sectionBeats"], s["bpm"]) for s in chart["notes"][:2]] == [(2, 120), (2, 240)]
    assert chart["notes"][1]["sectionNotes"] == [[1250, 0, 0, False, 3]]
    assert chart["events"] == [[1500, [["Change Scroll Speed", "2", "0"]]]]


def test_kades_events_are_stale_once_psych_has_saved_the_file():
    assert len(load(section(), events=[], **KADE).charts[0].tempo.changes) == 1


def test_a_fix_of_a_kade_chart_keeps_the_offset_of_its_meta_file():
    song = load(section([500, 0, 0]), neighbours={"_meta.json": '{"offset": 100}'}, **KADE)
    assert sides(song) == {"player": [(400, 0)]}
    held = edited(song, notes=(song.charts[0].notes[0].moved(song.charts[0].tempo, 450, 450),))
    text = chart_text(section([500, 0, 0]), **KADE)
    assert patched(held, text).decode() == text.replace("[500, 0", "[550, 0")


def test_keys_can_be_given_and_are_then_written_down():
    song = parse("comet.json", chart_text(section([0, 5, 0]), mania=3), keys=9)
    assert (
        sides(song)
        == sides(export(song, "psych", extra_keys=True).reread())
        == {"player": [(0, 5)]}
    )


@pytest.mark.parametrize("keys", [1, 2, 3, 5, 9, 18])
def test_extra_keys_read_back(keys):
    song = make_song(make_chart([(0, 0)], keys=keys))
    assert export(song, "psych", extra_keys=True).reread().charts[0].keys == keys


def test_faults_are_reported_where_they_are():
    first = section([2500, 0, 0], [100, 17, 0], ["x"], [200, 1, "Hey!", "bf"], [2000.9, 2, 0])
    song = parse("comet.json", chart_text(first, section(changeBPM=True, bpm=0)) + "\0\0")
    assert faults(song) == [
        (Fault.NUL_PADDING, 1),
        (Fault.BAD_BPM, "song.notes[1].bpm"),
        (Fault.WRONG_SECTION, "song.notes[0].sectionNotes[0]"),
        (Fault.FOLDED_LANE, "song.notes[0].sectionNotes[1]"),
        (Fault.SKIPPED_NOTE, "song.notes[0].sectionNotes[2]"),
        (Fault.GUESSED, "song.notes[0].sectionNotes[3]"),
    ]
    assert sides(song) == {"player": [(200, 1), (2000.9, 2), (2500, 0)], "opponent": [(100, 1)]}
    assert faults(load(section(), bpm="fast")) == [(Fault.NO_TEMPO, "song.bpm")]


def test_odd_values_read_the_same_in_any_section():
    song = load(section([100, False, False], ["200", "1", None], [2500, False, False]), section())
    assert sides(song) == {"player": [(100, 0), (200, 1), (2500, 0)]}


def test_a_tempo_change_years_away_is_not_written():
    song = load(
        section([0, 0, 0]), eventObjects=[{"type": "BPM Change", "position": 9e11, "value": 9}]
    )
    assert len(export(song, "vslice").reread().charts[0].tempo.changes) == 1


def test_broken_json_is_known_and_refused_with_its_place():
    text = '{"song": {\n"notes": [{"sectionNotes": []}]\n"bpm": 100}}'
    assert registry.recognise(Source.of("a.json", text.encode())).name == "psych"
    with pytest.raises(ReadError, match=r"a\.json:3:1: broken JSON"):
        parse("a.json", text)


@pytest.mark.parametrize(
    ("path", "name"),
    [("dad-war/dad-war.json", "Normal"), ("dad-war/dad-war-very-hard.json", "Very Hard"),
     ("Comet-easy.json", "Easy"), ("other-hard.json", "Hard"), ("my-song.json", "Normal")],
)  # fmt: skip
def test_the_difficulty_is_in_the_file_name(path, name):
    assert parse(path, chart_text(section())).charts[0].name == name


def test_audio_is_found_in_the_mod():
    audio = {f"songs/Comet/{name}.ogg": "" for name in ("inst", "Voices", "Voices-Player")}
    song = parse("data/comet/comet.json", chart_text(section()), audio)
    assert song.audio == "../../songs/comet/inst.ogg"
    assert song.stems == ("../../songs/comet/Voices-Player.ogg",)


def test_a_mods_lyric_events_are_lyrics():
    events = [[100, [["Lyrics", "Hello", "FF0000"]]], [900, [["Lyrics", "", ""]]]]
    song = load(section(), events=events)
    assert [(line.time_ms, line.text, line.end_ms) for line in song.lyrics.lines] == [
        (100, "Hello", 900)
    ]
    assert body(export(song, "psych"))["events"] == events


def test_the_two_forms():
    song = make_song(
        make_chart([(2000, 1)], side=Side.PLAYER),
        make_chart([(0, 2), (500, 3)], side=Side.OPPONENT),
    )
    old, new = export(song, "psych"), export(song, "psych-v1")
    assert list(old.files) == ["data/comet/comet-hard.json"]
    assert (list(json.loads(old.text)), json.loads(new.text)["format"]) == (["song"], "psych_v1")
    assert not {"format", "offset"} & body(old).keys()
    for exported, lanes in ((old, [[2, 3], [1]]), (new, [[6, 7], [1]])):
        sections = body(exported)["notes"]
        assert [s["mustHitSection"] for s in sections] == [False, True]
        assert [[note[1] for note in s["sectionNotes"]] for s in sections] == lanes
        assert (sections[0]["changeBPM"], sections[0]["bpm"]) == (True, 120)


@pytest.mark.parametrize(
    ("title", "name", "folder"),
    [
        ("Dad Battle!", "Dad Battle", "dad-battle"),
        ("a/b: *c*", "a-b- c", "a-b--c"),
        ("???", "song", "song"),
        ("Events", "Events song", "events-song"),
    ],
)
def test_the_menu_and_the_chart_lead_to_the_songs_folder(title, name, folder):
    exported = export(make_song(make_chart([(0, 0)], name="A, B"), title=title), "psych")
    entry = exported.folders[0].menu_entry
    assert exported.chart_paths == [f"data/{folder}/{folder}-a-b.json"]
    assert entry.name == body(exported)["song"] == name
    assert (entry.difficulties, exported.reread().title) == (("A B",), title)


@pytest.mark.parametrize("name", ["psych", "psych-v1"])
@pytest.mark.parametrize(("length", "steps"), [(136, 1), (136.363636363636, 1), (272, 2), (130, 0)])
def test_a_sustain_is_never_a_hair_under_a_step(name, length, steps):
    song = make_song(make_chart([(0, 0, length)], TempoMap.constant(110)))
    for source in (song, load(section([0, 0, length]), bpm=110)):
        written = body(export(source, name))["notes"][0]["sectionNotes"][0][2]
        assert floor(written / (60 / 110 * 1000 / 4)) == steps
        assert written == pytest.approx(length, abs=1 if steps else 0)


def test_a_sustain_is_never_a_hair_under_half_a_step():
    chart = body(export(make_song(make_chart([(0, 0, 62)])), "psych-v1"))
    assert chart["notes"][0]["sectionNotes"] == [[0, 0, 62.501]]


def test_a_late_start_needs_no_made_up_tempo_in_the_new_form():
    song = make_song(make_chart([(130, 0), (630, 1)], TempoMap.constant(120, 130)))
    exported = export(song, "psych-v1")
    assert (body(exported)["offset"], exported.tempo_changes_added) == (-130, 0)


def test_a_stop_is_one_short_section():
    tempo = TempoMap((TempoChange(0, 120),), stops=(Pause(96, 300),))
    chart = body(export(make_song(make_chart([(1000, 0), (1800, 1), (2300, 2)], tempo)), "psych"))
    assert [(s["sectionBeats"], s["bpm"]) for s in chart["notes"]] == [
        (2, 120),
        (1, 200),
        (2, 120),
        (4, 120),
    ]


@given(
    start_ms=st.floats(-3000, 3000),
    changes=st.lists(st.tuples(st.integers(1, 3000), st.floats(40, 400)), max_size=5),
    stops=st.dictionaries(st.integers(0, 3000), st.floats(1, 900), max_size=3),
    rows=st.sets(st.integers(0, 300), max_size=20),
)
def test_any_tempo_map_keeps_its_beat_and_every_note_is_in_its_section(
    start_ms, changes, stops, rows
):
    points = tuple(TempoChange(*change) for change in [(0, 150), *changes])
    tempo = TempoMap(points, start_ms, tuple(Pause(*stop) for stop in sorted(stops.items())))
    times = [t for t in tempo.times_at([*(row * 12 for row in rows), 3840]) if t >= 0]
    chart = body(export(make_song(make_chart([(t, 0) for t in times], tempo)), "psych"))
    assert chart["bpm"] == chart["notes"][0]["bpm"]
    for each, step, from_ms, step_ms in spans(chart):
        steps = [(note[0] - from_ms) / step_ms for note in each["sectionNotes"]]
        assert all(-1e-3 <= at < each["lengthInSteps"] for at in steps)
        if steps:
            last_beat = (step + steps[-1]) / 4
    assert last_beat == pytest.approx(round(last_beat), abs=0.007)


def test_rewriting_keeps_what_it_does_not_know():
    exported = export(read_file(SAMPLE), "psych")
    wanted = json.loads(SAMPLE.read_text())["song"]
    wanted["notes"][0] |= {"changeBPM": True, "bpm": 120}
    for each in wanted["notes"]:
        each["lengthInSteps"] = each["sectionBeats"] * 4
    assert body(exported) == wanted
    assert exported.files["data/comet/events.json"] == SAMPLE.with_name("events.json").read_bytes()


def test_misfiled_notes_are_refiled_on_their_side():
    song = load(section([2500, 0, 0], [9000, 1, 0], must=False), section())
    exported = export(song, "psych")
    assert body(exported)["notes"][1]["sectionNotes"] == [[2500, 4, 0]]
    assert (sides(exported.reread()), exported.reread().notices) == (sides(song), ())


def test_event_notes_move_to_the_events_list():
    chart = body(export(load(section([100, -1, "Hey!", "bf", ""])), "psych"))
    assert (chart["events"], chart["notes"][0]["sectionNotes"]) == (
        [[100, [["Hey!", "bf", ""]]]],
        [],
    )


def test_an_offset_is_folded_into_notes_and_both_kinds_of_event():
    shared = {"events.json": '{"events": [[700, [["B", "", ""]]]], "format": "psych_v1"}'}
    events = [[600, [["A", "", ""]]]]
    song = load(
        section([500, 0, 0]), offset=-50, events=events, format="psych_v1", neighbours=shared
    )
    exported = export(song, "psych")
    assert (sides(exported.reread()), body(exported)["offset"]) == ({"player": [(550, 0)]}, 0)
    assert body(exported)["events"][0][0] == 650
    assert json.loads(exported.files["data/comet/events.json"]) == {
        "song": {"events": [[750, [["B", "", ""]]]]}
    }


def test_a_fix_changes_only_what_was_edited():
    notes = [
        [0, 17, 124.9999],
        [2500, 1, -5],
        [0, 17, 124.9999],
        [300, -1, "Hey!", "", ""],
        [1e5, 2, 1e-13],
    ]
    text = json.dumps(json.loads(chart_text(section(*notes, bpm=77), offset=20)), indent="\t")
    song = parse("comet.json", text.replace("\n", "\r\n"))
    assert patched(song, text.replace("\n", "\r\n")).decode() == text.replace("\n", "\r\n")

    player, opponent = song.charts
    seeded = edited(song, tempo=replace(player.tempo, seeded=True))
    fixed = replace(
        seeded, charts=(seeded.charts[0], replace(seeded.charts[1], notes=opponent.notes[:1]))
    )
    first = json.loads(patched(fixed, text))["song"]["notes"][0]
    assert first == section(*notes[:2], *notes[3:], bpm=120, changeBPM=True)


def test_a_fix_can_give_a_chart_its_tempo():
    song = edited(load(section([0, 0, 0], altAnim=True), bpm=None), tempo=TempoMap.constant(140))
    chart = json.loads(patched(song, chart_text(section([0, 0, 0], altAnim=True), bpm=None)))[
        "song"
    ]
    assert (chart["bpm"], chart["notes"]) == (
        140,
        [section([0, 0, 0], altAnim=True, changeBPM=True, bpm=140)],
    )


@needs_corpus
def test_relative_and_absolute_lanes_of_real_charts_agree():
    old, new = (
        read_file(CORPUS / "fnf" / name / "monster-hard.json")
        for name in ("monster", "monster-psych-v1")
    )
    assert [[note[:2] for note in played(c)] for c in old.charts] == [
        [note[:2] for note in played(c)] for c in new.charts
    ]


@needs_corpus
def test_only_the_mislabelled_real_chart_is_called_so():
    paths = ["darnell-mislabelled/darnell-hard", "darnell/darnell-hard", "blazin/blazin-hard"]
    found = [faults(read_file(CORPUS / "fnf" / f"{path}.json")) for path in paths]
    assert found == [[(Fault.MISLABELLED, "song.format")], [], []]
