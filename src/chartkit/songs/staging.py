"""The hidden folders in which files are written before they are moved into place."""

from __future__ import annotations

import os
import re
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

# A name holds its owner: the computer, the process and a serial number. Version 0.1 wrote a
# process id in place of the computer, and its folders count as this computer's.
_NAME = re.compile(r"\.chartkit-(?:\d+|(pc[0-9a-f]+))-(\d{1,9})-\d+")
_HOST_NAME = os.uname().nodename if hasattr(os, "uname") else os.getenv("COMPUTERNAME", "")
_COMPUTER = f"pc{zlib.crc32(os.fsencode(_HOST_NAME)):x}"
_ABANDONED_AFTER_S = 24 * 60 * 60
_serials = count()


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
