"""`convert` makes one whole mod of a mod or a pack, and says what is left to do."""

import errno
import json
import os
import re
import tracemalloc
from itertools import pairwise

import pytest
from funkin_engines import as_files, files_in, mod_of, png, sparrow
from support import CORPUS, FIXTURES, listing, osu_text, run, write_tree, zip_bytes

import chartkit
from chartkit.songs import saving

ENGINES = ("psych-v1", "vslice", "codename")
OGG = next((FIXTURES / "demo").glob("*.ogg")).read_bytes()
MODS = CORPUS.parent / "mods"
needs_links = pytest.mark.skipif(os.name == "nt", reason="links need special rights on Windows")


def chart(title, notes=((0, 0, 0), (500, 5, 0)), **fields):
    cast = {"player1": "bf", "player2": "robo", "gfVersion": "gf", "stage": "lab"}
    sections = [{"mustHitSection": True, "sectionNotes": notes}]
    return {"song": {"song": title, "bpm": 120, "events": [], "notes": sections, **cast, **fields}}


def psych_mod(changes=()):
    robo = {"image": "robo", "animations": [{"anim": "idle", "name": "i"}], "healthicon": "dad"}
    return as_files(
        {
            "pack.json": {"name": "Robots"},
            "weeks/w.json": {
                "songs": [["Two"], ["One"]],
                "difficulties": "Normal",
                "hideStoryMode": True,
            },
            "characters/robo.json": robo,
            "images/robo.xml": sparrow(i=(10, 10)),
            "images/robo.png": png(1, 1),
            "stages/lab.json": {},
            "data/one/one.json": chart("One"),
            "data/two/two.json": chart("Two"),
            "songs/one/Inst.ogg": OGG,
            "songs/two/Inst.ogg": OGG,
        }
        | dict(changes)
    )


def convert(source, dest, to, *more):
    done = run("convert", source, dest, "--to", to, "--json", "--jobs", 1, *more)
    return done.exit_code, json.loads(done.stdout)


def port(tmp_path, files, to, *more):
    _, report = convert(write_tree(tmp_path / "m", files), tmp_path / "out", to, *more)
    return files_in(tmp_path / "out" / "m"), report


def todo(report, kind):
    return [each for each in report["mods"][0]["todo"] if each["kind"] == kind]


def test_within_psych_only_the_charts_change(tmp_path):
    source = psych_mod(
        {"data/one/script.lua": "x()", "data/one/Odd Name.json": chart("One"), "a.bin": b"\0"}
    )
    out, report = port(tmp_path, source, "psych-v1")
    changed = {path for path in source if out[path] != source[path]}
    assert (out.keys(), changed) == (
        source.keys(),
        {p for p in source if re.match("data.*json", p)},
    )
    assert json.loads(out["data/one/one.json"])["format"] == "psych_v1"
    assert not report["mods"][0]["todo"]
    listed = {path for result in report["results"] for path in result["outputs"]}
    assert listed == {str(tmp_path / "out" / "m" / path) for path in source}


def test_going_back_to_old_psych_names_what_only_1_0_has(tmp_path):
    changes = {
        "stages/lab.json": {"objects": [{"type": "square", "name": "a"}]},
        "data/one/one.json": chart("One", player1="pico-playable", gfVersion="nene"),
    }
    out, report = port(tmp_path, psych_mod(changes), "psych")
    body = json.loads(out["data/one/one.json"])["song"]
    assert (body["player1"], body["gfVersion"]) == ("pico-player", "gf")
    assert (len(todo(report, "check")), len(todo(report, "stand-in"))) == (1, 1)


@pytest.mark.parametrize("engine", ENGINES[1:])
def test_a_mod_in_an_engine_of_one_dialect_is_copied_exactly(tmp_path, engine):
    first = port(tmp_path, psych_mod(), engine)[0]
    code, _ = convert(tmp_path / "out/m", tmp_path / "again", engine, "--strict")
    assert (code, files_in(tmp_path / "again/m")) == (0, first)


def test_the_report_ends_with_what_is_left_and_never_says_nothing_lost(tmp_path):
    notes = [[0, 0, 0, "Bullet"], [250, 1, 0, "No Animation"], [500, 2, 0, "Hurt Note"]]
    changes = {
        "data/one/one.json": chart(
            "One", notes, events=[[0, [["Explode", "", ""]]]], player1="ghost"
        ),
        "scripts/hud.lua": "x()",
        "sounds/a.ogg": b"a",
    }
    source = write_tree(tmp_path / "m", psych_mod(changes))
    done = run("convert", source, tmp_path / "out", "--to", "vslice", "--strict", "--jobs", 1)
    left = done.stdout.partition("Left to do by hand")[2]
    for named in (
        "Bullet",
        "Explode",
        "mines",
        "bf is used instead of the character ghost",
        "hud.lua",
        "a.ogg",
    ):
        assert named in left
    assert (done.exit_code, "nothing lost" in done.stdout, "No Animation" in left) == (
        1,
        False,
        False,
    )
    written = json.loads((tmp_path / "out/m/data/songs/one/one-chart.json").read_text())
    assert [note["k"] for note in written["notes"]["normal"]] == ["Bullet", "noanim"]


