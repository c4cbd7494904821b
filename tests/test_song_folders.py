"""What a conversion leaves in a StepMania song folder and pack, and what it claims of the music."""

import pytest
from support import FIXTURES, listing, osu_text, write_tree

import chartkit

OGG = (FIXTURES / "demo" / "comet.ogg").read_bytes()
SM = "#TITLE:Comet;#MUSIC:audio.ogg;#BPMS:0=120;#NOTES:dance-single::Hard:1::\n1000\n0100\n;"


def test_a_named_file_is_not_a_second_simfile_of_its_song(tmp_path):
    write_tree(tmp_path, {"a/a.osu": osu_text(), "a/audio.ogg": OGG})
    source, out = tmp_path / "a/a.osu", tmp_path / "Songs/Pack/Comet"
    chartkit.convert(source, out / "one.sm")
    first = (out / "one.sm").read_bytes()
    (refused,) = chartkit.convert(source, out / "two.sm")
    assert "loads only one .sm" in refused.error
    assert listing(out) == ["audio.ogg", "one.sm"]
    chartkit.convert(source, out / "two.sm", force=True)
    assert listing(out) == ["audio.ogg", "one.sm.bak", "two.sm"]
    assert (out / "one.sm.bak").read_bytes() == first


def test_named_files_can_be_collected_in_a_folder_outside_the_game(tmp_path):
    write_tree(tmp_path, {"a/a.osu": osu_text(), "a/audio.ogg": OGG})
    for name in ("one.sm", "two.sm"):
        (result,) = chartkit.convert(tmp_path / "a/a.osu", tmp_path / "out" / name)
    assert listing(tmp_path / "out") == ["audio.ogg", "one.sm", "two.sm"]
    assert any("loads only one" in warning for warning in result.warnings)


def test_a_rated_copy_is_not_put_beside_its_source(tmp_path):
    write_tree(tmp_path, {"a.sm": SM, "audio.ogg": OGG})
    options = chartkit.Options(rate=1.2)
    (result,) = chartkit.convert(tmp_path / "a.sm", tmp_path / "fast.sm", options=options)
    assert (result.status, listing(tmp_path)) == ("error", ["a.sm", "audio.ogg"])


@pytest.mark.parametrize(
    "files",
    [{"a.sm": SM}, {"a.sm": SM.replace("Comet", "Other"), "audio.ogg": OGG}, {"a.sm": ""}],
    ids=["no music", "another song", "unreadable"],
)
def test_other_simfiles_are_left_alone(files, tmp_path):
    write_tree(tmp_path, files)
    song = chartkit.load(SM.encode(), name="b.sm")
    chartkit.save(song, tmp_path / "b.sm", force=True)
    assert listing(tmp_path) == sorted([*files, "b.sm"])


def test_a_copied_pack_ini_brings_its_pictures(tmp_path):
    ini = "[Group]\nVersion=1\nBanner=ART.png\nBackground=../outside.png\n"
    songs = {"P/A/a.sm": SM, "P/B/b.sm": SM}
    write_tree(tmp_path, {"P/Pack.ini": ini, "P/art.png": "art", "outside.png": "no", **songs})
    results = chartkit.convert(tmp_path / "P", tmp_path / "out", to="ssc")
    assert listing(tmp_path / "out") == ["A/Comet.ssc", "B/Comet.ssc", "Pack.ini", "art.png"]
    assert (tmp_path / "out/art.png").read_text() == "art"
    assert sum(path.endswith("art.png") for each in results for path in each.outputs) == 1


@pytest.mark.parametrize(
    ("files", "in_sync"),
    [
        ({"a.osu": osu_text(), "audio.ogg": OGG}, True),
        ({"a.osu": osu_text(audio="audio.mp3"), "audio.ogg": OGG}, False),
        ({"a.osu": osu_text(), "audio.ogg": "<html>Not found</html>"}, False),
        ({"a.sm": SM, "preview.ogg": OGG}, False),
    ],
    ids=["its own", "in place of an MP3", "not audio", "another name"],
)
def test_only_a_charts_own_music_is_called_in_sync(files, in_sync, tmp_path):
    (result,) = chartkit.convert(write_tree(tmp_path / "a", files), to="ssc", dry_run=True)
    assert (result.status, result.in_sync) == ("ok", in_sync)
