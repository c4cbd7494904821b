"""A tiny file cannot cost a huge output."""

import json

import pytest
from support import osu_text, write_tree

import chartkit
from chartkit.formats import registry

LATE_MS = 83_000_000
SECTION = {"mustHitSection": True, "sectionNotes": [[0, 0, 0], [5, 5, 0], [LATE_MS, 1, 0]]}
RAMPS = [
    {"time": 130_000 * at, "name": "Continuous BPM Change", "params": [1000 + at % 2, 10_000]}
    for at in range(9)
]
LINES = [{"type": 1, "notes": [{"time": 0, "id": 0}]}]
FILES = {
    "late.osu": osu_text([1000, LATE_MS], timing="0,50"),
    "early.osu": osu_text([-LATE_MS, 1000], timing="0,50"),
    "stop.sm": "#TITLE:T;#BPMS:0=1200;#STOPS:1=80000;#NOTES:dance-single::Hard:1::\n1000\n1000\n;",
    "psych.json": json.dumps({"song": {"song": "T", "bpm": 1200, "notes": [SECTION]}}),
    "ramps.json": json.dumps({"meta": {"bpm": 900}, "events": RAMPS, "strumLines": LINES}),
}


@pytest.mark.parametrize("name", FILES)
def test_every_target_writes_little_or_names_a_limit(tmp_path, name):
    write_tree(tmp_path, {name: FILES[name]})
    for to in set(registry.target_formats()) - {"lrc"}:
        (result,) = chartkit.convert(tmp_path / name, tmp_path / to, to)
        assert sum(path.stat().st_size for path in (tmp_path / to).rglob("*.*")) < 100_000
        assert not result.error or "limit" in result.error or "1,000 measures" in result.error


def test_an_hour_of_silence_at_an_ordinary_tempo_converts(tmp_path):
    write_tree(tmp_path, {"a.osu": osu_text([1000, 3_600_000])})
    assert chartkit.convert(tmp_path / "a.osu", tmp_path / "out", "psych")[0].status == "ok"


def test_two_keysounds_an_hour_apart_are_not_mixed(tmp_path):
    import soundfile

    write_tree(
        tmp_path / "in", {"a.bms": "#TITLE T\n#BPM 60\n#WAV01 a.wav\n#00011:01\n#90011:01\n"}
    )
    soundfile.write(tmp_path / "in/a.wav", [0.5] * 100, 44_100)
    (result,) = chartkit.convert(tmp_path / "in", tmp_path / "out", "sm")
    assert "so few keysounds" in str((result.error, result.losses))
