"""Draw a frame of `play`: the lanes, and the song, score and lyrics around them."""

from __future__ import annotations

import pygame

from chartkit.model.clocktime import clock
from chartkit.play import palette
from chartkit.play.game import Game
from chartkit.play.window.canvas import HEIGHT, WIDTH, Canvas, drawable
from chartkit.play.window.lanes import Lanes, rating_colour

_MARGIN, _LYRICS_HEIGHT, _PANEL_WIDTH, _ROW = 24, 124, 220, 24
_HELP = (("Enter", "pause"), ("PgUp PgDn", "seek"), ("Home", "restart"), ("Esc", "quit"))


class Scene:
    def __init__(self, canvas: Canvas, game: Game) -> None:
        self._canvas, self._surface, self._game = canvas, canvas.surface, game
        self._foot = HEIGHT - (_LYRICS_HEIGHT if game.song.lyrics else 0)
        self._lanes = Lanes(canvas, game, self._foot)
        self._side = self._lanes.area.x - 2 * _MARGIN
        rules = game.judge.rules
        ratings = (*rules.ratings, rules.miss, rules.kept, rules.dropped, rules.mine)
        self._colours = {rating.name: rating_colour(rules, rating) for rating in ratings}

    def draw(self, silence: str = "", paused: bool = False) -> None:
        game = self._game
        self._surface.fill(palette.BACKGROUND)
        self._lanes.draw()
        self._song(silence)
        self._score()
        if game.song.lyrics:
            self._lyrics()
        done = min(max(game.now.song_ms / max(game.end_ms, 1), 0), 1)
        self._surface.fill(palette.RULE, (0, 0, WIDTH, 4))
        self._surface.fill(palette.ACCENT, (0, 0, round(WIDTH * done), 4))
        if paused:
            card = self._card(pygame.Rect(WIDTH // 2 - 100, 40, 200, 52))
            self._canvas.text("Paused", 24, center=card.center)

    def _card(self, place: pygame.Rect) -> pygame.Rect:
        pygame.draw.rect(self._surface, palette.PANEL, place, border_radius=12)
        pygame.draw.rect(self._surface, palette.BAR, place, 1, border_radius=12)
        return place

    def _song(self, silence: str) -> None:
        game, conductor = self._game, self._game.conductor
        rate = f" at {conductor.rate:g}x" if conductor.rate != 1 else ""
        elapsed = f"{clock(game.now.song_ms, places=0)} / {clock(game.end_ms, places=0)}"
        bpm = f"{conductor.heard_bpm:.6g} BPM" if game.has_tempo else ""
        beat = f"bar {conductor.section}, beat {conductor.beat}" if game.has_tempo else ""
        lines = (
            (game.song.title or "Untitled", 22, palette.TEXT, 2),
            (game.song.artist, 15, palette.FAINT, 2),
            (game.chart.label + rate, 15, palette.ACCENT, 26),
            (elapsed, 18, palette.TEXT, 4),
            (bpm, 15, palette.FAINT, 2),
            (beat, 15, palette.FAINT, 26),
            ("Autoplay" if game.auto else "", 15, palette.GOOD, 2),
            (silence and f"Silent: {silence}", 15, palette.WARNING, 0),
        )
        y = _MARGIN
        for text, size, colour, gap in lines:
            place = self._canvas.text(text, size, colour, width=self._side, topleft=(_MARGIN, y))
            y = place.bottom + gap
        for index, (key, action) in enumerate(reversed(_HELP)):
            y = self._foot - _MARGIN - 19 * index
            self._canvas.text(key, 13, palette.FAINT, midleft=(_MARGIN, y))
            self._canvas.text(action, 13, palette.BAR, midleft=(_MARGIN + 92, y))

    def _score(self) -> None:
        judge, text = self._game.judge, self._canvas.text
        right, width = WIDTH - _MARGIN, min(self._side, _PANEL_WIDTH)
        text(f"{judge.score.accuracy:.2%}", 36, width=width, topright=(right, _MARGIN - 4))
        text(f"{judge.score.points:,} points", 15, palette.FAINT, topright=(right, 66))
        text(judge.rules.name, 13, palette.BAR, width=width, topright=(right, 88))
        self._tally(right - width, right, 138)

        # Where the latest hits fell, from early on the left to late on the right.
        middle, y = right - width // 2, self._foot - 56
        scale = width / 2 / judge.rules.reach_ms
        for rating in reversed(judge.rules.ratings):
            half = round(min(rating.window_ms, judge.rules.reach_ms) * scale)
            self._surface.fill(self._colours[rating.name], (middle - half, y + 14, 2 * half, 3))
        for result in self._game.recent:
            x = middle + round((result.error_ms or 0) * scale)
            self._surface.fill(self._colours[result.rating.name], (x - 1, y - 4, 2, 14))
        text("early", 13, palette.BAR, midleft=(right - width, y + 32))
        text("late", 13, palette.BAR, midright=(right, y + 32))

    def _tally(self, left: int, right: int, y: int) -> None:
        for name, count in self._game.judge.score.tally().items():
            self._canvas.text(name.capitalize(), 15, self._colours[name], midleft=(left, y))
            self._canvas.text(f"{count:,}", 15, midright=(right, y))
            y += _ROW

    def _lyrics(self) -> None:
        canvas, middle, width = self._canvas, WIDTH // 2, WIDTH - 2 * _MARGIN
        self._surface.fill(palette.BACKGROUND, (0, self._foot, WIDTH, _LYRICS_HEIGHT))
        self._surface.fill(palette.RULE, (0, self._foot, WIDTH, 2))
        sung = self._game.karaoke.at(self._game.now.video_ms)
        line, y = drawable(sung.text), self._foot + 38
        place = canvas.text(line, 32, width=width, center=(middle, y))
        font, whole = canvas.font(line, 32, width), int(sung.lit)
        before, after = font.size(line[:whole])[0], font.size(line[: whole + 1])[0]
        lit = (0, 0, round(before + (after - before) * (sung.lit - whole)), HEIGHT)
        self._surface.fill(palette.BACKGROUND, (place.topleft, (lit[2], place.height)))
        self._surface.blit(canvas.picture(line, 32, palette.WARNING, width), place, lit)
        y += 38
        if sung.translation:
            canvas.text(sung.translation, 16, palette.ACCENT, width=width, center=(middle, y - 4))
            y += 22
        canvas.text(sung.upcoming, 18, palette.FAINT, width=width, center=(middle, y))

    def draw_results(self) -> None:
        game, score, text = self._game, self._game.judge.score, self._canvas.text
        self._surface.fill(palette.BACKGROUND)
        card = pygame.Rect(0, 0, 460, 320 + _ROW * len(score.tally()))
        card.center = WIDTH // 2, HEIGHT // 2
        x, y = self._card(card).midtop
        text(game.song.title or "Untitled", 22, width=420, center=(x, y + 36))
        played = f"{game.chart.label}, {score.rules.name}"
        text(played, 14, palette.FAINT, width=420, center=(x, y + 64))
        text(f"{score.accuracy:.2%}", 60, palette.ACCENT, center=(x, y + 122))
        totals = f"{score.points:,} points, best combo {score.max_combo:,}"
        text(totals, 16, center=(x, y + 176))
        text(f"Mean error: {score.describe_error()}", 16, center=(x, y + 202))
        self._tally(x - 110, x + 110, y + 248)
        text("Home plays again, Esc closes", 13, palette.FAINT, center=(x, card.bottom - 32))
