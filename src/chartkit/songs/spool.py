"""The content of a file to be saved, which waits on disk if it is too large to keep in memory."""

from __future__ import annotations

import shutil
import weakref
from collections.abc import Callable
from typing import IO, BinaryIO, cast

from chartkit import limits
from chartkit.errors import WriteError

_IN_MEMORY_BYTES = 8 * limits.MB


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
        raise WriteError(f"cannot be written: {error.strerror or error}", gettempdir()) from None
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
