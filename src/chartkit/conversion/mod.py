"""Convert a pack or a mod into one Funkin mod, which appears whole or not at all.

The songs are read once to learn their ids and casts, and are then converted into a hidden folder.
The mod's other files join them there, and the folder is moved into place.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeVar

from chartkit.conversion import cast
from chartkit.conversion.destination import Destination
from chartkit.conversion.losses import with_count
from chartkit.conversion.options import Options
from chartkit.conversion.report import MOD_LOSS, ModReport, Result
from chartkit.conversion.song import SaveOptions, Task, failure
from chartkit.documents.source import folded
from chartkit.documents.text import Names
from chartkit.errors import ChartkitError, ReadError, WriteError
from chartkit.formats import registry
from chartkit.formats.funkin import safe_slug
from chartkit.formats.funkin.common import FunkinFile
from chartkit.formats.funkin.vslice import Name
from chartkit.model import Loss, Song
from chartkit.model.notices import merge_losses
from chartkit.mods import engine_of, read_mod, stock
from chartkit.mods.model import PLAIN_LOOK, Engine, Lineup, Manifest, MenuSong, Mod, Todo, TodoKind
from chartkit.mods.port import Port, StockCast, is_script, within_engine
from chartkit.mods.writing import Copy
from chartkit.songs import saving
from chartkit.songs.discover import SongLocation, matching_paths
from chartkit.songs.folder import AUDIO_SUFFIXES
from chartkit.songs.sources import Sources, same_file
from chartkit.songs.staging import staging_folder
from chartkit.songs.trees import TreeFolder, is_inside
from chartkit.songs.workers import run_all

_Job = TypeVar("_Job")
_Done = TypeVar("_Done")
Placed = tuple[SongLocation, Destination]

# The folder of a song's charts in each engine's layout, and in those of two forks.
_CHART_FOLDER = re.compile(
    r"(?is)(?:(?P<root>.*?)/)??(?:data/(?P<between>songs/|song data/)?(?P<song>[^/]+)"
    r"|songs/(?P<folder>[^/]+)/(?:charts(?:/(?P<variant>[^/]+))?|data))"
)
# The games' own songs are in these, apart from the rest of their files.
_LIBRARIES = ("preload", "shared")
# The shares of a mod's progress: reading its songs, converting them, and copying its other files.
_READING, _CONVERTING, _COPYING = 0.1, 0.6, 0.3
_SONG_TODOS = {
    "events": TodoKind.EVENT,
    "note-types": TodoKind.NOTE_TYPE,
    "mines": TodoKind.NOTE_TYPE,
}
_MOD_LOSSES = {
    TodoKind.BROKEN: "files or values of the mod could not be read",
    TodoKind.MISSING: "things that the mod names are not in it",
    TodoKind.STAND_IN: "characters, stages or icons of the mod were replaced by the game's own",
    TodoKind.CHECK: "parts of the mod may not look the same",
    TodoKind.SETTING: "settings of the mod were left out",
    TodoKind.SCRIPT: "scripts of the mod must be rewritten",
    TodoKind.FILE: "other files of the mod were left out",
}


@dataclass
class ModPlan:
    """The songs that go into one mod, at `root`/`name`. `home` is the mod that they are from."""

    root: str
    name: str
    home: TreeFolder | None
    songs: list[SongLocation] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # Folders in `home` that are no part of it.


def _layout_of(found: SongLocation) -> re.Match[str] | None:
    return _CHART_FOLDER.fullmatch(posixpath.dirname(found.paths[0]))


def _name_of(found: SongLocation) -> Name:
    return Name.of_chart(posixpath.splitext(found.paths[0])[0])


def _home_of(found: SongLocation, sources: Sequence[str]) -> TreeFolder | None:
    """The mod that a song lies in, if all of that mod is within what the user gave."""
    if found.named or found.format not in tuple(Engine) or not (layout := _layout_of(found)):
        return None
    root = layout["root"] or ""
    label = found.place.open().label(root)
    is_given = found.place.archives or any(is_inside(label, source) for source in sources)
    return (
        TreeFolder(found.place, root)
        if is_given and posixpath.basename(root) not in _LIBRARIES
        else None
    )


def _read_home(home: TreeFolder, likely: Engine) -> Mod:
    """`likely` is the engine of its charts, which decides if its other files do not."""
    tree = home.place.open()
    return read_mod(tree, home.folder, engine_of(tree, home.folder) or likely)


def _homes_of(songs: Iterable[SongLocation], task: Task) -> list[TreeFolder | None]:
    sources = matching_paths(task.saving.run.source) if task.saving.run else []
    return [_home_of(found, sources) for found in songs]


def parts_left_behind(songs: Sequence[SongLocation], task: Task) -> list[tuple[Loss, ...]]:
    """For each song, what its mod holds besides songs, for a target that has no mods."""
    homes = _homes_of(songs, task)
    engines = {home: Engine(found.format) for found, home in zip(songs, homes, strict=True) if home}
    title = registry.format_named(task.target).title
    losses: dict[TreeFolder | None, tuple[Loss, ...]] = {}
    for home, engine in engines.items():
        if parts := ", ".join(_parts_of(home, engine)):
            message = f"the rest of the mod ({parts}) was left out, as {title} has no place for it"
            losses[home] = (Loss("rest-of-mod", 1, message),)
    return [losses.get(home, ()) for home in homes]


def _parts_of(home: TreeFolder, engine: Engine) -> list[str]:
    try:
        mod = _read_home(home, engine)
    except ChartkitError:  # Its songs can be converted all the same.
        return ["files that could not be read"]
    parts = {
        "weeks": bool(mod.weeks),
        "characters": bool(mod.characters),
        "stages": bool(mod.stages),
        "scripts": any(map(is_script, mod.files)),
    }
    return [name for name, is_there in parts.items() if is_there]


def _mod_name(where: Destination, home: TreeFolder | None, target: Engine) -> str:
    """The pack's own name, unless the game would pass that over or it is the source's place."""
    if target.is_psych and where.pack.lower() in stock.PSYCH_FOLDERS:
        return f"{where.pack}-mod"
    is_source = home and same_file(os.path.join(where.root, where.pack), home.label())
    return f"{where.pack}-{target}" if is_source else where.pack


def _foreign_folders(plan: ModPlan, home: TreeFolder, homes: Iterable[TreeFolder]) -> list[str]:
    """The folders in a mod that are no part of it: other mods, and the destination."""
    inner = [each.folder for each in homes if each != home and home.holds(each.place, each.folder)]
    for output in (plan.root or os.curdir, os.path.join(plan.root, plan.name)):
        if not home.place.archives and is_inside(output, home.label()):
            below = os.path.relpath(os.path.realpath(output), os.path.realpath(home.label()))
            inner.append(posixpath.join(home.folder, *below.split(os.sep)))
    return inner


def plan_mods(
    placed: Sequence[Placed], task: Task, beside: bool
) -> tuple[list[ModPlan], list[Placed]]:
    """The mods to make, and the songs that are converted alone. `beside`: no DEST was given."""
    members: list[Placed] = []
    others: list[Placed] = []
    for found, where in placed:
        (members if where.folder and not (beside and found.named) else others).append(
            (found, where)
        )
    homes = _homes_of((found for found, _ in members), task)
    deepest_first = sorted(set(filter(None, homes)), key=lambda home: -len(home.folder))
    plans: dict[object, ModPlan] = {}
    names = Names()
    for (found, where), home in zip(members, homes, strict=True):
        home = home or next(
            (h for h in deepest_first if h.holds(found.place, found.paths[0])), None
        )
        if (key := home or where.pack) not in plans:
            plans[key] = ModPlan(
                where.root, names.take(_mod_name(where, home, Engine(task.target))), home
            )
        plans[key].songs.append(found)
    for plan in plans.values():
        if beside and len(plans) == 1:  # The new folder beside the source is the mod itself.
            plan.root, plan.name = os.path.split(plan.root)
        if plan.home:
            plan.left_out = _foreign_folders(plan, plan.home, deepest_first)
        elif len(plan.songs) == 1:
            others.append((plan.songs[0], Destination(plan.root, plan.name)))
    return [plan for plan in plans.values() if plan.home or len(plan.songs) > 1], others


class _Facts(NamedTuple):
    """What must be known about a song before any is written."""

    title: str
    source_id: str  # What its own engine calls it; empty if it comes from another game.
    lineups: tuple[Lineup, ...]
    stays: bool  # It is already in the target's engine.
    end_ms: float


class _SongJob(NamedTuple):
    found: SongLocation
    where: Destination
    saving: SaveOptions
    lineups: dict[Lineup, Lineup]
    menu_look: tuple[str, str]
    vocals: tuple[str, str]
    variations: tuple[str, ...]  # Of all the V-Slice charts that share its id.


class _Converted(NamedTuple):
    result: Result
    companions: tuple[str, ...] = ()  # The labels of the files beside its charts that it read.
    audio: tuple[str, ...] = ()  # Those of its tracks.
    is_unwritable: bool = False  # The disk failed, and not the song.


def _survey(task: Task, found: SongLocation) -> _Facts | Result:
    try:
        song = task.load(found)
    except ChartkitError as error:
        return failure(found, error)
    file, layout = song.attachment, _layout_of(found)
    source_id = file.song_id if isinstance(file, FunkinFile) else ""
    if source_id and layout:  # A week finds a song by its folder, whatever the chart calls it.
        source_id = "-".join(filter(None, layout.group("song", "folder", "variant")))
    return _Facts(
        task.options.title or song.title_roman or song.title or found.mirror[-1],
        source_id,
        tuple(dict.fromkeys(map(cast.lineup_of, cast.funkin_files(song)))),
        registry.format_named(task.target).owns(file),
        max((chart.end_ms for chart in song.charts), default=0.0),
    )


def _convert(task: Task, job: _SongJob) -> _Converted:
    found = job.found
    losses: list[Loss]
    warnings: list[str]
    try:
        song = cast.with_own_vocals(task.load(found), *job.vocals)
        if job.lineups:
            song, losses, warnings = cast.with_lineups(song, job.lineups, job.menu_look), [], []
        else:
            song, losses, warnings = cast.recast_alone(
                song, registry.format_named(task.target), job.where, job.variations
            )
        result = task._replace(saving=job.saving).convert(found, song, job.where)
        result = replace(
            result, losses=(*result.losses, *losses), warnings=(*result.warnings, *warnings)
        )
    except ChartkitError as error:
        return _Converted(failure(found, error), is_unwritable=isinstance(error, WriteError))
    return _Converted(result, song.files, _audio_labels(found, song))


def _crashed(job: _SongJob, cause: str) -> _Converted:
    return _Converted(failure(job.found, cause))


def _audio_labels(found: SongLocation, song: Song) -> tuple[str, ...]:
    names = dict.fromkeys((song.audio, *song.stems, *(chart.audio for chart in song.charts)))
    tracks = (song.folder and song.folder.find(name, AUDIO_SUFFIXES) for name in names)
    folder, tree = posixpath.dirname(found.paths[0]), found.place.open()
    return tuple(tree.label(posixpath.normpath(posixpath.join(folder, t))) for t in tracks if t)


def convert_mod(
    plan: ModPlan, task: Task, workers: int | None, on_progress: Callable[[float], None]
) -> list[Result]:
    """A result for each song, once the mod is saved. `on_progress` is told the share done."""
    try:
        with ExitStack() as stack:
            return _ModConversion(plan, task, workers, on_progress).run(stack)
    except OSError as cause:
        error: ChartkitError = WriteError.from_os_error(cause, plan.root)
    except ChartkitError as cause:
        error = cause
    # One error stands for all the songs, since none was saved.
    return [
        Result(
            tuple(label for found in plan.songs for label in found.labels),
            status="error",
            error=str(error),
        )
    ]


class _ModConversion:
    def __init__(
        self, plan: ModPlan, task: Task, workers: int | None, on_progress: Callable[[float], None]
    ) -> None:
        self._plan, self._task, self._workers, self._on_progress = plan, task, workers, on_progress
        self._target, self._folder = Engine(task.target), os.path.join(plan.root, plan.name)
        self._done = 0.0
        self._results: dict[int, Result] = {}  # By the song's place in the plan.
        self._home = plan.home or TreeFolder(plan.songs[0].place, "")
        self._mod = self._read()
        laid_out = [layout for layout in map(_layout_of, plan.songs) if layout]
        # The mod stays in its engine, so all but its charts are copied. A fork's layout does not.
        self._is_own = (
            bool(plan.home)
            and self._target.shares_mods_with(self._mod.engine)
            and not task.options.rates
            and not (self._target.is_psych and any(x["folder"] or x["between"] for x in laid_out))
        )
        if plan.home:  # Its audio is mostly copied, so more processes would only take more memory.
            self._workers = workers or 1
        self._is_plain = task.options == Options() and not (task.audio or task.lyrics)
        # V-Slice and Codename have one dialect each, so their charts are checked and then copied.
        self._copies_charts = self._is_own and self._is_plain and not self._target.is_psych

    def _read(self) -> Mod:
        plan = self._plan
        engines = {Engine(f.format) if f.format in tuple(Engine) else None for f in plan.songs}
        first = next(filter(None, sorted(engines, key=str)), None)
        if not (plan.home and first):
            is_one_engine = first and all(map(first.shares_mods_with, engines))
            return Mod(first if is_one_engine else None, Manifest(plan.name))
        mod = _read_home(plan.home, first)
        foreign = tuple(f"{folder}/" for folder in plan.left_out)
        own = (path for path in mod.files if not plan.home.in_tree(path).startswith(foreign))
        manifest = replace(mod.manifest, name=mod.manifest.name or plan.name)
        return replace(mod, manifest=manifest, files=tuple(own))

    def _advance(self, share: float) -> None:
        self._done += share
        self._on_progress(self._done)

    def _run_all(
        self,
        work: Callable[[Task, _Job], _Done],
        jobs: Sequence[_Job],
        failed: Callable[[_Job, str], _Done],
        share: float,
    ) -> list[_Done]:
        done = []
        with closing(
            run_all(partial(work, self._task), iter(jobs), failed, self._workers)
        ) as results:
            for each in results:
                self._advance(share / len(jobs))
                done.append(each)
        return done

    def run(self, stack: ExitStack) -> list[Result]:
        how, plan, mod = self._task.saving, self._plan, self._mod
        is_there = os.path.isdir(self._folder) and bool(os.listdir(self._folder))
        if is_there and not (how.force or how.skip_existing):
            raise WriteError(
                "this mod exists already; use --force to replace its files", self._folder
            )
        facts = self._read_songs()
        if is_there and how.skip_existing:
            return self._skipped(facts)

        # Songs that stay in their engine and came without a mod keep their casts.
        lineups = [
            x for each in facts.values() if plan.home or not each.stays for x in each.lineups
        ]
        port = None if self._is_own else Port(mod, self._target, lineups)
        caster = port or StockCast(mod, self._target, lineups)
        stage = (
            plan.root
            if how.dry_run
            else stack.enter_context(staging_folder(plan.root or os.curdir))
        )
        converted = self._convert_songs(facts, port, caster.lineups, stage)
        if not converted:
            return self._in_order()

        songs = [
            MenuSong(*entry, "" if at else self._source_id(index, facts[index]), *job.menu_look)
            for index, (job, each) in converted.items()
            for at, entry in enumerate(each.result.menu_entries)
        ]
        done = [each for _, each in converted.values()]
        outputs = () if self._copies_charts else (path for x in done for path in x.result.outputs)
        written = [self._below(stage, path) for path in outputs]
        if port:
            used = {label for x in done for label in (*x.result.sources, *x.companions, *x.audio)}
            files, todos = port.finish(songs, [p for p in mod.files if self._home.label(p) in used])
        else:
            files, todos = within_engine(mod, self._target, songs, self._superseded(done, written))
            todos += (todo for todo in caster.todos if todo.kind is TodoKind.STAND_IN)
        if self._task.options.all_rates != [1]:
            message = "this script was copied, so any times in it do not follow the new rate"
            todos += (Todo(TodoKind.CHECK, message, path) for path in files if is_script(path))
        todos += self._save(stage, written, files)
        return self._reported(stage, converted, list(files), todos)

    def _skipped(self, facts: dict[int, _Facts]) -> list[Result]:
        """A mod is saved whole, so no song can be added to one that is there."""
        for index, song_id in self._song_ids(facts).items():
            found = self._plan.songs[index]
            folders = (
                saving.on_disk(self._folder, f"{above}/{song_id}")
                for above in ("data", "data/songs", "songs")
            )
            if folder := next(filter(os.path.isdir, folders), None):
                self._results[index] = Result(found.labels, (folder,), "skipped")
            else:
                cause = (
                    f"{self._folder} exists but lacks this song; use --force without "
                    "--skip-existing to write the mod again"
                )
                self._results[index] = failure(found, cause)
        return self._in_order()

    def _read_songs(self) -> dict[int, _Facts]:
        facts, songs = {}, self._plan.songs
        for index, each in enumerate(self._run_all(_survey, songs, failure, _READING)):
            if self._is_own and not _layout_of(songs[index]):
                message = (
                    f"{songs[index].labels[0]}: this file was copied, but the game does not "
                    "look for a chart there"
                )
                self._results[index] = Result(
                    songs[index].labels, status="skipped", warnings=(message,)
                )
            elif isinstance(each, Result):
                self._results[index] = each
            else:
                facts[index] = each
        return facts

    def _source_id(self, index: int, facts: _Facts) -> str:
        """Outside V-Slice, a variation is a song of its own."""
        found = self._plan.songs[index]
        is_apart = found.format == Engine.VSLICE and self._target is not Engine.VSLICE
        return facts.source_id + (_name_of(found).ending if is_apart else "")

    def _song_ids(self, facts: dict[int, _Facts]) -> dict[int, str]:
        """An id for each song that no other has. Only the variations of one song share theirs."""
        names, taken, ids = Names(), dict[object, str](), {}
        for index, each in facts.items():
            found, own = self._plan.songs[index], self._source_id(index, each)
            # Psych shows the name that it finds the folder by, so there the title decides.
            name = safe_slug(
                own if own and (each.stays or not self._target.is_psych) else each.title
            )
            if not own and self._target is Engine.VSLICE and stock.SONGS.has(self._target, name):
                name += "-mod"  # It would replace the stock song.
            is_variation = each.stays and self._target is Engine.VSLICE
            key = (found.place, posixpath.dirname(found.paths[0]), own) if is_variation else index
            if key not in taken:
                taken[key] = own if self._is_own and own else names.take(name, numbered="{}-{}")
            ids[index] = taken[key]
        return ids

    def _convert_songs(
        self, facts: dict[int, _Facts], port: Port | None, lineups: dict[Lineup, Lineup], stage: str
    ) -> dict[int, tuple[_SongJob, _Converted]]:
        """The songs that were converted. The results of the others are kept for the report."""
        how = self._task.saving._replace(skip_existing=False)
        how = how._replace(dry_run=True) if self._copies_charts else how
        characters = {name.casefold(): each for name, each in self._mod.characters.items()}
        jobs, song_ids, variations = {}, self._song_ids(facts), dict[str, list[str]]()
        for index, song_id in song_ids.items():
            variations.setdefault(song_id, []).append(_name_of(self._plan.songs[index]).variation)
        for index, song_id in song_ids.items():
            each = facts[index]
            lineup = next(iter(each.lineups), Lineup("", "", "", ""))
            player, opponent = (characters.get(name.casefold()) for name in lineup[:2])
            jobs[index] = _SongJob(
                self._plan.songs[index],
                Destination(stage, self._plan.name, song_id=song_id, own_mod=self._is_own),
                how,
                {old: lineups[old] for old in each.lineups if old in lineups},
                port.menu_look(self._source_id(index, each), lineup) if port else PLAIN_LOOK,
                (player.vocals if player else "", opponent.vocals if opponent else ""),
                tuple(variations[song_id]),
            )

        converted = {}
        # The longest songs go first, so that no core is left to encode one alone at the end.
        order = sorted(jobs, key=lambda index: -facts[index].end_ms)
        finished = self._run_all(_convert, [jobs[index] for index in order], _crashed, _CONVERTING)
        results = dict(zip(order, finished, strict=True))
        for index, job in jobs.items():
            done = results[index]
            if done.is_unwritable:
                raise WriteError(self._unstaged(stage, done.result.error or ""))
            if done.result.error:
                self._results[index] = done.result
            else:
                converted[index] = job, done
        return converted

    def _below(self, stage: str, path: str) -> str:
        """The path within the mod of one of a song's outputs."""
        return os.path.relpath(path, os.path.join(stage, self._plan.name)).replace(os.sep, "/")

    def _unstaged(self, stage: str, text: str) -> str:
        return text.replace(os.path.join(stage, self._plan.name), self._folder)

    def _superseded(self, done: Sequence[_Converted], written: Sequence[str]) -> set[str]:
        """The files of a mod that must not be copied, since its converted songs hold them now."""
        outputs = set(map(folded, written))
        paths = {self._home.label(path): path for path in self._mod.files}
        gone = {label for label, path in paths.items() if folded(path) in outputs}
        for each in () if self._copies_charts else done:
            # Events may have moved into the charts, and would then play twice.
            gone.update(
                x for x in each.companions if os.path.basename(x).lower().startswith("events")
            )
            # So would a voice track beside the mix that has taken the place of another.
            is_mixed = self._target is Engine.PSYCH and gone.intersection(each.audio[1:])
            gone.update(each.audio if is_mixed or self._task.options.rate != 1 else ())
            gone.update(() if self._is_plain else each.result.sources)
        return {paths[label] for label in gone if label in paths}

    def _save(
        self, stage: str, written: Sequence[str], files: dict[str, bytes | Copy]
    ) -> list[Todo]:
        """Add `files` to the staged songs, less any unreadable, and move the mod into place."""
        how, name = self._task.saving, self._plan.name
        paths = dict.fromkeys((f"{name}/{path}" for path in (*files, *written)), b"")
        plan = saving.plan_saving(
            self._plan.root, paths, force=how.force, sources=Sources(Song(), how.run)
        )
        if how.dry_run:
            return []
        todos, share = [], _COPYING / max(len(files), 1)
        for path, content in list(files.items()):
            try:
                if isinstance(content, Copy):
                    with self._home.place.open().stream(self._home.in_tree(content.path)) as file:
                        saving.stage_file(plan, stage, f"{name}/{path}", file)
                else:
                    saving.stage_file(plan, stage, f"{name}/{path}", content)
            except ReadError as error:
                assert isinstance(content, Copy)
                todos.append(Todo(TodoKind.BROKEN, error.message, content.path))
                del files[path], plan.files[f"{name}/{path}"]
            self._advance(share)
        saving.save_planned(plan, stage)
        return todos

    def _reported(
        self,
        stage: str,
        converted: dict[int, tuple[_SongJob, _Converted]],
        files: Sequence[str],
        todos: list[Todo],
    ) -> list[Result]:
        results = {index: each.result for index, (_, each) in converted.items()}
        own = [Loss(MOD_LOSS + todo.kind, 1, _MOD_LOSSES[todo.kind]) for todo in todos]
        for loss in (
            merge_losses(x for each in results.values() for x in each.losses)
            if self._plan.home
            else ()
        ):
            if kind := _SONG_TODOS.get(loss.kind):
                todos.append(Todo(kind, with_count(loss)))
        todos = sorted(dict.fromkeys(todos), key=lambda todo: list(TodoKind).index(todo.kind))
        located = tuple(t._replace(path=t.path and self._home.label(t.path)) for t in todos)
        report = ModReport(self._home.label("") if self._plan.home else None, self._folder, located)

        rest = dict.fromkeys(saving.on_disk(self._folder, path) for path in files)
        for index, result in results.items():
            outputs = [self._unstaged(stage, path) for path in result.outputs]
            if self._copies_charts:
                below = (
                    posixpath.relpath(f"/{p}", f"/{self._home.folder}")
                    for p in self._plan.songs[index].paths
                )
                outputs = [saving.on_disk(self._folder, path) for path in below]
                result = replace(
                    result, losses=tuple(x for x in result.losses if x.kind == "audio")
                )
            for path in outputs:
                rest.pop(path, None)
            self._results[index] = replace(result, outputs=tuple(outputs), mod=report)
        # The last song stands for the files and the losses that belong to no song.
        last = self._results[max(results)]
        losses = (*last.losses, *merge_losses(own))
        self._results[max(results)] = replace(last, outputs=(*last.outputs, *rest), losses=losses)
        return self._in_order()

    def _in_order(self) -> list[Result]:
        return [self._results[index] for index in sorted(self._results)]
