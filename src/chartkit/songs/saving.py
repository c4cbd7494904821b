"""Save files so that they appear whole or not at all, and destroy nothing but earlier output."""

from __future__ import annotations

import os
import posixpath
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from io import BytesIO
from itertools import count
from typing import IO

from chartkit.errors import WriteError
from chartkit.model import Song
from chartkit.songs.folder import suffix_of
from chartkit.songs.sources import Sources, same_file
from chartkit.songs.staging import Content, as_bytes, clear_abandoned, staging_folder, write_content
from chartkit.songs.trees import is_inside

# These gain nothing from being packed again.
_PACKED = (".ogg", ".mp3", ".png", ".jpg", ".jpeg", ".mp4")
_EXISTS = "this file exists already; use --force to replace it"
_IS_SOURCE = (
    "this file exists already, and is a source of this song; --force replaces it and keeps a backup"
)
_RIVAL = "the game loads only one {} from a song's folder; --force moves this one to a backup"


def on_disk(folder: str, relative: str) -> str:
    return os.path.join(folder, *relative.split("/"))


def rivals_of(path: str) -> list[str]:
    """The names of the other files with this suffix in the folder of `path`."""
    folder, own = os.path.split(path)
    names: list[str] = []
    with suppress(OSError):
        names = sorted(os.listdir(folder or os.curdir))
    return [
        name
        for name in names
        if suffix_of(name) == suffix_of(own)
        and not name.startswith("._")
        and os.path.isfile(other := os.path.join(folder, name))
        and not (name.casefold() == own.casefold() and same_file(other, path))
    ]


@dataclass
class Plan:
    """What saving is to do below `folder`. Paths are relative to it, with `/`."""

    folder: str
    files: dict[str, Content] = field(default_factory=dict)  # To write, in this order.
    replaced: set[str] = field(default_factory=set)  # The only files that may be written over.
    retired: list[str] = field(default_factory=list)  # To remove, since a new file is their rival.
    backups: dict[str, str] = field(default_factory=dict)  # The name for each file's old bytes.
    shared: Collection[str] = ()  # Files, such as audio, that another song may use too.
    sole: Collection[str] = ()  # Files that must be the only one with their suffix in their folder.
    is_rival: Callable[[str], bool] | None = None  # Given a path: whether that file counts as one.

    def back_up(self, relative: str) -> None:
        # An earlier backup may be the only copy of the author's own work.
        names = (f"{relative}.{n}.bak" if n > 1 else f"{relative}.bak" for n in count(1))
        self.backups[relative] = next(
            name for name in names if not os.path.lexists(on_disk(self.folder, name))
        )

    def rivals(self, relative: str) -> list[str]:
        names = rivals_of(on_disk(self.folder, relative)) if relative in self.sole else []
        paths = (posixpath.join(posixpath.dirname(relative), name) for name in names)
        return [p for p in paths if not self.is_rival or self.is_rival(on_disk(self.folder, p))]

    def warnings(self) -> list[str]:
        return [
            f"{on_disk(self.folder, path)} made way for the output, and is kept as "
            + posixpath.basename(backup)
            for path, backup in self.backups.items()
        ]


