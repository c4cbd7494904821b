"""Loading from memory, and the conveniences of the library."""

import io
import pickle

import pytest
from support import FIXTURES, write_tree, zip_bytes

import chartkit
from chartkit import ChartkitError, Kind, LimitError, Note, ReadError, TempoChange, TempoMap, limits

DEMO = FIXTURES / "demo"
SAMPLES = sorted(path for path in (FIXTURES / "formats").iterdir() if path.is_file())


def files_of(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_nameless_bytes_give_the_notes_of_the_file(path, tmp_path):
    write_tree(tmp_path, {path.name: path.read_bytes()})
    song, expected = chartkit.load(path.read_bytes()), chartkit.load(tmp_path / path.name)
    assert (song.format, song.lyrics.lines) == (expected.format, expected.lyrics.lines)
    assert [chart.notes for chart in song.charts] == [chart.notes for chart in expected.charts]


@pytest.mark.parametrize("wrap", [bytearray, memoryview, io.BytesIO])
def test_an_archive_in_memory_is_saved_with_its_audio(wrap, tmp_path):
    song = chartkit.load(wrap(zip_bytes(files_of(DEMO))))
    result = chartkit.save(pickle.loads(pickle.dumps(song)), tmp_path, "ssc")
    assert result.notes == 119
    assert next(tmp_path.rglob("*.ogg")).read_bytes() == (DEMO / "comet.ogg").read_bytes()


@pytest.mark.parametrize("engine", ["psych", "vslice", "codename", "clonehero"])
def test_an_archive_brings_its_companion_files(engine):
    folder = FIXTURES / "formats" / engine
    song = chartkit.load(zip_bytes(files_of(folder)), name=f"{engine}.zip")
    assert song.charts == chartkit.load(folder).charts


def test_a_pack_of_archives_is_loaded_song_by_song():
    pack = zip_bytes({f"{name}.osz": zip_bytes(files_of(DEMO)) for name in "ab"})
    assert [song.title for song in chartkit.load_all(pack)] == ["Comet", "Comet"]
    with pytest.raises(ReadError, match=r"^pack\.zip: there are several songs"):
        chartkit.load(pack, name="pack.zip")


def test_an_open_file_gives_its_name_and_stays_open():
    with (DEMO / "comet.osu").open("rb") as file:
        assert chartkit.load(file).path == "comet.osu"
        assert not file.closed


def test_text_is_not_decoded_again():
    assert chartkit.load(io.StringIO("[ti:Café]\n[00:01.00]la"), encoding="cp932").title == "Café"
    with pytest.raises(ReadError, match='"rb"'):
        chartkit.load(io.TextIOWrapper(io.BytesIO(b"\xff\xfe\xff"), "utf-8"))


def test_files_in_the_current_folder_are_not_taken_for_its_neighbours(monkeypatch):
    monkeypatch.chdir(DEMO)
    song = chartkit.load((DEMO / "comet.osu").read_bytes(), name="../demo/comet.osu")
    assert not song.lyrics
    assert song.folder.find("comet.ogg", (".ogg",)) is None


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"hello", "not a chart"),
        (b"PK\3\4 cut short", "cannot be unpacked"),
        (zip_bytes({"a.txt": "hello"}), "no charts"),
    ],
    ids=["empty", "text", "damaged", "no charts"],
)
def test_bad_bytes_name_the_cause(data, cause):
    with pytest.raises(ReadError, match=f"^upload: .*{cause}"):
        chartkit.load(data, name="upload")


def test_an_archive_past_the_limit_is_refused_before_all_of_it_is_read(monkeypatch):
    monkeypatch.setattr(limits, "MEDIA_BYTES", 1000)
    file = io.BytesIO(zip_bytes(files_of(DEMO)))
    with pytest.raises(LimitError):
        chartkit.load(file)
    assert file.tell() == 1001


def test_dir_lists_names_that_all_exist():
    assert {"load", "convert", "Note", "__version__"} <= set(dir(chartkit))
    assert "import_module" not in dir(chartkit)
    assert all(hasattr(chartkit, name) for name in dir(chartkit))


def test_taps_and_holds_find_their_rows():
    tempo = TempoMap((TempoChange(0, 120), TempoChange(96, 240)))
    assert Note.tap(tempo, 501, 3) == Note(501, 3, Kind.TAP, 501, 48, 48)
    assert Note.hold(tempo, 500, 0, 1250) == Note(500, 0, Kind.HOLD, 1250, 48, 144)
    with pytest.raises(ChartkitError, match="cannot end at 200"):
        Note.hold(tempo, 500, 0, 200)
