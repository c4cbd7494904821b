"""Several rates, kept pitch, and audio that is encoded side by side."""

import re
import threading
from io import BytesIO

import numpy as np
import pytest
import soundfile
from support import FIXTURES, listing, osu_text, run, write_tree, zip_bytes

import chartkit
from chartkit import ChartkitError, Options
from chartkit.songs import audio, stretch
from chartkit.songs.clocks import as_heard

RATE = 44_100
CLICKS_MS = (500, 1000, 1750, 2500)


def clicks(times_ms, seconds):
    """Clicks over a steady 440 Hz."""
    time = np.arange(round(seconds * RATE)) / RATE
    samples = 0.1 * np.sin(2 * np.pi * 440 * time)
    click = 0.7 * np.exp(-time[:900] / 0.003) * np.sin(2 * np.pi * 4000 * time[:900])
    for ms in times_ms:
        samples[round(ms * RATE / 1000) :][:900] += click
    return samples.astype(np.float32)[:, None]


def attacks_ms(samples):
    treble = np.abs(np.diff(samples[:-2000, 0], 2))
    loud = np.flatnonzero(treble > 0.35 * treble.max())
    return list(loud[np.diff(loud, prepend=-RATE) > 0.06 * RATE] * 1000 / RATE)


def hertz(samples):
    return np.abs(np.fft.rfft(samples[:, 0])).argmax() * RATE / len(samples)


def song_files(version="Hard", name="audio.wav"):
    wav = BytesIO()
    soundfile.write(wav, clicks(CLICKS_MS, 3), RATE, format="WAV")
    # osu! charts are timed 20 ms ahead of the sound.
    text = osu_text([ms - 20 for ms in CLICKS_MS], version=version, audio=name, timing="-20,500")
    return {"a.osu": text.replace("Mode: 3", "Mode: 3\nPreviewTime: 1200"), name: wav.getvalue()}


@pytest.fixture
def source(tmp_path):
    return write_tree(tmp_path / "in", song_files())


def charts_on_their_clicks(folder):
    """Each song's title with each chart's name and first click, once its notes are on them."""
    found = []
    for song in map(as_heard, chartkit.load_all(folder)):
        for chart in filter(lambda chart: chart.notes, song.charts):
            heard = attacks_ms(audio.song_audio(song, chart).samples())
            assert [note.time_ms for note in chart.notes] == pytest.approx(heard, abs=2)
            found.append((song.title, chart.name, round(heard[0] / 25) * 25))
    return sorted(found)


@pytest.mark.parametrize(
    ("given", "rates"),
    [
        ("1.1:1.5:0.1", [1.1, 1.2, 1.3, 1.4, 1.5]),
        (["0.8:1.1"], [1, 0.8, 0.9, 1.1]),
        (["1:1.25:0.1", 1.2], [1, 1.1, 1.2]),
        ([" 1,5X ", "1.2x"], [1.2, 1.5]),
        ([1.2, "1.20"], [1.2]),
    ],
)
def test_rates_are_listed_once_each(given, rates):
    assert Options(rates=given).all_rates == rates


@pytest.mark.parametrize(
    ("rate", "message"),
    [
        ("fast", "such as 1.2"),
        ("1:2:3:4", "such as 1.2"),
        ("1.5:1.1", "lower rate to a higher"),
        ("1:2:0", "steps above 0"),
        ("1:inf", "lower rate to a higher"),
        ("1:1e308:0.0001", "past the limit of 32"),
        ("1:1.32:0.01", "33 rates is past the limit of 32"),
        ("3:5:1", "from 0.25 to 4"),
        ("nan", "from 0.25 to 4"),
    ],
)
def test_a_bad_rate_is_explained(rate, message):
    with pytest.raises(ChartkitError, match=message):
        Options(rates=[rate])


@pytest.mark.parametrize("keep_pitch", [False, True])
@pytest.mark.parametrize("to", ["osu", "qua", "malody", "ssc", "bms"])
def test_rates_are_the_difficulties_of_one_song(source, tmp_path, to, keep_pitch):
    options = Options(rates=[0.8, 1, 1.25], keep_pitch=keep_pitch)
    (result,) = chartkit.convert(source, tmp_path / "out", to, options)
    assert (result.in_sync, result.charts, result.losses) == (True, 3, ())
    assert len(list(chartkit.load_all(tmp_path / "out"))) == 1
    assert charts_on_their_clicks(tmp_path / "out") == [
        ("Comet", "Hard", 500),
        ("Comet", "Hard 0.8x", 625),
        ("Comet", "Hard 1.25x", 400),
    ]


@pytest.mark.parametrize(
    ("to", "dest"),
    [(to, "out") for to in ("sm", "psych", "vslice", "codename", "chart", "json")]
    + [("sm", "out/a.sm"), ("psych", "out/a.json"), ("vslice", "out/a.fnfc")],
)
def test_elsewhere_each_rate_is_a_song(source, tmp_path, to, dest):
    done = run("convert", source, tmp_path / dest, "--to", to, "--rate", "1.25", "--rate", "0.8")
    assert (done.exit_code, "went to" in done.stdout) == (0, False)
    found = [(title, first) for title, _, first in charts_on_their_clicks(tmp_path / "out")]
    assert found == [("Comet 0.8x", 625), ("Comet 1.25x", 400)]


