"""What the server does with drops, conversions and repairs, asked as the page asks."""

import re
import zipfile
from dataclasses import fields
from io import BytesIO

import psutil
import pytest
from support import FIXTURES, listing, osu_text, zip_bytes

from chartkit import Options
from chartkit.formats.registry import target_formats

CHART = osu_text().encode()
DOUBLED = osu_text(objects="64,192,1000,1,0,0:0:0:0:\n").encode()
AUDIO = (FIXTURES / "demo" / "comet.ogg").read_bytes()


def entries(state, kind):
    return [value for key, value in state.items() if key.startswith(f"{kind}/")]


def fault_codes(state):
    return sorted(fault["code"] for each in entries(state, "report") for fault in each["faults"])


def unzipped(data):
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def fetch(server, entry):
    return server.request("GET", entry["url"]).body


def test_every_format_that_can_be_written_is_offered_and_gives_a_download(server):
    games = [game["name"] for game in server.call("GET", "/choices")["games"]]
    assert sorted(games) == sorted(target_formats())
    server.add({path.name: path.read_bytes() for path in (FIXTURES / "demo").iterdir()})
    for game in games:
        state = server.convert(game)
        assert len(fetch(server, state["download"])) == state["download"]["bytes"] > 0
        assert state["download"]["steps"] or game in ("midi", "lrc", "json")


@pytest.mark.parametrize("game", ["psych", "vslice", "codename"])
def test_a_pack_becomes_one_mod_that_is_ready_to_play(server, game):
    other = osu_text(title="Other").encode()
    server.add({"Pack/a/a.osu": CHART, "Pack/a/audio.ogg": AUDIO, "Pack/b/b.osu": other})
    download = server.convert(game)["download"]
    files = unzipped(fetch(server, download))
    assert {name.partition("/")[0] for name in files} == {"Pack"}
    assert any(name.endswith("/Inst.ogg") for name in files)
    assert "mods folder" in " ".join(download["steps"])


def test_audio_joins_the_chart_that_was_dropped_just_before_or_after_it(server):
    assert fault_codes(server.add({"a.osu": CHART})) == ["F008"]
    assert fault_codes(server.add({"audio.ogg": AUDIO})) == []
    server.call("DELETE", "/sources")
    server.add({"audio.ogg": AUDIO})
    assert fault_codes(server.add({"a.osu": CHART})) == []


def test_a_second_drop_of_the_same_names_replaces_nothing(server):
    server.add({"a.osu": CHART, "audio.ogg": AUDIO})
    state = server.add({"a.osu": osu_text(title="Other").encode(), "audio.ogg": b"other"})
    assert sorted(song["title"] for song in entries(state, "song")) == ["Comet", "Other"]
    assert {path.read_bytes() for path in server.temp.rglob("audio.ogg")} == {AUDIO, b"other"}
    server.call("DELETE", f"/sources/{state['sources'][0]['id']}")
    assert len(entries(server.state_when(lambda state: "job" not in state), "song")) == 1


def test_an_unfinished_drop_costs_no_earlier_song(server):
    server.add({"a.osu": CHART})
    drop = server.call("POST", "/drops", {"files": [["b.osu", len(CHART)], ["b.ogg", 5]]})
    server.call("PUT", f"/drops/{drop}/0", CHART)
    assert len(entries(server.add({"c.osu": CHART}), "song")) == 2
    assert not list(server.temp.rglob("b.osu"))


def test_a_bad_option_is_named_and_starts_nothing(server):
    server.add({"a.osu": CHART})
    reply = server.request("POST", "/api/conversion", {"game": "sm", "options": {"rate": 9}})
    assert "--rate must be" in reply.json["error"]
    assert "conversion" not in server.state_when(bool)


def test_the_form_has_each_option_of_the_library_once(server):
    offered = [option["name"] for option in server.call("GET", "/choices")["options"]]
    wanted = {field.name for field in fields(Options)} - {"rate"} | {"encoding", "keys", "tracks"}
    assert sorted(offered) == sorted(wanted)


def test_the_forms_help_does_not_speak_of_typing_commands(server):
    text = " ".join(option["help"] for option in server.call("GET", "/choices")["options"])
    assert not re.search("`chartkit |it again|[Rr]epeat", text)


def test_a_chart_in_nested_archives_is_repaired_and_the_rest_is_kept(server):
    song = zip_bytes({"a.osu": DOUBLED, "audio.ogg": AUDIO})
    clean = zip_bytes({"a.osu": CHART, "audio.ogg": AUDIO})
    state = server.add({"pack.zip": zip_bytes({"x/song.osz": song, "x/clean.osz": clean})})
    assert fault_codes(state) == ["N001"]
    server.call("POST", "/repairs", {})
    state = server.state_when(lambda state: "job" not in state)
    assert fault_codes(state) == []
    assert state["repaired"]["name"] == "pack.zip"
    pack = unzipped(fetch(server, state["repaired"]))
    assert pack["x/clean.osz"] == clean
    assert unzipped(pack["x/song.osz"]) == {"a.osu": CHART, "audio.ogg": AUDIO}


def test_the_repaired_download_holds_just_the_files_that_changed(server):
    server.add({"pack/a/a.osu": DOUBLED, "pack/b/b.osu": DOUBLED, "pack/c/c.osu": CHART})
    server.call("POST", "/repairs", {})
    state = server.state_when(lambda state: "job" not in state)
    files = unzipped(fetch(server, state["repaired"]))
    assert files == {"pack/a/a.osu": CHART, "pack/b/b.osu": CHART}


def start_long_conversion(server):
    files = {"a.osu": CHART, "audio.ogg": AUDIO}
    server.add({f"pack/{n}/{name}": data for n in range(20) for name, data in files.items()})
    server.call("POST", "/conversion", {"game": "sm", "options": {"rate": 0.25}})
    server.state_when(lambda state: "result/0" in state)
    (task,) = [
        p for p in psutil.Process(server.process.pid).children() if "spawn_main" in str(p.cmdline())
    ]
    return task


def test_cancelling_ends_the_work_and_keeps_the_songs(server):
    task = start_long_conversion(server)
    server.call("DELETE", "/conversion")
    state = server.state_when(bool)
    assert not task.is_running()
    assert not {"job", "conversion", "download", "error"} & state.keys()
    assert len(entries(state, "song")) == 20
    assert len(listing(server.temp)) == 40


def test_work_that_dies_is_reported_and_can_be_done_again(server):
    start_long_conversion(server).kill()
    assert "stopped unexpectedly" in server.state_when(lambda state: "job" not in state)["error"]
    assert "download" in server.convert("sm")
