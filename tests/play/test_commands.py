import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from support import FIXTURES, run, write_tree

from chartkit import ChartkitError
from chartkit.songs.settings import load_settings

# 120 BPM from 250 ms, with a stop of 300 ms on beat 2. The easy chart has a mine on beat 3.
SIMFILE = """#TITLE:Clicks;#MUSIC:music.wav;#OFFSET:-0.25;#BPMS:0=120;#STOPS:2=0.3;
#NOTES:dance-single::Easy:1::1100\n0000\n0010\nM000\n,\n1000\n0000\n0000\n0000;
#NOTES:dance-single::Hard:9::1000\n0100\n0020\n0030\n,\n1001\n0000\n0000\n0000;
"""


@pytest.fixture
def simfile(tmp_path):
    return write_tree(tmp_path / "song", {"clicks.sm": SIMFILE}) / "clicks.sm"


def headless(*args):
    return json.loads(run("play", *args, "--autoplay", "--headless", "--json").stdout)


def test_headless_autoplay_takes_the_hardest_chart(simfile):
    report = headless(simfile)
    assert [report[key] for key in ("notes", "misses", "max_combo", "accuracy")] == [5, 0, 5, 1]
    assert headless(simfile, "--chart", "easy", "--rate", 2)["notes"] == 4
    assert headless(simfile, "--start", "0:02")["notes"] == 2
    assert headless(simfile, "--rules", "etterna:7")["rules"] == "Etterna judge 7"


def test_lyrics_play_as_karaoke(tmp_path):
    write_tree(tmp_path, {"a.lrc": "[00:01.00]<00:01.00>one <00:01.10>two\n[00:03.00]three"})
    report = headless(tmp_path / "a.lrc")
    assert (report["rules"], report["notes"], report["accuracy"]) == ("Karaoke", 3, 1)


@pytest.mark.parametrize(
    "options", [("--rate", "nan"), ("--rate", 0), ("--start", "soon"), ("--start", "9:00")]
)
def test_bad_options_are_named(simfile, options):
    with pytest.raises(ChartkitError, match=options[0]):
        headless(simfile, *options)


def test_without_the_extra_only_the_window_is_refused(simfile):
    def chartkit(*args):
        code = (
            "import sys; sys.modules.update(pygame=None, miniaudio=None, numpy=None); "
            "from chartkit.__main__ import main; main()"
        )
        return subprocess.run([sys.executable, "-c", code, *args], capture_output=True, text=True)

    assert chartkit("play", simfile, "--autoplay", "--headless").stdout.startswith("100.00%")
    refused = chartkit("play", simfile)
    assert refused.returncode == 2
    assert "python -m pip install pygame-ce miniaudio" in refused.stderr


def clicks_in(path):
    """The start of each click in milliseconds, and how loud it is."""
    samples, rate = soundfile.read(path, always_2d=True)
    level = np.abs(samples[:, 0] - np.median(samples[:, 0]))
    loud = np.flatnonzero(level > 0.3)
    starts = loud[np.diff(loud, prepend=-rate) > rate // 20]
    return (starts * 1000 / rate).tolist(), level[starts]


def test_clicks_are_on_the_beats_through_a_stop_and_accent_the_bar(simfile):
    soundfile.write(simfile.with_name("music.wav"), np.full((4 * 48_000, 2), 0.2), 48_000)
    report = json.loads(run("metronome", simfile, "--json").stdout)
    assert report["output"] == str(simfile.with_name("clicks.metronome.wav"))
    times, levels = clicks_in(report["output"])
    assert times == pytest.approx([250, 750, 1250, 2050, 2550, 3050, 3550], abs=0.03)
    assert (levels > 0.5).tolist() == [True, False, False, False, True, False, False]
    samples, _ = soundfile.read(report["output"])
    assert (len(samples), samples[0, 1]) == (4 * 48_000, pytest.approx(0.1, abs=1e-3))


def test_with_no_audio_the_clicks_are_alone_and_chords_and_mines_add_none(simfile, tmp_path):
    result = run("metronome", simfile, "-o", tmp_path / "x.flac", "--on", "notes", "--chart", "1")
    assert "clicks alone" in result.stderr
    assert clicks_in(tmp_path / "x.flac")[0] == pytest.approx([250, 1250, 2550], abs=0.03)


def test_metronome_replaces_nothing_unasked(tmp_path):
    song = shutil.copytree(FIXTURES / "demo", tmp_path / "demo")
    with pytest.raises(ChartkitError, match="part of the song"):
        run("metronome", song, song / "comet.ogg", "--force")
    (tmp_path / "other.ogg").write_bytes(b"other")
    with pytest.raises(ChartkitError, match="--force"):
        run("metronome", song, tmp_path / "other.ogg")
    with pytest.raises(ChartkitError, match="must end in"):
        run("metronome", song, song / "comet.osu", "--force")


def test_offsets_are_saved_and_a_later_releases_settings_survive(settings_file):
    assert load_settings().audio_offset_ms == 0
    run("calibrate", "--set", -12.5)
    assert json.loads(settings_file.read_text())["version"] == 1
    later = {"version": 7, "audio_offset_ms": -12.5, "skin": "round"}
    settings_file.write_text(json.dumps(later), encoding="utf-16")  # As Notepad can save it.
    run("calibrate", "--video", "--set", 8)
    assert json.loads(settings_file.read_text()) == {
        **later,
        "video_offset_ms": 8,
        "speed": 2,
        "upscroll": False,
        "lane_keys": {},
    }


@pytest.mark.parametrize("text", ["", "{", "[]", '{"speed": 0}', '{"audio_offset_ms": NaN}'])
def test_damaged_settings_are_named_and_left_alone(settings_file, text):
    write_tree(settings_file.parent, {settings_file.name: text})
    with pytest.raises(ChartkitError, match=r"settings\.json: the settings are damaged"):
        run("calibrate", "--set", 5)
    assert settings_file.read_text() == text
