"""Saving replaces earlier output only: never a source, nor what another run has just saved."""

import errno
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from support import FIXTURES, listing, osu_text, run, write_tree, zip_bytes

import chartkit
from chartkit.songs import saving
from chartkit.songs.staging import clear_abandoned, staging_folder

SM = "#TITLE:Comet;#MUSIC:audio.ogg;#BPMS:0=120;#NOTES:dance-single::Hard:1::\n1000\n0100\n;"
LRC = "[ar:Us]\n[00:01.00]<00:01.00>one <00:01.50>two\n"
OGG = next((FIXTURES / "demo").glob("*.ogg")).read_bytes()
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")


def contents(folder):
    return {name: (folder / name).read_bytes() for name in listing(folder)}


def convert(*args, code=0):
    done = run("convert", *args, "--jobs", 1)
    assert done.exit_code == code, done.output
    return done


@pytest.mark.parametrize(
    ("name", "text", "output"),
    [("a.osu", osu_text(), "a (1.2x).osu"), ("a.sm", SM, "a-1.2x/Comet 1.2x.sm")],
)
def test_a_copy_in_the_same_format_gets_its_own_name(tmp_path, name, text, output):
    before = contents(write_tree(tmp_path, {name: text, "audio.ogg": OGG}))
    for _ in range(2):
        convert(tmp_path / name, "--to", name[2:], "--rate", 1.2, "--force")
    after = contents(tmp_path)
    assert before.items() <= after.items()
    assert [path for path in after if path.endswith(name[1:]) and path != name] == [output]


@pytest.mark.parametrize("lyrics", ["Comet.lrc", "a.lrc"])
def test_a_pack_converted_onto_itself_keeps_its_lyrics(tmp_path, lyrics):
    files = {"A/a.osu": osu_text(audio="Comet.ogg"), f"A/{lyrics}": LRC, "A/Comet.ogg": OGG}
    before = contents(write_tree(tmp_path, files))
    convert(tmp_path, tmp_path, "--to", "sm", "--force")
    assert before.items() <= contents(tmp_path).items()
    assert chartkit.load(tmp_path / "A/Comet.sm").lyrics.lines[0].text == "one two"


@posix_only
@pytest.mark.parametrize("dest", ["song/a.osu", "link/a.osu"])
def test_a_source_named_as_the_destination_is_backed_up(tmp_path, dest):
    source = write_tree(tmp_path, {"song/a.osu": osu_text()}) / "song/a.osu"
    source.chmod(0o600)
    (tmp_path / "link").symlink_to("song")
    assert "is a source" in convert(source, tmp_path / dest, "--shift", 50, code=2).stderr
    assert "a.osu.bak" in convert(source, tmp_path / dest, "--shift", 50, "--force").stdout
    backup = tmp_path / "song/a.osu.bak"
    assert (backup.read_text(), backup.stat().st_mode & 0o777) == (osu_text(), 0o600)
    assert chartkit.load(source).charts[0].notes[0].time_ms == 1050


@pytest.mark.parametrize("name", ["a.osu", "a.osz"])
def test_load_edit_save_keeps_a_backup(tmp_path, name):
    data = zip_bytes({"a.osu": osu_text()}) if name == "a.osz" else osu_text().encode()
    path = write_tree(tmp_path, {name: data}) / name
    chartkit.save(replace(chartkit.load(path), title="Edited"), path, force=True)
    assert (chartkit.load(path).title, contents(tmp_path)[f"{name}.bak"]) == ("Edited", data)


def test_another_song_of_the_pack_is_never_replaced(tmp_path):
    # The loose chart's output folder is the other song's.
    files = {"x.osu": osu_text(), "y.osu": osu_text(title="Y"), "x/Comet.sm": SM}
    before = contents(write_tree(tmp_path, files))
    done = convert(tmp_path, tmp_path, "--to", "sm", "--force", code=2)
    assert "part of the source" in done.stderr
    assert before.items() <= contents(tmp_path).items()


def test_earlier_output_inside_the_source_is_replaced_with_no_backup(tmp_path):
    write_tree(tmp_path, {"A/a.osu": osu_text()})
    for shift in (0, 10):
        convert(tmp_path, tmp_path / "out", "--to", "sm", "--force", "--shift", shift)
    assert listing(tmp_path / "out/A") == ["Comet.sm"]


