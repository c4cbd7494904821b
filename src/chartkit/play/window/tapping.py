"""The window of `calibrate`: tap to a beat that is only heard, or only seen."""

from __future__ import annotations

from contextlib import closing

import pygame

from chartkit.errors import ChartkitError
from chartkit.play import palette
from chartkit.play.calibration import BEAT_MS, TAPS
from chartkit.play.clicks import with_clicks
from chartkit.play.output import Playback
from chartkit.play.window.canvas import FRAMES_A_SECOND, HEIGHT, WIDTH, Canvas, open_window

_BEATS, _LEAD_IN_MS = 100, 1000.0
_LINE, _FALL = 430, 260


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
