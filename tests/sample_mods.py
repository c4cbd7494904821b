"""One small mod in each engine's layout, with every kind of file that the mod readers open."""

from functools import cache
from pprint import pformat

from funkin_engines import as_files, mod_of, ported
from mods.test_mod_model import LINEUP, PSYCH, SONGS

ENGINES = ("psych", "psych-v1", "vslice", "codename")


@cache
def mod_files(engine):
    """The files by path. Titles are not ASCII, so that a wrong encoding shows."""
    files = as_files(PSYCH | {"pack.json": {"name": "Café 夜", "description": "Robots"}})
    return ported(files, engine, LINEUP, songs=SONGS)[0]


def what_is_read(files):
    """The weeks, characters, stages and manifest of a mod that must have no problems, as text."""
    mod = mod_of(files)
    assert not mod.problems
    assert (mod.manifest.name, len(mod.weeks), len(mod.stages)) == ("Café 夜", 2, 1)
    return pformat((mod.engine, mod.manifest, mod.weeks, mod.characters, mod.stages))
