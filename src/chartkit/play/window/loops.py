"""The frame loops of `play` and `calibrate`."""

from __future__ import annotations

from contextlib import closing

import pygame

from chartkit.errors import ChartkitError
from chartkit.play import palette
from chartkit.play.clicks import with_clicks
from chartkit.play.clock import BEAT_MS, TAPS
from chartkit.play.controls import KEY_NAMES, Controls
from chartkit.play.game import Game
from chartkit.play.output import Playback
from chartkit.play.window.canvas import FRAMES_A_SECOND, HEIGHT, WIDTH, Canvas, open_window
from chartkit.play.window.scene import Scene

_SEEK_MS, _RESULTS_MS = 5000.0, 10_000.0
_SEEKS = {
    pygame.KSCAN_PAGEUP: -1,
    pygame.KSCAN_LEFT: -1,
    pygame.KSCAN_PAGEDOWN: 1,
    pygame.KSCAN_RIGHT: 1,
}
_PAUSES = (pygame.KSCAN_RETURN, pygame.KSCAN_KP_ENTER, pygame.KSCAN_SPACE)

_BEATS, _LEAD_IN_MS = 100, 1000.0
_LINE, _FALL = 430, 260


def play_in_window(game: Game, playback: Playback, controls: Controls) -> None:
    """Returns when the window is closed, or a while after the song has ended."""
    if not game.auto and not controls.keys:
        raise ChartkitError(f"{game.chart.keys} lanes have no keys; use --bind or --autoplay")
    with open_window(f"{game.song.title or 'Untitled'} - chartkit") as canvas:
        player, pacer = Player(canvas, game, playback, controls), pygame.time.Clock()
        while player.frame():
            pygame.display.flip()
            pacer.tick(FRAMES_A_SECOND)


class Player:
    """Joins the keyboard, the sound and the picture to a game."""

    def __init__(self, canvas: Canvas, game: Game, playback: Playback, controls: Controls) -> None:
        self._game, self._playback, self._clock = game, playback, playback.clock
        self._scene = Scene(canvas, game, controls)
        self._controls = controls
        self._lanes = {} if game.auto else controls.lanes_by_scancode()
        self._binding: list[str] | None = None  # The new keys so far, while they are being chosen.
        self._down: set[int] = set()
        playback.seek(game.begin_ms)

    def frame(self) -> bool:
        """Take input and draw, all at one reading of the clock. False once it is time to close."""
        game = self._game
        events = pygame.event.get()
        game.update(self._playback.sample())
        for event in events:
            scancode = event.scancode if event.type == pygame.KEYDOWN else None
            if scancode is not None and self._binding is not None:
                self._bind(scancode, self._binding)
            elif event.type == pygame.QUIT or scancode == pygame.KSCAN_ESCAPE:
                return False
            elif event.type == pygame.WINDOWFOCUSLOST and not (game.auto or game.is_over):
                self._playback.pause()
            elif event.type == pygame.KEYUP:
                self._down.discard(event.scancode)
                self._let_go()
            elif scancode is not None:
                self._press(scancode)
        if game.is_over:
            self._scene.draw_results()
        else:
            self._scene.draw(self._playback.silence, self._clock.paused, self._binding)
        return game.now.song_ms < max(game.end_ms, game.begin_ms) + _RESULTS_MS * self._clock.rate

    def _press(self, scancode: int) -> None:
        game, playback = self._game, self._playback
        self._down.add(scancode)
        if scancode in self._lanes and not self._clock.paused:
            # A second key for a lane that is down already is a new tap.
            game.key(self._lanes[scancode], False)
            game.key(self._lanes[scancode], True)
        elif scancode == pygame.KSCAN_HOME:
            game.restart()
            playback.seek(game.now.song_ms)
        elif game.is_over:
            return
        elif scancode == pygame.KSCAN_F1 and not game.auto:
            playback.pause()
            self._binding = []
        elif scancode == pygame.KSCAN_F2:
            self._controls.upscroll = not self._controls.upscroll
        elif scancode in _SEEKS:
            game.seek(game.now.song_ms + _SEEKS[scancode] * _SEEK_MS)
            playback.seek(game.now.song_ms)
        elif scancode in _PAUSES and scancode not in self._lanes:
            if self._clock.paused:
                playback.resume()
                self._let_go()
            else:
                playback.pause()

    def _bind(self, scancode: int, keys: list[str]) -> None:
        """Give the next lane this key, if it is free. The song stays paused afterwards."""
        if scancode == pygame.KSCAN_ESCAPE:
            self._binding = None
        elif (key := KEY_NAMES.get(scancode)) and key not in keys:
            keys.append(key)
            if len(keys) == self._game.chart.keys:
                self._controls.keys, self._binding = keys, None
                self._lanes = self._controls.lanes_by_scancode()

    def _let_go(self) -> None:
        """Release the lanes that no key holds. Through a pause, a hold waits to be taken up."""
        if not self._clock.paused:
            held = {self._lanes.get(scancode) for scancode in self._down}
            for lane in set(self._lanes.values()) - held:
                self._game.key(lane, False)


