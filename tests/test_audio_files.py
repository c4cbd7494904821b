"""Whatever an audio file holds, all of it comes along, or the report says what did not."""

import random
import subprocess
import sys
import tracemalloc
from io import BytesIO

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from support import listing, osu_text, run, write_tree, zip_bytes

import chartkit
from chartkit import Options
from chartkit.songs import audio, staging
from chartkit.songs.audiofile import audio_length_ms

RATE = 44_100
ID3 = b"ID3\3\0\0\0\0\x10\0" + bytes(2048)
JUNK = random.Random(1).randbytes(5000)


def noise(seconds, rate=RATE, channels=2):
    shape = (round(seconds * rate), channels)
    return np.random.default_rng(1).uniform(-0.3, 0.3, shape).astype(np.float32)


def saved(samples, format, rate=RATE):
    output = BytesIO()
    with soundfile.SoundFile(output, "w", rate, samples.shape[1], format=format) as file:
        for start in range(0, len(samples), 65_536):
            file.write(samples[start : start + 65_536])
    return output.getvalue()


def aac(container):
    output = BytesIO()
    with av.open(output, "w", container) as file:
        stream = file.add_stream("aac", RATE)
        frame = av.AudioFrame.from_ndarray(noise(2).reshape(1, -1), "flt", "stereo")
        frame.sample_rate, frame.pts = RATE, 0
        file.mux(stream.encode(frame) + stream.encode())
    return output.getvalue()


def headerless_vbr(*parts):
    """With loud and silent parts, a length guessed from the first frames is far out."""
    data = saved(np.concatenate(parts), "MP3")
    return data[data.index(data[:2], data.index(b"Xing")) :]


MP3, OGG = saved(noise(2), "MP3"), saved(noise(6), "OGG")
WHOLE = {
    "joined": ("a.mp3", MP3 + MP3, 4),
    "joined with tags": ("a.mp3", ID3 + MP3 + b"TAG" + bytes(125) + ID3 + MP3, 4),
    "joined rates": ("a.mp3", MP3 + saved(noise(2, 48_000), "MP3", 48_000), 4),
    "mono and stereo": ("a.mp3", saved(noise(2, 22_050, 1), "MP3", 22_050) + MP3, 4),
    "vbr that starts loud": ("a.mp3", headerless_vbr(noise(2), noise(3) * 0), 5),
    "vbr that starts silent": ("a.mp3", headerless_vbr(noise(3) * 0, noise(2)), 5),
    "padding": ("a.mp3", ID3 + bytes(3000) + MP3 + bytes(30_000), 2),
    "junk": ("a.mp3", JUNK + MP3 + JUNK, 2),
    "aac": ("a.aac", aac("adts"), 2),
    "m4a": ("a.m4a", aac("ipod"), 2),
    "m4a named ogg": ("a.ogg", aac("ipod"), 2),
    "mp3 named ogg": ("a.ogg", MP3, 2),
}


def port(tmp_path, name, data, to="psych", **arguments):
    write_tree(tmp_path / "in", {"a.osu": osu_text(audio=name), name: data})
    (result,) = chartkit.convert(tmp_path / "in", tmp_path / "out", to, **arguments)
    return result


def music(path):
    song = chartkit.load(path)
    return song.audio, song.folder.read(song.audio)


@pytest.mark.parametrize("kind", WHOLE)
def test_all_of_the_audio_becomes_vorbis_and_has_its_true_length(tmp_path, kind):
    name, data, seconds = WHOLE[kind]
    assert not port(tmp_path, name, data).losses
    written = soundfile.info(BytesIO(music(tmp_path / "out")[1]))
    assert (written.subtype, written.channels, written.samplerate) == ("VORBIS", 2, RATE)
    # Each MP3 or AAC stream may have up to three frames of its encoder's padding.
    assert seconds <= written.duration < seconds * 1.05
    length_ms = audio_length_ms(chartkit.load(tmp_path / "in").folder, name)
    assert length_ms == pytest.approx(written.duration * 1000, abs=80)