def test_nothing_lost_is_said_of_a_mod_that_arrives_whole(tmp_path):
    done = run("convert", write_tree(tmp_path / "m", psych_mod()), "--to", "codename", "--strict")
    assert (done.exit_code, done.stdout.count("nothing lost")) == (0, 2)
    assert (tmp_path / "m-codename/data/config/freeplaySonglist.txt").read_text() == "two\none"


def test_each_character_keeps_its_vocals_through_all_three_engines(tmp_path):
    robo = json.loads(psych_mod()["characters/robo.json"]) | {"vocals_file": "beep"}
    tracks = {
        f"songs/one/Voices-{name}.ogg": OGG + name.encode() for name in ("Player", "beep", "idle")
    }
    source = write_tree(tmp_path / "0/m", psych_mod({"characters/robo.json": robo} | tracks))
    for step, (engine, player, opponent) in enumerate(
        [
            ("vslice", "Voices-bf", "Voices-robo"),
            ("codename", "song/Voices-Player", "song/Voices-Opponent"),
            ("psych-v1", "Voices-Player", "Voices-Opponent"),
        ],
        1,
    ):
        convert(source, tmp_path / str(step), engine)
        source = tmp_path / str(step) / "m"
        voices = {
            p[10:-4]: data[len(OGG) :] for p, data in files_in(source).items() if "Voices" in p
        }
        assert voices == {player: b"Player", opponent: b"beep"}
    lines = json.loads((tmp_path / "2/m/songs/one/charts/normal.json").read_text())["strumLines"]
    assert {line["type"]: line.get("vocalsSuffix") for line in lines} == {
        0: "-Opponent",
        1: "-Player",
        2: None,
    }


@pytest.mark.parametrize(
    ("engine", "stage"), [("psych", "limo"), ("vslice", "limoRide"), ("codename", "limo")]
)
def test_a_lone_song_gets_stock_ids_and_a_loose_chart_keeps_the_rest(tmp_path, engine, stage):
    source = write_tree(tmp_path, {"one.json": json.dumps(chart("One", stage="limo"))}) / "one.json"
    for dest, opponent in (
        ("out", "robo" if engine == "psych" else "dad"),
        ("loose/one-chart.json", "robo"),
    ):
        (result,) = chartkit.convert(source, tmp_path / dest, engine)
        cast = chartkit.load(result.outputs[0]).attachment.cast
        assert (cast.opponent, cast.stage) == (opponent, stage)
        said = [loss.message for loss in result.losses] + list(result.warnings)
        assert any("robo" in text for text in said) or (engine, opponent) == ("psych", "robo")


def old_psych_folder(name):
    """Psych 0.5 only lowers a name and turns its spaces into hyphens."""
    return name.lower().replace(" ", "-")


def test_a_pack_is_one_mod_whose_songs_every_psych_finds(tmp_path):
    titles = ["Hey, You!", "Hey, You!", "R&B; #1", "Events"]
    files = {
        f"{n}/a.osu": osu_text(title=title, version="NORMAL") for n, title in enumerate(titles)
    }
    convert(write_tree(tmp_path / "Songs", files), tmp_path / "mods", "psych")
    out = files_in(tmp_path / "mods/Songs-mod")
    weeks = [
        json.loads(out[f"weeks/{name}.json"]) for name in out["weeks/weekList.txt"].decode().split()
    ]
    names = [song[0] for week in weeks for song in week["songs"]]
    assert names == ["Hey You", "Hey You 2", "R-B- -1", "Events song"]
    assert ({week["difficulties"] for week in weeks}, "pack.json" in out) == ({"Normal"}, True)
    for name, title in zip(names, titles, strict=True):
        body = json.loads(out["data/{0}/{0}.json".format(old_psych_folder(name))])["song"]
        assert (body["song"], body["songName"]) == (name, title)


def test_a_pack_replaces_no_stock_song_in_vslice_and_rates_share_its_mod(tmp_path):
    files = {"a/a.osu": osu_text(title="Fresh"), "b/b.osu": osu_text(title="Other")}
    out, _ = port(tmp_path, files, "vslice", "--rate", 1, "--rate", 1.5)
    (level,) = (json.loads(data) for path, data in out.items() if path.startswith("data/levels/"))
    assert level["songs"] == ["fresh-mod", "fresh-mod-15x", "other", "other-15x"]
    assert json.loads(out["data/songs/fresh-mod/fresh-mod-metadata.json"])["songName"] == "Fresh"


