"""Conversions that listen: --sync audio, --audio, and a timed chart from a bare song."""

import mido
import numpy as np
import pytest
import soundfile
from drum_songs import BPM, FIRST_MS, GAMES, RATE, chart_of, music, song_folder
from support import run
from synthetic_music import drum_song

import chartkit
from chartkit import Options
from chartkit.songs.clocks import as_heard

BY_EAR = Options(sync="audio")
BEAT_MS = 60_000 / BPM


def audio_file(path, samples=None, **tags):
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for name, text in tags.items():
            setattr(file, name, text)
        for block in np.array_split(music()[0] if samples is None else samples, 16):
            file.write(block)
    return path


def heard_times(path):
    return [note.time_ms for note in as_heard(chartkit.load(path)).charts[0].notes]


@pytest.mark.parametrize(("source", "target"), [("osu", "sm"), ("psych", "osu"), ("sm", "sm")])
def test_sync_audio_puts_the_port_on_its_music(tmp_path, source, target):
    folder = song_folder(tmp_path / "in", 51, source)
    (result,) = chartkit.convert(folder, tmp_path / "out", target, BY_EAR)
    assert result.in_sync
    assert "because listening found" in result.shifts[0]
    assert heard_times(tmp_path / "out") == pytest.approx(music()[1], abs=2)


def test_the_offset_that_was_heard_shrinks_with_the_rate(tmp_path):
    folder = song_folder(tmp_path / "in", 90)
    chartkit.convert(folder, tmp_path / "out", "qua", Options(sync="audio", rate=1.5))
    assert heard_times(tmp_path / "out") == pytest.approx(music()[1] / 1.5, abs=2)


def test_where_listening_is_unsure_the_games_rules_are_used_and_that_is_said(tmp_path):
    times = np.sort(np.random.default_rng(0).integers(10, 380, 80)) * 50
    folder = song_folder(tmp_path / "in", charts=[chart_of(times)])
    (result,) = chartkit.convert(folder, tmp_path / "out", "osu", BY_EAR)
    assert (result.shift_ms, result.in_sync) == (-20, False)
    assert "only by the usual difference between the games" in result.warnings[0]


@pytest.mark.parametrize("target", [*GAMES, "midi"])
def test_a_bare_song_becomes_a_timed_chart_in_every_game(tmp_path, target):
    song = audio_file(tmp_path / "track.flac", title="Café Night", artist="The Testers")
    (result,) = chartkit.convert(song, tmp_path / "out", target)
    assert (result.status, result.losses, result.in_sync) == ("ok", (), True)
    back = as_heard(chartkit.load(tmp_path / "out"))
    assert back.title == "Café Night"
    assert back.artist == "The Testers" or target == "midi"
    assert back.folder.find(back.audio, (".ogg", ".flac", ".wav")) or target == "midi"
    tempo = back.charts[0].tempo
    for beat_ms in FIRST_MS + BEAT_MS * np.array([8, 45]):
        assert tempo.bpm_at(beat_ms) == pytest.approx(BPM)
        assert tempo.time_of_beat(round(tempo.beat_at(beat_ms))) == pytest.approx(beat_ms, abs=3)


def test_a_simfile_beside_its_song_names_it_and_has_its_tags(tmp_path):
    song = audio_file(tmp_path / "track.mp3", title="Comet", artist="Us")
    assert run("convert", song, tmp_path / "song.sm").exit_code == 0
    text = (tmp_path / "song.sm").read_text()
    assert all(tag in text for tag in ("#TITLE:Comet;", "#ARTIST:Us;", "#MUSIC:track.mp3;"))
    assert heard_times(tmp_path / "song.sm")[0] == pytest.approx(FIRST_MS, abs=3)


def test_a_bpm_that_is_given_is_kept(tmp_path):
    chartkit.convert(audio_file(tmp_path / "a.wav"), tmp_path / "a.sm", options=Options(bpm=75))
    song = chartkit.load(tmp_path / "a.sm")
    assert (song.title, song.charts[0].tempo.bpm_at(0)) == ("a", 75)