def test_the_second_of_two_joined_mp3s_keeps_its_pitch(tmp_path):
    tone = np.sin(np.arange(2 * 22_050) * 2 * np.pi * 1000 / 22_050)[:, None] / 2
    port(tmp_path, "a.mp3", MP3 + saved(tone, "MP3", 22_050))
    samples, _ = soundfile.read(BytesIO(music(tmp_path / "out")[1]), start=-RATE * 3 // 2)
    assert np.abs(np.fft.rfft(samples[:RATE, 0])).argmax() == 1000


@pytest.mark.parametrize(
    ("to", "name", "data", "becomes", "is_copy"),
    [
        ("sm", "a.mp3", MP3, "a.mp3", True),
        ("sm", "a.ogg", MP3, "a.mp3", True),
        ("sm", "a.mp3", OGG, "a.ogg", True),
        ("sm", "a.ogg", aac("ipod"), "a.ogg", False),
        ("malody", "a.mp3", MP3, "a.ogg", False),
        ("bms", "a.mp3", MP3, "a.ogg", False),
        ("chart", "a.mp3", MP3, "song.ogg", False),
        ("bms", "曲.ogg", OGG, "media.ogg", True),
        ("bms", "Café 曲.ogg", OGG, "Cafe _.ogg", True),
    ],
    ids=lambda value: "data" if isinstance(value, bytes) else None,
)
def test_content_and_target_decide_what_is_copied(tmp_path, to, name, data, becomes, is_copy):
    port(tmp_path, name, data, to)
    found, written = music(tmp_path / "out")
    assert (found, written == data) == (becomes, is_copy)
    assert is_copy or soundfile.info(BytesIO(written)).subtype == "VORBIS"


def test_a_game_whose_decoder_is_unknown_keeps_its_own_mp3(tmp_path):
    port(tmp_path, "a.ogg", OGG, "chart")
    (tmp_path / "out/in/song.ogg").unlink()
    write_tree(tmp_path / "out/in", {"song.mp3": MP3})
    chartkit.convert(tmp_path / "out", tmp_path / "again", "chart")
    assert music(tmp_path / "again") == ("song.mp3", MP3)


@pytest.mark.parametrize("to", ["sm", "psych"])
def test_an_empty_file_is_a_named_loss(tmp_path, to):
    (loss,) = port(tmp_path, "a.ogg", b"", to).losses
    assert loss.message == "an audio file was left out: a.ogg: it is empty"
    assert not list((tmp_path / "out").rglob("*.ogg"))


@pytest.mark.parametrize("format", ["MP3", "OGG", "WAV", "FLAC"])
@pytest.mark.parametrize("dry_run", [False, True])
def test_a_truncated_or_damaged_file_is_named(tmp_path, format, dry_run):
    name, data = f"a.{format.lower()}", saved(noise(6), format)
    half, how = len(data) // 2, {"options": Options(rate=1.5), "dry_run": dry_run}
    (loss,) = port(tmp_path / "cut", name, data[:half], **how).losses
    assert f"{name} is cut short" in loss.message
    if format != "WAV":  # There, any bytes are sound.
        (loss,) = port(tmp_path, name, data[:half] + JUNK + data[half + 5000 :], **how).losses
        assert f"{name} is damaged at" in loss.message


def test_what_follows_a_hole_stays_at_its_time(tmp_path):
    data = saved(noise(4), "FLAC")
    port(tmp_path, "a.flac", data[:200_000] + bytes(50_000) + data[250_000:])
    samples, _ = soundfile.read(BytesIO(music(tmp_path / "out")[1]))
    assert np.corrcoef(samples[3 * RATE :, 0], noise(4)[3 * RATE :, 0])[0, 1] > 0.7


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile other.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.mp3\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_named_as_audio_brings_no_other_file(tmp_path, monkeypatch, script):
    monkeypatch.chdir(write_tree(tmp_path / "in", {"other.mp3": MP3}))
    (loss,) = port(tmp_path, "a.mp3", script).losses
    assert "not audio" in loss.message
    assert not list((tmp_path / "out").rglob("*.ogg"))


@pytest.mark.parametrize("kept", [slice(None, -100), slice(0)])
def test_an_encoder_that_drops_sound_fails_the_conversion(tmp_path, monkeypatch, kept):
    write = soundfile.SoundFile.write
    monkeypatch.setattr(soundfile.SoundFile, "write", lambda file, data: write(file, data[kept]))
    assert "the audio failed its check: 2.000 s were decoded" in port(tmp_path, "a.mp3", MP3).error
    assert not list(tmp_path.glob("out/*"))


def test_audio_that_would_last_too_long_is_refused_before_it_is_encoded(tmp_path, monkeypatch):
    monkeypatch.setattr(chartkit.limits, "AUDIO_SAMPLES", 3 * RATE * 2)
    monkeypatch.setattr(audio, "encode", None)
    (loss,) = port(tmp_path, "a.mp3", MP3, options=Options(rate=0.5)).losses
    assert "past the limit" in loss.message


def test_ogg_is_written_at_about_192_kbits(tmp_path):
    port(tmp_path, "a.wav", saved(noise(4), "WAV"))
    assert 170 < len(music(tmp_path / "out")[1]) * 8 / 4000 < 300  # Noise takes more than music.


def test_a_dry_run_encodes_nothing_and_two_spellings_are_encoded_once(tmp_path, monkeypatch):
    calls, encode = [], audio.encode
    monkeypatch.setattr(audio, "encode", lambda *args: calls.append(1) or encode(*args))
    chart = "#NOTEDATA:;#STEPSTYPE:dance-single;#DIFFICULTY:{};#MUSIC:{};#NOTES:\n1000\n;\n"
    text = "#TITLE:T;#MUSIC:a.mp3;#BPMS:0=120;\n" + "".join(
        chart.format(*each) for each in [("Easy", ""), ("Medium", "A.MP3"), ("Hard", "./a.mp3")]
    )
    write_tree(tmp_path / "in", {"a.ssc": text, "a.mp3": MP3})
    (planned,) = chartkit.convert(tmp_path / "in", tmp_path / "out", "malody", dry_run=True)
    assert not calls
    (result,) = chartkit.convert(tmp_path / "in", tmp_path / "out", "malody")
    assert (len(calls), planned.outputs) == (1, result.outputs)
    (result,) = chartkit.convert(tmp_path / "in", tmp_path / "mod", "psych")
    assert (len(calls), len(list(tmp_path.glob("mod/**/*.ogg")))) == (2, 1)


def test_a_copy_loads_neither_numpy_nor_ffmpeg(tmp_path):
    write_tree(tmp_path, {"a.osz": zip_bytes({"a.osu": osu_text(audio="a.mp3"), "a.mp3": MP3})})
    code = (
        "import chartkit, sys; chartkit.convert(*sys.argv[1:], 'sm');"
        "print(*{'numpy', 'av'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", code, tmp_path / "a.osz", tmp_path / "out"]
    assert subprocess.check_output(command).strip() == b""
    assert music(tmp_path / "out")[1] == MP3


@pytest.mark.parametrize("force", [(), ("--force",)])
@pytest.mark.parametrize("rate", [1, 2])
def test_songs_in_one_folder_keep_their_own_music_and_a_rerun_adds_none(tmp_path, force, rate):
    out = tmp_path / "out"
    for song, name, seconds in (("one", "audio.wav", 1), ("two", "AUDIO.wav", 2)):
        files = {"a.osu": osu_text(audio=name), name: saved(noise(seconds), "WAV")}
        source = write_tree(tmp_path / song, files) / "a.osu"
        assert run("convert", source, out / f"{song}.qua", "--rate", rate, *force).exit_code == 0
    before = listing(out)
    assert run("convert", source, out / "two.qua", "--rate", rate, "--force").exit_code == 0
    assert (listing(out), len(before)) == (before, 4)
    lengths = [soundfile.info(BytesIO(music(out / f"{s}.qua")[1])).duration for s in ("one", "two")]
    assert lengths == [1 / rate, 2 / rate]


@pytest.mark.parametrize("found", ["preview.ogg", "song.ogg"])
def test_a_file_that_stands_in_for_the_music_is_named(tmp_path, found):
    text = "#TITLE:T;#MUSIC:song.mp3;#BPMS:0=120;\n#NOTES:dance-single::Hard:1::\n1000\n;"
    write_tree(tmp_path / "in", {"a.sm": text, found: OGG})
    (result,) = chartkit.convert(tmp_path / "in", tmp_path / "out", "osu")
    assert any(f"song.mp3 was not found, so {found}" in warning for warning in result.warnings)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-90_000, 200_000), st.integers(1, 150_000)), min_size=1))