def test_the_metronome_never_replaces_the_music(tmp_path):
    write_tree(tmp_path, {"a.sm": SM, "audio.ogg": OGG})
    with pytest.raises(chartkit.WriteError, match="part of the song"):
        run("metronome", tmp_path / "a.sm", tmp_path / "audio.ogg", "--force")
    assert contents(tmp_path)["audio.ogg"] == OGG


def test_a_song_folder_keeps_one_simfile(tmp_path):
    write_tree(tmp_path, {"in/A/a.osu": osu_text(), "out/A/Old.SM": SM})
    done = convert(tmp_path / "in", tmp_path / "out", "--to", "sm", code=2)
    assert "only one .sm" in done.stderr
    convert(tmp_path / "in", tmp_path / "out", "--to", "sm", "--force")
    assert listing(tmp_path / "out/A") == ["Comet.sm", "Old.SM.bak"]


def test_a_second_simfile_beside_a_song_goes_to_its_own_folder(tmp_path):
    write_tree(tmp_path, {"a.osu": osu_text(), "b.osu": osu_text(title="B"), "audio.ogg": OGG})
    convert(tmp_path / "*.osu", "--to", "sm")
    assert [name for name in listing(tmp_path) if name.endswith(".sm")] == ["a.sm", "b-sm/B.sm"]
    assert "loads only one" in convert(tmp_path / "b.osu", tmp_path / "b.sm").stdout


def refuse(*_):
    raise PermissionError(errno.EPERM, "Not permitted")


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("force", [True, False])
@pytest.mark.parametrize("theirs", ["A/a.sm", "A/other.sm"])
def test_what_appeared_meanwhile_is_not_replaced(tmp_path, monkeypatch, has_links, force, theirs):
    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    files = {"A/a.ogg": b"music", "A/a.sm": b"ours"}
    plan = saving.plan_saving(
        str(tmp_path), files, force=force, shared=["A/a.ogg"], sole=["A/a.sm"]
    )
    write_tree(tmp_path, {theirs: b"theirs", "A/a.ogg": b"music"})
    with pytest.raises(chartkit.WriteError, match="another program"):
        saving.save_planned(plan)
    assert contents(tmp_path) == {theirs: b"theirs", "A/a.ogg": b"music"}


def test_a_disk_with_no_hard_links_is_written_to(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", refuse)
    saving.save_file(tmp_path / "a.svg", b"picture", force=False)
    assert contents(tmp_path) == {"a.svg": b"picture"}


def test_a_file_that_cannot_be_replaced_takes_the_new_ones_back_out(tmp_path, monkeypatch):
    write_tree(tmp_path, {"b.sm": b"old"})
    plan = saving.plan_saving(str(tmp_path), {"a.ogg": b"a", "b.sm": b"b"}, force=True)
    plan.back_up("b.sm")
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(chartkit.WriteError, match="Not permitted"):
        saving.save_planned(plan)
    assert os.listdir(tmp_path) == ["b.sm"]


@posix_only
def test_the_backup_of_a_fix_keeps_its_permissions(tmp_path):
    path = write_tree(tmp_path, {"a.osu": osu_text(objects="64,192,1000,1,0,0:0:0:0:\n")}) / "a.osu"
    path.chmod(0o600)
    run("lint", path, "--fix")
    modes = {each.name: each.stat().st_mode & 0o777 for each in tmp_path.iterdir()}
    assert modes == {"a.osu": 0o600, "a.osu.bak": 0o600}


def test_the_staging_folder_of_a_killed_run_is_cleared_and_a_live_one_stays(tmp_path):
    write_tree(tmp_path, {"a.osu": osu_text()})
    die = (
        "import os, sys; from chartkit.songs.staging import staging_folder\n"
        "with staging_folder(sys.argv[1]): os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", die, tmp_path], check=False)
    elsewhere = tmp_path / ".chartkit-pc0-999999999-0"
    elsewhere.mkdir()
    with staging_folder(str(tmp_path)) as live:
        assert len(list(tmp_path.glob(".chartkit-*"))) == 3
        convert(tmp_path / "a.osu", "--to", "sm")
        assert set(map(str, tmp_path.glob(".chartkit-*"))) == {live, str(elsewhere)}
    os.utime(elsewhere, (0, 0))
    clear_abandoned(str(tmp_path))
    assert not elsewhere.exists()
