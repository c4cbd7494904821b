"""What a game needs before it lists or opens a port: titles, song.ini and a whole .fnfc."""

import configparser
import json
import zipfile

import pytest
from support import FIXTURES, make_chart, make_song, osu_text, write_tree

import chartkit

OGG = b"OggS....vorbis"


def titles(tmp_path, versions):
    """`versions` gives the audio of each difficulty."""
    files = {f"{name}.osu": osu_text(version=name, audio=a) for name, a in versions.items()}
    write_tree(tmp_path / "in", files | {a: OGG + a.encode() for a in versions.values()})
    chartkit.convert(tmp_path / "in", tmp_path / "out", "sm")
    return sorted(song.title for song in chartkit.load_all(tmp_path / "out"))


def test_each_song_of_a_song_pack_is_named(tmp_path):
    versions = {"Apple": "a.ogg", "Banana": "b.ogg"}
    assert titles(tmp_path, versions) == ["Comet (Apple)", "Comet (Banana)"]


def test_a_song_keeps_its_title_beside_a_faster_copy(tmp_path):
    assert titles(tmp_path, {"1.2x": "b.ogg", "Hard": "a.ogg"}) == ["Comet", "Comet (1.2x)"]


def ini_in(folder):
    parser = configparser.ConfigParser()
    parser.read(next(folder.rglob("song.ini")), encoding="utf-8")
    return parser["song"]


def test_song_ini_rates_each_instrument_by_its_busiest_chart(tmp_path):
    def chart(name, gap_ms):
        return make_chart([(gap_ms * at, 0) for at in range(41)], name=name)

    song = make_song(chart("Hard", 250), chart("Easy", 500), chart("Hard (opponent)", 1000))
    chartkit.save(song, tmp_path, "chart")
    ratings = {key: value for key, value in ini_in(tmp_path).items() if key.startswith("diff_")}
    assert ratings == {"diff_guitar": "3", "diff_rhythm": "0"}


@pytest.mark.parametrize("rate", [1, 2])
def test_song_ini_has_the_length_of_the_music(tmp_path, rate):
    import soundfile

    chartkit.convert(FIXTURES / "demo", tmp_path, "chart", chartkit.Options(rate=rate))
    length_ms = 1000 * soundfile.info(next(tmp_path.rglob("song.ogg"))).duration
    assert int(ini_in(tmp_path)["song_length"]) == pytest.approx(length_ms, abs=1)


@pytest.fixture
def mod(tmp_path):
    """A V-Slice song with an erect variation that has music of its own."""
    folder = FIXTURES / "formats" / "vslice"
    files = {"songs/comet/Inst.ogg": OGG, "songs/comet/Inst-erect.ogg": OGG + b"erect"}
    for ending in ("", "-erect"):
        meta = json.loads((folder / "comet-metadata.json").read_text())
        meta["playData"]["songVariations"] = [] if ending else ["erect"]
        meta["playData"]["characters"]["instrumental"] = ending[1:]
        files[f"data/songs/comet/comet-metadata{ending}.json"] = json.dumps(meta)
        files[f"data/songs/comet/comet-chart{ending}.json"] = (
            folder / "comet-chart.json"
        ).read_text()
    return write_tree(tmp_path / "mod", files)


def opened(path):
    """The variations that an .fnfc names. Like the chart editor, this needs the files of each."""
    with zipfile.ZipFile(path) as archive:
        song = json.loads(archive.read("manifest.json"))["songId"]
        named = json.loads(archive.read(f"{song}-metadata.json"))["playData"]["songVariations"]
        for ending in ("", *(f"-{name}" for name in named)):
            assert json.loads(archive.read(f"{song}-chart{ending}.json"))["notes"]
            meta = json.loads(archive.read(f"{song}-metadata{ending}.json"))
            track = meta["playData"]["characters"]["instrumental"]
            assert (
                archive.read(f"Inst-{track}.ogg" if track else "Inst.ogg") == OGG + track.encode()
            )
    return named


def test_an_fnfc_holds_its_variations(tmp_path, mod):
    (result,) = chartkit.convert(mod, tmp_path / "a.fnfc")
    assert (opened(tmp_path / "a.fnfc"), len(result.sources), result.losses) == (["erect"], 2, ())
    chartkit.convert(tmp_path / "a.fnfc", tmp_path / "b.fnfc")
    assert opened(tmp_path / "b.fnfc") == ["erect"]
    (result,) = chartkit.convert(mod, tmp_path / "all", "vslice", archives=True)
    assert [opened(path) for path in result.outputs] == [["erect"]]


def test_an_fnfc_of_one_variation_names_no_other(tmp_path, mod):
    (result,) = chartkit.convert(mod / "data/songs/comet/comet-chart.json", tmp_path / "a.fnfc")
    assert opened(tmp_path / "a.fnfc") == []
    assert [loss.kind for loss in result.losses] == ["variations"]


def test_variations_follow_a_song_that_is_given_another_title(tmp_path, mod):
    chartkit.convert(mod, tmp_path / "a.fnfc", options=chartkit.Options(shift_ms=5, title="New"))
    assert opened(tmp_path / "a.fnfc") == ["erect"]
