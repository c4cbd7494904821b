"""Find the mods and packs that the checked songs belong to, and run the rules about them."""

from __future__ import annotations

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chartkit.documents.source import Tree
from chartkit.errors import ChartkitError
from chartkit.formats import registry
from chartkit.formats.base import Scan
from chartkit.mods import read_mod
from chartkit.mods.model import Engine
from chartkit.rules.context import FileHit
from chartkit.rules.findings import Finding, Report, Tally
from chartkit.rules.mod_context import ChartNeeds, ModContext, mod_root
from chartkit.rules.packs import Folders, PackContext, likely_packs
from chartkit.rules.registry import RULES, Scope
from chartkit.songs.discover import SongLocation
from chartkit.songs.trees import DiskTree, TreeFolder, TreeLocation, is_inside
from chartkit.songs.workers import run_all

# One of these beside a folder called `mods` or `Songs` shows that it is a game's own.
_GAME_FOLDERS = {Scan.MODS: ("assets", "manifest"), Scan.PACKS: ("Themes", "NoteSkins")}


def _folders_to(home: TreeFolder) -> Folders:
    """The names down to a folder, from the top of its disk or from its archive's own name."""
    if home.place.archives:
        above = (posixpath.basename(home.place.archives[-1]),)
        return (*above, *filter(None, home.folder.split("/")))
    return Path(os.path.abspath(home.label())).parts


@dataclass
class _FoundMod:
    home: TreeFolder
    engine: Engine
    charts: dict[str, ChartNeeds | None] = field(default_factory=dict)


class Collections:
    """The mods and packs of one run. Those that the user gave only a part of are left out."""

    def __init__(self, codes: Sequence[str]) -> None:
        self._rules = [RULES[code] for code in codes if RULES[code].scope is not Scope.FILE]
        self._scopes = {rule.scope for rule in self._rules}
        self._mods: dict[Folders | TreeFolder, _FoundMod] = {}
        self._mod_charts: dict[str, tuple[_FoundMod, str]] = {}  # By each chart's label.
        self._simfiles: dict[TreeLocation, dict[Folders, list[str]]] = {}
        self._ids: defaultdict[object, dict[tuple[str, str], str]] = defaultdict(dict)

    def add(self, song: SongLocation, given: Sequence[str]) -> None:
        """Note a song that was found in one of the `given` paths."""
        if song.error or song.named:
            return
        scan = registry.format_named(song.format).layout.scan
        if scan is Scan.PACKS and Scope.PACK in self._scopes:
            *folder, name = song.paths[0].split("/")
            self._simfiles.setdefault(song.place, {}).setdefault(tuple(folder), []).append(name)
        elif scan is Scan.MODS and Scope.MOD in self._scopes:
            self._add_to_mod(song, given)

    def _add_to_mod(self, song: SongLocation, given: Sequence[str]) -> None:
        found = mod_root(song.place.open(), song.paths[0])
        if not found:
            return
        home = TreeFolder(song.place, found[0])
        # A song's tree reaches up to its audio, even if the user gave only the song's folder.
        if song.place.archives or any(is_inside(home.label(), path) for path in given):
            key = home if song.place.archives else _folders_to(home)
            mod = self._mods.setdefault(key, _FoundMod(home, found[1]))
            for path, label in zip(song.paths, song.labels, strict=True):
                self._mod_charts[label] = mod, home.folder
                mod.charts.setdefault(_below(home.folder, path), None)

    def is_in_mod(self, label: str) -> bool:
        return label in self._mod_charts

    def note_needs(self, label: str, needs: ChartNeeds) -> None:
        mod, root = self._mod_charts[label]
        mod.charts[_below(root, needs.path)] = needs._replace(
            instrumental=_below(root, needs.instrumental), metadata=_below(root, needs.metadata)
        )

    def reports(self) -> Iterator[Report]:
        """A report for each mod or pack that has a finding."""
        for report in run_all(self._check_mod, iter(self._mods.values()), _failed, workers=1):
            if report.status != "ok":
                yield report
        for location, songs in self._simfiles.items():
            for home, context in _packs(location, songs):
                report = self._report(home, Scope.PACK, "", context)
                if report.tallies:
                    yield report

    def _check_mod(self, found: _FoundMod) -> Report:
        home, engine = found.home, found.engine
        mod = read_mod(home.place.open(), home.folder, engine)
        # Songs in a mod's layout with nothing around them are only songs.
        if not (mod.manifest.path or mod.weeks or mod.characters or mod.stages or mod.problems):
            return Report(home.label())
        beside = self._ids[engine, os.path.dirname(os.path.abspath(home.label()))]
        folders = _folders_to(home)
        context = ModContext(mod, engine, folders, _mods_folder(home), found.charts, dict(beside))
        for key in context.ids:
            beside.setdefault(key, folders[-1])
        return self._report(home, Scope.MOD, registry.format_named(engine).family, context)

    def _report(
        self, home: TreeFolder, scope: Scope, family: str, context: ModContext | PackContext
    ) -> Report:
        findings: list[Finding] = []
        tallies = []
        for rule in self._rules:
            if rule.scope is scope and (not family or family in rule.families):
                hits: list[FileHit] = list(rule.check(context))
                findings += (
                    Finding(
                        rule.code, rule.name, rule.severity, message, rule.next_step, None,
                        home.label(path), position,
                    )
                    for message, path, position in hits
                )  # fmt: skip
                if hits:
                    tallies.append(Tally(rule.code, "", len(hits), 0, 0, len(hits)))
        return Report(home.label(), "", tuple(findings), tuple(tallies), scope=scope)