def test_mods_in_an_archive_stay_apart_and_lose_their_wrappers(tmp_path):
    files = {f"v2/mods/{name}/{path}": data for name in "ab" for path, data in psych_mod().items()}
    write_tree(tmp_path, {"both.zip": zip_bytes(files)})
    convert(tmp_path / "both.zip", tmp_path / "out", "psych-v1")
    assert listing(tmp_path / "out") == sorted(
        f"{name}/{path}" for name in "ab" for path in psych_mod()
    )


def test_a_mod_is_never_written_over_its_source_or_into_itself(tmp_path):
    source = write_tree(tmp_path / "mods/m", psych_mod())
    for dest in (tmp_path / "mods", source / "out", source / "out"):
        assert convert(source, dest, "psych-v1", "--force")[0] == 0
    assert listing(tmp_path / "mods/m-psych-v1") == listing(source / "out/m") == sorted(psych_mod())
    assert psych_mod().items() <= files_in(source).items()


def test_an_existing_mod_needs_force_and_keeps_the_users_other_files(tmp_path):
    port(tmp_path, psych_mod(), "vslice")
    write_tree(
        tmp_path, {"out/m/mine.txt": "mine", "m/data/new/new.json": json.dumps(chart("New"))}
    )
    again = (tmp_path / "m", tmp_path / "out", "vslice")
    assert "--force" in convert(*again)[1]["results"][0]["error"]
    statuses = [result["status"] for result in convert(*again, "--skip-existing")[1]["results"]]
    assert statuses == ["error", "skipped", "skipped"]
    assert convert(*again, "--force")[0] == 0
    assert {"mine.txt", "data/songs/new/new-chart.json"} <= set(listing(tmp_path / "out/m"))


def test_a_dry_run_reports_the_same_and_writes_nothing(tmp_path):
    source = write_tree(tmp_path / "m", psych_mod({"a.lua": "x()"}))
    dry = convert(source, tmp_path / "out", "vslice", "--dry-run")
    assert not (tmp_path / "out").exists()
    assert dry == convert(source, tmp_path / "out", "vslice")


def test_a_broken_song_is_reported_and_left_out_of_the_week(tmp_path):
    broken = json.dumps(chart("One"))[:-3]
    out, report = port(tmp_path, psych_mod({"data/one/one.json": broken}), "vslice")
    assert [result["status"] for result in report["results"]] == ["error", "ok"]
    assert json.loads(out["data/levels/w.json"])["songs"] == ["two"]
    assert "One" in todo(report, "missing")[0]["message"]


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_mod_that_cannot_be_finished_does_not_appear(tmp_path, monkeypatch, error):
    def fail(*_):
        raise error

    source = write_tree(tmp_path / "m", psych_mod())
    monkeypatch.setattr(saving.shutil, "copyfileobj", fail)
    done = run("convert", source, tmp_path / "out", "--to", "vslice", "--jobs", 1)
    assert (done.exit_code > 1, "Wrote" in done.stdout, os.listdir(tmp_path / "out")) == (
        True,
        False,
        [],
    )


@needs_links
@pytest.mark.parametrize("engine", ENGINES[:2])
def test_no_link_is_followed_out_of_the_source(tmp_path, engine):
    write_tree(tmp_path, {"private/secret.png": b"secret"})
    source = write_tree(tmp_path / "m", psych_mod())
    (source / "pack.png").symlink_to(tmp_path / "private/secret.png")
    (source / "images/icons").symlink_to(tmp_path / "private")
    _, report = convert(source, tmp_path / "out", engine)
    assert b"secret" not in files_in(tmp_path / "out").values()
    named = {os.path.basename(each["path"]) for each in report["mods"][0]["todo"]}
    assert {"pack.png", "icons"} <= named


@pytest.mark.parametrize("name", ["m", "m.zip"])
def test_art_is_streamed_and_progress_is_told(tmp_path, name):
    files = psych_mod({"images/robo.png": png(1, 1) + bytes(24_000_000)})
    write_tree(
        tmp_path,
        {name: zip_bytes(files)} if name == "m.zip" else {f"m/{p}": d for p, d in files.items()},
    )
    chartkit.convert(tmp_path / name, tmp_path / "warm", "vslice", dry_run=True)
    told = []
    tracemalloc.start()
    chartkit.convert(tmp_path / name, tmp_path / "out", "vslice", on_progress=told.append)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (tmp_path / "out/m/shared/images/robo.png").stat().st_size > 24_000_000 > 3 * peak
    assert (told, told[-1]) == (sorted(told), pytest.approx(2))


