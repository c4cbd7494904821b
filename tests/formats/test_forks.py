"""Funkin's forks: how each is read, converted for stock Psych, and fixed in its own dialect."""

import csv
import json
import re
import shutil

import pytest
from support import CORPUS, FIXTURES, export, needs_corpus, parse, played, run, write_tree

import chartkit
from chartkit.errors import ConvertError
from chartkit.model import CAMERA, Fault, Kind, Speed, Zoom

SAMPLES = CORPUS.parent / "dialects" / "fnf"
FORK_FIXTURES = sorted((FIXTURES / "formats").glob("fork-*"))
STOCK = {"Legacy", "Kade Engine", "Psych Engine 0.x", "Psych Engine 1.0"}
NAMES = {
    "leather": "Leather Engine", "nightmare vision": "Nightmare Vision", "yoshi": "Yoshi Engine",
    "andromeda": "Andromeda Engine", "forever": "Legacy", "fps plus (old)": "FPS Plus",
    "fpsplus_1": "FPS Plus", "tricky": "Tricky", "troll": "Troll Engine", "maru": "Maru Funkin",
}  # fmt: skip


def section(*notes, must=True, **fields):
    return {"sectionNotes": list(notes), "mustHitSection": must, "lengthInSteps": 16, **fields}


def text(*sections, root=None, **fields):
    body = {"song": "t", "bpm": 120, "speed": 2, "notes": list(sections), **fields}
    return json.dumps({"song": body, **(root or {})})


def load(*sections, files=None, path="t.json", **fields):
    return parse(path, text(*sections, **fields), files)


def fps_plus(*notes, bpm=({"time": 0, "bpm": 120},)):
    keys = ("time", "direction", "length", "player", "tag")
    meta = {"song": "T", "format": "fpsplus_1", "bpm": list(bpm), "scroll": "1.5"}
    return json.dumps({"notes": [dict(zip(keys, n, strict=False)) for n in notes], "meta": meta})


def sides(song):
    return {chart.side.value: played(chart) for chart in song.charts}


def kinds(song):
    return [note.kind for note in song.charts[0].notes]


def events(song):
    return [tuple(event) for event in song.charts[0].events if event.name != CAMERA]


def dialect(song):
    return song.attachment.dialect_name()


def guesses(song):
    return [notice.message for notice in song.notices if notice.fault is Fault.GUESSED_TYPE]


def stock_psych_plays(chart_text):
    """(time, is the player's, direction, is a hurt note), by the rules of stock Psych alone."""
    root = json.loads(chart_text)
    body = root["song"] if isinstance(root["song"], dict) else root
    is_v1 = body.get("format") == "psych_v1"
    return sorted(
        (
            round(time - (body.get("offset", 0) if is_v1 else 0), 2),
            (lane < 4) == (is_v1 or each["mustHitSection"]),
            lane % 4,
            rest == ["Hurt Note"],
        )
        for each in body["notes"]
        for time, lane, _, *rest in each["sectionNotes"]
    )


def model_plays(song):
    return sorted(
        (round(note.time_ms, 2), chart.side == "player", note.lane, note.kind is Kind.MINE)
        for chart in song.charts
        for note in chart.notes
    )


UNEQUAL = (
    section([0, 4, 0], [500, 5, 0]),
    section([2000, 0, 0], [2500, 4, 0], [3000, 8, 0], must=False),
)


def test_leathers_sides_have_their_own_key_counts():
    song = load(*UNEQUAL, keyCount=4, playerKeyCount=5)
    assert (dialect(song), [chart.keys for chart in song.charts]) == ("Leather Engine", [5, 4])
    assert sides(song) == {
        "player": [(0, 4), (2500, 0), (3000, 4)],
        "opponent": [(500, 0), (2000, 0)],
    }
    assert song.notices == ()


@pytest.mark.parametrize("name", ["psych", "psych-v1"])
def test_unequal_sides_need_extra_keys_and_then_share_the_larger_count(name):
    song = load(*UNEQUAL, keyCount=4, playerKeyCount=5)
    with pytest.raises(ConvertError, match="--extra-keys"):
        export(song, name)
    exported = export(song, name, extra_keys=True)
    assert (sides(exported.reread()), exported.losses) == (sides(song), {"keys": 1})