def _below(root: str, path: str) -> str:
    return path.removeprefix(f"{root}/") if root else path


def _failed(found: _FoundMod, cause: str) -> Report:
    label = found.home.label()
    return Report(label, error=f"{label}: {cause}", scope=Scope.MOD)


def _is_in_game(home: TreeFolder, depth: int, scan: Scan) -> bool:
    """Whether the first `depth` of a home's folders lead to a game's own folder."""
    above = _folders_to(home)[:depth]
    tree: Tree = home.place.open() if home.place.archives else DiskTree(str(Path(*above)))
    folder = "/".join(above[1:]) if home.place.archives else ""
    try:
        return any(tree.find(folder, name, is_folder=True) for name in _GAME_FOLDERS[scan])
    except ChartkitError:
        return False


def _mods_folder(home: TreeFolder) -> int:
    """How many of a mod's folders lead to the game's `mods` folder. 0 if it is in none.

    People keep downloads in folders of that name too. So it counts only if a game is beside it, or
    if the mod is wrapped in a folder of its own name, as unpacking leaves it.
    """
    names = [name.lower() for name in _folders_to(home)]
    wanted = registry.format_named(Engine.PSYCH).layout.songs_folder
    for depth in reversed(range(1, len(names))):
        if names[depth] == wanted:
            is_unpacked = names[depth + 1 :] == [names[-1]] * 2
            return depth + 1 if is_unpacked or _is_in_game(home, depth, Scan.MODS) else 0
    return 0


def _packs(
    location: TreeLocation, songs: dict[Folders, list[str]]
) -> Iterator[tuple[TreeFolder, PackContext]]:
    """Each of a tree's packs and folders of packs, with the songs below it."""
    top, tree = TreeFolder(location, ""), location.open()
    songs_folder = registry.format_named("sm").layout.songs_folder
    packs = likely_packs(songs)
    names = _folders_to(top)
    is_installed = names[-2:-1] == (songs_folder,) and _is_in_game(top, len(names) - 2, Scan.PACKS)
    # One song folder straight in `Songs` is no pack.
    if is_installed and () not in songs:
        packs.add(())
    groups: defaultdict[tuple[Folders, bool], dict[Folders, list[str]]] = defaultdict(dict)
    for folder, simfiles in songs.items():
        above = [folder[:depth] for depth in range(len(folder) + 1)]
        game = next((each for each in reversed(above) if (*names, *each)[-1] == songs_folder), None)
        pack = next(
            (each for each in above if each in packs or tree.find("/".join(each), "Pack.ini")), None
        )
        if (root := pack if game is None else game) is not None:
            groups[root, game is not None][folder[len(root) :]] = simfiles
    for (root, is_songs_folder), inside in groups.items():
        yield TreeFolder(location, "/".join(root)), PackContext(inside, is_songs_folder)
