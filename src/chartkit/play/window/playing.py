"""The frame loop of `play`."""

from __future__ import annotations

import pygame

from chartkit.errors import ChartkitError
from chartkit.play.game import Game
from chartkit.play.output import Playback
from chartkit.play.window.canvas import FRAMES_A_SECOND, Canvas, open_window
from chartkit.play.window.keys import lanes_by_scancode
from chartkit.play.window.scene import Scene

_SEEK_MS, _RESULTS_MS = 5000.0, 10_000.0
_SEEKS = {
    pygame.KSCAN_PAGEUP: -1,
    pygame.KSCAN_LEFT: -1,
    pygame.KSCAN_PAGEDOWN: 1,
    pygame.KSCAN_RIGHT: 1,
}
_PAUSES = (pygame.KSCAN_RETURN, pygame.KSCAN_KP_ENTER, pygame.KSCAN_SPACE)


def play_in_window(game: Game, playback: Playback) -> None:
    """Returns when the window is closed, or a while after the song has ended."""
    if not game.auto and not lanes_by_scancode(game.chart):
        raise ChartkitError(f"{game.chart.keys} lanes are too many for a keyboard; use --autoplay")
    with open_window(f"{game.song.title or 'Untitled'} - chartkit") as canvas:
        player, pacer = Player(canvas, game, playback), pygame.time.Clock()
        while player.frame():
            pygame.display.flip()
            pacer.tick(FRAMES_A_SECOND)


class Player:
    """Joins the keyboard, the sound and the picture to a game."""

    def __init__(self, canvas: Canvas, game: Game, playback: Playback) -> None:
        self._game, self._playback, self._clock = game, playback, playback.clock
        self._scene = Scene(canvas, game)
        self._lanes = {} if game.auto else lanes_by_scancode(game.chart)
        self._down: set[int] = set()
        playback.seek(game.begin_ms)

    def frame(self) -> bool:
        """Take input and draw, all at one reading of the clock. False once it is time to close."""
        game = self._game
        events = pygame.event.get()
        game.update(self._playback.sample())
        for event in events:
            scancode = event.scancode if event.type == pygame.KEYDOWN else None
            if event.type == pygame.QUIT or scancode == pygame.KSCAN_ESCAPE:
                return False
            if event.type == pygame.WINDOWFOCUSLOST and not (game.auto or game.is_over):
                self._playback.pause()
            elif event.type == pygame.KEYUP:
                self._down.discard(event.scancode)
                self._let_go()
            elif scancode is not None:
                self._press(scancode)
        if game.is_over:
            self._scene.draw_results()
        else:
            self._scene.draw(self._playback.silence, self._clock.paused)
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
        elif scancode in _SEEKS:
            game.seek(game.now.song_ms + _SEEKS[scancode] * _SEEK_MS)
            playback.seek(game.now.song_ms)
        elif scancode in _PAUSES and scancode not in self._lanes:
            if self._clock.paused:
                playback.resume()
                self._let_go()
            else:
                playback.pause()

    def _let_go(self) -> None:
        """Release the lanes that no key holds. Through a pause, a hold waits to be taken up."""
        if not self._clock.paused:
            held = {self._lanes.get(scancode) for scancode in self._down}
            for lane in set(self._lanes.values()) - held:
                self._game.key(lane, False)