def test_leathers_mania_overrides_its_key_count():
    assert load(section([0, 0, 0]), keyCount=4, mania=2, ui_Skin="x").charts[0].keys == 7


def test_leathers_types():
    names = ["default", "hurt", "death", "caution", "Spike", "Punch", "Old", "Lost", 7]
    notes = [[100 * at, 0, 0, 3, name] for at, name in enumerate(names)]
    files = {
        "data/arrow types/Spike.txt": "\ufeffshouldHit:false\r\nhitDamage:0",
        "data/arrow types/Punch.txt": "shouldHit:true\nhitDamage:50000",
        "data/arrow types/old.txt": "false \n0",
    }
    first = section(*notes, [1000, 0, 0, "HURT NOTE"])
    song = load(first, chartOffset=0, files=files, path="data/song data/t/t.json")
    mines = [note.time_ms for note in song.charts[0].notes if note.kind is Kind.MINE]
    assert mines == [100, 200, 400, 600, 1000]
    (guess,) = guesses(song)
    assert guess.endswith("(1, as Lost)")


def test_leathers_offset_delays_notes_but_not_events():
    own = [["Add Camera Zoom", 250, "0.015", "0.03"], ["change scroll speed", 500, "3", "1"]]
    files = {
        "events.json": '{"song": {"events": [["Easy one", 1]]}}',
        "events-hard.json": '{"song": {"events": [["Hard one", 700]]}}',
    }
    song = load(section([500, 0, 0]), chartOffset=40, events=own, files=files, path="t-hard.json")
    assert (sides(song), song.notices) == ({"player": [(540, 0)]}, ())
    assert events(song) == [(250, "Add Camera Zoom", ("0.015", "0.03")), (700, "Hard one", ())]
    assert song.charts[0].scroll.zooms == (Zoom(500, 1.5, 1000),)


def test_leathers_sections_follow_its_timescale():
    song = load(section(sectionBeats=7), section(), timescale=[3, 4])
    assert song.charts[0].tempo.time_of_section(1) == 1500
    assert [notice.position for notice in song.notices] == ["song.timescale"]


THIRD = section([0, 0, 0], [500, 4, 0], [1000, 8, 0], [1500, 11, 0])


def test_a_third_strumline_is_neither_sides_and_is_named():
    song = load(THIRD, keys=4, lanes=3)
    assert (sides(song), song.notices) == ({"player": [(0, 0)], "opponent": [(500, 0)]}, ())
    assert export(song, "psych").losses == export(song, "osu").losses == {"strumlines": 2}


def test_strumlines_that_the_chart_lacks_are_dropped():
    song = load(THIRD, keys=4, lanes=2)
    assert [notice.fault for notice in song.notices] == [Fault.LANE_RANGE] * 2


@pytest.mark.parametrize(
    "fields", [{"format": "nmv2", "lanes": 2}, {"trollEngine": "l.1.0"}, {"trollEngine": "l.2.0"}]
)
def test_forks_with_absolute_lanes(fields):
    second = section([2000, 4, 0], [2500, 5, 0], [3000, 2, 0], must=False)
    song = load(section([0, 0, 0]), second, **fields)
    assert sides(song) == {"player": [(0, 0), (3000, 2)], "opponent": [(2000, 0), (2500, 1)]}
    assert song.notices == ()


@pytest.mark.parametrize("fields", [{"arrowSkins": ["a"]}, {"trollEngine": "l.0.0"}])
def test_their_older_charts_have_relative_lanes_and_velocities(fields):
    own = [[500, [["Mult SV", "0.5", ""]]], [900, [["Constant SV", "0.5", ""]]]]
    song = load(section([0, 0, 0], must=False), events=own, **fields)
    assert sides(song) == {"opponent": [(0, 0)]}
    assert song.charts[0].scroll.speeds == (Speed(0, 1), Speed(500, 0.5), Speed(900, 4))


def test_repeats_that_the_game_drops_are_named():
    song = load(section([0, 0, 0], [2, 0, 0], [4, 0, 0], [4, 1, 0]), arrowSkins=[])
    assert sides(song) == {"player": [(0, 0), (4, 0), (4, 1)]}
    assert export(song, "osu").losses == {"repeated-notes": 1}


