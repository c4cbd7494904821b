"""Text in any encoding is read rightly, or the report says how it was read."""

import json
import subprocess
import sys
import unicodedata

import chardet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CORPUS, needs_corpus, osu_text, parse, run, write_tree, zip_bytes

import chartkit
from chartkit.documents.encodings import decode, detect_encoding
from chartkit.formats import registry

SM = "#TITLE:{};\n#BPMS:0=120;\n#NOTES:dance-single::Hard:1::\n1000\n0100\n0010\n0001\n;\n"
BMS = "#TITLE {}\r\n#BPM 120\r\n#00111:0101\r\n"
LYRICS = {
    "cp950": ("靜夜思", "床前明月光疑是地上霜", "舉頭望明月低頭思故鄉"),
    "gb18030": ("静夜思", "床前明月光疑是地上霜", "举头望明月低头思故乡"),
    "cp1251": ("Берёза", "Во поле берёза стояла", "Во поле кудрявая стояла"),
    "cp1250": ("Kočka", "Kočka leze dírou, pes oknem", "Nebude-li pršet, nezmoknem, říká děda"),
    "cp932": ("さくら", "さくら さくら やよいの空は", "見わたす限り かすみか雲か"),
    "cp949": ("아리랑", "아리랑 아리랑 아라리요", "아리랑 고개로 넘어간다"),
    "cp1252": ("Frère Jacques", "Frère Jacques, dormez-vous déjà", "Sonnez les matines, ça y est"),
}


def lrc(encoding):
    return "[ti:{}]\n[00:01.00]{}\n[00:04.00]{}\n".format(*LYRICS[encoding]).encode(encoding)


@pytest.mark.parametrize("title", ["夜空", "東方", "千本桜", "恋", "さくら", "紅蓮華"])
def test_a_short_japanese_title_in_bms(title):
    assert parse("a.bms", BMS.format(title).encode("cp932")).title == title


@pytest.mark.parametrize("legacy", sorted({f.legacy_encodings for f in registry.FORMATS.values()}))
def test_the_private_call_to_chardet_answers_as_its_public_one(legacy):
    unicode = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
    files = [b"", SM.encode(), b"\0\xff" * 9, *map(lrc, LYRICS)]
    files += (SM.format("夜空").encode(encoding) for encoding in (*unicode[1:], "cp932"))
    for data in files:
        found = chardet.detect(
            data, include_encodings=unicode + legacy, no_match_encoding="utf-8", compat_names=False
        )
        assert detect_encoding(data, legacy) == (found["encoding"] or "utf-8")


def test_unicode_is_read_without_unpacking_chardets_models():
    code = (
        "from chardet import models; from chartkit.documents.encodings import decode;"
        "decode(b'#TITLE:a;'); decode('#TITLE:\\u591c\\u7a7a;'.encode());"
        "print(models.get_enc_index.cache_info().misses)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"0"


@pytest.mark.parametrize("encoding", LYRICS)
def test_lyrics_in_each_legacy_encoding(encoding):
    song = parse("a.lrc", lrc(encoding))
    assert (song.title, *(line.text for line in song.lyrics.lines)) == LYRICS[encoding]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(st.characters(min_codepoint=32, codec="utf-8")), st.sampled_from([0, 5, 3000]))
def test_valid_utf8_is_always_read_as_utf8(title, padding):
    text = SM.format(title) + "\0" * padding
    assert decode(text.encode()) == text


def test_every_report_names_a_legacy_encoding_and_shows_the_title(tmp_path):
    path = write_tree(tmp_path, {"a.bms": BMS.format("夜空").encode("cp932")}) / "a.bms"
    for command in (["convert", path, "--to", "osu", "--dry-run"], ["info", path], ["lint", path]):
        shown = run(*command).stdout
        assert all(part in shown for part in ("cp932", 'title reads "夜空"', "--encoding"))
        document = json.loads(run(*command, "--json").stdout)
        assert "cp932" in document.get("results", [document])[0]["warnings"][0]


def test_unicode_is_not_remarked_on(tmp_path):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        write_tree(tmp_path, {"a.sm": SM.format("夜空 \ufffd").encode(encoding)})
        assert "--encoding" not in run("info", tmp_path).stdout


def test_a_bad_byte_is_named(tmp_path):
    write_tree(tmp_path, {"a.sm": SM.format("夜に駆ける").encode() + b"// caf\xe9\n"})
    shown = run("info", tmp_path, "--encoding", "utf-8").stdout
    assert 'not valid in it, giving "// caf\ufffd"; the title reads "夜に駆ける"' in shown
    assert "--encoding" in run("info", tmp_path).stdout


def test_lyrics_beside_a_chart_or_given_by_name_are_reported_too(tmp_path):
    write_tree(tmp_path, {"a/a.osu": osu_text(), "a/a.lrc": lrc("cp1251"), "b/b.osu": osu_text()})
    for source, lyrics in (("a", None), ("b", tmp_path / "a/a.lrc")):
        (result,) = chartkit.convert(tmp_path / source, to="sm", lyrics=lyrics, dry_run=True)
        assert any("a.lrc" in line and "cp1251" in line for line in result.warnings)


def test_a_neighbour_in_a_legacy_encoding_is_reported():
    chart = "[Song]\n{\nResolution = 192\n}\n[SyncTrack]\n{\n0 = B 120000\n}\n"
    song = parse("notes.chart", chart, {"song.ini": "[song]\nname = Déjà vu\n".encode("cp1252")})
    assert [n.path for n in song.notices if "cp1252" in n.message] == ["song.ini"]


@pytest.mark.parametrize(("named", "stored"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_media_is_found_in_either_normal_form(tmp_path, named, stored):
    named, stored = (unicodedata.normalize(form, "Pokémon が.ogg") for form in (named, stored))
    files = {"a.osu": osu_text(audio=named), stored: b"music"}
    write_tree(tmp_path, {"a.osz": zip_bytes(files)})
    for source in (tmp_path / "a.osz", write_tree(tmp_path / "song", files)):
        song = chartkit.load(source)
        assert song.folder.read(song.folder.find(song.audio, [".ogg"])) == b"music"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".osz", ".zip"])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [("晴天", "gbk"), ("東方", "cp932"), ("봄날", "cp949"), ("Café", "cp850"), ("Кино", "cp866")],
)
def test_media_is_found_in_an_archive_of_any_code_page(tmp_path, suffix, name, encoding):
    raw = name.encode(encoding)
    stand_in = "Q" * len(raw)
    data = zip_bytes({"a.osu": osu_text(audio=f"{name}.ogg"), f"{stand_in}.ogg": b"music"})
    write_tree(tmp_path, {f"a{suffix}": data.replace(f"{stand_in}.ogg".encode(), raw + b".ogg")})
    song = chartkit.load(tmp_path / f"a{suffix}")
    assert song.folder.read(song.folder.find(song.audio, [".ogg"])) == b"music"


@needs_corpus
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("bms/take.bms", "cp932"),
        ("bms/nhelv.bme", "cp932"),
        ("stepmania/tribe-sjis.sm", "cp932"),
        ("stepmania/lamour-cp1252.sm", "cp1252"),
        ("lrc/gbk-song.lrc", "gb18030"),
        ("lrc/osd-gbk.lrc", "gb18030"),
    ],
)
def test_real_files_in_legacy_encodings(name, encoding):
    assert chartkit.load(CORPUS / name) == chartkit.load(CORPUS / name, encoding=encoding)
