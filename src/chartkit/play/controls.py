"""Which key plays which lane, and which way the notes scroll."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from chartkit.errors import ChartkitError
from chartkit.model import Chart


def _run(first: int, names: Sequence[str]) -> dict[str, int]:
    return {name: scancode for scancode, name in enumerate(names, first)}


# SDL's scancodes are the USB keyboard's. The keys that work the window are not here.
SCANCODES = {
    **_run(4, ascii_uppercase + "1234567890"),
    **_run(42, ("Backspace", "Tab", "Space", *"-=[]\\")),
    **_run(51, (*";'`,./", "CapsLock")),
    **_run(79, ("Right", "Left", "Down", "Up")),
    **_run(84, [f"Num{key}" for key in "/*-+"]),
    **_run(89, [f"Num{key}" for key in "1234567890."]),
    **_run(224, ("Ctrl", "Shift", "Alt")),
    **_run(228, ("RCtrl", "RShift", "RAlt")),
}
KEY_NAMES = {scancode: name for name, scancode in SCANCODES.items()}
_BY_LOWER_CASE = {name.lower(): name for name in SCANCODES}
_ARROWS = ("Left", "Down", "Up", "Right")

# Each hand's keys in the order that they come into use, and all of them from left to right.
_LEFT, _RIGHT = "FDSAVREWQCXZ", "JKL;NUIOPM,."
_ACROSS = "QAZWSXEDCRFV NUJMIK,OL.P;"


@dataclass
class Controls:
    """`keys` has a name from `SCANCODES` for each lane. The window changes both fields."""

    keys: list[str]
    upscroll: bool = False

    def lanes_by_scancode(self) -> dict[int, int]:
        """The arrows also play four lanes, unless one of them is bound."""
        has_arrows = len(self.keys) == len(_ARROWS) and set(_ARROWS).isdisjoint(self.keys)
        layouts = (self.keys, _ARROWS if has_arrows else ())
        return {SCANCODES[key]: lane for keys in layouts for lane, key in enumerate(keys)}


def layout_name(chart: Chart) -> str:
    """What a chart's keys are saved under: "4", or "7+1" for seven keys and a turntable."""
    return f"{chart.keys - 1}+1" if chart.scratch else str(chart.keys)


def default_keys(chart: Chart) -> list[str]:
    """A key for each lane, or none if there are more lanes than two hands can reach."""
    half, middle = divmod(chart.keys - chart.scratch, 2)
    if half > len(_LEFT):
        return []
    keys = sorted(_LEFT[:half] + " " * middle + _RIGHT[:half], key=_ACROSS.index)
    return ["Shift"] * chart.scratch + [key.replace(" ", "Space") for key in keys]


def parse_keys(text: str, chart: Chart, path: str = "") -> list[str]:
    """Keys as a user types them: "Z X , ." or "z,x,n,m", "zxnm", or "default"."""
    words = text.lower().split()
    if words == ["default"]:
        return default_keys(chart)
    if len(words) == 1 and words[0] not in _BY_LOWER_CASE and len(words[0]) == chart.keys:
        words = list(words[0])
    elif "," not in words:
        words = " ".join(words).replace(",", " ").split()
    if unknown := [word for word in words if word not in _BY_LOWER_CASE]:
        named = ", ".join(name for name in SCANCODES if len(name) > 1 and name[:3] != "Num")
        raise ChartkitError(
            f"{unknown[0]!r} cannot play a lane; use a letter, digit or sign of a QWERTY keyboard, "
            f"Num0 to Num9, or {named}",
            path,
        )
    keys = [_BY_LOWER_CASE[word] for word in words]
    if len(keys) != chart.keys or len(set(keys)) != len(keys):
        message = f"the keys {text.strip()!r} do not give each of the {chart.keys} lanes its own"
        raise ChartkitError(message, path)
    return keys
