"""Folders, archives and packs: what is found, where it goes, and what can never be reached."""

import json
import os
import zipfile

import pytest
from support import FIXTURES, listing, osu_text, run, write_tree, zip_bytes

import chartkit
from chartkit import limits

SM = (FIXTURES / "formats" / "sample.sm").read_text()
SSC = (FIXTURES / "formats" / "sample.ssc").read_text()
OGG = b"OggS....vorbis"
SET = {
    "Us - Comet (Me) [Easy].osu": osu_text(
        [1000], version="Easy", audio="AUDIO.MP3", events=r'0,0,"art\BG.png"'
    ),
    "Us - Comet (Me) [Hard].osu": osu_text(audio="AUDIO.MP3"),
    "audio.ogg": OGG,
    "Art/bg.PNG": b"picture",
    "readme.txt": "not a chart",
}
needs_links = pytest.mark.skipif(os.name == "nt", reason="links need special rights on Windows")


def convert(source, dest, to, *more):
    done = run("convert", source, dest, *(["--to", to] if to else []), "--json", "--jobs", 1, *more)
    return done.exit_code, json.loads(done.stdout)["results"]


def kinds(result):
    return {loss["kind"] for loss in result["losses"]}


def test_an_osz_becomes_one_stepmania_song_with_its_media(tmp_path):
    write_tree(tmp_path, {"comet.osz": zip_bytes(SET)})
    code, (result,) = convert(tmp_path / "comet.osz", tmp_path / "out", "sm")
    assert (code, result["losses"], len(result["sources"])) == (0, [], 2)
    assert listing(tmp_path / "out") == [
        "Pack.ini",
        "comet/Art/bg.PNG",
        "comet/Comet.sm",
        "comet/audio.ogg",
    ]
    song = chartkit.load(tmp_path / "out" / "comet")
    assert ([c.name for c in song.charts], song.audio, song.background) == (
        ["Easy", "Hard"],
        "audio.ogg",
        "Art/bg.PNG",
    )
    assert (tmp_path / "out/comet/audio.ogg").read_bytes() == OGG


def test_a_song_folder_becomes_an_osz(tmp_path):
    write_tree(tmp_path / "in", {"x.ssc": SSC, "whatever.ogg": OGG, "kick.wav": b"kick"})
    _, (result,) = convert(tmp_path / "in", tmp_path / "x.osz", None)
    names = zipfile.ZipFile(tmp_path / "x.osz").namelist()
    assert sorted(name.rpartition(".")[2] for name in names) == ["ogg", "osu", "osu", "wav"]
    assert chartkit.load(tmp_path / "x.osz").audio == "whatever.ogg"  # The game falls back to it.
    assert {"kind": "audio", "count": 1, "message": "some keysound files were not found"} in result[
        "losses"
    ]


def test_a_psych_mod_is_laid_out_for_the_menu_and_reads_back_with_its_audio(tmp_path):
    write_tree(tmp_path / "in", SET)
    convert(tmp_path / "in", tmp_path / "mods", "psych")
    files = listing(tmp_path / "mods" / "in")
    assert {
        "data/comet/comet-easy.json",
        "data/comet/comet-hard.json",
        "songs/comet/Inst.ogg",
    } <= set(files)
    assert any(name.startswith("weeks/") for name in files)
    for number, source in enumerate(
        ["mods", "mods/in/data/comet", "mods/in/data/comet/comet-hard.json"]
    ):
        _, (result,) = convert(tmp_path / source, tmp_path / f"back{number}", "sm")
        assert "audio" not in kinds(result)
        assert len(listing(tmp_path / f"back{number}")) == 3


def test_packs_and_unrelated_files_stay_apart(tmp_path):
    files = {
        "A/one/x.sm": SM,
        "A/loose/p.osu": osu_text(title="P"),
        "A/loose/q.osu": osu_text(title="Q"),
        "B/inner.zip": zip_bytes({"s.osz": zip_bytes(SET), "__MACOSX/._s.osz": "x"}),
        "B/settings.json": "{}",
    }
    code, _ = convert(write_tree(tmp_path / "in", files), tmp_path / "out", "ssc")
    charts = [name for name in listing(tmp_path / "out") if name.endswith(".ssc")]
    assert (code, charts) == (
        0,
        ["A/one/Sample.ssc", "A/p/P.ssc", "A/q/Q.ssc", "inner/s/Comet.ssc"],
    )


def test_names_never_collide_on_a_disk_that_ignores_case(tmp_path):
    archive = zip_bytes({f"{name}/x.osu": osu_text() for name in ("Song", "SONG", "song?")})
    write_tree(tmp_path, {"p.zip": archive})
    convert(tmp_path / "p.zip", tmp_path / "out", "sm")
    assert len({name.casefold() for name in listing(tmp_path / "out")}) == 4


def test_the_ssc_wins_and_only_an_lrc_that_belongs_to_no_chart_is_a_song(tmp_path):
    files = {
        "old.sm": SM,
        "new.ssc": SSC,
        "sample.lrc": "[00:01.00]mine",
        "other.lrc": "[00:01.00]not",
    }
    songs = list(chartkit.load_all(write_tree(tmp_path, files)))
    assert [(s.format, s.lyrics.lines[0].text) for s in songs] == [("ssc", "mine"), ("lrc", "not")]