def plan_saving(
    folder: str,
    files: Mapping[str, Content],
    *,
    force: bool,
    shared: Collection[str] = (),
    sole: Collection[str] = (),
    is_rival: Callable[[str], bool] | None = None,
    sources: Sources | None = None,
) -> Plan:
    """How to save `files` below `folder`, or an error if something is in the way.

    A `shared` file is no obstacle if it is there already with the same bytes. With `force`, earlier
    output is replaced. A source of the song itself is replaced only with a backup, and a source of
    another song never.
    """
    plan = Plan(folder, shared=shared, sole=sole, is_rival=is_rival)
    for relative, data in files.items():
        path = on_disk(folder, relative)
        if not is_inside(os.path.dirname(path) or os.curdir, folder or os.curdir):
            raise WriteError("a link would take this outside the destination", path)
        if os.path.isdir(path):
            raise WriteError("a folder of this name is in the way", path)
        if os.path.lexists(path):
            is_same = _holds(path, data)
            if is_same and relative in shared:
                continue
            is_source = _is_own_source(path, sources)
            if not force:
                raise WriteError(_IS_SOURCE if is_source else _EXISTS, path)
            plan.replaced.add(relative)
            if is_source and not is_same:
                plan.back_up(relative)
        for rival in plan.rivals(relative):
            _is_own_source(on_disk(folder, rival), sources)
            if not force:
                raise WriteError(_RIVAL.format(suffix_of(rival)), on_disk(folder, rival))
            plan.retired.append(rival)
            plan.back_up(rival)
        plan.files[relative] = data
    return plan


def _is_own_source(path: str, sources: Sources | None) -> bool:
    """Whether a file in the way is a source of the song being saved. Another's is an error."""
    if sources is None:
        return False
    if sources.of_song(path):
        return True
    if sources.of_run(path):
        cause = "this is part of the source, and is never replaced; choose another destination"
        raise WriteError(cause, path)
    return False


def _holds(path: str, data: Content) -> bool:
    with suppress(OSError):
        if isinstance(data, bytes) and os.path.getsize(path) == len(data):
            with open(path, "rb") as file:
                return file.read() == data
    return False


def stage_file(plan: Plan, stage: str, relative: str, data: bytes | IO[bytes]) -> None:
    """Write one of a plan's files in its staging folder, a block at a time."""
    staged = on_disk(stage, relative)
    try:
        os.makedirs(os.path.dirname(staged), exist_ok=True)
        with open(staged, "wb") as file:
            shutil.copyfileobj(BytesIO(data) if isinstance(data, bytes) else data, file)
    except BaseException as error:
        with suppress(OSError):
            os.remove(staged)
        if isinstance(error, OSError):
            raise WriteError.from_os_error(error, on_disk(plan.folder, relative)) from None
        raise


def save_planned(plan: Plan, staged_in: str | None = None) -> None:
    """Carry out `plan`. A file that has appeared since it was made is never replaced.

    All files are written out in full before any is moved into place, so a full disk changes
    nothing, and a new song folder appears in one step. If they are already written, in a staging
    folder of `plan.folder`, give that as `staged_in`.
    """
    saver = _Saver(plan)
    try:
        with (
            nullcontext(staged_in)
            if staged_in
            else staging_folder(plan.folder or os.curdir) as stage
        ):
            if not staged_in:
                saver.write(stage)
            saver.move_all(stage)
    except BaseException as error:
        is_race = isinstance(error, FileExistsError) and saver.is_moving
        saver.take_back(keep_shared=is_race)
        if is_race:
            cause = "another program has just saved a file here, so this song was not saved"
            raise WriteError(cause, saver.path) from None
        if isinstance(error, OSError):
            raise WriteError.from_os_error(error, saver.path) from None
        raise