def test_yoshis_lanes_pick_a_type():
    notes = section([0, 0, 0], [500, 9, 0], [1000, 4, 0], [1500, 18, 0])
    song = load(notes, keyNumber=4, noteTypes=["Base:Default Note", "Mod:Ice"])
    assert sides(song) == {"player": [(0, 0), (500, 1), (1500, 2)], "opponent": [(1000, 0)]}
    assert [n.detail and n.detail.type for n in song.charts[0].notes] == [None, "Mod:Ice", None]
    assert guesses(song)[0].endswith("(1, as Mod:Ice)")
    assert export(song, "psych").losses == {"note-types": 1}


def test_andromeda():
    velocities = [{"startTime": 0, "multiplier": 1}, {"startTime": 250, "multiplier": 0.5}]
    constant = {"name": "Scroll Velocity", "args": ["constant", 3]}
    own = [{"time": 250, "name": "Hey", "args": []}, {"time": 900, "events": [constant]}]
    notes = [0, 0, 0, 0], [500, 1, 300, 2], [1000, 2, 500, 0, True]
    song = load(section(*notes, events=own), root={"sliderVelocities": velocities})
    assert kinds(song) == [Kind.TAP, Kind.MINE, Kind.ROLL]
    assert song.charts[0].scroll.speeds == (Speed(0, 1), Speed(250, 0.5), Speed(900, 1.5))
    assert events(song) == [(250, "Hey", ())]
    assert export(song, "psych").losses.keys() == {"rolls", "events", "scroll"}


def test_trolls_mines_and_newer_events():
    own = [{"strumTime": 5, "eventData": [{"eventId": "Hey!", "value1": "bf"}]}]
    song = load(section([0, 0, 0, "Mine"], [500, 0, 0, 3]), trollEngine="l.2.0", events=own)
    assert (kinds(song), events(song)) == ([Kind.MINE] * 2, [(5, "Hey!", ("bf",))])


def test_maru_leaves_out_what_is_usual():
    notes = {"sectionNotes": [[2000, 0, 0], [2500, 1, 0, "fire"]]}
    song = load({}, notes, offsets=[-50, -50], players=["pico", "mom", "nene"])
    assert (sides(song), song.notices) == ({"player": [(2050, 0), (2550, 1)]}, ())
    assert (kinds(song)[1], song.attachment.cast[:3]) == (Kind.MINE, ("pico", "mom", "nene"))


def test_marus_song_meta_overrides_the_offsets_and_adds_events():
    meta = {"offsets": [20, 30], "events": [{}, {"sectionEvents": [[120, "flash", [1]]]}]}
    song = load(section([500, 0, 0]), offsets=[0, 0], files={"songMeta.json": json.dumps(meta)})
    assert (sides(song), events(song)) == ({"player": [(480, 0)]}, [(100, "flash", ("1",))])
    assert export(song, "psych").losses["voice-offset"] == 1


FIRE = section([0, 0, 0], [500, 9, 250], [1000, 4, 0])


def test_lanes_8_to_15_are_fire_notes():
    song = load(FIRE)
    assert sides(song) == {"player": [(0, 0), (500, 1)], "opponent": [(1000, 0)]}
    assert (dialect(song), kinds(song)) == ("Tricky", [Kind.TAP, Kind.MINE])
    assert "--keys" in guesses(song)[0]


@pytest.mark.parametrize("fields", [{"events": []}, {"keyCount": 4}, {"format": "psych_v1"}])
def test_they_are_folded_in_a_chart_that_cannot_be_trickys(fields, tmp_path):
    write_tree(tmp_path, {"t.json": text(FIRE, **fields)})
    assert sides(load(FIRE, **fields))["opponent"] == [(500, 1, 750), (1000, 0)]
    result = run("convert", tmp_path / "t.json", tmp_path / "t.sm", "--json")
    assert "lane 9 is past the last" in str(json.loads(result.stdout)["results"][0]["warnings"])


def test_keys_overrides_the_fire_notes():
    song = parse("t.json", text(FIRE), keys=6)
    assert sides(song) == {"player": [(0, 0), (1000, 4)], "opponent": [(500, 3, 750)]}


def test_an_unmarked_numbered_type_is_a_guess():
    assert guesses(load(section([0, 0, 0, 2], [9, 1, 0, 2], [9, 2, 0, 1])))[0].endswith(
        "(2, as Hey!)"
    )
    assert not guesses(load(section([0, 0, 0, 2]), events=[]))