def test_each_osu_file_has_its_own_preview_and_breaks_and_no_online_id(tmp_path):
    files = song_files()
    text = files["a.osu"].replace("[Events]", "[Events]\n2,1200,1600")
    write_tree(tmp_path, files | {"a.osu": text.replace("Artist:", "BeatmapID:77\nArtist:")})
    options = Options(rates=[1, 2], sync="off")
    (result,) = chartkit.convert(tmp_path / "a.osu", tmp_path / "out", "osu", options)
    plain, fast = (
        re.findall(r"(?m)^(?:PreviewTime: |BeatmapID:|2,)([\d,]+)", (tmp_path / path).read_text())
        for path in result.outputs[:2]
    )
    assert (plain, fast) == (["1200", "77", "1200,1600"], ["600", "0", "600,800"])


@pytest.mark.parametrize("name", ["sample.ssc", "sample.sm", "sample.osu"])
def test_the_further_rates_of_a_simfile_are_edits(tmp_path, name):
    def slots(*rates):
        dest = tmp_path / f"{len(rates)}.ssc"
        chartkit.convert(FIXTURES / "formats" / name, dest, options=Options(rates=rates))
        return re.findall(r"#DIFFICULTY:(\w+)", dest.read_text("utf-8"))

    alone = slots(1)
    assert slots(1, 1.5) == alone + ["Edit"] * len(alone)


def test_long_names_do_not_make_two_rates_share_a_file(tmp_path):
    write_tree(tmp_path / "in", song_files("Hard" * 30, "a" * 200 + ".wav"))
    chartkit.convert(tmp_path / "in", tmp_path / "out", "osu", Options(rates=[0.8, 1.25]))
    assert [first for *_, first in charts_on_their_clicks(tmp_path / "out")] == [625, 400]


def test_a_rate_without_its_audio_is_not_in_sync(source, tmp_path):
    (result,) = chartkit.convert(source, tmp_path / "a.json", options=Options(rate=1.2))
    assert not result.in_sync
    assert any("no audio was made at the new rate" in text for text in result.warnings)


def test_a_missing_picture_is_named_once_and_rates_without_lyrics_are_counted(tmp_path):
    files = song_files() | {"a.lrc": "[00:01.00]La\n"}
    files["a.osu"] = files["a.osu"].replace("[Events]", '[Events]\n0,0,"bg.png"')
    write_tree(tmp_path / "in", files)
    (result,) = chartkit.convert(tmp_path / "in", tmp_path / "out", "osu", Options(rates="1:1.2"))
    assert {loss.kind: loss.count for loss in result.losses} == {"art": 1, "lyrics": 2}


@pytest.mark.parametrize(("keep_pitch", "pitch"), [(False, 660), (True, 440)])
def test_the_pitch_follows_the_rate_unless_it_is_kept(source, tmp_path, keep_pitch, pitch):
    # The audio of the other kind is there already, and must not be taken for this one.
    for keeps in (not keep_pitch, keep_pitch):
        options = Options(rate=1.5, keep_pitch=keeps)
        chartkit.convert(source, tmp_path / "out/a.sm", options=options, force=True)
    song = chartkit.load(tmp_path / "out/a.sm")
    samples, _ = soundfile.read(tmp_path / "out" / song.audio, always_2d=True)
    assert (hertz(samples), len(samples)) == (pytest.approx(pitch, abs=3), 2 * RATE)


@pytest.mark.parametrize("speed", [0.5, 0.9, 1.13, 2])
def test_attacks_keep_their_times_across_the_pieces_of_a_long_song(monkeypatch, speed):
    monkeypatch.setattr(stretch, "_PIECE_S", 2.0)
    monkeypatch.setattr(stretch, "_OVERLAP_S", 1.0)
    times = np.arange(100, 7800, 230)
    sound = audio.from_samples(np.tile(clicks(times, 8), 2), RATE)
    samples = stretch.stretch(sound, speed).samples()
    assert len(samples) == round(8 * RATE / speed)
    assert attacks_ms(samples) == pytest.approx(list(times / speed), abs=1.5)


@pytest.mark.parametrize("frames", [4, 100, 5000])
def test_a_very_short_keysound_can_be_stretched(frames):
    sound = audio.from_samples(np.full((frames, 1), 0.1, np.float32), RATE)
    assert len(stretch.stretch(sound, 4).samples()) == frames // 4


@pytest.mark.parametrize("rate", [0.4, 3])
def test_blurred_attacks_are_not_called_in_sync(source, tmp_path, rate):
    options = Options(rate=rate, keep_pitch=True)
    (result,) = chartkit.convert(source, tmp_path / "out", "sm", options, dry_run=True)
    assert not result.in_sync
    assert any("blurs" in text for text in result.warnings)


def test_the_audio_files_of_one_song_are_encoded_at_the_same_time(tmp_path, monkeypatch):
    write_tree(tmp_path, {"a.osz": zip_bytes(song_files())})
    both, encode = threading.Barrier(2, timeout=60), audio.encode

    def encode_in_step(*args):
        both.wait()
        return encode(*args)

    monkeypatch.setattr(audio, "encode", encode_in_step)
    options = Options(rates=[0.8, 1.25])
    (result,) = chartkit.convert(tmp_path / "a.osz", tmp_path / "out", "osu", options, jobs=2)
    assert result.error is None
    assert [first for *_, first in charts_on_their_clicks(tmp_path / "out")] == [625, 400]


def test_nothing_is_saved_if_one_rate_fails(source, tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "length_ms", lambda *_: 2000)  # This is right for 1.5x alone.
    (result,) = chartkit.convert(source, tmp_path / "out", "sm", Options(rates=[1.5, 2]), jobs=2)
    assert "failed its check" in result.error
    assert not listing(tmp_path / "out")
