"""`chartkit sync`, on made-up music whose every hit is at a known time."""

import json
import re
import shutil
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import soundfile
from drum_songs import BPM, FIRST_MS, GAMES, RATE, chart_of, music, song_folder
from support import FIXTURES, ROOT, make_song
from typer.testing import CliRunner

import chartkit
from chartkit import Event
from chartkit.cli.app import make_app

SONGS = ROOT.parent / "shared" / "songs"


def run(*arguments):
    return CliRunner().invoke(make_app(["sync"]), ["sync", *map(str, arguments)])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def changed_lines(before, folder):
    """The lines that are new in files that were there before."""
    return [
        line.strip()
        for path, old in before.items()
        for line in path.read_bytes().splitlines()
        if path.read_bytes() != old and line not in old.splitlines()
    ]


@pytest.mark.parametrize(
    ("game", "late_ms"), [*((game, 40) for game in GAMES), ("psych", -60), ("codename", -60)]
)
def test_a_chart_is_measured_and_fixed_in_every_game(tmp_path, game, late_ms):
    folder = song_folder(tmp_path / "out", late_ms, game)
    before, (was,) = contents(folder), chartkit.load_all(folder)
    (found,) = chartkit.sync(folder, fix=True)
    assert found.offset_ms == pytest.approx(-late_ms, abs=2)
    assert (found.status, found.warnings) == ("ok", ())
    for path, backup, _ in found.fixed:
        assert (tmp_path / backup).read_bytes() == before[tmp_path / path]
    (now,) = chartkit.load_all(folder)
    moves = [
        b.time_ms - a.time_ms for a, b in zip(was.charts[0].notes, now.charts[0].notes, strict=True)
    ]
    assert moves == pytest.approx([-late_ms] * len(moves), abs=3)
    (again,) = chartkit.sync(folder, fix=True)
    assert (again.status, again.fixed) == ("ok", ())
    if game in ("sm", "ssc", "chart", "vslice"):
        lines = b" ".join(changed_lines(before, folder)).lower()
        assert b"offset" in lines or b"instrumental" in lines
        assert len(lines) < 80


def test_psych_1_changes_only_its_offset(tmp_path):
    folder = song_folder(tmp_path / "out", 40, "psych-v1")
    (path,) = (path for path in folder.rglob("*.json") if b"sectionNotes" in path.read_bytes())
    before = json.loads(path.read_text())
    chartkit.sync(folder, fix=True)
    assert json.loads(path.read_text()) == before | {
        "offset": pytest.approx(before["offset"] + 40, abs=1)
    }


def test_an_older_psych_chart_takes_its_events_along(tmp_path):
    chart = chart_of(music()[1], 40, events=(Event(5040, "Hey!", ("bf", "")),))
    folder = song_folder(tmp_path / "out", to="psych", charts=[chart])
    chartkit.sync(folder, fix=True)
    (event,) = (e for e in chartkit.load(folder).charts[0].events if e.name == "Hey!")
    assert event.time_ms == pytest.approx(5000, abs=2)