def test_fps_plus_counts_steps_at_the_heads_tempo():
    tempo = {"time": 0, "bpm": 120}, {"time": 1000, "bpm": 100}
    shared = {"events": [{"time": 9, "tag": "camFocusBf"}, {"time": 20, "tag": "camBop;2"}]}
    content = fps_plus((1000, 1, 5, False), (500, 2, 0, True), bpm=tempo)
    song = parse("chart-erect.json", content, {"events.json": json.dumps(shared)})
    assert sides(song) == {"player": [(500, 2)], "opponent": [(1000, 1, 1750)]}
    chart = song.charts[0]
    assert (chart.name, chart.tempo.time_of_beat(3)) == ("Erect", 1600)
    assert list(map(tuple, chart.events)) == [(9, CAMERA, ("player",)), (20, "camBop", ("2",))]


def test_old_fps_plus_is_known_by_its_events_file():
    files = {
        "events.json": '{"events": {"events": [[0, 700, 0, "setAnimSet;dad;alt"]]}}',
        "meta.json": '{"name": "Tea", "artist": "Us", "difficulties": [1, 2, 3]}',
    }
    song = load(section([0, 0, 0]), files=files)
    assert (dialect(song), events(song)) == ("FPS Plus", [(700, "setAnimSet", ("dad", "alt"))])
    assert (song.title, song.artist, song.charts[0].level) == ("Tea", "Us", 2)


@pytest.mark.parametrize(
    ("path", "fields", "wanted", "others"),
    [
        ("data/song data/t/t-hard.json", {"ui_Skin": "x"},
         ["songs/t/Inst-hard.ogg", "songs/t/Voices.ogg"], ["songs/t/Inst.ogg"]),
        ("songs/t/data/hard.json", {"arrowSkins": []},
         [f"songs/t/audio/{name}.ogg" for name in ("Inst", "Voices-player", "Voices-opp")], []),
        ("songs/t/charts/hard.json", {"offsets": [0, 0]}, ["songs/t/audio/Inst.ogg"], []),
        ("songs/t/t.json", {"tracks": {"inst": ["Band"], "player": ["Voices-bf"]}},
         ["songs/t/Band.ogg", "songs/t/Voices-bf.ogg"], ["songs/t/Inst.ogg"]),
    ],
)  # fmt: skip
def test_audio_is_found_where_each_fork_keeps_it(tmp_path, path, fields, wanted, others):
    files = {name: name for name in (*wanted, *others)}
    write_tree(tmp_path, {path: text(section([0, 0, 0]), **fields), **files})
    song = chartkit.load(tmp_path / path)
    found = (song.folder.find(name, (".ogg",)) for name in (song.audio, *song.stems))
    assert [song.folder.read(name).decode() for name in found] == wanted


def test_stale_fields_do_not_make_a_psych_chart_a_forks():
    stale = {"chartOffset": 90, "playerKeyCount": 5, "lanes": 2}
    song = load(section([0, 4, 0, 3]), format="psych_v1_convert", **stale)
    back = export(song, "psych").reread()
    assert (dialect(song), dialect(back)) == ("Psych Engine 1.0", "Psych Engine 0.x")
    assert dialect(load(section(), events=[], keys=4, lanes=2, hudSkin=None)) in STOCK


def test_alternate_animations_reach_psych():
    song = load(section([0, 0, 0]), section([2000, 0, 0], altAnim=True), hudSkin="default")
    sections = json.loads(export(song, "psych").text)["song"]["notes"]
    assert [each["altAnim"] for each in sections] == [False, True]


def chart_of(folder):
    return max(folder.iterdir(), key=lambda path: path.stat().st_size)


@pytest.mark.parametrize("name", ["psych", "psych-v1"])
@pytest.mark.parametrize("folder", FORK_FIXTURES, ids=lambda folder: folder.name)
def test_a_forks_chart_plays_the_same_in_stock_psych(folder, name):
    song = chartkit.load(chart_of(folder))
    exported = export(song, name)
    assert dialect(song) not in STOCK
    assert dialect(exported.reread()) in STOCK
    assert stock_psych_plays(exported.text) == model_plays(song)


@pytest.mark.parametrize("folder", FORK_FIXTURES, ids=lambda folder: folder.name)
def test_lint_finds_no_fault_in_a_forks_own_features(folder):
    assert run("lint", folder, "--ignore", "F008").exit_code == 0