class _Saver:
    """One attempt to carry out a plan, which knows what it has added so far."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._added: set[str] = set()
        self.path = plan.folder or os.curdir  # What an error is about.
        self.is_moving = False

    def _turn_to(self, relative: str) -> str:
        self.path = on_disk(self._plan.folder, relative)
        return self.path

    def write(self, stage: str) -> None:
        for relative, data in self._plan.files.items():
            path, staged = self._turn_to(relative), on_disk(stage, relative)
            if "/" in relative:
                os.makedirs(os.path.dirname(staged), exist_ok=True)
            with open(staged, "wb") as file:
                write_content(data, file)
            if relative in self._plan.replaced and os.path.isfile(path):
                shutil.copymode(path, staged)
        for relative, backup in self._plan.backups.items():
            path, staged = self._turn_to(relative), on_disk(stage, backup)
            shutil.copyfile(path, staged)
            with suppress(OSError):  # Some disks keep no permissions.
                shutil.copystat(path, staged)

    def move_all(self, stage: str) -> None:
        plan = self._plan
        self.is_moving = True
        for relative in (*plan.backups.values(), *plan.files):
            if relative not in self._added:  # It may have gone with its folder.
                self._move(stage, relative)
            if set(plan.rivals(relative)) - set(plan.retired):
                raise FileExistsError
        for relative in plan.retired:
            os.remove(self._turn_to(relative))
            self._added.discard(plan.backups[relative])

    def _move(self, stage: str, relative: str) -> None:
        """Move a staged file into place, with the highest folder above it that is new."""
        plan, parts = self._plan, relative.split("/")
        path, staged = self._turn_to(relative), on_disk(stage, relative)
        for above in ("/".join(parts[:depth]) for depth in range(1, len(parts))):
            if not os.path.lexists(on_disk(plan.folder, above)):
                with suppress(OSError):  # Another song made it first.
                    os.rename(on_disk(stage, above), on_disk(plan.folder, above))
                    self._added.update(name for name in plan.files if name.startswith(above + "/"))
                    return
        if relative in plan.replaced:
            # From here on the backup may be the only copy, so it is never taken back.
            backup = plan.backups.get(relative, "")
            self._added.discard(backup)
            try:
                os.replace(staged, path)
            except OSError:
                self._added.update(filter(None, [backup]))
                raise
            return
        try:
            _move_without_replacing(staged, path)
            self._added.add(relative)
        except FileExistsError:
            if not (relative in plan.shared and _holds(path, plan.files[relative])):
                raise

    def take_back(self, keep_shared: bool) -> None:
        """Remove what was added. A run that got here first may be counting on the shared files."""
        for relative in self._added:
            if not (keep_shared and relative in self._plan.shared):
                with suppress(OSError):
                    os.remove(on_disk(self._plan.folder, relative))


def _move_without_replacing(staged: str, path: str) -> None:
    """Raises `FileExistsError` if `path` is taken, however late it was."""
    if os.name == "nt":  # There a rename never replaces.
        os.rename(staged, path)
        return
    try:
        os.link(staged, path)
    except FileExistsError:
        raise
    except OSError:  # FAT and some network disks have no hard links. An empty file holds the name.
        open(path, "xb").close()
        try:
            os.replace(staged, path)
        except OSError:
            os.remove(path)
            raise


def save_file(
    path: str | os.PathLike[str], data: Content, *, force: bool, made_from: Song | None = None
) -> None:
    """Save one file. It never takes the place of a file of the song that it is `made_from`."""
    folder, name = os.path.split(os.fspath(path))
    if made_from and Sources(made_from).of_song(os.fspath(path)):
        cause = "this file is part of the song, and is never replaced; choose another name"
        raise WriteError(cause, os.fspath(path))
    clear_abandoned(folder)
    save_planned(plan_saving(folder, {name: data}, force=force))


def rewrite_file(label: str, data: bytes, *, backup: bool) -> str | None:
    """Replace a user's file, or the one that it links to. Returns the path of its backup."""
    path = os.path.realpath(label) if os.path.islink(label) else label
    if not os.access(path, os.W_OK):
        raise WriteError("is read-only", label)
    folder, name = os.path.split(path)
    plan = Plan(folder, {name: data}, replaced={name})
    if backup:
        plan.back_up(name)
    clear_abandoned(folder)
    save_planned(plan)
    return on_disk(folder, plan.backups[name]) if backup else None


def zipped(files: Mapping[str, Content], folder: str = "") -> bytes:
    import zipfile

    output = BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, data in files.items():
            method = zipfile.ZIP_STORED if name.lower().endswith(_PACKED) else zipfile.ZIP_DEFLATED
            archive.writestr(f"{folder}/{name}" if folder else name, as_bytes(data), method)
    return output.getvalue()
