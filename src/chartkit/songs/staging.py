"""Files on their way to the disk: content that waits in a spool, and hidden staging folders."""

from __future__ import annotations

import os
import re
import shutil
import time
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import IO, BinaryIO, cast

from chartkit import limits
from chartkit.errors import WriteError

_IN_MEMORY_BYTES = 8 * limits.MB

# A name holds its owner: the computer, the process and a serial number. Version 0.1 wrote a
# process id in place of the computer, and its folders count as this computer's.
_NAME = re.compile(r"\.chartkit-(?:\d+|(pc[0-9a-f]+))-(\d{1,9})-\d+")
_HOST_NAME = os.uname().nodename if hasattr(os, "uname") else os.getenv("COMPUTERNAME", "")
_COMPUTER = f"pc{zlib.crc32(os.fsencode(_HOST_NAME)):x}"
_ABANDONED_AFTER_S = 24 * 60 * 60
_serials = count()


class Spool:
    """A temporary file, which is removed when this is let go."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        weakref.finalize(self, file.close)


Content = bytes | Spool


def spooled(write: Callable[[BinaryIO], None]) -> Content:
    """What `write` puts in the empty file that it is given."""
    from tempfile import SpooledTemporaryFile, gettempdir  # Slow to import, and seldom needed.

    spool = Spool(cast(BinaryIO, SpooledTemporaryFile(_IN_MEMORY_BYTES)))  # noqa: SIM115
    try:
        write(spool.file)
        spool.file.seek(0)
        start = spool.file.read(_IN_MEMORY_BYTES)
    except OSError as error:
        raise WriteError.from_os_error(error, gettempdir()) from None
    return start if len(start) < _IN_MEMORY_BYTES else spool


def write_content(content: Content, file: IO[bytes]) -> None:
    if isinstance(content, Spool):
        content.file.seek(0)
        shutil.copyfileobj(content.file, file)
    else:
        file.write(content)


def as_bytes(content: Content) -> bytes:
    if isinstance(content, Spool):
        content.file.seek(0)
        return content.file.read()
    return content


@contextmanager
def staging_folder(root: str) -> Iterator[str]:
    """A new folder in `root`, which is removed afterwards with whatever is left in it."""
    stage = os.path.join(root, f".chartkit-{_COMPUTER}-{os.getpid()}-{next(_serials)}")
    os.makedirs(stage)
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def clear_abandoned(folder: str) -> None:
    """Remove the staging folders that killed runs left in `folder`. Those of live runs stay."""
    names: list[str] = []
    with suppress(OSError):
        names = os.listdir(folder or os.curdir)
    for match in filter(None, map(_NAME.fullmatch, names)):
        path = os.path.join(folder, match[0])
        with suppress(OSError):
            if _is_abandoned(path, match[1] or _COMPUTER, int(match[2])):
                shutil.rmtree(path)


def _is_abandoned(path: str, computer: str, pid: int) -> bool:
    import psutil  # Slow to import, and needed only when a staging folder is found.

    # Process ids are reused, and those of another computer on a shared drive cannot be looked up.
    if time.time() - os.path.getmtime(path) > _ABANDONED_AFTER_S:
        return True
    return computer == _COMPUTER and not psutil.pid_exists(pid)