def collect_taps(video: bool) -> list[float]:
    """The times of the user's taps, where the beats are at multiples of `BEAT_MS`."""
    clicks = [(beat * BEAT_MS, beat % 4 == 0) for beat in range(_BEATS)]
    with closing(Playback(None if video else with_clicks(None, clicks))) as playback:
        if playback.silence and not video:
            raise ChartkitError("there is no audio device, so there is no beat to tap to")
        with open_window("Calibrate - chartkit") as canvas:
            return _listen(canvas, playback, video)


def _listen(canvas: Canvas, playback: Playback, video: bool) -> list[float]:
    taps: list[float] = []
    pacer = pygame.time.Clock()
    playback.seek(-_LEAD_IN_MS)
    while len(taps) < TAPS and playback.clock.now.song_ms < _BEATS * BEAT_MS:
        events = pygame.event.get()
        now_ms = playback.sample().song_ms
        for event in events:
            is_tap = event.type == pygame.KEYDOWN
            if event.type == pygame.QUIT or (is_tap and event.scancode == pygame.KSCAN_ESCAPE):
                raise ChartkitError("calibration was cancelled; nothing was saved")
            if is_tap:
                taps.append(now_ms)
        _draw(canvas, len(taps), now_ms if video else None)
        pygame.display.flip()
        pacer.tick(FRAMES_A_SECOND)
    return taps


def _draw(canvas: Canvas, taps: int, shown_ms: float | None) -> None:
    """While the sound is being measured nothing moves to the beat, or the eye would lead."""
    surface, middle = canvas.surface, WIDTH // 2
    surface.fill(palette.BACKGROUND)
    if shown_ms is None:
        canvas.text("Tap any key on each click", 32, center=(middle, 250))
        advice = "Use the speakers or headphones that you play with."
        canvas.text(advice, 17, palette.FAINT, center=(middle, 300))
    else:
        canvas.text("Tap any key as each note lands", 32, center=(middle, 90))
        target = pygame.Rect(middle - 60, _LINE - 14, 120, 28)
        pygame.draw.rect(surface, palette.TEXT, target, 2, border_radius=8)
        note = target.inflate(-8, -8).move(0, -(-shown_ms % BEAT_MS) / BEAT_MS * _FALL)
        pygame.draw.rect(surface, palette.SNAPS[4], note, border_radius=6)
    for index in range(TAPS):
        colour = palette.ACCENT if index < taps else palette.RULE
        pygame.draw.aacircle(surface, colour, (middle + 26 * index - 13 * (TAPS - 1), 510), 8)
    canvas.text("Esc cancels", 13, palette.FAINT, center=(middle, HEIGHT - 40))
