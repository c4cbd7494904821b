"""The window's surface, and text on it."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache

import pygame
import pygame.freetype

from chartkit.errors import ChartkitError
from chartkit.play.palette import TEXT

WIDTH, HEIGHT = 960, 640
# Keys carry no time of their own, so they are only timed as finely as frames are drawn.
FRAMES_A_SECOND = 250

_FONTS = (
    "segoeui", "helveticaneue", "notosans", "dejavusans", "microsoftyahei", "yugothic", "meiryo",
    "malgungothic", "leelawadeeui", "nirmalaui", "pingfangsc", "hiraginosans", "applesdgothicneo",
    "arialunicodems", "notosanscjksc", "notosanscjkjp", "wenquanyimicrohei", "droidsansfallback",
)  # fmt: skip
_UNDRAWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_LONGEST_TEXT, _SMALLEST = 200, 0.6


def drawable(text: str) -> str:
    return _UNDRAWABLE.sub(" ", text[:_LONGEST_TEXT])


class Canvas:
    """Draws on `surface`, each piece of text in the first installed font that has its letters."""

    def __init__(self, surface: pygame.Surface) -> None:
        self.surface = surface
        with warnings.catch_warnings(action="ignore"):  # A system may have no list of fonts.
            paths = [*filter(None, map(pygame.font.match_font, _FONTS)), None]
        self._faces: dict[str | None, pygame.freetype.Font] = {}
        for path in paths:
            with suppress(OSError, pygame.error):
                self._faces[path] = pygame.freetype.Font(path, 12)
        self._covering = cache(self._best_font)
        self._font = cache(pygame.font.Font)
        self.font = lru_cache(maxsize=512)(self._fitting_font)
        self.picture = lru_cache(maxsize=512)(self._picture)

    def _best_font(self, letters: str) -> str | None:
        """A font has no metrics for a letter that it lacks."""
        return max(self._faces, key=lambda p: sum(map(bool, self._faces[p].get_metrics(letters))))

    def _fitting_font(self, text: str, size: int, width: int) -> pygame.font.Font:
        path = self._covering("".join(sorted({letter for letter in text if not letter.isascii()})))
        share = width / max(self._font(path, size).size(text)[0], width)
        return self._font(path, int(size * max(share, _SMALLEST)))

    def _picture(self, text: str, size: int, colour: str, width: int) -> pygame.Surface:
        font = self.font(text, size, width)
        if not font.size(text)[0]:  # SDL refuses to draw text that has no width.
            return pygame.Surface((0, 0))
        picture = font.render(text, True, colour)
        return picture.subsurface(picture.get_rect().clip(0, 0, width, HEIGHT))

    def text(
        self,
        text: str,
        size: int,
        colour: str = TEXT,
        *,
        width: int = WIDTH,
        **anchor: tuple[int, int],
    ) -> pygame.Rect:
        """Draw at an anchor such as `center=(x, y)`, shrunk and then cut to fit `width`."""
        picture = self.picture(drawable(text), size, colour, width)
        place = picture.get_rect(**anchor)
        self.surface.blit(picture, place)
        return place


@contextmanager
def open_window(title: str) -> Iterator[Canvas]:
    try:
        pygame.display.init()
        pygame.font.init()
        pygame.freetype.init()
        # With no screen, SDL opens a window that nobody can see.
        is_unseen = pygame.display.get_driver() in ("offscreen", "dummy")
        if is_unseen and not os.environ.get("SDL_VIDEODRIVER"):
            raise pygame.error("there is no screen")
        pygame.display.set_caption(drawable(title))
        with warnings.catch_warnings(action="ignore"):  # That the scaling is not accelerated.
            surface = pygame.display.set_mode((WIDTH, HEIGHT), pygame.SCALED | pygame.RESIZABLE)
        pygame.key.stop_text_input()  # An input method would take the lanes' letters for itself.
        pygame.event.clear()  # Setting the window up can look like a loss of focus.
    except pygame.error as error:
        pygame.quit()
        raise ChartkitError(f"no window can be opened: {error}") from None
    try:
        yield Canvas(surface)
    finally:
        pygame.quit()
