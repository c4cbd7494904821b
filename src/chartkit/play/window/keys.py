"""Which key plays which lane. Keys go by their place on the keyboard, whatever its language."""

from __future__ import annotations

import pygame

from chartkit.model import Chart

# Each hand's keys in the order that they come into use, and all of them from left to right.
_LEFT, _RIGHT = "FDSAVREWQCXZ", "JKL;NUIOPM,."
_ACROSS = "QAZWSXEDCRFV NUJMIK,OL.P;"
_NAMES = {" ": "SPACE", ";": "SEMICOLON", ",": "COMMA", ".": "PERIOD", "Shift": "LSHIFT"}
_ARROWS = (pygame.KSCAN_LEFT, pygame.KSCAN_DOWN, pygame.KSCAN_UP, pygame.KSCAN_RIGHT)


def lane_keys(chart: Chart) -> list[str]:
    """A key for each lane, or none if there are more lanes than two hands can reach."""
    half, middle = divmod(chart.keys - chart.scratch, 2)
    if half > len(_LEFT):
        return []
    keys = sorted(_LEFT[:half] + " " * middle + _RIGHT[:half], key=_ACROSS.index)
    return ["Shift"] * chart.scratch + keys


def lanes_by_scancode(chart: Chart) -> dict[int, int]:
    lanes = {
        getattr(pygame, f"KSCAN_{_NAMES.get(key, key)}"): lane
        for lane, key in enumerate(lane_keys(chart))
    }
    if chart.keys == len(_ARROWS):
        lanes |= {arrow: lane for lane, arrow in enumerate(_ARROWS)}
    return lanes
