"""A file as people really save it reads just as a clean one does."""

import codecs
import json
import re

import pytest
from sample_mods import ENGINES, mod_files, what_is_read
from support import FIXTURES, parse

from chartkit.documents.source import MemoryTree
from chartkit.songs.clocks import pack_ini_in


def with_stray_spaces(text):
    return "".join(f"{line} \t\n" for line in text.splitlines())


WAYS_TO_SAVE = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "trailing-spaces": lambda text: with_stray_spaces(text).encode(),
    "indented": lambda text: re.sub("(?m)^", "  ", text).encode(),
    "blank-lines": lambda text: ("\n\n" + text.replace("\n", "\n\n")).encode(),
    "no-last-line-end": lambda text: text.rstrip().encode(),
}
each_way = pytest.mark.parametrize("save", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)

DWI = FIXTURES / "formats" / "sample.dwi"
FORKS = sorted((FIXTURES / "formats").glob("fork-*"))
each_fork = pytest.mark.parametrize("folder", FORKS, ids=lambda folder: folder.name)


def read_song(files):
    """What is read from a chart and the files beside it, apart from line numbers."""
    chart = next(name for name in files if name.lower().endswith(("hard.json", ".dwi")))
    song = parse(chart, files[chart], files)
    assert any(chart.notes for chart in song.charts)
    charts = [
        (chart.keys, chart.side, chart.name, chart.tempo, chart.scroll, chart.events)
        for chart in song.charts
    ]
    notes = [[note._replace(origin=0) for note in chart.notes] for chart in song.charts]
    return song.title, song.artist, charts, notes, [notice.fault for notice in song.notices]


def fork_texts(folder):
    """With a value on each line, so that there are many line ends to get wrong."""
    return {p.name: json.dumps(json.loads(p.read_text()), indent=1) for p in folder.iterdir()}


@each_way
def test_a_dwi_file(save):
    text = DWI.read_text()
    assert read_song({"a.dwi": save(text)}) == read_song({"a.dwi": text})


@pytest.mark.parametrize(
    "typed",
    [
        lambda text: re.sub(r"#\w+:(ANOTHER|MANIAC|BASIC)?", lambda tag: tag[0].lower(), text),
        lambda text: re.sub("[:;=]", r" \g<0> ", text),
    ],
    ids=["lower-case", "spaces-around-marks"],
)
def test_a_dwi_file_that_was_typed_by_hand(typed):
    text = DWI.read_text()
    assert read_song({"A.DWI": typed(text)}) == read_song({"a.dwi": text})


@each_way
@each_fork
def test_a_fork_and_the_files_beside_it(folder, save):
    texts = fork_texts(folder)
    assert read_song({name: save(text) for name, text in texts.items()}) == read_song(texts)


@each_fork
def test_a_fork_whose_file_names_are_in_capitals(folder):
    texts = fork_texts(folder)
    renamed = {name.upper().replace("HARD", "hard"): text for name, text in texts.items()}
    assert read_song(renamed) == read_song(texts)


@each_way
def test_pack_ini(save):
    text = "[Group]\nVersion=1\nDisplayTitle=夜に駆ける\nSyncOffset=ITG\n"
    ini = pack_ini_in(MemoryTree({"Pack.ini": save(text)}))
    assert (ini.lead_ms, ini.fault) == (9, "")


@each_way
@pytest.mark.parametrize("engine", ENGINES)
def test_the_weeks_characters_stages_and_manifest_of_a_mod(engine, save):
    files = mod_files(engine)
    saved = {p: data if p.endswith(".png") else save(data.decode()) for p, data in files.items()}
    assert what_is_read(saved) == what_is_read(files)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_mod_whose_folders_and_suffixes_are_in_capitals(engine):
    files = mod_files(engine)
    renamed = {re.sub(r".*/|\.\w+$", lambda part: part[0].upper(), p): files[p] for p in files}
    assert what_is_read(renamed).lower() == what_is_read(files).lower()