def test_a_mix_is_the_sum_of_its_parts_wherever_blocks_end(spans):
    expected, parts = np.zeros((440_000, 1), np.float32), []
    for start, length in spans[:5]:
        samples = noise(length / RATE, channels=1)
        expected[90_000 + start :][:length] += samples * 0.5
        blocks = np.array_split(samples, 3)
        parts.append((start * 1000 / RATE, audio.Audio(RATE, 1, blocks.copy), 0.5))
    end = max(1, *(start + length for start, length in spans[:5]))
    np.testing.assert_allclose(audio.mix(parts).samples(), expected[90_000:][:end], atol=1e-6)


def test_a_large_tag_does_not_hide_that_an_mp3_is_cut_short(tmp_path):
    tag = b"ID3\3\0\0\0\4\0\0" + bytes(65_536)
    (loss,) = port(tmp_path, "a.mp3", tag + MP3[: len(MP3) // 2]).losses
    assert "cut short" in loss.message


@pytest.mark.parametrize("dest", ["out", "out.osz"])
def test_audio_that_waits_on_disk_is_saved_whole(tmp_path, monkeypatch, dest):
    monkeypatch.setattr(staging, "_IN_MEMORY_BYTES", 1000)
    write_tree(tmp_path / "in", {"a.osu": osu_text(audio="a.mp3"), "a.mp3": MP3})
    chartkit.convert(tmp_path / "in", tmp_path / dest, "osu", Options(rate=2))
    assert len(soundfile.read(BytesIO(music(tmp_path / dest)[1]))[0]) == RATE


def test_memory_does_not_grow_with_the_song(tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "_IN_MEMORY_BYTES", 100_000)

    def peak(seconds):
        files = {"a.osu": osu_text(audio="a.wav"), "a.wav": saved(noise(seconds), "WAV")}
        song = write_tree(tmp_path / str(seconds), files)
        tracemalloc.start()
        try:
            assert run("metronome", song).exit_code == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    short = peak(10)
    assert peak(90) < short + 2_000_000  # The longer song is 14 MB more, even as 16-bit samples.
