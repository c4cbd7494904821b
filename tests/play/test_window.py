import json
import time
from contextlib import closing

import numpy as np
import pytest
from support import FIXTURES, make_chart, make_song, run

pygame = pytest.importorskip("pygame")
miniaudio = pytest.importorskip("miniaudio")

from chartkit import ChartkitError, Kind, LyricLine, Lyrics, Word  # noqa: E402
from chartkit.play import output, palette, rulesets  # noqa: E402
from chartkit.play.controls import SCANCODES, Controls, default_keys  # noqa: E402
from chartkit.play.game import Game  # noqa: E402
from chartkit.play.window import loops  # noqa: E402
from chartkit.play.window.canvas import open_window  # noqa: E402
from chartkit.play.window.loops import Player  # noqa: E402
from chartkit.songs.audio import from_samples  # noqa: E402


@pytest.fixture(autouse=True)
def no_real_devices(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(output, "BACKENDS", [miniaudio.Backend.NULL])


@pytest.fixture
def canvas():
    with open_window("test") as opened:
        yield opened


def key_event(key):
    """`D` presses that key and `-D` lets it go."""
    kind = pygame.KEYUP if key.startswith("-") else pygame.KEYDOWN
    return pygame.event.Event(kind, scancode=getattr(pygame, "KSCAN_" + key.lstrip("-")))


class Driver:
    """A window on a silent clock whose timer the test moves."""

    def __init__(self, canvas, notes, **fields):
        chart, self._timer_ms = make_chart(notes), 0.0
        self.game = Game(make_song(chart, **fields), chart, rulesets.stepmania(), speed=2)
        self.controls = Controls(default_keys(chart))
        self._player = Player(
            canvas, self.game, output.Playback(None, timer=lambda: self._timer_ms), self.controls
        )

    def after(self, elapsed_ms, *keys):
        self._timer_ms += elapsed_ms
        for key in keys:
            pygame.event.post(key_event(key))
        return self._player.frame()


def pixels_of(canvas, colour):
    """Allows for the rounding of scaled sprites."""
    difference = pygame.surfarray.array3d(canvas.surface) - np.array(pygame.Color(colour)[:3])
    return np.argwhere((abs(difference) <= 4).all(axis=2))


def test_keys_are_judged_and_a_hold_survives_a_pause(canvas):
    driver = Driver(canvas, [(2000, 0), (2500, 3), (3000, 1, 4000)])
    driver.after(2010, "D", "-D")
    driver.after(460, "RIGHT", "-RIGHT")
    driver.after(530, "F")
    driver.after(100, "RETURN", "-F")
    driver.after(60_000, "F", "RETURN")
    assert driver.game.now.song_ms == pytest.approx(3100)
    assert driver.after(3000)
    assert driver.game.judge.score.ratings == {"marvelous": 2, "perfect": 1, "held": 1}
    assert not driver.after(0, "ESCAPE")


def test_seek_and_restart(canvas):
    driver = Driver(canvas, [(2000, 0), (30_000, 0)])
    driver.after(1000, "PAGEDOWN")
    driver.after(100)
    assert (driver.game.now.song_ms, driver.game.judge.score.misses) == (pytest.approx(6100), 0)
    driver.after(0, "HOME")
    driver.after(2500)
    assert (driver.game.now.song_ms, driver.game.judge.score.misses) == (pytest.approx(2500), 1)


def test_a_note_falls_and_is_gone_once_hit(canvas):
    driver, heights = Driver(canvas, [(2000, 0)]), []
    for elapsed_ms in (1500, 400):
        driver.after(elapsed_ms)
        heights.append(pixels_of(canvas, palette.SNAPS[4])[:, 1].mean())
    assert heights[1] - heights[0] == pytest.approx(295, abs=2)  # Half of the lanes' length.
    driver.after(100, "D")
    assert not len(pixels_of(canvas, palette.SNAPS[4]))


def test_lyrics_light_up_and_any_text_can_be_drawn(canvas):
    sung = LyricLine(1000, "one two", (Word(1000, "one "), Word(2000, "two")))
    odd = [LyricLine(4000 + at, text) for at, text in enumerate(("\u200b", "歌\0\ud800" * 900))]
    notes = [(9000, 0, Kind.MINE), (9000, 1, Kind.LIFT), (9000, 2, Kind.FAKE)]
    driver, lit = Driver(canvas, notes, lyrics=Lyrics((sung, *odd)), title="\0"), []
    for elapsed_ms in (900, 1000, 1000):
        driver.after(elapsed_ms)
        lit.append(np.count_nonzero(pixels_of(canvas, palette.WARNING)[:, 1] > 520))
    assert 0 == lit[0] < lit[1] < lit[2]
    assert all(driver.after(elapsed_ms) for elapsed_ms in (1100.5, 1, 4800, 3000))
    assert not driver.after(60_000)


def test_every_lane_has_a_key_of_its_own():
    assert " ".join(default_keys(make_chart([], keys=7))) == "S D F Space J K L"
    assert default_keys(make_chart([], keys=8, scratch=True))[:2] == ["Shift", "S"]
    for keys in range(1, 26):
        controls = Controls(default_keys(make_chart([], keys=keys)))
        assert set(controls.lanes_by_scancode().values()) == set(range(keys))


def test_key_names_agree_with_sdl():
    spelled = dict(zip("-=[]\\;'`,./", (
        "MINUS", "EQUALS", "LEFTBRACKET", "RIGHTBRACKET", "BACKSLASH", "SEMICOLON", "APOSTROPHE",
        "GRAVE", "COMMA", "PERIOD", "SLASH",
    ), strict=True))  # fmt: skip
    spelled |= {"Ctrl": "LCTRL", "Shift": "LSHIFT", "Alt": "LALT", "Num.": "KP_PERIOD"}
    spelled |= {"Num/": "KP_DIVIDE", "Num*": "KP_MULTIPLY", "Num-": "KP_MINUS", "Num+": "KP_PLUS"}
    for name, scancode in SCANCODES.items():
        sdl_name = spelled.get(name, name.replace("Num", "KP_").upper())
        assert getattr(pygame, "KSCAN_" + sdl_name) == scancode


def test_upscroll_is_the_mirror_image(canvas):
    driver = Driver(canvas, [(2000, 0)])
    driver.after(1500)
    falling = pixels_of(canvas, palette.SNAPS[4])[:, 1].mean()
    driver.after(0, "F2")
    assert pixels_of(canvas, palette.SNAPS[4])[:, 1].mean() == pytest.approx(640 - falling, abs=4)
    driver.after(500)
    assert pixels_of(canvas, palette.SNAPS[4])[:, 1].mean() == pytest.approx(70, abs=2)


def test_keys_are_rebound_in_the_window_while_the_song_waits(canvas):
    driver = Driver(canvas, [(2000, 0), (2000, 3), (2000, 1)])
    assert driver.after(0, "F1", "Q", "ESCAPE")
    assert driver.controls.keys == ["D", "F", "J", "K"]
    driver.after(9000, "F1", "Z", "Z", "RETURN", "X", "COMMA", "RSHIFT")
    assert driver.controls.keys == ["Z", "X", ",", "RShift"]
    driver.after(9000, "RETURN")
    driver.after(2000, "Z", "RSHIFT", "F")
    assert driver.game.judge.score.ratings == {"marvelous": 2}


def test_what_is_changed_in_the_window_is_there_next_time(monkeypatch, settings_file):
    keys = ["F2", "F1", "A", "S", "UP", "RIGHT", "ESCAPE"]
    monkeypatch.setattr(pygame.event, "get", lambda: list(map(key_event, keys)))
    run("play", FIXTURES / "demo")
    given = []
    monkeypatch.setattr(loops, "play_in_window", lambda *arguments: given.append(arguments[-1]))
    run("play", FIXTURES / "demo")
    assert given == [Controls(["A", "S", "Up", "Right"], upscroll=True)]

    settings_file.write_text('{"lane_keys": {"4": "A S"}}')
    with pytest.raises(ChartkitError, match=r"settings\.json: the keys 'A S'"):
        run("play", FIXTURES / "demo")


def test_the_clock_follows_a_running_device():
    with closing(
        output.Playback(from_samples(np.zeros((44_100, 2), np.float32), 44_100))
    ) as playback:
        playback.seek(500)
        deadline = time.monotonic() + 10
        while playback.sample().song_ms < 600 and time.monotonic() < deadline:
            time.sleep(0.005)
        assert not playback.silence
        assert playback.clock.now.song_ms >= 600


class FakeDevice:
    """Takes the place of miniaudio's, so that a test can ask for buffers itself."""

    def __init__(self, *_, **__):
        FakeDevice.latest = self

    def start(self, stream):
        self.pull = lambda count: np.frombuffer(stream.send(count), np.float32).tolist()

    def close(self):
        pass


def test_what_the_device_is_given_and_what_happens_when_it_goes(monkeypatch):
    monkeypatch.setattr(miniaudio, "PlaybackDevice", FakeDevice)
    now = [0]
    ramp = from_samples(np.arange(1, 6, dtype=np.float32)[:, None], 1000)
    playback, pull = output.Playback(ramp, timer=lambda: now[0]), FakeDevice.latest.pull
    playback.seek(-5)
    assert pull(3) + pull(4) == [0, 0, 0, 0, 0, 1, 2]
    playback.pause()
    playback.seek(3)
    assert pull(2) == [0, 0]
    playback.resume()
    assert pull(4) == [4, 5, 0, 0]
    now[0] = 60_000  # A frozen program is no sign of a lost device.
    frozen_ms = playback.sample().song_ms
    assert not playback.silence
    for now[0] in range(60_100, 62_300, 100):
        playback.sample()
    assert playback.silence == "the audio device stopped"
    assert playback.clock.now.song_ms == frozen_ms + 100 - 40


def test_play_reads_the_saved_offset_and_says_when_it_is_silent(monkeypatch, tmp_path):
    (tmp_path / "a.lrc").write_text("[00:01.00]la")
    clocks = []
    monkeypatch.setattr(pygame.event, "get", lambda: [key_event("ESCAPE")])
    real = output.SongClock
    monkeypatch.setattr(output, "SongClock", lambda *a, **k: clocks.append(k) or real(*a, **k))
    run("calibrate", "--set", 42)
    result = run("play", tmp_path / "a.lrc", "--json")
    assert "silent clock" in result.stderr
    assert (json.loads(result.stdout)["notes"], clocks[0]["audio_offset_ms"]) == (0, 42)
    assert not run("play", FIXTURES / "demo", "--metronome", "--rate", 1.5).stderr


def test_calibrate_saves_what_the_taps_measure(monkeypatch, settings_file):
    now = [0]

    def tap_35_ms_late():
        now[0] += 600 if now[0] else 1035
        return [key_event("SPACE")]

    monkeypatch.setattr(loops, "Playback", lambda a: output.Playback(a, timer=lambda: now[0]))
    monkeypatch.setattr(pygame.event, "get", tap_35_ms_late)
    run("calibrate", "--video")
    assert json.loads(settings_file.read_text())["video_offset_ms"] == 35

    monkeypatch.setattr(pygame.event, "get", lambda: [key_event("ESCAPE")])
    with pytest.raises(ChartkitError, match="cancelled"):
        run("calibrate")
