"""Draw a frame of `play`: the lanes and notes, and the song, score and lyrics around them."""

from __future__ import annotations

from functools import cache

import pygame

from chartkit.model import LONG_KINDS, Kind
from chartkit.play import palette
from chartkit.play.conductor import beats
from chartkit.play.controls import Controls
from chartkit.play.game import Game
from chartkit.play.judge import Outcome
from chartkit.play.position import Placed
from chartkit.play.rulesets import Rating, RuleSet
from chartkit.play.window.canvas import HEIGHT, WIDTH, Canvas, drawable
from chartkit.words import clock

_LANE_WIDTH, _WIDEST, _NOTE_HEIGHT, _KEYS_HEIGHT = 84, 520, 20, 70
_BEAM_HEIGHT = 160
_FLASH_MS, _VERDICT_MS = 140.0, 600.0
_BEAT_GAP_MS, _SCREENS_AHEAD = 60.0, 3
_RATING_COLOURS = (palette.ACCENT, palette.WARNING, palette.GOOD, "#4d9bff", "#b678ff")
_GONE, _LOST = (Outcome.KEPT, Outcome.MINE), (Outcome.MISS, Outcome.DROPPED)
_SPENT = "#4a4f66"

_MARGIN, _LYRICS_HEIGHT, _PANEL_WIDTH, _ROW = 24, 124, 220, 24
_HELP = (
    ("F1", "keys"),
    ("F2", "up/down"),
    ("Enter", "pause"),
    ("PgUp PgDn", "seek"),
    ("Home", "restart"),
    ("Esc", "quit"),
)


def rating_colour(rules: RuleSet, rating: Rating) -> str:
    if rating in rules.ratings:
        return _RATING_COLOURS[rules.ratings.index(rating) % len(_RATING_COLOURS)]
    return palette.GOOD if rating is rules.kept else palette.BAD


def _blend(colour: str, share: float) -> pygame.Color:
    return pygame.Color(palette.PANEL).lerp(colour, share)