def what_is_played(folder):
    """The cast and the notes of each chart."""
    songs = {}
    for song in chartkit.load_all(folder):
        for each in song.charts:
            every = sorted((note.lane, note.time_ms) for note in each.notes)
            # A note on top of another is merged with it, and the report says so.
            notes = [b for a, b in pairwise([(-1, 0), *every]) if a[0] != b[0] or b[1] - a[1] > 2]
            songs[song.title, each.name, each.side] = each.attachment.cast[:4], notes
    return songs


@pytest.mark.skipif(not MODS.is_dir(), reason="needs the real mods")
@pytest.mark.parametrize(
    ("engine", "folder", "other"),
    [
        (engine, folder, other)
        for engine, folder in zip(
            ENGINES,
            ("psych/hazier-river", "v-slice/wally-the-worm", "codename/vs-mizmaz"),
            strict=True,
        )
        for other in ENGINES
        if other != engine
    ],
)
def test_a_real_mod_and_its_way_back_keep_the_weeks_cast_and_charts(
    tmp_path, engine, folder, other
):
    source = MODS / folder
    there, back = tmp_path / "there" / source.name, tmp_path / "back" / source.name
    assert convert(source, there.parent, other)[0] == convert(there, back.parent, engine)[0] == 0
    before, after = what_is_played(source), what_is_played(back)
    assert after.keys() == before.keys()
    for key, (cast, notes) in before.items():
        assert after[key][0] == cast
        assert [lane for lane, _ in after[key][1]] == [lane for lane, _ in notes]
        assert [ms for _, ms in after[key][1]] == pytest.approx([ms for _, ms in notes], abs=2)

    def weeks(mod):
        own = (
            w
            for w in mod_of(files_in(mod)).weeks
            if w.id.startswith("week") and not w.id[4:].isdigit()
        )
        return [(w.id, w.heading, w.in_story, [song.name for song in w.songs]) for w in own]

    assert weeks(back) == weeks(source)


def test_folders_and_files_are_found_in_any_letter_case(tmp_path):
    shouted = {path.upper().replace(".JSON", ".Json"): data for path, data in psych_mod().items()}
    out, report = port(tmp_path, shouted, "codename")
    chart = json.loads(out["songs/one/charts/normal.json"])
    assert (chart["stage"], chart["strumLines"][0]["characters"]) == ("LAB", ["ROBO"])
    assert {"data/stages/LAB.xml", "data/characters/ROBO.xml"} <= out.keys()
    assert not report["mods"][0]["todo"]


def test_a_song_that_leaves_its_mod_but_not_its_engine_still_loads(tmp_path):
    source = psych_mod({"data/one/one-hard.json": chart("One")})
    for engine in ENGINES[1:]:
        convert(write_tree(tmp_path / "m", source), tmp_path / engine, engine)
    (result,) = chartkit.convert(tmp_path / "vslice/m/data/songs/one", tmp_path / "v", "vslice")
    assert chartkit.load(tmp_path / "v").attachment.cast.stage == "mainStage"
    assert any("the stage lab" in loss.message for loss in result.losses)
    chartkit.convert(tmp_path / "codename/m/songs/one/charts/hard.json", tmp_path / "c", "codename")
    (meta,) = tmp_path.glob("c/*/songs/one/meta.json")
    assert json.loads(meta.read_text())["difficulties"] == ["hard"]


def test_a_game_without_mods_is_told_what_stays_behind(tmp_path):
    source = write_tree(tmp_path / "m", psych_mod({"data/one/script.lua": "x()"}))
    exit_code, report = convert(source, tmp_path / "out", "sm", "--strict")
    assert exit_code == 1
    assert len(report["results"]) == 2
    for result in report["results"]:
        (loss,) = (each for each in result["losses"] if each["kind"] == "rest-of-mod")
        assert "(weeks, characters, stages, scripts)" in loss["message"]


def test_a_mod_of_songs_alone_leaves_nothing_behind(tmp_path):
    songs = as_files({"data/one/one.json": chart("One"), "songs/one/Inst.ogg": OGG})
    (result,) = chartkit.convert(write_tree(tmp_path / "m", songs), tmp_path / "out", to="sm")
    assert result.notes
    assert "rest-of-mod" not in {loss.kind for loss in result.losses}


@pytest.mark.parametrize(("rate", "scripts"), [(1, 0), (1.2, 1)])
def test_copied_scripts_are_to_be_checked_at_another_rate(tmp_path, rate, scripts):
    _, report = port(tmp_path, psych_mod({"data/one/script.lua": "x()"}), "psych", "--rate", rate)
    assert sum("new rate" in each["message"] for each in todo(report, "check")) == scripts
