"""Damaged copies of our fixtures. The only allowed outcomes are a chart or a chartkit error.

A failure of the read-back check is not allowed, since it means that a writer is at fault.
The run is seeded. Set FUZZ_RUNS for a longer one.
"""

import json
import os
import random
import re
from xml.etree import ElementTree

import pytest
from funkin_engines import ported
from sample_mods import ENGINES, LINEUP, SONGS, mod_files
from support import FIXTURES, edited, export, osu_text, parse, write_tree

import chartkit
from chartkit import ChartkitError
from chartkit.documents.source import MemoryTree
from chartkit.formats.base import Format
from chartkit.formats.registry import target_formats
from chartkit.model.summary import summarise
from chartkit.songs.clocks import pack_ini_in

RUNS = int(os.environ.get("FUZZ_RUNS", "60"))
FILES = sorted(path for path in (FIXTURES / "formats").rglob("*") if path.is_file())
NUMBERS = "0 -1 -0.5 0.0000001 1e-300 1e308 -1e308 1e999 NaN Infinity 99999999 -99999999 4294967296"
VALUES = [
    *NUMBERS.split(),
    "1.5",
    "255",
    "9" * 5000,
    "",
    "null",
    "true",
    "[]",
    "{}",
    '"x"',
    "[[]]",
    "\\ud800",
    "²",
]
_TOKEN = re.compile(rb'-?\d+(?:\.\d+)?|"[^"\n]*"|\[[^\[\]]*\]|\{[^{}]*\}|true|false')


def damaged(data, chance):
    for _ in range(chance.randint(1, 3)):
        tokens, lines = list(_TOKEN.finditer(data)), data.split(b"\n")
        at, line, how = (
            chance.randrange(len(data) + 1),
            chance.randrange(len(lines)),
            chance.random(),
        )
        if how < 0.6 and tokens:
            token = chance.choice(tokens)
            data = data[: token.start()] + chance.choice(VALUES).encode() + data[token.end() :]
        elif how < 0.75:
            lines.insert(
                chance.randrange(len(lines)), lines[line] if how < 0.67 else lines.pop(line)
            )
            data = b"\n".join(lines)
        elif how < 0.85:
            data = b"\n".join(lines[:line] + lines[line + 1 :])
        elif how < 0.97:
            data = data[:at] + chance.randbytes(1) + data[at + 1 :]
        else:
            data = data[:at]
    return data


def use(name, files, target):
    """Read a chart and do with it what the commands do."""
    try:
        song = parse(name, files[name], files)
    except ChartkitError:
        return
    json.dumps(summarise(song), allow_nan=False)
    for chart in song.charts:
        assert all(0 <= note.lane < max(chart.keys, 1) for note in chart.notes)
        assert all(note.end_ms >= note.time_ms for note in chart.notes)
        assert [n.time_ms for n in chart.notes] == sorted(n.time_ms for n in chart.notes)
    for format_name in (song.format, target):
        try:
            if format_name in target_formats():
                export(song, format_name, extra_keys=True)
        except ChartkitError as error:
            # A target may refuse a song, but a writer may never write another one.
            if "read-back check" in error.message:
                raise


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_damaged_file_is_a_chart_or_an_error(path):
    spans_files = path.parent.name != "formats"
    files = {p.name: p.read_bytes() for p in (path.parent.iterdir() if spans_files else [path])}
    chart = max(files, key=lambda name: len(files[name]))
    for seed in range(RUNS):
        chance = random.Random(seed)
        data, target = damaged(files[path.name], chance), chance.choice(sorted(target_formats()))
        try:
            use(chart, {**files, path.name: data}, target)
        except Exception as error:
            error.add_note(f"seed {seed}, to {target}: {data[:3000]!r}")
            raise


def test_the_fuzzer_fails_on_a_writer_that_loses_a_note(monkeypatch):
    write = Format.write

    def forgetful(record, song, options):
        (folder,) = write(record, edited(song, notes=song.charts[0].notes[1:]), options)
        return [folder._replace(charts=dict.fromkeys(folder.charts, song.charts))]

    monkeypatch.setattr(Format, "write", forgetful)
    with pytest.raises(ChartkitError, match="is missing"):
        use("a.osu", {"a.osu": osu_text()}, "sm")


def test_a_damaged_pack_ini_gives_one_of_the_two_offsets():
    whole, leads = b"[Group]\nVersion=1\nYear=2004\nSyncOffset=ITG\n", set()
    for seed in range(RUNS):
        ini = pack_ini_in(MemoryTree({"Pack.ini": damaged(whole, random.Random(seed))}))
        assert not ini.fault or "Pack.ini" in ini.fault
        leads.add(ini.lead_ms)
    assert leads == {0, 9}


def with_damaged_header(data, chance):
    """An MP3 with changes to its first frame, which holds the header, or with a bad ID3 tag."""
    data = bytearray(data[: chance.choice([chance.randrange(2000), 12_000, 12_000])])
    for _ in range(chance.randint(1, 4)):
        at = chance.choice([chance.randrange(4), chance.randrange(36, 56), chance.randrange(200)])
        data[at : at + 1] = chance.choice([b"\0", b"\xff", b"", chance.randbytes(2)])
    tag = b"ID3\3\0\0" + chance.choice([bytes(2), b"\xff\xff"]) + chance.randbytes(2)
    return chance.choice([b"", b"", tag]) + data


@pytest.mark.parametrize("name", ["lame_cbr.mp3", "lame_vbr_crc.mp3", "vbri.mp3"])
def test_a_song_with_a_damaged_mp3_header_converts_and_moves_by_little(name, tmp_path):
    whole = (FIXTURES / "bursts" / name).read_bytes()
    for seed in range(RUNS // 3):
        chance = random.Random(seed)
        files = {"a.osu": osu_text(audio="a.mp3"), "a.mp3": with_damaged_header(whole, chance)}
        source, target = write_tree(tmp_path / "in", files), chance.choice(["sm", "qua", "psych"])
        (result,) = chartkit.convert(source, tmp_path / f"out{seed}", target)
        assert result.status == "ok", f"seed {seed}: {result.error}"
        # A VBRI header can state a delay of 65,535 samples, which is 1.5 s.
        assert abs(result.shift_ms) < 1600, f"seed {seed}"


def check_mod(files, target, folder):
    """Port a mod, whose output must be well formed, and lint it."""
    for path, data in ported(files, target, LINEUP, songs=SONGS)[0].items():
        is_copy = data in files.values()
        if path.endswith(".json") and not is_copy:
            json.dumps(json.loads(data), allow_nan=False)
        elif path.endswith(".xml") and not is_copy:
            ElementTree.fromstring(data)
    list(chartkit.lint(write_tree(folder, files)))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_mod_with_any_one_file_damaged_is_ported_and_linted(engine, tmp_path):
    whole = mod_files(engine)
    texts = [path for path in whole if not path.endswith(".png")]
    for seed in range(max(RUNS // 3, len(texts))):
        chance, path = random.Random(seed), texts[seed % len(texts)]
        data, target = damaged(whole[path], chance), chance.choice(ENGINES)
        try:
            check_mod(whole | {path: data}, target, tmp_path)
        except Exception as error:
            error.add_note(f"seed {seed}, {path} to {target}: {data[:3000]!r}")
            raise
