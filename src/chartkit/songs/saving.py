"""Save files so that they appear whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from itertools import count

from chartkit.errors import WriteError
from chartkit.songs.trees import is_inside

_STAGE_PREFIX = ".chartkit-"
_stages = count()
# These gain nothing from being packed again.
_PACKED = (".ogg", ".mp3", ".png", ".jpg", ".jpeg", ".mp4")


def on_disk(folder: str, relative: str) -> str:
    return os.path.join(folder, *relative.split("/"))


def needed(
    folder: str, files: Mapping[str, bytes], *, force: bool, shared: Collection[str] = ()
) -> dict[str, bytes]:
    """The files that have to be written, or an error if one is in the way.

    A `shared` file, such as the audio, is no obstacle if it is there already with the same bytes.
    """
    wanted = {}
    for relative, data in files.items():
        path = on_disk(folder, relative)
        if not is_inside(os.path.dirname(path) or os.curdir, folder or os.curdir):
            raise WriteError("a link would take this outside the destination", path)
        if os.path.isdir(path):
            raise WriteError("a folder of this name is in the way", path)
        if os.path.lexists(path):
            if relative in shared and _holds(path, data):
                continue
            if not force:
                raise WriteError("this file exists already; use --force to replace it", path)
        wanted[relative] = data
    return wanted


def _holds(path: str, data: bytes) -> bool:
    with suppress(OSError):
        if os.path.getsize(path) == len(data):
            with open(path, "rb") as file:
                return file.read() == data
    return False


def save_files(folder: str, files: Mapping[str, bytes], owner: int | None = None) -> None:
    """Write `files` below `folder`, replacing what is there, and the last of them last.

    All are written out in full before any is moved into place, so a full disk changes nothing, and
    a new song folder appears in one step. `owner` is the process that will `sweep` up if this dies.
    """
    root = folder or os.curdir
    stage = os.path.join(root, f"{_STAGE_PREFIX}{owner or 0}-{os.getpid()}-{next(_stages)}")
    moved: list[str] = []
    path = root
    try:
        with _removing_on_failure(moved):
            os.makedirs(stage)
            for relative, data in files.items():
                path, staged = on_disk(folder, relative), on_disk(stage, relative)
                if "/" in relative:
                    os.makedirs(os.path.dirname(staged), exist_ok=True)
                with open(staged, "wb") as file:
                    file.write(data)
            for relative in files:
                path = on_disk(folder, relative)
                _move(stage, root, relative, files, moved)
    except OSError as error:
        raise WriteError(f"cannot be written: {error.strerror or error}", path) from None
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _move(stage: str, root: str, relative: str, files: Collection[str], moved: list[str]) -> None:
    """Move a staged file into place, with the highest folder above it that is new."""
    if not os.path.lexists(on_disk(stage, relative)):
        return  # It went with its folder.
    parts = relative.split("/")
    for depth in range(1, len(parts)):
        above = "/".join(parts[:depth])
        if not os.path.lexists(on_disk(root, above)):
            with suppress(OSError):  # Another song made it first.
                os.rename(on_disk(stage, above), on_disk(root, above))
                moved += (on_disk(root, each) for each in files if each.startswith(above + "/"))
                return
    path = on_disk(root, relative)
    is_new = not os.path.lexists(path)
    if not is_new and os.path.isfile(path):
        shutil.copymode(path, on_disk(stage, relative))
    os.replace(on_disk(stage, relative), path)
    if is_new:
        moved.append(path)


@contextmanager
def _removing_on_failure(paths: list[str]) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for path in paths:
            with suppress(OSError):
                os.remove(path)
        raise


def save_file(path: str | os.PathLike[str], data: bytes, *, force: bool) -> None:
    folder, name = os.path.split(os.fspath(path))
    save_files(folder, needed(folder, {name: data}, force=force))


def sweep(folder: str, owner: int) -> None:
    """Remove what `owner`'s workers left half-written in `folder`."""
    with suppress(OSError):
        for name in os.listdir(folder or os.curdir):
            if name.startswith(f"{_STAGE_PREFIX}{owner}-"):
                shutil.rmtree(os.path.join(folder, name), ignore_errors=True)


def zipped(files: Mapping[str, bytes], folder: str = "") -> bytes:
    import zipfile

    output = BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, data in files.items():
            method = zipfile.ZIP_STORED if name.lower().endswith(_PACKED) else zipfile.ZIP_DEFLATED
            archive.writestr(f"{folder}/{name}" if folder else name, data, method)
    return output.getvalue()
