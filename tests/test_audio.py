"""Audio stays in sync with the notes through mixing, transcoding, rendering and rates."""

import re
from io import BytesIO

import numpy as np
import pytest
import soundfile
from support import listing, osu_text, write_tree, zip_bytes

import chartkit
from chartkit import Options

RATE = 44_100
TIMES = [500, 833, 1166, 2010, 2750, 3301]
OSU_TIMES = [ms - 20 for ms in TIMES]  # osu! charts run this far ahead of the sound.


def clicks(times_ms, format="WAV", level=0.8, rate=RATE, seconds=4):
    samples = np.zeros(int(rate * seconds), np.float32)
    burst = (
        level
        * np.cos(np.arange(rate // 100) * 2 * np.pi * 2000 / rate)
        * np.linspace(1, 0, rate // 100)
    )
    for time_ms in times_ms:
        start = round(time_ms * rate / 1000)
        samples[start : start + len(burst)] += burst
    output = BytesIO()
    soundfile.write(output, samples, rate, format=format)
    return output.getvalue()


def heard(song):
    """When each click in the song's audio begins, and the loudest sample."""
    samples, rate = soundfile.read(BytesIO(song.folder.read(song.audio)), always_2d=True)
    level = np.abs(samples[:, 0])
    loud = np.flatnonzero(level > 0.25 * level.max())
    return list(loud[np.diff(loud, prepend=-rate) > rate // 20] * 1000 / rate), level.max()


def note_times(song):
    return [note.time_ms for note in song.charts[0].notes]


def convert(source, dest, to=None, **options):
    (result,) = chartkit.convert(source, dest, to, Options(**options))
    assert result.error is None
    return result


@pytest.mark.parametrize("format", ["WAV", "MP3", "FLAC"])
def test_clicks_stay_on_the_notes_from_osz_to_psych_to_stepmania_and_back(tmp_path, format):
    name = f"audio.{format.lower()}"
    chart = osu_text(OSU_TIMES, audio=name, timing="480,333.333333\n1990,370")
    write_tree(tmp_path, {"a.osz": zip_bytes({"a.osu": chart, name: clicks(TIMES, format)})})
    convert(tmp_path / "a.osz", tmp_path / "psych", "psych")
    convert(tmp_path / "psych", tmp_path / "sm", "sm")
    convert(tmp_path / "sm", tmp_path / "back.osz")
    for step, times in (("psych", TIMES), ("sm", TIMES), ("back.osz", OSU_TIMES)):
        song = chartkit.load(tmp_path / step)
        assert heard(song)[0] == pytest.approx(TIMES, abs=2)
        assert note_times(song) == pytest.approx(times, abs=2)


def test_inst_and_voices_are_mixed_without_clipping(tmp_path):
    write_tree(tmp_path / "in", {"a.osu": osu_text(TIMES), "audio.ogg": clicks([500, 1000], "OGG")})
    convert(tmp_path / "in", tmp_path / "mod", "psych")
    voices = clicks([500, 2000], "OGG", rate=22_050)
    write_tree(tmp_path / "mod/in", {"songs/comet/Voices.ogg": voices})
    (chart,) = tmp_path.glob("mod/in/data/comet/*.json")
    chart.write_text(re.sub(r'("needsVoices": ?)false', r"\1true", chart.read_text()))
    convert(tmp_path / "mod", tmp_path / "sm", "sm")
    times, peak = heard(chartkit.load(tmp_path / "sm"))
    assert times == pytest.approx([500, 1000, 2000], abs=2)
    assert 0.5 < peak < 1
    convert(tmp_path / "mod", tmp_path / "again", "psych")
    assert (tmp_path / "again/in/songs/comet/Voices.ogg").read_bytes() == voices


def test_a_keysounded_chart_has_its_audio_rendered_only_where_it_must(tmp_path):
    objects = "".join(f"64,192,{ms},1,0,0:0:0:80:tick.wav\n" for ms in TIMES)
    chart = osu_text([], audio="virtual", events='Sample,100,0,"Tick.ogg",100', objects=objects)
    write_tree(tmp_path / "in", {"a.osu": chart, "tick.wav": clicks([0], seconds=0.05)})
    result = convert(tmp_path / "in", tmp_path / "sm", "sm")
    assert heard(chartkit.load(tmp_path / "sm"))[0] == pytest.approx([100, *TIMES], abs=1)
    assert [loss.message for loss in result.losses] == [
        "keysounds and sound samples were mixed into the audio"
    ]
    assert not convert(tmp_path / "in", tmp_path / "qua", "qua").losses
    assert [name.rpartition(".")[2] for name in listing(tmp_path / "qua")] == ["qua", "wav"]


@pytest.mark.parametrize("to", ["osu", "sm", "psych"])
def test_a_rate_moves_chart_lyrics_and_audio_together(tmp_path, to):
    files = {
        "a.osu": osu_text(TIMES, audio="a.wav"),
        "a.wav": clicks(TIMES),
        "a.lrc": "[00:01.20]la",
    }
    convert(write_tree(tmp_path / "in", files), tmp_path / "out", to, rate=1.2, sync="off")
    song = chartkit.load(tmp_path / "out")
    assert note_times(song) == pytest.approx([ms / 1.2 for ms in TIMES], abs=2)
    assert heard(song)[0] == pytest.approx(note_times(song), abs=2)
    assert (song.title, song.lyrics.lines[0].time_ms) == ("Comet 1.2x", 1000)
    assert song.charts[0].tempo.bpm_at(0) == pytest.approx(144)


def test_a_shift_moves_the_chart_and_leaves_the_audio(tmp_path):
    write_tree(tmp_path / "in", {"a.osu": osu_text([1000], audio="a.wav"), "a.wav": clicks([1000])})
    convert(tmp_path / "in", tmp_path / "out", "sm", shift_ms=-9, sync="off")
    assert note_times(chartkit.load(tmp_path / "out")) == [991]
    assert (tmp_path / "out/in/a.wav").read_bytes() == (tmp_path / "in/a.wav").read_bytes()


def test_audio_that_cannot_be_decoded_is_a_loss_and_the_chart_still_converts(tmp_path):
    write_tree(tmp_path / "in", {"a.osu": osu_text(audio="a.mp3"), "a.mp3": "not audio"})
    (loss,) = convert(tmp_path / "in", tmp_path / "out", "psych").losses
    assert (loss.kind, "a.mp3" in loss.message) == ("audio", True)
