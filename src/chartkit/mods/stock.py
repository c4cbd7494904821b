"""What each engine ships with, and what the others call the same thing."""

from __future__ import annotations

from chartkit.mods.model import Engine, Slot

_Row = tuple[str, str, str, str]


class StockIds:
    """Rows of ids in the order Psych 0.x, Psych 1.0, V-Slice, Codename. Empty means none."""

    def __init__(self, everywhere: str, *rows: _Row) -> None:
        same = [(name, name, name, name) for name in everywhere.split()]
        self._rows = [dict(zip(Engine, row, strict=True)) for row in (*same, *rows)]

    def has(self, engine: Engine, name: str) -> bool:
        """Whether an engine ships with this id."""
        return bool(name) and any(row[engine].lower() == name.lower() for row in self._rows)

    def counterpart(self, name: str, source: Engine | None, target: Engine) -> str:
        """The target's id for one of the source's. With no source, an id of any engine will do."""
        engines = [each for each in Engine if not source or each.shares_mods_with(source)]
        for row in self._rows if name else ():
            if any(row[engine].lower() == name.lower() for engine in engines):
                return row[target]
        return ""


CHARACTERS = StockIds(
    "bf bf-car bf-christmas bf-pixel bf-holding-gf gf gf-car gf-christmas gf-pixel gf-tankmen dad"
    " spooky monster monster-christmas pico mom mom-car parents-christmas senpai senpai-angry"
    " spirit tankman",
    ("pico-speaker", "pico-speaker", "pico-speaker", "pico-speakers"),
    ("pico-player", "pico-playable", "pico-playable", "pico"),
    ("bf-dead", "bf-dead", "", "bf-dead"),
    ("bf-pixel-dead", "bf-pixel-dead", "", "bf-pixel-dead"),
    ("bf-holding-gf-dead", "bf-holding-gf-dead", "", "bf-holding-gf-dead"),
    ("bf-pixel-opponent", "bf-pixel-opponent", "", ""),
    *(("", name, name, "") for name in ("darnell", "nene", "pico-blazin", "darnell-blazin")),
    *(("", "", name, "") for name in ("bf-dark", "gf-dark", "pico-dark", "spooky-dark")),
    *(("", "", name, "") for name in ("nene-dark", "pico-christmas", "nene-christmas")),
)
STAGES = StockIds(
    "school",
    ("stage", "stage", "mainStage", "stage"),
    ("spooky", "spooky", "spookyMansion", "spooky"),
    ("philly", "philly", "phillyTrain", "philly"),
    ("limo", "limo", "limoRide", "limo"),
    ("mall", "mall", "mallXmas", "mall"),
    ("mallEvil", "mallEvil", "mallEvil", "mall-evil"),
    ("schoolEvil", "schoolEvil", "schoolEvil", "school-evil"),
    ("tank", "tank", "tankmanBattlefield", "tank"),
    *(("", name, name, "") for name in ("phillyStreets", "phillyBlazin")),
    *(
        ("", "", f"{name}Erect", "")
        for name in (
            *("mainStage", "spookyMansion", "phillyTrain", "limoRide", "mallXmas", "school"),
            *("schoolEvil", "tankmanBattlefield", "phillyStreets"),
        )
    ),
)
ICONS = StockIds(
    "bf bf-old bf-pixel dad face gf mom monster pico spooky tankman",
    ("parents", "parents", "parents", "parents-christmas"),
    ("senpai-pixel", "senpai-pixel", "senpai", "senpai"),
    ("spirit-pixel", "spirit-pixel", "spirit", "spirit"),
    ("", "darnell", "darnell", ""),
)
WEEKS = StockIds(
    "tutorial week1 week2 week3 week4 week5 week6 week7",
    ("", "weekend1", "weekend1", ""),
    ("", "", "sserafim", ""),
)
SONGS = StockIds(
    "tutorial bopeebo fresh dadbattle spookeez south monster pico philly-nice blammed satin-panties"
    " high milf cocoa eggnog winter-horrorland senpai roses thorns ugh guns stress test",
    *(("", name, name, "") for name in ("darnell", "lit-up", "2hot", "blazin")),
)
FIGURES = StockIds("dad bf gf")

STAND_INS = {Slot.PLAYER: "bf", Slot.OPPONENT: "dad", Slot.GIRLFRIEND: "gf"}


def character_for(name: str, slot: Slot, source: Engine | None, target: Engine) -> str:
    """The target's id for a stock character in a slot; empty if it has none."""
    # Codename has one Pico for both sides, where the others have a playable one.
    if source is Engine.CODENAME and name.lower() == "pico" and slot is Slot.PLAYER:
        return CHARACTERS.counterpart("pico-playable", Engine.VSLICE, target)
    return CHARACTERS.counterpart(name, source, target)