def test_silence_gets_no_chart(tmp_path):
    (result,) = chartkit.convert(audio_file(tmp_path / "a.wav", np.zeros(9 * RATE)), to="sm")
    assert "the audio is silent" in result.error


def test_lyrics_with_audio_get_a_chart_on_its_grid(tmp_path):
    (tmp_path / "words").mkdir()
    (tmp_path / "words" / "a.lrc").write_text("[00:01.23]one\n[00:02.46]two\n[00:05.00]three\n")
    song = audio_file(tmp_path / "track.ogg", title="Comet")
    done = run(
        "convert", tmp_path / "words" / "a.lrc", tmp_path / "out", "--to=sm", "--audio", song
    )
    assert done.exit_code == 0
    back = chartkit.load(tmp_path / "out")
    assert heard_times(tmp_path / "out") == pytest.approx([1200, 2500, 5000], abs=2)
    assert [line.time_ms for line in back.lyrics.lines] == [1230, 2460, 5000]
    assert (back.title, back.folder.read(back.audio)) == ("Comet", song.read_bytes())


def midi_file(path, times_ms, bpm):
    """The notes from tick 0, at 480 ticks to a beat of the music."""
    ticks = np.unique(np.round((times_ms - times_ms[0]) / BEAT_MS * 480).astype(int))
    track = mido.MidiTrack([mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(bpm))])
    for at, wait in enumerate(np.diff(ticks, prepend=-10) - 10):
        track.append(mido.Message("note_on", note=60 + at % 5, time=int(wait)))
        track.append(mido.Message("note_off", note=60 + at % 5, time=10))
    mido.MidiFile(tracks=[track]).save(path)
    return path


@pytest.mark.parametrize(("bpm", "varied"), [(150, True), (146, True), (150, False)])
def test_a_midi_is_lined_up_with_its_recording(tmp_path, bpm, varied):
    samples, times = drum_song(BPM, 3456, bars=16, rate=RATE, varied=varied)
    tune, song = midi_file(tmp_path / "a.mid", times, bpm), audio_file(tmp_path / "b.wav", samples)
    (result,) = chartkit.convert(tune, tmp_path / "out", "osu", audio=song)
    assert result.in_sync
    assert heard_times(tmp_path / "out") == pytest.approx(np.unique(times), abs=4)


def test_a_midi_of_another_song_keeps_its_times(tmp_path):
    tune = midi_file(tmp_path / "a.mid", drum_song(BPM, 0, 12, "funk", seed=9, rate=RATE)[1], 131)
    (result,) = chartkit.convert(
        tune, tmp_path / "out", "qua", audio=audio_file(tmp_path / "b.wav")
    )
    assert (result.shift_ms, result.in_sync) == (0, False)
    assert "could not be lined up" in result.warnings[-1]


def test_audio_takes_the_place_of_a_charts_own(tmp_path):
    folder, song = song_folder(tmp_path / "in", 0, "osu"), audio_file(tmp_path / "new.ogg")
    chartkit.convert(folder, tmp_path / "out", "osu", audio=song)
    back = chartkit.load(tmp_path / "out")
    assert (back.audio, back.folder.read("new.ogg")) == ("new.ogg", song.read_bytes())
    with pytest.raises(chartkit.ChartkitError, match="no such file"):
        chartkit.convert(folder, tmp_path / "again", "osu", audio=tmp_path / "gone.ogg")


def test_a_song_that_starts_on_its_beat_gets_no_note_before_the_audio(tmp_path):
    soundfile.write(tmp_path / "a.wav", music()[0][round((FIRST_MS - 10) * RATE / 1000) :], RATE)
    chartkit.convert(tmp_path / "a.wav", tmp_path / "a.osu")
    first = chartkit.load(tmp_path / "a.osu").charts[0].notes[0]
    # The first bar is 10 ms in, and osu! charts are timed 20 ms ahead, so the second is marked.
    assert first.time_ms == pytest.approx(10 - 20 + 240_000 / BPM, abs=4)