def test_difficulties_with_different_music_stay_with_their_own(tmp_path):
    files = {
        "a.osu": osu_text(audio="a.ogg"),
        "b.osu": osu_text(audio="b.ogg", version="Fast"),
        "a.ogg": OGG,
        "b.ogg": OGG + b"b",
    }
    convert(write_tree(tmp_path / "in", files), tmp_path / "sm", "sm")
    assert listing(tmp_path / "sm") == [
        "Pack.ini",
        "in (part 2)/Comet (Fast).sm",
        "in (part 2)/b.ogg",
        "in/Comet.sm",
        "in/a.ogg",
    ]
    convert(tmp_path / "in", tmp_path / "ssc", "ssc")
    assert [chart.audio for chart in chartkit.load(tmp_path / "ssc").charts] == ["", "b.ogg"]
    assert len(listing(tmp_path / "ssc")) == 4


def test_a_set_written_back_keeps_each_files_own_metadata_and_its_storyboard(tmp_path):
    storyboard = {
        "Us - Comet (Me).osb": '[Events]\nSprite,0,0,"sb/a.png",0,0',
        "sb/a.png": b"a",
        "soft-hitclap.wav": b"c",
    }
    convert(write_tree(tmp_path / "in", SET | storyboard), tmp_path / "out", "osu")
    assert set(storyboard) <= set(listing(tmp_path / "out" / "in"))
    assert "bg" not in (tmp_path / "out/in/Us - Comet (Me) [Hard].osu").read_text().lower()


def test_missing_audio_is_a_named_loss(tmp_path):
    code, (result,) = convert(
        write_tree(tmp_path / "in", {"a.osu": osu_text()}), tmp_path / "out", "sm"
    )
    assert (code, result["losses"]) == (
        0,
        [{"kind": "audio", "count": 1, "message": "the audio file was not found: audio.ogg"}],
    )


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_song_is_reported_and_skip_existing_finishes_the_job(tmp_path, jobs):
    pack = write_tree(
        tmp_path / "in",
        {"a/x.osu": osu_text(), "b/x.osu": "junk", "c/x.osu": osu_text(), "d.osz": "junk"},
    )
    code, results = convert(pack, tmp_path / "out", "sm", "--jobs", jobs)
    assert (code, [r["status"] for r in results]) == (2, ["ok", "error", "ok", "error"])
    assert sorted(os.listdir(tmp_path / "out")) == ["Pack.ini", "a", "c"]
    write_tree(pack, {"b/x.osu": osu_text(), "d.osz": zip_bytes(SET)})
    done = run("convert", pack, tmp_path / "out", "--to", "sm", "--skip-existing", "--jobs", jobs)
    assert done.exit_code == 0
    assert done.stdout.splitlines()[-1].startswith("Converted 2 of 4 songs: 5 notes")


def test_output_inside_the_source_is_not_taken_for_input(tmp_path):
    write_tree(tmp_path, {"a/x.osu": osu_text(), "b/x.osu": osu_text()})
    convert(tmp_path, tmp_path / "out", "sm")
    assert len(convert(tmp_path, tmp_path / "out", "sm", "--force")[1]) == 2


def test_archive_names_in_a_code_page_are_decoded(tmp_path):
    name = "夜.ogg"
    raw = name.encode("cp932")
    archive = zip_bytes({"a.osu": osu_text(audio=name), "x" * len(raw): OGG}).replace(
        b"x" * len(raw), raw
    )
    convert(write_tree(tmp_path, {"a.osz": archive}) / "a.osz", tmp_path / "out", "sm")
    assert f"a/{name}" in listing(tmp_path / "out")


def test_media_may_be_elsewhere_in_the_pack(tmp_path):
    write_tree(tmp_path / "in", {"song/a.osu": osu_text(audio="../shared.ogg"), "shared.ogg": OGG})
    convert(tmp_path / "in", tmp_path / "out", "sm")
    assert listing(tmp_path / "out") == ["Pack.ini", "song/Comet.sm", "song/shared.ogg"]


@pytest.mark.parametrize(
    "path",
    [
        "../secret.ogg",
        "..\\secret.ogg",
        "{root}/secret.ogg",
        "notes.txt",
        pytest.param("link.ogg", marks=needs_links),
    ],
)
def test_media_outside_the_source_is_never_read(tmp_path, path):
    write_tree(
        tmp_path,
        {
            "secret.ogg": b"secret",
            "in/notes.txt": b"secret",
            "in/a.osu": osu_text(audio=path.format(root=tmp_path)),
        },
    )
    if path == "link.ogg":
        (tmp_path / "in/link.ogg").symlink_to(tmp_path / "secret.ogg")
    _, (result,) = convert(tmp_path / "in", tmp_path / "out", "sm")
    assert "audio" in kinds(result)
    assert listing(tmp_path / "out") == ["Pack.ini", "in/Comet.sm"]