@pytest.mark.parametrize("folder", FORK_FIXTURES, ids=lambda folder: folder.name)
def test_a_fix_removes_a_twin_and_changes_nothing_else(folder, tmp_path):
    path = chart_of(shutil.copytree(folder, tmp_path / "song"))
    wanted, root = json.loads(path.read_text()), json.loads(path.read_text())
    notes = root["song"]["notes"][0]["sectionNotes"] if "song" in root else root["notes"]
    notes.append(notes[0])
    path.write_text(json.dumps(root))
    drops_twins = dialect(chartkit.load(path)) in ("Nightmare Vision", "Andromeda Engine")
    assert run("lint", path, "--fix", "--ignore", "F008").exit_code == 0
    assert json.loads(path.read_text()) == (root if drops_twins else wanted)


@pytest.mark.parametrize(
    ("fields", "stored", "refiled"),
    [
        ({}, [2500, 9, 0], [2500, 13, 0]),
        ({"playerKeyCount": 5}, [2500, 4, 0, 1, "death"], [2500, 8, 0, 1, "death"]),
        ({"format": "nmv2"}, [2500, 1, 0], [2500, 1, 0]),
    ],
)
def test_a_refiled_note_keeps_its_side_and_type(tmp_path, fields, stored, refiled):
    write_tree(tmp_path, {"t.json": text(section(stored), section(must=False), **fields)})
    run("lint", tmp_path / "t.json", "--fix")
    fixed = (tmp_path / "t.json").read_text()
    assert json.loads(fixed) == json.loads(text(section(), section(refiled, must=False), **fields))


def test_info_names_the_dialect():
    path = chart_of(FIXTURES / "formats" / "fork-leather")
    assert "dialect: Leather Engine" in run("info", path).stdout
    assert json.loads(run("info", path, "--json").stdout)["dialect"] == "Leather Engine"


def test_convert_warns_of_the_guesses_in_every_difficulty(tmp_path):
    write_tree(tmp_path, {"t/t.json": text(FIRE), "t/t-hard.json": text(FIRE)})
    result = run("convert", tmp_path / "t", tmp_path / "out", "--to", "psych", "--json")
    warnings = json.loads(result.stdout)["results"][0]["warnings"]
    assert sum("fire notes" in warning for warning in warnings) == 2


def sample_rows():
    if not SAMPLES.is_dir():
        return []
    with (SAMPLES / "SOURCES.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row for row in rows if row["dialect"] in NAMES]


@pytest.mark.parametrize("row", sample_rows(), ids=lambda row: row["file"])
def test_real_charts_have_the_counts_that_their_engines_give(row):
    song, facts = chartkit.load(SAMPLES / row["file"]), row["what is notable"].replace(",", "")
    assert dialect(song) == NAMES[row["dialect"]]
    for chart in song.charts:
        counts = re.search(rf"{chart.side} (\d+) keys (\d+)(?: to hit)?(?: and (\d+))?", facts)
        found = chart.keys, chart.judged, len(chart.notes) - chart.judged
        assert found == tuple(map(int, counts.groups(0)))
    first = next(note for note in song.charts[0].notes if note.kind is not Kind.MINE)
    assert f"hits at {first.time_ms:.1f} ms of audio column {first.lane}" in facts
    assert not {notice.fault for notice in song.notices} - {Fault.GUESSED_TYPE}


@needs_corpus
def test_no_ordinary_chart_is_taken_for_a_forks():
    folders = CORPUS / "fnf", CORPUS.parent / "mods"
    songs = (song for folder in folders for song in chartkit.load_all(folder))
    charts = (c for song in songs if not isinstance(song, Exception) for c in song.charts)
    assert {chart.attachment.dialect_name() for chart in charts} == {*STOCK, None}


def test_leathers_choice_of_singer_is_a_named_loss():
    singers = [0, [], [0], "Hurt Note", 1, [0, 2]]
    notes = [[250 * at, at % 4, 0, singer, "default"] for at, singer in enumerate(singers)]
    body = {"bpm": 120, "ui_Skin": "default", "notes": [{"sectionNotes": notes}]}
    losses = export(parse("a.json", json.dumps({"song": body})), "psych").losses
    assert losses["note-singers"] == 2