def test_a_chart_of_the_old_base_game_keeps_its_sections(tmp_path):
    notes = [[time - 50, at % 4, 0] for at, time in enumerate(np.unique(music()[1]).tolist())]
    sections = [
        {"lengthInSteps": 16, "sectionNotes": [n for n in notes if n[0] // 1600 == at]}
        for at in range(13)
    ]
    path = tmp_path / "a.json"
    path.write_text(json.dumps({"song": {"song": "a", "bpm": BPM, "notes": sections}}))
    soundfile.write(tmp_path / "Inst.wav", music()[0], RATE)
    (found,) = chartkit.sync(path, fix=True)
    for note in notes:
        note[0] += found.moved_ms
    assert found.moved_ms == pytest.approx(50, abs=1)
    # Four beats now take that much longer than 1,600 ms, and then the tempo returns.
    sections[0] |= {"changeBPM": True, "bpm": pytest.approx(240_000 / (1600 + found.moved_ms))}
    sections[1] |= {"changeBPM": True, "bpm": BPM}
    assert json.loads(path.read_text())["song"] == {"song": "a", "bpm": BPM, "notes": sections}


@pytest.mark.parametrize("song_offset", ["#OFFSET:-0.100;\n", ""])
def test_an_ssc_with_split_timing_changes_only_its_offsets(tmp_path, song_offset):
    steps = set(np.round((music()[1] - FIRST_MS) / 100).astype(int))
    bars = (
        "".join("1000\n" if bar * 16 + at in steps else "0000\n" for at in range(16))
        for bar in range(12)
    )
    text = (
        f"#VERSION:0.83;\n{song_offset}#MUSIC:a.wav;\n#BPMS:0.0=99;\n#NOTEDATA:;\n"
        "#STEPSTYPE:dance-single;\n#OFFSET:-0.830;\n#BPMS:0.0=150.0;\n#WARPS:;\n"
        "#NOTES:\n" + ",\n".join(bars) + ";\n"
    )
    (tmp_path / "a.ssc").write_text(text)
    soundfile.write(tmp_path / "a.wav", music()[0], RATE)
    before = contents(tmp_path)
    assert chartkit.sync(tmp_path, fix=True)[0].moved_ms == -31
    first = b"#OFFSET:-0.069;" if song_offset else b"#OFFSET:0.031;"
    assert changed_lines(before, tmp_path) == [first, b"#OFFSET:-0.799;"]


def test_charts_that_take_turns_on_one_grid_are_measured_together(tmp_path):
    times = music()[1]
    charts = [chart_of(times[times // 3200 % 2 == at], 30, name=f"Side {at}") for at in (0, 1)]
    (found,) = chartkit.sync(song_folder(tmp_path / "out", to="osu", charts=charts))
    assert found.offset_ms == pytest.approx(-30, abs=2)


def test_a_clone_hero_delay_is_changed_where_it_is_stated(tmp_path):
    folder = song_folder(tmp_path / "out", 0, "chart")
    (ini,) = folder.rglob("song.ini")
    ini.write_text(ini.read_text() + "\ndelay = 70\n")
    before = contents(folder)
    assert chartkit.sync(folder, fix=True)[0].offset_ms == pytest.approx(-70, abs=2)
    assert changed_lines(before, folder) in ([b"delay = -1"], [b"delay = 0"])


def test_the_games_clock_is_allowed_for(tmp_path):
    folder = song_folder(tmp_path / "out", 0, "osu")
    assert chartkit.load(folder).charts[0].notes[0].time_ms == FIRST_MS - 20
    (found,) = chartkit.sync(folder)
    assert (found.status, found.clock_ms) == ("ok", 20)


def test_funkin_voices_are_heard(tmp_path):
    folder = song_folder(tmp_path / "out", 30, "psych")
    (chart,) = (path for path in folder.rglob("*.json") if b"needsVoices" in path.read_bytes())
    chart.write_text(re.sub(r'("needsVoices": ?)false', r"\1true", chart.read_text()))
    (inst,) = folder.rglob("Inst.ogg")
    shutil.copy(inst, inst.with_name("Voices.ogg"))
    soundfile.write(inst, np.zeros(RATE), RATE)
    assert chartkit.sync(folder)[0].offset_ms == pytest.approx(-30, abs=2)


def test_difficulties_with_different_offsets_are_fixed_apart(tmp_path):
    times = music()[1]
    charts = [chart_of(times, 0, name="Hard"), chart_of(times, 35, name="Insane")]
    folder = song_folder(tmp_path / "out", to="qua", charts=charts)
    moved = {found.charts: found.moved_ms for found in chartkit.sync(folder, fix=True)}
    assert moved == {("Hard",): 0, ("Insane",): pytest.approx(-35, abs=1)}


def test_a_song_that_is_named_twice_is_moved_once(tmp_path):
    folder = song_folder(tmp_path / "out", 40)
    assert len(chartkit.sync(folder, next(folder.rglob("*.sm")), fix=True, jobs=2)) == 1


@pytest.mark.parametrize(
    ("late_ms", "seed", "option", "code", "words"),
    [
        (2, 0, "--fix", 0, "on the music"),
        (40, 0, "--diff", 1, "+#OFFSET:-0.79"),
        (900, 0, "--fix", 1, "outside the range"),
    ],
)
def test_nothing_is_written_when_in_sync_unsure_or_only_shown(
    tmp_path, late_ms, seed, option, code, words
):
    folder = song_folder(tmp_path / "out", late_ms, seed=seed)
    before, done = contents(folder), run(folder, option)
    assert (done.exit_code, contents(folder)) == (code, before)
    assert words in done.output


def test_a_wrong_bpm_is_diagnosed_and_not_fixed(tmp_path):
    folder = shutil.copytree(FIXTURES / "offsync", tmp_path / "song")
    before, done = contents(folder), run(folder, "--fix", "--json")
    (found,) = json.loads(done.stdout)["results"]
    assert (done.exit_code, found["status"], found["bpm"], contents(folder)) == (
        1,
        "off",
        120,
        before,
    )
    # 16 notes, from 640 ms at 126 BPM, belong from 500 ms at 120.
    figures = [found[key] for key in ("offset_ms", "drift_ms", "first_beat_ms")]
    assert figures == pytest.approx([-140, 15 * (500 - 60_000 / 126), 500], abs=2)


def test_an_archive_is_measured_but_not_rewritten(tmp_path):
    folder = song_folder(tmp_path / "out", 40, "osu")
    with zipfile.ZipFile(tmp_path / "song.osz", "w") as archive:
        for path in contents(folder):
            archive.write(path, path.name)
    (found,) = chartkit.sync(tmp_path / "song.osz", fix=True)
    assert found.status == "off"
    assert "unzip" in found.not_fixed


def test_a_pack_has_a_row_a_song_and_the_median_that_shows_itg_timing(tmp_path):
    for name, early_ms in zip("abc", (8, 9, 30), strict=True):
        built = song_folder(tmp_path / "built" / name, -early_ms)
        shutil.copytree(next(built.rglob("*.sm")).parent, tmp_path / "pack" / name)
    done = run(tmp_path / "pack")
    assert done.exit_code == 1
    assert "3 songs: 3 off. The median offset is +8" in done.output
    assert "ITG pack" in done.output
    (tmp_path / "pack" / "Pack.ini").write_text("[Group]\nVersion=1\nSyncOffset=ITG\n")
    assert [found.status for found in chartkit.sync(tmp_path / "pack")] == ["ok", "ok", "off"]


def test_an_audio_file_gets_its_tempo(tmp_path):
    soundfile.write(tmp_path / "song.flac", music()[0], RATE)
    done = run(tmp_path / "*.flac", "--json")
    (found,) = json.loads(done.stdout)["results"]
    assert (done.exit_code, found["status"], found["bpm"]) == (0, "ok", BPM)
    assert found["first_beat_ms"] == pytest.approx(FIRST_MS, abs=2)
    assert BPM / 2 in [each["bpm"] for each in found["candidates"]]


@pytest.mark.parametrize("with_chart", [False, True])
@pytest.mark.parametrize(
    ("samples", "code", "words"),
    [
        (np.zeros(10 * RATE), 1, "the audio is silent"),
        (music()[0][RATE : 2 * RATE], 1, "too short: it lasts 1.0 s"),
        (None, 2, "song.wav: this is not audio"),
    ],
)
def test_audio_that_cannot_be_used_is_explained(tmp_path, samples, code, words, with_chart):
    audio = tmp_path / "song.wav"
    chartkit.save(make_song(chart_of(music()[1]), audio="song.wav"), tmp_path / "a.json", "json")
    audio.write_bytes(b"not audio" * 99) if samples is None else soundfile.write(
        audio, samples, RATE
    )
    done = run(tmp_path / "a.json" if with_chart else audio)
    assert done.exit_code == code
    assert words in done.output


def test_missing_audio_is_an_error_in_the_json(tmp_path):
    chartkit.save(make_song(chart_of(music()[1]), audio="gone.ogg"), tmp_path / "a.sm")
    done = run(tmp_path / "a.sm", "--json")
    (found,) = json.loads(done.stdout)["results"]
    assert (done.exit_code, found["status"], found["offset_ms"]) == (2, "error", None)
    assert "gone.ogg" in found["error"]


def test_the_plot_shows_the_attacks_where_they_are_and_keeps_text_as_text(tmp_path):
    from chartkit.preview.sync_plot import draw_sync

    (found,) = chartkit.sync(song_folder(tmp_path / "out", 50), plot=True)
    cells, _, _, reach_ms = found.attack_map
    shifts = np.linspace(-reach_ms, reach_ms, len(cells))
    assert shifts[cells.sum(axis=1).argmax()] == pytest.approx(-50, abs=4)
    picture = ElementTree.fromstring(draw_sync([replace(found, title="<b>&")]).svg)
    assert "<b>&" in picture.itertext()


def test_a_plot_is_saved_as_png_and_replaces_nothing(tmp_path):
    plot = tmp_path / "plot.PNG"
    assert run(FIXTURES / "offsync", "--plot", plot).exit_code == 1
    assert plot.read_bytes().startswith(b"\x89PNG")
    assert "--force" in str(run(FIXTURES / "offsync", "--plot", plot).exception)


@pytest.mark.skipif(not SONGS.is_dir(), reason="the songs are not beside the project")
def test_real_songs_agree_with_an_outside_estimate():
    found = chartkit.sync(SONGS / "dadbattle", SONGS / "left-right")
    assert [each.offset_ms for each in found] == pytest.approx([51, 0], abs=2)
