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
    *(("", "", name, "") for name in ("nene-pixel", "nene-tankmen", "pico-pixel", "otis-speaker")),
    *(("", "", name, "") for name in ("pico-holding-nene", "tankman-atlas", "tankman-bloody")),
    *(
        ("", "", f"sserafim-{name}", "")
        for name in ("chaewon", "eunchae", "gf", "kazuha", "sakura", "yunjin")
    ),
    *(("", name, "", "") for name in ("pico-dead", "pico-explosion-dead")),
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
    ("", "", "sserafim", ""),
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
    ("", "", "", "gf-pixel"),
    *(("", "", name, "") for name in ("pico-pixel", "senpai-angry", "tankman-bloody")),
)
WEEKS = StockIds(
    "tutorial week1 week2 week3 week4 week5 week6 week7",
    ("", "weekend1", "weekend1", ""),
    ("", "", "sserafim", ""),
)
SONGS = StockIds(
    "tutorial bopeebo fresh spookeez south monster pico blammed high milf cocoa eggnog senpai"
    " roses thorns ugh guns stress test",
    ("dad-battle", "dad-battle", "dadbattle", "dadbattle"),
    *(
        (name, name, name, name.replace("-", " "))
        for name in ("philly-nice", "satin-panties", "winter-horrorland")
    ),
    *(("", name, name, "") for name in ("darnell", "lit-up", "2hot", "blazin")),
    ("", "", "spaghetti", ""),
)
FIGURES = StockIds("dad bf gf")
# Of the stock characters, where they are not named for the character. Releases rename them often.
_ATLASES = frozenset(
    """
    bf_dark bfandgf bfcar bfchristmas bfholdinggf-dead bfpixel bfpixelsdead boyfriend boyfriend_dead
    daddy_dearest daddydearest gf_assets gfcar gfchristmas gfpixel gftankmen mom_assets momcar
    mom_dad_christmas_assets monster_assets monsterchristmas nenepixel none otisspeaker picoandnene
    picoanims picopixel picospeaker pico_basic pico_dark pico_death pico_fnf_assetss pico_playable
    pico_shooting spooky_dark spooky_kids_assets spookykids tankmancaptain tankmancaptainbloody
    """.split()  # noqa: SIM905
)

# Psych takes a folder of one of these names for loose files, and not for a mod.
PSYCH_FOLDERS = (
    "achievements", "characters", "custom_events", "custom_notetypes", "data", "fonts", "images",
    "music", "scripts", "shaders", "songs", "sounds", "stages", "videos", "weeks",
)  # fmt: skip
STAND_INS = {Slot.PLAYER: "bf", Slot.OPPONENT: "dad", Slot.GIRLFRIEND: "gf"}


def is_atlas(name: str) -> bool:
    """Whether some version of some engine ships a character's atlas with this path."""
    folder, first, *_ = *name.lower().split("/"), ""
    is_named = first in _ATLASES or any(CHARACTERS.has(engine, first) for engine in Engine)
    return folder == "characters" and is_named


def character_for(name: str, slot: Slot, source: Engine | None, target: Engine) -> str:
    """The target's id for a stock character in a slot; empty if it has none."""
    # Codename has one Pico for both sides, where the others have a playable one.
    if source is Engine.CODENAME and name.lower() == "pico" and slot is Slot.PLAYER:
        return CHARACTERS.counterpart("pico-playable", Engine.VSLICE, target)
    return CHARACTERS.counterpart(name, source, target)