class Lanes:
    """Notes fall from the top of `area` to the receptors near its foot, or rise in upscroll."""

    def __init__(self, canvas: Canvas, game: Game, controls: Controls, height: int) -> None:
        self._canvas, self._surface, self._game = canvas, canvas.surface, game
        keys = max(game.chart.keys, 1)
        self._width = max(min(_LANE_WIDTH, _WIDEST // keys), 5)
        self.area = pygame.Rect((WIDTH - self._width * keys) // 2, 0, self._width * keys, height)
        self._line = height - _KEYS_HEIGHT
        self._controls = controls
        self._sprite = cache(self._make_sprite)
        self._beam = pygame.Surface((self._width - 1, _BEAM_HEIGHT))
        for y in range(_BEAM_HEIGHT):
            self._beam.fill(_blend(palette.ACCENT, 0.28 * y / _BEAM_HEIGHT), (0, y, self._width, 1))
        self._falling_beam = pygame.transform.flip(self._beam, False, True)

    def mirrored(self, y: int) -> int:
        """Where something that is at `y` in downscroll is drawn."""
        return self.area.height - y if self._controls.upscroll else y

    def _y(self, distance: float) -> int:
        held = min(max(distance, -1), 2)  # Far enough off the screen, and safe to draw at.
        return self.mirrored(round(self._line - held * (self._line + _NOTE_HEIGHT)))

    def _x(self, lane: int) -> int:
        return self.area.x + lane * self._width

    def draw(self, keys: list[str]) -> None:
        game, surface = self._game, self._surface
        beam = self._falling_beam if self._controls.upscroll else self._beam
        beam_top = self.mirrored(self._line - _BEAM_HEIGHT // 2) - _BEAM_HEIGHT // 2
        surface.set_clip(self.area)
        surface.fill(palette.PANEL, self.area)
        for lane in range(game.chart.keys):
            surface.fill(palette.RULE, (self._x(lane), 0, 1, self.area.height))
            flash = game.flashes.get(lane)
            if game.judge.is_down(lane) or (flash and self._age(flash.time_ms) < _FLASH_MS / 2):
                surface.blit(beam, (self._x(lane) + 1, beam_top))
        now_ms = game.now.video_ms
        if game.has_tempo:
            self._beat_lines(now_ms)
        for lane in range(game.chart.keys):
            self._receptor(lane)
        for placed in reversed(list(game.highway.visible(now_ms))):
            self._note(placed)
        for lane, key in enumerate(() if game.auto else keys):
            self._key_name(lane, key)
        surface.set_clip(None)
        pygame.draw.rect(surface, palette.BAR, self.area.inflate(4, 4), 2)
        self._verdict()

    def _beat_lines(self, now_ms: float) -> None:
        highway = self._game.highway
        until_ms = now_ms + highway.lead_in_ms * _SCREENS_AHEAD
        for time_ms, bar in beats(self._game.chart.tempo, now_ms, until_ms, _BEAT_GAP_MS):
            y = self._y(highway.distance(time_ms, now_ms))
            colour = palette.RULE if bar is None else palette.BAR
            pygame.draw.line(self._surface, colour, (self.area.left, y), (self.area.right, y))

    def _age(self, time_ms: float) -> float:
        return (self._game.now.song_ms - time_ms) / self._game.judge.rate

    def _receptor(self, lane: int) -> None:
        game = self._game
        place = pygame.Rect(0, 0, self._width - 4, _NOTE_HEIGHT + 4)
        place.center = self._x(lane) + self._width // 2, self._y(0)
        pulse = 1 - game.conductor.exact_beat % 1
        is_down = game.judge.is_down(lane)
        edge = _blend(palette.TEXT, 1 if is_down else 0.35 + 0.25 * pulse**2 * game.has_tempo)
        flash = game.flashes.get(lane)
        if flash and 0 <= (faded := self._age(flash.time_ms) / _FLASH_MS) < 1:
            colour = _blend(rating_colour(game.judge.rules, flash.rating), 1 - faded)
            pygame.draw.rect(self._surface, colour, place.inflate(0, 16 * faded), border_radius=7)
        pygame.draw.rect(self._surface, edge, place, 2, border_radius=7)

    def _key_name(self, lane: int, key: str) -> None:
        colour = palette.TEXT if self._game.judge.is_down(lane) else palette.FAINT
        at = self._x(lane) + self._width // 2, self.mirrored(self._line + 40)
        self._canvas.text(key, 16, colour, width=self._width - 4, center=at)

    def _note(self, placed: Placed) -> None:
        note, head, tail = placed
        game = self._game
        outcome = game.outcomes.get(note.place)
        is_long = note.kind in LONG_KINDS
        if outcome in _GONE or (outcome is Outcome.HIT and not is_long):
            return
        if outcome is Outcome.HIT and game.now.video_ms >= note.time_ms:
            head, tail = 0, tail if game.now.video_ms < note.end_ms else 0
        is_spent = outcome in _LOST or note.time_ms < game.judge.start_ms
        colour = _SPENT if is_spent else palette.note_colour(note.row, has_tempo=game.has_tempo)
        x, y = self._x(note.lane), self._y(head)
        if is_long:
            top, bottom = sorted((self._y(tail), y))
            inset = self._width // 5
            body = pygame.Rect(x + inset, top, self._width - 2 * inset, bottom - top)
            shade = palette.GOOD if note.kind is Kind.ROLL and not is_spent else colour
            lit = _blend(shade, 0.8 if outcome is Outcome.HIT else 0.45)
            self._surface.fill(lit, body.clip(self.area))
            pygame.draw.rect(self._surface, shade, (body.x, self._y(tail) - 2, body.width, 4))
        sprite = self._sprite(note.kind, colour)
        self._surface.blit(sprite, (x, y - sprite.get_height() // 2))

    def _make_sprite(self, kind: Kind, colour: str) -> pygame.Surface:
        """Drawn three times too large, for smooth edges."""
        size = (self._width, _NOTE_HEIGHT + 8)
        large = pygame.Surface((3 * size[0], 3 * size[1]), pygame.SRCALPHA)
        large.fill((*pygame.Color(colour)[:3], 0))
        box = large.get_rect().inflate(-min(24, self._width), -24)
        if kind is Kind.MINE:
            radius = min(large.get_size()) // 2 - 2
            pygame.draw.circle(large, palette.BACKGROUND, box.center, radius)
            pygame.draw.circle(large, palette.BAD, box.center, radius, 8)
            pygame.draw.circle(large, palette.BAD, box.center, radius // 3)
        elif kind is Kind.LIFT:
            pygame.draw.polygon(large, colour, (box.bottomleft, box.midtop, box.bottomright))
        elif kind is Kind.FAKE:
            pygame.draw.rect(large, _blend(colour, 0.5), box, 5, border_radius=16)
        else:
            pygame.draw.rect(large, colour, box, border_radius=16)
            shine = pygame.Rect(box.x + 14, box.y + 8, box.width - 28, 9)
            pygame.draw.rect(large, pygame.Color(colour).lerp("white", 0.45), shine, 0, 4)
        return pygame.transform.smoothscale(large, size)

    def _verdict(self) -> None:
        game, (x, y) = self._game, (self.area.centerx, self.mirrored(self._line // 2))
        rules, verdict = game.judge.rules, game.verdict
        if game.judge.score.combo > 1:
            self._outlined(str(game.judge.score.combo), 44, palette.TEXT, (x, y - 46))
        if verdict and self._age(verdict.time_ms) < _VERDICT_MS:
            colour = rating_colour(rules, verdict.rating)
            self._outlined(verdict.rating.name.upper(), 28, colour, (x, y))
            if verdict.error_ms and verdict.rating is not rules.ratings[0]:
                side = "early" if verdict.error_ms < 0 else "late"
                self._outlined(f"{abs(verdict.error_ms):.0f} ms {side}", 15, colour, (x, y + 28))

    def _outlined(self, text: str, size: int, colour: str, at: tuple[int, int]) -> None:
        """Text that can be read over notes."""
        for across, down in ((-1, -1), (1, -1), (-1, 2), (2, 2)):
            shifted = (at[0] + across, at[1] + down)
            self._canvas.text(text, size, palette.BACKGROUND, center=shifted)
        self._canvas.text(text, size, colour, center=at)


class Scene:
    def __init__(self, canvas: Canvas, game: Game, controls: Controls) -> None:
        self._canvas, self._surface, self._game = canvas, canvas.surface, game
        self._controls = controls
        self._foot = HEIGHT - (_LYRICS_HEIGHT if game.song.lyrics else 0)
        self._lanes = Lanes(canvas, game, controls, self._foot)
        self._side = self._lanes.area.x - 2 * _MARGIN
        rules = game.judge.rules
        ratings = (*rules.ratings, rules.miss, rules.kept, rules.dropped, rules.mine)
        self._colours = {rating.name: rating_colour(rules, rating) for rating in ratings}

    def draw(
        self, silence: str = "", paused: bool = False, binding: list[str] | None = None
    ) -> None:
        """`binding` holds the keys that have been pressed so far, while new ones are chosen."""
        game = self._game
        self._surface.fill(palette.BACKGROUND)
        self._lanes.draw(self._controls.keys if binding is None else [*binding, "?"])
        self._song(silence)
        self._score()
        if game.song.lyrics:
            self._lyrics()
        done = min(max(game.now.song_ms / max(game.end_ms, 1), 0), 1)
        self._surface.fill(palette.RULE, (0, 0, WIDTH, 4))
        self._surface.fill(palette.ACCENT, (0, 0, round(WIDTH * done), 4))
        y = self._lanes.mirrored(66)
        if binding is not None:
            self._card(pygame.Rect(WIDTH // 2 - 160, y - 36, 320, 72))
            asking = f"Press a key for lane {len(binding) + 1} of {game.chart.keys}"
            self._canvas.text(asking, 19, width=300, center=(WIDTH // 2, y - 10))
            self._canvas.text("Esc cancels", 13, palette.FAINT, center=(WIDTH // 2, y + 18))
        elif paused:
            card = self._card(pygame.Rect(WIDTH // 2 - 100, y - 26, 200, 52))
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
        for index, (key, action) in enumerate(reversed(_HELP[game.auto :])):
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