def test_entries_that_point_out_of_an_archive_are_ignored_and_counted(tmp_path):
    evil = {
        name: osu_text(title="Evil")
        for name in ("../up.osu", "/abs.osu", "C:/drive.osu", "a\\..\\..\\b.osu")
    }
    write_tree(tmp_path, {"deep/a.osz": zip_bytes({"a.osu": osu_text(), **evil})})
    _, (result,) = convert(tmp_path / "deep/a.osz", tmp_path / "deep/out", "sm")
    assert listing(tmp_path) == ["deep/a.osz", "deep/out/Pack.ini", "deep/out/a/Comet.sm"]
    assert "ignored 4 entries" in result["warnings"][0]


@needs_links
def test_links_lead_neither_out_of_the_source_nor_out_of_the_destination(tmp_path):
    write_tree(tmp_path, {"in/a/x.osu": osu_text(), "elsewhere/y.osu": osu_text(), "out/keep": ""})
    (tmp_path / "in/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    (tmp_path / "out/a").symlink_to(tmp_path / "elsewhere")
    _, results = convert(tmp_path / "in", tmp_path / "out", "sm", "--force")
    assert ["link" in result["error"] for result in results] == [True, True]
    assert listing(tmp_path / "elsewhere") == ["y.osu"]


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("ARCHIVE_ENTRIES", 3, "5 entries is past the limit of 3"),
        ("UNPACKED_BYTES", 100, "bytes unpacked"),
        ("CHART_BYTES", 100, "bytes is past the limit"),
        ("ARCHIVE_DEPTH", 1, "archives within archives"),
        ("NOTES", 1, "2 notes is past"),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, monkeypatch, limit, value, message):
    write_tree(tmp_path, {"a.zip": zip_bytes({"b.osz": zip_bytes(SET)})})
    monkeypatch.setattr(limits, limit, value)
    code, results = convert(tmp_path / "a.zip", tmp_path / "out", "sm")
    assert code == 2
    assert message in results[0]["error"]
    assert not (tmp_path / "out").exists()


def test_a_chart_that_unpacks_to_far_more_than_its_size_is_refused_unread(tmp_path):
    write_tree(tmp_path, {"a.osz": zip_bytes({"a.osu": "\n" * 20 * limits.MB})})
    assert (
        "times its packed size"
        in convert(tmp_path / "a.osz", tmp_path / "out", "sm")[1][0]["error"]
    )


def test_difficulties_that_spell_their_audio_differently_are_one_song(tmp_path):
    files = {
        "a.osu": osu_text(audio="Audio.MP3", version="Hard"),
        "b.osu": osu_text(version="Easy", events='0,0,"one.png"'),
        "c.osu": osu_text(version="Normal", events='0,0,"two.png"'),
    }
    write_tree(tmp_path / "in", {**files, "audio.ogg": OGG, "one.png": b"1", "two.png": b"2"})
    _, (result,) = convert(tmp_path / "in", tmp_path / "sm", "sm")
    assert listing(tmp_path / "sm") == ["Pack.ini", "in/Comet.sm", "in/audio.ogg", "in/one.png"]
    assert kinds(result) == {"backgrounds"}
    convert(tmp_path / "in", tmp_path / "psych", "psych")
    week = json.loads((tmp_path / "psych/in/weeks/comet.json").read_text())
    assert week["difficulties"] == "Easy, Normal, Hard"


def test_stepmania_finds_art_and_lyrics_that_no_tag_names(tmp_path):
    files = {"a.sm": SM, "a-bg.png": b"1", "a-bn.png": b"2", "words.lrc": "[00:01.00]la"}
    song = chartkit.load(write_tree(tmp_path, files))
    assert (song.background, song.banner, len(song.lyrics.lines)) == ("a-bg.png", "a-bn.png", 1)


def test_vslice_variations_stay_one_mod_and_are_two_songs_elsewhere(tmp_path):
    files = {
        f"data/songs/comet/{path.stem}{ending}.json": path.read_bytes()
        for path in (FIXTURES / "formats" / "vslice").iterdir()
        for ending in ("", "-erect")
    }
    convert(write_tree(tmp_path / "in", files), tmp_path / "out", "vslice")
    assert {f"in/{name}" for name in files} <= set(listing(tmp_path / "out"))
    convert(tmp_path / "in", tmp_path / "sm", "sm")
    assert len({song.title for song in chartkit.load_all(tmp_path / "sm")}) == 2


def test_an_archive_that_is_no_zip_says_what_to_do(tmp_path):
    with pytest.raises(chartkit.ReadError, match="unpack this"):
        chartkit.load(write_tree(tmp_path, {"mod.rar": b"Rar!"}) / "mod.rar")


def test_an_older_chart_in_a_codename_song_finds_its_audio(tmp_path):
    chart = (FIXTURES / "formats/psych/comet-hard.json").read_bytes()
    write_tree(tmp_path, {"songs/Comet/charts/easy.json": chart, "songs/Comet/song/Inst.ogg": OGG})
    assert chartkit.load(tmp_path / "songs/Comet/charts/easy.json").audio == "../song/Inst.ogg"
