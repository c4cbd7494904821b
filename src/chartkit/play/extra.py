"""The optional packages that the windows need."""

from importlib.util import find_spec

from chartkit.errors import ChartkitError


def require_extra() -> None:
    if not (find_spec("pygame") and find_spec("miniaudio")):
        raise ChartkitError(
            "the window needs the `play` extra, chartkit[play]. "
            "Add it with: python -m pip install pygame-ce miniaudio"
        )
