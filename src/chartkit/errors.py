"""The one family of errors that chartkit raises on purpose."""

from __future__ import annotations


def place(path: str, position: int | str | None) -> str:
    """`file:12` for a line number, `file:song.notes[3]` for any other position."""
    return ":".join(str(part) for part in (path, position) if part)


class ChartkitError(Exception):
    """Something could not be done. The text names the file, the position and the cause."""

    def __init__(self, message: str, path: str = "", position: int | str | None = None) -> None:
        super().__init__(message, path, position)
        self.message = message
        self.path = path
        self.position = position

    def __str__(self) -> str:
        where = place(self.path, self.position)
        return f"{where}: {self.message}" if where else self.message


class ReadError(ChartkitError):
    """The input is not a chart that can be read."""


class LimitError(ChartkitError):
    """The input is past one of the limits in `chartkit.limits`."""


class ConvertError(ChartkitError):
    """The target cannot hold the song, or the output failed the read-back check."""


class WriteError(ChartkitError):
    """The output could not be saved. Nothing half-written is left behind."""

    @classmethod
    def from_os_error(cls, error: OSError, path: str) -> WriteError:
        return cls(f"cannot be written: {error.strerror or error}", path)
